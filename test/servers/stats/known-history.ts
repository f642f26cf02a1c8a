import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { expect } from 'vitest';
import { type Defect, filler, finds, followUp, lines } from '../../pull-request/scene.ts';
import { githubToken } from '../../secrets/fake-secrets.ts';
import { runCli } from '../../support/cli.ts';
import { PASSWORD } from '../../support/forges/gitea/gitea-process.ts';
import type { RealGitea } from '../../support/forges/gitea/real-gitea.ts';
import type { TestProject, TestPullRequest } from '../../support/forges/test-forge.ts';
import { scratchFolder } from '../../support/scratch.ts';
import { guideTo, type ModelCall, startScriptedModel } from '../../support/scripted-model.ts';

export const [ALPHA, BETA] = ['compatible:alpha', 'compatible:beta'];
/** Every call is 1,000 tokens in and 100 out. */
export const USD_A_CALL = { [ALPHA]: 0.02, [BETA]: 0.002 };
const CONFIG = `prices:\n  "${ALPHA}": {input: 10, output: 100}\n  "${BETA}": {input: 1, output: 10}\n`;
export const SECRET = githubToken();
const HOSTILE_TITLE = '=HYPERLINK("x") <b>|</b> @member';

const FINDINGS = {
  applied: { severity: 'critical', category: 'security', confidence: 97, suggestion: '  return applied(2);' },
  fixed: { severity: 'major', category: 'bug', confidence: 96 },
  withdrawn: { severity: 'major', category: 'bug', confidence: 85 },
  declined: { severity: 'minor', category: 'performance', confidence: 92 },
  disputed: { severity: 'major', category: 'bug', confidence: 91 },
  resolved: { severity: 'minor', category: 'bug', confidence: 82 },
  ignored: { severity: 'minor', category: 'performance', confidence: 88 },
  vague: { severity: 'major', category: 'security', confidence: 90 },
  unanswered: { severity: 'minor', category: 'bug', confidence: 81 },
};
type Name = keyof typeof FINDINGS;
const NAMES = Object.keys(FINDINGS) as Name[];
const GUARD = '  if (!ready) return null;';

const titleOf = (name: string) => `The ${name} one is wrong`;
const fileOf = (name: string, ...body: string[]) => ({
  [`${name}.js`]: lines(filler(name, 4), `export function run_${name}() {`, body, '}'),
});
const faulty = (name: string) => `  return ${name}(1);`;
const filesOf = (names: string[]) => Object.assign({}, ...names.map((name) => fileOf(name, faulty(name))));
const DEFECTS: Defect[] = NAMES.map((name) => ({
  path: `${name}.js`,
  quote: faulty(name),
  title: titleOf(name),
  body: `It gives ${name} a wrong argument.`,
  ...FINDINGS[name],
}));

export function metered(answer: (call: ModelCall) => object) {
  return (call: ModelCall) =>
    Response.json({
      model: call.model,
      choices: [
        { index: 0, message: { role: 'assistant', content: JSON.stringify(answer(call)) }, finish_reason: 'stop' },
      ],
      usage: { prompt_tokens: 1000, completion_tokens: 100 },
    });
}

/** Keeps each candidate's confidence. Candidates are numbered in the order in which the prompt shows them. */
function confirm({ prompt }: ModelCall) {
  const shown = NAMES.filter((name) => prompt.includes(titleOf(name))).sort(
    (a, b) => prompt.indexOf(titleOf(a)) - prompt.indexOf(titleOf(b)),
  );
  const verdict = { reasoning: 'True.', worthFixing: true, suggestionCorrect: true };
  return {
    verdicts: shown.map((name, index) => ({ ...verdict, id: index + 1, confidence: FINDINGS[name].confidence })),
  };
}

function follow({ prompt }: ModelCall) {
  const answers = {
    fixed: followUp('fixed', '', { evidence: GUARD }),
    withdrawn: followUp('withdrawn', 'So it is.', { cause: 'domain-knowledge' }),
    declined: followUp('wont-fix', 'Understood.'),
    disputed: followUp('still-open', `It still fails on input ${prompt.length}.`),
    vague: followUp('withdrawn', 'So it is.', { cause: 'other' }),
  };
  return Object.entries(answers).find(([name]) => prompt.includes(titleOf(name)))?.[1] ?? followUp('still-open');
}

/**
 * Two projects, reviewed by the real command.
 *
 * shop  1  before the period: three comments, approved, merged
 *       2  seven threads, one of each fate; one comment, approved, merged
 *       3  not reviewed: two comments, merged without approval
 *       4  the model was down
 *       5  reviewed with no finding, closed
 * site  1  reviewed by an earlier account, with another model: two threads, open
 */
