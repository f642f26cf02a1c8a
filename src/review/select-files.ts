import { posix } from 'node:path';
import { pathMatcher } from '../config/globs.ts';
import { shownChanges } from '../context/excerpts.ts';
import { CODE_IN_PICTURE, hasSmallEdit, isMachineMade, isMinified, MIN_MINIFIED_CHARACTERS } from '../core/blobs.ts';
import { type Change, type ChangedFile, changedLines, countChangedLines } from '../core/change.ts';
import { groupBy, sumBy } from '../core/collections.ts';
import {
  beginningOf,
  isMisencodedText,
  isPointer,
  isText,
  isTransportStream,
  saysGenerated,
} from '../core/file-content.ts';
import { readNotebook, startsLikeNotebook } from '../core/notebook.ts';
import {
  hasBinaryName,
  hasDataName,
  hasMinifiedName,
  hasSourceName,
  hasTextName,
  isLockFile,
  isNotebookPath,
  isVendoredPath,
} from '../core/path-kinds.ts';
import type { FileReport, SkipReason } from '../core/report.ts';
import { isOutsidePath, type PathAttribute } from '../core/snapshot.ts';
import { decodeFile, splitLines } from '../core/text.ts';
import type { ReviewSession } from './session.ts';

export interface FileSelection {
  /** What models read: on a later run, only the part of each file that is new. */
  readonly toRead: readonly ChangedFile[];
  /** What checks read, from the whole change: all that is not ignored, whether or not a model sees it. */
  readonly toCheck: readonly ChangedFile[];
  /** Every other file, with the reason. Source that could not be read is `failed`. */
  readonly rest: readonly FileReport[];
}

type FileStatus = Omit<FileReport, 'path'>;
type Attributes = ReadonlyMap<string, PathAttribute>;

export async function selectFiles(
  session: ReviewSession,
  increment: readonly ChangedFile[] | null,
): Promise<FileSelection> {
  const { source, change, settings, context } = session;
  const whole = new Map(change.files.map((file) => [file.path, file]));
  const fresh = new Map((increment ?? change.files).map((file) => [file.path, file]));
  const files = new Map([...fresh, ...whole]);
  const attributes = await source.attributes([
    ...new Set([...whole.values(), ...fresh.values()].flatMap((file) => [file.path, file.oldPath])),
  ]);
  const isIgnored = pathMatcher(settings.ignore);
  const wasOurs = movedOutOfOwnCode([...files.values()], attributes, isIgnored);
  const patched = patchedDependencies([...whole.values()], attributes);

  async function whyLeftOut(file: ChangedFile): Promise<FileStatus | null> {
    if (isIgnored(file.path)) return skipped('ignored');
    const notOurs = wasOurs(file) || patched.has(file) ? null : byPath(file.path, attributes);
    if (notOurs) return skipped(notOurs);
    if (!context.maySend(file)) return skipped('never-send');
    const notWritten = byContent(file, attributes);
    if (notWritten) return skipped(notWritten);
    return whyUnreadable(file) ?? ((await hasCode(file)) ? null : withoutCode(file));
  }
  /** Running a notebook again changes its outputs and none of its cells. */
  const hasCode = async (file: ChangedFile): Promise<boolean> =>
    isNotebookPath(file.path) || startsLikeNotebook(beginningOf(file, 'new'))
      ? shownChanges(await context.view(file)).length > 0
      : file.hunks.length > 0;

  /** A file that the last run left out has not been read at all, so what is new since then is not enough. */
  const wasLeftOut = (since: ChangedFile): boolean =>
    since.kind !== 'text' ||
    saysGenerated(since.oldPath, beginningOf(since, 'old')) ||
    (since.status === 'renamed' && (isIgnored(since.oldPath) || byPath(since.oldPath, attributes) !== null));

  const selection = { toRead: [] as ChangedFile[], toCheck: [] as ChangedFile[], rest: [] as FileReport[] };
  for (const [path, file] of files) {
    if (isOutsidePath(source, path)) {
      selection.rest.push({ path, ...skipped('outside-path') });
      continue;
    }
    const newPart = fresh.get(path);
    const leftOut = await whyLeftOut(file);
    if (leftOut?.reason !== 'ignored' && newPart && whole.has(path)) selection.toCheck.push(file);
    if (leftOut) selection.rest.push({ path, ...leftOut });
    else if (newPart && newPart !== file && wasLeftOut(newPart)) selection.toRead.push(file);
    else if (newPart && (await hasCode(newPart))) selection.toRead.push(newPart);
    else selection.rest.push({ path, status: 'reviewed', reason: 'unchanged' });
  }
  for (const path of change.alreadyInTarget ?? []) {
    if (!files.has(path)) selection.rest.push({ path, ...skipped('already-in-target') });
  }
  return selection;
}

