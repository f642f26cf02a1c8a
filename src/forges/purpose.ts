import { groupBy } from '../core/collections.ts';
import { UsageError } from '../core/errors.ts';
import { hasStatus, statedReason } from './client.ts';
import type { FailedCheck, Forge } from './forge.ts';
import type { Token } from './token.ts';

/** The part of `Forge` that each forge's `purpose.ts` implements: what a change is for, and whether it works. */
export type PurposeMethods = Pick<
  Forge,
  'ticketsNamedIn' | 'linkedTickets' | 'ticket' | 'failedChecks' | 'commitMessages'
>;

/** For a forge without a tracker that we read. */
export const NO_TICKETS: Pick<Forge, 'ticketsNamedIn' | 'linkedTickets' | 'ticket'> = {
  ticketsNamedIn: () => [],
  linkedTickets: async () => [],
  ticket: async () => null,
};

/** How many pages of checks are read. */
export const MAX_CHECK_PAGES = 3;

/** One run of a check. */
export interface CheckRun {
  /** What all runs of the check share. Default: the name. */
  readonly key?: string;
  /** Greater for a later run. */
  readonly order: number;
  readonly hasFailed: boolean;
  readonly name: string;
  readonly description?: string | null | undefined;
  readonly url?: string | null | undefined;
}

/** The checks whose latest run failed. */
export function latestFailures(runs: readonly CheckRun[]): FailedCheck[] {
  return groupBy(runs, ({ key, name }) => key ?? name)
    .map((same) => same.reduce((latest, run) => (run.order > latest.order ? run : latest)))
    .filter(({ hasFailed }) => hasFailed)
    .map(({ name, description, url }) => ({ name, description: description ?? '', url: url || null }));
}

const MERGE_SUBJECT = /^Merge (?:branch|remote-tracking branch|pull request|commit|tag) /;

/** The messages of commits other than merges. Where a forge lists no parents, git's usual subjects tell. */
export function ownMessages(
  commits: ReadonlyArray<{ readonly message: string; readonly parents?: readonly unknown[] | null | undefined }>,
): string[] {
  return commits
    .filter(({ message, parents }) => (parents?.length ? parents.length === 1 : !MERGE_SUBJECT.test(message)))
    .map(({ message }) => message.trim());
}

/** A `.catch` handler for a read that takes a right which a review can do without. */
export function explainMissingRight({ variable }: Token, right: string): (error: unknown) => never {
  return (error) => {
    if (!hasStatus(error, 401, 403)) throw error;
    throw new UsageError(`${variable} was refused (${error.status}${statedReason(error.body)}). It needs ${right}.`);
  };
}
