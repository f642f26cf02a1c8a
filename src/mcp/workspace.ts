import { realpath } from 'node:fs/promises';
import { relative, resolve, sep } from 'node:path';
import { projectsOfClone, pullRequestOfBranch } from '../app/branch-pull-request.ts';
import { runInClone } from '../app/project-layers.ts';
import { operatorSettings, type SettingsLayers, withLayer } from '../config/resolve.ts';
import { UsageError } from '../core/errors.ts';
import type { RunScope } from '../core/run-scope.ts';
import { Budget } from '../engines/budget.ts';
import type { ProjectAddress, PullRequestAddress } from '../forges/forge.ts';
import { locatePullRequest } from '../forges/registry.ts';
import { type Checkout, findCheckout } from '../git/checkout.ts';
import { isInside } from '../git/names.ts';
import { type Run, withRun } from '../run/run.ts';

/** All that is fixed when the server starts. A caller can edit any file afterwards, `.git` and its config included. */
export interface Workspace {
  /** The real path of the folder that callers cannot leave. */
  readonly folder: string;
  /** That folder's path in the repository with a final slash; empty at the top. */
  readonly prefix: string;
  /** The repository as it was at the start, with the remotes that it had then. */
  readonly checkout: Checkout | null;
  /** The real path of its objects, which tells it from any other. */
  readonly objects: string | null;
  readonly layers: SettingsLayers;
  /** One for all reviews, or calling again would be a way to raise it. */
  readonly budget: Budget;
}

/** A start outside a repository is no error yet, since an agent starts its servers in every folder. */
export async function openWorkspace(directory: string, given: SettingsLayers, scope: RunScope): Promise<Workspace> {
  const folder = await realpath(resolve(scope.cwd, directory)).catch(() => {
    throw new UsageError(`The folder ${directory} does not exist. Check the path after -C.`);
  });
  const checkout = await findCheckout(folder, scope);
  const below = checkout?.root ? withSlashes(relative(checkout.root, folder)) : '';
  // In a subfolder, a model must not read the rest either, or it could be talked into quoting it. The patterns go
  // beneath the operator's, so that they open nothing that those close.
  const neverSend = ['**', `!/${literally(below)}/**`];
  const layers = below === '' ? given : withLayer(given, { source: 'defaults', values: { neverSend } });
  const { run } = await withRun(layers, scope, async (plain) =>
    checkout ? runInClone(plain, checkout) : { run: plain },
  );
  const objects = checkout && (await realpath(checkout.objects));
  return {
    folder,
    prefix: below && `${below}/`,
    checkout,
    objects,
    layers,
    budget: new Budget(operatorSettings(run.layers)),
  };
}

/** The repository today. Throws if the folder now leads to another one. */
export async function requireRepository({ folder, checkout, objects }: Workspace, scope: RunScope): Promise<Checkout> {
  if (!checkout?.root) {
    throw new UsageError(`The server was started in ${folder}, which is in no git work tree. Start it in one.`);
  }
  const today = (await realpath(folder).catch(() => null)) === folder ? await findCheckout(folder, scope) : null;
  if (today?.root === checkout.root && (await realpath(today.objects)) === objects) return today;
  throw new UsageError(`${folder} no longer leads to the repository that the server was started in. Start it again.`);
}

/** A caller's paths as patterns for `--path`. Throws for one that leaves the folder. */
export async function patternsWithin(
  { folder, prefix, checkout }: Workspace,
  paths: readonly string[],
): Promise<string[]> {
  // The patterns are absolute, since `/app/x` in a repository at /app could be read in two ways.
  const start = `${checkout?.root}/${literally(prefix)}`;
  const patterns: string[] = [];
  for (const path of paths) {
    const named = resolve(folder, path);
    // An absolute path may reach the folder through a link, as /tmp does on macOS.
    const real = await realpath(named).catch(() => null);
    if (!isInside(folder, real ?? named)) {
      throw new UsageError(`${path} is outside ${folder}, the folder that this server was started in.`);
    }
    const rest = withSlashes(relative(folder, real ?? named));
    // What exists is meant as it is written, such as `app/[id]`.
    patterns.push(start + (real === null ? rest : literally(rest) || '**'));
  }
  return patterns.length === 0 && prefix !== '' ? [`${start}**`] : patterns;
}

/** A repository's path as the caller knows it; null if it is outside the folder. */
export function pathInFolder({ prefix }: Pick<Workspace, 'prefix'>, path: string): string | null {
  return path.startsWith(prefix) && !path.split(/[\\/]/).includes('..') && !path.startsWith('/')
    ? path.slice(prefix.length)
    : null;
}

/**
 * The pull request at a caller's URL, else that of the branch. The token goes only to `--forge-url` or to the remote
 * that the clone had at the start, and where that remote names the project, no other project is read.
 */
export async function pullRequestWithin(
  workspace: Workspace,
  run: Run,
  url: string | undefined,
): Promise<PullRequestAddress> {
  const today = await requireRepository(workspace, run);
  const { forge: kind, forgeUrl: baseUrl } = operatorSettings(run.layers);
  const projects = await projectsOfClone(run, workspace.checkout ?? today).catch((error: unknown): ProjectAddress[] => {
    // The remote may be an alias from the SSH config, which leads to no server that we can name.
    if (error instanceof UsageError && url !== undefined && baseUrl !== null) return [];
    throw error;
  });
  if (url === undefined) return pullRequestOfBranch(run, today, projects);

  const [server] = projects;
  if (!server && baseUrl === null) {
    throw new UsageError('This repository has no remote on a forge. Start the server with --forge-url.');
  }
  const address = await locatePullRequest(url, server ?? { kind, baseUrl });
  if (!server || projects.some(({ project }) => project.toLowerCase() === address.project.toLowerCase()))
    return address;
  throw new UsageError(`That pull request is not in ${server.project}, the project that this server was started in.`);
}

function withSlashes(path: string): string {
  return path.split(sep).join('/');
}

/** A path as a pattern that matches only itself. */
function literally(path: string): string {
  return path.replace(/[[\]{}]/g, '\\$&').replace(/[*?]/g, '[$&]');
}
