import { once } from '../core/once.ts';
import type { Snapshot } from '../core/snapshot.ts';
import { withoutClosedDocuments } from './documents.ts';
import { folderLayers, guardLayers } from './folder-files.ts';
import { findSettingsFiles, folderOf, isConfigFile, onlyFile, type SettingsFile } from './repository-file.ts';
import {
  type Layer,
  operatorSettings,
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
   * Adds what any other folder keeps from models. It needs the list of all paths, so it is for reviews in which a
   * model can be shown any file: those list the tree anyway, to find guidelines.
   */
  readonly guardsEverywhere?: boolean;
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
): SettingsReader {
  const limits = operatorSettings(operator);
  const find = async (folders: readonly string[]): Promise<SettingsFile[]> =>
    rules ? findSettingsFiles(rules, folders) : [];
  const root = once(async () => {
    const file = onlyFile(await find(['']));
    return file ? readWithShared(file, limits, shared) : [];
  });
  const guards = once(async () => {
    const folders = ((await rules?.paths()) ?? []).filter(isConfigFile).map(folderOf);
    return guardLayers(await find([...new Set(folders)].filter(Boolean)), limits.locked);
  });
  const byFolder = new Map<string, Layer | null>();

  async function above(folders: readonly string[]): Promise<Layer[]> {
    const unread = folders.filter((folder) => !byFolder.has(folder));
    const found = await folderLayers(await find(unread), limits.locked);
    for (const folder of unread) byFolder.set(folder, null);
    for (const layer of found) byFolder.set(layer.folder ?? '', layer);
    return folders.flatMap((folder) => byFolder.get(folder) ?? []);
  }

  async function layers({ paths = [], guardsEverywhere = false }: Reach = {}): Promise<SettingsLayers> {
    const folders = innerFolders(paths);
    const wider = await root();
    const near = await above([...folders]);
    const far = guardsEverywhere ? (await guards()).filter(({ folder = '' }) => !folders.has(folder)) : [];
    // A folder sorts before those inside it, which therefore rank higher.
    const sorted = [...near, ...far].sort(({ folder: a = '' }, { folder: b = '' }) => (a < b ? -1 : 1));
    return withLayer(operator, ...wider, ...sorted);
  }

  return { layers, settings: async (reach) => withoutClosedDocuments(resolveSettings(await layers(reach))) };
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
