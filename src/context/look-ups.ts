import { posix } from 'node:path';
import { groupBy, remember, shareRoom, sumBy } from '../core/collections.ts';
import { asData, estimateTokens, shorten } from '../core/text.ts';
import { isUnder } from '../git/names.ts';
import { type Codebase, type GuardedTree, pathInside } from './codebase.ts';
import { familyOf } from './copies.ts';
import type { FileView } from './file-view.ts';
import { type HistoryAccess, serveHistory } from './history.ts';
import { importedPackages, importStatements } from './imported-roots.ts';
import { type Meaning, meaningOf } from './names/meaning.ts';
import type { Resolver } from './names/resolver.ts';
import { formatPath, matchingLine, numberedLines } from './numbered-lines.ts';
import { type ReadLookupAnswer, readRange } from './read-range.ts';
import {
  type DefinitionSite,
  type Definitions,
  findDefinitions,
  findOccurrences,
  type Occurrence,
  type Occurrences,
} from './search.ts';
import { type IsInPrompt, withoutShown } from './shown-rows.ts';
import type { SourceFile } from './source-file.ts';
import { hasWord, isComment, moduleKey, moduleKeysIn, moduleName, wordsIn } from './words.ts';

/** Something that a model asks to see, as it stands in its answer. */
export interface Lookup {
  readonly kind: 'read' | 'search' | 'definition' | 'list' | 'history';
  readonly path?: string | null;
  readonly query?: string | null;
  readonly startLine?: number | null;
  readonly endLine?: number | null;
}

/** A look-up whose path is known to lie inside a tree. */
interface CheckedLookup extends Lookup {
  /** The normalised path; empty for the whole repository. */
  readonly path: string;
  readonly query: string;
  readonly tree: GuardedTree;
  /** The tokens that its answer gets, however long the others are. */
  readonly share: number;
}

interface LookupContext {
  readonly codebase: Codebase;
  readonly changedPaths: readonly string[];
  readonly past: HistoryAccess;
  readonly resolver: Resolver;
  readonly isInPrompt: IsInPrompt;
  changedFiles(): readonly SourceFile[];
  /** The change to a file; null for one that is unchanged or withheld. */
  changeTo(path: string): Promise<FileView | null>;
}

/** Each look-up's lines of text. */
type Answers = Map<CheckedLookup, string[] | ReadLookupAnswer>;
type Handler = (requests: readonly CheckedLookup[], context: LookupContext) => Promise<Answers>;

/** A handler answers all the look-ups of its kind together, so that they share one search or read. */
const HANDLERS: Record<Lookup['kind'], Handler> = {
  read: serveReads,
  list: serveLists,
  search: serveSearches,
  definition: serveDefinitions,
  history: (requests, { past }) => serveHistory(requests, past),
};

const LABEL = 'look-up results';
const MAX_QUERY_CHARACTERS = 200;
const CUT = '[cut: no room for the rest; ask for less at a time]';

/** Answers a model's look-ups within `maxTokens`, each under its own title. */
export async function lookUp(lookups: readonly Lookup[], maxTokens: number, context: LookupContext): Promise<string> {
  const distinct = [...new Map(lookups.map((lookup) => [titleOf(lookup), lookup]))];
  const room = maxTokens - estimateTokens(asData(LABEL, ''));
  const checked = await Promise.all(
    distinct.map(async ([title, lookup]) => ({
      title,
      request: await check(lookup, room / distinct.length, context.codebase),
    })),
  );
  const requests = checked.flatMap(({ request }) => (typeof request === 'string' ? [] : [request]));
  const served = await Promise.all(
    groupBy(requests, ({ kind }) => kind).map((group) => HANDLERS[group[0].kind](group, context)),
  );
  const answers = new Map(served.flatMap((answered) => [...answered]));
  const results = checked.map(({ title, request }): Result => {
    const answer = typeof request === 'string' ? [request] : (answers.get(request) ?? []);
    return { title, ...(Array.isArray(answer) ? { rows: answer, cutTo: (size) => firstRows(answer, size) } : answer) };
  });
  return asData(LABEL, fit(results, room).join('\n\n'));
}

