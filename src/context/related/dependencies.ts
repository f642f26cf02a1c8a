import type { LineRange } from '../../core/change.ts';
import { groupBy, remember } from '../../core/collections.ts';
import { type Definition, definitionsByName } from '../../syntax/outline.ts';
import type { Codebase } from '../codebase.ts';
import { shownChanges } from '../excerpts.ts';
import { type FileView, sideOf } from '../file-view.ts';
import { importedRoots, importStatements } from '../imported-roots.ts';
import type { Resolver } from '../names/resolver.ts';
import { fitsCall, type Target, targetOf, type Use, usesOn } from '../names/uses.ts';
import { holdsLine } from '../ranges.ts';
import { definitionLikeness, findDefinitions } from '../search.ts';
import type { OpenFile, SourceFile } from '../source-file.ts';
import { introOf } from '../widen.ts';
import { hasWord, isComment, isDistinctive, namesUsed, wordsIn } from '../words.ts';
import { type Snippet, WEIGHTS } from './snippets.ts';

/** A definition up to this long is sent whole; of a longer one, only the doc comment and the signature. */
const MAX_WHOLE_LINES = 35;
/** A use that fits more definitions of one file than this is too ambiguous to show. */
const MAX_OVERLOADS = 3;
const MAX_NAMESAKES = 50;
const MAX_NEIGHBOURS = 40;
/** The weightiest uses that are followed for one file: far more than the related code has room for. */
const MAX_USES = 600;
const CONSTANT = /^[A-Z][A-Z\d_]{2,}$/;

/** A word before another type's name only says where that is: `Shop` in `Shop::Cart`. */
const NAMESPACE = /\b\w+::(?=[A-Z])/g;

interface NeededUse extends Use {
  readonly weight: number;
  /** The name that it has where it is defined. */
  readonly original: string;
}

/** The uses whose definitions one changed file needs, and the files that may hold those. */
interface NeededNames {
  readonly file: SourceFile;
  readonly uses: readonly NeededUse[];
  readonly neighbours: readonly string[];
}

export async function neededNames(
  view: FileView,
  open: OpenFile,
  shown: readonly LineRange[],
  resolver: Resolver,
): Promise<NeededNames | null> {
  const file = sideOf(view.file, 'new', open);
  const outline = await file?.outline();
  if (!file || !outline) return null;
  const lines = await file.lines();
  const changes = shownChanges(view);
  const addedLines = new Set(changes.map(({ line }) => line.newLine));
  const defined = new Set(
    outline.definitions.flatMap(({ names, heading }) => names.map((name) => `${heading.startLine} ${name}`)),
  );

  const uses = new Map<string, NeededUse>();
  const add = (name: string, line: number, weight: number, text?: string): void => {
    if (uses.size >= MAX_USES || name.length < 2 || defined.has(`${line} ${name}`)) return;
    for (const use of usesOn(lines, line, name, text)) {
      if (text !== undefined && use.qualifiers.length > 0 && !CONSTANT.test(name)) continue;
      const original = (use.qualifiers.length === 0 && resolver.importOf(file, use)?.original) || name;
      remember(uses, [...use.qualifiers, name, use.argumentCount].join('.'), () => ({ ...use, weight, original }));
    }
  };
  for (const { name, line } of outline.calls) if (addedLines.has(line)) add(name, line, WEIGHTS.calledByChangedLine);
  for (const { line, place } of changes) {
    const constants = isComment(line.text) ? [] : wordsIn(line.text).filter((word) => CONSTANT.test(word));
    for (const name of [...namesUsed([line.text.replace(NAMESPACE, '')]), ...constants])
      add(name, place, WEIGHTS.namedOnChangedLine, line.text);
  }
  for (const { name, line } of outline.calls) if (holdsLine(shown, line)) add(name, line, WEIGHTS.calledNearChange);
  const neighbours = await resolver.placesFor(file, [...uses.values()]);
  return { file, uses: [...uses.values()], neighbours: neighbours.slice(0, MAX_NEIGHBOURS) };
}

