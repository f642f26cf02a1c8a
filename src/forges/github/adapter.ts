import * as z from 'zod';
import type { GitRemote } from '../../git/remote.ts';
import { createConnect, hasStatus, onStatus } from '../client.ts';
import type { Access, Capabilities, Forge, ListFilter, PullRequest, PullRequestListing, User } from '../forge.ts';
import { basicAuthorization } from '../token.ts';
import { encodePath } from '../urls.ts';
import { createClient, type GitHubClient } from './client.ts';
import { purposeMethods } from './purpose.ts';
import * as schema from './schema.ts';
import { threadMethods } from './threads.ts';

const CAPABILITIES: Capabilities = {
  ranges: true,
  linesOutsideHunks: false,
  suggestionFence: () => 'suggestion',
  html: true,
  maxCommentLength: 65_536,
  labels: true,
  tickets: true,
  repliesTogether: true,
};

/**
 * The query for our account. `GET /user` is closed to Apps and to the Actions token; `viewer` answers for every kind.
 */
const IDENTITY = `query ($owner: String!, $repo: String!, $number: Int!) {
  viewer { __typename login databaseId }
  repository(owner: $owner, name: $repo) { isPrivate pullRequest(number: $number) { baseRefName } }
}`;

const PROTECTION = `query ($owner: String!, $repo: String!, $ref: String!) {
  repository(owner: $owner, name: $repo) { ref(qualifiedName: $ref) { refUpdateRule { requiresConversationResolution } } }
}`;

export const connect = createConnect(createClient, listPullRequests, createForge);

async function* listPullRequests(client: GitHubClient, { state }: ListFilter): AsyncGenerator<PullRequestListing> {
  const order = { state, sort: 'created', direction: 'desc' };
  try {
    for await (const raw of client.list(schema.listedPull, 'GET /repos/{owner}/{repo}/pulls', order)) {
      const revision = { updatedAt: raw.updated_at, details: raw.head.sha };
      yield { number: raw.number, createdAt: raw.created_at, sourceBranch: raw.head.ref, revision };
    }
  } catch (error) {
    client.explain(client.projectUrl())(error);
  }
}

function createForge(client: GitHubClient, number: number): Forge {
  const explain = client.explain(client.pullRequestUrl(number));
  return {
    kind: 'github',
    pullRequest: () => readPullRequest(client, number).catch(explain),
    access: () => readAccess(client, number).catch(explain),
    probeWrite: () => probeWrite(client, number).catch(explain),
    isMember: (user) => isMember(client, user),
    ...threadMethods(client, number),
    ...purposeMethods(client, number),
    gitRemote: () => gitRemote(client, number),
    // Without `plain`, a rendered file such as Markdown has no lines to link to.
    fileUrl: (commit, path, line) =>
      `${client.projectUrl()}/blob/${commit}/${encodePath(path)}${line === null ? '' : `?plain=1#L${line}`}`,
    searchCode: (term) => searchCode(client, term),
  };
}

function readPullRequest(client: GitHubClient, number: number): Promise<PullRequest> {
  return client.rest(schema.pull, 'GET /repos/{owner}/{repo}/pulls/{number}', { number });
}

async function readAccess(client: GitHubClient, number: number): Promise<Access> {
  const { viewer, repository } = await client.graphql(schema.identity, IDENTITY, { number });
  const branch = repository.pullRequest.baseRefName;
  const [byRuleset, byProtection] = await Promise.all([
    // Plans and servers without rulesets refuse the question.
    rulesetNeedsResolution(client, branch).catch(onStatus([403, 404], false)),
    protectionNeedsResolution(client, branch).catch(onStatus([403], null)),
  ]);
  return {
    self: viewer,
    cannotComment: null,
    threadsBlockMerge: byRuleset || byProtection,
    isPublic: !repository.isPrivate,
    // People call an App by its name alone.
    mentionsOf: ({ login }) => [...new Set([`@${login}`, `@${login.replace(/\[bot\]$/, '')}`])],
    capabilities: CAPABILITIES,
  };
}

async function rulesetNeedsResolution(client: GitHubClient, branch: string): Promise<boolean> {
  const rules = client.list(schema.rule, 'GET /repos/{owner}/{repo}/rules/branches/{branch}', { branch });
  for await (const { parameters } of rules) {
    if (parameters?.required_review_thread_resolution) return true;
  }
  return false;
}

async function protectionNeedsResolution(client: GitHubClient, branch: string): Promise<boolean> {
  const { repository } = await client.graphql(schema.protection, PROTECTION, { ref: `refs/heads/${branch}` });
  return repository.ref?.refUpdateRule?.requiresConversationResolution ?? false;
}

/** Posts an empty comment, which is never stored. No call lists a token's permissions, but they are checked first. */
async function probeWrite(client: GitHubClient, number: number): Promise<string | null> {
  const probe = { issue_number: number, body: '', request: { repeatable: true } };
  try {
    await client.rest(z.unknown(), 'POST /repos/{owner}/{repo}/issues/{issue_number}/comments', probe);
  } catch (error) {
    if (hasStatus(error, 403) && /locked|archived/i.test(error.body)) {
      return 'The conversation is locked or the repository is archived. Unlock it to get comments.';
    }
    if (hasStatus(error, 301, 307)) return 'The repository was renamed or moved. Use its new URL.';
    if (hasStatus(error, 403, 404)) {
      return `${client.token.variable} cannot comment. Give it "Pull requests: write" (in a workflow, "permissions: pull-requests: write"); on pull requests from forks and Dependabot, the Actions token is read-only.`;
    }
    if (!hasStatus(error, 422)) throw error;
  }
  return null;
}

/** Members have the triage role or more, since on a public repository everyone has `read`. */
async function isMember(client: GitHubClient, user: User): Promise<boolean | null> {
  return client
    .rest(schema.role, 'GET /repos/{owner}/{repo}/collaborators/{username}/permission', { username: user.login })
    .then(
      ({ permission, role_name, user: account }) =>
        ['admin', 'write'].includes(permission) || role_name === 'triage' || account?.permissions?.triage === true,
    )
    .catch(onStatus([404], false))
    .catch(onStatus([403], null));
}

async function gitRemote(client: GitHubClient, number: number): Promise<GitRemote> {
  const url = `${client.projectUrl()}.git`;
  const authorization = basicAuthorization('x-access-token', await client.accessToken());
  return { url, authorization, headRef: { url, ref: `refs/pull/${number}/head` } };
}

/** GitHub searches only the default branch, and only files under 384 KB. */
function searchCode(client: GitHubClient, term: string): Promise<string[] | null> {
  // Inside quotes nothing is a qualifier; search ignores punctuation anyway.
  const q = `"${term.replace(/["\\]/g, ' ')}" repo:${client.address.project}`;
  // Ten searches a minute are allowed, and no look-up is worth waiting for the next.
  return client
    .rest(schema.codeSearch, 'GET /search/code', { q, per_page: 100, request: { impatient: true } })
    .then(({ items }) => items.map(({ path }) => path), onStatus([403, 404, 422, 429, 503], null));
}
