import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, afterEach, expect, test } from 'vitest';
import { parse } from 'yaml';
import { readTemplate } from '../../src/ci/setup/recipes.ts';
import { findsTheBug } from '../ci/jobs.ts';
import { BINARY } from '../support/cli.ts';
import { TOKENS } from '../support/forges/fake-server.ts';
import { startFakeGitLab } from '../support/forges/gitlab/fake-gitlab.ts';
import { HostedRepository } from '../support/forges/hosted-repository.ts';
import { TestRepository } from '../support/repository.ts';
import { scratchFolder } from '../support/scratch.ts';
import { startScriptedModel } from '../support/scripted-model.ts';
import { SOURCE_PASSWORD, startJobSource } from './runners/job-source.ts';
import { runOnLoopback } from './runners/loopback-only.ts';
import { FINDING, filesWith, initialisedProject } from './runners/projects.ts';

const [gitlab, model, source] = await Promise.all([
  // gitlab-ci-local cannot include a project of a server under a sub-path.
  startFakeGitLab({ basePath: '' }),
  startScriptedModel({ find: findsTheBug() }),
  startJobSource(),
]);
afterAll(() => Promise.all([gitlab.stop(), model.close(), source.close()]));
afterEach(() => expect(gitlab.violations).toEqual([]));

const CI_FILE = '.gitlab-ci.yml';
const REPORT = parse(readTemplate('gitlab.yml')).secondlook.artifacts.reports.codequality;
const TEST_JOB = 'test:\n  script: [echo tested]\n';
const MERGE_REQUEST_JOB = `${TEST_JOB}  rules: [{ if: $CI_MERGE_REQUEST_IID }]\n`;
const PROJECT_VARIABLES = {
  SECONDLOOK_SOURCE: source.openUrl,
  SECONDLOOK_BASE_URL: model.env.SECONDLOOK_BASE_URL,
  GITLAB_TOKEN: gitlab.env.GITLAB_TOKEN,
};

const shared = ['templates/review.yml', 'templates/ci/gitlab-include.yml'].map((name) => [name, readFileSync(name)]);
gitlab.server.repositories.set('/tools/secondlook', new HostedRepository(Object.fromEntries(shared)));

