import type { Settings } from '../config/settings.ts';
import { loadPrompt } from '../core/package-files.ts';
import type { RunScope } from '../core/run-scope.ts';
import { asData, estimateTokens } from '../core/text.ts';
import { ModelError, type PromptPart } from '../engines/engine.ts';
import type { Gateway } from '../engines/gateway.ts';
import type { Model } from '../engines/models.ts';
import { languageName } from '../i18n/messages.ts';
import { linesWithin, untrustedDataNote, userPart } from '../review/prompt-parts.ts';
import type { Masker } from '../secrets/masker.ts';
import type { Dismissal } from './dismissals.ts';
import { ASKED_LENGTH, type Draft, draftsFormat } from './drafts.ts';
import { gatherLessons, type KnownLesson, type NewLesson } from './new-lessons.ts';

export interface Teacher {
  readonly gateway: Gateway;
  readonly model: Model;
  readonly settings: Settings;
  readonly masker: Masker;
  readonly scope: RunScope;
}

export interface Proposal {
  readonly lessons: readonly NewLesson[];
  /** The dismissals about which no answer came. */
  readonly unread: readonly Dismissal[];
  readonly failures: readonly string[];
}

const MAX_IN_A_BATCH = 25;
/** Of the prompt. The instructions and the existing lessons have the rest. */
const DISMISSALS_SHARE = 0.6;
const LESSONS_SHARE = 0.2;

/** Batches go one after another, so that each is shown the lessons of those before. */
export async function proposeLessons(
  dismissals: readonly Dismissal[],
  existing: readonly KnownLesson[],
  teacher: Teacher,
): Promise<Proposal> {
  const { gateway, model, masker, scope } = teacher;
  const room = await model.maxPromptTokens();
  const batches = inBatches(dismissals, room * DISMISSALS_SHARE);
  const drafts: Draft[] = [];
  const unread: Dismissal[] = [];
  const failures = new Set<string>();
  for (const [done, batch] of batches.entries()) {
    scope.progress({ kind: 'step', text: `Asking ${model.name} for lessons`, done, total: batches.length });
    const known = [...existing, ...gatherLessons(drafts, existing)];
    const parts = prompt(batch, known, room, teacher);
    const format = draftsFormat(batch, known, masker);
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

/** By path, since neighbours tend to be dismissed for the same reason. */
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
  teacher: Teacher,
): PromptPart[] {
  const language = languageName(teacher.settings.language);
  const text = loadPrompt('learn', { language, longest: String(ASKED_LENGTH), untrustedData: untrustedDataNote() });
  const lines = known.map((lesson) => teacher.masker.mask(`${lesson.paths.join(', ')}: ${lesson.text}`));
  const material = userPart([
    lines.length > 0 ? `## Existing lessons\n\n${asData('lessons', linesWithin(lines, room * LESSONS_SHARE))}` : '',
    ...batch.map((dismissal, index) => `## Dismissal ${index + 1}\n\n${dismissal.material}`),
  ]);
  return [{ role: 'system', text }, material];
}
