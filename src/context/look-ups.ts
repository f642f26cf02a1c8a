import { posix } from 'node:path';
import { LEFT_OUT_LINE } from '../core/blobs.ts';
import { contains, type LineRange } from '../core/change.ts';
import { groupBy, remember, shareRoom } from '../core/collections.ts';
import { asData, estimateTokens } from '../core/text.ts';
import { isUnder } from '../git/names.ts';
import { type Codebase, type GuardedTree, pathInside } from './codebase.ts';
import { linesToShow } from './excerpts.ts';
import type { FileView } from './file-view.ts';
import { importedPackages, importStatements } from './imported-roots.ts';
import { formatLine, formatPath, matchingLine, numberedLines } from './numbered-lines.ts';
import { type DefinitionSite, type Definitions, findDefinitions, findOccurrences, type Occurrences } from './search.ts';
import type { SourceFile } from './source-file.ts';
import { hasWord, moduleKey, moduleKeysIn, moduleName, wordsIn } from './words.ts';

/** Something that a model asks to see, as it stands in its answer. */
export interface Lookup {
  readonly kind: 'read' | 'search' | 'definition' | 'list';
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
}

interface LookupContext {
  readonly codebase: Codebase;
  readonly changedPaths: readonly string[];
  changedFiles(): readonly SourceFile[];
  /** The change to a file; null for one that is unchanged or withheld. */
  changeTo(path: string): Promise<FileView | null>;
}

/** Each look-up's lines of text. */
type Answers = Map<CheckedLookup, string[]>;
type Handler = (requests: readonly CheckedLookup[], context: LookupContext) => Promise<Answers>;

/** A handler answers all the look-ups of its kind together, so that they share one search or read. */
const HANDLERS: Record<Lookup['kind'], Handler> = {
  read: serveReads,
  list: serveLists,
  search: serveSearches,
  definition: serveDefinitions,
};

const LABEL = 'look-up results';
const MAX_QUERY_CHARACTERS = 200;
const CUT = '[cut: no room for the rest; ask for less at a time]';

/** Answers a model's look-ups within `maxTokens`, each under its own title. */
export async function lookUp(lookups: readonly Lookup[], maxTokens: number, context: LookupContext): Promise<string> {
  const distinct = [...new Map(lookups.map((lookup) => [titleOf(lookup), lookup]))];
  const checked = await Promise.all(
    distinct.map(async ([title, lookup]) => ({ title, request: await check(lookup, context.codebase) })),
  );
  const requests = checked.flatMap(({ request }) => (typeof request === 'string' ? [] : [request]));
  const served = await Promise.all(
    groupBy(requests, ({ kind }) => kind).map((group) => HANDLERS[group[0].kind](group, context)),
  );
  const answers = new Map(served.flatMap((answered) => [...answered]));
  const results = checked.map(({ title, request }) => [
    title,
    ...(typeof request === 'string' ? [request] : (answers.get(request) ?? [])),
  ]);
  return asData(LABEL, fit(results, maxTokens - estimateTokens(asData(LABEL, ''))).join('\n\n'));
}

function titleOf({ kind, path, query, startLine, endLine }: Lookup): string {
  const quoted = [query, path].flatMap((text) => (text ? [JSON.stringify(text)] : [])).join(' in ');
  const lines = kind === 'read' && (startLine || endLine) ? ` lines ${startLine ?? ''}-${endLine ?? ''}` : '';
  return `## ${kind} ${quoted.slice(0, 2 * MAX_QUERY_CHARACTERS)}${lines}`.trimEnd();
}

/** The checked look-up, or the reason why it cannot be served. */
async function check(lookup: Lookup, codebase: Codebase): Promise<CheckedLookup | string> {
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
  return { ...lookup, path, query, tree: await codebase.treeOf(path) };
}

function fit(results: readonly string[][], maxTokens: number): string[] {
  const cost = (rows: readonly string[]): number => estimateTokens(`${rows.join('\n')}\n\n`);
  const fitted = shareRoom(results, maxTokens, cost, (rows, room) => [...firstRows(rows, room - cost([CUT])), CUT]);
  return results.map((rows) => fitted.get(rows)?.join('\n') ?? '');
}

