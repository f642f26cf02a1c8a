import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { rebuildNpmCase } from '../../src/eval/npm-case.ts';
import { listen } from '../support/http-server.ts';
import { GIT_ENVIRONMENT } from '../support/repository.ts';
import { cleanEnvironment, scratchFolder, testScope } from '../support/scratch.ts';

function tarball(version, code) {
  const folder = join(scratchFolder(), 'package');
  mkdirSync(folder);
  const manifest = JSON.stringify({ name: 'shop', version, scripts: { prepack: 'exit 1' } });
  for (const [name, text] of Object.entries({ 'package.json': manifest, 'index.js': code, 'History.md': version })) {
    writeFileSync(join(folder, name), text);
    utimesSync(join(folder, name), 499162500, 499162500);
  }
  return execFileSync('tar', ['czf', '-', 'package'], { cwd: join(folder, '..') });
}

const tarballs = { '1.0.1': tarball('1.0.1', 'a < b\n'), '1.0.0': tarball('1.0.0', 'a > b\n') };
let requests = 0;
const registry = await listen(({ url }, response) => {
  requests += 1;
  const versions = Object.keys(tarballs).map((version) => [
    version,
    { name: 'shop', version, dist: { tarball: `${registry.url}/shop/-/${version}` } },
  ]);
  const manifest = JSON.stringify({ name: 'shop', versions: Object.fromEntries(versions) });
  response.end(url === '/shop' ? manifest : tarballs[url.split('/').at(-1)]);
});
afterAll(() => registry.close());

const scope = testScope({
  env: cleanEnvironment({ npm_config_registry: registry.url, npm_config_update_notifier: 'false' }),
});
const reverted = { package: 'shop', base: '1.0.1', head: '1.0.0', exclude: ['History.md'] };

test('rebuilds a case without what gives it away, and only once', async () => {
  const cache = scratchFolder();
  const { directory, base, head } = await rebuildNpmCase(reverted, cache, scope);
  const git = (...args) => execFileSync('git', args, { cwd: directory, env: GIT_ENVIRONMENT, encoding: 'utf8' });
  expect(git('diff', '--name-only', base, head)).toBe('index.js\n');
  expect(git('show', `${head}:index.js`)).toBe('a > b\n');
  expect(git('log', '--patch')).not.toMatch(/1\.0\.[01]|History/);

  const before = requests;
  expect(await rebuildNpmCase(reverted, cache, scope)).toEqual({ directory, base, head });
  expect(requests).toBe(before);
});

test('a version that does not exist is named, and leaves nothing in the cache', async () => {
  const cache = scratchFolder();
  await expect(rebuildNpmCase({ ...reverted, head: '9.9.9' }, cache, scope)).rejects.toThrow(/shop@9\.9\.9.* failed/);
  expect(readdirSync(cache)).toEqual([]);
});