/** The changed files that a model may be shown and comment on: all that were not skipped. */
export function readableFiles({ files }: Change, { rest }: FileSelection): ChangedFile[] {
  const skipped = skippedPaths(rest);
  return files.filter(({ path }) => !skipped.has(path));
}

export function skippedPaths(files: readonly FileReport[]): Set<string> {
  return new Set(files.filter(({ status }) => status === 'skipped').map(({ path }) => path));
}

function skipped(reason: SkipReason): FileStatus {
  return { status: 'skipped', reason };
}

function byPath(path: string, attributes: Attributes): SkipReason | null {
  const attribute = attributes.get(path);
  if (attribute !== undefined) return attribute === 'source' ? null : attribute;
  if (isLockFile(path)) return 'lock-file';
  return isVendoredPath(path) ? 'vendored' : null;
}

/**
 * Tells the files that were moved from our own code to a vendored or generated path. Git sees no rename in one that was
 * mostly rewritten, so a deleted file of the same name counts too.
 */
function movedOutOfOwnCode(
  files: readonly ChangedFile[],
  attributes: Attributes,
  isIgnored: (path: string) => boolean,
): (file: ChangedFile) => boolean {
  const isOwn = (path: string): boolean => byPath(path, attributes) === null && !isIgnored(path);
  const deleted = files.filter(({ status, path }) => status === 'deleted' && isOwn(path));
  const names = new Set(deleted.map(({ path }) => posix.basename(path)));
  const namesakes = groupBy(
    files.filter(({ status }) => status === 'added'),
    ({ path }) => posix.basename(path),
  );
  // Among the hundred `index.js` of a new dependency, none is the moved one.
  const moved = new Set(
    namesakes.flatMap(([file, other]) => (!other && names.has(posix.basename(file.path)) ? [file] : [])),
  );
  return (file) => moved.has(file) || (file.status === 'renamed' && isOwn(file.oldPath));
}

/** The most lines that someone is likely to change by hand in a tool's files. */
const MAX_HAND_EDITED_LINES = 200;

/** The vendored files that someone patched: a few lines changed, without the lock file that a package manager writes. */
function patchedDependencies(files: readonly ChangedFile[], attributes: Attributes): Set<ChangedFile> {
  const isRecord = (path: string): boolean =>
    isLockFile(path) || /^vendor\/(?:modules\.txt|composer\/installed\.json)$/.test(path);
  const vendored = files.filter(({ path }) => isVendoredPath(path) && !attributes.has(path));
  if (files.some(({ path }) => isRecord(path)) || sumBy(vendored, countChangedLines) > MAX_HAND_EDITED_LINES)
    return new Set();
  return new Set(vendored.filter(({ status, kind }) => status === 'modified' && kind === 'text'));
}

function byContent(file: ChangedFile, attributes: Attributes): SkipReason | null {
  if (file.kind === 'symlink' || file.kind === 'submodule' || file.kind === 'encrypted') return null;
  if (isPointer(file)) return 'pointer';
  if (attributes.get(file.path) === 'source') return null;
  // The old side must say so too, or a pull request could hide any file by adding the line.
  const sides = (['old', 'new'] as const).filter((side) => file[side] !== null);
  if (sides.length > 0 && sides.every((side) => saysGenerated(file.path, beginningOf(file, side)))) return 'generated';
  return isAllMinified(file) ? 'minified' : null;
}

/** The shortest line that counts as minified, by what the file's name says. A name alone proves nothing. */
const MIN_MINIFIED_LINE = { namedSo: 100, scriptOrStyle: 1000 };
const MIN_STATEMENTS = 50;
const BANNER = /^\s*(?:\/\/.*|\/\*(?:(?!\*\/).)*(?:\*\/)?|\*(?:\s[^;{]*|\/)?)?\s*$/;
const SOURCE_MAP = /^(?:\)\]\}'\n)?\{\s*"version": ?3,\s*"(?:file|sources|sourceRoot|names|mappings|sections)"/;

