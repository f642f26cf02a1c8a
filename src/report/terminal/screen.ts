import stringWidth from 'fast-string-width';
import { wrapAnsi } from 'fast-wrap-ansi';
import picocolors from 'picocolors';
import type { Messages } from '../../i18n/messages.ts';
import { messagesFor } from '../../i18n/messages.ts';
import { terminalSafe } from '../terminal-text.ts';

export type Paint = (text: string) => string;

export interface Screen {
  readonly colours: ReturnType<typeof picocolors.createColors>;
  readonly columns: number;
  readonly words: Messages;
}

export const INDENT = '  ';
const MIN_COLUMNS = 30;
/** The width at which prose wraps however wide the window is, since longer lines are hard to read. */
const MAX_PROSE_COLUMNS = 100;

const CJK = String.raw`\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\uff00-\uffef`;
const CLOSING = '、。，．）」』】！？：ーっゃゅょッャュョァィゥェォ,.:;)';
/**
 * Where a line may break: after a space or beside a CJK character, never before a closing mark or after an opening one.
 */
const BREAK = new RegExp(`(?<= )(?! )|(?:(?<=[${CJK}])|(?=[${CJK}]))(?![ ${CLOSING}])(?<![（「『【(])`, 'u');

export function createScreen(options: { colour: boolean; columns: number }, language: string): Screen {
  return {
    colours: picocolors.createColors(options.colour),
    columns: Math.max(options.columns, MIN_COLUMNS),
    words: messagesFor(language),
  };
}

/** Makes text safe to print, on one line. */
export function singleLine(text: string): string {
  return terminalSafe(text).replace(/\s*[\n\t]\s*/g, ' ');
}

/** Wraps one paragraph. `lead` goes before its first line, and the others line up after it. */
export function paragraph(text: string, screen: Screen, lead = '', paint: Paint = String): string[] {
  const margin = ' '.repeat(stringWidth(lead));
  const width = Math.min(screen.columns, MAX_PROSE_COLUMNS) - margin.length;
  // Wrapping can bring a runner's command to the start of a line, so the lines are made safe again.
  const wrapped = terminalSafe(fill(singleLine(text).split(BREAK), width).join('\n'));
  return inlineMarkup(wrapped, screen)
    .split('\n')
    .map((line, index) => (index === 0 ? lead : margin) + paint(line));
}

/** Lines under a title; nothing if there are no lines. */
export function section(title: string, lines: readonly string[], screen: Screen): string[] {
  return lines.length > 0 ? [...paragraph(title, screen, '', screen.colours.bold), ...lines] : [];
}

/** Short facts in a row, each kept in one piece where it fits. */
export function factRow(facts: readonly string[], screen: Screen, indent = ''): string[] {
  const pieces = facts.map((fact, index) => singleLine(fact) + (index < facts.length - 1 ? ' · ' : ''));
  return fill(pieces, screen.columns - indent.length).map(
    (line) => indent + screen.colours.dim(terminalSafe(line.replace(/ ·$/, ''))),
  );
}

/** A model's Markdown: paragraphs and list items are wrapped, and fenced code keeps its lines. */
export function prose(markdown: string, screen: Screen, indent = ''): string[] {
  let fenced = false;
  return terminalSafe(markdown.trim())
    .split('\n')
    .flatMap((line) => {
      if (/^\s*(```|~~~)[^`]*$/.test(line)) {
        fenced = !fenced;
        return [];
      }
      if (line.trim() === '') return [''];
      if (fenced) return preformatted(line, screen, indent);
      const bullet = /^ {0,8}([-*]|\d{1,3}\.) +/.exec(line)?.[0] ?? '';
      return paragraph(line.slice(bullet.length).trim(), screen, indent + bullet);
    });
}

export function preformatted(text: string, screen: Screen, indent: string): string[] {
  const rows = wrapVerbatim(terminalSafe(text), screen.columns - indent.length - 2);
  return rows.map((row) => `${indent}${screen.colours.dim('│')} ${row}`.trimEnd());
}

/** Wraps code: keeps every space, and breaks a word only if it is wider than a line. */
export function wrapVerbatim(text: string, width: number): string[] {
  return wrapAnsi(text.replaceAll('\t', '    '), Math.max(width, 2), {
    hard: true,
    trim: false,
  }).split('\n');
}

function fill(pieces: readonly string[], width: number): string[] {
  const lines: string[] = [];
  let line = '';
  for (const piece of pieces) {
    if (stringWidth(line + piece.trimEnd()) <= width) {
      line += piece;
      continue;
    }
    if (line) lines.push(line);
    const rows = wrapVerbatim(piece.trimEnd(), width);
    line = rows.pop() + piece.slice(piece.trimEnd().length);
    lines.push(...rows);
  }
  return [...lines, line].map((row) => row.trimEnd()).filter(Boolean);
}

/** Paints code spans and bold text. Without colour, their Markdown marks stay. */
function inlineMarkup(text: string, { colours }: Screen): string {
  if (!colours.isColorSupported) return text;
  const eachLine = (part: string, paint: Paint): string => part.split('\n').map(paint).join('\n');
  return text.replace(/(`+)([^`]+)\1|(?<!\S)\*\*(?=\S)([^*`]+)(?<=\S)\*\*/g, (_, _ticks, code?: string, bold = '') =>
    code ? eachLine(code, colours.cyan) : eachLine(bold, colours.bold),
  );
}
