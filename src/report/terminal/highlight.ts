import { posix } from 'node:path';
import { type ShjLanguage, type ShjToken, tokenize } from '@speed-highlight/core';
import type { Screen } from './screen.ts';

/** The file endings of each grammar. A language with none of its own borrows that of a close relative. */
const FILE_ENDINGS: ReadonlyArray<readonly [ShjLanguage, string]> = [
  ['js', 'js mjs cjs jsx'],
  ['ts', 'ts mts cts tsx'],
  ['py', 'py pyi rb'],
  ['go', 'go'],
  ['rs', 'rs'],
  ['java', 'java kt kts scala groovy gradle cs dart swift php'],
  ['c', 'c h cc cpp cxx hh hpp m mm'],
  ['bash', 'sh bash zsh'],
  ['css', 'css scss less'],
  ['html', 'html htm vue svelte'],
  ['xml', 'xml svg csproj'],
  ['json', 'json jsonc'],
  ['yaml', 'yaml yml'],
  ['toml', 'toml'],
  ['ini', 'ini cfg properties env'],
  ['sql', 'sql'],
  ['lua', 'lua'],
  ['pl', 'pl pm'],
  ['docker', 'dockerfile'],
  ['make', 'makefile mk'],
];

/**
 * Token colours from the terminal's own sixteen, which suit light and dark themes. Red and green are kept for diffs.
 */
const TOKEN_COLOURS: Readonly<Partial<Record<ShjToken, 'magenta' | 'yellow' | 'cyan' | 'blue' | 'dim'>>> = {
  kwd: 'magenta',
  str: 'yellow',
  num: 'cyan',
  bool: 'cyan',
  type: 'cyan',
  class: 'cyan',
  func: 'blue',
  cmnt: 'dim',
};

/** One coloured line for each line given; no colour runs past the end of its line. */
export async function highlight(path: string, lines: readonly string[], { colours }: Screen): Promise<string[]> {
  const ending = posix.basename(path).toLowerCase().split('.').at(-1) ?? '';
  const language = FILE_ENDINGS.find(([, endings]) => endings.split(' ').includes(ending))?.[0];
  if (!language) return [...lines];
  let painted = '';
  await tokenize(lines.join('\n'), language, (text, token) => {
    const colour = token && TOKEN_COLOURS[token];
    painted += colour ? text.replace(/[^\n]+/g, (part) => colours[colour](part)) : text;
  });
  return painted.split('\n');
}
