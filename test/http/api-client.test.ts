import { expect, onTestFinished, test } from 'vitest';
import * as z from 'zod';
import { createApiClient, retryAfterMs } from '../../src/http/api-client.ts';
import { listen } from '../support/http-server.ts';

const OK = [200, {}, '{"id":1}'];

/** Gives the answers in turn, and the last for ever. */
async function serve(answers, options = {}) {
  const seen = [];
  const server = await listen((request, response) => {
    const [status, headers, body] = answers[seen.push(`${request.method} ${request.url}`) - 1] ?? answers.at(-1);
    response.writeHead(status, headers).end(body);
  });
  onTestFinished(server.close);
  const api = createApiClient({ fetch, baseUrl: `${server.url}/sub/`, headers: () => ({}), ...options });
  const call = (request = {}) =>
    api.json(z.object({ id: z.number() }), { path: '/a', ...request }).catch((error) => error);
  return { seen, call, url: server.url };
}

test('a read is repeated after a 5xx, under the sub-path and with its query', async () => {
  const { seen, call } = await serve([[502], OK]);
  expect(await call({ query: { q: 'a&b', none: undefined } })).toEqual({ id: 1 });
  expect(seen).toEqual(['GET /sub/a?q=a%26b', 'GET /sub/a?q=a%26b']);
});

test('a POST is repeated after a 429 but not after a 5xx', async () => {
  const { seen, call } = await serve([[429, { 'retry-after': '0' }], [500], OK]);
  expect(await call({ method: 'POST' })).toMatchObject({ status: 500, isUnclear: true });
  expect(seen).toHaveLength(2);
});

test('throttling ends after four attempts, at once for a long wait, and on abort', async () => {
  const cases = [
    ['0', {}, 4],
    ['3600', {}, 1],
    ['200', { signal: AbortSignal.abort() }, 1],
  ];
  for (const [seconds, options, attempts] of cases) {
    const { seen, call } = await serve([[429, { 'retry-after': seconds }]], options);
    expect(await call()).toMatchObject({ status: 429, isUnclear: false });
    expect(seen).toHaveLength(attempts);
  }
});

test('only reads follow a redirect, and nothing reaches another origin', async () => {
  const other = await serve([OK]);
  expect(await (await serve([[301, { location: '/b' }], OK])).call()).toEqual({ id: 1 });
  expect(await (await serve([[301, { location: '/b' }], OK])).call({ method: 'POST' })).toMatchObject({ status: 301 });
  const { call } = await serve([[302, { location: `${other.url}/b` }]]);
  expect(await call()).toMatchObject({ status: 302 });
  expect((await call({ path: `${other.url}/b` })).message).toMatch(/Refused to send the token/);
  expect(other.seen).toEqual([]);
});

test.each([
  [[200, { 'content-type': 'text/html' }, '<html>'], /text\/html, not JSON/],
  [[404, { 'content-type': 'text/html' }, '<html>'], /404: an HTML page$/],
  [[200, {}, '{"id":"x"}'], /unexpected answer \(id: /],
  [[302, { location: 'http://' }], /302, a redirect/],
])('the answer %j gets one clear line', async (answer, message) => {
  expect((await (await serve([answer])).call()).message).toMatch(message);
});

test.each([
  [{ 'retry-after': '2' }, 2000],
  [{ 'retry-after': '2', 'retry-after-ms': '15' }, 15],
  [{ 'retry-after': 'Sat, 01 Jan 2000 00:00:30 GMT', date: 'Sat, 01 Jan 2000 00:00:00 GMT' }, 30_000],
  [{ 'retry-after': 'Sat, 01 Jan 2000 00:00:30 GMT' }, 0],
  [{ 'retry-after': 'soon' }, null],
  [{}, null],
])('the wait asked for by %j is %s', (headers, wait) => expect(retryAfterMs(new Headers(headers))).toBe(wait));
