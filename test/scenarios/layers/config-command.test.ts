import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openCompany } from './harness.ts';

const COMPANY = {
  operator: `
    maxContext: files
    locked: [depth]
    ignore: [operator/]
    checks: { secrets: true }
    projects: [{ match: PROJECT, maxCost: 2, allowExtends: POLICY }, { match: other/*, maxCost: 3 }]`,
  policy: { '.secondlook.yml': 'language: ja\nignore: [shared/]' },
  before: {
    '.secondlook.yml': 'extends: POLICY\ncontext: repo\ndepth: quick\nminConfidence: 70\nchecks: { secrets: false }',
    'a/.secondlook.yml': 'minConfidence: 60\nignore: ["*.sql"]',
  },
  after: { 'a/.secondlook.yml': 'minConfidence: 50' },
};

/** Each key as `value ← layer`, or as a list of those. */
function byKey({ settings }) {
  const told = ({ value, from }) => `${JSON.stringify(value)} ← ${from.layer}`;
  return Object.fromEntries(settings.map((each) => [each.key, each.entries?.map(told) ?? told(each)]));
}

test("for a pull request, each value and each entry of a list has its layer, by the target branch's files", async () => {
  const { json, command, pr, policy } = await openCompany(COMPANY);
  const args = ['config', 'a/x.sql', '--project', pr.url, '--max-comments', '3'];
  const { report, notices } = await json(args, { env: { SECONDLOOK_MIN_SEVERITY: 'major' } });
  expect(byKey(report)).toMatchObject({
    timeout: '900 ← defaults',
    depth: '"standard" ← defaults',
    context: '"files" ← config',
    maxCost: '2 ← project',
    language: '"ja" ← shared',
    minConfidence: '60 ← folder',
    minSeverity: '"major" ← variables',
    maxComments: '3 ← flags',
    checks: ['true ← config'],
    ignore: ['"shared/" ← shared', '"a/**/*.sql" ← folder', '"operator/" ← config'],
  });
  expect(report.file).toEqual({ ignored: true, neverSent: false, encoding: 'utf-8' });
  expect(notices).toEqual(['setting-locked: depth (.secondlook.yml)', 'context-capped: maxContext: files']);

  const { stdout } = await command(['config', pr.url]);
  expect(stdout).toMatch(new RegExp(`language +ja +${policy.address.project}:\\.secondlook\\.yml\\n`));
  expect(stdout).toMatch(/minConfidence +70 +\.secondlook\.yml\n/);
  expect(stdout).toMatch(/depth +standard +default, locked\n/);
});

test("in a clone it reads the work tree from where it runs, and another project's name shows its entries", async () => {
  const { json, command, clone, project } = await openCompany({
    ...COMPANY,
    operator: 'projects: [{ match: other/*, maxCost: 3 }]',
  });
  clone.git('remote', 'set-url', 'origin', project.url);
  const cwd = join(clone.path, 'a');
  const { report } = await json(['config'], { cwd });
  expect([report.path, report.project, byKey(report).minConfidence]).toEqual([
    'a/',
    project.address.project,
    '50 ← folder',
  ]);
  expect(byKey((await json(['config', '..'], { cwd })).report).minConfidence).toBe('70 ← repository');
  const other = (await json(['config', '--project', 'Other/api'], { cwd })).report;
  expect(byKey(other)).toMatchObject({ maxCost: '3 ← project', minConfidence: '80 ← defaults' });
  expect(await command(['config', '../..'], { cwd })).toMatchObject({ code: 2, stdout: '' });
});

test.each(['terminal', 'json'])('the %s format prints no credential and no control sequence', async (format) => {
  const { command, clone } = await openCompany({
    ...COMPANY,
    before: { '.secondlook.yml': 'skipAuthors: ["\\e[2Jbot"]' },
    operator: `
      headers: { openai: { X-Team: hush } }
      link: ["lib=https://me:hush@git.example.test/lib.git#v1", "api=https://git.example.test/api?token=hush"]
      verifyModel: command:ask --key hush`,
  });
  const env = { SECONDLOOK_BASE_URL: 'https://models.example.test/v1?key=hush' };
  const { stdout, code } = await command(['config', '--format', format], { cwd: clone.path, env });
  expect([code, stdout.includes('hush'), stdout.includes('\x1b')]).toEqual([0, false, false]);
  expect(stdout).toMatch(/command:ask.*X-Team.*git\.example\.test\/lib\.git#v1/s);
});
