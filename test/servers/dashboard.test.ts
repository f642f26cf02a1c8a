import type { BrowserContextOptions, Page } from 'playwright-core';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { saveRecord, saveRun } from '../../src/service/storage/runs.ts';
import { DAY_MS } from '../../src/stats/period.ts';
import { dropped, finding, report } from '../report/samples.ts';
import { eventually, FILES, findsTheBug, openBuggy, SECRET, startService, TOKEN } from '../service/harness.ts';
import { addFailedJob, addSpending, emptyTables, LABEL, runRecord } from '../service/storage.ts';
import { listRuns } from '../service/stored-runs.ts';
import { madeUpHistory, record, thread, usage } from '../stats/made-up-history.ts';
import { runCli } from '../support/cli.ts';
import { startGitea } from '../support/forges/gitea/real-gitea.ts';
import { startScriptedModel } from '../support/scripted-model.ts';
import {
  DESKTOP,
  expectMarkupAsText,
  expectNothingCut,
  expectToFit,
  isDark,
  MARKUP,
  PHONE,
  screenshot,
  signInAt,
  tileText,
  useBrowser,
} from './browser.ts';
import { usePostgres } from './shared-postgres.ts';

const open = useBrowser();
const postgres = usePostgres();
beforeEach(() => emptyTables(postgres.database));

function startWithoutWorkers() {
  const env = { SECONDLOOK_FORGE: 'gitlab', SECONDLOOK_FORGE_URL: LABEL.forge, SECONDLOOK_DASHBOARD_TOKEN: TOKEN };
  return startService(postgres.database, env, { jobs: 0, maxDailyCost: 10, maxMonthlyCost: 100 });
}

async function signIn(url: string, device?: BrowserContextOptions) {
  return signInAt(await open(url, device));
}

async function follow(page: Page, name: string | RegExp) {
  await page.getByRole('link', { name }).first().click();
  await page.waitForLoadState();
}

function setBack(label: typeof LABEL, title: string, setback: 'dead' | 'retrying', reason: string) {
  const failure = { reason, retryCount: 2, retryLimit: setback === 'dead' ? 2 : 4, retryInSeconds: 480 };
  return addFailedJob(postgres.database, label, failure, title);
}

async function saveMadeUpHistory() {
  const records = madeUpHistory().filter(({ createdAt }) => Date.parse(createdAt) > Date.now() - 83 * DAY_MS);
  const sample = report({
    findings: [finding()],
    dropped: [
      dropped('refuted', { title: 'The price may be missing' }),
      dropped('below-severity', { title: 'An empty cart has no test', severity: 'info' }),
    ],
    usage: { ...usage(0.21), byModel: { 'compatible:large': usage(0.21) } },
  });
  await postgres.database.transaction(async (sql) => {
    for (const [index, each] of records.entries()) {
      await saveRecord(sql, LABEL.forge, each);
      if (each.review === 'none') continue;
      const { project, number, url, title } = each;
      const times = { startedAt: new Date(each.createdAt), finishedAt: new Date(each.firstReviewAt) };
      const fields = { project, number, url, title, ...times };
      const run = runRecord({
        ...fields,
        findings: 1,
        report: sample,
        costUsd: each.reviewSeconds / 400,
        inputTokens: Math.round(each.reviewSeconds * 900),
      });
      await saveRun(sql, run);
      await addSpending(sql, run);
      const outcome = { 3: 'cancelled', 5: 'skipped', 9: 'skipped', 16: 'failed' }[index % 23];
      if (outcome)
        await saveRun(sql, runRecord({ ...fields, outcome, inputTokens: 0, outputTokens: 0, costUsd: null }));
    }
  });
  await setBack(LABEL, 'Import the new price list', 'dead', 'The model answered 529: overloaded.');
  await setBack({ ...LABEL, number: 8 }, 'Split the checkout form', 'retrying', 'The forge did not answer in time.');
}

test('a dead job on a real Gitea is retried from the dashboard, whose figures then agree with `stats`', async () => {
  const refusal = () => Response.json({ error: { message: 'Invalid key' } }, { status: 401 });
  const [forge, model] = await Promise.all([startGitea(), startScriptedModel({ find: refusal })]);
  onTestFinished(() => Promise.all([forge.stop(), model.close()]));
  const env = { ...forge.env, ...model.env, SECONDLOOK_DASHBOARD_TOKEN: TOKEN };
  const { url } = await startService(postgres.database, env, { maxAttempts: 1 });
  const project = await forge.createProject(FILES);
  await forge.addWebhook(project.address.project, `${url}/webhooks/gitea`, SECRET);
  const page = await signIn(`${url}/?view=queue`);
  const shows = (check: () => Promise<void>) => eventually(() => page.reload().then(check));

  const pullRequest = await openBuggy(project);
  await shows(async () =>
    expect(await page.locator('#dead').allInnerTexts()).toEqual([expect.stringContaining('401')]),
  );
  model.script.find = findsTheBug;
  await page.getByRole('button', { name: 'Retry' }).click();
  expect(await page.getByRole('status').innerText()).toContain('Queued again');
  await eventually(async () => expect((await listRuns(postgres.database))[0].outcome).toBe('complete'));

  const fix = 'total = tax + price';
  model.script = { 'follow-up': () => ({ reasoning: '', outcome: 'fixed', evidence: fix, reply: 'Added now.' }) };
  await pullRequest.push({ 'total.txt': `${fix}\n` });
  await follow(page, 'Overview');
  await shows(async () => expect(await tileText(page, 'Acted on')).toContain('100% 1 of 1 threads'));
  await pullRequest.approve('member');
  await pullRequest.merge();
  await shows(async () => expect(await page.locator('main').innerText()).toContain('1 merged'));
  await screenshot(page, 'dashboard-first-day');

  const { stdout } = await runCli(['stats', project.url, '--format', 'json'], { env: forge.env });
  const stored = await postgres.database.query<{ record: object }>('SELECT record FROM secondlook.records');
  expect(stored).toEqual(JSON.parse(stdout).records.map((each) => ({ record: { ...each, afterMerge: null } })));

  await page.getByRole('button', { name: 'Sign out' }).click();
  await page.getByLabel('Dashboard token').waitFor();
  expect((await page.goto(`${url}/?view=runs`)).status()).toBe(401);
});

