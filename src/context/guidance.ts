import type { Settings } from '../config/settings.ts';
import { comparable } from '../core/finding.ts';
import type { OpenChange } from '../core/snapshot.ts';
import { createMasker } from '../secrets/masker.ts';
import { createCodeContext } from './code-context.ts';

/**
 * The guidelines and lessons that hold for some paths, in a form that shows whether they have changed. They are read
 * apart from the review, which must not get their notices.
 */
export async function guidanceFor(
  source: OpenChange,
  settings: Settings,
  paths: readonly string[],
  signal: AbortSignal,
): Promise<unknown> {
  const withoutCode = { ...source, change: { ...source.change, files: [] } };
  const context = createCodeContext(withoutCode, settings, createMasker({}), [], signal);
  const [guidelines, lessons] = await Promise.all([context.guidelines(paths), context.lessons(paths)]);
  return [
    guidelines.map(({ path, scope, wholeText }) => [path, scope, comparable(wholeText)]),
    lessons.map(({ paths: globs, text }) => [globs, comparable(text)]),
  ];
}
