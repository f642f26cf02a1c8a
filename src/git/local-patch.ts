import type { ChangedFile } from '../core/change.ts';
import type { Checkout } from './checkout.ts';
import { compareWithReplay, type PatchEdits } from './increment.ts';
import { type LocalRepository, readLocalFiles } from './local-files.ts';
import { compareTrees, type TreeChange } from './tree-changes.ts';

/** A local change as git has it. Its `tree` lasts only as long as the run, unless a commit holds it. */
export interface LocalPatch extends PatchEdits {
  readonly checkout: Checkout;
  /** Null on a detached HEAD. With `--head`, it is the name that was given. */
  readonly branch: string | null;
  /** The last commit of the change; null before the repository's first. */
  readonly tip: string | null;
  readonly tree: string;
  readonly repository: LocalRepository;
}

/** The paths at which the change differs from its last commit. */
export async function uncommittedPaths({ base, tip, tree, edits, repository }: LocalPatch): Promise<Set<string>> {
  const files: readonly TreeChange[] =
    tip === null || tip === base ? edits : await compareTrees(repository.store, tip, tree);
  return new Set(files.map(({ path }) => path));
}

/** What is new in today's patch since an earlier one, whose base and blobs must be in the store. */
export async function localIncrement(earlier: PatchEdits, today: LocalPatch): Promise<ChangedFile[]> {
  const { store, limits } = today.repository;
  const found = await compareWithReplay(store, earlier, { base: today.base, head: today.tree }, limits.maxFileBytes);
  // Each of the two patches was within the limits.
  const doubled = { ...limits, maxFiles: limits.maxFiles * 2, maxChangedLines: limits.maxChangedLines * 2 };
  return found.length === 0 ? [] : readLocalFiles(found, { ...today.repository, limits: doubled });
}
