import type { LineRange } from '../core/change.ts';
import { groupBy, remember } from '../core/collections.ts';
import {
  type CitedRule,
  type DroppedFinding,
  type Finding,
  isNote,
  isWaived,
  UNPOSTED_REASONS,
  type UnpostedReason,
} from '../core/finding.ts';
import type { Requirement } from '../core/purpose.ts';
import type { FileReport, PlannedAction, Report, ReportedFinding, TokenUsage, Usage } from '../core/report.ts';
import { compareSeverity, isAtLeast, type Severity } from '../core/severity.ts';
import { ENGLISH } from '../i18n/en.ts';
import { formatUsd } from '../i18n/format.ts';
import type { Messages } from '../i18n/messages.ts';

export const SEPARATOR = ' · ';

/** The marks differ in shape as well as in colour. None takes four bytes, which a forge on an old MySQL refuses. */
export const SEVERITY_ICONS: Readonly<Record<Severity, string>> = {
  critical: '⛔',
  major: '❗',
  minor: '⚠️',
  info: 'ℹ️',
};

/** How far under the confidence cut a finding is still shown, since those are often real. */
const NEAR_MISS_MARGIN = 20;
const DEFAULT_MIN_CONFIDENCE = 80;

/** The reasons for dropping a finding after which a reader may still want to see it. */
type HeldBackReason = keyof Messages['heldBack'];

/** The order of the groups of held-back findings: the most worth reading first. */
const HELD_BACK: readonly HeldBackReason[] = ['waived', 'unverified', 'low-confidence', 'below-severity', 'lesson'];

/** Whether there was nothing to compare. It reads the text, which older releases stored too, and not the code. */
export function isEmptyChange(report: Report): boolean {
  return report.reason === ENGLISH.reason['no-changes'] && report.findings.length === 0;
}

/**
 * The outcome in a few words. Only a complete review that read something, and has not even a note, may say that nothing
 * was found. `notesNotKept` are the notes of a pull request that are no longer in its report.
 */
export function headline(report: Report, words: Messages, notesNotKept = 0): string {
  const notes = notesOf(report).length + notesNotKept;
  const outcome = outcomeInWords(report, words, notes > 0);
  return notes > 0 && !report.estimate ? `${outcome}${SEPARATOR}${words.notes.count(notes)}` : outcome;
}

function outcomeInWords(report: Report, words: Messages, hasNotes: boolean): string {
  const disputed = report.findings.filter(({ needsPerson }) => needsPerson).length;
  const counts = [
    ...(report.findings.length > 0 ? [words.findings(report.findings.length)] : []),
    ...(disputed > 0 ? [words.needPerson(disputed)] : []),
  ];
  if (report.reasons?.some(({ code }) => code === 'spending-cap')) return [words.waiting, ...counts].join(SEPARATOR);
  if (report.outcome === 'partial' || report.outcome === 'failed')
    return [words[report.outcome], ...counts].join(SEPARATOR);
  if (report.estimate) return words.preview;
  if (isEmptyChange(report)) return words.nothingToReview;
  if (report.outcome === 'skipped') return [words.skipped, ...counts].join(SEPARATOR);
  if (report.outcome === 'checks-only') return [words.checksOnly, ...counts].join(SEPARATOR);
  if (counts.length > 0) return counts.join(SEPARATOR);
  if (report.dropped.some((it) => isUnrefutedDefect(it) || isWaived(it))) return words.noComments;
  if (hasNotes || report.settled?.length || report.reviewers) return words.noOpenFindings;
  return report.files.some(wasReviewed) ? words.noFindings : words.nothingToReview;
}

/** A held-back finding that nothing has cast doubt on, so a report that holds one must not read as clean. */
function isUnrefutedDefect({ reason, severity }: DroppedFinding): boolean {
  return reason === 'unverified' || reason === 'over-limit' || (reason === 'below-severity' && severity !== 'info');
}

/** Whether a finding of this severity or worse is open, as `--fail-on` asks. */
export function hasOpenFinding({ findings }: Report, threshold: Severity): boolean {
  return findings.some(({ severity }) => isAtLeast(severity, threshold));
}

