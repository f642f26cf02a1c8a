import { html } from 'hono/html';
import { type Finding, isNote } from '../../core/finding.ts';
import type { FileReport, Report, ReportedFinding, SettledFinding, Usage } from '../../core/report.ts';
import { splitLines } from '../../core/text.ts';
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
import {
  bySeverity,
  categoryName,
  confidenceFact,
  headline,
  notesByFile,
  notesOf,
  noticeGroups,
  ruleLabel,
  rulePlace,
  SEPARATOR,
  shownFix,
} from '../../report/digest.ts';
import { printable } from '../../report/safe-code.ts';
import { suggestionDiff } from '../../report/suggestion-diff.ts';
import { costText } from '../../stats/formats/tables.ts';
import { findRun, type ReportedRun } from '../storage/run-search.ts';
import {
  badge,
  costOf,
  findingsOf,
  nameOf,
  OUTCOMES,
  place,
  prose,
  severityBadge,
  timeTaken,
  titleOf,
  tokensOf,
  utc,
  whatItDid,
} from './format.ts';
import { emptyState, type PageRequest, pullRequestHref, type View } from './page.ts';
import { DROP_REASONS, isUnread, whyDropped, whyUnread } from './reasons.ts';
import { repliesOf } from './run-story.ts';

const LINE_CLASSES = { ' ': '', '-': 'removed', '+': 'added' };

export async function runPage(request: PageRequest, id: string): Promise<View> {
  const { service } = request;
  const run = await findRun(service.database, id);
  if (!run) {
    const hint = `Runs are kept for ${count(service.options.retentionDays)} days (--retention-days), unless they found nothing to do.`;
    return { tab: 'runs', title: 'No such run', body: emptyState('There is no such run', hint), status: 404 };
  }
  const { outcome, reason, report } = run;
  const facts = [utc(run.startedAt), ...(report?.head ? [`commit ${report.head.slice(0, 8)}`] : [])];
  const { name, tone } = OUTCOMES[outcome];
  const did = whatItDid(run);
  return {
    tab: 'runs',
    title: nameOf(run),
    body: html`<header><h1>${theirs(titleOf(run))}</h1>
<p class="note">${badge(OUTCOMES[outcome])} ${webLink(nameOf(run), run.url)}${SEPARATOR}${facts.join(SEPARATOR)}${SEPARATOR}<a href="${pullRequestHref(request, run)}">All runs of this pull request</a></p></header>
${reason && html`<section class="notice ${tone}"><h3>${report?.outcome === outcome ? headline(report, ENGLISH) : name}</h3><p class="prose">${prose(reason)}</p></section>`}
${did && card(did, (report && repliesOf(report)) ?? html``)}
${tiles(figures(run))}${report && reportSections(report)}`,
  };
}

