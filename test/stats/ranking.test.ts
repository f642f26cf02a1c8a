import { expect, test } from 'vitest';
import { readHistory } from '../../src/pull-request/markers/history.ts';
import { statsCsv } from '../../src/stats/formats/csv.ts';
import { statsPage } from '../../src/stats/formats/html-page.ts';
import { statsMarkdown, statsTerminal } from '../../src/stats/formats/text.ts';
import { type Order, rankProjects } from '../../src/stats/ranking.ts';
import { type PullRequestRecord, toRecord } from '../../src/stats/record.ts';
import { buildReport } from '../../src/stats/report.ts';
import { BOT, conversationOf, DEV, findingBody } from '../pull-request/conversations.ts';
import { record, thread, usage } from './made-up-history.ts';

function project(name: string, fixed: number, withdrawn: number, cost: number | null, fields = {}) {
  const threads = [...Array(fixed).fill(thread()), ...Array(withdrawn).fill(thread({ fate: 'withdrawn' }))];
  return record({ project: name, threads, usage: { m: usage(cost) }, ...fields });
}

function reportOn(records: PullRequestRecord[]) {
  const scans = [...new Set(records.map((each) => each.project))].map((name) => ({
    ...{ project: { name, url: `https://forge.example.test/${name}` }, outcome: 'read', problems: [] },
    records: records.filter((each) => each.project === name),
  }));
  const now = new Date();
  const period = { since: new Date(+now - 86_400_000), until: now };
  return buildReport({ scans, period, baseline: null, now, classified: null });
}

const REPORT = reportOn([
  project('lucky', 5, 0, 1),
  project('proven', 95, 5, 2),
  project('noisy', 20, 30, 3, { isLowerBound: true }),
  project('one-off', 0, 1, null),
  project('twin', 95, 5, 0.5),
]);
const order = (given: Order) => rankProjects(REPORT.projects, given).map(({ name, rank }) => `${rank} ${name}`);

test('a small sample does not lead a ranking, and a tiny one gets no rank', () => {
  expect(order({ by: 'acted-on' })).toEqual(['1 proven', '1 twin', '3 lucky', '4 noisy', 'null one-off']);
  expect(order({ by: 'false-positives' })).toEqual(['1 noisy', '2 proven', '2 twin', '4 lucky', 'null one-off']);
  expect(order({ by: 'false-positives', isLowestFirst: true }).slice(0, 3)).toEqual(['1 proven', '1 twin', '3 lucky']);
});

test('a cost ranks by what is known, and an unknown one is not the cheapest', () => {
  expect(order({ by: 'cost' })).toEqual(['1 noisy', '2 proven', '3 lucky', '4 twin', 'null one-off']);
  expect(order({ by: 'cost', isLowestFirst: true })).toEqual([
    '1 twin',
    '2 lucky',
    '3 proven',
    '4 noisy',
    'null one-off',
  ]);
});

test('every format has the ranks', async () => {
  expect(REPORT.projects[2]).toMatchObject({ name: 'noisy', ranks: { actedOn: 4, falsePositive: 1, cost: 1 } });
  expect(statsCsv(REPORT, 'figures')).toContain('noisy,ranks.cost,1\r\n');
  const style = { colour: false, columns: 120, perProject: false };
  expect(statsTerminal(REPORT, style)).toMatch(/1\. proven.*3\. lucky.*one-off.*not ranked/s);
  expect(statsTerminal(REPORT, { ...style, sort: 'cost' })).toMatch(/1\. noisy.*2\. proven.*Ranked by cost/s);
  expect(statsMarkdown(REPORT, 'false-positives')).toMatch(/1\\?\. noisy.*4\\?\. lucky/s);
  expect(await statsPage(REPORT, 'cost')).toContain(' checked>Cost');
});

