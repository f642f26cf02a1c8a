import type { RunScope } from '../../core/run-scope.ts';
import type { Fetch } from '../../http/network.ts';
import type { ForgeProject, ProjectAddress, PullRequestListing } from '../forge.ts';
import { createForge } from './adapter.ts';
import { openConnection } from './connection.ts';
import { readPages } from './pages.ts';
import * as schema from './schema.ts';

export function connect(address: ProjectAddress, fetch: Fetch, scope: RunScope): ForgeProject {
  const connection = openConnection(address, fetch, scope);
  return {
    async *list({ state, createdSince }): AsyncGenerator<PullRequestListing> {
      const path = `${await connection.projectPath()}/merge_requests`;
      const query = {
        state: state === 'open' ? 'opened' : 'all',
        created_after: createdSince?.toISOString(),
        order_by: 'created_at',
        sort: 'desc',
      };
      // One opened meanwhile pushes a row onto the next page as well.
      const seen = new Set<number>();
      for await (const page of readPages(connection.api, schema.mergeRequestListing, { path, query })) {
        for (const row of page.value.filter(({ iid }) => !seen.has(iid))) {
          seen.add(row.iid);
          // A note moves `updated_at` at most once a minute.
          const revision = { updatedAt: row.updated_at, details: `${row.sha} ${row.user_notes_count}` };
          yield { number: row.iid, createdAt: row.created_at, revision };
        }
      }
    },
    pullRequest: (number) => createForge(connection, number),
  };
}
