import type { DroppedFinding, Finding } from '../core/finding.ts';
import { isIncomplete, type Opinion, type Report, type Usage } from '../core/report.ts';
import { compareSeverity } from '../core/severity.ts';
import { shorten } from '../core/text.ts';
import { type Messages, messagesFor } from '../i18n/messages.ts';
import { reasonLines } from '../i18n/reasons.ts';
import {
  bySeverity,
  confidenceFact,
  type FileGroup,
  filesByReason,
  headline,
  heldBackGroups,
  isEmptyChange,
  lessonFacts,
  listSome,
  notesOf,
  noticeGroups,
  runFacts,
  SEPARATOR,
  SEVERITY_ICONS,
  showSome,
  unpostedGroups,
} from './digest.ts';
import { renderDetachedFinding } from './finding-comment.ts';
import { failedChecksSection, guideSection, requirementsSection } from './guide-section.ts';
import { fitWithin, folded, type MarkdownTarget, oneLine, paragraphs, placeLink, smallPrint } from './markdown.ts';
import { type NotesState, notesSection } from './notes-section.ts';
import { codeSpan } from './safe-code.ts';
import { sanitiseMarkdown } from './sanitise.ts';

/** What a pull request remembers beyond this run's report. */
export interface SummaryState {
  /** Thread addresses by finding id: our thread, or that of the person who made the point. */
  readonly threadUrls: ReadonlyMap<string, string>;
  readonly postedResolved: boolean;
  readonly paused: boolean;
  readonly ceiling: 'threads' | 'spend' | null;
  /** What all runs on the pull request have used, this one included. */
  readonly usage: Usage;
  readonly reviewedCommit: string | null;
  readonly notes: NotesState | null;
}

interface SummaryInput {
  readonly report: Report;
  readonly target: MarkdownTarget;
  readonly state: SummaryState | null;
  readonly words: Messages;
}

const MAX_PATHS = 20;
const MAX_HELD_BACK = 25;
const MAX_REASON_LENGTH = 600;
const MAX_ERROR_LENGTH = 300;

const MAX_NOTICE_DETAILS = 5;
const MAX_EXPLANATION_LENGTH = 600;

/** The one comment that describes the whole pull request. Its heading and reviewed commit are never cut. */
export function renderSummary(report: Report, target: MarkdownTarget, state: SummaryState | null): string {
  const input: SummaryInput = { report, target, state, words: messagesFor(target.language) };
  const { words } = input;
  const commit = state ? state.reviewedCommit : reviewedHead(report);
  const notes = notesOf(report);
  const everything = {
    explained: MAX_HELD_BACK,
    skipped: MAX_PATHS,
    heldBack: MAX_HELD_BACK,
    settled: report.settled?.length ?? 0,
    prose: Math.max(report.summary.length, ...report.opinions.map(({ summary }) => summary.length)),
    failed: MAX_PATHS,
    whole: report.findings.length,
    open: report.findings.length,
    disputed: report.findings.length,
    notes: notes.length,
    guidePaths: Math.max(0, ...(report.guide?.groups.map(({ paths }) => paths.length) ?? [])),
    guide: 1,
    requirements: 1,
    context: 1,
  };
  const briefing = (limits: typeof everything): string =>
    paragraphs([
      limits.requirements > 0 && requirementsSection(report, target, state?.threadUrls),
      limits.guide > 0 && guideSection(report.guide, target, limits.guidePaths),
    ]);
  return fitWithin(
    target.maxLength,
    everything,
    [
      ['explained', 0],
      ['skipped', 0],
      ['heldBack', 0],
      ['settled', 0],
      ['guidePaths', 3],
      ['prose', 400],
      ['notes', 0],
      ['guide', 0],
      ['requirements', 0],
      ['failed', 3],
      ['whole', 0],
      ['prose', 0],
      ['failed', 0],
      ['open', 0],
      ['disputed', 0],
      ['context', 0],
    ],
    (limits, shortened) =>
      paragraphs([
        `## Secondlook: ${headline(report, words, state?.notes?.notKept)}`,
        limits.context > 0 && statusQuote(input),
        needsPersonSection(input, limits.disputed),
        limits.prose > 0 && sanitiseMarkdown(shorten(report.summary, limits.prose)).trimEnd(),
        limits.context > 0 && failedChecksSection(report, words),
        limits.context > 0 && noticesSection(input),
        // Outside a pull request every finding is shown whole, which would push the guide far down.
        !state && briefing(limits),
        openFindingsSection(input, limits.open, limits.whole),
        failedFilesSection(input, limits.failed),
        state && briefing(limits),
        limits.context > 0 && modelSections(input, limits.prose),
        limits.context > 0 && notesSection(notes, limits.notes, target, state?.notes ?? null),
        settledSection(input, limits.settled),
        heldBackSections(input, limits.heldBack, limits.explained),
        skippedFilesSection(input, limits.skipped),
        shortened && `_${words.shortened}_`,
        limits.context > 0 && smallPrint(usageLine(input), target),
        commit && `${words.reviewedCommit}: ${oneLine(commit)}`,
      ]),
  );
}

