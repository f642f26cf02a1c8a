import { html } from 'hono/html';
import { plural } from '../../i18n/format.ts';
import { type Html, notice, renderPage, section } from '../../render/html.ts';
import { count, usd } from '../../render/numbers.ts';
import { printable } from '../../report/safe-code.ts';
import { problemLines } from '../data-gaps.ts';
import type { Figures } from '../figures.ts';
import { isWithin } from '../period.ts';
import type { ReportedPeriod, StatsReport } from '../report.ts';
import { defectsSection } from './sections/comparison.ts';
import { defectList } from './sections/defect-list.ts';
import { projectDetails, projectsSection } from './sections/projects.ts';
import { atAGlance, inDetail } from './sections/statistics.ts';
import { termsSection } from './sections/terms.ts';

const DATE = new Intl.DateTimeFormat('en', { timeZone: 'UTC', dateStyle: 'medium' });
const MAX_NAMES = 3;
const MAX_PROBLEMS = 8;

/** One file that needs no network and holds no script. */
export function statsPage(report: StatsReport): Promise<string> {
  const { projects, period, baseline } = report;
  const names = projects.map(({ name }) => printable(name));
  const subject = names.length > MAX_NAMES ? plural(names.length, 'project') : names.join(', ');
  const before = baseline && `, with a baseline of ${dates(baseline)}`;
  const body = html`<header><p class="eyebrow">Secondlook review statistics</p><h1>${subject}</h1>
<p class="note">Pull requests opened ${dates(period)}${before}</p></header>
${problemNotice(report, true)}${report.outcome !== 'failed' && content(report)}${problemNotice(report, false)}${footer(report)}`;
  return renderPage({ title: `Review statistics: ${subject}`, body });
}

function content({ total, projects, records, period, afterMergeDays }: StatsReport): Html {
  const byProject = projects.length > 1 && projectsSection(projects);
  if (total.pullRequests.opened === 0) {
    return html`${section('Nothing to show', 'No pull request was opened in this period.')}${byProject}`;
  }
  const bounds = { since: new Date(period.since), until: new Date(period.until) };
  const defects = defectList(records.filter(({ createdAt }) => isWithin(createdAt, bounds)));
  const ofProject = (figures: Figures): Html =>
    html`${atAGlance(figures)}${inDetail(figures)}${defectsSection(figures, afterMergeDays)}`;
  return html`${atAGlance(total)}${byProject}${inDetail(total)}${defectsSection(total, afterMergeDays, defects)}${termsSection()}
${byProject && projectDetails(projects, ofProject)}`;
}

/** What makes the figures incomplete stands above them, and the rest below. */
function problemNotice(report: StatsReport, isFailure: boolean): Html {
  const problems = report.problems.filter((problem) => problem.isFailure === isFailure);
  const lines = problemLines(problems).map(printable);
  if (lines.length === 0) return html``;
  const more = lines.length - MAX_PROBLEMS;
  const shown = more > 0 ? [...lines.slice(0, MAX_PROBLEMS), `And ${count(more)} more, in the JSON report.`] : lines;
  if (!isFailure) return notice('Notes', shown, 'faint');
  return notice(report.outcome === 'failed' ? 'Nothing could be read' : 'These figures are incomplete', shown, 'bad');
}

function footer({ generatedAt, classification }: StatsReport): Html {
  const labels =
    classification &&
    ` Unclear threads were labelled by ${printable(classification.model)}, whose cost (${usd(classification.usage.costUsd)}) is in no figure.`;
  return html`<footer class="note">Read from the pull requests on ${DATE.format(new Date(generatedAt))}.${labels}</footer>`;
}

function dates({ since, until }: ReportedPeriod): string {
  return DATE.formatRange(new Date(since), Date.parse(until) - 1);
}
