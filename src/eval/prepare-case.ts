import { join } from 'node:path';
import type { Settings } from '../config/settings.ts';
import { UsageError } from '../core/errors.ts';
import type { RunScope } from '../core/run-scope.ts';
import { type Checkout, checkoutAt, resolveCommit } from '../git/checkout.ts';
import { isGitUrl } from '../git/names.ts';
import type { Case } from './cases.ts';
import { fetchCase } from './fetch-case.ts';
import { type CaseRepository, rebuildNpmCase } from './npm-case.ts';

/** All of a case that a reviewer may see. */
export interface CaseChange {
  readonly checkout: Checkout;
  /** Commit ids. */
  readonly base: string;
  readonly head: string;
  /** Null: the commit messages speak for the change. */
  readonly about: { readonly title: string; readonly description: string } | null;
}

export async function prepareCase(testCase: Case, settings: Settings, scope: RunScope): Promise<CaseChange> {
  const repository = await locate(testCase, settings, scope);
  const checkout = await checkoutAt(repository.directory, scope);
  if (!checkout) throw new UsageError(`${repository.directory} is not the top of a git repository. Check the path.`);
  const commit = async (side: 'base' | 'head'): Promise<string> => {
    const id = await resolveCommit(checkout.git, repository[side]);
    if (id) return id;
    throw new UsageError(`Its ${side}, ${testCase[side]}, is no branch, tag or commit there. Check it, or fetch it.`);
  };
  const about =
    'repository' in testCase && (testCase.title || testCase.description)
      ? { title: testCase.title ?? '', description: testCase.description ?? '' }
      : null;
  return { checkout, base: await commit('base'), head: await commit('head'), about };
}

async function locate(testCase: Case, settings: Settings, scope: RunScope): Promise<CaseRepository> {
  if ('package' in testCase) return rebuildNpmCase(testCase, join(settings.cacheDir, 'eval', 'npm'), scope);
  if (isGitUrl(testCase.repository)) return fetchCase(testCase, settings, scope);
  return { directory: testCase.repository, base: testCase.base, head: testCase.head };
}
