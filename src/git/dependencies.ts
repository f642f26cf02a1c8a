import { existsSync } from 'node:fs';
import { readdir, realpath } from 'node:fs/promises';
import { join, relative, sep } from 'node:path';
import type { Settings } from '../config/settings.ts';
import type { Change } from '../core/change.ts';
import { once } from '../core/once.ts';
import type { CodeRoot } from '../core/snapshot.ts';
import { folderSnapshot, listFolder } from './folder-snapshot.ts';
import { foldersAbove, isInside, isPlainPath } from './names.ts';
import type { Tree } from './object-store.ts';

const SOURCE_FILE =
  /\.([cm]?[jt]sx?|vue|svelte|pyi?|go|java|kt|scala|cs|[ch](c|h|pp|xx)?|rs|rb|php|swift|proto)$|(^|\/)(package|composer)\.json$/;

const INSTALL_FOLDER = /(^|\/)(vendor|node_modules|site-packages)\//;

/** What is installed in the checkout at `root`, beside or above a changed file. */
export async function findDependencies(
  root: string,
  change: Change,
  tracked: Tree,
  { maxFileBytes }: Settings,
): Promise<CodeRoot[]> {
  const paths = change.files.map(({ path }) => path).filter(isPlainPath);
  const folders = [...new Set(['', ...paths.flatMap(foldersAbove)])];
  // What git tracks is read from git, since a file on disk may be decrypted.
  const trackedFolders = new Set([...tracked.keys()].filter((path) => INSTALL_FOLDER.test(path)).flatMap(foldersAbove));
  const found = await Promise.all(folders.map((folder) => installedIn(root, folder)));
  const roots = found
    .flat()
    .filter((mount) => !trackedFolders.has(`${mount}/`))
    .map(async (mount): Promise<CodeRoot[]> => {
      const folder = await realpath(join(root, mount)).catch(() => null);
      if (folder === null || !mayLeadTo(root, mount, folder)) return [];
      const list = async (): Promise<string[]> => (await listFolder(folder)).filter((path) => SOURCE_FILE.test(path));
      return [{ mount, kind: 'dependency', open: once(async () => folderSnapshot(folder, list, maxFileBytes)) }];
    });
  return (await Promise.all(roots)).flat();
}

/** A change can commit links, so one is followed only as pnpm uses them: into a `node_modules` of this checkout. */
function mayLeadTo(root: string, mount: string, real: string): boolean {
  return (
    real === join(root, mount) || (isInside(root, real) && relative(root, real).split(sep).includes('node_modules'))
  );
}

async function installedIn(root: string, folder: string): Promise<string[]> {
  const children = await subfolders(root, folder);
  const found = children.map(async (child) => {
    if (child === `${folder}vendor`) return [child];
    if (child === `${folder}node_modules`) return nodePackages(root, child);
    return existsSync(join(root, child, 'pyvenv.cfg')) ? sitePackages(root, child) : [];
  });
  return (await Promise.all(found)).flat();
}

async function nodePackages(root: string, modules: string): Promise<string[]> {
  const entries = (await subfolders(root, `${modules}/`)).filter((entry) => !entry.startsWith(`${modules}/.`));
  const packages = entries.map((entry) => (entry.startsWith(`${modules}/@`) ? subfolders(root, `${entry}/`) : [entry]));
  return (await Promise.all(packages)).flat();
}

async function sitePackages(root: string, environment: string): Promise<string[]> {
  const libraries = [`${environment}/Lib`, ...(await subfolders(root, `${environment}/lib/`))];
  return libraries.map((library) => `${library}/site-packages`);
}

async function subfolders(root: string, folder: string): Promise<string[]> {
  const entries = await readdir(join(root, folder), { withFileTypes: true }).catch(() => []);
  return entries.filter((entry) => !entry.isFile()).map(({ name }) => folder + name);
}
