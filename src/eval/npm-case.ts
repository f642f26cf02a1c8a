import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { devNull } from 'node:os';
import { join, resolve } from 'node:path';
import { errorMessage, ServiceError } from '../core/errors.ts';
import type { RunScope } from '../core/run-scope.ts';
import { sha256 } from '../core/text.ts';
import { childEnvironment, runProcess } from '../process/run-process.ts';
import type { NpmCase } from './cases.ts';

export interface CaseRepository {
  readonly directory: string;
  /** `base` and `head` are revisions in that repository. */
  readonly base: string;
  readonly head: string;
}

/** Part of the cache key. Raise it when the same case would be rebuilt differently. */
const LAYOUT_VERSION = '1';

/** The files in which packages state their own version: a falling one would give a reverted fix away. */
const VERSION_FILES = ['package.json', 'lib/env/data.js', 'fastify.js'];

/** Identity and dates are fixed, so that a case has the same commit ids everywhere. */
const GIT_VARIABLES = {
  GIT_CONFIG_GLOBAL: devNull,
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_AUTHOR_NAME: 'dev',
  GIT_AUTHOR_EMAIL: 'dev@example.test',
  GIT_AUTHOR_DATE: '2025-01-01T00:00:00Z',
  GIT_COMMITTER_NAME: 'dev',
  GIT_COMMITTER_EMAIL: 'dev@example.test',
  GIT_COMMITTER_DATE: '2025-01-01T00:00:00Z',
};

/** A git repository with the two versions as two commits, built once in `cacheFolder`. Nothing in them is run. */
export async function rebuildNpmCase(
  npmCase: Pick<NpmCase, 'package' | 'base' | 'head' | 'exclude'>,
  cacheFolder: string,
  scope: RunScope,
): Promise<CaseRepository> {
  const cache = resolve(scope.cwd, cacheFolder);
  const key = sha256(LAYOUT_VERSION, npmCase.package, npmCase.base, npmCase.head, ...npmCase.exclude).slice(0, 16);
  const repository = { directory: join(cache, key), base: 'HEAD~1', head: 'HEAD' };
  if (existsSync(repository.directory)) return repository;

  await mkdir(cache, { recursive: true });
  const scratch = await mkdtemp(join(cache, 'building-'));
  try {
    const base = await unpack(npmCase, npmCase.base, join(scratch, 'base'), scope);
    const head = await unpack(npmCase, npmCase.head, join(scratch, 'head'), scope);
    await run('git', ['init', '--quiet', '--initial-branch=main', '--template='], base, scope);
    await commitAll(base, 'Start', scope);
    await rename(join(base, '.git'), join(head, '.git'));
    await commitAll(head, 'Update', scope);
    await rename(head, repository.directory).catch((error: unknown) => {
      const wasBuiltMeanwhile = existsSync(repository.directory);
      if (!wasBuiltMeanwhile) throw error;
    });
    return repository;
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function unpack(
  npmCase: Pick<NpmCase, 'package' | 'exclude'>,
  version: string,
  folder: string,
  scope: RunScope,
): Promise<string> {
  await mkdir(folder);
  await run('npm', ['pack', '--ignore-scripts', '--loglevel=error', `${npmCase.package}@${version}`], folder, scope);
  const [tarball = ''] = await readdir(folder);
  const tree = join(folder, 'tree');
  await mkdir(tree);
  await run('tar', ['xzf', join('..', tarball), '--strip-components=1'], tree, scope);
  // A packed `.git` could hold hooks, and a packed link would let the edits below leave the folder.
  const links = (await readdir(tree, { recursive: true, withFileTypes: true })).filter((entry) =>
    entry.isSymbolicLink(),
  );
  for (const link of links) await rm(join(link.parentPath, link.name), { force: true });
  for (const path of ['.git', ...npmCase.exclude]) await rm(join(tree, path), { recursive: true, force: true });
  const ownVersion = new RegExp(`(\\bversion"?\\s*[:=]\\s*["'])${version.replace(/[.+]/g, '\\$&')}(?=["'])`, 'i');
  for (const file of VERSION_FILES.map((path) => join(tree, path)).filter(existsSync)) {
    await writeFile(
      file,
      (await readFile(file, 'utf8')).replace(ownVersion, (_, key: string) => `${key}0.0.0`),
    );
  }
  return tree;
}

async function commitAll(tree: string, message: string, scope: RunScope): Promise<void> {
  // Every packed file has the same date, so the index would take one of unchanged size for unchanged.
  await rm(join(tree, '.git/index'), { force: true });
  await run('git', ['add', '--all', '--force'], tree, scope);
  await run('git', ['commit', '--quiet', '--allow-empty', '--message', message], tree, scope);
}

async function run(program: string, args: readonly string[], cwd: string, scope: RunScope): Promise<void> {
  const npmSettings = Object.keys(scope.env).filter((name) => /^npm_config_/i.test(name));
  const env = { ...childEnvironment(scope.env, npmSettings), ...GIT_VARIABLES };
  const { exitCode, stderr } = await runProcess(program, args, { cwd, env, signal: scope.signal }).catch(
    (error: unknown) => {
      scope.signal.throwIfAborted();
      throw new ServiceError(`Cannot run ${program} (${errorMessage(error)}); install it to rebuild npm cases.`);
    },
  );
  if (exitCode !== 0) {
    throw new ServiceError(`"${program} ${args.join(' ')}" failed: ${stderr.trim().split('\n').slice(0, 2).join(' ')}`);
  }
}
