import { type ReviewOptions, TARGET_OPTIONS } from './app/review-options.ts';
import { runReview } from './app/run-review.ts';
import { withoutUnsetMacros } from './ci/variables.ts';
import { readLayers } from './config/load.ts';
import type { Report } from './core/report.ts';
import type { RunScope } from './core/run-scope.ts';

export type { ReviewOptions } from './app/review-options.ts';
export type { Side } from './core/change.ts';
export type { Category, DroppedFinding, DropReason, Finding } from './core/finding.ts';
export type { Guide } from './core/guide.ts';
export type { FailedCheck, Requirement, TicketReport } from './core/purpose.ts';
export type { Reason } from './core/reason.ts';
export type { FileReport, Outcome, Report, ReportedFinding, Usage } from './core/report.ts';
export type { ProgressEvent } from './core/run-scope.ts';
export type { Severity } from './core/severity.ts';

/**
 * Does what `secondlook review` does and returns its JSON report. Wrong usage or configuration rejects with an error
 * named `UsageError`; a failure of git, the forge or a model is a report whose outcome is `partial` or `failed`.
 */
export async function review(options: ReviewOptions = {}): Promise<Report> {
  const {
    env = process.env,
    cwd = process.cwd(),
    signal = new AbortController().signal,
    onProgress,
    url,
    ...rest
  } = options;
  const scope: RunScope = { env: withoutUnsetMacros(env), cwd, signal, progress: (event) => onProgress?.(event) };
  const entries = Object.entries(rest);
  const target = Object.fromEntries(entries.filter(([key]) => key in TARGET_OPTIONS));
  const settings = Object.fromEntries(entries.filter(([key]) => !(key in TARGET_OPTIONS)));
  return (await runReview({ ...target, url }, await readLayers(settings, scope), scope)).report;
}
