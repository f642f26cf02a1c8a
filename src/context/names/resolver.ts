import { remember } from '../../core/collections.ts';
import { once } from '../../core/once.ts';
import { isTestPath } from '../../core/path-kinds.ts';
import type { GuardedTree } from '../codebase.ts';
import { isNoise, rankPaths } from '../search.ts';
import type { SourceFile } from '../source-file.ts';
import { folderName, hasWord, isDistinctive, moduleKey, moduleName, textOf } from '../words.ts';
import { dialectOf, type Import, type ImportDialect, namespaceIn } from './imports.ts';
import { folderOf, moduleFinder } from './modules.ts';
import { type Declaration, declarationsOf, definitionsAround, type Target, typeNamesIn, type Use } from './uses.ts';

/** Tells what a name means where it is used, by imports, packages and declared types. It checks no types. */
export interface Resolver {
  /** Whether a use in a file means a definition, and not a namesake. */
  refersTo(file: SourceFile, use: Use, target: Target): Promise<boolean>;
  /** Whether any use in a file could. This needs no parse, so it chooses the files that are worth one. */
  mayReferTo(file: SourceFile, name: string, target: Target): Promise<boolean>;
  /** Whether a use could mean anything in another file, likewise without a parse. */
  mayLeadTo(file: SourceFile, use: Use, other: SourceFile): Promise<boolean>;
  /** The other files that may define what the uses mean, the likeliest first. */
  placesFor(file: SourceFile, uses: readonly Use[]): Promise<string[]>;
  /** The import that gives a use its name, or the first word before it. */
  importOf(file: SourceFile, use: Use): Import | undefined;
  /** What else a file calls a definition, as after `import { name as other }`. */
  aliasesOf(file: SourceFile, name: string): string[];
}

interface FileScope {
  readonly dialect: ImportDialect | undefined;
  readonly imports: readonly Import[];
  readonly byName: ReadonlyMap<string, Import>;
  readonly wildcards: readonly Import[];
  readonly namespace: string;
  readonly declarations: Map<string, Declaration[]>;
}

/** Where a definition is, which is all that imports go by. */
type Place = Pick<Target, 'file' | 'paths' | 'owners'>;

const SELF = /^(this|self|Self|super|base|parent|static|cls)$/;
/** How far a name is followed through files that only pass it on, such as `index.ts` and `__init__.py`. */
const PASSED_ON = { maxDepth: 3, maxFiles: 60 };
const MIN_RESEMBLANCE = 4;

