import * as z from 'zod';
import { ServiceError } from '../../core/errors.ts';
import type { GitRemote } from '../../git/remote.ts';
import { createConnect, hasStatus, onStatus } from '../client.ts';
import type { Access, Capabilities, Forge, ListFilter, PullRequest, PullRequestListing, User } from '../forge.ts';
import { basicAuthorization } from '../token.ts';
import { encodePath } from '../urls.ts';
import { createClient, type GitLabClient, PAGE_SIZE, readPages, readPull, untilPrepared } from './client.ts';
import { purposeMethods } from './purpose.ts';
import * as schema from './schema.ts';
import { threadMethods } from './threads.ts';

const REPORTER = 20;
/** How far up a suggestion reaches. GitLab cuts a longer range silently, and would replace the wrong lines. */
const MAX_LINES_ABOVE = 100;

/** Gitaly's threshold, in per cent. A position is refused unless it pairs the files as GitLab's diff does. */
const RENAME_SIMILARITY = 30;

const CAPABILITIES: Capabilities = {
  ranges: true,
  linesOutsideHunks: true,
  suggestionFence: (lineCount) => (lineCount - 1 > MAX_LINES_ABOVE ? null : `suggestion:-${lineCount - 1}+0`),
  html: true,
  // The limit is 1 MiB, and one UTF-16 unit takes up to three bytes.
  maxCommentLength: 300_000,
  labels: true,
  tickets: true,
  repliesTogether: false,
  hasStrangersBots: true,
};

export const connect = createConnect(createClient, listPullRequests, createForge);

async function* listPullRequests(client: GitLabClient, filter: ListFilter): AsyncGenerator<PullRequestListing> {
  const path = `${await client.projectPath()}/merge_requests`;
  const query = {
    state: filter.state === 'open' ? 'opened' : 'all',
    created_after: filter.createdSince?.toISOString(),
    order_by: 'created_at',
    sort: 'desc',
  };
  for await (const page of readPages(client, schema.listedMergeRequest, { path, query })) {
    for (const row of page.value)
      yield {
        number: row.iid,
        createdAt: row.created_at,
        sourceBranch: row.source_branch ?? null,
        revision: schema.revisionOf(row),
      };
  }
}

function createForge(client: GitLabClient, number: number): Forge {
  return {
    kind: 'gitlab',
    pullRequest: () => readPullRequest(client, number),
    access: () => readAccess(client, number),
    isMember: (user) => isMember(client, user),
    ...threadMethods(client, number),
    ...purposeMethods(client, number),
    gitRemote: () => gitRemote(client, number),
    fileUrl: (commit, path, line) =>
      `${client.webUrl()}/-/blob/${commit}/${encodePath(path)}${line === null ? '' : `#L${line}`}`,
    searchCode: (term) => searchCode(client, term),
  };
}

async function readPullRequest(client: GitLabClient, number: number): Promise<PullRequest> {
  const noHead = new ServiceError(`GitLab shows no commit on merge request !${number}. Check its source branch.`);
  const pullRequest = await untilPrepared(client.signal, async () => {
    const found = await readPull(client, number);
    if (!found.sha && found.state !== 'opened') throw noHead;
    return found.sha ? toPullRequest(found, found.sha) : null;
  });
  if (pullRequest === null) throw noHead;
  return pullRequest;
}

function toPullRequest(found: schema.MergeRequest, head: string): PullRequest {
  // `locked` is the moment of merging, which may still fail.
  const state = found.state === 'merged' || found.state === 'closed' ? found.state : 'open';
  return {
    number: found.iid,
    url: found.web_url,
    title: found.title,
    description: found.description ?? '',
    author: found.author,
    state,
    isDraft: Boolean(found.draft || found.work_in_progress),
    isFork: found.source_project_id !== found.target_project_id,
    labels: found.labels ?? [],
    sourceBranch: found.source_branch,
    targetBranch: found.target_branch,
    head,
    mergeBase: (found.diff_refs?.head_sha === head && found.diff_refs.base_sha) || null,
    createdAt: found.created_at,
    closedAt: state === 'open' ? null : (found.merged_at ?? found.closed_at ?? null),
    // A fast-forward merge makes no commit of its own.
    mergeCommit: state === 'merged' ? (found.merge_commit_sha ?? found.squash_commit_sha ?? head) : null,
  };
}

async function readAccess(client: GitLabClient, number: number): Promise<Access> {
  const { token } = client;
  const path = await client.projectPath();
  const [self, project, mergeRequest, scopes] = await Promise.all([
    client.json(schema.user, { path: '/user' }).catch(client.explain('its own user')),
    client.json(schema.project, { path }),
    readPull(client, number),
    readScopes(client),
  ]);

  async function whyCannotComment(): Promise<string | null> {
    if (scopes.includes('read_api') && !scopes.includes('api')) return `${token.variable} is read-only. ${token.help}`;
    if (project.archived) return `${project.path_with_namespace} is archived. Unarchive it to allow comments.`;
    if (mergeRequest.discussion_locked && (await accessLevel(client, self)) === 0) {
      return `The discussion is locked to members. Unlock it, or add ${self.login} to the project.`;
    }
    return null;
  }

  const blocks = project.only_allow_merge_if_all_discussions_are_resolved;
  return {
    self,
    cannotComment: await whyCannotComment(),
    threadsBlockMerge: blocks === undefined ? null : blocks === true,
    isPublic: project.visibility
      ? project.visibility === 'public' && project.merge_requests_access_level !== 'private'
      : null,
    mentionsOf: ({ login }) => [`@${login}`],
    capabilities: CAPABILITIES,
  };
}

/** The token's scopes; empty for an OAuth token, and on servers that do not tell. */
async function readScopes(client: GitLabClient): Promise<string[]> {
  const details = await client
    .json(z.object({ scopes: z.array(z.string()) }), { path: '/personal_access_tokens/self' })
    .catch(onStatus([400, 401, 403, 404, 405], null));
  return details?.scopes ?? [];
}

/** Members are reporters and above: a company often gives the guest role to people outside the team. */
async function isMember(client: GitLabClient, user: User): Promise<boolean | null> {
  const level = await accessLevel(client, user);
  return level === null ? null : level >= REPORTER;
}

/** A user's role, inherited and shared memberships included. Zero for a non-member; null if the token may not ask. */
async function accessLevel(client: GitLabClient, user: User): Promise<number | null> {
  const path = `${await client.projectPath()}/members/all/${user.id}`;
  try {
    return (await client.json(z.object({ access_level: z.number() }), { path })).access_level;
  } catch (error) {
    return hasStatus(error, 404) ? 0 : onStatus([403], null)(error);
  }
}

async function gitRemote(client: GitLabClient, number: number): Promise<GitRemote> {
  const url = `${client.projectUrl((await client.project()).path_with_namespace)}.git`;
  const authorization = basicAuthorization('oauth2', client.token.value);
  return {
    url,
    authorization,
    headRef: { url, ref: `refs/merge-requests/${number}/head` },
    renameSimilarity: RENAME_SIMILARITY,
  };
}

/** Searches have a low rate limit of their own, and no look-up is worth waiting a minute for. */
async function searchCode(client: GitLabClient, term: string): Promise<string[] | null> {
  const path = `${await client.projectPath()}/search`;
  const query = { scope: 'blobs', search: term, per_page: PAGE_SIZE };
  const hits = await client
    .json(z.array(z.object({ path: z.string() })), { path, query, impatient: true })
    .catch(onStatus([400, 403, 404, 408, 429], null));
  return hits && [...new Set(hits.map((hit) => hit.path))];
}