/** As many rows as fit, and always the first, which is the title. */
function firstRows(rows: readonly string[], maxTokens: number): string[] {
  let used = 0;
  return rows.filter((row, index) => {
    used += estimateTokens(`${row}\n`);
    return index === 0 || used <= maxTokens;
  });
}

const MAX_READ_LINES = 400;
const MAX_READ_LINE_CHARACTERS = 2000;
const MAX_SIMILAR_PATHS = 5;

async function serveReads(requests: readonly CheckedLookup[], { changeTo }: LookupContext): Promise<Answers> {
  const answers: Answers = new Map();
  for (const group of groupBy(requests, (request) => request.tree)) {
    const files = await group[0].tree.read(group.map((request) => request.path));
    for (const request of group) {
      const view = await changeTo(request.path);
      const change = view?.code ?? view;
      const file = files.find(({ path }) => path === request.path);
      const lines = change?.file.status === 'deleted' ? change.oldLines : (change?.newLines ?? (await file?.lines()));
      answers.set(request, lines ? readRange(lines, change, request) : await explainMissing(request));
    }
  }
  return answers;
}

function readRange(lines: readonly string[], change: FileView | null, request: CheckedLookup): string[] {
  const startLine = Math.max(1, Math.trunc(request.startLine ?? 1));
  const wantedEnd = request.endLine && request.endLine >= startLine ? Math.trunc(request.endLine) : lines.length;
  let endLine = startLine - 1;
  for (let room = MAX_READ_LINES; room > 0 && endLine < Math.min(wantedEnd, lines.length); endLine++)
    if (lines[endLine] !== LEFT_OUT_LINE) room--;
  const size = `The file ${change?.file.status === 'deleted' ? 'is deleted. It had' : 'has'} ${lines.length} lines.`;
  const more = endLine < Math.min(wantedEnd, lines.length) ? [`[cut: read on from line ${endLine + 1}]`] : [];
  const range = { startLine, endLine };
  const rows = change?.file.hunks.length
    ? asDiff(change, range)
    : numberedLines(lines, [range], MAX_READ_LINE_CHARACTERS);
  return [size, ...rows, ...more];
}

