import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { expect, onTestFinished, test, vi } from 'vitest';
import { finds, followUp } from '../pull-request/scene.ts';
import { eventually, gate, spawnService, TOKEN } from '../service/harness.ts';
import { runCli } from '../support/cli.ts';
import { withinOneDay } from '../support/clock.ts';
import { startGitea } from '../support/forges/gitea/real-gitea.ts';
import type { TestProject, TestPullRequest } from '../support/forges/test-forge.ts';
import { startPostgres } from '../support/postgres.ts';
import type { Files } from '../support/repository.ts';
import { scratchFolder } from '../support/scratch.ts';
import { type ModelCall, type Script, startScriptedModel } from '../support/scripted-model.ts';
import {
  DESKTOP,
  expectMarkupAsText,
  expectNothingCut,
  MARKUP,
  PHONE,
  screenshot,
  signInAt,
  tileText,
  useBrowser,
} from './browser.ts';

// Everything on these pages comes from runs of two `secondlook serve` processes, on PostgreSQL and a real Gitea.

const open = useBrowser();

const CONFIG = `
context: diff
prices:
  "compatible:scripted": { input: 3, output: 0 }
rules:
  - { id: no-console, paths: ['*.js'], pattern: 'console\\.log', message: Use the logger instead of console.log, severity: minor }
`;
const CENTS_A_CALL = 3;
const TAX = { path: 'total.js', quote: 'export const total = price - tax;', title: 'Tax is subtracted' };
const ROUND = { path: 'round.js', quote: 'export const round = Math.floor;', title: 'Rounds down' };
const NAME = { path: 'name.js', quote: 'export const name = user.name;', title: 'The user may be missing' };
const RATE = { path: 'rate.js', quote: 'export const rate = 0.2;', title: 'The rate may be stale' };
const FIXED = 'export const total = tax + price;';

/** The verifier refutes `NAME`, doubts `RATE` and confirms the rest. */
function verify({ prompt }: ModelCall) {
  const titles = Array.from(prompt.matchAll(/^Title: (.*)$/gm), ([, title]) => title);
  const doubts = { [NAME.title]: [5, 'Every caller has a user.'], [RATE.title]: [70, 'It may be set elsewhere.'] };
  const verdicts = titles.map((title, index) => {
    const [confidence, reasoning] = doubts[title] ?? [92, 'True.'];
    return { id: index + 1, reasoning, confidence, worthFixing: true };
  });
  return { verdicts };
}

async function setUp() {
  const [postgres, forge, model] = await Promise.all([
    startPostgres(scratchFolder()),
    startGitea(),
    startScriptedModel(),
  ]);
  onTestFinished(() => Promise.all([forge.stop(), model.close(), postgres.stop()]));
  const store = await postgres.createDatabase();
  const projects = [];
  for (let count = 0; count < 2; count++) projects.push(await forge.createProject({ 'README.md': 'A project.\n' }));

  const bill = { cents: 0 };
  const answers: Script = {
    find: finds([TAX, ROUND, NAME, RATE]),
    verify,
    guide: () => ({ overview: 'Adds the totals.', groups: [], decisions: [] }),
    answer: () => ({ reasoning: '', reply: `In cents. ${MARKUP}` }),
    'follow-up': ({ prompt }) =>
      prompt.includes(ROUND.title)
        ? followUp('withdrawn', 'The price list asks for that.', { cause: 'domain-knowledge' })
        : followUp('fixed', 'Tax is added now.', { evidence: FIXED }),
  };
  /** The answer with a usage of so many cents, which the bill counts as the provider would. */
  function billed(answer: Script['find'], cents = CENTS_A_CALL): Script['find'] {
    return async (call) => {
      const content = JSON.stringify(await answer(call));
      bill.cents += cents;
      const choices = [{ index: 0, message: { role: 'assistant', content }, finish_reason: 'stop' }];
      const usage = { prompt_tokens: (cents / 3) * 10_000, completion_tokens: 0 };
      return Response.json({ model: call.model, choices, usage });
    };
  }
  const usual = Object.fromEntries(Object.entries(answers).map(([task, answer]) => [task, billed(answer)]));
  model.script = { ...usual };

  const config = join(scratchFolder(), 'company.yml');
  writeFileSync(config, CONFIG);
  const args = [
    ...['--config', config, '--takeover', '30', '--debounce', '0', '--max-daily-cost', '0.9'],
    ...['--log-level', 'debug', '--watch-interval', '2', ...projects.flatMap(({ url }) => ['--watch', url])],
  ];
  const env = { ...forge.env, ...model.env, DATABASE_URL: store.url, SECONDLOOK_DASHBOARD_TOKEN: TOKEN };
  return { forge, model, usual, billed, bill, projects, store, startWorker: () => spawnService(args, env) };
}

let branches = 0;

