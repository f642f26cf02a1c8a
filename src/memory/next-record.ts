import { importSarif } from '../checks/sarif-import.ts';
import { isOpen } from '../core/finding.ts';
import type { LocalPatch } from '../git/local-patch.ts';
import type { TrackedFinding } from '../pull-request/markers/history.ts';
import { isLinter } from '../pull-request/threads/follow-up.ts';
import { asSeen } from '../pull-request/threads/relocate.ts';
import type { ContinuedReview } from './continue-review.ts';
import { linesOfFix } from './fixes.ts';
import { copyFiles, stillNeeded } from './patches.ts';
import { newEntry, secretHashes } from './recall.ts';
import { type Entry, LASTING_NOTICES, type ReviewRecord, VERSION } from './record.ts';

/** The most settled findings to watch. Should an older one's defect come back, the review of those lines finds it. */
const MAX_SETTLED = 30;

/** What is worked out while the models are at work. */
export interface Groundwork {
  readonly conditions: ReviewRecord['conditions'];
  readonly uncommitted: ReadonlySet<string>;
}

/** The record that the next run goes on from. */
export async function nextRecord(
  continued: ContinuedReview,
  patch: LocalPatch,
  earlier: ReviewRecord | null,
  { conditions, uncommitted }: Groundwork,
): Promise<ReviewRecord> {
  const { session, review, checkpoint, verdicts } = continued;
  const hasLinted = earlier?.findings.some(({ finding }) => finding.sources.some(isLinter));
  const linters = hasLinted ? (await importSarif(session.change.files, session)).sources : [];
  const entries = await Promise.all(continued.ledger.map((tracked) => entryAfter(continued, tracked, linters)));
  const findings = [
    ...entries.filter(({ state }) => isOpen(state)),
    ...entries.filter(({ state }) => !isOpen(state)).slice(-MAX_SETTLED),
  ];
  // A dismissal is applied anew by each run, so that undoing it brings the note back.
  const notes = continued.notes && {
    ...continued.notes,
    kept: continued.notes.kept.map((note) => (note.state === 'declined' ? { ...note, state: undefined } : note)),
  };
  const patches = {
    patches: [{ at: session.commits, edits: patch.edits }, ...(earlier?.patches ?? [])],
    copies: { ...earlier?.copies, ...(await copyFiles(session, uncommitted, review.files)) },
  };
  const referredTo = [
    session.commits,
    ...(checkpoint ? [checkpoint.at] : []),
    ...findings.flatMap(({ raisedAt, seen }) => [raisedAt, seen.at]),
    ...(notes?.kept.flatMap(({ uncheckedSince }) => uncheckedSince ?? []) ?? []),
  ];
  return {
    version: VERSION,
    conditions,
    reviewed: checkpoint,
    overview: review.summary,
    briefing: { guide: review.guide },
    findings,
    notes: notes ?? undefined,
    verdicts: [...verdicts],
    notices: review.notices.flatMap(({ kind, detail }) =>
      LASTING_NOTICES.flatMap((lasting) => (lasting === kind ? { kind: lasting, detail } : [])),
    ),
    ...stillNeeded(patches, referredTo),
  };
}

async function entryAfter(
  { session, recalled }: ContinuedReview,
  after: TrackedFinding,
  linters: readonly string[],
): Promise<Entry> {
  const { finding, seen, state, annotation } = after;
  const before = recalled.findings.find(({ entry }) => entry.finding.id === finding.id);
  if (!before) return newEntry(session, finding, seen);
  const { entry, tracked } = before;
  const { fix: _, ...open } = { ...entry, state: 'open' as const };
  // Edits of a dismissed finding's lines are judged if it is ever taken up again.
  if (state === 'wont-fix') return { ...open, seen: seen.edited ? entry.seen : seen };
  // The annotation has moved on only if the changes were judged. Otherwise the next run meets them again.
  if (isOpen(state) && !annotation.seen) return open;
  // A linter's report may be older than the fix, which must still count once the linter has run again.
  if (isOpen(state) && finding.sources.every((source) => linters.includes(source))) return open;
  if (isOpen(state))
    return { ...open, seen: annotation.seen ?? seen, secrets: secretHashes(session, asSeen(finding, seen)) };
  return isOpen(tracked.state) ? { ...entry, state, fix: await linesOfFix(session, tracked, seen) } : entry;
}
