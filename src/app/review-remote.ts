import type { ChangeInGit, OutsidersJob, Starter } from '../ci/job.ts';
import { operatorSettings, type ResolvedSettings, withOverrides } from '../config/resolve.ts';
import type { Settings } from '../config/settings.ts';
import { UsageError } from '../core/errors.ts';
import { once } from '../core/once.ts';
import type { Reason } from '../core/reason.ts';
import type { Report } from '../core/report.ts';
import type { RunScope } from '../core/run-scope.ts';
import type { Forge, PullRequest, PullRequestAddress } from '../forges/forge.ts';
import { loadForge } from '../forges/registry.ts';
import { openPullRequestRepository } from '../git/pull-request-repository.ts';
import { reasonText, unstartedReport } from '../i18n/reasons.ts';
import { isVouchedFor } from '../pull-request/accounts.ts';
import { holdReason } from '../pull-request/decide.ts';
import { CannotCommentError, reviewPullRequest } from '../pull-request/review.ts';
import { openRepository } from '../pull-request/session.ts';
import { inAuthorsLanguage, targetReader } from '../pull-request/state.ts';
import { reviewChange } from '../review/review.ts';
import { NoModelError, openReview, type ReviewSession } from '../review/session.ts';
import type { Run } from '../run/run.ts';
import { runFor, runForPullRequest } from './project-layers.ts';

export interface RemoteReview {
  readonly address: PullRequestAddress;
  /** A folder that may hold a clone of the project. */
  readonly checkout: string | null;
  readonly dryRun: boolean;
  readonly full: boolean;
  readonly preview: boolean;
}

export async function reviewRemote(run: Run, { address, ...how }: RemoteReview): Promise<Report> {
  const definition = await loadForge(address.kind);
  const project = await definition.connect(address, run.network.fetch, run);
  const forge = project.pullRequest(address.number);
  return reviewPullRequest(await runForPullRequest(run, definition, address, forge), forge, how);
}

/** The settings that the pull request would be reviewed by, fetched from the forge. */
export async function targetBranchSettings(run: Run, forge: Forge, pullRequest: PullRequest): Promise<Settings> {
  const repository = await openRepository(run, forge, pullRequest, null);
  try {
    return await (await targetReader(run, repository)).settings();
  } finally {
    await repository.close();
  }
}

const WITHOUT_MODEL = { model: ['none'], verifyModel: null, fallbackModel: null };

/**
 * Runs a job that someone outside the project may be behind. A stranger starts no model call. Where the CI system
 * withholds the key or the right to post, nobody has made a mistake, so the review goes on without it.
 */
export async function reviewForOutsider(
  given: Run,
  { address, ...how }: RemoteReview,
  job: OutsidersJob,
): Promise<{ report: Report; unposted?: Reason }> {
  const definition = await loadForge(address.kind);
  const skipped = (reason: Reason): Report =>
    unstartedReport('skipped', reason, operatorSettings(given.layers).language);
  let run = runFor(given, address.project);
  let forge: Forge | null = null;
  try {
    forge = (await definition.connect(address, run.network.fetch, run)).pullRequest(address.number);
    run = await runForPullRequest(run, definition, address, forge);
    if (job.starter && !(await maySpendBudget(run, forge, job.starter))) {
      const cause: Reason = { code: 'untrusted-starter' };
      if (job.isForComment) return { report: skipped(cause) };
      run = checksOnly(run, reasonText(cause));
    }
    try {
      return { report: await reviewPullRequest(run, forge, how) };
    } catch (error) {
      if (!(job.isRestricted && error instanceof NoModelError)) throw error;
      if (job.isForComment)
        return { report: skipped({ code: 'no-model-to-answer', detail: run.masker.mask(error.message) }) };
      run = checksOnly(run, error.message);
      return { report: await reviewPullRequest(run, forge, how) };
    }
  } catch (error) {
    if (!(job.isRestricted && error instanceof (forge ? CannotCommentError : UsageError))) throw error;
  }

  const unposted: Reason = { code: 'cannot-post', missingToken: forge ? null : (definition.tokenVariables[0] ?? null) };
  const change = job.isForComment ? null : ((forge && (await askForge(forge))) ?? job.change);
  if (change === null) return { report: skipped(unposted) };
  run.progress({ kind: 'warning', text: `${reasonText(unposted)} The findings are in this job's output.` });
  return { report: await reviewInGit(run, change, how), unposted };
}

/** Whether the job's starter may spend the model budget. Being the author is not enough, or any fork's author could. */
async function maySpendBudget(run: Run, forge: Forge, starter: Starter): Promise<boolean> {
  const pullRequest = once(() => forge.pullRequest());
  const user = starter.user ?? (await pullRequest()).author;
  if (user === null) return false;
  if (!user.isBot && ((await forge.isMember(user)) ?? starter.isLikelyMember)) return true;
  const { trustedUsers } = await targetBranchSettings(run, forge, await pullRequest());
  return isVouchedFor(user, trustedUsers);
}

function checksOnly(run: Run, cause: string): Run {
  warnOfChecksOnly(run, cause);
  return { ...run, layers: withOverrides(run.layers, WITHOUT_MODEL) };
}

function warnOfChecksOnly(scope: RunScope, cause: string): void {
  scope.progress({ kind: 'warning', text: `Only the checks run in this job. ${cause}` });
}

async function askForge(forge: Forge): Promise<ChangeInGit> {
  const pullRequest = await forge.pullRequest();
  return { pullRequest, remote: await forge.gitRemote(pullRequest) };
}

/** Reviews an outsider's change without posting. The rules come from the target branch, as for any pull request. */
async function reviewInGit(
  run: Run,
  { pullRequest, remote }: ChangeInGit,
  { checkout, preview }: Pick<RemoteReview, 'checkout' | 'preview'>,
): Promise<Report> {
  const { layers } = run;
  const where = { remote, targetBranch: pullRequest.targetBranch, checkout };
  const repository = await openPullRequestRepository(where, operatorSettings(layers), run.network, run);
  try {
    const reader = await targetReader(run, repository);
    const settings = inAuthorsLanguage(await reader.settings(), pullRequest.author);
    const hold = holdReason(pullRequest, settings);
    if (hold !== null) return unstartedReport('skipped', { code: hold }, settings.language);

    const open = async (chosen: Partial<Settings>): Promise<ReviewSession> => {
      const source = await repository.openChange(pullRequest, reader.settings);
      const adjust = (read: ResolvedSettings): ResolvedSettings => ({
        ...read,
        language: settings.language,
        ...chosen,
      });
      return openReview(run, source, { reader, adjust, preview, isFromOutsider: async () => true });
    };
    const session = await open({}).catch((error: unknown) => {
      // The job may name a model whose key is withheld from it. The checks need none.
      if (!(error instanceof NoModelError)) throw error;
      warnOfChecksOnly(run, error.message);
      return open(WITHOUT_MODEL);
    });
    return await reviewChange(session).finally(() => session.close());
  } finally {
    await repository.close();
  }
}
