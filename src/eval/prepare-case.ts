import { mkdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Settings } from '../config/settings.ts';
import { UsageError } from '../core/errors.ts';
import type { RunScope } from '../core/run-scope.ts';
import { sha256 } from '../core/text.ts';
import { type Checkout, checkoutAt, resolveCommit } from '../git/checkout.ts';
import { Git } from '../git/git.ts';
import { isGitUrl } from '../git/names.ts';
import type { Case, GitCase } from './cases.ts';
import { type CaseRepository, rebuildNpmCase } from './npm-case.ts';

/** All of a case that a reviewer may see. */
export interface CaseChange {
  readonly checkout: Checkout;
  /** `base` and `head` are commit ids. */
  readonly base: string;
  readonly head: string;
  /** The case's own title and description. Without them, the commit messages are used. */
  readonly about: { readonly title: string; readonly description: string } | null;
}

/** Finds, fetches or builds the case's repository, and resolves its two revisions. */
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

/** Fetches each revision once, with the user's own git credentials, so a branch stays where it was first seen. */
async function fetchCase(gitCase: GitCase, settings: Settings, scope: RunScope): Promise<CaseRepository> {
  const directory = join(settings.cacheDir, 'eval', 'git', sha256(gitCase.repository).slice(0, 16));
  await mkdir(directory, { recursive: true, mode: 0o700 });
  const git = Git.at(directory, directory, scope);
  await git.run(['init', '--quiet', '--bare', '--template=']);
  const online = git.with({
    userSettings: true,
    env: { GIT_ALLOW_PROTOCOL: 'https:http:ssh:file' },
    config: settings.caFile === null ? {} : { 'http.sslCAInfo': resolve(scope.cwd, settings.caFile) },
  });

  async function fetchOnce(revision: string): Promise<string> {
    const [name = '', steps = ''] = revision.split(/([~^].*)/);
    const ref = `refs/cases/${sha256(name).slice(0, 16)}`;
    if ((await resolveCommit(git, ref)) === null) {
      const flags = ['--quiet', '--no-tags', '--no-write-fetch-head', '--no-auto-gc', '--end-of-options'];
      await online.run(['fetch', ...flags, gitCase.repository, `${name}:${ref}`]);
    }
    return ref + steps;
  }
  return { directory, head: await fetchOnce(gitCase.head), base: await fetchOnce(gitCase.base) };
}
