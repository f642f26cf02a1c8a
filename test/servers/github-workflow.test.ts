import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, expect, test } from 'vitest';
import { parse } from 'yaml';
import { findsTheBug } from '../ci/jobs.ts';
import { startFakeJira } from '../support/fake-jira.ts';
import { pullJson } from '../support/forges/github/entities.ts';
import { startFakeGitHub } from '../support/forges/github/fake-github.ts';
import { ACCOUNTS } from '../support/forges/github/state.ts';
import { listen } from '../support/http-server.ts';
import { TestRepository } from '../support/repository.ts';
import { startScriptedModel } from '../support/scripted-model.ts';
import { type ActionsJob, actRunner } from './runners/act.ts';
import { SOURCE_PASSWORD, startJobSource } from './runners/job-source.ts';
import { FINDING, filesWith, initialisedProject } from './runners/projects.ts';

const ANSWER = 'The last index is one less than the length.';
const gatewayRequests = [];
const [github, model, source, jira, gateway] = await Promise.all([
  startFakeGitHub(),
  startScriptedModel({
    find: findsTheBug(),
    'follow-up': () => ({ reasoning: 'Asked.', outcome: 'answered', reply: ANSWER }),
  }),
  startJobSource(),
  startFakeJira('cloud'),
  listen((request, response) => {
    gatewayRequests.push(request.headers);
    response.writeHead(401).end();
  }),
]);
afterAll(() => Promise.all([github.stop(), model.close(), source.close(), jira.close(), gateway.close()]));
afterEach(() => expect(github.violations).toEqual([]));

const { dev, member, outsider, app } = ACCOUNTS;
const WORKFLOW = '.github/workflows/secondlook.yml';
const act = actRunner(source.runnerEnvironment, [model.url, source.url, jira.url, gateway.url]);
const MODEL_SECRET = { SECONDLOOK_BASE_URL: model.env.SECONDLOOK_BASE_URL };

async function workflowOf(setUp: Parameters<typeof initialisedProject>[1] = {}) {
  const { project, pull } = await initialisedProject(github, setUp);
  const { address, state } = pull;
  if (setUp.fork) state.author = outsider;
  const path = join(project.clone.path, WORKFLOW);
  // act ignores `permissions` and `types`, so they are applied here.
  const { on, permissions } = parse(readFileSync(path, 'utf8'));
  const token = `workflow-token-${project.state.id}-0123456789`;
  const { 'pull-requests': pullRequests, contents } = permissions;
  const lacks = (['issues', 'checks', 'statuses'] as const).filter((name) => !permissions[name]);
  github.instance.grants.set(token, { account: ACCOUNTS.actions, pullRequests, contents, lacks });

  function run(event: string, payload, job: Partial<ActionsJob> = {}) {
    expect(on[event].types).toContain(payload.action);
    const repository = { full_name: address.project, default_branch: 'main', private: project.state.isPrivate };
    return act(path, address, {
      event,
      payload: { repository, ...payload },
      vars: { SECONDLOOK_SOURCE: source.openUrl },
      ...job,
      secrets: { GITHUB_TOKEN: token, ...(job.secrets ?? MODEL_SECRET) },
    });
  }

  return {
    project,
    pull,
    run,
    pullEvent: (action: string, sender = state.author, job: Partial<ActionsJob> = {}) =>
      run('pull_request', { action, sender, number: address.number, pull_request: pullJson(state) }, job),
    commentEvent: (user: object, author_association: string, issue: object = { pull_request: {} }) =>
      run('issue_comment', {
        action: 'created',
        sender: user,
        issue: { number: address.number, ...issue },
        comment: { user, author_association },
      }),
  };
}

function expectReviewStep({ code, log }, result: 'Success' | 'Failure' = 'Success') {
  expect(log).toContain(`${result} - Main Review`);
  expect(code, log).toBe(0);
}

test('a new pull request is reviewed from a private source, and a reply in its thread is answered', async () => {
  const { pull, pullEvent, run } = await workflowOf();
  const secrets = { ...MODEL_SECRET, SECONDLOOK_SOURCE: source.privateUrl() };
  const job = await pullEvent('opened', dev, { secrets, vars: {} });
  expectReviewStep(job);
  expect(await pull.threads()).toContainEqual(FINDING);
  expect(job.log).not.toContain(SOURCE_PASSWORD);
  expect(filesWith(SOURCE_PASSWORD, ...job.folders)).toEqual([]);

  await pull.reply('member', (await pull.threads()).find(({ path }) => path).id, 'Why is that?');
  const comment = { user: member, author_association: 'COLLABORATOR' };
  const reply = { action: 'created', sender: member, comment, pull_request: pullJson(pull.state) };
  expectReviewStep(await run('pull_request_review_comment', reply));
  expect(JSON.stringify(await pull.threads())).toContain(ANSWER);
});

test('in a private repository, taking a label off starts a review that reads the tickets and the failed checks', async () => {
  const { project, pull, pullEvent } = await workflowOf({ main: { '.secondlook.yml': 'skipLabels: [hold]\n' } });
  await project.setPublic(false);
  const { reference } = await project.createIssue({ title: 'Show the last item' });
  jira.issues['SHOP-7'] = { summary: 'Sort the cart' };
  await pull.edit({ description: `Closes ${reference} and SHOP-7` });
  await pull.reportCheck({ name: 'a-status', state: 'failed' });
  project.state.checkRuns.push({ id: 1, sha: pull.state.head, name: 'a-check-run', conclusion: 'failure' });
  const job = await pullEvent('unlabeled', member, {
    vars: { SECONDLOOK_SOURCE: source.openUrl, SECONDLOOK_JIRA_URL: jira.url, SECONDLOOK_JIRA_PROJECTS: 'SHOP' },
    secrets: { ...MODEL_SECRET, ...jira.env },
  });
  expectReviewStep(job);
  expect(await pull.threads()).toContainEqual(FINDING);
  const { prompt } = model.calls.findLast(({ task }) => task === 'find');
  for (const text of ['Show the last item', 'Sort the cart', 'a-status', 'a-check-run']) expect(prompt).toContain(text);
});

