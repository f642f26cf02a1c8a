import type { Hunk } from '../core/change.ts';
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
const MAX_PASSAGES = 10;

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
  const hunks = relevant.length > 0 ? relevant : weighed;
  const single = hunks
    .flatMap(({ view, hunk }) => editedLines([hunk]).map((line) => ({ ...line, path: view.file.path })))
    .filter(({ text }) => text.trim() !== '')
    .map(({ path, kind, text }) => ({ path, hash: lineHash(text), isAdded: kind === 'added' }));
  // A fix that moves or indents lines leaves as many of each as there were.
  const added = new Set(single.flatMap(({ hash, isAdded }) => (isAdded ? hash : [])));
  const moved = hunks.flatMap(({ view, hunk }) =>
    removedPassages(hunk)
      .filter(({ removed }) => removed.some((text) => added.has(lineHash(text))))
      .map(({ passage }) => ({
        path: view.file.path,
        hash: passageHash(passage),
        isAdded: false,
        length: passage.length,
      })),
  );
  const lines = [...single.slice(0, MAX_FIXED_LINES), ...moved.slice(0, MAX_PASSAGES)];
  const count = await lineCounter(session, lines);
  return lines.map((line) => ({ ...line, count: count(line) }));
}

/** Each run of removed lines, and the passage that it made with the line above and the line below. */
function removedPassages(hunk: Hunk): Array<{ removed: string[]; passage: string[] }> {
  const old = hunk.lines.filter(({ kind }) => kind !== 'added');
  const texts = old.map(({ text }) => text);
  const signs = old.map(({ kind }) => (kind === 'removed' ? '-' : ' ')).join('');
  return Array.from(signs.matchAll(/-+/g), ({ index, 0: { length } }) => ({
    removed: texts.slice(index, index + length),
    passage: texts.slice(Math.max(0, index - 1), index + length + 1),
  }));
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

type Line = Pick<FixedLine, 'path' | 'hash' | 'length'>;

/** Counts lines in today's files: masked in those of the change, as the lines of a fix are. */
async function lineCounter(
  { change, context, source }: FollowedSession,
  lines: readonly Line[],
): Promise<(line: Line) => number> {
  const files = new Map<string, { texts: readonly string[]; hashes: string[] }>();
  for (const path of new Set(lines.map((line) => line.path))) {
    const file = change.files.find((each) => each.path === path);
    const bytes = file ? undefined : (await source.head?.read([path]))?.get(path);
    const today = file ? (await context.view(file)).newLines : bytes && splitLines(decodeText(bytes));
    files.set(path, { texts: today ?? [], hashes: (today ?? []).map(lineHash) });
  }
  return ({ path, hash, length }) => {
    const { texts = [], hashes = [] } = files.get(path) ?? {};
    const all = length ? texts.map((_, index) => passageHash(texts.slice(index, index + length))) : hashes;
    return all.filter((each) => each === hash).length;
  };
}

function passageHash(lines: readonly string[]): string {
  return sha256(lines.map((line) => line.trimEnd()).join('\n')).slice(0, 8);
}

function lineHash(text: string): string {
  return sha256(comparable(text)).slice(0, 8);
}
