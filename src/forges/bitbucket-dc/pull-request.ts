import * as z from 'zod';
import { branchName } from '../../git/names.ts';
import type { GitRemote } from '../../git/remote.ts';
import type { PullRequest } from '../forge.ts';
import type { PullApi } from './pull-api.ts';
import type { RawPull } from './schema.ts';
import { cloneUrl } from './urls.ts';

const STATES = { OPEN: 'open', DECLINED: 'closed', MERGED: 'merged' } as const;

export async function readPullRequest(api: PullApi): Promise<PullRequest> {
  const raw = await api.pull();

  return {
    number: raw.id,
    url: api.webUrl,
    title: raw.title,
    description: raw.description ?? '',
    author: raw.author?.user ?? null,
    state: STATES[raw.state],
    isDraft: raw.draft ?? false,
    isFork: isFork(raw),
    sourceBranch: branchName(raw.fromRef.id),
    targetBranch: branchName(raw.toRef.id),
    head: raw.fromRef.latestCommit,
    mergeBase: null,
    createdAt: raw.createdDate,
    closedAt: raw.state === 'OPEN' ? null : (raw.closedDate ?? raw.updatedDate),
    mergeCommit: raw.state === 'MERGED' ? (raw.properties?.mergeCommit?.id ?? null) : null,
  };
}

function isFork({ fromRef, toRef }: RawPull): boolean {
  return fromRef.repository?.project !== toRef.repository.project;
}

/** A fork's head is read from the target, since the token may not reach the fork. */
export async function gitRemote(api: PullApi): Promise<GitRemote> {
  const { client } = api;
  const raw = await api.pull();
  const url = cloneUrl({ ...client.address, project: raw.toRef.repository.project });
  const { authorization } = client;
  if (!isFork(raw)) return { url, authorization, headRef: { url, ref: raw.fromRef.id } };
  // The pull request's own ref lags behind a push until someone looks at the changes.
  await client
    .json(z.unknown(), { path: `${api.path}/changes`, query: { limit: 1, withComments: false } })
    .catch(client.explain(api.webUrl));
  return { url, authorization, headRef: { url, ref: `refs/pull-requests/${raw.id}/from` } };
}
