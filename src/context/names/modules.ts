import { posix } from 'node:path';
import * as z from 'zod';
import { remember } from '../../core/collections.ts';
import { once } from '../../core/once.ts';
import { foldersAbove } from '../../git/names.ts';
import type { GuardedTree } from '../codebase.ts';
import { rankPaths } from '../search.ts';
import { moduleKey, moduleName } from '../words.ts';
import { dialectOf, type Import, type ImportDialect } from './imports.ts';

/** Finds files by what code calls them. It knows paths and manifests, and reads no code. */
export interface Modules {
  /** The files that an import stands for; none for a library's. A namespace gives the files that may declare it. */
  filesOf(imported: Import, from: string, dialect: ImportDialect | undefined): Promise<readonly string[]>;
  /** The files that are named like a type or module, and that `from` could use. */
  named(name: string, from: string): readonly string[];
  /** The other files of a file's folder that it could use. */
  beside(path: string): readonly string[];
}

const MANIFEST = /^(go\.mod|package\.json|[tj]sconfig[\w.-]*\.json)$/;
const MAX_CONFIGS = 8;

const Aliases = z.object({
  compilerOptions: z.object({
    baseUrl: z.string().optional(),
    paths: z.record(z.string(), z.array(z.string())).optional(),
  }),
});
const Package = z.object({ name: z.string() });