function figures(run: ReportedRun): Tile[] {
  const { report, spent } = run;
  const fresh = report?.findings.filter(({ status }) => status === 'new').length ?? 0;
  const disputed = report?.findings.filter(({ needsPerson }) => needsPerson).length ?? 0;
  const kinds = [`${count(fresh)} new`, ...(disputed > 0 ? [ENGLISH.needPerson(disputed)] : [])];
  const files = report?.files ?? [];
  const read = files.filter((file) => !isUnread(file)).length;
  const notes = report ? notesOf(report).length : 0;
  return [
    { label: 'Open findings', value: findingsOf(run), note: run.findings > 0 ? kinds.join(SEPARATOR) : '' },
    { label: 'Notes', value: report ? count(notes) : '–' },
    { label: 'Dropped', value: report ? count(report.dropped.length - notes) : '–' },
    { label: 'Files reviewed', value: files.length > 0 ? `${count(read)} of ${count(files.length)}` : '–' },
    { label: 'Cost', value: costOf(spent), note: tokensOf(spent) },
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
  const notes = notesOf(report);
  // A run that only spoke in threads has looked for no issues, so it must not say that it found none.
  const hasRead = files.some(({ status, reason }) => status === 'reviewed' && reason !== 'unchanged');
  const title = hasRead ? headline(report, ENGLISH) : ENGLISH.noOpenFindings;
  const none = report.outcome === 'complete' && emptyState(title, 'Nothing was open when this run ended.');
  const cards = [...unreadFiles(files), ...(usage.calls > 0 ? [card('Models', models(usage))] : [])];
  return html`${notices.length > 0 && notice('Notices', notices)}
${summary && card('What the change does', html`<p class="prose">${prose(summary)}</p>`)}
${findings.length > 0 ? html`<h2>Findings</h2>${inOrder.map(findingCard)}` : none}
${notes.length > 0 && html`<h2>Notes</h2><section class="card folds">${notesByFile(notes).flat().map(noteRow)}</section>`}
${settled.length > 0 && html`<h2>Settled</h2><section class="card folds">${bySeverity(settled).map(settledRow)}</section>`}
${dropped.length > notes.length && html`<h2>Dropped, and why</h2><section class="card folds">${droppedRows(report)}</section>`}
${cards.length > 0 && html`<h2>Files and models</h2>${grid(cards)}`}`;
}

function droppedRows(report: Report): Html[] {
  return Object.keys(DROP_REASONS)
    .flatMap((reason) => bySeverity(report.dropped.filter((finding) => finding.reason === reason && !isNote(finding))))
    .map((finding) => foldedRow(finding, whyDropped(finding, report)));
}

/** The card of files that were not reviewed. Those that failed come first: they may hide a defect. */
function unreadFiles(files: readonly FileReport[]): Html[] {
  const rows = files
    .filter(isUnread)
    .toSorted((a, b) => a.status.localeCompare(b.status))
    .map((file) => [
      html`<code>${theirs(file.path)}</code>`,
      badge({ name: whyUnread(file), tone: file.status === 'failed' ? 'bad' : 'faint' }),
    ]);
  if (rows.length === 0) return [];
  return [
    card('Files not reviewed', html`<div class="long">${table([{ heading: 'File' }, { heading: 'Why' }], rows)}</div>`),
  ];
}

function models({ byModel, isLowerBound }: Usage): Html {
  const columns = numberColumns('Calls', 'Tokens in', 'Out', 'Cost');
  const rows = Object.entries(byModel).map(([model, usage]) => [
    model,
    count(usage.calls),
    html`${count(usage.inputTokens)}${usage.cachedInputTokens > 0 && html`<span class="note">${count(usage.cachedInputTokens)} cached</span>`}`,
    count(usage.outputTokens),
    costText({ costUsd: isLowerBound ? null : usage.costUsd, knownCostUsd: usage.costUsd ?? 0 }),
  ]);
  return table([{ heading: 'Model' }, ...columns], rows);
}

function findingCard(finding: ReportedFinding): Html {
  const earlier = finding.status === 'open' && badge({ name: 'Raised earlier', tone: 'faint' });
  const disputed = finding.needsPerson && badge({ name: ENGLISH.needsPerson, tone: 'bad' });
  const unposted = finding.unposted && html`<p class="note">${ENGLISH.unposted[finding.unposted]}</p>`;
  return html`<article class="card finding"><div class="headline">${severityBadge(finding)}<h3>${prose(finding.title)}</h3>${disputed || earlier}</div>
${unposted}${findingDetails(finding)}</article>\n`;
}

function noteRow(note: Finding): Html {
  return foldedRow(note, place(note));
}

function settledRow(finding: SettledFinding): Html {
  return foldedRow(finding, ENGLISH.settledState[finding.state]);
}

function foldedRow(finding: Finding, note: Html | string): Html {
  return html`<details><summary>${severityBadge(finding)} <strong>${prose(finding.title)}</strong>
<span class="note">${note}</span></summary>
<div class="finding">${findingDetails(finding)}</div></details>\n`;
}

function findingDetails(finding: Finding): Html {
  const { rule, alsoAt } = finding;
  const facts = [categoryName(finding, ENGLISH), confidenceFact(finding, ENGLISH), finding.sources.join(', ')];
  return html`<p class="note">${place(finding)}${SEPARATOR}${facts.join(SEPARATOR)}</p>
<p class="prose">${prose(finding.body)}</p>${code(finding)}
${rule && html`<p class="note">${ruleLabel(rule, ENGLISH)}${!rule.ticketUrl && ' in'} <code>${theirs(rulePlace(rule))}</code>: ${theirs(rule.quote)}</p>`}
${alsoAt.length > 0 && html`<p class="note">${ENGLISH.sameCause}:${alsoAt.map((each) => html` ${place(each)}`)}</p>`}`;
}

function code(finding: Finding): Html {
  const { quote } = finding;
  const fix = shownFix(finding, ENGLISH);
  const lines =
    fix === null ? splitLines(quote).map((text) => ({ sign: ' ' as const, text })) : suggestionDiff(quote, fix.code);
  if (lines.length === 0) return html``;
  const shown = lines.map(
    ({ sign, text }) => html`<span class="${LINE_CLASSES[sign]}">${sign} ${printable(text)}</span>`,
  );
  const caption = fix && html`<figcaption>${fix.label}</figcaption>`;
  return html`<figure class="code">${caption}<pre>${shown}</pre></figure>`;
}
