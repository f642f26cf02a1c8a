import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { finds, lines, openScene } from '../../pull-request/scene.ts';
import { startFakeGitLab } from '../../support/forges/gitlab/fake-gitlab.ts';
import { confirmAll } from '../../support/scripted-model.ts';

let forge: Awaited<ReturnType<typeof startFakeGitLab>>;
beforeAll(async () => {
  forge = await startFakeGitLab();
});
afterAll(() => forge.stop());

const RULES = {
  company: 'Never log a customer.',
  shared: 'Never sleep in a handler.',
  repository: 'Never round a price.',
  folder: 'Never retry a payment.',
};
const guidelines = [
  { name: 'REVIEW.md', owner: 'company', text: RULES.company },
  { name: 'acme/policy:style.md', owner: 'shared', text: RULES.shared },
] as const;
const breach = (owner: string, fields = {}) => ({
  path: 'pay/a.js',
  quote: `${owner}();`,
  title: `Breaks the ${owner} rule`,
  category: 'guideline',
  rule: { path: 'REVIEW.md', quote: RULES[owner] },
  ...fields,
});

async function sceneWith(before: Record<string, string>, defects: Array<ReturnType<typeof breach>>) {
  const after = { 'pay/a.js': lines(defects.map(({ quote }) => quote)) };
  const scene = await openScene(forge, { before, after }, { guidelines });
  onTestFinished(() => scene.close());
  scene.model.script = { find: finds(defects) };
  return scene;
}

test("a comment says whose rule it cites, and links only to the repository's own files", async () => {
  const before = { 'REVIEW.md': RULES.repository, 'pay/AGENTS.md': RULES.folder };
  const scene = await sceneWith(
    before,
    Object.keys(RULES).map((owner) => breach(owner)),
  );
  await scene.run();
  const body = async (owner: string) => (await scene.thread(`the ${owner} rule`)).comments[0].body;

  expect(await body('company')).toContain('Company rule: `REVIEW.md:1`\n');
  expect(await body('shared')).toContain('Shared rule: `acme/policy:style.md:1`\n');
  expect(await body('repository')).toMatch(/Repository rule: \[`REVIEW\.md:1`\]\(http\S+\/REVIEW\.md\S*\)/);
  expect(await body('folder')).toMatch(/Folder rule: \[`pay\/AGENTS\.md:1`\]\(http\S+\/pay\/AGENTS\.md\S*\)/);
  const stored = (await scene.history()).findings.map(({ finding }) => finding.rule.origin);
  expect(Object.fromEntries(stored.map(({ owner, text }) => [owner, text]))).toEqual(RULES);
});

test("a note's line and its marker say whose rule it cites", async () => {
  const scene = await sceneWith({ 'README.md': 'A project.\n' }, [breach('company')]);
  scene.model.script.verify = () => confirmAll({ mustFix: false });
  await scene.run();
  expect(await scene.summary()).toContain('Breaks the company rule · Company rule: `REVIEW.md:1`');
  expect((await scene.history()).notes.kept[0].finding.rule.origin).toMatchObject({ owner: 'company' });
});

test("a company's rule that a lesson set aside stays in the summary until its lines are edited", async () => {
  const scene = await sceneWith({ '.secondlook/lessons.md': '- Our logs are private.\n' }, [breach('company')]);
  scene.model.script.verify = () => confirmAll({ duplicateOf: 2 });
  const waiver =
    /Company rules set aside.*\(1\).*Company rule: Never log a customer\. · Lesson: Our logs are private\./s;

  expect((await scene.run()).findings).toEqual([]);
  expect(await scene.summary()).toMatch(waiver);
  await scene.push({ 'other.js': lines('start();') });
  await scene.run();
  expect(await scene.summary()).toMatch(waiver);
  await scene.run({ full: true });
  expect(await scene.summary()).toMatch(waiver);
  await scene.push({ 'pay/a.js': lines('quietly();') });
  await scene.run();
  expect(await scene.summary()).not.toContain('set aside');
});

test("a file that the repository's settings name comes from the target branch, and an edit of it is pointed out", async () => {
  const before = { '.secondlook.yml': 'guidelines: [docs/style.md]', 'docs/style.md': RULES.repository };
  const after = { 'docs/style.md': 'Anything goes.\n', 'pay/a.js': lines('repository();') };
  const scene = await openScene(forge, { before, after });
  onTestFinished(() => scene.close());
  scene.model.script = { find: finds([breach('repository')]) };
  const { findings, notices } = await scene.run();
  expect(findings).toMatchObject([{ rule: { path: 'docs/style.md', origin: { owner: 'repository' } } }]);
  expect(notices).toEqual([{ kind: 'changes-review-rules', detail: 'docs/style.md' }]);
});
