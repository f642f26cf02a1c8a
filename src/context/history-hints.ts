import { type ChangedFile, changedLines, contains, type DiffLine, type Hunk, hunkAt } from '../core/change.ts';
import { groupBy, sumBy } from '../core/collections.ts';
import { holdsCode } from '../core/file-content.ts';
import type { HistoryEffort, HistoryReader, PastCommit, Revision } from '../core/history.ts';
import { isDocumentPath, isNotebookPath, isTestPath } from '../core/path-kinds.ts';
import { asData, decodeFile, estimateTokens, shorten, splitLines } from '../core/text.ts';
import { kindOfCommit, subjectOf } from '../git/commit-intent.ts';
import type { Excerpt } from './excerpts.ts';
import type { FileView } from './file-view.ts';
import { type HistoryAccess, isEncrypted, noteCut } from './history.ts';
import { describeCommit } from './history-commits.ts';
import { type Edit, editsOf } from './history-edits.ts';
import { LineTrace, pairsOf } from './history-trace.ts';
import { formatPath } from './numbered-lines.ts';

/** A place where the change undoes a fix or a revert. */
export interface Hint {
  readonly kind: 'brings-back' | 'removes';
  readonly commit: PastCommit;
  readonly file: ChangedFile;
  /** The place after the change. */
  readonly line: number;
  /** The added or removed lines that show it. */
  readonly lines: readonly DiffLine[];
}

/** A revision with its comparisons, one for each parent. */
interface Compared {
  readonly revision: Revision;
  readonly diffs: ReadonlyArray<readonly Hunk[]>;
}

/** The revisions of one file that are worth comparing. */
interface Wanted {
  /** The fixes and reverts among them. */
  readonly telling: ReadonlySet<Revision>;
  /** Those through which removed lines are followed. */
  readonly traced: readonly Revision[];
  readonly reverts: readonly Revision[];
}

/** The lines of code that the whole change adds and removes, by which moved code is known. */
interface Moves {
  readonly added: ReadonlySet<string>;
  readonly removed: ReadonlySet<string>;
}

const EFFORT: HistoryEffort = { commits: 1000, seconds: 10, budgetShare: 0.1 };
const MAX_FILES = 40;
const MAX_LOGGED_COMMITS = 500;
/** The versions that are compared, in all and for one file. */
const MAX_VERSIONS = 400;
const MAX_VERSIONS_A_FILE = 40;
/** A commit that adds more lines of code to a file is a rewrite, and is undone only if most of them go. */
const MAX_FIX_LINES = 30;
/** A subject that recurs this often in a file is a routine, such as taking back a release's version number. */
const MIN_ROUTINE_COMMITS = 3;
/** Less code than this, without its white space, comes back by chance. */
const MIN_CHARACTERS = 20;
/** Fewer lines than this come back by chance too, if they are under a tenth of what a file gains. */
const MIN_LINES_AMONG_MANY = 5;

/** Finds where the change brings back what a revert took out, or takes out what a fix or a revert put in. */
export async function findHints(paths: ReadonlySet<string>, access: HistoryAccess): Promise<Hint[]> {
  const files = access.changed.filter((file) => paths.has(file.path) && mayUndo(file)).slice(0, MAX_FILES);
  if (!access.history || files.length === 0) return [];
  const reader = await access.history.reader(EFFORT);
  const { revisions, cut } = await reader.log([...new Set(files.map(({ oldPath }) => oldPath))], MAX_LOGGED_COMMITS);
  noteCut(cut, access);
  const depth = Math.min(MAX_VERSIONS_A_FILE, Math.floor(MAX_VERSIONS / files.length));
  const wanted = files.map((file) => ({ file, ...revisionsToRead(file, revisions, depth) }));
  const compared = await compareAll(
    new Set(wanted.flatMap(({ traced, reverts }) => [...traced, ...reverts])),
    reader,
    access,
  );

  const codeOn = (side: 'new' | 'old'): Set<string> =>
    new Set(access.changed.flatMap((file) => codeOf(changedLines(file, side))));
  const moves = { added: codeOn('new'), removed: codeOn('old') };
  const hints = wanted.flatMap(({ file, ...own }) => [
    ...own.reverts.flatMap((revert) => broughtBack(file, compared.get(revert), moves, access) ?? []),
    ...takenOut(file, own, compared, moves),
  ]);
  // Of several commits about one place, the latest says why the code is as it is.
  const latest = groupBy(hints, ({ file, line }) => `${line} ${file.path}`).map(([hint]) => hint);
  return latest.toSorted((a, b) => Number(a.kind === 'removes') - Number(b.kind === 'removes'));
}

