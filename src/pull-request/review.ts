import { isDeepStrictEqual } from 'node:util';
import { operatorSettings } from '../config/resolve.ts';
import { ServiceError, UsageError } from '../core/errors.ts';
import type { Report, Usage } from '../core/report.ts';
import type { Conversation } from '../forges/forge.ts';
import { HttpError } from '../http/api-client.ts';
import { shortCommit } from '../i18n/format.ts';
import { markedComments } from './accounts.ts';
import { ForgeWriter, publish } from './apply.ts';
import { type Conclusions, conclude, concludeFailure, withProblems } from './conclude.ts';
import { decide, type RunDecision } from './decide.ts';
import { describePlan } from './dry-run.ts';
import { LOCK_TIMING, lockTimingFor, RunLock } from './lock.ts';
import { envelopeOf } from './markers/marker.ts';
import { idleReport, unpublishedReport } from './reports.ts';
import { CannotCommentError, isReadOnly, OutdatedError, type PullRequestRun } from './run.ts';
import { ChangeRefusedError, openWorkspace, type Workspace } from './session.ts';
import { sumUsage } from './spending.ts';
import { type ForgeSnapshot, type PullRequestState, readForge, withConversation, withoutRepository } from './state.ts';

/** Brings a pull request up to date: reviews what is new, follows its threads, answers, and edits the summary. */
export async function reviewPullRequest(run: PullRequestRun): Promise<Report> {
  const { forge } = run;
  const scope = run;
  const { botAccounts, lockTimeout } = operatorSettings(run.layers);
  scope.progress({ kind: 'step', text: 'Reading the pull request' });
  const access = await forge.access();
  if (access.cannotComment !== null && !isReadOnly(run)) throw new CannotCommentError(access.cannotComment);

  const accounts = { self: access.self, botAccounts };
  const lock = new RunLock(forge, accounts, scope, lockTimingFor(access.capabilities, run.lockTiming ?? LOCK_TIMING));
  const deadline = performance.now() + lockTimeout * 1000;
  const outdated: Usage[] = [];
  try {
    for (;;) {
      scope.signal.throwIfAborted();
      const turn = await takeTurn({ run, lock, outdated }, await readForge(forge, access, accounts));
      if (turn.kind === 'done') return turn.report;
      if (turn.kind === 'outdated' && run.stopsWhenOutdated)
        throw new OutdatedError('The pull request changed meanwhile.');
      if (turn.kind === 'outdated') outdated.push(turn.usage);
      if (turn.kind === 'locked') {
        scope.progress({ kind: 'step', text: 'Waiting for another run on this pull request' });
        if (!(await lock.waitForOthers(deadline))) return turn.ifTimedOut;
      }
    }
  } finally {
    await lock.release();
  }
}

type Turn =
  | { readonly kind: 'done'; readonly report: Report }
  | { readonly kind: 'locked'; readonly ifTimedOut: Report }
  /** Something was written just before we got the lock. */
  | { readonly kind: 'overtaken' }
  /** The head moved, or the lock was lost, while the models were at work. */
  | { readonly kind: 'outdated'; readonly usage: Usage };

interface Visit {
  readonly run: PullRequestRun;
  readonly lock: RunLock;
  /** What each earlier turn of this run spent in vain. */
  readonly outdated: readonly Usage[];
}

const MAX_REVIEWS = 3;

/** One pass over the pull request as it was read. */
async function takeTurn(visit: Visit, reading: ForgeSnapshot): Promise<Turn> {
  const { run } = visit;
  if (reading.pullRequest.state !== 'open')
    return rest(visit, await withConversation(withoutRepository(run, reading), reading.conversation), null);
  let workspace: Workspace | null = null;
  try {
    workspace = await openWorkspace(run, reading);
    return await workOn(visit, workspace);
  } catch (error) {
    run.signal.throwIfAborted();
    if (!(error instanceof ServiceError || error instanceof ChangeRefusedError)) throw error;
    const situation = workspace?.situation ?? withoutRepository(run, reading);
    const usage = sumUsage(...visit.outdated, ...(workspace ? [workspace.usage()] : []));
    const report = await showFailure(
      visit,
      situation,
      concludeFailure(situation, run.masker.mask(error.message), usage),
    );
    if (error instanceof ChangeRefusedError) throw error;
    return { kind: 'done', report };
  } finally {
    if (workspace) run.onSpent?.(workspace.usage());
    await workspace?.close();
  }
}

