import * as z from 'zod';
import { ServiceError } from '../../core/errors.ts';
import type { GitRemote } from '../../git/remote.ts';
import { createConnect, hasStatus, onStatus } from '../client.ts';
import type { Access, Capabilities, Forge, ListFilter, PullRequest, PullRequestListing, User } from '../forge.ts';
import { encodePath } from '../urls.ts';
import {
  type CloudClient,
  createClient,
  readActivity,
  readComments,
  readPull,
  readRows,
  repositoryPath,
} from './client.ts';
import { purposeMethods } from './purpose.ts';
import * as schema from './schema.ts';
import { threadMethods } from './threads.ts';

const CAPABILITIES: Capabilities = {
  ranges: true,
  linesOutsideHunks: false,
  // Atlassian does not document which lines a suggestion posted through the API replaces.
  suggestionFence: () => null,
  html: false,
  // No limit is documented; other clients stay below 31,000.
  maxCommentLength: 30_000,
  labels: false,
  tickets: false,
  repliesTogether: false,
  // 1,000 requests an hour.
  hasTightRateLimit: true,
};

const LISTED_STATES = { open: ['OPEN'], all: ['OPEN', 'MERGED', 'DECLINED', 'SUPERSEDED'] };

const FINAL_STATES: Readonly<Record<string, PullRequest['state']>> = {
  MERGED: 'merged',
  DECLINED: 'closed',
  SUPERSEDED: 'closed',
};

export const connect = createConnect(createClient, listPullRequests, createForge);

async function* listPullRequests(client: CloudClient, { state }: ListFilter): AsyncGenerator<PullRequestListing> {
  const path = `${repositoryPath(client.address.project)}/pullrequests?state=${LISTED_STATES[state].join('&state=')}`;
  const query = { sort: '-created_on', pagelen: 50 };
  for await (const row of readRows(client, schema.listedPull, { path, query }, client.projectUrl())) {
    const head = row.source.commit?.hash;
    const work = head ? { head, title: row.title, isDraft: row.draft ?? false } : undefined;
    const revision = { updatedAt: row.updated_on, details: `${head} ${row.comment_count}`, work };
    yield { number: row.id, createdAt: row.created_on, sourceBranch: row.source.branch?.name ?? null, revision };
  }
}

function createForge(client: CloudClient, number: number): Forge {
  const wholeIds = new Map<string, string>();
  return {
    kind: 'bitbucket',
    pullRequest: () => readPullRequest(client, number, wholeIds),
    access: () => readAccess(client, number),
    // Only those who were given access can take part in a private repository.
    isMember: async (user) => (await client.repository()).is_private || isMember(client, user),
    ...threadMethods(client, number),
    ...purposeMethods(client, number),
    gitRemote: () => gitRemote(client, number),
    fileUrl: (commit, path, line) =>
      `${client.projectUrl()}/src/${commit}/${encodePath(path)}${line === null ? '' : `#lines-${line}`}`,
  };
}

/** `wholeIds` remembers abbreviated commit ids from one reading to the next. */
async function readPullRequest(
  client: CloudClient,
  number: number,
  wholeIds: Map<string, string>,
): Promise<PullRequest> {
  const raw = await readPull(client, number);
  const url = client.pullRequestUrl(number);
  const { source, destination } = raw;
  const target = destination.repository.full_name;

  async function expand(hash: string | undefined, projects: readonly string[]): Promise<string | null> {
    if (hash === undefined) return null;
    const whole = wholeIds.get(hash) ?? (await findCommit(client, hash, projects));
    if (whole !== null) wholeIds.set(hash, whole);
    return whole;
  }

  const head = await expand(source.commit?.hash, [source.repository?.full_name ?? target, target]);
  if (head === null) {
    throw new ServiceError(
      `Bitbucket does not show the last commit of ${url}. Check that its source still exists; a private fork needs a token that can read it.`,
    );
  }
  const state = FINAL_STATES[raw.state] ?? 'open';
  return {
    number: raw.id,
    url,
    title: raw.title,
    description: raw.summary?.raw ?? raw.description ?? '',
    author: raw.author,
    state,
    isDraft: raw.draft ?? false,
    isFork: source.repository?.full_name !== target,
    labels: [],
    sourceBranch: source.branch.name,
    targetBranch: destination.branch.name,
    head,
    mergeBase: null,
    createdAt: raw.created_on,
    closedAt: state === 'open' ? null : await closingTime(client, number, raw),
    mergeCommit: state === 'merged' ? await expand(raw.merge_commit?.hash, [target]) : null,
  };
}

/** Finds a commit's whole id. A fork may be closed to the token, but the target repository must not be. */
async function findCommit(client: CloudClient, hash: string, projects: readonly string[]): Promise<string | null> {
  for (const project of new Set(projects)) {
    const found = await client
      .json(schema.commit, { path: `${repositoryPath(project)}/commit/${hash}` })
      .catch(onStatus(project === projects.at(-1) ? [404] : [401, 403, 404], null))
      .catch(client.explain(`the code of ${project}`));
    if (found) return found.hash;
  }
  return null;
}

/** When the pull request was closed, from its activity, since `updated_on` moves on with later comments. */
async function closingTime(client: CloudClient, number: number, raw: schema.RawPull): Promise<Date> {
  for await (const { update } of readActivity(client, number)) {
    if (update?.state === raw.state && update.date) return update.date;
  }
  return raw.updated_on;
}

/** The scope that reads a pull request also comments on it. Merge checks are shown only to administrators. */
async function readAccess(client: CloudClient, number: number): Promise<Access> {
  const [self, { is_private }] = await Promise.all([
    client.identity.find(readComments(client, number)),
    client.repository(),
    readPull(client, number),
  ]);
  return {
    self,
    cannotComment: null,
    threadsBlockMerge: null,
    isPublic: !is_private,
    mentionsOf: ({ mentionId }) => (mentionId ? [`@{${mentionId}}`] : []),
    capabilities: CAPABILITIES,
  };
}

/** Whether the user is in the workspace. Null without the workspace's scope, which a repository's token cannot have. */
function isMember(client: CloudClient, user: User): Promise<boolean | null> {
  const [workspace = ''] = client.address.project.split('/');
  const path = `/workspaces/${encodePath(workspace)}/members/${encodeURIComponent(user.id)}`;
  return client.json(z.unknown(), { path }).then(
    () => true,
    (error) => (hasStatus(error, 404) ? false : onStatus([401, 403], null)(error)),
  );
}

/** Cloud has no pull-request refs, so a fork's head is only in the fork. */
async function gitRemote(client: CloudClient, number: number): Promise<GitRemote> {
  const { source, destination } = await readPull(client, number);
  const cloneUrl = ({ full_name }: { full_name: string }): string => `${client.projectUrl(full_name)}.git`;
  return {
    url: cloneUrl(destination.repository),
    authorization: client.gitAuthorization,
    headRef: { url: cloneUrl(source.repository ?? destination.repository), ref: `refs/heads/${source.branch.name}` },
  };
}
