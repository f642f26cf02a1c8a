import { createRequire } from 'node:module';
import Ajv from 'ajv';
import addFormats from 'ajv-formats';
import { expect, test } from 'vitest';
import { REPORT_FORMATS } from '../../src/cli/options.ts';
import { formatReport } from '../../src/report/format-report.ts';
import { finding, nodes, report } from './samples.ts';

const PLAIN = { colour: false, columns: 80 };
const parsed = async (fields, format) => JSON.parse(await formatReport(report(fields), format, PLAIN));
const FAILED = {
  outcome: 'failed',
  reason: 'HTTP 503',
  files: [{ path: 'a.js', status: 'failed', reason: 'model-error' }],
};
const ACTIVE = '\x1b]0;x\x07 \x9b2J \u202e ##vso[task.complete] ###[error]x\n::error::x\r::add-mask::y';

// The schema is draft 4, which differs from Ajv's default only in these two keywords as far as it uses them.
const { $schema, id, ...schema } = createRequire(import.meta.url)(
  '@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json',
);
const validateSarif = addFormats(new Ajv({ strict: false, unicodeRegExp: false, code: { optimize: false } })).compile(
  schema,
);

test.each(REPORT_FORMATS)('%s carries nothing that a terminal or a CI runner would act on', async (format) => {
  const fields = {
    title: ACTIVE,
    body: ACTIVE,
    quote: ACTIVE,
    suggestion: `${ACTIVE}!`,
    path: ACTIVE,
    sources: [ACTIVE],
  };
  const plan = [{ action: 'post', path: ACTIVE, body: ACTIVE }];
  const hostile = report({ ...FAILED, reason: ACTIVE, summary: ACTIVE, findings: [finding(fields)], plan });
  const text = await formatReport(hostile, format, PLAIN);
  expect(text).not.toMatch(/[^\P{Cc}\n\t]|\u202e|##vso\[|##\[|^\s*::/mu);
  expect(text.endsWith('\n')).toBe(true);
});

test('JSON parses back to the very report', async () => {
  const fields = { findings: [finding({ body: `${ACTIVE} 日本語 \\##[x]` })] };
  expect(await parsed(fields, 'json')).toEqual(report(fields));
});

test('SARIF follows the schema, with encoded paths, fingerprints and fixes', async () => {
  const place = { path: 'b.js', side: 'new', startLine: 1, endLine: 1 };
  const findings = [
    finding({ path: 'src/é #1%.js', alsoAt: [place, place], body: 'Calls handlers[0](event).' }),
    finding({ id: 'f2', category: 'security', severity: 'minor', suggestion: '' }),
    finding({ id: 'f3', side: 'old', severity: 'info' }),
  ];
  const log = await parsed({ findings, notices: [{ kind: 'partial-search', detail: '' }] }, 'sarif');
  validateSarif(log);
  expect(validateSarif.errors).toBeNull();
  expect(validateSarif({ ...log, runs: [{ ...log.runs[0], results: [{ level: 'fatal' }] }] })).toBe(false);

  const { results, invocations, tool } = log.runs[0];
  expect(invocations[0].executionSuccessful).toBe(true);
  expect(
    results.map((it) => [tool.driver.rules[it.ruleIndex].id, it.level, it.partialFingerprints['secondlook/v1']]),
  ).toEqual([
    ['bug', 'error', 'f1'],
    ['security', 'warning', 'f2'],
    ['bug', 'note', 'f3'],
  ]);
  expect(results[0].locations[0].physicalLocation.artifactLocation.uri).toBe('src/%C3%A9%20%231%25.js');
  expect(results[0].message.text).toContain('handlers\\[0\\](event)');
  expect(results.map(({ fixes }) => fixes?.[0].artifactChanges[0].replacements[0])).toEqual([
    { deletedRegion: { startLine: 12, endLine: 13 }, insertedContent: { text: finding().suggestion } },
    { deletedRegion: { startLine: 12, startColumn: 1, endLine: 14, endColumn: 1 } },
    undefined,
  ]);
});

test.each(['failed', 'partial'])('a %s run is unsuccessful in SARIF and an issue in Code Quality', async (outcome) => {
  const log = await parsed({ ...FAILED, outcome }, 'sarif');
  expect(validateSarif(log)).toBe(true);
  expect(log.runs[0].invocations[0].executionSuccessful).toBe(false);
  expect(log.runs[0].invocations[0].toolExecutionNotifications[0].message.text).toContain('HTTP 503');
  expect(await parsed({ ...FAILED, outcome }, 'codequality')).toMatchObject([
    {
      check_name: 'secondlook/incomplete-review',
      description: expect.stringContaining('HTTP 503'),
      location: { path: 'a.js' },
    },
  ]);
});

test('Code Quality lists findings from earlier runs too, and is empty after a clean review', async () => {
  expect(await parsed({ findings: [finding({ status: 'open' })] }, 'codequality')).toEqual([
    {
      description: 'The last item is never counted',
      check_name: 'secondlook/bug',
      fingerprint: 'f1',
      severity: 'major',
      location: { path: 'src/cart.js', lines: { begin: 12, end: 13 } },
    },
  ]);
  expect(await parsed({}, 'codequality')).toEqual([]);
});

test('Markdown shows each finding whole, and a planned comment as it would be sent', async () => {
  const plan = [{ action: 'post', path: 'a.js', line: 3, body: '```suggestion\nx\n```' }];
  const text = await formatReport(report({ findings: [finding()], plan }), 'markdown', PLAIN);
  expect(text).toContain('The loop stops one short');
  expect(text).toContain('**Post a comment** `a.js:3`');
  expect(nodes(text, 'code').at(-1).value).toBe(plan[0].body);
});