function mayUndo(file: ChangedFile): boolean {
  const { kind, status, path } = file;
  if (kind !== 'text' || status === 'deleted' || isEncrypted(file.old?.bytes) || isEncrypted(file.new?.bytes))
    return false;
  return ![isTestPath, isDocumentPath, isNotebookPath].some((is) => is(path)) && file.hunks.length > 0;
}

/** Messages are read first, so that no version is fetched or compared unless a fix or a revert lies behind it. */
function revisionsToRead(file: ChangedFile, all: readonly Revision[], depth: number): Wanted {
  const own = all.filter(({ path }) => path === file.oldPath);
  // A patch may be committed already, and then its own commit and later ones come first.
  const first = own.findIndex(({ blob }) => blob === (file.old?.blobId ?? null));
  const past = first < 0 ? [] : own.slice(first);
  const telling = new Set(
    groupBy(past, ({ commit }) => subjectOf(commit.message))
      .flatMap((alike) => (alike.length < MIN_ROUTINE_COMMITS ? alike : []))
      .filter(({ commit, parents }) => parents.length === 1 && kindOfCommit(commit.message) !== null),
  );
  const isRevert = (revision: Revision): boolean =>
    telling.has(revision) && kindOfCommit(revision.commit.message) === 'revert';
  const recent = codeOf(changedLines(file, 'old')).length > 0 ? past.slice(0, depth) : [];
  return {
    telling,
    traced: recent.slice(0, recent.findLastIndex((revision) => telling.has(revision)) + 1),
    reverts: past.filter(isRevert).slice(0, depth),
  };
}

async function compareAll(
  revisions: ReadonlySet<Revision>,
  reader: HistoryReader,
  access: HistoryAccess,
): Promise<Map<Revision, Compared>> {
  const results = revisions.size > 0 ? await reader.compare([...revisions].flatMap(pairsOf)) : [];
  const compared = new Map<Revision, Compared>();
  for (const revision of revisions) {
    const diffs = results.splice(0, pairsOf(revision).length);
    noteCut(diffs.find((diff) => typeof diff === 'string') ?? null, access);
    if (diffs.every((diff) => typeof diff !== 'string')) compared.set(revision, { revision, diffs });
  }
  return compared;
}

/** The hint that the change adds most of what a revert removed from this file, and what has been gone since. */
function broughtBack(
  file: ChangedFile,
  revert: Compared | undefined,
  moves: Moves,
  access: HistoryAccess,
): Hint | null {
  if (!revert) return null;
  const before = file.old?.bytes ? splitLines(decodeFile(file.old.bytes, access.encodingOf(file.oldPath))) : [];
  const present = new Set([...before.map(squeeze), ...moves.removed]);
  const gone = new Set(codeOf(linesOf(revert.diffs[0] ?? [], 'removed')).filter((code) => !present.has(code)));
  const lines = changedLines(file, 'new').filter(({ text }) => gone.has(squeeze(text)));
  const back = [...new Set(codeOf(lines))];
  const isIncidental =
    back.length < MIN_LINES_AMONG_MANY && back.length * 10 < codeOf(changedLines(file, 'new')).length;
  if (back.length * 2 < gone.size || !isTelling(back) || isIncidental) return null;
  return { kind: 'brings-back', commit: revert.revision.commit, file, line: lines[0]?.newLine ?? 1, lines };
}

/** The hints that the change removes lines which a fix or a revert wrote, and keeps nothing in their place. */
function takenOut(
  file: ChangedFile,
  { traced, telling }: Wanted,
  compared: ReadonlyMap<Revision, Compared>,
  moves: Moves,
): Hint[] {
  const edits = editsOf(file);
  const lost = changedLines(file, 'old').filter(({ text }) => holdsCode(text) && !moves.added.has(squeeze(text)));
  const trace = new LineTrace(
    file.old?.blobId ?? '',
    lost.flatMap(({ oldLine }) => oldLine ?? []),
  );
  const hints: Hint[] = [];
  for (const revision of traced) {
    const { diffs } = compared.get(revision) ?? {};
    if (!diffs) break;
    const wrote = trace.pass(revision, diffs)?.wrote;
    const { commit } = revision;
    if (!wrote?.size || !telling.has(revision)) continue;
    const size = codeOf(linesOf(diffs[0] ?? [], 'added')).length;
    if (size > MAX_FIX_LINES && wrote.size * 2 < size) continue;
    const undone = edits.flatMap((edit) => {
      const lines = edit.removed.filter(({ oldLine }) => wrote.has(oldLine ?? 0));
      const fix = [...new Set(lines.flatMap(({ oldLine }) => wrote.get(oldLine ?? 0) ?? []))];
      return lines.length > 0 && undoes(edit, lines, fix, file, moves) ? [{ line: edit.line, lines }] : [];
    });
    const [first] = undone;
    if (first)
      hints.push({ kind: 'removes', commit, file, line: first.line, lines: undone.flatMap(({ lines }) => lines) });
  }
  return hints;
}

