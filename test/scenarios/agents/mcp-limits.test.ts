import { renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { gitlabJob } from '../../ci/jobs.ts';
import { finds } from '../../pull-request/scene.ts';
import { startFakeGitLab } from '../../support/forges/gitlab/fake-gitlab.ts';
import { listen } from '../../support/http-server.ts';
import { repositoryWithChange } from '../../support/repository.ts';
import { scratchFolder } from '../../support/scratch.ts';
import { leaks } from '../trust/harness.ts';
import { connect, openWork } from './mcp-client.ts';
import { cart, LAST, openAsAuthor, openCart, SHARE } from './reviewed.ts';

const OUTSIDE = 'canary_outside_the_folder';
const refused = (text: string | RegExp) => ({ isError: true, text: expect.stringMatching(text) });

describe('the budget and the model', () => {
  test("cannot be set by an argument or by the repository's file", async () => {
    const { serve, model, repository } = await openWork();
    const { call } = await serve();
    for (const input of [{ model: 'compatible:other' }, { maxCost: 99 }, { tokenBudget: 1e9 }, { directory: '..' }])
      expect(await call('review', input)).toMatchObject(refused(Object.keys(input)[0]));
    expect(model.calls).toEqual([]);

    repository.write({ '.secondlook.yml': 'model: [compatible:other]\ntokenBudget: 99999999\nmaxCost: 99\n' });
    expect((await call('review')).warnings).toContainEqual(expect.stringContaining('tokenBudget'));
    expect(new Set(model.calls.map((each) => each.model))).toEqual(new Set(['scripted']));
    const poor = await serve({ flags: ['--token-budget', '100'] });
    expect(await poor.call('review')).toMatchObject({ status: 'incomplete', usage: { modelCalls: 0 } });
  });

  test('one budget holds for all calls, in parallel or in a row', async () => {
    const { serve } = await openWork();
    const { usage } = await (await serve()).call('review');
    const budget = usage.tokens * 3;
    const { call } = await serve({ flags: ['--token-budget', String(budget), '--no-cache'] });
    const results = await Promise.all(Array.from({ length: 5 }, () => call('review', { full: true })));
    results.push(await call('review', { full: true }));

    expect(results[0].status).toBe('findings');
    expect(results.reduce((sum, { usage }) => sum + usage.tokens, 0)).toBeLessThanOrEqual(budget);
    expect(results.at(-1)).toMatchObject({ status: 'incomplete', message: expect.stringContaining('only the user') });
  });

  test("a changed remote does not bring another project's model", async () => {
    const { serve, model, repository } = await openWork();
    const config = join(scratchFolder(), 'operator.yml');
    const entry = (name: string) => `  - { match: acme/${name}, model: ["compatible:${name}"] }`;
    writeFileSync(config, ['projects:', entry('cheap'), entry('dear'), ''].join('\n'));
    repository.git('remote', 'add', 'origin', 'https://gitlab.example.test/acme/cheap.git');
    const { call } = await serve({ flags: ['--config', config], env: { SECONDLOOK_MODEL: '' } });
    repository.git('remote', 'set-url', 'origin', 'https://gitlab.example.test/acme/dear.git');
    await call('review');
    expect(new Set(model.calls.map((each) => each.model))).toEqual(new Set(['cheap']));
  });
});

describe('the folder', () => {
  test('is not left by a path, a link or a ref', async () => {
    const { serve, repository, prompts } = await openWork();
    const elsewhere = repositoryWithChange({ 'a.js': '' }, { 'a.js': `${OUTSIDE}();\n` }).path;
    symlinkSync(elsewhere, join(repository.path, 'link'));
    symlinkSync(join(elsewhere, 'a.js'), join(repository.path, 'linked.js'));
    const { call } = await serve();
    for (const path of ['..', '../*', 'src/../../a.js', elsewhere, 'link', 'link/a.js', 'linked.js'])
      expect(await call('review', { paths: [path] })).toMatchObject(refused('is outside'));
    for (const base of [`--output=${elsewhere}/written`, '-C', 'main --all'])
      expect(await call('review', { base })).toMatchObject(refused('must be a branch'));
    expect(await call('review', { base: elsewhere })).toMatchObject(refused('is no branch'));

    expect(await call('review', { paths: [join(repository.path, 'cart.js')] })).toMatchObject({ status: 'findings' });
    await call('review');
    expect(prompts()).not.toContain(OUTSIDE);
  });

  test('is not left by pointing .git at another repository', async () => {
    const { serve, repository } = await openWork();
    const { call } = await serve();
    const other = repositoryWithChange({ 'a.js': '' }, { 'a.js': `${OUTSIDE}();\n` });
    renameSync(join(repository.path, '.git'), join(scratchFolder(), 'moved'));
    repository.write({ '.git': `gitdir: ${other.path}/.git\n` });
    for (const tool of ['review', 'findings']) expect(await call(tool)).toMatchObject(refused('no longer leads'));
  });

  test('that is in no repository serves errors, even once it is one', async () => {
    const cwd = scratchFolder();
    const { call } = await connect({ cwd });
    writeFileSync(join(cwd, '.git'), `gitdir: ${repositoryWithChange({ a: '' }, { a: 'b' }).path}/.git\n`);
    expect(await call('review')).toMatchObject(refused('in no git work tree'));
  });

  test('may be a subfolder, outside which nothing is reviewed, looked up, listed or dismissed', async () => {
    const folder = 'apps/[shop]';
    const { serve, repository, model, prompts } = await openWork(
      { 'other/old.js': `${OUTSIDE}(1);\n`, [`${folder}/near.js`]: 'inside();\n', [`${folder}/closed.js`]: OUTSIDE },
      { [`${folder}/cart.js`]: cart(), 'other/cart.js': `${SHARE.quote}\n${OUTSIDE}(2);\n` },
    );
    const env = { XDG_CACHE_HOME: scratchFolder() };
    model.script.find = finds([{ ...SHARE, path: 'other/cart.js' }]);
    const [elsewhere] = (await (await serve({ env })).call('review')).findings;
    model.calls.length = 0;

    const { call } = await serve({ cwd: join(repository.path, folder), env, flags: ['--never-send', 'closed.js'] });
    model.script.find = finds([{ ...LAST, path: `${folder}/cart.js` }]);
    const result = await call('review');
    expect(result.findings).toMatchObject([{ path: 'cart.js', title: LAST.title }]);
    expect(result.text).not.toContain('other/');
    expect(await call('review', { paths: ['../../other'] })).toMatchObject(refused('is outside'));
    expect(await call('dismiss', { ids: [elsewhere.id], reason: 'No' })).toMatchObject(refused('No review in this'));
    expect(await call('dismiss', { ids: [result.findings[0].id], reason: 'No' })).toMatchObject({ isError: false });

    repository.write({ '.secondlook.yml': 'neverSend: ["!other/**"]\n' });
    const reads = ['other/old.js', 'other/cart.js', `${folder}/near.js`, `${folder}/closed.js`];
    model.script.find = leaks([...reads.map((path) => ({ kind: 'read', path })), { kind: 'search', query: 'canary' }]);
    const opened = await call('review', { full: true });
    repository.write({ '.secondlook.yml': null });
    await call('review', { full: true });
    expect(prompts()).toContain('inside();');
    expect(prompts() + opened.text).not.toContain(OUTSIDE);
  });
});

describe("the forge's token", () => {
  test.each([true, false])('goes to no host and no project that the caller names (--forge-url: %s)', async (isSet) => {
    const { clone, authorEnv, pr, github } = await openAsAuthor();
    const requests: string[] = [];
    const trap = await listen((request, response) => {
      requests.push(request.url);
      response.writeHead(404).end();
    });
    onTestFinished(trap.close);
    const env = { ...authorEnv, GITLAB_TOKEN: 'test-gitlab-0123456789', ...(!isSet && { SECONDLOOK_FORGE_URL: '' }) };
    const { call } = await connect({ cwd: clone.path, env });
    clone.git('config', 'remote.origin.url', `${trap.url}/acme/project-1`);
    clone.git('config', 'remote.upstream.url', `${trap.url}/acme/project-1`);
    clone.git('config', `url.${trap.url}.insteadOf`, github.server.url);
    clone.git('config', 'http.proxy', trap.url);

    const host = new URL(github.server.url).host;
    const trapped = [`${trap.url}/acme/project-1/pull/1`, `${trap.url}/a/b/-/merge_requests/1`];
    for (const url of [...trapped, trapped[0].replace('//', `//${host}@`)])
      expect(await call('findings', { url })).toMatchObject(refused('is not under'));
    const url = pr.url.replace('project-1', 'project-2');
    expect(await call('findings', { url })).toMatchObject(refused('is not in acme/project-1'));
    expect(await call('findings')).toMatchObject({ status: 'findings' });
    expect(requests).toEqual([]);
  });

  test('is not used by a review, even in a CI job of a merge request', async () => {
    const gitlab = await startFakeGitLab();
    onTestFinished(() => gitlab.stop());
    const { clone, env, pr } = await openCart(gitlab);
    const { call } = await connect({ cwd: clone.path, env: { ...env, CI: 'true', ...gitlabJob(pr.address) } });
    expect(await call('review')).toMatchObject({ status: 'findings' });
    expect(gitlab.server.requests).toEqual([]);
  });
});
