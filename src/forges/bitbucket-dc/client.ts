import * as z from 'zod';
import { UsageError } from '../../core/errors.ts';
import { once } from '../../core/once.ts';
import { type ApiRequest, retryAfterMs } from '../../http/api-client.ts';
import { createForgeClient, type ForgeClient, hasStatus, type Opener, statedReason } from '../client.ts';
import type { User } from '../forge.ts';
import { decodeSegment } from '../urls.ts';
import * as schema from './schema.ts';

export interface DataCenterClient extends ForgeClient {
  readonly repositoryPath: string;
  server(): Promise<ServerInfo>;
}

interface ServerInfo {
  /** Where the server sends no id, it equals no author until `recognise` has met the account. */
  readonly self: User;
  /** Learns our id from any author of our name, which is unique on a server. */
  recognise(author: User | null): void;
  /** Whether a comment can span lines. */
  readonly ranges: boolean;
}

export const PAGE_SIZE = 100;
/** The wait after a 429 that names none. The rate limit is a bucket that refills every second. */
const THROTTLE_MS = 5000;
/** The first version with ranges. Before it, a suggestion replaces one line, however many it was meant for. */
const RANGES_SINCE = '9.3';
/** How the server names the account behind a project's or repository's token. */
const TOKEN_ACCOUNT = 'access-token-user/';

export const createClient: Opener<DataCenterClient> = (definition, address, fetch, scope) => {
  const shared = createForgeClient(definition, address, fetch, scope, {
    apiUrl: `${address.baseUrl}/rest/api/latest`,
    throttledMs: ({ status, headers }) => (status === 429 ? retryAfterMs(headers) || THROTTLE_MS : null),
  });
  const { token } = shared;
  const { key, slug } = schema.splitProject(address.project);
  const client: DataCenterClient = {
    ...shared,
    repositoryPath: `/projects/${encodeURIComponent(key)}/repos/${encodeURIComponent(slug)}`,
    server: once(() => readServer(client)),
    explain: (subject) => (error) => {
      // A missing permission is a 401 too.
      if (!hasStatus(error, 401)) return shared.explain(subject)(error);
      throw new UsageError(
        `${token.variable} is wrong or expired, or lacks a right for ${subject} (401${statedReason(error.body)}). ${token.help}`,
      );
    },
  };
  return client;
};

/** Reads the server's version and our account. No route names the caller, but the headers of every answer do. */
async function readServer(client: DataCenterClient): Promise<ServerInfo> {
  const { value, headers } = await client
    .send(z.object({ version: z.string() }), { path: '/application-properties' })
    .catch(client.explain(`the API of ${client.address.baseUrl}`));
  const [id, name] = [headers.get('x-auserid'), headers.get('x-ausername')];
  if (!name) {
    throw new UsageError(
      `The server names no account for ${client.token.variable}: it is wrong or expired, or a proxy removes the headers Authorization or X-AUSERNAME. ${client.token.help}`,
    );
  }
  const login = decodeSegment(name);
  const ranges = value.version.localeCompare(RANGES_SINCE, 'en', { numeric: true }) >= 0;
  const self = { id: id ?? '', login, isBot: login.startsWith(TOKEN_ACCOUNT) };
  function recognise(author: User | null): void {
    if (self.id === '' && author?.login.toLowerCase() === login.toLowerCase()) self.id = author.id;
  }
  return { self, recognise, ranges };
}

export function pullPath(client: DataCenterClient, number: number): string {
  return `${client.repositoryPath}/pull-requests/${number}`;
}

export function readPull(client: DataCenterClient, number: number): Promise<schema.RawPull> {
  return client
    .json(schema.pull, { path: pullPath(client, number) })
    .catch(client.explain(client.pullRequestUrl(number)));
}

/** Reads a list, asking for a page only when its rows are wanted. */
export async function* readRows<T>(
  client: DataCenterClient,
  row: z.ZodType<T>,
  request: ApiRequest,
): AsyncGenerator<T> {
  const answer = z.object({ values: z.array(row), isLastPage: z.boolean(), nextPageStart: z.number().nullish() });
  for (let start: number | null = 0; start !== null; ) {
    const query = { ...request.query, start, limit: PAGE_SIZE };
    const page: z.output<typeof answer> = await client.json(answer, { ...request, query });
    yield* page.values;
    start = page.isLastPage ? null : (page.nextPageStart ?? null);
  }
}