/** `formerPaths` are files that the change deletes or renames, which code may still import. */
export function createResolver(tree: GuardedTree, formerPaths: readonly string[]): Resolver {
  const modules = once(async () => moduleFinder(tree, [...(await tree.paths()), ...formerPaths]));
  const scopes = new Map<SourceFile, FileScope>();
  const scopeOf = (file: SourceFile): FileScope => remember(scopes, file, () => readScope(file));

  const filesOf = async (imported: Import, from: SourceFile): Promise<readonly string[]> =>
    (await modules()).filesOf(imported, from.path, scopeOf(from).dialect);

  const reached = new Map<Import, Map<string, Promise<string[]>>>();
  /** The files in which a name may be defined that comes through an import. */
  const filesBehind = (imported: Import, from: SourceFile, name: string): Promise<string[]> =>
    remember(
      remember(reached, imported, () => new Map()),
      name,
      async () => {
        const found = new Set(await filesOf(imported, from));
        let level = ['go', 'path', 'namespace'].includes(scopeOf(from).dialect?.modules ?? '') ? [] : [...found];
        for (let depth = 0; depth < PASSED_ON.maxDepth && level.length > 0; depth += 1) {
          const next: string[] = [];
          for (const file of await tree.read(level)) {
            const { byName, wildcards } = scopeOf(file);
            const named = byName.get(name);
            for (const one of named ? [named] : wildcards) if (one.isPassedOn) next.push(...(await filesOf(one, file)));
          }
          level = next.filter((path) => !found.has(path)).slice(0, PASSED_ON.maxFiles);
          for (const path of level) found.add(path);
        }
        return [...found];
      },
    );

  async function leadsTo(imported: Import, file: SourceFile, name: string, target: Place): Promise<boolean> {
    if (scopeOf(file).dialect?.modules === 'namespace') {
      const { namespace } = scopeOf(target.file);
      const inside = `${imported.module}.`.startsWith(`${namespace}.`)
        ? imported.module.slice(namespace.length + 1)
        : null;
      return inside === '' || inside?.split('.').every((step) => target.owners.includes(step)) === true;
    }
    const isAmong = (paths: readonly string[]): boolean => target.paths.some((path) => paths.includes(path));
    return isAmong(await filesOf(imported, file)) || isAmong(await filesBehind(imported, file, name));
  }

  /** Whether a name that stands alone in a file is the one that the target's file has at its top level. */
  async function sees(file: SourceFile, name: string, target: Place): Promise<boolean> {
    const { dialect, byName, wildcards, imports } = scopeOf(file);
    const imported = byName.get(name);
    if (imported) return leadsTo(imported, file, imported.original ?? name, target);
    if (target.paths.includes(file.path) || sharesPackage(file, target)) return true;
    for (const wildcard of wildcards) if (await leadsTo(wildcard, file, name, target)) return true;
    const isNamedAfterIt = moduleKey(name) === moduleKey(moduleName(target.file.path));
    // Scripts of a page, unlike modules, share their names; and Nuxt and the like import components by themselves.
    const isScript = dialect?.modules === 'node' && (imports.length === 0 || /\.vue$/.test(file.path));
    if (isScript)
      return isDistinctive(name) && (/\.vue$/.test(file.path) || !/\bexports?\b/.test(target.file.unmaskedText()));
    return (
      (dialect?.sees === 'program' || dialect?.nestsNamespaces === true) &&
      (isDistinctive(name) || (isNamedAfterIt && /^[A-Z]/.test(name) && !dialect.nestsNamespaces))
    );
  }

  function sharesPackage(file: SourceFile, target: Place): boolean {
    const { dialect, namespace } = scopeOf(file);
    if (dialect?.sees === 'folder' || file.path.endsWith('.swift'))
      return folderOf(file.path) === folderOf(target.file.path);
    if (dialect?.sees !== 'namespace') return false;
    const other = scopeOf(target.file).namespace;
    return (
      namespace === other || (dialect.nestsNamespaces === true && (other === '' || namespace.startsWith(`${other}.`)))
    );
  }

  /** Whether a name is imported from a library. A namespace counts as one when it starts unlike the target's. */
  async function isForeign(file: SourceFile, name: string, target: Place): Promise<boolean> {
    const { byName, dialect } = scopeOf(file);
    const imported = byName.get(name);
    if (!imported) return false;
    if (dialect?.modules !== 'namespace') return (await filesOf(imported, file)).length === 0;
    return imported.module.split('.')[0] !== scopeOf(target.file).namespace.split('.')[0];
  }

  /** Whether a type, written as its words (`store`, `Cart`), is the target's owner or something that it extends. */
  async function isOwner(file: SourceFile, words: readonly string[], target: Target): Promise<boolean> {
    const owner = target.owners.at(-1) ?? '';
    const { byName } = scopeOf(file);
    const [first = ''] = words;
    if (await isForeign(file, first, target)) return false;
    // Whoever holds a library's interface, such as `IDisposable`, seldom means this class of all that implement it.
    const { named } = await modules();
    const isOwnBase = (word: string): boolean =>
      target.bases.includes(word) &&
      (named(word, file.path).length > 0 || hasWord(target.file.unmaskedText(), `interface ${word}`));
    if (words.some((word) => word !== owner && isOwnBase(word))) return true;
    const isMade = (word: string): boolean =>
      /^(new|make|create|get|acquire|build|open|must)/i.test(word) && word.endsWith(owner);
    if (!words.some((word) => (byName.get(word)?.original ?? word) === owner || isMade(word))) return false;
    const name = byName.has(first) ? first : (target.owners[0] ?? owner);
    return sees(file, name, target);
  }

  /** The types around a line and those that they extend, each as its name. */
  async function typesAround(file: SourceFile, line: number): Promise<string[]> {
    const [outline, lines] = [await file.outline(), await file.lines()];
    return (outline ? definitionsAround(outline, line) : []).flatMap(({ kind, names, heading }) => {
      const text = textOf(lines, heading);
      if (kind === 'function') return /(\w+)(?:\.prototype\.|::|\.)\w+ *[=(]/.exec(text)?.slice(1) ?? [];
      return [...names, ...(kind === 'type' ? typeNamesIn(text) : [])];
    });
  }

  async function isInOwner(file: SourceFile, use: Use, target: Target): Promise<boolean> {
    const around = await typesAround(file, use.line);
    const owner = target.owners.at(-1) ?? '';
    if (around.includes(owner)) return sees(file, target.owners[0] ?? owner, target);
    // Ruby mixes a module in by a statement, and PHP a trait.
    return (
      /\.(rb|php)$/.test(file.path) &&
      new RegExp(`^\\s*(include|extend|prepend|use) [\\w:]*\\b${owner}\\b`, 'm').test(file.unmaskedText())
    );
  }

  async function declared(file: SourceFile, variable: string, line: number): Promise<readonly string[]> {
    if (!variable) return [];
    const lines = await file.lines();
    const all = remember(scopeOf(file).declarations, variable, () => declarationsOf(variable, file.path, lines));
    return (all.findLast((one) => one.line <= line) ?? all[0])?.words ?? [];
  }

  async function importsDirectly(file: SourceFile, target: Place): Promise<boolean> {
    if (target.paths.includes(file.path)) return true;
    const { imports, dialect } = scopeOf(file);
    if (dialect?.modules === 'namespace' || dialect?.modules === 'go') return false;
    for (const one of imports) if ((await filesOf(one, file)).some((path) => target.paths.includes(path))) return true;
    return false;
  }

  /** Whether `x.name` means the target, where `x` is a value: by its declared type, or failing that, by likelihood. */
  async function isMemberOf(file: SourceFile, use: Use, target: Target): Promise<boolean> {
    const [variable, owner] = [use.qualifiers.at(-1) ?? '', target.owners.at(-1) ?? ''];
    const type = await declared(file, variable, use.line);
    if (await isOwner(file, type, target)) return true;
    if (await isForeign(file, type[0] ?? '', target)) return false;
    const { named } = await modules();
    const isOfProject = type.some((word) => named(word, file.path).length > 0 || scopeOf(file).byName.has(word));
    // `x := load()` says nothing of the type, and nor does Go's `x := store.Load()`.
    const isTyped =
      /^[A-Z]/.test(type.at(-1) ?? '') &&
      !(file.path.endsWith('.go') && /^(New$|Get|Load|Parse|Find|Read)/.test(type.at(-1) ?? ''));
    const outermost = target.owners[0] ?? owner;
    if (
      !variable &&
      hasWord(chainEndingAt(await file.lines(), use.line), outermost) &&
      (await sees(file, outermost, target))
    )
      return true;
    // A test's doubles have the names of real methods, and only their declared type could show that they are meant.
    if (isTestPath(target.file.path) && !target.paths.includes(file.path)) return false;
    const maker = scopeOf(file).byName.get(type[0] ?? '');
    const isDirect =
      (await importsDirectly(file, target)) || (maker !== undefined && (await leadsTo(maker, file, owner, target)));
    const namesOwner = isDirect || (hasWord(file.unmaskedText(), outermost) && (await sees(file, outermost, target)));
    // Another type of the project may inherit the member.
    if (isTyped) return isOfProject && isDistinctive(use.name) && (namesOwner || hasManyWords(use.name));
    const [a, b] = [moduleKey(variable), moduleKey(owner)];
    const resembles = a === b || (Math.min(a.length, b.length) >= MIN_RESEMBLANCE && (a.endsWith(b) || b.endsWith(a)));
    const isUntyped = scopeOf(file).dialect?.isUntyped === true;
    if (isDistinctive(use.name)) return namesOwner || resembles || hasManyWords(use.name) || isUntyped;
    return resembles
      ? namesOwner || sharesPackage(file, target)
      : isDirect && isUntyped && !BUILT_IN_METHODS.has(use.name);
  }

  async function refersTo(file: SourceFile, use: Use, target: Target): Promise<boolean> {
    const { dialect, byName } = scopeOf(file);
    const { owners, confinedTo } = target;
    if (dialect !== scopeOf(target.file).dialect) return false;
    const isSameFile = target.paths.includes(file.path);
    if (!dialect) return isSameFile || isDistinctive(use.name);
    if (confinedTo && !isSameFile) return false;
    const [first, last] = [use.qualifiers[0], use.qualifiers.at(-1)];
    if (first === undefined || last === undefined) {
      if (confinedTo && confinedTo !== 'file' && file === target.file)
        return use.line >= confinedTo.startLine && use.line <= confinedTo.endLine;
      if (use.name === owners.at(-1)) return use.argumentCount !== null && sees(file, use.name, target);
      if (owners.length === 0 || byName.has(use.name)) return sees(file, use.name, target);
      // A type inside a module or class is often used by its own name.
      if (target.kind === 'type' && (isSameFile || dialect.sees === 'program')) return sees(file, use.name, target);
      if (!dialect.hasImplicitSelf) return false;
      const isStaticImport = scopeOf(file).wildcards.some(({ module }) => module.endsWith(`.${owners.at(-1)}`));
      return isStaticImport || isInOwner(file, use, target);
    }
    if (target.isExtension) return !(await isForeign(file, first, target)) && sees(file, use.name, target);
    if (SELF.test(last)) {
      if (owners.length === 0) return isSameFile && dialect.modules === 'node';
      return (await isInOwner(file, use, target)) || (isDistinctive(use.name) && (await importsDirectly(file, target)));
    }
    if (await isForeign(file, first, target)) return false;

    const imported = byName.get(last);
    const isModule = imported?.original === null || dialect.modules === 'python' || dialect.modules === 'rust';
    if (
      imported &&
      (await leadsTo(imported, file, isModule && owners.length === 0 ? use.name : (imported.original ?? last), target))
    ) {
      if (dialect.modules === 'go') return owners.length === 0;
      if (dialect.modules !== 'namespace') return true;
    }
    if (imported && dialect.modules === 'go') return false;
    if (owners.length === 0) {
      // A path that is spelled out: `crate::cart::total`, `com.acme.Cart`, `Shop::Cart::total`, `require('./cart').total`.
      const { namespace } = scopeOf(target.file);
      if (namespace && use.qualifiers.join('.') === namespace) return true;
      if (!imported && moduleKey(last) === moduleKey(moduleName(target.file.path))) return dialect.modules !== 'go';
      return (
        dialect.modules === 'node' &&
        !isSameFile &&
        (last === '' || isDistinctive(use.name)) &&
        !BUILT_IN_METHODS.has(use.name) &&
        importsDirectly(file, target)
      );
    }
    if (await isOwner(file, [last], target)) return true;
    // A type that is not the owner: `Task.Run`, `Object.assign`.
    const isOtherType =
      use.qualifiers.length === 1 &&
      /^[A-Z][a-z]/.test(last) &&
      !imported &&
      (await declared(file, last, use.line)).length === 0;
    return !isOtherType && isMemberOf(file, use, target);
  }

  async function mayReferTo(file: SourceFile, name: string, target: Target): Promise<boolean> {
    const { dialect, byName } = scopeOf(file);
    if (dialect !== scopeOf(target.file).dialect) return false;
    if (target.paths.includes(file.path)) return true;
    if (target.owners.length === 0 && byName.has(name)) return sees(file, name, target);
    if (isDistinctive(name) || sharesPackage(file, target)) return true;
    const words = await file.moduleKeys();
    const { path } = target.file;
    if (
      [...target.owners, ...target.bases, moduleName(path), folderName(path)].some((word) => words.has(moduleKey(word)))
    )
      return true;
    return sees(file, name, target);
  }

  const importOf = (file: SourceFile, { name, qualifiers }: Use): Import | undefined => {
    const { byName } = scopeOf(file);
    return byName.get(qualifiers.at(-1) ?? name) ?? byName.get(qualifiers[0] ?? name);
  };

  async function mayLeadTo(file: SourceFile, use: Use, other: SourceFile): Promise<boolean> {
    const { byName } = scopeOf(file);
    const last = use.qualifiers.at(-1);
    const anything = { file: other, paths: [other.path], owners: [] };
    const imported = byName.get(last ?? use.name);
    if (imported && (await leadsTo(imported, file, imported.original ?? use.name, anything))) return true;
    if (await isForeign(file, use.qualifiers[0] ?? use.name, anything)) return false;
    if (last === undefined && (await sees(file, use.name, anything))) return true;
    if (last !== undefined && isDistinctive(use.name)) return true;
    const isOwn = last === undefined || SELF.test(last);
    const types = isOwn ? await typesAround(file, use.line) : [last, ...(await declared(file, last, use.line))];
    const chain = last === '' ? typeNamesIn(chainEndingAt(await file.lines(), use.line)) : [];
    const module = moduleKey(moduleName(other.path));
    const text = other.unmaskedText();
    const isThere = (word: string): boolean =>
      moduleKey(word) === module || (/^[A-Z]/.test(word) && hasWord(text, word));
    if ([...types, ...chain].some(isThere) || imported || (!isOwn && /\(this \w|\bfun [\w<>]+\./.test(text)))
      return true;
    return (
      !isOwn &&
      scopeOf(file).dialect?.isUntyped === true &&
      !BUILT_IN_METHODS.has(use.name) &&
      importsDirectly(file, anything)
    );
  }

  async function placesFor(file: SourceFile, uses: readonly Use[]): Promise<string[]> {
    const { named, beside } = await modules();
    const { dialect, byName, wildcards, imports } = scopeOf(file);
    const near = (paths: readonly string[]): string[] => rankPaths(paths, [file.path]);
    const goesByFileName = dialect?.sees !== 'nothing' || dialect.modules === 'rust' || dialect.modules === 'path';
    const exact: string[] = [];
    const likely: string[] = [];
    const packages: string[] = [];
    const asked = new Set<string>();
    for (const use of uses) {
      const last = use.qualifiers.at(-1);
      const isOwn = last === undefined || SELF.test(last);
      const types = isOwn ? await typesAround(file, use.line) : await declared(file, last, use.line);
      for (const word of [last ?? use.name, ...types]) {
        const imported = byName.get(word);
        const wanted = imported?.original === null && word === last ? use.name : (imported?.original ?? word);
        if (asked.has(`${word} ${wanted}`)) continue;
        asked.add(`${word} ${wanted}`);
        const found = imported ? await filesBehind(imported, file, wanted) : [];
        (found.length <= PASSED_ON.maxDepth ? exact : packages).push(...found);
        if (!imported && goesByFileName) likely.push(...near(named(word, file.path)).slice(0, PASSED_ON.maxDepth));
      }
    }
    const seen = await Promise.all(wildcards.map((one) => filesBehind(one, file, '')));
    const siblings = dialect?.sees === 'nothing' && imports.length > 0 ? [] : near(beside(file.path));
    const others = dialect?.isUntyped ? await Promise.all(imports.map((one) => filesOf(one, file))) : [];
    const isCandidate = (path: string): boolean =>
      path !== file.path && !isNoise(path) && (isTestPath(file.path) || !isTestPath(path));
    return [...new Set([...exact, ...likely, ...seen.flat(), ...packages, ...siblings, ...others.flat()])].filter(
      isCandidate,
    );
  }

  return {
    refersTo,
    mayReferTo,
    mayLeadTo,
    placesFor,
    importOf,
    aliasesOf: (file, name) =>
      scopeOf(file).imports.flatMap(({ local, original }) =>
        original === name && local !== name && local ? [local] : [],
      ),
  };
}

/** What strings, lists, maps, promises and streams have, so that calling it on an unknown value says nothing. */
const BUILT_IN_METHODS = new Set(
  `add all append apply bind call catch clear close concat copy count delete each emit end error every exec extend filter
  find first format get has includes index items join keys last length log map match name new on once open pop push read
  reduce remove replace resolve reverse set shift size slice some sort split strip test then trim update values write`.split(
    /\s+/,
  ),
);

const MAX_CHAIN_LINES = 20;

/** The text of a chain of calls, such as a builder's, from its first line. */
function chainEndingAt(lines: readonly string[], line: number): string {
  let startLine = line;
  while (line - startLine < MAX_CHAIN_LINES && /^\s*\??\./.test(lines[startLine - 1] ?? '')) startLine -= 1;
  return textOf(lines, { startLine, endLine: line });
}

/** A name of three words or more is seldom also a library's. */
function hasManyWords(name: string): boolean {
  return (name.replace(/Async$/, '').match(/[a-z0-9][A-Z]|[^_]_(?=[^_])/g)?.length ?? 0) >= 2;
}

function readScope(file: SourceFile): FileScope {
  const text = file.unmaskedText();
  const dialect = dialectOf(file.path, text);
  const imports = dialect?.importsIn(text) ?? [];
  return {
    dialect,
    imports,
    byName: new Map(imports.flatMap((one) => (one.local && one.local !== '*' ? [[one.local, one] as const] : []))),
    wildcards: imports.filter(({ local }) => local === '*'),
    namespace: dialect?.modules === 'namespace' ? namespaceIn(text) : '',
    declarations: new Map(),
  };
}
