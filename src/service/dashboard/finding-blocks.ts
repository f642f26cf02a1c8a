import { html } from 'hono/html';
import type { DroppedFinding, DropReason, Finding, Location } from '../../core/finding.ts';
import type { ReportedFinding, SettledFinding } from '../../core/report.ts';
import type { Severity } from '../../core/severity.ts';
import { splitLines } from '../../core/text.ts';
import { ENGLISH } from '../../i18n/en.ts';
import { type Html, theirs } from '../../render/html.ts';
import type { Tone } from '../../render/stylesheet.ts';
import { confidenceFact, lineRange, SEPARATOR, shownFix } from '../../report/digest.ts';
import { printable } from '../../report/safe-code.ts';
import { suggestionDiff } from '../../report/suggestion-diff.ts';
import { badge } from './format.ts';

const SEVERITY_TONES: Record<Severity, Tone> = { critical: 'bad', major: 'warn', minor: 'accent', info: 'muted' };
const LINE_CLASSES = { ' ': '', '-': 'removed', '+': 'added' };

export const DROP_REASONS: Readonly<Record<DropReason, string>> = {
  unverified: 'Could not be verified',
  'over-limit': 'Over the limit on comments',
  'reviewed-before': 'A lesser finding in code reviewed before',
  'low-confidence': 'Under the confidence cut',
  'below-severity': ENGLISH.heldBack['below-severity'],
  lesson: 'Ruled out by a lesson',
  'not-worth-fixing': 'Judged not worth fixing',
  refuted: 'Refuted when verified',
  duplicate: 'The same as another finding',
  'already-raised': 'Already raised on the pull request',
  'quote-not-found': 'The code that it quotes is not in the change',
  'rule-not-found': 'The rule that it cites was not found',
};

export function findingCard(finding: ReportedFinding): Html {
  const earlier = finding.status === 'open' && badge({ name: 'Raised earlier', tone: 'faint' });
  const disputed = finding.needsPerson && badge({ name: ENGLISH.needsPerson, tone: 'bad' });
  const unposted = finding.unposted && html`<p class="note">${ENGLISH.unposted[finding.unposted]}</p>`;
  return html`<article class="card finding"><div class="headline">${severityBadge(finding)}<h3>${prose(finding.title)}</h3>${disputed || earlier}</div>
${unposted}${particulars(finding)}</article>\n`;
}

export function settledRow(finding: SettledFinding): Html {
  return foldedRow(finding, ENGLISH.settledState[finding.state]);
}

/** `others` are the run's findings, which a duplicate names by id. */
export function droppedRow(finding: DroppedFinding, others: readonly Finding[]): Html {
  const detail = others.find(({ id }) => id === finding.detail)?.title ?? finding.detail;
  return foldedRow(finding, html`${DROP_REASONS[finding.reason]}${detail && html`: ${theirs(detail)}`}`);
}

function foldedRow(finding: Finding, note: Html | string): Html {
  return html`<details><summary>${severityBadge(finding)} <strong>${prose(finding.title)}</strong>
<span class="note">${note}</span></summary>
<div class="finding">${particulars(finding)}</div></details>\n`;
}

/** Markdown is shown as it was written, apart from its code, which is set off. */
export function prose(markdown: string): Html {
  const parts = printable(markdown.trim()).split(/\n*^```.*\n([^`]*?)\n```$\n*|`([^`\n]+)`/m);
  const shown = parts.map((part, index) => {
    if (part === undefined || index % 3 === 0) return part;
    return html`<code class="${index % 3 === 1 ? 'block' : ''}">${part}</code>`;
  });
  return html`<bdi>${shown}</bdi>`;
}

function severityBadge({ severity }: Finding): Html {
  return badge({ name: ENGLISH.severity[severity], tone: SEVERITY_TONES[severity] });
}

function particulars(finding: Finding): Html {
  const { rule, alsoAt } = finding;
  const facts = [ENGLISH.category[finding.category], confidenceFact(finding, ENGLISH), finding.sources.join(', ')];
  return html`<p class="note">${place(finding)}${SEPARATOR}${facts.join(SEPARATOR)}</p>
<p class="prose">${prose(finding.body)}</p>${code(finding)}
${rule && html`<p class="note">${ENGLISH.rule} in <code>${theirs(rule.path)}</code>: ${theirs(rule.quote)}</p>`}
${alsoAt.length > 0 && html`<p class="note">${ENGLISH.sameCause}:${alsoAt.map((each) => html` ${place(each)}`)}</p>`}`;
}

function place(location: Location): Html {
  const text = `${location.path}:${lineRange(location)}`;
  return html`<code>${theirs(location.side === 'old' ? ENGLISH.removed(text) : text)}</code>`;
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
