import { posix } from 'node:path';
import { languageOf } from '../../syntax/languages.ts';

/** One name that an import brings into a file. */
export interface Import {
  /** The module as it is written, or the namespace in a language that imports from namespaces. */
  readonly module: string;
  /** The name in the importing file: `*` for all that the module has, and empty for none. */
  readonly local: string;
  /** The name in the module; null for the module itself, or its default export. */
  readonly original: string | null;
  /** Those who import this file can get the name through it. */
  readonly isPassedOn?: boolean;
}

/** How a family of languages finds its names. */
export interface ImportDialect {
  /** How a module is found: see `moduleFinder`. */
  readonly modules: 'node' | 'python' | 'go' | 'rust' | 'dart' | 'path' | 'namespace';
  /** What a file sees with no import: nothing, its folder, its namespace, or the whole program. */
  readonly sees: 'nothing' | 'folder' | 'namespace' | 'program';
  readonly extensions: readonly string[];
  /** A method reaches its class's members without `this`. */
  readonly hasImplicitSelf?: boolean;
  /** Variables seldom declare their types. */
  readonly isUntyped?: boolean;
  /** A namespace sees those around it, and a project can import namespaces for all its files. */
  readonly nestsNamespaces?: boolean;
  importsIn(text: string): Import[];
}

