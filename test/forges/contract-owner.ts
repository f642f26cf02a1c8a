import { beforeAll, expect, test } from 'vitest';
import { openProjects } from '../../src/app/open-projects.ts';
import { readLayers } from '../../src/config/load.ts';
import type { OwnerListing } from '../../src/forges/forge.ts';
import { loadForge } from '../../src/forges/registry.ts';
import { withRun } from '../../src/run/run.ts';
import type { TestProject } from '../support/forges/test-forge.ts';
import { testScope } from '../support/scratch.ts';
import type { Contract } from './contract.ts';

/** More than a page holds on any forge. */
const EMPTY_PROJECTS = 101;

/** The paths of the projects that `stats` and `learn` would read. */
export async function selected(env: Record<string, string>, ...texts: string[]): Promise<string[]> {
  const scope = testScope({ env });
  const projects = await withRun(await readLayers({}, scope), scope, (run) => openProjects(run, texts));
  return projects.map(({ address }) => address.project);
}

export function ownerContract(c: Contract): void {
  let last: TestProject;
  let lastPath: string;
  let before: string[];
  const select = (...texts: string[]) => selected(c.host.env, ...texts);

  async function connectOwner() {
    const { kind, baseUrl } = c.project.address;
    const address = { kind, baseUrl, owner: c.host.owner.path };
    return (await loadForge(kind)).connectOwner(address, fetch, testScope({ env: c.host.env }));
  }

  beforeAll(async () => {
    before = await select(c.host.owner.url);
    for (let count = 0; count < EMPTY_PROJECTS; count++) await c.host.createEmptyProject();
    last = await c.host.createProject({ 'README.md': 'Hello\n' });
    lastPath = last.address.project;
  }, 240_000);

  test("an owner's URL gives its projects from every page, without the empty ones, and each once", async () => {
    expect(before).toContain(c.project.address.project);
    const found = await select(`${c.host.owner.url}/`, c.project.url);
    expect(found.toSorted()).toEqual([...before, lastPath].sort());
  });

  test('a renamed project keeps its id, and a pattern finds it by URL or by path, in any letter case', async () => {
    const owner = await connectOwner();
    const { id } = (await owner.projects()).find(({ project }) => project === lastPath);
    lastPath = await last.rename('web-shop');
    expect((await owner.projects()).filter((listed) => listed.id === id)).toEqual([{ id, project: lastPath }]);
    expect(await select(`${c.host.owner.url}/web-*`)).toEqual([lastPath]);
    expect(await select(`${c.host.owner.path}/*-SHOP`)).toEqual([lastPath]);
  });

  test('an archived or disabled project is left out', async ({ skip }) => {
    if (!last.archive) skip();
    await last.archive();
    expect(await select(`${c.host.owner.path}/*`)).toEqual(before);
  });

  test('an owner that does not exist, a pattern that matches nothing and a wrong token are usage errors', async () => {
    const refusal = (message: RegExp) => ({ name: 'UsageError', message: expect.stringMatching(message) });
    const { path } = c.host.owner;
    await expect(select('nobody/*')).rejects.toMatchObject(refusal(/^Cannot find the .* nobody on .*_TOKEN can see/i));
    await expect(select(`${path}/nothing-*`)).rejects.toMatchObject(refusal(/^No project on .* matches .*nothing-\*/));
    const variable = Object.keys(c.host.env).find((name) => name.endsWith('_TOKEN'));
    await expect(selected({ ...c.host.env, [variable]: 'not-the-token' }, `${path}/*`)).rejects.toMatchObject(
      refusal(/_TOKEN is wrong/),
    );
  });

  test('a listing across projects has the open pull requests, and shows a comment and a closing', async ({ skip }) => {
    const owner = await connectOwner();
    if (!owner.pullRequests) skip();
    const projects = await owner.projects();
    const { people } = await c.open();
    const { project, number } = people.address;
    async function listed(since: Date | null): Promise<OwnerListing | undefined> {
      for await (const row of owner.pullRequests(projects, since)) {
        if (row.project === project && row.number === number) return row;
      }
      return undefined;
    }
    const minutesAgo = (minutes: number) => new Date(+owner.now() - minutes * 60_000);

    const opened = await listed(null);
    expect(opened).toMatchObject({ isOpen: true });
    expect(await listed(minutesAgo(60))).toEqual(opened);
    await people.comment('member', 'A remark');
    if (owner.lastActivity) expect(+(await owner.lastActivity(project, number))).toBeGreaterThan(+minutesAgo(60));
    else expect((await listed(null)).revision).not.toEqual(opened.revision);

    await people.close();
    expect(await listed(null)).toBeUndefined();
    expect((await listed(minutesAgo(60)))?.isOpen).toBe(owner.lastActivity ? undefined : false);
    expect(await listed(minutesAgo(-60))).toBeUndefined();
  });
}