function reviewedHead({ outcome, head, estimate }: Report): string | null {
  return outcome === 'complete' && !estimate ? head : null;
}

/** Why the review stopped short, and whatever else changes how the rest should be read. */
function statusQuote({ report, state, words }: SummaryInput): string {
  const isInHeading = report.outcome === 'checks-only' || report.estimate || isEmptyChange(report);
  const lines = [
    ...(isInHeading ? [] : markdownReasons(report, words, MAX_REASON_LENGTH)),
    isIncomplete(report) && words.notClean,
    state?.paused && words.paused,
    state?.ceiling && words.ceiling[state.ceiling],
  ];
  return lines.flatMap((line) => (line ? `> ${line}` : [])).join('\n>\n');
}

function needsPersonSection(input: SummaryInput, limit: number): string {
  const { report, words } = input;
  const disputed = bySeverity(report.findings.filter(({ needsPerson }) => needsPerson));
  if (disputed.length === 0 || limit === 0) return '';
  const item = (finding: Finding): string => openLine(finding, input, !hasThread(finding, input));
  return paragraphs([`### ${words.needsPerson}`, bullets(disputed, limit, item, words), words.needsPersonHint]);
}

function noticesSection({ report, words }: SummaryInput): string {
  return noticeGroups(report, words)
    .map(({ label, details }) => {
      const names = listSome(details, MAX_NOTICE_DETAILS, (name) => codeSpan(shorten(name, 200)), words);
      return `> ${names ? `${label}: ${names}` : label}`;
    })
    .join('\n>\n');
}

/**
 * The open findings. One with a thread takes a line, and one that was not posted takes a line under the reason. Up to
 * `wholeLimit` of the rest are shown whole; outside a pull request, that is every finding. The part with the
 * worst finding comes first.
 */
function openFindingsSection(input: SummaryInput, lineLimit: number, wholeLimit: number): string {
  const { report, target, state, words } = input;
  const open = bySeverity(report.findings.filter(({ needsPerson }) => !needsPerson));
  if (open.length === 0 || lineLimit === 0) return '';
  const ordinary = open.filter(({ unposted }) => !(state && unposted));
  const whole = ordinary.filter((finding) => !hasThread(finding, input)).slice(0, wholeLimit);
  const listed = ordinary.filter((finding) => !whole.includes(finding));
  const lines = bullets(listed, lineLimit, (finding) => openLine(finding, input, false), words);
  const blocks = [
    { worst: listed[0], text: paragraphs([lines, state?.postedResolved && words.postedResolved]), isWhole: false },
    ...(state ? unpostedGroups(report) : []).map(({ reason, findings }) => {
      const items = bullets(findings, lineLimit, (each, index) => openLine(each, input, index < wholeLimit), words);
      return { worst: findings[0], text: `**${words.unposted[reason]}**\n\n${items}`, isWhole: false };
    }),
    ...whole.map((finding) => ({ worst: finding, text: renderDetachedFinding(finding, target), isWhole: true })),
  ];
  const inOrder = blocks
    .flatMap(({ worst, ...block }) => (worst ? { ...block, severity: worst.severity } : []))
    .sort((a, b) => compareSeverity(a.severity, b.severity));
  // A rule ends a whole finding, and keeps a list with no label from running on under the label before it.
  const parted = inOrder.flatMap(({ text, isWhole }, index) => {
    const before = inOrder[index - 1];
    return before && (isWhole || before.isWhole || !text.startsWith('**')) ? ['---', text] : [text];
  });
  return paragraphs([`### ${words.openFindings}`, ...parted]);
}

