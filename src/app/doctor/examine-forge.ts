import { detectJob } from '../../ci/detect-job.ts';
import { knownForge, locateInJob } from '../../ci/locate-in-job.ts';
import { operatorSettings } from '../../config/layers.ts';
import type { Settings } from '../../config/settings.ts';
import { UsageError } from '../../core/errors.ts';
import { commentObstacle, type ForgeProject, type ProjectAddress } from '../../forges/forge.ts';
import { loadForge, locateProject } from '../../forges/registry.ts';
import { findCheckout, remoteUrl } from '../../git/checkout.ts';
import type { Run } from '../../run/run.ts';
import { targetBranchSettings } from '../review-remote.ts';
import type { Diagnosis } from './diagnosis.ts';
import type { DoctorTarget } from './examine.ts';

/** Forges tell a token's rights for a pull request, so where only a project is known its newest one stands in. */
export async function* examineForge(run: Run, target: DoctorTarget): AsyncIterable<Diagnosis> {
  run.progress({ kind: 'step', text: 'Asking the forge' });
  const address = await findAddress(run, target);
  if (address === null) {
    return yield {
      topic: 'Forge',
      status: 'warning',
      text: "Not checked: there is no remote here. Give a project's URL.",
    };
  }
  const definition = await loadForge(address.kind);
  const project = await definition.connect(address, run.network.fetch, run);
  const number = address.number ?? (await newestNumber(project));
  const where = `${address.project} on ${definition.displayName} (${address.baseUrl})`;
  if (number === null) {
    const text = `The token reads ${where}. Its right to comment shows only on a pull request: open one, and run this again.`;
    return yield { topic: 'Token', status: 'warning', text };
  }
  const forge = project.pullRequest(number);
  const access = await forge.access();
  const { self, threadsBlockMerge } = access;
  const cannotComment = await commentObstacle(forge, access);
  yield { topic: 'Forge', status: 'ok', text: `${where}, tried on pull request ${number}.` };
  yield cannotComment === null
    ? { topic: 'Token', status: 'ok', text: `It comments as ${self.login}.` }
    : { topic: 'Token', status: 'misconfigured', text: `It belongs to ${self.login}. ${cannotComment}` };
  const pullRequest = await forge.pullRequest();
  const settings = await targetBranchSettings(run, forge, pullRequest);
  yield {
    topic: 'Code',
    status: 'ok',
    text: `Git fetches ${pullRequest.targetBranch}, and the settings there are valid.`,
  };
  yield { topic: 'Merges', ...aboutThreads(threadsBlockMerge, settings) };
}

async function findAddress(
  run: Run,
  { url, directory }: DoctorTarget,
): Promise<(ProjectAddress & { number?: number }) | null> {
  const { layers } = run;
  const { forge, forgeUrl } = operatorSettings(layers);
  const configured = { kind: forge, baseUrl: forgeUrl };
  const job = await detectJob(run.env);
  if (url !== undefined) {
    return locateInJob(url, configured, job).catch(() => locateProject(url, knownForge(url, configured, job)));
  }
  const subject = await job?.subject();
  if (subject && 'address' in subject) return locateInJob(subject.address, configured, job);
  const checkout = await findCheckout(directory, run);
  const remote = checkout && remoteUrl(checkout);
  if (remote === null) return null;
  if (!/^https?:|^ssh:|@/i.test(remote)) throw new UsageError("The remote is not on a forge. Give the project's URL.");
  return locateProject(remote, {
    kind: forge ?? job?.server?.kind ?? null,
    baseUrl: forgeUrl ?? job?.server?.baseUrl ?? null,
  });
}

async function newestNumber(project: ForgeProject): Promise<number | null> {
  for (const state of ['open', 'all'] as const) {
    for await (const { number } of project.list({ state })) return number;
  }
  return null;
}

function aboutThreads(threadsBlockMerge: boolean | null, { resolveOnPost }: Settings): Omit<Diagnosis, 'topic'> {
  if (threadsBlockMerge === false) return { status: 'ok', text: 'Open threads do not block merges.' };
  if (threadsBlockMerge === null) {
    const text = 'The forge does not tell whether open threads block merges. If they do, set resolveOnPost: always.';
    return { status: 'warning', text };
  }
  return resolveOnPost === 'never'
    ? {
        status: 'warning',
        text: 'Open threads block merges, and ours stay open. Set resolveOnPost: auto so that they never block.',
      }
    : {
        status: 'ok',
        text: 'Open threads block merges, so ours are posted resolved, which the token must have the right to do.',
      };
}
