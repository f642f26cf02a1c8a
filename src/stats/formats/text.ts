import { plural } from '../../i18n/format.ts';
import type { Section } from '../../render/document.ts';
import { markdownSection } from '../../render/markdown.ts';
import { count, duration, percent } from '../../render/numbers.ts';
import { terminalDocument, terminalSection } from '../../render/terminal.ts';
import { link, paragraphs } from '../../report/markdown.ts';
import { sanitiseInline } from '../../report/sanitise.ts';
import { createScreen, INDENT, paragraph, type Screen } from '../../report/terminal/screen.ts';
import type { CostFigures } from '../cost.ts';
import { problemLines } from '../data-gaps.ts';
import type { Figures } from '../figures.ts';
import type { Rate, Spread } from '../measures.ts';
import { day } from '../period.ts';
import { type Ranking, rankProjects } from '../ranking.ts';
import type { ReportedPeriod, StatsReport } from '../report.ts';
import { companyRulesTable, projectsTable } from './rank-tables.ts';
import {
  causesTable,
  classificationNote,
  costTable,
  costText,
  defectsTable,
  fatesTable,
  interval,
  paceTable,
  rateTables,
  sample,
  tokens,
  tokensText,
} from './tables.ts';

export interface TerminalStyle {
  readonly colour: boolean;
  readonly columns: number;
  readonly perProject: boolean;
  readonly sort?: Ranking;
}

const WARNINGS = {
  partial: 'Incomplete: the figures lack what is named under Problems.',
  failed: 'Failed: nothing could be read, so there are no figures.',
} as const;
const STEP_HEADINGS = { day: 'Day', week: 'Week from', month: 'Month from' } as const;
const NOT_APPLICABLE = '–';

/** The report for a terminal. Problems come last, where they are still on the screen when the command ends. */
export function statsTerminal(report: StatsReport, style: TerminalStyle): string {
  const screen = createScreen(style, 'en');
  const { bold, dim, yellow, red } = screen.colours;
  const { outcome } = report;
  const problems = problemLines(report.problems).flatMap((line) => paragraph(line, screen, `${INDENT}${yellow('!')} `));
  return terminalDocument([
    [...paragraph(title(report), screen, '', bold), ...paragraph(describePeriods(report), screen, '', dim)],
    ...(outcome === 'failed'
      ? []
      : [...terminalBody(report, style, screen), paragraph(classificationNote(report), screen)]),
    problems.length > 0 ? [bold('Problems'), ...problems] : [],
    outcome === 'complete' ? [] : paragraph(WARNINGS[outcome], screen, '', (line) => bold(red(line))),
  ]);
}

function terminalBody(report: StatsReport, { perProject, sort }: TerminalStyle, screen: Screen): string[][] {
  const { bold, cyan } = screen.colours;
  const banner = (name: string): string[] => paragraph(name, screen, cyan('━━ '), (line) => bold(cyan(line)));
  const details = (figures: Figures): string[][] =>
    figureSections(figures, report.afterMergeDays).map((section) => terminalSection(section, screen));
  if (report.projects.length === 1) return details(report.total);
  return [
    terminalSection(ranking(report, sort), screen),
    banner('In total'),
    ...details(report.total),
    ...report.projects.flatMap(({ name, figures }) =>
      perProject && figures ? [banner(name), ...details(figures)] : [],
    ),
  ];
}

export function statsMarkdown(report: StatsReport, sort?: Ranking): string {
  const { outcome } = report;
  const problems = problemLines(report.problems).map((line) => `- ${sanitiseInline(line)}`);
  return `${paragraphs([
    `# ${sanitiseInline(title(report))}`,
    `${describePeriods(report)}.`,
    outcome !== 'complete' && `**${WARNINGS[outcome]}**`,
    ...(outcome === 'failed' ? [] : [...markdownBody(report, sort), sanitiseInline(classificationNote(report))]),
    problems.length > 0 && `## Problems\n\n${problems.join('\n')}`,
  ])}\n`;
}

function markdownBody(report: StatsReport, sort: Ranking | undefined): string[] {
  const details = (figures: Figures, level: number): string[] =>
    figureSections(figures, report.afterMergeDays).map((section) => markdownSection(section, level));
  if (report.projects.length === 1) return details(report.total, 2);
  return [
    markdownSection(ranking(report, sort)),
    '## In total',
    ...details(report.total, 3),
    ...report.projects.flatMap(({ name, url, figures }) =>
      figures ? [`## ${link(sanitiseInline(name), url)}`, ...details(figures, 3)] : [],
    ),
  ];
}

function ranking({ projects, total }: StatsReport, by: Ranking = 'acted-on'): Section {
  return projectsTable(rankProjects(projects, { by }), total, { by });
}

function title({ projects }: StatsReport): string {
  return `Secondlook statistics: ${projects.length === 1 ? projects[0]?.name : plural(projects.length, 'project')}`;
}

