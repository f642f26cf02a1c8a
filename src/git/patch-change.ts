import { isUtf8 } from 'node:buffer';
import { encodingOf } from '../config/globs.ts';
import { type ChangedFile, countChangedLines, type DiffLine, type Hunk, hunkRange } from '../core/change.ts';
import { groupBy, sumBy, thoseThatFit } from '../core/collections.ts';
import { isNotebookPath, maxBytesOf } from '../core/path-kinds.ts';
import { readHunk } from './blob-diff.ts';
import { readChangedFiles, statusOf } from './changed-files.ts';
import {
  type ChangeLimits,
  findBulkPaths,
  limitsFor,
  MAX_CHANGE_BYTES,
  refuseLongPatch,
  refuseTooManyFiles,
  refuseTooManyLines,
  tooLarge,
} from './limits.ts';
import { type ChangeAndTree, describeChange, type LocalRepository, readLocalFiles } from './local-files.ts';
import { isPlainPath } from './names.ts';
import type { ObjectStore } from './object-store.ts';
import { type FileDiff, type ParsedPatch, PatchLines, parsePatch, refuseBrokenSeries } from './parse-patch.ts';
import { compareTrees, joinRenames, type TreeChange } from './tree-changes.ts';

/** How much context is kept round an edit: enough for the functions that `git diff -W` shows. */
const MAX_CONTEXT_LINES = 100;

/** Reads the change that a patch makes: with whole files where it fits the work tree, and else from its hunks alone. */
export async function readPatchChange(bytes: Uint8Array, repository: LocalRepository): Promise<ChangeAndTree> {
  const { store, workTree, limits } = repository;
  if (bytes.length > MAX_CHANGE_BYTES) throw tooLarge(`${bytes.length} bytes`, String(MAX_CHANGE_BYTES), null);
  refuseLongPatch(bytes, limits);
  const lines = PatchLines.of(bytes);
  const parsed = parsePatch(lines);
  const ownLimits = await limitsFor(parsed.files, limits, repository.settingsFor);
  const about = { base: null, head: null, ...describeChange('', parsed.messages) };
  const diffs = await withoutEncrypted(parsed.files, repository);
  const trees =
    workTree && (await applyPatch(store, await workTree.currentTree(), lines.bytes, { ...parsed, files: diffs }));
  if (!trees) {
    refuseBrokenSeries(parsed);
    return {
      change: { ...about, files: await readFromHunks(diffs, lines, { ...repository, limits: ownLimits }) },
      tree: null,
    };
  }
  const whole = await readLocalFiles(await compareTrees(store, trees.from, trees.to), repository);
  const applied = new Set(whole.map(({ path }) => path));
  const rest = squashSeries(diffs.map(({ spans, ...file }) => ({ ...file, hunks: [] }))).filter(
    ({ kind, path }) => (kind === 'binary' || kind === 'encrypted') && !applied.has(path),
  );
  return { change: { ...about, files: [...whole, ...rest] }, tree: trees.to };
}

