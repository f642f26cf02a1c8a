import { LEFT_OUT_LINE } from '../core/blobs.ts';
import { type ChangedFile, contains, type Hunk, hunkRange, type LineRange, linePosition } from '../core/change.ts';
import { isText } from '../core/file-content.ts';
import type { CommitHistory, HistoryCut, HistoryEffort, HistoryReader, Revision } from '../core/history.ts';
import type { Notice } from '../core/report.ts';
import { shorten } from '../core/text.ts';
import { isCiphertext, isSops } from '../git/ciphertext.ts';
import type { Masker } from '../secrets/masker.ts';
import type { GuardedTree } from './codebase.ts';
import { describeCommit } from './history-commits.ts';
import { editsOf } from './history-edits.ts';
import { LineTrace, pairsOf, type Touch } from './history-trace.ts';
import { formatPath } from './numbered-lines.ts';
import { lineNumbersIn } from './ranges.ts';
import type { OpenFile } from './source-file.ts';

/** What reading history needs in order to refuse, decode and mask what it finds. */
export interface HistoryAccess {
  /** Null for a patch outside a repository, and before a repository's first commit. */
  readonly history: CommitHistory | null;
  /** The changed files that may be sent, unmasked. */
  readonly changed: readonly ChangedFile[];
  readonly masker: Masker;
  readonly open: OpenFile;
  isClosed(path: string): boolean;
  encodingOf(path: string): string;
  notify(notice: Notice): void;
}

interface HistoryRequest {
  readonly tree: GuardedTree;
  readonly path: string;
  readonly startLine?: number | null;
  readonly endLine?: number | null;
}

/** The lines to trace, as they were before the change. */
interface Start {
  readonly path: string;
  readonly blob: string;
  readonly lines: readonly number[];
  readonly remarks: readonly string[];
}

/** A commit on the lines, with the versions that it lies between. */
interface Step {
  readonly revision: Revision;
  readonly oldPath: string;
  /** Null if it only renamed their file. */
  readonly touch: Touch | null;
}

/** Why a trace ended before the lines' beginning. */
type Ending = HistoryCut | 'more' | 'withheld' | 'uncommitted';

/** The commits that were found, as a model reads them. */
interface Account {
  readonly rows: readonly string[];
  readonly ending: Ending | null;
}

/** Recent history comes first: it often holds the answer, and is some answer when older history comes too slowly. */
const RECENT: HistoryEffort = { commits: 1000, seconds: 15, budgetShare: 0.5 };
const DISTANT: HistoryEffort = { commits: 16_000, seconds: 20, budgetShare: 0.5 };
const MAX_COMMITS_SHOWN = 5;
const MAX_REVISIONS = 400;
/** Versions are fetched and compared this many at a time, as the first few often hold the answer. */
const REVISIONS_AT_ONCE = 50;
const MAX_RENAMES = 8;
const MAX_BODY_CHARACTERS = 600;
const MAX_ROWS_A_SIDE = 6;
const MAX_ROW_CHARACTERS = 200;

const UNREADABLE = 'Cannot be read: it is missing, binary, too large or withheld from the review.';
const UNKNOWN = 'so earlier commits on these lines are unknown]';
const ENDINGS: Record<Ending, string> = {
  more: '[cut: there may be earlier commits; ask for fewer lines to see further back]',
  shallow: `[cut: this clone is shallow, ${UNKNOWN}`,
  depth: `[cut: history was read only so far back, ${UNKNOWN}`,
  time: `[cut: the time for reading history ran out, ${UNKNOWN}`,
  budget: `[cut: the fetch budget allows no more history, ${UNKNOWN}`,
  unavailable: `[cut: older history could not be fetched or read, ${UNKNOWN}`,
  withheld: `[cut: older versions are withheld from the review, ${UNKNOWN}`,
  uncommitted: `[cut: this version of the file is in no commit, ${UNKNOWN}`,
};

