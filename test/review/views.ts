import { structuredPatch } from 'diff';
import type { FileView } from '../../src/context/file-view.ts';
import { splitLines } from '../../src/core/text.ts';

/** The view of one modified file. */
export function viewOf(before: string, after: string, path = 'a.js'): FileView {
  const hunks = structuredPatch(path, path, before, after, '', '', { context: 3 }).hunks.map((hunk) => {
    let [oldLine, newLine] = [hunk.oldStart, hunk.newStart];
    const lines = hunk.lines.map((line) => ({
      kind: { '+': 'added', '-': 'removed', ' ': 'context' }[line[0]],
      text: line.slice(1),
      oldLine: line[0] === '+' ? null : oldLine++,
      newLine: line[0] === '-' ? null : newLine++,
    }));
    return {
      oldStart: hunk.oldStart,
      oldCount: hunk.oldLines,
      newStart: hunk.newStart,
      newCount: hunk.newLines,
      lines,
    };
  });
  const version = (text: string) => ({ mode: '100644', blobId: null, size: text.length, bytes: Buffer.from(text) });
  return {
    file: { path, oldPath: path, status: 'modified', kind: 'text', old: version(before), new: version(after), hunks },
    oldLines: splitLines(before),
    newLines: splitLines(after.replace(/^\uFEFF/, '')),
    encoding: 'utf-8',
    isLossy: false,
  };
}
