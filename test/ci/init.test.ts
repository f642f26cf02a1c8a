import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { setUpProject } from '../../src/app/set-up-project.ts';
import { addToBitbucket } from '../../src/ci/setup/add-to-bitbucket.ts';
import { readTemplate } from '../../src/ci/setup/recipes.ts';
import { parseConfigFile } from '../../src/config/file.ts';
import { repositoryFile } from '../../src/config/schemas.ts';
import { FORGE_KINDS, type ForgeKind } from '../../src/config/settings.ts';
import { runCli } from '../support/cli.ts';
import { TestRepository } from '../support/repository.ts';
import { scratchFolder } from '../support/scratch.ts';

const GITLAB = '.gitlab-ci.yml';
const yaml = (text: string) => parseAllDocuments(text, { logLevel: 'silent' }).at(-1).toJS();

function project(files: Record<string, string | Buffer> = {}) {
  const root = scratchFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
  return {
    root,
    init: (kind: ForgeKind = 'gitlab', model = 'openai:m', answers = {}) =>
      setUpProject(root, kind, { model, language: '日本語', usualModel: 'anthropic:m', pipeline: 'other', ...answers }),
    read: (name = GITLAB) => readFileSync(join(root, name), 'utf8'),
  };
}

test.each([
  [
    'comments, anchors and !reference',
    '# ours\n.base: &base\n  script: [make]   # why\nbuild:\n  <<: *base\n  rules: !reference [.base, rules]\n',
    '.post',
  ],
  ['stages and no job', 'stages: [.pre, check, "on: merge", .post]\n', 'on: merge'],
  ['custom stages', 'stages: [lint, build, deploy]\nlint: { stage: lint, script: [make] }\n', '.post'],
  ['jobs kept out of merge requests', 'test: { script: [make], except: [merge_requests] }\n', '.post'],
  ['jobs only in merge requests', 'test: { script: [make], only: [merge_requests] }\n', '.post'],
  ['nothing but an include', 'include: { project: tools/ci, file: all.yml }\n', '.post'],
  ['a header of inputs', 'spec:\n  inputs: {}\n---\ntest: { script: [make] }\n', '.post'],
  ['stages in an included file', 'include: [stages.yml]\nbuild: { stage: compile, script: [make] }\n', '.post'],
  ['no final newline', 'build:\n  script:\n    - make', '.post'],
  ['a byte order mark and CRLF', '\uFEFFstages:\r\n  - check\r\n', 'check'],
  ['only comments', '# later\n', 'deploy'],
])('a GitLab pipeline with %s keeps every byte, and a second run changes nothing', async (_name, before, stage) => {
  const { init, read } = project({ [GITLAB]: before });
  await init();
  const after = read();
  expect(after.startsWith(before)).toBe(true);
  expect(/(?<!\r)\n/.test(after)).toBe(!before.includes('\r'));
  expect(yaml(after).secondlook).toMatchObject({
    stage,
    variables: { SECONDLOOK_MODEL: 'openai:m', SECONDLOOK_LANGUAGE: '日本語' },
  });
  expect((await init('gitlab', 'google:other')).done).toEqual([
    `Kept ${GITLAB}, which has the job`,
    'Kept .secondlook.yml',
  ]);
  expect(read()).toBe(after);
});

test.each([
  ['test: { script: [make] }', false],
  ['test: { script: [make], except: [merge_requests] }', false],
  ['test: { script: [make], rules: [{ if: $CI_COMMIT_BRANCH == "main" }] }', false],
  ['workflow: { rules: [{ if: $CI_COMMIT_BRANCH }] }\ntest: { script: [make], rules: [{ changes: [a] }] }', false],
  ['test: { script: [make], rules: [{ changes: [a] }] }', true],
  ['test: { script: [make], rules: [{ if: $CI_COMMIT_BRANCH != "main" }] }', true],
  ['.base: { only: [merge_requests] }\ntest: { script: [make], extends: .base }', true],
  ['include: [{ local: other.yml }]', true],
])('beside %j the job has a rule for merge-request pipelines: %s', async (before, expected) => {
  const { init, read } = project({ [GITLAB]: `${before}\n` });
  await init();
  const conditions = yaml(read()).secondlook.rules.map((rule) => rule.if);
  expect(conditions).toHaveLength(expected ? 2 : 1);
  expect(conditions.at(-1)).toBe('$CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS');
});

