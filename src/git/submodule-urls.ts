import type { Snapshot } from '../core/snapshot.ts';
import { httpOrigin } from '../http/network.ts';
import { parseSetting } from './checkout.ts';
import { type Git, nulFields } from './git.ts';

/** By path, the address of each submodule in `.gitmodules` that lives on the same origin as `projectUrl`. */
export async function sameOriginSubmodules(
  git: Git,
  files: Snapshot,
  projectUrl: string,
): Promise<Map<string, string>> {
  const input = (await files.read(['.gitmodules'])).get('.gitmodules');
  const origin = httpOrigin(projectUrl);
  if (!input || origin === null) return new Map();
  const { stdout } = await git.attempt(['config', '--list', '-z', '--no-includes', '--file', '-'], { input });
  const config = new Map(nulFields(stdout).map(parseSetting));
  const urls = new Map<string, string>();
  for (const [key, path] of config) {
    const written = key.endsWith('.path') ? config.get(key.replace(/path$/, 'url')) : undefined;
    const url = written === undefined ? null : webAddress(written, new URL(projectUrl));
    if (url?.origin === origin) urls.set(path, origin + url.pathname);
  }
  return urls;
}

/** A relative address starts from the project's. An SSH one on the forge's host has a twin that the token opens. */
function webAddress(written: string, project: URL): URL | null {
  if (/^\.\.?\//.test(written)) return new URL(written, `${project.href.replace(/\/$/, '')}/`);
  const [, host, path] = /^(?:ssh:\/\/)?[\w.-]+@([\w.-]+)(?::\d+\/|[:/])(.+)/.exec(written) ?? [];
  const address = host === project.hostname ? `${project.origin}/${path}` : written;
  return URL.parse(address);
}