test('a page of many projects ranks them all, and folds out only the busiest', async () => {
  const many = Array.from({ length: 52 }, (_, index) => project(`p${index}`, 1, 0, 1));
  const page = await statsPage(reportOn([...many, project('p51', 1, 0, 1)]));
  const hasFold = (name: string) => page.includes(`All figures of <bdi>${name}<`);
  expect([page.match(/<details/g).length, hasFold('p51'), hasFold('p50')]).toEqual([50, true, false]);
  expect(page).toContain('2. p50');
});

test('a record that may lack calls makes every sum that holds it a lower bound, in every format', async () => {
  const report = reportOn([project('cut', 1, 0, 0.06, { isLowerBound: true }), project('whole', 1, 0, 0.04)]);
  expect(report.total.cost).toMatchObject({ costUsd: null, knownCostUsd: 0.1, isLowerBound: true });
  expect(report.projects[1].figures.cost).toMatchObject({ costUsd: 0.04 });
  expect(report.projects[1].figures.cost).not.toHaveProperty('isLowerBound');

  const page = (await statsPage(report)).split('<details')[0].replace(/<text.*?<\/text>|<[^>]+>/g, '');
  const terminal = statsTerminal(report, { colour: false, columns: 200, perProject: false });
  for (const text of [terminal, statsMarkdown(report), page]) {
    for (const figure of ['$0.10', '$0.06', '$0.05', '2.2K tokens']) {
      expect(text).toContain(`at least ${figure}`);
      expect(text.replaceAll(`at least ${figure}`, '')).not.toContain(figure);
    }
    expect(text).not.toContain('at least $0.04');
  }
  expect(statsCsv(report, 'figures')).toMatch(/total,cost\.knownCostUsd,0\.1\r\ntotal,cost\.isLowerBound,true/);
  expect(statsCsv(report, 'pull-requests')).toMatch(/knownCostUsd,isLowerBound\r\n.*,0\.06,true\r\n.*,0\.04,false/);
});

test("company rules are counted across projects by their id, and a repository's own are not", async () => {
  const cites = (id: string, rule: string, owner = 'company') => {
    const origin = { owner, id: rule, text: `Rule <b>${rule}</b>` };
    return [[BOT, findingBody({ id, rule: { path: 'company.md', line: 1, quote: id, origin } })]];
  };
  function read(name: string, ...threads: Parameters<typeof conversationOf>) {
    const [conversation, accounts] = [conversationOf(...threads), { self: BOT, botAccounts: [] }];
    const pullRequest = { number: 1, author: DEV, state: 'open', createdAt: new Date(Date.now() - 1000), title: '' };
    const history = readHistory(conversation, accounts);
    return toRecord(name, { pullRequest, conversation, accounts, history }, { reviews: [], reactions: null });
  }
  const report = reportOn([
    read('a', { said: cites('1', 'rare'), status: 'resolved' }, { said: cites('2', 'often'), status: 'wont-fix' }),
    read('b', { said: cites('1', 'often'), status: 'resolved' }, { said: cites('2', 'often') }),
    read('c', { said: cites('1', 'own', 'repository'), status: 'wont-fix' }, { said: cites('2', 'liked') }),
  ]);
  expect(report.total.companyRules).toMatchObject([
    { name: 'often', dismissed: { count: 2, of: 3 }, wontFix: 1, resolved: 1, projects: 2 },
    { name: 'rare', dismissed: { count: 1, of: 1 } },
    { name: 'liked', dismissed: { count: 0, of: 1 } },
  ]);
  const terminal = statsTerminal(report, { colour: false, columns: 120, perProject: false });
  expect(terminal).toMatch(/Company rules dismissed most.*often.*2 of 3.*rare/s);
  expect(terminal).not.toContain('liked');
  expect(await statsPage(report)).toContain('Rule &lt;b&gt;often');
  expect(statsCsv(report, 'figures')).toContain('total,companyRules.often.dismissed.count,2');
  expect(REPORT.total).not.toHaveProperty('companyRules');
});
