import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { operatorSettings, projectOf, type SettingsLayers } from '../config/resolve.ts';
import type { SharedReader } from '../config/shared-files.ts';
import type { RunScope } from '../core/run-scope.ts';
import type { Snapshot } from '../core/snapshot.ts';
import { sha256 } from '../core/text.ts';
import type { Network } from '../http/network.ts';
import { fetchSnapshot, linkAddress } from './links.ts';
import { type FetchContext, Mirror } from './mirror.ts';
import { COMMIT_ID } from './names.ts';
import { type Closable, closeAll } from './object-store.ts';
import { type RemoteAddress, UnreachableError } from './remote.ts';
import { TreeSnapshot } from './tree-snapshot.ts';

interface SharedContext extends RunScope {
  readonly layers: SettingsLayers;
  readonly network: Network;
}

/**
 * Reads other projects on the server of `remote`, which is the project that `run.layers` are for. Only `HEAD` is
 * fetched, the default branch: a pull request can write other refs. Each read asks the server for that commit, so an
 * edit counts at once, and takes its files from the cache of repositories.
 */
export function sharedReader(
  run: SharedContext,
  remote: RemoteAddress,
  { worksOffline = false } = {},
): SharedReader | undefined {
  const own = projectOf(run.layers);
  if (!own?.includes('/')) return undefined;
  const context = { settings: operatorSettings(run.layers), network: run.network, scope: run };
  return async (project, work) => {
    const opened: Closable[] = [];
    try {
      const address = linkAddress(siblingUrl(remote.url, own, project), remote);
      return await work(
        await (worksOffline ? newestKnown(address, context, opened) : fetchSnapshot(address, 'HEAD', context, opened)),
      );
    } finally {
      await closeAll(opened);
    }
  };
}

/**
 * The default branch or, while no server answers, its commit that was last read. That is noted apart, since the cache
 * of repositories also holds the commits of pull requests. A server that refuses access is still an error.
 */
async function newestKnown(address: RemoteAddress, context: FetchContext, opened: Closable[]): Promise<Snapshot> {
  const { settings, scope } = context;
  const note = join(settings.cacheDir, 'shared-v1', sha256(address.url).slice(0, 32));
  const mirror = await Mirror.open(address, null, context);
  opened.push(mirror);
  try {
    const commit = await mirror.fetchTip('HEAD');
    // The mirror has already warned of a cache that cannot be written.
    await mkdir(dirname(note), { recursive: true, mode: 0o700 })
      .then(() => writeFile(note, commit))
      .catch(() => {});
    return new TreeSnapshot(mirror.store, commit, settings.maxFileBytes);
  } catch (error) {
    const last = error instanceof UnreachableError ? await readFile(note, 'utf8').catch(() => '') : '';
    if (!COMMIT_ID.test(last) || !(await mirror.hasCommits([last]))) throw error;
    const text = `${address.url} cannot be reached, so its shared settings are used as they were last read.`;
    scope.progress({ kind: 'warning', text });
    return new TreeSnapshot(mirror.store, last, settings.maxFileBytes);
  }
}

/** The clone URL of `project`, made from the HTTP or SSH clone URL of `own`. Only the end of the path differs. */
export function siblingUrl(url: string, own: string, project: string): string {
  const [, server = '', path = '', suffix = ''] = /^(\w+:\/\/[^/]+\/|[^/:]+:)?(.*?)(\.git)?\/*$/.exec(url) ?? [];
  const segments = path.split('/');
  const ownParts = own.split('/');
  // Bitbucket Data Center writes a project's key in capitals, but its clone URLs in lower case.
  const isLowered = own !== own.toLowerCase() && path.endsWith(own.toLowerCase());
  const [owner, ...rest] = (isLowered ? project.toLowerCase() : project)
    .split('/')
    .map((part) => encodeURIComponent(part));
  if (segments.at(-2) !== '_git')
    return server + [...segments.slice(0, -ownParts.length), owner, ...rest].join('/') + suffix;
  // Azure DevOps may leave out the team project of a repository that has the same name.
  const hasOwner = segments.at(-3)?.toLowerCase() === encodeURIComponent(ownParts[0] ?? '').toLowerCase();
  return server + [...segments.slice(0, hasOwner ? -3 : -2), owner, '_git', ...rest].join('/');
}
