import type { TrackedFinding } from '../state/history.ts';
import type { Fate } from '../state/payloads.ts';

/** A thread to resolve: because its finding is settled, or, as `open`, so that it does not hold up the merge. */
export interface Closing {
  readonly tracked: TrackedFinding;
  readonly posted: NonNullable<TrackedFinding['posted']>;
  /** A thread that is handed over stays as it is, for the person who takes it. */
  readonly as: Exclude<Fate, 'handed-over'> | 'open';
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