/** Drops the hunks of files that git stores encrypted, also under the new name that the patch gives one. */
async function withoutEncrypted(
  diffs: readonly FileDiff[],
  { workTree }: LocalRepository,
): Promise<readonly FileDiff[]> {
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

/** Reads the changed files from the hunks alone. Every limit is checked before the hunks that it bounds are loaded. */
async function readFromHunks(
  all: readonly FileDiff[],
  lines: PatchLines,
  repository: LocalRepository,
): Promise<ChangedFile[]> {
  const { attributes, limits } = repository;
  const sized = all.map((diff) => withinSize(diff, limits));
  const mentions = sized.flatMap(({ path, oldPath }) => [...new Set([path, oldPath])]);
  const repeated = new Set(groupBy(mentions, (path) => path).flatMap(([path, again]) => (again ? [path] : [])));
  const isAlone = ({ path, oldPath }: FileDiff): boolean => !repeated.has(path) && !repeated.has(oldPath);
  const renamed = await renamesInPatch(sized.filter(isAlone), lines, repository);
  const joined = new Set(renamed.flatMap(({ path, oldPath }) => [path, oldPath]));
  const diffs = sized.filter(({ path }) => !joined.has(path));

  const paths = [...diffs, ...renamed].map(({ path }) => path);
  const bulk = await findBulkPaths(paths, attributes, limits);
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
  const loaded = diffs
    .map((diff) => (isOwn(diff) || room.has(diff) ? diff : asTooLarge(diff)))
    .map((diff) => load(diff, lines, needsDecoding ? encodingOf(limits, diff.path) : null));

  const files = [...squashSeries(loaded), ...renamed];
  refuseTooManyFiles(files.filter(isOwn).length, limits);
  refuseTooManyLines(sumBy(files.filter(counts), countChangedLines), limits);
  return files;
}

/** Marks a diff as too large by what its hunks show of either side, since the whole file is no smaller than that. */
function withinSize(diff: FileDiff, { maxFileBytes }: ChangeLimits): FileDiff {
  const sizes = [sumBy(diff.spans, ({ oldBytes }) => oldBytes), sumBy(diff.spans, ({ newBytes }) => newBytes)];
  return Math.max(...sizes) <= maxBytesOf(diff.path, maxFileBytes) ? diff : asTooLarge(diff);
}

function asTooLarge(diff: FileDiff): FileDiff {
  return diff.spans.length === 0 ? diff : { ...diff, kind: 'too-large', spans: [] };
}

/** Finds renames written as a deletion and an addition, as by git past its rename limit, or by other programs. */
async function renamesInPatch(
  diffs: readonly FileDiff[],
  lines: PatchLines,
  { store, attributes, limits }: LocalRepository,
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
  const plain = changes.filter(({ path }) => isPlainPath(path));
  const renames = (await joinRenames(store, plain)).filter((file) => file.old && file.new);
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

/**
 * The trees before and after a patch that is already part of `tree` or applies to it; null if it does neither.
 * Binary and encrypted files are left as they are.
 */
async function applyPatch(
  store: ObjectStore,
  tree: string,
  patch: Uint8Array,
  { files, prefixed }: ParsedPatch,
): Promise<{ from: string; to: string } | null> {
  // Git would put lines that are added with no context at the end of the file.
  if (files.some(({ spans }) => spans.some(({ lacksContext }) => lacksContext))) return null;
  const git = store.withNewIndex();
  await git.run(['read-tree', tree]);
  // A patch seldom carries a binary file's data, and git would refuse the rest along with it.
  const excluded = files
    .filter(({ kind }) => kind === 'binary' || kind === 'encrypted')
    .map(({ path }) => `--exclude=${path.replace(/[\\*?[]/g, '\\$&')}`);
  const apply = async (...flags: string[]): Promise<string | null> => {
    const args = ['apply', '--cached', '--whitespace=nowarn', prefixed ? '-p1' : '-p0', ...excluded, ...flags];
    const { exitCode } = await git.attempt(args, { input: patch });
    return exitCode === 0 ? git.text(['write-tree', '--missing-ok']) : null;
  };
  const before = await apply('--reverse');
  if (before) return { from: before, to: tree };
  const after = await apply();
  return after ? { from: tree, to: after } : null;
}

/** A line that a hunk shows, or a run of unchanged lines that none does. */
type Segment = Pick<DiffLine, 'kind' | 'text'> | { readonly kind: 'gap'; readonly length: number };

/** The kinds of diff that leave a file's lines unknown for the whole series. */
const UNREAD_KINDS = ['encrypted', 'binary', 'too-large'] as const;

/** Folds successive patches to one file into one, as if the series had been squashed. */
function squashSeries(patches: readonly ChangedFile[]): ChangedFile[] {
  const files = new Map<string, ChangedFile>();
  for (const later of patches) {
    const earlier = files.get(later.oldPath);
    files.delete(later.oldPath);
    const file = earlier ? squash(earlier, later) : later;
    if (file.old || file.new) files.set(file.path, file);
  }
  return [...files.values()];
}

/** Cuts long context. A patch from `-U9999` shows whole files, and would cost as if every line were new. */
function trimContext(file: ChangedFile, maxLines: number): ChangedFile {
  if (file.hunks.every(({ lines }) => lines.length <= maxLines)) return file;
  const segments = toSegments(file);
  const isNear = segments.map(() => false);
  for (const [at, { kind }] of segments.entries()) {
    if (kind === 'added' || kind === 'removed') isNear.fill(true, Math.max(at - maxLines, 0), at + maxLines + 1);
  }
  const trimmed = segments.map(
    (segment, at): Segment => (segment.kind === 'gap' || isNear[at] ? segment : { kind: 'gap', length: 1 }),
  );
  return { ...file, hunks: toHunks(trimmed) };
}

function squash(earlier: ChangedFile, later: ChangedFile): ChangedFile {
  const sides = {
    path: later.path,
    oldPath: earlier.old ? earlier.oldPath : later.path,
    old: earlier.old,
    new: later.new,
  };
  const unread = UNREAD_KINDS.find((kind) => kind === earlier.kind || kind === later.kind);
  const hunks = unread ? [] : toHunks(compose(toSegments(earlier), toSegments(later)));
  return {
    ...sides,
    kind: unread ?? later.kind,
    isGuess: earlier.isGuess || later.isGuess,
    status: statusOf(sides),
    hunks,
  };
}

function toSegments({ hunks }: ChangedFile): Segment[] {
  let lastLine = 0;
  const segments = hunks.flatMap((hunk): Segment[] => {
    const { startLine, endLine } = hunkRange(hunk, 'old');
    const length = startLine - 1 - lastLine;
    lastLine = endLine;
    return length > 0 ? [{ kind: 'gap', length }, ...hunk.lines] : [...hunk.lines];
  });
  return [...segments, { kind: 'gap', length: Number.POSITIVE_INFINITY }];
}

/** Walks the new side of `earlier` and the old side of `later` together: they are the same file. */
function compose(earlier: readonly Segment[], later: readonly Segment[]): Segment[] {
  const [firsts, seconds] = [earlier.toReversed(), later.toReversed()];
  const segments: Segment[] = [];
  for (let [a, b] = [firsts.at(-1), seconds.at(-1)]; a && b; [a, b] = [firsts.at(-1), seconds.at(-1)]) {
    if (a.kind === 'removed') segments.push(...firsts.splice(-1));
    else if (b.kind === 'added') segments.push(...seconds.splice(-1));
    else {
      const length = Math.min(lengthOf(a), lengthOf(b));
      consume(firsts, length);
      consume(seconds, length);
      if (b.kind === 'gap') segments.push(a.kind === 'gap' ? { kind: 'gap', length } : a);
      else if (a.kind !== 'added') segments.push(b);
      else if (b.kind === 'context') segments.push(a);
    }
  }
  return segments;
}

function lengthOf(segment: Segment): number {
  return segment.kind === 'gap' ? segment.length : 1;
}

function consume(stack: Segment[], length: number): void {
  const segment = stack.pop();
  if (segment && lengthOf(segment) > length) stack.push({ kind: 'gap', length: lengthOf(segment) - length });
}

function toHunks(segments: readonly Segment[]): Hunk[] {
  const hunks: Hunk[] = [];
  let lines: DiffLine[] = [];
  let [oldLine, newLine] = [0, 0];
  for (const segment of segments) {
    if (segment.kind !== 'gap') {
      const { kind, text } = segment;
      lines.push({
        kind,
        text,
        oldLine: kind === 'added' ? null : ++oldLine,
        newLine: kind === 'removed' ? null : ++newLine,
      });
      continue;
    }
    const oldCount = lines.filter(({ kind }) => kind !== 'added').length;
    const newCount = lines.filter(({ kind }) => kind !== 'removed').length;
    const [oldStart, newStart] = [oldLine - Math.max(oldCount - 1, 0), newLine - Math.max(newCount - 1, 0)];
    if (lines.some(({ kind }) => kind !== 'context')) hunks.push({ oldStart, oldCount, newStart, newCount, lines });
    lines = [];
    oldLine += segment.length;
    newLine += segment.length;
  }
  return hunks;
}
