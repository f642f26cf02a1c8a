import { posix } from 'node:path';
import { pathMatcher } from '../../config/globs.ts';
import { groupBy, remember } from '../../core/collections.ts';
import { UsageError } from '../../core/errors.ts';
import type { RuleOwner } from '../../core/finding.ts';
import { once } from '../../core/once.ts';
import type { Notice } from '../../core/report.ts';
import { foldersAbove } from '../../git/names.ts';
import { pathInside } from '../codebase.ts';
import { ALL_FILES, folderServedBy, GUIDELINE_SOURCES, type GuidelineSource, guidelineAt } from './rules-files.ts';
import type { RulesFile, RulesReader } from './rules-reader.ts';
import { descendants, frontMatterOf, parseMarkdown, sourceOf } from './rules-syntax.ts';

export interface Guideline {
  /** The file it is written in: a path in the repository, or the name of a company's or a shared file. */
  readonly path: string;
  readonly owner: RuleOwner;
  /** The masked text, cut to what concerns the change if it is too long. */
  readonly text: string;
  /** The masked text before any cut, in which a cited rule and its line are found. */
  readonly wholeText: string;
  /** The folder or globs that it covers, in words for a model. */
  readonly scope: string;
  /** False for text from the settings, which has no line to link to. */
  readonly isWholeFile: boolean;
  appliesTo(path: string): boolean;
}

/** How deep imports are followed, which is as deep as Claude Code follows them. */
const MAX_IMPORT_DEPTH = 5;
const MAX_IMPORTS_PER_FILE = 100;

interface PathScope {
  readonly name: string;
  appliesTo(path: string): boolean;
}

export interface RankedGuideline extends Omit<Guideline, 'wholeText'> {
  readonly isForReview: boolean;
}

/** A file where some tool looks for guidelines, and the folder that it holds for. */
interface GuidelineLocation {
  readonly name: string;
  readonly folder: string;
  readonly source: GuidelineSource;
}

/** A text, with the place that led to it and the paths that it covers from there. */
interface ScopedText extends RulesFile, GuidelineLocation {
  readonly scope: PathScope;
}

/** The paths that globs cover from a folder, which is empty or ends with a slash. */
export function scopeOf(folder: string, globs: readonly string[], isAnchored = false): PathScope {
  const matches = pathMatcher(globs, { isAnchored });
  const isEverything = globs.includes('**') && !globs.some(isExclusion);
  return {
    name: isEverything ? folder || 'all files' : `${globs.join(', ')}${folder && ` in ${folder}`}`,
    appliesTo: (path) => path.startsWith(folder) && matches(path.slice(folder.length)),
  };
}

/** Finds the guidelines for some paths, with what they import: the most specific first, and each text once. */
export function guidelineFinder(
  reader: RulesReader,
  notify: (notice: Notice) => void,
): (paths: readonly string[]) => Promise<RankedGuideline[]> {
  const noteUnreadable = (detail: string): void => notify({ kind: 'guideline-unreadable', detail });
  const catalogue = once(async () => {
    const { names, broken } = await reader.list((path) => folderServedBy(path) !== null);
    const places = names.flatMap((name) => {
      const found = guidelineAt(name);
      return found ? [{ name, ...found }] : [];
    });
    return { places: places.sort(bySpecificity), broken };
  });
  const entriesByName = new Map<string, Promise<ScopedText[]>>();
  const importsByEntry = new Map<ScopedText, Promise<ScopedText[]>>();

  async function entriesAt(place: GuidelineLocation, file: RulesFile | null | undefined): Promise<ScopedText[]> {
    const entries = file && (await entriesIn(place, file));
    if (entries === null || file?.text.includes('\uFFFD')) noteUnreadable(place.name);
    return entries ?? [];
  }

  async function importedBy(entry: ScopedText): Promise<ScopedText[]> {
    const all = await importsOf(entry.text, [posix.dirname(entry.path), posix.dirname(entry.name), entry.folder]);
    const imports = all.toSorted((a, b) => Number(b.isDocument) - Number(a.isDocument)).slice(0, MAX_IMPORTS_PER_FILE);
    if (all.length > imports.length) notify({ kind: 'guidelines-cut', detail: entry.path });
    const files = await reader.read(imports.flatMap(({ candidates }) => candidates));
    return imports.flatMap(({ written, candidates, isDocument }) => {
      const name = candidates.find((candidate) => files.has(candidate));
      const file = name === undefined ? undefined : files.get(name);
      if (file === null || (!file && isDocument)) noteUnreadable(`${entry.path}: @${written}`);
      return name !== undefined && file
        ? [{ ...entry, ...file, name, source: { ...entry.source, isList: false } }]
        : [];
    });
  }

  return async (paths) => {
    const folders = new Set(paths.flatMap(foldersAbove));
    const { places, broken } = await catalogue();
    for (const link of broken) if (folders.has(folderServedBy(link) ?? '')) noteUnreadable(link);
    const near = places.filter(({ folder }) => folders.has(folder));
    const files = await reader.read(near.map(({ name }) => name).filter((name) => !entriesByName.has(name)));
    const found = await Promise.all(
      near.map((place) => remember(entriesByName, place.name, () => entriesAt(place, files.get(place.name)))),
    );

    const reached = new Map<string, ScopedText>();
    let entries = found.flat().filter(({ scope }) => paths.some(scope.appliesTo));
    for (let depth = 0; entries.length > 0; depth += 1) {
      const imported: ScopedText[] = [];
      for (const entry of entries) {
        const key = [entry.path, entry.scope.name, entry.source.isList && entry.text].join('\0');
        if (reached.has(key)) continue;
        if (depth > MAX_IMPORT_DEPTH) {
          notify({ kind: 'guidelines-cut', detail: entry.path });
          continue;
        }
        reached.set(key, entry);
        if (!entry.source.isList) imported.push(...(await remember(importsByEntry, entry, () => importedBy(entry))));
      }
      entries = imported;
    }
    return mergeCopies([...reached.values()]);
  };
}

