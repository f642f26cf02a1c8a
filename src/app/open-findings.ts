import { forProject, operatorSettings, withOverrides } from '../config/resolve.ts';
import type { RepositorySettings } from '../config/settings.ts';
import { reasonOf, ServiceError, UsageError } from '../core/errors.ts';
import { isOpen } from '../core/finding.ts';
import { maskReason } from '../core/reason.ts';
import { COMPLETE, emptyReport, isIncomplete, type Report, type Reviewer, type RunEnding } from '../core/report.ts';
import type { PullRequestAddress } from '../forges/forge.ts';
import { loadForge } from '../forges/registry.ts';
import type { PullRequestRepository } from '../git/pull-request-repository.ts';
import { runEnding, unstartedReport } from '../i18n/reasons.ts';
import { revisionOf } from '../pull-request/decide.ts';
import { findingsAsJudged, reportFromLedger } from '../pull-request/ledger.ts';
import { isWhollyReviewedAt } from '../pull-request/markers/checkpoint.ts';
import { locateNotes } from '../pull-request/notes/follow.ts';
import { listedNotes, standingNotes } from '../pull-request/notes/note-list.ts';
import { findReviewers, groupReviewers, type ReviewerGroup } from '../pull-request/reviewers.ts';
import { openRepository, openSession, type PullRequestSession } from '../pull-request/session.ts';
import {
  type ForgeSnapshot,
  loadState,
  type PullRequestState,
  readForge,
  withConversation,
} from '../pull-request/state.ts';
import { locateFindings, notUpdated } from '../pull-request/threads/follow-up.ts';
import type { Run } from '../run/run.ts';

/** A pull request's conversation, and the accounts that have reviewed in it. */
export interface ReviewedPullRequest extends ForgeSnapshot {
  readonly reviewers: readonly Reviewer[];
}

export interface OpenFindings {
  /** The pull request's address; null if the forge could not be read. */
  readonly url: string | null;
  /** All reviews together. Its `reviewers` include the strangers, whose markers are not read. */
  readonly report: Report;
  /** A report for each history, most trusted first. */
  readonly reviews: readonly Report[];
  readonly encodings: RepositorySettings['encodings'];
}

const READING_ONLY = {
  model: ['none'],
  verifyModel: null,
  fallbackModel: null,
  link: [],
  importSarif: [],
  trace: null,
};

interface Condition {
  /** Decides from the conversation, before any code is fetched, whether to go on. */
  isWanted(read: ReviewedPullRequest): boolean;
}

type Locate = () => Promise<PullRequestAddress>;

/**
 * The findings that earlier reviews left open, at their places in the head. No model is called and nothing is written.
 * It throws for wrong usage and on abort; a failure of the forge is in the report. `checkout` may hold a clone.
 */
export function readOpenFindings(run: Run, locate: Locate, checkout: string): Promise<OpenFindings>;
export function readOpenFindings(
  run: Run,
  locate: Locate,
  checkout: string,
  only: Condition,
): Promise<OpenFindings | null>;
export async function readOpenFindings(
  run: Run,
  locate: Locate,
  checkout: string,
  only?: Condition,
): Promise<OpenFindings | null> {
  try {
    const address = await locate();
    const read = await readReviewers(run, address);
    if (only?.isWanted(read) === false) return null;
    const layers = withOverrides(forProject(run.layers, address.project), READING_ONLY);
    return await withCodeIfPossible({ ...run, layers }, read, checkout);
  } catch (error) {
    run.signal.throwIfAborted();
    if (!(error instanceof ServiceError)) throw error;
    const reason = maskReason(reasonOf(error), run.masker.mask);
    const report = unstartedReport('failed', reason, operatorSettings(run.layers).language);
    return { url: null, report, reviews: [], encodings: [] };
  }
}

async function readReviewers(run: Run, address: PullRequestAddress): Promise<ReviewedPullRequest> {
  run.progress({ kind: 'step', text: 'Reading the pull request' });
  const project = await (await loadForge(address.kind)).connect(address, run.network.fetch, run);
  const forge = project.pullRequest(address.number);
  const access = await forge.access();
  const snapshot = await readForge(forge, access, { self: null, botAccounts: [] });
  const { botAccounts } = operatorSettings(run.layers);
  return { ...snapshot, reviewers: await findReviewers(forge, access, snapshot.conversation, botAccounts) };
}

async function withCodeIfPossible(run: Run, read: ReviewedPullRequest, checkout: string): Promise<OpenFindings> {
  const { forge, pullRequest, reviewers } = read;
  // A closed pull request may have no code left to fetch.
  const needsCode = pullRequest.state === 'open' && reviewers.some(({ standing }) => standing !== 'stranger');
  let repository: PullRequestRepository | undefined;
  try {
    if (needsCode) repository = await openRepository(run, forge, pullRequest, checkout);
    return await listFindings(run, read, repository);
  } catch (error) {
    run.signal.throwIfAborted();
    // A token that reads comments need not be able to fetch.
    if (!needsCode || !(error instanceof ServiceError || error instanceof UsageError)) throw error;
    const text = `The findings are listed where they were last seen, since the code cannot be read: ${error.message}`;
    run.progress({ kind: 'warning', text });
    return await listFindings(run, read, undefined);
  } finally {
    await repository?.close();
  }
}

