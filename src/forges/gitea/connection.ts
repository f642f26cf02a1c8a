import type * as z from 'zod';
import { once } from '../../core/once.ts';
import type { RunScope } from '../../core/run-scope.ts';
import { type ApiRequest, createApiClient } from '../../http/api-client.ts';
import type { Fetch } from '../../http/network.ts';
import type { ProjectAddress, User } from '../forge.ts';
import { explainRefusal } from '../refusals.ts';
import { createServerClock, type ServerClock } from '../server-clock.ts';
import { requireToken, type Token } from '../token.ts';
import { encodePath } from '../urls.ts';
import { gitea } from './definition.ts';
import * as schema from './schema.ts';

export interface Connection {
  readonly address: ProjectAddress;
  readonly token: Token;
  readonly clock: ServerClock;
  self(): Promise<User>;
  repository(): Promise<schema.Repository>;
  /** The path starts below the repository, under its present name. */
  call<T>(answer: z.ZodType<T>, request: ApiRequest): Promise<T>;
  /** As browsers reach the repository, which may differ from the address that we use. */
  webUrl(): string;
}

const PAGE_SIZE = 50;

export function openConnection(address: ProjectAddress, fetch: Fetch, scope: RunScope): Connection {
  const token = requireToken(gitea, scope.env);
  const clock = createServerClock();
  const headers = (): Record<string, string> => ({ authorization: `token ${token.value}` });
  const baseUrl = `${address.baseUrl}/api/v1`;
  const api = createApiClient({ fetch, baseUrl, headers, onResponse: clock.observe, signal: scope.signal });
  let webUrl = `${address.baseUrl}/${encodePath(address.project)}`;
  const repository = once(async () => {
    const found = await api
      .json(schema.repository, { path: `/repos/${encodePath(address.project)}` })
      .catch(explainRefusal(token, `the repository ${address.project} on ${address.baseUrl}`));
    webUrl = found.html_url;
    return found;
  });
  return {
    address,
    token,
    clock,
    repository,
    self: once(() => api.json(schema.user, { path: '/user' }).catch(explainRefusal(token, 'its own user'))),
    call: async (answer, request) =>
      api.json(answer, { ...request, path: `/repos/${encodePath((await repository()).full_name)}${request.path}` }),
    webUrl: () => webUrl,
  };
}

/** The server may cut the page size, and its paging headers differ by route: the end is a page with nothing new. */
export async function* readRows<T>(
  connection: Connection,
  row: z.ZodType<T>,
  request: ApiRequest,
  key: (row: T) => number,
): AsyncGenerator<T> {
  const seen = new Set<number>();
  for (let page = 1; ; page++) {
    const query = { ...request.query, page, limit: PAGE_SIZE };
    const fresh = (await connection.call(schema.listOf(row), { ...request, query })).filter((it) => !seen.has(key(it)));
    if (fresh.length === 0) return;
    for (const found of fresh) seen.add(key(found));
    yield* fresh;
  }
}
