import * as z from 'zod';
import { createConnectOwner, explainForOwner, onStatus } from '../client.ts';
import type { ForgeOwner, ListedProject } from '../forge.ts';
import { createClient, type DataCenterClient, readRows } from './client.ts';
import * as schema from './schema.ts';

const listedRepository = z.object({
  id: z.number(),
  slug: z.string(),
  /** Any other than `AVAILABLE` is being made, has failed or is offline. */
  state: z.string(),
  archived: z.boolean().nullish(),
  project: z.object({ key: z.string() }),
});

export const connectOwner = createConnectOwner(createClient, openOwner);

function openOwner(client: DataCenterClient, key: string): ForgeOwner {
  const path = `/projects/${encodeURIComponent(key)}/repos`;
  /** The repositories that are known not to be empty, since it takes a request to tell. */
  const filled = new Set<number>();

  /** A repository that will not tell counts as filled, so that it is named when it cannot be read. */
  async function hasBranch(slug: string): Promise<boolean> {
    const request = { path: `${path}/${encodeURIComponent(slug)}/branches`, query: { limit: 1 } };
    const page = await client
      .json(z.object({ values: z.array(z.unknown()) }), request)
      .catch(onStatus([401, 403, 404, 409, 500], null));
    return page?.values.length !== 0;
  }

  async function listProjects(): Promise<ListedProject[]> {
    const projects: ListedProject[] = [];
    for await (const { id, slug, state, archived, project } of readRows(client, listedRepository, { path })) {
      if (archived || state !== 'AVAILABLE' || !(filled.has(id) || (await hasBranch(slug)))) continue;
      filled.add(id);
      projects.push({ id: String(id), project: schema.projectName(project.key, slug) });
    }
    return projects;
  }

  return { now: client.now, projects: () => listProjects().catch(explainForOwner(client, 'project or user')) };
}
