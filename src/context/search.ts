import type { LineRange } from '../core/change.ts';
import { firstIndexWhere, groupBy } from '../core/collections.ts';
import {
  hasDataName,
  hasMinifiedName,
  isDocumentPath,
  isLockFile,
  isTestPath,
  isVendoredPath,
} from '../core/path-kinds.ts';
import { ancestry } from '../git/names.ts';
import { languageOf } from '../syntax/languages.ts';
import type { Codebase, GuardedTree } from './codebase.ts';
import { compareCopies, familyOf, isTranslation } from './copies.ts';
import type { SourceFile } from './source-file.ts';
import { hasWord } from './words.ts';

/** The limit on hits is high, since a hit is only a path, and the first lock file would use up a low one. */
const MAX_HITS = 50_000;
const MAX_FILES_RANKED = 2000;
const MAX_FILES_READ = 150;
/** A term with this many lines needs no second search, since a look-up would show no more. */
const PLENTY_OF_LINES = 40;
const MAX_FILES_PARSED = 8;
const MAX_LINE_CHARACTERS = 300;
const MAX_GUESSED_LINES = 60;

const DEFINING_WORD =
  /\b(class|const|def|define|defp|enum|fn|fun|func|function|interface|let|message|module|object|proc|procedure|protocol|record|struct|sub|table|trait|type|typedef|val|var)\b[\s*]+([\w.<>]+\.)?$/i;
const GENERATED = /(^|\/)(dist|generated|third_party)\/|(\.bundle\.js|\.snap|\.svg|\.pb\.\w+|_pb2\.py)$/;

export interface Occurrence {
  readonly term: string;
  readonly file: SourceFile;
  readonly isNoise: boolean;
  /** The numbers of the lines that hold the term after masking, so that no search can confirm a guessed secret. */
  lines(): Promise<number[]>;
  /** The lines that hold it before masking: to choose which files to look at, never to show. */
  readonly unmaskedLines: readonly string[];
}

export interface Occurrences {
  /** The files that hold the term, best first. */
  readonly files: readonly Occurrence[];
  /** More files hold the term than were read. */
  readonly isCut: boolean;
  readonly isPartial: boolean;
}

interface Search {
  readonly tree: GuardedTree;
  readonly terms: readonly string[];
  readonly wholeWord: boolean;
  readonly under?: string;
  /** Paths whose neighbours are ranked first. */
  readonly origins: readonly string[];
  /** How often to search again for terms that commoner ones crowded out. */
  readonly retries: number;
}

/** Finds the files that hold each term, with one search and one read for all the terms. */
export async function findOccurrences(codebase: Codebase, search: Search): Promise<Map<string, Occurrences>> {
  const { tree, wholeWord, under, origins, retries } = search;
  const terms = [...new Set(search.terms)];
  if (terms.length === 0) return new Map();
  const result = await tree.search({ terms, wholeWord, under, maxHits: MAX_HITS, pathsOnly: true });
  const holders = new Set(result.hits.map(({ path }) => path));

  const candidates = rankPaths(holders, origins).slice(0, MAX_FILES_RANKED);
  const isNoisy = await noiseAmong(candidates, tree, codebase);
  const files = await tree.read(rankPaths(candidates, origins, isNoisy).slice(0, MAX_FILES_READ));
  const holds = (text: string, term: string): boolean => (wholeWord ? hasWord(text, term) : text.includes(term));
  const isCut = result.truncated || holders.size > MAX_FILES_READ;
  const found = new Map(terms.map((term) => [term, { files: [] as Occurrence[], isCut, isPartial: result.partial }]));
  for (const file of files) {
    const text = file.unmaskedText();
    const lineEnds = [...Array.from(text.matchAll(/\n/g), ({ index }) => index), text.length];
    const unmasked = (line: number): string => text.slice((lineEnds[line - 2] ?? -1) + 1, lineEnds[line - 1]);
    for (const [term, occurrences] of found) {
      const numbers = linesWith(term, text, lineEnds).filter((line) => holds(unmasked(line), term));
      const unmaskedLines = numbers.map(unmasked);
      const lines = async (): Promise<number[]> => {
        const masked = await file.lines();
        return numbers.filter((line) => holds(masked[line - 1] ?? '', term));
      };
      if (unmaskedLines.length > 0)
        occurrences.files.push({ term, file, isNoise: isNoisy(file.path), lines, unmaskedLines });
    }
  }
  if (!isCut || retries === 0) return found;
  const rare = await rareTerms(found);
  if (rare.length === terms.length) return found;
  return new Map([...found, ...(await findOccurrences(codebase, { ...search, terms: rare, retries: retries - 1 }))]);
}

