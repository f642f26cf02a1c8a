import { changedLines, contains, type LineRange } from '../../core/change.ts';
import { remember } from '../../core/collections.ts';
import { isTestPath } from '../../core/path-kinds.ts';
import { type Definition, definitionsByName, type Outline } from '../../syntax/outline.ts';
import { type FileView, sideOf } from '../file-view.ts';
import { dialectOf } from '../names/imports.ts';
import type { Resolver } from '../names/resolver.ts';
import { fitsCall, type Target, targetOf, usesOn } from '../names/uses.ts';
import { around, clip, mergeRanges, overlapping } from '../ranges.ts';
import { definitionLikeness } from '../search.ts';
import type { OpenFile, SourceFile } from '../source-file.ts';
import { editsOf } from '../widen.ts';
import { hasWord, isComment, isDistinctive, isKeyword, moduleName, withoutProse } from '../words.ts';
import { FACTORS, type IsShown, MIN_SCORE, type Snippet, WEIGHTS } from './snippets.ts';

/** Something that other code may depend on, and that the change alters. */
export interface ChangedSymbol {
  readonly name: string;
  /** The path of the changed file. */
  readonly path: string;
  readonly target: Target;
  /** When only some overloads of the name change, those as they were; else empty. */
  readonly overloads: readonly Target[];
  readonly change: 'removed' | 'signature' | 'body';
  /** The symbol is visible only in its own file. */
  readonly isLocal: boolean;
  readonly weight: number;
}

const MAX_SYMBOLS_PER_FILE = 200;
/** More definitions of one name are not told apart, since that takes time in proportion to their number squared. */
const MAX_NAMESAKES = 50;
const MAX_DEFINITIONS_EXAMINED = 1000;
const MAX_FILES_PER_SYMBOL = 8;
const MAX_LINES_PER_FILE = 100;
const USE_MARGIN = 3;

const REASONS = { removed: 'which the change removes', signature: 'whose signature changes', body: 'which changes' };
const CONSTRUCTOR = /^(constructor|__init__|initialize|__construct)$/;

/** The definitions of a file that the change removes or alters. */
export async function changedSymbols(view: FileView, open: OpenFile): Promise<ChangedSymbol[]> {
  const [oldFile, newFile] = [sideOf(view.file, 'old', open), sideOf(view.file, 'new', open)];
  const old = (await oldFile?.outline())?.definitions ?? [];
  const outline = await newFile?.outline();
  if (!oldFile || (!outline && view.file.status !== 'deleted')) return [];
  const [before, after] = [definitionsByName(old), definitionsByName(outline?.definitions ?? [])];
  const removals = mergeRanges(changedLines(view.file, 'old').map((line) => around(line.oldLine ?? 0, 0)));
  const edits = editsOf(view);
  const targets = new Map<Definition, Promise<Target>>();
  const ownerOf = async (file: SourceFile, definition: Definition, name: string): Promise<string> =>
    (await remember(targets, definition, () => targetOf(file, definition, name))).owners.join('.');
  /** Those of a name that are in one class, since every class has its own `constructor` or `close`. */
  const inClass = async (
    file: SourceFile | null,
    all: readonly Definition[],
    name: string,
    owner: string,
  ): Promise<readonly Definition[]> => {
    if (!file || all.length < 2 || all.length > MAX_NAMESAKES) return all;
    const owners = await Promise.all(all.map((one) => ownerOf(file, one, name)));
    return all.filter((_, index) => owners[index] === owner);
  };

  const symbols = new Map<string, ChangedSymbol>();
  let examined = 0;
  for (const definition of old) {
    if (symbols.size >= MAX_SYMBOLS_PER_FILE || examined >= MAX_DEFINITIONS_EXAMINED) break;
    for (const name of definition.names) {
      const isEdited = (successors: readonly Definition[]): boolean =>
        touches(removals, definition) || successors.some((successor) => touches(edits, successor));
      const namesakes = after.get(name) ?? [];
      // A macro can make the parser take a keyword for the name.
      if (
        !isEdited(namesakes) ||
        (isKeyword(name) && definition.signature.startsWith(name) && definition.signature[name.length] !== '(')
      )
        continue;
      examined += 1;
      const owner = await ownerOf(oldFile, definition, name);
      const inPlace = await inClass(newFile, namesakes, name, owner);
      // With none left in its class, it may have moved to another.
      const all = inPlace.length > 0 ? inPlace : namesakes;
      const unaltered = all.filter(({ signature }) => signature === definition.signature);
      const successors = unaltered.length > 0 ? unaltered : all;
      if (!isEdited(successors)) continue;
      const isStillThere = successors.length === 0 && (await survives(name, definition, newFile));
      const change = isStillThere ? 'body' : changeOf(definition, successors);
      if (!change) continue;
      const target = { ...(await targetOf(oldFile, definition, name)), paths: [view.file.oldPath, view.file.path] };
      const hasOverloads = (await inClass(oldFile, before.get(name) ?? [], name, owner)).length > 1;
      const symbol = symbolOf(name, target, change, view.file.path);
      const key = `${owner} ${symbol.name}`;
      const known = symbols.get(key);
      const overloads = hasOverloads ? [...(known?.weight === symbol.weight ? known.overloads : []), target] : [];
      if (symbol.weight >= (known?.weight ?? 0)) symbols.set(key, { ...symbol, overloads });
    }
  }
  return [...symbols.values()];
}

/**
 * Whether a name that the outline no longer has can still be used: the file now imports it or holds it in a form that
 * was not parsed, or it was a constructor or `module.exports`, whose users name the class or the file.
 */
