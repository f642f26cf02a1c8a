import { quote } from 'shlex';
import { operatorSettings } from '../config/resolve.ts';
import { errorMessage, ServiceError, UsageError } from '../core/errors.ts';
import { plural } from '../i18n/format.ts';
import type { Run } from '../run/run.ts';
import { type ScannedMerge, scannedMerge } from './after-merge/merged-change.ts';
import { type UnclearThread, unclearThreads } from './classify.ts';
import { DELETED_ACCOUNT, hasLaterMarkers, lostState, otherReviewers, type Problem } from './data-gaps.ts';
import { isWithin, type Period } from './period.ts';
import { type Project, type ReadPullRequest, readProject } from './read-project.ts';
import { findingComments, type PullRequestRecord, toRecord } from './record.ts';

interface ScanOptions {
  readonly period: Period;
  readonly baseline: Period | null;
  /** Whether to keep the text of unclear threads, for a model to label. */
  readonly classify: boolean;
}

export interface ProjectScan {
  readonly project: Project;
  /** `refused`: it failed for a reason that the operator can mend, such as a wrong address or token. */
  readonly outcome: 'read' | 'failed' | 'refused';
  readonly records: readonly PullRequestRecord[];
  readonly unclear: readonly UnclearThread[];
  readonly merges: readonly ScannedMerge[];
  readonly problems: readonly Problem[];
}

interface Scanned {
  readonly record: PullRequestRecord;
  readonly otherReviewers: readonly string[];
  readonly lost: readonly string[];
  readonly merge: ScannedMerge | null;
  readonly unclear: readonly UnclearThread[];
}

/**
 * Reads a project's pull requests into records. Throws only on abort: whatever cannot be read is among the problems.
 */
export async function scanProject(project: Project, options: ScanOptions, run: Run): Promise<ProjectScan> {
  const { period, baseline } = options;
  const problem = (kind: Problem['kind'], number: number | null, message: string, isFailure = true): Problem => {
    return { kind, project: project.name, number, message: run.masker.mask(message), isFailure };
  };
  const unread = (isWrongUsage: boolean, problems: Problem[]): ProjectScan => {
    return { project, outcome: isWrongUsage ? 'refused' : 'failed', records: [], unclear: [], merges: [], problems };
  };

  const scanned: Scanned[] = [];
  const failures: Problem[] = [];
  let isAllWrongUsage = true;
  const periods = baseline ? [period, baseline] : [period];
  const { botAccounts } = operatorSettings(run.layers);
  const scan = (read: ReadPullRequest): Promise<Scanned> => scanPullRequest(project, read, options, run);
  try {
    for await (const result of readProject(project, periods, botAccounts, run, scan)) {
      if (result.failure === undefined) {
        scanned.push(result.value);
      } else {
        failures.push(problem('pull-request', result.number, result.failure));
        isAllWrongUsage &&= result.isWrongUsage !== false;
      }
    }
  } catch (error) {
    run.signal.throwIfAborted();
    return unread(error instanceof UsageError, [problem('project', null, errorMessage(error))]);
  }
  if (scanned.length === 0 && failures.length > 0) return unread(isAllWrongUsage, failures);

  // A pull request that only another account has reviewed belongs on neither side of the comparison.
  const counted = scanned.filter((each) => each.record.review !== 'none' || each.otherReviewers.length === 0);
  const isOursMissing = counted.every(({ record }) => record.review === 'none');
  return {
    project,
    outcome: 'read',
    records: counted.map(({ record }) => record),
    unclear: counted.flatMap(({ unclear }) => unclear),
    merges: counted.flatMap(({ merge }) => merge ?? []),
    problems: [
      ...failures,
      ...aboutOtherReviewers(scanned).map((message) => problem('account', null, message, isOursMissing)),
      ...counted.flatMap(({ record, lost }) => lost.map((message) => problem('marker', record.number, message, false))),
    ],
  };
}

async function scanPullRequest(
  project: Project,
  read: ReadPullRequest,
  options: ScanOptions,
  run: Run,
): Promise<Scanned> {
  if (hasLaterMarkers(read)) throw new ServiceError('A later version of Secondlook has reviewed it. Upgrade.');
  const engagement = await read.forge.engagement(findingComments(read.history));
  const record = { ...toRecord(project.name, read, engagement), title: run.masker.mask(read.pullRequest.title) };
  const isToClassify = options.classify && isWithin(record.createdAt, options.period);
  return {
    record,
    otherReviewers: otherReviewers(read),
    lost: lostState(read, record),
    merge: scannedMerge(read),
    unclear: isToClassify ? await unclearThreads(read, record, operatorSettings(run.layers), run.masker) : [],
  };
}

function aboutOtherReviewers(scanned: readonly Scanned[]): string[] {
  const logins = scanned.flatMap((each) => each.otherReviewers);
  return [...new Set(logins)].map((login) => {
    const where = plural(logins.filter((each) => each === login).length, 'pull request');
    return login === DELETED_ACCOUNT
      ? `Reviews by a deleted account are left out (${where}): nothing shows that they were ours.`
      : `Reviews by ${login} are left out (${where}), since the token is another account's. If they are ours, pass --bot-accounts ${quote(login)}.`;
  });
}