function titleOf({ kind, path, query, startLine, endLine }: Lookup): string {
  const quoted = [query, path].flatMap((text) => (text ? [JSON.stringify(text)] : [])).join(' in ');
  const lines =
    (kind === 'read' || kind === 'history') && (startLine || endLine)
      ? ` lines ${startLine ?? ''}-${endLine ?? ''}`
      : '';
  return `## ${kind} ${quoted.slice(0, 2 * MAX_QUERY_CHARACTERS)}${lines}`.trimEnd();
}

/** The checked look-up, or the reason why it cannot be served. */
async function check(lookup: Lookup, share: number, codebase: Codebase): Promise<CheckedLookup | string> {
  const path = pathInside(lookup.path ?? '');
  const query = lookup.query?.trim() ?? '';
  if (path === null) return 'Give a path from the root of the repository that stays inside it.';
  if (lookup.kind === 'read' && !path) return 'A `read` needs a `path`.';
  if (lookup.kind === 'search' || lookup.kind === 'definition') {
    if (!query) return `A \`${lookup.kind}\` needs a \`query\`.`;
    if (/[\0\r\n]/.test(query) || query.length > MAX_QUERY_CHARACTERS) {
      return `A query is one line of at most ${MAX_QUERY_CHARACTERS} characters.`;
    }
  }
  return { ...lookup, path, query, share, tree: await codebase.treeOf(path) };
}

interface Result extends ReadLookupAnswer {
  readonly title: string;
}

/** The short results stay whole, and the long ones share the rest of the room. */
function fit(results: readonly Result[], maxTokens: number): string[] {
  const textOf = ({ title, rows }: Result): string => [title, ...rows].join('\n');
  const cost = (result: Result): number => estimateTokens(`${textOf(result)}\n\n`);
  const fitted = shareRoom(results, maxTokens, cost, (result, room) => ({
    ...result,
    rows: result.cutTo(room - cost({ ...result, rows: [] })),
  }));
  return results.map((result) => textOf(fitted.get(result) ?? result));
}

function firstRows(rows: readonly string[], maxTokens: number): string[] {
  let used = estimateTokens(`${CUT}\n`);
  const fits = (row: string): boolean => {
    used += estimateTokens(`${row}\n`);
    return used <= maxTokens;
  };
  return [...rows.filter(fits), CUT];
}

const MAX_SIMILAR_PATHS = 5;

async function serveReads(
  requests: readonly CheckedLookup[],
  { changeTo, isInPrompt }: LookupContext,
): Promise<Answers> {
  const answers: Answers = new Map();
  for (const group of groupBy(requests, (request) => request.tree)) {
    const files = await group[0].tree.read(group.map((request) => request.path));
    for (const request of group) {
      const view = await changeTo(request.path);
      const change = view?.code ?? view;
      const file = files.find(({ path }) => path === request.path);
      const lines = change?.file.status === 'deleted' ? change.oldLines : (change?.newLines ?? (await file?.lines()));
      const read = lines && readRange({ path: request.path, lines, file, change }, request, isInPrompt, request.share);
      answers.set(request, await (read ?? explainMissing(request)));
    }
  }
  return answers;
}

/** A withheld file gets the same answer as a missing one, so that its name stays private too. */
async function explainMissing({ tree, path }: CheckedLookup): Promise<string[]> {
  const paths = await tree.paths();
  if (path === tree.mount || paths.some((other) => other.startsWith(`${path}/`)))
    return ['This is a folder: use `list`.'];
  const { name } = posix.parse(path);
  const similar = paths.filter((other) => other !== path && other.includes(name) && posix.parse(other).name === name);
  const hint =
    similar.length > 0 ? [`Similar paths: ${similar.slice(0, MAX_SIMILAR_PATHS).map(formatPath).join(', ')}`] : [];
  return ['Cannot be read: it is missing, binary, too large or withheld from the review.', ...hint];
}

const MAX_LISTED_ENTRIES = 200;

