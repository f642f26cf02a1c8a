import { describe, expect, onTestFinished, test } from 'vitest';
import type { ForgeKind } from '../../src/config/settings.ts';
import { matching, selectByPath, selectByUrl } from '../../src/forges/selection.ts';
import { startFakeAzure } from '../support/forges/azure/fake-azure.ts';
import { startFakeGitHub } from '../support/forges/github/fake-github.ts';
import { addProject, startFakeGitLab } from '../support/forges/gitlab/fake-gitlab.ts';
import { selected } from './contract-owner.ts';

const FILES = { 'README.md': 'Hello\n' };

test.each<[string, string, string, ForgeKind?]>([
  ['https://gitlab.com/acme', 'https://gitlab.com', 'acme/**'],
  ['https://gitlab.com/groups/acme/platform/-/merge_requests', 'https://gitlab.com', 'acme/platform/**'],
  ['https://gitlab.com/users/dev/projects', 'https://gitlab.com', 'dev/**'],
  ['https://gitlab.com/acme/*/api-*', 'https://gitlab.com', 'acme/*/api-*'],
  ['https://www.github.com/acme?tab=repositories', 'https://github.com', 'acme/**'],
  ['https://github.com/orgs/acme/repositories', 'https://github.com', 'acme/**'],
  ['https://codeberg.org/org/acme/dashboard', 'https://codeberg.org', 'acme/**'],
  ['https://bitbucket.org/acme/workspace/overview/', 'https://bitbucket.org', 'acme/**'],
  ['https://dev.azure.com/acme', 'https://dev.azure.com/acme', '**'],
  ['https://dev.azure.com/acme/*', 'https://dev.azure.com/acme', '*/*'],
  ['https://dev.azure.com/acme/*/_git/api', 'https://dev.azure.com/acme', '*/api'],
  ['https://dev.azure.com/acme/Web%20Shop', 'https://dev.azure.com/acme', 'Web Shop/**'],
  ['https://acme.visualstudio.com/Shop/_git/api-*', 'https://acme.visualstudio.com', 'Shop/api-*'],
  ['https://git.example.test/tfs/Main/Shop', 'https://git.example.test/tfs/Main', 'Shop/**', 'azure'],
  ['https://bitbucket.example.test/bb/projects/shop', 'https://bitbucket.example.test/bb', 'SHOP/**'],
  ['https://bitbucket.example.test/users/Dev/repos/*', 'https://bitbucket.example.test', '~dev/*'],
])('%s is an owner on %s with the pattern %s', async (url, baseUrl, pattern, kind = null) => {
  expect(await selectByUrl(url, { kind, baseUrl: null })).toMatchObject({ project: null, owner: { baseUrl, pattern } });
});

test.each([
  'https://gitlab.com/acme/shop.git',
  'https://gitlab.com/acme/shop/-/merge_requests',
  'https://github.com/acme/shop',
  'https://dev.azure.com/acme/_git/shop',
  'https://bitbucket.example.test/projects/ACME/repos/shop/browse',
])('%s is a project and never an owner', async (url) => {
  expect(await selectByUrl(url, { kind: null, baseUrl: null })).toMatchObject({ project: {}, owner: null });
});

test('a pattern needs its owner written out, and a bare name selects nothing', async () => {
  const server = { kind: 'github', baseUrl: 'https://github.com' } as const;
  for (const text of ['*', '*/api', 'ac*/api', 'acme/shop/*']) {
    await expect(selectByPath(text, server)).rejects.toThrow('names no owner on GitHub before its first *');
  }
  for (const text of ['acme', '', 'acme/../*', 'acme//*']) expect(await selectByPath(text, server)).toBeNull();
});

