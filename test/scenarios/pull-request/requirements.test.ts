import { describe, expect, test } from 'vitest';
import { HttpError } from '../../../src/http/api-client.ts';
import { SHARE, useGitLab } from '../../pull-request/gitlab-scenes.ts';
import { finds, followUp, withMethods } from '../../pull-request/scene.ts';
import {
  BODY,
  DIVIDE,
  lists,
  met,
  openWithTicket,
  prompts,
  ROUND,
  states,
  TIP,
  unmet,
} from '../../pull-request/tickets.ts';
import { confirmAll, proposal } from '../../support/scripted-model.ts';

const gitlab = useGitLab();
const open = (description: string, issue = {}, settings = {}) => openWithTicket(gitlab, description, issue, settings);

describe('requirements', () => {
  test('an unmet one is a thread that quotes the ticket, is raised once, and is fixed from any file', async () => {
    const scene = await open('Closes #1');
    const phone = met('Looks good on a phone', { status: 'not-checkable', note: 'Needs eyes.' });
    scene.model.script.requirements = lists(
      met(DIVIDE),
      unmet(ROUND, 'Shares are not rounded'),
      unmet(TIP, 'No tip is offered', { path: 'tip.js', code: null }),
      phone,
    );
    const first = await scene.run();
    expect(first.tasks.sort()).toEqual(['find', 'requirements', 'verify']);
    expect(states(first)).toEqual(['met', 'not-met', 'not-met', 'not-checkable']);
    expect(first.findings).toMatchObject([
      { startLine: 14, rule: { path: '#1', quote: ROUND, ticketUrl: scene.ticket.url } },
      { startLine: 1, rule: { quote: TIP } },
    ]);
    expect(first.calls.find(({ task }) => task === 'verify').prompt).toContain(`Required by ticket #1: ${ROUND}`);
    const [comment] = (await scene.thread('Shares are not rounded')).comments;
    expect(comment.body).toContain(`Required by: [\`#1\`](${scene.ticket.url})\n\n> ${ROUND}`);
    expect(await scene.summary()).toMatch(
      /❌ \*\*\[Not met\]\(\S+#note_\d+\).*Round.*\n- ❌.*\n- ❔.*Needs eyes\.\n- ✅ \S*Met.*Divide/,
    );

    const again = await scene.run();
    expect([again.tasks, again.tickets]).toEqual([[], first.tickets]);

    await scene.push({ 'round.js': 'export const cents = (share) => Math.round(share);\n' });
    scene.model.script.requirements = lists(
      met(DIVIDE),
      met(ROUND, { path: 'round.js', code: 'Math.round(share)' }),
      unmet('add a tip before sharing', 'Tips are missing', { path: 'round.js', code: 'Math.round(share)' }),
    );
    scene.model.script['follow-up'] = ({ prompt }) =>
      prompt.includes(`requires: ${ROUND}`)
        ? followUp('fixed', '', { evidence: 'export const cents = (share) => Math.round(share);' })
        : followUp('still-open');
    const second = await scene.run();
    expect(states(second)).toEqual(['met', 'met', 'not-met']);
    expect(second.settled).toMatchObject([{ title: 'Shares are not rounded', state: 'fixed' }]);
    expect(second.findings).toMatchObject([{ title: 'No tip is offered', status: 'open' }]);
    expect(await scene.comments('finding')).toHaveLength(2);

    await scene.pushUpstream({ 'other.js': 'export {};\n' });
    scene.clone.git('rebase', '--quiet', 'main');
    await scene.push();
    const rebased = await scene.run();
    expect([rebased.tasks, rebased.tickets]).toEqual([[], second.tickets]);
  });

  test('one step of a ticket is blamed only for what its own words claim', async () => {
    const scene = await open('Part of #1. This step rounds the shares.');
    scene.model.script.requirements = lists(
      unmet(ROUND, 'Shares are not rounded', { claim: 'This step rounds the shares' }),
      unmet(TIP, 'No tip is offered', { claim: 'This step adds the tip' }),
      unmet(DIVIDE, 'Nothing is divided', { claimed: false }),
    );
    const { findings } = await scene.run();
    expect(findings.map(({ title }) => title)).toEqual(['Shares are not rounded']);
    expect((await scene.summary()).match(/Not met|Not in this change/g)).toEqual([
      'Not met',
      'Not in this change',
      'Not in this change',
    ]);
  });

  test('words that the ticket lacks are no requirement, and code that is not there meets none', async () => {
    const scene = await open('Closes #1');
    const invented = { path: '#1', quote: 'Support every currency' };
    scene.model.script.requirements = lists(unmet(invented.quote, 'One currency'), met(ROUND, { code: 'round(x);' }));
    scene.model.script.find = () => ({ summary: '', findings: [proposal({ ...SHARE, rule: invented })] });
    const report = await scene.run();
    expect(report).toMatchObject({
      outcome: 'complete',
      findings: [],
      dropped: [{ reason: 'rule-not-found' }],
      notices: [{ kind: 'requirements-unchecked' }],
    });
    expect(states(report)).toEqual(['not-checkable']);
  });

  test('one that the verifier refutes, or that is withdrawn, is left to a person', async () => {
    const scene = await open('Closes #1');
    scene.model.script.requirements = lists(unmet(ROUND, 'Shares are not rounded'), unmet(TIP, 'No tip is offered'));
    const verdicts = confirmAll().verdicts.map((each) => (each.id === 1 ? { ...each, confidence: 10 } : each));
    scene.model.script.verify = () => ({ verdicts });
    expect(states(await scene.run())).toEqual(['not-checkable', 'not-met']);

    await scene.pr.reply('dev', (await scene.thread('No tip is offered')).id, 'The till does that.');
    scene.model.script['follow-up'] = () => followUp('withdrawn', 'You are right.');
    const report = await scene.run();
    expect([report.tasks, states(report)]).toEqual([['follow-up'], ['not-checkable', 'not-checkable']]);
  });

  test('a ticket that the description gains, or whose text changes, is checked without a push', async () => {
    const scene = await open('No ticket yet.');
    expect((await scene.run()).tasks).toEqual(['find']);
    await scene.pr.edit({ description: 'Closes #1' });
    scene.model.script.requirements = lists(unmet(ROUND, 'Shares are not rounded', { path: null }));
    const named = await scene.run();
    expect(named).toMatchObject({ outcome: 'complete', tasks: ['requirements', 'verify'] });
    await scene.thread('Shares are not rounded');

    const edited = withMethods((forge) => ({
      ticket: async (reference) => ({ ...(await forge.ticket(reference)), text: `${BODY}\n- [ ] Print a receipt` }),
    }));
    await scene.pr.comment('dev', '/secondlook review');
    expect((await scene.run({ wrapForge: edited })).tasks).toEqual(['requirements']);
  });

  test('a model that cannot check them leaves the review complete, with a notice', async () => {
    const scene = await open('Closes #1');
    scene.model.script = { find: finds([SHARE]) };
    const report = await scene.run();
    expect(report).toMatchObject({ outcome: 'complete', notices: [{ kind: 'requirements-unchecked', detail: '#1' }] });
    expect(report.findings).toHaveLength(1);
  });
});

describe('requirements in later runs', () => {
  const TIPS = unmet(TIP, 'No tip is offered');
  const MORE = { 'more.js': 'export const tip = 0;\n' };
  const rebase = async (scene, files = { 'other.js': 'export {};\n' }) => {
    await scene.pushUpstream(files);
    scene.clone.git('rebase', '--quiet', 'main');
    await scene.push();
  };
  const failing = (status: number) =>
    withMethods(() => ({ ticket: () => Promise.reject(new HttpError(`GET answered ${status}`, status)) }));

  test('one that could not be verified is checked again by a mere re-run', async () => {
    const scene = await open('Closes #1');
    await scene.run();
    await scene.push(MORE);
    scene.model.script = { requirements: lists(TIPS), verify: () => new Response('No', { status: 400 }) };
    expect((await scene.run()).outcome).toBe('partial');
    scene.model.script = { requirements: lists(TIPS) };
    expect(await scene.run()).toMatchObject({ outcome: 'complete', findings: [{ title: 'No tip is offered' }] });
  });

  test('one that is still not met stays open, whatever the follow-up says and wherever its file went', async () => {
    const scene = await open('Closes #1');
    await scene.push(MORE);
    scene.model.script.requirements = lists({ ...TIPS, path: 'more.js', code: 'export const tip' });
    await scene.run();
    scene.model.script['follow-up'] = () => followUp('fixed', '', { evidence: 'export const tip = 0;' });
    await scene.push({ 'more.js': null });
    const report = await scene.run();
    expect([states(report), report.settled, report.findings.length]).toEqual([['not-met'], [], 1]);
    expect((await scene.thread('No tip is offered')).comments).toHaveLength(1);
  });

  test('a refutation and a "met" last only until the next push', async () => {
    const scene = await open('Closes #1');
    scene.model.script = { requirements: lists(met(DIVIDE), TIPS), verify: () => confirmAll({ confidence: 10 }) };
    await scene.run();
    await scene.push(MORE);
    scene.model.script = { requirements: lists(met(DIVIDE), TIPS) };
    expect((await scene.run()).findings).toHaveLength(1);

    await scene.push({ 'more.js': null });
    scene.model.script = { 'follow-up': () => followUp('still-open') };
    expect(states(await scene.run())).toEqual(['not-checkable', 'not-met']);
    await rebase(scene);
    expect((await scene.run()).tasks).toEqual([]);
    await scene.pr.comment('dev', '/secondlook review');
    scene.model.script.requirements = lists(met(DIVIDE), TIPS);
    expect(states(await scene.run())).toEqual(['met', 'not-met']);
  });

  test.each(['Part of #1', 'No ticket.'])(
    'one is settled when the description becomes "%s", but a defect is not',
    async (description) => {
      const scene = await open('Closes #1');
      scene.model.script = {
        requirements: lists(TIPS),
        find: finds([{ ...SHARE, rule: { path: '#1', quote: DIVIDE } }]),
      };
      await scene.run();
      await scene.pr.edit({ description });
      expect(await scene.run()).toMatchObject({
        findings: [{ title: SHARE.title, rule: { path: '#1' } }],
        settled: [{ title: 'No tip is offered', state: 'outdated' }],
      });
    },
  );

  test('one that waits for a thread gets none once its ticket is confidential', async () => {
    const scene = await open('Closes #1');
    scene.model.script.requirements = lists(TIPS);
    await scene.run({ settings: { maxComments: 0 } });
    await scene.push(MORE);
    const hidden = withMethods((forge) => ({
      ticket: async (reference) => ({ ...(await forge.ticket(reference)), isRestricted: true }),
    }));
    expect(prompts(await scene.run({ wrapForge: hidden }))).not.toContain(TIP);
    expect(await scene.comments('finding')).toEqual([]);
  });

  test('an outage of the tracker settles nothing, and the next run reads the ticket', async () => {
    const scene = await open('Closes #1');
    scene.model.script = { requirements: lists(TIPS), 'follow-up': () => followUp('still-open') };
    await scene.run({ wrapForge: failing(502) });
    expect((await scene.run()).findings).toHaveLength(1);
    await scene.push(MORE);
    expect((await scene.run({ wrapForge: failing(401) })).findings).toHaveLength(1);
  });

  test('a claim that the description gains is checked when someone asks', async () => {
    const scene = await open('Part of #1');
    scene.model.script.requirements = lists({ ...TIPS, claim: 'This step adds the tip' });
    expect((await scene.run()).findings).toEqual([]);
    await scene.pr.edit({ description: 'Part of #1. This step adds the tip.' });
    await scene.pr.comment('dev', '/secondlook review');
    expect((await scene.run()).findings).toHaveLength(1);
  });

  test('short, overlapping and many requirements are kept apart, and a cut is said', async () => {
    const fields = Array.from({ length: 30 }, (_, index) => `Field ${index} is validated`);
    const all = ['Export to CSV', 'Export to CSV from the admin page', ...fields, 'Add tests'];
    const scene = await open('Closes #1', { body: all.map((each) => `- ${each}`).join('\r\n') });
    const isUnmet = (quote: string) => /admin|tests/.test(quote);
    scene.model.script.requirements = lists(
      ...all.map((each) => (isUnmet(each) ? unmet(each, `No: ${each}`) : met(each))),
    );
    const report = await scene.run();
    expect(states(report)).toEqual(['met', 'not-met', ...Array(22).fill('met'), 'not-met']);
    expect([report.findings.length, report.notices]).toEqual([2, [{ kind: 'requirements-unchecked', detail: '#1' }]]);
    expect(await scene.summary()).toContain('<summary>✅ Met (23)</summary>');
  });

  test('a ticket too long for the window is said to be checked in part', async () => {
    const scene = await open('Closes #1', { body: '請求書を分割する。'.repeat(750) }, { contextWindow: 16_384 });
    expect((await scene.run()).notices).toContainEqual({ kind: 'requirements-unchecked', detail: '#1' });
  });

  test('a removed line meets only a requirement to remove it, and a notebook takes a finding', async () => {
    const cell = { cell_type: 'code', metadata: {}, outputs: [], execution_count: null, source: ['share = total / 2'] };
    const notebook = JSON.stringify({ cells: [cell], metadata: {}, nbformat: 4, nbformat_minor: 5 }, null, 1);
    const scene = await gitlab.open({
      before: { 'round.js': 'export const cents = Math.round;\n' },
      after: { 'round.js': null, 'a.ipynb': notebook },
      description: 'Closes #1',
    });
    await scene.project.createIssue({ title: 'Split the bill', body: BODY });
    const removed = { path: 'round.js', code: 'export const cents = Math.round;' };
    scene.model.script.requirements = lists(met(ROUND, removed), met(DIVIDE, { ...removed, side: 'old' }), {
      ...TIPS,
      path: 'a.ipynb',
      code: null,
    });
    const report = await scene.run();
    expect(states(report)).toEqual(['not-checkable', 'met', 'not-met']);
    expect(report.findings).toMatchObject([{ path: 'a.ipynb' }]);
  });
});
