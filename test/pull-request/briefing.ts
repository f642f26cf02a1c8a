import { expect, onTestFinished } from 'vitest';
import { runCli } from '../support/cli.ts';
import type { TestForge } from '../support/forges/test-forge.ts';
import { finds, openScene } from './scene.ts';

const FILES = Object.fromEntries(
  ['cart', 'tax', 'tip', 'share', 'print'].map((name) => [`src/${name}.js`, `export const ${name} = (sum) => sum;\n`]),
);
const ROUND = 'Round each share to whole cents';

/** The built command on a pull request with a failed build and, where the forge has them, a ticket and labels. */
export async function briefAReviewer(start: () => Promise<TestForge>) {
  const forge = await start();
  onTestFinished(() => forge.stop());
  const scene = await openScene(forge, { after: FILES });
  onTestFinished(() => scene.close());
  const { pr, project, model } = scene;
  await scene.push({ 'src/tip.js': 'export const tip = (sum) => sum * 0.1;\n' }, 'Take a tenth as the tip');
  const ticket = await project.createIssue?.({ title: 'Split the bill', body: `Guests pay alike.\r\n\r\n${ROUND}` });
  if (ticket) await pr.edit({ description: `Fixes ${ticket.reference}` });
  await pr.reportCheck({ name: 'unit', state: 'failed', description: '2 tests failed' });
  const comment = { title: 'Shares are not rounded', body: 'Round them.', severity: 'major', confidence: 90 };
  const place = { path: 'src/share.js', code: 'export const share' };
  model.script = {
    find: finds([]),
    guide: () => ({
      overview: 'Splits a bill.',
      groups: [{ title: 'Sharing', summary: 'All of it.', paths: ['src/'], mechanical: false }],
      decisions: [{ text: 'Adds a public function.', path: 'src/share.js' }],
    }),
    requirements: () => ({
      requirements: [{ ticket: '', quote: ROUND, status: 'not-met', claimed: true, note: '', ...place, comment }],
    }),
  };
  const review = async () => {
    const args = ['review', pr.url, '--format', 'json', '--fail-on', 'major'];
    const { code, stdout, stderr } = await runCli(args, { env: scene.env });
    return { code, stderr, ...JSON.parse(stdout) };
  };

  const report = await review();
  expect(report).toMatchObject({
    outcome: 'complete',
    code: ticket ? 1 : 0,
    notices: [],
    failedChecks: [{ name: 'unit' }],
  });
  expect(report.stderr).not.toContain('Could not read');
  expect(report.summaryUrl).toBe((await scene.history()).summary.comment.url);
  const { prompt } = model.calls.find(({ task }) => task === 'find');
  expect(prompt).toContain('- Take a tenth as the tip');
  expect(prompt).toContain('unit: 2 tests failed');

  const [first, ...rest] = await scene.comments();
  expect(first.body).toMatch(/Splits a bill\.[\s\S]*Failed checks[\s\S]*public function[\s\S]*1\. \*\*Sharing/);
  for (const path of Object.keys(FILES)) expect(first.body).toContain(path);
  expect(first.body.includes('Not met')).toBe(Boolean(ticket));
  expect(rest.map(({ body }) => body)).toEqual(ticket ? [expect.stringContaining(`> ${ROUND}`)] : []);

  await pr.setLabels?.(['no-review']);
  await scene.pushUpstream({ '.secondlook.yml': 'skipLabels: [no-review]\n' });
  const again = await review();
  expect(again).toMatchObject({ code: report.code, guide: report.guide, usage: { calls: 0 } });
  if (pr.setLabels) expect(again.reasons).toEqual([{ code: 'skip-label' }]);
  else expect(again.stderr).toContain('This forge has no labels');
  expect(forge.violations).toEqual([]);
}
