import { describe, expect, test } from 'vitest';
import type { ProjectAddress } from '../../src/forges/forge.ts';
import { branchReference } from '../../src/forges/ticket-references.ts';
import { forgeFor } from './contract-fixture.ts';

const HOST = 'https://code.example.test';
const env = { GITLAB_TOKEN: 'x', GITHUB_TOKEN: 'x', GITEA_TOKEN: 'x', AZURE_DEVOPS_TOKEN: 'x' };

/** The keys that a text names, with `!` after those that it closes. Naming sends no request. */
async function reader(kind: ProjectAddress['kind'], baseUrl: string, project: string) {
  const forge = await forgeFor({ address: { kind, baseUrl, project, number: 1 } }, env);
  return (text: string) =>
    forge
      .ticketsNamedIn(text)
      .map(({ key, closes }) => key + (closes ? '!' : ''))
      .join(' ');
}

const read = {
  gitlab: await reader('gitlab', `${HOST}/gitlab`, 'acme/web/shop'),
  github: await reader('github', HOST, 'acme/shop'),
  gitea: await reader('gitea', `${HOST}/gitea`, 'acme/shop'),
  azure: await reader('azure', `${HOST}/tfs/Main`, 'Shop/shop'),
};

describe.each(Object.entries(read))('on %s', (_, keysIn) => {
  test.each([
    ['See #2 (and #1), then FIXES: #2.', '#2! #1'],
    ['Исправляет #3、#4も', '#3 #4'],
    ['Closes #1\n#2, prefixes #3', '#1! #2 #3'],
    ['`#1`, ``a ` #2`` and <code>#3</code> but #4', '#4'],
    ['Fixes `x` #1', '#1'],
    ['```sh\nfixes #1\n~~~\n#2\n```\n#3\n~~~\n#4', '#3'],
    ['- Step\n  ```\n  #1\n  ```\n\n    #2', '#2'],
    ['Log:\n\n    at #1\n    at #2\n\n#3', '#3'],
    ['&#39; \\#2 #3b82f6 #0 #007 #1.5 #12345678901 C#7', ''],
    ['[#1](https://other.example.test/a/b/issues/1) <a href="https://other.example.test/2">#2</a>', ''],
    ['https://other.example.test/page?x=#3', ''],
  ])('%j names %j', (text, keys) => expect(keysIn(text)).toBe(keys));

  test('a hostile text of the greatest length is read', () => {
    for (const unit of ['[', '`', 'a/', 'a-', '<code>', 'fixes ', '> ', '[a](', 'http://a']) {
      expect(keysIn(`#1\n\n${unit.repeat(20_000 / unit.length)}`)).toBe('#1');
    }
  });
});

test.each([
  ['gitlab', 'Implements #1, #2 and issue GL-3. #4', '#1! #2! #3! #4'],
  ['gitlab', 'Closing api#1 and Acme/Web/Shop#2, see acme/ops#3, issue#4', 'acme/web/api#1! #2! acme/ops#3'],
  [
    'gitlab',
    `Fixes [it](${HOST}/gitlab/acme/web/shop/-/work_items/1#note_2), <${HOST}/gitlab/a/b/issues/2>`,
    '#1! a/b#2!',
  ],
  [
    'gitlab',
    `${HOST}/gitlab/groups/acme/web/-/work_items/1 ${HOST}/a/b/-/issues/2 ${HOST}/gitlab/a/b/-/merge_requests/3 !4`,
    '',
  ],
  ['gitlab', `../x#1 a/../b#2 ${HOST}/gitlab/a/b%3Fx/-/issues/3 ${HOST}/gitlab/a/%2E%2E%2Fb/-/issues/4`, ''],
  ['github', 'Closes #1, #2 and resolves GH-3; implements #4', '#1! #2 #3! #4'],
  ['github', `Fixed ACME/Shop#1, acme/.github#2, closes ${HOST}/acme/api/issues/3.`, '#1! acme/.github#2 acme/api#3!'],
  ['github', `${HOST}/acme/shop/pull/1 ${HOST}.example.test/acme/shop/issues/2 ../..#3 a/b/c#4`, ''],
  ['gitea', `Resolved acme/api#1, ${HOST}/gitea/acme/shop/issues/2, !3`, 'acme/api#1! #2'],
  ['azure', 'Fixes AB#1, #2; !3', '#1! #2!'],
  [
    'azure',
    `${HOST}/tfs/Main/My%20Shop/_workitems/edit/1/ ${HOST}/tfs/Main/Shop/_boards/b?workitem=2 ${HOST}/tfs/Other/_workitems/edit/3`,
    '#1 #2',
  ],
])('on %s, %j names %j', (kind, text, keys) => expect(read[kind](text)).toBe(keys));

test.each([
  '12',
  '12-title',
  '12_title',
  'issue-12',
  'issues/12',
  'feature/12-title',
  'dev/gh-12-x',
  'bug/#12',
  '12-2fa-login',
])('the branch %s is named after ticket 12', (branch) =>
  expect(branchReference(branch)).toMatchObject({ key: '#12', closes: false }),
);

test.each([
  ...['patch-1', 'node-20', 'SHOP-12-title', '2fa-login', 'dependabot/npm/12-x', 'release/12', 'hotfix/1.2.3', 'v2'],
  ...['16-4-stable', '3-x', '2026-05-01-cleanup', 'dev/2026/05/x', '20260501-x', '260501-x', '2026-q1-plan'],
])('the branch %s is named after none', (branch) => expect(branchReference(branch)).toBeNull());
