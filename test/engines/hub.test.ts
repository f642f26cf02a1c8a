import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { downloadFromHub, parseHubName } from '../../src/engines/local/hub.ts';
import { openNetwork } from '../../src/http/network.ts';
import { testScope, testSettings } from '../support/scratch.ts';
import { refuse, serve } from './harness.ts';

const FILES = [
  'README.md',
  'mmproj-F16.gguf',
  'm-Q4_K_M.gguf',
  'm-BF16.gguf',
  'm-F16.gguf',
  'Q8/m-Q8_0-00002-of-00002.gguf',
  'Q8/m-Q8_0-00001-of-00002.gguf',
];
const content = (path) => `The weights in ${path}`;

/** Like the real hub, it lists files with their checksums and redirects to another origin for their bytes. */
async function openHub(alter = (bytes, _count) => bytes) {
  const storage = await serve(({ url, headers }) => {
    const from = Number(/\d+/.exec(headers.range ?? '0')[0]);
    return new Response(alter(content(url.slice(1)).slice(from), storage.requests.length), {
      status: headers.range ? 206 : 200,
    });
  });
  const listing = FILES.map((path) => ({
    path,
    size: content(path).length,
    lfs: { oid: createHash('sha256').update(content(path)).digest('hex') },
  }));
  const hub = await serve(({ url }) => {
    if (url === '/api/models/acme/m-GGUF/tree/main?recursive=true') return listing;
    const [, path] = url.split('/acme/m-GGUF/resolve/main');
    return path ? Response.redirect(storage.url + path) : refuse(401, 'Invalid username or password.');
  });
  const scope = testScope({ env: { HF_ENDPOINT: hub.url, HF_TOKEN: 'token' } });
  const settings = testSettings();
  const run = { ...scope, network: await openNetwork(null, scope) };
  onTestFinished(() => run.network.close());
  return { hub, storage, scope, download: (name) => downloadFromHub(parseHubName(name), settings, run) };
}

test('a model is downloaded once, with progress, and the token stays with the hub', async () => {
  const { download, hub, storage, scope } = await openHub();
  const path = await download('acme/m-GGUF');
  expect(readFileSync(path, 'utf8')).toBe(content('m-Q4_K_M.gguf'));
  expect(scope.events.at(-1)).toEqual({
    kind: 'download',
    text: 'Downloading m-Q4_K_M.gguf',
    bytes: 28,
    totalBytes: 28,
  });
  expect(await download('acme/m-GGUF')).toBe(path);
  expect([...hub.requests, ...storage.requests].map(({ headers }) => headers.authorization)).toEqual([
    'Bearer token',
    'Bearer token',
    undefined,
  ]);
});

test.each([
  ['hf:acme/m-GGUF:f16', ['m-F16.gguf']],
  ['acme/m-GGUF/m-BF16.gguf', ['m-BF16.gguf']],
  ['https://huggingface.co/acme/m-GGUF/blob/main/m-BF16.gguf', ['m-BF16.gguf']],
  ['acme/m-GGUF:Q8_0', ['m-Q8_0-00001-of-00002.gguf', 'm-Q8_0-00002-of-00002.gguf']],
])('%s is %j', async (name, files) => {
  const path = await (await openHub()).download(name);
  expect([basename(path), readdirSync(dirname(path))]).toEqual([files[0], files]);
});

test('an interrupted download is resumed', async () => {
  const { download, storage } = await openHub((bytes, count) => (count === 1 ? bytes.slice(0, 10) : bytes));
  await expect(download('acme/m-GGUF')).rejects.toThrow('stopped early');
  expect(readFileSync(await download('acme/m-GGUF'), 'utf8')).toBe(content('m-Q4_K_M.gguf'));
  expect(storage.requests[1].headers.range).toBe('bytes=10-');
});

test('a damaged download is not kept', async () => {
  const { download } = await openHub((bytes, count) => (count === 1 ? bytes.toUpperCase() : bytes));
  await expect(download('acme/m-GGUF')).rejects.toThrow('checksum');
  expect(readFileSync(await download('acme/m-GGUF'), 'utf8')).toBe(content('m-Q4_K_M.gguf'));
});

test.each([
  ['acme/other', 'a gated model needs HF_TOKEN'],
  ['acme/m-GGUF:Q2_K', 'such as acme/m-GGUF/m-F16.gguf'],
])('%s is refused with the fix', async (name, words) => {
  await expect((await openHub()).download(name)).rejects.toMatchObject({
    name: 'UsageError',
    message: expect.stringContaining(words),
  });
});
