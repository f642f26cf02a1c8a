import { posix } from 'node:path';
import { changedLines, type LineRange } from '../../core/change.ts';
import { remember } from '../../core/collections.ts';
import { isTestPath } from '../../core/path-kinds.ts';
import { type Language, languageOf, mayBeIn } from '../../syntax/languages.ts';
import { type Definition, definitionsByName } from '../../syntax/outline.ts';
import type { Codebase } from '../codebase.ts';
import { type FileView, sideOf } from '../file-view.ts';
import { importedRoots, importStatements } from '../imported-roots.ts';
import { holdsLine } from '../ranges.ts';
import { definitionLikeness, findDefinitions, isNoise, rankPaths } from '../search.ts';
import type { OpenFile, SourceFile } from '../source-file.ts';
import { introOf } from '../widen.ts';
import {
  folderName,
  hasWord,
  isDistinctive,
  moduleKey,
  moduleKeysIn,
  moduleName,
  namesUsed,
  wordsIn,
} from '../words.ts';
import { type Snippet, WEIGHTS } from './snippets.ts';

/** A definition up to this long is sent whole; of a longer one, only the doc comment and the signature. */
const MAX_WHOLE_LINES = 35;
/** A name that one file defines more often than this is too ambiguous to show. */
const MAX_OVERLOADS = 3;
const MAX_NEIGHBOURS = 30;
const CONSTANT = /^[A-Z][A-Z\d_]{2,}$/;

/** The names whose definitions one changed file needs, with their weights, and the files that may define them. */
interface NeededNames {
  readonly file: SourceFile;
  readonly weights: ReadonlyMap<string, number>;
  readonly imports: readonly string[];
  readonly neighbours: readonly string[];
}

export async function neededNames(
  view: FileView,
  open: OpenFile,
  shown: readonly LineRange[],
  findNeighbours: FindNeighbours,
): Promise<NeededNames | null> {
  const file = sideOf(view.file, 'new', open);
  const outline = await file?.outline();
  if (!file || !outline) return null;
  const added = changedLines(view.file, 'new');
  const texts = [...added, ...changedLines(view.file, 'old')].map(({ text }) => text);
  const addedLines = new Set(added.map(({ newLine }) => newLine));
  const calledOn = (isMeant: (line: number) => boolean): string[] =>
    outline.calls.filter(({ line }) => isMeant(line)).map(({ name }) => name);
  const named = [...namesUsed(texts), ...wordsIn(texts.join('\n')).filter((word) => CONSTANT.test(word))];

  const weights = new Map<string, number>();
  for (const name of calledOn((line) => holdsLine(shown, line))) weights.set(name, WEIGHTS.calledNearChange);
  for (const name of named) weights.set(name, WEIGHTS.namedOnChangedLine);
  for (const name of calledOn((line) => addedLines.has(line))) weights.set(name, WEIGHTS.calledByChangedLine);
  const imports = await importStatements([file]);
  const language = languageOf(file.path, (await file.lines())[0]);
  return { file, weights, imports, neighbours: findNeighbours(file.path, imports, named.join(' '), language) };
}

/** The definitions of the needed names: in the file itself, else in a neighbour, else in a library that it imports. */
export async function dependenciesOf(needs: NeededNames, codebase: Codebase): Promise<Snippet[]> {
  const snippets: Snippet[] = [];
  const unresolved = new Map(needs.weights);
  const resolveIn = async (file: SourceFile, names: readonly string[]): Promise<void> => {
    const byName = definitionsByName(names.length > 0 ? ((await file.outline())?.definitions ?? []) : []);
    for (const name of names) {
      const found = byName.get(name) ?? [];
      const score = unresolved.get(name) ?? 0;
      if (found.length > 0) unresolved.delete(name);
      if (found.length <= MAX_OVERLOADS) snippets.push(...found.map((one) => snippetOf(file, one, name, score)));
    }
  };

  await resolveIn(needs.file, [...unresolved.keys()]);
  const mayComeFrom = await originTest(needs);
  for (const neighbour of await codebase.repository.read(needs.neighbours)) {
    const names = [...unresolved.keys()].filter(mayComeFrom(neighbour.path));
    await resolveIn(neighbour, seemDefinedIn(neighbour, names));
  }
  const libraries = (await codebase.roots()).filter((root) => root.kind !== 'dependency');
  for (const tree of importedRoots(libraries, needs.imports)) {
    const terms = [...unresolved.keys()]
      .filter((name) => unresolved.get(name) === WEIGHTS.calledByChangedLine)
      .filter((name) => isDistinctive(name) || importedRoots([tree], importsNaming(name, needs)).length > 0);
    for (const [name, { sites }] of await findDefinitions(codebase, { tree, terms, origins: [needs.file.path] })) {
      if (sites[0]) await resolveIn(sites[0].file, [name]);
    }
  }
  return snippets;
}

