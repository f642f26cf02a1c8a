import { spellOut } from '../core/text.ts';

const WORD_JOINER = '\u2060';
/** Control characters, those that reorder text, and tag characters, which carry text that only a model can read. */
const UNPRINTABLE = /[^\P{Cc}\n\t]|[\u2028\u2029\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu;
const MARKER = /((?:^|<!--|\(|# ["'])[ \t]*secondlook)(?=[:-])/gim;
/** Mentions that forges and bots match in a comment's raw text, so a code span does not stop them. */
const RAW_MENTION =
  /@(?=<[\da-f-]{36}>|\{[\da-f:-]{20,}\}|(?:secondlook|claude|codex|copilot|cursor|coderabbitai|gemini-cli|gemini-code-assist|dependabot|renovate|mergify(?:io)?|bors|rustbot|greptile(?:ai)?|sourcery-ai|devin|openhands)(?![\w/]))/gi;
/** A line that other bots, and older GitLab inside a long fence, take for a command even in code. */
const SLASH_COMMAND = /^(?=\/[\w-]+(?:\s|$))/gm;

/** Normalises line endings, and spells out the characters that a reader cannot see. */
export function printable(text: string): string {
  return text.replace(/\r\n?/g, '\n').replace(UNPRINTABLE, spellOut);
}

/** Breaks the markers and mentions that programs find in raw text, without changing how they look. */
export function defuseRawText(text: string): string {
  return text.replace(MARKER, `$1${WORD_JOINER}`).replace(RAW_MENTION, `@${WORD_JOINER}`);
}

/** A code span for a paragraph, where a `|` cannot end a table cell. */
export function paragraphCodeSpan(text: string): string {
  const code = defuseRawText(printable(text).replaceAll('\n', ' '));
  if (code === '') return '';
  const ticks = '`'.repeat(longestBacktickRun(code) + 1);
  const padding = /^`|`$/.test(code) || (code.startsWith(' ') && code.endsWith(' ') && code.trim()) ? ' ' : '';
  return `${ticks}${padding}${code}${padding}${ticks}`;
}

/** A code span for anywhere. Pipes stand outside it: one inside would end a table cell, or show its backslash. */
export function codeSpan(text: string): string {
  return text.split('|').map(paragraphCodeSpan).join('\\|');
}

/** A fenced block. A suggestion is applied as it stands, so one that cannot be posted unchanged becomes plain code. */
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
