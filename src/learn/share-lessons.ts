import * as z from 'zod';
import { groupBy, sumBy, thoseThatFit } from '../core/collections.ts';
import { loadPrompt } from '../core/package-files.ts';
import { asData, estimateTokens } from '../core/text.ts';
import { type AnswerFormat, answerFormat, reasoningField } from '../engines/answer-format.ts';
import { ModelError, type PromptPart } from '../engines/engine.ts';
import { plural } from '../i18n/format.ts';
import { languageName } from '../i18n/messages.ts';
import { sanitiseInline } from '../report/sanitise.ts';
import { untrustedDataNote, userPart } from '../review/prompts.ts';
import type { Run } from '../run/run.ts';
import type { Masker } from '../secrets/masker.ts';
import type { NewLesson } from './new-lessons.ts';
import { type Contribution, privateDetails, typeGlob } from './private-details.ts';
import { ASKED_LENGTH, faultOfText, type LessonModel } from './propose-lessons.ts';

/** A lesson of one project. One that its file already has comes with no dismissals. */
export interface ProjectLesson {
  readonly project: string;
  readonly lesson: NewLesson;
}

/** A lesson for the company's file, with the projects' lessons that say it. */
export interface SharedLesson extends NewLesson {
  readonly sources: readonly ProjectLesson[];
}

export interface Comparison {
  readonly shared: readonly SharedLesson[];
  /** New lessons that a later run can compare. Once in a project's file, they would no longer be new. */
  readonly postponed: readonly NewLesson[];
  readonly failures: readonly string[];
}

interface SharingModel extends LessonModel {
  /** Whether a lesson may keep its projects' paths and code. */
  readonly shareDetails: boolean;
}

interface SharedDraft {
  readonly text: string;
  readonly sources: readonly ProjectLesson[];
  readonly fault: string | null;
}

/** The share of the prompt for lessons. Among more than the ceiling, models overlook pairs and the call is dear. */
const LESSONS_SHARE = 0.7;
const MAX_LESSON_TOKENS = 30_000;
const WITHOUT_DETAILS =
  'People who may not see these projects will read it, so name no project, folder or file, and no code that only one project has.';

const ENTRY = z.object({ reasoning: reasoningField.optional(), ids: z.array(z.int()), lesson: z.string() });

/**
 * Asks the model which new lessons another project has too, as a new one or in its file: projects seldom learn the same
 * thing in the same week.
 */
export async function shareLessons(
  lessons: readonly ProjectLesson[],
  sharing: SharingModel,
  run: Run,
): Promise<Comparison> {
  const { gateway, model, shareDetails } = sharing;
  const usable = lessons.filter(({ lesson }) => shareDetails || lesson.dismissals.every(({ path }) => typeGlob(path)));
  const room = Math.min(MAX_LESSON_TOKENS, (await model.maxPromptTokens()) * LESSONS_SHARE);
  const batches = inBatches(usable, room).filter((batch) => projectsOf(batch).length > 1);
  const drafts: SharedDraft[] = [];
  const postponed: NewLesson[] = [];
  const failures = new Set<string>();
  for (const [done, batch] of batches.entries()) {
    run.progress({ kind: 'step', text: `Asking ${model.name} what the projects share`, done, total: batches.length });
    const question = { parts: prompt(batch, sharing), format: draftsFormat(batch, shareDetails, run.masker) };
    try {
      const { value } = await gateway.ask({ task: 'share-lessons', phase: 'other', model, ...question });
      drafts.push(...value);
    } catch (error) {
      if (!(error instanceof ModelError)) throw error;
      failures.add(error.message);
      // A model that cannot do this task would otherwise keep every project from its lessons for good.
      const mayPass = ['budget', 'deadline', 'unavailable'].includes(error.failure);
      if (mayPass) postponed.push(...batch.filter(isNew).map(({ lesson }) => lesson));
    }
  }
  for (const { fault, sources } of drafts.filter(({ fault }) => fault !== null)) {
    const text = `A lesson that ${projectsOf(sources).join(', ')} share stays with each, since the model's wording ${fault}.`;
    run.progress({ kind: 'warning', text });
  }
  if (postponed.length > 0) {
    const text = `Held back ${plural(postponed.length, 'lesson')} until a run can compare them across the projects.`;
    run.progress({ kind: 'warning', text });
  }
  const sound = drafts.filter(({ fault }) => fault === null);
  const shared = groupBy(sound, ({ text }) => text).map((alike) => toLesson(alike, shareDetails));
  return {
    shared: shared.sort((a, b) => projectsOf(b.sources).length - projectsOf(a.sources).length),
    postponed,
    failures: [...failures],
  };
}

export function projectsOf(lessons: readonly ProjectLesson[]): string[] {
  return [...new Set(lessons.map(({ project }) => project))];
}

function isNew({ lesson }: ProjectLesson): boolean {
  return lesson.dismissals.length > 0;
}

