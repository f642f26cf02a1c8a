import { link, paragraphs } from '../../report/markdown.ts';
import { sanitiseInline } from '../../report/sanitise.ts';
import { problemLines } from '../data-gaps.ts';
import type { StatsReport } from '../report.ts';
import { aboutClassification, aboutWindow, byProject, describePeriods, subjectOf, VERDICTS } from './overview.ts';
import type { Section, Table } from './section.ts';
import { figureSections } from './sections.ts';

export function statsMarkdown(report: StatsReport): string {
  const { outcome, projects, total } = report;
  const problems = problemLines(report.problems).map((line) => `- ${sanitiseInline(line)}`);
  const body =
    projects.length === 1
      ? figureSections(total).map((each) => section(each, '##'))
      : [
          section(byProject(report), '##'),
          '## In total',
          ...figureSections(total).map((each) => section(each, '###')),
          ...projects.flatMap(({ name, url, figures }) =>
            figures
              ? [
                  `## ${link(sanitiseInline(name), url)}`,
                  ...figureSections(figures).map((each) => section(each, '###')),
                ]
              : [],
          ),
        ];
  return `${paragraphs([
    `# Secondlook statistics: ${sanitiseInline(subjectOf(report))}`,
    `${describePeriods(report)}.`,
    outcome !== 'complete' && `**${VERDICTS[outcome]}**`,
    ...(outcome === 'failed' ? [] : [...body, aboutWindow(report), sanitiseInline(aboutClassification(report))]),
    problems.length > 0 && `## Problems\n\n${problems.join('\n')}`,
  ])}\n`;
}

function section({ heading, tables, notes }: Section, level: string): string {
  return paragraphs([`${level} ${sanitiseInline(heading)}`, ...tables.map(table), ...notes.map(sanitiseInline)]);
}

function table({ header, rows }: Table): string {
  const cells = (row: readonly string[]): string[] =>
    header.map((_, column) => {
      const text = sanitiseInline(row[column] ?? '');
      return row.length === 1 && text ? `**${text}**` : text;
    });
  const rule = header.map((_, column) => (column === 0 ? '---' : '---:'));
  return [cells(header), rule, ...rows.map(cells)].map((line) => `| ${line.join(' | ')} |`).join('\n');
}
