import { readFileSync } from 'node:fs';
import { deflateRawSync } from 'node:zlib';
import fc from 'fast-check';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { expect, test } from 'vitest';
import { sha256 } from '../../src/core/text.ts';
import { fitSummary, MAX_SUMMARY_MARKER_LENGTH, storable } from '../../src/pull-request/markers/fit.ts';
import { mergeLedgers, readHistory } from '../../src/pull-request/markers/history.ts';
import { envelopeOf, marker, payloadOf, withMarker } from '../../src/pull-request/markers/marker.ts';
import { NO_TOTALS } from '../../src/pull-request/spending.ts';
import { AT, aFinding, BOT, conversationOf, DEV, findingBody, historyOf } from './conversations.ts';

const FIXTURES = JSON.parse(readFileSync(new URL('fixtures/markers-v1.json', import.meta.url), 'utf8'));
const NO_LEDGER = { findings: [], notes: [], passed: [] };
const raw = (version: number, kind: string, json: string) =>
  `Text.\n\n[//]: # (secondlook:v${version}:${kind}:${deflateRawSync(json).toString('base64url')})`;
const noise = (seed: string, length: number) =>
  Array.from({ length: Math.ceil(length / 64) }, (_, index) => sha256(seed, `${index}`)).join('');

test.each(FIXTURES)('a version 1 $kind marker still reads as it did', ({ kind, line, payload }) => {
  expect(payloadOf(kind, envelopeOf(withMarker('Text.', line)))).toMatchObject(payload);
});

test('the version 1 markers together give statistics the fates and the spend', () => {
  const said = FIXTURES.map(({ line }) => [BOT, withMarker('Text.', line)]);
  const { findings, summary } = historyOf({ said });
  expect(findings.map(({ finding, state, cause }) => [finding.severity, state, cause])).toEqual([
    ['minor', 'fixed', null],
    ['major', 'withdrawn', 'deliberate-design'],
  ]);
  expect(summary.payload.totals).toMatchObject({ runs: 3, byModel: { 'anthropic:example': { costUsd: 0.042 } } });
});

test('findings that the first release held back among the verdicts are open', () => {
  const { payload } = FIXTURES.find(({ kind }) => kind === 'summary');
  const verdicts = ['over-limit', 'reviewed-before', 'low-confidence'].map((reason) => ({
    finding: aFinding({ id: reason }),
    reason,
    digest: 'd',
  }));
  const read = (fields) =>
    historyOf({
      said: [[BOT, raw(1, 'summary', JSON.stringify({ ...payload, ledger: NO_LEDGER, verdicts, ...fields }))]],
    });
  const { findings, summary } = read({});
  expect(findings.map(({ state, annotation }) => [state, annotation.unposted])).toEqual([
    ['open', 'over-limit'],
    ['open', 'reviewed-before'],
  ]);
  expect(summary.payload.verdicts).toMatchObject([{ reason: 'low-confidence' }]);
  // With no commit to place them at, the next run finds them again.
  expect(read({ reviewed: null }).summary.payload.last.revision).toBe('');
});

test('any text survives a marker, which Markdown hides', () => {
  const text = fc.string({ unit: 'binary' });
  fc.assert(
    fc.property(text, text, (title, body) => {
      const comment = findingBody({ body }).replace('Divides by zero', 'Text.');
      expect(fromMarkdown(comment).children.map(({ type }) => type)).toEqual(['paragraph', 'definition']);
      const edited = `${findingBody({ title, body }).replaceAll('\n', '\r\n')}\r\n`;
      expect(payloadOf('finding', envelopeOf(edited)).finding).toEqual(aFinding({ title, body }));
    }),
    { seed: 1, numRuns: 40 },
  );
});