async function serveLists(requests: readonly CheckedLookup[], { codebase }: LookupContext): Promise<Answers> {
  const mounts = (await codebase.roots()).map((root) => `${root.mount}/`);
  const answers: Answers = new Map();
  for (const request of requests) {
    const prefix = request.path && `${request.path}/`;
    const beneath = [...(await request.tree.paths()), ...mounts].filter(
      (path) => path.startsWith(prefix) && path !== prefix,
    );
    const entries = [...new Set(beneath.map((path) => path.slice(prefix.length).replace(/\/.*/s, '/')))].sort();
    const more =
      entries.length > MAX_LISTED_ENTRIES ? [`[cut: ${entries.length - MAX_LISTED_ENTRIES} more entries]`] : [];
    const rows = [...entries.slice(0, MAX_LISTED_ENTRIES).map(formatPath), ...more];
    answers.set(request, rows.length > 0 ? rows : ['Not a folder that can be listed.']);
  }
  return answers;
}

const MAX_MATCHES = 40;
const MATCHES_PER_FILE = { min: 3, max: 10 };
const MAX_FILES_NAMED = 12;
const MAX_MATCHES_PER_NOISY_FILE = 2;
const MAX_MATCH_CHARACTERS = 200;
const SEARCH_RETRIES = 2;

