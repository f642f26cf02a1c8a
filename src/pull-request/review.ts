import { isDeepStrictEqual } from 'node:util';
import { operatorSettings } from '../config/resolve.ts';
import { isRulesFile } from '../context/rules/rules-files.ts';
import { reasonOf, ServiceError, UsageError } from '../core/errors.ts';
import { isInRepository, isOpen } from '../core/finding.ts';
import { maskReason, type Reason } from '../core/reason.ts';
import { distinctNotices, NO_USAGE, type Notice, type Report, type Usage } from '../core/report.ts';
import { countActions } from '../core/run-action.ts';
import type { Conversation, Forge } from '../forges/forge.ts';
import type { PullRequestRepository } from '../git/pull-request-repository.ts';
import { HttpError } from '../http/api-client.ts';
import { shortCommit } from '../i18n/format.ts';
import { reasonText } from '../i18n/reasons.ts';
import { describeActions } from '../report/run-actions.ts';
import type { Run } from '../run/run.ts';
import { accountsOf, markedComments } from './accounts.ts';
import { applyPlan, ForgeWriter } from './apply.ts';
import { decide, type RunDecision } from './decide.ts';
import { rehearsePlan } from './dry-run.ts';
import { isComplete, reviewNewCode } from './incremental.ts';
import { findingsAsJudged, reportFromLedger, withRepeats } from './ledger.ts';
import { LOCK_TIMING, type LockTexts, type LockTiming, lockTimingFor, RunLock } from './lock.ts';
import { envelopeOf } from './markers/marker.ts';
import { followNotes, locateNotes } from './notes/follow.ts';
import { standingNotes } from './notes/note-list.ts';
import { type Analysis, failedAnalysis, idleAnalysis, reportOf } from './outcome.ts';
import { planWrites } from './plan.ts';
import { ChangeRefusedError, openRepository, openSession, type PullRequestSession } from './session.ts';
import { countedCost, recordedTotals, sumUsage } from './spending.ts';
import {
  type ForgeSnapshot,
  loadState,
  type PullRequestState,
  readForge,
  stateWithoutRepository,
  withConversation,
} from './state.ts';
import { answerRequests } from './threads/answer-requests.ts';
import { followUp, locateFindings, notUpdated } from './threads/follow-up.ts';

export interface PullRequestOptions {
  /** A folder that may be a clone of the project. */
  readonly checkout?: string | null;
  /** Reviews, and returns the writes as a plan in place of making them. */
  readonly dryRun?: boolean;
  /** Reviews all of the change again. */
  readonly full?: boolean;
  /** A preview only estimates. */
  readonly preview?: boolean;
  readonly lockTiming?: LockTiming;
  /** Why no work may be done for now. Where there is some, the run fails with this and the summary says so. */
  readonly refusal?: Reason;
  /** Throws an `OutdatedError` instead of reviewing again, with a second budget, when the head moves meanwhile. */
  readonly stopsWhenOutdated?: boolean;
}

/** The token cannot comment. Thrown before any model is called, so a fork's CI job can go on as a dry run. */
export class CannotCommentError extends UsageError {}

export class OutdatedError extends Error {}

type Attempt =
  | { readonly kind: 'done'; readonly report: Report }
  /** Another run holds the lock. */
  | { readonly kind: 'locked'; readonly ifTimedOut: Report }
  /** Something was written just before we got the lock. */
  | { readonly kind: 'overtaken' }
  /** The head moved, or the lock was lost, while the models were at work. */
  | { readonly kind: 'outdated' };

/** What a run remembers between its attempts. */
interface Attempts {
  /** What each has spent, however it ended. */
  readonly spent: Usage[];
  outdated: number;
}

const MAX_REVIEWS = 3;

