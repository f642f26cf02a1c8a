import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { vi } from 'vitest';
import { listen } from '../../http-server.ts';
import { scratchFolder } from '../../scratch.ts';

export const PASSWORD = 'Only-for-tests-1';
const NOBODY = 65534;

const settings = (folder: string, url: string) => `RUN_MODE = prod
WORK_PATH = ${folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${new URL(url).port}
ROOT_URL = ${url}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
[service]
DISABLE_REGISTRATION = true
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
[webhook]
ALLOWED_HOST_LIST = loopback
`;

/** Starts the `gitea` on PATH, on loopback, with one user: `admin`. `moreSettings` ends its app.ini. */
export async function launchGitea(objectFormat = 'sha1', moreSettings = '') {
  const folder = scratchFolder();
  const { url, close } = await listen(() => {});
  await close();
  const config = join(folder, 'app.ini');
  writeFileSync(config, settings(folder, url) + moreSettings);
  // Gitea refuses to run as root.
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : null;
  if (user) for (const path of [folder, config]) chownSync(path, NOBODY, NOBODY);
  // For SHA-256, Gitea needs git 2.42, and its package brings one.
  const folders = process.env.PATH.split(delimiter);
  const own = objectFormat === 'sha256' ? folders.filter((each) => existsSync(join(each, 'gitea'))) : [];
  const options = {
    ...user,
    cwd: folder,
    env: { PATH: [...own, ...folders].join(delimiter), HOME: folder, USER: 'nobody' },
  };
  const run = (...args: string[]) => promisify(execFile)('gitea', ['-c', config, ...args], options);

  await run('migrate');
  const account = ['--username', 'admin', '--password', PASSWORD, '--email', 'admin@example.test'];
  const { stdout } = await run(
    'admin',
    'user',
    'create',
    ...account,
    '--admin',
    '--must-change-password=false',
    '--access-token',
  );
  const child = spawn('gitea', ['-c', config, 'web'], { ...options, stdio: 'ignore' });
  const exited = once(child, 'exit');
  const stop = async () => {
    child.kill('SIGKILL');
    await exited;
  };
  await vi
    .waitFor(() => fetch(`${url}/api/healthz`), { timeout: 90_000, interval: 100 })
    .catch(async (error) => {
      await stop();
      throw error;
    });
  return { url, adminToken: /\b[0-9a-f]{40}\b/.exec(stdout)[0], stop };
}

/** Signs in as a browser does. `cookies` suits Playwright's `addCookies`; `submit` posts one of the site's forms. */
export async function signIn(url: string, login: string) {
  const jar = new Map<string, string>();
  async function visit(path: string, fields?: Record<string, unknown>) {
    const cookie = [...jar].map((pair) => pair.join('=')).join('; ');
    const body = fields && new URLSearchParams({ _csrf: decodeURIComponent(jar.get('_csrf') ?? ''), ...fields });
    const response = await fetch(url + path, {
      method: body ? 'POST' : 'GET',
      headers: { cookie },
      body,
      redirect: 'manual',
    });
    for (const header of response.headers.getSetCookie()) jar.set(...header.split(';')[0].split(/=(.*)/, 2));
    const page = await response.text();
    if (response.status >= 400) throw new Error(`${path} answered ${response.status}: ${page.slice(0, 200)}`);
  }
  await visit('/user/login', { user_name: login, password: PASSWORD });
  await visit('/user/settings');
  return { cookies: [...jar].map(([name, value]) => ({ name, value, url })), submit: visit };
}
