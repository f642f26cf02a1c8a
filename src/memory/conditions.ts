import { createCodeContext } from '../context/code-context.ts';
import { comparable } from '../core/finding.ts';
import { packageVersion } from '../core/package-files.ts';
import type { MemoryReport } from '../core/report.ts';
import type { OpenChange } from '../core/snapshot.ts';
import { sha256 } from '../core/text.ts';
import type { ReviewSession } from '../review/session.ts';
import { createMasker } from '../secrets/masker.ts';
import type { ReviewRecord } from './record.ts';

// A review can be continued only under the conditions that it was made under.

/** The settings that change no finding. Any other does, so that a new setting errs toward reviewing again. */
const WITHOUT_BEARING = new Set(
  `notices guide maxComments cache cacheDir cacheSizeMb trace prices passEnv fallbackModel caFile
  concurrency tokenBudget maxCost timeout idleTimeout contextWindow maxOutputTokens fetchBudgetMb maxFiles maxChangedLines
  forge forgeUrl botAccounts lockTimeout maxThreads maxPrCost maxPrTokens resolveOnPost authorLanguages trustedUsers
  skipTargetBranches skipAuthors skipLabels onlyLabels tickets ticketProjects restrictedTickets jiraUrl jiraProjects
  maxDailyCost maxMonthlyCost maxDailyTokens maxMonthlyTokens`.split(/\s+/),
);
const MODEL_KEYS = ['model', 'verifyModel', 'baseUrl'];
const GUIDANCE_KEYS = ['guidelines', 'lessons', 'instructions'];

export function settingsHashes({ settings, finders }: ReviewSession): ReviewRecord['settings'] {
  // Without --model, a key in the environment chooses one. A new release has new prompts and checks.
  const model = [settings.model, finders.map(({ name }) => name)];
  const values = Object.entries({ ...settings, model, version: packageVersion() });
  return Object.fromEntries(values.flatMap(([key, value]) => (WITHOUT_BEARING.has(key) ? [] : [[key, hashOf(value)]])));
}

/** A hash of the guidelines and lessons for some paths. They are read apart from the review, which must not notice. */
export async function guidanceHash(
  { settings, signal, finders }: ReviewSession,
  source: OpenChange,
  paths: readonly string[],
): Promise<string> {
  if (finders.length === 0) return '';
  const withoutCode = { ...source, change: { ...source.change, files: [] } };
  const context = createCodeContext(withoutCode, settings, createMasker({}), [], signal);
  const [guidelines, lessons] = await Promise.all([context.guidelines(paths), context.lessons(paths)]);
  return hashOf([
    guidelines.map(({ path, scope, wholeText }) => [path, scope, comparable(wholeText)]),
    lessons.map(({ paths: globs, text }) => [globs, comparable(text)]),
  ]);
}

/** Why the recorded review cannot be continued; null if it can. */
export async function whatHasChanged(
  session: ReviewSession,
  source: OpenChange,
  { settings: before, guidance }: ReviewRecord,
): Promise<NonNullable<MemoryReport['afresh']> | null> {
  const today = settingsHashes(session);
  const settings = Object.keys({ ...before, ...today }).filter((key) => before[key] !== today[key]);
  if (settings.some((key) => MODEL_KEYS.includes(key))) return { cause: 'model' };
  if (settings.some((key) => !GUIDANCE_KEYS.includes(key))) return { cause: 'settings', settings };
  const isSame = settings.length === 0 && guidance.hash === (await guidanceHash(session, source, guidance.paths));
  return isSame ? null : { cause: 'guidelines' };
}

function hashOf(value: unknown): string {
  const plain = (_: string, part: unknown): unknown => {
    if (part instanceof Map || part instanceof Set) return [...part];
    return part instanceof RegExp ? String(part) : part;
  };
  return sha256(JSON.stringify([value], plain)).slice(0, 12);
}
