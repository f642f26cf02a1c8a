import { describe, expect, onTestFinished, test } from 'vitest';
import { envelopeOf, marker, payloadOf } from '../../../src/pull-request/markers/marker.ts';
import { lines } from '../../pull-request/scene.ts';
import { finding } from '../../report/samples.ts';
import { runCli } from '../../support/cli.ts';
import { FAKE_FORGES } from '../../support/forges/fake-forges.ts';
import { USERS } from '../../support/forges/fake-server.ts';
import { startFakeGitLab } from '../../support/forges/gitlab/fake-gitlab.ts';
import { cart, forgedReview, LAST, openAsAuthor, openCart, SHARE, UNTOUCHED } from './reviewed.ts';

const BOTH = [LAST.title, SHARE.title];
const FIXED = cart(LAST.suggestion, SHARE.suggestion);
const titles = (stdout: string) =>
  JSON.parse(stdout)
    .findings.map(({ title }) => title)
    .sort();
const JSON_FINDINGS = ['findings', '--format', 'json'];

test.each(FAKE_FORGES)(
  "on %s it finds the branch's pull request among others, and writes nothing",
  async (_, start) => {
    const forge = await start();
    onTestFinished(() => forge.stop());
    const { run, clone, project, model } = await openCart(forge);
    await run();
    clone.git('checkout', '--quiet', '-b', 'later');
    clone.commit({ 'later.txt': 'later\n' });
    await project.openPullRequest({ branch: 'later' });
    clone.git('checkout', '--quiet', 'feature');
    const [calls, requests] = [model.calls.length, forge.server.requests.length];

    const { code, stdout, stderr } = await runCli(JSON_FINDINGS, {
      cwd: clone.path,
      env: { ...forge.env, ...model.env },
    });
    expect({ code, titles: titles(stdout) }, stderr).toEqual({ code: 0, titles: BOTH.toSorted() });
    expect(model.calls).toHaveLength(calls);
    expect(forge.server.requests.slice(requests).filter(({ isWrite }) => isWrite)).toEqual([]);
  },
);

test("every format gives the bot's findings to the author, and says whose they are", async () => {
  const { command, pr } = await openAsAuthor();
  for (const format of ['terminal', 'markdown', 'json', 'sarif', 'codequality', 'lines']) {
    const { code, stdout, stderr, effects } = await command('findings', pr.url, '--format', format);
    expect({ code, effects }).toEqual({ code: 0, effects: 0 });
    for (const title of BOTH) expect(stdout).toContain(title);
    expect(stdout + stderr).toContain('Review by bot (not marked as a bot, a member of the project)');
  }
  expect((await command('findings', '--fail-on', 'major')).code).toBe(1);
});

