import type { FileView } from '../../context/file-view.ts';
import { type ChangedFile, changedLines, type DiffLine } from '../../core/change.ts';
import { type Finding, linesOf } from '../../core/finding.ts';
import type { TrackedFinding } from '../markers/history.ts';
import { type Changes, editedLines, type Followed, nearest, occurrences } from './changes.ts';
import { lineAfter, viewFrom } from './relocate.ts';

// An applied suggestion is told by content alone, since anyone can type the commit message that a forge gives it.

/** Git may align a repeated line, such as a closing brace, this far from where it was put. */
const DIFF_SLACK = 2;

const asTyped = (line: string): string => line.trimEnd();

interface Replacement {
  readonly before: Block;
  readonly after: Block;
}

interface Block {
  readonly startLine: number;
  readonly lines: readonly string[];
}

export function isApplied({ finding, seen }: Followed, changes: Changes): boolean {
  const view = viewFrom(changes, seen.location.path);
  if (!view || finding.suggestion === null || finding.side === 'old') return false;
  if (changes.isExact) return replacement(finding, seen.location.startLine, view) !== null;

  const suggested = linesOf(finding.suggestion);
  const today = view.newLines ?? [];
  const added = editedLines(view.file.hunks).flatMap(({ newLine }) => newLine ?? []);
  return (
    occurrences(linesOf(finding.quote), today, asTyped).length === 0 &&
    occurrences(suggested, today, asTyped).some((start) =>
      added.some((line) => line >= start && line < start + suggested.length),
    )
  );
}

function replacement(finding: Finding, expected: number, { file, oldLines, newLines }: FileView): Replacement | null {
  const quoted = linesOf(finding.quote);
  const start = nearest(occurrences(quoted, oldLines ?? []), expected);
  if (finding.suggestion === null || start === null || !oldLines || !newLines) return null;

  const suggested = linesOf(finding.suggestion);
  // The same text may have been written elsewhere in the file, with this place left as it was.
  const isEdited = changedLines(file, 'old').some(
    ({ oldLine }) => oldLine !== null && oldLine >= start && oldLine < start + quoted.length,
  );
  const slack = isEdited ? DIFF_SLACK : 0;
  const here = lineAfter(file, start);
  const isHere = occurrences(suggested, newLines, asTyped).some(
    (at) => here >= at - slack && here < at + suggested.length + slack,
  );
  if (suggested.length === 0 ? !isEdited : !isHere) return null;

  const above = oldLines.slice(Math.max(0, start - 2), start - 1);
  const below = oldLines.slice(start - 1 + quoted.length, start + quoted.length);
  const gain = (block: readonly string[]): number =>
    occurrences(block, newLines, asTyped).length - occurrences(block, oldLines, asTyped).length;
  const found = (block: readonly string[], skipped: number): Replacement => ({
    before: { startLine: start, lines: quoted },
    after: { startLine: (nearest(occurrences(block, newLines, asTyped), start) ?? start) + skipped, lines: suggested },
  });

  const framed = [...above, ...suggested, ...below];
  if (gain(framed) > 0) return found(framed, above.length);
  // Its neighbours changed too, perhaps by the next suggestion.
  return gain(suggested) > 0 && gain(quoted) < 0 ? found(suggested, 0) : null;
}

/** The file's hunks but for those that only apply our suggestions; null if that leaves none. */
export function withoutApplied(
  file: ChangedFile,
  view: FileView,
  findings: readonly TrackedFinding[],
): ChangedFile | null {
  const applied = findings
    .filter(({ seen }) => seen.location.side === 'new' && [file.path, file.oldPath].includes(seen.location.path))
    .flatMap(({ finding, seen }) => replacement(finding, seen.location.startLine, view) ?? []);
  if (applied.length === 0) return file;

  const isOurs = ({ oldLine, newLine, text }: DiffLine): boolean =>
    applied.some(({ before, after }) =>
      newLine === null ? holds(before, oldLine, text) : holds(after, newLine, text),
    );
  const hunks = file.hunks.filter((_, index) => !editedLines(view.file.hunks.slice(index, index + 1)).every(isOurs));
  return hunks.length === 0 ? null : { ...file, hunks };
}

function holds({ startLine, lines }: Block, line: number | null, text: string): boolean {
  if (line === null || line < startLine - DIFF_SLACK || line >= startLine + lines.length + DIFF_SLACK) return false;
  return lines.some((each) => asTyped(each) === asTyped(text));
}
