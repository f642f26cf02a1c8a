import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { loadForge } from '../../src/forges/registry.ts';
import { selected } from '../forges/contract-owner.ts';
import {
  eventually,
  FILES,
  findsTheBug,
  openBuggy,
  ourComments,
  spawnService,
  startService,
} from '../service/harness.ts';
import { ownersBehaviour } from '../service/owners.ts';
import { emptyTables } from '../service/storage.ts';
import { startGitea } from '../support/forges/gitea/real-gitea.ts';
import { testScope } from '../support/scratch.ts';
import { startScriptedModel } from '../support/scripted-model.ts';
import { usePostgres } from './shared-postgres.ts';

const postgres = usePostgres();

describe('whole owners on PostgreSQL', () => ownersBehaviour(() => postgres.database, { onlyGitLab: true }));

test('on a real Gitea, an organisation is listed and a user is watched', async () => {
  const [gitea, model] = await Promise.all([startGitea(), startScriptedModel({ find: findsTheBug })]);
  onTestFinished(async () => void (await Promise.all([gitea.stop(), model.close()])));
  for (const [username, visibility] of [
    ['acme', 'public'],
    ['secret', 'private'],
  ]) {
    await gitea.api('POST', '/orgs', { username, visibility }, 'dev');
    await gitea.api('POST', `/orgs/${username}/repos`, { name: 'shop', auto_init: true }, 'dev');
  }
  expect(await selected(gitea.env, `${gitea.url}/acme`)).toEqual(['acme/shop']);
  await expect(selected(gitea.env, 'secret/*')).rejects.toThrow(
    /^Cannot find the organisation or user secret|^No project/,
  );

  await gitea.createProject(FILES);
  const store = await postgres.server.createDatabase();
  const args = ['--watch', gitea.owner.url, '--watch-interval', '0.5', '--debounce', '0', '--log-level', 'debug'];
  const service = await spawnService(args, { ...gitea.env, ...model.env, DATABASE_URL: store.url });
  const pullRequest = await openBuggy(await gitea.createProject(FILES));
  await eventually(async () => expect((await ourComments(pullRequest)).join()).toContain('Tax is subtracted'));
  await pullRequest.close();
  await eventually(async () =>
    expect(await store.query('SELECT revision FROM secondlook.pull_requests')).toEqual([{ revision: 'unlisted' }]),
  );
  expect(service.logs().filter(({ level }) => level === 'error')).toEqual([]);

  // The search across projects tells no head, so these must move its time.
  const other = await openBuggy(await gitea.createProject(FILES));
  service.child.kill('SIGKILL');
  const updatedAt = async () => {
    const found = await gitea.api('GET', '/repos/issues/search?type=pulls&owner=dev&state=open');
    return Date.parse(found[0].updated_at);
  };
  const at = { path: 'total.txt', line: 1 };
  for (const change of [() => other.push({ 'more.txt': 'More\n' }), () => other.comment('member', 'Why?', at)]) {
    const before = await updatedAt();
    await vi.waitUntil(() => Date.now() >= before + 1000, { timeout: 60_000 });
    await change();
    await eventually(async () => expect(await updatedAt()).toBeGreaterThan(before));
  }
});

test('on a real Gitea, whose search tells no head, a label wakes no idle pull request and a push does', async () => {
  const [gitea, model] = await Promise.all([startGitea(), startScriptedModel({ find: findsTheBug })]);
  onTestFinished(async () => void (await Promise.all([gitea.stop(), model.close()])));
  const project = await gitea.createProject(FILES);
  const pullRequest = await openBuggy(project);
  const { kind, baseUrl } = project.address;

  // The first page is full of others, and the second starts past ours, as when one of them is closed in between.
  const others = Array.from({ length: 50 }, (_, id) => ({ id: -id, number: 1, state: 'open', comments: 0 }));
  const pages = [others.map((row) => ({ ...row, updated_at: new Date(), repository: { full_name: 'dev/other' } }))];
  const shifting: typeof fetch = async (...request) =>
    pages.length > 0 ? Response.json(pages.pop()) : fetch(...request);
  const address = { kind, baseUrl, owner: gitea.owner.path };
  const owner = await (await loadForge(kind)).connectOwner(address, shifting, testScope({ env: gitea.env }));
  const listed = [];
  for await (const row of owner.pullRequests([], null)) listed.push(row.project);
  expect(listed).toContain(project.address.project);

  // A real forge cannot be given a past, so the line between idle and recent is moved instead.
  await emptyTables(postgres.database);
  await postgres.database.query(
    `INSERT INTO secondlook.watched_projects (forge, watch, id, project, idle_before)
     VALUES ($1, $2, $3, $4, now() + interval '1 hour')`,
    [baseUrl, `${gitea.owner.path}/**`, (await owner.projects())[0].id, project.address.project],
  );
  const options = { watch: [gitea.owner.url], watchInterval: 0.5 };
  const service = await startService(postgres.database, { ...gitea.env, ...model.env }, options);
  const hasLogged = (fields: object) =>
    eventually(() => expect(service.logs).toContainEqual(expect.objectContaining(fields)));
  await hasLogged({ pullRequests: 1 });
  // Gitea counts whole seconds, and this pull request is not really old: a label in the same second would not show.
  await sleep(1000);
  await pullRequest.setLabels(['stale']);
  await hasLogged({ why: 'backlog' });
  expect(model.calls).toEqual([]);
  await pullRequest.push({ 'more.txt': 'More\n' });
  await eventually(async () => expect((await ourComments(pullRequest)).join()).toContain('Tax is subtracted'));
});
