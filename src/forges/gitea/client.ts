import type * as z from 'zod';
import { once } from '../../core/once.ts';
import type { ApiRequest } from '../../http/api-client.ts';
import { createForgeClient, type ForgeClient, type Opener } from '../client.ts';
import type { User } from '../forge.ts';
import { encodePath } from '../urls.ts';
import * as schema from './schema.ts';

export interface GiteaClient extends ForgeClient {
  self(): Promise<User>;
  repository(): Promise<schema.Repository>;
  /** Sends a request whose path starts below the repository, under its present name. */
  call<T>(answer: z.ZodType<T>, request: ApiRequest): Promise<T>;
  /** The repository's address for browsers, which may differ from the one that we use. */
  webUrl(): string;
  /** The repository's name today, once `repository` has been read. */
  currentPath(): string;
}

export const PAGE_SIZE = 50;

export const createClient: Opener<GiteaClient> = (definition, address, fetch, scope) => {
  const client = createForgeClient(definition, address, fetch, scope, {
    apiUrl: `${address.baseUrl}/api/v1`,
    headers: ({ value }) => ({ authorization: `token ${value}` }),
  });
  let webUrl = client.projectUrl();
  let currentPath = address.project;
  const repository = once(async () => {
    const found = await client
      .json(schema.repository, { path: `/repos/${encodePath(address.project)}` })
      .catch(client.explain(`the repository ${address.project} on ${address.baseUrl}`));
    webUrl = found.html_url;
    currentPath = found.full_name;
    return found;
  });
  return {
    ...client,
    repository,
    self: once(() => client.json(schema.user, { path: '/user' }).catch(client.explain('its own user'))),
    call: async (answer, request) =>
      client.json(answer, { ...request, path: `/repos/${encodePath((await repository()).full_name)}${request.path}` }),
    webUrl: () => webUrl,
    currentPath: () => currentPath,
  };
};

export function readPull(client: GiteaClient, number: number): Promise<schema.RawPull> {
  return client
    .call(schema.pull, { path: `/pulls/${number}` })
    .catch(client.explain(`pull request #${number} of ${client.address.project}`));
}

/** Reads a list until a page has nothing new: the server may cut the page size, and paging headers differ by route. */
export async function* readRows<T>(
  client: Pick<GiteaClient, 'call'>,
  row: z.ZodType<T>,
  request: ApiRequest,
  key: (row: T) => number,
): AsyncGenerator<T> {
  const seen = new Set<number>();
  for (let page = 1; ; page++) {
    const query = { ...request.query, page, limit: PAGE_SIZE };
    const fresh = (await client.call(schema.listOf(row), { ...request, query })).filter((it) => !seen.has(key(it)));
    if (fresh.length === 0) return;
    for (const found of fresh) seen.add(key(found));
    yield* fresh;
  }
}
