import { isUtf8 } from 'node:buffer';
import { encodingOf } from '../config/globs.ts';
import type { Settings } from '../config/settings.ts';
import { type ChangedFile, contains, type DiffLine, hunkRange, type LineRange, overlaps } from '../core/change.ts';
import type { Finding } from '../core/finding.ts';
import { hasByteOrderMark } from '../core/text.ts';
import type { Capabilities } from '../forges/forge.ts';

interface Placement extends LineRange {
  readonly file: ChangedFile;
  /** Null where a click would not give exactly the suggested file. */
  readonly fence: string | null;
}

/** Where a finding's comment goes. Null when the forge has no place for it in the pull request's whole diff. */
export function place(
  finding: Finding,
  files: readonly ChangedFile[],
  capabilities: Capabilities,
  settings: Settings,
): Placement | null {
  const file = files.find(({ path }) => path === finding.path);
  const showsLines = file?.kind === 'text' && !file.isBinaryToGit && file.hunks.length > 0;
  const anchor = showsLines ? anchorIn(file, finding, capabilities) : null;
  if (!file || !anchor) return null;

  const lineCount = finding.endLine - finding.startLine + 1;
  const isExact = anchor.endLine - anchor.startLine + 1 === lineCount && (capabilities.ranges || lineCount === 1);
  const takesFence = finding.side === 'new' && isExact && survivesApplying(finding, file, settings);
  return { ...anchor, file, fence: takesFence ? capabilities.suggestionFence(lineCount) : null };
}

/**
 * A finding at its lines in the forge's diff, whose old side is another one if the target branch already holds a part of
 * the file's change. A removed line that the forge never showed leads to the place where it was.
 */
export function inForgeDiff(finding: Finding, own: ChangedFile, forgeDiff: readonly ChangedFile[]): Finding | null {
  const shown = forgeDiff.find(({ path }) => path === finding.path);
  if (finding.side === 'new' || shown?.old?.blobId === own.old?.blobId) return finding;
  const removed = removals(own).find(({ line }) => contains(finding, line.oldLine ?? 0));
  if (!removed || !shown) return null;
  const [same] = removals(shown)
    .filter(({ line, within }) => line.text === removed.line.text && overlaps(within, removed.within))
    .sort((a, b) => Math.abs(a.newLine - removed.newLine) - Math.abs(b.newLine - removed.newLine));
  const line = same?.line.oldLine ?? removed.newLine;
  return { ...finding, side: same ? 'old' : 'new', startLine: line, endLine: line, suggestion: null };
}

/** The removed lines, each with the new-side line that took its place and the new-side lines of its hunk. */
function removals({ hunks }: ChangedFile): Array<{ line: DiffLine; newLine: number; within: LineRange }> {
  return hunks.flatMap((hunk) => {
    const { startLine, endLine } = hunkRange(hunk, 'new');
    const within = { startLine, endLine: Math.max(startLine, endLine) };
    let next = startLine;
    return hunk.lines.flatMap((line) => {
      if (line.newLine === null) return [{ line, newLine: Math.min(next, within.endLine), within }];
      next = line.newLine + 1;
      return [];
    });
  });
}

function anchorIn(
  file: ChangedFile,
  { side, startLine, endLine }: Finding,
  capabilities: Capabilities,
): LineRange | null {
  if (file[side] === null || startLine < 1) return null;
  if (capabilities.linesOutsideHunks) return { startLine, endLine };
  const hunk = file.hunks
    .map((each) => hunkRange(each, side))
    .findLast((range) => range.startLine <= range.endLine && overlaps(range, { startLine, endLine }));
  return hunk ? { startLine: Math.max(startLine, hunk.startLine), endLine: Math.min(endLine, hunk.endLine) } : null;
}

/** Whether the file survives the suggestion, which forges write as UTF-8 with LF, whatever the file has. */
function survivesApplying({ suggestion, startLine, endLine }: Finding, file: ChangedFile, settings: Settings): boolean {
  if (suggestion === null || !file.new?.bytes) return false;
  const bytes = Buffer.from(file.new.bytes);
  if (!isUtf8(bytes) || new TextDecoder(encodingOf(settings, file.path)).encoding !== 'utf-8') return false;
  if (startLine === 1 && hasByteOrderMark(bytes)) return false;
  return !bytes.includes('\r\n') || (startLine === endLine && !suggestion.includes('\n'));
}
