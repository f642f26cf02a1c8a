import MarkdownIt from 'markdown-it';
import stringWidth from 'string-width';
import { expect, test } from 'vitest';
import type { Problem } from '../../src/stats/data-gaps.ts';
import { statsCsv } from '../../src/stats/formats/csv.ts';
import { statsMarkdown, statsTerminal } from '../../src/stats/formats/text.ts';
import { record, reportOf, thread, usage } from './made-up-history.ts';

const LONG_MODEL = 'bedrock:arn:aws:bedrock:eu-west-1:000000000000:application-inference-profile/reviews';
const terminal = (report, columns = 80) => statsTerminal(report, { colour: false, columns, perProject: true });
const unread = (number: number): Problem => {
  return { kind: 'pull-request', project: 'acme/shop', number, message: 'It answered 502.', isFailure: true };
};

test.each([80, 120])('long and wide names fit in %i columns, and nothing of them is lost', (columns) => {
  const project = `決済基盤/${'very-long-group/'.repeat(5)}api`;
  const busy = record({
    project,
    usage: { [LONG_MODEL]: usage(1234.5) },
    threads: [thread({ sources: [LONG_MODEL] })],
  });
  const text = terminal(reportOf([busy, record()]), columns);
  expect(text.split('\n').filter((line) => stringWidth(line) > columns)).toEqual([]);
  const names = text.split('\n').map((line) => line.trim().split('  ')[0]);
  expect(names.join('')).toContain(LONG_MODEL);
});

test('an unknown cost is a lower bound, never a total', () => {
  const report = reportOf([record(), record({ usage: { other: usage(null) } })]);
  expect(terminal(report)).toMatch(/Total .* at least \$0\.25 +at least \$0\.13 /);
  expect(statsCsv(report, 'figures')).toContain('total,cost.costUsd,\r\n');
});

test('where no merge was traced, reverts are unknown and not zero', () => {
  const report = reportOf([record({ state: 'merged', afterMerge: { isWindowOver: true, defects: [] } })]);
  expect(terminal(report)).toMatch(/Reverts +0 +unknown\n/);
  expect(statsMarkdown(report)).toContain('| Reverts | 0 | unknown |');
});

test('what could not be read is named in every format, and a failed report shows no figure', () => {
  const partial = reportOf([record()], 30, { outcome: 'partial', problems: [unread(7), unread(9)] });
  for (const text of [terminal(partial), statsMarkdown(partial)]) {
    expect(text.replace(/`/g, '')).toContain('acme/shop #7, #9 could not be read: It answered 502.');
    expect(text).toContain('Incomplete');
  }
  expect(statsCsv(partial, 'figures')).toMatch(/,outcome,partial\r\n.*problem,Pull request 7: It answered 502\./s);
  expect(statsCsv(partial, 'pull-requests')).toMatch(/^acme\/shop,9,,,,unread,+It answered 502\./m);

  const failed = { ...partial, outcome: 'failed', projects: [{ ...partial.projects[0], figures: null }] } as const;
  for (const text of [terminal(failed), statsMarkdown(failed), statsCsv(failed, 'figures')]) {
    expect(text).toMatch(/failed/i);
    expect(text).not.toMatch(/reviewed|cost/i);
  }
});

test.each([
  ['=1+1', "'=1+1"],
  ['\t @SUM(A1)', "' @SUM(A1)"],
  ['＝1+1', "'＝1+1"],
  ['a;-2+3', "a;'-2+3"],
  ['a\r\n=1+1', 'a =1+1'],
  ['0012', "'0012"],
  ['12e45', "'12e45"],
  ['1-2', "'1-2"],
  ['March 5', "'March 5"],
  ['TRUE', "'TRUE"],
  ['Say "no", 返金 2', '"Say ""no"", 返金 2"'],
])('the title %j stays text in a spreadsheet', (title, cell) => {
  const csv = statsCsv(reportOf([record({ title })], 1), 'pull-requests');
  expect(csv).toMatch(/^\ufeffproject,/);
  expect(csv).toContain(`/pulls/1,${cell},open,`);
});

test('a name stays text in Markdown and in the terminal', () => {
  const name = 'a|b <img src=x> ![i](http://x.test/i) \x1b[2J';
  const report = reportOf([record({ project: name, threads: [thread({ sources: [name] })] }), record()], 1);
  const page = new MarkdownIt({ html: true }).render(statsMarkdown(report));
  expect(page).not.toContain('<img');
  expect(page).toContain('<td>a|b &lt;img src=x&gt;');
  expect(terminal(report)).not.toContain('\x1b');
});