test("on a fork's pull request, no comment but a member's starts a job, and that one reviews", async () => {
  const { pull, commentEvent } = await workflowOf({ fork: true });
  await pull.comment('outsider', '/secondlook review');
  for (const job of [
    await commentEvent(outsider, 'NONE'),
    await commentEvent(app, 'MEMBER'),
    await commentEvent(member, 'MEMBER', {}),
  ])
    expect(job).toMatchObject({ code: 0, started: false });

  await pull.comment('member', '/secondlook review');
  const job = await commentEvent(member, 'MEMBER');
  expect(job.started).toBe(true);
  expectReviewStep(job);
  expect(await pull.threads()).toContainEqual(FINDING);
});

test("a fork's own job passes with no source, and with a public one annotates what the checks find", async () => {
  const { pull, pullEvent } = await workflowOf({ fork: true, branch: { 'broken.json': '{,}\n' } });
  const secrets = { GITHUB_TOKEN: github.readOnlyEnv.GITHUB_TOKEN };
  const withheld = await pullEvent('opened', outsider, { secrets, vars: {} });
  expectReviewStep(withheld, 'Failure');
  expect(withheld.log).toContain('SECONDLOOK_SOURCE: unset or withheld');

  const job = await pullEvent('synchronize', outsider, { secrets });
  expectReviewStep(job);
  expect(job.log).toContain('::warning file=broken.json');
  expect(await pull.threads()).toEqual([]);
});

test("Dependabot's job, which has no secrets, posts what the checks find", async () => {
  const { pull, pullEvent } = await workflowOf({ branch: { 'broken.json': '{,}\n' } });
  pull.state.author = { id: 49699333, login: 'dependabot[bot]', type: 'Bot' };
  expectReviewStep(await pullEvent('opened', pull.state.author, { secrets: {} }));
  expect(await pull.threads()).toContainEqual(expect.objectContaining({ path: 'broken.json' }));
});

test("an app's label on a stranger's pull request calls no model", async () => {
  const { pull, pullEvent } = await workflowOf();
  pull.state.author = outsider;
  const calls = model.calls.length;
  const job = await pullEvent('labeled', app);
  expectReviewStep(job);
  expect(job.log).toContain('Only the checks run');
  expect(model.calls.length).toBe(calls);
});

test('a gateway gets its token and headers, and its refusal fails no job', async () => {
  const { pullEvent } = await workflowOf({ init: ['--model', 'anthropic:alias'] });
  const job = await pullEvent('opened', dev, {
    vars: { SECONDLOOK_SOURCE: source.openUrl, ANTHROPIC_BASE_URL: gateway.url },
    secrets: { ANTHROPIC_AUTH_TOKEN: 'token-of-the-gateway', ANTHROPIC_CUSTOM_HEADERS: 'X-Team: checkout' },
  });
  expectReviewStep(job, 'Failure');
  expect(gatewayRequests[0]).toMatchObject({ authorization: 'Bearer token-of-the-gateway', 'x-team': 'checkout' });
});

test("what a cloud's sign-in step exports reaches the review, although the secret of that name is unset", async () => {
  const { pullEvent } = await workflowOf({ init: ['--model', 'vertex:claude-sonnet-5-5'] });
  const exported = 'GOOGLE_CLOUD_PROJECT=shop GOOGLE_APPLICATION_CREDENTIALS=/no/such/file';
  const steps = [{ run: `printf '%s\\n' ${exported} >> "$GITHUB_ENV"`, shell: 'bash' }];
  const signIn = new TestRepository({ 'action.yml': JSON.stringify({ runs: { using: 'composite', steps } }) });
  const job = await pullEvent('opened', dev, { secrets: {}, actions: { 'actions/cache@v5': signIn.path } });
  expect(job.log).toContain('GOOGLE_APPLICATION_CREDENTIALS names no file');
});

test('the action reviews with its inputs', async () => {
  const workflow = `on: { pull_request: { types: [opened] } }
permissions: { contents: read, pull-requests: write, issues: read, checks: read, statuses: read }
jobs:
  secondlook:
    runs-on: ubuntu-latest
    steps:
      - uses: acme/secondlook@v1
        with: { source: '\${{ vars.SECONDLOOK_SOURCE }}', model: 'compatible:from-the-input' }
        env: { SECONDLOOK_BASE_URL: '\${{ secrets.SECONDLOOK_BASE_URL }}' }
`;
  const { pull, pullEvent } = await workflowOf({ main: { [WORKFLOW]: workflow }, init: null });
  const action = new TestRepository({ 'action.yml': readFileSync('action.yml') });
  expectReviewStep(await pullEvent('opened', dev, { actions: { 'acme/secondlook@v1': action.path } }));
  expect(await pull.threads()).toContainEqual(FINDING);
  expect(model.calls.at(-1).model).toBe('from-the-input');
});
