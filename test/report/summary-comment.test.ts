import { expect, test } from 'vitest';
import { NO_USAGE } from '../../src/core/report.ts';
import { renderSummary, type SummaryState } from '../../src/report/summary-comment.ts';
import { dropped, finding, HOSTILE, liveParts, nodes, report, target } from './samples.ts';

const COMMIT = 'c'.repeat(40);

function state(fields: Partial<SummaryState> = {}): SummaryState {
  return {
    threadUrls: new Map([['f1', 'https://forge.test/thread/1']]),
    postedResolved: false,
    notes: null,
    paused: false,
    ceiling: null,
    usage: report().usage,
    reviewedCommit: COMMIT,
    ...fields,
  };
}

const heading = (summary: string) => summary.split('\n')[0].replace('## Secondlook: ', '');

test('an everyday summary is a few lines', () => {
  expect(renderSummary(report({ findings: [finding()] }), target(), state())).toBe(
    [
      '## Secondlook: 1 finding',
      'Adds up the cart.',
      '### Open findings',
      '- ❗ **Major**: The last item is never counted · [`src/cart.js:12-13`](https://forge.test/thread/1)',
      '<sub>1 of 1 file reviewed · 2 model calls · Tokens: 12,300 in, 800 out · Cost: $0.04</sub>',
      `Reviewed commit: ${COMMIT}`,
    ].join('\n\n'),
  );
});

test.each([
  [{}, 'No issues found'],
  [{ outcome: 'failed' }, 'Review failed'],
  [{ outcome: 'failed', files: [] }, 'Review failed'],
  [{ outcome: 'partial' }, 'Review incomplete'],
  [{ outcome: 'partial', findings: [finding()] }, 'Review incomplete · 1 finding'],
  [{ outcome: 'checks-only' }, 'Checks only, no model read this change'],
  [{ outcome: 'skipped', files: [] }, 'Review skipped'],
  [{ files: [{ path: 'a.png', status: 'skipped', reason: 'binary' }] }, 'Nothing to review'],
  [{ dropped: [dropped('unverified')] }, 'No comments, but see the findings held back'],
  [{ dropped: [dropped('over-limit')] }, 'No comments, but see the findings held back'],
])('only a complete review that read something and found nothing looks clean: %#', (fields, expected) => {
  expect(heading(renderSummary(report(fields), target(), state()))).toBe(expected);
});

test('a partial run says why, names what was missed outside any fold, and claims no commit', () => {
  const summary = renderSummary(
    report({
      outcome: 'partial',
      reason: 'The token budget ran out.',
      files: [
        { path: 'a.js', status: 'reviewed', reason: 'unchanged' },
        { path: 'b.js', status: 'failed', reason: 'budget' },
        { path: 'yarn.lock', status: 'skipped', reason: 'lock-file' },
      ],
    }),
    target(),
    state({ reviewedCommit: null }),
  );
  const [visible, foldedAway] = summary.split('<details>');
  expect(visible).toContain('> The token budget ran out.');
  expect(visible).toContain('### Not reviewed\n\n- The budget ran out: `b.js`');
  expect(foldedAway).toContain('- Lock file: `yarn.lock`');
  expect(summary).toContain('1 of 3 files reviewed');
  expect(summary).not.toContain('Reviewed commit');
});

test('a finding with no thread is shown whole, with its fix as a diff', () => {
  const findings = [finding(), finding({ id: 'f2', path: 'b.js', title: 'Refused', body: 'The whole reason.' })];
  const summary = renderSummary(report({ findings }), target(), state());
  expect(summary).toContain(
    '**Major: Refused** · [`b.js:12-13`](https://forge.test/head/b.js#L12)\n\nThe whole reason.',
  );
  expect(summary).not.toContain('The loop stops one short');
  expect(nodes(summary, 'code').map(({ lang }) => lang)).toEqual(['diff']);
});

test('findings with no comment of their own count in the heading, and a disputed one comes first', () => {
  const findings = [
    finding({ id: 'a', title: 'Waits', unposted: 'over-limit' }),
    finding({ id: 'b', title: 'Old', unposted: 'reviewed-before' }),
    finding({ id: 'f1', title: 'Theirs', unposted: 'already-raised' }),
    finding({ id: 'd', title: 'Disputed', severity: 'minor', needsPerson: true }),
  ];
  const summary = renderSummary(report({ findings }), target(), state());
  expect(heading(summary)).toBe('4 findings · 1 needs a person');
  expect(summary).not.toContain('<details>');
  expect([...summary.matchAll(/^- \S+ \*\*(\w+)\*\*: (\w+)/gm)].map(([, ...words]) => words.join(' '))).toEqual([
    'Minor Disputed',
    'Major Waits',
    'Major Old',
    'Major Theirs',
  ]);
  expect(summary.indexOf('Disputed')).toBeLessThan(summary.indexOf('Adds up the cart.'));
});

