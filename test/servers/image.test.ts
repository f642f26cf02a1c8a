import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, chownSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { eventually, FILES, findsTheBug, openBuggy, ourComments, SECRET } from '../service/harness.ts';
import { type RealGitea, startGitea } from '../support/forges/gitea/real-gitea.ts';
import { TestRepository } from '../support/repository.ts';
import { scratchFolder } from '../support/scratch.ts';
import { startScriptedModel } from '../support/scripted-model.ts';
import { type BuiltImage, buildImage, type ContainerOptions, SECRET_MARK } from './built-image.ts';

const STRANGER = '54321:0';
const model = await startScriptedModel({ find: findsTheBug });
let image: BuiltImage;
let gitea: RealGitea;

beforeAll(async () => {
  image = await buildImage();
  gitea = await startGitea();
}, 1_200_000);
afterAll(() => Promise.all([image?.remove(), gitea?.stop(), model.close()]));

/** A new volume for /data. An engine gives it the owner and the mode that the folder has in the image. */
function newVolume() {
  const folder = scratchFolder();
  const { uid, gid, mode } = statSync(join(image.root, 'data'));
  chownSync(folder, uid, gid);
  chmodSync(folder, mode);
  return folder;
}

/** buildah has no --read-only, so every folder that a user could write to, but for /data, is mounted read-only. */
function readOnlyRoot(data: string): string[] {
  const folders = ['/tmp', '/var/tmp', '/run/lock', '/home/node'];
  return [`${data}:/data`, ...folders.map((folder) => `${join(image.root, folder)}:${folder}:ro`)];
}

async function buggyPullRequest() {
  const project = await gitea.createProject(FILES);
  return { project, pull: await openBuggy(project) };
}

const forReview = (more = {}) => ({ ...gitea.env, ...model.env, ...more });

test("nothing of the build's secrets or of this machine's network is in it", () => {
  expect(spawnSync('grep', ['-rlF', '--devices=skip', SECRET_MARK, image.root], { encoding: 'utf8' })).toMatchObject({
    status: 1,
    stdout: '',
  });
  expect(image.description).not.toMatch(/(?:proxy|registry)=/i);
  const read = (file: string) => readFileSync(join(image.root, file), 'utf8');
  expect(['etc/hostname', 'etc/hosts', 'etc/resolv.conf'].map(read)).toEqual(['', '', '']);
  expect(readdirSync(join(image.root, 'root')).sort()).toEqual(['.bashrc', '.profile']);
  expect(readdirSync(join(image.root, 'tmp'))).toEqual([]);
});

test('it runs as user 1000 on Node 24, with the locked versions, and prints the help by default', async () => {
  expect(await image.run([])).toEqual({ code: 0, stdout: expect.stringContaining('Usage: secondlook'), stderr: '' });
  expect((await image.run(['sh', '-c', 'id -u; node --version'])).stdout).toMatch(/^1000\nv24\./);
  const { packages } = JSON.parse(readFileSync('package-lock.json', 'utf8'));
  const needed = Object.entries(packages).filter(
    ([path, { dev, optional, devOptional }]) => path && !dev && !optional && !devOptional,
  );
  const installed = (path: string) =>
    JSON.parse(readFileSync(join(image.root, 'opt/secondlook', path, 'package.json'), 'utf8')).version;
  expect(needed.length).toBeGreaterThan(0);
  expect(needed.map(([path]) => [path, installed(path)])).toEqual(needed.map(([path, { version }]) => [path, version]));
});

test('the stand-in for a read-only root leaves nothing but the volume to write to', async () => {
  const find =
    'find / \\( -path /proc -o -path /sys -o -path /dev \\) -prune -o ! -type l -writable -print 2>/dev/null';
  expect((await image.run(['sh', '-c', find], { volumes: readOnlyRoot(newVolume()) })).stdout).toBe('/data\n');
});

test.each<[string, () => ContainerOptions]>([
  ['as its own user', () => ({})],
  ['as a user it does not know, on a read-only root', () => ({ user: STRANGER, volumes: readOnlyRoot(newVolume()) })],
])('%s, it reviews a pull request on a real Gitea', async (_name, options) => {
  const { pull } = await buggyPullRequest();
  const { code, stdout, stderr } = await image.run(['review', pull.url, '--format', 'json'], {
    ...options(),
    env: forReview(),
  });
  expect([code, stderr.match(/Warning.*/g)], stderr).toEqual([0, null]);
  expect(JSON.parse(stdout)).toMatchObject({ outcome: 'complete', findings: [{ title: 'Tax is subtracted' }] });
  expect((await ourComments(pull)).join()).toContain('Tax is subtracted');
});