/** Decide, conclude, plan, apply. */
async function workOn(visit: Visit, workspace: Workspace): Promise<Turn> {
  const { run } = visit;
  const { situation } = workspace;
  const work = decide(situation, run.full);
  if (work.isIdle) return rest(visit, situation, workspace);
  if (run.refusal !== undefined) throw new ServiceError(run.refusal);

  const code = await workspace.openCode();
  const obstacle = isReadOnly(run) ? null : await takeLock(visit, situation);
  if (obstacle) return obstacle;

  const startedAt = performance.now();
  const conclusions = await conclude(situation, work, code);
  const spent = {
    ...conclusions,
    report: { ...conclusions.report, usage: sumUsage(...visit.outdated, workspace.usage()) },
  };
  if (run.preview) return { kind: 'done', report: unpublishedReport(spent) };
  if (run.dryRun) return { kind: 'done', report: describePlan({ ...run, situation }, work, spent) };

  const report = await publishIfCurrent(visit, situation, work, spent, startedAt);
  return report ? { kind: 'done', report } : { kind: 'outdated', usage: workspace.usage() };
}

async function rest(
  { run, lock, outdated }: Visit,
  situation: PullRequestState,
  workspace: Workspace | null,
): Promise<Turn> {
  if (!isReadOnly(run)) await lock.removeDead(situation.conversation);
  const report = await idleReport(situation, decide(situation, run.full), workspace);
  return { kind: 'done', report: { ...report, usage: sumUsage(...outdated), ...(run.dryRun ? { plan: [] } : {}) } };
}

/** Null once the lock is ours and what we decided on still stands. */
async function takeLock({ run, lock, outdated }: Visit, situation: PullRequestState): Promise<Turn | null> {
  const obstacle = await run.forge.probeWrite?.();
  if (obstacle) throw new CannotCommentError(obstacle);
  const { conversation, pullRequest, words } = situation;
  const texts = { started: words.started(shortCommit(pullRequest.head)), finished: words.finished };
  const countOurs = (): number => markedComments(conversation, situation.accounts).length;
  const ours = countOurs();
  const locked = await lock.take(conversation, texts).catch((error: unknown) => {
    const isDenied = error instanceof UsageError || (error instanceof HttpError && error.status === 403);
    throw isDenied ? new CannotCommentError(`The token cannot comment on this pull request: ${error.message}`) : error;
  });
  // Posting the lock may have told us which account is ours, and so which markers count.
  if (locked && countOurs() !== ours) return { kind: 'overtaken' };
  if (locked) return isDeepStrictEqual(contentOf(locked), contentOf(conversation)) ? null : { kind: 'overtaken' };
  const timedOut = concludeFailure(situation, words.lockTimeout, sumUsage(...outdated));
  return { kind: 'locked', ifTimedOut: unpublishedReport(timedOut) };
}

function contentOf({ threads }: Conversation): string[] {
  return threads
    .flatMap(({ comments }) => comments.map(({ body }) => body))
    .filter((body) => envelopeOf(body)?.kind !== 'lock');
}

/** Reads once more, just before posting. Null if the work has to be done again. */
async function publishIfCurrent(
  { run, lock, outdated }: Visit,
  before: PullRequestState,
  work: RunDecision,
  conclusions: Conclusions,
  startedAt: number,
): Promise<Report | null> {
  run.signal.throwIfAborted();
  const unposted = (reason: string): Report => withProblems(unpublishedReport(conclusions), [run.masker.mask(reason)]);
  let reading: ForgeSnapshot;
  let situation: PullRequestState;
  try {
    reading = await readForge(run.forge, before.access, before.accounts);
    situation = await withConversation(before, reading.conversation);
  } catch (error) {
    if (error instanceof ServiceError || error instanceof UsageError) return unposted(error.message);
    throw error;
  }

  const { pullRequest: today, conversation } = reading;
  const { pullRequest, words } = situation;
  const courier = new ForgeWriter({ ...run, situation }, lock, run);
  const isHeld = lock.isHeldIn(conversation);
  const isCurrent =
    today.state === 'open' && today.head === pullRequest.head && today.targetBranch === pullRequest.targetBranch;
  if (isHeld && isCurrent) return publish(courier, work, conclusions, startedAt);
  if (outdated.length + 1 < MAX_REVIEWS) return null;
  if (!isHeld) return unposted(words.lockLost);
  await publish(courier, work, concludeFailure(situation, words.headKeepsMoving, conclusions.report.usage), startedAt);
  return unposted(words.headKeepsMoving);
}

/** A run that failed must not look like one that found nothing, so the summary says so where it can. */
async function showFailure(visit: Visit, situation: PullRequestState, failure: Conclusions): Promise<Report> {
  const { run, lock } = visit;
  const work = decide(situation, run.full);
  if (isReadOnly(run) || work.isIdle) return unpublishedReport(failure);
  try {
    if ((await takeLock(visit, situation)) !== null) return unpublishedReport(failure);
    const courier = new ForgeWriter({ ...run, situation }, lock, run);
    const isReady = (await courier.refresh()) && lock.isHeldIn(courier.situation.conversation);
    return isReady ? await publish(courier, work, failure, performance.now()) : unpublishedReport(failure);
  } catch (error) {
    if (!(error instanceof ServiceError)) throw error;
    return unpublishedReport(failure);
  }
}