/** Tests whether a name may come from a file. A common one such as `get` needs an import or a qualifier. */
async function originTest(needs: NeededNames): Promise<(path: string) => (name: string) => boolean> {
  const qualified = new Set((await needs.file.lines()).join('\n').match(/\b\w+(\.|::)\w+/g));
  const modulesByName = new Map<string, Set<string>>();
  const isPackaged = languageOf(needs.file.path)?.folderIsPackage === true;
  return (path) => {
    const module = moduleName(path);
    const keys = [module, folderName(path)].map(moduleKey);
    return (name) => {
      if (isDistinctive(name) || name === module) return true;
      if (qualified.has(`${module}.${name}`) || qualified.has(`${module}::${name}`)) return true;
      if (isPackaged && needs.weights.get(name) === WEIGHTS.calledByChangedLine) return true;
      const imported = remember(modulesByName, name, () => moduleKeysIn(importsNaming(name, needs).join('\n')));
      return keys.some((key) => imported.has(key));
    };
  };
}

function importsNaming(name: string, { imports }: NeededNames): string[] {
  return imports.filter((statement) => hasWord(statement, name));
}

/** The names that a file's raw text seems to define. This is cheap, so that few neighbours are masked and parsed. */
function seemDefinedIn(file: SourceFile, names: readonly string[]): string[] {
  const text = names.length > 0 ? file.unmaskedText() : '';
  const present = names.filter((name) => hasWord(text, name));
  const lines = present.length > 0 ? text.split('\n') : [];
  return present.filter((name) => lines.some((line) => definitionLikeness(line, name) > 1));
}

function snippetOf(file: SourceFile, definition: Definition, name: string, score: number): Snippet {
  const { heading, endLine } = definition;
  const body = endLine - heading.startLine < MAX_WHOLE_LINES ? [{ startLine: heading.startLine, endLine }] : [];
  return { file, line: heading.startLine, ranges: [...introOf(definition), ...body], reason: `defines ${name}`, score };
}

/** The files from which a file probably takes its names. `mentions` is code that may name a module with no import. */
type FindNeighbours = (path: string, imports: readonly string[], mentions: string, language?: Language) => string[];

/** Matches the words of imports to the names of files and folders, which needs no language's rules of resolution. */
export function neighbourFinder(paths: readonly string[]): FindNeighbours {
  const byModule = new Map<string, string[]>();
  const byFolder = new Map<string, string[]>();
  for (const path of paths.filter((each) => languageOf(each) || posix.extname(each) === '')) {
    remember(byModule, moduleKey(moduleName(path)), () => []).push(path);
    remember(byFolder, moduleKey(folderName(path)), () => []).push(path);
  }
  return (path, imports, mentions, language) => {
    const imported = [...moduleKeysIn(imports.join('\n'))];
    const siblings = language?.folderIsPackage ? (byFolder.get(moduleKey(folderName(path))) ?? []) : [];
    const groups = [
      imported.flatMap((key) => byModule.get(key) ?? []),
      [...moduleKeysIn(mentions)].flatMap((key) => byModule.get(key) ?? []),
      siblings.filter((other) => posix.dirname(other) === posix.dirname(path)),
      imported.flatMap((key) => byFolder.get(key) ?? []),
    ];
    const isCandidate = (other: string): boolean =>
      other !== path && mayBeIn(language, other) && !isNoise(other) && (isTestPath(path) || !isTestPath(other));
    const spelledOut = (other: string): boolean =>
      imports.some((statement) => statement.includes(`${folderName(other)}/${posix.basename(other)}`));
    const ranked = [groups[0]?.filter(spelledOut) ?? [], ...groups].flatMap((group) =>
      rankPaths(group.filter(isCandidate), [path]),
    );
    return [...new Set(ranked)].slice(0, MAX_NEIGHBOURS);
  };
}
