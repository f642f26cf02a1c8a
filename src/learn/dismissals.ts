import { neverSendMatcher } from '../config/globs.ts';
import type { Settings } from '../config/settings.ts';
import { remember } from '../core/collections.ts';
import { errorMessage, ServiceError, UsageError } from '../core/errors.ts';
import { asData, sha256, shorten } from '../core/text.ts';
import type { Comment, User } from '../forges/forge.ts';
import { isVouchedFor } from '../pull-request/accounts.ts';
import type { TrackedFinding } from '../pull-request/markers/history.ts';
import { commentText, findingText } from '../pull-request/threads/prompt-text.ts';
import type { Run } from '../run/run.ts';
import type { Masker } from '../secrets/masker.ts';
import { DELETED_ACCOUNT, otherReviewers } from '../stats/data-gaps.ts';
import type { Period } from '../stats/period.ts';
import { type Project, type ReadPullRequest, readProject, trustedComments } from '../stats/read-project.ts';

/** The dismissals in a project's pull requests. */
export interface DismissalScan {
  readonly pullRequests: number;
  readonly dismissals: readonly Dismissal[];
  readonly excluded: readonly Exclusion[];
  /** The pull requests that could not be read, as a message. */
  readonly failures: readonly string[];
}

/** A finding that the team has turned down. */
export interface Dismissal {
  /** A short id that stays the same when the forge's address changes. */
  readonly key: string;
  readonly number: number;
  /** Only in a lesson for the company, whose threads are in several projects. */
  readonly project?: string;
  readonly url: string;
  readonly path: string;
  /** The finding and what was said of it, masked and wrapped as data. */
  readonly material: string;
}

/** Why a dismissed finding is not learnt from. */
export type Exclusion = 'not-the-team' | 'not-a-model' | 'never-send';

const KEY_LENGTH = 8;
const COMPANY_KEY_LENGTH = 12;
const MAX_FINDING_LENGTH = 2000;
const MAX_COMMENT_LENGTH = 1000;
const MAX_COMMENTS = 6;

/** What was read of a project before its settings are known. */
export interface ProjectReading {
  readonly pullRequests: number;
  /** The pull requests that have a dismissed finding. */
  readonly withDismissals: readonly ReadPullRequest[];
  readonly failed: ReadonlyArray<{ readonly number: number; readonly failure: string }>;
}

/**
 * Reads the pull requests of a period. Throws where finding no dismissal would mislead: nothing could be read, or every
 * review is another account's.
 */
export async function readPullRequests(
  project: Project,
  period: Period,
  botAccounts: readonly string[],
  run: Run,
): Promise<ProjectReading> {
  const results = readProject(project, [period], botAccounts, run, (read) => ({
    kept: dismissedIn(read).length > 0 ? [read] : [],
    isOurs: read.history.summary !== null || read.history.findings.length > 0,
    others: otherReviewers(read).filter((login) => login !== DELETED_ACCOUNT),
  }));
  const read = [];
  const failed = [];
  for await (const result of results) {
    if (result.failure === undefined) read.push(result.value);
    else failed.push(result);
  }
  const [first] = failed;
  if (first && read.length === 0) throw new (first.isWrongUsage ? UsageError : ServiceError)(first.failure);

  const others = [...new Set(read.flatMap((each) => each.others))];
  if (others.length > 0) {
    const flags = others.map((login) => `--bot-accounts ${login}`).join(' ');
    const text = `Reviews by ${others.join(', ')} are left out, since the token is another account's. If they are ours, pass ${flags}.`;
    if (!read.some(({ isOurs }) => isOurs)) throw new UsageError(text);
    run.progress({ kind: 'warning', text });
  }
  return { pullRequests: read.length, withDismissals: read.flatMap(({ kept }) => kept), failed };
}

/** Every path that a dismissed finding has had, for the settings of its folders. */
export function dismissedPaths({ withDismissals }: ProjectReading): string[] {
  return withDismissals.flatMap(dismissedIn).flatMap(({ finding, seen }) => [finding.path, seen.location.path]);
}

/** Sorts the dismissed findings into those that may be learnt from and the others. */
export async function gatherDismissals(reading: ProjectReading, settings: Settings, run: Run): Promise<DismissalScan> {
  const found: Array<Dismissal | Exclusion> = [];
  const failed = [...reading.failed];
  for (const read of reading.withDismissals) {
    try {
      found.push(...(await dismissalsIn(read, settings, run.masker)));
    } catch (error) {
      run.signal.throwIfAborted();
      failed.push({ number: read.pullRequest.number, failure: errorMessage(error) });
    }
  }
  const numbers = failed.map(({ number }) => `#${number}`).join(', ');
  return {
    pullRequests: reading.pullRequests + reading.failed.length - failed.length,
    dismissals: found.filter((each) => typeof each !== 'string'),
    excluded: found.filter((each) => typeof each === 'string'),
    failures: failed[0] ? [`Could not read ${numbers}: ${failed[0].failure}`] : [],
  };
}