/** Brings a pull request up to date, and starts over when another run or a push gets in between. */
export async function reviewPullRequest(run: Run, forge: Forge, options: PullRequestOptions = {}): Promise<Report> {
  const { botAccounts, lockTimeout } = operatorSettings(run.layers);
  run.progress({ kind: 'step', text: 'Reading the pull request' });
  const access = await forge.access();
  if (access.cannotComment !== null && !isReadOnly(options)) throw new CannotCommentError(access.cannotComment);

  const accounts = accountsOf(access, botAccounts);
  const lock = new RunLock(forge, accounts, run, lockTimingFor(access.capabilities, options.lockTiming ?? LOCK_TIMING));
  const deadline = performance.now() + lockTimeout * 1000;
  const attempts: Attempts = { spent: [], outdated: 0 };
  let isRecorded = isReadOnly(options);
  try {
    for (;;) {
      run.signal.throwIfAborted();
      const attempt = await attemptReview(run, await readForge(forge, access, accounts), lock, attempts, options);
      if (attempt.kind === 'done') {
        isRecorded ||= hasWrittenSummary(attempt.report);
        return attempt.report;
      }
      if (attempt.kind === 'outdated') {
        if (options.stopsWhenOutdated) throw new OutdatedError('The pull request changed meanwhile.');
        attempts.outdated++;
      }
      if (attempt.kind === 'locked') {
        run.progress({ kind: 'step', text: 'Waiting for another run on this pull request' });
        if (!(await lock.waitForOthers(deadline))) return attempt.ifTimedOut;
      }
    }
  } finally {
    const { calls, byModel, isLowerBound } = sumUsage(...attempts.spent);
    await lock.release(isRecorded || calls === 0 ? undefined : { byModel, isLowerBound });
  }
}

/** One attempt: read, decide, lock, analyse, plan, apply. */
async function attemptReview(
  run: Run,
  snapshot: ForgeSnapshot,
  lock: RunLock,
  attempts: Attempts,
  options: PullRequestOptions,
): Promise<Attempt> {
  const { forge, pullRequest } = snapshot;
  const { checkout = null, full = false, preview = false } = options;
  let state = stateWithoutRepository(run, snapshot);
  let repository: PullRequestRepository | undefined;
  let session: PullRequestSession | undefined;
  const spent = (): Usage => sumUsage(...attempts.spent, session?.gateway.usage() ?? NO_USAGE);
  try {
    // Read. A closed pull request needs no code, and may have none left to fetch.
    if (pullRequest.state === 'open') repository = await openRepository(run, forge, pullRequest, checkout);
    state = await loadState(run, snapshot, repository);

    // Decide.
    const decision = decide(state, full);
    const sessionOptions = { preview, checksOnly: decision.isPastCeiling };
    if (decision.isIdle || !repository) {
      if (!isReadOnly(options)) await lock.tidy(state.conversation, lockTexts(state));
      if (repository && hasStalePlaces(state))
        session = await openSession(run, repository, state, { ...sessionOptions, isIdle: true });
      const updates = session ? await locateFindings(session, state) : state.history.findings.map(notUpdated);
      const stored = state.history.notes;
      const notes = session ? standingNotes(session.commits, await locateNotes(session, state), stored) : stored;
      const report = reportOf(state, idleAnalysis(state, decision, updates, notes, spent()));
      return done(options.dryRun ? { ...report, plan: [] } : report);
    }
    if (options.refusal) throw new ServiceError(reasonText(options.refusal), options.refusal);

    // Lock, once the change is fetched and the models are connected: wrong settings must leave no comment behind.
    session = await openSession(run, repository, state, sessionOptions);
    // Only the change tells which folders' settings count.
    state = { ...state, settings: { ...state.settings, ...session.settings } };
    const obstacle = isReadOnly(options) ? null : await takeLock(state, lock);
    if (obstacle === 'overtaken') return { kind: 'overtaken' };
    if (obstacle === 'locked') {
      const failure = failedAnalysis(state, decision, { code: 'lock-timeout' }, spent());
      return { kind: 'locked', ifTimedOut: reportOf(state, failure) };
    }

    // Analyse: follow up, review, answer.
    const analysis = await analyse(session, state, decision, spent);
    if (preview) return done(reportOf(state, analysis));

    // Plan and apply.
    if (options.dryRun) return done(await rehearsePlan(run, state, planWrites(run, state, analysis)));
    const report = await publishIfCurrent(run, state, lock, analysis, attempts.outdated + 1 < MAX_REVIEWS);
    return report ? done(report) : { kind: 'outdated' };
  } catch (error) {
    await session?.gateway.endCalls();
    run.signal.throwIfAborted();
    if (!(error instanceof ServiceError || error instanceof ChangeRefusedError)) throw error;
    const failure = failedAnalysis(state, decide(state, full), maskReason(reasonOf(error), run.masker.mask), spent());
    const report = isReadOnly(options) ? reportOf(state, failure) : await publishFailure(run, state, lock, failure);
    if (error instanceof ChangeRefusedError) throw error;
    return done(report);
  } finally {
    if (session) attempts.spent.push(session.gateway.usage());
    await session?.close();
    await repository?.close();
  }
}

