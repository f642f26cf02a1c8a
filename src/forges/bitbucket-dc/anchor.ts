import { linePosition } from '../../core/change.ts';
import type { ThreadDraft } from '../forge.ts';

/** A comment whose line type is not that of its line is stored, but not shown in the diff. */
export function anchorOf({ file, side, startLine, endLine }: ThreadDraft, hasRanges: boolean): object {
  const typeOf = (line: number): string => linePosition(file, side, line).kind.toUpperCase();
  const span = side === 'new' ? 'dstSpan' : 'srcSpan';
  const range = {
    multilineMarker: { startLine, startLineType: typeOf(startLine) },
    multilineSpan: { [`${span}Start`]: startLine, [`${span}End`]: endLine },
  };
  return {
    diffType: 'EFFECTIVE',
    path: file.path,
    srcPath: file.status === 'renamed' ? file.oldPath : undefined,
    fileType: side === 'new' ? 'TO' : 'FROM',
    line: endLine,
    lineType: typeOf(endLine),
    ...(hasRanges && startLine < endLine && range),
  };
}
