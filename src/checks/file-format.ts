import { isAscii, isUtf8 } from 'node:buffer';
import { encodingOf } from '../config/globs.ts';
import type { Settings } from '../config/settings.ts';
import type { ChangedFile } from '../core/change.ts';
import { hasBinaryName } from '../core/path-kinds.ts';
import { decodeText, encodingIn, hasByteOrderMark, isLossy } from '../core/text.ts';
import { messagesFor } from '../i18n/messages.ts';
import type { CheckContext, CheckHit, HitText } from './check.ts';
import { addedLines, isFixture, nearestChange, wholeText } from './file-text.ts';

type EncodingFamily = 'ascii' | 'UTF-8' | 'UTF-16' | 'legacy' | 'binary';

type Ending = 'LF' | 'CRLF';

const REPLACEMENT = '\ufffd';

const SETS_LINE_ENDINGS = /(?:^|\/)\.(?:gitattributes|editorconfig)$/;

const MEGABYTE = 1024 * 1024;
const MAX_BINARY_BYTES = MEGABYTE;

/** Reports a changed encoding, characters lost in saving, and a byte-order mark that came or went. */
export function checkEncoding(file: ChangedFile, { settings }: CheckContext): CheckHit[] {
  const [before, after] = [file.old?.bytes, file.new?.bytes];
  if (!before?.length || !after?.length || isFixture(file.path)) return [];
  const declared = encodingOf(settings, file.path);
  const [from, to] = [familyOf(before, declared), familyOf(after, declared)];
  if (from === 'binary' || to === 'binary') return [];

  const wording = messagesFor(settings.language).checks;
  const expected = declaredFamily(new TextDecoder(declared).encoding);
  const hit = (text: HitText, severity: CheckHit['severity'], line = 1): CheckHit[] => [
    { ...text, ...nearestChange(file, line), severity, category: 'bug', group: 'change' },
  ];
  const firstNonAscii = addedLines(file).find(({ text }) => /\P{ASCII}/u.test(text))?.line;

  if (from === 'legacy' && to === 'UTF-8' && decodeText(after).includes(REPLACEMENT)) {
    return hit(wording.charactersLost, 'major', firstNonAscii);
  }
  // ASCII belongs to every encoding, so it counts as the one that the file is meant to have.
  const was = from === 'ascii' && expected !== 'UTF-16' ? expected : from;
  const now = to === 'ascii' && was !== 'UTF-16' ? was : to;
  if (was !== now && !(now === 'legacy' && expected === 'legacy')) {
    const legacyName = expected === 'legacy' ? declared : wording.legacyEncoding;
    const name = (family: EncodingFamily): string =>
      family === 'legacy' ? legacyName : family.replace('ascii', 'UTF-8');
    return hit(wording.encodingChanged(name(was), name(now)), now === expected ? 'minor' : 'major', firstNonAscii);
  }
  if (hasByteOrderMark(after) && !hasByteOrderMark(before)) return hit(wording.markAdded, 'minor');
  // Without other characters than ASCII, the mark told nobody anything.
  return hasByteOrderMark(before) && !hasByteOrderMark(after) && to !== 'ascii'
    ? hit(wording.markRemoved, 'minor')
    : [];
}

/** Whether a file is not UTF-8 and `encodings` does not name it, so that the model gets its non-ASCII text garbled. */
export function hasUndeclaredEncoding(file: ChangedFile, settings: Settings): boolean {
  return encodingOf(settings, file.path) === 'utf-8' && isLossy(file, 'utf-8');
}

function declaredFamily(encoding: string): EncodingFamily {
  if (encoding.startsWith('utf-16')) return 'UTF-16';
  return encoding === 'utf-8' ? 'UTF-8' : 'legacy';
}

function familyOf(bytes: Uint8Array, declared: string): EncodingFamily {
  if (encodingIn(bytes, declared).startsWith('utf-16')) return 'UTF-16';
  if (bytes.includes(0)) return 'binary';
  if (isAscii(bytes)) return 'ascii';
  return isUtf8(bytes) ? 'UTF-8' : 'legacy';
}

/** Reports line endings that became mixed, or flipped in a whole file. */
export function checkLineEndings(file: ChangedFile, { settings, files }: CheckContext): CheckHit[] {
  if (isFixture(file.path)) return [];
  const before = endings(wholeText(file, 'old', settings));
  const after = endings(wholeText(file, 'new', settings));
  const [was, now] = [before[0], after[0]];
  if (now === undefined || new Set(before).size > 1) return [];

  const wording = messagesFor(settings.language).checks;
  const hit = { severity: 'minor', category: 'other', group: 'change' } as const;
  if (new Set(after).size > 1) {
    const usual = was ?? (after.filter((ending) => ending === 'LF').length * 2 >= after.length ? 'LF' : 'CRLF');
    const odd = addedLines(file).find(({ line }) => (after[line - 1] ?? usual) !== usual);
    return odd ? [{ ...hit, ...wording.endingsMixed, side: 'new', line: odd.line }] : [];
  }
  if (was === undefined || was === now || files.some(setsLineEndings)) return [];
  return [{ ...hit, ...wording.endingsFlipped(was, now), ...nearestChange(file, 1) }];
}

function endings(text: string | null): Ending[] {
  return (text?.match(/\r?\n/g) ?? []).map((ending) => (ending === '\n' ? 'LF' : 'CRLF'));
}

/** Whether a file sets the project's rule for line endings. A change that does so converts files on purpose. */
function setsLineEndings(file: ChangedFile): boolean {
  return (
    SETS_LINE_ENDINGS.test(file.path) && addedLines(file).some(({ text }) => /\b(?:text|eol|end_of_line)\b/.test(text))
  );
}

export function checkLargeBinary(file: ChangedFile, { settings }: CheckContext): CheckHit[] {
  const size = file.new?.size ?? 0;
  // A file past the size limit is not read whole, so its name counts too.
  const isNamedAsBinary = hasBinaryName(file.path) || /(?:^|\/)[^./]+$/.test(file.path);
  const isBinary = file.kind === 'binary' || (file.kind === 'too-large' && isNamedAsBinary);
  if (!isBinary || file.status !== 'added' || size <= MAX_BINARY_BYTES) return [];
  const wording = messagesFor(settings.language).checks.largeBinary((size / MEGABYTE).toFixed(1));
  return [{ ...wording, side: 'new', line: 1, severity: 'minor', category: 'other', group: 'file' }];
}
