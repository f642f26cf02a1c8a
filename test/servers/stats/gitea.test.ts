import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { StatsReport } from '../../../src/stats/report.ts';
import { runCli } from '../../support/cli.ts';
import { type RealGitea, startGitea } from '../../support/forges/gitea/real-gitea.ts';
import { scratchFolder } from '../../support/scratch.ts';
import { ALPHA, BETA, buildHistory, metered, SECRET, USD_A_CALL } from './known-history.ts';

let gitea: RealGitea;
let history: Awaited<ReturnType<typeof buildHistory>>;
let report: StatsReport;

function stats(args: string[] = [], { urls = [history.shop.url, history.site.url], env = {} } = {}) {
  const period = ['--since', history.since.toISOString(), '--baseline-since', '2d'];
  const variables = { ...history.env, ...gitea.readOnlyEnv, SECONDLOOK_BOT_ACCOUNTS: 'old-bot', ...env };
  return runCli(['stats', ...urls, ...period, ...args], { env: variables });
}

async function json(...[args = [], options]: Parameters<typeof stats>) {
  const { code, stdout, stderr } = await stats(['--format', 'json', ...args], options);
  return { code, stderr, ...(JSON.parse(stdout) as StatsReport) };
}

beforeAll(async () => {
  gitea = await startGitea();
  history = await buildHistory(gitea);
  report = await json();
}, 900_000);
afterAll(() => Promise.all([gitea?.stop(), history?.model.close()]));

const counts = ({ count, of }) => `${count}/${of}`;
const byName = (groups, show) => Object.fromEntries(groups.map((group) => [group.name, show(group)]));
const rates = (groups) => byName(groups, (group) => `${counts(group.actedOn)} ${counts(group.falsePositive)}`);

test('pull requests, fates, reactions and causes', () => {
  expect(report).toMatchObject({ code: 0, outcome: 'complete', problems: [], classification: null });
  const { pullRequests, outcomes } = report.total;
  expect(pullRequests).toEqual({ opened: 5, reviewed: 3, attempted: 1, summaryOnlyFindings: 0 });
  expect(byName(outcomes.fates, ({ threads }) => threads)).toEqual({
    fixed: 1,
    'suggestion-applied': 1,
    withdrawn: 2,
    'wont-fix': 1,
    'handed-over': 1,
    resolved: 1,
    open: 2,
  });
  expect(outcomes.reactions).toEqual({ up: 2, down: 1 });
  expect(outcomes.causes.filter(({ recorded, modelLabelled }) => recorded + modelLabelled > 0)).toEqual([
    { name: 'domain-knowledge', recorded: 1, modelLabelled: 0 },
    { name: 'other', recorded: 1, modelLabelled: 0 },
  ]);
  expect(
    report.projects.map(({ url, figures }) => [url, figures.pullRequests.opened, figures.outcomes.threads]),
  ).toEqual([
    [history.shop.url, 4, 7],
    [history.site.url, 1, 2],
  ]);
});

test('rates, in total and by severity, category, model and confidence', () => {
  const { outcomes } = report.total;
  expect([outcomes.actedOn, outcomes.falsePositive, outcomes.noVerdict].map(counts)).toEqual(['2/9', '2/5', '4/9']);
  expect(outcomes.falsePositive).toMatchObject({ low: expect.closeTo(0.1176, 3), high: expect.closeTo(0.7693, 3) });
  expect(rates(outcomes.bySeverity)).toEqual({ critical: '1/1 0/1', major: '1/4 2/3', minor: '0/4 0/1' });
  expect(rates(outcomes.byCategory)).toEqual({ bug: '1/5 1/2', security: '1/2 1/2', performance: '0/2 0/1' });
  expect(rates(outcomes.byModel)).toEqual({ [ALPHA]: '2/7 1/4', [BETA]: '0/2 1/1' });
  expect(rates(outcomes.byConfidence)).toEqual({
    '95 to 100': '2/2 0/2',
    '90 to 94': '0/3 1/2',
    '80 to 89': '0/4 1/1',
  });
  expect(report.total.trend.points.reduce((all, { threads }) => all + threads, 0)).toBe(9);
});

