import type { ChangedFile } from '../core/change.ts';
import { isDocumentPath } from '../core/path-kinds.ts';
import { splitLines } from '../core/text.ts';
import { messagesFor } from '../i18n/messages.ts';
import type { CheckContext, CheckHit } from './check.ts';
import { addedLines, excerpts, isFixture } from './file-text.ts';

/** Not `=======`, which also underlines headings. */
const MARKER = /^(?:<{7}|>{7}) \S/;
/** The edit format of coding tools. */
const SEARCH_AND_REPLACE = /^.{8}(?:SEARCH|REPLACE)\b/;

export function checkConflictMarkers(file: ChangedFile, { settings }: CheckContext): CheckHit[] {
  const markers = addedLines(file).filter(({ text }) => MARKER.test(text) && !SEARCH_AND_REPLACE.test(text));
  if (markers.length === 0 || isFixture(file.path)) return [];
  const examples = new Set(
    isDocumentPath(file.path)
      ? excerpts(file, 'new', settings).flatMap(({ firstLine, text }) => fencedLines(text, firstLine))
      : [],
  );
  const left = markers.filter(({ line }) => !examples.has(line));
  const openings = left.filter(({ text }) => text.startsWith('<'));
  return (openings.length > 0 ? openings : left).map(({ line }) => ({
    ...messagesFor(settings.language).checks.conflictMarkers,
    side: 'new',
    line,
    severity: 'critical',
    category: 'bug',
    group: 'file',
  }));
}

function fencedLines(text: string, firstLine: number): number[] {
  let isInside = false;
  return splitLines(text).flatMap((line, index) => {
    if (/^\s*(?:```|~~~)/.test(line)) isInside = !isInside;
    return isInside ? [firstLine + index] : [];
  });
}
