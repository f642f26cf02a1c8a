import picomatch from 'picomatch';
import type { ChangedFile } from '../core/change.ts';
import { UsageError } from '../core/errors.ts';
import { shorten } from '../core/text.ts';
import { timeLimiter } from '../core/time-limits.ts';
import type { RepositorySettings } from './settings.ts';

const MAX_PATTERN_LENGTH = 2000;
/** The most steps of a match that need no time limit. Each wildcard can multiply them by the name's length. */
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
    const glob = withSlashes(negated ? pattern.slice(1) : pattern);
    // Picomatch reads `()|+` as a regular expression would, and folders such as `(admin)` and `c++` are real.
    const literal = glob.normalize().replace(/(?<!\\)[()|+]/g, '[$&]');
    const rooted = isAnchored || literal.includes('/') ? literal.replace(/^\.?\//, '') : `**/${literal}`;
    const beneath = isAnchored && /\*[^/]*$/.test(rooted) ? [] : [`${rooted}/**`];
    return { negated, matches: globMatcher(pattern, [rooted || '**', ...beneath]) };
  });
  return (path) => rules.findLast((rule) => rule.matches(path))?.negated === false;
}

/** A folder's pattern as the root would write it. The folder's name stays literal, and the pattern cannot leave it. */
export function beneath(folder: string, pattern: string): string {
  const sign = pattern.startsWith('!') ? '!' : '';
  // Behind an even number of backslashes, `|` would reach the regular expression and offer a way round the folder.
  const glob = withSlashes(pattern.slice(sign.length).replace(/\\+(?=[()|])/g, ''));
  const literal = folder
    .replaceAll('\\', '?')
    .replace(/[[\]{}"!]/g, '\\$&')
    .replaceAll('*', '?');
  const inner = glob.includes('/') || glob === '**' || glob === '' ? glob.replace(/^\.?\//, '') : `**/${glob}`;
  return `${sign}${literal}${inner || '**'}`;
}

/** A pattern with Windows' separators as slashes, and with none at its end. */
function withSlashes(pattern: string): string {
  return pattern.replace(/\\(?=[\p{L}\w.]|\*\*|\*\.)/gu, '/').replace(/\/+$/, '');
}

/** Matches a whole name against `globs`, the forms of one `pattern`, with a time limit so that a service never hangs. */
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

/**
 * Matches a project's path in any letter case. `acme/*` stops at that group's own projects, while `acme/**` and `acme`
 * take in its subgroups. Every path has an owner, so `*` alone can only mean all projects.
 */
export function projectMatcher(patterns: readonly string[]): (project: string) => boolean {
  const globs = patterns.map((pattern) => fold(pattern).replace(/^(!?)\*$/, '$1**'));
  const matches = pathMatcher(globs, { isAnchored: true });
  return (project) => matches(fold(project));
}

/** Whether a path is closed to models: `neverSend` names it, or named it before the change renamed it. */
export function neverSendMatcher(
  patterns: readonly string[],
  files: readonly ChangedFile[],
): (path: string) => boolean {
  if (patterns.length === 0) return () => false;
  const exact = pathMatcher(patterns);
  // On macOS and Windows, `.ENV` opens `.env`.
  const folded = pathMatcher(patterns.map(fold));
  const isNamed = (path: string): boolean => exact(path) || folded(fold(path));
  const renamed = new Set(files.filter((file) => isNamed(file.oldPath)).map((file) => fold(file.path)));
  return (path) => isNamed(path) || renamed.has(fold(path));
}

function fold(path: string): string {
  return path.normalize().toLowerCase();
}

/** The `TextDecoder` name for a file: that of the last `encodings` entry that matches it, else UTF-8. */
export function encodingOf(settings: Pick<RepositorySettings, 'encodings'>, path: string): string {
  return settings.encodings.findLast((entry) => pathMatcher(entry.paths)(path))?.encoding ?? 'utf-8';
}