async function listFindings(
  run: Run,
  read: ReviewedPullRequest,
  repository: PullRequestRepository | undefined,
): Promise<OpenFindings> {
  const { pullRequest, access, conversation, reviewers } = read;
  const loaded = await loadState(run, read, repository);
  const { language, encodings } = loaded.settings;
  const { botAccounts } = operatorSettings(run.layers);
  const reviews: Report[] = [];
  let session: PullRequestSession | undefined;
  try {
    for (const group of groupReviewers(reviewers, access, pullRequest.author, botAccounts)) {
      const state = await withConversation({ ...loaded, accounts: group.accounts }, conversation);
      if (repository && hasMovedOn(state)) session ??= await openSession(run, repository, state, { isIdle: true });
      reviews.push(await reviewOf(state, group, session));
    }
  } finally {
    await session?.close();
  }
  const summaryUrl = reviews[0]?.summaryUrl;
  const report: Report = {
    ...emptyReport('complete', language),
    ...jointEnding(reviews, language),
    base: pullRequest.mergeBase,
    head: pullRequest.head,
    ...(summaryUrl ? { summaryUrl } : {}),
    reviewers,
    findings: reviews.flatMap(({ findings }) => findings),
    settled: reviews.flatMap(({ settled = [] }) => settled),
    dropped: reviews.flatMap(({ dropped }) => dropped),
  };
  return { url: pullRequest.url, report, reviews, encodings };
}

function hasMovedOn({ history, pullRequest: { head } }: PullRequestState): boolean {
  const places = history.findings.filter(({ state }) => isOpen(state)).map(({ seen }) => seen.at);
  return [...places, ...(history.notes?.kept.length ? [history.notes.at] : [])].some((at) => at.head !== head);
}

async function reviewOf(
  state: PullRequestState,
  { reviewers }: ReviewerGroup,
  session: PullRequestSession | undefined,
): Promise<Report> {
  const { history, pullRequest, settings } = state;
  const updates = session ? await locateFindings(session, state) : history.findings.map(notUpdated);
  const notes = session
    ? standingNotes(session.commits, await locateNotes(session, state), history.notes)
    : history.notes;
  const summary = history.summary?.comment;
  const report = reportFromLedger(
    {
      ...emptyReport('complete', settings.language),
      ...endingOf(state),
      base: pullRequest.mergeBase,
      head: pullRequest.head,
      ...(summary ? { summaryUrl: summary.url } : {}),
      reviewers,
      dropped: listedNotes(notes),
    },
    findingsAsJudged(updates),
  );
  const comments = new Map(history.findings.map(({ finding, posted }) => [finding.id, posted?.comment]));
  const findings = report.findings.map((finding) => {
    const comment = comments.get(finding.id) ?? summary;
    return { ...finding, postedBy: comment?.author?.id ?? reviewers.at(-1)?.id, url: comment?.url };
  });
  // Findings can be checked against the code, but nothing can be checked of a claim that there are none.
  const isHearsay = !isConfirmed(report) && findings.length === 0 && !isIncomplete(report);
  const ending = isHearsay ? runEnding('partial', [{ code: 'unconfirmed-reviewer' }], settings.language) : {};
  return { ...report, ...ending, findings };
}

function isConfirmed({ reviewers = [] }: Report): boolean {
  return reviewers.every(({ standing }) => standing !== 'unconfirmed');
}

/** An empty list of findings says that the code is clean only if a review has read all of the head. */
function endingOf({ history, pullRequest, settings: { language } }: PullRequestState): RunEnding {
  const summary = history.summary?.payload;
  if (history.hasLostFindings) return runEnding('partial', [{ code: 'ledger-lost' }], language);
  if (history.unreadable.length > 0 || summary === null)
    return runEnding('partial', [{ code: 'unreadable-markers' }], language);
  if (summary?.last.outcome === 'checks-only' && summary.last.revision === revisionOf(pullRequest))
    return runEnding('checks-only', [{ code: 'no-model' }], language);
  const isRead = isWhollyReviewedAt(summary?.reviewed ?? null, pullRequest.head);
  return isRead ? COMPLETE : runEnding('partial', [{ code: 'head-not-reviewed' }], language);
}

/**
 * One review that has read the head is enough, since an account that no longer reviews stays behind for ever. An
 * account that nobody vouches for cannot make up for one that is behind, though.
 */
function jointEnding(reviews: readonly Report[], language: string): RunEnding {
  const confirmed = reviews.filter(isConfirmed);
  const deciding =
    confirmed.find(({ outcome }) => outcome === 'complete') ?? confirmed[0] ?? reviews.find(isIncomplete) ?? reviews[0];
  if (!deciding) return runEnding('partial', [{ code: 'never-reviewed' }], language);
  return runEnding(deciding.outcome, deciding.reasons ?? [], language);
}