export function moduleFinder(tree: GuardedTree, paths: readonly string[]): Modules {
  const all = new Set(paths);
  const byModule = new Map<string, string[]>();
  const byFolder = new Map<string, string[]>();
  const manifests = new Map<string, string[]>();
  for (const path of all) {
    const [folder, name] = [folderOf(path), path.slice(path.lastIndexOf('/') + 1)];
    if (MANIFEST.test(name)) remember(manifests, folder, () => []).push(path);
    if (!dialectOf(name) && name.includes('.')) continue;
    remember(byModule, moduleKey(moduleName(path)), () => []).push(path);
    remember(byFolder, folder, () => []).push(path);
  }
  const foldersByName = new Map<string, string[]>();
  for (const folder of byFolder.keys()) remember(foldersByName, posix.basename(folder), () => []).push(folder);

  const usable = (found: readonly string[] | undefined, from: string): string[] =>
    (found ?? []).filter((path) => path !== from && dialectOf(path) === dialectOf(from));
  const firstOf = (candidates: readonly string[]): string[] => {
    const found = candidates.map((path) => posix.normalize(path)).find((path) => all.has(path));
    return found === undefined ? [] : [found];
  };
  /** The files whose path ends in one of the spellings of a module, the nearest first. */
  const endingIn = (spellings: readonly string[], from: string): string[] => {
    const candidates = byModule.get(moduleKey(moduleName(spellings[0] ?? ''))) ?? [];
    const fits = (path: string): boolean => spellings.some((end) => path === end || path.endsWith(`/${end}`));
    return rankPaths(candidates.filter(fits), [from]);
  };
  const texts = new Map<string, Promise<string>>();
  const textOf = (path: string): Promise<string> =>
    remember(texts, path, async () => (await tree.read([path]))[0]?.unmaskedText() ?? '');
  const values = new Map<string, Promise<unknown>>();
  const jsonOf = (path: string): Promise<unknown> => remember(values, path, async () => parseJsonc(await textOf(path)));

  async function node(written: string, from: string, dialect: ImportDialect): Promise<string[]> {
    const module = written.replace(/\?.*/, '');
    const spell = (base: string): string[] => spellings(base, dialect, 'index');
    if (module.startsWith('.')) return firstOf(spell(posix.join(folderOf(from), module)));
    const above = foldersAbove(from).reverse();
    const configs = above.flatMap((folder) => manifests.get(folder) ?? []).filter((path) => /config[^/]*$/.test(path));
    for (const config of configs.slice(0, MAX_CONFIGS)) {
      const found = firstOf(aliased(module, config, await jsonOf(config)).flatMap(spell));
      if (found.length > 0) return found;
    }
    // A bundler's aliases are code, which is not run; they nearly always stand for a folder above, or its `src`.
    const inner = module.replace(/^[@~#$]\/?/, '');
    const guesses = module.includes('/') ? above.flatMap((folder) => [`${folder}src/${inner}`, folder + inner]) : [];
    const guessed = firstOf(guesses.flatMap(spell));
    if (guessed.length > 0) return guessed;
    const [, name = '', inside = ''] = /^((?:@[^/]+\/)?[^/]+)(.*)/.exec(module) ?? [];
    const folder = (await workspaces()).get(name);
    if (folder === undefined) return [];
    return firstOf(
      ['src', '.', 'lib'].flatMap((start) => spell(`${folder}${start}${inside.replace(/^\/dist\b/, '')}`)),
    );
  }

  const manifestsNamed = async (name: string): Promise<string[]> => {
    const found = [...manifests.values()].flat().filter((path) => posix.basename(path) === name);
    const nearest = rankPaths(found, []).slice(0, MAX_MANIFESTS);
    await tree.read(nearest);
    return nearest;
  };
  const workspaces = once(async () => {
    const folders = new Map<string, string>();
    for (const path of await manifestsNamed('package.json')) {
      const name = Package.safeParse(await jsonOf(path)).data?.name;
      if (name && !folders.has(name)) folders.set(name, folderOf(path));
    }
    return folders;
  });

  function python({ module, original }: Import, from: string, dialect: ImportDialect): string[] {
    const dots = /^\.*/.exec(module)?.[0].length ?? 0;
    const steps = module.slice(dots).split('.').filter(Boolean);
    const find = (path: string): string[] => {
      if (dots > 0)
        return firstOf(spellings(posix.join(folderOf(from), '../'.repeat(dots - 1), path), dialect, '__init__'));
      // `import json` does not mean `app/utils/json.py`: a module's path starts outside any package.
      const startsAtRoot = (file: string): boolean => {
        const root = file.slice(0, file.lastIndexOf(path));
        return !all.has(`${root}__init__.py`);
      };
      return endingIn(spellings(path, dialect, '__init__').slice(1), from)
        .filter(startsAtRoot)
        .slice(0, 1);
    };
    const submodule = original ? find([...steps, original].join('/')) : [];
    return submodule.length > 0 ? submodule : find(steps.join('/'));
  }

  const goModules = once(async () => {
    const named = await Promise.all(
      (await manifestsNamed('go.mod')).map(async (path) => ({
        name: /^module +"?([^\s"]+)/m.exec(await textOf(path))?.[1] ?? path,
        folder: folderOf(path),
      })),
    );
    return named.sort((a, b) => b.name.length - a.name.length);
  });

  async function go(module: string, from: string): Promise<string[]> {
    const known = await goModules();
    const owner = known.find(({ name }) => `${module}/`.startsWith(`${name}/`));
    const guessed = (known.length > 0 ? [] : (foldersByName.get(posix.basename(module)) ?? [])).find((folder) =>
      `${module}/`.endsWith(`/${folder}`),
    );
    const folder = owner ? owner.folder + `${module}/`.slice(owner.name.length + 1) : guessed;
    return folder === undefined ? [] : usable(byFolder.get(folder), from).filter((path) => !path.endsWith('_test.go'));
  }

  function rust({ module, original }: Import, from: string): string[] {
    const steps = [...module.split('::'), original ?? ''].filter(Boolean);
    const isCrate = (folder: string): boolean => all.has(`${folder}lib.rs`) || all.has(`${folder}main.rs`);
    const own = /(^|\/)(mod|lib|main)\.rs$/.test(from) ? folderOf(from) : `${from.slice(0, -'.rs'.length)}/`;
    const fileOf = (folder: string): string[] =>
      firstOf([`${folder.slice(0, -1)}.rs`, ...['mod', 'lib', 'main'].map((name) => `${folder}${name}.rs`)]);
    const crateNamed = (name: string): string | undefined =>
      byModule
        .get('lib')
        ?.map(folderOf)
        .find((folder) => moduleKey(posix.basename(posix.dirname(folder))) === moduleKey(name)) ??
      // Integration tests and examples call their crate by a name that only its manifest knows.
      foldersAbove(from)
        .map((folder) => `${folder}src/`)
        .find(
          (src) =>
            isCrate(src) &&
            fileOf(`${src}${steps[1]}/`).length > 0 &&
            !STANDARD_CRATES.has(name) &&
            !from.startsWith(src),
        );
    const [first = ''] = steps;
    const isRelative = first === 'self' || first === 'super' || fileOf(`${own}${first}/`).length > 0;
    const start = isRelative ? own : crateNamed(first);
    let folder = first === 'crate' ? foldersAbove(from).findLast(isCrate) : start;
    if (folder === undefined) return [];
    for (const step of steps.slice(isRelative && first !== 'self' ? 0 : 1)) {
      const next: string = step === 'super' ? folderOf(folder.slice(0, -1)) : `${folder}${step}/`;
      if (fileOf(next).length === 0) break;
      folder = next;
    }
    return fileOf(folder);
  }

  function dart(module: string, from: string): string[] {
    const [, name, inside = ''] = /^package:(\w+)\/(.*)/.exec(module) ?? [];
    if (!name) return firstOf([posix.join(folderOf(from), module)]);
    const found = endingIn([`lib/${inside}`], from);
    const inOwnFolder = found.filter((path) => `/${path}`.endsWith(`/${name}/lib/${inside}`));
    return (inOwnFolder.length > 0 ? inOwnFolder : found).slice(0, 1);
  }

  /** An included file. A header also stands for the source of the same name, which holds the bodies. */
  function included(module: string, from: string, dialect: ImportDialect): string[] {
    const [file] = [
      ...firstOf(spellings(posix.join(folderOf(from), module), dialect)),
      ...endingIn(spellings(module.replace(/^(\.\.?\/)+/, ''), dialect), from),
    ];
    if (file === undefined) return [];
    const twins = /\.h\w*$/.test(file) ? usable(byModule.get(moduleKey(moduleName(file))), file) : [];
    return [
      file,
      ...rankPaths(
        twins.filter((path) => /\.c\w*$/.test(path)),
        [file, from],
      ).slice(0, 1),
    ];
  }

  function inNamespace({ module, original }: Import, from: string): string[] {
    const last = module.slice(module.lastIndexOf('.') + 1);
    const types = [original ?? '', last].flatMap((name) =>
      /^[A-Z]/.test(name) ? usable(byModule.get(moduleKey(name)), from) : [],
    );
    if (types.length > 0 || /\.(java|php)$/.test(from)) return rankPaths(types, [from]);
    // Top-level functions of Kotlin and Scala, and extension methods of C#, are in files of any name.
    const folders = (foldersByName.get(last) ?? []).filter((folder) =>
      `/${folder}`.endsWith(`/${module.split('.').slice(-2).join('/')}/`),
    );
    return folders.flatMap((folder) => usable(byFolder.get(folder), from));
  }

  async function resolve(
    imported: Import,
    from: string,
    dialect: ImportDialect | undefined,
  ): Promise<readonly string[]> {
    if (!dialect) return [];
    const { module } = imported;
    return {
      node: () => node(module, from, dialect),
      python: () => python(imported, from, dialect),
      go: () => go(module, from),
      rust: () => rust(imported, from),
      dart: () => dart(module, from),
      path: () => included(module, from, dialect),
      namespace: () => inNamespace(imported, from),
    }[dialect.modules]();
  }

  const resolved = new Map<Import, Promise<readonly string[]>>();
  return {
    filesOf: (imported, from, dialect) => remember(resolved, imported, () => resolve(imported, from, dialect)),
    named: (name, from) => usable(byModule.get(moduleKey(name)), from),
    beside: (path) => usable(byFolder.get(folderOf(path)), path),
  };
}

