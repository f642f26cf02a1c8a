import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { loadAllForges, loadForge } from '../../src/forges/registry.ts';

const folders = readdirSync('src/forges', { withFileTypes: true }).flatMap((entry) =>
  entry.isDirectory() ? entry.name : [],
);

test('every forge folder is in the registry under its own name', async () => {
  expect((await loadAllForges()).map(({ kind }) => kind).sort()).toEqual(folders.sort());
  for (const kind of folders) expect((await loadForge(kind)).kind).toBe(kind);
});

const LAYOUT = {
  'adapter.ts': ['connect', 'listPullRequests', 'createForge', 'readPullRequest', 'readAccess', 'gitRemote'],
  'client.ts': ['createClient'],
  'definition.ts': [
    'definition',
    'parsePullRequestUrl',
    'parseProjectUrl',
    'projectUrl',
    'isAuthenticWebhook',
    'readWebhook',
  ],
  'owner.ts': ['connectOwner'],
  'purpose.ts': ['purposeMethods'],
  'schema.ts': [],
  'threads.ts': ['threadMethods', 'readConversation', 'toComment', 'readEngagement'],
};

describe.each(folders)('the folder %s', (folder) => {
  const read = (file: string) => readFileSync(`src/forges/${folder}/${file}`, 'utf8');

  test('has the same files as every other, with the same names in each', () => {
    expect(readdirSync(`src/forges/${folder}`).sort()).toEqual(Object.keys(LAYOUT));
    for (const [file, names] of Object.entries(LAYOUT)) {
      const declared = [...read(file).matchAll(/^(?:export )?(?:async )?(?:function\*?|const) (\w+)/gm)];
      expect(
        declared.map(([, name]) => name),
        file,
      ).toEqual(expect.arrayContaining(names));
    }
  });

  test('sends only through the shared client', () => {
    expect(read('client.ts')).toContain('createForgeClient(');
    expect(Object.keys(LAYOUT).filter((file) => /\b(?:createApiClient|fetch)\(/.test(read(file)))).toEqual([]);
  });

  test('loads its adapter only to connect', () => {
    expect(read('definition.ts')).not.toMatch(/from '\.\.?\/(?:adapter|client|threads)\.ts'/);
  });
});
