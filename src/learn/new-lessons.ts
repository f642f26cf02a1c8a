import { pathMatcher } from '../config/globs.ts';
import type { Lesson } from '../context/rules/lessons.ts';
import { splitGlobs } from '../context/rules/rules-syntax.ts';
import { groupBy } from '../core/collections.ts';
import type { Dismissal } from './dismissals.ts';

export type KnownLesson = Pick<Lesson, 'text' | 'paths'>;

/** What the model made of one dismissal. `globs` are not checked yet. */
export interface LessonDraft {
  readonly dismissal: Dismissal;
  readonly text: string;
  readonly globs: readonly string[];
}

/** A lesson to add. Its text is one line of sanitised Markdown. */
export interface NewLesson extends KnownLesson {
  readonly dismissals: readonly Dismissal[];
}

const MAX_GLOBS = 4;
/** The time to match a glob grows exponentially with its stars. */
const MAX_STARS = 4;
/** A glob with no negation, and nothing that could end a heading's code span. */
const PLAIN_GLOB = /^[\p{L}\p{N}_.*?/@+$()[\]{}, -]{1,200}$/u;
const SPECIAL_IN_A_GLOB = /[^\p{L}\p{M}\p{N}_./@+$() -]| $/gu;

/**
 * Joins drafts with the same words into one lesson, unless the file has it already. Those with most threads come
 * first.
 */
export function gatherLessons(drafts: readonly LessonDraft[], existing: readonly KnownLesson[]): NewLesson[] {
  const fresh = drafts.filter((draft) => !isSaid(draft, draft.dismissal, existing));
  return groupBy(fresh, words)
    .map((alike) => {
      const [first] = alike;
      const dismissals = alike.map(({ dismissal }) => dismissal);
      const globs = alike.flatMap((draft) => draft.globs);
      const files = dismissals.map(({ path }) => path);
      return { text: first.text, paths: lessonPaths([...new Set(globs)], files), dismissals };
    })
    .sort((a, b) => b.dismissals.length - a.dismissals.length);
}

/** Whether one of the lessons has these words for the dismissal's file. */
export function isSaid(said: { readonly text: string }, { path }: Dismissal, lessons: readonly KnownLesson[]): boolean {
  return lessons.some((lesson) => words(lesson) === words(said) && pathMatcher(lesson.paths)(path));
}

function words({ text }: { readonly text: string }): string {
  return text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
}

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

/** A glob for this file alone. A name with no folder gets a leading slash, or it would match at any depth. */
function exactly(file: string): string {
  const glob = file.replace(SPECIAL_IN_A_GLOB, (character) => '?'.repeat(character.length));
  return /^\S.*\//.test(glob) ? glob : `/${glob}`;
}
