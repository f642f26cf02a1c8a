import type { RulesDocument } from '../../config/settings.ts';
import { UsageError } from '../../core/errors.ts';
import type { RuleOwner } from '../../core/finding.ts';
import { exclusionsLast, type RankedGuideline, scopeOf } from './guidelines.ts';
import { type Lesson, lacksBullets, parseLessons } from './lessons.ts';
import { ALL_FILES } from './rules-files.ts';
import { frontMatterOf } from './rules-syntax.ts';

// The Markdown files that the settings `guidelines` and `lessons` name, once they are masked.

/** A lesson with the file that it is in. */
export interface OwnedLesson extends Lesson {
  readonly path: string;
  readonly owner: RuleOwner;
}

/** Our own name for a file's globs, then Cursor's and Copilot's, so that a file of theirs can be named as it is. */
const GLOB_FIELDS = ['paths', 'globs', 'applyTo'];

/** The guideline for the globs of the file's front matter, else for all files; null if a glob is refused. */
export function guidelineIn({ name, owner, text, folder = '' }: RulesDocument): RankedGuideline | null {
  const fields = frontMatterOf(text);
  const globs = fields.word('alwaysApply') === 'true' ? [] : GLOB_FIELDS.flatMap((field) => fields.list(field));
  try {
    const { name: scope, appliesTo } = scopeOf(folder, globs.length > 0 ? exclusionsLast(globs) : ALL_FILES);
    return { path: name, owner, text, scope, appliesTo, isWholeFile: true, isForReview: true };
  } catch (error) {
    if (error instanceof UsageError) return null;
    throw error;
  }
}

/** The lessons of a file. Those of a folder's file hold beneath it, and their globs start there. */
export async function lessonsIn({ name, owner, text, folder = '' }: RulesDocument): Promise<OwnedLesson[]> {
  return (await parseLessons(text)).map((lesson) => ({
    text: lesson.text,
    paths: lesson.paths.map((glob) => fromRoot(glob, folder)),
    path: name,
    owner,
    appliesTo: (path) => path.startsWith(folder) && lesson.appliesTo(path.slice(folder.length)),
  }));
}

/** Whether lessons were probably lost, to a wrong encoding or for want of bullets. */
export async function isGarbled(text: string, lessons: readonly Lesson[]): Promise<boolean> {
  return text.includes('\uFFFD') || (lessons.length === 0 && (await lacksBullets(text)));
}

function fromRoot(glob: string, folder: string): string {
  if (folder === '') return glob;
  const [, negation = '', pattern = ''] = /^(!?)(.*)$/s.exec(glob) ?? [];
  return `${negation}${folder}${/\/./.test(pattern) ? pattern.replace(/^\.?\//, '') : `**/${pattern}`}`;
}
