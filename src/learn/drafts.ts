import * as z from 'zod';
import { pathMatcher } from '../config/globs.ts';
import { type AnswerFormat, answerFormat } from '../engines/answer-format.ts';
import { sanitiseInline } from '../report/sanitise.ts';
import type { Masker } from '../secrets/masker.ts';
import { hasPlaceholder } from '../secrets/placeholder.ts';
import type { Dismissal } from './dismissals.ts';
import type { KnownLesson } from './new-lessons.ts';

/** What the model made of one dismissal. `globs` are not checked yet. */
export interface Draft {
  readonly dismissal: Dismissal;
  readonly text: string;
  readonly globs: readonly string[];
}

export const ASKED_LENGTH = 240;
/** Models count characters badly. */
const MAX_LESSON_LENGTH = 400;

const ENTRY = z.object({
  id: z.int(),
  reasoning: z.string().optional(),
  kind: z.enum(['put-off', 'no-reason', 'one-off', 'in-a-lesson', 'lasting']),
  lesson: z.string().nullish(),
  paths: z.array(z.string()),
});

/**
 * One entry for each dismissal: asked for lessons with their threads, a small model cites every thread for each. What
 * cannot be used is sent back, since dropping it would look like nothing to learn.
 */
export function draftsFormat(
  batch: readonly Dismissal[],
  known: readonly KnownLesson[],
  masker: Masker,
): AnswerFormat<Draft[]> {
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
  if (kind !== 'lasting') return null;
  if (!lesson || !/\p{L}/u.test(lesson)) return 'is lasting, but has no lesson';
  if (lesson.length > MAX_LESSON_LENGTH) return `has a lesson of more than ${ASKED_LENGTH} characters`;
  return hasPlaceholder(masker.mask(lesson)) ? 'has a secret or its placeholder in its lesson' : null;
}