/** Open findings that have no comment of their own, by the reason. */
export function unpostedGroups(report: Report): Array<{ reason: UnpostedReason; findings: ReportedFinding[] }> {
  return UNPOSTED_REASONS.map((reason) => ({
    reason,
    findings: bySeverity(report.findings.filter(({ unposted, needsPerson }) => unposted === reason && !needsPerson)),
  })).filter(({ findings }) => findings.length > 0);
}

export function bySeverity<Item extends Finding>(findings: readonly Item[]): Item[] {
  return findings.toSorted((a, b) => compareSeverity(a.severity, b.severity));
}

export function notesOf({ dropped }: Report): DroppedFinding[] {
  return dropped.filter(isNote);
}

/** Notes as they are listed: file by file, and in each from the top down. */
export function notesByFile<Item extends Finding>(notes: readonly Item[]): Array<[Item, ...Item[]]> {
  const inOrder = notes.toSorted(
    (a, b) => Number(a.path > b.path) - Number(a.path < b.path) || a.startLine - b.startLine,
  );
  return groupBy(inOrder, ({ path }) => path);
}

/** The held-back findings that are listed. Notes have a part of their own, and one that is in doubt is not worth a line. */
export function heldBackGroups(report: Report): Array<{ reason: HeldBackReason; findings: DroppedFinding[] }> {
  const floor = (path: string): number => (confidenceCutAt(report, path) ?? DEFAULT_MIN_CONFIDENCE) - NEAR_MISS_MARGIN;
  const shown = report.dropped.filter((it) =>
    it.reason === 'low-confidence' ? it.confidence >= floor(it.path) && it.severity !== 'info' : !isNote(it),
  );
  return HELD_BACK.map((reason) => ({
    reason,
    findings: bySeverity(shown.filter((finding) => (isWaived(finding) ? 'waived' : finding.reason) === reason)),
  })).filter(({ findings }) => findings.length > 0);
}

export function confidenceCutAt({ minConfidence, minConfidenceByPath = {} }: Report, path: string): number | undefined {
  return Object.hasOwn(minConfidenceByPath, path) ? minConfidenceByPath[path] : minConfidence;
}

/** Whose rule is cited, in a few words. */
export function ruleLabel({ ticketUrl, origin }: CitedRule, words: Messages): string {
  if (ticketUrl) return words.requiredBy;
  return origin ? words.ruleOf[origin.owner] : words.rule;
}

/** A rule's file, with its line if it has one. */
export function rulePlace({ path, line }: CitedRule): string {
  return line === null ? path : `${path}:${line}`;
}

/** Why a lesson dropped a finding, as plain text: the company's rule that it set aside, if any, then the lesson. */
export function lessonFacts(finding: DroppedFinding, words: Messages): Array<{ label: string; text: string }> {
  const { reason, detail, lessonOwner, rule } = finding;
  if (reason !== 'lesson' || !detail) return [];
  const lesson = { label: lessonOwner === 'company' ? words.companyLesson : words.lesson, text: detail };
  if (!rule?.origin || !isWaived(finding)) return [lesson];
  return [{ label: ruleLabel(rule, words), text: rule.origin.text }, lesson];
}

export interface FileGroup {
  readonly label: string;
  readonly paths: readonly string[];
}

/** Skipped or failed files, grouped by reason, without the reasons that the headline already gives. */
export function filesByReason(report: Report, status: 'skipped' | 'failed', words: Messages): FileGroup[] {
  const groups = new Map<string, string[]>();
  for (const file of report.files) {
    const { reason } = file;
    if (file.status !== status || reason === 'unchanged' || reason === 'no-model' || reason === 'preview') continue;
    const label = reason === null ? words.notReviewed : words.fileReason[reason];
    remember(groups, label, () => []).push(file.path);
  }
  return [...groups].map(([label, paths]) => ({ label, paths }));
}

export function previewedPaths(report: Report): string[] {
  return report.files.filter(({ reason }) => reason === 'preview').map(({ path }) => path);
}

