import { settingsAt } from '../config/resolve.ts';
import type { Settings } from '../config/settings.ts';
import { type Finding, isOpen } from '../core/finding.ts';
import { bareFinding, type Report, type SettledFinding } from '../core/report.ts';
import { compareSeverity } from '../core/severity.ts';
import { joinFindings } from '../review/candidates.ts';
import { storable } from './markers/fit.ts';
import { type History, type TrackedFinding, withoutListing } from './markers/history.ts';
import { type Annotation, type Commits, isResolution, type Resolution } from './markers/payloads.ts';
import { type FindingUpdate, stateAfter } from './threads/follow-up.ts';
import { asSeen } from './threads/relocate.ts';

// The ledger holds every verified finding of a pull request, each in one state. Where a finding is shown, and whether
// the forge took its comment, never changes that state.

/** What the forge did not take, by finding id. */
export interface FailedWrites {
  readonly threads: ReadonlySet<string>;
  readonly replies: ReadonlySet<string>;
}

export const NO_FAILED_WRITES: FailedWrites = { threads: new Set(), replies: new Set() };

/** A finding that this run has tried to give a thread, and why it stays in the summary if it does. */
export interface Listing {
  readonly finding: Finding;
  readonly lacksThreadRoom?: true;
  readonly why?: Pick<Annotation, 'unposted' | 'raisedIn'>;
}

/** The ledger as the summary is to record it. `at` is what this run reviewed, if anything. */
export function findingsAfter(
  history: Pick<History, 'findings'>,
  updates: readonly FindingUpdate[],
  at: Commits | undefined,
  listings: readonly Listing[],
  failed: FailedWrites,
): TrackedFinding[] {
  const listingOf = new Map(listings.map((each) => [each.finding.id, each]));
  const updateOf = new Map(updates.map((each) => [each.tracked.finding.id, each]));
  const known = new Set(history.findings.map(({ finding }) => finding.id));
  const entered = at ? listings.filter(({ finding }) => !known.has(finding.id)).map((it) => enter(it, at)) : [];
  return [...history.findings, ...entered].map((before) => {
    const { id } = before.finding;
    const [update, listing] = [updateOf.get(id), listingOf.get(id)];
    const tracked = update ? withUpdate(before, update, !failed.replies.has(id)) : before;
    return listing ? withListing(tracked, listing, failed.threads.has(id)) : tracked;
  });
}

function enter({ finding }: Listing, at: Commits): TrackedFinding {
  const { id, path, side, startLine, endLine } = finding;
  return {
    finding: storable(finding),
    raisedAt: at,
    seen: { at, location: { path, side, startLine, endLine }, edited: false },
    state: 'open',
    cause: null,
    posted: null,
    awaitsThread: false,
    replies: [],
    annotation: { id },
  };
}

/** Records an update. The annotation moves on only with what has been said, so the next run makes up for a failed reply. */
function withUpdate(before: TrackedFinding, update: FindingUpdate, isDelivered: boolean): TrackedFinding {
  const { seen, isJudged, isWidened, reply } = update;
  const isLeftOpen = update.tracked.annotation.appliedInPart && !before.annotation.appliedInPart;
  const tracked = isLeftOpen ? update.tracked : before;
  if (!isJudged || !isDelivered) {
    const widened = { ...tracked.seen, alsoAt: seen.alsoAt, severity: seen.severity };
    return { ...tracked, seen, annotation: isWidened ? { ...tracked.annotation, seen: widened } : tracked.annotation };
  }
  const annotation = { ...tracked.annotation, seen };
  if (!reply || !isResolution(reply.outcome)) return { ...tracked, seen, annotation };
  const cause = reply.cause ? { cause: reply.cause } : {};
  const fate = { fate: reply.outcome, ...(reply.outdated ? { outdated: true } : {}) };
  return { ...tracked, ...cause, seen, state: stateAfter(update), annotation: { ...annotation, ...cause, ...fate } };
}

/** Records why a finding has no thread, in place of any earlier reason. */
function withListing(tracked: TrackedFinding, { lacksThreadRoom, why }: Listing, hasFailed: boolean): TrackedFinding {
  const annotation = withoutListing(tracked.annotation);
  if (tracked.posted) return { ...tracked, awaitsThread: false, annotation };
  return { ...tracked, awaitsThread: hasFailed || lacksThreadRoom === true, annotation: { ...annotation, ...why } };
}

