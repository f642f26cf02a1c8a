import { errorMessage, UsageError } from '../core/errors.ts';
import type { RunScope } from '../core/run-scope.ts';
import type { Access, Comment, Conversation, Forge, ForgeProject, PullRequest, User } from '../forges/forge.ts';
import { type Accounts, accountsOf } from '../pull-request/accounts.ts';
import { type History, readHistory } from '../pull-request/markers/history.ts';
import { isWithin, type Period } from './period.ts';

export interface Project {
  /** A name that is distinct among the projects of one report. */
  readonly name: string;
  readonly url: string;
  readonly forge: ForgeProject;
}

export interface ReadPullRequest {
  readonly forge: Forge;
  readonly pullRequest: PullRequest;
  readonly conversation: Conversation;
  readonly accounts: Accounts;
  /** What our markers say. */
  readonly history: History;
}

type ReadResult<T> =
  | { readonly number: number; readonly value: T; readonly failure?: undefined }
  | { readonly number: number; readonly failure: string; readonly isWrongUsage?: boolean };

const READ_AT_ONCE = 6;
/**
 * After this many failures in a row the forge is down or the rate limit spent, and asking on would only prolong that.
 */
const MAX_FAILURES_IN_A_ROW = 12;

/**
 * Yields each pull request opened in the periods, newest first. `keep` reduces it, so that a long scan holds few
 * conversations at a time. Throws when the project cannot be listed; a pull request that cannot be read, or that `keep`
 * throws on, is a `failure`.
 */
export async function* readProject<T>(
  project: Project,
  periods: readonly Period[],
  botAccounts: readonly string[],
  scope: RunScope,
  keep: (read: ReadPullRequest) => T | Promise<T>,
): AsyncGenerator<ReadResult<T>> {
  const numbers = await listNumbers(project, periods, scope);
  const accessOn = accessFinder();

  async function read(number: number): Promise<ReadResult<T>> {
    try {
      const forge = project.forge.pullRequest(number);
      const [pullRequest, conversation] = await Promise.all([forge.pullRequest(), forge.conversation()]);
      const accounts = accountsOf(await accessOn(forge), botAccounts);
      const history = readHistory(conversation, accounts);
      return { number, value: await keep({ forge, pullRequest, conversation, accounts, history }) };
    } catch (error) {
      return { number, failure: errorMessage(error), isWrongUsage: error instanceof UsageError };
    }
  }

  const underWay = numbers.slice(0, READ_AT_ONCE).map(read);
  let failuresInARow = 0;
  for (const [done, number] of numbers.entries()) {
    scope.progress({ kind: 'step', text: `Reading ${project.name}`, done, total: numbers.length });
    const result = await (underWay.shift() ?? { number, failure: 'Not tried, after many failures in a row.' });
    scope.signal.throwIfAborted();
    if (failuresInARow < MAX_FAILURES_IN_A_ROW) failuresInARow = result.failure === undefined ? 0 : failuresInARow + 1;
    const next = numbers[done + READ_AT_ONCE];
    if (next !== undefined && failuresInARow < MAX_FAILURES_IN_A_ROW) underWay.push(read(next));
    yield result;
  }
}

async function listNumbers({ name, forge }: Project, periods: readonly Period[], scope: RunScope): Promise<number[]> {
  scope.progress({ kind: 'step', text: `Listing the pull requests of ${name}` });
  const createdSince = new Date(Math.min(...periods.map(({ since }) => +since)));
  // A pull request that is opened meanwhile shifts the pages, so one may be listed twice.
  const numbers = new Set<number>();
  for await (const { number, createdAt } of forge.list({ state: 'all', createdSince })) {
    if (periods.some((period) => isWithin(createdAt, period))) numbers.add(number);
  }
  return [...numbers];
}

/**
 * Finds the token's account once. It is asked for by pull request, since one forge names it only where it has
 * commented.
 */
function accessFinder(): (forge: Forge) => Promise<Access> {
  let known: Access | null = null;
  return async (forge) => {
    const access = known ?? (await forge.access());
    if (access.self.id !== '') known = access;
    return access;
  };
}

/** The comments on a finding by trusted users, oldest first. */
export async function trustedComments(
  history: History,
  findingId: string,
  isTrusted: (user: User) => Promise<boolean>,
): Promise<Comment[]> {
  const trusted: Comment[] = [];
  for (const { comment } of history.remarks.filter(({ finding }) => finding === findingId)) {
    if (comment.author && (await isTrusted(comment.author))) trusted.push(comment);
  }
  return trusted;
}
