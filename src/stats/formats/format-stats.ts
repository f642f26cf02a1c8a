import { logSafeJson } from '../../report/terminal-text.ts';
import type { StatsReport } from '../report.ts';
import { type CsvRows, statsCsv } from './csv.ts';
import { statsPage } from './html-page.ts';
import { statsMarkdown, statsTerminal, type TerminalStyle } from './text.ts';

export type StatsFormat = 'terminal' | 'markdown' | 'json' | 'csv' | 'html';

export async function formatStats(
  report: StatsReport,
  format: StatsFormat,
  style: TerminalStyle & { readonly rows: CsvRows },
): Promise<string> {
  switch (format) {
    case 'markdown':
      return statsMarkdown(report, style.sort);
    case 'json':
      return logSafeJson(report);
    case 'csv':
      return statsCsv(report, style.rows);
    case 'html':
      return statsPage(report, style.sort);
    case 'terminal':
      return statsTerminal(report, style);
  }
}
