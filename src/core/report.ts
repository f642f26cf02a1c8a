import type { DroppedFinding, Finding, FindingState, UnpostedReason } from './finding.ts';
import type { Guide } from './guide.ts';
import type { FailedCheck, TicketReport } from './purpose.ts';
import type { Reason } from './reason.ts';
import type { RunAction } from './run-action.ts';

export type Outcome = 'complete' | 'skipped' | 'checks-only' | 'partial' | 'failed';

export type SkipReason =
  | 'generated'
  | 'vendored'
  | 'lock-file'
  | 'minified'
  | 'ignored'
  | 'never-send'
  | 'encrypted'
  | 'pointer'
  | 'binary'
  | 'submodule'
  | 'symlink'
  | 'too-large'
  | 'no-text-change'
  | 'already-in-target'
  | 'outside-path'
  | 'no-model'
  | 'preview';

export type FailureReason = 'budget' | 'deadline' | 'model-error' | 'unreadable';

export interface FileReport {
  readonly path: string;
  readonly status: 'reviewed' | 'skipped' | 'failed';
  /** `unchanged`: an earlier run reviewed the file and nothing in it is new. */
  readonly reason: SkipReason | FailureReason | 'unchanged' | null;
}

export interface TokenUsage {
  readonly calls: number;
  /** Includes the cached ones. */
  readonly inputTokens: number;
  readonly cachedInputTokens: number;
  readonly outputTokens: number;
  /** Null when a price is unknown. */
  readonly costUsd: number | null;
}

export interface Usage extends TokenUsage {
  readonly byModel: Readonly<Record<string, TokenUsage>>;
  /** More was spent than is known, as when a call was cut off before its provider had counted it. */
  readonly isLowerBound?: true;
  /** The longest chain of calls in which each needed the answer to the one before. Only a review has it. */
  readonly roundsInARow?: number;
}

/** Something a reader should know about how the review went. */
export interface Notice {
  readonly kind:
    | 'changes-review-rules'
    | 'setting-locked'
    | 'setting-operator-only'
    | 'setting-root-only'
    | 'settings-invalid'
    | 'settings-third-party'
    | 'folder-closed'
    | 'never-send-negated'
    | 'extends-not-allowed'
    | 'shared-withheld'
    | 'partial-search'
    | 'partial-history'
    | 'look-up-limit'
    | 'context-narrowed'
    | 'link-unavailable'
    | 'links-closed'
    | 'fallback-used'
    | 'context-capped'
    | 'invalid-findings'
    | 'unplaced-findings'
    | 'unreadable-encoding'
    | 'check-stopped'
    | 'parsing-stopped'
    | 'guidelines-cut'
    | 'guideline-unreadable'
    | 'untracked-files'
    | 'blobs-left-out'
    | 'unmatched-results'
    | 'assumed-price'
    | 'ticket-unreadable'
    | 'ticket-closed'
    | 'requirements-unchecked';
  /** Names only (paths, models, limits), which need no translation. */
  readonly detail: string;
}

/** One model's own view of the change. */
export interface Opinion {
  readonly model: string;
  readonly summary: string;
  /** Why it could not read all of the change. */
  readonly error: string | null;
  /** The same as codes. Reports that older releases stored have none. */
  readonly reasons?: readonly Reason[];
}

interface Dismissable {
  /** What `secondlook dismiss` takes. Only the findings and notes of a local review that is remembered have one. */
  readonly shortId?: string;
}

export interface ReportedFinding extends Finding, Dismissable {
  /** `open`: raised by an earlier run and not settled since. */
  readonly status: 'new' | 'open';
  readonly unposted?: UnpostedReason;
  /** With `already-raised`: the thread in which a person made the point. */
  readonly threadId?: string;
  /** We could not agree on it with the author. */
  readonly needsPerson?: true;
  /** On a new finding: the ids of earlier notes with the same cause, whose place it takes. */
  readonly replaces?: readonly string[];
  /** Only from `findings`: the `id` of the reviewer whose comment holds it, and that comment's address. */
  readonly postedBy?: string;
  readonly url?: string;
}

/** The finding without the fields that only a report has. */
export function bareFinding({
  status,
  unposted,
  threadId,
  needsPerson,
  replaces,
  ...finding
}: ReportedFinding): Finding {
  return finding;
}

/** A settled finding's state. The report counts an applied suggestion as `fixed`. */
export type SettledState = Exclude<FindingState, 'open' | 'handed-over' | 'suggestion-applied'>;

export interface SettledFinding extends Finding, Dismissable {
  readonly state: SettledState;
  /** Why it was dismissed, in the words given to `secondlook dismiss`. */
  readonly dismissedBecause?: string;
}