// Imports are read from the text, since asking whether a file can mean a name must cost far less than parsing it.
const DIALECTS: readonly ImportDialect[] = [
  {
    modules: 'node',
    sees: 'nothing',
    extensions: ['ts', 'tsx', 'js', 'jsx', 'mts', 'mjs', 'cts', 'cjs', 'vue', 'svelte'],
    isUntyped: true,
    importsIn: scriptImports,
  },
  { modules: 'python', sees: 'nothing', extensions: ['py', 'pyi'], isUntyped: true, importsIn: pythonImports },
  { modules: 'go', sees: 'folder', extensions: ['go'], importsIn: goImports },
  { modules: 'rust', sees: 'nothing', extensions: ['rs'], importsIn: rustImports },
  { modules: 'dart', sees: 'nothing', extensions: ['dart'], hasImplicitSelf: true, importsIn: dartImports },
  {
    modules: 'namespace',
    sees: 'namespace',
    extensions: ['java', 'kt', 'kts', 'scala', 'sc'],
    hasImplicitSelf: true,
    importsIn: (text) => treeImports(text, /^[ \t]*import (?:static )?((?:\{[^{}]{0,2000}\}|[^;\n{/]){1,500})/gm, '.'),
  },
  {
    modules: 'namespace',
    sees: 'namespace',
    extensions: ['cs'],
    hasImplicitSelf: true,
    nestsNamespaces: true,
    importsIn: usingDirectives,
  },
  {
    modules: 'namespace',
    sees: 'namespace',
    extensions: ['php'],
    isUntyped: true,
    importsIn: (text) => treeImports(text.replaceAll('\\', '.'), /^use (?:function |const )?\.?([^;]{1,2000});/gm, '.'),
  },
  {
    modules: 'path',
    sees: 'program',
    extensions: ['h', 'hh', 'hpp', 'hxx', 'c', 'cc', 'cpp', 'cxx'],
    hasImplicitSelf: true,
    importsIn: (text) => inclusions(text, /^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)/gm),
  },
  {
    modules: 'path',
    sees: 'program',
    extensions: ['rb', 'rake'],
    hasImplicitSelf: true,
    isUntyped: true,
    importsIn: (text) => inclusions(text, /^[ \t]*(?:require|require_relative|load)[ (]+['"]([^'"\n]+)/gm),
  },
  {
    modules: 'path',
    sees: 'nothing',
    extensions: ['pm', 'pl', 't'],
    isUntyped: true,
    importsIn: (text) =>
      inclusions(
        text.replaceAll('::', '/'),
        /^[ \t]*(?:use (?:parent|base) (?:qw.|['"])|use |require ['"]?)([\w/.]+)/gm,
      ),
  },
  {
    modules: 'path',
    sees: 'program',
    extensions: ['sh', 'bash', 'zsh', 'bats'],
    importsIn: (text) => inclusions(text, /^[ \t]*(?:source|\.) (?:[^\n#;&|]{0,200}\/|["'])?([\w.-]+)/gm),
  },
  { modules: 'path', sees: 'program', extensions: ['swift'], hasImplicitSelf: true, importsIn: () => [] },
];

const BY_EXTENSION = new Map(DIALECTS.flatMap((one) => one.extensions.map((extension) => [`.${extension}`, one])));

/** A file's dialect, by its extension or else by the `#!` line of its text. */
export function dialectOf(path: string, text = ''): ImportDialect | undefined {
  const known = BY_EXTENSION.get(posix.extname(path).toLowerCase());
  if (known || !text) return known;
  const [extension] = Object.values(languageOf(path, text)?.grammars ?? {}).flat();
  return BY_EXTENSION.get(`.${extension}`);
}

/** The package or namespace that a file declares, with dots; empty if none. */
export function namespaceIn(text: string): string {
  return /^\uFEFF?(?:<\?php )?[ \t]*(?:package|namespace) +([\w.\\]+)/m.exec(text)?.[1]?.replaceAll('\\', '.') ?? '';
}

/** Reads `a, b as c`, or `a, b: c` as destructuring writes it. */
function listed(list: string, module: string, isPassedOn: boolean): Import[] {
  return list
    .replace(/\/\/.*|#.*/g, '')
    .split(',')
    .flatMap((item) => {
      const [, original, local = original] = /^[\s(]*(?:type )?([\w$*]+)(?:(?: as|:) *([\w$]+))?/.exec(item) ?? [];
      if (!original || !local) return [];
      return [{ module, local, original: ['*', 'default'].includes(original) ? null : original, isPassedOn }];
    });
}

const SCRIPT_IMPORT = /\b(import|export)\s(?:type )?([\w$*, ]{0,200})(?:\{([^{}]{0,5000})\})?\s?from\s?['"]([^'"\n]+)/g;
const REQUIRE = /\b(?:require|import) ?\(?['"]([^'"\n]+)['"]\)?(?:\.([\w$]+))?/g;
const REQUIRE_BINDING = /(?:\{([^{}]*)\}|(?<![\w$.])([\w$.]+)) *[=:] *(?:await |\w+\((?:\(\) => )?)?$/;
const MAX_BINDING_CHARACTERS = 400;

function scriptImports(text: string): Import[] {
  const exportsLater = /^\s?(export \{[^{}]{0,5000}\};?$|module\.exports\b|exports\.)/m.test(text);
  const declared = [...text.matchAll(SCRIPT_IMPORT)].flatMap(([, keyword, whole = '', named = '', module = '']) => {
    const isPassedOn = keyword === 'export' || exportsLater;
    const modules = listed(whole, module, isPassedOn).map((one) => ({ ...one, original: null }));
    return [...modules, ...listed(named, module, isPassedOn)];
  });
  const required = [...text.matchAll(REQUIRE)].flatMap(({ 1: module = '', 2: member = null, index }): Import[] => {
    const [, list, name = ''] =
      REQUIRE_BINDING.exec(text.slice(Math.max(0, index - MAX_BINDING_CHARACTERS), index)) ?? [];
    if (list !== undefined) return listed(list, module, exportsLater);
    const local = name === 'module.exports' ? '*' : name.replace(/.*\./, '');
    return [{ module, local, original: member, isPassedOn: exportsLater }];
  });
  return [...declared, ...required];
}

function pythonImports(text: string): Import[] {
  const statements = text
    .replace(/#.*/g, '')
    .matchAll(/^[ \t]*(?:from ([\w.]+) )?import (\([^()]{0,5000}\)|(?:\\\n|[^\n])+)/gm);
  return [...statements].flatMap(([, from, list = '']) => {
    if (from) return listed(list.replaceAll('\\\n', ' '), from, true);
    return list.split(',').flatMap((item): Import[] => {
      const [, module, alias] = /^ *([\w.]+)(?: as (\w+))?/.exec(item) ?? [];
      // `a.b.f()` is told by the word before the name.
      return module ? [{ module, local: alias ?? module.replace(/.*\./, ''), original: null }] : [];
    });
  });
}

function goImports(text: string): Import[] {
  const blocks = text.replace(/\/\/.*/g, '').match(/^import (?:\([^()]{0,20000}\)|.*)/gm) ?? [];
  return [...blocks.join('\n').matchAll(/^(?:import)?[ \t(]*([\w.]+ )?"([^"\n]+)"/gm)].map(([, alias, module = '']) => {
    const name = posix.basename(module.replace(/[/.]v\d+$/, '')).replace(/^go-|[.-]go$/, '');
    return { module, local: alias === '. ' ? '*' : (alias?.trim() ?? name), original: null };
  });
}

function rustImports(text: string): Import[] {
  const children = [...text.matchAll(/^[ \t]*(?:pub\S* )?mod (\w+);/gm)].map(
    ([, name = '']): Import => ({ module: 'self', local: name, original: name }),
  );
  const used = treeImports(text, /^[ \t]*(?:pub\S* )?use ([^;]{1,5000});/gm, '::');
  return [...children, ...used.map((one) => ({ ...one, isPassedOn: true }))];
}

function dartImports(text: string): Import[] {
  const directives = text.matchAll(/^(import|export|part of|part) ['"]([^'"\n]+)['"]([^;]{0,2000});/gm);
  return [...directives].flatMap(([, keyword, module = '', rest = '']): Import[] => {
    const [prefix, shown] = [/\bas (\w+)/.exec(rest)?.[1], /\bshow ([\w\s,]+)/.exec(rest)?.[1]];
    const isPassedOn = keyword !== 'import';
    return shown && !prefix
      ? listed(shown, module, isPassedOn)
      : [{ module, local: prefix ?? '*', original: null, isPassedOn }];
  });
}

function usingDirectives(text: string): Import[] {
  const directives = text.matchAll(/^\uFEFF?[ \t]*(?:global )?using (?:static )?(?:(\w+) = )?([\w.]+);/gm);
  return [...directives].map(([, alias, name = '']) => {
    const dot = name.lastIndexOf('.');
    if (!alias) return { module: name, local: '*', original: null };
    return { module: name.slice(0, Math.max(0, dot)), local: alias, original: name.slice(dot + 1) };
  });
}

function inclusions(text: string, pattern: RegExp): Import[] {
  return [...text.matchAll(pattern)].map(([, module = '']) => ({ module, local: '*', original: null }));
}

/** Reads paths that may branch: `a::{b, c::{self, d as e}}` or `a.{b => c, _}`. */
function treeImports(text: string, pattern: RegExp, separator: string): Import[] {
  return [...text.matchAll(pattern)].flatMap(([, tree = '']) => {
    const prefixes = [''];
    const imports: Import[] = [];
    for (const [, item = '', end] of tree.replace(/\/\/.*/g, '').matchAll(/([^{},]*)([{},]|$)/g)) {
      const [path = '', alias] = item.trim().split(/ (?:as|=>) /);
      const whole = prefixes.at(-1) + path;
      if (end === '{') prefixes.push(whole);
      else if (path) {
        const steps = whole.split(separator).filter((step, index) => step !== 'self' || index === 0);
        const name = steps.pop() ?? '';
        const isAll = name === '*' || name === '_';
        imports.push({
          module: steps.join(separator),
          local: isAll ? '*' : (alias ?? name),
          original: isAll ? null : name,
        });
      }
      if (end === '}' && prefixes.length > 1) prefixes.pop();
    }
    return imports;
  });
}
