import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { setFlagsFromString } from 'node:v8';
import type * as TreeSitter from 'web-tree-sitter';
import type { Node, Parser } from 'web-tree-sitter';
import copied from '../../data/copied-grammars.json' with { type: 'json' };
import parserFlags from '../../data/parser-flags.json' with { type: 'json' };
import { packageFile } from '../core/package-files.ts';
import { mended, suppliedBrackets } from './grammar-mends.ts';
import { type Source, sourceOf } from './languages.ts';

/** A megabyte of ordinary code takes under half a second; error recovery on hostile text can take minutes. */
const MAX_PARSE_MS = 2000;

// The runtime is slow to load, so it is kept for the process, as imports are. It holds nothing of a run.
let shared: ParserRuntime | undefined;

type Reader<Result> = (root: Node, isLate: () => boolean) => Result;

/** Parses, reads and frees a tree. Null when that takes too much time or memory. */
export async function readTree<Result>(source: Source, read: Reader<Result>): Promise<Result | null> {
  shared ??= new ParserRuntime();
  const runtime = shared;
  const loading = runtime.parserFor(source.grammar);
  const parser = await loading.catch((error: unknown) => (runtime === shared ? Promise.reject(error) : null));
  // Another file may have exhausted the runtime's memory meanwhile.
  if (!parser || runtime !== shared) return readTree(source, read);
  try {
    return parseAndRead(parser, source.code, read);
  } catch (error) {
    if (!(error instanceof Error) || error.name !== 'RuntimeError') throw error;
    // It ran out of memory, and frees none of it: every later parse would fail too.
    shared = undefined;
    return null;
  }
}

function parseAndRead<Result>(parser: Parser, text: string, read: Reader<Result>): Result | null {
  const isLate = startClock();
  const tree = parser.parse(text, null, { progressCallback: isLate });
  if (!tree) {
    // Otherwise the next parse would resume this one.
    parser.reset();
    return null;
  }
  try {
    return read(tree.rootNode, isLate);
  } finally {
    tree.delete();
  }
}

/**
 * Gives a test of whether time is up. It counts processor time, so that a busy machine gives the same result, and reads
 * the wall clock first only because that is cheaper.
 */
function startClock(): () => boolean {
  const [wall, processor] = [performance.now(), process.cpuUsage()];
  return () => performance.now() - wall > MAX_PARSE_MS && process.cpuUsage(processor).user / 1000 > MAX_PARSE_MS;
}

/**
 * The lines where the parser had to recover, in order; null when the file has no grammar or takes too long to parse.
 * Grammars know no macros and lag behind their languages, so compare with the errors that the file had before.
 */
export async function findSyntaxErrors(path: string, text: string): Promise<Array<{ line: number }> | null> {
  // Some grammars want a line end after the last statement or directive.
  const source = sourceOf(path, text.endsWith('\n') ? text : `${text}\n`);
  return source ? readTree(source, (root) => errorsUnder(root, source.grammar)) : null;
}

function errorsUnder(root: Node, grammar: string): Array<{ line: number }> {
  const errors = suppliedBrackets(root, grammar).map(({ startPosition }) => ({ line: startPosition.row + 1 }));
  const pending = root.hasError ? [root] : [];
  for (let node = pending.pop(); node; node = pending.pop()) {
    const broken = node.children.filter((child) => child.hasError || child.isError);
    if (broken.length === 0) errors.push({ line: node.startPosition.row + 1 });
    for (const child of broken) pending.push(child);
  }
  return errors.sort((a, b) => a.line - b.line);
}

/** Node's types leave WebAssembly out. */
declare const WebAssembly: { Memory: new (pages: { initial: number; maximum: number }) => object };

const PAGES_PER_MIB = 16;
const INITIAL_MIB = 32;
/** The parser's memory limit. Some 20 KB of `a<a<a<…` would take gigabytes, in a step that no clock interrupts. */
const MAX_MIB = 256;

/** One instance of tree-sitter, with its memory and its grammars. */
class ParserRuntime {
  readonly #library = loadLibrary();
  readonly #parsers = new Map<string, Promise<TreeSitter.Parser>>();
  #lastLoad: Promise<unknown> = Promise.resolve();

  parserFor(grammar: string): Promise<TreeSitter.Parser> {
    // Grammars are linked into one shared memory, so they load one at a time.
    const parser = this.#parsers.get(grammar) ?? this.#lastLoad.then(() => this.#load(grammar));
    if (!this.#parsers.has(grammar)) this.#lastLoad = parser.catch(() => {});
    this.#parsers.set(grammar, parser);
    return parser;
  }

  async #load(grammar: string): Promise<TreeSitter.Parser> {
    const { Language, Parser } = await this.#library;
    return new Parser().setLanguage(await Language.load(mended(await readFile(grammarFile(grammar)), grammar)));
  }
}

/** Where a grammar is. Some come from a package too large to install, so the build copies them into `dist/`. */
function grammarFile(grammar: string): string {
  const { resolve } = createRequire(import.meta.url);
  const name = `tree-sitter-${grammar}.wasm`;
  if (!(grammar in copied)) return resolve(`@vscode/tree-sitter-wasm/wasm/${name}`);
  const isBuilt = !import.meta.url.endsWith('.ts');
  return isBuilt ? packageFile(`dist/grammars/${name}`) : resolve(`tree-sitter-wasm/${grammar}/${name}`);
}

async function loadLibrary(): Promise<typeof TreeSitter> {
  // V8 otherwise spends seconds optimising each grammar's huge lexer, and the process cannot exit until it has.
  for (const flag of parserFlags) setFlagsFromString(flag);
  // The library keeps one instance for each copy of itself, and only `require` can load a fresh copy and let it go.
  const load = createRequire(import.meta.url);
  const library: typeof TreeSitter = load('web-tree-sitter');
  delete load.cache[load.resolve('web-tree-sitter')];
  const wasmMemory = new WebAssembly.Memory({ initial: INITIAL_MIB * PAGES_PER_MIB, maximum: MAX_MIB * PAGES_PER_MIB });
  await library.Parser.init({ wasmMemory, printErr: () => {} });
  return library;
}
