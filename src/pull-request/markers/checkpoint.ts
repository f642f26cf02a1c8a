import type { ChangedFile } from '../../core/change.ts';
import type { FileReport } from '../../core/report.ts';
import { sha256 } from '../../core/text.ts';
import type { Checkpoint, Commits } from './payloads.ts';

const MAX_FAILED_PATHS = 200;
const MAX_LEFT_OUT_PATHS = 100;

/**
 * A digest of a file's patch, the same for the same edit on another base: it covers the changed lines and their direct
 * neighbours, and no line numbers.
 */
export function patchDigest(file: ChangedFile): string {
  const edits = file.hunks.flatMap(({ lines }) =>
    lines
      .filter((_, index) => lines.slice(Math.max(0, index - 1), index + 2).some(({ kind }) => kind !== 'context'))
      .map(({ kind, text }) => `${kind} ${text}`),
  );
  const text = edits.join('\n');
  // Bytes that did not decode would all look alike.
  const blob = file.kind !== 'text' || text.includes('\uFFFD') ? (file.new?.blobId ?? '') : '';
  return sha256(file.path, file.status, text, blob).slice(0, 16);
}

export function isSamePatch(a: Commits, b: Commits): boolean {
  return hasSameBase(a, b) && a.head === b.head;
}

/** Whether nothing can have come from upstream between two patches. */
export function hasSameBase(a: Commits, b: Commits): boolean {
  return a.base === b.base && a.target === b.target;
}

function pathHash(path: string): string {
  return sha256(path).slice(0, 8);
}

export function isWhollyReviewed(checkpoint: Checkpoint | null): checkpoint is Checkpoint {
  return checkpoint?.failed?.length === 0;
}

export function isWhollyReviewedAt(checkpoint: Checkpoint | null, head: string): boolean {
  return isWhollyReviewed(checkpoint) && checkpoint.at.head === head;
}

/** Marks files as unread, so that the next review reads them whole. */
export function withUnread(checkpoint: Checkpoint, paths: readonly string[]): Checkpoint {
  return { ...checkpoint, failed: checkpoint.failed && [...new Set([...checkpoint.failed, ...paths.map(pathHash)])] };
}

/** What no review has read. `increment` is git's, since the checkpoint, or null when those commits are gone. */
export function unreviewed(
  files: readonly ChangedFile[],
  checkpoint: Checkpoint,
  increment: readonly ChangedFile[] | null,
): ChangedFile[] {
  const digests = new Set(checkpoint.digests);
  const isUnread = (file: ChangedFile): boolean =>
    !digests.has(patchDigest(file)) || Boolean(checkpoint.failed?.includes(pathHash(file.path)));
  if (increment === null) return files.filter(isUnread);

  const earlierPaths = new Map(increment.map((file) => [file.path, file.oldPath]));
  const retried = files.filter((file) =>
    checkpoint.failed === null
      ? !digests.has(patchDigest(file))
      : checkpoint.failed.includes(pathHash(earlierPaths.get(file.path) ?? file.path)),
  );
  const whole = new Set(retried.map((file) => file.path));
  return [...retried, ...increment.filter((file) => !whole.has(file.path))];
}

/** The files that a model may read today and that the last review skipped, such as under an earlier name. */
export function formerlyLeftOut(
  readable: readonly ChangedFile[],
  { leftOut = [] }: Checkpoint,
  increment: readonly ChangedFile[],
): ChangedFile[] {
  const earlierPaths = new Map(increment.map((file) => [file.path, file.oldPath]));
  return readable.filter(({ path }) => {
    const earlier = earlierPaths.get(path) ?? path;
    // Past the limit the list has gaps, and any file that moved may be in one.
    return leftOut.includes(pathHash(earlier)) || (earlier !== path && leftOut.length >= MAX_LEFT_OUT_PATHS);
  });
}

/** For a checkpoint, a file outside `--path` is reviewed if it was and has nothing new. Any other is still to be read. */
export function withOutsideAsItWas(
  reports: readonly FileReport[],
  earlier: Checkpoint | null,
  unread: readonly ChangedFile[],
): FileReport[] {
  const paths = new Set(unread.map(({ path }) => path));
  return reports.map((file) => {
    if (file.reason !== 'outside-path') return file;
    const wasRead = earlier !== null && !paths.has(file.path) && !earlier.leftOut?.includes(pathHash(file.path));
    return { ...file, status: wasRead ? 'reviewed' : 'failed' };
  });
}

/** The checkpoint after a review. Null when the earlier one has to stay, as it alone leads to a file that failed. */
export function checkpointAfter(
  at: Commits,
  files: readonly ChangedFile[],
  reports: readonly FileReport[],
): Checkpoint | null {
  const failed = new Set(reports.filter(({ status }) => status === 'failed').map(({ path }) => path));
  const reviewed = files.filter((file) => !failed.has(file.path));
  // A file that a push took out of the pull request is in the increment only.
  if (files.length - reviewed.length < failed.size) return null;
  const paths = new Set(files.map(({ path }) => path));
  return {
    at,
    digests: reviewed.map(patchDigest),
    failed: failed.size > MAX_FAILED_PATHS ? null : [...failed].map(pathHash),
    leftOut: reports
      .filter(({ status, path }) => status === 'skipped' && paths.has(path))
      .slice(0, MAX_LEFT_OUT_PATHS)
      .map(({ path }) => pathHash(path)),
  };
}
