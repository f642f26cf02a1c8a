import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { credentialsOf } from '../../support/forges/fake-server.ts';
import { listen } from '../../support/http-server.ts';
import { cleanEnvironment, scratchFolder } from '../../support/scratch.ts';
import { testTools } from '../test-tools.ts';

export const SOURCE_PASSWORD = 'only-for-the-tarball';

const readJson = (path: string) => JSON.parse(readFileSync(path, 'utf8'));

async function pack(folder: string, files = ['.']): Promise<Buffer> {
  const args = ['c', '--use-compress-program=gzip -1', '--transform=s,^,package/,', '--exclude=node_modules', ...files];
  return (await promisify(execFile)('tar', args, { cwd: folder, encoding: 'buffer', maxBuffer: 2 ** 28 })).stdout;
}

/** Serves what a job installs: Secondlook's tarball, openly and behind a password, and its dependencies as a registry. */
export async function startJobSource() {
  // The test run has built dist/ already, and `npm pack` would rebuild it under the other tests.
  const tarball = await pack('.', ['package.json', ...readJson('package.json').files]);
  const dependencies = Object.entries<{ dev?: boolean }>(readJson('package-lock.json').packages)
    .filter(([folder, { dev }]) => folder && !dev)
    .map(([folder]) => folder);
  const packed = new Map<string, Promise<Buffer>>();

  const { url, close } = await listen(async (request, response) => {
    const [, kind, name] = /^\/(\w+)\/(.*)/.exec(decodeURIComponent(request.url)) ?? [];
    if (kind === 'private' && credentialsOf(request.headers.authorization).token !== SOURCE_PASSWORD)
      return response.writeHead(401).end();
    if (name === 'secondlook.tgz') return response.end(tarball);
    const versions = dependencies
      .filter((folder) => folder.endsWith(`node_modules/${name?.split('/-/')[0]}`))
      .map((folder) => ({ folder, manifest: readJson(`${folder}/package.json`) }));
    if (versions.length === 0) return response.writeHead(404).end();
    const { folder } = versions.find(({ manifest }) => name.endsWith(`/-/${manifest.version}.tgz`)) ?? {};
    if (folder) return response.end(await (packed.get(folder) ?? packed.set(folder, pack(folder)).get(folder)));
    const listed = versions.map(({ manifest }) => [
      manifest.version,
      { ...manifest, dist: { tarball: `${url}/npm/${name}/-/${manifest.version}.tgz` } },
    ]);
    response.end(JSON.stringify({ name, 'dist-tags': {}, versions: Object.fromEntries(listed) }));
  });

  const tools = testTools();
  return {
    url,
    close,
    tarball,
    openUrl: `${url}/open/secondlook.tgz`,
    privateUrl: (password = SOURCE_PASSWORD) => `${url.replace('//', `//reader:${password}@`)}/private/secondlook.tgz`,
    /** A runner's own environment, with Node 24, npm 12 and empty folders. */
    runnerEnvironment: () => ({
      ...cleanEnvironment(),
      PATH: `${tools}/npm/node_modules/.bin:${tools}/node/bin:${process.env.PATH}:${tools}/rsync/bin:${tools}/gitlab-ci-local/node_modules/.bin`,
      TMPDIR: scratchFolder(),
      npm_config_registry: `${url}/npm/`,
      npm_config_update_notifier: 'false',
    }),
  };
}
