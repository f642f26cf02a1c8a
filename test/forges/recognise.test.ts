import { expect, onTestFinished, test } from 'vitest';
import { recogniseForge } from '../../src/forges/recognise.ts';
import { listen } from '../support/http-server.ts';

type Reply = [status: number, body: unknown, headers?: Record<string, string>];

/** A server that gives these replies by path, and `otherwise` elsewhere. */
async function serve(replies: Record<string, Reply>, otherwise: Reply = [404, '<h1>Not found</h1>']) {
  const requests = [];
  const server = await listen((request, response) => {
    requests.push(request);
    const [status, body, headers] = replies[request.url] ?? otherwise;
    response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));
  });
  onTestFinished(server.close);
  return { ...server, requests };
}

const recognise = (url: string, baseUrl: string | null = null, signal = new AbortController().signal) =>
  recogniseForge(new URL(url), baseUrl, fetch, signal);

const GITLAB: Reply = [401, { message: '401 Unauthorized' }];
const DATA_CENTER = '/rest/api/1.0/application-properties';
const refusal = { message: 'Not permitted', exceptionName: 'com.atlassian.bitbucket.AuthorisationException' };

test.each<[string, string, Reply]>([
  ['gitlab', '/api/v4/version', GITLAB],
  ['github', '/api/v3/meta', [200, { verifiable_password_authentication: true, installed_version: '3.17.0' }]],
  ['github', '/api/v3/meta', [401, { message: 'Must authenticate to access this API.' }]],
  ['github', '/api/v3/meta', [429, '', { 'x-github-enterprise-version': '3.17.0' }]],
  ['bitbucket-dc', DATA_CENTER, [200, { version: '9.4.2', buildNumber: '9004002', displayName: 'Bitbucket' }]],
  ['bitbucket-dc', DATA_CENTER, [401, { errors: [refusal] }]],
])('%s is known at %s by %j', async (kind, path, reply) => {
  const { url } = await serve({ [path]: reply });
  expect(await recognise(`${url}/acme/shop.git`)).toEqual({ kind, baseUrl: url });
});

test('a sub-path is told from a group, though the pages outside it come from GitLab too', async () => {
  const page: Reply = [302, '', { location: '/tools/code/users/sign_in', 'x-gitlab-meta': '{"version":"1"}' }];
  const { url } = await serve({ '/tools/code/api/v4/version': GITLAB }, page);
  expect(await recognise(`${url}/tools/code/acme/platform/shop`)).toEqual({
    kind: 'gitlab',
    baseUrl: `${url}/tools/code`,
  });
});

test('with a root given, nothing outside it is asked', async () => {
  const { url, requests } = await serve({ '/api/v4/version': GITLAB });
  await expect(recognise(`${url}/code/acme/shop`, `${url}/code`)).rejects.toThrow('Cannot tell');
  expect(new Set(requests.map((request) => request.url.split('/')[1]))).toEqual(new Set(['code']));
});

test.each<[string, Reply]>([
  ['a sign-in page', [200, '<form>Sign in to GitLab, GitHub or Bitbucket</form>']],
  ["another program's version", [200, { version: '1.25.0' }]],
  ["a gateway's refusal", [401, { message: 'Unauthorized' }]],
  ['a huge answer', [401, { message: '401 Unauthorized', more: 'x'.repeat(100_000) }]],
])('%s is no forge, and a long path costs few requests', async (_name, reply) => {
  const { url, requests } = await serve({}, reply);
  await expect(recognise(`${url}/a/b/c/d/e/f/g/h`)).rejects.toThrow(
    /its answers fit none.* Pass --forge gitlab\|.*, and --forge-url if/,
  );
  expect(requests).toHaveLength(13);
});

test('a redirect to another origin is named and not followed', async () => {
  const other = await serve({}, GITLAB);
  const { url } = await serve({}, [302, '', { location: `${other.url}/api/v4/version?state=1` }]);
  await expect(recognise(`${url}/acme/shop`)).rejects.toThrow(`it redirects to ${other.url}, which is not asked`);
  expect(other.requests).toEqual([]);
});

test('a server that hangs up is asked once for each forge, and the cause is named', async () => {
  let requests = 0;
  const { url, close } = await listen((request) => {
    requests++;
    request.socket.destroy();
  });
  onTestFinished(close);
  await expect(recognise(`${url}/a/b/c/d`)).rejects.toThrow(`${url} gave no answer (other side closed)`);
  expect(requests).toBe(4);
});

test('an interruption is not taken for an unknown server', async () => {
  const stop = new AbortController();
  const { url, close } = await listen(() => stop.abort(new Error('Interrupted')));
  onTestFinished(close);
  await expect(recognise(`${url}/a/b`, null, stop.signal)).rejects.toThrow(/^Interrupted$/);
});
