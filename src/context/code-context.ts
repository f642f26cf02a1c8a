import { encodingOf, neverSendMatcher } from '../config/globs.ts';
import { allowsLookUps, contextFor, settingsAt } from '../config/resolve.ts';
import type { Settings } from '../config/settings.ts';
import type { ChangedFile, LineRange } from '../core/change.ts';
import { remember } from '../core/collections.ts';
import type { Notice } from '../core/report.ts';
import type { CodeRoot, OpenChange } from '../core/snapshot.ts';
import { asData } from '../core/text.ts';
import type { Masker } from '../secrets/masker.ts';
import type { OutlineThread } from '../syntax/outline-thread.ts';
import { guardSnapshot, openCodebase, pathInside } from './codebase.ts';
import { type Excerpt, excerptsOf, shownChanges } from './excerpts.ts';
import { type FileView, sideOf, viewOf } from './file-view.ts';
import { describeHints, findHints, type Hint, hintsIn, type ShownPiece } from './history-hints.ts';
import { describeRoots, importStatements } from './imported-roots.ts';
import { type Lookup, lookUp } from './look-ups.ts';
import { createResolver } from './names/resolver.ts';
import { type RelatedCode, relatedCode } from './related/related-code.ts';
import { type TeamRules, teamRules } from './rules/team-rules.ts';
import { rowsInPrompt } from './shown-rows.ts';
import { fileOpener, type SourceFile } from './source-file.ts';
import { cellsAround, widen } from './widen.ts';

/** Everything a model may read for one change. All of it is masked and obeys `neverSend` and the context level. */
export interface CodeContext extends RelatedCode, TeamRules {
  /** Whether `neverSend` names neither the file's path nor its old one. A file that it names has no excerpts. */
  maySend(file: ChangedFile): boolean;
  view(file: ChangedFile): Promise<FileView>;
  /** True when the parse that `repo` context needs anyway shows the new side to have no syntax error. */
  parsesCleanly(file: ChangedFile): Promise<boolean>;
  /** Every changed line of the file, at the context level; more than one excerpt only if `maxTokens` demands it. */
  excerpts(view: FileView, maxTokens: number): Promise<Excerpt[]>;
  /** Every changed line of the file with only the few lines that its hunk has around it. */
  hunks(view: FileView, maxTokens: number): Promise<Excerpt[]>;
  /** The file's change among all of its lines. Null below the level `repo`, or if that takes over `maxTokens`. */
  wholeFile(view: FileView, maxTokens: number): Promise<Excerpt | null>;
  /** Whether the context level is `repo` and the files after the change are available. */
  readonly canLookUp: boolean;
  /** The links, submodules and imported packages that look-ups can read, wrapped as data; may be empty. */
  describeRoots(): Promise<string>;
  /**
   * The results of look-ups, wrapped as data. A bad look-up gets an explanation in its place. Lines that `prompt` shows
   * are only named, so such results belong after that prompt and no other.
   */
  lookUp(lookups: readonly Lookup[], maxTokens: number, prompt?: string): Promise<string>;
  /** Where the excerpts undo a fix or a revert, wrapped as data; mostly empty. `prepare` looks for those places. */
  undoneCommits(pieces: readonly ShownPiece[]): Promise<string>;
  /** A file's lines after the change; null if it is missing or may not be sent. */
  lines(path: string): Promise<readonly string[] | null>;
  notices(): readonly Notice[];
}

