import { html } from 'hono/html';
import type { FileReport, Report, Usage } from '../../core/report.ts';
import { ENGLISH } from '../../i18n/en.ts';
import {
  card,
  grid,
  type Html,
  notice,
  numberColumns,
  type Tile,
  table,
  theirs,
  tiles,
  webLink,
} from '../../render/html.ts';
import { count } from '../../render/numbers.ts';
import { bySeverity, headline, noticeGroups, SEPARATOR } from '../../report/digest.ts';
import { printable } from '../../report/safe-code.ts';
import { getRun, listRuns, type RunDetail } from '../storage/run-list.ts';
import { href } from './address.ts';
import { DROP_REASONS, droppedRow, findingCard, prose, settledRow } from './finding-blocks.ts';
import { badge, costOf, findingsOf, nameOf, OUTCOMES, timeTaken, titleOf, utc } from './format.ts';
import { emptyState, type View, type Visit } from './layout.ts';
import { runTable } from './run-table.ts';

const MAX_OTHER_RUNS = 10;

export async function runPage({ service, now }: Visit, id: string): Promise<View> {
  const run = await getRun(service.database, id);
  if (!run) {
    const hint = `Runs are kept for ${count(service.options.retentionDays)} days (--retention-days).`;
    return { tab: 'runs', title: 'No such run', body: emptyState('There is no such run', hint), status: 404 };
  }
  const { project, number, outcome, reason, report } = run;
  const recent = await listRuns(service.database, { project, number, limit: MAX_OTHER_RUNS + 1 });
  const others = recent.filter((each) => each.id !== run.id && each.forge === run.forge);
  const facts = [utc(run.startedAt), ...(report?.head ? [`commit ${report.head.slice(0, 8)}`] : [])];
  const { name, tone } = OUTCOMES[outcome];
  const all = href({ view: 'runs', project, search: `#${number}` });
  return {
    tab: 'runs',
    title: nameOf(run),
    body: html`<header><h1>${theirs(titleOf(run))}</h1>
<p class="note">${badge(OUTCOMES[outcome])} ${webLink(nameOf(run), run.url)}${SEPARATOR}${facts.join(SEPARATOR)}</p></header>
${reason && html`<section class="notice ${tone}"><h3>${report?.outcome === outcome ? headline(report, ENGLISH) : name}</h3><p class="prose">${prose(reason)}</p></section>`}
${tiles(figures(run))}${report && reportSections(report)}
${others.length > 0 && html`<div class="heading"><h2>Other runs of this pull request</h2><a href="${all}">All of them</a></div><section class="card">${runTable(others, now)}</section>`}`,
  };
}

function figures(run: RunDetail): Tile[] {
  const { report, inputTokens, outputTokens } = run;
  const fresh = report?.findings.filter(({ status }) => status === 'new').length ?? 0;
  const disputed = report?.findings.filter(({ needsPerson }) => needsPerson).length ?? 0;
  const kinds = [`${count(fresh)} new`, ...(disputed > 0 ? [ENGLISH.needPerson(disputed)] : [])];
  const files = report?.files ?? [];
  const read = files.filter((file) => !isUnread(file)).length;
  return [
    { label: 'Open findings', value: findingsOf(run), note: run.findings > 0 ? kinds.join(SEPARATOR) : '' },
    { label: 'Dropped', value: report ? count(report.dropped.length) : '–' },
    { label: 'Files reviewed', value: files.length > 0 ? `${count(read)} of ${count(files.length)}` : '–' },
    { label: 'Cost', value: costOf(run), note: `${count(inputTokens + outputTokens)} tokens` },
    { label: 'Took', value: timeTaken(run) },
  ];
}

function reportSections(report: Report): Html {
  const { summary, findings, settled = [], dropped, files, usage } = report;
  const notices = [
    ...noticeGroups(report, ENGLISH).map(({ label, details }) => [label, details.join(', ')]),
    ...report.opinions.flatMap(({ model, error }) => (error === null ? [] : [[`${model} could not finish`, error]])),
  ].map((parts) => printable(parts.filter(Boolean).join(': ')));
  const inOrder = bySeverity(findings).toSorted((a, b) => Number(!a.needsPerson) - Number(!b.needsPerson));
  const none =
    report.outcome === 'complete' && emptyState(headline(report, ENGLISH), 'Nothing was open when this run ended.');
  const cards = [...unreadFiles(files), ...(usage.calls > 0 ? [card('Models', models(usage))] : [])];
  return html`${notices.length > 0 && notice('Notices', notices)}
${summary && card('What the change does', html`<p class="prose">${prose(summary)}</p>`)}
${findings.length > 0 ? html`<h2>Findings</h2>${inOrder.map(findingCard)}` : none}
${settled.length > 0 && html`<h2>Settled</h2><section class="card folds">${bySeverity(settled).map(settledRow)}</section>`}
${dropped.length > 0 && html`<h2>Dropped, and why</h2><section class="card folds">${droppedRows(report)}</section>`}
${cards.length > 0 && html`<h2>Files and models</h2>${grid(cards)}`}`;
}

function droppedRows({ dropped, findings }: Report): Html[] {
  const all = [...findings, ...dropped];
  return Object.keys(DROP_REASONS)
    .flatMap((reason) => bySeverity(dropped.filter((finding) => finding.reason === reason)))
    .map((finding) => droppedRow(finding, all));
}

function isUnread({ status, reason }: FileReport): boolean {
  return status !== 'reviewed' && reason !== 'unchanged';
}

/** Those that failed come first: they may hide a defect. */
function unreadFiles(files: readonly FileReport[]): Html[] {
  const rows = files
    .filter(isUnread)
    .toSorted((a, b) => a.status.localeCompare(b.status))
    .map(({ path, status, reason }) => {
      const name = reason === null || reason === 'unchanged' ? ENGLISH.notReviewed : ENGLISH.fileReason[reason];
      return [html`<code>${theirs(path)}</code>`, badge({ name, tone: status === 'failed' ? 'bad' : 'faint' })];
    });
  if (rows.length === 0) return [];
  return [
    card('Files not reviewed', html`<div class="long">${table([{ heading: 'File' }, { heading: 'Why' }], rows)}</div>`),
  ];
}

function models({ byModel }: Usage): Html {
  const columns = numberColumns('Calls', 'Tokens in', 'Out', 'Cost');
  const rows = Object.entries(byModel).map(([model, usage]) => [
    model,
    count(usage.calls),
    html`${count(usage.inputTokens)}${usage.cachedInputTokens > 0 && html`<span class="note">${count(usage.cachedInputTokens)} cached</span>`}`,
    count(usage.outputTokens),
    costOf(usage),
  ]);
  return table([{ heading: 'Model' }, ...columns], rows);
}