function hasThread({ id }: Finding, { state }: SummaryInput): boolean {
  return state?.threadUrls.has(id) ?? false;
}

function openLine(finding: Finding, input: SummaryInput, isExplained: boolean): string {
  const url = input.state?.threadUrls.get(finding.id);
  const line = findingLine(input.words.severity[finding.severity], finding, input, url);
  return withExplanation(
    `${SEVERITY_ICONS[finding.severity]} ${line}`,
    isExplained && oneLine(finding.body, MAX_EXPLANATION_LENGTH),
  );
}

function withExplanation(line: string, explanation: string | false): string {
  return explanation ? `${line}\n\n  ${explanation}\n` : line;
}

function failedFilesSection({ report, words }: SummaryInput, limit: number): string {
  const groups = filesByReason(report, 'failed', words);
  return groups.length > 0 && limit > 0 ? `### ${words.notReviewed}\n\n${fileList(groups, limit, words)}` : '';
}

function modelSections({ report, words }: SummaryInput, proseLimit: number): string {
  if (report.opinions.length < 2) return '';
  const section = ({ model, summary, error, reasons }: Opinion): string => {
    const count = report.findings.filter(({ sources }) => sources.includes(model)).length;
    return paragraphs([
      [`**${codeSpan(model)}**`, ...(error && count === 0 ? [] : [words.findings(count)])].join(SEPARATOR),
      error &&
        `> ${words.modelFailed}: ${markdownReasons({ reason: error, reasons }, words, MAX_ERROR_LENGTH).join(' ')}`,
      proseLimit > 0 && summary !== report.summary && sanitiseMarkdown(shorten(summary, proseLimit)).trimEnd(),
    ]);
  };
  return paragraphs([`### ${words.byModel}`, ...report.opinions.map(section)]);
}

function settledSection(input: SummaryInput, limit: number): string {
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

/**
 * The held-back findings. Where nothing can be folded, only unverified ones are explained, to keep the comment short.
 */
function heldBackSections(input: SummaryInput, limit: number, explainedLimit: number): string {
  const { report, target, words } = input;
  const item = (finding: DroppedFinding, index: number): string => {
    const line = [findingLine(words.severity[finding.severity], finding, input), confidenceFact(finding, words)];
    const explained = index < explainedLimit && (target.html || finding.reason === 'unverified');
    const lesson = lessonFacts(finding, words)
      .map(({ label, text }) => `${label}: ${oneLine(text)}`)
      .join(SEPARATOR);
    return withExplanation(
      line.join(SEPARATOR),
      lesson || (explained && oneLine(finding.body, MAX_EXPLANATION_LENGTH)),
    );
  };
  // However short the comment must be, it still counts the company's rules that were set aside.
  const groups = heldBackGroups(report).filter(({ reason }) => limit > 0 || reason === 'waived');
  return paragraphs(
    groups.map(({ reason, findings }) =>
      folded(`${words.heldBack[reason]} (${findings.length})`, bullets(findings, limit, item, words), target),
    ),
  );
}

function skippedFilesSection({ report, target, words }: SummaryInput, limit: number): string {
  const groups = filesByReason(report, 'skipped', words);
  const count = groups.reduce((sum, { paths }) => sum + paths.length, 0);
  return count > 0 && limit > 0 ? folded(`${words.leftOut} (${count})`, fileList(groups, limit, words), target) : '';
}

function usageLine({ report, state, words }: SummaryInput): string {
  return runFacts({ ...report, usage: state?.usage ?? report.usage }, words).join(SEPARATOR);
}

function markdownReasons(ending: Pick<Report, 'reason' | 'reasons'>, words: Messages, length: number): string[] {
  return reasonLines(
    ending,
    words,
    (text) => oneLine(text, length),
    (detail) => codeSpan(shorten(detail, length)),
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
