import { pathMatcher } from '../config/globs.ts';
import type { Lesson } from '../context/rules/lessons.ts';
import { groupBy } from '../core/collections.ts';
import type { Dismissal } from './dismissals.ts';
import type { Draft } from './drafts.ts';
import { lessonPaths } from './lesson-paths.ts';

export type KnownLesson = Pick<Lesson, 'text' | 'paths'>;

/** Its text is one line of Markdown that is safe to write. */
export interface NewLesson extends KnownLesson {
  readonly dismissals: readonly Dismissal[];
}

/** Drafts with the same words become one lesson, unless the file says them already. Those with most threads come first. */
export function gatherLessons(drafts: readonly Draft[], existing: readonly KnownLesson[]): NewLesson[] {
  const isSaid = (draft: Draft): boolean =>
    existing.some((lesson) => words(lesson) === words(draft) && pathMatcher(lesson.paths)(draft.dismissal.path));
  const fresh = drafts.filter((draft) => !isSaid(draft));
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

function words({ text }: { readonly text: string }): string {
  return text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
}
