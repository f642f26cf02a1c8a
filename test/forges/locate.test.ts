import { expect, test } from 'vitest';
import { locateProject, locatePullRequest } from '../../src/forges/registry.ts';
import { requireToken } from '../../src/forges/token.ts';

const unknown = { kind: null, baseUrl: null };

test.each([
  ['https://h.test/a/b/c/-/merge_requests/7/diffs?x=1#note_2', null, 'gitlab', 'https://h.test', 'a/b/c'],
  [' HTTPS://me:pw@H.test:443/a/b/merge_requests/7.diff\n', null, 'gitlab', 'https://h.test', 'a/b'],
  ['https://h.test/lab/a/b/-/merge_requests/7', 'https://h.test/lab/', 'gitlab', 'https://h.test/lab', 'a/b'],
  ['http://h.test:3000/tea/a/pulls/pulls/7/files', null, 'gitea', 'http://h.test:3000/tea', 'a/pulls'],
  ['https://github.com/a/b/pull/7', null, 'github', 'https://github.com', 'a/b'],
])('the shape of %j tells the forge', async (url, configured, kind, baseUrl, project) => {
  expect(await locatePullRequest(url, { kind: null, baseUrl: configured })).toEqual({
    kind,
    baseUrl,
    project,
    number: 7,
  });
});

test.each(['https://h.test.other.test/lab', 'http://h.test/lab', 'https://h.test:8443/lab', 'https://h.test/labs'])(
  'a pull request under %s is refused when the token is for another root',
  (root) =>
    expect(
      locatePullRequest(`${root}/a/b/-/merge_requests/7`, { kind: null, baseUrl: 'https://h.test/lab' }),
    ).rejects.toThrow(/is not under https:\/\/h.test\/lab,/),
);

test.each([
  ['12', /whole URL/],
  ['main', /--base REF/],
  ['me:hunter2@h.test/a/b/pulls/1', /whole URL/],
  ['https://me:hunter2@h.test/a/b/issues/1?token=hunter2', /is not a pull request/],
  ['https://h.test/a/b/-/merge_requests/new', /is not a pull request/],
])('%s gets a clear line without its credentials', async (url, expected) => {
  const error = await locatePullRequest(url, unknown).catch((thrown) => thrown);
  expect(error).toMatchObject({ name: 'UsageError', message: expect.stringMatching(expected) });
  expect(error.message).not.toContain('hunter2');
});

test.each([
  ['git@gitlab.com:a/b/c.git', unknown, 'gitlab', 'https://gitlab.com', 'a/b/c'],
  ['https://h.test/a/b/-/tree/main', unknown, 'gitlab', 'https://h.test', 'a/b'],
  ['https://codeberg.org/a/b/src/branch/main', unknown, 'gitea', 'https://codeberg.org', 'a/b'],
  ['git@ssh.dev.azure.com:v3/org/a/b', unknown, 'azure', 'https://dev.azure.com/org', 'a/b'],
  [
    'ssh://git@h.test:2222/a/b.git',
    { kind: 'gitea', baseUrl: 'http://h.test:3000/tea' },
    'gitea',
    'http://h.test:3000/tea',
    'a/b',
  ],
])('the project of %s is found', async (url, known, kind, baseUrl, project) => {
  expect(await locateProject(url, known)).toEqual({ kind, baseUrl, project });
});

test('a project on a host that tells nothing asks for --forge', () =>
  expect(locateProject('https://h.test/a/b', unknown)).rejects.toThrow(/Pass --forge/));

test('a token is read as CI systems and env files really pass it', () => {
  const forge = { displayName: 'X', tokenVariables: ['A', 'B'], tokenHelp: 'Make one.' };
  expect(requireToken(forge, { A: '"abc"\r\n' }).value).toBe('abc');
  expect(requireToken(forge, { A: '$(A)', B: 'def' })).toMatchObject({ variable: 'B', value: 'def' });
  expect(() => requireToken(forge, { A: '' })).toThrow('No X token: set A. Make one.');
  expect(() => requireToken(forge, { A: 'ab\u200bc' })).toThrow(/Paste the token again/);
});