const MAX_MANIFESTS = 100;
const STANDARD_CRATES = new Set(['std', 'core', 'alloc']);

/** A path's folder: empty, or ending with a slash. */
export function folderOf(path: string): string {
  return path.slice(0, path.lastIndexOf('/') + 1);
}

/** The paths that a module may have. TypeScript imports `a.ts` as `a.js`. */
function spellings(base: string, { extensions }: ImportDialect, folderFile?: string): string[] {
  const stems = [base.replace(/\.[cm]?jsx?$|\/$/, ''), ...(folderFile ? [posix.join(base, folderFile)] : [])];
  return [base, ...stems.flatMap((stem) => extensions.map((extension) => `${stem}.${extension}`))];
}

/** Where a `tsconfig.json` says that a module may be. */
function aliased(module: string, configPath: string, config: unknown): string[] {
  const { baseUrl, paths = {} } = Aliases.safeParse(config).data?.compilerOptions ?? {};
  const targets = Object.entries(paths).flatMap(([pattern, places]) => {
    const [prefix = '', suffix] = pattern.split('*');
    if (suffix === undefined) return pattern === module ? places : [];
    const middle = module.slice(prefix.length, module.length - suffix.length);
    return prefix + middle + suffix === module ? places.map((place) => place.replace('*', () => middle)) : [];
  });
  return [...targets, ...(baseUrl ? [module] : [])].map((path) =>
    posix.join(folderOf(configPath), baseUrl ?? '.', path),
  );
}

/** A manifest that cannot be parsed names nothing. */
async function parseJsonc(text: string): Promise<unknown> {
  try {
    return JSON.parse(text);
  } catch {
    const { evaluate, parse } = await import('@humanwhocodes/momoa');
    try {
      return evaluate(parse(text, { mode: 'jsonc', allowTrailingCommas: true }));
    } catch {
      return null;
    }
  }
}
