import { execFile } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, inject, test } from 'vitest';
import { parse } from 'yaml';
import { readTemplate } from '../../src/ci/setup/recipes.ts';
import { actionsJob, azureJob, bitbucketJob, buggyPullRequest, findsTheBug, gitlabJob } from '../ci/jobs.ts';
import { startFakeAzure } from '../support/forges/azure/fake-azure.ts';
import { startFakeBitbucket } from '../support/forges/bitbucket/fake-bitbucket.ts';
import { startFakeDataCenter } from '../support/forges/bitbucket-dc/fake-data-center.ts';
import { startFakeGitHub } from '../support/forges/github/fake-github.ts';
import { startFakeGitLab } from '../support/forges/gitlab/fake-gitlab.ts';
import type { TestForge } from '../support/forges/test-forge.ts';
import { startGitServer } from '../support/git-http.ts';
import { listen } from '../support/http-server.ts';
import { TestRepository } from '../support/repository.ts';
import { cleanEnvironment, scratchFolder } from '../support/scratch.ts';
import { startScriptedModel } from '../support/scripted-model.ts';
import { testTools } from './test-tools.ts';

const exec = promisify(execFile);
const [gitlab, github, azure, bitbucket, dataCenter, model] = await Promise.all([
  startFakeGitLab(),
  startFakeGitHub(),
  startFakeAzure(),
  startFakeBitbucket(),
  startFakeDataCenter(),
  startScriptedModel({ find: findsTheBug() }),
]);
afterAll(() =>
  Promise.all([gitlab.stop(), github.stop(), azure.stop(), bitbucket.stop(), dataCenter.stop(), model.close()]),
);

const template = (name: string) => parse(readTemplate(name));
const action = parse(readFileSync('action.yml', 'utf8'));
const { SECONDLOOK_BASE_URL, SECONDLOOK_MODEL } = model.env;
const tools = testTools();
/** Jobs run under npm 12, which refuses git and tarball URLs and install scripts unless they are allowed. */
const PATH = `${tools}/npm/node_modules/.bin:${tools}/node/bin:${process.env.PATH}`;
const tarball = join(scratchFolder(), 'secondlook.tgz');
const fileServer = await listen((_request, response) => response.end(readFileSync(tarball)));
const source = `${fileServer.url}/secondlook.tgz`;
afterAll(() => fileServer.close());

beforeAll(async () => {
  // The test run has built dist/ already, and `npm pack` would rebuild it under the other tests.
  const { files } = JSON.parse(readFileSync('package.json', 'utf8'));
  await exec('tar', ['czf', tarball, '--transform=s,^,package/,', 'package.json', ...files]);
});

/** A pull request whose branch would break any npm that read its `.npmrc`, and has files where GitLab's cache goes. */
async function hostileCheckout(forge: TestForge) {
  const branch = { '.npmrc': 'dry-run=true\n', '.secondlook-cache/planted': 'x\n' };
  const { project, pull } = await buggyPullRequest(forge, { branch });
  const config = join(scratchFolder(), 'operator.yml');
  writeFileSync(config, `model: ${SECONDLOOK_MODEL}\nbaseUrl: ${SECONDLOOK_BASE_URL}\n`);
  return {
    pull,
    path: project.clone.path,
    async run(script: string, env: object, shell = 'bash') {
      const own = {
        PATH,
        SECONDLOOK_SOURCE: source,
        SECONDLOOK_CONFIG: config,
        XDG_CACHE_HOME: scratchFolder(),
        TMPDIR: scratchFolder(),
      };
      const { stdout, stderr } = await exec(shell, ['-e', '-c', script], {
        cwd: project.clone.path,
        env: { ...inject('installEnvironment'), ...own, ...env },
      });
      expect(await pull.threads()).toContainEqual(expect.objectContaining({ path: 'cart.js', line: 2 }));
      return stdout + stderr;
    },
  };
}

/** Fills a step's `env` as the CI system would; what is not set is empty in Actions, and stays as written on Azure. */
function expand(env: Record<string, string>, values: Record<string, string>) {
  const fill = (text: string) =>
    text.replace(/\$\{\{ (\S+).*\}\}|\$\((.+?)\)/, (macro, a, b) => values[a ?? b] ?? (a ? '' : macro));
  return Object.fromEntries(Object.entries(env).map(([name, value]) => [name, fill(value)]));
}

const pullEvent = ({ address }) => actionsJob(address, 'pull_request', { pull_request: { number: address.number } });

// Only root can give a folder away.
test.runIf(process.getuid() === 0)('gitlab.yml reviews a checkout that another user cloned', async () => {
  const { pull, path, run } = await hostileCheckout(gitlab);
  await exec('chown', ['-R', 'nobody', path]);
  await expect(exec('git', ['status'], { cwd: path, env: cleanEnvironment() })).rejects.toThrow('dubious ownership');
  const job = template('gitlab.yml').secondlook;
  await run(['set -o pipefail', ...job.script].join('\n'), {
    ...gitlabJob(pull.address, { CI_PROJECT_DIR: path }),
    ...job.variables,
    GITLAB_TOKEN: gitlab.env.GITLAB_TOKEN,
  });
  expect(existsSync(join(path, job.cache.paths[0], 'planted'))).toBe(false);
});

