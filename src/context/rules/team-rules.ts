import { neverSendMatcher } from '../../config/globs.ts';
import type { Settings } from '../../config/settings.ts';
import { shareRoom, sumBy, thoseThatFit } from '../../core/collections.ts';
import { once } from '../../core/once.ts';
import type { Notice } from '../../core/report.ts';
import type { Masker } from '../../secrets/masker.ts';
import type { GuardedTree } from '../codebase.ts';
import { type Guideline, guidelineFinder, type RankedGuideline, scopeOf } from './guidelines.ts';
import { type Lesson, lacksBullets, parseLessons } from './lessons.ts';
import { relevantSections, type Topics, topicsOf } from './relevant-sections.ts';
import { cutNotice, LESSONS_PATH, OPERATOR_INSTRUCTIONS } from './rules-files.ts';
import { type RulesReader, rulesReader } from './rules-reader.ts';

/** What the team has written down for reviewers. */
export interface TeamRules {
  /** Each guideline that applies to any of the paths, once. */
  guidelines(paths: readonly string[]): Promise<Guideline[]>;
  lessons(paths: readonly string[]): Promise<Lesson[]>;
}

const MAX_GUIDELINE_CHARACTERS = 32_000;
/** The part of that which guidelines for coding agents keep, however long those for reviewers are. */
const MIN_GENERAL_CHARACTERS = 8000;
const MAX_LESSON_CHARACTERS = 8000;

/** Guidelines and lessons are text of the repository, so their files are not sent if `maxContext` is below `repo`. */
export function teamRules(
  rules: GuardedTree,
  settings: Settings,
  masker: Masker,
  notify: (notice: Notice) => void,
  changedCode: (paths: readonly string[]) => Promise<string>,
): TeamRules {
  const maySendFiles = settings.maxContext === 'repo';
  const noteCut = (path: string): void => notify(cutNotice(path));
  const noteHeldBack = (detail: string): void => notify({ kind: 'context-capped', detail });
  const reader = rulesReader(rules, neverSendMatcher(settings.neverSend, []));
  const findGuidelines = guidelineFinder(reader, notify);
  const allLessons = once(() => readLessons(reader, notify));
  return {
    async guidelines(paths): Promise<Guideline[]> {
      const files = paths.length > 0 ? await findGuidelines(paths) : [];
      if (!maySendFiles) for (const { path } of files) noteHeldBack(path);
      const instructions = instructionsFor(paths, settings, masker);
      const all = maySendFiles ? [...instructions, ...files] : instructions;
      const isTooLong = sumBy(all, lengthOf) > MAX_GUIDELINE_CHARACTERS;
      return fitGuidelines(all, isTooLong ? topicsOf(paths, await changedCode(paths)) : new Map(), noteCut);
    },
    async lessons(paths): Promise<Lesson[]> {
      const lessons = (await allLessons()).filter((lesson) => paths.some(lesson.appliesTo));
      const kept = maySendFiles ? thoseThatFit(lessons, MAX_LESSON_CHARACTERS, lengthOf) : [];
      if (kept.length < lessons.length) (maySendFiles ? noteCut : noteHeldBack)(LESSONS_PATH);
      return kept;
    },
  };
}

async function readLessons(reader: RulesReader, notify: (notice: Notice) => void): Promise<Lesson[]> {
  const { names } = await reader.list(() => false);
  const name = names.findLast((candidate) => candidate.toLowerCase() === LESSONS_PATH) ?? LESSONS_PATH;
  const file = (await reader.read([name])).get(name);
  const lessons = file ? await parseLessons(file.text) : [];
  const isGarbled = file && (file.text.includes('\uFFFD') || (lessons.length === 0 && (await lacksBullets(file.text))));
  if (file === null || isGarbled) notify({ kind: 'guideline-unreadable', detail: name });
  return lessons;
}

function instructionsFor(paths: readonly string[], settings: Settings, masker: Masker): RankedGuideline[] {
  return settings.instructions
    .map(({ paths: globs, text, file: path = OPERATOR_INSTRUCTIONS }) => {
      const { name, appliesTo } = scopeOf('', globs.length > 0 ? globs : ['**']);
      return { path, text: masker.mask(text), scope: name, isWholeFile: false, isForReview: true, appliesTo };
    })
    .filter((guideline) => paths.some(guideline.appliesTo));
}

/**
 * Cuts guidelines to their room, so that no huge file pushes out the others. The operator's text has room of its own,
 * which nothing in a repository can take.
 */
function fitGuidelines(
  guidelines: readonly RankedGuideline[],
  topics: Topics,
  noteCut: (path: string) => void,
): Guideline[] {
  const operators = guidelines.filter(({ path }) => path === OPERATOR_INSTRUCTIONS);
  const forReview = guidelines.filter(({ path, isForReview }) => isForReview && path !== OPERATOR_INSTRUCTIONS);
  const general = guidelines.filter(({ isForReview }) => !isForReview);
  const forGeneral = Math.min(sumBy(general, lengthOf), MIN_GENERAL_CHARACTERS);
  const share = (group: readonly RankedGuideline[], room: number): Map<RankedGuideline, RankedGuideline> =>
    shareRoom(group, room, lengthOf, (guideline, size) => ({
      ...guideline,
      text: relevantSections(guideline.text, size, topics),
    }));
  const first = share(forReview, MAX_GUIDELINE_CHARACTERS - forGeneral);
  const left = MAX_GUIDELINE_CHARACTERS - sumBy([...first.values()], lengthOf);
  const fitted = new Map([...share(operators, MAX_GUIDELINE_CHARACTERS), ...first, ...share(general, left)]);
  return guidelines.flatMap((guideline) => {
    const text = fitted.get(guideline)?.text ?? '';
    if (text !== guideline.text) noteCut(guideline.path);
    return text === '' ? [] : [{ ...guideline, text, wholeText: guideline.text }];
  });
}

function lengthOf({ text }: { readonly text: string }): number {
  return text.length;
}
