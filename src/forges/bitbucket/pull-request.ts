import { ServiceError } from '../../core/errors.ts';
import type { GitRemote } from '../../git/remote.ts';
import type { PullRequest } from '../forge.ts';
import { onStatus } from '../refusals.ts';
import { type CloudClient, repositoryPath } from './client.ts';
import type { PullApi } from './pull-api.ts';
import { commit, type RawPull } from './schema.ts';
import { repositoryUrl } from './urls.ts';

const ENDS: Readonly<Record<string, PullRequest['state']>> = {
  MERGED: 'merged',
  DECLINED: 'closed',
  SUPERSEDED: 'closed',
};

/** `wholeIds` remembers abbreviated commit ids from one reading to the next. */
export async function readPullRequest(api: PullApi, wholeIds: Map<string, string>): Promise<PullRequest> {
  const raw = await api.pull();
  const { source, destination } = raw;
  const target = destination.repository.full_name;

  async function expand(hash: string | undefined, projects: readonly string[]): Promise<string | null> {
    if (hash === undefined) return null;
    const whole = wholeIds.get(hash) ?? (await findCommit(api.client, hash, projects));
    if (whole !== null) wholeIds.set(hash, whole);
    return whole;
  }

  const head = await expand(source.commit?.hash, [source.repository?.full_name ?? target, target]);
  if (head === null) {
    throw new ServiceError(
      `Bitbucket does not show the last commit of ${api.webUrl}. Check that its source still exists; a private fork needs a token that can read it.`,
    );
  }
  const state = ENDS[raw.state] ?? 'open';
  return {
    number: raw.id,
    url: api.webUrl,
    title: raw.title,
    description: raw.summary?.raw ?? raw.description ?? '',
    author: raw.author,
    state,
    isDraft: raw.draft ?? false,
    isFork: source.repository?.full_name !== target,
    sourceBranch: source.branch.name,
    targetBranch: destination.branch.name,
    head,
    mergeBase: null,
    createdAt: raw.created_on,
    closedAt: state === 'open' ? null : await closingTime(api, raw),
    mergeCommit: state === 'merged' ? await expand(raw.merge_commit?.hash, [target]) : null,
  };
}

/** A fork may be closed to the token, but the target repository must not be. */
async function findCommit(client: CloudClient, hash: string, projects: readonly string[]): Promise<string | null> {
  for (const project of new Set(projects)) {
    const found = await client
      .json(commit, { path: `${repositoryPath(project)}/commit/${hash}` })
      .catch(onStatus(project === projects.at(-1) ? [404] : [401, 403, 404], null))
      .catch(client.explain(`the code of ${project}`));
    if (found) return found.hash;
  }
  return null;
}

/** `updated_on` moves on with later comments. */
async function closingTime(api: PullApi, raw: RawPull): Promise<Date> {
  for await (const { update } of api.activity()) if (update?.state === raw.state && update.date) return update.date;
  return raw.updated_on;
}

/** There are no pull-request refs, so a fork's head is only in the fork. */
export async function gitRemote(api: PullApi): Promise<GitRemote> {
  const { source, destination } = await api.pull();
  const { address, gitAuthorization } = api.client;
  const cloneUrl = ({ full_name }: { full_name: string }): string =>
    `${repositoryUrl({ ...address, project: full_name })}.git`;
  return {
    url: cloneUrl(destination.repository),
    authorization: gitAuthorization,
    headRef: { url: cloneUrl(source.repository ?? destination.repository), ref: `refs/heads/${source.branch.name}` },
  };
}
