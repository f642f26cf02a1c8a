import { realpathSync } from 'node:fs';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import { UsageError } from '../core/errors.ts';

/**
 * The patterns of `--path`, as `pathMatcher` takes them. Those that a shell or an editor writes, `./a`, `../a` and
 * absolute ones, are moved to the repository's root; the others start there already.
 */
export function scopePatterns(given: readonly string[], folder: string, root: string | null): string[] {
  const patterns = given.map((pattern) => {
    const sign = pattern.startsWith('!') ? '!' : '';
    return sign + fromRoot(pattern.slice(sign.length), folder, root);
  });
  // Patterns that only take away, take away from everything.
  return patterns[0]?.startsWith('!') ? ['**', ...patterns] : patterns;
}

function fromRoot(pattern: string, folder: string, root: string | null): string {
  const here = realpathSync(folder);
  const top = root ?? here;
  const isRelative = /^\.\.?(?:[\\/]|$)/.test(pattern);
  // A leading slash may also mean the root, as in `.gitignore`.
  if (!isRelative && !(isAbsolute(pattern) && [top, folder].some((it) => pattern.startsWith(it)))) return pattern;
  const inside = relative(
    top,
    resolve(here, isRelative || pattern.startsWith(top) ? pattern : relative(folder, pattern)),
  );
  if (inside.split(sep)[0] === '..') throw new UsageError(`--path ${pattern} is outside the repository in ${top}.`);
  return inside === '' ? '**' : `/${inside.split(sep).join('/')}`;
}

/** `ignore` patterns for all that lies outside the scope. */
export function outsideOf(patterns: readonly string[]): string[] {
  return patterns.length === 0 ? [] : ['**', ...patterns.map((it) => (it.startsWith('!') ? it.slice(1) : `!${it}`))];
}
