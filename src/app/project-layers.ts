import { forProject, operatorSettings, projectEntries, type SettingsLayers } from '../config/resolve.ts';
import type { SharedReader } from '../config/shared-files.ts';
import { UsageError } from '../core/errors.ts';
import type { Forge, ForgeDefinition, ProjectAddress } from '../forges/forge.ts';
import { locateProject, webUrl } from '../forges/registry.ts';
import { pathSegments, splitUrl } from '../forges/urls.ts';
import { type Checkout, findCheckout, remoteUrl } from '../git/checkout.ts';
import type { Run } from '../run/run.ts';

// Tells a run which project it is for, so that the operator's entries for it and its `extends` count.

/** A run for a pull request's project, as the forge names it today: an id or an old name must not escape an entry. */
export async function runForPullRequest(
  run: Run,
  definition: ForgeDefinition,
  address: ProjectAddress,
  forge: Forge,
): Promise<Run> {
  if (!dependsOnProject(run.layers)) return run;
  const url = URL.parse((await forge.pullRequest()).url);
  // A forge that is reached by an internal name gives its public one.
  const onServer = url && new URL(url.pathname, address.baseUrl);
  const { project } = (onServer && definition.parsePullRequestUrl(onServer, address.baseUrl)) ?? address;
  return runFor(run, project);
}

/** A run for the project of a clone's remote, and how it reads shared files: with the user's own access to git. */
export async function runInClone(run: Run, where: string | Checkout): Promise<{ run: Run; shared?: SharedReader }> {
  if (!dependsOnProject(run.layers)) return { run };
  const clone = await projectOfClone(run, where);
  if (!clone) {
    const text = 'No remote names a project here, so no entry of projects applies.';
    if (projectEntries(run.layers).length > 0) run.progress({ kind: 'warning', text });
    return { run };
  }
  const own = runFor(run, clone.project);
  const { sharedReader } = await import('../git/shared-settings.ts');
  return { run: own, shared: sharedReader(own, { url: clone.url, authorization: null }) };
}

/** The remote that a clone's pull requests go to, and its project. `where` is a folder, or a clone as it was read. */
export async function projectOfClone(
  run: Run,
  where: string | Checkout,
): Promise<{ url: string; project: string } | null> {
  const checkout = typeof where === 'string' ? await findCheckout(where, run).catch(() => null) : where;
  const url = checkout && remoteUrl(checkout);
  const project = checkout && url && (await projectOfRemote(run, url, checkout));
  return url && project ? { url, project } : null;
}

export function runFor(run: Run, project: string): Run {
  return { ...run, layers: forProject(run.layers, project) };
}

function dependsOnProject(layers: SettingsLayers): boolean {
  return projectEntries(layers).length > 0 || operatorSettings(layers).allowExtends.length > 0;
}

/** Asks no server, since a local review works offline. On a forge of unknown kind, the project is the URL's path. */
async function projectOfRemote(run: Run, remote: string, checkout: Checkout): Promise<string | null> {
  const { forge, forgeUrl } = operatorSettings(run.layers);
  const { withRemembered } = await import('./find-forge.ts');
  // The operator's forge may be another than this clone's.
  for (const given of [
    { kind: forge, baseUrl: forgeUrl },
    { kind: null, baseUrl: null },
  ]) {
    const known = withRemembered(remote, given, checkout);
    try {
      const url = webUrl(remote, known);
      const path = (splitUrl(url, known.baseUrl)?.segments ?? pathSegments(url)).join('/').replace(/\.git$/, '');
      return await locateProject(remote, known).then(
        ({ project }) => project,
        () => path || null,
      );
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
    }
  }
  return null;
}
