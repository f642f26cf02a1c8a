import type { Finding } from './finding.ts';

/**
 * `posted`: a thread. `listed`: a new finding in the summary only. `summary`: the summary was written. The others are
 * replies, named by what they say; `declined-notes` accepts "won't fix" on notes.
 */
export type RunActionKind =
  | 'posted'
  | 'listed'
  | 'fixed'
  | 'suggestion-applied'
  | 'outdated'
  | 'withdrawn'
  | 'wont-fix'
  | 'declined-notes'
  | 'still-open'
  | 'incomplete'
  | 'handed-over'
  | 'answered'
  | 'reviewed'
  | 'paused'
  | 'resumed'
  | 'summary';

/** Something that a run wrote on a pull request, and that the forge took. All of its text is masked. */
export interface RunAction {
  readonly kind: RunActionKind;
  readonly finding?: Pick<Finding, 'id' | 'title'>;
  /** Where it can be read on the forge. */
  readonly url?: string;
  /** The last of the comments that it answers. */
  readonly inReplyTo?: { readonly author: string | null; readonly text: string };
  /** The start of our reply, as Markdown that has not been through the sanitiser. */
  readonly text?: string;
  /** With `withdrawn`: why the finding was wrong. */
  readonly cause?: string;
}

export type ActionCounts = Partial<Record<RunActionKind, number>>;

export function countActions(actions: readonly RunAction[]): ActionCounts {
  const counts: ActionCounts = {};
  for (const { kind } of actions) counts[kind] = (counts[kind] ?? 0) + 1;
  return counts;
}
