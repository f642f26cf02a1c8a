import { visibleProse, visibleText } from '../core/visible-text.ts';

export type Command = 'review' | 'review-full' | 'pause' | 'resume' | 'help' | 'question';

/** A command line, also with the full-width slash and space that Japanese keyboards give. */
const COMMAND_LINE = /^ {0,3}[/／]secondlook(?![^\s:,])[:,]?(.*)$/im;

const WORDS = new Map<string, Command>([
  ['review', 'review'],
  ['review full', 'review-full'],
  ['review --full', 'review-full'],
  ['full review', 'review-full'],
  ['pause', 'pause'],
  ['resume', 'resume'],
  ['help', 'help'],
]);

/** A command starts a line of its own, outside quotations, code and hidden text. */
export function parseCommand(body: string): Command | null {
  const prose = visibleProse(body);
  const line = COMMAND_LINE.exec(prose);
  if (!line) return null;
  const words = (line[1] ?? '')
    .toLowerCase()
    .replace(/\s+/g, ' ')
    .replace(/[.!。 ]+$/, '')
    .trim()
    .replace(/^please,? |,? please$/, '');
  if (words === '') return prose.trim() === line[0].trim() ? 'help' : 'question';
  return WORDS.get(words) ?? 'question';
}

const WONT_FIX =
  /^(?:[/／]secondlook\s+)?(?:won['’]?t ?fix|will not fix|対応しません|修正しません|не буд(?:у|ем) исправлять)\s*(?:$|[.,:;!—–。、\n-])/iu;

/** Whether a reply declines in so many words, which needs no model. "Won't fix this break X?" is a question. */
export function saysWontFix(body: string): boolean {
  const text = visibleText(body).trim();
  // A title may quote code, such as `a?.b`.
  return WONT_FIX.test(text) && !/[?？]/.test(text.replace(/`[^`\n]*`|\?\.(?=\w)/g, ''));
}
