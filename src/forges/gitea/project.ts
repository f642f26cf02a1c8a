import type { RunScope } from '../../core/run-scope.ts';
import type { Fetch } from '../../http/network.ts';
import type { ForgeProject, ProjectAddress, PullRequestListing } from '../forge.ts';
import { hasStatus } from '../refusals.ts';
import { createForge } from './adapter.ts';
import { openConnection, readRows } from './connection.ts';
import * as schema from './schema.ts';

export function connect(address: ProjectAddress, fetch: Fetch, scope: RunScope): ForgeProject {
  const connection = openConnection(address, fetch, scope);
  return {
    async *list({ state, createdSince }): AsyncGenerator<PullRequestListing> {
      // The default order is newest first.
      const pulls = readRows(connection, schema.pull, { path: '/pulls', query: { state } }, (it) => it.number);
      try {
        for await (const pull of pulls) {
          if (createdSince && pull.created_at < createdSince) return;
          const details = `${pull.head.sha} ${pull.comments} ${pull.review_comments}`;
          yield { number: pull.number, createdAt: pull.created_at, revision: { updatedAt: pull.updated_at, details } };
        }
      } catch (error) {
        // Until its first commit, a repository has no such route.
        if (!hasStatus(error, 404) || !(await connection.repository()).empty) throw error;
      }
    },
    pullRequest: (number) => createForge(connection, number),
  };
}