/** Answers `history` look-ups: the last commits on some lines before the change. They share their time. */
export async function serveHistory<Request extends HistoryRequest>(
  requests: readonly Request[],
  access: HistoryAccess,
): Promise<Map<Request, string[]>> {
  const answers = new Map<Request, string[]>();
  const starts = new Map<Request, Start>();
  for (const request of requests) {
    const start = await startOf(request, access);
    if (typeof start === 'string') answers.set(request, [start]);
    else starts.set(request, start);
  }
  const best = new Map<Request, Account>();
  for (const effort of [RECENT, DISTANT]) {
    const open = [...starts].filter(([request]) => !best.has(request) || best.get(request)?.ending === 'depth');
    const reader = open.length > 0 && (await access.history?.reader(effort));
    if (!reader) break;
    for (const [request, start] of open) {
      const found = await accountOf(start, reader, access);
      const { rows } = best.get(request) ?? found;
      best.set(request, rows.length > found.rows.length ? { ...found, rows } : found);
    }
  }
  for (const [request, { rows, ending }] of best) {
    answers.set(request, [...rows, ending ? ENDINGS[ending] : 'There are no earlier commits on these lines.']);
    noteCut(ending, access);
  }
  return answers;
}

/** Tells the report when history could not be had. That it is read only so far back is no news. */
export function noteCut(ending: Ending | null, { notify }: HistoryAccess): void {
  if (ending === 'shallow' || ending === 'time' || ending === 'budget' || ending === 'unavailable') {
    notify({ kind: 'partial-history', detail: '' });
  }
}

/** Whether a version is stored encrypted. Its history is closed, since it may hold the same secrets in the clear. */
export function isEncrypted(bytes: Uint8Array | null | undefined): boolean {
  return Boolean(bytes && (isCiphertext(bytes) || isSops(bytes)));
}

async function startOf(request: HistoryRequest, access: HistoryAccess): Promise<Start | string> {
  const { tree, path } = request;
  const { history } = access;
  if (!path) return 'A `history` needs a `path`.';
  if (tree.mount) return 'No history is at hand for a link, a submodule or a package.';
  if (!history) return 'No history is at hand: the change has no commits before it.';
  const change = access.changed.find((file) => file.path === path);
  if (change && (change.kind !== 'text' || isEncrypted(change.old?.bytes))) return UNREADABLE;
  const removed = change?.status === 'deleted' ? change.old?.bytes : null;
  const [file] = removed ? [access.open(path, removed)] : await tree.read([path]);
  if (!file || isEncrypted(Buffer.from(file.unmaskedText()))) return UNREADABLE;
  if (change?.status === 'added') return 'The change adds this file, so it has no history.';

  const { length } = await file.lines();
  const startLine = Math.max(1, Math.trunc(request.startLine ?? 1));
  const wantedEnd = request.endLine && request.endLine >= startLine ? Math.trunc(request.endLine) : length;
  if (startLine > length) return `The file has ${length} lines.`;
  const range = { startLine, endLine: Math.min(wantedEnd, length) };
  const blob = change ? change.old?.blobId : await history.blobOf(path);
  if (!blob) return UNREADABLE;
  if (!change || removed) return { path, blob, lines: lineNumbersIn(range), remarks: [] };

  const lines = linesBefore(change, range);
  if (lines.length > 0) return { path: change.oldPath, blob, lines, remarks: [] };
  const edit = editsOf(change).find(({ added }) => added.some(({ newLine }) => newLine === startLine));
  const around = linesBefore(change, {
    startLine: Math.max((edit?.line ?? startLine) - 1, 1),
    endLine: Math.min((edit?.line ?? startLine) + (edit?.added.length ?? 0), length),
  });
  const remarks = ['The change adds these lines. This is the history of the lines on either side of them.'];
  return { path: change.oldPath, blob, lines: around, remarks };
}

/** A range's lines before the change: those that it keeps, and those that it removes or replaces there. */
function linesBefore(file: ChangedFile, range: LineRange): number[] {
  const kept = lineNumbersIn(range).flatMap((line) => linePosition(file, 'new', line).oldLine ?? []);
  const removed = editsOf(file)
    .filter(({ line, added }) =>
      added.length > 0
        ? added.some(({ newLine }) => contains(range, newLine ?? 0))
        : contains(range, line) || contains(range, line - 1),
    )
    .flatMap((edit) => edit.removed.flatMap(({ oldLine }) => oldLine ?? []));
  return [...kept, ...removed];
}

async function accountOf(start: Start, reader: HistoryReader, access: HistoryAccess): Promise<Account> {
  const rows = [...start.remarks];
  let shown = 0;
  for await (const step of stepsBack(start, reader, access)) {
    if (typeof step === 'string') return { rows, ending: step };
    const edit = await describeEdit(step, reader, access);
    if (!edit) return { rows, ending: 'withheld' };
    rows.push(...describeCommit(step.revision.commit, step.touch ? MAX_BODY_CHARACTERS : 0, access.masker), ...edit);
    if (step.touch && ++shown === MAX_COMMITS_SHOWN) return { rows, ending: 'more' };
  }
  return { rows, ending: null };
}

