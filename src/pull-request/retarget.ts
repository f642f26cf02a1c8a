import { settingsAt } from '../config/resolve.ts';
import { guidanceFor } from '../context/guidance.ts';
import { sha256 } from '../core/text.ts';
import type { ReviewSession } from '../review/session.ts';
import type { Checkpoint } from './markers/payloads.ts';
import type { PullRequestState } from './state.ts';

// The author of a stack can write the rules of its lower branches. So a review counts for another target only if that
// has the same rules.

type Rules = NonNullable<Checkpoint['rules']>;

const HASH_LENGTH = 8;

/** The target branch, and what it lets the review of this change find. */
export async function rulesInForce(session: ReviewSession, { pullRequest }: PullRequestState): Promise<Rules> {
  const { source, settings, signal } = session;
  const paths = session.change.files.map(({ path }) => path);
  const values = paths.map((path) => {
    const { context, depth, minConfidence, minSeverity, checks } = settingsAt(settings, path);
    return JSON.stringify([context, depth, minConfidence, minSeverity, checks]);
  });
  const { ignore, neverSend, encodings, rules } = settings;
  const guidance = await guidanceFor(source, settings, paths, signal);
  const all = JSON.stringify([[...new Set(values)].sort(), ignore, neverSend, encodings, rules, guidance]);
  return { target: sha256(pullRequest.targetBranch).slice(0, HASH_LENGTH), digest: sha256(all).slice(0, HASH_LENGTH) };
}

/** The state without what was reviewed and rejected under another target's rules. */
export function underRules(state: PullRequestState, today: Rules): PullRequestState {
  const { summary } = state.history;
  const earlier = summary?.payload?.reviewed?.rules;
  if (!summary?.payload || !earlier || earlier.target === today.target || earlier.digest === today.digest) return state;
  const payload = { ...summary.payload, reviewed: null, verdicts: [] };
  return { ...state, history: { ...state.history, summary: { ...summary, payload } } };
}

/** Notes the rules in a new checkpoint. One that builds on a review under other rules vouches for neither. */
export function withRules(checkpoint: Checkpoint, today: Rules, builtOn: Checkpoint | null | undefined): Checkpoint {
  const isMixed = builtOn?.rules !== undefined && builtOn.rules.digest !== today.digest;
  return { ...checkpoint, rules: checkpoint.rules ?? (isMixed ? { ...today, digest: '' } : today) };
}
