import picomatch from 'picomatch';
import { UsageError } from '../core/errors.ts';
import { shorten } from '../core/text.ts';
import { timeLimiter } from '../core/time-limits.ts';

const MAX_PATTERN_LENGTH = 2000;
/** Each wildcard can multiply the steps of a match by the name's length. Up to this many, no clock is needed. */
const HARMLESS_STEPS = 1e8;
const MATCH_MS = 2000;

/**
 * Matches paths as people expect from `.gitignore`: a pattern with no inner slash matches at any depth, a folder
 * matches all beneath it, a leading `/` means the root, and a later `!pattern` takes paths back. With `isAnchored`
 * they are globs as in a shell: each starts at the root, and `src/*` stops at that folder's own files.
 */
export function pathMatcher(patterns: readonly string[], { isAnchored = false } = {}): (path: string) => boolean {
  const rules = patterns.map((pattern) => {
    const negated = pattern.startsWith('!');
    const glob = (negated ? pattern.slice(1) : pattern).replace(/\\(?=[\w.]|\*\*|\*\.)/g, '/').replace(/\/+$/, '');
    // Picomatch reads these as a regular expression would, and folders such as `(admin)` and `c++` are real.
    const literal = glob.normalize().replace(/(?<!\\)[()|+]/g, '[$&]');
    const rooted = isAnchored || literal.includes('/') ? literal.replace(/^\.?\//, '') : `**/${literal}`;
    const beneath = isAnchored && /\*[^/]*$/.test(rooted) ? [] : [`${rooted}/**`];
    return { negated, matches: globMatcher(pattern, [rooted || '**', ...beneath]) };
  });
  return (path) => rules.findLast((rule) => rule.matches(path))?.negated === false;
}

/** Matches a whole name against `globs`, the forms of one `pattern`, and never for long: a service has other work. */
export function globMatcher(pattern: string, globs = [pattern.normalize()]): (name: string) => boolean {
  const refusal = (fault: string): UsageError =>
    new UsageError(`The pattern "${shorten(pattern, 60)}" ${fault}. Write it as simpler patterns.`);
  if (pattern.length > MAX_PATTERN_LENGTH) throw refusal(`is over ${MAX_PATTERN_LENGTH} characters long`);
  const matches = picomatch(globs, { dot: true, flags: 's' });
  const wildcards = pattern.match(/\*+|\{/g)?.length ?? 0;
  let withinTime: ReturnType<typeof timeLimiter> | undefined;
  return (name) => {
    const test = (): boolean => matches(name.normalize());
    if (name.length ** wildcards <= HARMLESS_STEPS) return test();
    withinTime ??= timeLimiter(MATCH_MS);
    const result = withinTime(test);
    if (result === null) throw refusal(`takes too long to match against ${JSON.stringify(shorten(name, 60))}`);
    return result;
  };
}