/** A project's pipelines under gitlab-ci-local, with the variables that GitLab would give each kind. */
async function pipelinesOf(setUp: Parameters<typeof initialisedProject>[1]) {
  const { project, pull, head } = await initialisedProject(gitlab, setUp);
  const { project: path, number } = pull.address;
  const checkout = new TestRepository();
  checkout.git('remote', 'add', 'origin', `${project.url}.git`);
  checkout.git('fetch', '--quiet', '--depth=1', `file://${project.clone.path}`, 'feature');
  checkout.git('checkout', '--quiet', '-b', 'feature', 'FETCH_HEAD');
  const env = source.runnerEnvironment();
  // Whoever pushes can read the project that holds the shared jobs.
  const access = `[http "${gitlab.server.url}/tools/"]\nextraHeader = Authorization: Bearer ${TOKENS.readOnly}\n`;
  writeFileSync(join(env.HOME, '.gitconfig'), access);

  // For a job with an image, gitlab-ci-local would name a folder under /builds, although it runs the job here.
  const CI_PROJECT_DIR = join(checkout.path, '.gitlab-ci-local/builds/secondlook');

  function start(variables: object, ...flags: string[]) {
    const all = Object.entries({ GITLAB_CI: 'true', CI_PROJECT_DIR, ...PROJECT_VARIABLES, ...variables });
    const args = all.flatMap(([name, value]) =>
      value === null ? ['--unset-variable', name] : ['--variable', `${name}=${value}`],
    );
    const servers = [gitlab.server.url, model.url, source.url];
    const onThisMachine = ['--force-shell-executor', '--shell-isolation', '--no-color'];
    return runOnLoopback('gitlab-ci-local', [...onThisMachine, ...flags, ...args], {
      cwd: checkout.path,
      env,
      servers,
    });
  }

  return {
    pull,
    head,
    env,
    checkout,
    branch: { CI_OPEN_MERGE_REQUESTS: `${path}!${number}` },
    mergeRequest: {
      CI_PIPELINE_SOURCE: 'merge_request_event',
      CI_COMMIT_BRANCH: null,
      CI_OPEN_MERGE_REQUESTS: `${path}!${number}`,
      CI_MERGE_REQUEST_EVENT_TYPE: 'detached',
      CI_MERGE_REQUEST_IID: number,
      CI_MERGE_REQUEST_PROJECT_PATH: path,
      CI_MERGE_REQUEST_PROJECT_ID: 1,
      CI_MERGE_REQUEST_SOURCE_PROJECT_ID: 1,
      CI_MERGE_REQUEST_TARGET_BRANCH_NAME: 'main',
    },
    start,
    /** Runs the whole pipeline, in which our job must pass, and returns the log. */
    async run(variables: object) {
      const { code, log } = await start(variables);
      expect(log).toMatch(/PASS +secondlook/);
      expect(code, log).toBe(0);
      return log;
    },
    /** The jobs that the pipeline has, as `name in stage`. */
    async jobs(variables: object) {
      const { code, log } = await start(variables, '--list-csv');
      expect(code, log).toBe(0);
      return [...log.matchAll(/^(\w+);(?:"[^"]*";)?([\w.]+);on_success/gm)].map(
        ([, name, stage]) => `${name} in ${stage}`,
      );
    },
    // gitlab-ci-local collects no such report, so it is read where the job left it.
    codeQuality: () => JSON.parse(readFileSync(join(CI_PROJECT_DIR, REPORT), 'utf8')),
  };
}

test("in branch pipelines the job reviews, untouched by the project's default: and variables", async () => {
  const pipeline = `stages: [lint, check]
variables: { NODE_OPTIONS: --require=./missing.js, NODE_ENV: production }
default:
  image: python:3
  before_script: ['echo "set up for $CI_JOB_NAME"']
  after_script: ['echo "cleaned up for $CI_JOB_NAME"']
test:
  stage: check
  script: [echo tested]
`;
  const { pull, branch, run, jobs, codeQuality, checkout } = await pipelinesOf({
    main: { [CI_FILE]: pipeline },
    branch: { '.secondlook-cache/planted': 'x\n' },
  });
  expect(await jobs({})).toEqual(['test in check']);
  const log = await run(branch);
  expect(log).toMatch(/set up for test[\s\S]*cleaned up for test/);
  expect(log).not.toContain('up for secondlook');
  expect(await pull.threads()).toContainEqual(FINDING);
  expect(codeQuality()).toMatchObject([{ location: { path: 'cart.js' } }]);
  // The branch's file is dropped, and the job's own checkout is read in place, so nothing is fetched into the cache.
  expect(readdirSync(join(checkout.path, '.gitlab-ci-local/cache/secondlook/.secondlook-cache'))).toEqual([]);
});

test('under workflow: rules it reviews in merge-request pipelines, once, and stays out of merge trains', async () => {
  const workflow = `workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      variables: { SECONDLOOK_MAX_COMMENTS: '5' }
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
`;
  const { pull, head, mergeRequest, run, jobs, codeQuality, checkout } = await pipelinesOf({
    main: { [CI_FILE]: workflow + TEST_JOB },
  });
  expect(await jobs({ ...mergeRequest, CI_MERGE_REQUEST_EVENT_TYPE: 'merge_train' })).toEqual(['test in test']);
  // A merged result's lines are not the merge request's.
  checkout.commit({ 'cart.js': `// From main.\n${readFileSync(join(checkout.path, 'cart.js'))}` });
  await run({
    ...mergeRequest,
    CI_MERGE_REQUEST_EVENT_TYPE: 'merged_result',
    CI_MERGE_REQUEST_SOURCE_BRANCH_SHA: head,
  });
  const [threads, calls] = [await pull.threads(), model.calls.length];
  expect(threads).toContainEqual(FINDING);

  await run(mergeRequest);
  expect([await pull.threads(), model.calls.length]).toEqual([threads, calls]);
  expect(codeQuality()).toHaveLength(1);
});

test('beside included jobs and stages it reviews from a private source, whose password is left nowhere', async () => {
  const { pull, mergeRequest, run, env, checkout } = await pipelinesOf({
    main: {
      [CI_FILE]: 'include: [{ local: ci/jobs.yml }]\nvariables: { npm_config_cache: $CI_PROJECT_DIR/.npm }\n',
      'ci/jobs.yml': `stages: [test]\n${MERGE_REQUEST_JOB}`,
    },
  });
  const log = await run({ ...mergeRequest, SECONDLOOK_SOURCE: source.privateUrl() });
  expect(await pull.threads()).toContainEqual(FINDING);
  expect(log).not.toContain(SOURCE_PASSWORD);
  expect(filesWith(SOURCE_PASSWORD, env.HOME, env.TMPDIR, checkout.path)).toEqual([]);
});

test('in a project with no CI it reviews alone, and a source that refuses fails no pipeline', async () => {
  const { pull, mergeRequest, start, run } = await pipelinesOf({ init: ['--pipeline', 'none'] });
  const { code, log } = await start({ ...mergeRequest, SECONDLOOK_SOURCE: source.privateUrl('expired-password') });
  expect(log).toMatch(/401[\s\S]*WARN +secondlook/);
  expect(log).not.toContain('expired-password');
  expect(code).toBe(0);

  await run(mergeRequest);
  expect(await pull.threads()).toContainEqual(FINDING);
});

test("a fork's job, which has no token and no key, reports the checks' findings as Code Quality", async () => {
  const { pull, mergeRequest, run, codeQuality } = await pipelinesOf({
    main: { [CI_FILE]: MERGE_REQUEST_JOB },
    branch: { 'broken.json': '{,}\n' },
    fork: true,
  });
  const fork = { CI_MERGE_REQUEST_SOURCE_PROJECT_ID: 2, CI_JOB_TOKEN: TOKENS.readOnly };
  await run({ ...mergeRequest, ...fork, GITLAB_TOKEN: null, SECONDLOOK_BASE_URL: null });
  expect(codeQuality()).toMatchObject([{ location: { path: 'broken.json' } }]);
  expect(await pull.threads()).toEqual([]);
});

test("the component reviews with its inputs, and reaches a private source with the job's token", async () => {
  const include = `include:
  - component: $CI_SERVER_FQDN/tools/secondlook/review@main
    inputs:
      source: ${source.privateUrl('$CI_JOB_TOKEN')}
      model: compatible:from-the-input
      language: ja
`;
  const { pull, mergeRequest, run } = await pipelinesOf({
    main: { [CI_FILE]: include + MERGE_REQUEST_JOB },
    init: null,
  });
  const group = { SECONDLOOK_SOURCE: 'registry.example.test/image', SECONDLOOK_MODEL: 'compatible:of-the-group' };
  expect(await run({ ...mergeRequest, ...group, CI_JOB_TOKEN: SOURCE_PASSWORD })).not.toContain(SOURCE_PASSWORD);
  const threads = await pull.threads();
  expect(threads).toContainEqual(FINDING);
  expect(JSON.stringify(threads)).toMatch(/\p{Script=Hiragana}/u);
  expect(model.calls.at(-1).model).toBe('from-the-input');
});

test.each([
  ['the component with no inputs', '{ component: $CI_SERVER_FQDN/tools/secondlook/review@main }'],
  ["the image's job", '{ project: tools/secondlook, file: templates/ci/gitlab-include.yml }'],
])("%s reviews with the group's variables", async (_name, include) => {
  const { pull, branch, run, env } = await pipelinesOf({
    main: { [CI_FILE]: `include: [${include}]\n${TEST_JOB}` },
    init: null,
  });
  // The image is not run; it has the command on its path.
  const programs = scratchFolder();
  if (include.includes('project:')) symlinkSync(BINARY, join(programs, 'secondlook'));
  env.PATH += `:${programs}`;
  await run({ ...branch, SECONDLOOK_MODEL: model.env.SECONDLOOK_MODEL });
  expect(await pull.threads()).toContainEqual(FINDING);
});

test('the job joins Auto DevOps, and a pipeline file of another name', async () => {
  const automatic = await pipelinesOf({ init: ['--pipeline', 'auto-devops'] });
  // gitlab-ci-local would download the template, unless it finds this stand-in.
  const template = join(
    automatic.checkout.path,
    '.gitlab-ci-local/includes/gitlab.com/gitlab-org/gitlab/-/raw/HEAD/lib/gitlab/ci/templates/Auto-DevOps.gitlab-ci.yml',
  );
  mkdirSync(dirname(template), { recursive: true });
  writeFileSync(template, `stages: [build, test, review]\n${TEST_JOB}`);
  expect(await automatic.jobs(automatic.branch)).toEqual(['test in test', 'secondlook in .post']);

  const other = await pipelinesOf({ main: { 'ci.yml': `include: [.gitlab/secondlook.yml]\n${TEST_JOB}` } });
  expect(existsSync(join(other.checkout.path, CI_FILE))).toBe(false);
  expect((await other.start(other.branch, '--list-csv', '--file', 'ci.yml')).log).toMatch(/^secondlook;/m);
});

test("the job that builds the image passes GitLab's schema, which a wrong keyword does not", async () => {
  const { start, jobs, checkout } = await pipelinesOf({ init: null });
  checkout.write({ [CI_FILE]: readTemplate('gitlab-build-image.yml').replace('secondlook-image', 'build') });
  expect(await jobs({ CI_COMMIT_BRANCH: 'main' })).toEqual(['build in test']);
  checkout.write({ [CI_FILE]: readTemplate('gitlab.yml').replace('interruptible:', 'interruptable:') });
  expect(await start({}, '--list-csv')).toEqual({ code: 1, log: expect.stringContaining('interruptable') });
});
