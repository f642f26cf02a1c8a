import { html } from 'hono/html';
import { ENGLISH } from '../../i18n/en.ts';
import { card, type Html, type Tile, theirs, tiles, webLink } from '../../render/html.ts';
import { count } from '../../render/numbers.ts';
import { SEPARATOR } from '../../report/digest.ts';
import type { PullRequestRecord } from '../../stats/record.ts';
import {
  findQueuedJobs,
  findReportedRuns,
  type ReportedRun,
  type RunTotal,
  totalOfRuns,
} from '../storage/run-search.ts';
import { getRecord } from '../storage/runs.ts';
import {
  badge,
  costOf,
  nameOf,
  OUTCOMES,
  prose,
  type StatusLabel,
  spentInWords,
  timeTaken,
  titleOf,
  tokensOf,
  utc,
} from './format.ts';
import { jobList } from './job-list.ts';
import { emptyState, href, type PageRequest, type View } from './page.ts';
import { runStory } from './run-story.ts';

const MAX_RUNS = 100;

const STATES: Readonly<Record<PullRequestRecord['state'], StatusLabel>> = {
  open: { name: 'Open', tone: 'good' },
  merged: { name: 'Merged', tone: 'violet' },
  closed: { name: 'Closed', tone: 'faint' },
};

export async function pullRequestPage(request: PageRequest, project: string, number: number): Promise<View> {
  const { database, forge, options } = request.service;
  const key = { forge: request.query.forge ?? forge.baseUrl, project, number };
  const [runs, total, jobs, record] = await Promise.all([
    findReportedRuns(database, key, MAX_RUNS),
    totalOfRuns(database, key),
    findQueuedJobs(database, key, 1),
    getRecord(database, key),
  ]);
  const label = runs.findLast(({ title }) => title !== null) ?? jobs[0] ?? runs[0];
  if (!label) {
    const hint = `It has had no run in the last ${count(options.retentionDays)} days (--retention-days).`;
    return { tab: 'runs', title: 'No such pull request', body: emptyState('No such pull request', hint), status: 404 };
  }
  const passedOver = total.runs - runs.length;
  const all = href({ view: 'runs', project, search: `#${number}` });
  const cards = runs.map((run, index) => runCard(run, passedOver + index + 1, runs.slice(0, index)));
  return {
    tab: 'runs',
    title: nameOf(label),
    body: html`<header><h1>${theirs(titleOf(label))}</h1>
<p class="note">${record && badge(STATES[record.state])} <a href="${href({ project: label.project })}">${theirs(label.project)}</a>${SEPARATOR}${webLink(`#${number} on the forge`, label.url)}</p></header>
${tiles(figures(runs, total))}${jobs.length > 0 && card('In the queue', jobList(request, jobs, { showsState: true }))}
${runs.length > 0 && html`<h2>Runs, oldest first</h2>`}
${passedOver > 0 && html`<p class="note">These are the last ${MAX_RUNS}. <a href="${all}">All runs</a></p>`}${cards}`,
  };
}

function figures(runs: readonly ReportedRun[], total: RunTotal): Tile[] {
  const last = runs.findLast(({ report }) => report)?.report;
  // A run that fell short has not shown that nothing is open.
  const wasRead = runs.some(({ report }) => report?.files.some(({ status }) => status === 'reviewed'));
  const open = last && (wasRead || last.findings.length > 0) ? count(last.findings.length) : '–';
  const settled = last?.settled ?? [];
  const states = Object.entries(ENGLISH.settledState).flatMap(([state, name]) => {
    const { length } = settled.filter((each) => each.state === state);
    return length > 0 ? `${name}: ${count(length)}` : [];
  });
  return [
    { label: 'Runs', value: count(total.runs) },
    { label: 'Open findings', value: open },
    { label: 'Settled', value: last?.settled ? count(settled.length) : '–', note: states.join('\n') },
    { label: 'Cost', value: costOf(total.spent), note: tokensOf(total.spent) },
  ];
}

function runCard(run: ReportedRun, ordinal: number, earlier: readonly ReportedRun[]): Html {
  const { id, outcome, reason, report, spent } = run;
  const facts = [
    utc(run.startedAt),
    report?.head && `commit ${report.head.slice(0, 8)}`,
    timeTaken(run),
    spentInWords(spent),
  ].filter(Boolean);
  const reports = earlier.flatMap((each) => each.report ?? []);
  return html`<article class="card run"><div><div class="headline"><h3><a href="${href({ run: id })}">Run ${ordinal}</a></h3>${badge(OUTCOMES[outcome])}</div>
<p class="note">${facts.join(SEPARATOR)}</p>
${reason && html`<p class="reason ${OUTCOMES[outcome].tone}">${prose(reason)}</p>`}</div>${report && runStory(report, reports)}</article>\n`;
}
