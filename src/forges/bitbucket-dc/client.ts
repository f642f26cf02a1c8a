import * as z from 'zod';
import { UsageError } from '../../core/errors.ts';
import type { RunScope } from '../../core/run-scope.ts';
import { type ApiClient, type ApiRequest, createApiClient, retryAfterMs } from '../../http/api-client.ts';
import type { Fetch } from '../../http/network.ts';
import type { ProjectAddress } from '../forge.ts';
import { explainRefusal, hasStatus, statedReason } from '../refusals.ts';
import { createServerClock } from '../server-clock.ts';
import { requireToken, type Token } from '../token.ts';
import { bitbucketDataCenter } from './definition.ts';
import { splitProject } from './urls.ts';

export interface DataCenterClient extends ApiClient {
  readonly address: ProjectAddress;
  readonly token: Token;
  /** For the API and for git. A project's or repository's token has no user name, so Basic cannot carry it. */
  readonly authorization: string;
  readonly repositoryPath: string;
  /** Asks for a page only when its rows are wanted. */
  rows<T>(row: z.ZodType<T>, request: ApiRequest): AsyncGenerator<T>;
  /** For `.catch` on a request that must succeed. */
  explain(subject: string): (error: unknown) => never;
  now(): Date;
}

const PAGE_SIZE = 100;
/** The limit is a bucket that refills every second. */
const THROTTLE_MS = 5000;

export function createClient(address: ProjectAddress, fetch: Fetch, scope: RunScope): DataCenterClient {
  const token = requireToken(bitbucketDataCenter, scope.env);
  const authorization = `Bearer ${token.value}`;
  const clock = createServerClock();
  const api = createApiClient({
    fetch,
    baseUrl: `${address.baseUrl}/rest/api/latest`,
    headers: () => ({ authorization }),
    throttledMs: ({ status, headers }) => (status === 429 ? retryAfterMs(headers) || THROTTLE_MS : null),
    onResponse: clock.observe,
    signal: scope.signal,
  });
  const { key, slug } = splitProject(address);
  return {
    ...api,
    address,
    token,
    authorization,
    repositoryPath: `/projects/${encodeURIComponent(key)}/repos/${encodeURIComponent(slug)}`,
    async *rows<T>(row: z.ZodType<T>, request: ApiRequest): AsyncGenerator<T> {
      const schema = z.object({ values: z.array(row), isLastPage: z.boolean(), nextPageStart: z.number().nullish() });
      for (let start: number | null = 0; start !== null; ) {
        const query = { ...request.query, start, limit: PAGE_SIZE };
        const page: z.output<typeof schema> = await api.json(schema, { ...request, query });
        yield* page.values;
        start = page.isLastPage ? null : (page.nextPageStart ?? null);
      }
    },
    explain: (subject) => (error) => {
      // A missing permission is a 401 too.
      if (!hasStatus(error, 401)) return explainRefusal(token, subject)(error);
      throw new UsageError(
        `${token.variable} is wrong or expired, or lacks a right for ${subject} (401${statedReason(error.body)}). ${token.help}`,
      );
    },
    now: clock.now,
  };
}
