import { availableParallelism } from 'node:os';
import { encodingOf, pathMatcher } from '../config/globs.ts';
import type { Settings } from '../config/settings.ts';
import type { Change } from '../core/change.ts';
import { sumBy, thoseThatFit } from '../core/collections.ts';
import { hasMinifiedName, isVendoredPath } from '../core/path-kinds.ts';
import { decodeFile, splitLines } from '../core/text.ts';
import { languageOf } from '../syntax/languages.ts';
import { OutlineThread } from '../syntax/outline-thread.ts';

/** Less than this is parsed in the time that a thread takes to start. */
const MIN_BYTES = 150_000;
/** The thread holds a copy of what waits for it. */
const MAX_BYTES = 8_000_000;

/**
 * Starts to outline both sides of a large change on another core, while this one looks for its secrets. An outline is
 * of the masked text, so one made here is used only for a file that masking leaves as it is, as it does most.
 */
export function outlineAhead({ files }: Change, settings: Settings): OutlineThread | null {
  const isIgnored = pathMatcher(settings.ignore);
  const parsed = files.filter(
    ({ kind, path }) =>
      kind === 'text' && languageOf(path) && ![isIgnored, isVendoredPath, hasMinifiedName].some((is) => is(path)),
  );
  // The new sides come first, since the syntax check asks for them first.
  const sides = [
    ...parsed.map((file) => ({ path: file.path, bytes: file.new?.bytes })),
    ...parsed.map((file) => ({ path: file.oldPath, bytes: file.old?.bytes })),
  ].flatMap(({ path, bytes }) => (bytes ? { path, bytes } : []));
  const size = ({ bytes }: { bytes: Uint8Array }): number => bytes.length;
  if (sumBy(sides, size) < MIN_BYTES || availableParallelism() < 2) return null;

  const thread = new OutlineThread();
  for (const { path, bytes } of thoseThatFit(sides, MAX_BYTES, size))
    thread.expect(path, `${splitLines(decodeFile(bytes, encodingOf(settings, path))).join('\n')}\n`);
  return thread;
}
