import { isUtf8 } from 'node:buffer';
import { encodingOf } from '../config/encodings.ts';
import { type ChangedFile, countChangedLines, type DiffLine } from '../core/change.ts';
import { groupBy, sumBy, thoseThatFit } from '../core/collections.ts';
import { isNotebookPath, maxBytesOf } from '../core/path-kinds.ts';
import { placePatch } from './apply-patch.ts';
import { findBulkPaths } from './bulk-files.ts';
import { readChangedFiles } from './changed-files.ts';
import { readHunk } from './hunks.ts';
import {
  type ChangeLimits,
  MAX_CHANGE_BYTES,
  refuseFlood,
  refuseLongPatch,
  refuseTooManyFiles,
  refuseTooManyLines,
  tooLarge,
} from './limits.ts';
import { type Place, readLocalFiles, type Selected } from './local-files.ts';
import { describeChange } from './local-range.ts';
import { isPlainPath } from './names.ts';
import { type FileDiff, parsePatch, refuseBrokenSeries } from './parse-patch.ts';
import { PatchLines } from './patch-lines.ts';
import { squashSeries, trimContext } from './patch-series.ts';
import { compareTrees, joinRenames, type TreeChange } from './tree-changes.ts';

/** Enough for the functions that `git diff -W` shows. */
const MAX_CONTEXT_LINES = 100;

/** With whole files where the patch fits the work tree, and else from its hunks alone. */
export async function selectPatch(bytes: Uint8Array, place: Place): Promise<Selected> {
  const { store, workTree, limits } = place;
  if (bytes.length > MAX_CHANGE_BYTES) throw tooLarge(`${bytes.length} bytes`, String(MAX_CHANGE_BYTES), null);
  refuseLongPatch(bytes, limits);
  const lines = PatchLines.of(bytes);
  const parsed = parsePatch(lines);
  refuseFlood(parsed.files.length, limits);
  const about = { base: null, head: null, ...describeChange('', parsed.messages) };
  const diffs = await withoutEncrypted(parsed.files, place);
  const trees =
    workTree && (await placePatch(store, await workTree.currentTree(), lines.bytes, { ...parsed, files: diffs }));
  if (!trees) {
    refuseBrokenSeries(parsed);
    return { change: { ...about, files: await readFromHunks(diffs, lines, place) }, tree: null };
  }
  const whole = await readLocalFiles(await compareTrees(store, trees.from, trees.to), place);
  const applied = new Set(whole.map(({ path }) => path));
  const rest = squashSeries(diffs.map(({ spans, ...file }) => ({ ...file, hunks: [] }))).filter(
    ({ kind, path }) => (kind === 'binary' || kind === 'encrypted') && !applied.has(path),
  );
  return { change: { ...about, files: [...whole, ...rest] }, tree: trees.to };
}

/** A file that the patch renames stays closed under its new name. */
async function withoutEncrypted(diffs: readonly FileDiff[], { workTree }: Place): Promise<readonly FileDiff[]> {
  if (!workTree) return diffs;
  const closed = await workTree.encryptedInPatch([...new Set(diffs.flatMap(({ path, oldPath }) => [path, oldPath]))]);
  for (const { path, oldPath } of diffs) {
    const certainty = closed.get(oldPath);
    if (certainty) closed.set(path, certainty);
  }
  const filters = await workTree.filters();
  for (const [path, certainty] of closed) if (certainty === 'sure') filters.addEncrypted(path);
  return diffs.map((diff) =>
    closed.has(diff.path)
      ? { ...diff, kind: 'encrypted', isGuess: closed.get(diff.path) === 'guessed', spans: [] }
      : diff,
  );
}