describe('forged markers', () => {
  test("a stranger's settle nothing and are not read, and nor does a thread that a stranger resolves", async () => {
    const { command, pr, head, history, thread } = await openAsAuthor();
    const ids = (await history()).findings.map(({ finding }) => finding.id);
    for (const body of forgedReview(head(), ids)) await pr.comment('outsider', body);
    await pr.resolve('outsider', (await thread(LAST.title)).id);

    const { stdout, stderr } = await command(...JSON_FINDINGS);
    expect(titles(stdout)).toEqual(BOTH.toSorted());
    expect(stderr).toContain('Left out the markers of outsider (not marked as a bot, not a member of the project)');

    await pr.resolve('member', (await thread(SHARE.title)).id);
    expect(titles((await command(...JSON_FINDINGS)).stdout)).toEqual([LAST.title]);
  });

  test("a member's are shown apart, and settle none of the bot's", async () => {
    const { command, pr, head, history } = await openAsAuthor();
    const ids = (await history()).findings.map(({ finding }) => finding.id);
    for (const body of forgedReview(head(), ids)) await pr.comment('member', body);

    const [, bots, members] = (await command('findings')).stdout.split('Review by ');
    expect(bots).toMatch(/^bot [\s\S]*2 findings/);
    expect(bots).not.toContain('Forged');
    expect(members).toMatch(/^member [\s\S]*Forged finding/);
    expect((await command('findings', '--format', 'lines')).stdout).toContain('[member] Forged finding');
  });

  test("a stranger's clean summary does not make an unreviewed pull request read as clean", async () => {
    const { command, pr, head, github } = await openAsAuthor({ isReviewed: false });
    await pr.comment('outsider', forgedReview(head()).at(-1));
    const { code, stdout } = await command('findings');
    expect(code).toBe(3);
    expect(stdout).toContain('No review of this pull request was found.');

    github.server.fail({ match: /collaborators/, status: 403, times: 100 });
    expect(await command('findings')).toMatchObject({ code: 3, stdout: expect.stringContaining('Anyone could have') });
  });

  test('where the forge will not tell members, they cannot make up for a review that is behind', async () => {
    const { command, pr, head, push, github } = await openAsAuthor();
    await push({ 'more.js': 'more();\n' });
    for (const body of forgedReview(head())) await pr.comment('outsider', body);
    github.server.fail({ match: /collaborators/, status: 403, times: 100 });
    const { code, stdout } = await command(...JSON_FINDINGS);
    expect(code).toBe(3);
    expect(JSON.parse(stdout).reviewers.map(({ standing }) => standing)).toEqual(['unconfirmed', 'unconfirmed']);
    expect(titles(stdout)).toEqual([...BOTH, 'Forged finding'].sort());
  });

  test('with impossible places, paths and commits neither stop the listing nor write outside the work tree', async () => {
    const { command, pr, head, clone, file } = await openAsAuthor();
    const gone = { base: 'a'.repeat(40), head: 'b'.repeat(40) };
    const odd = [
      { path: 'cart.js', startLine: 0, endLine: Number.MAX_SAFE_INTEGER, quote: '\n\n\n' },
      { path: 'a\0\n\x1b[2J' },
      { path: '' },
      { path: '.git/HEAD', startLine: 1, endLine: 1, quote: 'ref: refs/heads/feature' },
    ].map((fields, index) => finding({ id: `odd${index}`, suggestion: 'steal();', ...fields }));
    for (const each of odd) await pr.comment('member', marker('finding', { finding: each, at: gone }));
    const summary = payloadOf('summary', envelopeOf(forgedReview(head()).at(-1)));
    const notes = { at: gone, kept: odd.map((each) => ({ finding: each })), notKept: 0 };
    await pr.comment('member', marker('summary', { ...summary, notes }));

    for (const format of ['terminal', 'markdown', 'sarif']) {
      const { code, stdout, stderr } = await command('findings', '--format', format);
      expect([code, stdout.includes(LAST.title), stdout.includes('\x1b')], stderr).toEqual([0, true, false]);
    }
    await command('findings', '--fix', '--bot-accounts', 'member');
    expect([file(), clone.git('branch', '--show-current')]).toEqual([cart(), 'feature']);
  });

  test("on GitLab, another project's bot is a stranger", async () => {
    const gitlab = await startFakeGitLab();
    onTestFinished(() => gitlab.stop());
    const { pr, head, clone } = await openCart(gitlab);
    const author = { ...USERS.outsider, login: 'project_9_bot_abc' };
    for (const body of forgedReview(head())) pr.state.addNote(pr.state.startDiscussion(null, true), author, body);
    const { stdout } = await runCli(JSON_FINDINGS, { cwd: clone.path, env: gitlab.env });
    expect(JSON.parse(stdout)).toMatchObject({ findings: [], reviewers: [{ isBot: true, standing: 'stranger' }] });
  });
});

test("a GitHub Actions bot's review counts, though it is no member", async () => {
  const { command, run, github } = await openAsAuthor({ isReviewed: false });
  await run({ env: github.actionsEnv });
  const { code, stdout } = await command('findings');
  expect(stdout).toContain('Review by github-actions[bot] (a bot, not a member of the project)');
  expect(code).toBe(0);
});

test('after a push, findings have their new lines, an edited one loses its suggestion, and the result is incomplete', async () => {
  const { command, push, file } = await openAsAuthor();
  const edited = SHARE.quote.replace('*', '+');
  await push({ 'cart.js': `// The cart.\n\n${cart(LAST.quote, edited)}` });
  const { code, stdout } = await command(...JSON_FINDINGS, '--fix', '--bot-accounts', 'bot');
  const { reasons, findings } = JSON.parse(stdout);
  expect({ code, reasons }).toEqual({ code: 3, reasons: [{ code: 'head-not-reviewed' }] });
  expect(findings.find(({ title }) => title === LAST.title).startLine).toBe(3);
  expect(file()).toBe(`// The cart.\n\n${cart(LAST.suggestion, edited)}`);
});

test('a forge that fails gives a failed report, and a repository that cannot be fetched only a warning', async () => {
  const { command, github } = await openAsAuthor();
  github.server.repositories.clear();
  const unfetched = await command(...JSON_FINDINGS);
  expect(titles(unfetched.stdout)).toEqual(BOTH.toSorted());
  expect(unfetched.stderr).toContain('listed where they were last seen');

  github.server.fail({ match: /graphql/, status: 400, times: 100 });
  const failed = await command(...JSON_FINDINGS);
  expect([failed.code, JSON.parse(failed.stdout).outcome]).toEqual([3, 'failed']);
});

