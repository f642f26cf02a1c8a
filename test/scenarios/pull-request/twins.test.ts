import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sha256 } from '../../../src/core/text.ts';
import { SHARE, share, useGitLab } from '../../pull-request/gitlab-scenes.ts';
import { defects, units } from '../../pull-request/numbered-defects.ts';
import { filler, finds, followUp, lines, withMethods } from '../../pull-request/scene.ts';
import { scratchFolder } from '../../support/scratch.ts';
import { confirmAll, proposal } from '../../support/scripted-model.ts';

// One finding's end must never take another defect with it.

const gitlab = useGitLab();
const BAD = '  db.query("DELETE FROM t WHERE id=" + id);';
const GOOD = '  db.query("DELETE FROM t WHERE id=?", [id]);';
const unit = (name: string, line: string) => [`export function ${name}(id) {`, line, '}', ...filler(name)];
const injection = (startLine: number, fields = {}) =>
  proposal({
    path: 'a.js',
    quote: BAD,
    suggestion: GOOD,
    title: 'Injection',
    startLine,
    endLine: startLine,
    ...fields,
  });
const says =
  (...findings) =>
  () => ({ summary: 'A change.', findings });
const repeatsEarlier = () => ({ verdicts: confirmAll({ duplicateOf: 2 }).verdicts.slice(0, 1) });
const joinsBoth = () => ({ verdicts: confirmAll({ duplicateOf: 1 }).verdicts.slice(0, 2) });
const places = ({ findings }) =>
  findings.flatMap((it) => [it, ...it.alsoAt].map(({ path, startLine }) => `${path}:${startLine}`));

async function reviewed(after, script = {}, settings = {}) {
  const scene = await gitlab.open({ after }, settings);
  Object.assign(scene.model.script, { 'follow-up': () => followUp('still-open') }, script);
  await scene.run();
  Object.assign(scene.model.script, { find: says(), verify: () => confirmAll() });
  return scene;
}

describe('the same line twice', () => {
  test('applying one suggestion leaves the other finding open', async () => {
    const find = says(injection(2), injection(17, { title: 'Injection in purge' }));
    const scene = await reviewed({ 'a.js': lines(unit('drop', BAD), unit('purge', BAD)) }, { find });
    await scene.push({ 'a.js': lines(unit('drop', GOOD), unit('purge', BAD)) });
    expect(places(await scene.run())).toEqual(['a.js:17']);
  });

  test('new code that is written the suggested way fixes nothing', async () => {
    const guarded = (name, line) => [
      `export function ${name}(id) {`,
      '  try {',
      line,
      '  } finally {}',
      '}',
      ...filler(name),
    ];
    const scene = await reviewed({ 'a.js': lines(guarded('drop', BAD)) }, { find: says(injection(3)) });
    await scene.push({ 'a.js': lines(guarded('drop', BAD), guarded('purge', GOOD)) });
    expect(places(await scene.run())).toEqual(['a.js:3']);
  });

  test.each([
    [BAD, ['a.js:17', 'a.js:2']],
    [GOOD, ['a.js:17']],
  ])('a pasted copy is a finding of its own, while the first reads %s', async (first, expected) => {
    const scene = await reviewed({ 'a.js': lines(unit('drop', BAD)) }, { find: says(injection(2)) });
    await scene.push({ 'a.js': lines(unit('drop', first), unit('purge', BAD)) });
    scene.model.script.find = says(injection(17));
    expect(places(await scene.run())).toEqual(expected);
  });
});

describe('a verified defect that is said to repeat', () => {
  const caller = {
    path: 'use.js',
    quote: 'export const each = share(100, 0);',
    title: 'Passes zero',
    severity: 'critical',
  };
  async function pushCaller(scene) {
    await scene.push({ 'use.js': lines(caller.quote) });
    Object.assign(scene.model.script, { find: finds([caller]), verify: repeatsEarlier });
    return scene.run();
  }

  test('a near miss is open', async () => {
    const scene = await reviewed({ 'share.js': share() }, { verify: () => confirmAll({ confidence: 70 }) });
    expect(places(await pushCaller(scene))).toEqual(['use.js:1']);
  });

  test('an open finding adds its place and its severity to that one', async () => {
    const scene = await reviewed({ 'share.js': share() }, { find: finds([{ ...SHARE, severity: 'minor' }]) });
    for (const report of [await pushCaller(scene), await scene.run()]) {
      expect([report.findings[0].severity, ...places(report)]).toEqual(['critical', 'share.js:14', 'use.js:1']);
    }
    expect(await scene.comments('finding')).toHaveLength(1);
  });
});

describe('a finding with two places', () => {
  test('stays open when applying its suggestion resolves the thread', async () => {
    const scene = await reviewed({ 'a.js': units(2) }, { find: finds(defects(2)), verify: joinsBoth });
    const { id } = await scene.thread('Defect 1.');
    await scene.push({ 'a.js': await scene.pr.suggestedContent(id) });
    await scene.pr.resolve('dev', id);
    expect([(await scene.run()).findings.length, (await scene.run()).findings.length]).toEqual([1, 1]);
  });

  test('follows the second through a rename, and outlives the first', async () => {
    const second = units(1, undefined, 2) + lines(filler('more'));
    const find = finds([...defects(1), ...defects(1, 'b.js', 2)]);
    const scene = await reviewed({ 'a.js': units(1), 'b.js': second }, { find, verify: joinsBoth });
    await scene.push({ 'b.js': null, 'c.js': `// A heading.\n${second}` });
    await scene.run();
    await scene.push({ 'a.js': null });
    expect(places(await scene.run())).toContain('c.js:3');
  });
});

