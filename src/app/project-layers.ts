import { forProject, operatorSettings, projectEntries, type SettingsLayers } from '../config/resolve.ts';
import type { SharedReader } from '../config/shared-files.ts';
import { UsageError } from '../core/errors.ts';
import type { Forge, ForgeDefinition, ProjectAddress } from '../forges/forge.ts';
import { locateProject, webUrl } from '../forges/registry.ts';
import { pathSegments, splitUrl } from '../forges/urls.ts';
import { type Checkout, findCheckout, remoteUrl } from '../git/checkout.ts';
import type { Run } from '../run/run.ts';

// Tells a run which project it is for, so that the operator's entries for it and its `extends` count.

interface CloneProject {
  readonly url: string;
  readonly project: string;
}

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
  return { run: own, shared: sharedReader(own, { url: clone.url, authorization: null }, { worksOffline: true }) };
}

/**
 * The remote that a clone's pull requests go to, and its project. `where` is a folder, or a clone as it was read.
 * `upstream` is the company's project in a developer's fork, and a stranger's in the company's fork, so the entries
 * decide between the two.
 */
export async function projectOfClone(run: Run, where: string | Checkout): Promise<CloneProject | null> {
  const checkout = typeof where === 'string' ? await findCheckout(where, run).catch(() => null) : where;
  if (!checkout) return null;
  const found: CloneProject[] = [];
  for (const written of [remoteUrl(checkout), checkout.config.get('remote.upstream.url')]) {
    if (!written) continue;
    // A remote that names a server counts as written, since `insteadOf` may lead to a mirror with other paths.
    const url = /^\w+:\/\/|@/.test(written) ? written : withoutAlias(written, checkout);
    const project = await projectOfRemote(run, asSshUrl(url), checkout);
    if (project) found.push({ url, project });
  }
  const entries = ({ project }: CloneProject): number => forProject(run.layers, project).length;
  return found.toSorted((a, b) => entries(b) - entries(a))[0] ?? null;
}

/** Applies git's `url.BASE.insteadOf` from the config as it was read, since a caller of `mcp` can edit it later. */
function withoutAlias(remote: string, { config }: Checkout): string {
  const aliases = [...config].filter(([key, alias]) => /^url\..+\.insteadof$/.test(key) && remote.startsWith(alias));
  const [longest] = aliases.toSorted(([, a], [, b]) => b.length - a.length);
  return longest ? longest[0].slice('url.'.length, -'.insteadof'.length) + remote.slice(longest[1].length) : remote;
}

/** Rewrites the remotes that name no web address, such as a host from the SSH config, so that their path can be read. */
function asSshUrl(remote: string): string {
  return remote
    .replace(/^(?:git|git\+ssh|ssh\+git):\/\//, 'ssh://')
    .replace(/^(?=[\w.-]{2,}:(?!\/\/))/, 'git@')
    .replace(/^[^/:]+:(?=v3(?:\/[^/]+){3}$)/, 'git@ssh.dev.azure.com:');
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
