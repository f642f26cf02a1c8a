import { isAbsolute, posix, relative, sep } from 'node:path';

/** A full commit id, in a SHA-1 or a SHA-256 repository. */
export const COMMIT_ID = /^[0-9a-f]{40}(?:[0-9a-f]{24})?$/;

export function branchName(ref: string): string {
  return ref.replace(/^refs\/heads\//, '');
}

/** Whether a location is a URL or an SSH address, and not a folder. */
export function isGitUrl(location: string): boolean {
  return /^\w+:\/\/|^[\w.-]+@[\w.-]+:/.test(location);
}

/** Whether a path from a patch or a tree can be joined to a folder without leaving it or entering `.git`. */
export function isPlainPath(path: string): boolean {
  const parts = path.split(sep === '/' ? '/' : /[\\/]/);
  return !path.includes('\0') && parts.every((part) => !['', '.', '..', '.git'].includes(part.toLowerCase()));
}

/** Whether a path on disk lies in a folder. Both must be real paths. */
export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return !isAbsolute(way) && way.split(sep)[0] !== '..';
}

/** Whether `path` is the file `place`, or lies in that folder. An empty `place` holds every path. */
export function isUnder(place: string | undefined, path: string): boolean {
  const prefix = (place ?? '').replace(/^\.(\/|$)|\/+$/g, '');
  return prefix === '' || path === prefix || path.startsWith(`${prefix}/`);
}

/** The folders that hold a path: for `a/b/c`, they are `''`, `a/` and `a/b/`. */
export function foldersAbove(path: string): string[] {
  return ['', ...Array.from(path.matchAll(/\//g), ({ index }) => path.slice(0, index + 1))];
}

/** The path itself and each folder above it, without the root. */
export function ancestry(path: string): string[] {
  const parent = posix.dirname(path);
  return parent === '.' || parent === path ? [path] : [...ancestry(parent), path];
}

const MAX_PATHS_LISTED = 50;

/** Lists paths for a line of progress, with a count in place of all but the first. */
export function listPaths(paths: readonly string[]): string {
  const more = paths.length - MAX_PATHS_LISTED;
  return paths.slice(0, MAX_PATHS_LISTED).join(', ') + (more > 0 ? ` and ${more} more` : '');
}
