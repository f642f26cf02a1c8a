import pLimit from 'p-limit';
import { groupBy } from '../../core/collections.ts';
import { hasStatus } from '../../forges/client.ts';
import type { ForgeOwner, ListedWork } from '../../forges/forge.ts';
import type { OwnerPattern } from '../../forges/selection.ts';
import type { Run } from '../../run/run.ts';
import type { Log } from '../log.ts';
import type { Service } from '../service.ts';
import {
  addToBacklog,
  type BacklogRow,
  type IdleState,
  knownRevisions,
  listBacklog,
  longestUnread,
  type PullRequestKey,
  removeFromBacklog,
  takeBacklogTurn,
  type WatchedProject,
} from '../storage/watched.ts';
import { idleState } from './backlog.ts';
import { type Listing, OwnerLister, REQUESTS_AT_ONCE } from './owner-listing.ts';
import { READ_ALL_MS, requestRead, revisionText, settled, UNLISTED } from './project.ts';

/** How many pull requests that show no change one poll reads again. Each read takes about three requests. */
const REREADS = 3;
/** The same where no listing shows a comment, and how many that wait are then looked at too. */
const BLIND_REREADS = 10;
/** How many closed pull requests one poll gives their last read. A service that had only webhooks knows thousands. */
const LAST_READS = 20;

interface OwnerWatch {
  readonly service: Service;
  readonly run: Run;
  readonly owner: ForgeOwner;
  readonly log: Log;
  /** The closed pull requests that await their last read. */
  readonly closed: Map<string, PullRequestKey>;
}

type Row = Listing['rows'][number];

const keyOf = (project: string, number: number): string => `${project} ${number}`;

/** Returns a function that polls all projects that a pattern matches. */
export function ownerPoller(service: Service, run: Run, owner: ForgeOwner, pattern: OwnerPattern): () => Promise<void> {
  const log = service.log.with({ watch: pattern.pattern });
  const watch: OwnerWatch = { service, run, owner, log, closed: new Map() };
  const lister = new OwnerLister(service, run, owner, pattern, log);
  return () =>
    lister.poll(async (listing) => {
      await takeIn(watch, listing);
      await readClosed(watch);
      // A small allowance cannot afford this at every poll.
      if (owner.requestsPerHour === undefined || listing.isRound) await readAgain(watch, lister.projects);
      if (owner.lastActivity) await checkBacklog(watch, lister.projects);
      log.debug('Polled', { listed: listing.rows.length });
    });
}

/** Queues what has changed, and puts what is new to us and has long been idle in the backlog. */
async function takeIn(watch: OwnerWatch, { rows, whole, at }: Listing): Promise<void> {
  const { service, log, closed } = watch;
  const { database, forge } = service;
  const projects = [...new Set([...whole, ...rows.map(({ of }) => of)])];
  if (projects.length === 0) return;
  const known = await knownRevisions(
    database,
    forge.baseUrl,
    projects.map(({ project }) => project),
    UNLISTED,
  );
  const backlog = await listBacklog(
    database,
    forge.baseUrl,
    projects.map(({ id }) => id),
  );
  const revisions = new Map(known.map(({ project, number, revision }) => [keyOf(project, number), revision]));
  const waiting = new Map(backlog.map((row) => [keyOf(row.projectId, row.number), row]));

  const open = new Map(rows.filter(({ isOpen }) => isOpen).map((row) => [keyOf(row.project, row.number), row]));
  const mayBeIdle: Row[] = [];
  // The latest work is queued first.
  for (const [key, row] of [...open].sort(([, a], [, b]) => +b.revision.updatedAt - +a.revision.updatedAt)) {
    closed.delete(key);
    const held = waiting.get(keyOf(row.of.id, row.number));
    if (!revisions.has(key) && held?.revision === revisionText(row.revision)) continue;
    if (!revisions.has(key) && !held && row.revision.updatedAt < row.of.idleBefore) {
      mayBeIdle.push(row);
      continue;
    }
    const revision = settled(row.revision, at) ?? String(at);
    if (revisions.get(key) !== revision) await requestRead(service, row, revision);
  }
  const idle = await holdIdle(watch, mayBeIdle);
  if (idle > 0) log.info('Idle pull requests wait until they change', { pullRequests: idle });

  const listedWhole = new Set(whole.map(({ project }) => project));
  const listedClosed = new Set(rows.filter(({ isOpen }) => !isOpen).map((row) => keyOf(row.project, row.number)));
  const hasEnded = (project: string, number: number): boolean =>
    !open.has(keyOf(project, number)) && (listedWhole.has(project) || listedClosed.has(keyOf(project, number)));
  for (const { project, number } of known) {
    if (hasEnded(project, number)) closed.set(keyOf(project, number), { project, number });
  }
  const paths = new Map(projects.map(({ id, project }) => [id, project]));
  for (const row of backlog) {
    if (hasEnded(paths.get(row.projectId) ?? '', row.number)) await removeFromBacklog(database, forge.baseUrl, row);
  }
}

