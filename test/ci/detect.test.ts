import { expect, test } from 'vitest';
import { detectJob } from '../../src/ci/detect-job.ts';
import { locateInJob } from '../../src/ci/locate-in-job.ts';
import { actionsPage } from '../../src/ci/systems/actions.ts';
import { azurePage } from '../../src/ci/systems/azure-pipelines.ts';
import type { Finding } from '../../src/core/finding.ts';
import { review } from '../../src/index.ts';
import { runCli } from '../support/cli.ts';
import { repositoryWithChange } from '../support/repository.ts';
import { cleanEnvironment } from '../support/scratch.ts';
import { AFTER, actionsJob, azureJob, BEFORE, gitlabJob } from './jobs.ts';

const GITLAB = { baseUrl: 'https://git.example.test/gitlab', project: 'a/b/c', number: 7 };
const GITHUB = { baseUrl: 'https://github.com', project: 'acme/shop', number: 7 };
const AZURE = { baseUrl: 'https://tfs.example.test/tfs/Main', project: 'Dev Project/shop', number: 7 };
const NOTHING = { kind: null, baseUrl: null };
const branchPipeline = (open: string) => gitlabJob(GITLAB, { CI_MERGE_REQUEST_IID: '', CI_OPEN_MERGE_REQUESTS: open });
const subject = async (env) => (await detectJob(env)).subject();
const azureOnGitHub = {
  ...azureJob(AZURE),
  BUILD_REPOSITORY_PROVIDER: 'GitHub',
  BUILD_REPOSITORY_URI: 'https://github.com/acme/shop',
  SYSTEM_PULLREQUEST_PULLREQUESTID: '123456789',
  SYSTEM_PULLREQUEST_PULLREQUESTNUMBER: '7',
};
const jenkins = { CHANGE_ID: '7', CHANGE_URL: 'https://github.com/acme/shop/pull/7' };

test.each([
  ['a GitLab merge-request pipeline under a sub-path', () => gitlabJob(GITLAB), { kind: 'gitlab', ...GITLAB }],
  ['a GitLab branch pipeline', () => branchPipeline('a/b/c!7'), { kind: 'gitlab', ...GITLAB }],
  [
    'pull_request_target',
    () => actionsJob(GITHUB, 'pull_request_target', { pull_request: { number: 7 } }),
    { kind: 'github', ...GITHUB },
  ],
  [
    'a comment',
    () => actionsJob(GITHUB, 'issue_comment', { issue: { number: 7, pull_request: {} } }),
    { kind: 'github', ...GITHUB },
  ],
  [
    'Gitea Actions',
    () => ({ ...actionsJob(GITHUB, 'issue_comment', { issue: { number: 7 }, is_pull: true }), GITEA_ACTIONS: 'true' }),
    { kind: 'gitea', ...GITHUB },
  ],
  ['Azure DevOps Server with a space in a name', () => azureJob(AZURE), { kind: 'azure', ...AZURE }],
  ['Azure Pipelines building a GitHub repository', () => azureOnGitHub, { kind: 'github', ...GITHUB }],
  [
    'Bitbucket Pipelines',
    () => ({ BITBUCKET_PIPELINE_UUID: '{1}', BITBUCKET_REPO_FULL_NAME: 'acme/shop', BITBUCKET_PR_ID: '7' }),
    { ...GITHUB, kind: 'bitbucket', baseUrl: 'https://bitbucket.org' },
  ],
  ['Jenkins', () => jenkins, jenkins.CHANGE_URL],
])('finds the pull request of %s', async (name, env, address) => {
  const isComment = name === 'a comment' || name === 'Gitea Actions';
  const outsider = isComment ? expect.objectContaining({ isRestricted: false, isForComment: true }) : null;
  expect(await subject(env())).toEqual({ address, outsider });
});

test("a fork's merged-results pipeline names the parent's merge request and its real head", async () => {
  const env = gitlabJob(GITLAB, {
    CI_PROJECT_PATH: 'someone/c',
    CI_MERGE_REQUEST_SOURCE_PROJECT_ID: '2',
    CI_COMMIT_SHA: 'a'.repeat(40),
    CI_MERGE_REQUEST_SOURCE_BRANCH_SHA: 'b'.repeat(40),
  });
  expect(await subject(env)).toMatchObject({
    address: GITLAB,
    outsider: { change: { pullRequest: { head: 'b'.repeat(40) } } },
  });
});

test.each(['labeled', 'unlabeled', 'label_updated'])(
  "when an app's %s event starts the job, the pull request's author must be one who may spend",
  async (action) => {
    const sender = { id: 1, login: 'labeler[bot]', type: 'Bot' };
    const by = (user: object) =>
      subject(actionsJob(GITHUB, 'pull_request', { action, sender, pull_request: { number: 7, user } }));
    expect(await by({ id: 2, login: 'outsider' })).toMatchObject({ outsider: { starter: { user: { id: '2' } } } });
    expect(await by(sender)).toMatchObject({ outsider: null });
  },
);

