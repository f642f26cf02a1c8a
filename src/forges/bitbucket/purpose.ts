import * as z from 'zod';
import type { FailedCheck } from '../forge.ts';
import { latestFailures, NO_TICKETS, ownMessages, type PurposeMethods } from '../purpose.ts';
import { type CloudClient, pullPath } from './client.ts';
import * as schema from './schema.ts';

/** Teams keep their tickets in Jira. One page of each list is read, since the rate limit is tight. */
export function purposeMethods(client: CloudClient, number: number): PurposeMethods {
  const firstPage = async <T>(row: z.ZodType<T>, list: string, query: Record<string, string | number>): Promise<T[]> =>
    (await client.json(z.object({ values: z.array(row) }), { path: `${pullPath(client, number)}/${list}`, query }))
      .values;
  return {
    ...NO_TICKETS,
    async failedChecks({ head }): Promise<FailedCheck[]> {
      // The list also holds the statuses of earlier commits.
      const statuses = await firstPage(schema.buildStatus, 'statuses', { pagelen: 100, sort: '-updated_on' });
      return latestFailures(
        statuses
          .filter(({ links }) => head.startsWith(links.commit.href.replace(/.*\//, '')))
          .map((status) => ({
            ...status,
            name: status.name || status.key,
            order: Number(status.updated_on),
            hasFailed: status.state === 'FAILED',
          })),
      );
    },
    commitMessages: async () => ownMessages(await firstPage(schema.listedCommit, 'commits', { pagelen: 50 })).reverse(),
  };
}
