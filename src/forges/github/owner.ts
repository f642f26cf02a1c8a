import * as z from 'zod';
import { createConnectOwner, explainForOwner, timestamp, UnknownOwnerError } from '../client.ts';
import type { ForgeOwner, ListedProject, OwnerListing } from '../forge.ts';
import { createClient, type GitHubClient } from './client.ts';

// GraphQL lists many repositories' pull requests in one request. The search could too, but it lags and ends at 1,000.

const NOUN = 'organisation or user';
const PAGE_INFO = 'pageInfo { hasNextPage endCursor }';

const repositoriesQuery = (variables: string, size: number, fields: string): string =>
  `query ($login: String!, $after: String${variables}) {
    viewer { login }
    repositoryOwner(login: $login) {
      repositories(first: ${size}, after: $after, ownerAffiliations: [OWNER], orderBy: { field: CREATED_AT, direction: ASC }) {
        nodes { nameWithOwner ${fields} } ${PAGE_INFO}
      }
    }
  }`;

const pullsField = (paging: string): string =>
  `pullRequests(${paging}, states: $states, orderBy: { field: UPDATED_AT, direction: DESC }) {
    nodes { number state updatedAt headRefOid title isDraft } ${PAGE_INFO}
  }`;

const PROJECTS = repositoriesQuery('', 100, 'databaseId isArchived isDisabled isEmpty isLocked');
/** Its pages are small, since GitHub ends a query after ten seconds. */
const PULLS = repositoriesQuery(', $states: [PullRequestState!]', 50, pullsField('first: 10'));
const MORE_PULLS = `query ($login: String!, $name: String!, $after: String, $states: [PullRequestState!]) {
  repository(owner: $login, name: $name) { ${pullsField('first: 100, after: $after')} }
}`;

interface Page<T> {
  readonly nodes: T[];
  readonly pageInfo: { readonly hasNextPage: boolean; readonly endCursor: string | null };
}

interface OwnerAnswer<T> {
  readonly viewer: { readonly login: string };
  readonly repositoryOwner: { readonly repositories: Page<T> } | null;
}

const pageOf = <T>(node: z.ZodType<T>): z.ZodType<Page<T>> =>
  z.object({
    nodes: z.array(node),
    pageInfo: z.object({ hasNextPage: z.boolean(), endCursor: z.string().nullable() }),
  });

const listedRepository = z.object({
  nameWithOwner: z.string(),
  databaseId: z.number(),
  isArchived: z.boolean(),
  isDisabled: z.boolean(),
  isEmpty: z.boolean(),
  isLocked: z.boolean(),
});

const withPulls = z.object({
  pullRequests: pageOf(
    z.object({
      number: z.number(),
      state: z.string(),
      updatedAt: timestamp,
      headRefOid: z.string(),
      title: z.string(),
      isDraft: z.boolean(),
    }),
  ),
});

export const connectOwner = createConnectOwner(
  createClient,
  (client): ForgeOwner => ({
    now: client.now,
    projects: () => listProjects(client),
    pullRequests: (projects, changedSince) => listPullRequests(client, projects, changedSince),
  }),
);

async function listProjects(client: GitHubClient): Promise<ListedProject[]> {
  const projects: ListedProject[] = [];
  let isInstallation = false;
  for await (const { viewer, nodes } of readRepositories(client, PROJECTS, listedRepository)) {
    isInstallation = viewer.endsWith('[bot]');
    const usable = nodes.filter((row) => !(row.isArchived || row.isDisabled || row.isEmpty || row.isLocked));
    projects.push(...usable.map((row) => ({ id: String(row.databaseId), project: row.nameWithOwner })));
  }
  if (!isInstallation) return projects;
  // An App sees every public repository, but can comment only where it is installed.
  const installed = await installedIds(client).catch(explainForOwner(client, NOUN));
  return projects.filter(({ id }) => installed.has(id));
}

async function installedIds(client: GitHubClient): Promise<Set<string>> {
  const answer = z.object({ total_count: z.number(), repositories: z.array(z.object({ id: z.number() })) });
  const ids = new Set<string>();
  for (let page = 1; ; page++) {
    const found = await client.rest(answer, 'GET /installation/repositories', { per_page: 100, page });
    for (const { id } of found.repositories) ids.add(String(id));
    if (found.repositories.length === 0 || ids.size >= found.total_count) return ids;
  }
}

async function* listPullRequests(
  client: GitHubClient,
  projects: readonly ListedProject[],
  since: Date | null,
): AsyncGenerator<OwnerListing> {
  const states = since ? null : ['OPEN'];
  const wanted = new Set(projects.map(({ project }) => project));
  const repository = withPulls.extend({ nameWithOwner: z.string() });
  for await (const { nodes } of readRepositories(client, PULLS, repository, { states })) {
    for (const { nameWithOwner: project, pullRequests } of nodes) {
      const [login, name] = project.split('/');
      for (let page = pullRequests; ; ) {
        const changed = page.nodes.filter(({ updatedAt }) => since === null || updatedAt >= since);
        for (const { number, state, updatedAt, headRefOid: head, title, isDraft } of changed) {
          const revision = { updatedAt, details: head, work: { head, title, isDraft } };
          yield { project, number, isOpen: state === 'OPEN', revision };
        }
        if (!page.pageInfo.hasNextPage || changed.length < page.nodes.length || !wanted.has(project)) break;
        const variables = { login, name, states, after: page.pageInfo.endCursor };
        page = (await client.graphql(z.object({ repository: withPulls }), MORE_PULLS, variables)).repository
          .pullRequests;
      }
    }
  }
}

async function* readRepositories<T>(
  client: GitHubClient,
  query: string,
  node: z.ZodType<T>,
  variables = {},
): AsyncGenerator<{ viewer: string; nodes: T[] }> {
  const answer: z.ZodType<OwnerAnswer<T>> = z.object({
    viewer: z.object({ login: z.string() }),
    repositoryOwner: z.object({ repositories: pageOf(node) }).nullable(),
  });
  const read = (after: string | null): Promise<OwnerAnswer<T>> =>
    client
      .graphql(answer, query, { ...variables, login: client.address.project, after })
      .catch(explainForOwner(client, NOUN));
  for (let page = await read(null); ; ) {
    if (page.repositoryOwner === null) throw new UnknownOwnerError(client, NOUN);
    const { repositories } = page.repositoryOwner;
    yield { viewer: page.viewer.login, nodes: repositories.nodes };
    if (!repositories.pageInfo.hasNextPage) return;
    page = await read(repositories.pageInfo.endCursor);
  }
}