function linesWith(term: string, text: string, lineEnds: readonly number[]): number[] {
  const numbers: number[] = [];
  for (let at = term === '' ? -1 : text.indexOf(term); at >= 0; ) {
    const index = firstIndexWhere(lineEnds, (end) => end >= at);
    numbers.push(index + 1);
    at = text.indexOf(term, (lineEnds[index] ?? text.length) + 1);
  }
  return numbers;
}

async function noiseAmong(
  paths: readonly string[],
  tree: GuardedTree,
  codebase: Codebase,
): Promise<(path: string) => boolean> {
  // An installed package is all generated or vendored, and `dist` is often all there is.
  if (tree.kind === 'dependency') return (path) => isNoise(path.slice(path.lastIndexOf('/') + 1));
  if (tree.kind !== 'repository' || paths.length === 0) return (path) => isNoise(path.slice(tree.mount.length));
  const attributes = await codebase.attributes(paths);
  return (path) => (attributes.has(path) ? attributes.get(path) !== 'source' : isNoise(path));
}

async function rareTerms(found: ReadonlyMap<string, Occurrences>): Promise<string[]> {
  const rare: string[] = [];
  for (const [term, { files }] of found) {
    let count = 0;
    for (const occurrence of files) if (count < PLENTY_OF_LINES) count += (await occurrence.lines()).length;
    if (count < PLENTY_OF_LINES) rare.push(term);
  }
  return rare;
}

export interface DefinitionSite {
  readonly file: SourceFile;
  readonly range: LineRange;
}

export interface Definitions {
  readonly sites: readonly DefinitionSite[];
  /** Everywhere the name occurs, for when no definition is recognised. */
  readonly occurrences: Occurrences;
}

/** Searches one tree for all the names at once, then parses the files most likely to define each. */
export async function findDefinitions(
  codebase: Codebase,
  search: Omit<Search, 'wholeWord' | 'retries'>,
): Promise<Map<string, Definitions>> {
  const found = new Map<string, Definitions>();
  for (const [name, occurrences] of await findOccurrences(codebase, { ...search, wholeWord: true, retries: 0 })) {
    found.set(name, { sites: await sitesAmong(occurrences.files, name, search.origins), occurrences });
  }

  // Thousands of uses can hide the one definition, so look for the words that define.
  const languages = [...new Set(search.origins.flatMap((path) => languageOf(path) ?? []))];
  const textsFor = (name: string): string[] => {
    const texts = languages.flatMap((language) => language.definitionTexts.map((text) => text.replace('NAME', name)));
    return texts.length > 0 ? texts : [name];
  };
  const hidden = [...found].filter(([, { sites, occurrences }]) => sites.length === 0 && occurrences.isCut);
  const terms = hidden.flatMap(([name]) => textsFor(name));
  const narrowed = await findOccurrences(codebase, { ...search, terms, wholeWord: false, retries: 0 });
  for (const [name, { occurrences }] of hidden) {
    const files = textsFor(name).flatMap((text) => narrowed.get(text)?.files ?? []);
    const distinct = new Map(files.map((occurrence) => [occurrence.file, occurrence]));
    found.set(name, { sites: await sitesAmong([...distinct.values()], name, search.origins), occurrences });
  }
  return found;
}

/** How much a line looks like the definition of a name, from 0 to 3, in any language. */
export function definitionLikeness(line: string, name: string): number {
  const at = line.indexOf(name);
  if (at < 0 || at > MAX_LINE_CHARACTERS || !hasWord(line, name)) return 0;
  const [before, after] = [line.slice(0, at), line.slice(at + name.length, at + MAX_LINE_CHARACTERS)];
  if (/\b(import|require)\b/.test(line) && !/\bfunction\b/.test(line)) return 0;
  const isTypeOfVariable = /\b(struct|enum) $/.test(before) && /^\s+[*\w]/.test(after);
  if (DEFINING_WORD.test(before)) return isTypeOfVariable ? 0 : 3;
  if (/^['"]?\s*(:?=(?!=)|:)/.test(after) || /^\s*(<.*>)?\(.*[{:]\s*$|^ ?\(\) ?\{/.test(after)) return 2;
  const followsType = /[\w>*&\])]\s+[*&]*$|::$/.test(before) && !/=|\b(return|new|await|if)\b/.test(before);
  if (followsType) return 2;
  return /^[\s}]*$/.test(before) ? 1 : 0;
}