/** How a local review stands to the last one of its branch. */
export interface MemoryReport {
  /** Whether it went on from an earlier review, and so read only what is new. */
  readonly isContinued: boolean;
  /** Why an earlier review was set aside. `settings` are the keys that differ. */
  readonly afresh?: {
    readonly cause: 'full' | 'no-cache' | 'model' | 'settings' | 'guidelines' | 'unreadable';
    readonly settings?: readonly string[];
  };
  /** The ids of those in `settled` that this run has settled. */
  readonly settledNow: readonly string[];
  /** How many open findings `--path` keeps out of this report. */
  readonly openElsewhere: number;
}

/** What `--preview` expects the first round of finding to take. */
export interface Estimate {
  readonly calls: number;
  readonly inputTokens: number;
  readonly outputTokens: number;
  readonly costUsd: number | null;
}

/** One write that a pull request run would make. */
export interface PlannedAction {
  readonly action: 'post' | 'reply' | 'resolve' | 'edit' | 'summary';
  readonly body: string | null;
  readonly path?: string;
  readonly line?: number;
  readonly threadId?: string;
}

/** An account whose comments on a pull request hold markers, with what the forge says of it. */
export interface Reviewer {
  readonly id: string;
  /** The name to give to `--bot-accounts`: the login, or the id where a login is only a nickname. */
  readonly account: string;
  readonly login: string;
  readonly isBot: boolean;
  /** Null when the forge will not tell. */
  readonly isMember: boolean | null;
  /** `named`: in `botAccounts`. `own`: the token's. `project`: a member, or a bot of the project. A stranger's markers are not read. */
  readonly standing: 'named' | 'own' | 'project' | 'unconfirmed' | 'stranger';
}

/** The JSON report. Fields are only ever added. */
export interface Report {
  readonly version: 1;
  readonly outcome: Outcome;
  /** Why the outcome is not `complete`. */
  readonly reason: string | null;
  /** The same as codes. Reports that older releases stored have none. */
  readonly reasons?: readonly Reason[];
  readonly base: string | null;
  readonly head: string | null;
  /** What the change does. */
  readonly summary: string;
  /** Only for a change of more than a few files. */
  readonly guide?: Guide;
  /** Only on a pull request: the tickets whose requirements were checked, and the checks that failed on its head. */
  readonly tickets?: readonly TicketReport[];
  readonly failedChecks?: readonly FailedCheck[];
  /** Only on a pull request that has a summary: its address. */
  readonly summaryUrl?: string;
  /** Only from `findings`, which reads earlier reviews: whose they are. */
  readonly reviewers?: readonly Reviewer[];
  /** Every open finding, wherever it is shown. */
  readonly findings: readonly ReportedFinding[];
  /** Only on a pull request, and where a local review remembers. */
  readonly settled?: readonly SettledFinding[];
  /** Only for a local review that is remembered. */
  readonly memory?: MemoryReport;
  readonly dropped: ReadonlyArray<DroppedFinding & Dismissable>;
  readonly files: readonly FileReport[];
  readonly usage: Usage;
  readonly language: string;
  /** The confidence cut, if the run came as far as a review. */
  readonly minConfidence?: number;
  /** The cut for each file of `dropped` whose folder has another. */
  readonly minConfidenceByPath?: Readonly<Record<string, number>>;
  readonly opinions: readonly Opinion[];
  readonly notices: readonly Notice[];
  /** Only for a run that wrote on a pull request. */
  readonly actions?: readonly RunAction[];
  readonly plan?: readonly PlannedAction[];
  readonly estimate?: Estimate;
}

/** How a run ended, and why. `runEnding` makes one, so that the text and the codes agree. */
export type RunEnding = Required<Pick<Report, 'outcome' | 'reason' | 'reasons'>>;

export const COMPLETE: RunEnding = { outcome: 'complete', reason: null, reasons: [] };

export const NO_USAGE: Usage = {
  calls: 0,
  inputTokens: 0,
  cachedInputTokens: 0,
  outputTokens: 0,
  costUsd: null,
  byModel: {},
};

/** A report of a run that read nothing, for callers to fill in. */
export function emptyReport(outcome: Outcome, language: string): Report {
  return {
    version: 1,
    outcome,
    reason: null,
    reasons: [],
    base: null,
    head: null,
    summary: '',
    findings: [],
    dropped: [],
    files: [],
    usage: NO_USAGE,
    language,
    opinions: [],
    notices: [],
  };
}

export function isIncomplete({ outcome }: Pick<Report, 'outcome'>): boolean {
  return outcome === 'partial' || outcome === 'failed';
}

export function distinctNotices(notices: readonly Notice[]): Notice[] {
  return [...new Map(notices.map((notice) => [`${notice.kind} ${notice.detail}`, notice])).values()];
}
