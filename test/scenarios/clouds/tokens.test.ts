import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { completion, refuse, saying, serve } from '../../engines/harness.ts';
import { stsError } from '../../support/clouds/aws.ts';
import { ON_CLOUD_RUN, oauthError } from '../../support/clouds/google.ts';
import { azureRoute, bedrockRoute, vertexRoute } from '../../support/clouds/routes.ts';
import { bearerOf } from '../../support/clouds/tokens.ts';
import { scratchFolder } from '../../support/scratch.ts';

const MINUTE = 60_000;
const tokenOf = (request) => request.headers['x-amz-security-token'] ?? bearerOf(request);

/** Moves this process's clock on, and with it the fake cloud's. */
function skip(ms: number) {
  const now = Date.now() + ms;
  const clock = vi.spyOn(Date, 'now').mockReturnValue(now);
  onTestFinished(() => clock.mockRestore());
}

/** A proxy that records what it is asked for, and tunnels to one loopback port. */
async function proxyTo(port: number) {
  const proxy = await serve(() => refuse(502, 'Not through the proxy'));
  const tunnels = [];
  proxy.server.on('connect', ({ url }, socket) => {
    tunnels.push(url);
    const upstream = connect(port, '127.0.0.1', () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
    for (const end of [socket, upstream]) end.on('error', () => {});
    socket.pipe(upstream).pipe(socket);
    onTestFinished(() => void socket.destroy());
  });
  return { ...proxy, tunnels };
}

describe.each([
  ['bedrock', bedrockRoute, { AWS_EC2_METADATA_DISABLED: 'false' }, () => stsError(403, 'AccessDenied', 'No')],
  ['vertex', vertexRoute, ON_CLOUD_RUN, () => oauthError('invalid_grant', 'No')],
  ['azure', azureRoute, { AZURE_TOKEN_CREDENTIALS: 'prod' }, () => oauthError('invalid_client', 'No')],
])('%s', (kind, connectRoute, onMachine, refusal) => {
  const together = (ask) => Promise.allSettled(['a', 'b', 'c'].map((words) => ask(saying(words))));
  const ANSWERED = Array(3).fill({ status: 'fulfilled' });

  test('calls share a token, and one new token before it ends', async () => {
    const route = await connectRoute();
    const { ask } = await route.open(route.identity, { timeout: 600 * MINUTE });
    expect(await together(ask)).toMatchObject(ANSWERED);
    skip(57 * MINUTE);
    expect(await together(ask)).toMatchObject(ANSWERED);
    const [first, second, ...more] = route.cloud.tokens.issued.map(({ token }) => token);
    expect([route.api.requests.map(tokenOf), more]).toEqual([[first, first, first, second, second, second], []]);
  });

  test('a token that the server takes for expired is renewed once, and the call is counted once', async () => {
    const route = await connectRoute();
    const { ask, gateway } = await route.open();
    route.cloud.tokens.expireAll();
    expect(await together(ask)).toMatchObject(ANSWERED);
    expect([route.cloud.tokens.issued.length, gateway.usage().calls]).toEqual([2, 3]);
  });

  test('a later run signs in for itself', async () => {
    const route = await connectRoute();
    await (await route.open()).ask();
    route.cloud.tokens.expireAll();
    await (await route.open()).ask();
    expect(route.api.requests.map(tokenOf)).toEqual(route.cloud.tokens.issued.map(({ token }) => token));
  });

  test('a token that cannot be renewed serves until it ends; then the model is not asked again', async () => {
    const route = await connectRoute();
    const { ask } = await route.open(route.identity, { timeout: 600 * MINUTE });
    route.cloud.override = ({ method }) => (method === 'POST' ? refusal() : null);
    skip(57 * MINUTE);
    expect(await together(ask)).toMatchObject(ANSWERED);
    skip(10 * MINUTE);
    const failed = { failure: 'rejected', message: expect.stringContaining('could not sign in to') };
    await expect(ask()).rejects.toMatchObject(failed);
    skip(10 * MINUTE);
    await expect(ask()).rejects.toMatchObject(failed);
    expect([route.cloud.tokenService.posts().length, route.api.requests.length]).toEqual([3, 3]);
  });

  test("the fallback takes over from a token server's outage, which is met once", async () => {
    const route = await connectRoute();
    route.cloud.override = ({ method }) => (method === 'POST' ? refuse(503, 'Down') : null);
    skip(0);
    const fallback = await serve(() => completion());
    const { ask } = await route.open(route.identity, { fallbackModel: 'compatible:a', baseUrl: fallback.url });
    const asked = route.cloud.tokenService.requests.length;
    expect(await together(ask)).toMatchObject(ANSWERED);
    expect([route.cloud.tokenService.requests.length, route.api.requests]).toEqual([asked, []]);
  });

  test("a token server's outage is named, and passes", async () => {
    const route = await connectRoute();
    route.cloud.override = ({ method }) => (method === 'POST' ? refuse(503, 'Down') : null);
    skip(0);
    const { ask } = await route.open();
    await expect(ask()).rejects.toThrow(`${route.cloud.tokenService.url} answered HTTP 503. Try again later.`);
    route.cloud.override = null;
    skip(MINUTE);
    expect((await ask()).value.reply).toBe('fine');
  });

  test('stopping the run ends a sign-in that hangs', async () => {
    const route = await connectRoute();
    const stop = new AbortController();
    let closed = null;
    route.cloud.override = () => (outgoing) => {
      closed = once(outgoing, 'close');
      stop.abort(new Error('Stopped'));
    };
    await expect(route.open(route.identity, {}, { scope: { signal: stop.signal } })).rejects.toThrow('Stopped');
    await closed;
  });

  test.each([
    ['whole', (token) => Response.json({ message: `Seen: ${token}` }, { status: 400 })],
    ['cut off', (token) => new Response(`${'-'.repeat(150)} ${token}`, { status: 400 })],
  ])('a token that a server repeats %s is in no error or trace', async (_, echo) => {
    const route = await connectRoute();
    route.api.override = (request) => echo(tokenOf(request));
    const trace = scratchFolder();
    const { message } = await (await route.open(route.identity, { trace })).ask().catch((error) => error);
    const traced = readdirSync(trace).map((name) => readFileSync(join(trace, name), 'utf8'));
    for (const text of [message, traced.join()]) {
      expect(text).toContain('[token]');
      expect(text).not.toMatch(/[\da-f]{16}/);
    }
  });

  test('the token server is reached through HTTPS_PROXY, unless NO_PROXY names it', async () => {
    const route = await connectRoute();
    const { port } = route.cloud.tokenService;
    const proxy = await proxyTo(port);
    await route.open({ ...route.identity, HTTPS_PROXY: proxy.url, NO_PROXY: `127.0.0.1:${port}` });
    expect([proxy.tunnels, route.cloud.tokens.issued.length]).toEqual([[], 1]);
    await route.open({ ...route.identity, HTTPS_PROXY: proxy.url });
    expect([proxy.tunnels[0], route.cloud.tokens.issued.length]).toEqual([`127.0.0.1:${port}`, 2]);
  });

  test('the metadata service is never reached through a proxy', async () => {
    const route = await connectRoute();
    const proxy = await proxyTo(route.cloud.tokenService.port);
    await route.open({ ...onMachine, HTTP_PROXY: proxy.url, HTTPS_PROXY: proxy.url });
    expect([proxy.requests, proxy.tunnels, route.cloud.tokens.issued.length]).toEqual([[], [], 1]);
  });

  test('a token server under an unknown authority is sent nothing', async () => {
    const route = await connectRoute();
    await expect(route.open(route.identity, { caFile: null })).rejects.toThrow('certificate authority with --ca-file');
    expect(route.cloud.tokenService.requests).toEqual([]);
  });

  test("a token server's redirect is not followed", async () => {
    const route = await connectRoute();
    const other = await serve(() => refuse(400, 'Elsewhere'));
    route.cloud.override = ({ method }) => (method === 'POST' ? Response.redirect(other.url, 307) : null);
    await expect(route.open()).rejects.toThrow('Could not sign in');
    expect(other.requests).toEqual([]);
  });

  test("the operator's headers go to the model with the token, and not to the token server", async () => {
    const route = await connectRoute();
    const headers = { [kind]: { 'X-Team': 'shop', 'X-Amz-Meta': 'signed' } };
    await (await route.open(route.identity, { headers })).ask();
    expect(route.api.requests.map((request) => request.headers['x-team'])).toEqual(['shop']);
    expect(JSON.stringify(route.cloud.tokenService.requests)).not.toMatch(/x-team/i);
  });

  test.each([
    ['Bearer of-the-gateway', 'Bearer of-the-gateway'],
    ['', undefined],
  ])('the header Authorization: "%s" takes the place of a sign-in', async (Authorization, sent) => {
    const route = await connectRoute();
    route.api.override = () => refuse(400, 'Seen');
    const env = { ...route.identity, ...onMachine, GOOGLE_CLOUD_PROJECT: 'shop' };
    await expect((await route.open(env, { headers: { [kind]: { Authorization } } })).ask()).rejects.toThrow('Seen');
    expect(route.api.requests[0].headers.authorization).toBe(sent);
    expect([route.cloud.tokenService.requests, route.cloud.metadata.requests]).toEqual([[], []]);
  });

  test("the process's own identity is not used for a caller that passes its variables", async () => {
    const route = await connectRoute();
    onTestFinished(() => void vi.unstubAllEnvs());
    for (const [name, value] of Object.entries(route.identity)) vi.stubEnv(name, value);
    await expect(route.open({})).rejects.toThrow('No credentials were found');
  });

  test('neither the choice of a model nor a preview signs in', async () => {
    const route = await connectRoute();
    const env = { ...route.identity, ...onMachine };
    expect((await route.open(env, { model: [] })).gateway.finders).toEqual([]);
    await route.open(env, {}, { preview: true });
    expect([route.cloud.tokenService.requests, route.cloud.metadata.requests]).toEqual([[], []]);
  });
});

describe('a metadata service that drops its connections', () => {
  const dropping = async () => (await serve(() => (outgoing) => outgoing.destroy())).url;

  // The service gives up a job whose set-up is wrong, and repeats one that met an outage.
  test.each([
    ['a container', bedrockRoute, (url) => ({ AWS_CONTAINER_CREDENTIALS_FULL_URI: url })],
    ['Cloud Run', vertexRoute, (url) => ({ METADATA_SERVER_DETECTION: '', K_SERVICE: 'a', GCE_METADATA_HOST: url })],
    [
      'App Service',
      azureRoute,
      (url) => ({ AZURE_TOKEN_CREDENTIALS: 'prod', IDENTITY_ENDPOINT: url, IDENTITY_HEADER: 'a' }),
    ],
  ])('is an outage in %s, which is known to have one', async (_, connectRoute, env) => {
    const route = await connectRoute();
    const url = await dropping();
    skip(0);
    const { ask } = await route.open(env(url));
    await expect(ask()).rejects.toMatchObject({
      failure: 'unavailable',
      message: expect.stringContaining('Try again'),
    });
  });

  test.each([
    ['AWS', bedrockRoute, (url) => ({ AWS_EC2_METADATA_DISABLED: 'false', AWS_EC2_METADATA_SERVICE_ENDPOINT: url })],
    ['Google', vertexRoute, (url) => ({ METADATA_SERVER_DETECTION: 'ping-only', GCE_METADATA_HOST: url })],
    ['Azure', azureRoute, (url) => ({ AZURE_TOKEN_CREDENTIALS: 'prod', AZURE_POD_IDENTITY_AUTHORITY_HOST: url })],
  ])('means no credentials on a machine that may be outside %s', async (_, connectRoute, env) => {
    await expect((await connectRoute()).open(env(await dropping()))).rejects.toThrow('No credentials were found');
  });
});
