import { detectJob } from '../ci/detect-job.ts';
import { operatorSettings } from '../config/resolve.ts';
import { UsageError } from '../core/errors.ts';
import type { ProjectAddress, PullRequest, PullRequestAddress } from '../forges/forge.ts';
import { type KnownForge, loadForge, webUrl } from '../forges/registry.ts';
import { type Checkout, findCheckout, mergeBase, remoteUrl } from '../git/checkout.ts';
import type { Run } from '../run/run.ts';
import { findProject, findPullRequest, isOnServer } from './find-forge.ts';

interface Candidate {
  readonly address: PullRequestAddress;
  readonly url: string;
  /** Lower is more surely this branch's; null for a namesake in someone else's fork. */
  readonly rank: number | null;
}

/** The pull request at a URL, else that of the CI job, else that of the branch that is checked out in `directory`. */
export async function findPullRequestToRead(
  run: Run,
  url: string | undefined,
  directory: string,
): Promise<PullRequestAddress> {
  const job = await detectJob(run.env);
  const subject = url === undefined ? await job?.subject() : { address: url };
  if (subject && 'address' in subject) return findPullRequest(run, subject.address, job, directory);
  const checkout = await findCheckout(directory, run);
  if (!checkout) throw new UsageError(`${directory} is not in a git repository. Give the pull request's URL.`);
  return pullRequestOfBranch(run, checkout, await projectsOfClone(run, checkout, job?.server));
}

/**
 * The projects that a clone's pull requests may go to: that of its `upstream` remote, as in a fork, and its own. Both
 * are on one server, since the token goes to no second one.
 */
export async function projectsOfClone(
  run: Run,
  checkout: Checkout,
  server?: KnownForge | null,
): Promise<ProjectAddress[]> {
  const own = remoteUrl(checkout);
  if (own === null || !isOnServer(own)) return [];
  const { forge, forgeUrl } = operatorSettings(run.layers);
  const known = { kind: forge ?? server?.kind ?? null, baseUrl: forgeUrl ?? server?.baseUrl ?? null };
  const directory = checkout.root ?? checkout.gitDirectory;
  const project = await findProject(run, own, known, directory);
  const upstream = checkout.config.get('remote.upstream.url');
  if (upstream === undefined || !isOnForge(upstream, project)) return [project];
  const parent = await findProject(run, upstream, project, directory);
  return parent.project === project.project ? [project] : [parent, project];
}

function isOnForge(remote: string, project: ProjectAddress): boolean {
  try {
    webUrl(remote, project);
    return true;
  } catch (error) {
    if (error instanceof UsageError) return false;
    throw error;
  }
}

/** The open pull request of the branch that is checked out, in the first of `projects` that has one. */
export async function pullRequestOfBranch(
  run: Run,
  checkout: Checkout,
  projects: readonly ProjectAddress[],
): Promise<PullRequestAddress> {
  if (projects.length === 0)
    throw new UsageError("This repository has no remote on a forge. Give the pull request's URL.");
  const branch = await pushedBranch(checkout);
  run.progress({ kind: 'step', text: `Looking for the pull request of ${branch}` });
  for (const project of projects) {
    const found = (await candidatesIn(run, checkout, project, branch)).filter(({ rank }) => rank !== null);
    const best = Math.min(...found.map(({ rank }) => rank ?? 0));
    const [first, ...others] = found.filter(({ rank }) => rank === best);
    if (!first) continue;
    if (others.length === 0) return first.address;
    const urls = [first, ...others].map(({ url }) => url).join(', ');
    throw new UsageError(`The branch ${branch} has several open pull requests. Give the URL of one: ${urls}`);
  }
  const where = projects.map(({ project }) => project).join(' or ');
  throw new UsageError(
    `No open pull request in ${where} comes from the branch ${branch}. Give the pull request's URL.`,
  );
}

/** The name under which `git push` publishes the checked-out branch. */
async function pushedBranch({ git, config }: Checkout): Promise<string> {
  const { stdout } = await git.attempt(['symbolic-ref', '--quiet', 'HEAD']);
  const local = /^refs\/heads\/(.+)/.exec(stdout.toString())?.[1];
  if (local === undefined) throw new UsageError("No branch is checked out. Give the pull request's URL.");
  const tracked = /^refs\/heads\/(.+)/.exec(config.get(`branch.${local}.merge`) ?? '')?.[1];
  return tracked !== undefined && /^(upstream|tracking)$/.test(config.get('push.default') ?? '') ? tracked : local;
}

async function candidatesIn(
  run: Run,
  checkout: Checkout,
  address: ProjectAddress,
  branch: string,
): Promise<Candidate[]> {
  const project = await (await loadForge(address.kind)).connect(address, run.network.fetch, run);
  const candidates: Candidate[] = [];
  for await (const { number, sourceBranch } of project.list({ state: 'open' })) {
    if (sourceBranch !== null && sourceBranch !== branch) continue;
    const forge = project.pullRequest(number);
    const pullRequest = await forge.pullRequest();
    if (pullRequest.sourceBranch !== branch) continue;
    const isOwn = pullRequest.isFork && pullRequest.author?.id === (await forge.access()).self.id;
    const rank = rankOf(isOwn || !pullRequest.isFork, await isCheckedOut(checkout, pullRequest));
    candidates.push({ address: { ...address, number }, url: pullRequest.url, rank });
  }
  return candidates;
}

/** Anyone's fork can have a branch of the same name, and even the same commits. */
function rankOf(isOurs: boolean, hasHead: boolean): number | null {
  if (isOurs) return hasHead ? 0 : 1;
  return hasHead ? 2 : null;
}

async function isCheckedOut({ git }: Checkout, { head }: PullRequest): Promise<boolean> {
  return (await mergeBase(git, head, 'HEAD')) === head;
}
