import type { Report } from '../core/report.ts';
import type { FormatOptions } from './terminal/terminal-report.ts';
import { logSafeJson } from './terminal-text.ts';

type ReportFormat = 'terminal' | 'markdown' | 'json' | 'sarif' | 'codequality' | 'lines';

interface ReportOptions extends FormatOptions {
  /** For `lines`: a file's path from the working folder, given its path in the repository. */
  readonly locate?: (path: string) => string;
}

/**
 * A report in one format, which loads on demand. The text ends with a newline and is safe for a terminal or a CI log.
 */
export async function formatReport(report: Report, format: ReportFormat, options: ReportOptions): Promise<string> {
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
    case 'lines':
      return (await import('./problem-lines.ts')).problemLines(report, options.locate);
  }
}
