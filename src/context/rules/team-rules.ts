import { neverSendMatcher } from '../../config/globs.ts';
import type { RulesDocument, Settings } from '../../config/settings.ts';
import { groupBy, shareRoom, sumBy, thoseThatFit } from '../../core/collections.ts';
import type { RuleOwner } from '../../core/finding.ts';
import { once } from '../../core/once.ts';
import type { Notice } from '../../core/report.ts';
import type { Masker } from '../../secrets/masker.ts';
import type { GuardedTree } from '../codebase.ts';
import { type Guideline, guidelineFinder, type RankedGuideline, scopeOf } from './guidelines.ts';
import { guidelineIn, isGarbled, lessonsIn, type OwnedLesson } from './named-documents.ts';
import { relevantSections, type Topics, topicsOf } from './relevant-sections.ts';
import { cutNotice, LESSONS_PATH, placeOfEntry } from './rules-files.ts';
import { type RulesReader, rulesReader } from './rules-reader.ts';

/** What the company and the team have written down for reviewers. The widest owner's come first. */
export interface TeamRules {
  /** Each guideline that applies to any of the paths, once. */
  guidelines(paths: readonly string[]): Promise<Guideline[]>;
  lessons(paths: readonly string[]): Promise<OwnedLesson[]>;
}

/** Owners in the same place share the room for guidelines and for lessons. Nothing takes another place's room. */
const PLACE: Readonly<Record<RuleOwner, number>> = { company: 0, shared: 1, repository: 2, folder: 2 };
const MAX_GUIDELINE_CHARACTERS = 32_000;
/** The part of that which guidelines for coding agents keep, however long those for reviewers are. */
const MIN_GENERAL_CHARACTERS = 8000;
const MAX_LESSON_CHARACTERS = 8000;

/**
 * The files that are found in the repository are its text, so they are not sent if `maxContext` is below `repo`. The
 * settings hold only such files as may be sent.
 */
export function teamRules(
  rules: GuardedTree,
  settings: Settings,
  masker: Masker,
  notify: (notice: Notice) => void,
  changedCode: (paths: readonly string[]) => Promise<string>,
): TeamRules {
  const maySendFiles = settings.maxContext === 'repo';
  const noteHeldBack = (detail: string): void => notify({ kind: 'context-capped', detail });
  const noteUnreadable = (detail: string): void => notify({ kind: 'guideline-unreadable', detail });
  /** A lock holds for the files that are found by their names too. Each that it keeps out gets a notice. */
  function unlessLocked<Item extends { readonly path: string }>(key: string, found: Item[]): Item[] {
    if (!settings.locked.includes(key)) return found;
    for (const { path } of found) notify({ kind: 'setting-locked', detail: `${key} (${path})` });
    return [];
  }
  const reader = rulesReader(rules, neverSendMatcher(settings.neverSend, []));
  const findGuidelines = guidelineFinder(reader, notify);

  const namedGuidelines = once(async () =>
    (await masked(settings.guidelines, masker)).flatMap((document) => {
      const guideline = guidelineIn(document);
      if (!guideline) noteUnreadable(document.name);
      return guideline?.text.trim() ? [guideline] : [];
    }),
  );
  async function readLessons(documents: readonly RulesDocument[]): Promise<OwnedLesson[]> {
    const all: OwnedLesson[] = [];
    for (const document of documents) {
      const lessons = await lessonsIn(document);
      if (await isGarbled(document.text, lessons)) noteUnreadable(document.name);
      all.push(...lessons);
    }
    return all;
  }
  const namedLessons = once(async () => readLessons(await masked(settings.lessons, masker)));
  const ownLessons = once(async () => readLessons(await readLessonsFile(reader, noteUnreadable)));

  return {
    async guidelines(paths): Promise<Guideline[]> {
      const applies = (guideline: RankedGuideline): boolean => paths.some(guideline.appliesTo);
      const files = unlessLocked('guidelines', paths.length > 0 ? await findGuidelines(paths) : []);
      if (!maySendFiles) for (const { path } of files) noteHeldBack(path);
      const named = (await namedGuidelines()).filter(applies);
      const found = maySendFiles ? files.filter((file) => !named.some((other) => isSameText(file, other))) : [];
      const places = byPlace([...instructionsIn(settings, masker).filter(applies), ...named, ...found]);
      const isTooLong = places.some((own) => sumBy(own, lengthOf) > MAX_GUIDELINE_CHARACTERS);
      const topics = isTooLong ? topicsOf(paths, await changedCode(paths)) : new Map();
      return places.flatMap((own) => fitGuidelines(own, topics, notify));
    },
    async lessons(paths): Promise<OwnedLesson[]> {
      const applies = (lesson: OwnedLesson): boolean => paths.some(lesson.appliesTo);
      const own = unlessLocked('lessons', (await ownLessons()).filter(applies));
      if (!maySendFiles && own.length > 0) noteHeldBack(LESSONS_PATH);
      const all = byPlace([...(await namedLessons()).filter(applies), ...(maySendFiles ? own : [])]);
      const kept = all.flatMap((lessons) => thoseThatFit(lessons, MAX_LESSON_CHARACTERS, lengthOf));
      for (const lesson of all.flat()) if (!kept.includes(lesson)) notify(cutNotice(lesson));
      return kept;
    },
  };
}

