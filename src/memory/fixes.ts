import { comparable } from '../core/finding.ts';
import { decodeText, sha256, splitLines } from '../core/text.ts';
import type { FollowedSession } from '../pull-request/earlier-work.ts';
import type { TrackedFinding } from '../pull-request/markers/history.ts';
import type { Commits, LastSeen } from '../pull-request/markers/payloads.ts';
import { changesSince, editedLines } from '../pull-request/threads/changes.ts';
import { linesToday } from '../pull-request/threads/follow-up.ts';
import { weighChanges } from '../pull-request/threads/relevance.ts';
import { asSeen } from '../pull-request/threads/relocate.ts';
import type { FixedLine } from './record.ts';

// Local work is undone all the time: by a stash, a checkout or an editor. So a finding is fixed only while its fix is
// there, which is told by content, and does not wait for a model to find the defect a second time.

const MAX_FIXED_LINES = 200;

/** The lines of the edits that settled a finding, which is now at `seen`. */
export async function linesOfFix(
  session: FollowedSession,
  before: TrackedFinding,
  seen: LastSeen,
): Promise<FixedLine[]> {
  const changes = await changesSince(session, before.seen.at, before);
  const today = asSeen(before.finding, seen);
  const weighed = weighChanges(today, await linesToday(session, today.path), changes);
  const relevant = weighed.filter(({ relevance }) => relevance !== 'none');
  const lines = (relevant.length > 0 ? relevant : weighed)
    .flatMap(({ view, hunk }) => editedLines([hunk]).map((line) => ({ ...line, path: view.file.path })))
    .filter(({ text }) => text.trim() !== '')
    .slice(0, MAX_FIXED_LINES)
    .map(({ path, kind, text }) => ({ path, hash: lineHash(text), isAdded: kind === 'added' }));
  const count = await lineCounter(session, lines);
  return lines.map((line) => ({ ...line, count: count(line) }));
}

/**
 * Whether a line that the fix added is gone, or one that it removed is back. Only files that the author has edited
 * `since` the last run count: a rebase may bring the same lines from upstream.
 */
export async function isUndone(session: FollowedSession, fix: readonly FixedLine[], since?: Commits): Promise<boolean> {
  const edited: FixedLine[] = [];
  for (const line of fix) {
    const files = since && (await session.increment(since, line.path));
    if (!files || files.some(({ path, oldPath }) => [path, oldPath].includes(line.path))) edited.push(line);
  }
  const count = await lineCounter(session, edited);
  return edited.some((line) => (line.isAdded ? count(line) < line.count : count(line) > line.count));
}

type Line = Pick<FixedLine, 'path' | 'hash'>;

/** Counts lines in today's files: masked in those of the change, as the lines of a fix are. */
async function lineCounter(
  { change, context, source }: FollowedSession,
  lines: readonly Line[],
): Promise<(line: Line) => number> {
  const hashes = new Map<string, string[]>();
  for (const path of new Set(lines.map((line) => line.path))) {
    const file = change.files.find((each) => each.path === path);
    const bytes = file ? undefined : (await source.head?.read([path]))?.get(path);
    const today = file ? (await context.view(file)).newLines : bytes && splitLines(decodeText(bytes));
    hashes.set(path, (today ?? []).map(lineHash));
  }
  return ({ path, hash }) => hashes.get(path)?.filter((each) => each === hash).length ?? 0;
}

function lineHash(text: string): string {
  return sha256(comparable(text)).slice(0, 8);
}
