import type { ChangeInGit, OutsidersJob, Starter } from '../ci/job.ts';
import { loadSettings } from '../config/load.ts';
import { operatorSettings, withOverrides } from '../config/resolve.ts';
import type { Settings } from '../config/settings.ts';
import { UsageError } from '../core/errors.ts';
import { emptyReport, type Report } from '../core/report.ts';
import type { RunScope } from '../core/run-scope.ts';
import type { Forge, PullRequest, PullRequestAddress } from '../forges/forge.ts';
import { loadForge } from '../forges/registry.ts';
import { openPullRequestRepository } from '../git/pull-request-repository.ts';
import { messagesFor } from '../i18n/messages.ts';
import { isVouchedFor } from '../pull-request/accounts.ts';
import { holdReason } from '../pull-request/decide.ts';
import { reviewPullRequest } from '../pull-request/review.ts';
import { CannotCommentError } from '../pull-request/run.ts';
import { NoModelError } from '../pull-request/session.ts';
import { inAuthorsLanguage } from '../pull-request/state.ts';
import { reviewChange } from '../review/review.ts';
import { openReview, type SessionParts } from '../review/session.ts';
import type { Run } from '../run/run.ts';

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
  return reviewPullRequest({ ...run, ...how, forge: project.pullRequest(address.number) });
}

/** The settings that the pull request would be reviewed by, fetched from the forge. */
export async function targetBranchSettings(run: Run, forge: Forge, pullRequest: PullRequest): Promise<Settings> {
  const { layers, network } = run;
  const where = { remote: await forge.gitRemote(pullRequest), targetBranch: pullRequest.targetBranch, checkout: null };
  const repository = await openPullRequestRepository(where, operatorSettings(layers), network, run);
  try {
    return await loadSettings(layers, (await repository.target()).files);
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
): Promise<{ report: Report; unposted?: string }> {
  const definition = await loadForge(address.kind);
  const skipped = (reason: string): Report => emptyReport('skipped', reason, operatorSettings(given.layers).language);
  let run = given;
  let forge: Forge | null = null;
  try {
    forge = (await definition.connect(address, run.network.fetch, run)).pullRequest(address.number);
    if (job.starter && !(await isInsider(run, forge, job.starter))) {
      const cause = 'The job was started by someone who is neither a member nor in trustedUsers.';
      if (job.isForComment) return { report: skipped(cause) };
      run = checksOnly(run, cause);
    }
    try {
      return { report: await reviewPullRequest({ ...run, ...how, forge }) };
    } catch (error) {
      if (!(job.isRestricted && error instanceof NoModelError)) throw error;
      if (job.isForComment) return { report: skipped(`No model is at hand to answer with. ${error.message}`) };
      run = checksOnly(run, error.message);
      return { report: await reviewPullRequest({ ...run, ...how, forge }) };
    }
  } catch (error) {
    if (!(job.isRestricted && error instanceof (forge ? CannotCommentError : UsageError))) throw error;
  }

  const lack = forge ? 'a token that cannot comment' : `no usable ${definition.tokenVariables[0]}`;
  const unposted = `Nothing is posted: the job of a pull request from a fork or an outside bot has ${lack}.`;
  const change = job.isForComment ? null : ((forge && (await askForge(forge))) ?? job.change);
  if (change === null) return { report: skipped(unposted) };
  run.progress({ kind: 'warning', text: `${unposted} The findings are in this job's output.` });
  return { report: await reviewInGit(run, change, how), unposted };
}

/** Writing the pull request is not enough, or a fork's author could pay for reviews of it with the project's key. */
async function isInsider(run: Run, forge: Forge, starter: Starter): Promise<boolean> {
  const user = starter.user ?? (await forge.pullRequest()).author;
  if (user === null) return false;
  if (!user.isBot && ((await forge.isMember(user)) ?? starter.isLikelyMember)) return true;
  const { trustedUsers } = await targetBranchSettings(run, forge, await forge.pullRequest());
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

/** As for any pull request, the rules come from the target branch and linked repositories are closed to outsiders. */
async function reviewInGit(
  run: Run,
  { pullRequest, remote }: ChangeInGit,
  { checkout, preview }: Pick<RemoteReview, 'checkout' | 'preview'>,
): Promise<Report> {
  const { layers } = run;
  const where = { remote, targetBranch: pullRequest.targetBranch, checkout };
  const repository = await openPullRequestRepository(where, operatorSettings(layers), run.network, run);
  try {
    const loaded = await loadSettings(layers, (await repository.target()).files);
    const settings = { ...inAuthorsLanguage(loaded, pullRequest.author), link: [] };
    const hold = holdReason(pullRequest, settings);
    if (hold !== null)
      return emptyReport('skipped', messagesFor(settings.language).pullRequest.hold[hold], settings.language);
    const source = await repository.openChange(pullRequest, settings.ignore, settings.encodings);
    const session = await openWithModelAtHand({
      ...run,
      scope: run,
      source,
      settings,
      forgeRemote: null,
      cacheAnswers: false,
      preview,
    });
    try {
      return await reviewChange(session, null);
    } finally {
      await session.close();
    }
  } finally {
    await repository.close();
  }
}

/** The job may name a model whose key is withheld from it. The checks need none. */
async function openWithModelAtHand(parts: SessionParts): ReturnType<typeof openReview> {
  try {
    return await openReview(parts);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    warnOfChecksOnly(parts.scope, error.message);
    return openReview({ ...parts, settings: { ...parts.settings, ...WITHOUT_MODEL } });
  }
}