/** Adds to each open finding the places and the severity at which this run has verified the same mistake again. */
export function withRepeats(updates: readonly FindingUpdate[], review: Report, settings: Settings): FindingUpdate[] {
  const repeats = review.dropped.filter(
    ({ reason, confidence, path }) =>
      reason === 'already-raised' && confidence >= settingsAt(settings, path).minConfidence,
  );
  return updates.map((update) => {
    const own = repeats.filter(({ detail }) => detail === update.tracked.finding.id);
    if (own.length === 0 || !isOpen(stateAfter(update))) return update;
    const today = asSeen(update.tracked.finding, update.seen);
    const { alsoAt } = own.reduce((joined: Finding, repeat) => joinFindings(joined, repeat), today);
    const [severity] = [today, ...own].map((each) => each.severity).sort(compareSeverity);
    return { ...update, seen: { ...update.seen, alsoAt, severity }, isWidened: true };
  });
}

/** The ledger with this run's replies applied, for a run that writes nothing. */
export function findingsAsJudged(updates: readonly FindingUpdate[]): TrackedFinding[] {
  return updates.map((each) => ({ ...each.tracked, seen: each.seen, state: stateAfter(each) }));
}

/**
 * The one way from the ledger to a report, and so to the heading, `--fail-on` and every format. `review` comes with
 * this run's new findings only.
 */
export function reportFromLedger(review: Report, ledger: readonly TrackedFinding[]): Report {
  const found = new Map(review.findings.map(({ replaces, ...finding }) => [finding.id, finding]));
  const open = new Map(found);
  const settled: SettledFinding[] = [];
  for (const { finding, seen, state, posted, annotation } of ledger) {
    const fresh = found.get(finding.id);
    // A marker may hold a shortened text.
    const today = fresh ? bareFinding(fresh) : asSeen(finding, seen);
    if (isOpen(state)) {
      open.set(finding.id, {
        ...today,
        status: fresh ? 'new' : 'open',
        ...(!posted && annotation.unposted ? { unposted: annotation.unposted } : {}),
        ...(!posted && annotation.raisedIn ? { threadId: annotation.raisedIn.threadId } : {}),
        ...(state === 'handed-over' ? { needsPerson: true } : {}),
      });
    } else {
      open.delete(finding.id);
      settled.push({ ...today, state: state === 'suggestion-applied' ? 'fixed' : state });
    }
  }
  const findings = [...open.values()].sort((a, b) => compareSeverity(a.severity, b.severity));
  return { ...review, findings, settled };
}

/** A thread to resolve: because its finding is settled, or, as `open`, so that it does not hold up the merge. */
export interface Closing {
  readonly tracked: TrackedFinding;
  readonly posted: NonNullable<TrackedFinding['posted']>;
  /** A thread that is handed over stays as it is, for the person who takes it. */
  readonly as: Exclude<Resolution, 'handed-over'> | 'open';
  /** False when the thread is a person's or holds another finding that should stay in sight. */
  readonly mayResolve: boolean;
}

function closingState({ state, posted }: TrackedFinding): Closing['as'] | null {
  if (!posted || state === 'handed-over' || state === 'resolved') return null;
  if (state === 'outdated') return 'fixed';
  return state !== 'open' || posted.payload.postedResolved ? state : null;
}

/** The threads still to close. Each is closed once, so one that a person reopens stays open. */
export function closingsDue(findings: readonly TrackedFinding[]): Closing[] {
  return findings.flatMap((tracked) => {
    const as = closingState(tracked);
    const { posted, annotation } = tracked;
    if (!posted || as === null || annotation.closedAs === as || posted.thread.status !== 'open') return [];
    const together = findings.filter((other) => other.posted?.thread === posted.thread);
    const mayResolve =
      together.some((other) => other.posted?.comment === posted.thread.comments[0]) &&
      together.every((other) => closingState(other) !== null);
    return [{ tracked, posted, as, mayResolve }];
  });
}

/** Notes how each thread was closed, but for the findings with these ids. */
export function withClosings(findings: readonly TrackedFinding[], failed: ReadonlySet<string>): TrackedFinding[] {
  return findings.map((tracked) => {
    const closedAs = failed.has(tracked.finding.id) ? null : closingState(tracked);
    return closedAs ? { ...tracked, annotation: { ...tracked.annotation, closedAs } } : tracked;
  });
}