test('cost and tokens are what the model server counted', () => {
  const { calls } = history;
  const [alpha, beta] = [ALPHA, BETA].map((name) => calls[name] * USD_A_CALL[name]);
  const all = calls[ALPHA] + calls[BETA];
  expect(Math.min(alpha, beta)).toBeGreaterThan(0);
  expect(report.total.cost).toMatchObject({
    inputTokens: all * 1000,
    outputTokens: all * 100,
    costUsd: expect.closeTo(alpha + beta, 6),
    costPerPullRequestUsd: expect.closeTo((alpha + beta) / 3, 6),
    costPerAcceptedFindingUsd: expect.closeTo((alpha + beta) / 2, 6),
    tokensPerPullRequest: (all * 1100) / 3,
    tokensPerAcceptedFinding: (all * 1100) / 2,
    forecast: { fromDays: 1, costUsd: expect.closeTo((alpha + beta) * 30.4375, 6) },
    byModel: [
      {
        name: ALPHA,
        costPerPullRequestUsd: expect.closeTo(alpha / 2, 6),
        costPerAcceptedFindingUsd: expect.closeTo(alpha / 2, 6),
      },
      { name: BETA, costPerPullRequestUsd: expect.closeTo(beta, 6), costPerAcceptedFindingUsd: null },
    ],
  });
});

test("times are Gitea's own, and only people's own comments count", async () => {
  async function expected(number: number, firstRemark: string) {
    const repository = `/repos/${history.shop.address.project}`;
    const pull = await gitea.api('GET', `${repository}/pulls/${number}`);
    const reviews = await gitea.api('GET', `${repository}/pulls/${number}/reviews`);
    const comments = await gitea.api('GET', `${repository}/issues/${number}/comments`);
    const after = (time?: string) => ({
      median: time ? (Date.parse(time) - Date.parse(pull.created_at)) / 1000 : null,
    });
    return {
      merged: 1,
      secondsToFirstHumanReview: after(comments.find(({ body }) => body === firstRemark).created_at),
      secondsToApproval: after(reviews.find(({ state }) => state === 'APPROVED')?.submitted_at),
      secondsToMerge: after(pull.merged_at),
    };
  }
  expect(report.total.comparison).toMatchObject({
    baseline: { ...(await expected(1, 'First remark')), pullRequests: 1, humanComments: { mean: 3 } },
    reviewed: { ...(await expected(2, 'Own remark')), pullRequests: 3, humanComments: { mean: 1 } },
    notReviewed: { ...(await expected(3, 'First remark')), pullRequests: 2, humanComments: { mean: 2 } },
  });

  expect(report.total.speed).toMatchObject({ reviewSeconds: { sample: 3 }, secondsToFirstReview: { sample: 3 } });
  const busy = report.records.find(({ title }) => title === 'busy');
  // Gitea stamps a review before its comments, at times in an earlier second.
  const reviews = `/repos/${history.shop.address.project}/pulls/2/reviews`;
  const [posted] = await gitea.api('GET', `${reviews}/${(await gitea.api('GET', reviews))[0].id}/comments`);
  expect(Date.parse(busy.firstReviewAt)).toBeGreaterThanOrEqual(Date.parse(busy.createdAt));
  expect(Date.parse(busy.firstReviewAt)).toBeLessThanOrEqual(Date.parse(posted.created_at));
  expect(busy.reviewSeconds).toBeGreaterThan(0);
  expect(busy.reviewSeconds).toBeLessThan((Date.parse(busy.mergedAt) - Date.parse(busy.createdAt)) / 1000);
});

test('--classify labels only unclear threads with a trusted word, masked, and moves no recorded rate', async () => {
  const { model } = history;
  model.calls.length = 0;
  model.script.other = metered(({ prompt }) => {
    if (prompt.includes('escapes this by itself'))
      return { verdict: 'false-positive', cause: 'language-misunderstood' };
    if (prompt.includes('The caller checks')) return { verdict: 'false-positive', cause: 'existing-code-overlooked' };
    return { verdict: 'unclear', cause: null };
  });
  const labelled = await json(['--classify', '--model', BETA]);
  expect(model.calls.map(({ prompt }) => /The (\w+) one is wrong/.exec(prompt)[1]).sort()).toEqual([
    'disputed',
    'unanswered',
    'vague',
  ]);
  expect(model.calls.filter(({ prompt }) => prompt.includes(SECRET))).toEqual([]);
  expect(labelled).toMatchObject({ code: 0, classification: { model: BETA, usage: { calls: 3 } } });
  const { outcomes, cost } = labelled.total;
  expect([outcomes.falsePositive, outcomes.modelLabelled.falsePositive].map(counts)).toEqual(['2/5', '3/6']);
  expect(outcomes.causes.filter(({ recorded, modelLabelled }) => recorded + modelLabelled > 0)).toEqual([
    { name: 'existing-code-overlooked', recorded: 0, modelLabelled: 1 },
    { name: 'language-misunderstood', recorded: 0, modelLabelled: 1 },
    { name: 'domain-knowledge', recorded: 1, modelLabelled: 0 },
  ]);
  expect(cost).toEqual(report.total.cost);

  const again = await stats(['--classify', '--model', BETA]);
  expect(model.calls).toHaveLength(3);
  expect(again.stdout).toContain(`Model-labelled: 3 unclear threads, by ${BETA}`);

  const closed = await json(['--classify', '--no-cache', '--never-send', 'vague.js']);
  expect(model.calls.slice(3).map(({ prompt }) => prompt.includes('vague'))).toEqual([false, false]);
  expect(closed).toMatchObject({ code: 0, problems: [{ kind: 'classify', isFailure: false }] });

  const poor = await json(['--classify', '--no-cache', '--token-budget', '100']);
  expect(model.calls).toHaveLength(5);
  expect(poor).toMatchObject({ code: 3, outcome: 'partial', total: { outcomes: { threads: 9, modelLabelled: null } } });
  expect(poor.stderr).toMatch(/3 unclear threads of 3 got no label: .*--token-budget/);
});

