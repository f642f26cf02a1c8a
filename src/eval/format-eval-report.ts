import stringWidth from 'fast-string-width';
import { wrapAnsi } from 'fast-wrap-ansi';
import picocolors from 'picocolors';
import { sanitiseInline } from '../report/sanitise.ts';
import { logSafeJson, terminalSafe } from '../report/terminal-text.ts';
import type { EvalReport } from './eval-report.ts';
import { reportSections, type Section } from './report-sections.ts';

export const EVAL_FORMATS = ['terminal', 'markdown', 'json'] as const;

interface Style {
  readonly colour: boolean;
  readonly columns: number;
}

export function formatEvalReport(report: EvalReport, format: (typeof EVAL_FORMATS)[number], style: Style): string {
  if (format === 'json') return `${logSafeJson(report).trimEnd()}\n`;
  const sections = reportSections(report);
  const blocks = sections.flatMap((section) => (format === 'markdown' ? markdown(section) : terminal(section, style)));
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}

function markdown({ heading, table = [], items = [], notes = [] }: Section): string[] {
  const [header, ...rows] = table.map((row) => row.map(sanitiseInline));
  const lines = header ? [header, header.map(() => '---'), ...rows] : [];
  return [
    `## ${sanitiseInline(heading)}`,
    lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n'),
    items.map(({ label, text }) => `- **${sanitiseInline(label)}**: ${sanitiseInline(text)}`).join('\n'),
    ...notes.map(sanitiseInline),
  ];
}

function terminal({ heading, table = [], items = [], notes = [] }: Section, { colour, columns }: Style): string[] {
  const { bold, dim } = picocolors.createColors(colour);
  const line = (text: string): string => terminalSafe(text.replace(/\s+/g, ' '));
  // Wrapping can bring a CI runner's command to the start of a line, so it comes first.
  const wrapped = (text: string, indent: string): string =>
    terminalSafe(wrapAnsi(line(text), Math.max(20, columns - indent.length), { hard: true })).replace(/^/gm, indent);
  const rows = table.map((row) => row.map(line));
  const width = (column: number): number => Math.max(...rows.map((row) => stringWidth(row[column] ?? '')));
  const aligned = rows.map((row) =>
    row
      .map((cell, column) => cell + ' '.repeat(width(column) - stringWidth(cell)))
      .join('   ')
      .trimEnd(),
  );
  return [
    bold(line(heading)),
    aligned.map((row, index) => `  ${index === 0 ? bold(row) : row}`).join('\n'),
    items.map(({ label, text }) => `${wrapped(label, '  ')}\n${dim(wrapped(text, '    '))}`).join('\n'),
    notes.map((note) => wrapped(note, '  ')).join('\n'),
  ];
}