/** Every limit is checked before the hunks that it bounds are loaded. */
async function readFromHunks(all: readonly FileDiff[], lines: PatchLines, place: Place): Promise<ChangedFile[]> {
  const { attributes, limits } = place;
  const sized = all.map((diff) => withinSize(diff, limits));
  const mentions = groupBy(
    sized.flatMap(({ path, oldPath }) => [...new Set([path, oldPath])]),
    (path) => path,
  );
  const repeated = new Set(mentions.flatMap(([path, again]) => (again ? [path] : [])));
  const isAlone = ({ path, oldPath }: FileDiff): boolean => !repeated.has(path) && !repeated.has(oldPath);
  const renamed = await findRenames(sized.filter(isAlone), lines, place);
  const joined = new Set(renamed.flatMap(({ path, oldPath }) => [path, oldPath]));
  const diffs = sized.filter(({ path }) => !joined.has(path));

  const bulk = await findBulkPaths(
    [...diffs, ...renamed].map(({ path }) => path),
    attributes,
    limits,
  );
  const isOwn = ({ path }: { path: string }): boolean => !bulk.has(path);
  // Most lines of a notebook are outputs, which are never sent.
  const counts = ({ path }: { path: string }): boolean => !bulk.has(path) && !isNotebookPath(path);
  const changedLines = ({ spans }: FileDiff): number => sumBy(spans, (span) => span.changedLines);
  // Diffs of one file may cancel out, so they count only once they are squashed.
  const certain = sumBy(diffs.filter(counts).filter(isAlone), changedLines);
  refuseTooManyLines(certain, limits);
  const spare = diffs.filter((diff) => !isOwn(diff));
  const room = new Set(thoseThatFit(spare, limits.maxChangedLines - certain, changedLines));
  // Git writes each file's own bytes into a patch. One that is all UTF-8 was decoded already, or needs no decoding.
  const needsDecoding = limits.encodings.length > 0 && !isUtf8(lines.bytes);
  const loaded = diffs.map((diff) =>
    load(
      isOwn(diff) || room.has(diff) ? diff : asTooLarge(diff),
      lines,
      needsDecoding ? encodingOf(limits, diff.path) : null,
    ),
  );

  const files = [...squashSeries(loaded), ...renamed];
  refuseTooManyFiles(files.filter(isOwn).length, limits);
  refuseTooManyLines(sumBy(files.filter(counts), countChangedLines), limits);
  return files;
}

/** The whole file is not at hand, but it is no smaller than what the hunks show of either side. */
function withinSize(diff: FileDiff, { maxFileBytes }: ChangeLimits): FileDiff {
  const sizes = [sumBy(diff.spans, ({ oldBytes }) => oldBytes), sumBy(diff.spans, ({ newBytes }) => newBytes)];
  return Math.max(...sizes) <= maxBytesOf(diff.path, maxFileBytes) ? diff : asTooLarge(diff);
}

function asTooLarge(diff: FileDiff): FileDiff {
  return diff.spans.length === 0 ? diff : { ...diff, kind: 'too-large', spans: [] };
}

/** Past its rename limit, or when it is not git, the program that made the patch wrote a deletion and an addition. */
async function findRenames(
  diffs: readonly FileDiff[],
  lines: PatchLines,
  { store, attributes, limits }: Place,
): Promise<ChangedFile[]> {
  const whole = diffs.flatMap(({ spans: [span, more], ...file }) =>
    span && !more && file.kind === 'text' && !(file.old && file.new) ? [{ ...file, span }] : [],
  );
  if (!whole.some((file) => file.old) || !whole.some((file) => file.new)) return [];
  const ids = await store.writeAll(whole.map(({ span }) => lines.content(span.start + 1, span.end)));
  const changes = whole.map((file, index): TreeChange => {
    const entry = { mode: (file.old ?? file.new)?.mode === '100755' ? '100755' : '100644', id: ids[index] ?? '' };
    return { path: file.path, oldPath: file.path, old: file.old && entry, new: file.new && entry };
  });
  const renames = (
    await joinRenames(
      store,
      changes.filter(({ path }) => isPlainPath(path)),
    )
  ).filter((file) => file.old && file.new);
  return readChangedFiles(store, renames, attributes, limits);
}

function load({ spans, ...file }: FileDiff, lines: PatchLines, encoding: string | null): ChangedFile {
  const hunks = spans.flatMap(
    ({ start, end }) => readHunk(lines.slice(start, end, encoding ? 'latin1' : 'utf8'), 0).hunk ?? [],
  );
  if (!encoding) return trimContext({ ...file, hunks }, MAX_CONTEXT_LINES);
  const decoder = new TextDecoder(encoding);
  const decode = (line: DiffLine): DiffLine => ({ ...line, text: decoder.decode(Buffer.from(line.text, 'latin1')) });
  const decoded = hunks.map((hunk) => ({ ...hunk, lines: hunk.lines.map(decode) }));
  return trimContext({ ...file, hunks: decoded }, MAX_CONTEXT_LINES);
}