test('doubtful and lesser findings are folded away, and wrong or repeated ones are not shown', () => {
  const shown = ['unverified', 'low-confidence', 'below-severity', 'lesson'];
  const hidden = ['refuted', 'duplicate', 'already-raised', 'not-worth-fixing', 'quote-not-found', 'rule-not-found'];
  const all = [...hidden, ...shown].map((reason) => dropped(reason, { detail: 'Retries are deliberate' }));
  const longShot = dropped('low-confidence', { title: 'Dropped as a-long-shot', confidence: 30 });
  const summary = renderSummary(report({ dropped: [...all, longShot] }), target(), state());
  expect([...summary.matchAll(/Dropped as ([\w-]+)/g)].map(([, reason]) => reason)).toEqual(shown);
  expect(summary.split('<details>')[0]).not.toContain('Dropped as');
  expect(summary).toContain('<summary>Unverified, may be wrong (1)</summary>');
  expect(summary.match(/Lesson: Retries are deliberate/g)).toHaveLength(1);
});

test.each([
  [95, false],
  [90, true],
])('with the cut at %i, is a confidence of 70 a near miss: %s', (minConfidence, expected) => {
  const summary = renderSummary(report({ minConfidence, dropped: [dropped('low-confidence')] }), target(), state());
  expect(summary.includes('Near misses')).toBe(expected);
});

test('with two models each has a section, and the one that was down is not credited with a clean result', () => {
  const opinions = [
    { model: 'compatible:m', summary: 'Sums prices.', error: null },
    { model: 'codex', summary: '', error: 'HTTP 503' },
  ];
  const summary = renderSummary(report({ findings: [finding()], opinions }), target(), state());
  expect(summary).toContain('**`compatible:m`** · 1 finding\n\nSums prices.');
  expect(summary).toContain('**`codex`**\n\n> Could not finish: HTTP 503');
  expect(renderSummary(report({ opinions: opinions.slice(0, 1) }), target(), state())).not.toContain('By model');
});

test('settled findings are tallied and link to their threads', () => {
  const settled = ['fixed', 'withdrawn', 'fixed'].map((it) => ({ ...finding({ id: it }), state: it }));
  const threadUrls = new Map(settled.map(({ id }) => [id, `https://t.test/${id}`]));
  const summary = renderSummary(report({ settled }), target(), state({ threadUrls }));
  expect(heading(summary)).toBe('No open findings');
  expect(summary).toContain('<summary>Fixed (2) · Withdrawn (1)</summary>');
  expect(summary).toContain(
    '- **Withdrawn**: The last item is never counted · [`src/cart.js:12-13`](https://t.test/withdrawn)',
  );
});

test('a pause, a ceiling, threads posted resolved and notices are each stated once', () => {
  const notices = ['a.js', 'b.js', 'a.js'].map((detail) => ({ kind: 'check-stopped', detail }));
  const summary = renderSummary(
    report({ findings: [finding()], notices }),
    target(),
    state({ paused: true, ceiling: 'spend', postedResolved: true }),
  );
  for (const phrase of ['`/secondlook resume`', 'spending limit', 'posted as resolved', 'finished: `a.js`, `b.js`\n']) {
    expect(summary.split(phrase)).toHaveLength(2);
  }
});

test.each([
  [null, 'Cost: unknown'],
  [0.0021, 'Cost: $0.0021'],
  [0.000001, 'Cost: $0.0001'],
  [0, 'Cost: $0.00'],
])('a cost of %s reads "%s"', (costUsd, expected) => {
  const usage = { ...report().usage, costUsd };
  expect(renderSummary(report(), target(), state({ usage }))).toContain(`${expected}</sub>`);
});

test('a run with no calls shows what the whole pull request has used', () => {
  const summary = renderSummary(report({ usage: NO_USAGE }), target(), state());
  expect(summary).toContain(
    '<sub>1 of 1 file reviewed · 2 model calls · Tokens: 12,300 in, 800 out · Cost: $0.04</sub>',
  );
});

test('the worst finding comes first, whether or not it has a thread', () => {
  const findings = [
    finding({ id: 'f1', severity: 'minor', title: 'Threaded' }),
    finding({ id: 'f2', severity: 'major', title: 'Waits', unposted: 'over-limit' }),
    finding({ id: 'f3', severity: 'critical', title: 'Unplaced' }),
  ];
  const summary = renderSummary(report({ findings }), target(), state());
  expect(summary.match(/⛔|❗|⚠|Threaded|Waits|Unplaced/g)).toEqual(['⛔', 'Unplaced', '❗', 'Waits', '⚠', 'Threaded']);
  // A forge on MySQL's three-byte UTF-8 refuses any other character.
  expect(summary).not.toMatch(/[\u{10000}-\u{10ffff}]/u);
});

