import { randomUUID } from 'node:crypto';
import {
  copyFile,
  link,
  lstat,
  mkdir,
  readdir,
  readFile,
  realpath,
  rename,
  rm,
  stat,
  symlink,
  writeFile,
} from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import type { Settings } from '../config/settings.ts';
import type { RunScope } from '../core/run-scope.ts';
import { sha256, splitLines } from '../core/text.ts';
import { terminated } from './git.ts';
import { STORE_PREFIX } from './object-store.ts';

/** A run's folder that is this old was left by a process that was killed. */
const ABANDONED_AFTER_MS = 24 * 60 * 60 * 1000;
const MAX_TIPS = 16;
const TIPS_FILE = 'tips';

/**
 * What earlier runs fetched of one project. It takes no locks, because nothing in it ever changes: a run links the
 * packs of the newest generation into its own repository, and at its end adds a generation with one atomic rename. So a
 * killed run leaves nothing half-done, and eviction cannot take objects from a run that is using them.
 */
export class PackCache {
  /** The folder for what a run keeps on the same file system as the packs. */
  readonly runs: string;
  readonly #projects: string;
  readonly #project: string;
  readonly #maxBytes: number;
  /** Where this run holds on to packs that its own repository, on another file system, can only point to. */
  readonly #pinned: string;
  #inherited = new Set<string>();

  constructor(url: string, settings: Settings, scope: RunScope) {
    const root = resolve(scope.cwd, settings.cacheDir, 'git-v1');
    this.runs = join(root, 'runs');
    this.#pinned = join(this.runs, randomUUID());
    this.#projects = join(root, 'projects');
    this.#project = join(this.#projects, sha256(url.replace(/(\.git)?\/*$/, '')).slice(0, 32));
    this.#maxBytes = settings.cacheSizeMb * 1_000_000;
  }

  async prepare(): Promise<void> {
    await mkdir(this.runs, { recursive: true, mode: 0o700 });
    await mkdir(this.#projects, { recursive: true, mode: 0o700 });
  }

  /** Puts the packs into the empty `packFolder`, and returns the latest commits among them. */
  async restore(packFolder: string): Promise<string[]> {
    const { files, tips } = await this.#linkNewest(packFolder, (file) => this.#borrow(file, packFolder));
    this.#inherited = new Set(files);
    return tips;
  }

  async release(): Promise<void> {
    await rm(this.#pinned, { recursive: true, force: true }).catch(() => {});
  }

  /** Keeps the packs for later runs, with any that another run has added meanwhile. `tips` is oldest first. */
  async save(packFolder: string, tips: readonly string[]): Promise<void> {
    const staging = join(this.runs, randomUUID());
    try {
      await mkdir(staging);
      const own = await packFiles(packFolder);
      for (const name of own) await linkOrCopy(await realpath(join(packFolder, name)), staging);
      const known = new Set([...own, ...this.#inherited]);
      const others = await this.#linkNewest(staging, (file) => linkOrCopy(file, staging), known);
      const earlier = others.tips.filter((tip) => !tips.includes(tip) && tip.length === tips[0]?.length);
      await writeFile(join(staging, TIPS_FILE), terminated([...earlier, ...tips].slice(-MAX_TIPS), '\n'));
      await mkdir(this.#project, { recursive: true });
      await rename(staging, join(this.#project, `${Date.now()}-${randomUUID()}`));
    } finally {
      // On a full disk, half a copy must not stay, and what is abandoned must still go.
      await rm(staging, { recursive: true, force: true });
      await this.#tidy();
    }
  }

  /** Puts a pack's file into `folder`, by the cheapest way that keeps it there even if its project is evicted. */
  async #borrow(file: string, folder: string): Promise<void> {
    const [pinned, own] = [join(this.#pinned, basename(file)), join(folder, basename(file))];
    await link(file, own)
      .catch(async () => {
        await mkdir(this.#pinned, { recursive: true });
        await link(file, pinned);
        await symlink(pinned, own);
      })
      .catch(() => copyFile(file, own));
  }

  /** Brings in the newest generation, all or nothing, since a pack may depend on the trees of an earlier one. */
  async #linkNewest(
    into: string,
    bring: (file: string) => Promise<void>,
    except = new Set<string>(),
  ): Promise<{ files: string[]; tips: string[] }> {
    for (let tried: string | undefined; ; ) {
      const newest = (await children(this.#project)).at(-1);
      if (newest === undefined || newest === tried) return { files: [], tips: [] };
      tried = newest;
      const files = (await packFiles(newest).catch(() => [])).filter((name) => !except.has(name));
      try {
        for (const name of files) await bring(join(newest, name));
        // Read last: if it is still there, the generation was whole throughout.
        return { files, tips: splitLines(await readFile(join(newest, TIPS_FILE), 'utf8')) };
      } catch {
        await Promise.all(files.map((name) => rm(join(into, name), { force: true })));
      }
    }
  }

  /** Drops older generations, then the projects that were used longest ago until the rest fit. */
  async #tidy(): Promise<void> {
    const projects = await Promise.all((await children(this.#projects)).map(children));
    const newestFirst = projects.flatMap((generations) => generations.slice(-1)).sort((a, b) => age(a) - age(b));
    const evicted = projects.flatMap((generations) => generations.slice(0, -1));
    let total = 0;
    for (const generation of newestFirst) {
      const size = await folderSize(generation);
      if (total + size > this.#maxBytes) evicted.push(generation);
      else total += size;
    }
    await Promise.all(evicted.map((folder) => this.#discard(folder)));
    const stores = (await children(tmpdir())).filter((folder) => basename(folder).startsWith(STORE_PREFIX));
    for (const run of [...(await children(this.runs)), ...stores]) {
      const changed = (await lstat(run).catch(() => null))?.mtimeMs ?? Date.now();
      // Another run may be sweeping too, and a store may be another user's.
      if (Date.now() - changed > ABANDONED_AFTER_MS) await rm(run, { recursive: true }).catch(() => {});
    }
  }

  /** Removes a generation. The rename makes it vanish at once, and fails if another run got there first. */
  async #discard(folder: string): Promise<void> {
    const trash = join(this.runs, randomUUID());
    await rename(folder, trash).catch(() => {});
    await rm(trash, { recursive: true, force: true });
  }
}

function age(generation: string): number {
  return Date.now() - Number(/(\d+)-[\w-]{36}$/.exec(generation)?.[1]);
}

async function children(folder: string): Promise<string[]> {
  return (await readdir(folder).catch(() => [])).sort().map((name) => join(folder, name));
}

export async function folderSize(folder: string): Promise<number> {
  const files = await Promise.all((await children(folder)).map((file) => stat(file).catch(() => null)));
  return files.reduce((sum, file) => sum + (file?.size ?? 0), 0);
}

/** The files of the finished packs. Git writes a pack's index last, so a pack without one is unfinished. */
export async function packFiles(folder: string): Promise<string[]> {
  const names = await readdir(folder);
  const finished = new Set(names.flatMap((name) => /^(pack-\w+)\.idx$/.exec(name)?.[1] ?? []));
  return names.filter((name) => finished.has(/^(.+)\.(pack|idx|promisor)$/.exec(name)?.[1] ?? ''));
}

/** Links or else copies: the folder may be on another file system, and some volumes have no hard links. */
function linkOrCopy(file: string, folder: string): Promise<void> {
  return link(file, join(folder, basename(file))).catch(() => copyFile(file, join(folder, basename(file))));
}
