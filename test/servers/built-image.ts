import { execFile, execFileSync, spawn } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { inject } from 'vitest';
import { watchChild } from '../support/cli.ts';
import { scratchFolder } from '../support/scratch.ts';
import { testTools } from './test-tools.ts';

/** Written into each of the build's secrets, so that a copy in the image can be found. */
export const SECRET_MARK = ['only', 'for', 'the', 'build'].join('-');

export interface ContainerOptions {
  env?: Record<string, string>;
  /** `HOST_FOLDER:FOLDER`, with `:ro` if it is read-only. */
  volumes?: string[];
  user?: string;
  workdir?: string;
  /** Replaces the image's entry point. */
  entrypoint?: string[];
  input?: string;
}

export type BuiltImage = Awaited<ReturnType<typeof buildImage>>;

/** Builds the Dockerfile with buildah, which needs root but no engine, on the stand-in for its base image. */
export async function buildImage() {
  const tools = testTools();
  execFileSync('scripts/image/stand-in-base.sh', [tools]);
  const storage = scratchFolder();
  const global = ['--root', join(storage, 'root'), '--runroot', join(storage, 'run'), '--storage-driver', 'vfs'];
  const plain = { PATH: process.env.PATH, HOME: storage, TMPDIR: storage, BUILDAH_ISOLATION: 'chroot' };
  const buildah = async (args: string[], env = plain) =>
    (await promisify(execFile)('buildah', [...global, ...args], { env, maxBuffer: 2 ** 26 })).stdout.trim();

  const base = await buildah(['from', 'scratch']);
  await buildah(['add', base, join(tools, 'base-image.tar'), '/']);
  await buildah(['config', '--env', 'PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin', base]);
  await buildah(['commit', '--rm', base, 'localhost/base']);

  const flags = ['--pull-never', '--build-arg=BASE_IMAGE=localhost/base', ...packageSecrets(storage)];
  await buildah(['build', ...flags, '--tag', 'localhost/secondlook', '.'], {
    ...inject('installEnvironment'),
    ...plain,
  });
  const description = await buildah(['inspect', '--type', 'image', 'localhost/secondlook']);
  const { config } = JSON.parse(description).OCIv1;
  const container = await buildah(['from', '--pull-never', 'localhost/secondlook']);

  /** Starts the image as an engine does: buildah applies its user, variables and volume, but not its entry point. */
  function start(args: string[], options: ContainerOptions = {}) {
    const { env = {}, volumes = [], user, workdir, entrypoint = config.Entrypoint, input } = options;
    const settings = [
      ...Object.entries(env).map(([name, value]) => `--env=${name}=${value}`),
      ...volumes.map((volume) => `--volume=${volume}`),
      ...(user ? [`--user=${user}`] : []),
      ...(workdir ? [`--workingdir=${workdir}`] : []),
    ];
    const command = [...entrypoint, ...(args.length > 0 ? args : config.Cmd)];
    const child = spawn('buildah', [...global, 'run', '--cap-drop=all', ...settings, container, '--', ...command], {
      env: plain,
    });
    return watchChild(child, input);
  }

  return {
    config,
    /** The image's settings and history, as JSON. */
    description,
    /** The folder that holds its files. */
    root: await buildah(['mount', container]),
    start,
    run: (args: string[], options?: ContainerOptions) => start(args, options).done,
    remove: () => rm(storage, { recursive: true, force: true }),
  };
}

/** Hands the build the way in which this machine reaches its packages. */
function packageSecrets(folder: string): string[] {
  const env = inject('installEnvironment');
  const ask = (program: string, ...args: string[]) => execFileSync(program, args, { env, encoding: 'utf8' });
  const secrets = {
    apt: ask('apt-config', 'dump', 'Acquire'),
    npmrc: `registry=${ask('npm', 'config', 'get', 'registry')}`,
    ca: readFileSync(env.NODE_EXTRA_CA_CERTS ?? '/etc/ssl/certs/ca-certificates.crt', 'utf8'),
  };
  return Object.entries(secrets).map(([id, text]) => {
    writeFileSync(join(folder, id), `# ${SECRET_MARK}\n${text}`);
    return `--secret=id=${id},src=${join(folder, id)}`;
  });
}