const briefed = (text: string, paths: string[]) =>
  report({
    failedChecks: [{ name: text, description: text, url: null }],
    tickets: [
      {
        ...{ key: '#1', url: 'https://forge.test/issues/1', title: text, closes: true },
        requirements: [{ quote: text, status: 'not-met', claimed: true, note: text, path: null }],
      },
    ],
    guide: { groups: [{ kind: 'main', title: text, summary: text, paths }], decisions: [{ text, path: paths[0] }] },
  });

test.each([true, false])('a ticket, a check and the guide stay text (html: %s)', (html) => {
  const summary = renderSummary(briefed(HOSTILE, [`a/${HOSTILE}`, 'b/c.js']), target({ html }), state());
  expect(summary).toContain('Reading order');
  expect(liveParts(summary)).toEqual([]);
});

test('a group names a few files as briefly as tells them apart, and a fold has them all', () => {
  const paths = ['src/a/index.js', 'src/b/index.js', ...[...'cdefg'].map((name) => `src/${name}.js`)];
  const [open, fold] = renderSummary(briefed('Tax', paths), target(), state()).split('<details>');
  expect(open).toContain('1. **Tax**: Tax · `a/index.js`, `b/index.js`, `c.js`, `d.js`, `e.js`, and 2 more');
  for (const path of paths) expect(fold).toContain(path);
});

test('a guide of thousands of files gives way to the findings', () => {
  const paths = Array.from({ length: 3000 }, (_, index) => `src/module-${index}/index.js`);
  const summary = renderSummary(
    { ...briefed('Tax', paths), findings: [finding()] },
    target({ maxLength: 3000 }),
    state(),
  );
  expect(summary.length).toBeLessThanOrEqual(3000);
  expect(summary).toMatch(/never counted[\s\S]*Not met[\s\S]*Reading order[\s\S]*and 2,9\d\d more[\s\S]*Shortened/);
});

test.each([
  ['ru', 1, '1 замечание'],
  ['ru', 3, '3 замечания'],
  ['ru', 11, '11 замечаний'],
  ['Russian', 21, '21 замечание'],
  ['ja-JP', 2, '指摘2件'],
  ['pt-BR', 2, '2 findings'],
])('the count is worded for %s: %i', (language, count, expected) => {
  const findings = Array(count).fill(finding());
  expect(heading(renderSummary(report({ findings }), target({ language }), state()))).toBe(expected);
});

function crowded(text: string, count: number) {
  const many = (make) => Array.from({ length: count }, (_, index) => make(index));
  const fields = { title: text, body: text.repeat(3), path: text };
  return [
    report({
      outcome: 'partial',
      reason: text,
      summary: text.repeat(count),
      findings: many((index) => finding({ ...fields, id: `f${index}` })),
      dropped: many((index) => dropped(index % 2 ? 'lesson' : 'unverified', { ...fields, detail: text })),
      files: many((index) => ({ path: text, status: index % 2 ? 'failed' : 'skipped', reason: 'budget' })),
      opinions: [text, text].map((model) => ({ model, summary: text, error: text })),
      notices: [{ kind: 'link-unavailable', detail: text }],
      settled: many(() => ({ ...finding(fields), state: 'fixed' })),
    }),
    state(),
  ] as const;
}

test('no field can act on the forge, and without HTML there is none', () => {
  const [hostile, remembered] = crowded(HOSTILE, 2);
  expect(liveParts(renderSummary(hostile, target(), remembered))).toEqual([]);
  expect(nodes(renderSummary(hostile, target({ html: false }), remembered), 'html')).toEqual([]);
});

test.each([300, 1500, 5000])('at a limit of %i the outcome and commit stay and nothing is left open', (maxLength) => {
  const [full, remembered] = crowded('Some words here. ', 12);
  const summary = renderSummary(full, target({ maxLength }), remembered);
  expect(summary.length).toBeLessThanOrEqual(maxLength);
  expect(heading(summary)).toBe('Review incomplete · 12 findings');
  expect(nodes(summary, 'emphasis').at(-1).children[0].value).toMatch(/^Shortened to fit/);
  expect(summary.endsWith(`Reviewed commit: ${COMMIT}`)).toBe(true);
  expect(liveParts(summary)).toEqual([]);
});

test('folded parts are shed before any open finding', () => {
  const full = report({ findings: [finding({ id: 'whole' })], dropped: Array(20).fill(dropped('low-confidence')) });
  const summary = renderSummary(full, target({ maxLength: 800 }), state());
  expect(summary).toContain('The loop stops one short');
  expect(summary).not.toContain('Dropped as');
});