test.each([
  ['desktop', DESKTOP],
  ['phone', PHONE],
  ['dark-desktop', { ...DESKTOP, colorScheme: 'dark' }],
  ['light-phone', { ...PHONE, colorScheme: 'light' }],
])('on a %s, every page is reached by its links, fits and takes the colour scheme', async (name, device) => {
  await saveMadeUpHistory();
  const page = await signIn((await startWithoutWorkers()).url, device);
  async function check(view: string, text: string) {
    expect(await page.locator('main').innerText()).toContain(text);
    expect(await isDark(page)).toBe(device.colorScheme === 'dark');
    await expectToFit(page);
    await expectNothingCut(page);
    await screenshot(page, `${view}-${name}`);
  }
  await check('overview', 'Were the findings right?');
  expect(await page.getByRole('img', { name: 'Acted-on and false-positive rates' }).isVisible()).toBe(true);

  if (device === DESKTOP) await screenshot(page, 'dashboard', '#ranking');

  await page.locator('#ranking').getByRole('link', { name: 'False positives' }).click();
  await page.getByText('Ranked by the false-positive rate, highest first').waitFor();
  await follow(page, 'Projects');
  await check('projects', 'Ranked by cost');
  await follow(page, /acme\/shop/);
  await check('project', 'Pull requests by cost');
  await follow(page, 'Overview');

  await page.getByLabel('Period').selectOption('Last 30 days');
  await page.getByRole('button', { name: 'Show' }).click();
  await page.getByText('Runs by day').waitFor();

  await follow(page, /^Complete$/);
  await check('runs', 'Older');
  await page.locator('.runs a').first().click();
  await page.getByText('The price may be missing').click();
  await check('run', 'Refuted when verified');
  expect([await tileText(page, 'Notes'), await tileText(page, 'Dropped')]).toEqual(['Notes 1', 'Dropped 1']);
  expect(await page.locator('h2:text("Notes") + section').innerText()).toMatch(/no test\s+src\/cart\.js:12/);
  await follow(page, 'All runs of this pull request');
  await check('pull-request', 'Held back');
  await follow(page, /^Queue/);
  await check('queue', 'Spending caps');
});

test('what others wrote stays text on every page', async () => {
  const label = { ...LABEL, project: MARKUP, url: 'javascript:void(0)' };
  const texts = { title: MARKUP, body: `${MARKUP} \`${MARKUP}\``, path: MARKUP, quote: MARKUP, sources: [MARKUP] };
  const said = { text: MARKUP, cause: MARKUP, inReplyTo: { author: MARKUP, text: MARKUP } };
  const all = report({
    summary: MARKUP,
    actions: [{ kind: 'withdrawn', finding: { id: 'f', title: MARKUP }, url: label.url, ...said }],
    findings: [finding({ ...texts, suggestion: MARKUP, rule: { path: MARKUP, line: 1, quote: MARKUP } })],
    dropped: [
      dropped('lesson', { ...texts, detail: MARKUP }),
      dropped('below-severity', { ...texts, severity: 'info' }),
    ],
    files: [{ path: MARKUP, status: 'failed', reason: 'budget' }],
    usage: { ...usage(1), byModel: { [MARKUP]: usage(1) } },
  });
  const run = runRecord({ ...label, title: MARKUP, reason: MARKUP, report: all });
  await saveRun(postgres.database, run);
  await addSpending(postgres.database, run, all.usage);
  const threads = [thread({ sources: [MARKUP] })];
  const companyRules = [{ id: MARKUP, text: MARKUP, path: MARKUP, dismissal: 'wont-fix' } as const];
  await saveRecord(
    postgres.database,
    LABEL.forge,
    record({ project: MARKUP, number: 7, title: MARKUP, threads, companyRules }),
  );
  await saveRecord(postgres.database, LABEL.forge, record());
  await setBack(label, MARKUP, 'dead', MARKUP);

  const { url } = await startWithoutWorkers();
  const page = await signIn(url, PHONE);
  const ofProject = [{}, { view: 'runs', search: MARKUP }, { number: '7' }].map((more) => ({
    project: MARKUP,
    ...more,
  }));
  for (const query of [{}, { view: 'projects' }, { view: 'queue' }, { run: run.id }, ...ofProject]) {
    await page.goto(`${url}/?${new URLSearchParams(query)}`);
    await expectMarkupAsText(page);
  }
});