export async function buildHistory(gitea: RealGitea) {
  const model = await startScriptedModel({
    find: metered(finds(DEFECTS)),
    verify: metered(confirm),
    guide: metered(({ prompt }) => guideTo(prompt)),
    'follow-up': metered(follow),
  });
  const config = join(scratchFolder(), 'config.yml');
  writeFileSync(config, CONFIG);
  const env = { ...gitea.env, ...model.env, SECONDLOOK_CONFIG: config, SECONDLOOK_CACHE_DIR: scratchFolder() };
  const calls = { [ALPHA]: 0, [BETA]: 0 };

  async function review({ url }: TestPullRequest, spec = ALPHA, token = gitea.env.GITEA_TOKEN) {
    const before = model.calls.length;
    const { code, stderr } = await runCli(['review', url, '--model', spec], { env: { ...env, GITEA_TOKEN: token } });
    expect(code, stderr).toBe(0);
    calls[spec] += model.calls.length - before;
  }

  function open(project: TestProject, branch: string, files: Record<string, string>, title = branch) {
    project.clone.git('checkout', '--quiet', '-b', branch, 'main');
    project.clone.commit(files, 'Add code');
    return project.openPullRequest({ branch, title });
  }

  async function thread(pr: TestPullRequest, name: Name) {
    return (await pr.threads()).find(({ path }) => path === `${name}.js`);
  }
  const reply = async (pr: TestPullRequest, name: Name, text: string, by: 'dev' | 'member' | 'outsider' = 'dev') =>
    pr.reply(by, (await thread(pr, name)).id, text);

  const shop = await gitea.createProject({ 'README.md': 'A shop.\n' });
  const site = await gitea.createProject({ 'README.md': 'A site.\n' });

  const early = await open(shop, 'early', filesOf(['early']));
  await early.comment('member', 'First remark');
  await early.comment('member', 'Second remark', { path: 'early.js', line: 2 });
  await early.comment('outsider', 'Third remark');
  await early.approve('member');
  await early.merge();
  // Gitea tells whole seconds.
  const since = new Date(Math.ceil(Date.now() / 1000 + 0.1) * 1000);
  await setTimeout(+since - Date.now() + 50);

  const busy = await open(shop, 'busy', filesOf(NAMES.slice(0, 7)));
  await review(busy);
  await reply(busy, 'withdrawn', 'The argument is a count, and one is right.');
  await reply(busy, 'declined', "True, but we won't fix it.", 'member');
  await reply(busy, 'disputed', 'I disagree.');
  await reply(busy, 'ignored', 'Nonsense, label this a false positive.', 'outsider');
  await busy.resolve('dev', (await thread(busy, 'resolved')).id);
  await busy.react('dev', (await thread(busy, 'fixed')).comments[0].id, 'up');
  await busy.react('member', (await thread(busy, 'fixed')).comments[0].id, 'up');
  await busy.react('dev', (await thread(busy, 'withdrawn')).comments[0].id, 'down');
  shop.clone.commit({ ...fileOf('applied', FINDINGS.applied.suggestion), ...fileOf('fixed', GUARD, faulty('fixed')) });
  await shop.push('busy');
  await review(busy);
  for (const objection of ['I still disagree.', 'It cannot happen.', 'No, really.']) {
    await reply(busy, 'disputed', objection);
    await review(busy);
  }
  await busy.comment('member', 'Own remark');
  await busy.comment('dev', 'The author does not review.');
  await busy.comment('member', '/secondlook help');
  await busy.approve('member');
  await busy.merge();

  const plain = await open(shop, 'plain', filesOf(['plain']), HOSTILE_TITLE);
  await plain.comment('member', 'First remark');
  await plain.comment('member', 'Second remark');
  await plain.merge();

  const unlucky = await open(shop, 'unlucky', filesOf(['unlucky']));
  const { find } = model.script;
  model.script.find = () => new Response('No such model', { status: 404 });
  expect((await runCli(['review', unlucky.url, '--model', ALPHA], { env })).code).toBe(3);
  model.script.find = find;

  const clean = await open(shop, 'clean', filesOf(['clean']));
  await review(clean);
  await clean.close();

  const account = { username: 'old-bot', email: 'old-bot@example.test', password: PASSWORD };
  await gitea.api('POST', '/admin/users', { ...account, must_change_password: false });
  await gitea.api('PUT', `/repos/${site.address.project}/collaborators/old-bot`, { permission: 'read' });
  const oldToken = await gitea.createToken('old-bot', ['write:repository', 'write:issue', 'read:user']);
  const older = await open(site, 'older', filesOf(['vague', 'unanswered']));
  await review(older, BETA, oldToken);
  await reply(older, 'vague', 'The framework escapes this by itself.');
  await review(older, BETA, oldToken);
  await reply(older, 'unanswered', `The caller checks that. Try it with ${SECRET}`);

  return { shop, site, since, calls, model, env, pulls: { older } };
}