/** Makes every model call of a run. Threads and notes come first, so that the review knows what is settled. */
async function analyse(
  session: PullRequestSession,
  state: PullRequestState,
  decision: RunDecision,
  spent: () => Usage,
): Promise<Analysis> {
  const startedAt = performance.now();
  if (state.history.findings.length > 0) session.progress({ kind: 'step', text: 'Following up on threads' });
  const mayReply = !session.preview && decision.hold === null;
  const [followed, notes] = await Promise.all([
    mayReply ? followUp(session, state, decision.replies) : locateFindings(session, state),
    mayReply ? followNotes(session, state, decision.declines) : locateNotes(session, state),
  ]);
  const newCode = await reviewNewCode(session, state, decision, followed, notes);
  const updates = withRepeats(newCode.updates, newCode.review, session.settings);
  const current = reportFromLedger(newCode.review, findingsAsJudged(updates));
  const answers = session.preview ? [] : await answerRequests(session, state, decision, current, isComplete(newCode));
  await session.gateway.endCalls();

  const notices = distinctNotices([
    ...rulesNotices(session),
    ...newCode.review.notices,
    ...session.gateway.notices(),
    ...(decision.isPastCeiling ? assumedPriceNotices(state) : []),
  ]);
  return {
    ...newCode,
    decision,
    review: { ...newCode.review, usage: { ...newCode.review.usage, ...spent() }, notices },
    change: { at: session.commits, files: session.change.files, forgeDiff: session.forgeDiff },
    updates,
    answers,
    mayRetryTickets: session.purpose.ticketFailure === 'passing',
    hasCalledModel: session.gateway.usage().calls > 0,
    startedAt,
  };
}

/** Takes the lock. Null once it is ours and the conversation that we decided on still stands. */
async function takeLock(state: PullRequestState, lock: RunLock): Promise<'locked' | 'overtaken' | null> {
  const { forge, conversation, accounts } = state;
  const obstacle = await forge.probeWrite?.();
  if (obstacle) throw new CannotCommentError(obstacle);
  const countOurs = (): number => markedComments(conversation, accounts).length;
  const ours = countOurs();
  const locked = await lock.take(conversation, lockTexts(state)).catch((error: unknown) => {
    const isDenied = error instanceof UsageError || (error instanceof HttpError && error.status === 403);
    throw isDenied ? new CannotCommentError(`The token cannot comment on this pull request: ${error.message}`) : error;
  });
  if (!locked) return 'locked';
  // Posting the lock may have told us which account is ours, and so which markers count.
  return countOurs() === ours && isDeepStrictEqual(contentOf(locked), contentOf(conversation)) ? null : 'overtaken';
}

function lockTexts({ words, pullRequest }: PullRequestState): LockTexts {
  return { started: words.started(shortCommit(pullRequest.head)), finished: words.finished, stopped: words.stopped };
}