describe('what was declined', () => {
  const token = (seed: string) =>
    `  token: 'ghp_${sha256(seed).slice(0, 18)}${sha256(seed).slice(18, 36).toUpperCase()}',`;
  const settings = (name: string) => [`export const ${name} = {`, token(name), '};', ...filler(name)];
  async function declined(after, script = {}) {
    const scene = await reviewed(after, script);
    const [{ thread }] = await scene.comments('finding');
    await scene.pr.reply('dev', thread.id, "Won't fix.");
    expect((await scene.run()).findings).toEqual([]);
    return scene;
  }

  test.each([
    ['beside it', lines(settings('dummy'), settings('live')), ['conf.js:17']],
    ['in its place', lines(settings('dummy')).replace(token('dummy'), token('live')), ['conf.js:2']],
    ['nowhere', lines('// A heading.', settings('dummy')), []],
  ])('as a dummy token does not hide a real one %s', async (_, text, expected) => {
    const scene = await declined({ 'conf.js': lines(settings('dummy')) });
    await scene.push({ 'conf.js': text });
    expect(places(await scene.run())).toEqual(expected);
  });

  test('as minor does not hide a critical defect on its line', async () => {
    const scene = await declined(
      { 'share.js': share() },
      { find: finds([{ ...SHARE, title: 'Rounds', severity: 'minor' }]) },
    );
    await scene.push({ 'share.js': share('  count -= 1;') });
    scene.model.script.find = says(proposal({ ...SHARE, severity: 'critical' }));
    expect(places(await scene.run())).toEqual(['share.js:15']);
  });

  test('does not come back after a rename', async () => {
    const scene = await declined({ 'share.js': share() });
    await scene.push({ 'share.js': null, 'split.js': share() });
    await scene.run();
    scene.model.script.find = finds([{ ...SHARE, path: 'split.js' }]);
    expect((await scene.run({ full: true })).findings).toEqual([]);
  });
});

describe('a defect that was taken for fixed is raised again', () => {
  test('when a fix that only the checks have seen is reverted', async () => {
    const scene = await reviewed({ 'a.js': units(1) }, { find: finds(defects(1)) });
    await scene.push({ 'a.js': units(1, () => true) });
    expect((await scene.run({ settings: { model: ['none'] } })).findings).toEqual([]);
    await scene.push({ 'a.js': units(1) });
    scene.model.script.find = finds(defects(1));
    expect(places(await scene.run())).toEqual(['a.js:2']);
  });

  test('when a later push takes its guard away', async () => {
    const evidence = '  if (count === 0) return 0;';
    const scene = await reviewed({ 'share.js': share() }, { 'follow-up': () => followUp('fixed', '', { evidence }) });
    await scene.push({ 'share.js': share(evidence) });
    expect((await scene.run()).findings).toEqual([]);
    await scene.push({ 'share.js': share() });
    scene.model.script.find = says(proposal(SHARE));
    expect(places(await scene.run())).toEqual(['share.js:14']);
  });
});

test("a linter's new report is imported with no push, once, and a later one clears its finding", async () => {
  const scene = await reviewed({ 'a.js': units(1) }, { find: says() });
  const path = join(scratchFolder(), 'lint.sarif');
  const location = { physicalLocation: { artifactLocation: { uri: 'a.js' }, region: { startLine: 2 } } };
  const run = (...results) => {
    writeFileSync(path, JSON.stringify({ version: '2.1.0', runs: [{ tool: { driver: { name: 'lint' } }, results }] }));
    return scene.run({ settings: { importSarif: [path], model: ['none'] } });
  };
  const result = { ruleId: 'broken', level: 'error', message: { text: 'Broken call' }, locations: [location] };
  expect(places(await run(result))).toEqual(['a.js:2']);
  const writes = gitlab.writes();
  expect([places(await run(result)), gitlab.writes()]).toEqual([['a.js:2'], writes]);
  await scene.push({ 'a.js': units(1, () => true) });
  expect(await run()).toMatchObject({ findings: [], settled: [{ state: 'fixed' }] });
});

test("a run reads a linter's report once, so that it may come from a pipe", async () => {
  const scene = await reviewed({ 'a.js': units(1) }, { find: says() });
  const path = join(scratchFolder(), 'lint.sarif');
  const location = { physicalLocation: { artifactLocation: { uri: 'a.js' }, region: { startLine: 2 } } };
  // The lock is taken after the first read, and before threads are followed up and new code is checked.
  const wrapForge = withMethods((forge) => ({
    postComment: (...given) => {
      rmSync(path, { force: true });
      return forge.postComment(...given);
    },
  }));
  const run = (...results) => {
    writeFileSync(path, JSON.stringify({ version: '2.1.0', runs: [{ tool: { driver: { name: 'lint' } }, results }] }));
    return scene.run({ settings: { importSarif: [path], model: ['none'] }, wrapForge });
  };
  expect(places(await run({ level: 'error', message: { text: 'Broken call' }, locations: [location] }))).toEqual([
    'a.js:2',
  ]);
  await scene.push({ 'a.js': units(1, () => true) });
  expect(await run()).toMatchObject({ findings: [], settled: [{ state: 'fixed' }] });
});