async function survives(name: string, { kind }: Definition, file: SourceFile | null): Promise<boolean> {
  if (!file) return false;
  if (CONSTRUCTOR.test(name) || name === 'exports') return true;
  const lines = await file.lines();
  const imports = dialectOf(file.path, lines[0])?.importsIn(lines.join('\n')) ?? [];
  if (imports.some(({ local, isPassedOn }) => local === name && isPassedOn)) return true;
  const isUnsure = kind === 'value' || (await file.outline())?.hasSyntaxErrors === true;
  return (
    isUnsure && lines.some((line) => !isComment(line) && definitionLikeness(line, name) >= (kind === 'value' ? 3 : 2))
  );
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

function symbolOf(name: string, target: Target, change: ChangedSymbol['change'], path: string): ChangedSymbol {
  const { kind, owners, confinedTo } = target;
  const bodyWeight = kind === 'function' ? WEIGHTS.callerOfNewBody : WEIGHTS.useOfChangedValue;
  const weight = { removed: WEIGHTS.useOfRemoved, signature: WEIGHTS.callerOfNewSignature, body: bodyWeight }[change];
  const symbol = { name, path, target, overloads: [], change, isLocal: confinedTo !== null, weight };
  // A constructor is used by its class's name, and `module.exports` mostly by its file's.
  if (CONSTRUCTOR.test(name) || name === owners.at(-1))
    return { ...symbol, name: owners.at(-1) ?? name, target: { ...target, kind: 'type', owners: owners.slice(0, -1) } };
  if (name !== 'exports') return symbol;
  return { ...symbol, name: moduleName(path).replace(/-(\w)/g, (_, letter: string) => letter.toUpperCase()) };
}

/** The places that use a changed symbol, among files that hold its name. */
export async function dependentsOf(
  symbol: ChangedSymbol,
  files: readonly SourceFile[],
  isShown: IsShown,
  resolver: Resolver,
): Promise<Snippet[]> {
  const reason = `uses ${symbol.name}, ${REASONS[symbol.change]}`;
  const successors = symbol.change === 'removed' ? await definitionsAmong(files, symbol) : [];
  const snippets: Snippet[] = [];
  let filesLeft = MAX_FILES_PER_SYMBOL;
  for (const file of files) {
    const nextScore = (): number =>
      symbol.weight * FACTORS.repeat ** snippets.length * (isTestPath(file.path) ? FACTORS.inTest : 1);
    const isWanted =
      filesLeft > 0 && nextScore() >= MIN_SCORE && (await resolver.mayReferTo(file, symbol.name, symbol.target));
    const outline = isWanted ? await file.outline() : null;
    if (!outline) continue;
    filesLeft -= 1;
    const lines = await file.lines();
    const isMeant = async (name: string, line: number): Promise<boolean> => {
      for (const use of usesOn(lines, line, name)) {
        const fits = symbol.overloads.length === 0 || symbol.overloads.some((overload) => fitsCall(overload, use));
        if (!fits || !(await resolver.refersTo(file, use, symbol.target))) continue;
        const stillMeans = await Promise.all(successors.map((other) => resolver.refersTo(file, use, other)));
        if (!stillMeans.includes(true)) return true;
      }
      return false;
    };
    for (const name of [symbol.name, ...resolver.aliasesOf(file, symbol.name)]) {
      for (const line of linesUsing(lines, outline, { ...symbol, name }, file.path).slice(0, MAX_LINES_PER_FILE)) {
        if (isShown(file.path, line) || nextScore() < MIN_SCORE || !(await isMeant(name, line))) continue;
        const user = outline.definitions.findLast(
          (definition) => definition.names.length > 0 && contains(definition, line),
        );
        const near = around(line, USE_MARGIN);
        const ranges = user ? [around(user.heading.startLine, 0), clip(near, user)] : [near];
        snippets.push({ file, line, ranges, reason, score: nextScore() });
      }
    }
  }
  return snippets;
}

/** Where a removed name is defined now, as after a move within its package or to a base class. */
async function definitionsAmong(files: readonly SourceFile[], { name, path }: ChangedSymbol): Promise<Target[]> {
  const seemsToDefine = (file: SourceFile): boolean =>
    file.path !== path &&
    file
      .unmaskedText()
      .split('\n')
      .some((line) => definitionLikeness(line, name) > 1);
  const targets: Target[] = [];
  for (const file of files.slice(0, MAX_NAMESAKES).filter(seemsToDefine).slice(0, MAX_FILES_PER_SYMBOL)) {
    const own = ((await file.outline())?.definitions ?? []).filter(({ names }) => names.includes(name));
    for (const definition of own.slice(0, MAX_FILES_PER_SYMBOL)) targets.push(await targetOf(file, definition, name));
  }
  return targets;
}

/** The lines that call a symbol; failing those, the lines that name it, as when it is passed along. */
function linesUsing(
  lines: readonly string[],
  outline: Outline,
  { name, target, change }: ChangedSymbol,
  inPath: string,
): number[] {
  const own = outline.definitions.filter(({ names }) => names.includes(name));
  const isFree = target.owners.length === 0;
  const hidesIt = own.some(({ kind }) => kind === target.kind) && !target.paths.includes(inPath);
  const isBare = (line: number): boolean =>
    usesOn(lines, line, name).every(({ qualifiers }) => qualifiers.length === 0);
  const calls = outline.calls.filter((call) => call.name === name).map(({ line }) => line);
  if (hidesIt) return isFree || change !== 'body' ? calls.filter((line) => !isBare(line)) : [];
  if (calls.length > 0 || (target.kind === 'function' && change === 'body' && !isDistinctive(name))) return calls;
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