/** A range of a changed file with its removed lines, which another shard or a verifier sees nowhere else. */
function asDiff(change: FileView, range: LineRange): string[] {
  let place = 1;
  return linesToShow(change, [range]).flatMap((line) => {
    place = change.file.status === 'deleted' ? (line.oldLine ?? place) : (line.newLine ?? place);
    return contains(range, place) ? [formatLine(line, MAX_READ_LINE_CHARACTERS)] : [];
  });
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
const MAX_MATCHES_PER_FILE = 10;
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

async function formatOccurrences(found: readonly Occurrences[], whenNone: string, onlyFile = ''): Promise<string[]> {
  const files = found.flatMap((occurrences) => occurrences.files).sort((a, b) => Number(a.isNoise) - Number(b.isNoise));
  const rows: string[] = [];
  let room = MAX_MATCHES;
  let isCut = found.some((occurrences) => occurrences.isCut);
  for (const { term, file, isNoise, lines } of files) {
    const numbers = await lines();
    if (numbers.length === 0) continue;
    if (room === 0) {
      isCut = true;
      break;
    }
    const quota = isNoise ? MAX_MATCHES_PER_NOISY_FILE : MAX_MATCHES_PER_FILE;
    const shown = numbers.slice(0, file.path === onlyFile ? room : Math.min(room, quota));
    const more = numbers.length > shown.length ? ` (the first ${shown.length} of ${numbers.length} matches)` : '';
    const text = await file.lines();
    const matches = shown.map((line) => matchingLine(text[line - 1] ?? '', line, term, MAX_MATCH_CHARACTERS));
    rows.push(`${formatPath(file.path)}${more}`, ...matches);
    room -= shown.length;
  }
  return [
    ...partialWarning(found),
    ...(rows.length > 0 || isCut ? rows : [whenNone]),
    ...(isCut ? ['[cut: there may be more matches; give a `path` or a longer query]'] : []),
  ];
}

function partialWarning(found: readonly Occurrences[]): string[] {
  const isPartial = found.some((occurrences) => occurrences.isPartial);
  return isPartial ? ['[partial: some files could not be searched, so finding nothing proves nothing]'] : [];
}

const MAX_DEFINITIONS_SHOWN = 3;
const MAX_DEFINITIONS_NAMED = 10;
const MAX_DEFINITION_LINES = 150;
const MAX_ROOTS = 12;

const SITE_WEIGHTS = { inNamedPath: 16, inItsRoot: 8, inItsModule: 4, inChangedFile: 2, inAnyImportedModule: 1 };

interface DefinitionQuery {
  readonly request: CheckedLookup;
  readonly name: string;
  /** The changed files' imports that mention the name or what stands before it. */
  readonly imports: readonly string[];
  readonly importedFrom: readonly GuardedTree[];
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
  const queries = await Promise.all(requests.map((request) => definitionQuery(request, roots, statements)));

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
    answers.set(query.request, await formatDefinitions(query, rankSites(query, changedPaths, statements)));
  return answers;
}

async function definitionQuery(
  request: CheckedLookup,
  roots: readonly GuardedTree[],
  statements: readonly string[],
): Promise<DefinitionQuery> {
  const words = wordsIn(request.query.replace(/(?<=\w)[(<].*/s, ''));
  const imports = statements.filter((statement) => words.some((word) => hasWord(statement, word)));
  const importedFrom = (await importedPackages(roots, imports)).slice(0, MAX_ROOTS);
  return { request, name: words.at(-1) ?? request.query, imports, importedFrom, results: new Map() };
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
    const origins = [...changedPaths, ...asked.flatMap(({ request }) => request.path || [])];
    const found = await findDefinitions(codebase, { tree, terms: asked.map(({ name }) => name), origins });
    for (const { name, results } of asked) {
      const definitions = found.get(name);
      if (definitions) results.set(tree, definitions);
    }
  }
}

async function formatDefinitions(query: DefinitionQuery, sites: readonly DefinitionSite[]): Promise<string[]> {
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
    rows.push(formatPath(file.path), ...numberedLines(await file.lines(), [{ startLine: range.startLine, endLine }]));
    if (endLine < range.endLine) rows.push(`[cut: it goes on to line ${range.endLine}]`);
  }
  const others = sites
    .slice(MAX_DEFINITIONS_SHOWN)
    .map(({ file, range }) => `${formatPath(file.path)}:${range.startLine}`);
  if (others.length > 0)
    rows.push(`Also defined at, among others: ${others.slice(0, MAX_DEFINITIONS_NAMED).join(', ')}`);
  return rows;
}

function rankSites(
  { request, imports, importedFrom, results }: DefinitionQuery,
  changedPaths: readonly string[],
  statements: readonly string[],
): DefinitionSite[] {
  const imported = moduleKeysIn(statements.join('\n'));
  const modules = moduleKeysIn([request.query, ...imports].join('\n'));
  const score = (path: string, tree: GuardedTree): number =>
    SITE_WEIGHTS.inNamedPath * Number(request.path !== '' && isUnder(request.path, path)) +
    SITE_WEIGHTS.inItsRoot * Number(importedFrom.includes(tree)) +
    SITE_WEIGHTS.inAnyImportedModule * Number(imported.has(moduleKey(moduleName(path)))) +
    SITE_WEIGHTS.inItsModule * Number(modules.has(moduleKey(moduleName(path)))) +
    SITE_WEIGHTS.inChangedFile * Number(changedPaths.includes(path));
  const scored = [...results]
    .flatMap(([tree, { sites }]) => sites.map((site) => ({ site, score: score(site.file.path, tree) })))
    .sort((a, b) => b.score - a.score);
  return [...new Map(scored.map(({ site }) => [`${site.range.startLine} ${site.file.path}`, site])).values()];
}
