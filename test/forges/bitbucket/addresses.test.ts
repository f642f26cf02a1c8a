import { expect, test } from 'vitest';
import { loadForge, locateProject, locatePullRequest } from '../../../src/forges/registry.ts';
import { testScope } from '../../support/scratch.ts';

const UNKNOWN = { kind: null, baseUrl: null };
const CLOUD = { kind: 'bitbucket', baseUrl: 'https://bitbucket.org', project: 'acme/shop.js' } as const;
const server = (baseUrl: string, project: string) => ({ kind: 'bitbucket-dc', baseUrl, project });

test.each([
  ['https://bitbucket.org/acme/shop.js/pull-requests/7/diff#comment-1', CLOUD],
  ['https://www.bitbucket.org/acme/shop.js/pull-requests/7/a-title', CLOUD],
  ['https://h.test/projects/ACME/repos/shop/pull-requests/7/overview', server('https://h.test', 'ACME/shop')],
  ['http://h.test:7990/a/b/projects/acme/repos/shop/pull-requests/7', server('http://h.test:7990/a/b', 'ACME/shop')],
  ['https://h.test/scm/users/Ada_x.test/repos/shop/pull-requests/7', server('https://h.test/scm', '~ada_x.test/shop')],
  ['https://h.test/projects/~ADA/repos/repos/pull-requests/7', server('https://h.test', '~ada/repos')],
])('%s is a pull request', async (url, address) => {
  expect(await locatePullRequest(url, UNKNOWN)).toEqual({ ...address, number: 7 });
});

test.each([
  ['https://ada@bitbucket.org/acme/shop.js.git', CLOUD],
  ['http://bitbucket.org/acme/shop.js', CLOUD],
  ['git@bitbucket.org:acme/shop.js.git', CLOUD],
  ['ssh://git@altssh.bitbucket.org:443/acme/shop.js.git', CLOUD],
  ['https://h.test/git/scm/acme/shop.git', server('https://h.test/git', 'ACME/shop')],
  ['https://h.test/scm/~ada/shop.git', server('https://h.test', '~ada/shop')],
  ['ssh://git@h.test:7999/acme/shop.git', server('https://h.test', 'ACME/shop')],
  ['https://h.test/projects/ACME/repos/shop/browse/users/a/repos/b', server('https://h.test', 'ACME/shop')],
])('%s is a project', async (url, address) => {
  expect(await locateProject(url, UNKNOWN)).toEqual(address);
});

test.each([
  ['ATCTT1', 'a@b.test', 'Bearer ATCTT1'],
  ['ATATT1', ' "a@b.test"\n', `Basic ${btoa('a@b.test:ATATT1')}`],
  ['ATATT1', '$BITBUCKET_EMAIL', 'Bearer ATATT1'],
])('on Cloud, the token %s with the address %j goes to the API host as %s', async (token, email, authorization) => {
  const sent = [];
  const record = async (url, { headers }) => {
    sent.push([String(url), headers.authorization]);
    return new Response('{}', { status: 401 });
  };
  const scope = testScope({ env: { BITBUCKET_TOKEN: token, BITBUCKET_EMAIL: email } });
  const project = await (await loadForge('bitbucket')).connect(CLOUD, record, scope);
  await expect(project.pullRequest(7).pullRequest()).rejects.toThrow(/BITBUCKET_EMAIL/);
  expect(sent).toEqual([['https://api.bitbucket.org/2.0/repositories/acme/shop.js/pullrequests/7', authorization]]);
});
