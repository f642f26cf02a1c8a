import { afterAll, beforeEach, expect, test } from 'vitest';
import { review } from '../../../src/index.ts';
import { actionsJob, buggyPullRequest, findsTheBug } from '../../ci/jobs.ts';
import { startFakeGitHub } from '../../support/forges/github/fake-github.ts';
import { ACCOUNTS } from '../../support/forges/github/state.ts';
import { cleanEnvironment, scratchFolder } from '../../support/scratch.ts';
import { startScriptedModel } from '../../support/scripted-model.ts';

const [github, model] = await Promise.all([startFakeGitHub(), startScriptedModel({ find: findsTheBug() })]);
afterAll(() => Promise.all([github.stop(), model.close()]));
beforeEach(() => void model.calls.splice(0));

const { outsider, member, app } = ACCOUNTS;
const DEPENDABOT = { id: 49699333, login: 'dependabot[bot]', type: 'Bot' };
const FORK = { repo: { full_name: 'someone/fork' } };

const outcomeOf = async (env: object) =>
  (await review({ env: cleanEnvironment({ ...github.actionsEnv, ...env }), cwd: scratchFolder() })).outcome;
const commentBy = ({ address }, user, author_association = 'NONE') =>
  actionsJob(address, 'issue_comment', {
    issue: { number: address.number, pull_request: {} },
    comment: { user, author_association },
    sender: user,
  });
const pullEvent = ({ address }, event: string, fields = {}, payload = {}) =>
  actionsJob(address, event, { pull_request: { number: address.number, ...fields }, ...payload });

async function strangersPullRequest(fields = {}) {
  const { pull } = await buggyPullRequest(github, { fork: true, ...fields });
  pull.state.author = outsider;
  return pull;
}

test("on a fork's pull request, only a member's comment calls the model", async () => {
  const pull = await strangersPullRequest({ branch: { '.secondlook.yml': 'trustedUsers: [outsider]\n' } });
  await pull.comment('outsider', '/secondlook review');
  for (const job of [commentBy(pull, outsider), commentBy(pull, outsider, 'MEMBER'), commentBy(pull, app)])
    expect(await outcomeOf({ ...model.env, ...job })).toBe('skipped');
  expect([model.calls.length, (await pull.threads()).length]).toEqual([0, 1]);

  expect(await outcomeOf({ ...model.env, ...commentBy(pull, member, 'CONTRIBUTOR') })).toBe('complete');
  expect(await pull.threads()).toContainEqual(expect.objectContaining({ path: 'cart.js' }));
});

test("a stranger's comment, reply or review on a member's pull request calls no model either", async () => {
  const { pull } = await buggyPullRequest(github);
  const replies = ['pull_request_review_comment', 'pull_request_review'].map((event) =>
    pullEvent(pull, event, {}, { sender: outsider }),
  );
  for (const job of [commentBy(pull, outsider), ...replies])
    expect(await outcomeOf({ ...model.env, ...job })).toBe('skipped');
  expect(model.calls).toEqual([]);
});

test("the target branch's trustedUsers may start a review", async () => {
  const pull = await strangersPullRequest({ main: { '.secondlook.yml': 'trustedUsers: [outsider]\n' } });
  expect(await outcomeOf({ ...model.env, ...commentBy(pull, outsider) })).toBe('complete');
});

test.each([
  ['a stranger', { action: 'opened', sender: outsider }, 'checks-only'],
  ['a member', { action: 'opened', sender: member }, 'complete'],
  ['an installed app', { action: 'opened', sender: app }, 'complete'],
  [
    'a reader of a private repository',
    { action: 'opened', sender: outsider, repository: { private: true } },
    'complete',
  ],
])("a pull request that %s opens between the project's own branches", async (_name, payload, outcome) => {
  const { pull } = await buggyPullRequest(github);
  expect(await outcomeOf({ ...model.env, ...pullEvent(pull, 'pull_request', {}, payload) })).toBe(outcome);
  expect(model.calls.length > 0).toBe(outcome === 'complete');
});

test("Jenkins gives a stranger's fork the checks, and a member's the model", async () => {
  const build = ({ url }) => outcomeOf({ ...model.env, CHANGE_ID: '1', CHANGE_URL: url, CHANGE_FORK: 'someone' });
  expect(await build(await strangersPullRequest())).toBe('checks-only');
  expect(model.calls).toEqual([]);
  expect(await build((await buggyPullRequest(github, { fork: true })).pull)).toBe('complete');
});

test.each([
  ['no model named', {}],
  [
    'a model named',
    { SECONDLOOK_MODEL: 'anthropic:any', SECONDLOOK_VERIFY_MODEL: 'openai:any', ANTHROPIC_API_KEY: '' },
  ],
])("with %s and no key, a fork's and Dependabot's job run the checks, and a maintainer's fails", async (_name, env) => {
  const branch = { 'broken.json': '{,}\n' };
  const fork = await strangersPullRequest({ branch });
  const forksJob = pullEvent(fork, 'pull_request', { head: FORK });
  expect(await outcomeOf({ ...env, ...github.readOnlyEnv, ...forksJob })).toBe('checks-only');
  expect(await fork.threads()).toEqual([]);

  const { pull } = await buggyPullRequest(github, { branch });
  for (const job of [pullEvent(pull, 'pull_request', {}, { sender: member }), commentBy(pull, member)])
    await expect(outcomeOf({ ...env, ...job })).rejects.toThrow('ANTHROPIC_API_KEY');
  const reply = pullEvent(pull, 'pull_request_review_comment', { user: DEPENDABOT }, { sender: member });
  expect(await outcomeOf({ ...env, ...reply })).toBe('skipped');
  expect(await pull.threads()).toEqual([]);
  const dependabotsJob = pullEvent(pull, 'pull_request', { user: DEPENDABOT }, { sender: DEPENDABOT });
  expect(await outcomeOf({ ...env, ...dependabotsJob })).toBe('checks-only');
  expect(await pull.threads()).toContainEqual(expect.objectContaining({ path: 'broken.json' }));
});
