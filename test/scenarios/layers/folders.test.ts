import { expect, test } from 'vitest';
import { filler, finds, lines } from '../../pull-request/scene.ts';
import { confirmAll } from '../../support/scripted-model.ts';
import { leaks } from '../trust/harness.ts';
import { openCompany } from './harness.ts';

const CONFLICT = lines('<<<<<<< ours', 'TODO', '=======', 'b', '>>>>>>> theirs');
const sourcesByPath = ({ findings }) => findings.map(({ path, sources }) => `${path} ${sources}`).sort();

test.each(['a pull request', 'a branch', 'a patch'])(
  'in %s, lists and checks hold beneath their folder',
  async (kind) => {
    const { json, pr, clone } = await openCompany({
      before: {
        'a/.secondlook.yml': lines(
          'ignore: ["*.big"]',
          'checks: { conflict-markers: false }',
          'encodings: [{ paths: "*.ru", encoding: windows-1251 }]',
          'rules: [{ id: todo, paths: "*.txt", pattern: TODO, message: No. }]',
        ),
      },
      after: {
        'a/deep/x.txt': CONFLICT,
        'b/x.txt': CONFLICT,
        'a/x.big': lines(filler('big', 200)),
        'a/x.ru': Buffer.from('\xcf\xf0\xe8\xe2\xe5\xf2\n', 'latin1'),
      },
    });
    clone.git('diff', 'main', 'feature', `--output=${clone.path}/.git/change.patch`);
    if (kind === 'a patch') clone.git('checkout', '--quiet', 'main');
    const target = {
      'a pull request': [pr.url],
      'a branch': ['--base', 'main'],
      'a patch': ['--patch', '.git/change.patch'],
    };
    const flags = ['--max-changed-lines', '100', '--no-guide'];
    const { report, prompts, notices } = await json(['review', ...target[kind], ...flags], { cwd: clone.path });
    expect(sourcesByPath(report)).toEqual(['a/deep/x.txt rule:todo', 'b/x.txt check:conflict-markers']);
    expect(report.files).toContainEqual({ path: 'a/x.big', status: 'skipped', reason: 'ignored' });
    expect(prompts).toContain('Привет');
    expect(notices).toEqual([]);
  },
);

test("each finding is held to its own folder's thresholds, also when the review is run again", async () => {
  const folders = ['lenient', 'strict', 'severe', 'usual'];
  const quoteIn = (folder) => `export const ${folder} = 1 / 0;`;
  const { review, model, comments } = await openCompany({
    before: {
      '.secondlook.yml': 'minSeverity: info',
      'lenient/.secondlook.yml': 'minConfidence: 60',
      'strict/.secondlook.yml': 'minConfidence: 95',
      'severe/.secondlook.yml': 'minConfidence: 60\nminSeverity: major',
    },
    after: Object.fromEntries(folders.map((folder) => [`${folder}/x.js`, lines(quoteIn(folder))])),
  });
  const defects = folders.map((folder) => ({ path: `${folder}/x.js`, quote: quoteIn(folder), title: folder }));
  model.script.find = finds(defects.map((defect) => ({ ...defect, severity: 'info' })));
  model.script.verify = () => confirmAll({ confidence: 70, mustFix: false });
  const first = await review();
  expect(first.report.findings.map(({ title }) => title)).toEqual(['lenient']);
  expect(first.report.dropped.map(({ title, reason }) => `${title} ${reason}`).sort()).toEqual([
    'severe below-severity',
    'strict low-confidence',
    'usual low-confidence',
  ]);
  const again = await review('--dry-run');
  expect([again.calls, again.report.plan, (await comments('finding')).length]).toEqual([[], [], 1]);
});

test('a folder that the change leaves alone stays closed to look-ups and searches', async () => {
  const { review, model } = await openCompany({
    before: {
      'keys/.secondlook.yml': 'neverSend: ["*.js"]',
      'keys/k.js': 'export const needle = "closed one";\n',
      'broken/.secondlook.yml': 'neverSend: [',
      'broken/k.js': 'export const needle = "closed two";\n',
      'narrow/.secondlook.yml': 'context: diff',
      'narrow/k.js': 'export const needle = "closed three";\n',
      'other/.secondlook.yml': 'depth: [',
      'other/k.js': 'export const needle = "open one";\n',
    },
    after: { 'share.js': 'export const share = needle;\n' },
  });
  const reads = ['keys', 'broken', 'narrow', 'other'].map((folder) => ({ kind: 'read', path: `${folder}/k.js` }));
  model.script.find = leaks([...reads, { kind: 'search', text: 'needle' }]);
  const { prompts, notices } = await review();
  expect(prompts).toContain('open one');
  expect(prompts).not.toMatch(/closed (one|two|three)/);
  expect(notices).toContain('folder-closed: broken/');
  expect(notices.join()).not.toContain('other/');
});

test("a file is shown as far as its own folder's context allows", async () => {
  const file = (name, last) => lines(`export const ${name}Top = 1;`, filler(name, 30), `export const last = ${last};`);
  const files = (last) => ({ 'narrow/x.js': file('narrow', last), 'wide/x.js': file('wide', last) });
  const { review, model } = await openCompany({
    before: { '.secondlook.yml': 'context: diff', 'wide/.secondlook.yml': 'context: repo', ...files(1) },
    after: files(2),
  });
  model.script.find = leaks(Object.keys(files(1)).map((path) => ({ kind: 'read', path })));
  const { prompts } = await review();
  expect([prompts.includes('wideTop'), prompts.includes('narrowTop')]).toEqual([true, false]);
});

test.each([
  ['quick', ['find']],
  ['thorough', ['find', 'find', 'verify']],
])("a folder's depth of %s decides the calls", async (depth, tasks) => {
  const quote = 'export const a = 1 / 0;';
  const { review, model } = await openCompany({
    before: { 'a/.secondlook.yml': `depth: ${depth}` },
    after: { 'a/x.js': lines(quote) },
  });
  model.script.find = finds([{ path: 'a/x.js', quote, title: 'Zero' }]);
  expect((await review()).calls.map(({ task }) => task)).toEqual(tasks);
});

test('a mistake in a folder is named in the summary, the log and by doctor, and the review goes on', async () => {
  const { review, summary, command, clone } = await openCompany({
    before: { '.secondlook.yml': 'maxCost: 100', 'a/.secondlook.yml': '\nminConfidance: 1' },
    after: { 'a/x.js': 'export const a = 1;\n' },
  });
  const mistake = 'a/.secondlook.yml:2: "minConfidance" is not a setting here';
  expect(await review()).toMatchObject({ code: 0, stderr: expect.stringContaining(mistake) });
  expect(await summary()).toMatch(/Only the operator.*maxCost \(\.secondlook\.yml\).*a mistake.*a\/\.secondlook\.yml/s);
  const doctor = await command(['doctor'], { cwd: clone.path });
  expect(doctor.stdout).toContain(`✗ Settings ${mistake}`);
});