/** One entry for each kind of notice, however often it was raised. */
export function noticeGroups(report: Report, words: Messages): Array<{ label: string; details: string[] }> {
  return groupBy(report.notices, ({ kind }) => kind).map((notices) => ({
    label: words.notice[notices[0].kind],
    details: [...new Set(notices.flatMap(({ detail }) => detail || []))],
  }));
}

/** The first `limit` items, then how many more there are. */
export function showSome<Item>(
  items: readonly Item[],
  limit: number,
  show: (item: Item, index: number) => string,
  words: Messages,
): string[] {
  const more = items.length > limit ? [words.andMore(items.length - limit)] : [];
  return [...items.slice(0, limit).map(show), ...more];
}

export function listSome<Item>(
  items: readonly Item[],
  limit: number,
  show: (item: Item) => string,
  words: Messages,
): string {
  return showSome(items, limit, show, words).join(words.comma);
}

/** What a planned write is aimed at, if not the pull request as a whole. */
export function plannedPlace({ path, line, threadId }: PlannedAction): string | undefined {
  return path ? [path, line].filter(Boolean).join(':') : threadId;
}

export function usageFacts(usage: Omit<TokenUsage, 'cachedInputTokens'> & Partial<Usage>, words: Messages): string[] {
  if (usage.calls === 0) return [];
  const bounded = usage.isLowerBound ? words.atLeast : String;
  return [
    bounded(words.calls(usage.calls)),
    words.tokens(usage.inputTokens, usage.cachedInputTokens ?? 0, usage.outputTokens),
    `${words.cost}: ${usage.costUsd === null ? words.unknown : bounded(formatUsd(usage.costUsd))}`,
  ];
}

/** The facts of a footer: files reviewed, calls, tokens and cost. */
export function runFacts(report: Report, words: Messages): string[] {
  const { files, outcome, estimate, usage } = report;
  const modelWasAsked = files.length > 0 && outcome !== 'checks-only' && outcome !== 'skipped' && !estimate;
  const coverage = modelWasAsked ? [words.filesReviewed(files.filter(wasReviewed).length, files.length)] : [];
  return [...coverage, ...usageFacts(usage, words)];
}

export function lineRange({ startLine, endLine }: LineRange, dash = '-'): string {
  return startLine === endLine ? `${startLine}` : `${startLine}${dash}${endLine}`;
}

export function categoryName({ category, rule }: Finding, words: Messages): string {
  return rule?.ticketUrl ? words.unmetRequirement : words.category[category];
}

/** A requirement that the change neither meets nor claims is no fault of it. */
export function requirementState({ status, claimed }: Requirement): keyof Messages['requirement'] {
  return status === 'not-met' && !claimed ? 'left-for-later' : status;
}

export function unmetFirst(requirements: readonly Requirement[]): Requirement[] {
  const rank = (it: Requirement): number =>
    ['not-met', 'not-checkable', 'met', 'left-for-later'].indexOf(requirementState(it));
  return requirements.toSorted((a, b) => rank(a) - rank(b));
}

/** A sentence and what goes with it, on one line. The separator takes the place of its full stop. */
export function inARow(sentence: string, fact: string): string {
  return fact === '' ? sentence : sentence.replace(/(?<=[\p{L}\p{N}`)])[.。]$/u, '') + SEPARATOR + fact;
}

export function confidenceFact(finding: Finding, words: Messages): string {
  return `${words.confidence}: ${Math.round(finding.confidence)}/100`;
}

/** The fix to show, under a label that says whether it was checked. */
export function shownFix(finding: Finding, words: Messages): { label: string; code: string } | null {
  const { suggestion, uncheckedSuggestion } = finding;
  if (suggestion !== null) return { label: words.suggestedFix, code: suggestion };
  return uncheckedSuggestion === undefined ? null : { label: words.uncheckedFix, code: uncheckedSuggestion };
}

function wasReviewed(file: FileReport): boolean {
  return file.status === 'reviewed' || file.reason === 'unchanged';
}
