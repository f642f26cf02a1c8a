import { html } from 'hono/html';
import { shorten } from '../../core/text.ts';
import { plural } from '../../i18n/format.ts';
import {
  card,
  type Html,
  marked,
  notice,
  numberColumns,
  renderPage,
  section,
  sectionContent,
  table,
  tabs,
  theirs,
  webLink,
} from '../../render/html.ts';
import { count } from '../../render/numbers.ts';
import { printable } from '../../report/safe-code.ts';
import { problemLines } from '../data-gaps.ts';
import type { Figures } from '../figures.ts';
import { day, isWithin } from '../period.ts';
import { RANKINGS, type Ranking, rankProjects } from '../ranking.ts';
import type { Defect, PullRequestRecord } from '../record.ts';
import type { ReportedPeriod, StatsReport } from '../report.ts';
import { atAGlance, inDetail, rulesCard, termsSection } from './html-sections.ts';
import { projectsTable, RANKING_NAMES } from './rank-tables.ts';
import { classificationNote, defectsTable } from './tables.ts';

const DATE = new Intl.DateTimeFormat('en', { timeZone: 'UTC', dateStyle: 'medium' });
const MAX_NAMES = 3;
const MAX_PROBLEMS = 8;
/** A project's own figures take some 30 KB. */
const MAX_FOLDS = 50;
const MAX_DEFECTS = 10;
const MAX_TEXT_LENGTH = 120;
const DEFECT_COLUMNS = [{ heading: 'Pull request' }, { heading: 'Later commit' }, ...numberColumns('Flagged by us')];

/** The report as one HTML file that needs no network and holds no script. */
export function statsPage(report: StatsReport, sort: Ranking = 'acted-on'): Promise<string> {
  const { projects, period, baseline } = report;
  const names = projects.map(({ name }) => printable(name));
  const subject = names.length > MAX_NAMES ? plural(names.length, 'project') : names.join(', ');
  const before = baseline && `, with a baseline of ${dates(baseline)}`;
  const body = html`<header><p class="eyebrow">Secondlook review statistics</p><h1>${subject}</h1>
<p class="note">Pull requests opened ${dates(period)}${before}</p></header>
${problemNotice(report, true)}${report.outcome !== 'failed' && content(report, sort)}${problemNotice(report, false)}${footer(report)}`;
  return renderPage({ title: `Review statistics: ${subject}`, body });
}

function content(report: StatsReport, sort: Ranking): Html {
  const { total, projects, records, period, afterMergeDays } = report;
  const byProject = projects.length > 1 && projectsSection(report, sort);
  if (total.pullRequests.opened === 0) {
    return html`${section('Nothing to show', 'No pull request was opened in this period.')}${byProject}`;
  }
  const bounds = { since: new Date(period.since), until: new Date(period.until) };
  const defects = defectList(records.filter(({ createdAt }) => isWithin(createdAt, bounds)));
  return html`${atAGlance(total)}${byProject}${rulesCard(total)}${inDetail(total)}${defectsSection(total, afterMergeDays, defects)}${termsSection()}
${byProject && projectDetails(report)}`;
}

function projectsSection({ projects, total }: StatsReport, sort: Ranking): Html {
  const rankings = RANKINGS.map((by): [string, Html] => [
    RANKING_NAMES[by],
    sectionContent(projectsTable(rankProjects(projects, { by }), total, { by })),
  ]);
  const chooser = tabs('ranking', 'Rank by', rankings, RANKINGS.indexOf(sort));
  return section('By project', 'All other figures are of these projects together.', chooser);
}

/** Each project's own figures. They are folded, so that the page stays short and prints only those that were opened. */
function projectDetails({ projects, afterMergeDays }: StatsReport): Html {
  const active = projects.flatMap(({ name, figures }) => (figures?.pullRequests.opened ? [{ name, figures }] : []));
  const busiest = active
    .toSorted((a, b) => b.figures.pullRequests.reviewed - a.figures.pullRequests.reviewed)
    .slice(0, MAX_FOLDS);
  const folds = active
    .filter((project) => busiest.includes(project))
    .map(
      ({ name, figures }) =>
        html`<details class="project"><summary>All figures of ${theirs(name)}</summary><div class="part">${atAGlance(figures)}${rulesCard(figures)}${inDetail(figures)}${defectsSection(figures, afterMergeDays)}</div></details>\n`,
    );
  const cut = `These are the ${MAX_FOLDS} of ${count(active.length)} projects with the most reviews. The JSON report has all.`;
  return html`${folds}${active.length > MAX_FOLDS && html`<p class="note">${cut}</p>`}`;
}

function defectsSection(figures: Figures, days: number | null, list?: Html): Html {
  const defects = defectsTable(figures, days);
  const cards = defects.table && html`${card('Side by side', sectionContent(defects))}${list}`;
  return section(marked(defects.heading, defects.mark), defects.lead, cards);
}

/** The latest defects in pull requests that we reviewed, so that a reader can judge the estimate. */
function defectList(records: readonly PullRequestRecord[]): Html {
  const all = records
    .filter(({ review }) => review === 'reviewed')
    .flatMap((record) => (record.afterMerge?.defects ?? []).map((defect) => ({ record, defect })))
    .sort((a, b) => Date.parse(b.defect.committedAt) - Date.parse(a.defect.committedAt));
  if (all.length === 0) return html``;
  const rows = all.slice(0, MAX_DEFECTS).map(({ record, defect }) => defectRow(record, defect));
  const cut = all.length > rows.length && `The latest ${rows.length} of ${count(all.length)}. The JSON report has all.`;
  return card('In reviewed pull requests', table(DEFECT_COLUMNS, rows), cut || undefined);
}

function defectRow({ project, number, url, title }: PullRequestRecord, defect: Defect): Html[] {
  const { kind, commit, subject, committedAt, place, flagged } = defect;
  const where = place && html` · ${webLink(`${place.path}:${place.line}`, place.url)}`;
  return [
    html`${theirs(shorten(title, MAX_TEXT_LENGTH))}<span class="note">${webLink(`${project} #${number}`, url)}</span>`,
    html`${theirs(shorten(subject, MAX_TEXT_LENGTH))}<span class="note">${kind === 'revert' ? 'Revert' : 'Fix'} ${commit.slice(0, 8)} · ${day(committedAt)}${where}</span>`,
    flagged ? webLink('Yes', flagged.url) : html`No`,
  ];
}

/** Lists the failures, which go above the figures, or the other problems, which go below. */
function problemNotice(report: StatsReport, isFailure: boolean): Html {
  const problems = report.problems.filter((problem) => problem.isFailure === isFailure);
  const lines = problemLines(problems).map(printable);
  if (lines.length === 0) return html``;
  const more = lines.length - MAX_PROBLEMS;
  const shown = more > 0 ? [...lines.slice(0, MAX_PROBLEMS), `And ${count(more)} more, in the JSON report.`] : lines;
  if (!isFailure) return notice('Notes', shown, 'faint');
  return notice(report.outcome === 'failed' ? 'Nothing could be read' : 'These figures are incomplete', shown, 'bad');
}

function footer(report: StatsReport): Html {
  const read = `Read from the pull requests on ${DATE.format(new Date(report.generatedAt))}.`;
  return html`<footer class="note">${printable(`${read} ${classificationNote(report)}`.trimEnd())}</footer>`;
}

function dates({ since, until }: ReportedPeriod): string {
  return DATE.formatRange(new Date(since), Date.parse(until) - 1);
}
