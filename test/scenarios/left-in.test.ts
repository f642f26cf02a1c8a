import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parseLessons } from '../../src/context/rules/lessons.ts';
import { finds, lines, openScene } from '../pull-request/scene.ts';
import { runCli } from '../support/cli.ts';
import { startFakeAzure } from '../support/forges/azure/fake-azure.ts';
import { startFakeBitbucket } from '../support/forges/bitbucket/fake-bitbucket.ts';
import { startFakeDataCenter } from '../support/forges/bitbucket-dc/fake-data-center.ts';
import { startFakeGitHub } from '../support/forges/github/fake-github.ts';
import { startFakeGitLab } from '../support/forges/gitlab/fake-gitlab.ts';

const DEFECT = { path: 'src/share.js', quote: 'return total / count;', title: 'Divides by zero' };

test.each([
  ['GitLab', startFakeGitLab],
  ['GitHub', startFakeGitHub],
  ['Azure DevOps', startFakeAzure],
  ['Bitbucket Data Center', startFakeDataCenter],
  ['Bitbucket Cloud', startFakeBitbucket],
])('a finding that was left in on %s gives a lesson, and its later fix is found', async (_, start) => {
  const forge = await start();
  onTestFinished(() => forge.stop());
  const scene = await openScene(forge, { after: { [DEFECT.path]: lines('start();', DEFECT.quote) } });
  onTestFinished(() => scene.close());
  const { pr, project, clone, model, env } = scene;
  model.script.find = finds([DEFECT]);
  model.script.other = () => ({
    dismissals: [{ id: 1, kind: 'lasting', lesson: 'Counts are never zero.', paths: ['src/**'] }],
  });
  await scene.run();
  await pr.reply('dev', (await scene.thread(DEFECT.title)).id, "Won't fix: counts are never zero.");
  await scene.run();

  expect(await runCli(['learn', project.url], { cwd: clone.path, env })).toMatchObject({ code: 0 });
  const url = (await scene.history()).findings[0].posted.comment.url;
  const lessons = await parseLessons(readFileSync(join(clone.path, '.secondlook/lessons.md'), 'utf8'));
  expect(lessons).toMatchObject([{ paths: ['src/**'], threads: [url] }]);

  await pr.merge();
  clone.git('checkout', '--quiet', 'main');
  clone.git('pull', '--quiet', '--ff-only', 'origin', 'main');
  clone.commit({ [DEFECT.path]: lines('start();', 'if (count === 0) return 0;', DEFECT.quote) }, 'Fix an empty share');
  await project.push('main');
  const report = JSON.parse((await runCli(['stats', project.url, '--format', 'json'], { env })).stdout);
  expect(report.problems).toEqual([]);
  expect(report.records[0].afterMerge.defects).toMatchObject([
    { kind: 'fix', place: { path: DEFECT.path, line: 2 }, flagged: { url, fate: 'wont-fix' } },
  ]);
});
