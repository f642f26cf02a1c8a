import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { readLayers, readOptions } from '../../src/config/load.ts';
import { operatorSettings } from '../../src/config/resolve.ts';
import { loadAllForges } from '../../src/forges/registry.ts';
import { withRun } from '../../src/run/run.ts';
import { createMasker } from '../../src/secrets/masker.ts';
import { createLog } from '../../src/service/log.ts';
import { SERVE_OPTIONS } from '../../src/service/options.ts';
import { checkSetup } from '../../src/service/serve.ts';
import { addressOn, findServedForge } from '../../src/service/served-forge.ts';
import { webhookSecret } from '../../src/service/service.ts';
import { connectPostgres } from '../../src/service/storage/postgres.ts';
import { runCli } from '../support/cli.ts';
import { startFakeGitLab } from '../support/forges/gitlab/fake-gitlab.ts';
import { repositoryWithChange } from '../support/repository.ts';
import { cleanEnvironment, scratchFolder, testScope, testSettings } from '../support/scratch.ts';
import { FILES, openBuggy, SECRET } from './harness.ts';

const ROOT = 'https://forge.example.test/tools';
const FIXED_ROOTS = { github: 'https://github.com', bitbucket: 'https://bitbucket.org' };
const KINDS = (await loadAllForges()).map(({ kind }) => kind);

describe('the start is refused', () => {
  async function check(env: Record<string, string>, given = {}) {
    const scope = testScope({
      env: cleanEnvironment({ SECONDLOOK_WEBHOOK_SECRET: SECRET, SECONDLOOK_MODEL: 'none', ...env }),
    });
    const [options, layers] = [readOptions(SERVE_OPTIONS, given, {}), await readLayers({}, scope)];
    const forge = await findServedForge(operatorSettings(layers), options.watch);
    await withRun(layers, scope, (run) => checkSetup(run, forge, options));
    return scope.events;
  }

  test.each([
    [{ SECONDLOOK_WEBHOOK_SECRET: ' ' }, {}, 'Webhooks would be unauthenticated'],
    [{ GITLAB_TOKEN: '' }, {}, 'set GITLAB_TOKEN'],
    [{ SECONDLOOK_FORGE_URL: '' }, {}, 'Name the forge to serve'],
    [{ SECONDLOOK_MODEL: '' }, {}, 'No model is configured'],
    [{ SECONDLOOK_MODEL: 'anthropic:claude-sonnet-4-5' }, {}, 'ANTHROPIC_API_KEY'],
    [{ SECONDLOOK_MODEL: 'command:cat' }, { maxDailyCost: 5 }, '--max-daily-tokens'],
    [{}, { watch: 'https://other.example.test/a/b' }, 'is not under'],
    [{}, { watch: 'shop' }, '--watch shop is not a project'],
    [{}, { watch: 'nobody/*' }, 'Cannot find the group or user nobody'],
    [{}, { watch: 'dev/*' }, 'matches dev/*'],
  ])('with %j and %j', async (env, options, message) => {
    const forge = await startFakeGitLab();
    onTestFinished(forge.stop);
    await expect(check({ ...forge.env, ...env }, options)).rejects.toMatchObject({
      name: 'UsageError',
      message: expect.stringContaining(message),
    });
  });

  test('when the token cannot comment on a watched project, but not when the forge is down', async () => {
    const forge = await startFakeGitLab();
    onTestFinished(forge.stop);
    const project = await forge.createProject(FILES);
    await openBuggy(project);
    const watch = [project.address.project];
    expect(await check(forge.env, { watch })).toEqual([]);
    await expect(check(forge.readOnlyEnv, { watch })).rejects.toThrow(/scope/);
    expect(await check(forge.env, { watch: 'acme/**' })).toEqual([]);
    await expect(check(forge.readOnlyEnv, { watch: 'acme/**' })).rejects.toThrow(/scope/);
    forge.server.fail({ match: /./, times: 99, status: 429, headers: { 'retry-after': '3600' } });
    expect(await check(forge.env, { watch })).toMatchObject([{ kind: 'warning' }]);
  });

  test("with another database's URL, which is not repeated", async () => {
    await expect(connectPostgres('mysql://user:hunter2@db/x')).rejects.toThrow(
      /^DATABASE_URL must look like postgres:/,
    );
  });
});

