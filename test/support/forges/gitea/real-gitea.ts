import { vi } from 'vitest';
import { gitAsync } from '../../git-http.ts';
import { type Files, TestRepository } from '../../repository.ts';
import type { TestProject } from '../test-forge.ts';
import { launchGitea, PASSWORD, signIn } from './gitea-process.ts';
import { asPeople, PATIENCE } from './people.ts';

export type RealGitea = Awaited<ReturnType<typeof startGitea>>;

/** A `TestForge` on a real Gitea. Repositories are private, and the bot may only read them. */
export async function startGitea(objectFormat = 'sha1') {
  const { url, adminToken, stop } = await launchGitea(objectFormat);

  /** Calls `/api/v1` as the admin, or as the user `as`. */
  async function api(method: string, path: string, body?: object, as?: string) {
    const headers = {
      authorization: `token ${adminToken}`,
      'content-type': 'application/json',
      ...(as && { sudo: as }),
    };
    const response = await fetch(`${url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path} answered ${response.status}: ${text}`);
    return text ? JSON.parse(text) : null;
  }

  async function createToken(login: string, scopes: string[]): Promise<string> {
    const headers = { authorization: `Basic ${btoa(`${login}:${PASSWORD}`)}`, 'content-type': 'application/json' };
    const body = JSON.stringify({ name: scopes.join(' '), scopes });
    return (await (await fetch(`${url}/api/v1/users/${login}/tokens`, { method: 'POST', headers, body })).json()).sha1;
  }

  for (const username of ['bot', 'dev', 'member', 'outsider']) {
    await api('POST', '/admin/users', {
      username,
      email: `${username}@example.test`,
      password: PASSWORD,
      must_change_password: false,
    });
  }
  const devToken = await createToken('dev', ['all']);
  const known = { SECONDLOOK_FORGE: 'gitea', SECONDLOOK_FORGE_URL: url };
  const sessions = {};
  let projects = 0;

  const site = {
    url,
    api,
    createToken,
    signIn: (login: string): ReturnType<typeof signIn> => (sessions[login] ??= signIn(url, login)),
    /** Sends every pull request event of `owner/repo` to a loopback URL. */
    addWebhook: (project: string, target: string, secret: string) =>
      api('POST', `/repos/${project}/hooks`, {
        type: 'gitea',
        active: true,
        events: ['pull_request'],
        config: { url: target, content_type: 'json', secret },
      }),
  };

  async function createRepository(): Promise<string> {
    const { full_name: project } = await api(
      'POST',
      '/user/repos',
      { name: `project-${++projects}`, private: true, default_branch: 'main', object_format_name: objectFormat },
      'dev',
    );
    for (const [login, permission] of Object.entries({ bot: 'read', member: 'write', outsider: 'read' })) {
      await api('PUT', `/repos/${project}/collaborators/${login}`, { permission });
    }
    return project;
  }

  async function createProject(files: Files): Promise<TestProject> {
    const project = await createRepository();
    const address = { kind: 'gitea', baseUrl: url, project } as const;
    const clone = new TestRepository(files, objectFormat);
    clone.git('remote', 'add', 'origin', `${url}/${project}.git`);
    const git = (...args: string[]) =>
      gitAsync(clone.path, ['-c', `http.extraHeader=Authorization: token ${devToken}`, ...args]);
    const numbers = new Map<string, number>();

    async function push(branch: string) {
      await git('push', '--quiet', '--force', 'origin', `refs/heads/${branch}`);
      const head = clone.git('rev-parse', `refs/heads/${branch}`);
      await vi.waitFor(() => api('GET', `/repos/${project}/branches/${encodeURIComponent(branch)}`), PATIENCE);
      if (!numbers.has(branch) || (await api('GET', `/repos/${project}/pulls/${numbers.get(branch)}`)).state !== 'open')
        return;
      await vi.waitUntil(
        async () => String(await git('ls-remote', 'origin', `refs/pull/${numbers.get(branch)}/head`)).startsWith(head),
        PATIENCE,
      );
    }

    await push('main');
    await vi.waitUntil(async () => !(await api('GET', `/repos/${project}`)).empty, PATIENCE);
    return {
      url: `${url}/${project}`,
      address,
      clone,
      push,
      async createIssue({ title, body, elsewhere }) {
        const home = elsewhere ? await createRepository() : project;
        const { number, html_url } = await api('POST', `/repos/${home}/issues`, { title, body }, 'dev');
        return { number, url: html_url, project: home, reference: `${elsewhere ? home : ''}#${number}` };
      },
      archive: () => api('PATCH', `/repos/${project}`, { archived: true }),
      rename: async (name) => (await api('PATCH', `/repos/${project}`, { name })).full_name,
      setPublic: (isPublic) => api('PATCH', `/repos/${project}`, { private: !isPublic }),
      async openPullRequest({ branch, title = 'A change', description = '' }) {
        await push(branch);
        const { number, html_url } = await api(
          'POST',
          `/repos/${project}/pulls`,
          { head: branch, base: 'main', title, body: description },
          'dev',
        );
        numbers.set(branch, number);
        return { url: html_url, address: { ...address, number }, ...asPeople(site, project, number) };
      },
    };
  }

  return {
    ...site,
    env: { ...known, GITEA_TOKEN: await createToken('bot', ['write:repository', 'write:issue', 'read:user']) },
    readOnlyEnv: { ...known, GITEA_TOKEN: await createToken('bot', ['read:repository', 'read:issue', 'read:user']) },
    violations: [] as string[],
    createProject,
    owner: { url: `${url}/dev`, path: 'dev' },
    createEmptyProject: async () => void (await api('POST', '/user/repos', { name: `empty-${++projects}` }, 'dev')),
    stop,
  };
}
