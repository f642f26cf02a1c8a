import { pathMatcher } from '../config/globs.ts';
import { pathsOf, type Reach } from '../config/repository-layers.ts';
import type { Settings } from '../config/settings.ts';
import type { ChangedFile } from '../core/change.ts';
import { UsageError } from '../core/errors.ts';
import { hasMinifiedName, isLockFile, isVendoredPath } from '../core/path-kinds.ts';
import type { AttributeReader } from './attributes.ts';

export type ChangeLimits = Pick<Settings, 'maxFileBytes' | 'maxFiles' | 'maxChangedLines' | 'ignore' | 'encodings'>;

export type SettingsFor = (reach: Reach) => Promise<Pick<Settings, 'ignore' | 'encodings'>>;

/** The limit on the size of both sides of all changed files together. */
export const MAX_CHANGE_BYTES = 256 * 1024 * 1024;

/** Generated and vendored files do not count toward `maxFiles` until there are this many times as many files. */
const BULK_FILES_FACTOR = 20;

const PATCH_LINES_FACTOR = 10;
const MIN_PATCH_LINES = 1_000_000;
const NEWLINE = 10;

export function tooLarge(size: string, limit: string, flag: string | null): UsageError {
  const raise = flag ? `, or raise ${flag}` : '';
  return new UsageError(
    `The change has ${size}, and the limit is ${limit}. Split it, list what needs no review under ignore${raise}.`,
  );
}

/** The limits of a change, once its paths are known: a folder's settings may ignore some, or say how they are encoded. */
export async function limitsFor(
  files: ReadonlyArray<Pick<ChangedFile, 'path' | 'oldPath'>>,
  limits: ChangeLimits,
  settingsFor: SettingsFor | undefined,
): Promise<ChangeLimits> {
  refuseTooManyPaths(files.length, limits);
  const { ignore, encodings } = (await settingsFor?.({ paths: pathsOf(files) })) ?? limits;
  return { ...limits, ignore, encodings };
}

export function refuseTooManyPaths(files: number, { maxFiles }: ChangeLimits): void {
  if (files <= maxFiles * BULK_FILES_FACTOR) return;
  throw new UsageError(`The change has ${files} files, and the limit is ${maxFiles}. Split it, or raise --max-files.`);
}

export function refuseTooManyFiles(files: number, { maxFiles }: ChangeLimits): void {
  if (files > maxFiles) throw tooLarge(`${files} files`, String(maxFiles), '--max-files');
}

export function refuseTooManyLines(lines: number, { maxChangedLines }: ChangeLimits): void {
  if (lines > maxChangedLines) throw tooLarge(`${lines} changed lines`, String(maxChangedLines), '--max-changed-lines');
}

/** Refuses a patch by its whole length: context, headers and bulk files are no changed lines, but cost memory. */
export function refuseLongPatch(patch: Uint8Array, { maxChangedLines }: ChangeLimits): void {
  const most = Math.max(maxChangedLines * PATCH_LINES_FACTOR, MIN_PATCH_LINES);
  let lines = 0;
  for (let at = patch.indexOf(NEWLINE); at >= 0; at = patch.indexOf(NEWLINE, at + 1)) {
    if (++lines <= most) continue;
    throw new UsageError(
      `The patch has over ${most} lines. Split it, leave out generated files, or raise --max-changed-lines.`,
    );
  }
}

/** The paths that will not be reviewed, and so do not count toward the limits: generated, vendored or ignored. */
export async function findBulkPaths(
  paths: readonly string[],
  attributes: AttributeReader,
  { ignore }: ChangeLimits,
): Promise<Set<string>> {
  const marked = await attributes(paths);
  const isIgnored = pathMatcher(ignore);
  const isBulk = (path: string): boolean =>
    marked.has(path)
      ? marked.get(path) !== 'source'
      : isLockFile(path) || hasMinifiedName(path) || isVendoredPath(path);
  return new Set(paths.filter((path) => isIgnored(path) || isBulk(path)));
}
