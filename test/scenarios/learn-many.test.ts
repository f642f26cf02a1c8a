import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { parseLessons } from '../../src/context/rules/lessons.ts';
import {
  COMMON,
  COMPANY_FILE,
  GENERAL,
  isComparison,
  learnFromAnOwner,
  openCompany,
  teacher,
} from '../learn/company.ts';
import { FAKE_FORGES } from '../support/forges/fake-forges.ts';
import { startFakeGitLab } from '../support/forges/gitlab/fake-gitlab.ts';

test.each(FAKE_FORGES)("an owner's lessons are learnt with no clone on %s", async (_, start) => {
  const forge = await start();
  onTestFinished(() => forge.stop());
  await learnFromAnOwner(forge);
});

let forge: Awaited<ReturnType<typeof startFakeGitLab>>;
beforeAll(async () => {
  forge = await startFakeGitLab();
});
afterAll(() => forge.stop());

test("each project's text goes to its own model alone, and one that cannot be read stops no other", async () => {
  const company = await openCompany(forge);
  const open = await company.project(
    { 'a.js': COMMON, 'keys/k.js': 'Keys rotate.' },
    { 'keys/.secondlook.yml': 'neverSend: [k.js]' },
  );
  const other = await company.project({ 'b.js': COMMON, 'plans/p.js': 'Plans change.' });
  const secret = await company.project({ 'merger.js': 'The merger needs no time limit.' });
  const closed = await company.project({ 'closed.js': 'Closed to models.' });
  const broken = await company.project({ 'broken.js': 'Unread.' }, { '.secondlook.yml': 'neverSend: [' });
  const entries = [
    { match: secret.name, model: 'compatible:inside' },
    { match: closed.name, model: 'none' },
    { match: other.name, neverSend: ['plans/'] },
  ];
  company.write('op.yml', JSON.stringify({ projects: entries }));
  const urls = [open, other, secret, closed, broken].map(({ url }) => url);

  const { code, stdout, stderr, calls, sent } = await company.learn(...urls, `${open.url}-gone`, '--format', 'json');
  expect(code).toBe(3);
  expect(calls.filter(({ prompt }) => prompt.includes('merger')).map(({ model }) => model)).toEqual(['inside']);
  expect(calls.filter(({ model }) => model === 'inside')).toHaveLength(1);
  expect(sent).not.toMatch(/Keys rotate|Plans change|Closed to models|Unread/);
  expect(JSON.parse(stdout)).toMatchObject({
    outcome: 'partial',
    company: { added: [{ text: GENERAL, projects: [open.name, other.name] }] },
    projects: [{ added: [], excluded: { 'never-send': 1 } }, { added: [] }, { added: [{ paths: ['/merger.js'] }] }],
    unread: [{ name: broken.name, error: expect.stringContaining('.secondlook.yml') }, { name: `${open.name}-gone` }],
    skipped: [closed.name],
    usage: { calls: 4 },
  });
  expect(stderr).toContain(`${broken.name}: `);
  expect(await company.lessons(secret.file)).toEqual(['The merger needs no time limit.']);
  expect((await company.learn(`${open.url}-gone`, `${other.url}-gone`)).code).toBe(2);
});

test("a shared lesson keeps a project's paths, code and threads only when asked", async () => {
  const company = await openCompany(forge);
  const bank = await company.project({ 'megabank/wire.js': '`sendWire` needs no time limit.' });
  const shop = await company.project({ 'till/pay.js': COMMON });
  const leaky = 'Calls such as `sendWire` in megabank/ need no time limit.';
  company.model.script.other = teacher(leaky);

  const refused = await company.learn(bank.url, shop.url, '--dry-run');
  expect(refused.calls.filter(isComparison)).toHaveLength(2);
  expect(refused.stderr).toMatch(/stays with each.*sendWire/);
  expect(refused.stdout).toContain(`Would add 1 lesson to ${bank.file}`);
  expect(refused.stdout).not.toContain('company');
  expect(existsSync(join(company.cwd, 'secondlook-lessons'))).toBe(false);

  await company.learn(bank.url, shop.url, '--share-details', '--output-dir', 'out');
  expect(await parseLessons(company.read('out/company-lessons.md'))).toMatchObject([
    {
      text: leaky,
      paths: ['megabank/wire.js', 'till/pay.js'],
      threads: [expect.stringContaining(bank.url), expect.stringContaining(shop.url)],
    },
  ]);
});

test("a lesson that another project learnt earlier is shared, and stays away once the company's file has had it", async () => {
  const company = await openCompany(forge);
  const early = await company.project({ 'a.js': COMMON }, { '.secondlook/lessons.md': `- ${COMMON}\n` });
  const late = await company.project({ 'b.js': COMMON });
  const first = await company.learn(early.url, late.url);
  expect(first.stdout).toContain(`Shared by ${late.name}, ${early.name}`);

  // The operator takes the file, and then deletes the lesson from it.
  company.write('lessons.md', company.read(COMPANY_FILE).replace(`- ${GENERAL}`, ''));
  company.write('op.yml', 'lessons: [lessons.md]');
  const again = await company.learn(late.url, '--output-dir', 'anew');
  expect(again).toMatchObject({ code: 0, calls: [], stdout: expect.stringContaining('Nothing new to learn.') });
});

test('edits of a written file stay, and one project needs no clone either', async () => {
  const company = await openCompany(forge);
  const reasons = { 'a.js': 'First reason.', 'b.js': 'Second reason.' };
  const shop = await company.project(reasons, { '.secondlook/lessons.md': '- Committed.\n' });
  const args = [shop.url, '--output-dir', 'secondlook-lessons', '--max-lessons', '1'];
  expect((await company.learn(...args)).stdout).toContain('Held back 1 lesson');
  company.write(shop.file, company.read(shop.file).replace('First reason.', 'In our words.'));
  await shop.pushUpstream({ '.secondlook/lessons.md': '- Committed.\n- Committed later.\n' });

  expect((await company.learn(...args)).stderr).toContain('lacks lines of the file in force');
  expect(await company.lessons(shop.file)).toEqual(['Committed.', 'In our words.', 'Second reason.']);

  expect((await company.learn(shop.url)).code).toBe(0);
  expect(await company.lessons('.secondlook/lessons.md')).toEqual([
    'Committed.',
    'Committed later.',
    ...Object.values(reasons),
  ]);
});

test('lessons wait for a comparison that the budget could not pay for, and a later project is shown the proposal', async () => {
  const company = await openCompany(forge);
  const [shop, depot, late] = [
    await company.project({ 'a.js': COMMON }),
    await company.project({ 'b.js': COMMON }),
    await company.project({ 'c.js': 'Something else.' }),
  ];
  company.write('op.yml', JSON.stringify({ tokenBudget: 4300 }));
  // An answer of this size leaves too little for the next kind of call.
  company.model.script.other = (call) => ({ ...teacher()(call), padding: 'word '.repeat(600) });
  const short = await company.learn(shop.url, depot.url, '--concurrency', '1');
  expect(short).toMatchObject({ code: 3, stderr: expect.stringContaining('Held back 2 lessons until') });
  expect(existsSync(join(company.cwd, 'secondlook-lessons'))).toBe(false);

  company.write('op.yml', '{}');
  expect((await company.learn(shop.url, depot.url)).code).toBe(0);
  expect(await company.lessons(COMPANY_FILE)).toEqual([GENERAL]);
  expect((await company.learn(shop.url, late.url)).sent).toContain(`*.js: ${GENERAL}`);
});
