import { expect, onTestFinished, test, vi } from 'vitest';
import { filler, finds, lines, openScene } from '../pull-request/scene.ts';
import { PATIENCE } from '../support/forges/gitea/people.ts';
import { startGitea } from '../support/forges/gitea/real-gitea.ts';
import { DESKTOP, useChromium } from './browser.ts';

const chromium = useChromium();
const file = (...middle: string[]) => lines(filler('top'), middle, filler('end'));
const DEFECTS = ['alone', 'first', 'second', 'third'].map((name) => ({
  path: name === 'alone' ? 'parent.js' : 'both.js',
  quote: `${name}();`,
  title: `Calls ${name}`,
}));

test('a child that Gitea retargets after a squash keeps its review, with the summary above the threads', async () => {
  const gitea = await startGitea();
  onTestFinished(() => gitea.stop());
  const after = { 'parent.js': lines('alone();'), 'both.js': file('first();') };
  const scene = await openScene(gitea, { before: { 'both.js': file() }, after });
  onTestFinished(() => scene.close());
  const { clone, project, pr } = scene;
  const pulls = `/repos/${pr.address.project}/pulls`;
  const child = `${pulls}/${pr.address.number}`;
  clone.git('branch', 'parent');
  const parent = await project.openPullRequest({ branch: 'parent' });
  await scene.push({ 'both.js': file('first();', 'second();') });
  await gitea.api('PATCH', child, { base: 'parent' }, 'dev');
  scene.model.script.find = finds(DEFECTS);
  expect((await scene.run()).findings).toMatchObject([{ title: 'Calls second' }]);

  const squash = { Do: 'squash', delete_branch_after_merge: true };
  await vi.waitFor(() => gitea.api('POST', `${pulls}/${parent.address.number}/merge`, squash, 'dev'), PATIENCE);
  await vi.waitFor(async () => {
    const { base, merge_base } = await gitea.api('GET', child);
    expect([base.ref, merge_base]).toEqual(['main', clone.git('rev-parse', 'main')]);
  }, PATIENCE);
  expect(await scene.run()).toMatchObject({
    calls: [],
    findings: [{ title: 'Calls second', status: 'open' }],
    files: [{ path: 'both.js' }, { path: 'parent.js', status: 'skipped' }],
  });

  await scene.push({ 'both.js': file('first();', 'second();', 'third();') });
  scene.model.script['follow-up'] = () => ({ reasoning: '', outcome: 'still-open', reply: '' });
  expect((await scene.run()).findings).toHaveLength(2);
  expect(await scene.thread('Calls third')).toMatchObject({ path: 'both.js', side: 'new', line: 15 });

  await gitea.api('PATCH', `/repos/${pr.address.project}`, { private: false }, 'dev');
  const page = await chromium().newPage(DESKTOP);
  await page.goto(pr.url);
  const ours = (await page.locator('.comment .markup').allTextContents()).filter((text) => text.includes('Calls'));
  expect(ours.map((text) => text.includes('Secondlook: 2 findings'))).toEqual([true, false, false]);
});