/** Batches in which like lessons stand together. Each new one is in one, and earlier ones fill what room is left. */
function inBatches(lessons: readonly ProjectLesson[], room: number): ProjectLesson[][] {
  const pieces = new Map(lessons.map((each) => [each, piecesOf(each.lesson.text)]));
  const likeness = (one: ProjectLesson, others: ReadonlySet<string>): number => {
    const own = [...(pieces.get(one) ?? [])];
    return own.filter((piece) => others.has(piece)).length / (own.length + others.size);
  };
  const likestFirst = (some: readonly ProjectLesson[], others: ReadonlySet<string>): ProjectLesson[] =>
    some
      .map((one) => ({ one, score: likeness(one, others) }))
      .sort((a, b) => b.score - a.score)
      .map(({ one }) => one);
  const tokensOf = (each: ProjectLesson): number => estimateTokens(describe(each, 0, 0));

  const earlier = lessons.filter((each) => !isNew(each));
  const batches: ProjectLesson[][] = [];
  let [first, ...rest] = lessons.filter(isNew);
  while (first) {
    const near = thoseThatFit(likestFirst(rest, piecesOf(first.lesson.text)), room - tokensOf(first), tokensOf);
    const batch = [first, ...near];
    const said = new Set(batch.flatMap((each) => [...(pieces.get(each) ?? [])]));
    batches.push([...batch, ...thoseThatFit(likestFirst(earlier, said), room - sumBy(batch, tokensOf), tokensOf)]);
    [first, ...rest] = rest.filter((each) => !near.includes(each));
  }
  return batches;
}

/** Every three characters in a row, which compare texts in any language. */
function piecesOf(text: string): Set<string> {
  return new Set(Array.from(text.toLowerCase().matchAll(/(?=(.{3}))/gu), ([, piece = '']) => piece));
}

/** Projects go by number, so that the model has no name to repeat. */
function describe({ lesson }: ProjectLesson, id: number, project: number): string {
  return `Lesson ${id}, of project ${project}:\n${asData('lesson', `${lesson.paths.join(', ')}: ${lesson.text}`)}`;
}

function prompt(batch: readonly ProjectLesson[], { language, shareDetails }: SharingModel): PromptPart[] {
  const text = loadPrompt('share-lessons', {
    language: languageName(language),
    longest: String(ASKED_LENGTH),
    details: shareDetails ? '' : WITHOUT_DETAILS,
    untrustedData: untrustedDataNote(),
  });
  const projects = projectsOf(batch);
  const listed = batch.map((each, index) => describe(each, index + 1, projects.indexOf(each.project) + 1));
  return [{ role: 'system', text }, userPart(listed)];
}

/** An entry that is not about several projects is left out. One whose wording is at fault is sent back once. */
function draftsFormat(
  batch: readonly ProjectLesson[],
  shareDetails: boolean,
  masker: Masker,
): AnswerFormat<SharedDraft[]> {
  const entry = ENTRY.extend({ ids: z.array(z.coerce.number()) });
  const reader = z.object({ shared: z.array(entry) }).transform(({ shared }) => {
    const taken = new Set<ProjectLesson>();
    return shared.flatMap(({ ids, lesson }): SharedDraft[] => {
      const sources = batch.filter((each, index) => ids.includes(index + 1) && !taken.has(each));
      if (projectsOf(sources).length < 2 || !sources.some(isNew)) return [];
      for (const each of sources) taken.add(each);
      const details = shareDetails ? [] : privateDetails(lesson, contributionsOf(sources));
      const leak = details.length > 0 ? `gives away a project's own names (${details.join(', ')})` : null;
      return [{ text: sanitiseInline(lesson), sources, fault: faultOfText(lesson, masker) ?? leak }];
    });
  });
  return {
    ...answerFormat(z.object({ shared: z.array(ENTRY) }), reader),
    flaw: (drafts) => drafts.flatMap(({ text, fault }) => (fault ? `"${text}" ${fault}.` : [])).join('\n') || null,
  };
}

function contributionsOf(sources: readonly ProjectLesson[]): Contribution[] {
  return groupBy(sources, ({ project }) => project).map((own) => {
    const lessons = own.map(({ lesson }) => lesson);
    const dismissals = lessons.flatMap((lesson) => lesson.dismissals);
    return {
      project: own[0].project,
      paths: [...lessons.flatMap(({ paths }) => paths), ...dismissals.map(({ path }) => path)],
      text: [...lessons.map(({ text }) => text), ...dismissals.map(({ material }) => material)].join('\n'),
    };
  });
}

function toLesson(alike: readonly [SharedDraft, ...SharedDraft[]], shareDetails: boolean): SharedLesson {
  const sources = alike.flatMap((draft) => draft.sources);
  const dismissals = sources.flatMap(({ project, lesson }) => lesson.dismissals.map((each) => ({ ...each, project })));
  const globs = shareDetails
    ? sources.filter(isNew).flatMap(({ lesson }) => lesson.paths)
    : dismissals.flatMap(({ path }) => typeGlob(path) ?? []);
  const paths = globs.includes('**') ? ['**'] : [...new Set(globs)].sort();
  return { text: alike[0].text, paths, dismissals, sources };
}
