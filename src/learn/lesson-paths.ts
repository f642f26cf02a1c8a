import { pathMatcher } from '../config/globs.ts';
import { splitGlobs } from '../context/rules/rules-syntax.ts';

const MAX_GLOBS = 4;
/** Matching takes time that grows with the power of their number. */
const MAX_STARS = 4;
/** No negation, and nothing that could end a heading's code span. */
const PLAIN_GLOB = /^[\p{L}\p{N}_.*?/@+$()[\]{}, -]{1,200}$/u;
const SPECIAL_IN_A_GLOB = /[^\p{L}\p{M}\p{N}_./@+$() -]| $/gu;

/**
 * The globs of a lesson that was learnt in `files`. Those that the model proposes are kept where they cover one of
 * the files, and reach over the whole repository only if the files do. A file that none covers is named itself.
 */
export function lessonPaths(proposed: readonly string[], files: readonly string[]): string[] {
  const isWidespread = new Set(files.map((file) => /^[^/]*\//.exec(file)?.[0])).size > 1;
  const globs = proposed
    .flatMap(splitGlobs)
    .map((glob) => glob.replace(/^\.\//, ''))
    .filter((glob) => PLAIN_GLOB.test(glob) && glob.split(/\*+/).length <= MAX_STARS + 1)
    .filter((glob) => files.some(pathMatcher([glob])))
    .filter((glob) => isWidespread || !/^\/?[^/]*[*?[{]/.test(glob))
    .slice(0, MAX_GLOBS);
  const isCovered = pathMatcher(globs);
  const rest = files.filter((file) => !isCovered(file)).map(exactly);
  const all = [...new Set([...globs, ...rest])].sort();
  return all.includes('**') ? ['**'] : all;
}

/** A name with no folder would match at any depth. */
function exactly(file: string): string {
  const glob = file.replace(SPECIAL_IN_A_GLOB, (character) => '?'.repeat(character.length));
  return /^\S.*\//.test(glob) ? glob : `/${glob}`;
}