async function sitesAmong(
  occurrences: readonly Occurrence[],
  name: string,
  origins: readonly string[],
): Promise<DefinitionSite[]> {
  const likely = occurrences
    .map((occurrence) => ({
      occurrence,
      likeness: Math.max(...occurrence.unmaskedLines.map((line) => definitionLikeness(line, name))),
    }))
    // What looks like a definition in a file that was named or changed is read, however many others look more so.
    .map((each) =>
      each.likeness >= 2 && origins.includes(each.occurrence.file.path) ? { ...each, likeness: 4 } : each,
    )
    .sort((a, b) => Number(a.occurrence.isNoise) - Number(b.occurrence.isNoise) || b.likeness - a.likeness);
  const sites: DefinitionSite[] = [];
  for (const { occurrence } of likely.slice(0, MAX_FILES_PARSED)) {
    if (occurrence.isNoise && sites.length > 0) break;
    sites.push(...(await sitesIn(occurrence, name)));
  }
  return sites;
}

async function sitesIn(occurrence: Occurrence, name: string): Promise<DefinitionSite[]> {
  const { file } = occurrence;
  const outline = await file.outline();
  if (outline) return outline.definitions.filter(({ names }) => names.includes(name)).map((range) => ({ file, range }));
  if (isDocumentPath(file.path)) return [];
  const lines = await file.lines();
  const defines = (text: string): boolean =>
    definitionLikeness(text, name) >= (/^\s*['"]?$/.test(text.slice(0, text.indexOf(name))) ? 2 : 3);
  return (await occurrence.lines())
    .filter((line) => defines(lines[line - 1] ?? ''))
    .map((line) => ({ file, range: indentedBlock(lines, line) }));
}

/** A definition's range without a grammar: its line, what is indented beneath it, and the line that closes that. */
function indentedBlock(lines: readonly string[], startLine: number): LineRange {
  const depth = (lines[startLine - 1] ?? '').search(/\S/);
  const following = lines.slice(startLine, startLine + MAX_GUESSED_LINES);
  const end = following.findIndex((line) => /\S/.test(line) && line.search(/\S/) <= depth && !/^\s*[{)]/.test(line));
  if (end < 0) return { startLine, endLine: startLine + following.length };
  return { startLine, endLine: startLine + end + Number(/^\s*([}\]]|end\b)/.test(following[end] ?? '')) };
}

/** Whether a path's name shows it to be generated, minified, vendored or a lock file. */
export function isNoise(path: string): boolean {
  return isLockFile(path) || hasMinifiedName(path) || isVendoredPath(path) || GENERATED.test(path);
}

/**
 * Ranks code before tests, data, prose, translations, further copies of those two, and noise; and within each, the
 * paths nearest to any of `origins` first.
 */
export function rankPaths(paths: Iterable<string>, origins: readonly string[], isNoisy = isNoise): string[] {
  const near = new Set(origins.flatMap(ancestry));
  const all = [...paths];
  const families = groupBy(all, (path) => (near.has(path) ? null : familyOf(path)) ?? path);
  const copies = new Set(families.flatMap((family) => family.sort(compareCopies).slice(1)));
  const ranked = all.map((path) => {
    const steps = ancestry(path);
    const shared = steps.filter((step) => near.has(step)).length;
    const isData = hasDataName(path) && !near.has(path);
    const kinds = [
      isTestPath(path),
      isData,
      isDocumentPath(path),
      isTranslation(path),
      copies.has(path),
      isNoisy(path),
    ];
    return { path, tier: kinds.lastIndexOf(true), shared, away: steps.length - shared };
  });
  ranked.sort((a, b) => a.tier - b.tier || b.shared - a.shared || a.away - b.away || (a.path < b.path ? -1 : 1));
  return ranked.map(({ path }) => path);
}
