import { spellOut } from '../core/text.ts';

const WORD_JOINER = '\u2060';
/** Controls, what reorders text, and tag characters, which carry text that only a model can read. */
const UNPRINTABLE = /[^\P{Cc}\n\t]|[\u2028\u2029\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu;
const MARKER = /((?:^|<!--|\(|# ["'])[ \t]*secondlook)(?=[:-])/gim;
/** These are matched in a comment's raw text, where being code protects nothing. */
const RAW_MENTION =
  /@(?=<[\da-f-]{36}>|\{[\da-f:-]{20,}\}|(?:secondlook|claude|codex|copilot|cursor|coderabbitai|gemini-cli|gemini-code-assist|dependabot|renovate|mergify(?:io)?|bors|rustbot|greptile(?:ai)?|sourcery-ai|devin|openhands)(?![\w/]))/gi;
/** Other bots, and older GitLab inside a long fence, take such a line for a command even in code. */
const SLASH_COMMAND = /^(?=\/[\w-]+(?:\s|$))/gm;

/** One kind of line ending, and nothing that a reader cannot see. */
export function printable(text: string): string {
  return text.replace(/\r\n?/g, '\n').replace(UNPRINTABLE, spellOut);
}

/** Breaks, without changing how they look, the things that programs find in raw text. */
export function defuseRawText(text: string): string {
  return text.replace(MARKER, `$1${WORD_JOINER}`).replace(RAW_MENTION, `@${WORD_JOINER}`);
}

/** For a paragraph, where a `|` cannot end a table cell. */
export function paragraphCodeSpan(text: string): string {
  const code = defuseRawText(printable(text).replaceAll('\n', ' '));
  if (code === '') return '';
  const ticks = '`'.repeat(longestBacktickRun(code) + 1);
  const padding = /^`|`$/.test(code) || (code.startsWith(' ') && code.endsWith(' ') && code.trim()) ? ' ' : '';
  return `${ticks}${padding}${code}${padding}${ticks}`;
}

/** Pipes stand outside the span: inside it, one would end a table cell, and an escaped one would show its backslash. */
export function codeSpan(text: string): string {
  return text.split('|').map(paragraphCodeSpan).join('\\|');
}

/** A suggestion is applied as it stands, so one that cannot be posted unchanged is shown as plain code. */
export function codeFence(info: string, code: string): string {
  const text = code.replaceAll('\r\n', '\n');
  const fence = '`'.repeat(Math.max(3, longestBacktickRun(text) + 1));
  const label = info.replace(/[^\w:+#.-]/g, '');
  const shown = defuseRawText(printable(text)).replace(SLASH_COMMAND, ' ');
  if (!label.startsWith('suggestion')) return fenced(fence, label, shown);
  const isUnsafe =
    text.includes('\r') || text.search(MARKER) >= 0 || (fence !== '```' && text.search(SLASH_COMMAND) >= 0);
  return isUnsafe ? fenced(fence, '', shown) : fenced(fence, label, text);
}

function fenced(fence: string, label: string, code: string): string {
  return `${fence}${label}\n${code === '' ? '' : `${code}\n`}${fence}`;
}

function longestBacktickRun(text: string): number {
  return (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0);
}