function masked(documents: readonly RulesDocument[], masker: Masker): Promise<RulesDocument[]> {
  const mask = ({ name, text }: RulesDocument): Promise<string> => masker.maskFile(name, text.replace(/\r\n?/g, '\n'));
  return Promise.all(documents.map(async (document) => ({ ...document, text: await mask(document) })));
}

/** The repository's own file of lessons, if it has one that can be read. */
async function readLessonsFile(reader: RulesReader, noteUnreadable: (name: string) => void): Promise<RulesDocument[]> {
  const { names } = await reader.list(() => false);
  const name = names.findLast((candidate) => candidate.toLowerCase() === LESSONS_PATH) ?? LESSONS_PATH;
  const file = (await reader.read([name])).get(name);
  if (file === null) noteUnreadable(name);
  return file ? [{ name, owner: 'repository', text: file.text }] : [];
}

function instructionsIn(settings: Settings, masker: Masker): RankedGuideline[] {
  return settings.instructions.map((entry) => {
    const { name: scope, appliesTo } = scopeOf('', entry.paths.length > 0 ? entry.paths : ['**']);
    const text = masker.mask(entry.text);
    return { ...placeOfEntry(entry), text, scope, isWholeFile: false, isForReview: true, appliesTo };
  });
}

/** Whether the settings name a file that is found by its own name too, for the same paths. */
function isSameText(a: RankedGuideline, b: RankedGuideline): boolean {
  return a.path === b.path && a.owner === b.owner && a.scope === b.scope;
}

function byPlace<Item extends { readonly owner: RuleOwner }>(items: readonly Item[]): Item[][] {
  const placeOf = ({ owner }: Item): number => PLACE[owner];
  return groupBy(items, placeOf).sort(([a], [b]) => placeOf(a) - placeOf(b));
}

/** Cuts the guidelines of one place to its room, so that no huge file pushes out the others. */
function fitGuidelines(
  guidelines: readonly RankedGuideline[],
  topics: Topics,
  notify: (notice: Notice) => void,
): Guideline[] {
  const forReview = guidelines.filter(({ isForReview }) => isForReview);
  const general = guidelines.filter(({ isForReview }) => !isForReview);
  const forGeneral = Math.min(sumBy(general, lengthOf), MIN_GENERAL_CHARACTERS);
  const share = (group: readonly RankedGuideline[], room: number): Map<RankedGuideline, RankedGuideline> =>
    shareRoom(group, room, lengthOf, (guideline, size) => ({
      ...guideline,
      text: relevantSections(guideline.text, size, topics),
    }));
  const first = share(forReview, MAX_GUIDELINE_CHARACTERS - forGeneral);
  const left = MAX_GUIDELINE_CHARACTERS - sumBy([...first.values()], lengthOf);
  const fitted = new Map([...first, ...share(general, left)]);
  return guidelines.flatMap((guideline) => {
    const text = fitted.get(guideline)?.text ?? '';
    if (text !== guideline.text) notify(cutNotice(guideline));
    return text === '' ? [] : [{ ...guideline, text, wholeText: guideline.text }];
  });
}

function lengthOf({ text }: { readonly text: string }): number {
  return text.length;
}
