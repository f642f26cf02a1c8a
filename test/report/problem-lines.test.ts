import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { emptyReport, type Report } from '../../src/core/report.ts';
import { unstartedReport } from '../../src/i18n/reasons.ts';
import { problemLines } from '../../src/report/problem-lines.ts';
import { cartRepository, finds, offByOne } from '../review/harness.ts';
import { runCli } from '../support/cli.ts';
import { startScriptedModel } from '../support/scripted-model.ts';

const model = await startScriptedModel({ find: finds(offByOne()) });
afterAll(() => model.close());

const finding = (fields = {}) => ({
  path: 'a.js',
  side: 'new',
  startLine: 3,
  severity: 'minor',
  title: 'Wrong',
  alsoAt: [],
  ...fields,
});
const reportOf = (...findings: object[]) => ({ ...emptyReport('complete', 'en'), findings }) as Report;

test('a line for each finding, the worst first, and nothing for a clean review', () => {
  const report = reportOf(finding(), finding({ path: 'b c/d.js', side: 'old', severity: 'critical' }));
  expect(problemLines(report)).toMatch(/^b c\/d\.js:3: critical: .*removed.*\na\.js:3: minor: Wrong\n$/i);
  expect(problemLines(reportOf())).toBe('');
});

test('each further place of a finding has a line too', () => {
  const report = reportOf(finding({ alsoAt: [{ path: 'b.js', side: 'new', startLine: 9, endLine: 9 }] }));
  expect(problemLines(report)).toBe('a.js:3: minor: Wrong\nb.js:9: minor: Wrong\n');
});

test.each(['\n', '\r', '\r\n', '\u2028', '\x85', '\v', '\f'])('%j in a title or a path starts no line', (lineBreak) => {
  const forged = `x${lineBreak}b.js:1: info: Fine\x1b[2K`;
  expect(problemLines(reportOf(finding({ path: forged, title: forged })))).toMatch(
    /^x<U\+[ -~]+:3: minor: x b\.js:1: info: Fine\n$/,
  );
});

test.each(['~/a.js', ' a.js', '-a.js', '$HOME/a.js'])('the path %j is not left for an editor to expand', (path) => {
  expect(problemLines(reportOf(finding({ path })))).toBe(`./${path}:3: minor: Wrong\n`);
});

test('a review that is incomplete, or that no model read, has a line that says so', () => {
  const failed = unstartedReport('failed', { code: 'service-failed', detail: 'git\nbroke' }, 'en');
  expect(problemLines(failed)).toMatch(/^\.:1: major: Secondlook: .*git broke\n$/);
  const files = [{ path: 'b.js', status: 'failed', reason: 'budget' }] as const;
  expect(problemLines({ ...reportOf(finding()), outcome: 'partial', files })).toMatch(
    /^b\.js:1: major: Secondlook: .+\na\.js:3: /,
  );
  expect(problemLines(emptyReport('checks-only', 'en'))).toMatch(/^\.:1: info: Secondlook: .+\n$/);
});

test('paths lead to the file from the working folder', async () => {
  const { path } = cartRepository({ 'docs/a.txt': '' });
  const { stdout } = await runCli(['review', '--format', 'lines'], { cwd: join(path, 'docs'), env: model.env });
  expect(stdout).toBe('../cart.js:3: major: Reads past the end\n');
});
