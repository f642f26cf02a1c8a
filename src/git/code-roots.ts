import { existsSync } from 'node:fs';
import { readdir, realpath } from 'node:fs/promises';
import { join, relative, sep } from 'node:path';
import type { Settings } from '../config/settings.ts';
import type { Change } from '../core/change.ts';
import { ServiceError } from '../core/errors.ts';
import { once } from '../core/once.ts';
import type { RunScope } from '../core/run-scope.ts';
import type { CodeRoot, Snapshot } from '../core/snapshot.ts';
import { httpOrigin } from '../http/network.ts';
import { borrowStore, checkoutAt, parseSetting, resolveCommit } from './checkout.ts';
import { folderSnapshot, listFolder } from './folder-snapshot.ts';
import { type Git, nulFields } from './git.ts';
import { foldersAbove, isInside, isPlainPath } from './names.ts';
import { type Closable, SUBMODULE_MODE, type Tree } from './object-store.ts';
import { TreeSnapshot } from './tree-snapshot.ts';

export type SubmoduleFetch = (commit: string) => Promise<Snapshot>;

export interface RootSources {
  /** The checkout's work tree, where submodules and installed packages may be present. */
  readonly root: string | null;
  /** How to fetch a submodule that is not present, by its path; null for one that may not be fetched. */
  readonly fetch: ((path: string) => Promise<SubmoduleFetch | null>) | null;
  /** Takes what is opened, for the caller to close. */
  readonly opened: Closable[];
}

const SOURCE_FILE =
  /\.([cm]?[jt]sx?|vue|svelte|pyi?|go|java|kt|scala|cs|[ch](c|h|pp|xx)?|rs|rb|php|swift|proto)$|(^|\/)(package|composer)\.json$/;
const INSTALL_FOLDER = /(^|\/)(vendor|node_modules|site-packages)\//;

/** The submodules and installed packages that look-ups may read beside `head`. */
export async function findCodeRoots(
  head: TreeSnapshot,
  change: Change,
  sources: RootSources,
  settings: Settings,
  scope: RunScope,
): Promise<CodeRoot[]> {
  const installed = sources.root ? await findDependencies(sources.root, change, await head.entries(), settings) : [];
  return [...(await findSubmodules(head, sources, settings, scope)), ...installed];
}

/** Each submodule of `head` that can be read, at the commit that `head` pins. */
async function findSubmodules(
  head: TreeSnapshot,
  sources: RootSources,
  settings: Settings,
  scope: RunScope,
): Promise<CodeRoot[]> {
  const pinned = [...(await head.entries())].filter(([path, { mode }]) => mode === SUBMODULE_MODE && isPlainPath(path));
  const roots = pinned.map(async ([mount, { id }]): Promise<CodeRoot[]> => {
    const folder = sources.root === null ? null : await presentAt(join(sources.root, mount));
    const fetch = await sources.fetch?.(mount);
    if (!folder && !fetch) return [];
    const open = once(async (): Promise<Snapshot> => {
      const checkout = folder === null ? null : await checkoutAt(folder, scope);
      if (checkout && (await resolveCommit(checkout.git, id))) {
        const store = await borrowStore(checkout, scope);
        sources.opened.push(store);
        return new TreeSnapshot(store, id, settings.maxFileBytes);
      }
      if (fetch) return fetch(id);
      throw new ServiceError(`The submodule ${mount} lacks commit ${id}. Run git submodule update.`);
    });
    return [{ mount, kind: 'submodule', open }];
  });
  return (await Promise.all(roots)).flat();
}

async function presentAt(folder: string): Promise<string | null> {
  return existsSync(join(folder, '.git')) && (await realpath(folder)) === folder ? folder : null;
}

/** By path, the address of each submodule in `.gitmodules` that lives on the same origin as `projectUrl`. */
export async function sameOriginSubmodules(
  git: Git,
  files: Snapshot,
  projectUrl: string,
): Promise<Map<string, string>> {
  const input = (await files.read(['.gitmodules'])).get('.gitmodules');
  const origin = httpOrigin(projectUrl);
  if (!input || origin === null) return new Map();
  const { stdout } = await git.attempt(['config', '--list', '-z', '--no-includes', '--file', '-'], { input });
  const config = new Map(nulFields(stdout).map(parseSetting));
  const urls = new Map<string, string>();
  for (const [key, path] of config) {
    const written = key.endsWith('.path') ? config.get(key.replace(/path$/, 'url')) : undefined;
    const url = written === undefined ? null : webAddress(written, new URL(projectUrl));
    if (url?.origin === origin) urls.set(path, origin + url.pathname);
  }
  return urls;
}

/**
 * A submodule's web address. A relative one starts from the project's, and an SSH one on the forge's host becomes its
 * HTTP equivalent, which the token can read.
 */
function webAddress(written: string, project: URL): URL | null {
  if (/^\.\.?\//.test(written)) return new URL(written, `${project.href.replace(/\/$/, '')}/`);
  const [, host, path] = /^(?:ssh:\/\/)?[\w.-]+@([\w.-]+)(?::\d+\/|[:/])(.+)/.exec(written) ?? [];
  const address = host === project.hostname ? `${project.origin}/${path}` : written;
  return URL.parse(address);
}

/** What is installed in the checkout at `root`, beside or above a changed file. */
async function findDependencies(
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

/**
 * Whether a package's real path may be read. A change can commit symbolic links, so one is followed only as pnpm uses
 * them: into a `node_modules` of this checkout.
 */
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