test('a comment in another encoding keeps its bytes', async () => {
  const before = Buffer.from('# \xcf\xf0\xe8\xe2\xe5\xf2\nbuild: { script: [make] }\n', 'latin1');
  const { init, root } = project({ [GITLAB]: before });
  await init();
  expect(readFileSync(join(root, GITLAB)).subarray(0, before.length)).toEqual(before);
});

test.each([
  '- if: $CI_COMMIT_BRANCH || $CI_MERGE_REQUEST_IID',
  '- { if: $CI_MERGE_REQUEST_IID, when: never }\n    - when: always',
  '- if: $CI_PIPELINE_SOURCE == "merge_request_event"',
])('under the workflow rule %s the job joins either kind of pipeline, and can start none', async (rule) => {
  const before = `workflow:\n  rules:\n    ${rule}\ntest: { script: [make] }\n`;
  const { init, read } = project({ [GITLAB]: before });
  await init();
  const { secondlook, ...rest } = yaml(read());
  expect(rest).toEqual(yaml(before));
  expect(secondlook).toMatchObject({
    stage: '.post',
    needs: [],
    inherit: { default: ['tags'] },
    rules: [
      { if: '$CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_EVENT_TYPE != "merge_train"' },
      { if: '$CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS' },
    ],
  });
});

test('the job that projects include differs from the copied one only in where the command comes from', () => {
  const [copied, included] = ['gitlab.yml', 'gitlab-include.yml'].map((name) => yaml(readTemplate(name)).secondlook);
  expect({ ...included, image: copied.image, script: copied.script }).toEqual(copied);
});

test('the component, with its defaults, is the copied job and three inputs that reach it only as variables', () => {
  const text = readFileSync('templates/review.yml', 'utf8');
  const { inputs } = parseAllDocuments(text)[0].toJS().spec;
  const { variables, script, ...job } = yaml(
    text.replace(/\$\[\[ inputs\.(\w+) \]\]/g, (_, name) => `'${inputs[name].default}'`),
  ).secondlook;
  const { INPUT_SOURCE, INPUT_MODEL, INPUT_LANGUAGE, ...shared } = variables;
  expect({ ...job, variables: shared, script: script.slice(3) }).toEqual(yaml(readTemplate('gitlab.yml')).secondlook);
  expect(yaml(text).secondlook.script.join()).not.toContain('$[[');
});

test.each(['github', 'gitea', 'azure', 'bitbucket-dc'] as const)(
  "on %s the job is given the gateway's variables of the chosen providers, and no token from a plain variable",
  async (kind) => {
    const jobFor = async (model: string) => {
      const { init, read } = project();
      return read((await init(kind, model)).done[0].replace('Wrote ', ''));
    };
    const both = await jobFor('openai:m,anthropic:m,codex');
    expect([...new Set(both.match(/(ANTHROPIC|OPENAI)_\w+/g))].sort()).toEqual([
      'ANTHROPIC_API_KEY',
      'ANTHROPIC_AUTH_TOKEN',
      'ANTHROPIC_BASE_URL',
      'ANTHROPIC_CUSTOM_HEADERS',
      'OPENAI_API_KEY',
      'OPENAI_BASE_URL',
      'OPENAI_CUSTOM_HEADERS',
    ]);
    expect(both).toContain('JIRA_TOKEN');
    expect(both.match(/^\W+OPENAI_BASE_URL/gm)).toHaveLength(1);
    expect(both).not.toMatch(/vars\.\w+_(KEY|TOKEN|HEADERS)/);
    expect(await jobFor('ollama:m')).not.toContain('ANTHROPIC');
  },
);

test.each(FORGE_KINDS)('on %s, init recommends a tarball and says how a private one is reached', async (kind) => {
  expect((await project().init(kind)).steps).toContainEqual(expect.stringMatching(/npm pack.*USER:TOKEN@/));
});

test.each([
  ['a: { tags: [docker] }\n.base: { tags: [docker] }\n.mid: { extends: .base }\nb: { extends: [.mid] }\n', ['docker']],
  ['test: { script: [make] }\ndeploy: { tags: [production] }\n', undefined],
  ['a: { tags: [linux] }\nb: { tags: [windows] }\n', undefined],
  ['default: { tags: [docker] }\na: { tags: [gpu] }\n', undefined],
  ['.base: { tags: [docker] }\na: { tags: !reference [.base, tags] }\n', undefined],
  ['a: { extends: a }\n', undefined],
])('in %j the job gets the runner tags %j', async (before, tags) => {
  const { init, read } = project({ [GITLAB]: before });
  await init();
  expect(yaml(read()).secondlook.tags).toEqual(tags);
});

