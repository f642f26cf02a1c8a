import { groupBy } from '../core/collections.ts';
import { type FailureReason, type FileReport, isIncomplete, type Opinion, type Report } from '../core/report.ts';
import { shorten } from '../core/text.ts';
import type { ModelError } from '../engines/engine.ts';
import { messagesFor } from '../i18n/messages.ts';
import type { FinderResult } from './find.ts';
import type { ModelReview } from './review.ts';

type Ending = Pick<Report, 'outcome' | 'reason'>;

const MAX_SUMMARY_PARTS = 5;
const MAX_SUMMARY_LENGTH = 1500;

/** A file counts as reviewed once one model has read all of it and its findings have been verified. */
export function fileOutcome(path: string, { readings, unverified }: ModelReview): FileReport {
  const own = readings.filter((reading) => reading.paths.includes(path));
  const failed = own.filter((reading) => reading.error !== null);
  const isRead = own.some(({ finder }) => !failed.some((reading) => reading.finder === finder));
  const error = isRead ? unverified.get(path) : failed[0]?.error;
  return error ? { path, status: 'failed', reason: failureReason(error) } : { path, status: 'reviewed', reason: null };
}

function failureReason({ failure }: ModelError): FailureReason {
  return failure === 'budget' || failure === 'deadline' ? failure : 'model-error';
}

export function runOutcome({ readings, unverified }: ModelReview): Ending {
  const errors = [...readings.flatMap((reading) => reading.error ?? []), ...unverified.values()];
  if (errors.length === 0) return { outcome: 'complete', reason: null };
  const outcome = readings.some((reading) => reading.error === null) ? 'partial' : 'failed';
  return { outcome, reason: describeErrors(errors) };
}

/** A changed source file that could not be read leaves the review partial, whatever else was done. */
export function withUnreadable(ending: Ending, files: readonly FileReport[], language: string): Ending {
  if (isIncomplete(ending) || !files.some(({ status }) => status === 'failed')) return ending;
  const reason = [ending.reason, messagesFor(language).unreadableFiles].filter(Boolean).join(' · ');
  return { outcome: 'partial', reason };
}

/** Whether such files are all that keeps the review from being whole, so that running it again cannot help. */
export function lacksOnlyUnreadable({ reason, language }: Report): boolean {
  return reason?.endsWith(messagesFor(language).unreadableFiles) ?? false;
}

export function opinions(readings: readonly FinderResult[]): Opinion[] {
  return groupBy(readings, ({ finder }) => finder).map((own) => {
    const [{ finder }] = own;
    const summaries = [...new Set(own.map((reading) => reading.summary).filter(Boolean))];
    const errors = own.flatMap((reading) => reading.error ?? []);
    return {
      model: finder.name,
      summary: shorten(summaries.slice(0, MAX_SUMMARY_PARTS).join(' '), MAX_SUMMARY_LENGTH),
      error: errors.length > 0 ? describeErrors(errors) : null,
    };
  });
}

const MAX_ERRORS_TOLD = 3;

function describeErrors(errors: readonly ModelError[]): string {
  // Shards that hit one limit differ only in their numbers.
  const distinct = new Map(errors.map(({ message }) => [message.replace(/[\d,.]+/g, ''), message]));
  return [...distinct.values()].slice(0, MAX_ERRORS_TOLD).join(' · ');
}