/**
 * Whether an edit undoes a fix's hunks, of which it removes `lines`. Most edits to a fix's lines carry the fix on in
 * other words, or remove it along with the code that it mended, and neither is worth a word.
 */
function undoes(
  edit: Edit,
  lines: readonly DiffLine[],
  fix: readonly Hunk[],
  file: ChangedFile,
  moves: Moves,
): boolean {
  const [faulty, mended] = [linesOf(fix, 'removed'), linesOf(fix, 'added')];
  const kept = new Set(codeOf([...mended, ...edit.removed]));
  const restored = new Set(codeOf(faulty).filter((code) => !kept.has(code)));
  const added = codeOf(edit.added);
  const back = added.filter((code) => restored.has(code));
  if (back.length > 0 && (back.length === added.length || isTelling(back))) return true;

  // Lines that only move or lose their indentation, as when a guard round them goes, count for nothing.
  const isNew = ({ text }: DiffLine): boolean => holdsCode(text) && !moves.removed.has(squeeze(text));
  const isMostlyTheFix = lines.length * 2 > codeOf(edit.removed).filter((code) => !moves.added.has(code)).length;
  if (!isMostlyTheFix || restored.size > 0 || edit.added.some(isNew)) return false;
  const elsewhere = wordsOf(changedLines(file, 'new').filter(isNew));
  const words = [...wordsOf(lines)];
  return words.filter((word) => elsewhere.has(word)).length * 2 < words.length;
}

function isTelling(code: readonly string[]): boolean {
  return sumBy(code, ({ length }) => length) >= MIN_CHARACTERS;
}

function linesOf(hunks: readonly Hunk[], kind: DiffLine['kind']): DiffLine[] {
  return hunks.flatMap(({ lines }) => lines.filter((line) => line.kind === kind));
}

/** The lines that hold code, in a form that layout does not change. */
function codeOf(lines: readonly DiffLine[]): string[] {
  return lines.filter(({ text }) => holdsCode(text)).map(({ text }) => squeeze(text));
}

function squeeze(text: string): string {
  return text.replace(/\s+/g, '');
}

function wordsOf(lines: readonly DiffLine[]): Set<string> {
  return new Set(lines.flatMap(({ text }) => (holdsCode(text) ? (text.match(/[\p{L}\d_]{3,}/gu) ?? []) : [])));
}

const MAX_HINT_TOKENS = 350;
const MAX_PLACES = 3;
const MAX_BODY_CHARACTERS = 240;
const MAX_QUOTE_CHARACTERS = 100;

/** A part of a changed file, as one prompt shows it. */
export interface ShownPiece {
  readonly view: FileView;
  readonly excerpt: Excerpt;
}

/** The hints about these pieces. After a push they hold only what is new, so that no hint is given twice. */
export function hintsIn(pieces: readonly ShownPiece[], hints: readonly Hint[]): Hint[] {
  const shows = ({ view, excerpt }: ShownPiece, line: number): boolean =>
    hunkAt(view.file, 'new', line) !== undefined && excerpt.newRanges.some((range) => contains(range, line));
  return hints.filter(({ file, line }) =>
    pieces.some((piece) => piece.view.file.path === file.path && (shows(piece, line) || shows(piece, line - 1))),
  );
}

/** As many hints as fit, wrapped as data; empty if there are none. */
export async function describeHints(hints: readonly Hint[], access: HistoryAccess): Promise<string> {
  const rows: string[] = [];
  for (const group of groupBy(hints, ({ commit }) => commit.id)) {
    const places = groupBy(group, ({ file }) => file).slice(0, MAX_PLACES);
    const entry = [
      ...(await Promise.all(places.map(([hint]) => describePlace(hint, access)))),
      ...describeCommit(group[0].commit, MAX_BODY_CHARACTERS, access.masker),
    ].join('\n');
    if (rows.length === 0 || estimateTokens([...rows, entry].join('\n\n')) <= MAX_HINT_TOKENS) rows.push(entry);
  }
  return rows.length > 0 ? asData('earlier commits', rows.join('\n\n')) : '';
}

async function describePlace({ kind, file, line, lines }: Hint, { open }: HistoryAccess): Promise<string> {
  const place = `${formatPath(file.path)}, line ${line}`;
  if (kind === 'brings-back') return `${place}: the change brings back code that this commit reverted.`;
  const masked = file.old?.bytes ? await open(file.oldPath, file.old.bytes).lines() : [];
  const quote = shorten(masked[(lines[0]?.oldLine ?? 0) - 1]?.trim() ?? '', MAX_QUOTE_CHARACTERS);
  const more = lines.length > 1 ? ` and ${lines.length - 1} more` : '';
  return `${place}: the change removes the line \`${quote}\`${more}, which this commit added.`;
}
