import { posix } from 'node:path';
import { changedLines, contains, type LineRange } from '../../core/change.ts';
import { isTestPath } from '../../core/path-kinds.ts';
import { type Language, languageOf } from '../../syntax/languages.ts';
import { type Definition, definitionsByName, type Outline } from '../../syntax/outline.ts';
import { type FileView, sideOf } from '../file-view.ts';
import { around, clip, mergeRanges, overlapping } from '../ranges.ts';
import type { OpenFile, SourceFile } from '../source-file.ts';
import { editsOf } from '../widen.ts';
import { folderName, hasWord, isComment, isDistinctive, moduleKey, moduleName, withoutProse } from '../words.ts';
import { FACTORS, type IsShown, MIN_SCORE, type Snippet, WEIGHTS } from './snippets.ts';

/** Something that other code may depend on, and that the change alters. */
export interface ChangedSymbol {
  readonly name: string;
  /** The path of the changed file. */
  readonly path: string;
  readonly language?: Language | undefined;
  /** The classes around it. */
  readonly owners: readonly string[];
  readonly kind: Definition['kind'];
  readonly change: 'removed' | 'signature' | 'body';
  /** The symbol is visible only in its own file. */
  readonly isLocal: boolean;
  readonly weight: number;
}

const MAX_SYMBOLS_PER_FILE = 200;
/** More definitions of one name are not told apart, since that takes time in proportion to their number squared. */
const MAX_NAMESAKES = 50;
const MAX_FILES_PER_SYMBOL = 8;
const USE_MARGIN = 3;

const REASONS = { removed: 'which the change removes', signature: 'whose signature changes', body: 'which changes' };
const CONSTRUCTOR = /^(constructor|__init__|initialize|__construct)$/;

/** The definitions of a file that the change removes or alters. */
export async function changedSymbols(view: FileView, open: OpenFile): Promise<ChangedSymbol[]> {
  const old = (await sideOf(view.file, 'old', open)?.outline())?.definitions ?? [];
  const current = view.file.status === 'deleted' ? [] : (await sideOf(view.file, 'new', open)?.outline())?.definitions;
  if (!current) return [];
  const byName = definitionsByName(current);
  const removals = mergeRanges(changedLines(view.file, 'old').map((line) => around(line.oldLine ?? 0, 0)));
  const edits = editsOf(view);

  const symbols = new Map<string, ChangedSymbol>();
  for (const definition of old) {
    if (symbols.size >= MAX_SYMBOLS_PER_FILE) break;
    for (const name of definition.names) {
      const isEdited = (successors: readonly Definition[]): boolean =>
        touches(removals, definition) || successors.some((successor) => touches(edits, successor));
      const namesakes = byName.get(name) ?? [];
      if (!isEdited(namesakes)) continue;
      const successors = successorsOf(definition, old, namesakes, current);
      const change = isEdited(successors) ? changeOf(definition, successors) : null;
      const symbol = change && symbolOf(name, definition, change, old, view.file.path);
      if (symbol && symbol.weight > (symbols.get(symbol.name)?.weight ?? 0)) symbols.set(symbol.name, symbol);
    }
  }
  const language = languageOf(view.file.path, (await sideOf(view.file, 'old', open)?.lines())?.[0]);
  return [...symbols.values()].map((symbol) => ({ ...symbol, language }));
}

/**
 * What a definition became: those of its name in the same class, since every class has its own `constructor` or
 * `close`. With none left there, it may have moved to another.
 */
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

/** Whether an edit lies in the definition below its doc comment, which changes nothing for callers. */
function touches(edits: readonly LineRange[], { heading, endLine }: Definition): boolean {
  return overlapping(edits, { startLine: heading.startLine, endLine }).length > 0;
}

function changeOf(old: Definition, successors: readonly Definition[]): ChangedSymbol['change'] | null {
  if (successors.length === 0) return 'removed';
  if (old.kind === 'function' && successors.every(({ signature }) => signature !== old.signature)) return 'signature';
  // A class changes whenever a method does, so only the method counts.
  return old.kind === 'type' ? null : 'body';
}

function symbolOf(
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

/** The places that use a changed symbol, among files that hold its name. */
export async function dependentsOf(
  symbol: ChangedSymbol,
  files: readonly SourceFile[],
  isShown: IsShown,
): Promise<Snippet[]> {
  const reason = `uses ${symbol.name}, ${REASONS[symbol.change]}`;
  const snippets: Snippet[] = [];
  let filesLeft = MAX_FILES_PER_SYMBOL;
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

/** The lines that call a symbol; failing those, the lines that name it, as when it is passed along. */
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

/**
 * Whether a file may mean this symbol. Names are matched as text, so a common one counts only where the file also names
 * its module or class.
 */
async function canReferTo(file: SourceFile, { name, path, owners, language }: ChangedSymbol): Promise<boolean> {
  if (language !== (languageOf(file.path) ?? languageOf(file.path, file.unmaskedText()))) return false;
  if (file.path === path || isDistinctive(name)) return true;
  const modules = await file.moduleKeys();
  if (modules.has(moduleKey(moduleName(path))) || owners.some((owner) => hasWord(file.unmaskedText(), owner)))
    return true;
  const seesFolder = posix.dirname(file.path) === posix.dirname(path) || modules.has(moduleKey(folderName(path)));
  return language?.folderIsPackage === true && seesFolder;
}
