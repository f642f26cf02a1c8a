import { lstatSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import type { Settings } from '../../src/config/settings.ts';
import type { ChangedFile } from '../../src/core/change.ts';
import type { RunScope } from '../../src/core/run-scope.ts';
import { sha256 } from '../../src/core/text.ts';
import { type LocalSelection, openLocalChange } from '../../src/git/local-change.ts';
import { openPullRequestRepository, type PullRequestLocation } from '../../src/git/pull-request-repository.ts';
import { openNetwork } from '../../src/http/network.ts';
import { startGitServer } from '../support/git-http.ts';
import { TestRepository } from '../support/repository.ts';
import { testScope, testSettings } from '../support/scratch.ts';

export const AUTHORIZATION = `Basic ${btoa('bot:' + 'not-a-real-token')}`;

export async function openLocal(
  directory: string,
  selection: LocalSelection = { kind: 'branch' },
  settings: Partial<Settings> = {},
  scope = testScope(),
) {
  const source = await openLocalChange(selection, directory, testSettings(settings), scope);
  onTestFinished(() => source.close());
  return source;
}

export async function serve(repositories: Record<string, string>, options = {}) {
  const server = await startGitServer(repositories, { authorization: AUTHORIZATION, ...options });
  onTestFinished(() => server.close());
  return server;
}

export function remoteAt(url: string, authorization: string | null = AUTHORIZATION) {
  return { url, authorization, headRef: { url, ref: 'refs/heads/feature' } };
}

export async function openRemote(
  url: string,
  where: Partial<PullRequestLocation> = {},
  settings: Partial<Settings> = {},
  scope: RunScope = testScope(),
) {
  const location = { remote: remoteAt(url), targetBranch: 'main', checkout: null, ...where };
  const repository = await openPullRequestRepository(
    location,
    testSettings(settings),
    await openNetwork(null, scope),
    scope,
  );
  onTestFinished(() => repository.close());
  return repository;
}

export const commits = (head: string, mergeBase: string | null = null) => ({
  head,
  mergeBase,
  title: '',
  description: '',
});

/** Each file's changed lines, such as `{ 'a.txt': ['-one', '+two'] }`. */
export function edits(files: readonly ChangedFile[]) {
  const signed = (file: ChangedFile) =>
    file.hunks
      .flatMap((hunk) => hunk.lines)
      .filter(({ kind }) => kind !== 'context')
      .map(({ kind, text }) => (kind === 'added' ? '+' : '-') + text);
  return Object.fromEntries(files.map((file) => [file.path, signed(file)]));
}

/** `line 1` to `line <count>`, with some lines replaced. */
export function numbered(count: number, replaced: Record<number, string> = {}, word = 'line') {
  return Array.from({ length: count }, (_, index) => `${replaced[index + 1] ?? `${word} ${index + 1}`}\n`).join('');
}

export const texts = (files: Map<string, Uint8Array>) =>
  Object.fromEntries([...files].map(([path, bytes]) => [path, Buffer.from(bytes).toString()]));

export const word = (...terms: string[]) => ({ terms, wholeWord: true, maxHits: 100 });

export function clone(source: TestRepository, ...flags: string[]) {
  const copy = new TestRepository();
  rmSync(join(copy.path, '.git'), { recursive: true });
  copy.git('clone', '--quiet', '--template=', ...flags, `file://${source.path}`, '.');
  return copy;
}

/** A digest of every file beneath a folder, by path. */
export function fingerprint(folder: string) {
  const paths = readdirSync(folder, { recursive: true, encoding: 'utf8' });
  const files = paths.filter((path) => lstatSync(join(folder, path)).isFile());
  return Object.fromEntries(files.map((path) => [path, sha256(readFileSync(join(folder, path)))]));
}
