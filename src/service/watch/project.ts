import type { ListedRevision } from '../../forges/forge.ts';
import type { Run } from '../../run/run.ts';
import type { Service } from '../service.ts';
import { knownNumbers, requestJob } from '../storage/jobs.ts';
import type { PullRequestKey } from '../storage/watched.ts';

/** An open pull request is read this often, because some changes, such as a resolved thread, show in no listing. */
export const READ_ALL_MS = 30 * 60_000;
/**
 * How long after one change a listing can hide the next. GitLab moves its time once a minute, others count whole
 * seconds, and a deleted comment offsets a new one in the count. The last ten seconds are for clocks that differ.
 */
export const SETTLE_MS = 70_000;
/** The revision of a pull request that has left the listing. One more read ends its job and counts its last threads. */
export const UNLISTED = 'unlisted';

/** Polls a project that was named by itself. All its open pull requests are reviewed, however old. */
export async function pollProject(service: Service, run: Run, project: string): Promise<void> {
  const { definition, baseUrl } = service.forge;
  const now = Date.now();
  const round = Math.floor(now / READ_ALL_MS);
  const unlisted = new Set(await knownNumbers(service.database, baseUrl, project, UNLISTED));
  const connected = await definition.connect({ kind: definition.kind, baseUrl, project }, run.network.fetch, run);
  for await (const { number, revision } of connected.list({ state: 'open' })) {
    unlisted.delete(number);
    await requestRead(service, { project, number }, `${round} ${settled(revision, now) ?? now}`);
  }
  for (const number of unlisted) await requestRead(service, { project, number }, UNLISTED);
}

/** Queues a pull request, unless it was last queued for this revision. With none, it is queued in any case. */
export async function requestRead(
  { forge, database, options, scope }: Service,
  { project, number }: PullRequestKey,
  revision: string | null,
): Promise<void> {
  scope.signal.throwIfAborted();
  const { definition, baseUrl } = forge;
  const url = definition.pullRequestUrl({ kind: definition.kind, baseUrl, project, number });
  await requestJob(database, { forge: baseUrl, project, number, url, head: null, revision }, options.debounce);
}

/** A listed revision as text, or null while an unchanged listing would not prove the pull request unchanged. */
export function settled(revision: ListedRevision | null, now: number): string | null {
  return revision === null || now - revision.updatedAt.getTime() < SETTLE_MS ? null : revisionText(revision);
}

export function revisionText({ updatedAt, details }: ListedRevision): string {
  return `${updatedAt.getTime()} ${details}`;
}