/** With no path, a search covers the repository and its links; other roots must be named. */
async function serveSearches(
  requests: readonly CheckedLookup[],
  { codebase, changedPaths }: LookupContext,
): Promise<Answers> {
  const links = (await codebase.roots()).filter((root) => root.kind === 'link');
  const answers: Answers = new Map();
  for (const group of groupBy(requests, (request) => request.path)) {
    const [{ tree: named, path: under }] = group;
    const search = {
      terms: group.map(({ query }) => query),
      wholeWord: false,
      under,
      origins: changedPaths,
      retries: SEARCH_RETRIES,
    };
    const trees: GuardedTree[] = under ? [named] : [named, ...links];
    const results = await Promise.all(trees.map((tree) => findOccurrences(codebase, { ...search, tree })));
    for (const request of group) {
      const found = results.flatMap((result) => result.get(request.query) ?? []);
      const hint = /\\[\w.(]|\.[*+]|\w\|\w/.test(request.query)
        ? ' The search is for literal text, not a pattern.'
        : '';
      answers.set(request, await formatOccurrences(found, `No matches (letter case counts).${hint}`, under));
    }
  }
  return answers;
}

/** Shares the lines among the files, so that the first few do not hide the others, and names the files left over. */
async function formatOccurrences(found: readonly Occurrences[], whenNone: string, onlyFile = ''): Promise<string[]> {
  const files = found.flatMap((occurrences) => occurrences.files).sort((a, b) => Number(a.isNoise) - Number(b.isNoise));
  const rows: string[] = [];
  const others: string[] = [];
  let room = MAX_MATCHES;
  let isCut = found.some((occurrences) => occurrences.isCut);
  const matched: Array<{ occurrence: Occurrence; numbers: number[] }> = [];
  for (const occurrence of files) {
    const numbers = await occurrence.lines();
    if (numbers.length === 0) continue;
    const isFull = sumBy(matched, (one) => Math.min(one.numbers.length, MATCHES_PER_FILE.min)) >= MAX_MATCHES;
    if (others.length === MAX_FILES_NAMED) {
      isCut = true;
      break;
    }
    const family = familyOf(occurrence.file.path);
    const isCopy = family !== null && matched.some((one) => familyOf(one.occurrence.file.path) === family);
    if (isFull || isCopy) others.push(formatPath(occurrence.file.path));
    else matched.push({ occurrence, numbers });
  }
  const leastOf = ({ occurrence, numbers }: (typeof matched)[number]): number =>
    Math.min(numbers.length, occurrence.isNoise ? MAX_MATCHES_PER_NOISY_FILE : MATCHES_PER_FILE.min);
  room -= sumBy(matched, leastOf);
  for (const match of matched) {
    const { term, file, isNoise } = match.occurrence;
    const most = isNoise ? MAX_MATCHES_PER_NOISY_FILE : MATCHES_PER_FILE.max;
    const allowed = leastOf(match) + Math.max(0, room);
    const shown = match.numbers.slice(0, file.path === onlyFile ? allowed : Math.min(allowed, most));
    room -= shown.length - leastOf(match);
    const rest =
      match.numbers.length > shown.length ? ` (the first ${shown.length} of ${match.numbers.length} matches)` : '';
    const text = await file.lines();
    const matches = shown.map((line) => matchingLine(text[line - 1] ?? '', line, term, MAX_MATCH_CHARACTERS));
    rows.push(`${formatPath(file.path)}${rest}`, ...matches);
  }
  return [
    ...partialWarning(found),
    ...(rows.length > 0 || isCut ? rows : [whenNone]),
    ...(others.length > 0 ? [`Also in: ${others.join(', ')}`] : []),
    ...(isCut ? ['[cut: there may be more matches; give a `path` or a longer query]'] : []),
  ];
}

function partialWarning(found: readonly Occurrences[]): string[] {
  const isPartial = found.some((occurrences) => occurrences.isPartial);
  return isPartial ? ['[partial: some files could not be searched, so finding nothing proves nothing]'] : [];
}

const MAX_DEFINITIONS_SHOWN = 3;
const MAX_DEFINITIONS_NAMED = 10;
const MAX_DEFINITIONS_RANKED = 200;
const MAX_HEADING_CHARACTERS = 140;
const MAX_DEFINITION_LINES = 150;
const MAX_ROOTS = 12;

const SITE_WEIGHTS = { inNamedPath: 48, inItsRoot: 12, inItsModule: 4, inChangedFile: 2, inAnyImportedModule: 1 };

interface DefinitionQuery {
  readonly request: CheckedLookup;
  readonly name: string;
  /** The changed files' imports that mention the name or what stands before it. */
  readonly imports: readonly string[];
  readonly importedFrom: readonly GuardedTree[];
  readonly meaning: Meaning;
  readonly results: Map<GuardedTree, Definitions>;
}

/**
 * Looks for definitions in the repository, its links and the packages that the name is imported from; failing that, in
 * submodules and the other packages that the changed files import. A `path` is a hint, as it may be where the name is
 * only used.
 */
async function serveDefinitions(requests: readonly CheckedLookup[], context: LookupContext): Promise<Answers> {
  const { codebase, changedPaths } = context;
  const roots = await codebase.roots();
  const statements = await importStatements(context.changedFiles());
  const queries = await Promise.all(requests.map((request) => definitionQuery(request, roots, statements, context)));

  const links = roots.filter((root) => root.kind === 'link');
  await searchTrees(queries, context, ({ request: { tree }, importedFrom }) =>
    tree.mount ? [tree] : [tree, ...links, ...importedFrom],
  );
  const unanswered = queries.filter(({ results }) => [...results.values()].every(({ sites }) => sites.length === 0));
  if (unanswered.length > 0) {
    const others = [
      ...roots.filter((root) => root.kind === 'submodule'),
      ...(await importedPackages(roots, statements)),
    ];
    await searchTrees(unanswered, context, () => others.slice(0, MAX_ROOTS));
  }

  const answers: Answers = new Map();
  for (const query of queries)
    answers.set(
      query.request,
      await formatDefinitions(query, await rankSites(query, changedPaths, statements), context.isInPrompt),
    );
  return answers;
}

async function definitionQuery(
  request: CheckedLookup,
  roots: readonly GuardedTree[],
  statements: readonly string[],
  { changedFiles, changeTo, resolver }: LookupContext,
): Promise<DefinitionQuery> {
  const words = wordsIn(request.query.replace(/(?<=\w)[(<].*/s, ''));
  const imports = statements.filter((statement) => words.some((word) => hasWord(statement, word)));
  const importedFrom = (await importedPackages(roots, imports)).slice(0, MAX_ROOTS);
  const name = words.at(-1) ?? request.query;
  const changed = await Promise.all(changedFiles().map(async (file) => ({ file, view: await changeTo(file.path) })));
  const meaning = await meaningOf(request.query, name, changed, resolver);
  return { request, name, imports, importedFrom, meaning, results: new Map() };
}

async function searchTrees(
  queries: readonly DefinitionQuery[],
  { codebase, changedPaths }: LookupContext,
  treesFor: (query: DefinitionQuery) => readonly GuardedTree[],
): Promise<void> {
  const byTree = new Map<GuardedTree, DefinitionQuery[]>();
  for (const query of queries) {
    for (const tree of treesFor(query)) if (!query.results.has(tree)) remember(byTree, tree, () => []).push(query);
  }
  for (const [tree, asked] of byTree) {
    const origins = [
      ...changedPaths,
      ...asked.flatMap(({ request, meaning }) => [request.path, ...meaning.places]),
    ].filter(Boolean);
    const found = await findDefinitions(codebase, { tree, terms: asked.map(({ name }) => name), origins });
    for (const { name, results } of asked) {
      const definitions = found.get(name);
      if (definitions) results.set(tree, definitions);
    }
  }
}

async function formatDefinitions(
  query: DefinitionQuery,
  sites: readonly DefinitionSite[],
  isInPrompt: IsInPrompt,
): Promise<string[]> {
  const occurrences = [...query.results.values()].map((definitions) => definitions.occurrences);
  if (sites.length === 0) {
    return [
      'No definition was recognised. Where the name occurs:',
      ...(await formatOccurrences(occurrences, 'Nowhere.')),
    ];
  }
  const rows = partialWarning(occurrences);
  for (const { file, range } of sites.slice(0, MAX_DEFINITIONS_SHOWN)) {
    const endLine = Math.min(range.endLine, range.startLine + MAX_DEFINITION_LINES - 1);
    const lines = numberedLines(await file.lines(), [{ startLine: range.startLine, endLine }]);
    rows.push(formatPath(file.path), ...withoutShown(file.path, lines, isInPrompt));
    if (endLine < range.endLine) rows.push(`[cut: it goes on to line ${range.endLine}]`);
  }
  const others = sites.slice(MAX_DEFINITIONS_SHOWN, MAX_DEFINITIONS_SHOWN + MAX_DEFINITIONS_NAMED);
  if (others.length > 0) rows.push('Also defined at, among others:');
  for (const { file, range } of others) {
    const lines = (await file.lines()).slice(range.startLine - 1, range.endLine);
    const heading = lines.find((text) => hasWord(text, query.name) && !isComment(text))?.trim() ?? '';
    rows.push(
      `${formatPath(file.path)}:${range.startLine}-${range.endLine} ${shorten(heading, MAX_HEADING_CHARACTERS)}`,
    );
  }
  return rows;
}

async function rankSites(
  { request, imports, importedFrom, meaning, results }: DefinitionQuery,
  changedPaths: readonly string[],
  statements: readonly string[],
): Promise<DefinitionSite[]> {
  const imported = moduleKeysIn(statements.join('\n'));
  const modules = moduleKeysIn([request.query, ...imports].join('\n'));
  const score = (path: string, tree: GuardedTree): number =>
    SITE_WEIGHTS.inNamedPath * Number(request.path !== '' && isUnder(request.path, path)) +
    SITE_WEIGHTS.inItsRoot * Number(importedFrom.includes(tree)) +
    SITE_WEIGHTS.inAnyImportedModule * Number(imported.has(moduleKey(moduleName(path)))) +
    SITE_WEIGHTS.inItsModule * Number(modules.has(moduleKey(moduleName(path)))) +
    SITE_WEIGHTS.inChangedFile * Number(changedPaths.includes(path));
  const scored: Array<{ site: DefinitionSite; score: number }> = [];
  for (const [tree, { sites }] of results)
    for (const site of sites.slice(0, MAX_DEFINITIONS_RANKED))
      scored.push({ site, score: score(site.file.path, tree) + (await meaning.scoreOf(site)) });
  scored.sort((a, b) => b.score - a.score);
  return [...new Map(scored.map(({ site }) => [`${site.range.startLine} ${site.file.path}`, site])).values()];
}