test("Kubernetes' own SECONDLOOK_PORT is not taken for ours", () => {
  expect(
    [{ port: 'tcp://10.0.0.7:80' }, {}, { port: '90' }].map((given) => readOptions(SERVE_OPTIONS, given, {}).port),
  ).toEqual([8080, 8080, 90]);
});

test('a project is watched once, however it is typed', async () => {
  const typed = [
    `${ROOT}/acme/shop.git`,
    'acme/shop',
    '/acme/shop/',
    'acme/shop.git',
    'git@forge.example.test:acme/shop.git',
  ];
  const forge = await findServedForge(testSettings({ forge: 'gitlab', forgeUrl: ROOT }), typed);
  expect(forge.watched).toEqual(['acme/shop']);
});

test.each([`${SECRET}\n`, `"${SECRET}"`])('the secret %j is read without its wrapping', (value) => {
  expect(webhookSecret({ SECONDLOOK_WEBHOOK_SECRET: value })).toBe(SECRET);
});

test.each(KINDS)("on %s, an event's project name cannot lead out of the project's own path", async (kind) => {
  const forge = await findServedForge(testSettings({ forge: kind, forgeUrl: FIXED_ROOTS[kind] ?? ROOT }), []);
  expect(addressOn(forge, 'ACME/shop.js', 7)).toEqual({
    kind,
    baseUrl: forge.baseUrl,
    project: 'ACME/shop.js',
    number: 7,
  });
  for (const number of [0, -1, 1.5]) expect(addressOn(forge, 'ACME/shop', number)).toBeNull();
  const segments = fc.array(fc.constantFrom('acme', 'shop'), { maxLength: 2 });
  const bad = fc.constantFrom('..', '.', '', '%2e%2e', '..\\x', 'a\0', 'a\nb', '\ud800', 'x'.repeat(600));
  const isRefused = (before, middle, after) => addressOn(forge, [...before, middle, ...after].join('/'), 7) === null;
  fc.assert(fc.property(segments, bad, segments, isRefused), { seed: 7, numRuns: 300 });
});

test('each log line is JSON with our secrets masked', () => {
  const password = ['db', 'pass', '77x'].join('"');
  const lines = [];
  const masker = createMasker({ DATABASE_URL: `postgres://app:${password}@db/app`, SECONDLOOK_WEBHOOK_SECRET: SECRET });
  const log = createLog('info', masker, { write: (line) => lines.push(line) }).with({ project: `a\n${SECRET}` });
  log.debug('Hidden');
  log.error('Failed', { error: new Error(`Refused ${password}`), number: 7 });
  expect(lines.map((line) => JSON.parse(line))).toMatchObject([
    { level: 'error', msg: 'Failed', number: 7, error: expect.stringMatching(/^Refused /) },
  ]);
  expect(lines.join()).not.toMatch(/77x|4f9a1c/);
});

test('a review loads nothing of the service', async () => {
  const list = join(scratchFolder(), 'loaded.txt');
  const preload = `${list}.cjs`;
  const writeList = `require('fs').writeFileSync(${JSON.stringify(list)}, Object.keys(require.cache).join('\\n'))`;
  writeFileSync(preload, `process.on('exit', () => ${writeList});`);
  const cwd = repositoryWithChange(FILES, { 'total.txt': 'total = 0\n' }).path;
  const { code } = await runCli(['review', '--model', 'none'], { cwd, env: { NODE_OPTIONS: `--require=${preload}` } });

  const files = readFileSync(list, 'utf8').split('\n');
  const ours = files.filter((file) => dirname(file).endsWith('/dist/chunks'));
  expect([code, ours.length > 0]).toEqual([0, true]);
  expect(files.filter((file) => /node_modules\/(pg|pino|@electric-sql)/.test(file))).toEqual([]);
  const isOfService = (file: string) =>
    /secondlook\.pull_requests|secondlook_queue|frame-ancestors|nodejs_heap_size/.test(readFileSync(file, 'utf8'));
  expect(ours.filter(isOfService)).toEqual([]);
});
