import type { DroppedFinding, Finding } from '../core/finding.ts';
import type { Opinion, Report } from '../core/report.ts';
import { shorten } from '../core/text.ts';
import type { Messages } from '../i18n/messages.ts';
import {
  bySeverity,
  confidenceFact,
  type FileGroup,
  filesByReason,
  heldBackGroups,
  listSome,
  noticeGroups,
  SEPARATOR,
  showSome,
  unpostedGroups,
} from './digest.ts';
import { type MarkdownTarget, renderDetachedFinding } from './finding-comment.ts';
import { folded, oneLine, paragraphs, placeLink } from './markdown.ts';
import { codeSpan } from './safe-code.ts';
import { sanitiseMarkdown } from './sanitise.ts';
import type { SummaryState } from './summary-comment.ts';

export interface SummaryInput {
  readonly report: Report;
  readonly target: MarkdownTarget;
  readonly state: SummaryState | null;
  readonly words: Messages;
}

const MAX_NOTICE_DETAILS = 5;
const MAX_EXPLANATION_LENGTH = 600;

export function needsPersonSection(input: SummaryInput, limit: number): string {
  const { report, words } = input;
  const disputed = bySeverity(report.findings.filter(({ needsPerson }) => needsPerson));
  if (disputed.length === 0 || limit === 0) return '';
  const item = (finding: Finding): string => openLine(finding, input, !hasThread(finding, input));
  return paragraphs([`### ${words.needsPerson}`, bullets(disputed, limit, item, words), words.needsPersonHint]);
}

/**
 * Findings with a thread take a line each, and those kept from having one a line with the reason. The first
 * `wholeLimit` of the others are shown whole; away from a pull request, all are such others.
 */
export function openFindingsSection(input: SummaryInput, lineLimit: number, wholeLimit: number): string {
  const { report, target, state, words } = input;
  const open = bySeverity(report.findings.filter(({ needsPerson }) => !needsPerson));
  if (open.length === 0 || lineLimit === 0) return '';
  const ordinary = open.filter(({ unposted }) => !(state && unposted));
  const whole = ordinary.filter((finding) => !hasThread(finding, input)).slice(0, wholeLimit);
  const listed = ordinary.filter((finding) => !whole.includes(finding));
  const lines = bullets(listed, lineLimit, (finding) => openLine(finding, input, false), words);
  const unposted = (state ? unpostedGroups(report) : []).flatMap(({ reason, findings }) => [
    `**${words.unposted[reason]}**`,
    bullets(findings, lineLimit, (finding, index) => openLine(finding, input, index < wholeLimit), words),
  ]);
  const list = paragraphs([lines, lines && state?.postedResolved && words.postedResolved, ...unposted]);
  const blocks = [list, ...whole.map((finding) => renderDetachedFinding(finding, target))];
  return `### ${words.openFindings}\n\n${blocks.filter(Boolean).join('\n\n---\n\n')}`;
}

function hasThread({ id }: Finding, { state }: SummaryInput): boolean {
  return state?.threadUrls.has(id) ?? false;
}

function openLine(finding: Finding, input: SummaryInput, isExplained: boolean): string {
  const url = input.state?.threadUrls.get(finding.id);
  const line = findingLine(input.words.severity[finding.severity], finding, input, url);
  return withNote(line, isExplained && oneLine(finding.body, MAX_EXPLANATION_LENGTH));
}

function withNote(line: string, note: string | false): string {
  return note ? `${line}\n\n  ${note}\n` : line;
}

export function failedFilesSection({ report, words }: SummaryInput, limit: number): string {
  const groups = filesByReason(report, 'failed', words);
  return groups.length > 0 && limit > 0 ? `### ${words.notReviewed}\n\n${fileList(groups, limit, words)}` : '';
}

export function skippedFilesSection({ report, target, words }: SummaryInput, limit: number): string {
  const groups = filesByReason(report, 'skipped', words);
  const count = groups.reduce((sum, { paths }) => sum + paths.length, 0);
  return count > 0 && limit > 0 ? folded(`${words.leftOut} (${count})`, fileList(groups, limit, words), target) : '';
}

export function modelSections({ report, words }: SummaryInput, proseLimit: number): string {
  if (report.opinions.length < 2) return '';
  const section = ({ model, summary, error }: Opinion): string => {
    const count = report.findings.filter(({ sources }) => sources.includes(model)).length;
    return paragraphs([
      [`**${codeSpan(model)}**`, ...(error && count === 0 ? [] : [words.findings(count)])].join(SEPARATOR),
      error && `> ${words.modelFailed}: ${oneLine(error)}`,
      proseLimit > 0 && summary !== report.summary && sanitiseMarkdown(shorten(summary, proseLimit)).trimEnd(),
    ]);
  };
  return paragraphs([`### ${words.byModel}`, ...report.opinions.map(section)]);
}

export function noticesSection({ report, words }: SummaryInput): string {
  return noticeGroups(report, words)
    .map(({ label, details }) => {
      const names = listSome(details, MAX_NOTICE_DETAILS, (name) => codeSpan(shorten(name, 200)), words);
      return `> ${names ? `${label}: ${names}` : label}`;
    })
    .join('\n>\n');
}

export function settledSection(input: SummaryInput, limit: number): string {
  const { report, target, words } = input;
  const { settled = [] } = report;
  if (limit === 0) return '';
  const tally = Object.entries(words.settledState).flatMap(([state, label]) => {
    const count = settled.filter((entry) => entry.state === state).length;
    return count > 0 ? `${label} (${count})` : [];
  });
  const lines = bullets(
    settled,
    limit,
    (it) => findingLine(words.settledState[it.state], it, input, input.state?.threadUrls.get(it.id)),
    words,
  );
  return folded(tally.join(SEPARATOR), lines, target);
}

/** Where nothing can be folded, only unverified findings are explained, so that the comment stays short. */
export function heldBackSections(input: SummaryInput, limit: number, explainedLimit: number): string {
  const { report, target, words } = input;
  if (limit === 0) return '';
  const item = (finding: DroppedFinding, index: number): string => {
    const line = [findingLine(words.severity[finding.severity], finding, input), confidenceFact(finding, words)];
    const explained = index < explainedLimit && (target.html || finding.reason === 'unverified');
    const lesson = finding.reason === 'lesson' && finding.detail && `${words.lesson}: ${oneLine(finding.detail)}`;
    return withNote(line.join(SEPARATOR), lesson || (explained && oneLine(finding.body, MAX_EXPLANATION_LENGTH)));
  };
  return paragraphs(
    heldBackGroups(report).map(({ reason, findings }) =>
      folded(`${words.heldBack[reason]} (${findings.length})`, bullets(findings, limit, item, words), target),
    ),
  );
}

function findingLine(label: string, finding: Finding, { target, words }: SummaryInput, url?: string | null): string {
  return `**${label}**: ${oneLine(finding.title)}${SEPARATOR}${placeLink(finding, target, words, url)}`;
}

function bullets<Item>(
  items: readonly Item[],
  limit: number,
  show: (item: Item, index: number) => string,
  words: Messages,
): string {
  return showSome(items, limit, show, words)
    .map((line) => `- ${line}`)
    .join('\n')
    .trimEnd();
}

function fileList(groups: readonly FileGroup[], limit: number, words: Messages): string {
  return groups.map(({ label, paths }) => `- ${label}: ${listSome(paths, limit, codeSpan, words)}`).join('\n');
}
