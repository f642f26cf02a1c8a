import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readLayers } from '../../src/config/load.ts';
import { settingsReader } from '../../src/config/repository-layers.ts';
import { openLocal } from '../git/support.ts';
import { TestRepository } from '../support/repository.ts';

async function readRepositoryFile(snapshot) {
  const layers = await settingsReader(await readLayers({}, { env: {}, cwd: '.' }), snapshot).layers();
  const { file, values } = layers.find(({ source }) => source === 'repository');
  return { name: file, settings: values };
}

/** As a local review reads the work tree, and as a pull request's reads a commit. */
async function snapshotsOf(repository: TestRepository, settings = {}) {
  const { rules, head } = await openLocal(repository.path, { kind: 'staged' }, settings);
  return [rules, head];
}

test('the file is found in another letter case, whatever the limit on reviewed files', async () => {
  const repository = new TestRepository({ '.SecondLook.YML': 'depth: quick\n' });
  for (const snapshot of await snapshotsOf(repository, { maxFileBytes: 5 })) {
    expect(await readRepositoryFile(snapshot)).toEqual({ name: '.SecondLook.YML', settings: { depth: 'quick' } });
  }
});

test('a file that git ignores holds for a local review', async () => {
  const repository = new TestRepository({ '.gitignore': '.secondlook.yml\n' });
  repository.write({ '.secondlook.yml': 'depth: quick\n' });
  const [workTree] = await snapshotsOf(repository);
  expect(await readRepositoryFile(workTree)).toMatchObject({ settings: { depth: 'quick' } });
});

test('a link or a huge file is refused, not passed over', async () => {
  const linked = new TestRepository({ 'shared.yml': 'depth: quick\n' });
  symlinkSync('shared.yml', join(linked.path, '.secondlook.yml'));
  linked.git('add', '.');
  const huge = new TestRepository({ '.secondlook.yml': '#\n'.repeat(200_000) });
  for (const snapshot of [...(await snapshotsOf(linked)), ...(await snapshotsOf(huge))]) {
    await expect(readRepositoryFile(snapshot)).rejects.toThrow('.secondlook.yml is a link, a folder or over 256 KiB');
  }
});

test('of two files, neither is passed over', async () => {
  const repository = new TestRepository({ '.secondlook.yml': 'depth: quick\n', '.secondlook.yaml': 'ignore: a\n' });
  for (const snapshot of await snapshotsOf(repository)) {
    await expect(readRepositoryFile(snapshot)).rejects.toThrow('Both .secondlook.yaml and .secondlook.yml hold');
  }
});

test('it cannot name a file that git ignores, a link or one outside as a guideline', async () => {
  const repository = new TestRepository({
    '.gitignore': 'private.md\n',
    '.secondlook.yml': 'guidelines: [private.md, link.md, ../outside.md, open.md]\n',
    'open.md': 'Open.\n',
  });
  repository.write({ 'private.md': 'Private.\n' });
  symlinkSync('private.md', join(repository.path, 'link.md'));
  const [workTree] = await snapshotsOf(repository);
  expect((await readRepositoryFile(workTree)).settings.guidelines).toMatchObject([{ name: 'open.md' }]);
});