test('every format shows the same figures, and a title stays text', async () => {
  const folder = scratchFolder();
  const written = async (name: string, ...args: string[]) => {
    expect((await stats(['--output', join(folder, name), ...args])).code).toBe(0);
    return readFileSync(join(folder, name), 'utf8');
  };
  const terminal = await stats();
  expect(terminal.stdout).toMatch(/Acted on +22% +6–55% +2 of 9/);
  expect(terminal.stderr).toContain('Reading projects');
  expect(await written('report.md')).toContain('| False positives | 40% | 11–77% | 2 of 5 |');
  expect(await written('report.html')).toMatch(/^<!doctype html>.*22%/is);
  expect(await written('figures.csv')).toContain('total,outcomes.falsePositive.value,0.4\r\n');
  expect(await written('pulls.csv', '--rows', 'pull-requests')).toContain(`,"'=HYPERLINK(""x"")`);
  expect((await written('threads.csv', '--rows', 'threads')).trim().split('\r\n')).toHaveLength(1 + 9);
});

test("another account's reviews are named, and are not taken for pull requests without a review", async () => {
  const unnamed = await json([], { env: { SECONDLOOK_BOT_ACCOUNTS: '' } });
  expect(unnamed).toMatchObject({ code: 3, total: { pullRequests: { opened: 4, reviewed: 2 } } });
  expect(unnamed.stderr).toContain('--bot-accounts old-bot');

  const GITEA_TOKEN = await gitea.createToken('member', ['read:repository', 'read:issue', 'read:user']);
  const personal = await json([], { env: { GITEA_TOKEN, SECONDLOOK_BOT_ACCOUNTS: 'bot,old-bot' } });
  expect(personal.total.outcomes).toEqual(report.total.outcomes);
  expect(personal.total.comparison).toEqual(report.total.comparison);
});

test('a project that cannot be found is named; alone, it is wrong usage', async () => {
  const missing = `${gitea.url}/dev/missing`;
  const partly = await json([], { urls: [history.shop.url, missing, `${history.shop.url}.git`] });
  expect(partly).toMatchObject({
    code: 3,
    outcome: 'partial',
    problems: [{ kind: 'project', project: 'dev/missing' }],
  });
  expect(partly.projects.map(({ figures }) => figures?.outcomes.threads)).toEqual([7, undefined]);
  expect(await stats([], { urls: [missing] })).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining('Cannot find the repository dev/missing'),
  });
});

test('a deleted summary makes the cost a lower bound, also once a later run has written a new one', async () => {
  const { older } = history.pulls;
  const summary = (await older.threads()).find(({ comments }) => comments[0].body.includes(':summary:'));
  await gitea.api('DELETE', `/repos/${history.site.address.project}/issues/comments/${summary.id}`);
  const unknown = {
    code: 0,
    problems: [{ kind: 'marker', number: 1 }],
    total: { cost: { costUsd: null, knownCostUsd: expect.closeTo(history.calls[ALPHA] * USD_A_CALL[ALPHA], 6) } },
  };
  expect(await json()).toMatchObject(unknown);

  const env = { ...history.env, SECONDLOOK_BOT_ACCOUNTS: 'old-bot' };
  const { model } = history;
  const before = model.calls.length;
  expect((await runCli(['review', older.url, '--model', BETA], { env })).code).toBe(0);
  const known = history.calls[ALPHA] * USD_A_CALL[ALPHA] + (model.calls.length - before) * USD_A_CALL[BETA];
  const cost = { costUsd: null, knownCostUsd: expect.closeTo(known, 6), isLowerBound: true };
  expect(await json()).toMatchObject({ ...unknown, total: { cost } });
});
