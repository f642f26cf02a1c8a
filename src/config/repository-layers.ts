import { remember } from '../core/collections.ts';
import { once } from '../core/once.ts';
import type { Snapshot } from '../core/snapshot.ts';
import { withoutClosedDocuments } from './documents.ts';
import { folderLayers, guardLayers } from './folder-files.ts';
import { neverSendMatcher } from './globs.ts';
import { findSettingsFiles, folderOf, isConfigFile, onlyFile, type SettingsFile } from './repository-file.ts';
import {
  type Layer,
  operatorSettings,
  projectOf,
  type ResolvedSettings,
  resolveSettings,
  type SettingsLayers,
  withLayer,
} from './resolve.ts';
import { readWithShared, type SharedReader } from './shared-files.ts';

/** Which folders' files are wanted beside the root's. */
export interface Reach {
  /** The files whose settings matter. Only the folders above them are listed. */
  readonly paths?: readonly string[];
  /**
   * Adds what any other folder keeps from models. It needs the list of all paths, so it is for runs that ask a
   * model: a review lists the tree anyway, to find guidelines.
   */
  readonly guardsEverywhere?: boolean;
}

/**
 * The commits of a local change. A folder's file may be in them and not on disk: the change deletes the folder, the
 * checkout is sparse, or another branch is reviewed. What it keeps from models holds all the same.
 */
export interface Committed {
  readonly trees: readonly Snapshot[];
  /** The one among them that look-ups read, if they do not read the work tree. */
  readonly head: Snapshot | null;
}

/** A repository's settings files. Each is read once, however often it is asked for. */
export interface SettingsReader {
  layers(reach?: Reach): Promise<SettingsLayers>;
  settings(reach?: Reach): Promise<ResolvedSettings>;
}

/** Lays a repository's files over the operator's layers. Without `shared`, an `extends` that is allowed is an error. */
export function settingsReader(
  operator: SettingsLayers,
  rules: Snapshot | null,
  shared?: SharedReader,
  committed: Committed = { trees: [], head: null },
): SettingsReader {
  const limits = operatorSettings(operator);
  const find = async (folders: readonly string[]): Promise<SettingsFile[]> =>
    rules ? findSettingsFiles(rules, folders) : [];
  const root = once(async () => {
    const file = onlyFile(await find(['']));
    return file ? readWithShared(file, { ...limits, project: projectOf(operator) }, shared) : [];
  });
  const everywhere = once(async () => {
    const folders = [...new Set((await Promise.all([rules, committed.head].map(foldersWithFiles))).flat())];
    const files = await find(folders);
    const found = new Set(files.map(({ path }) => folderOf(path)));
    const missing = folders.filter((folder) => !found.has(folder));
    return { guards: await guardLayers(files, limits.locked), missing };
  });
  const closedInCommits = new Map<string, Promise<Layer[]>>();
  const byFolder = new Map<string, Layer | null>();

  async function above(folders: readonly string[]): Promise<Layer[]> {
    const unread = folders.filter((folder) => !byFolder.has(folder));
    const found = await folderLayers(await find(unread), limits.locked);
    for (const folder of unread) byFolder.set(folder, null);
    for (const layer of found) byFolder.set(layer.folder ?? '', layer);
    return folders.flatMap((folder) => byFolder.get(folder) ?? []);
  }

  async function inCommits(folders: readonly string[]): Promise<Layer[]> {
    const found = await Promise.all(
      committed.trees.map(async (tree) => guardLayers(await findSettingsFiles(tree, folders), limits.locked)),
    );
    return found.flat().map(({ values: { neverSend }, ...layer }) => ({ ...layer, values: { neverSend } }));
  }

  async function layers({ paths = [], guardsEverywhere = false }: Reach = {}): Promise<SettingsLayers> {
    const folders = innerFolders(paths);
    const wider = await root();
    const near = await above([...folders]);
    const { guards, missing } = guardsEverywhere ? await everywhere() : { guards: [], missing: [] };
    const far = guards.filter(({ folder = '' }) => !folders.has(folder));
    const bare = [...(wider.length === 0 ? [''] : []), ...[...folders].filter((folder) => !byFolder.get(folder))];
    const absent = [...new Set([...bare, ...missing])];
    const gone = await remember(closedInCommits, JSON.stringify(absent), () => inCommits(absent));
    // A folder sorts before those inside it, which therefore rank higher.
    const sorted = [...near, ...far, ...gone].sort(({ folder: a = '' }, { folder: b = '' }) => (a < b ? -1 : 1));
    return withLayer(operator, ...wider, ...sorted);
  }

  return { layers, settings: async (reach) => settingsOf(await layers(reach)) };
}

/** The settings that these layers give a review. */
export function settingsOf(layers: SettingsLayers): ResolvedSettings {
  return withoutClosedDocuments(resolveSettings(layers));
}

/** Whether the settings files of another repository, such as a link or a submodule, keep a path of it from models. */
export async function closedByOwnSettings(tree: Snapshot): Promise<(path: string) => boolean> {
  const files = await findSettingsFiles(tree, ['', ...innerFolders(await tree.paths())]);
  const patterns = (await guardLayers(files, [])).flatMap(({ values }) => values.neverSend ?? []);
  return neverSendMatcher(patterns, []);
}

/** The folders beneath the root that have a settings file, or a symbolic link of its name. */
async function foldersWithFiles(tree: Snapshot | null): Promise<string[]> {
  if (!tree) return [];
  const paths = (await tree.paths()).filter(isConfigFile);
  const links = (await tree.links?.(isConfigFile))?.keys() ?? [];
  return [...paths, ...links].map(folderOf).filter(Boolean);
}

/** Both names of each changed file: one that moves out of a folder stays closed if that folder closed it. */
export function pathsOf(files: ReadonlyArray<{ readonly path: string; readonly oldPath: string }>): string[] {
  return files.flatMap(({ path, oldPath }) => (path === oldPath ? [path] : [path, oldPath]));
}

/** Every folder above any of the paths, but for the root. */
function innerFolders(paths: readonly string[]): Set<string> {
  const folders = new Set<string>();
  for (const path of paths) {
    for (let folder = folderOf(path); folder !== '' && !folders.has(folder); folder = folderOf(folder.slice(0, -1))) {
      folders.add(folder);
    }
  }
  return folders;
}
