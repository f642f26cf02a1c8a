import { isAscii, isUtf8 } from 'node:buffer';
import { encodingOf } from '../config/encodings.ts';
import type { Settings } from '../config/settings.ts';
import type { ChangedFile } from '../core/change.ts';
import { decodeText, encodingIn, hasByteOrderMark, isLossy } from '../core/text.ts';
import { messagesFor } from '../i18n/messages.ts';
import type { CheckContext, CheckHit, Wording } from './check.ts';
import { addedLines, isFixture, nearestChange } from './file-text.ts';

type Form = 'ascii' | 'UTF-8' | 'UTF-16' | 'legacy' | 'binary';

const REPLACEMENT = '\ufffd';

export function checkEncoding(file: ChangedFile, { settings }: CheckContext): CheckHit[] {
  const [before, after] = [file.old?.bytes, file.new?.bytes];
  if (!before?.length || !after?.length || isFixture(file.path)) return [];
  const declared = encodingOf(settings, file.path);
  const [from, to] = [formOf(before, declared), formOf(after, declared)];
  if (from === 'binary' || to === 'binary') return [];

  const wording = messagesFor(settings.language).checks;
  const expected = declaredForm(new TextDecoder(declared).encoding);
  const hit = (text: Wording, severity: CheckHit['severity'], line = 1): CheckHit[] => [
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
    const name = (form: Form): string => (form === 'legacy' ? legacyName : form.replace('ascii', 'UTF-8'));
    return hit(wording.encodingChanged(name(was), name(now)), now === expected ? 'minor' : 'major', firstNonAscii);
  }
  if (hasByteOrderMark(after) && !hasByteOrderMark(before)) return hit(wording.markAdded, 'minor');
  // Without other characters than ASCII, the mark told nobody anything.
  return hasByteOrderMark(before) && !hasByteOrderMark(after) && to !== 'ascii'
    ? hit(wording.markRemoved, 'minor')
    : [];
}

/** Such a file reaches the model with its non-ASCII text garbled, until `encodings` names it. */
export function hasUndeclaredEncoding(file: ChangedFile, settings: Settings): boolean {
  return encodingOf(settings, file.path) === 'utf-8' && isLossy(file, 'utf-8');
}

function declaredForm(encoding: string): Form {
  if (encoding.startsWith('utf-16')) return 'UTF-16';
  return encoding === 'utf-8' ? 'UTF-8' : 'legacy';
}

function formOf(bytes: Uint8Array, declared: string): Form {
  if (encodingIn(bytes, declared).startsWith('utf-16')) return 'UTF-16';
  if (bytes.includes(0)) return 'binary';
  if (isAscii(bytes)) return 'ascii';
  return isUtf8(bytes) ? 'UTF-8' : 'legacy';
}