/** Reads the forge once more, and publishes if the analysis still holds. Null if the work has to be done again. */
async function publishIfCurrent(
  run: Run,
  before: PullRequestState,
  lock: RunLock,
  analysis: Analysis,
  mayTryAgain: boolean,
): Promise<Report | null> {
  run.signal.throwIfAborted();
  const { forge, access, accounts, pullRequest } = before;
  const unposted = (reason: Reason): Report => reportOf(before, analysis, [maskReason(reason, run.masker.mask)]);
  let snapshot: ForgeSnapshot;
  let state: PullRequestState;
  try {
    snapshot = await readForge(forge, access, accounts);
    state = await withConversation(before, snapshot.conversation);
  } catch (error) {
    if (error instanceof ServiceError || error instanceof UsageError) return unposted(reasonOf(error));
    throw error;
  }

  const today = snapshot.pullRequest;
  const isHeld = lock.isHeldIn(snapshot.conversation);
  const isCurrent =
    today.state === 'open' && today.head === pullRequest.head && today.targetBranch === pullRequest.targetBranch;
  const writer = new ForgeWriter(run, state, forge, lock);
  if (isHeld && isCurrent) return publish(writer, lock, analysis);
  if (mayTryAgain) return null;
  if (!isHeld) return unposted({ code: 'lock-lost' });
  const failure = failedAnalysis(state, analysis.decision, { code: 'head-keeps-moving' }, analysis.review.usage);
  const { actions } = await publish(writer, lock, { ...failure, startedAt: analysis.startedAt });
  return { ...unposted({ code: 'head-keeps-moving' }), actions };
}

/** Says in the summary that the run failed, where it can: a failure must not look like a clean review. */
async function publishFailure(run: Run, state: PullRequestState, lock: RunLock, failure: Analysis): Promise<Report> {
  const unposted = reportOf(state, failure);
  try {
    if (failure.decision.isIdle || (await takeLock(state, lock)) !== null) return unposted;
    const writer = new ForgeWriter(run, state, state.forge, lock);
    const isReady = (await writer.refresh()) && lock.isHeldIn(writer.state.conversation);
    return isReady ? await publish(writer, lock, failure) : unposted;
  } catch (error) {
    if (!(error instanceof ServiceError)) throw error;
    return unposted;
  }
}

async function publish(writer: ForgeWriter, lock: RunLock, analysis: Analysis): Promise<Report> {
  const { state } = writer;
  writer.run.progress({ kind: 'step', text: 'Posting' });
  const totalsBefore = lock.totalsBefore(state);
  const report = await applyPlan(writer, planWrites(writer.run, state, { ...analysis, totalsBefore }));
  if (hasWrittenSummary(report)) await lock.tidy(state.conversation, lockTexts(state), totalsBefore.counted);
  const text = describeActions(countActions(report.actions ?? []));
  if (text) writer.run.progress({ kind: 'note', text });
  return report;
}

function hasWrittenSummary({ actions = [] }: Report): boolean {
  return actions.some(({ kind }) => kind === 'summary');
}

function done(report: Report): Attempt {
  return { kind: 'done', report };
}

function isReadOnly({ dryRun, preview }: PullRequestOptions): boolean {
  return Boolean(dryRun || preview);
}

/** Whether an open finding or a note was last placed on an earlier head, so that even an idle report needs today's code. */
function hasStalePlaces({ history, pullRequest }: PullRequestState): boolean {
  if (history.notes?.kept.length && history.notes.at.head !== pullRequest.head) return true;
  return history.findings.some(({ state, seen }) => isOpen(state) && seen.at.head !== pullRequest.head);
}

function contentOf({ threads }: Conversation): string[] {
  return threads
    .flatMap(({ comments }) => comments.map(({ body }) => body))
    .filter((body) => envelopeOf(body)?.kind !== 'lock');
}

function rulesNotices({ change, settings }: PullRequestSession): Notice[] {
  const named = [...settings.guidelines, ...settings.lessons].filter(isInRepository).map(({ name }) => name);
  const changed = change.files.flatMap(({ path, oldPath }) => [path, oldPath]);
  const paths = changed.filter((path) => isRulesFile(path) || named.includes(path));
  return paths.map((detail) => ({ kind: 'changes-review-rules', detail }));
}

function assumedPriceNotices(state: PullRequestState): Notice[] {
  const { assumed } = countedCost(recordedTotals(state), state.settings);
  return assumed.map((detail) => ({ kind: 'assumed-price', detail }));
}