test.each([
  ['is replaced', { entrypoint: [] }],
  ['is kept', {}],
])("a runner's shell reviews in another user's checkout when the entry point %s", async (_name, options) => {
  const { project, pull } = await buggyPullRequest();
  const checkout = scratchFolder();
  project.clone.git('clone', '--quiet', '--no-hardlinks', '.', checkout);
  execFileSync('chmod', ['-R', 'a+rX', checkout]);
  const { code, stdout, stderr } = await image.run(['sh', '-c', 'exec bash'], {
    ...options,
    env: forReview(),
    volumes: [`${checkout}:/builds/shop`],
    workdir: '/builds/shop',
    input: `set -e\ngit -c safe.directory="$PWD" ls-files\nsecondlook review --base main\nsecondlook review ${pull.url}\n`,
  });
  expect([code, stdout.match(/^total\.txt$|Tax is subtracted/gm)], stderr).toEqual([
    0,
    ['total.txt', 'Tax is subtracted', 'Tax is subtracted'],
  ]);
});

test("with no home and a read-only root, its grammars load and a failure's exit code gets out", async () => {
  const repository = new TestRepository({ 'a.js': 'run();\n' });
  repository.git('checkout', '--quiet', '-b', 'change');
  repository.commit({ 'a.js': 'run(;\n' });
  execFileSync('chmod', ['-R', 'a+rX', repository.path]);
  const { code, stdout } = await image.run(['review', '--model', 'none', '--base', 'main', '--fail-on', 'major'], {
    user: STRANGER,
    entrypoint: ['env', '--unset', 'HOME', ...image.config.Entrypoint],
    volumes: [...readOnlyRoot(newVolume()), `${repository.path}:/work:ro`],
    workdir: '/work',
  });
  expect([code, stdout]).toEqual([1, expect.stringContaining('syntax error')]);
});

test('doctor names a temporary folder that cannot be written', async () => {
  const volumes = readOnlyRoot(newVolume()).map((volume) => volume.replace(/:\/data$/, ':/data:ro'));
  const { code, stdout } = await image.run(['doctor', '--model', 'none'], { volumes });
  expect([code, stdout]).toEqual([2, expect.stringMatching(/✗ Folders .*\/tmp.*TMPDIR.*\n! Folders .*\/data\/cache/)]);
});

test("it serves on a read-only root: Gitea's webhook, Compose's health check, SIGTERM, and its data after a restart", async () => {
  const data = newVolume();
  async function serve() {
    const service = image.start(['serve', '--port', '0'], {
      // Without a network of its own, it would listen on all of this machine's addresses.
      env: forReview({
        SECONDLOOK_WEBHOOK_SECRET: SECRET,
        SECONDLOOK_HOST: '127.0.0.1',
        SECONDLOOK_DASHBOARD_TOKEN: SECRET.repeat(2),
      }),
      volumes: readOnlyRoot(data),
      // An engine signals the container's first process.
      entrypoint: ['sh', '-c', 'echo $$ >/data/pid && exec "$@"', 'sh', ...image.config.Entrypoint],
    });
    const stop = () => {
      if (service.child.exitCode === null) process.kill(Number(readFileSync(join(data, 'pid'), 'utf8')), 'SIGTERM');
      return service.done;
    };
    onTestFinished(stop);
    const listening = () => /"url":"([^"]+)".*Listening|Listening.*"url":"([^"]+)"/.exec(service.output.stdout);
    await vi.waitUntil(() => listening() || service.child.exitCode !== null, { timeout: 180_000, interval: 100 });
    if (!listening()) throw new Error((await service.done).stderr);
    return { url: listening()[1] ?? listening()[2], stop };
  }
  const [, ...healthCheck] = parse(readFileSync('compose.yaml', 'utf8'))['x-secondlook'].healthcheck.test;
  const health = async (url: string) =>
    (await image.run(healthCheck, { entrypoint: [], env: { SECONDLOOK_PORT: new URL(url).port } })).code;
  // The list has running runs too, which have not posted yet.
  const runs = async (url: string) =>
    (
      await fetch(`${url}/?view=runs&outcome=complete`, { headers: { authorization: `Bearer ${SECRET.repeat(2)}` } })
    ).text();

  expect(image.config.Env).toContain('SECONDLOOK_HOST=0.0.0.0');
  const first = await serve();
  expect(await health(first.url)).toBe(0);
  const project = await gitea.createProject(FILES);
  await gitea.addWebhook(project.address.project, `${first.url}/webhooks/gitea`, SECRET);
  const pull = await openBuggy(project, 'Served from the image');
  await eventually(async () => expect(await runs(first.url)).toContain('Served from the image'), 180_000);
  expect((await ourComments(pull)).join()).toContain('Tax is subtracted');
  expect(await first.stop()).toMatchObject({ code: 0, stderr: '' });
  expect(await health(first.url)).toBe(1);

  expect(await runs((await serve()).url)).toContain('Served from the image');
});
