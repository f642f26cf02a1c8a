import * as z from 'zod';
import { pathMatcher } from '../config/globs.ts';
import { loadPrompt } from '../core/package-files.ts';
import { asData, estimateTokens } from '../core/text.ts';
import { type AnswerFormat, answerFormat } from '../engines/answer-format.ts';
import { ModelError, type PromptPart } from '../engines/engine.ts';
import type { Gateway } from '../engines/gateway.ts';
import type { Model } from '../engines/models.ts';
import { languageName } from '../i18n/messages.ts';
import { sanitiseInline } from '../report/sanitise.ts';
import { linesWithin, untrustedDataNote, userPart } from '../review/prompts.ts';
import type { Run } from '../run/run.ts';
import type { Masker } from '../secrets/masker.ts';
import { hasPlaceholder } from '../secrets/placeholder.ts';
import type { Dismissal } from './dismissals.ts';
import { gatherLessons, type KnownLesson, type LessonDraft, type NewLesson } from './new-lessons.ts';

/** The model that writes lessons, and the language that it writes them in. */
export interface LessonModel {
  readonly gateway: Gateway;
  readonly model: Model;
  readonly language: string;
}

export interface ProposedLessons {
  readonly lessons: readonly NewLesson[];
  /** The dismissals about which no answer came. */
  readonly unread: readonly Dismissal[];
  readonly failures: readonly string[];
}

const MAX_IN_A_BATCH = 25;
/** The shares of the prompt for dismissals and existing lessons. The instructions have the rest. */
const DISMISSALS_SHARE = 0.6;
const LESSONS_SHARE = 0.2;

export const ASKED_LENGTH = 240;
/** The limit on a lesson is above the length asked for, since models count characters badly. */
const MAX_LESSON_LENGTH = 400;

const ENTRY = z.object({
  id: z.int(),
  reasoning: z.string().optional(),
  kind: z.enum(['put-off', 'no-reason', 'one-off', 'in-a-lesson', 'lasting']),
  lesson: z.string().nullish(),
  paths: z.array(z.string()),
});

/** Asks the model for lessons. Batches go one after another, so that each is shown the lessons of those before. */
export async function proposeLessons(
  dismissals: readonly Dismissal[],
  existing: readonly KnownLesson[],
  { gateway, model, language }: LessonModel,
  run: Run,
): Promise<ProposedLessons> {
  const room = await model.maxPromptTokens();
  const batches = inBatches(dismissals, room * DISMISSALS_SHARE);
  const drafts: LessonDraft[] = [];
  const unread: Dismissal[] = [];
  const failures = new Set<string>();
  for (const [done, batch] of batches.entries()) {
    run.progress({ kind: 'step', text: `Asking ${model.name} for lessons`, done, total: batches.length });
    const known = [...existing, ...gatherLessons(drafts, existing)];
    const parts = prompt(batch, known, room, languageName(language), run.masker);
    const format = draftsFormat(batch, known, run.masker);
    try {
      const { value } = await gateway.ask({ task: 'learn', phase: 'other', model, parts, format });
      drafts.push(...value);
    } catch (error) {
      if (!(error instanceof ModelError)) throw error;
      unread.push(...batch);
      failures.add(error.message);
    }
  }
  return { lessons: gatherLessons(drafts, existing), unread, failures: [...failures] };
}

/** Batches in order of path, since findings in neighbouring files tend to be dismissed for the same reason. */
function inBatches(dismissals: readonly Dismissal[], maxTokens: number): Dismissal[][] {
  const batches: Dismissal[][] = [];
  let used = 0;
  for (const dismissal of dismissals.toSorted((a, b) => a.path.localeCompare(b.path, 'en') || a.number - b.number)) {
    const tokens = estimateTokens(dismissal.material);
    const batch = batches.at(-1);
    const fits = batch !== undefined && batch.length < MAX_IN_A_BATCH && used + tokens <= maxTokens;
    if (fits) batch.push(dismissal);
    else batches.push([dismissal]);
    used = fits ? used + tokens : tokens;
  }
  return batches;
}

function prompt(
  batch: readonly Dismissal[],
  known: readonly KnownLesson[],
  room: number,
  language: string,
  masker: Masker,
): PromptPart[] {
  const text = loadPrompt('learn', { language, longest: String(ASKED_LENGTH), untrustedData: untrustedDataNote() });
  const lines = known.map((lesson) => masker.mask(`${lesson.paths.join(', ')}: ${lesson.text}`));
  const material = userPart([
    lines.length > 0 ? `## Existing lessons\n\n${asData('lessons', linesWithin(lines, room * LESSONS_SHARE))}` : '',
    ...batch.map((dismissal, index) => `## Dismissal ${index + 1}\n\n${dismissal.material}`),
  ]);
  return [{ role: 'system', text }, material];
}

/**
 * The answer has one entry for each dismissal: asked for lessons with their threads, a small model cites every thread
 * for each. An unusable entry is sent back, since dropping it would look like nothing to learn.
 */
function draftsFormat(
  batch: readonly Dismissal[],
  known: readonly KnownLesson[],
  masker: Masker,
): AnswerFormat<LessonDraft[]> {
  const matchers = known.map(({ paths }) => pathMatcher(paths));
  const hasLesson = ({ path }: Dismissal): boolean => matchers.some((matches) => matches(path));
  const kind = batch.some(hasLesson) ? ENTRY.shape.kind : ENTRY.shape.kind.exclude(['in-a-lesson']);
  const entry = ENTRY.extend({ id: z.coerce.number(), paths: ENTRY.shape.paths.catch([]) });
  const reader = z.object({ dismissals: z.array(entry) }).transform(({ dismissals: entries }, context) =>
    batch.flatMap((dismissal, index) => {
      const found = entries.find(({ id }) => id === index + 1);
      const fault = found ? faultOf(found, hasLesson(dismissal), masker) : 'has no entry';
      if (fault) context.addIssue(`Dismissal ${index + 1} ${fault}.`);
      return found?.kind === 'lasting'
        ? [{ dismissal, text: sanitiseInline(found.lesson ?? ''), globs: found.paths }]
        : [];
    }),
  );
  return answerFormat(z.object({ dismissals: z.array(ENTRY.extend({ kind })) }), reader);
}

function faultOf({ kind, lesson }: z.output<typeof ENTRY>, hasLesson: boolean, masker: Masker): string | null {
  if (kind === 'in-a-lesson' && !hasLesson) return 'is in-a-lesson, but no existing lesson is for its file';
  return kind === 'lasting' ? faultOfText(lesson ?? '', masker) : null;
}

export function faultOfText(lesson: string, masker: Masker): string | null {
  if (!/\p{L}/u.test(lesson)) return 'has no lesson';
  if (lesson.length > MAX_LESSON_LENGTH) return `has a lesson of more than ${ASKED_LENGTH} characters`;
  return hasPlaceholder(masker.mask(lesson)) ? 'has a secret or its placeholder in its lesson' : null;
}
