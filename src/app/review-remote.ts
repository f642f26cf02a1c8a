import { loadSettings } from '../config/load.ts';
import { operatorSettings } from '../config/resolve.ts';
import type { Settings } from '../config/settings.ts';
import type { Report } from '../core/report.ts';
import type { Forge, PullRequest, PullRequestAddress } from '../forges/forge.ts';
import { loadForge } from '../forges/registry.ts';
import { openPullRequestRepository } from '../git/pull-request-repository.ts';
import { reviewPullRequest } from '../pull-request/review-pull-request.ts';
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