test.for([
  ['a git URL under npm 12', true, PATH],
  ["a tarball under this machine's npm", false, process.env.PATH],
] as const)(
  'github.yml installs %s, and reviews with the token of the workflow',
  async ([, isGit, PATH], { onTestFinished }) => {
    // The last commit, which is what a user's copy has.
    const gitServer = await startGitServer({ secondlook: process.cwd() });
    onTestFinished(() => gitServer.close());
    const { pull, run } = await hostileCheckout(github);
    const step = template('github.yml').jobs.secondlook.steps.at(-1);
    const values = {
      'secrets.SECONDLOOK_SOURCE': isGit ? `git+${gitServer.url}/secondlook.git` : source,
      'github.token': github.actionsEnv.GITHUB_TOKEN,
    };
    await run(step.run, { ...pullEvent(pull), ...expand(step.env, values), PATH });
  },
);

test("the jobs' npm is one that refuses a tarball's URL by default", async () => {
  const options = { cwd: scratchFolder(), env: { ...inject('installEnvironment'), PATH } };
  await expect(exec('npm', ['install', '--prefix', '.', source], options)).rejects.toThrow('EALLOWREMOTE');
});

test("the image's optional install step leaves a Claude Code that starts", async () => {
  const prefix = scratchFolder();
  const [, step] = /^ +(set -e; [\s\S]*?)\n\n/m.exec(readFileSync('Dockerfile', 'utf8'));
  const env = { ...inject('installEnvironment'), PATH, npm_config_prefix: prefix, AGENT_CLIS: 'claude-code' };
  await exec('sh', ['-c', step.replaceAll('/tmp/', `${prefix}/`)], { cwd: prefix, env });
  const { stdout } = await exec(join(prefix, 'bin/claude'), ['--version'], { env: { PATH, HOME: prefix } });
  expect(stdout).toMatch(/^\d+\.\d+\.\d+/);
});

test('no input of the action is part of a script', () => {
  expect(action.runs.steps.map((step) => step.run).join()).not.toContain('{{');
});

test('azure.yml reviews, and takes a macro that was left as written for an unset variable', async () => {
  const { pull, run } = await hostileCheckout(azure);
  const step = template('azure.yml').steps.at(-1);
  const values = {
    SECONDLOOK_SOURCE: source,
    'Pipeline.Workspace': scratchFolder(),
    'System.AccessToken': azure.pipelineEnv.SYSTEM_ACCESSTOKEN,
  };
  const env = expand({ ...step.env, SECONDLOOK_MODEL: '$(SECONDLOOK_MODEL)' }, values);
  await run(step.bash, { ...azureJob(pull.address), ...env });
  await expect(run(step.bash, expand(step.env, {}))).rejects.toThrow(/SECONDLOOK_SOURCE: unset or withheld/);
});

test("bitbucket.yml reviews with the repository's access token", async () => {
  const { pull, path, run } = await hostileCheckout(bitbucket);
  const [{ step }] = template('bitbucket.yml').pipelines['pull-requests']['**'];
  const { BITBUCKET_TOKEN } = bitbucket.accessTokenEnv;
  await run(step.script.join('\n'), { ...bitbucketJob(pull.address, path), BITBUCKET_TOKEN });
  expect(bitbucket.violations).toEqual([]);
});

test("the Jenkinsfile reviews on Bitbucket Data Center, and does not print the source's password", async () => {
  const { pull, run } = await hostileCheckout(dataCenter);
  const [, script] = /sh '''([\s\S]*?)\n *'''/.exec(readTemplate('Jenkinsfile'));
  const { BITBUCKET_TOKEN } = dataCenter.accessTokenEnv;
  const SECONDLOOK_SOURCE = source.replace('//', '//reader:only-for-the-tarball@');
  const env = { CHANGE_ID: '1', CHANGE_URL: `${pull.url}/overview`, BITBUCKET_TOKEN, SECONDLOOK_SOURCE };
  // Jenkins runs a script with `sh -xe`.
  expect(await run(`set -x\n${script}`, env, 'sh')).not.toContain('only-for-the-tarball');
  expect(dataCenter.violations).toEqual([]);
});

test('actionlint passes the workflows and a use of the action, and knows its inputs', async () => {
  const use = (input: string) =>
    `on: pull_request\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps:\n      - uses: ./\n        with: { ${input}: x }\n`;
  const repository = new TestRepository({
    'action.yml': readFileSync('action.yml'),
    '.github/workflows/github.yml': readTemplate('github.yml'),
    '.github/workflows/gitea.yml': readTemplate('gitea.yml'),
    '.github/workflows/use.yml': use('model'),
  });
  await exec('actionlint', [], { cwd: repository.path });
  repository.write({ '.github/workflows/use.yml': use('modle') });
  await expect(exec('actionlint', [], { cwd: repository.path })).rejects.toMatchObject({
    stdout: expect.stringContaining('"modle" is not defined'),
  });
});

test('the image pins the agent CLIs that the tests run', () => {
  const pins = (file: string) => readFileSync(file, 'utf8').match(/@(?:anthropic-ai|openai)\/[\w-]+@[\d.]+/g);
  expect(pins('Dockerfile')).toHaveLength(2);
  expect(pins('Dockerfile')).toEqual(pins('scripts/install-test-tools.sh'));
});