function bySpecificity(a: GuidelineLocation, b: GuidelineLocation): number {
  return (
    b.folder.split('/').length - a.folder.split('/').length ||
    Number(a.folder > b.folder) - Number(a.folder < b.folder) ||
    GUIDELINE_SOURCES.indexOf(a.source) - GUIDELINE_SOURCES.indexOf(b.source) ||
    (a.name < b.name ? -1 : 1)
  );
}

/** What a file says for which paths, by its tool's rules; null if that cannot be made out. */
async function entriesIn(place: GuidelineLocation, file: RulesFile): Promise<ScopedText[] | null> {
  const { source, folder } = place;
  const parts = source.isList
    ? (await import('./guideline-lists.ts')).listedGuidelines(file.text)
    : [{ text: file.text, globs: source.globs?.(frontMatterOf(file.text)) ?? ALL_FILES }];
  if (parts === null) return null;
  try {
    return parts.map(({ text, globs }) => {
      const scope = scopeOf(folder, exclusionsLast(globs), source.isAnchored);
      return { ...place, path: file.path, text, scope };
    });
  } catch (error) {
    // A pattern that we refuse is no reason to stop the review: the file was written for another tool.
    if (error instanceof UsageError) return null;
    throw error;
  }
}

/** Reorders globs: for other tools an exclusion holds wherever it stands, and exclusions alone mean all the rest. */
export function exclusionsLast(globs: readonly string[]): string[] {
  const included = globs
    .filter((glob) => !isExclusion(glob))
    .map((glob) => (['*', '**/*'].includes(glob) ? '**' : glob));
  const excluded = globs.filter(isExclusion);
  return [...(included.length === 0 && excluded.length > 0 ? ALL_FILES : included), ...excluded];
}

function isExclusion(glob: string): boolean {
  return glob.startsWith('!');
}

/** Merges guidelines with one body: teams copy a rule for each of their tools, changing only the front matter. */
function mergeCopies(entries: readonly ScopedText[]): RankedGuideline[] {
  return groupBy(entries, bodyOf)
    .filter(([first]) => bodyOf(first) !== '')
    .map((copies) => {
      const [{ path, text, source }] = copies;
      const scopes = copies.map(({ scope }) => scope);
      return {
        path,
        owner: copies.some(({ folder }) => folder === '') ? 'repository' : 'folder',
        text,
        scope: [...new Set(scopes.map(({ name }) => name))].join('; '),
        isWholeFile: !source.isList,
        isForReview: copies.some((copy) => copy.source.isForReview),
        appliesTo: (target) => scopes.some((scope) => scope.appliesTo(target)),
      };
    });
}

function bodyOf({ text }: ScopedText): string {
  return frontMatterOf(text).body.trim();
}

/** An import: `@docs/style.md`, or Kiro's `#[[file:docs/style.md]]`. */
const IMPORT = /(?<![\w@./\\-])@((?:\\ |[^\s,;)"'])+)|#\[\[file:([^\]\n]+)\]\]/g;
/** Cursor's editor saves a mention of a file as `[style.md](mdc:docs/style.md)`. */
const CURSOR_LINK = 'mdc:';
/** A document's name at the start of a mention, since Japanese puts no space after a file's name. */
const DOCUMENT = /^.*?\.(?:mdc?|mdx|markdown|txt)(?![\w/-]|\.\w)/i;

interface GuidelineImport {
  readonly written: string;
  /** The paths inside the repository that it may mean, the likeliest first. */
  readonly candidates: readonly string[];
  /** It names a document. Any other mention may be a person or a package, so no notice says that it is missing. */
  readonly isDocument: boolean;
}

/** The files that a guideline names outside code. Tools differ on where they start from, so each folder is tried. */
async function importsOf(text: string, folders: readonly string[]): Promise<GuidelineImport[]> {
  if (!text.match(IMPORT) && !text.includes(CURSOR_LINK)) return [];
  const targets = descendants(await parseMarkdown(text)).flatMap((node) => {
    if (node.type === 'link' && node.url.startsWith(CURSOR_LINK)) return [node.url.slice(CURSOR_LINK.length)];
    if (node.type !== 'text') return [];
    return [...sourceOf(node, text).matchAll(IMPORT)].map(([, mention, kiro = '']) => mention ?? kiro.trim());
  });
  return (
    [...new Set(targets)]
      .map((target) => target.replace(/\\([ _])/g, '$1').replace(/#.*|[.:!?]+$/, ''))
      // These are someone's personal files, or a bundler's `@/components`.
      .filter((target) => target !== '' && !/^[~/]/.test(target))
      .map((target) => {
        const document = DOCUMENT.exec(target)?.[0];
        const written = document ?? target;
        const candidates = folders.flatMap((folder) => pathInside(posix.join(folder, written)) || []);
        return { written, candidates: [...new Set(candidates)], isDocument: document !== undefined };
      })
  );
}
