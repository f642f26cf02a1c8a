import type { FileView } from '../../context/file-view.ts';
import { MAX_QUOTED_LINE } from '../../core/blobs.ts';
import type { ChangedFile, DiffLine, Hunk } from '../../core/change.ts';
import { comparable, linesOf } from '../../core/finding.ts';
import { sha256 } from '../../core/text.ts';
import type { FollowedSession } from '../earlier-work.ts';
import type { TrackedFinding } from '../markers/history.ts';
import type { Commits, KnownLines } from '../markers/payloads.ts';

/** What the author changed between an earlier patch and today's; never what came from upstream. */
export interface Changes {
  readonly views: readonly FileView[];
  /** False when the earlier commits are gone: the views then hold only the lines that we can prove to have changed. */
  readonly isExact: boolean;
}

/** What it takes to follow a finding, or a note, through a push. */
export type Followed = Pick<TrackedFinding, 'finding' | 'seen' | 'posted'>;

const MAX_KNOWN_LINES = 400;
const HASH_LENGTH = 6;

export async function changesSince(session: FollowedSession, since: Commits, tracked: Followed): Promise<Changes> {
  const files = await session.increment(since, tracked.seen.location.path);
  if (!files) return { views: await provenChanges(session, tracked), isExact: false };
  return { views: await Promise.all(files.map((file) => session.context.view(file))), isExact: true };
}

export function editedLines(hunks: readonly Hunk[]): DiffLine[] {
  return hunks.flatMap(({ lines }) => lines.filter(({ kind }) => kind !== 'context'));
}

function lineHash({ kind, text }: DiffLine): string {
  return sha256(kind, text).slice(0, HASH_LENGTH);
}

/** Hashes of the changed lines, for a finding's marker: of the whole patch where it is small, else of its file. */
export function knownLinesOf(files: readonly ChangedFile[], own: ChangedFile): KnownLines | null {
  for (const [scope, covered] of [['patch', files] as const, ['file', [own]] as const]) {
    const edits = covered.flatMap((file) => editedLines(file.hunks));
    if (edits.length <= MAX_KNOWN_LINES) return { scope, hashes: [...new Set(edits.map(lineHash))].join('') };
  }
  return null;
}

/** Lines of today's patch that the patch of that time did not have, and quoted lines that the file has lost. */
async function provenChanges(session: FollowedSession, { finding, seen, posted }: Followed): Promise<FileView[]> {
  const known = posted?.payload.knownLines;
  const hashes = new Set(known?.hashes.match(new RegExp(`.{${HASH_LENGTH}}`, 'g')));
  const { path } = seen.location;
  const { files } = session.change;
  const own = files.find((file) => file.path === path) ?? files.find((file) => file.oldPath === path);

  const views: FileView[] = [];
  for (const file of known?.scope === 'patch' ? files : files.filter((each) => each === own)) {
    const view = await session.context.view(file);
    const isNew = (hunk: number, line: number): boolean => {
      const unmasked = file.hunks[hunk]?.lines[line];
      return Boolean(known && unmasked && !hashes.has(lineHash(unmasked)));
    };
    const hunks = view.file.hunks.map((hunk, index) => ({
      ...hunk,
      lines: hunk.lines.flatMap((line, position): DiffLine[] => {
        if (isNew(index, position)) return [line];
        return line.kind === 'removed' ? [] : [{ ...line, kind: 'context' }];
      }),
    }));
    if (file === own)
      hunks.push(lostLines(finding.side === 'new' ? finding.quote : '', view.newLines, seen.location.startLine));
    views.push({ ...view, file: { ...view.file, hunks: hunks.filter((hunk) => editedLines([hunk]).length > 0) } });
  }
  if (!own && finding.side === 'new')
    views.push(takenBack(path, lostLines(finding.quote, [], seen.location.startLine)));
  return views.filter(({ file }) => file.hunks.length > 0);
}

function lostLines(quote: string, today: readonly string[] | null, line: number): Hunk & { lines: DiffLine[] } {
  const lines = linesOf(quote)
    .map((text, index): DiffLine => ({ kind: 'removed', text, oldLine: line + index, newLine: null }))
    .filter(({ text }) => occurrences([text], today ?? []).length === 0);
  return { oldStart: line, oldCount: lines.length, newStart: line - 1, newCount: 0, lines };
}

/** The view of a file that is no longer part of the pull request. */
function takenBack(path: string, hunk: Hunk): FileView {
  return {
    file: { path, oldPath: path, status: 'modified', kind: 'text', old: null, new: null, hunks: [hunk] },
    oldLines: null,
    newLines: null,
    encoding: 'utf-8',
    isLossy: false,
  };
}

/** The numbers of the lines at which `block` starts. */
export function occurrences(
  block: readonly string[],
  lines: readonly string[],
  normalise: (line: string) => string = comparable,
): number[] {
  if (block.length === 0) return [];
  const wanted = block.map(normalise);
  const given = lines.map(normalise);
  // Of a very long line, a finding quotes only a part.
  const isLong = (index: number): boolean => block.length === 1 && (lines[index]?.length ?? 0) > MAX_QUOTED_LINE;
  const standsAt = (index: number, line: string): boolean =>
    given[index] === line || (isLong(index) && line !== '' && Boolean(given[index]?.includes(line.replace(/…$/, ''))));
  return given.flatMap((_, start) =>
    wanted.every((line, offset) => standsAt(start + offset, line)) ? [start + 1] : [],
  );
}

export function nearest(lines: readonly number[], expected: number): number | null {
  return lines.toSorted((a, b) => Math.abs(a - expected) - Math.abs(b - expected))[0] ?? null;
}
