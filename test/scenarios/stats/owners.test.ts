import { expect, onTestFinished, test } from 'vitest';
import { FILES, openBuggy } from '../../service/harness.ts';
import { runCli } from '../../support/cli.ts';
import { addProject, startFakeGitLab } from '../../support/forges/gitlab/fake-gitlab.ts';

test("a group's statistics read a few projects at once, within the rate limit, and name one that cannot be read", async () => {
  const forge = await startFakeGitLab();
  onTestFinished(forge.stop);
  const first = await forge.createProject(FILES);
  await openBuggy(first);
  for (let count = 0; count < 29; count++) addProject(forge.instance, first.state.repository);
  forge.instance.rateLimit = { requests: 40, seconds: 2 };
  const listings = () => forge.server.requests.filter(({ path }) => /merge_requests\?/.test(path));
  const begun = () => forge.server.requests.filter(({ path }) => /projects\/acme/.test(path));
  let mostAtOnce = 0;
  forge.server.fail({
    status: 403,
    match({ path }) {
      mostAtOnce = Math.max(mostAtOnce, begun().length - listings().length);
      return path.includes('/projects/7/merge_requests');
    },
  });

  const { code, stdout, stderr } = await runCli(['stats', forge.owner.url, '--format', 'json'], { env: forge.env });
  const report = JSON.parse(stdout);
  expect([code, report.outcome, report.projects.length, report.records.length]).toEqual([3, 'partial', 30, 1]);
  expect(report.problems).toMatchObject([{ kind: 'project', project: 'acme/platform/project-7' }]);
  expect(stderr).toContain('acme/platform/project-7 could not be read');
  expect(mostAtOnce).toBeLessThanOrEqual(3);
  expect(forge.server.requests.filter(({ status }) => status === 429)).toEqual([]);

  const missing = await runCli(['stats', `${forge.server.url}/nobody`], { env: forge.env });
  expect([missing.code, missing.stderr]).toEqual([2, expect.stringContaining('Cannot find the group or user nobody')]);
});