test.each([
  ['written by another account', DEV, findingBody()],
  ['whose author was deleted', null, findingBody()],
  ['quoted', BOT, findingBody().replace('[//]', '> [//]')],
  ['above the last line', BOT, `${findingBody()}\n\nMore.`],
  ['of a kind that only starts like ours', BOT, findingBody().replace(':finding:', ':finding-x:')],
  ['cut short', BOT, `${findingBody().slice(0, -20)})`],
  ['of the wrong shape', BOT, raw(1, 'finding', '{"finding":7}')],
  ['with an option for a commit', BOT, findingBody({}, { at: { ...AT, head: '--upload-pack=x' } })],
  [
    'that unpacks to megabytes',
    BOT,
    raw(1, 'finding', JSON.stringify({ finding: aFinding(), at: AT }) + ' '.repeat(3e6)),
  ],
])('a marker does not count: %s', (_, author, body) => {
  expect(historyOf({ said: [[author, body]] }).findings).toEqual([]);
});

test("a later version's comments are left alone: its summary is not ours to edit, and its reply has answered", () => {
  const history = historyOf(
    { anchor: null, said: [[BOT, raw(2, 'summary', '{}')]] },
    { said: [[BOT, raw(2, 'finding', '{}')]] },
    {
      said: [
        [BOT, findingBody()],
        [DEV, 'Why?'],
        [BOT, raw(2, 'reply', '{}')],
      ],
    },
  );
  expect(history).toMatchObject({
    summary: null,
    unreadable: [{ comment: { id: 'c2' } }],
    remarks: [{ isAnswered: true }],
  });
});

test('a damaged summary is edited in place, with nothing taken as reviewed', () => {
  expect(historyOf({ said: [[BOT, raw(1, 'summary', '{')]] }).summary).toMatchObject({ payload: null });
});

test('a reader that is not the reviewer names our accounts by login or id', () => {
  const conversation = conversationOf({ said: [[BOT, findingBody()]] });
  const found = (botAccounts: string[]) => readHistory(conversation, { self: null, botAccounts }).findings.length;
  expect([['@Bot'], ['1'], ['bo'], []].map(found)).toEqual([1, 1, 0, 0]);
});

test('a huge finding is cut to fit a comment, and loses the suggestion for lines that it no longer quotes', () => {
  const quote = noise('quote', 30_000).replace(/.{60}/g, '$&\n');
  const stored = storable(aFinding({ quote, body: noise('body', 30_000), suggestion: 'x' }));
  expect(findingBody(stored).length).toBeLessThan(10_200);
  expect(quote.startsWith(`${stored.quote}\n`)).toBe(true);
  expect(stored.suggestion).toBeNull();
});

test('a summary marker never passes 8 KB, and never loses a finding or an annotation', () => {
  fc.assert(
    fc.property(fc.nat(60), fc.nat(3000), fc.nat(40), (held, files, rejected) => {
      const many = (count: number) =>
        Array.from({ length: count }, (_, index) =>
          aFinding({ id: `${index}`, body: noise(`${count} ${index}`, 800) }),
        );
      const ledger = {
        findings: many(held).map((finding) => ({ finding, at: AT, retry: false })),
        notes: many(held).map(({ id }) => ({ id, fate: 'fixed' })),
        passed: ['c1'],
      };
      const whole = {
        reviewed: { at: AT, digests: noise('digests', files * 16).match(/.{16}/g) ?? [], failed: [] },
        last: { revision: '', outcome: 'complete', shown: '' },
        overview: noise('overview', 5000),
        ledger,
        verdicts: many(rejected).map((finding) => ({ finding, reason: 'refuted', digest: '' })),
        totals: NO_TOTALS,
      };
      const { payload, spills } = fitSummary(whole, NO_LEDGER);
      expect(marker('summary', payload).length).toBeLessThanOrEqual(MAX_SUMMARY_MARKER_LENGTH);
      for (const spill of spills) expect(marker('ledger', spill).length).toBeLessThan(25_000);
      expect(mergeLedgers([...spills, payload.ledger])).toEqual(ledger);
      expect(fitSummary(whole, mergeLedgers(spills)).spills).toEqual([]);
    }),
    { seed: 1, numRuns: 10 },
  );
});
