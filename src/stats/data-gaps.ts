import { groupBy } from '../core/collections.ts';
import { commentsInOrder, isOurAccount, markedComments } from '../pull-request/accounts.ts';
import { envelopeOf, payloadOf } from '../pull-request/markers/marker.ts';
import type { ReadPullRequest } from './read-project.ts';
import type { PullRequestRecord } from './record.ts';

// What the statistics could not count, and why.

/** An entry of the JSON report's `problems`: only add fields. */
export interface Problem {
  /**
   * `project` and `pull-request`: it could not be read, and is in no figure. `account`: reviews by an account that is
   * not known as ours. `marker`: state that is gone, damaged or incomplete. `classify` and `after-merge`: that step fell short.
   */
  readonly kind: 'project' | 'pull-request' | 'account' | 'marker' | 'classify' | 'after-merge';
  readonly project: string | null;
  /** Null unless it is about one pull request. */
  readonly number: number | null;
  /** One line: the cause, and the fix where there is one. */
  readonly message: string;
  /** The report lacks something that was asked for, so its outcome is not `complete`. */
  readonly isFailure: boolean;
}

export const DELETED_ACCOUNT = '';

/** The logins of other accounts that have posted a Secondlook review here. A pasted copy of our own does not count. */
export function otherReviewers({ conversation, accounts, history }: ReadPullRequest): string[] {
  const logins = commentsInOrder(conversation).flatMap(({ author, body }) => {
    const envelope = envelopeOf(body);
    if (!envelope || isOurAccount(author, accounts)) return [];
    const id = payloadOf('finding', envelope)?.finding.id;
    const isUncounted =
      envelope.kind === 'summary' ? !history.summary : id && !history.findings.some(({ finding }) => finding.id === id);
    return isUncounted ? [author?.login ?? DELETED_ACCOUNT] : [];
  });
  return [...new Set(logins)];
}

/** Whether a later version of Secondlook has written to the pull request. */
export function hasLaterMarkers({ conversation, accounts }: ReadPullRequest): boolean {
  return markedComments(conversation, accounts).some(({ envelope }) => envelope.isNewer);
}

/** A message for each part of our state that is gone or damaged. */
export function lostState({ history }: ReadPullRequest, record: PullRequestRecord): string[] {
  return [
    history.unreadable.length > 0 ? 'The marker of a finding is damaged, so that thread is not counted.' : '',
    record.isLowerBound
      ? 'A run was cut off or is still at work, or a summary is gone or damaged, so cost and tokens are lower bounds, and the time is unknown.'
      : '',
  ].filter(Boolean);
}

/** The problems as text, failures first. Pull requests with the same problem share a line, which names them all. */
export function problemLines(problems: readonly Problem[]): string[] {
  const ordered = problems.toSorted((a, b) => Number(b.isFailure) - Number(a.isFailure));
  return groupBy(ordered, ({ project, message }) => JSON.stringify([project, message])).map((alike) => {
    const [{ kind, project, message }] = alike;
    const numbers = alike.flatMap(({ number }) => number ?? []);
    if (project === null) return message;
    const which = numbers.map((number) => ` #${number}`).join(',');
    return `${project}${which}${kind === 'project' || kind === 'pull-request' ? ' could not be read' : ''}: ${message}`;
  });
}
