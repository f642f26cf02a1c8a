import * as z from 'zod';
import { createConnectOwner, explainForOwner, onStatus, UnknownOwnerError } from '../client.ts';
import type { ForgeOwner, ListedProject, OwnerListing } from '../forge.ts';
import { createClient, type GitLabClient, readAll } from './client.ts';
import * as schema from './schema.ts';

const NOUN = 'group or user';

const listedProject = schema.project.extend({
  empty_repo: z.boolean().nullish(),
  repository_access_level: z.string().nullish(),
  marked_for_deletion_on: z.string().nullish(),
});

/** `references.full` is `group/project!1`. */
const groupMergeRequest = schema.listedMergeRequest.extend({
  state: z.string(),
  references: z.object({ full: z.string() }),
});

export const connectOwner = createConnectOwner(createClient, openOwner);

async function openOwner(client: GitLabClient, owner: string): Promise<ForgeOwner> {
  const name = encodeURIComponent(owner);
  const request = { path: `/groups/${name}`, query: { with_projects: false } };
  // A token that is confined to a project may be refused the question.
  const group = await client
    .json(z.object({ id: z.number() }), request)
    .catch(onStatus(owner.includes('/') ? [403, 404] : [404], null))
    .catch(explainForOwner(client, NOUN));
  if (group === null && owner.includes('/')) throw new UnknownOwnerError(client, 'group');
  // Nothing lists the merge requests of a user's projects.
  if (group === null) return { now: client.now, projects: () => listProjects(client, `/users/${name}/projects`) };

  const path = `/groups/${group.id}`;
  return {
    now: client.now,
    projects: () => listProjects(client, `${path}/projects`, { include_subgroups: true, with_shared: false }),
    pullRequests: (_projects, changedSince) => listMergeRequests(client, path, changedSince),
  };
}

async function listProjects(client: GitLabClient, path: string, filter = {}): Promise<ListedProject[]> {
  const query = { ...filter, archived: false, order_by: 'id', sort: 'asc' };
  const rows = await readAll(client, listedProject, path, query).catch(explainForOwner(client, NOUN));
  return rows
    .filter((row) => !row.archived && !row.empty_repo && !row.marked_for_deletion_on)
    .filter((row) => row.merge_requests_access_level !== 'disabled' && row.repository_access_level !== 'disabled')
    .map((row) => ({ id: String(row.id), project: row.path_with_namespace }));
}

async function* listMergeRequests(
  client: GitLabClient,
  group: string,
  since: Date | null,
): AsyncGenerator<OwnerListing> {
  const filter = since ? { state: 'all', updated_after: since.toISOString() } : { state: 'opened' };
  // In this order a change between two pages moves no row onto a page that has been read.
  const query = { ...filter, scope: 'all', order_by: 'created_at', sort: 'desc' };
  const path = `${group}/merge_requests`;
  for (const row of await readAll(client, groupMergeRequest, path, query).catch(explainForOwner(client, NOUN))) {
    yield {
      project: row.references.full.replace(/!\d+$/, ''),
      number: row.iid,
      isOpen: row.state !== 'merged' && row.state !== 'closed',
      revision: schema.revisionOf(row),
    };
  }
}