export function createCodeContext(
  source: OpenChange,
  settings: Settings,
  masker: Masker,
  links: readonly CodeRoot[],
  signal: AbortSignal,
  thread: OutlineThread | null = null,
): CodeContext {
  const notices = new Map<string, Notice>();
  const notify = (notice: Notice): void => void notices.set(`${notice.kind} ${notice.detail}`, notice);
  const isClosed = neverSendMatcher(settings.neverSend, source.change.files);
  const maySend = (file: ChangedFile): boolean => !isClosed(file.path) && !isClosed(file.oldPath);
  const sendable = (views: readonly FileView[]): FileView[] =>
    views.filter(({ file }) => maySend(file) && contextFor(settings, file) === 'repo');
  const open = fileOpener(settings, masker, signal, notify, thread);
  const access = { open, isClosed, notify, encodingOf: (path: string) => encodingOf(settings, path) };
  const levelOf = (file: ChangedFile): Settings['context'] => contextFor(settings, file);
  const canLookUp = allowsLookUps(settings, source.change.files) && source.head !== null;
  // A folder whose own level is below `repo` stays closed to the look-ups that other folders allow.
  const narrowed = new Set(source.change.files.filter((file) => levelOf(file) !== 'repo').map(({ path }) => path));
  const isNarrowed = (path: string): boolean => narrowed.has(path) || settingsAt(settings, path).context !== 'repo';
  const lookUps = { ...access, isClosed: (path: string) => isClosed(path) || (canLookUp && isNarrowed(path)) };
  const codebase = openCodebase(source, links, lookUps);

  const changed = source.change.files.filter(maySend);
  const searched = changed.filter(({ path }) => !narrowed.has(path));
  const changedFiles = (): SourceFile[] => searched.flatMap((file) => sideOf(file, 'new', open) ?? []);
  const views = new Map<ChangedFile, Promise<FileView>>();
  const view = (file: ChangedFile): Promise<FileView> =>
    remember(views, file, () => viewOf(file, settings, masker, open));
  const changedAt = (path: string): ChangedFile | undefined => changed.find((file) => file.path === path);
  const changeTo = async (path: string): Promise<FileView | null> => {
    const file = changedAt(path);
    return file && !narrowed.has(path) ? view(file) : null;
  };
  const changedCode = async (paths: readonly string[]): Promise<string> => {
    const wanted = new Set(paths);
    const own = await Promise.all(changed.filter(({ path, kind }) => kind === 'text' && wanted.has(path)).map(view));
    return own
      .flatMap(shownChanges)
      .map(({ line }) => line.text)
      .join('\n');
  };
  const shownRanges = new Map<FileView, Promise<LineRange[]>>();
  const shownIn = (view: FileView): Promise<LineRange[]> =>
    remember(shownRanges, view, async () => {
      const { file, newLines } = view;
      if (!newLines || levelOf(file) === 'diff') return [];
      if (levelOf(file) === 'files' || file.status === 'added') return [{ startLine: 1, endLine: newLines.length }];
      if (view.code) return cellsAround(view.code);
      return widen(view, newLines, (await sideOf(file, 'new', open)?.outline()) ?? null);
    });
  function excerptsShowing(shown: typeof shownIn): CodeContext['excerpts'] {
    const excerpts = new Map<FileView, Map<number, Promise<Excerpt[]>>>();
    return async (view, maxTokens) => {
      if (!maySend(view.file)) return [];
      if (view.leavesOutChanges) notify({ kind: 'blobs-left-out', detail: view.file.path });
      // Cached, since the verifier asks once for each finding.
      const bySize = remember(excerpts, view, () => new Map());
      return remember(bySize, maxTokens, async () => excerptsOf(view, await shown(view), maxTokens));
    };
  }
  const past = { ...lookUps, history: source.history, changed: searched, masker };
  let hints: readonly Hint[] = [];
  const resolver = createResolver(
    codebase.repository,
    changed.map(({ oldPath }) => oldPath),
  );
  const { prepare, related } = relatedCode(codebase, resolver, open, shownIn);

  return {
    ...teamRules(guardSnapshot(source.rules, access), settings, masker, notify, changedCode),
    canLookUp,
    maySend,
    view,
    async parsesCleanly(file): Promise<boolean> {
      if (levelOf(file) !== 'repo' || !maySend(file)) return false;
      return (await sideOf(file, 'new', open)?.parsesCleanly()) ?? false;
    },
    excerpts: excerptsShowing(shownIn),
    hunks: excerptsShowing(async () => []),
    async wholeFile(view, maxTokens): Promise<Excerpt | null> {
      if (!canLookUp || sendable([view]).length === 0 || !view.newLines) return null;
      const [whole, more] = excerptsOf(view, [{ startLine: 1, endLine: view.newLines.length }], maxTokens);
      return whole && !more ? whole : null;
    },
    async prepare(all): Promise<void> {
      if (!canLookUp) return;
      const paths = new Set(all.map(({ file }) => file.path));
      [hints] = await Promise.all([findHints(paths, past), prepare(sendable(all))]);
    },
    undoneCommits: (pieces) => describeHints(hintsIn(pieces, hints), past),
    related: async (shard, maxTokens) => (canLookUp ? related(sendable(shard), maxTokens) : ''),
    async lookUp(lookups, maxTokens, prompt = ''): Promise<string> {
      if (!canLookUp) return 'Look-ups are not available in this review.';
      const changedPaths = changed.map(({ path }) => path);
      return lookUp(lookups, maxTokens, {
        codebase,
        changedFiles,
        changeTo,
        resolver,
        isInPrompt: rowsInPrompt(prompt),
        past,
        changedPaths,
      });
    },
    async describeRoots(): Promise<string> {
      const roots = canLookUp ? await codebase.roots() : [];
      const text = roots.length > 0 ? describeRoots(roots, await importStatements(changedFiles())) : '';
      return text && asData('other code that look-ups can read', text);
    },
    async lines(path): Promise<readonly string[] | null> {
      const file = changedAt(path);
      if (file && levelOf(file) === 'diff') return null;
      if (file) return file.kind === 'text' && file.new ? (await view(file)).newLines : null;
      const inside = canLookUp ? pathInside(path) : null;
      const [found] = inside ? await (await codebase.treeOf(inside)).read([inside]) : [];
      return (await found?.shown())?.lines ?? null;
    },
    notices: () => [...notices.values()],
  };
}
