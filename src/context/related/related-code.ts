import type { LineRange } from '../../core/change.ts';
import { remember } from '../../core/collections.ts';
import { once } from '../../core/once.ts';
import type { Codebase } from '../codebase.ts';
import { type FileView, sideOf } from '../file-view.ts';
import type { Resolver } from '../names/resolver.ts';
import { holdsLine } from '../ranges.ts';
import { findOccurrences } from '../search.ts';
import type { OpenFile, SourceFile } from '../source-file.ts';
import { isDistinctive } from '../words.ts';
import { dependenciesOf, neededNames } from './dependencies.ts';
import { type ChangedSymbol, changedSymbols, dependentsOf } from './dependents.ts';
import { type IsShown, pack, type Snippet } from './snippets.ts';

/** Code outside the excerpts that a model is shown without asking. */
export interface RelatedCode {
  /** Searches for the changed names of all the views. Call it before `related`, so that shards share one search. */
  prepare(views: readonly FileView[]): Promise<void>;
  /** What these changes depend on and what depends on them, best first, wrapped as data; may be empty. */
  related(views: readonly FileView[], maxTokens: number): Promise<string>;
}

/** A search's budget, in names times files. This allows 25 names on the Linux kernel. */
const SEARCH_EFFORT = 2_000_000;
const NAMES_PER_SEARCH = { min: 10, max: 300 };
const MIN_NAME_LENGTH = 3;

export function relatedCode(
  codebase: Codebase,
  resolver: Resolver,
  open: OpenFile,
  shownIn: (view: FileView) => Promise<LineRange[]>,
): RelatedCode {
  const symbolsByView = new Map<FileView, Promise<ChangedSymbol[]>>();
  const snippetsByView = new Map<FileView, Promise<Snippet[]>>();
  const filesByName = new Map<string, Promise<SourceFile[]>>();
  const symbolsOf = (view: FileView): Promise<ChangedSymbol[]> =>
    remember(symbolsByView, view, () => changedSymbols(view, open));

  /** Starts one search for the names that no earlier search covered. */
  async function prepare(views: readonly FileView[]): Promise<void> {
    const names = namesToSearch((await Promise.all(views.map(symbolsOf))).flat());
    const fresh = names.filter((name) => !filesByName.has(name));
    const search = once(() => filesHolding(fresh, views, codebase));
    await Promise.all(names.map((name) => remember(filesByName, name, async () => (await search()).get(name) ?? [])));
  }

  async function dependents(views: readonly FileView[], isShown: IsShown): Promise<Snippet[]> {
    await prepare(views);
    const snippets: Snippet[] = [];
    for (const view of views) {
      const own = sideOf(view.file, 'new', open);
      for (const symbol of await symbolsOf(view)) {
        const others = (symbol.isLocal ? [] : await filesByName.get(symbol.name)) ?? [];
        const files = [...(own ? [own] : []), ...others.filter(({ path }) => path !== symbol.path)];
        snippets.push(...(await dependentsOf(symbol, files, isShown, resolver)));
      }
    }
    return snippets;
  }

  async function dependencies(views: readonly FileView[]): Promise<Snippet[]> {
    const all = await Promise.all(views.map(async (view) => neededNames(view, open, await shownIn(view), resolver)));
    const needs = all.filter((need) => need !== null);
    // One batch, from which each file then takes its own neighbours.
    await codebase.repository.read(needs.flatMap(({ neighbours }) => neighbours));
    return (await Promise.all(needs.map((need) => dependenciesOf(need, codebase, resolver)))).flat();
  }

  async function related(views: readonly FileView[], maxTokens: number): Promise<string> {
    const shown = new Map(await Promise.all(views.map(async (view) => [view.file.path, await shownIn(view)] as const)));
    const isShown: IsShown = (path, line) => holdsLine(shown.get(path) ?? [], line);
    const find = async (): Promise<Snippet[]> =>
      (await Promise.all([dependents(views, isShown), dependencies(views)])).flat();
    // A large file fills many shards by itself, so its snippets are cached for all of them.
    const [only, other] = views;
    return pack(await (only && !other ? remember(snippetsByView, only, find) : find()), isShown, maxTokens);
  }

  return { prepare, related };
}

/** The names worth searching for, the weightiest and most distinctive first. */
function namesToSearch(symbols: readonly ChangedSymbol[]): string[] {
  const ranked = symbols
    .filter(({ name, isLocal }) => !isLocal && name.length >= MIN_NAME_LENGTH)
    .sort((a, b) => b.weight - a.weight || Number(isDistinctive(b.name)) - Number(isDistinctive(a.name)));
  return [...new Set(ranked.map(({ name }) => name))];
}

async function filesHolding(
  names: readonly string[],
  views: readonly FileView[],
  codebase: Codebase,
): Promise<Map<string, SourceFile[]>> {
  const tree = codebase.repository;
  const affordable = Math.max(NAMES_PER_SEARCH.min, SEARCH_EFFORT / (await tree.paths()).length);
  const terms = names.slice(0, Math.min(NAMES_PER_SEARCH.max, affordable));
  const origins = views.map(({ file }) => file.path);
  const found = await findOccurrences(codebase, { tree, terms, wholeWord: true, origins, retries: 1 });
  return new Map(
    [...found].map(([name, { files }]) => [name, files.flatMap(({ file, isNoise }) => (isNoise ? [] : [file]))]),
  );
}
