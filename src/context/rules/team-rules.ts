import { neverSendMatcher } from '../../config/globs.ts';
import type { Settings } from '../../config/settings.ts';
import { sumBy, thoseThatFit } from '../../core/collections.ts';
import { once } from '../../core/once.ts';
import type { Notice } from '../../core/report.ts';
import type { Masker } from '../../secrets/masker.ts';
import type { CodeContext } from '../code-context.ts';
import type { Tree } from '../codebase.ts';
import { type Guideline, guidelineFinder, type RankedGuideline, scopeOf } from './guidelines.ts';
import { type Lesson, lacksBullets, parseLessons } from './lessons.ts';
import { cutNotice, LESSONS_PATH, OPERATOR_INSTRUCTIONS } from './rules-files.ts';
import { type RulesReader, rulesReader } from './rules-reader.ts';

const MAX_GUIDELINE_CHARACTERS = 32_000;
/** What guidelines for coding agents keep of that, however long those for reviewers are. */
const MIN_GENERAL_CHARACTERS = 8000;
const MAX_LESSON_CHARACTERS = 8000;
/** Less of a file than this is not worth its heading. */
const MIN_USEFUL_CHARACTERS = 200;
const CUT = '\n[cut: the rest of this file is not shown]';

/** What the team has written down. Its files are repository text, so a `maxContext` below `repo` keeps them in. */
export function teamRules(
  rules: Tree,
  settings: Settings,
  masker: Masker,
  notify: (notice: Notice) => void,
): Pick<CodeContext, 'guidelines' | 'lessons'> {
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
      return fitGuidelines(maySendFiles ? [...instructions, ...files] : instructions, noteCut);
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

/** The operator's text has room of its own, so nothing in a repository can push it out. */
function fitGuidelines(guidelines: readonly RankedGuideline[], noteCut: (path: string) => void): Guideline[] {
  const operators = guidelines.filter(({ path }) => path === OPERATOR_INSTRUCTIONS);
  const forReview = guidelines.filter(({ path, isForReview }) => isForReview && path !== OPERATOR_INSTRUCTIONS);
  const general = guidelines.filter(({ isForReview }) => !isForReview);
  const forGeneral = Math.min(sumBy(general, lengthOf), MIN_GENERAL_CHARACTERS);
  const first = share(forReview, MAX_GUIDELINE_CHARACTERS - forGeneral);
  const left = MAX_GUIDELINE_CHARACTERS - sumBy([...first.values()], (text) => text.length);
  const fitted = new Map([...share(operators, MAX_GUIDELINE_CHARACTERS), ...first, ...share(general, left)]);
  return guidelines.flatMap((guideline) => {
    const text = fitted.get(guideline) ?? '';
    if (text !== guideline.text) noteCut(guideline.path);
    return text === '' ? [] : [{ ...guideline, text }];
  });
}

/** Short ones stay whole and the long ones share the rest, so that one huge file cannot push out the others. */
function share(guidelines: readonly Guideline[], characters: number): Map<Guideline, string> {
  const fitted = new Map<Guideline, string>();
  let left = characters;
  for (const guideline of guidelines.toSorted((a, b) => lengthOf(a) - lengthOf(b))) {
    const room = Math.floor(left / (guidelines.length - fitted.size));
    const text = guideline.text.length <= room ? guideline.text : beginning(guideline.text, room);
    fitted.set(guideline, text);
    left -= text.length;
  }
  return fitted;
}

function lengthOf({ text }: { readonly text: string }): number {
  return text.length;
}

function beginning(text: string, room: number): string {
  if (room < MIN_USEFUL_CHARACTERS) return '';
  const kept = text.slice(0, room - CUT.length);
  const lastBreak = kept.lastIndexOf('\n');
  return `${lastBreak > kept.length / 2 ? kept.slice(0, lastBreak) : kept}${CUT}`;
}
