import { pathsOf } from '../config/repository-layers.ts';
import { guidanceFor } from '../context/guidance.ts';
import { packageVersion } from '../core/package-files.ts';
import type { MemoryReport } from '../core/report.ts';
import { sha256 } from '../core/text.ts';
import type { LocalChange } from '../git/local-change.ts';
import type { ReviewSession } from '../review/session.ts';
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
const GUIDANCE_KEYS = ['guidance', 'guidelines', 'lessons', 'instructions'];

/**
 * Hashes of the settings and guidelines that hold for some paths. Asking by path lets a change grow into a folder that
 * has its own without starting afresh. They are read apart from the review, which must not notice.
 */
export async function conditionsFor(
  session: ReviewSession,
  source: LocalChange,
  paths: readonly string[],
): Promise<ReviewRecord['conditions']> {
  const settings = (await source.reader?.settings({ paths })) ?? session.settings;
  const names = session.finders.map(({ name }) => name);
  // A name leaves out a program's arguments. Without --model, a key chooses a model, which is the same as naming it.
  const model = [settings.model.length > 0 ? settings.model : names, names];
  const guidance = session.finders.length > 0 ? await guidanceFor(source, settings, paths, session.signal) : null;
  // A new release has new prompts and checks.
  const values = Object.entries({ ...settings, model, guidance, version: packageVersion() });
  const hashes = values.flatMap(([key, value]) => (WITHOUT_BEARING.has(key) ? [] : [[key, hashOf(value)]]));
  return { paths, hashes: Object.fromEntries(hashes) };
}

/** Why the recorded review cannot be continued; null if it can. */
export async function whatHasChanged(
  session: ReviewSession,
  source: LocalChange,
  { conditions: { paths, hashes: before }, patches }: ReviewRecord,
): Promise<NonNullable<MemoryReport['afresh']> | null> {
  const { hashes: today } = await conditionsFor(session, source, paths);
  const changed = Object.keys({ ...before, ...today }).filter((key) => before[key] !== today[key]);
  const settings = changed.filter((key) => !GUIDANCE_KEYS.includes(key));
  if (settings.some((key) => MODEL_KEYS.includes(key))) return { cause: 'model' };
  if (changed.length > 0) return settings.length > 0 ? { cause: 'settings', settings } : { cause: 'guidelines' };

  // An increment shows files that have left the change, and the session may not know what their folders close.
  const earlier = await source.reader?.settings({ paths: patches.flatMap(({ edits }) => pathsOf(edits)) });
  const isAllClosed = (earlier?.neverSend ?? []).every((glob) => session.settings.neverSend.includes(glob));
  return isAllClosed ? null : { cause: 'settings', settings: ['neverSend'] };
}

function hashOf(value: unknown): string {
  const plain = (_: string, part: unknown): unknown => {
    if (part instanceof Map || part instanceof Set) return [...part];
    return part instanceof RegExp ? String(part) : part;
  };
  return sha256(JSON.stringify([value], plain)).slice(0, 12);
}
