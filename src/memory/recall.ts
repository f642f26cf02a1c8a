import { settingsAt } from '../config/resolve.ts';
import { overlaps } from '../core/change.ts';
import { comparable, type Finding, type FindingState, isOpen } from '../core/finding.ts';
import { isAtLeast } from '../core/severity.ts';
import { sha256 } from '../core/text.ts';
import type { FollowedSession } from '../pull-request/earlier-work.ts';
import { hasSameBase } from '../pull-request/markers/checkpoint.ts';
import type { TrackedFinding } from '../pull-request/markers/history.ts';
import { type Commits, isResolution, type KeptNote, type LastSeen } from '../pull-request/markers/payloads.ts';
import { isInDiff } from '../pull-request/notes/follow.ts';
import { asSeen, relocate, UNKNOWN_CHANGES } from '../pull-request/threads/relocate.ts';
import { isUndone } from './fixes.ts';
import { rawLines } from './patches.ts';
import type { Entry, ReviewRecord, StoredDismissal } from './record.ts';

/** A remembered finding as this run meets it. */
export interface Recalled {
  readonly entry: Entry;
  readonly tracked: TrackedFinding;
}

export interface Recollection {
  readonly findings: readonly Recalled[];
  /** The recorded notes, at their earlier places. */
  readonly notes: readonly KeptNote[];
  /** Dismissed notes that the record lacks, at today's places. */
  readonly otherNotes: readonly KeptNote[];
  /** The dismissals, by the id that this review has for what they settle. */
  readonly dismissals: ReadonlyMap<string, StoredDismissal>;
}

/** Makes a ledger of a record and the branch's dismissals. Those may come from another review, with other ids. */
export async function recall(
  session: FollowedSession,
  record: ReviewRecord | null,
  stored: readonly StoredDismissal[],
): Promise<Recollection> {
  const entries = [...(record?.findings ?? [])];
  const notes = record?.notes?.kept ?? [];
  const otherNotes: KeptNote[] = [];
  const dismissals = new Map<string, StoredDismissal>();
  const known = [...entries.map(({ finding, seen }) => asSeen(finding, seen)), ...notes.map(({ finding }) => finding)];
  for (const dismissal of stored) {
    const same = known.find(({ id }) => id === dismissal.finding.id);
    if (!holdsSecrets(session, same ?? dismissal.finding, dismissal.secrets)) continue;
    if (same) {
      dismissals.set(same.id, dismissal);
      continue;
    }
    const seen = await searchFor(session, dismissal.finding);
    const finding = asSeen(dismissal.finding, seen);
    if (!isStillThere(session, finding, seen)) continue;
    const twin = await inOtherWords(session, finding, known);
    dismissals.set((twin ?? finding).id, dismissal);
    if (twin) continue;
    known.push(finding);
    if (isNote(session, finding)) otherNotes.push({ finding, state: 'declined', outsideDiff: true });
    else entries.push(newEntry(session, finding, seen));
  }
  const findings = await Promise.all(
    entries.map((it) => recallEntry(session, it, dismissals.has(it.finding.id), record?.patches[0]?.at)),
  );
  return {
    findings: findings.filter((each) => each !== null),
    notes: notes.map((note) => (dismissals.has(note.finding.id) ? { ...note, state: 'declined' } : note)),
    otherNotes,
    dismissals,
  };
}

export function newEntry(session: FollowedSession, finding: Finding, seen: LastSeen): Entry {
  const [wasInDiff, secrets] = [isInDiff(session, finding), secretHashes(session, finding)];
  return { finding, raisedAt: seen.at, seen, state: 'open', wasInDiff, secrets };
}

/** Whether the code that a finding quotes is in a file of today's change. One about a whole file quotes none. */
function isStillThere({ change }: FollowedSession, { quote }: Finding, { edited, location }: LastSeen): boolean {
  return (!edited || quote === '') && change.files.some(({ path }) => path === location.path);
}

/** A settled finding whose fix is undone is open again, from where it last was, for the follow-up to judge anew. */
async function recallEntry(
  session: FollowedSession,
  entry: Entry,
  isDismissed: boolean,
  lastRun: Commits | undefined,
): Promise<Recalled | null> {
  const open = { entry, tracked: track(entry, entry.seen, isDismissed ? 'wont-fix' : 'open') };
  if (isOpen(entry.state)) return open;
  const seen = await searchFor(session, asSeen(entry.finding, entry.seen));
  const isBack = isStillThere(session, entry.finding, seen) && isInDiff(session, asSeen(entry.finding, seen));
  const isOutdated = entry.state === 'outdated';
  if (isOutdated ? !isBack : !(await isUndone(session, entry.fix ?? [], lastRun)))
    return { entry, tracked: track(entry, seen, entry.state) };
  // On another base, the finding and its fix may both have become the base's.
  return isBack || hasSameBase(entry.seen.at, session.commits) ? open : null;
}

function track({ finding, raisedAt }: Entry, seen: LastSeen, state: FindingState): TrackedFinding {
  const annotation = { id: finding.id, ...(isResolution(state) && { fate: state }) };
  return { finding, raisedAt, seen, state, cause: null, posted: null, awaitsThread: false, replies: [], annotation };
}

function searchFor(session: FollowedSession, finding: Finding): Promise<LastSeen> {
  const { path, side, startLine, endLine } = finding;
  return relocate(session, finding, { location: { path, side, startLine, endLine } }, UNKNOWN_CHANGES);
}

/** The known finding that makes the same kind of claim on the same code, and is no more serious. */
async function inOtherWords(
  session: FollowedSession,
  finding: Finding,
  known: readonly Finding[],
): Promise<Finding | undefined> {
  for (const other of known) {
    const isAlike = other.category === finding.category && comparable(other.quote) === comparable(finding.quote);
    if (!isAlike || other.path !== finding.path || !isAtLeast(finding.severity, other.severity)) continue;
    if (overlaps((await searchFor(session, other)).location, finding)) return other;
  }
  return undefined;
}

function isNote({ settings }: FollowedSession, { severity, path }: Finding): boolean {
  return severity === 'info' && settingsAt(settings, path).minSeverity !== 'info';
}

/** For a committed secret, hashes of its lines. They tell a dismissed dummy token from a real one in its place. */
export function secretHashes(session: Pick<FollowedSession, 'change'>, finding: Finding): string[] | undefined {
  if (!finding.sources.includes('check:secrets')) return undefined;
  return [finding, ...finding.alsoAt].flatMap(({ path, startLine, endLine }) =>
    lineHashes(session, path).slice(startLine - 1, endLine),
  );
}

/** Whether those lines are all still there. */
function holdsSecrets(session: FollowedSession, finding: Finding, secrets: readonly string[] = []): boolean {
  if (secrets.length === 0) return true;
  const today = new Set([finding, ...finding.alsoAt].flatMap(({ path }) => lineHashes(session, path)));
  return secrets.every((hash) => today.has(hash));
}

function lineHashes({ change }: Pick<FollowedSession, 'change'>, path: string): string[] {
  return hashesOfLines(change.files.find((file) => file.path === path || file.oldPath === path)?.new?.bytes);
}

export function hashesOfLines(bytes: Uint8Array | null | undefined): string[] {
  return (bytes ? rawLines(bytes) : []).map((line) => sha256(comparable(line)).slice(0, 8));
}
