import * as z from 'zod';
import type { FailedCheck } from '../forge.ts';
import { latestFailures, NO_TICKETS, ownMessages, type PurposeMethods } from '../purpose.ts';
import { type DataCenterClient, PAGE_SIZE, pullPath } from './client.ts';
import * as schema from './schema.ts';

/** Data Center has no tracker of its own. */
export function purposeMethods(client: DataCenterClient, number: number): PurposeMethods {
  const firstPage = async <T>(row: z.ZodType<T>, path: string, query = {}): Promise<T[]> =>
    (await client.json(z.object({ values: z.array(row) }), { path, query: { ...query, limit: PAGE_SIZE } })).values;
  return {
    ...NO_TICKETS,
    async failedChecks({ head }): Promise<FailedCheck[]> {
      // This route is deprecated, but the one that follows it gives a single build, by its key.
      const path = `${client.address.baseUrl}/rest/build-status/latest/commits/${head}`;
      const statuses = await firstPage(schema.buildStatus, path, { orderBy: 'NEWEST' });
      return latestFailures(
        statuses.map((status, index) => ({
          ...status,
          name: status.name || status.key,
          order: -index,
          hasFailed: status.state === 'FAILED',
        })),
      );
    },
    commitMessages: async () =>
      ownMessages(await firstPage(schema.commit, `${pullPath(client, number)}/commits`)).reverse(),
  };
}
