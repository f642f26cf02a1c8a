import { quote } from 'shlex';
import type { Settings } from '../config/settings.ts';
import { errorMessage, ServiceError, UsageError } from '../core/errors.ts';
import type { RunScope } from '../core/run-scope.ts';
import { several } from '../render/numbers.ts';
import type { Masker } from '../secrets/masker.ts';
import { type ScannedMerge, scannedMerge } from './after-merge/add-defects.ts';
import { DELETED_ACCOUNT, hasLaterMarkers, lostState, otherReviewers } from './doubts.ts';
import { isWithin, type Period } from './period.ts';
import { type Project, type ReadPullRequest, readProject } from './read-project.ts';
import type { PullRequestRecord } from './record.ts';
import type { Problem } from './report.ts';
import { findingComments, toRecord } from './to-record.ts';
import { type UnclearThread, unclearThreads } from './unclear-threads.ts';

export interface ScanOptions {
  readonly period: Period;
  readonly baseline: Period | null;
  /** Whether to keep the words of unclear threads. */
  readonly classify: boolean;
  readonly settings: Settings;
  readonly masker: Masker;
  readonly scope: RunScope;
}

export interface ProjectScan {
  readonly project: Project;
  /** `refused`: for a reason that the operator can mend, such as a wrong address or token. */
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

/** Throws only on abort: whatever cannot be read is among the problems. */
export async function scanProject(project: Project, options: ScanOptions): Promise<ProjectScan> {
  const { period, baseline, settings, masker, scope } = options;
  const problem = (kind: Problem['kind'], number: number | null, message: string, isFailure = true): Problem => {
    return { kind, project: project.name, number, message: masker.mask(message), isFailure };
  };
  const unread = (isWrongUsage: boolean, problems: Problem[]): ProjectScan => {
    return { project, outcome: isWrongUsage ? 'refused' : 'failed', records: [], unclear: [], merges: [], problems };
  };

  const scanned: Scanned[] = [];
  const failures: Problem[] = [];
  let isAllWrongUsage = true;
  const how = { periods: baseline ? [period, baseline] : [period], botAccounts: settings.botAccounts, scope };
  try {
    for await (const reading of readProject(project, how, (read) => scanPullRequest(project, read, options))) {
      if (reading.failure === undefined) {
        scanned.push(reading.value);
      } else {
        failures.push(problem('pull-request', reading.number, reading.failure));
        isAllWrongUsage &&= reading.isWrongUsage !== false;
      }
    }
  } catch (error) {
    scope.signal.throwIfAborted();
    return unread(error instanceof UsageError, [problem('project', null, errorMessage(error))]);
  }
  if (scanned.length === 0 && failures.length > 0) return unread(isAllWrongUsage, failures);

  // One that only another account has reviewed belongs on neither side of the comparison.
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

async function scanPullRequest(project: Project, read: ReadPullRequest, options: ScanOptions): Promise<Scanned> {
  if (hasLaterMarkers(read)) throw new ServiceError('A later version of Secondlook has reviewed it. Upgrade.');
  const engagement = await read.forge.engagement(findingComments(read.history));
  const record = { ...toRecord(project.name, read, engagement), title: options.masker.mask(read.pullRequest.title) };
  const isToClassify = options.classify && isWithin(record.createdAt, options.period);
  return {
    record,
    otherReviewers: otherReviewers(read),
    lost: lostState(read, record),
    merge: scannedMerge(read),
    unclear: isToClassify ? await unclearThreads(read, record, options) : [],
  };
}

function aboutOtherReviewers(scanned: readonly Scanned[]): string[] {
  const logins = scanned.flatMap((each) => each.otherReviewers);
  return [...new Set(logins)].map((login) => {
    const where = several(logins.filter((each) => each === login).length, 'pull request');
    return login === DELETED_ACCOUNT
      ? `Reviews by a deleted account are left out (${where}): nothing shows that they were ours.`
      : `Reviews by ${login} are left out (${where}), since the token is another account's. If they are ours, pass --bot-accounts ${quote(login)}.`;
  });
}
