import { isUtf8 } from 'node:buffer';
import { encodingOf } from '../config/globs.ts';
import type { Settings } from '../config/settings.ts';
import { type ChangedFile, hunkRange, type LineRange, overlaps } from '../core/change.ts';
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
