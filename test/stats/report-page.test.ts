import { expect, test } from 'vitest';
import { statsPage } from '../../src/stats/formats/html-page.ts';
import type { StatsReport } from '../../src/stats/report.ts';
import { record, reportOf, thread, usage } from './made-up-history.ts';

async function textOf(report: StatsReport) {
  const body = (await statsPage(report)).split('<body>')[1];
  const entities = { '&#39;': "'", '&lt;': '<', '&gt;': '>' };
  return body
    .replace(/<[^>]+>/g, ' ')
    .replace(/&#?\w+;/g, (entity) => entities[entity] ?? entity)
    .replace(/\s+/g, ' ');
}

const threads = [
  thread(),
  thread(),
  thread({ fate: 'withdrawn', cause: 'domain-knowledge' }),
  thread({ fate: 'open' }),
];

test('each rate has its sample and interval, and what was not counted is marked', async () => {
  const text = await textOf(reportOf([record({ threads })]));
  expect(text).toContain('Acted on 50% 2 of 4 threads 95% interval 15–85%');
  expect(text).toContain('False positives 33% 1 of 3 with a verdict 95% interval 6–80%');
  expect(text).toContain('Major 50% 15–85% 2 of 4 33% 6–80% 1 of 3');
  expect(text).toContain('Domain knowledge lacking 1');
  for (const marked of ['Monthly forecast estimate', 'after merge estimate', 'of false positives model-labelled']) {
    expect(text).toContain(marked);
  }
});

test("a model's labels stand beside the false-positive rate, and do not change it", async () => {
  const modelLabel = { verdict: 'false-positive', cause: 'deliberate-design', model: 'compatible:small' } as const;
  const text = await textOf(reportOf([record({ threads: [...threads, thread({ fate: 'resolved', modelLabel })] })]));
  expect(text).toContain('False positives 33% 1 of 3');
  expect(text).toContain("With a model's labels on 1 unclear thread, the false-positive rate is 50% (2 of 4; 15–85%)");
  expect(text).toContain('Deliberate design misread 0 1');
});

test('what is unknown never reads as zero', async () => {
  const unpriced = record({ usage: { 'ollama:m': usage(null) }, threads: [thread({ fate: 'open' })] });
  const text = await textOf(reportOf([unpriced]));
  for (const label of ['False positives', 'Cost per pull request', 'Time to merge', 'Reverts', 'Reactions:']) {
    expect(text).toContain(`${label} unknown`);
  }
  expect(text).not.toMatch(/\$0|NaN|undefined|null/);

  const partlyPriced = await textOf(reportOf([unpriced, record({ number: 2 })], 30, { afterMergeDays: null }));
  expect(partlyPriced).toContain('In the period at least $0.25');
  expect(partlyPriced).toContain('Defects after merge Unknown: they were not looked for.');
});

test('a scan that fell short says so above the figures, and one that failed shows none', async () => {
  const problem = { kind: 'project', project: 'acme/blog', number: null, message: 'Down.', isFailure: true } as const;
  const report = reportOf([record()], 30, { outcome: 'partial', problems: [problem] });
  const projects = [...report.projects, { name: 'acme/blog', url: 'https://forge.example.test', figures: null }];
  const partial = await textOf({ ...report, projects });
  expect(partial).toContain('These figures are incomplete acme/blog could not be read: Down. Reviewed 1');
  expect(partial).toContain('acme/blog Could not be read unknown');

  const failed = await textOf(reportOf([], 30, { outcome: 'failed', problems: [problem] }));
  expect(failed).toContain('Nothing could be read');
  expect(failed).not.toMatch(/Reviewed|No pull request was opened/);
  expect(await textOf(reportOf([]))).toContain('No pull request was opened in this period.');
});
