import { isIncomplete, type Report } from '../core/report.ts';
import type { Severity } from '../core/severity.ts';
import { spellOut } from '../core/text.ts';
import { messagesFor } from '../i18n/messages.ts';
import { reasonLines } from '../i18n/reasons.ts';
import { bySeverity, headline } from './digest.ts';
import { terminalSafe } from './terminal-text.ts';

/** `path:line: severity: title` for each place of an open finding. `locate` gives the path at which an editor finds a file. */
export function problemLines(report: Report, locate: (path: string) => string = String): string {
  const words = messagesFor(report.language);
  const line = (path: string, number: number, severity: Severity, text: string): string =>
    `${terminalSafe(`${shownPath(path)}:${Math.max(number, 1)}: ${severity}: ${text.replace(/[\s\u0085]+/g, ' ').trim()}`)}\n`;
  const lines = bySeverity(report.findings).flatMap(({ severity, title, alsoAt, ...first }) =>
    [first, ...alsoAt].map(({ path, side, startLine }) =>
      line(locate(path), startLine, severity, side === 'old' ? words.removed(title) : title),
    ),
  );
  if (!isIncomplete(report) && report.outcome !== 'checks-only') return lines.join('');

  // An editor shows an empty list as clean, and drops a line that names no place.
  const file = report.files.find(({ status, reason }) => status === 'failed' || reason === 'no-model');
  const text = [
    'Secondlook',
    headline({ ...report, findings: [], dropped: [] }, words),
    ...(isIncomplete(report) ? reasonLines(report, words) : []),
  ];
  const outcome = line(file ? locate(file.path) : '.', 1, isIncomplete(report) ? 'major' : 'info', text.join(': '));
  return outcome + lines.join('');
}

/** Keeps the path on its line, and keeps an editor from trimming or expanding its start. */
function shownPath(path: string): string {
  return path.replace(/^[\s~$:-]/, './$&').replace(/[^\P{Cc}\t]|[\u2028\u2029]/gu, spellOut);
}
