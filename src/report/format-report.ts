import type { Report } from '../core/report.ts';
import type { FormatOptions } from './terminal/terminal-report.ts';
import { logSafeJson } from './terminal-text.ts';

type ReportFormat = 'terminal' | 'markdown' | 'json' | 'sarif' | 'codequality';

/**
 * A report in one format, which loads on demand. The text ends with a newline and is safe for a terminal or a CI log.
 */
export async function formatReport(report: Report, format: ReportFormat, options: FormatOptions): Promise<string> {
  switch (format) {
    case 'terminal':
      return (await import('./terminal/terminal-report.ts')).terminalReport(report, options);
    case 'markdown':
      return (await import('./markdown-report.ts')).markdownReport(report);
    case 'json':
      return logSafeJson(report);
    case 'sarif':
      return logSafeJson((await import('./sarif.ts')).toSarif(report));
    case 'codequality':
      return logSafeJson((await import('./code-quality.ts')).toCodeQuality(report));
  }
}
