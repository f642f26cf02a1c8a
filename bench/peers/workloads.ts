// Changes between two releases of an npm package, as git repositories. Nothing in the packages is run.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../../src/core/text.ts';
import { type Files, repositoryWithChange } from '../../test/support/repository.ts';
import { scratchFolder } from '../../test/support/scratch.ts';

export type WorkloadName = keyof typeof RELEASES;

export interface Workload {
  readonly name: WorkloadName;
  /** `main` holds the older release, and the checked-out `feature` the newer one. */
  readonly directory: string;
  readonly diffFile: string;
  readonly changedLines: ReadonlyArray<{ path: string; text: string }>;
}

const FASTIFY = { name: 'fastify', from: '4.28.1', to: '5.0.0', paths: /^(lib\/|[^/]+\.js$)/ };
const RELEASES = {
  S: { name: 'qs', from: '6.11.0', to: '6.11.1', paths: /^lib\//, copies: 1 },
  M: { name: 'express', from: '4.18.2', to: '4.19.0', paths: /./, copies: 1 },
  L: { ...FASTIFY, copies: 1 },
  '10L': { ...FASTIFY, copies: 10 },
};
export const WORKLOAD_NAMES = Object.keys(RELEASES) as WorkloadName[];

// Computed, so that no scanner takes this file for a leak.
const madeUp = (seed: string, length: number): string =>
  Buffer.from(sha256(seed), 'hex').toString('base64').replace(/\W/g, 'x').slice(0, length);
const [token, password, key] = [`ghp_${madeUp('token', 36)}`, madeUp('password', 20), `sk_live_${madeUp('key', 24)}`];
export const PLANTED_SECRETS = [token, password, key];
const PLANTED_FILES = {
  'config/app.yml': `github_token: ${token}\ndatabase_url: postgres://app:${password}@db.internal:5432/app\n`,
  '.env': `STRIPE_SECRET_KEY=${key}\n`,
};

export function buildWorkload(name: WorkloadName): Workload {
  const { name: packageName, from, to, paths, copies } = RELEASES[name];
  const [before, after] = [from, to].map((version) => copied(filesOf(`${packageName}@${version}`, paths), copies));
  const deleted = Object.fromEntries(Object.keys(before).map((path) => [path, null]));
  const repository = repositoryWithChange(before, { ...deleted, ...after, ...PLANTED_FILES });
  const diff = `${repository.git('diff', 'main', 'feature')}\n`;
  const diffFile = join(scratchFolder(), 'change.diff');
  writeFileSync(diffFile, diff);
  return { name, directory: repository.path, diffFile, changedLines: changedLines(diff) };
}

export function filesOf(release: string, paths: RegExp): Files {
  const cwd = scratchFolder();
  const pack = ['pack', '--ignore-scripts', '--prefer-offline', '--loglevel=error', release];
  execFileSync('tar', ['xzf', execFileSync('npm', pack, { cwd, encoding: 'utf8' }).trim()], { cwd });
  const root = join(cwd, 'package');
  return Object.fromEntries(
    readdirSync(root, { recursive: true, encoding: 'utf8' })
      .filter((path) => paths.test(path) && statSync(join(root, path)).isFile())
      .map((path) => [path, readFileSync(join(root, path), 'utf8')]),
  );
}

/** Each copy ends differently, so that nothing keyed by content can do the work once for all. */
function copied(files: Files, copies: number): Files {
  if (copies === 1) return files;
  return Object.fromEntries(
    Array.from({ length: copies }, (_, copy) =>
      Object.entries(files).map(([path, text]) => [`app${copy}/${path}`, `${text}// Copy ${copy}\n`]),
    ).flat(),
  );
}

function changedLines(diff: string): Workload['changedLines'] {
  return diff
    .split(/^diff --git \S+ b\//m)
    .slice(1)
    .flatMap((section) => {
      const [path, ...lines] = section.split('\n');
      const body = lines.slice(lines.findIndex((line) => line.startsWith('@@')));
      return body.filter((line) => /^[-+]/.test(line)).map((line) => ({ path, text: line.slice(1) }));
    });
}
