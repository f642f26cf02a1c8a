import { posix } from 'node:path';
import { changedLines, contains, type LineRange } from '../../core/change.ts';
import { remember } from '../../core/collections.ts';
import { isTestPath } from '../../core/path-kinds.ts';
import { languageOf } from '../../syntax/languages.ts';
import type { Definition, Outline } from '../../syntax/outline.ts';
import type { FileView } from '../file-view.ts';
import { around, clip, mergeRanges, overlapping } from '../ranges.ts';
import type { SourceFile } from '../source-file.ts';
import { editsOf } from '../widen.ts';
import { folderName, hasWord, isComment, isDistinctive, moduleKey, moduleName, withoutProse } from '../words.ts';
import { FACTORS, type IsShown, MIN_SCORE, type Snippet, WEIGHTS } from './snippets.ts';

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

const MAX_FILES_A_SYMBOL = 8;
const USE_MARGIN = 3;

const REASONS = { removed: 'which the change removes', signature: 'whose signature changes', body: 'which changes' };

/** The places that use a changed symbol, among files that hold its name. */
export async function dependentsOf(
  symbol: ChangedSymbol,
  files: readonly SourceFile[],
  isShown: IsShown,
): Promise<Snippet[]> {
  const reason = `uses ${symbol.name}, ${REASONS[symbol.change]}`;
  const snippets: Snippet[] = [];
  let filesLeft = MAX_FILES_A_SYMBOL;
  for (const file of files) {
    const nextScore = (): number =>
      symbol.weight * FACTORS.repeat ** snippets.length * (isTestPath(file.path) ? FACTORS.inTest : 1);
    const isWanted = filesLeft > 0 && nextScore() >= MIN_SCORE && (await canReferTo(file, symbol));
    const outline = isWanted ? await file.outline() : null;
    if (!outline) continue;
    filesLeft -= 1;
    for (const line of usesIn(await file.lines(), outline, symbol, file.path)) {
      if (isShown(file.path, line) || nextScore() < MIN_SCORE) continue;
      const user = outline.definitions.findLast(
        (definition) => definition.names.length > 0 && contains(definition, line),
      );
      const near = around(line, USE_MARGIN);
      const ranges = user ? [around(user.heading.startLine, 0), clip(near, user)] : [near];
      snippets.push({ file, line, ranges, reason, score: nextScore() });
    }
  }
  return snippets;
}

/** Its calls; failing those, the lines that name it, as when it is passed along. */
function usesIn(
  lines: readonly string[],
  outline: Outline,
  { name, kind, change, path }: ChangedSymbol,
  inPath: string,
): number[] {
  const own = outline.definitions.filter(({ names }) => names.includes(name));
  const meansItsOwn = own.some((definition) => definition.kind === kind) && (inPath !== path || change === 'removed');
  if (meansItsOwn) return [];
  const calls = outline.calls.filter((call) => call.name === name).map(({ line }) => line);
  if (calls.length > 0 || (kind === 'function' && change === 'body' && !isDistinctive(name))) return calls;
  const skipped = [...own.map(({ heading }) => heading), ...(change === 'removed' ? [] : outline.imports)];
  return lines.flatMap((text, index) =>
    hasWord(text, name) &&
    hasWord(withoutProse(text), name) &&
    !isComment(text) &&
    !skipped.some((range) => contains(range, index + 1))
      ? [index + 1]
      : [],
  );
}

/** Names are matched as text, so a common one counts only where the file also names its module or class. */
async function canReferTo(file: SourceFile, { name, path, owners }: ChangedSymbol): Promise<boolean> {
  const language = languageOf(file.path);
  if (language !== languageOf(path)) return false;
  if (file.path === path || isDistinctive(name)) return true;
  const modules = await file.moduleKeys();
  if (modules.has(moduleKey(moduleName(path))) || owners.some((owner) => hasWord(file.unmaskedText(), owner)))
    return true;
  const seesFolder = posix.dirname(file.path) === posix.dirname(path) || modules.has(moduleKey(folderName(path)));
  return language?.folderIsPackage === true && seesFolder;
}
