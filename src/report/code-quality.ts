import { isIncomplete, type Report } from '../core/report.ts';
import type { Severity } from '../core/severity.ts';
import { sha256 } from '../core/text.ts';
import { messagesFor } from '../i18n/messages.ts';
import { reasonLines } from '../i18n/reasons.ts';

interface CodeQualityIssue {
  readonly description: string;
  readonly check_name: string;
  readonly fingerprint: string;
  readonly severity: Severity;
  readonly location: { readonly path: string; readonly lines: { readonly begin: number; readonly end?: number } };
}

/** GitLab's Code Quality report. */
export function toCodeQuality(report: Report): CodeQualityIssue[] {
  const issues = report.findings.map(
    (finding): CodeQualityIssue => ({
      description: finding.title,
      check_name: `secondlook/${finding.category}`,
      fingerprint: finding.id,
      severity: finding.severity,
      location: { path: finding.path, lines: { begin: finding.startLine, end: finding.endLine } },
    }),
  );
  return isIncomplete(report) ? [incompleteReview(report), ...issues] : issues;
}

/** An issue that stands for the outcome, which the format has no place for. GitLab shows an empty list as clean. */
function incompleteReview(report: Report): CodeQualityIssue {
  const words = messagesFor(report.language);
  const outcome = report.outcome === 'failed' ? words.failed : words.partial;
  const file = report.files.find(({ status }) => status === 'failed') ?? report.files[0];
  return {
    description: ['Secondlook', outcome, reasonLines(report, words).join(' ')].filter(Boolean).join(': '),
    check_name: 'secondlook/incomplete-review',
    // GitLab hides an issue whose fingerprint the target branch's report also has.
    fingerprint: sha256('incomplete-review', report.head ?? '').slice(0, 12),
    severity: 'major',
    location: { path: file?.path ?? '.gitlab-ci.yml', lines: { begin: 1 } },
  };
}
