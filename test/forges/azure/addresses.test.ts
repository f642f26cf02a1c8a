import { expect, test } from 'vitest';
import { searchesInCollection } from '../../../src/forges/azure/adapter.ts';
import { definition as azure } from '../../../src/forges/azure/definition.ts';
import { locateProject, locatePullRequest } from '../../../src/forges/registry.ts';

test.each([
  ['https://dev.azure.com/acme', '/Dev%20Project/_git/app', 'Dev Project/app'],
  ['https://dev.azure.com/acme', '/_git/app', 'app/app'],
  ['https://dev.azure.com/acme', '/shop/team/_git/app', 'shop/app'],
  ['https://acme.visualstudio.com', '/shop/_git/app', 'shop/app'],
  ['https://acme.visualstudio.com', '/_git/app', 'app/app'],
  ['https://acme.visualstudio.com/DefaultCollection', '/_git/app', 'app/app'],
  ['http://tfs.example.test:8080/tfs/My%20Collection', '/shop/_git/50%25%20off', 'shop/50% off'],
  ['https://tfs.example.test/tfs/Main', '/_git/app', 'app/app'],
  ['https://tfs.example.test/Main', '/shop/_git/app', 'shop/app'],
  ['https://tfs.example.test/Main', '/_git/app', 'app/app'],
  ['https://tfs.example.test/tools/devops/Main', '/shop/_git/app', 'shop/app'],
])('%s%s, whether its collection, its server or nothing is configured', async (collection, path, project) => {
  const expected = { kind: 'azure', baseUrl: collection, project, number: 7 };
  for (const baseUrl of [null, `${collection}/`, new URL(collection).origin]) {
    expect(await locatePullRequest(`${collection}${path}/pullRequest/7?_a=files`, { kind: null, baseUrl })).toEqual(
      expected,
    );
  }
  expect(azure.parsePullRequestUrl(new URL(azure.pullRequestUrl(expected)), null)).toEqual(expected);
});

test('a missing project under an unusual prefix is told by the configured collection', () => {
  const baseUrl = 'https://tfs.example.test/devops/Main';
  expect(azure.parseProjectUrl(new URL(`${baseUrl}/_git/app`), baseUrl)).toEqual({
    kind: 'azure',
    baseUrl,
    project: 'app/app',
  });
});

test.each([
  'https://acme@dev.azure.com/acme/Dev%20Project/_git/app',
  'https://dev.azure.com/acme/Dev Project/_git/_optimized/app',
  'git@ssh.dev.azure.com:v3/acme/Dev%20Project/app',
])('%s names a project', async (url) => {
  const expected = { kind: 'azure', baseUrl: 'https://dev.azure.com/acme', project: 'Dev Project/app' };
  expect(await locateProject(url, { kind: null, baseUrl: null })).toEqual(expected);
});

test.each([
  '/_git/app/pullrequest/1',
  '/acme/shop/_git/app/pullrequests',
  '/acme/shop/_git/app/commit/1',
  '/acme/_git',
])('%s is no pull request', (path) =>
  expect(azure.parsePullRequestUrl(new URL(path, 'https://dev.azure.com'), null)).toBeNull(),
);

test.each([
  ['https://dev.azure.com/acme', false],
  ['https://acme.visualstudio.com/DefaultCollection', false],
  ['https://dev.azure.com.example.test/Main', true],
])('code search at %s stays on that origin: %s', (collection, expected) =>
  expect(searchesInCollection(collection)).toBe(expected),
);

const COMMENT_EVENT = 'ms.vss-code.git-pullrequest-comment-event';
const pullRequest = { pullRequestId: 7, repository: { name: 'app', project: { name: 'Dev Project' } } };
const comment = {
  _links: {
    self: { href: 'https://other.example.test/_apis/git/repositories/r-1/pullRequests/7/threads/5/comments/1' },
  },
};

test.each([
  ['git.pullrequest.created', pullRequest, 'Dev Project/app'],
  [COMMENT_EVENT, { comment, pullRequest }, 'Dev Project/app'],
  [COMMENT_EVENT, { comment }, 'p-1/r-1'],
  [COMMENT_EVENT, comment, 'p-1/r-1'],
  ['git.push', pullRequest, null],
  [COMMENT_EVENT, {}, null],
])('event %s, case %#', (eventType, resource, project) => {
  const body = Buffer.from(JSON.stringify({ eventType, resource, resourceContainers: { project: { id: 'p-1' } } }));
  expect(azure.readWebhook({ headers: new Headers(), body })).toEqual(project && { project, number: 7, head: null });
});

test('the secret is the whole Basic password, never the user name', () => {
  const isAuthentic = (credentials: string) => {
    const headers = new Headers({ authorization: `Basic ${Buffer.from(credentials).toString('base64')}` });
    return azure.isAuthenticWebhook({ headers, body: Buffer.from('{}') }, 'a:b');
  };
  expect([':a:b', 'hook:a:b', 'a:b', 'hook:a'].map(isAuthentic)).toEqual([true, true, false, false]);
});
