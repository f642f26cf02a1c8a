import * as z from 'zod';
import { createConnectOwner, explainForOwner, timestamp } from '../client.ts';
import type { ForgeOwner, ListedProject, OwnerListing } from '../forge.ts';
import { encodePath } from '../urls.ts';
import { type AzureClient, createClient, readPulls, repositoryPathOf } from './client.ts';
import * as schema from './schema.ts';

const named = z.object({ name: z.string(), project: z.object({ name: z.string() }) });
const pathOf = ({ name, project }: z.output<typeof named>): string => `${project.name}/${name}`;

/** An empty repository has no default branch. */
const listedRepository = named.extend({
  id: z.string(),
  defaultBranch: z.string().nullish(),
  isDisabled: z.boolean().nullish(),
});

const projectPull = schema.listedPull.extend({
  repository: named,
  title: z.string(),
  isDraft: z.boolean().nullish(),
  lastMergeSourceCommit: z.object({ commitId: z.string() }).nullish(),
});

export const connectOwner = createConnectOwner(
  createClient,
  (client, teamProject): ForgeOwner => ({
    now: client.now,
    projects: () => listProjects(client, teamProject),
    pullRequests: (projects) => listPullRequests(client, projects),
    lastActivity: (project, number) => lastActivity(client, project, number),
  }),
);

/** Without a team project, the route lists the whole collection. It has no pages. */
async function listProjects(client: AzureClient, teamProject: string): Promise<ListedProject[]> {
  const path = `${teamProject === '' ? '' : client.projectPath}/_apis/git/repositories`;
  const rows = await client
    .json(schema.listOf(listedRepository), { path })
    .catch(explainForOwner(client, teamProject === '' ? 'organisation or collection' : 'project'));
  return rows
    .filter((row) => row.defaultBranch && !row.isDisabled)
    .map((row) => ({ id: row.id, project: pathOf(row) }));
}

async function* listPullRequests(
  client: AzureClient,
  projects: readonly ListedProject[],
): AsyncGenerator<OwnerListing> {
  for (const teamProject of new Set(projects.map(({ project }) => project.split('/')[0] ?? ''))) {
    const path = `/${encodePath(teamProject)}/_apis/git/pullrequests`;
    for await (const row of readPulls(client, projectPull, path, 'active', `the project ${teamProject}`)) {
      const head = row.lastMergeSourceCommit?.commitId;
      const work = head ? { head, title: row.title, isDraft: row.isDraft ?? false } : undefined;
      const revision = { updatedAt: row.creationDate, details: `${head} ${row.isDraft}`, work };
      yield { project: pathOf(row.repository), number: row.pullRequestId, isOpen: true, revision };
    }
  }
}

/** Each push, vote and change of status is a thread too. */
async function lastActivity(client: AzureClient, project: string, number: number): Promise<Date> {
  const path = `${repositoryPathOf(project)}/pullRequests/${number}/threads`;
  const dated = z.object({ publishedDate: timestamp, lastUpdatedDate: timestamp.nullish() });
  const threads = await client.json(schema.listOf(dated.extend({ comments: z.array(dated).default([]) })), { path });
  const times = threads
    .flatMap((thread) => [thread, ...thread.comments])
    .map(({ publishedDate, lastUpdatedDate }) => Math.max(+publishedDate, +(lastUpdatedDate ?? 0)));
  return new Date(times.reduce((latest, time) => Math.max(latest, time), 0));
}