/** Whether the file is minified and the change neither adds a line that someone wrote nor touches one up. */
function isAllMinified(file: ChangedFile): boolean {
  const side = file.new ? 'new' : 'old';
  const beginning = beginningOf(file, side);
  if (file.path.endsWith('.map') && SOURCE_MAP.test(beginning)) return true;
  // No other language has minifiers, so there a long line is only a part to leave out.
  if (!/\.(?:[cm]?js|css|html?)$/.test(file.path) && !hasDataName(file.path)) return false;
  if (file.kind === 'too-large' && beginning === '') return hasMinifiedName(file.path);
  const isScriptOrStyle = /\.(?:[cm]?js|css|svg)$/.test(file.path);
  const usual = isScriptOrStyle ? MIN_MINIFIED_LINE.scriptOrStyle : MIN_MINIFIED_CHARACTERS;
  const least = hasMinifiedName(file.path) ? MIN_MINIFIED_LINE.namedSo : usual;
  // A bundle may be full of spaced strings, and a drawing has few commas, so density alone would miss them.
  const isKnownKind = (line: string): boolean =>
    file.path.endsWith('.svg')
      ? line.length >= least && /^<(?:svg|\?xml)/.test(line) && !CODE_IN_PICTURE.test(line.slice(2))
      : hasMinifiedName(file.path) && line.length >= MIN_MINIFIED_CHARACTERS && line.split(';').length > MIN_STATEMENTS;
  // Of a file past the size limit, only the start of a line is at hand.
  const isDense = hasMinifiedName(file.path) || file.kind === 'too-large' ? isMinified : isMachineMade;
  const isMachineLine = (line: string): boolean => !line.includes('\r') && (isDense(line, least) || isKnownKind(line));
  const changed = file.kind === 'too-large' ? splitLines(beginning) : changedLines(file, side).map(({ text }) => text);
  if (!changed.some(isMachineLine)) return false;
  if (!changed.every((line) => isMachineLine(line) || (line.length < least * 10 && BANNER.test(line)))) return false;
  if (isTouchedUp(file, changed.filter(isMachineLine))) return false;
  const bytes = file[side]?.bytes;
  const lines = bytes ? splitLines(decodeFile(bytes, 'utf-8')) : changed;
  const written = lines.filter((line) => !isMachineLine(line) && !BANNER.test(line.slice(0, least)));
  return (
    written.length === 0 ||
    (hasMinifiedName(file.path) && sumBy(written, (line) => line.length) < (bytes?.length ?? 0) / 2)
  );
}

/** Whether a minified file gains a short line, or one of its lines changes in a few places. */
function isTouchedUp(file: ChangedFile, added: readonly string[]): boolean {
  if (file.kind !== 'text' || !file.old || !file.new) return false;
  const removed = changedLines(file, 'old').map(({ text }) => text);
  return sumBy(added, ({ length }) => length) < MIN_MINIFIED_CHARACTERS || hasSmallEdit(added, removed);
}

function whyUnreadable(file: ChangedFile): FileStatus | null {
  const { kind } = file;
  if (kind === 'text') return null;
  const blobId = file.new?.blobId;
  const hasNewContent = file.new !== null && (!blobId || blobId !== file.old?.blobId);
  if (kind === 'binary' && hasNewContent && shouldBeText(file)) return { status: 'failed', reason: 'unreadable' };
  if (kind === 'too-large' && hasNewContent && !isBulkData(file)) return { status: 'failed', reason: 'too-large' };
  if (kind === 'encrypted' && file.isGuess && hasNewContent && !isBulkData(file))
    return { status: 'failed', reason: 'encrypted' };
  return skipped(kind);
}

function isSource(file: ChangedFile): boolean {
  return hasSourceName(file.path) || beginningOf(file, 'new').startsWith('#!');
}

/** Whether a file that is no text is likely someone's writing, by its name, its bytes or what it was before. */
function shouldBeText(file: ChangedFile): boolean {
  if (isSource(file)) return !isTransportStream(file);
  if (hasBinaryName(file.path)) return false;
  const [before, after] = [file.old?.bytes ?? file.old?.beginning, file.new?.bytes ?? file.new?.beginning];
  const wasText = before?.length && isText(file.oldPath, before, 'utf-8') && !isPointer(file, 'old');
  return Boolean(wasText) || (after ? isMisencodedText(after) : hasTextName(file.path));
}

/** Whether a file is data that can be passed over. JSON, XML or prose with a few changed lines was edited by hand. */
function isBulkData(file: ChangedFile): boolean {
  const changed = [...changedLines(file, 'old'), ...changedLines(file, 'new')];
  const isFew =
    changed.length <= MAX_HAND_EDITED_LINES && changed.every(({ text }) => text.length < MIN_MINIFIED_CHARACTERS);
  const isEdited = file.status !== 'added' && changed.length > 0 && isFew && hasTextName(file.path);
  return !isSource(file) && !isEdited && (hasDataName(file.path) || hasBinaryName(file.path));
}

/** The status of a file that shows no changed code. A broken or partly shown notebook fails, as it may hide cells. */
function withoutCode(file: ChangedFile): FileStatus {
  const bytes = file.new?.bytes;
  if (file.hunks.length === 0 || !file.new) return skipped('no-text-change');
  const lines = file.hunks.flatMap((hunk) => hunk.lines);
  const notebook = readNotebook(bytes ? splitLines(decodeFile(bytes, 'utf-8')) : lines.map(({ text }) => text));
  const isSure = bytes ? notebook.isValid : [...notebook.unclear].every((index) => lines[index]?.kind === 'context');
  return isSure ? skipped('no-text-change') : { status: 'failed', reason: 'unreadable' };
}
