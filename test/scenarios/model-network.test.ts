import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { PROVIDERS } from '../engines/fake-providers.ts';
import { GOOD, open, recording, refuse, serve } from '../engines/harness.ts';
import { selfSignedCertificate } from '../support/certificate.ts';
import { listenPrivately } from '../support/http-server.ts';
import { scratchFolder } from '../support/scratch.ts';

async function servePrivately(provider) {
  const { handler } = recording((call) =>
    call.method === 'POST' ? provider.answer(call, false) : refuse(404, 'No route'),
  );
  const { port, url, caFile, close } = await listenPrivately(handler);
  onTestFinished(close);
  return { port, caFile, settings: { model: [provider.model], baseUrl: `${url}/v1` }, env: provider.env(url) };
}

describe.each(Object.entries(PROVIDERS))('%s', (_, provider) => {
  test('is reached through a proxy, under a private authority', async () => {
    const { port, caFile, settings, env } = await servePrivately(provider);
    const proxy = await serve(() => refuse(405, 'Tunnels only'));
    const tunnels = new Set();
    proxy.server.on('connect', ({ url }, client) => {
      tunnels.add(url);
      const upstream = connect(port, '127.0.0.1', () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
      client
        .on('error', () => {})
        .pipe(upstream)
        .on('error', () => {})
        .pipe(client);
    });
    const { ask } = await open({ ...settings, caFile }, { env: { ...env, HTTPS_PROXY: proxy.url } });
    expect((await ask()).value.reply).toBe('fine');
    expect([...tunnels]).toEqual([`127.0.0.1:${port}`]);
  });

  test('an unknown authority is refused with the fix', async () => {
    const { settings, env } = await servePrivately(provider);
    await expect((await open(settings, { env })).ask()).rejects.toMatchObject({
      failure: 'rejected',
      message: expect.stringContaining('--ca-file'),
    });
  });
});

test('a program is given the private authority', async () => {
  const { cert } = selfSignedCertificate();
  const caFile = join(scratchFolder(), 'ca.pem');
  writeFileSync(caFile, cert);
  const line = cert.split('\n')[1];
  const script = `grep -qF -- ${line} "$SSL_CERT_FILE" && grep -qF -- ${line} "$NODE_EXTRA_CA_CERTS" && echo "$0"`;
  const { ask } = await open({ model: [`command:sh -c '${script}' '${GOOD}'`], caFile });
  expect((await ask()).value.reply).toBe('fine');
});
