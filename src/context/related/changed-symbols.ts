import { changedLines, type LineRange } from '../../core/change.ts';
import { remember } from '../../core/collections.ts';
import type { Definition } from '../../syntax/outline.ts';
import type { FileView } from '../file-view.ts';
import { around, mergeRanges, overlapping } from '../ranges.ts';
import type { SourceFile } from '../source-file.ts';
import { editsOf } from '../widen.ts';
import { moduleName } from '../words.ts';
import { WEIGHTS } from './snippet.ts';

export interface ChangedSides {
  readonly view: FileView;
  readonly before: SourceFile | null;
  readonly after: SourceFile | null;
}

/** Something that other code may depend on, and that the change alters. */
export interface ChangedSymbol {
  readonly name: string;
  /** The changed file. */
  readonly path: string;
  /** The classes around it. */
  readonly owners: readonly string[];
  readonly kind: Definition['kind'];
  readonly change: 'removed' | 'signature' | 'body';
  /** Known only in its own file. */
  readonly isLocal: boolean;
  readonly weight: number;
}

const MAX_SYMBOLS_A_FILE = 200;
/** Telling them apart takes time in proportion to their number squared. */
const MAX_NAMESAKES = 50;
const CONSTRUCTOR = /^(constructor|__init__|initialize|__construct)$/;

export async function changedSymbols({ view, before, after }: ChangedSides): Promise<ChangedSymbol[]> {
  const old = (await before?.outline())?.definitions ?? [];
  const current = view.file.status === 'deleted' ? [] : (await after?.outline())?.definitions;
  if (!current) return [];
  const byName = new Map<string, Definition[]>();
  for (const definition of current)
    for (const name of definition.names) remember(byName, name, () => []).push(definition);
  const removals = mergeRanges(changedLines(view.file, 'old').map((line) => around(line.oldLine ?? 0, 0)));
  const edits = editsOf(view);

  const symbols = new Map<string, ChangedSymbol>();
  for (const definition of old) {
    if (symbols.size >= MAX_SYMBOLS_A_FILE) break;
    for (const name of definition.names) {
      const isEdited = (successors: readonly Definition[]): boolean =>
        touches(removals, definition) || successors.some((successor) => touches(edits, successor));
      const namesakes = byName.get(name) ?? [];
      if (!isEdited(namesakes)) continue;
      const successors = successorsOf(definition, old, namesakes, current);
      const change = isEdited(successors) ? changeOf(definition, successors) : null;
      const symbol = change && describe(name, definition, change, old, view.file.path);
      if (symbol && symbol.weight > (symbols.get(symbol.name)?.weight ?? 0)) symbols.set(symbol.name, symbol);
    }
  }
  return [...symbols.values()];
}

/** Every class has its own `constructor` or `close`. With none left in its class, it may have moved to another. */
function successorsOf(
  definition: Definition,
  old: readonly Definition[],
  namesakes: readonly Definition[],
  current: readonly Definition[],
): readonly Definition[] {
  if (namesakes.length < 2 || namesakes.length > MAX_NAMESAKES) return namesakes;
  const owners = ownersOf(definition, old).join('.');
  const inPlace = namesakes.filter((namesake) => ownersOf(namesake, current).join('.') === owners);
  return inPlace.length > 0 ? inPlace : namesakes;
}

function enclosing(definition: Definition, all: readonly Definition[]): Definition[] {
  return all.filter(
    ({ heading, endLine }) => heading.startLine < definition.heading.startLine && endLine >= definition.endLine,
  );
}

function ownersOf(definition: Definition, all: readonly Definition[]): string[] {
  return enclosing(definition, all).flatMap(({ kind, names }) => (kind === 'function' ? [] : names));
}

/** An edit of the doc comment alone changes nothing for callers. */
function touches(edits: readonly LineRange[], { heading, endLine }: Definition): boolean {
  return overlapping(edits, { startLine: heading.startLine, endLine }).length > 0;
}

function changeOf(old: Definition, successors: readonly Definition[]): ChangedSymbol['change'] | null {
  if (successors.length === 0) return 'removed';
  if (old.kind === 'function' && successors.every(({ signature }) => signature !== old.signature)) return 'signature';
  // A class changes whenever a method does, and the method says more.
  return old.kind === 'type' ? null : 'body';
}

function describe(
  name: string,
  definition: Definition,
  change: ChangedSymbol['change'],
  all: readonly Definition[],
  path: string,
): ChangedSymbol {
  const outer = enclosing(definition, all);
  const owners = ownersOf(definition, all);
  const isStaticInC = path.endsWith('.c') && definition.signature.startsWith('static');
  const isLocal = isStaticInC || outer.some(({ kind, names }) => kind === 'function' && names.length > 0);
  const bodyWeight = definition.kind === 'function' ? WEIGHTS.callerOfNewBody : WEIGHTS.useOfChangedValue;
  const weight = { removed: WEIGHTS.useOfRemoved, signature: WEIGHTS.callerOfNewSignature, body: bodyWeight }[change];
  const symbol = { name, path, owners, kind: definition.kind, change, isLocal, weight };
  // A constructor is used by its class's name, and `module.exports` mostly by its file's.
  if (CONSTRUCTOR.test(name)) return { ...symbol, name: owners.at(-1) ?? name, kind: 'type' };
  if (name !== 'exports') return symbol;
  return { ...symbol, name: moduleName(path).replace(/-(\w)/g, (_, letter: string) => letter.toUpperCase()) };
}