test('with no .gitlab-ci.yml, Auto DevOps is turned neither off nor on', async () => {
  const [unknown, automatic, empty] = [project(), project(), project()];
  expect((await unknown.init()).steps[0]).toContain('--pipeline auto-devops');
  expect(existsSync(join(unknown.root, GITLAB))).toBe(false);
  expect(yaml(unknown.read('.gitlab/secondlook.yml')).secondlook.stage).toBe('.post');

  await automatic.init('gitlab', 'openai:m', { pipeline: 'auto-devops' });
  expect(yaml(automatic.read())).toEqual({
    include: [{ template: 'Auto-DevOps.gitlab-ci.yml' }],
    secondlook: expect.objectContaining({ stage: '.post' }),
  });

  await empty.init('gitlab', 'openai:m', { pipeline: 'none' });
  const { workflow, ...jobs } = yaml(empty.read());
  expect(jobs).toEqual({ secondlook: expect.objectContaining({ stage: 'deploy' }) });
  expect(workflow.rules[0]).toEqual({ if: '$CI_PIPELINE_SOURCE == "merge_request_event"' });
});

test('a project that includes the component gets no second job', async () => {
  const before = 'include:\n  - component: $CI_SERVER_FQDN/tools/secondlook/review@v1\n';
  const { init, read } = project({ [GITLAB]: before });
  expect((await init()).done[0]).toBe(`Kept ${GITLAB}, which has the job`);
  expect(read()).toBe(before);
});

test('a job that is there is kept, and what is unsafe in it is named', async () => {
  const job = 'secondlook:\n  stage: test\n  script:\n    - npm install --prefix . "$SECONDLOOK_SOURCE"\n';
  const { steps } = await project({ [GITLAB]: `build: { script: [make] }\n${job}` }).init();
  expect(steps.slice(0, 2)).toEqual([expect.stringContaining('.post'), expect.stringContaining('--allow-git=root')]);
  const { init } = project({ [GITLAB]: 'build: { script: [make] }\n' });
  await init();
  expect((await init()).steps[0]).toContain('For GITLAB_TOKEN');
});