/** A dismissal's key in the company's file, where another project may have the same numbers. */
export function companyKey(project: string, { key }: Dismissal): string {
  return sha256(project.toLowerCase(), key).slice(0, COMPANY_KEY_LENGTH);
}

function dismissedIn({ history }: ReadPullRequest): TrackedFinding[] {
  return history.findings.filter(({ state }) => state === 'withdrawn' || state === 'wont-fix');
}

/** Each withdrawn or won't-fix finding of one pull request, or the reason why it is left out. */
export async function dismissalsIn(
  read: ReadPullRequest,
  settings: Settings,
  masker: Masker,
): Promise<Array<Dismissal | Exclusion>> {
  const { pullRequest, history } = read;
  const isNeverSent = neverSendMatcher(settings.neverSend, []);
  const speaksForTeam = teamTest(read, settings);

  async function toDismissal(tracked: TrackedFinding): Promise<Dismissal | Exclusion> {
    const { finding, seen, posted } = tracked;
    // Lessons are applied by the verifying model, which never sees what a check or a linter found.
    if (finding.sources.every((source) => /^(check|rule|sarif):/.test(source))) return 'not-a-model';
    if ([finding.path, seen.location.path].some(isNeverSent)) return 'never-send';
    const trusted = await trustedComments(history, finding.id, speaksForTeam);
    const [first] = trusted;
    if (!first || !isSettledBy(trusted, tracked)) return 'not-the-team';
    return {
      key: sha256(String(pullRequest.number), finding.id).slice(0, KEY_LENGTH),
      number: pullRequest.number,
      url: (posted?.comment ?? first).url,
      path: seen.location.path,
      material: materialOf(tracked, trusted, masker),
    };
  }

  return Promise.all(dismissedIn(read).map(toDismissal));
}

/**
 * Tests whether a user speaks for the team. A lesson outlives its pull request, so an outside author counts only once
 * it is merged.
 */
function teamTest({ forge, pullRequest }: ReadPullRequest, settings: Settings): (user: User) => Promise<boolean> {
  const known = new Map<string, Promise<boolean>>();
  async function test(user: User): Promise<boolean> {
    const isAuthor = user.id === pullRequest.author?.id;
    if (isVouchedFor(user, settings.trustedUsers) || (isAuthor && pullRequest.state === 'merged')) return true;
    // Where the forge will not tell, a branch in the project itself shows the right to push.
    return (await forge.isMember(user)) ?? (isAuthor && !pullRequest.isFork);
  }
  return (user) => remember(known, user.id, () => test(user));
}

/**
 * Whether the team's comments caused the dismissal. One that came after we had already withdrawn the finding did not.
 */
function isSettledBy(trusted: readonly Comment[], { replies, state }: TrackedFinding): boolean {
  const last = replies.findIndex(({ payload }) => payload.outcome === state);
  // With no such reply, a person set the thread's status.
  if (last < 0) return true;
  const answered = replies.slice(0, last + 1).flatMap(({ payload }) => payload.answers);
  return trusted.some(({ id }) => answered.includes(id));
}

/**
 * The finding and its thread, for the prompt. Each comment is wrapped alone, so that nobody can forge another's words.
 */
function materialOf(
  { finding, seen, state, replies }: TrackedFinding,
  trusted: readonly Comment[],
  masker: Masker,
): string {
  const comments = [...trusted, ...replies.map(({ comment }) => comment)]
    .sort((a, b) => +a.createdAt - +b.createdAt)
    .slice(-MAX_COMMENTS)
    .map(({ body }) => {
      const { text, isOurs } = commentText(body, masker, MAX_COMMENT_LENGTH);
      return asData(`comment by ${isOurs ? 'you' : 'the team'}`, text);
    });
  const end = state === 'withdrawn' ? 'withdrawn as wrong' : 'which the team will not fix';
  const text = findingText({ ...finding, ...seen.location, suggestion: null, alsoAt: [] });
  return [asData(`your finding, ${end}`, shorten(masker.mask(text), MAX_FINDING_LENGTH)), ...comments].join('\n\n');
}
