import { createHmac } from 'node:crypto';
import { expect, test } from 'vitest';
import { apiUrls } from '../../../src/forges/github/client.ts';
import { definition as github } from '../../../src/forges/github/definition.ts';
import { locateProject, locatePullRequest } from '../../../src/forges/registry.ts';

const unknown = { kind: null, baseUrl: null };

test.each([
  ['https://github.com/acme/my.app/pull/12', 'https://github.com'],
  ['http://www.github.com/acme/my.app/pull/12/files#r5', 'https://github.com'],
  ['https://code.example.test:8443/acme/my.app/pull/12.diff', 'https://code.example.test:8443'],
])('%s is a GitHub pull request', async (url, baseUrl) => {
  expect(await locatePullRequest(url, unknown)).toEqual({
    kind: 'github',
    baseUrl,
    project: 'acme/my.app',
    number: 12,
  });
});

test.each(['/acme/app/issues/12', '/acme/app/pulls/12', '/acme/app/pull/new', '/acme/a%3Fb/pull/1'])(
  '%s is no pull request',
  (path) => expect(github.parsePullRequestUrl(new URL(path, 'https://github.com'), null)).toBeNull(),
);

test.each(['git@github.com:acme/app.git', 'https://github.com/acme/app/tree/main'])(
  '%s names a project',
  async (url) => {
    expect(await locateProject(url, unknown)).toEqual({
      kind: 'github',
      baseUrl: 'https://github.com',
      project: 'acme/app',
    });
  },
);

test.each([
  ['https://github.com', 'https://api.github.com', 'https://api.github.com/graphql'],
  ['https://acme.ghe.com', 'https://api.acme.ghe.com', 'https://api.acme.ghe.com/graphql'],
  ['https://code.example.test', 'https://code.example.test/api/v3', 'https://code.example.test/api/graphql'],
])('the APIs of %s', (baseUrl, rest, graphql) => expect(apiUrls(baseUrl, {})).toEqual({ rest, graphql }));

test("a job's API addresses hold for its own server and for no other", () => {
  const job = {
    GITHUB_SERVER_URL: 'https://code.example.test',
    GITHUB_API_URL: 'https://rest.example.test/',
    GITHUB_GRAPHQL_URL: 'https://graph.example.test/query',
  };
  expect(apiUrls('https://code.example.test', job)).toEqual({
    rest: 'https://rest.example.test',
    graphql: job.GITHUB_GRAPHQL_URL,
  });
  expect(apiUrls('https://github.com', job)).toEqual(apiUrls('https://github.com', {}));
  expect(apiUrls('https://code.example.test', { GITHUB_API_URL: 'https://code.example.test/gateway' }).rest).toMatch(
    /gateway$/,
  );
});

test("a signature is checked on the raw body, as in GitHub's published example", () => {
  const secret = "It's a Secret to Everybody";
  const headers = new Headers({
    'x-hub-signature-256': 'sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17',
  });
  expect(github.isAuthenticWebhook({ headers, body: Buffer.from('Hello, World!') }, secret)).toBe(true);
  expect(github.isAuthenticWebhook({ headers, body: Buffer.from('Hello, World! ') }, secret)).toBe(false);
  const unkeyed = new Headers({ 'x-hub-signature-256': `sha256=${createHmac('sha256', '').digest('hex')}` });
  expect(github.isAuthenticWebhook({ headers: unkeyed, body: Buffer.from('') }, '')).toBe(false);
});

const pull = { pull_request: { number: 3, head: { sha: 'abc' } } };

test.each([
  ['pull_request_review_comment', pull, { project: 'acme/app', number: 3, head: 'abc' }],
  ['pull_request_review', pull, { project: 'acme/app', number: 3, head: 'abc' }],
  [
    'issue_comment',
    { issue: { number: 3, pull_request: { url: 'x' } } },
    { project: 'acme/app', number: 3, head: null },
  ],
  ['issue_comment', { issue: { number: 3 } }, null],
  ['ping', {}, null],
  ['check_run', pull, null],
])('event %s with %j, as JSON or as a form', (event, fields, expected) => {
  const json = JSON.stringify({ repository: { full_name: 'acme/app' }, ...fields });
  for (const body of [json, String(new URLSearchParams({ payload: json }))]) {
    expect(github.readWebhook({ headers: new Headers({ 'x-github-event': event }), body: Buffer.from(body) })).toEqual(
      expected,
    );
  }
});
