import { createHmac } from 'node:crypto';
import * as z from 'zod';
import { once } from '../../core/once.ts';
import type { Environment } from '../../core/run-scope.ts';
import type { ApiRequest } from '../../http/api-client.ts';
import { createForgeClient, type ForgeClient, type Opener, onStatus } from '../client.ts';
import type { User } from '../forge.ts';
import { basicAuthorization } from '../token.ts';
import { encodePath } from '../urls.ts';
import * as schema from './schema.ts';

export interface CloudClient extends ForgeClient {
  readonly identity: Identity;
  readonly gitAuthorization: string;
  repository(): Promise<{ is_private: boolean }>;
}

const API_TOKEN_PREFIX = 'ATATT';
const ACCESS_TOKEN_PREFIX = 'ATCTT';
const SEAL = /^\[\/\/\]: # \(secondlook-account:([\w-]+)\)\r?\n\r?\n/;
const SEAL_DIGITS = 22;

export const createClient: Opener<CloudClient> = (definition, address, fetch, scope) => {
  const client = createForgeClient(definition, address, fetch, scope, {
    apiUrl: apiUrl(address.baseUrl),
    headers: ({ value }) => ({ authorization: authorizations(value, scope.env).api }),
  });
  const gitAuthorization = authorizations(client.token.value, scope.env).git;
  const repository = once(() =>
    client
      .json(z.object({ is_private: z.boolean() }), { path: repositoryPath(address.project) })
      .catch(client.explain(client.projectUrl())),
  );
  return { ...client, identity: new Identity(client), gitAuthorization, repository };
};

/** The API's root. Any address but bitbucket.org is a gateway in front of Bitbucket Cloud. */
function apiUrl(baseUrl: string): string {
  const isDirect = /^https?:\/\/(?:www\.|altssh\.)?bitbucket\.org$/.test(baseUrl);
  return isDirect ? 'https://api.bitbucket.org/2.0' : `${baseUrl}/api/2.0`;
}

/** A person's API token is a password, with one user name for the API and another for git. */
function authorizations(token: string, env: Environment): { api: string; git: string } {
  const email = token.startsWith(ACCESS_TOKEN_PREFIX) ? '' : /[^\s"'<]+@[^\s"'>]+/.exec(env.BITBUCKET_EMAIL ?? '')?.[0];
  const isApiToken = Boolean(email) || token.startsWith(API_TOKEN_PREFIX);
  return {
    api: email ? basicAuthorization(email, token) : `Bearer ${token}`,
    git: basicAuthorization(isApiToken ? 'x-bitbucket-api-token-auth' : 'x-token-auth', token),
  };
}

export function repositoryPath(project: string): string {
  return `/repositories/${encodePath(project)}`;
}

export function pullPath(client: CloudClient, number: number): string {
  return `${repositoryPath(client.address.project)}/pullrequests/${number}`;
}

export function readPull(client: CloudClient, number: number): Promise<schema.RawPull> {
  return client
    .json(schema.pull, { path: pullPath(client, number) })
    .catch(client.explain(client.pullRequestUrl(number)));
}

/** A pull request's comments, oldest first, with replies and the stubs of deleted comments. */
export function readComments(client: CloudClient, number: number): AsyncGenerator<schema.RawComment> {
  // A list leaves out who resolved a thread unless it is asked.
  const query = { pagelen: 100, fields: '+values.resolution.*' };
  const path = `${pullPath(client, number)}/comments`;
  return readRows(client, schema.comment, { path, query }, client.pullRequestUrl(number));
}

/** A pull request's votes and updates, newest first. */
export function readActivity(client: CloudClient, number: number): AsyncGenerator<schema.Activity> {
  const path = `${pullPath(client, number)}/activity`;
  return readRows(client, schema.activity, { path, query: { pagelen: 50 } }, client.pullRequestUrl(number));
}

/** Reads a list, asking for a page only when its rows are wanted. */
export async function* readRows<T>(
  client: CloudClient,
  row: z.ZodType<T>,
  first: ApiRequest,
  subject: string,
): AsyncGenerator<T> {
  const answer = z.object({ values: z.array(row), next: z.string().nullish() });
  for (let request: ApiRequest | null = first; request !== null; ) {
    const page: z.output<typeof answer> = await client.json(answer, request).catch(client.explain(subject));
    yield* page.values;
    request = page.next ? { path: page.next } : null;
  }
}

/**
 * The token's own account. An access token may not ask for it, and is told only in the answer to a write. So that a
 * later run knows without writing, its comments start with a hidden seal: a hash of the account's id, keyed with the
 * token. A copy of the seal proves nothing under another author.
 */
class Identity {
  /** The account, which equals no author until it is known. */
  readonly self = { id: '', login: "the token's own account", isBot: true };
  readonly #key: string;
  readonly #ask: () => Promise<User | null>;

  constructor(client: ForgeClient) {
    this.#key = client.token.value;
    this.#ask = once(() => client.json(schema.account, { path: '/user' }).catch(onStatus([401, 403], null)));
  }

  async find(comments: AsyncIterable<schema.RawComment>): Promise<User> {
    this.learn(await this.#ask());
    if (this.self.id !== '') return this.self;
    for await (const comment of comments) if (this.#recognise(comment)) break;
    return this.self;
  }

  learn(author: User | null): void {
    Object.assign(this.self, author);
  }

  #recognise({ user, content }: schema.RawComment): boolean {
    const isOurs = user !== null && SEAL.exec(content?.raw ?? '')?.[1] === this.#sealOf(user);
    if (isOurs) this.learn(user);
    return isOurs;
  }

  async sealed(body: string): Promise<string> {
    if (this.self.id === '' || (await this.#ask()) !== null) return body;
    return `[//]: # (secondlook-account:${this.#sealOf(this.self)})\n\n${body}`;
  }

  #sealOf({ id }: User): string {
    return createHmac('sha256', this.#key).update(`secondlook-account:${id}`).digest('base64url').slice(0, SEAL_DIGITS);
  }
}

export function withoutSeal(raw: string): string {
  return raw.replace(SEAL, '');
}
