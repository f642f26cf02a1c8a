import { isMinified, MIN_MINIFIED_CHARACTERS } from '../core/blobs.ts';
import { type ChangedFile, changedLines } from '../core/change.ts';
import { isDocumentPath, isTestPath } from '../core/path-kinds.ts';
import { spellOut, splitLines } from '../core/text.ts';
import { messagesFor } from '../i18n/messages.ts';
import { isTranslationPath } from '../secrets/file-syntax.ts';
import type { CheckContext, CheckHit } from './check.ts';
import { addedCode, addedLines, isFixture, textParts } from './file-text.ts';

/** The marker that opens or closes a conflict. `=======` is left out, since it also underlines headings. */
const CONFLICT_MARKER = /^(?:<{7}|>{7}) \S/;
/** The edit format of coding tools, which looks like a conflict. */
const SEARCH_AND_REPLACE = /^.{8}(?:SEARCH|REPLACE)\b/;

const REORDERS = /[\u202a-\u202e\u2066-\u2069]/u;
const OVERRIDES = /[\u202d\u202e]/u;
/** Tags outside a flag emoji, and runs of variation selectors, carry text that no person sees. */
const CARRIES_TEXT =
  /(?<![\u{1f3f4}\u{e0020}-\u{e007f}])[\u{e0020}-\u{e007f}]|[\u{e0020}-\u{e007f}](?=[\u{e0020}-\u{e007f}]{7})|\p{VS}(?=\p{VS}{2})/u;
/** Zero-width characters between ASCII ones. Elsewhere many scripts and emoji need them. */
const ZERO_WIDTH =
  /(?<![^\p{ASCII}])[\u00ad\u115f\u1160\u200b-\u200f\u2060-\u2064\u3164\ufeff\uffa0]+(?![^\p{ASCII}])/u;

export function checkConflictMarkers(file: ChangedFile, { settings }: CheckContext): CheckHit[] {
  const markers = addedLines(file).filter(({ text }) => CONFLICT_MARKER.test(text) && !SEARCH_AND_REPLACE.test(text));
  if (markers.length === 0 || isFixture(file.path)) return [];
  const examples = new Set(
    isDocumentPath(file.path)
      ? textParts(file, 'new', settings).flatMap(({ firstLine, text }) => fencedLines(text, firstLine))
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

export function checkInvisibleCharacters(file: ChangedFile, { settings }: CheckContext): CheckHit[] {
  const lines = addedCode(file, settings).filter(({ text }) => /\P{ASCII}/u.test(text));
  if (lines.length === 0 || isFixture(file.path)) return [];
  const isProse = isDocumentPath(file.path) || isTranslationPath(file.path);
  const patterns = [
    CARRIES_TEXT,
    isProse ? OVERRIDES : REORDERS,
    ...(isProse || isTestPath(file.path) ? [] : [ZERO_WIDTH]),
  ];
  const removed = new Set(changedLines(file, 'old').flatMap(({ text }) => text.match(/\p{DI}/gu) ?? []));
  const wording = messagesFor(settings.language).checks;

  return lines.flatMap(({ line, text }): CheckHit[] => {
    // A minifier writes out the escapes in a library's tables of such characters.
    if (isMinified(text, MIN_MINIFIED_CHARACTERS)) return [];
    const content = line === 1 ? text.replace(/^\ufeff/, '') : text;
    const pattern = patterns.find((candidate) => candidate.test(content));
    const [character] = pattern?.exec(content)?.[0] ?? '';
    if (character === undefined) return [];
    const isAccidental = pattern === ZERO_WIDTH;
    if (isAccidental && removed.has(character)) return [];
    const name = spellOut(character).slice(1, -1);
    return [
      {
        ...(REORDERS.test(character) ? wording.reordering(name) : wording.invisible(name)),
        side: 'new',
        line,
        severity: isAccidental ? 'minor' : 'major',
        category: isAccidental ? 'bug' : 'security',
        group: 'file',
      },
    ];
  });
}
