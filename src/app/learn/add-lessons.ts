import { join } from 'node:path';
import type { RunScope } from '../../core/run-scope.ts';
import { companyKey, type Dismissal } from '../../learn/dismissals.ts';
import {
  type DismissalKeys,
  type LessonsPlace,
  readDismissalKeys,
  readLessonsFile,
  textToExtend,
  withLessons,
  writeLessonsFile,
} from '../../learn/lessons-file.ts';
import type { NewLesson } from '../../learn/new-lessons.ts';
import type { SharedLesson } from '../../learn/share-lessons.ts';
import type { Study } from './study-project.ts';

export interface Writing extends Pick<RunScope, 'progress'> {
  readonly dryRun: boolean;
}

/** The proposal for the company's file. That file itself is never written, since every review would apply it unread. */
export interface CompanyDraft extends LessonsPlace {
  /** The operator's first `lessons` file, which the draft is a copy of; null if there is none yet. */
  readonly original: { readonly name: string; readonly text: string } | null;
}

/** Adds a project's lessons, and remembers the dismissals that were read. Those in `pending` are left for a later run. */
export async function addToProject(
  { destination, committed, open }: Study,
  added: readonly NewLesson[],
  pending: readonly Dismissal[],
  writing: Writing,
): Promise<void> {
  await extend(destination, committed, added, writing, (memory) => {
    const learnt = new Set([...memory.learnt, ...added.flatMap(({ dismissals }) => dismissals.map(({ key }) => key))]);
    const passed = new Set([...memory.passed, ...open.map(({ key }) => key)].filter((key) => !learnt.has(key)));
    for (const { key } of pending) passed.delete(key);
    return { learnt, passed };
  });
}

/** Adds shared lessons to the draft. A thread's link names its project, so it is there only with `shareDetails`. */
export async function addToCompany(
  draft: CompanyDraft,
  added: readonly SharedLesson[],
  studies: readonly Study[],
  writing: Writing & { readonly shareDetails: boolean },
): Promise<void> {
  const paths = new Map(studies.map(({ project }) => [project.name, project.address.project]));
  const keys = added
    .flatMap(({ sources }) => sources)
    .flatMap(({ project, lesson }) => lesson.dismissals.map((each) => companyKey(paths.get(project) ?? project, each)));
  const lessons = writing.shareDetails ? added : added.map((lesson) => ({ ...lesson, dismissals: [] }));
  await extend(draft, draft.original?.text ?? '', lessons, writing, ({ learnt, passed }) => ({
    learnt: new Set([...learnt, ...keys]),
    passed,
  }));
}

async function extend(
  place: LessonsPlace,
  inForce: string,
  lessons: readonly NewLesson[],
  { dryRun, progress }: Writing,
  remember: (earlier: DismissalKeys) => DismissalKeys,
): Promise<void> {
  if (lessons.length === 0) return;
  // The file is read again, since people may have edited it during a long run.
  const { text, isBehind } = textToExtend(await readLessonsFile(place), inForce);
  const extended = await withLessons(text, lessons, remember(readDismissalKeys(text)));
  if (!dryRun) await writeLessonsFile(place, extended);
  if (!isBehind) return;
  const path = join(place.root, place.name);
  progress({
    kind: 'warning',
    text: `${path} lacks lines of the file in force. Merge the two rather than copy it over.`,
  });
}
