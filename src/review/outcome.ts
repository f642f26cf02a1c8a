import { settingsAt } from '../config/resolve.ts';
import type { Settings } from '../config/settings.ts';
import { groupBy } from '../core/collections.ts';
import { reasonOf } from '../core/errors.ts';
import type { Reason } from '../core/reason.ts';
import { COMPLETE, type FileReport, isIncomplete, type Opinion, type Report, type RunEnding } from '../core/report.ts';
import { shorten } from '../core/text.ts';
import type { ModelError } from '../engines/engine.ts';
import { joinReasons, reasonText, runEnding } from '../i18n/reasons.ts';
import type { FinderResult } from './find.ts';
import type { FileSelection } from './select-files.ts';
import type { ReviewSession } from './session.ts';

/** How the models' calls went. */
export interface ModelWork {
  readonly results: readonly FinderResult[];
  /** The paths with a finding that nobody could verify, and why. */
  readonly unverified: ReadonlyMap<string, ModelError>;
}

/** How a review ends. */
export function outcomeOf(
  session: ReviewSession,
  files: FileSelection,
  work: ModelWork,
  findingCount: number,
): RunEnding {
  const { language } = session.settings;
  const ending = whyNoModelRead(session, files, findingCount) ?? modelOutcome(work, language);
  return withUnreadable(ending, files.rest, language);
}

function whyNoModelRead(
  { change, finders, settings: { language } }: ReviewSession,
  files: FileSelection,
  findingCount: number,
): RunEnding | null {
  if (change.files.length + files.toRead.length === 0) return runEnding('skipped', [{ code: 'no-changes' }], language);
  if (finders.length === 0) return runEnding('checks-only', [{ code: 'no-model' }], language);
  const isAllLeftOut = files.toRead.length === 0 && files.rest.every(({ status }) => status === 'skipped');
  if (!isAllLeftOut) return null;
  return runEnding(findingCount > 0 ? 'checks-only' : 'skipped', [{ code: 'all-left-out' }], language);
}

function modelOutcome({ results, unverified }: ModelWork, language: string): RunEnding {
  const errors = [...results.flatMap(({ error }) => error ?? []), ...unverified.values()];
  if (errors.length === 0) return COMPLETE;
  const outcome = results.some(({ error, proposals }) => error === null || proposals.length > 0) ? 'partial' : 'failed';
  return runEnding(outcome, distinctReasons(errors), language);
}

/** A changed source file that could not be read leaves the review partial, whatever else was done. */
export function withUnreadable(ending: RunEnding, files: readonly FileReport[], language: string): RunEnding {
  if (isIncomplete(ending) || !files.some(({ status }) => status === 'failed')) return ending;
  return runEnding('partial', [...ending.reasons, { code: 'unreadable-files' }], language);
}

/** The ending of a run in which more than the review may have failed, such as a follow-up or a write. */
export function withFailures(ending: RunEnding, kinds: ReadonlyArray<readonly Reason[]>, language: string): RunEnding {
  if (kinds.flat().length === 0) return ending;
  const distinct = (reasons: readonly Reason[]): Reason[] =>
    groupBy(reasons, (it) => reasonText(it)).map(([first]) => first);
  // Each kind is cut apart, so that failed threads cannot crowd out a write that was lost.
  const told = kinds.flatMap((reasons) => distinct(reasons).slice(0, MAX_ERRORS_TOLD));
  const reasons = distinct([...(isIncomplete(ending) ? ending.reasons : []), ...told]);
  return runEnding(ending.outcome === 'failed' ? 'failed' : 'partial', reasons, language);
}

/** Whether unreadable files are all that keeps the review from being whole, so that running it again cannot help. */
export function lacksOnlyUnreadable({ reasons }: Report): boolean {
  return reasons?.at(-1)?.code === 'unreadable-files';
}

/** A file counts as reviewed once one model has read all of it and its findings have been verified. */
export function fileOutcome({ finders }: ReviewSession, path: string, { results, unverified }: ModelWork): FileReport {
  if (finders.length === 0) return { path, status: 'skipped', reason: 'no-model' };
  const own = results.filter(({ paths }) => paths.includes(path));
  const failed = own.filter(({ error }) => error !== null);
  const isRead = own.some(({ finder }) => !failed.some((result) => result.finder === finder));
  const error = isRead ? unverified.get(path) : failed[0]?.error;
  if (!error) return { path, status: 'reviewed', reason: null };
  const { failure } = error;
  return { path, status: 'failed', reason: failure === 'budget' || failure === 'deadline' ? failure : 'model-error' };
}

const MAX_SUMMARY_PARTS = 5;
const MAX_SUMMARY_LENGTH = 1500;

export function opinionsOf(results: readonly FinderResult[]): Opinion[] {
  return groupBy(results, ({ finder }) => finder).map((own) => {
    const [{ finder }] = own;
    const summaries = [...new Set(own.map(({ summary }) => summary).filter(Boolean))];
    const reasons = distinctReasons(own.flatMap(({ error }) => error ?? []));
    return {
      model: finder.name,
      summary: shorten(summaries.slice(0, MAX_SUMMARY_PARTS).join(' '), MAX_SUMMARY_LENGTH),
      error: joinReasons(reasons, 'en'),
      reasons,
    };
  });
}

const MAX_ERRORS_TOLD = 3;

function distinctReasons(errors: readonly ModelError[]): Reason[] {
  // Shards that hit one limit differ only in their numbers.
  const distinct = new Map(errors.map((error) => [error.message.replace(/[\d,.]+/g, ''), reasonOf(error)]));
  return [...distinct.values()].slice(0, MAX_ERRORS_TOLD);
}

/** The report's confidence cuts: the root's, and those of the folders that these findings are in. */
export function confidenceCuts(
  settings: Settings,
  dropped: ReadonlyArray<{ readonly path: string }>,
): Pick<Report, 'minConfidence' | 'minConfidenceByPath'> {
  const { minConfidence } = settings;
  const others = dropped
    .map(({ path }) => [path, settingsAt(settings, path).minConfidence] as const)
    .filter(([, cut]) => cut !== minConfidence);
  return { minConfidence, ...(others.length > 0 && { minConfidenceByPath: Object.fromEntries(others) }) };
}