test.each(FORGE_KINDS)('on %s, a model or language that nobody chose is written nowhere', async (kind) => {
  const { init, read } = project();
  const { done } = await init(kind, null, { language: null, pipeline: 'none' });
  const [job, settings] = done.map((line) => read(line.replace('Wrote ', '')));
  expect(job).not.toMatch(/^[^#\n]*SECONDLOOK_(MODEL|LANGUAGE)/m);
  expect(parseConfigFile('file', Buffer.from(settings), repositoryFile())).toEqual({});

  const chosen = project();
  const [written] = (await chosen.init(kind, 'openai:m', { pipeline: 'none' })).done;
  expect(chosen.read(written.replace('Wrote ', ''))).toMatch(
    /^[^#\n]*SECONDLOOK_MODEL(: |=)'openai:m'\n[^#\n]*SECONDLOOK_LANGUAGE(: |=)'日本語'$/m,
  );
});

test.each(['build: [', '{ build: { script: [make] } }\n'])(
  '%j cannot be added to, and nothing is written',
  async (before) => {
    const { init, read, root } = project({ [GITLAB]: before });
    await expect(init()).rejects.toThrow('Copy the job in from templates/ci/gitlab.yml');
    expect([read(), existsSync(join(root, '.secondlook.yml'))]).toEqual([before, false]);
  },
);

test.each([
  ['pipelines:\n    default:\n        - step: &build\n            script: [make]\n# end\n', ['**']],
  [
    'definitions:\n  caches:\n    m2: ~/.m2\npipelines:\n  pull-requests:\n    feature/*:\n    - step:\n        script:\n          - make\n  # tags\n  tags:\n    v*:\n      - step: { script: [ship] }',
    ['feature/*'],
  ],
  [
    'pipelines:\n  default:\n    - step: { script: [make] }\n  pull-requests:\n    fix/*:\n      - step: { script: [make] }\n',
    ['fix/*', '**'],
  ],
])(
  "Bitbucket's pull-request pipelines each get the step at their end, and no unbuilt branch gets a green one",
  (before, patterns) => {
    const { text } = addToBitbucket(before, readTemplate('bitbucket.yml'));
    const { pipelines, definitions } = yaml(text);
    expect(text.split('\n')).toEqual(expect.arrayContaining(before.split('\n')));
    expect(patterns.map((pattern) => pipelines['pull-requests'][pattern].at(-1).step.name)).toEqual(
      patterns.map(() => 'Secondlook'),
    );
    expect(Object.keys(pipelines['pull-requests'])).toEqual(patterns);
    expect(definitions.caches.secondlook).toBe('~/.cache/secondlook');
  },
);

test("on Gitea the workflow joins those that run today, with the chosen model's key", async () => {
  const { init, read } = project({ '.github/workflows/test.yml': 'on: push\n', '.secondlook.yaml': 'depth: quick\n' });
  expect((await init('gitea')).done).toEqual(['Wrote .github/workflows/secondlook.yml', 'Kept .secondlook.yaml']);
  const { env } = yaml(read('.github/workflows/secondlook.yml')).jobs.secondlook.steps.at(-1);
  expect(Object.keys(env).filter((name) => name.endsWith('_KEY'))).toEqual(['OPENAI_API_KEY']);
});

test.each([
  [[], '.gitea'],
  [['.github'], '.github'],
  [['.github', '.gitea'], '.gitea'],
  [['.gitea', '.forgejo'], '.forgejo'],
])('beside workflows in %j and empty folders, the workflow goes into %s', async (used, folder) => {
  const { init, root } = project(Object.fromEntries(used.map((name) => [`${name}/workflows/test.yml`, 'on: push\n'])));
  for (const name of ['.forgejo', '.gitea', '.github']) mkdirSync(join(root, name, 'workflows'), { recursive: true });
  expect((await init('gitea')).done[0]).toBe(`Wrote ${folder}/workflows/secondlook.yml`);
});

test("the doctor command that init gives names what only the job's file knows", async () => {
  const { steps } = await project().init('gitea', 'openai:m,command:./ask.sh --fast');
  expect(steps).toContain(
    "With GITEA_TOKEN, OPENAI_API_KEY in your shell, check everything with: secondlook doctor --model openai:m --model 'command:./ask.sh --fast'",
  );
});

test.each(["openai:a'b", 'openai:$(id)', 'opnai:m'])('the model %s is refused', async (model) => {
  await expect(project().init('github', model)).rejects.toMatchObject({ name: 'UsageError' });
});

test('the settings file is valid as written, and with its examples switched on', async () => {
  const { init, read } = project();
  await init();
  const settings = (text: string) => parseConfigFile('file', Buffer.from(text), repositoryFile());
  expect(settings(read('.secondlook.yml'))).toEqual({ language: '日本語' });
  expect(settings(read('.secondlook.yml').replace(/^# (?=\w+:| )/gm, ''))).toMatchObject({ depth: 'standard' });
});

test('init asks for what the remote does not tell, and --yes asks nothing', async () => {
  const repository = new TestRepository();
  const cwd = repository.path;
  repository.git('remote', 'add', 'origin', '../elsewhere.git');
  expect(await runCli(['init', '--yes'], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Pass --forge'),
  });
  const asked = await runCli(['init'], { cwd, input: 'GitLab\nopnai\nopenai:m\nru\nwhat\nNone\n' });
  expect(asked.stderr).toContain('Unknown model provider');
  expect(asked.stdout).toContain(`Wrote ${GITLAB}`);
  expect(asked.stdout).toMatch(/api scope[\s\S]*SECONDLOOK_SOURCE, GITLAB_TOKEN, OPENAI_API_KEY/);
  repository.git('remote', 'set-url', 'origin', 'git@github.com:a/b.git');
  expect(await runCli(['init', '--yes'], { cwd })).toMatchObject({
    code: 0,
    stderr: '',
    stdout: expect.stringContaining('.github/workflows/secondlook.yml'),
  });
});

test("init --yes leaves the operator's language and model in force, and passes on that model's key", async () => {
  const repository = new TestRepository({ 'a.js': '1;\n' });
  const config = join(scratchFolder(), 'operator.yml');
  writeFileSync(config, 'language: ja\nmodel: openai:m\n');
  const options = { cwd: repository.path, env: { SECONDLOOK_CONFIG: config } };
  await runCli(['init', '--yes', '--forge', 'github'], options);
  const workflow = yaml(readFileSync(join(repository.path, '.github/workflows/secondlook.yml'), 'utf8'));
  const variables = Object.keys(workflow.jobs.secondlook.steps.at(-1).env);
  expect(variables.filter((name) => !name.includes('JIRA'))).toEqual([
    'SECONDLOOK_SOURCE',
    'GITHUB_TOKEN',
    'OPENAI_API_KEY',
    'OPENAI_BASE_URL',
    'OPENAI_CUSTOM_HEADERS',
  ]);
  const { stdout } = await runCli(['review', '--model', 'none', '--format', 'json'], options);
  expect(JSON.parse(stdout).language).toBe('ja');
});
