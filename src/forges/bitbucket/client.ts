import * as z from 'zod';
import type { Environment, RunScope } from '../../core/run-scope.ts';
import { type ApiClient, type ApiRequest, createApiClient } from '../../http/api-client.ts';
import type { Fetch } from '../../http/network.ts';
import type { ProjectAddress } from '../forge.ts';
import { explainRefusal } from '../refusals.ts';
import { createServerClock } from '../server-clock.ts';
import { basicAuthorization, requireToken, type Token } from '../token.ts';
import { encodePath } from '../urls.ts';
import { bitbucket } from './definition.ts';
import { apiUrl } from './urls.ts';

export interface CloudClient {
  readonly address: ProjectAddress;
  readonly token: Token;
  readonly gitAuthorization: string;
  readonly repositoryPath: string;
  readonly json: ApiClient['json'];
  /** Asks for a page only when its rows are wanted. */
  rows<T>(row: z.ZodType<T>, request: ApiRequest, subject: string): AsyncGenerator<T>;
  /** For `.catch` on a request that must succeed. */
  explain(subject: string): (error: unknown) => never;
  now(): Date;
}

const API_TOKEN_PREFIX = 'ATATT';
const ACCESS_TOKEN_PREFIX = 'ATCTT';

export function createClient(address: ProjectAddress, fetch: Fetch, scope: RunScope): CloudClient {
  const token = requireToken(bitbucket, scope.env);
  const { api, git } = authorizations(token.value, scope.env);
  const clock = createServerClock();
  const { json } = createApiClient({
    fetch,
    baseUrl: apiUrl(address.baseUrl),
    headers: () => ({ authorization: api }),
    onResponse: clock.observe,
    signal: scope.signal,
  });
  return {
    address,
    token,
    gitAuthorization: git,
    repositoryPath: repositoryPath(address.project),
    json,
    async *rows<T>(row: z.ZodType<T>, first: ApiRequest, subject: string): AsyncGenerator<T> {
      const schema = z.object({ values: z.array(row), next: z.string().nullish() });
      for (let request: ApiRequest | null = first; request !== null; ) {
        const page: z.output<typeof schema> = await json(schema, request).catch(explainRefusal(token, subject));
        yield* page.values;
        request = page.next ? { path: page.next } : null;
      }
    },
    explain: (subject) => explainRefusal(token, subject),
    now: clock.now,
  };
}

export function repositoryPath(project: string): string {
  return `/repositories/${encodePath(project)}`;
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
