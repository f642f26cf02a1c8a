import type { Finding } from '../core/finding.ts';
import { bareFinding, type Report, type SettledFinding } from '../core/report.ts';
import { compareSeverity } from '../core/severity.ts';
import { joinFindings } from '../review/candidates.ts';
import { storable } from './markers/fit.ts';
import { type History, isOpen, type TrackedFinding } from './markers/history.ts';
import { type Commits, isResolution, type Resolution } from './markers/payloads.ts';
import type { Plan, PlannedThread } from './plan.ts';
import { type FindingUpdate, stateAfter } from './threads/follow-up.ts';
import { asSeen } from './threads/relocate.ts';

// The ledger holds every verified finding of a pull request, each in one state. Where a finding is shown, and whether
// the forge took its comment, never changes that state.

/** What the forge did not take, by finding id. */
interface FailedWrites {
  readonly threads: ReadonlySet<string>;
  readonly replies: ReadonlySet<string>;
}

export const NO_SHORTFALL: FailedWrites = { threads: new Set(), replies: new Set() };

/** The ledger as the summary is to record it. */
export function findingsAfter(
  history: History,
  conclusions: { readonly standings: readonly FindingUpdate[]; readonly change: { readonly at: Commits } | null },
  plan: Plan,
  shortfall: FailedWrites,
): TrackedFinding[] {
  const planned = new Map(plan.threads.map((each) => [each.finding.id, each]));
  const standings = new Map(conclusions.standings.map((each) => [each.tracked.finding.id, each]));
  const known = new Set(history.findings.map(({ finding }) => finding.id));
  const at = conclusions.change?.at;
  const entered = at ? plan.threads.filter(({ finding }) => !known.has(finding.id)).map((it) => enter(it, at)) : [];
  return [...history.findings, ...entered].map((before) => {
    const { id } = before.finding;
    const [standing, thread] = [standings.get(id), planned.get(id)];
    const tracked = standing ? advanced(before, standing, !shortfall.replies.has(id)) : before;
    return thread ? placed(tracked, thread, shortfall.threads.has(id)) : tracked;
  });
}

function enter({ finding }: PlannedThread, at: Commits): TrackedFinding {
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
    note: { id },
  };
}

/** The note moves on only with what has been said, so that the next run makes up for a reply that failed. */
function advanced(before: TrackedFinding, standing: FindingUpdate, isDelivered: boolean): TrackedFinding {
  const { seen, isJudged, isWidened, reply: verdict } = standing;
  const isLeftOpen = standing.tracked.note.appliedInPart && !before.note.appliedInPart;
  const tracked = isLeftOpen ? standing.tracked : before;
  if (!isJudged || !isDelivered) {
    const widened = { ...tracked.seen, alsoAt: seen.alsoAt, severity: seen.severity };
    return { ...tracked, seen, note: isWidened ? { ...tracked.note, seen: widened } : tracked.note };
  }
  const note = { ...tracked.note, seen };
  if (!verdict || !isResolution(verdict.outcome)) return { ...tracked, seen, note };
  const cause = verdict.cause ? { cause: verdict.cause } : {};
  const fate = { fate: verdict.outcome, ...(verdict.outdated ? { outdated: true } : {}) };
  return { ...tracked, ...cause, seen, state: stateAfter(standing), note: { ...note, ...cause, ...fate } };
}

/** Records why a finding has no thread, in place of any earlier reason. */
function placed(tracked: TrackedFinding, { lacksThreadRoom, why }: PlannedThread, hasFailed: boolean): TrackedFinding {
  const { unposted: _, raisedIn: __, ...note } = tracked.note;
  if (tracked.posted) return { ...tracked, awaitsThread: false, note };
  return { ...tracked, awaitsThread: hasFailed || lacksThreadRoom === true, note: { ...note, ...why } };
}

/** A defect that was verified again as an open finding's mistake adds its place and its severity to that finding. */
export function withRepeats(
  standings: readonly FindingUpdate[],
  review: Report,
  minConfidence: number,
): FindingUpdate[] {
  const repeats = review.dropped.filter(
    ({ reason, confidence }) => reason === 'already-raised' && confidence >= minConfidence,
  );
  return standings.map((standing) => {
    const own = repeats.filter(({ detail }) => detail === standing.tracked.finding.id);
    if (own.length === 0 || !isOpen(stateAfter(standing))) return standing;
    const today = asSeen(standing.tracked.finding, standing.seen);
    const { alsoAt } = own.reduce((joined: Finding, repeat) => joinFindings(joined, repeat), today);
    const [severity] = [today, ...own].map((each) => each.severity).sort(compareSeverity);
    return { ...standing, seen: { ...standing.seen, alsoAt, severity }, isWidened: true };
  });
}

/** The ledger with this run's verdicts, for a run that writes nothing. */
export function findingsAsJudged(standings: readonly FindingUpdate[]): TrackedFinding[] {
  return standings.map((each) => ({ ...each.tracked, seen: each.seen, state: stateAfter(each) }));
}

/**
 * The one way from the ledger to a report, and so to the heading, `--fail-on` and every format. `review` comes with
 * this run's new findings only.
 */
export function reportFromLedger(review: Report, ledger: readonly TrackedFinding[]): Report {
  const found = new Map(review.findings.map((finding) => [finding.id, finding]));
  const open = new Map(found);
  const settled: SettledFinding[] = [];
  for (const { finding, seen, state, posted, note } of ledger) {
    const fresh = found.get(finding.id);
    // A marker may hold a shortened text.
    const today = fresh ? bareFinding(fresh) : asSeen(finding, seen);
    if (isOpen(state)) {
      open.set(finding.id, {
        ...today,
        status: fresh ? 'new' : 'open',
        ...(!posted && note.unposted ? { unposted: note.unposted } : {}),
        ...(!posted && note.raisedIn ? { threadId: note.raisedIn.threadId } : {}),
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

export function closingState({ state, posted }: TrackedFinding): Closing['as'] | null {
  if (!posted || state === 'handed-over' || state === 'resolved') return null;
  if (state === 'outdated') return 'fixed';
  return state !== 'open' || posted.payload.postedResolved ? state : null;
}

/** Each is done once, so a thread that a person reopens stays open. */
export function closingsDue(findings: readonly TrackedFinding[]): Closing[] {
  return findings.flatMap((tracked) => {
    const as = closingState(tracked);
    const { posted, note } = tracked;
    if (!posted || as === null || note.closedAs === as || posted.thread.status !== 'open') return [];
    const together = findings.filter((other) => other.posted?.thread === posted.thread);
    const mayResolve =
      together.some((other) => other.posted?.comment === posted.thread.comments[0]) &&
      together.every((other) => closingState(other) !== null);
    return [{ tracked, posted, as, mayResolve }];
  });
}
