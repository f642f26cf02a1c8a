import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { numbered } from '../git/support.ts';
import { finds } from '../pull-request/scene.ts';
import { runCli } from '../support/cli.ts';
import { PATIENCE } from '../support/forges/gitea/people.ts';
import { type RealGitea, startGitea } from '../support/forges/gitea/real-gitea.ts';
import { gitAsync } from '../support/git-http.ts';
import type { Files } from '../support/repository.ts';
import { startScriptedModel } from '../support/scripted-model.ts';

const STYLES = ['merge', 'squash', 'rebase', 'rebase-merge', 'fast-forward-only'];

let gitea: RealGitea;
beforeAll(async () => {
  gitea = await startGitea();
});
afterAll(() => gitea.stop());

test('`stats` finds later fixes and reverts after each way that Gitea merges', async () => {
  const file = (name: string, replaced = {}) => numbered(30, replaced, name);
  const project = await gitea.createProject(Object.fromEntries(STYLES.map((name) => [`${name}.js`, file(name)])));
  const { clone } = project;
  const repository = `/repos/${project.address.project}`;
  await gitea.api('PATCH', repository, { has_pull_requests: true, allow_fast_forward_only_merge: true });
  const model = await startScriptedModel({
    find: finds([{ path: 'squash.js', quote: 'first()', title: 'Wrong call' }]),
  });
  onTestFinished(() => model.close());

  let opened = 0;
  async function merge(style: string, title: string, commits: Files[], meanwhile?: Files) {
    const branch = `work-${++opened}`;
    clone.git('checkout', '--quiet', '-b', branch);
    for (const [index, files] of commits.entries()) clone.commit(files, `Part ${index + 1} of ${branch}`);
    const pr = await project.openPullRequest({ branch, title });
    if (title === 'Add squash') await runCli(['review', pr.url], { env: { ...gitea.env, ...model.env } });
    clone.git('checkout', '--quiet', 'main');
    if (meanwhile) {
      clone.commit(meanwhile, 'Other work');
      await project.push('main');
    }
    const how = { Do: style, delete_branch_after_merge: true };
    await vi.waitFor(() => gitea.api('POST', `${repository}/pulls/${opened}/merge`, how, 'dev'), PATIENCE);
    const header = `http.extraHeader=Authorization: token ${gitea.env.GITEA_TOKEN}`;
    await gitAsync(clone.path, ['-c', header, 'pull', '--quiet', '--ff-only', 'origin', 'main']);
  }

  // Each pull request's first commit has the line that is fixed, and the branch shifts it before the merge.
  const top = { 1: numbered(6, {}, 'top').trim() };
  const ours = { 10: 'first()', 25: 'second()' };
  for (const style of STYLES) {
    const path = `${style}.js`;
    const commits = [{ [path]: file(style, { 10: ours[10] }) }, { [path]: file(style, ours) }];
    if (style === 'fast-forward-only') {
      clone.commit({ [path]: file(style, top) }, 'Other work');
      await project.push('main');
      await merge(
        style,
        `Add ${style}`,
        [{ 10: ours[10] }, ours].map((lines) => ({ [path]: file(style, { ...top, ...lines }) })),
      );
    } else {
      await merge(style, `Add ${style}`, commits, { [path]: file(style, top) });
    }
  }
  const all = (lines) => Object.fromEntries(STYLES.map((name) => [`${name}.js`, file(name, lines)]));
  await merge('squash', 'Fix the older lines', [all({ 1: top[1].replace('top 2', 'mended()'), ...ours })]);
  await merge('merge', 'Fix the first call', [
    all({ 1: top[1].replace('top 2', 'mended()'), ...ours, 10: 'mended()' }),
  ]);
  await merge('squash', 'Add a cache', [{ 'cache.js': 'cache()\n' }]);
  clone.git('revert', '--no-edit', 'HEAD');
  await project.push('main');

  const stats = (...args: string[]) => runCli(['stats', project.url, ...args], { env: gitea.readOnlyEnv });
  const report = JSON.parse((await stats('--format', 'json', '--after-merge-days', '7')).stdout);
  expect(report).toMatchObject({ outcome: 'complete', problems: [], afterMergeDays: 7 });
  const fix = (style: string) => ({
    kind: 'fix',
    subject: 'Fix the first call',
    place: { path: `${style}.js`, line: 15 },
    flagged: style === 'squash' ? { fate: 'open', url: expect.stringContaining('/pulls/2') } : null,
  });
  const found = report.records.toReversed().map(({ afterMerge }) => afterMerge.defects);
  expect(found).toMatchObject([
    ...STYLES.map((style) => [fix(style)]),
    [],
    [],
    [{ kind: 'revert', place: { path: 'cache.js' } }],
  ]);
  expect(report.total.comparison.reviewed.afterMerge).toMatchObject({
    traced: 1,
    fixes: 1,
    flagged: 1,
    withDefect: { of: 0 },
  });
  const terminal = (await stats()).stdout;
  expect(terminal).toMatch(/Defects after merge \(estimate\)[\s\S]*Reverts +0 +1\n *Fix commits +1 +1\n/);
  expect(terminal).toContain('within 30 days of the merge');

  const without = JSON.parse((await stats('--format', 'json', '--no-after-merge')).stdout);
  expect(without).toMatchObject({ afterMergeDays: null, records: found.map(() => ({ afterMerge: null })) });

  clone.git('reset', '--quiet', '--hard', 'HEAD~2');
  await project.push('main');
  const rewound = JSON.parse((await stats('--format', 'json')).stdout);
  expect(rewound.records[0].afterMerge).toBe(null);
  expect(rewound.problems).toMatchObject([
    { kind: 'after-merge', message: expect.stringContaining('unknown for 1 pull request (#8)') },
  ]);
});