/** Returns how many of the rows now wait. Where a listing tells only the creation, the others are queued. */
async function holdIdle(watch: OwnerWatch, rows: readonly Row[]): Promise<number> {
  const { service, owner } = watch;
  const { database, forge } = service;
  const limit = pLimit(REQUESTS_AT_ONCE);
  if (!owner.lastActivity) {
    const byProject = groupBy(rows, ({ of }) => of.id);
    const held = await limit.map(byProject, (own) => withWork(watch, own)).finally(limit.clearQueue);
    await addToBacklog(database, forge.baseUrl, held.flat());
    return rows.length;
  }

  let held = 0;
  await limit
    .map(rows, async (row) => {
      const isActive = await wasActive(watch, row.of, row.number);
      if (isActive) return requestRead(service, row, revisionText(row.revision));
      // One that would not tell waits too, and is asked again in its turn. Its head may be a recent push.
      await addToBacklog(database, forge.baseUrl, [
        toBacklogRow(row, isActive === null ? undefined : row.revision.work),
      ]);
      held++;
    })
    .finally(limit.clearQueue);
  return held;
}

/** One project's rows for the backlog. Where the listing across projects tells no heads, the project's own does. */
async function withWork(
  { service, run, log }: OwnerWatch,
  rows: readonly [Row, ...Row[]],
): Promise<Array<BacklogRow & IdleState>> {
  const { definition, baseUrl } = service.forge;
  const { project, idleBefore } = rows[0].of;
  const works = new Map<number, ListedWork | undefined>();
  try {
    if (rows.every(({ revision }) => !revision.work)) {
      const connected = await definition.connect({ kind: definition.kind, baseUrl, project }, run.network.fetch, run);
      for await (const { number, revision } of connected.list({ state: 'open' })) {
        if (revision && revision.updatedAt < idleBefore) works.set(number, revision.work);
      }
    }
  } catch (error) {
    if (run.signal.aborted || hasStatus(error, 429)) throw error;
    log.warn('Could not read the heads of idle pull requests, so any change will wake them', { project, error });
  }
  return rows.map((row) => toBacklogRow(row, row.revision.work ?? works.get(row.number)));
}

function toBacklogRow({ of, number, revision }: Row, work: ListedWork | undefined): BacklogRow & IdleState {
  return { projectId: of.id, number, revision: revisionText(revision), ...idleState(work, of.idleBefore) };
}

/** Null if the forge would not tell. */
async function wasActive(
  { service, owner, log }: OwnerWatch,
  of: WatchedProject,
  number: number,
): Promise<boolean | null> {
  service.scope.signal.throwIfAborted();
  try {
    return ((await owner.lastActivity?.(of.project, number)) ?? new Date(0)) >= of.idleBefore;
  } catch (error) {
    if (hasStatus(error, 429)) throw error;
    log.warn('Could not tell whether a pull request is idle', { project: of.project, number, error });
    return null;
  }
}

async function readClosed({ service, closed }: OwnerWatch): Promise<void> {
  for (const [key, pullRequest] of [...closed].slice(0, LAST_READS)) {
    await requestRead(service, pullRequest, UNLISTED);
    closed.delete(key);
  }
}

/** Reads a few open pull requests in turn, for changes that no listing shows. One that waits is among them only once something has touched it. */
async function readAgain({ service, owner }: OwnerWatch, projects: readonly WatchedProject[]): Promise<void> {
  const turn = owner.lastActivity ? { atLeastMs: 0, limit: BLIND_REREADS } : { atLeastMs: READ_ALL_MS, limit: REREADS };
  const paths = projects.map(({ project }) => project);
  const unread = await longestUnread(service.database, service.forge.baseUrl, paths, { ...turn, ended: UNLISTED });
  for (const pullRequest of unread) await requestRead(service, pullRequest, null);
}

/** Looks at a few waiting pull requests in turn, where a comment on one would show in no listing. */
async function checkBacklog(watch: OwnerWatch, projects: readonly WatchedProject[]): Promise<void> {
  const { database, forge } = watch.service;
  const byId = new Map(projects.map((project) => [project.id, project]));
  for (const row of await takeBacklogTurn(database, forge.baseUrl, [...byId.keys()], BLIND_REREADS)) {
    const of = byId.get(row.projectId);
    if (!of || !(await wasActive(watch, of, row.number))) continue;
    await requestRead(watch.service, { project: of.project, number: row.number }, row.revision);
  }
}
