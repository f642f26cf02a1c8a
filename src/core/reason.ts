/** Why a run's outcome is not `complete`: a code with its parameters, which `i18n/` puts into words. */
export type Reason =
  | { readonly code: PlainReasonCode }
  | { readonly code: 'token-budget'; readonly tokens: number }
  | { readonly code: 'cost-budget'; readonly usd: number; readonly isPriceAssumed: boolean }
  | { readonly code: 'deadline'; readonly seconds: number }
  /** An answer was cut off at `tokens`: by what the budget had left, or by the limit on output. */
  | { readonly code: 'budget-cut-off' | 'output-limit'; readonly model: string; readonly tokens: number }
  /** The review waits until a day, as `YYYY-MM-DD`. Reports that older releases stored have no `heldBy`. */
  | { readonly code: 'spending-cap'; readonly period: Cap['period']; readonly until: string; readonly heldBy?: CapRoom }
  /** The review needs more than the whole cap, so waiting would not help. */
  | { readonly code: 'over-cap'; readonly cap: Cap }
  | { readonly code: 'no-pull-request'; readonly event: string; readonly isIssue: boolean }
  /** `missingToken` names the variable that lacks a token, and is null where there is one that cannot comment. */
  | { readonly code: 'cannot-post'; readonly missingToken: string | null }
  /** `detail` is an error's own message, which may come from outside and is never translated. */
  | { readonly code: FailureCode; readonly detail: string };

/** A limit on what the service spends in a day or a month of UTC. */
export interface Cap {
  /** A `share` is the part of a cap of the whole service that one project may use. */
  readonly scope: 'project' | 'share' | 'service';
  readonly period: 'day' | 'month';
  readonly unit: 'costUsd' | 'tokens';
  readonly limit: number;
  /** The flag or key that raises it. */
  readonly name: string;
}

/** What other runs have left of a cap. */
export interface CapRoom {
  readonly cap: Cap;
  readonly left: number;
}

/** Why a pull request's code and threads are left alone. */
export type HoldReason =
  'closed' | 'skip-requested' | 'draft' | 'target-branch' | 'author' | 'skip-label' | 'missing-label' | 'paused';

type PlainReasonCode =
  | HoldReason
  | 'no-changes'
  | 'no-model'
  | 'all-left-out'
  | 'preview'
  | 'unreadable-files'
  | 'nothing-new'
  | 'never-reviewed'
  | 'head-not-reviewed'
  | 'unreadable-markers'
  | 'unconfirmed-reviewer'
  | 'only-suggestions'
  | 'spend-ceiling'
  | 'ledger-lost'
  | 'head-keeps-moving'
  | 'lock-timeout'
  | 'lock-lost'
  | 'lock-expired'
  | 'untrusted-starter';

export type FailureCode =
  | 'model-unavailable'
  | 'model-rejected'
  | 'model-failed'
  | 'invalid-answer'
  | 'context-too-long'
  | 'no-model-to-answer'
  | 'publish-failed'
  | 'service-failed'
  | 'usage-error';

/** The reason with its detail masked. Its other parameters are numbers and names. */
export function maskReason(reason: Reason, mask: (text: string) => string): Reason {
  return 'detail' in reason ? { ...reason, detail: mask(reason.detail) } : reason;
}