/** The definitions that the uses mean: in the file itself, else in a neighbour, else in a library that it imports. */
export async function dependenciesOf(needs: NeededNames, codebase: Codebase, resolver: Resolver): Promise<Snippet[]> {
  const snippets: Snippet[] = [];
  const unresolved = new Set(needs.uses);
  const resolveIn = async (file: SourceFile, names: readonly string[], isMeant: IsMeant): Promise<void> => {
    const byName = definitionsByName(names.length > 0 ? ((await file.outline())?.definitions ?? []) : []);
    for (const group of groupBy(unresolved, ({ original }) => original)) {
      const [{ original }] = group;
      const namesakes = names.includes(original) ? (byName.get(original) ?? []).slice(0, MAX_NAMESAKES) : [];
      const all = await Promise.all(
        namesakes.map(async (one) => ({ one, target: await targetOf(file, one, original) })),
      );
      for (const use of group) {
        const meant: typeof all = [];
        for (const found of all) if (await isMeant(use, found.target)) meant.push(found);
        if (meant.length > 0) unresolved.delete(use);
        // A call that fits no overload may be the defect, so then they all count.
        const fitting = meant.filter(({ target }) => fitsCall(target, use));
        const best = fitting.length > 0 ? fitting : meant;
        if (best.length <= MAX_OVERLOADS)
          snippets.push(...best.map(({ one }) => snippetOf(file, one, original, use.weight)));
      }
    }
  };

  const refersTo: IsMeant = (use, target) => resolver.refersTo(needs.file, use, target);

  await resolveIn(
    needs.file,
    needs.uses.map(({ original }) => original),
    refersTo,
  );
  for (const neighbour of await codebase.repository.read(needs.neighbours))
    await resolveIn(neighbour, await seemDefinedIn(neighbour, [...unresolved], needs.file, resolver), refersTo);

  const libraries = (await codebase.roots()).filter((root) => root.kind !== 'dependency');
  const imports = libraries.length > 0 ? await importStatements([needs.file]) : [];
  for (const tree of importedRoots(libraries, imports)) {
    const comesFromIt = (use: NeededUse): boolean => {
      const local = resolver.importOf(needs.file, use)?.local;
      const naming = imports.filter((statement) => hasWord(statement, local ?? use.name));
      return importedRoots([tree], naming).length > 0 || (local === undefined && isDistinctive(use.name));
    };
    const wanted = [...unresolved].filter((use) => use.weight === WEIGHTS.calledByChangedLine && comesFromIt(use));
    const search = { tree, terms: wanted.map(({ original }) => original), origins: [needs.file.path] };
    for (const [name, { sites }] of await findDefinitions(codebase, search)) {
      if (sites[0]) await resolveIn(sites[0].file, [name], async (use) => wanted.includes(use));
    }
  }
  return snippets;
}

type IsMeant = (use: NeededUse, target: Target) => Promise<boolean>;

/** The names that a neighbour's raw text seems to define for these uses. This is cheap, so that few are masked and parsed. */
async function seemDefinedIn(
  neighbour: SourceFile,
  uses: readonly NeededUse[],
  user: SourceFile,
  resolver: Resolver,
): Promise<string[]> {
  const text = uses.length > 0 ? neighbour.unmaskedText() : '';
  const lines = text.split('\n');
  const names: string[] = [];
  for (const group of groupBy(uses, ({ original }) => original)) {
    const [{ original: name }] = group;
    const defining = hasWord(text, name) ? lines.filter((line) => seemsToDefine(line, name)) : [];
    if (defining.length === 0) continue;
    // Every file has its own `error` or `result` inside functions.
    const isShared = /^[A-Z]/.test(name) || defining.some((line) => /^\S/.test(line));
    for (const use of group.filter(
      ({ argumentCount, weight }) => isShared || argumentCount !== null || weight !== WEIGHTS.namedOnChangedLine,
    )) {
      if (!(await resolver.mayLeadTo(user, use, neighbour))) continue;
      names.push(name);
      break;
    }
  }
  return names;
}

/** Stricter than `definitionLikeness`, which also takes a package, a variable's type and `render :page` for definitions. */
function seemsToDefine(line: string, name: string): boolean {
  const likeness = definitionLikeness(line, name);
  if (likeness !== 2) return likeness > 2;
  const [before = '', after = ''] = line.split(name, 2);
  const isUsed =
    /^(::| :\w|\.|[,)>]|<[^(]*>\?? \w|[?*&]* +[*&]?[a-z_]\w* ?[,;)=({])/.test(after) ||
    (after.trim() === '' && /\S/.test(before));
  return !isUsed;
}

function snippetOf(file: SourceFile, definition: Definition, name: string, score: number): Snippet {
  const { heading, endLine } = definition;
  const body = endLine - heading.startLine < MAX_WHOLE_LINES ? [{ startLine: heading.startLine, endLine }] : [];
  return { file, line: heading.startLine, ranges: [...introOf(definition), ...body], reason: `defines ${name}`, score };
}