/** The commits that touched the lines or renamed their file, newest first; last, why there may be more. */
async function* stepsBack(start: Start, reader: HistoryReader, access: HistoryAccess): AsyncGenerator<Step | Ending> {
  const trace = new LineTrace(start.blob, start.lines);
  const names: Array<{ path: string; commit?: string }> = [{ path: start.path }];
  let ending: Ending | null = null;
  for (const { path, commit } of names) {
    const { revisions, cut } = await reader.log([path], MAX_REVISIONS, commit);
    ending = cut ?? ending;
    const compared = comparer(revisions, reader);
    for (const [index, listed] of revisions.entries()) {
      if (trace.isDone) return;
      if (!trace.awaits(listed)) continue;
      const earlier = listed.parents.length === 0 ? await reader.earlierName(listed) : null;
      if (typeof earlier === 'string') return yield earlier;
      if (earlier && access.isClosed(earlier.path)) return yield 'withheld';
      if (earlier && names.push(earlier) > MAX_RENAMES) return yield 'depth';

      const revision = earlier ? { ...listed, parents: [earlier.blob] } : listed;
      const diffs = earlier ? await reader.compare(pairsOf(revision)) : await compared(index);
      const failure = diffs.find((diff) => typeof diff === 'string');
      if (failure) return yield failure;
      const touch = trace.pass(
        revision,
        diffs.filter((diff) => typeof diff !== 'string'),
      );
      if (touch || earlier) yield { revision, oldPath: earlier?.path ?? path, touch };
    }
  }
  if (!trace.isDone) yield ending ?? 'uncommitted';
}

/** Gives a revision's comparisons by its index, and makes those of the next ones in the same batch. */
function comparer(
  revisions: readonly Revision[],
  reader: HistoryReader,
): (index: number) => ReturnType<HistoryReader['compare']> {
  const known = new Map<number, Array<readonly Hunk[] | HistoryCut>>();
  return async (index) => {
    if (!known.has(index)) {
      const batch = revisions.slice(index, index + REVISIONS_AT_ONCE).map(pairsOf);
      const diffs = await reader.compare(batch.flat());
      for (const [offset, pairs] of batch.entries()) known.set(index + offset, diffs.splice(0, pairs.length));
    }
    return known.get(index) ?? [];
  };
}

/** What a commit did to the lines, from its two versions masked whole. Null if either may not be shown. */
async function describeEdit(step: Step, reader: HistoryReader, access: HistoryAccess): Promise<string[] | null> {
  const { revision, oldPath, touch } = step;
  const [before] = revision.parents;
  const blobs = await reader.read([before, revision.blob].flatMap((id) => id ?? []));
  const isOpen = (bytes: Uint8Array): boolean =>
    !isEncrypted(bytes) && isText(revision.path, bytes, access.encodingOf(revision.path));
  if (![...blobs.values()].every(isOpen)) return null;
  if (before === undefined) return ['  It added the file.'];

  const removed = touch?.hunks.flatMap((hunk) => lineNumbersIn(hunkRange(hunk, 'old'))) ?? [];
  const side = async (
    sign: string,
    path: string,
    blob: string | null,
    numbers: readonly number[],
  ): Promise<string[]> => {
    const bytes = blobs.get(blob ?? '');
    if (!bytes || numbers.length === 0) return [];
    const lines = await access.open(path, bytes).lines();
    const texts = numbers.map((number) => lines[number - 1] ?? '').filter((text) => text !== LEFT_OUT_LINE);
    const rows = texts.slice(0, MAX_ROWS_A_SIDE).map((text) => `  ${sign}${shorten(text, MAX_ROW_CHARACTERS)}`);
    return texts.length > rows.length ? [...rows, `  ${sign}[${texts.length - rows.length} more lines]`] : rows;
  };
  return [
    ...(oldPath === revision.path ? [] : [`  It renamed the file from ${formatPath(oldPath)}.`]),
    ...(await side('-', oldPath, before, removed)),
    ...(await side('+', revision.path, revision.blob, touch?.lines ?? [])),
  ];
}
