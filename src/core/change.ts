import { firstIndexWhere } from './collections.ts';

export type Side = 'new' | 'old';

/** 1-based and inclusive. */
export interface LineRange {
  readonly startLine: number;
  readonly endLine: number;
}

export interface DiffLine {
  readonly kind: 'added' | 'removed' | 'context';
  /** The line's text, without its line ending. */
  readonly text: string;
  readonly oldLine: number | null;
  readonly newLine: number | null;
}

/** A hunk, numbered as in git's `@@` header: a side with no lines starts at the line before it. */
export interface Hunk {
  readonly oldStart: number;
  readonly oldCount: number;
  readonly newStart: number;
  readonly newCount: number;
  readonly lines: readonly DiffLine[];
}

export interface FileVersion {
  readonly mode: string;
  /** Git's id of the content; null in a patch that names none. */
  readonly blobId: string | null;
  readonly size: number | null;
  /** The content; null past the size limit, for a submodule, and in a patch whose files are not available. */
  readonly bytes: Uint8Array | null;
  /** The first bytes of a file past the size limit, which tell what kind of file it is. */
  readonly beginning?: Uint8Array;
}

export interface ChangedFile {
  /** The new path; for a deleted file, the path it had. */
  readonly path: string;
  /** Differs from `path` only after a rename. */
  readonly oldPath: string;
  readonly status: 'added' | 'modified' | 'deleted' | 'renamed';
  readonly kind: 'text' | 'binary' | 'symlink' | 'submodule' | 'too-large' | 'encrypted';
  /** Text that git calls binary, for being UTF-16 or holding a NUL. It has hunks, but forges show none of them. */
  readonly isBinaryToGit?: boolean;
  /** For `encrypted`: its filter is only suspected, so it may be ordinary code that nobody has read. */
  readonly isGuess?: boolean;
  readonly old: FileVersion | null;
  readonly new: FileVersion | null;
  /** The hunks, with the forges' three lines of context. A file too large to review may have them for the checks. */
  readonly hunks: readonly Hunk[];
}

export interface Change {
  /** Commit ids; null for a side that is no commit, such as the work tree or a patch. */
  readonly base: string | null;
  readonly head: string | null;
  readonly title: string;
  readonly description: string;
  /** On a pull request, without the edits that its target branch already holds. */
  readonly files: readonly ChangedFile[];
  /** The other paths in a pull request's diff: those whose whole change its target branch already holds. */
  readonly alreadyInTarget?: readonly string[];
}

export function lineNumber(line: DiffLine, side: Side): number | null {
  return side === 'new' ? line.newLine : line.oldLine;
}

/** The added lines of the new side, or the removed lines of the old. */
export function changedLines(file: ChangedFile, side: Side): DiffLine[] {
  const kind = side === 'new' ? 'added' : 'removed';
  return file.hunks.flatMap((hunk) => hunk.lines.filter((line) => line.kind === kind));
}

export function countChangedLines(file: ChangedFile): number {
  return changedLines(file, 'new').length + changedLines(file, 'old').length;
}

/** The lines that a hunk covers on one side. For a side with none, `endLine` is one less than `startLine`. */
export function hunkRange(hunk: Hunk, side: Side): LineRange {
  const [start, count] = side === 'new' ? [hunk.newStart, hunk.newCount] : [hunk.oldStart, hunk.oldCount];
  const startLine = count === 0 ? start + 1 : start;
  return { startLine, endLine: startLine + count - 1 };
}

export function hunkAt(file: ChangedFile, side: Side, line: number): Hunk | undefined {
  return file.hunks.find((hunk) => contains(hunkRange(hunk, side), line));
}

/** What a line is in the diff and its number on both sides, also for unchanged lines outside the hunks. */
export function linePosition(file: ChangedFile, side: Side, line: number): Omit<DiffLine, 'text'> {
  const shown = hunkAt(file, side, line)?.lines.find((candidate) => lineNumber(candidate, side) === line);
  if (shown) return { kind: shown.kind, oldLine: shown.oldLine, newLine: shown.newLine };
  const growth = file.hunks
    .filter((hunk) => hunkRange(hunk, side).endLine < line)
    .reduce((sum, hunk) => sum + hunk.newCount - hunk.oldCount, 0);
  return side === 'new'
    ? { kind: 'context', oldLine: line - growth, newLine: line }
    : { kind: 'context', oldLine: line, newLine: line + growth };
}

export function overlaps(a: LineRange, b: LineRange): boolean {
  return a.startLine <= b.endLine && b.startLine <= a.endLine;
}

export function contains(range: LineRange, line: number): boolean {
  return range.startLine <= line && line <= range.endLine;
}

export function holdsChangedLine(file: ChangedFile, side: Side, range: LineRange): boolean {
  const kind = side === 'new' ? 'added' : 'removed';
  return hunksOver(file, side, range).some(({ lines }) =>
    lines.some((line) => line.kind === kind && contains(range, lineNumber(line, side) ?? 0)),
  );
}

/** The hunks that share a line with the range. */
export function hunksOver({ hunks }: ChangedFile, side: Side, range: LineRange): readonly Hunk[] {
  return hunks.slice(
    firstIndexWhere(hunks, (hunk) => hunkRange(hunk, side).endLine >= range.startLine),
    firstIndexWhere(hunks, (hunk) => hunkRange(hunk, side).startLine > range.endLine),
  );
}