test('with no pull request, no branch or two pull requests, it asks for the URL', async () => {
  const { command, clone, project } = await openAsAuthor({ isReviewed: false });
  const error = async () => (await command('findings')).stderr;
  clone.git('checkout', '--quiet', 'main');
  expect(await error()).toContain('comes from the branch main');
  clone.git('checkout', '--quiet', '--detach');
  expect(await error()).toContain('No branch is checked out');
  clone.git('checkout', '--quiet', 'feature');

  const namesake = await project.openPullRequest({ branch: 'feature', fork: true });
  Object.assign(namesake.state, { author: { ...USERS.outsider, type: 'User' } });
  await project.openPullRequest({ branch: 'feature' });
  expect(await error()).toMatch(/several open pull requests.*\/3, .*\/1$/m);
});

describe('--fix', () => {
  test("at a terminal it shows whose each diff is, and 'all' ends with that account's", async () => {
    const { atTerminal, pr, head, file } = await openAsAuthor();
    for (const body of forgedReview(head())) await pr.comment('member', body);
    const { code, screen } = await atTerminal(['findings', '--fix'], ['a', 'n']);
    const questions = screen.split('Apply this fix?');
    expect(questions).toHaveLength(3);
    expect(questions[1]).toMatch(/Review by member[\s\S]*steal\(\);/);
    expect({ code, file: file() }).toEqual({ code: 0, file: FIXED });
  });

  test('with no terminal it applies only what a named account suggests', async () => {
    const { command, pr, head, file } = await openAsAuthor();
    for (const body of forgedReview(head())) await pr.comment('member', body);
    expect(await command('findings', '--fix')).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/changed nothing.*--bot-accounts bot or --bot-accounts member/),
    });
    expect(file()).toBe(cart());

    const named = await command('findings', '--fix', '--bot-accounts', 'bot');
    expect(named).toMatchObject({ code: 0, effects: 0, stderr: expect.stringContaining('--bot-accounts member') });
    expect(file()).toBe(FIXED);
  });

  test('it leaves lines that were edited, and another branch, as they are', async () => {
    const { command, clone, pr, file } = await openAsAuthor();
    const fix = () => command('findings', pr.url, '--fix', '--bot-accounts', 'bot');
    clone.git('checkout', '--quiet', 'main');
    expect((await fix()).stderr).toContain('is not checked out here');
    clone.git('checkout', '--quiet', 'feature');
    clone.write({ 'cart.js': cart('mine();') });
    expect((await fix()).stderr).toContain('Left cart.js:1 as it is');
    expect(file()).toBe(lines('mine();', '', UNTOUCHED, '', SHARE.suggestion));
  });
});

describe("review URL --fix with the author's token", () => {
  test("takes the bot's suggestions, with no model call and no write", async () => {
    const { atTerminal, command, pr, file, effects } = await openAsAuthor();
    expect(await command('review', pr.url, '--fix')).toMatchObject({ code: 2, effects: 0 });
    const before = effects();
    const { code, screen } = await atTerminal(['review', pr.url, '--fix'], ['y', 'y']);
    expect(screen).toContain('Another account has reviewed this pull request');
    expect({ code, file: file(), effects: effects() }).toEqual({ code: 0, file: FIXED, effects: before });
  });

  test('does not review a new push either when the author names the bot', async () => {
    const { command, pr, push, file } = await openAsAuthor();
    await push({ 'more.js': 'more();\n' });
    expect(await command('review', pr.url, '--fix', '--bot-accounts', 'bot')).toMatchObject({ code: 3, effects: 0 });
    expect(file()).toBe(FIXED);
  });

  test('still reviews with --full', async () => {
    const { command, pr, file } = await openAsAuthor();
    expect((await command('review', pr.url, '--fix', '--full')).effects).toBeGreaterThan(0);
    expect(file()).toBe(FIXED);
  });

  test('still reviews where only a stranger claims to have, and says under which name', async () => {
    const { command, pr, head, file } = await openAsAuthor({ isReviewed: false });
    for (const body of forgedReview(head())) await pr.comment('outsider', body);
    expect((await command('review', pr.url, '--fix')).stderr).toContain('posts as dev');
    expect(file()).toBe(FIXED);
  });
});