test.each([
  ['acme/*', ['acme/.github', 'acme/API', 'acme/c++ (old) [1]']],
  ['acme/**', ['acme/.github', 'acme/API', 'acme/c++ (old) [1]', 'acme/web/api', 'acme/web/shop/cart']],
  ['acme/**/api', ['acme/API', 'acme/web/api']],
  ['acme/*/*', ['acme/web/api']],
  ['acme/C++ (old) [*', ['acme/c++ (old) [1]']],
  ['acme/ap?*', []],
])('%s matches %j', (pattern, wanted) => {
  const paths = ['acme/web/shop/cart', 'acme/API', 'acme/web/api', 'acme/.github', 'acme/c++ (old) [1]', 'acme2/api'];
  const owner = { kind: 'gitlab', baseUrl: '', owner: 'acme', pattern } as const;
  const listed = paths.map((project) => ({ id: project, project }));
  expect(matching(listed, owner).map(({ project }) => project)).toEqual(wanted);
});

async function start<Forge extends { stop(): Promise<void>; violations: string[] }>(startForge: () => Promise<Forge>) {
  const forge = await startForge();
  onTestFinished(async () => {
    await forge.stop();
    expect(forge.violations).toEqual([]);
  });
  return forge;
}

describe('on GitLab', () => {
  async function company() {
    const forge = await start(startFakeGitLab);
    for (const path of ['acme/shop', 'acme/platform/api', 'acme/platform/deep/db', 'dev/notes']) {
      addProject(forge.instance, null, { path });
    }
    addProject(forge.instance, null, { path: 'partner/sdk', sharedWith: ['acme'] });
    addProject(forge.instance, null, {
      path: 'acme/wiki',
      accessLevels: { issues: 'enabled', merge_requests: 'disabled' },
    });
    return { ...forge, url: forge.server.url };
  }

  test('a group has its subgroups, but no project that is only shared with it or has no merge requests', async () => {
    const { env, url } = await company();
    expect(await selected(env, `${url}/acme`)).toEqual(['acme/platform/api', 'acme/platform/deep/db', 'acme/shop']);
    expect(await selected(env, 'acme/*', `${url}/dev`)).toEqual(['acme/shop', 'dev/notes']);
  });

  test('the server is asked whether a path is a project or a group', async () => {
    const { env, url } = await company();
    expect(await selected(env, `${url}/acme/platform`)).toEqual(['acme/platform/api', 'acme/platform/deep/db']);
    expect(await selected(env, 'acme/platform/deep', 'acme/shop')).toEqual(['acme/platform/deep/db', 'acme/shop']);
    await expect(selected(env, 'acme/shop/*')).rejects.toThrow('Cannot find the group acme/shop on');
  });

  test("a group's URL alone tells the forge and its sub-path, and a pattern alone is sent nowhere", async () => {
    const { env, url } = await company();
    const { GITLAB_TOKEN } = env;
    expect(await selected({ GITLAB_TOKEN }, `${url}/dev`)).toEqual(['dev/notes']);
    await expect(selected({ GITLAB_TOKEN }, 'acme/*')).rejects.toThrow('needs --forge-url');
  });
});

test("on GitHub an App gets only its installation's repositories, and a user only their own", async () => {
  const forge = await start(startFakeGitHub);
  for (let count = 0; count < 9; count++) await forge.createEmptyProject();
  const [outside, disabled, personal] = forge.instance.repositories;
  const { git } = (await forge.createProject(FILES)).state;
  for (const repository of forge.instance.repositories) repository.git = git;
  outside.isOutsideInstallation = true;
  disabled.isDisabled = true;
  personal.fullName = 'dev/notes';
  const installed = [4, 5, 6, 7, 8, 9, 10].map((id) => `acme/project-${id}`);

  expect(await selected(forge.env, 'acme/*', 'dev/*')).toEqual(['acme/project-1', ...installed, 'dev/notes']);
  expect(await selected(forge.actionsEnv, 'acme/*')).toEqual(installed);
  const app = forge.registerApp();
  expect(await selected(app, 'acme/*', 'dev/*')).toEqual([...installed, 'dev/notes']);
  await expect(selected(app, 'nobody/*')).rejects.toThrow('is not installed on nobody');
});

test("on Azure DevOps a collection's URL gives the repositories of its team projects", async () => {
  const forge = await start(startFakeAzure);
  const { project } = (await forge.createProject(FILES)).address;
  for (const text of [forge.server.url, 'Dev*', '*/Café *']) expect(await selected(forge.env, text)).toEqual([project]);
});
