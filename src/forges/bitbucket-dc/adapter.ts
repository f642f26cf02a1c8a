import * as z from 'zod';
import { branchName } from '../../git/names.ts';
import type { GitRemote } from '../../git/remote.ts';
import { bearerHeaders, createConnect, onStatus } from '../client.ts';
import type { Access, Capabilities, Forge, ListFilter, PullRequest, PullRequestListing, User } from '../forge.ts';
import { encodePath } from '../urls.ts';
import { createClient, type DataCenterClient, pullPath, readPull, readRows } from './client.ts';
import { purposeMethods } from './purpose.ts';
import * as schema from './schema.ts';
import { threadMethods } from './threads.ts';

const STATES = { OPEN: 'open', DECLINED: 'closed', MERGED: 'merged' } as const;

export const connect = createConnect(createClient, listPullRequests, createForge);

async function* listPullRequests(client: DataCenterClient, { state }: ListFilter): AsyncGenerator<PullRequestListing> {
  const query = { state: state.toUpperCase(), order: 'NEWEST', withAttributes: false };
  const rows = readRows(client, schema.pull, { path: `${client.repositoryPath}/pull-requests`, query });
  try {
    for await (const { id, createdDate, updatedDate, version, fromRef, properties, title, draft } of newestFirst(
      rows,
    )) {
      const details = `${version} ${fromRef.latestCommit} ${properties?.commentCount}`;
      const work = { head: fromRef.latestCommit, title, isDraft: draft ?? false };
      const revision = { updatedAt: updatedDate, details, work };
      yield { number: id, createdAt: createdDate, sourceBranch: branchName(fromRef.id), revision };
    }
  } catch (error) {
    client.explain(client.projectUrl())(error);
  }
}

/**
 * Orders rows by creation. The server's "newest" goes by the last update, so a row waits until no later one can have
 * been opened after it.
 */
async function* newestFirst(rows: AsyncIterable<schema.RawPull>): AsyncGenerator<schema.RawPull> {
  let waiting: schema.RawPull[] = [];
  for await (const row of rows) {
    waiting = [...waiting, row].sort((a, b) => b.id - a.id);
    while (waiting[0] && waiting[0].createdDate > row.updatedDate) yield* waiting.splice(0, 1);
  }
  yield* waiting;
}

function createForge(client: DataCenterClient, number: number): Forge {
  return {
    kind: 'bitbucket-dc',
    pullRequest: () => readPullRequest(client, number),
    access: () => readAccess(client, number),
    isMember: (user) => isMember(client, user),
    ...threadMethods(client, number),
    ...purposeMethods(client, number),
    gitRemote: () => gitRemote(client, number),
    fileUrl: (commit, path, line) =>
      `${client.projectUrl()}/browse/${encodePath(path)}?at=${commit}${line === null ? '' : `#${line}`}`,
  };
}

async function readPullRequest(client: DataCenterClient, number: number): Promise<PullRequest> {
  const raw = await readPull(client, number);
  return {
    number: raw.id,
    url: client.pullRequestUrl(number),
    title: raw.title,
    description: raw.description ?? '',
    author: raw.author?.user ?? null,
    state: STATES[raw.state],
    isDraft: raw.draft ?? false,
    isFork: isFork(raw),
    labels: [],
    sourceBranch: branchName(raw.fromRef.id),
    targetBranch: branchName(raw.toRef.id),
    head: raw.fromRef.latestCommit,
    mergeBase: null,
    createdAt: raw.createdDate,
    closedAt: raw.state === 'OPEN' ? null : (raw.closedDate ?? raw.updatedDate),
    mergeCommit: raw.state === 'MERGED' ? (raw.properties?.mergeCommit?.id ?? null) : null,
  };
}

function isFork({ fromRef, toRef }: schema.RawPull): boolean {
  return fromRef.repository?.project !== toRef.repository.project;
}

/** Whoever may read may comment. Merge checks count tasks, and our comments are never tasks. */
async function readAccess(client: DataCenterClient, number: number): Promise<Access> {
  const [{ self, ranges }, { toRef }] = await Promise.all([client.server(), readPull(client, number)]);
  const { archived, project, isPublic } = toRef.repository;
  const cannotComment = archived ? `${project} is archived. Unarchive it to allow comments.` : null;
  const capabilities: Capabilities = {
    ranges,
    linesOutsideHunks: false,
    suggestionFence: (lineCount) => (ranges || lineCount === 1 ? 'suggestion' : null),
    html: false,
    maxCommentLength: 32_767,
    labels: false,
    tickets: false,
    repliesTogether: false,
    reviewerIsNoMember: true,
  };
  // A name with other characters than letters and digits is quoted.
  const mentionsOf = ({ login }: User): string[] => [`@${login}`, `@"${login}"`];
  return { self, cannotComment, threadsBlockMerge: false, isPublic, mentionsOf, capabilities };
}

/** Members are those who may push. The filter also matches parts of other people's names and addresses. */
function isMember(client: DataCenterClient, { id, login }: User): Promise<boolean | null> {
  const { key, slug } = schema.splitProject(client.address.project);
  const query = {
    filter: login,
    'permission.1': 'REPO_WRITE',
    'permission.1.projectKey': key,
    'permission.1.repositorySlug': slug,
  };
  async function search(): Promise<boolean> {
    for await (const found of readRows(client, schema.user, { path: '/users', query })) {
      if (found.id === id) return true;
    }
    return false;
  }
  return search().catch(onStatus([400, 401, 403], null));
}

/** A fork's head is read from the target, since the token may not reach the fork. */
async function gitRemote(client: DataCenterClient, number: number): Promise<GitRemote> {
  const raw = await readPull(client, number);
  const url = `${client.address.baseUrl}/scm/${encodePath(raw.toRef.repository.project.toLowerCase())}.git`;
  // A project's or repository's token has no user name, so Basic cannot carry it.
  const { authorization } = bearerHeaders(client.token);
  if (!isFork(raw)) return { url, authorization, headRef: { url, ref: raw.fromRef.id } };
  // The pull request's own ref lags behind a push until someone looks at the changes.
  await client
    .json(z.unknown(), { path: `${pullPath(client, number)}/changes`, query: { limit: 1, withComments: false } })
    .catch(client.explain(client.pullRequestUrl(number)));
  return { url, authorization, headRef: { url, ref: `refs/pull-requests/${raw.id}/from` } };
}
