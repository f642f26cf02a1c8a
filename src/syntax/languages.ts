import { posix } from 'node:path';
import languages from '../../data/languages.json' with { type: 'json' };
import { scriptsOf } from './components.ts';
import { respelled } from './grammar-mends.ts';

/** One entry of `data/languages.json`. Unless said otherwise, its lists hold tree-sitter node types. */
export interface Language {
  /** File extensions by grammar. Files of one entry can use each other's definitions. */
  readonly grammars: Readonly<Record<string, readonly string[] | undefined>>;
  /** Extensions of files that hold this language in `<script>` blocks. */
  readonly components?: readonly string[];
  /** The programs by which a `#!` line names this language. */
  readonly interpreters?: readonly string[];
  /** Much of the code stands outside any definition. */
  readonly hasLooseCode?: boolean;
  /** The grammar rejects too much valid code for the `syntax` check to trust it. */
  readonly isUnchecked?: boolean;
  /** The grammar counts the comments that follow a node as part of it. */
  readonly swallowsComments?: boolean;
  /** The files of a folder use each other without imports, and others import the folder. */
  readonly folderIsPackage?: boolean;
  readonly functions: readonly string[];
  /** Functions that take the name of their type. */
  readonly constructors?: readonly string[];
  readonly types: readonly string[];
  /** In C, `struct page` is the same node where it is defined and where it is used. */
  readonly typesNeedBody?: boolean;
  /** Variables, constants and fields; they count as definitions outside functions. */
  readonly values: readonly string[];
  /** Nodes that define nothing but can give a function its name. */
  readonly bindings?: readonly string[];
  /** Nodes that belong to the definition inside them, such as `export`. */
  readonly wrappers?: readonly string[];
  /** The bodies of definitions, where no field marks them. */
  readonly bodies?: readonly string[];
  /** Nodes that belong to the definition before them, such as a function's body in Dart. */
  readonly sequels?: readonly string[];
  /** Nodes besides the usual comments that belong to the definition under them. */
  readonly preambles?: readonly string[];
  readonly calls: readonly string[];
  readonly imports?: readonly string[];
  /** Names of functions that import. */
  readonly importCalls?: readonly string[];
  /** Text to search for when NAME itself is too common to find its definition. */
  readonly definitionTexts: readonly string[];
}

const LANGUAGES: readonly Language[] = languages;

/** A language with one of its grammars. A component has none, since each of its script blocks names its own. */
interface Dialect {
  readonly language: Language;
  readonly grammar: string | null;
}

const BY_EXTENSION = new Map<string, Dialect>();
const BY_INTERPRETER = new Map<string, Dialect>();
for (const language of LANGUAGES) {
  for (const [grammar, extensions = []] of Object.entries(language.grammars)) {
    for (const extension of extensions) BY_EXTENSION.set(`.${extension}`, { language, grammar });
    for (const interpreter of language.interpreters ?? []) BY_INTERPRETER.set(interpreter, { language, grammar });
  }
  for (const extension of language.components ?? []) BY_EXTENSION.set(`.${extension}`, { language, grammar: null });
}

/** The program of a `#!` line, also behind `env` with its options and variables. */
const INTERPRETER = /^#![ \t]*(?:\S*\/)?(?:env[ \t]+(?:(?:-\S+|\w+=\S*)[ \t]+)*(?:\S*\/)?)?([a-z]+)[\d.]*(?!\S)/;
const MAX_FIRST_LINE = 200;

function dialectOf(path: string, text: string): Dialect | undefined {
  return (
    BY_EXTENSION.get(posix.extname(path).toLowerCase()) ??
    BY_INTERPRETER.get(INTERPRETER.exec(text.slice(0, MAX_FIRST_LINE))?.[1] ?? '')
  );
}

/** A file's language, by its extension or else by the `#!` line of its text. */
export function languageOf(path: string, text = ''): Language | undefined {
  return dialectOf(path, text)?.language;
}

export function grammarOf(path: string): string | undefined {
  return dialectOf(path, '')?.grammar ?? undefined;
}

/** What a parser is given for a file. */
export interface Source {
  readonly language: Language;
  readonly grammar: string;
  /** The file's code, on the same lines as in the file. Of a component, only the scripts. */
  readonly code: string;
  readonly isComponent: boolean;
}

export function sourceOf(path: string, text: string): Source | undefined {
  const dialect = dialectOf(path, text);
  if (!dialect) return undefined;
  const { language, grammar } = dialect;
  return grammar
    ? { language, grammar, code: respelled(text, grammar), isComponent: false }
    : { language, ...scriptsOf(text), isComponent: true };
}
