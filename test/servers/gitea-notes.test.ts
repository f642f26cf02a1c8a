import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { defects, units } from '../pull-request/numbered-defects.ts';
import { openScene } from '../pull-request/scene.ts';
import { runCli } from '../support/cli.ts';
import { startGitea } from '../support/forges/gitea/real-gitea.ts';
import { scratchFolder } from '../support/scratch.ts';
import { confirmAll, proposal } from '../support/scripted-model.ts';
import { DESKTOP, screenshot, useChromium } from './browser.ts';

const chromium = useChromium();
const PATHS = ['src/cart.js', 'src/prices.js', 'src/tax.js'];
const NOTES = PATHS.flatMap((path, file) =>
  defects(10, path, file * 10 + 1).map((each, index) => ({
    ...each,
    title: `\`unit${file * 10 + index + 1}\` has no test for an empty list; ask @member which result is meant`,
    severity: 'info',
    suggestion: index % 4 === 0 ? each.suggestion : null,
  })),
);

/** A `command:` program that knows only `find` and `verify`, and fails on any other task. */
function oldProgram(): string {
  const path = join(scratchFolder(), 'model.cjs');
  const source = `const prompt = require('node:fs').readFileSync(0, 'utf8');
const findings = ${JSON.stringify(NOTES.map(proposal))}.filter(({ quote }) => prompt.includes('+' + quote));
const answers = { find: { summary: 'Adds thirty units.', findings }, verify: ${JSON.stringify(confirmAll())} };
console.log(JSON.stringify(answers[process.env.SECONDLOOK_TASK] ?? process.exit(1)));`;
  writeFileSync(path, source);
  return `command:${process.execPath} ${path}`;
}

test('thirty notes are one fold on a real Gitea, and follow a push with a program that cannot check them', async () => {
  const gitea = await startGitea();
  onTestFinished(() => gitea.stop());
  const after = Object.fromEntries(PATHS.map((path, file) => [path, units(10, undefined, file * 10 + 1)]));
  const scene = await openScene(gitea, { after });
  onTestFinished(() => scene.close());
  const args = ['review', scene.pr.url, '--model', oldProgram(), '--fail-on', 'info'];
  const first = await runCli(args, { env: gitea.env });
  expect([first.code, first.stdout]).toEqual([0, expect.stringContaining('No open findings · 30 notes')]);

  await scene.push({ [PATHS[0]]: after[PATHS[0]].replace('broken(1)', 'other(1)'), 'a.test.js': 'unit12();\n' });
  const second = await runCli(args, { env: gitea.env });
  expect([second.code, second.stderr]).toEqual([0, expect.stringContaining('Could not check 2 notes')]);
  expect(await scene.comments()).toHaveLength(1);

  await gitea.api('PATCH', `/repos/${scene.pr.address.project}`, { private: false }, 'dev');
  const page = await chromium().newPage(DESKTOP);
  await page.goto(scene.pr.url);
  const fold = page.locator('.comment .markup details');
  expect(await fold.innerText()).toBe('Notes (29)');
  await fold.locator('summary').click();
  expect([await fold.locator('li:visible').count(), await fold.locator('a[href$="/member"]').count()]).toEqual([29, 0]);
  await screenshot(page, 'notes');
  await fold.getByRole('link', { name: 'Line 11' }).first().click();
  expect(await page.locator('.code-view tr.active').innerText()).toContain('broken(2)');
});
