import { createScreen, INDENT, paragraph, type Screen } from '../../report/terminal/screen.ts';
import { problemLines } from '../data-gaps.ts';
import type { Figures } from '../figures.ts';
import type { StatsReport } from '../report.ts';
import { aboutClassification, aboutWindow, byProject, describePeriods, subjectOf, VERDICTS } from './overview.ts';
import type { Section } from './section.ts';
import { figureSections } from './sections.ts';
import { terminalTable } from './terminal-table.ts';

export interface TerminalStyle {
  readonly colour: boolean;
  readonly columns: number;
  readonly perProject: boolean;
}

/** Problems come last, where they are still on the screen when the command ends. */
export function statsTerminal(report: StatsReport, style: TerminalStyle): string {
  const screen = createScreen(style, 'en');
  const { bold, dim, yellow, red } = screen.colours;
  const { outcome } = report;
  const problems = problemLines(report.problems).flatMap((line) => paragraph(line, screen, `${INDENT}${yellow('!')} `));
  const blocks = [
    [
      ...paragraph(`Secondlook statistics: ${subjectOf(report)}`, screen, '', bold),
      ...paragraph(describePeriods(report), screen, '', dim),
    ],
    ...(outcome === 'failed'
      ? []
      : [
          ...body(report, style, screen),
          ...[aboutWindow, aboutClassification].map((note) => paragraph(note(report), screen)),
        ]),
    problems.length > 0 ? [bold('Problems'), ...problems] : [],
    outcome === 'complete' ? [] : paragraph(VERDICTS[outcome], screen, '', (line) => bold(red(line))),
  ];
  return `${blocks
    .map((lines) => lines.join('\n'))
    .filter(Boolean)
    .join('\n\n')}\n`;
}

function body(report: StatsReport, { perProject }: TerminalStyle, screen: Screen): string[][] {
  const { bold, cyan } = screen.colours;
  const details = (figures: Figures): string[][] => figureSections(figures).map((each) => section(each, screen));
  const part = (name: string, figures: Figures): string[][] => [
    paragraph(name, screen, cyan('━━ '), (line) => bold(cyan(line))),
    ...details(figures),
  ];
  if (report.projects.length === 1) return details(report.total);
  return [
    section(byProject(report), screen),
    ...part('In total', report.total),
    ...report.projects.flatMap(({ name, figures }) => (perProject && figures ? part(name, figures) : [])),
  ];
}

function section({ heading, tables, notes }: Section, screen: Screen): string[] {
  const { bold, dim, isColorSupported } = screen.colours;
  return [
    ...paragraph(heading, screen, '', bold),
    ...tables.flatMap((table) => terminalTable(table, screen)),
    // With no colour to set them apart, notes would read as more rows.
    ...(tables.length > 0 && notes.some(Boolean) && !isColorSupported ? [''] : []),
    ...notes.filter(Boolean).flatMap((note) => paragraph(note, screen, INDENT, dim)),
  ];
}