test('a job that is about no pull request reviews its branch or is skipped with the reason', async () => {
  expect(await detectJob({ CI: 'true' })).toBeNull();
  expect(await subject(branchPipeline(''))).toBeNull();
  expect(await subject(actionsJob(GITHUB, 'push', {}))).toBeNull();
  expect(await subject(actionsJob(GITHUB, 'issue_comment', { issue: { number: 7, pull_request: null } }))).toEqual({
    skip: { code: 'no-pull-request', event: 'issue_comment', isIssue: true },
  });
  expect(await subject(actionsJob(GITHUB, 'merge_group', {}))).toEqual({
    skip: { code: 'no-pull-request', event: 'merge_group', isIssue: false },
  });
});

test('a job that cannot be understood says which variable is at fault', async () => {
  await expect(subject(branchPipeline('a/b/c!7,a/b/c!8'))).rejects.toThrow('several merge requests (a/b/c!7, a/b/c!8)');
  await expect(subject(actionsJob(GITHUB, 'pull_request', '{'))).rejects.toThrow('GITHUB_EVENT_PATH');
  await expect(subject(actionsJob(GITHUB, 'pull_request', { pull_request: { number: '7' } }))).rejects.toThrow(
    'pull_request.number',
  );
  await expect(subject(gitlabJob(GITLAB, { CI_MERGE_REQUEST_IID: '$IID' }))).rejects.toThrow('CI_MERGE_REQUEST_IID');
});

test("a typed URL on the job's server gets the sub-path from the job", async () => {
  const address = await locateInJob(
    `${GITLAB.baseUrl}/a/b/c/-/merge_requests/7`,
    NOTHING,
    await detectJob(gitlabJob(GITLAB)),
  );
  expect(address).toEqual({ kind: 'gitlab', ...GITLAB });
});

test.each([
  ['GitLab CI', gitlabJob(GITLAB)],
  ['Azure Pipelines on GitHub', azureOnGitHub],
  ['Jenkins', jenkins],
])('in %s a URL on another server needs --forge-url', async (_name, env) => {
  const [job, baseUrl] = [await detectJob(env), 'https://github.com.example.test'];
  await expect(locateInJob(`${baseUrl}/a/b/pull/1`, NOTHING, job)).rejects.toThrow('pass --forge-url');
  expect(await locateInJob(`${baseUrl}/a/b/pull/1`, { kind: null, baseUrl }, job)).toMatchObject({
    kind: 'github',
    baseUrl,
  });
});

test("the job's own pull request is refused when the token is for another server", async () => {
  const configured = { kind: null, baseUrl: 'https://other.example.test' };
  await expect(locateInJob({ kind: 'gitlab', ...GITLAB }, configured, null)).rejects.toThrow('Correct --forge-url');
});

test('in Bitbucket Pipelines, which names no server, --forge-url does', async () => {
  const given = { kind: 'bitbucket', baseUrl: 'https://bitbucket.org', project: 'acme/shop', number: 7 } as const;
  const baseUrl = 'https://gateway.example.test';
  expect(await locateInJob(given, { kind: null, baseUrl }, null)).toEqual({ ...given, baseUrl });
});

test('a variable that Azure Pipelines left as $(NAME) is unset, for the command and the library', async () => {
  const cwd = repositoryWithChange(BEFORE, AFTER).path;
  const reviewWith = (env: Record<string, string>) => review({ cwd, model: 'none', env: cleanEnvironment(env) });
  const env = { SECONDLOOK_CONFIG: '$(SECONDLOOK_CONFIG)', SECONDLOOK_JIRA_URL: '$(SECONDLOOK_JIRA_URL)' };
  expect(await runCli(['review', '--model', 'none'], { cwd, env })).toMatchObject({ code: 0 });
  const renamed = { SECONDLOOK_DEPTH: '$(review.depth)' };
  expect(await reviewWith({ ...renamed, TF_BUILD: 'True' })).toMatchObject({ outcome: 'checks-only' });
  await expect(reviewWith(renamed)).rejects.toThrow('SECONDLOOK_DEPTH');
});

test('text in an annotation stays text', () => {
  const finding = {
    path: 'a,b;c].js',
    side: 'new',
    startLine: 2,
    endLine: 3,
    severity: 'major',
    title: 'x::y',
    body: '5%0A\r\n::error::no ##vso[a]',
  } as Finding;
  expect(actionsPage({}).annotate(finding)).toBe(
    '::warning file=a%2Cb;c].js,line=2,endLine=3,title=x%3A%3Ay (major)::5%250A%0A: :error::no ## vso[a]',
  );
  expect(azurePage({}).annotate(finding)).toBe(
    '##vso[task.logissue type=warning;sourcepath=a,b%3Bc%5D.js;linenumber=2;]x::y (major)%0A5%AZP250A%0A: :error::no ## vso[a]',
  );
});
