import type { OptionValues } from '../config/options.ts';
import { isIncomplete, type Report } from '../core/report.ts';
import { plural } from '../i18n/format.ts';
import { hasOpenFinding, notesOf } from '../report/digest.ts';
import type { RESULT_OPTIONS } from './options.ts';
import { type CommandScope, EXIT } from './run-command.ts';

/** Logs how the run ended, for when the result goes to a file or a program. */
export function logOutcome(report: Report, scope: CommandScope): void {
  const { outcome, reason, findings } = report;
  const notes = notesOf(report).length;
  const count = plural(findings.length, 'open finding') + (notes > 0 ? `, ${plural(notes, 'note')}` : '');
  const kind = isIncomplete({ outcome }) ? 'warning' : 'note';
  scope.progress({ kind, text: `Outcome: ${outcome}, ${count}${reason === null ? '' : `. ${reason}`}` });
}

export function exitCode(report: Report, { failOn, exitZero }: OptionValues<typeof RESULT_OPTIONS>): number {
  if (isIncomplete(report) && !exitZero) return EXIT.failed;
  return failOn && hasOpenFinding(report, failOn) ? EXIT.findings : EXIT.ok;
}
