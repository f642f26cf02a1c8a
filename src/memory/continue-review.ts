import { readLinterReports } from '../checks/sarif-import.ts';
import { changedLines } from '../core/change.ts';
import { comparable, isOpen, linesOf } from '../core/finding.ts';
import { distinctNotices, type Report } from '../core/report.ts';
import { isOutsidePath } from '../core/snapshot.ts';
import type { LocalPatch } from '../git/local-patch.ts';
import { messagesFor } from '../i18n/messages.ts';
import type { EarlierWork, FollowedSession } from '../pull-request/earlier-work.ts';
import { type NewCodeReview, reviewIncrement } from '../pull-request/incremental.ts';
import { findingsAfter, NO_FAILED_WRITES, withRepeats } from '../pull-request/ledger.ts';
import { hasSameBase, patchDigest } from '../pull-request/markers/checkpoint.ts';
import type { TrackedFinding } from '../pull-request/markers/history.ts';
import { followNotes, isInDiff, locateNotes, type NoteUpdate } from '../pull-request/notes/follow.ts';
import { type FindingUpdate, followUp, locateFindings, stateAfter } from '../pull-request/threads/follow-up.ts';
import { plainReply } from '../pull-request/threads/judge.ts';
import { asSeen } from '../pull-request/threads/relocate.ts';
import type { ReviewHistory } from '../review/raised.ts';
import type { ReviewSession } from '../review/session.ts';
import { withIncrements } from './patches.ts';
import { type Recollection, recall } from './recall.ts';
import type { ReviewRecord, StoredDismissal } from './record.ts';

/** All that a local run has found out. */
export interface ContinuedReview extends NewCodeReview {
  readonly session: FollowedSession;
  readonly recalled: Recollection;
  readonly ledger: readonly TrackedFinding[];
}

const LOCAL_RUN = { hold: null, isFull: false, isAsked: false, isPastCeiling: false };

/** Takes a pull request's steps without the forge: follows up on findings and notes, then has `read` review what is new. */
export async function continueReview(
  opened: ReviewSession,
  patch: LocalPatch,
  { record, dismissals }: { readonly record: ReviewRecord | null; readonly dismissals: readonly StoredDismissal[] },
  read: (session: ReviewSession, history: ReviewHistory) => Promise<Report>,
): Promise<ContinuedReview> {
  const { settings, preview } = opened;
  // The follow-up and the review both read the linters' reports, and one may be a pipe.
  const linterReports = record ? await readLinterReports(settings, opened.cwd) : undefined;
  const session = withIncrements({ ...opened, linterReports }, patch, record);
  const recalled = await recall(session, record, dismissals);
  const earlier = earlierWork(session, record, recalled);

  const isPending = ({ state }: TrackedFinding): boolean => isOpen(state);
  if (!preview && earlier.history.findings.some(isPending))
    session.progress({ kind: 'step', text: 'Following up on earlier findings' });
  const [followed, notes] = await Promise.all([
    preview ? locateFindings(session, earlier) : followUp(session, earlier, []),
    preview ? locateNotes(session, earlier) : followNotes(session, earlier, []),
  ]);
  const hasLeft = await Promise.all(followed.map((update) => hasLeftChange(session, record, recalled, update)));
  const newCode = await reviewIncrement(
    session,
    earlier,
    LOCAL_RUN,
    followed.map((update, index) => (hasLeft[index] ? asOutdated(update) : update)),
    [...notes, ...recalled.otherNotes.map((note): NoteUpdate => ({ note, status: 'stands' }))],
    (history) => read(session, history),
  );

  const { review } = newCode;
  const lasting = (record?.notices ?? []).filter(
    ({ kind, detail }) => kind !== 'blobs-left-out' || session.change.files.some(({ path }) => path === detail),
  );
  const updates = withRepeats(newCode.updates, review, settings);
  const listings = review.findings.map(({ status, unposted, replaces, ...finding }) => ({ finding }));
  return {
    ...newCode,
    review: { ...review, notices: distinctNotices([...review.notices, ...lasting]) },
    updates,
    session,
    recalled,
    ledger: findingsAfter(earlier.history, updates, session.commits, listings, NO_FAILED_WRITES),
  };
}

function earlierWork(
  { settings, change }: FollowedSession,
  record: ReviewRecord | null,
  recalled: Recollection,
): EarlierWork {
  // With no file in common this is other work, and what became of the earlier one is no edit to review.
  const paths = new Set(change.files.flatMap(({ path, oldPath }) => [path, oldPath]));
  const isSameWork = record?.conditions.paths.some((path) => paths.has(path));
  return {
    settings,
    words: messagesFor(settings.language).pullRequest,
    history: {
      findings: recalled.findings.map(({ tracked }) => tracked),
      notes: record?.notes ? { ...record.notes, kept: [...recalled.notes] } : null,
      remarks: [],
      summary: record && isSameWork ? { payload: record } : null,
    },
  };
}

/**
 * Whether another base has taken a finding's lines out of a file that is still changed. They may be the base's now, as
 * after a commit with `--staged`, or have given way to upstream's in a conflict.
 */
async function hasLeftChange(
  session: FollowedSession,
  record: ReviewRecord | null,
  recalled: Recollection,
  update: FindingUpdate,
): Promise<boolean> {
  const { tracked, seen } = update;
  const today = asSeen(tracked.finding, seen);
  const file = session.change.files.find(({ path }) => path === today.path);
  const wasInDiff = recalled.findings.some(({ entry }) => entry.finding.id === today.id && entry.wasInDiff);
  if (!file || !wasInDiff || !isOpen(stateAfter(update)) || isOutsidePath(session.source, today.path)) return false;
  if (hasSameBase(tracked.seen.at, session.commits)) return false;
  if (seen.edited) {
    // Lines that were rewritten, then or now, may hold the same defect.
    const edits = await session.increment(tracked.raisedAt, today.path);
    if (!edits || edits.some(({ path }) => path === today.path) || today.alsoAt.length > 0) return false;
    const quoted = new Set(linesOf(today.quote).map(comparable).filter(Boolean));
    const { file: masked } = await session.context.view(file);
    return quoted.size > 0 && !changedLines(masked, today.side).some(({ text }) => quoted.has(comparable(text)));
  }
  const isSameEdit = record?.reviewed?.digests.includes(patchDigest(file));
  return !isSameEdit && ![today, ...today.alsoAt].some((place) => isInDiff(session, { ...today, ...place }));
}

function asOutdated(update: FindingUpdate): FindingUpdate {
  return { ...update, isJudged: true, failure: null, reply: { ...plainReply('fixed', ''), outdated: true } };
}
