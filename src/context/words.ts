import { posix } from 'node:path';
import type { LineRange } from '../core/change.ts';

export function wordsIn(text: string): string[] {
  return text.match(/[\p{L}_][\p{L}\p{N}_]*/gu) ?? [];
}

const KEYWORDS = new Set(
  wordsIn(`as async await break catch const continue crate def else false for from func function if import in include let
    new nil None null of pub require return self static struct sub super this throw true try type typedef typeof undefined use using var while`),
);

export function isKeyword(word: string): boolean {
  return KEYWORDS.has(word);
}

/** The words of code, not of comments, that do not follow a dot. */
export function namesUsed(lines: readonly string[]): Set<string> {
  const code = lines.filter((line) => !isComment(line)).join('\n');
  const words = wordsIn(code.replace(/(?<!\.)\.\w+|'[^'\n]*'|"[^"\n]*"/g, ' '));
  return new Set(words.filter((word) => !KEYWORDS.has(word)));
}

/** Drops strings of several words, such as `'use strict'`. One word in quotes may well name a function. */
export function withoutProse(line: string): string {
  return line.replace(/'[^'\n]*'|"[^"\n]*"/g, (text) =>
    /^.[\p{L}\p{N} ,.:!?]*.$/u.test(text) && text.includes(' ') ? '' : text,
  );
}

export function isComment(line: string): boolean {
  return /^\s*(\/\/|\/\*|\*(\s|\/|$)|#(\s|$)|--\s|;|<!--)/.test(line);
}

export function textOf(lines: readonly string[], range: LineRange): string {
  return lines.slice(range.startLine - 1, range.endLine).join('\n');
}

export function hasWord(text: string, word: string): boolean {
  for (let at = text.indexOf(word); at >= 0 && word; at = text.indexOf(word, at + 1)) {
    if (!/\w/.test(text.charAt(at - 1) + text.charAt(at + word.length))) return true;
  }
  return false;
}

/** Whether a name has several words. `parseHeader` seldom means two things in one project; `parse` often does. */
export function isDistinctive(name: string): boolean {
  return name.length >= 6 && /[a-z0-9][A-Z]|[^_]_[^_]/.test(name);
}

/** The key by which module names are compared: `order-line`, `order_line` and `OrderLine` name one module. */
export function moduleKey(name: string): string {
  return name.toLowerCase().replace(/[-_]/g, '');
}

export function moduleKeysIn(text: string): Set<string> {
  return new Set(text.match(/[\w-]+/g)?.map(moduleKey));
}

/** The name by which other files import this one. */
export function moduleName(path: string): string {
  const [stem = ''] = posix.basename(path).split('.');
  return ['index', 'mod', '__init__'].includes(stem) ? folderName(path) : stem;
}

export function folderName(path: string): string {
  return posix.basename(posix.dirname(path));
}
