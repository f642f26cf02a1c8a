import type { LineRange, Side } from './change.ts';
import type { Severity } from './severity.ts';
import { sha256 } from './text.ts';

export const CATEGORIES = ['bug', 'security', 'performance', 'guideline', 'comment', 'other'] as const;
export type Category = (typeof CATEGORIES)[number];

export interface Location extends LineRange {
  readonly path: string;
  readonly side: Side;
}

/** Whose a rule is: the operator's, a shared file's that the repository extends, its own, or one of its folders'. */
export const RULE_OWNERS = ['company', 'shared', 'repository', 'folder'] as const;
export type RuleOwner = (typeof RULE_OWNERS)[number];

/** Whether an owner's files are in the repository under review. */
export function isInRepository({ owner }: { readonly owner: RuleOwner }): boolean {
  return owner === 'repository' || owner === 'folder';
}

/** Whose rule is cited, and which. Our code sets it from where the text was loaded, never from what a text says. */
export interface RuleOrigin {
  readonly owner: RuleOwner;
  /** The same in every project and whichever part of the rule is quoted, until the rule is reworded. */
  readonly id: string;
  /** The start of the whole rule, on one line. */
  readonly text: string;
}

/** A written project rule that our code has found in a file that applies, or a requirement that it has found in a ticket. */
export interface CitedRule {
  readonly path: string;
  readonly line: number | null;
  readonly quote: string;
  /** Only for a requirement, whose `path` is its ticket's key. */
  readonly ticketUrl?: string;
  /** Absent for a requirement, and in findings that were stored without it. */
  readonly origin?: RuleOrigin;
}

/** The one shape for what models, checks and imported reports find. All of its text is masked. */
export interface Finding extends Location {
  readonly id: string;
  readonly severity: Severity;
  readonly category: Category;
  readonly title: string;
  /** Markdown that has not been through the sanitiser yet. */
  readonly body: string;
  /** 0 to 100: only whether it is true, not whether it matters. */
  readonly confidence: number;
  /** Replaces the whole of the lines; LF between lines and none at the end. Empty deletes them. */
  readonly suggestion: string | null;
  /** A replacement that no verifier has seen. It is shown, but never offered for applying. */
  readonly uncheckedSuggestion?: string;
  /** A distinct name for each model or check that found it. */
  readonly sources: readonly string[];
  /** The whole of the lines. */
  readonly quote: string;
  readonly rule: CitedRule | null;
  /** Other places with the same cause. */
  readonly alsoAt: readonly Location[];
}

/**
 * The state of a verified finding. `handed-over`: open, and left to a person. `resolved`: by a person, with no word from
 * us. `outdated`: its code has left the pull request by other means than an edit.
 */
export const FINDING_STATES = [
  'fixed',
  'suggestion-applied',
  'withdrawn',
  'wont-fix',
  'handed-over',
  'resolved',
  'open',
  'outdated',
] as const;
export type FindingState = (typeof FINDING_STATES)[number];

/** Whether the finding still counts. A handover changes who decides, not whether the defect is there. */
export function isOpen(state: FindingState): state is 'open' | 'handed-over' {
  return state === 'open' || state === 'handed-over';
}

/** Whether the defect has left the code. */
export function isGone(state: FindingState): boolean {
  return state === 'fixed' || state === 'suggestion-applied' || state === 'outdated';
}

/** Whether the finding was closed with its code left as it was. */
export function isDismissed(state: FindingState): boolean {
  return !isOpen(state) && !isGone(state);
}

/** Why an open finding has no comment of its own. */
export const UNPOSTED_REASONS = ['over-limit', 'reviewed-before', 'already-raised'] as const;
export type UnpostedReason = (typeof UNPOSTED_REASONS)[number];

/** `over-limit` and `reviewed-before` occur only in stored reports and markers: such findings are open. */
export type DropReason =
  | 'low-confidence'
  | 'below-severity'
  | 'over-limit'
  | 'unverified'
  | 'reviewed-before'
  | 'not-worth-fixing'
  | 'refuted'
  | 'duplicate'
  | 'already-raised'
  | 'lesson'
  | 'quote-not-found'
  | 'rule-not-found';

export interface DroppedFinding extends Finding {
  readonly reason: DropReason;
  /**
   * For `lesson`, the lesson; for `duplicate` and `already-raised`, the id of the other one; for `refuted`,
   * `not-worth-fixing` and `low-confidence`, the verifier's reason, in the run that judged it.
   */
  readonly detail: string | null;
  /** For `lesson`, whose lesson it is. */
  readonly lessonOwner?: RuleOwner;
}

/** Whether a finding cites a rule of the company's. */
export function citesCompany({ rule }: Pick<Finding, 'rule'>): boolean {
  return rule?.origin?.owner === 'company';
}

/** Whether a company's rule was set aside by someone else's lesson, which readers must be told. */
export function isWaived(finding: DroppedFinding): boolean {
  return finding.reason === 'lesson' && citesCompany(finding) && finding.lessonOwner !== 'company';
}

/** Whether a dropped finding is a note: true and worth an edit, but no reason to hold the merge. */
export function isNote({ reason, severity }: Pick<DroppedFinding, 'reason' | 'severity'>): boolean {
  return reason === 'below-severity' && severity === 'info';
}

/** Drops the suggestions, for when the lines may no longer be the ones that they were written for. */
export function withoutSuggestions({ uncheckedSuggestion: _, ...finding }: Finding): Finding {
  return { ...finding, suggestion: null };
}

/** Code as it is compared between runs: without white space, or the numbers that one run gave its masked secrets. */
export function comparable(text: string): string {
  return text.replace(/\s+|(?<=masked-secret)-\d+/g, '');
}

/** A finding's id follows the code and not its line number, so it holds when lines shift. */
export function findingId(finding: Pick<Finding, 'path' | 'quote' | 'title'>): string {
  return sha256(finding.path, comparable(finding.quote), comparable(finding.title).toLowerCase()).slice(0, 12);
}

/** The lines of a quote or a suggestion. An empty suggestion has none: it deletes. */
export function linesOf(text: string): string[] {
  return text === '' ? [] : text.split('\n');
}
