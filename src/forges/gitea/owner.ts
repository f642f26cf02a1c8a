import * as z from 'zod';
import { createConnectOwner, explainForOwner, timestamp } from '../client.ts';
import type { ForgeOwner, ListedProject, OwnerListing } from '../forge.ts';
import { createClient, type GiteaClient, PAGE_SIZE, readRows } from './client.ts';
import * as schema from './schema.ts';

const NOUN = 'organisation or user';

const listedRepository = schema.repository.extend({ id: z.number(), has_pull_requests: z.boolean().nullish() });

const foundPull = z.object({
  id: z.number(),
  number: z.number(),
  state: z.string(),
  updated_at: timestamp,
  comments: z.number(),
  repository: z.object({ full_name: z.string() }),
});

export const connectOwner = createConnectOwner(
  createClient,
  (client, owner): ForgeOwner => ({
    now: client.now,
    projects: () => listProjects(client, owner).catch(explainForOwner(client, NOUN)),
    pullRequests: (_projects, changedSince) => listPullRequests(client, owner, changedSince),
  }),
);

/** This route serves organisations too, and unlike theirs needs no further scope. */
async function listProjects(client: GiteaClient, owner: string): Promise<ListedProject[]> {
  const path = `/users/${encodeURIComponent(owner)}/repos`;
  const projects: ListedProject[] = [];
  for await (const row of readRows({ call: client.json }, listedRepository, { path }, ({ id }) => id)) {
    if (row.archived || row.empty || row.has_pull_requests === false) continue;
    projects.push({ id: String(row.id), project: row.full_name });
  }
  return projects;
}

/** The search tells no head, but a push moves `updated_at` as a comment does. */
async function* listPullRequests(client: GiteaClient, owner: string, since: Date | null): AsyncGenerator<OwnerListing> {
  const query = { type: 'pulls', owner, state: since ? 'all' : 'open', since: since?.toISOString() };
  const request = { path: '/repos/issues/search', query };
  const read = async (): Promise<Array<z.output<typeof foundPull>>> => {
    const rows = [];
    for await (const row of readRows({ call: client.json }, foundPull, request, ({ id }) => id)) rows.push(row);
    return rows;
  };
  try {
    const rows = await read();
    // One that is closed between two pages hides another, which no later listing of changes would show.
    const again = since === null && rows.length >= PAGE_SIZE ? await read() : [];
    for (const row of [...rows, ...again]) {
      const revision = { updatedAt: row.updated_at, details: String(row.comments) };
      yield { project: row.repository.full_name, number: row.number, isOpen: row.state === 'open', revision };
    }
  } catch (error) {
    explainForOwner(client, NOUN)(error);
  }
}
