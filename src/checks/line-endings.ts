import type { ChangedFile } from '../core/change.ts';
import { messagesFor } from '../i18n/messages.ts';
import type { CheckContext, CheckHit } from './check.ts';
import { addedLines, isFixture, nearestChange, wholeText } from './file-text.ts';

type Ending = 'LF' | 'CRLF';

const SETS_LINE_ENDINGS = /(?:^|\/)\.(?:gitattributes|editorconfig)$/;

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

/** A change that also sets the project's rule for line endings converts files on purpose. */
function setsLineEndings(file: ChangedFile): boolean {
  return (
    SETS_LINE_ENDINGS.test(file.path) && addedLines(file).some(({ text }) => /\b(?:text|eol|end_of_line)\b/.test(text))
  );
}