async function propose(project: TestProject, title: string, files: Files) {
  const branch = `change-${++branches}`;
  project.clone.git('checkout', '--quiet', '-b', branch, 'main');
  project.clone.commit(files);
  return { ...(await project.openPullRequest({ branch, title })), branch };
}

async function threadOn(pullRequest: TestPullRequest, path: string) {
  return (await pullRequest.threads()).find((thread) => thread.path === path).id;
}

const filesOf = (...defects: Array<typeof TAX>) =>
  Object.fromEntries(defects.map(({ path, quote }) => [path, `${quote}\n`]));
const dollars = (cents: number) => `$${(cents / 100).toFixed(2)}`;
const wordsIn = async (page: Page, selector = 'main') =>
  (await page.locator(selector).allInnerTexts()).join(' ').replace(/\s+/g, ' ');

test('two workers tell one story of their runs, with the same totals on every page, until sign-out', async () => {
  await withinOneDay();
  const { forge, model, usual, billed, bill, projects, store, startWorker } = await setUp();
  const [shop, blog] = projects;
  const workers = await Promise.all([startWorker(), startWorker()]);
  const page = await signInAt(await open(workers[0].url));
  const visit = (query: object, worker = 0) =>
    page.goto(`${workers[worker].url}/?${new URLSearchParams({ ...query })}`);
  const runs = () => store.query('SELECT FROM secondlook.runs');
  let ended = 0;
  /** Waits until so many more runs have ended and the workers are idle, and then reads a page. */
  async function afterRuns(count: number, query = {}) {
    ended += count;
    const isIdle = async () =>
      (await store.query(`SELECT FROM secondlook_queue.job WHERE state <> 'retry'`)).length === 0;
    await vi.waitUntil(async () => (await runs()).length >= ended && isIdle(), { timeout: 240_000, interval: 500 });
    await visit({ view: 'runs', ...query });
    return wordsIn(page, '.runs tbody tr, .jobs');
  }

  // One pull request's whole life.
  const lock = { 'package-lock.json': '{ "lockfileVersion": 3 }\n' };
  const files = { ...filesOf(TAX, ROUND, NAME, RATE), 'log.js': 'console.log(1);\n', ...lock };
  const story = await propose(shop, `Handle 404 ${MARKUP}`, files);
  const key = { project: shop.address.project, number: story.address.number };
  expect(await afterRuns(1)).toContain('Posted 3 findings.');
  await story.reply('dev', await threadOn(story, 'log.js'), "Won't fix: this is a script.");
  expect(await afterRuns(1)).toContain('Accepted "won\'t fix" on 1 finding.');
  await story.reply('dev', await threadOn(story, ROUND.path), `We round down on purpose. ${MARKUP}`);
  expect(await afterRuns(1)).toContain('Withdrew 1 finding.');
  shop.clone.commit({ [TAX.path]: `${FIXED}\n` });
  await shop.push(story.branch);
  expect(await afterRuns(1)).toContain('Confirmed 1 fix.');
  await story.comment('member', '/secondlook which unit is the total in?');
  expect(await afterRuns(1)).toContain('Answered 1 comment.');
  await propose(shop, 'Update the lock file', lock);
  expect(await afterRuns(1, { search: 'lock file' })).toContain('Skipped');
  const ofStory = dollars(bill.cents);

  await visit({ view: 'runs', search: story.url }, 1);
  await page
    .getByRole('link', { name: `${key.project} #${key.number}` })
    .first()
    .click();
  await page.getByText('Runs, oldest first').waitFor();
  const told = await wordsIn(page, '.run');
  const inOrder = [
    /Run 1 Complete .*Read .*total\.js.* Did not read package-lock\.json Lock file Posted .*Tax is subtracted/,
    /Held back .*may be missing .*Every caller has a user\./,
    /Accepted won't fix Use the logger .*dev: Won't fix: this is a script\./,
    /Withdrew Rounds down Cause: Domain knowledge lacking .*on purpose.*The price list asks for that\./,
    /Read total\.js \d other files had nothing new .*Confirmed a fix Tax is subtracted/,
    /Answered .*member: \/secondlook which unit.*Secondlook: In cents\./,
  ];
  expect(told).toMatch(new RegExp(inOrder.map(({ source }) => source).join('.*')));
  expect(told.match(/Under the confidence cut of 80, at 70: It may be set elsewhere/g)).toHaveLength(1);
  expect(told.match(/Lock file/g)).toHaveLength(1);
  expect(await tileText(page, 'Cost')).toContain(`Cost ${ofStory} `);

  // The statistics agree, and the service's costs outlast the summary that held them.
  const stats = async () =>
    JSON.parse((await runCli(['stats', shop.url, '--format', 'json', '--no-after-merge'], { env: forge.env })).stdout)
      .total;
  expect(await stats()).toMatchObject({
    pullRequests: { opened: 2, reviewed: 1 },
    cost: { costUsd: expect.closeTo(bill.cents / 100, 6) },
    companyRules: [{ wontFix: 1 }],
  });
  const summary = (await story.threads()).find(({ comments }) => comments[0].body.includes(':summary:'));
  await forge.api('DELETE', `/repos/${key.project}/issues/comments/${summary.id}`);
  await story.merge();
  expect(await afterRuns(1)).toContain('The pull request is closed.');
  expect(await store.query(`SELECT FROM secondlook.records WHERE record->>'usage' IS NULL`)).toHaveLength(1);
  expect((await stats()).cost).toMatchObject({ costUsd: null, isLowerBound: true });
  await visit({ project: key.project });
  expect(await tileText(page, 'Reviewed')).toContain('Reviewed 1 of 2 pull requests');
  expect(await tileText(page, 'In the period')).toContain(`In the period ${ofStory} `);
  expect(await wordsIn(page)).toMatch(/Company rules dismissed most .*Use the logger instead of console\.log/);
  expect(await wordsIn(page, '.runs')).not.toContain('closed');

  // A worker is killed between its finder's answer and its verifier's.
  model.script.verify = gate(() => ({})).answer;
  const calls = model.calls.length;
  await propose(blog, 'Show the total', filesOf(TAX));
  await eventually(() => expect(model.calls.slice(calls).map(({ task }) => task)).toEqual(['find', 'verify']));
  await visit({ view: 'runs', search: 'show the total' });
  expect(await wordsIn(page, '.runs')).toMatch(/Running – at least \$0\.03/);
  await screenshot(page, 'live-running');
  const [{ run }] = await store.query('SELECT run FROM secondlook.spending WHERE NOT is_ended');
  const busy = workers.findIndex(({ logs }) => logs().some((line) => line.run === run));
  model.script.verify = usual.verify;
  workers[busy].child.kill('SIGKILL');
  workers[busy] = await startWorker();
  expect(await afterRuns(2)).toMatch(/Posted 1 finding.*Killed – at least \$0\.03/);

  // One dear review uses up the project's cap, which holds the next.
  model.script.find = billed(finds([]), 81);
  await propose(blog, 'Rewrite the feed', { 'feed.js': 'export const feed = [];\n' });
  expect(await afterRuns(1, { search: 'feed' })).toContain('Complete');
  await propose(blog, `Add tags ${MARKUP}`, { 'tags.js': 'export const tags = [];\n' });
  expect(await afterRuns(1)).toContain('--max-daily-cost');
  // Our own comment wakes the job once more, and it is then put back.
  await eventually(async () => {
    await visit({ view: 'queue' });
    expect(await wordsIn(page)).toMatch(/Queue 1 held .*Held by the project's daily cap/);
  });

  const all = `at least ${dollars(bill.cents)}`;
  for (const worker of [0, 1]) {
    await visit({ days: 1 }, worker);
    expect(await tileText(page, 'In the period')).toContain(`In the period ${all} `);
    expect(await tileText(page, 'Cost per pull request')).toContain(`${all} in all`);
    expect(await wordsIn(page, '.card:has-text("How they ended") tr:last-child')).toContain(all);
    await page.getByRole('link', { name: 'Projects' }).click();
    await page.getByRole('heading', { name: 'Projects', level: 1 }).waitFor();
    const [first, second, total] = await page.locator('tbody tr').allInnerTexts();
    expect([first.includes(blog.address.project), second.includes(ofStory), total.includes(all)]).toEqual([
      true,
      true,
      true,
    ]);
    await visit({ view: 'runs', days: 1 }, worker);
    expect(await wordsIn(page, '#total')).toContain(`cost ${all} `);
    await visit({ view: 'queue' }, worker);
    expect(await tileText(page, 'Spent today')).toContain(`Spent today ${all} `);
  }

  const [{ id }] = await store.query('SELECT id FROM secondlook.runs ORDER BY started_at LIMIT 1');
  const hostile = { overview: {}, runs: { view: 'runs' }, queue: { view: 'queue' }, project: { project: key.project } };
  const pages = Object.entries({ ...hostile, 'pull-request': key, run: { run: id } });
  for (const [name, device] of Object.entries({ desktop: DESKTOP, phone: PHONE })) {
    const other = await signInAt(await open(workers[1].url, device));
    for (const [view, query] of pages) {
      await other.goto(`${workers[1].url}/?${new URLSearchParams(query)}`);
      await expectMarkupAsText(other);
      await expectNothingCut(other);
      await screenshot(other, `live-${view}-${name}`);
    }
  }

  // Signing out on one worker ends the session on both, also for a copy of its cookie.
  const cookies = await page.context().cookies();
  await visit({ view: 'queue' }, 0);
  await page.getByRole('button', { name: 'Sign out' }).click();
  await page.getByLabel('Dashboard token').waitFor();
  await page.context().addCookies(cookies);
  for (const worker of [0, 1]) {
    expect((await visit(key, worker)).status()).toBe(401);
    expect(await wordsIn(page)).not.toContain('Handle 404');
  }
}, 1_200_000);
