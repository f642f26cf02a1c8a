import * as z from 'zod';
import type { GitRemote } from '../../git/remote.ts';
import { createConnect, hasStatus, onStatus } from '../client.ts';
import type { Access, Capabilities, Forge, ListFilter, PullRequest, PullRequestListing, User } from '../forge.ts';
import { basicAuthorization } from '../token.ts';
import { encodePath } from '../urls.ts';
import { createClient, type GiteaClient, readPull, readRows } from './client.ts';
import { purposeMethods } from './purpose.ts';
import * as schema from './schema.ts';
import { threadMethods } from './threads.ts';

const CAPABILITIES: Capabilities = {
  ranges: false,
  linesOutsideHunks: false,
  suggestionFence: () => null,
  html: true,
  // Gitea sets no limit of its own.
  maxCommentLength: 65_000,
  labels: true,
  tickets: true,
  repliesTogether: true,
  reviewerIsNoMember: true,
};

export const connect = createConnect(createClient, listPullRequests, createForge);

async function* listPullRequests(client: GiteaClient, { state }: ListFilter): AsyncGenerator<PullRequestListing> {
  // The default order is newest first.
  const pulls = readRows(client, schema.pull, { path: '/pulls', query: { state } }, (it) => it.number);
  try {
    for await (const pull of pulls) {
      const details = `${pull.head.sha} ${pull.comments} ${pull.review_comments}`;
      const revision = {
        updatedAt: pull.updated_at,
        details,
        work: { head: pull.head.sha, title: pull.title, isDraft: isDraft(pull) },
      };
      yield {
        number: pull.number,
        createdAt: pull.created_at,
        sourceBranch: pull.head.label || pull.head.ref,
        revision,
      };
    }
  } catch (error) {
    // Until its first commit, a repository has no such route.
    if (!hasStatus(error, 404) || !(await client.repository()).empty) throw error;
  }
}

function isDraft({ draft, title }: { draft?: boolean | null; title: string }): boolean {
  return draft ?? /^(?:WIP:|\[WIP\])/i.test(title);
}

function createForge(client: GiteaClient, number: number): Forge {
  return {
    kind: 'gitea',
    pullRequest: () => readPullRequest(client, number),
    access: () => readAccess(client, number),
    probeWrite: () => probeWrite(client, number),
    isMember: (user) => isMember(client, user),
    ...threadMethods(client, number),
    ...purposeMethods(client, number),
    gitRemote: () => gitRemote(client, number),
    fileUrl: (commit, path, line) =>
      `${client.webUrl()}/src/commit/${commit}/${encodePath(path)}${line === null ? '' : `#L${line}`}`,
  };
}

async function readPullRequest(client: GiteaClient, number: number): Promise<PullRequest> {
  const pull = await readPull(client, number);
  const unmerged = pull.state === 'open' ? 'open' : 'closed';
  return {
    number,
    url: pull.html_url,
    title: pull.title,
    description: pull.body ?? '',
    author: pull.user,
    state: pull.merged ? 'merged' : unmerged,
    isDraft: isDraft(pull),
    isFork: pull.head.repo_id !== pull.base.repo_id,
    labels: pull.labels?.map(({ name }) => name) ?? [],
    // `ref` turns into `refs/pull/N/head` once the branch is deleted.
    sourceBranch: pull.head.label || pull.head.ref,
    targetBranch: pull.base.ref,
    head: pull.head.sha,
    // While it is open, a background check updates `merge_base` some time after each push.
    mergeBase: (pull.state !== 'open' && pull.merge_base) || null,
    createdAt: pull.created_at,
    closedAt: pull.state === 'open' ? null : (pull.merged_at ?? pull.closed_at ?? null),
    mergeCommit: (pull.merged && pull.merge_commit_sha) || null,
  };
}

async function readAccess(client: GiteaClient, number: number): Promise<Access> {
  const [self, cannotComment] = await Promise.all([client.self(), whyCannotComment(client, number)]);
  const repository = await client.repository();
  return {
    self,
    cannotComment,
    threadsBlockMerge: false,
    // A repository is no more open than its owner.
    isPublic: !repository.private && (repository.owner.visibility || 'public') === 'public',
    mentionsOf: ({ login }) => [`@${login}`],
    capabilities: CAPABILITIES,
  };
}

async function whyCannotComment(client: GiteaClient, number: number): Promise<string | null> {
  const { variable } = client.token;
  const [repository, pull] = await Promise.all([client.repository(), readPull(client, number)]);
  if (repository.archived) return `${repository.full_name} is archived. Unarchive it to allow comments.`;
  if (pull.is_locked && !repository.permissions?.push) {
    return `The conversation is locked. Unlock it, or give the account of ${variable} write access.`;
  }
  return null;
}

async function probeWrite(client: GiteaClient, number: number): Promise<string | null> {
  const { variable, help } = client.token;
  const allowed = await Promise.all([
    mayPost(client, `/issues/${number}/comments`, { body: '' }),
    mayPost(client, `/pulls/${number}/reviews`, { event: 'COMMENT' }),
  ]);
  return allowed.every(Boolean) ? null : `${variable} cannot write comments and reviews. ${help}`;
}

/**
 * Whether the token may post to a route. It cannot read its scopes, but they are checked before an empty post is found
 * invalid.
 */
function mayPost(client: GiteaClient, path: string, emptyPost: object): Promise<boolean> {
  return client.call(z.unknown(), { method: 'POST', path, body: emptyPost, repeatable: true }).then(
    () => true,
    (error: unknown) => hasStatus(error, 400, 422) || onStatus([403], false)(error),
  );
}

/** Members are the assignees: writers and teams. Any reader may list those, but only an admin may read permissions. */
function isMember(client: GiteaClient, user: User): Promise<boolean | null> {
  return client
    .call(schema.listOf(schema.user), { path: '/assignees' })
    .then((members) => members.some(({ id }) => id === user.id), onStatus([403, 404], null));
}

async function gitRemote(client: GiteaClient, number: number): Promise<GitRemote> {
  const url = `${client.projectUrl((await client.repository()).full_name)}.git`;
  const authorization = basicAuthorization('oauth2', client.token.value);
  return { url, authorization, headRef: { url, ref: `refs/pull/${number}/head` } };
}
