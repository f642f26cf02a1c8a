import * as z from 'zod';
import { createConnectOwner, explainForOwner } from '../client.ts';
import type { ForgeOwner, ListedProject } from '../forge.ts';
import { type CloudClient, createClient, readRows, repositoryPath } from './client.ts';

const REQUESTS_PER_HOUR = 1000;

/** An empty repository has no main branch. Bitbucket Cloud archives none. */
const listedRepository = z.object({ uuid: z.string(), full_name: z.string(), mainbranch: z.object({}).nullish() });

export const connectOwner = createConnectOwner(
  createClient,
  (client, workspace): ForgeOwner => ({
    now: client.now,
    requestsPerHour: REQUESTS_PER_HOUR,
    projects: () => listProjects(client, workspace),
  }),
);

async function listProjects(client: CloudClient, workspace: string): Promise<ListedProject[]> {
  const request = { path: repositoryPath(workspace), query: { pagelen: 100, sort: 'created_on' } };
  const explain = (): ((error: unknown) => never) => explainForOwner(client, 'workspace');
  const projects: ListedProject[] = [];
  for await (const row of readRows({ ...client, explain }, listedRepository, request, workspace)) {
    if (row.mainbranch) projects.push({ id: row.uuid, project: row.full_name });
  }
  return projects;
}