function describePeriods({ period, baseline }: StatsReport): string {
  const days = ({ since, until }: ReportedPeriod): string =>
    [...new Set([day(since), day(new Date(Date.parse(until) - 1))])].join(' to ');
  return `Opened ${days(period)} (UTC)${baseline ? `; baseline ${days(baseline)}` : ''}`;
}

/** The sections for a project or the total, without those that have nothing to show. */
function figureSections(figures: Figures, afterMergeDays: number | null): Section[] {
  const { outcomes, cost } = figures;
  const cohorts = Object.values(figures.comparison).filter((cohort) => cohort !== null);
  return [
    headline(figures),
    ...(outcomes.threads > 0 ? [fatesTable(outcomes), ...rateTables(outcomes)] : []),
    outcomes.causes.some(({ recorded, modelLabelled }) => recorded + modelLabelled > 0) && causesTable(outcomes),
    companyRulesTable(figures.companyRules) ?? (false as const),
    cost.byModel.length > 0 && { ...costTable(cost), notes: [forecastNote(cost)] },
    speedTable(figures),
    cohorts.some(({ pullRequests }) => pullRequests > 0) && paceTable(figures),
    cohorts.some(({ afterMerge }) => afterMerge.traced > 0) && defectsTable(figures, afterMergeDays),
    trendTable(figures),
  ].filter((section) => section !== false);
}

// Text has the sections below in place of the page's tiles and charts.

function headline({ pullRequests, outcomes, cost }: Figures): Section {
  const { opened, reviewed, attempted, summaryOnlyFindings } = pullRequests;
  const row = (name: string, rate: Rate): string[] => [
    name,
    rate.of === 0 ? NOT_APPLICABLE : percent(rate.value),
    interval(rate),
    sample(rate),
  ];
  const labelled = outcomes.modelLabelled;
  const rows = [
    row('Acted on', outcomes.actedOn),
    row('False positives', outcomes.falsePositive),
    ...(labelled ? [row('False positives, with model labels', labelled.falsePositive)] : []),
    row('No verdict', outcomes.noVerdict),
  ];
  const spent = [plural(outcomes.threads, 'thread'), tokensText(cost), `cost ${costText(cost)}`]
    .filter(Boolean)
    .join(', ');
  return {
    heading:
      opened === 0
        ? 'No pull requests to count'
        : `Reviewed ${count(reviewed)} of ${plural(opened, 'pull request')}${reviewed + cost.calls > 0 ? `: ${spent}` : ''}`,
    ...(outcomes.threads > 0 && {
      table: { header: ['', 'Rate', '95% interval', 'Threads'], rows },
      lead: 'Acted on: fixed, out of all threads. False positives: withdrawn as wrong, out of the threads with a verdict. A thread with no verdict never counts as good. The range beside a rate is its 95% interval.',
    }),
    notes: [
      attempted > 0
        ? `On ${plural(attempted, 'pull request')}, Secondlook ran but reviewed nothing: it failed or was held back, or every file was left out.`
        : '',
      summaryOnlyFindings > 0 ? `In no rate: ${plural(summaryOnlyFindings, 'finding')} without a thread.` : '',
    ],
  };
}

function forecastNote({ forecast }: CostFigures): string {
  if (!forecast) return '';
  return `Forecast for a month, at the pace of ${plural(forecast.fromDays, 'day')}: ${tokens(forecast.tokens, forecast.isLowerBound)}, cost ${costText(forecast)}.`;
}

function speedTable({ speed }: Figures): Section | false {
  const row = (name: string, { sample, median, p90 }: Spread): string[][] =>
    sample === 0 ? [] : [[name, duration(median), duration(p90), count(sample)]];
  const rows = [
    ...row('From opening to its first review', speed.secondsToFirstReview),
    ...row('At work, all runs together', speed.reviewSeconds),
  ];
  const header = ['', 'Median', '90th percentile', 'Pull requests'];
  return rows.length > 0 && { heading: "Secondlook's speed", table: { header, rows } };
}

function trendTable({ trend: { step, points } }: Figures): Section | false {
  const first = points.findIndex(({ reviewed }) => reviewed > 0);
  const rows = (first < 0 ? [] : points.slice(first)).map((point) => [
    day(point.since),
    `${count(point.reviewed)} of ${count(point.reviewed + point.notReviewed)}`,
    ...[point.actedOn, point.falsePositive].map(({ value, of }) =>
      of === 0 ? NOT_APPLICABLE : `${percent(value)} of ${count(of)}`,
    ),
    costText(point),
  ]);
  const header = [STEP_HEADINGS[step], 'Reviewed', 'Acted on', 'False positives', 'Cost'];
  return rows.length > 1 && { heading: 'Trend', table: { header, rows } };
}
