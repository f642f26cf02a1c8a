import { pathMatcher } from '../config/globs.ts';
import { hasMinifiedName, isLockFile, isVendoredPath } from '../core/path-kinds.ts';
import type { AttributeReader } from './attributes.ts';
import type { ChangeLimits } from './limits.ts';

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
