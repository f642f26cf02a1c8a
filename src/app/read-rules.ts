import { realpath } from 'node:fs/promises';
import { resolve } from 'node:path';
import { detectJob } from '../ci/detect-job.ts';
import { knownForge } from '../ci/locate-in-job.ts';
import { operatorSettings, type SettingsLayers } from '../config/resolve.ts';
import type { SharedReader } from '../config/shared-files.ts';
import { UsageError } from '../core/errors.ts';
import type { Snapshot } from '../core/snapshot.ts';
import type { Forge, ForgeProject, ProjectAddress, PullRequest } from '../forges/forge.ts';
import { loadForge } from '../forges/registry.ts';
import { borrowStore, findCheckout, remoteUrl } from '../git/checkout.ts';
import { folderSnapshot } from '../git/folder-snapshot.ts';
import { fetchSnapshot, linkAddress } from '../git/links.ts';
import { type Closable, closeAll } from '../git/object-store.ts';
import { sharedReader } from '../git/shared-settings.ts';
import { WorkTree } from '../git/work-tree.ts';
import type { Run } from '../run/run.ts';
import { findProject, findPullRequest, isOnServer } from './find-forge.ts';
import { runFor, runForPullRequest } from './project-layers.ts';

// Finds the files that a review would take its settings from, for the commands that review nothing.

export interface Target {
  readonly url: string | undefined;
  readonly directory: string;
}

type Address = ProjectAddress & { readonly number?: number };

interface RemoteRules {
  /** The operator's layers for the project. */
  readonly layers: SettingsLayers;
  readonly rules: Snapshot;
  readonly shared: SharedReader | undefined;
  /** Which branch that is, in words. */
  readonly branch: string;
  /** The pull request at the URL, else the project's newest. `isNamed` tells which. */
  readonly sample: { readonly forge: Forge; readonly pullRequest: PullRequest; readonly isNamed: boolean } | null;
}

/** Opens the files from which a local review in `directory` takes its settings. `root` is where their paths start. */
export async function withLocalRules<T>(
  run: Run,
  directory: string,
  work: (rules: Snapshot, root: string) => Promise<T>,
): Promise<T> {
  const folder = await realpath(resolve(run.cwd, directory)).catch(() => {
    throw new UsageError(`The folder ${resolve(run.cwd, directory)} does not exist. Check the path after -C.`);
  });
  const checkout = await findCheckout(folder, run);
  if (!checkout?.root)
    return work(
      folderSnapshot(folder, async () => [], 0),
      folder,
    );
  const store = await borrowStore(checkout, run);
  try {
    const { files } = new WorkTree(store, checkout, checkout.root, operatorSettings(run.layers), { earlier: [] });
    return await work(files, checkout.root);
  } finally {
    await store.close();
  }
}

/** Opens a pull request's target branch, or a project's default branch. */
export async function withRemoteRules<T>(
  given: Run,
  url: string,
  directory: string,
  work: (rules: RemoteRules) => Promise<T>,
): Promise<T> {
  const address = await addressAt(given, url, directory);
  const definition = await loadForge(address.kind);
  const project = await definition.connect(address, given.network.fetch, given);
  let run = runFor(given, address.project);
  // A forge tells how git reaches it only on a pull request. Without any, git uses the user's own access.
  let remote = linkAddress(url, null);
  let sample: RemoteRules['sample'] = null;
  const number = address.number ?? (await newestNumber(project));
  if (number !== null) {
    const forge = project.pullRequest(number);
    const pullRequest = await forge.pullRequest();
    run = await runForPullRequest(run, definition, address, forge);
    remote = await forge.gitRemote(pullRequest);
    sample = { forge, pullRequest, isNamed: address.number !== undefined };
  }
  const target = sample?.isNamed ? sample.pullRequest.targetBranch : null;
  const { layers, network } = run;
  const context = { settings: operatorSettings(layers), network, scope: run };
  const opened: Closable[] = [];
  try {
    const rules = await fetchSnapshot(remote, target === null ? 'HEAD' : `refs/heads/${target}`, context, opened);
    const branch = target === null ? 'the default branch' : `the target branch ${target}`;
    return await work({ layers, rules, shared: sharedReader(run, remote), branch, sample });
  } finally {
    await closeAll(opened);
  }
}

/** The pull request or project at a URL; without one, the CI job's, else that of the clone's remote. */
export async function findAddress(run: Run, { url, directory }: Target): Promise<Address | null> {
  if (url !== undefined) return addressAt(run, url, directory);
  const { forge, forgeUrl } = operatorSettings(run.layers);
  const job = await detectJob(run.env);
  const subject = await job?.subject();
  if (subject && 'address' in subject) return findPullRequest(run, subject.address, job, directory);
  const checkout = await findCheckout(directory, run);
  const remote = checkout && remoteUrl(checkout);
  if (remote === null) return null;
  if (!isOnServer(remote)) throw new UsageError("The remote is not on a forge. Give the project's URL.");
  const known = { kind: forge ?? job?.server?.kind ?? null, baseUrl: forgeUrl ?? job?.server?.baseUrl ?? null };
  return findProject(run, remote, known, directory);
}

export async function newestNumber(project: ForgeProject): Promise<number | null> {
  for (const state of ['open', 'all'] as const) {
    for await (const { number } of project.list({ state })) return number;
  }
  return null;
}

async function addressAt(run: Run, url: string, directory: string): Promise<Address> {
  const { forge, forgeUrl } = operatorSettings(run.layers);
  const job = await detectJob(run.env);
  return findPullRequest(run, url, job, directory).catch(() =>
    findProject(run, url, knownForge(url, { kind: forge, baseUrl: forgeUrl }, job), directory),
  );
}
