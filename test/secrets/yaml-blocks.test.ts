import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isPair, parseAllDocuments, stringify, visit } from 'yaml';
import { findYamlBlockSecrets } from '../../src/secrets/yaml-blocks.ts';
import { noise } from './fake-secrets.ts';

// Every value looks generated, so only the structure around it says whether it is a secret.
const value = fc.nat().map((seed) => `a1B2c3${noise(18, String(seed))}`);
const values = fc.array(value, { minLength: 1, maxLength: 3 });
const rows = values.map((lines) => `${lines.join('\n')}\n`);
const entries = (item) => fc.dictionary(fc.constantFrom('alpha', 'beta', 'tls.crt'), item, { minKeys: 1 });
const shuffled = (fields) =>
  fc
    .record(fields)
    .map(Object.entries)
    .chain((all) => fc.shuffledSubarray(all, { minLength: 1 }))
    .map(Object.fromEntries);

const settings = (depth: number) =>
  shuffled({
    password: rows,
    api_keys: fc.oneof(values, entries(value)),
    banner: rows,
    hosts: fc.oneof(values, entries(value)),
    region: value,
    ...(depth > 0 && {
      server: settings(depth - 1),
      jobs: fc.array(settings(depth - 1), { minLength: 1, maxLength: 2 }),
    }),
  });

const manifest = fc
  .record({
    kind: fc.constantFrom('Secret', 'ConfigMap'),
    data: entries(fc.oneof(value, rows)),
    metadata: entries(value),
  })
  .chain((fields) => fc.shuffledSubarray(Object.entries(fields), { minLength: 3 }))
  .map(Object.fromEntries);

const style = fc.record({
  indent: fc.constantFrom(2, 3, 4),
  indentSeq: fc.boolean(),
  blockQuote: fc.constantFrom('literal', 'folded'),
  defaultKeyType: fc.constant('PLAIN'),
});

/** Where the library finds the rows of values under a secret's key, or in the data of a Secret. */
function parsedSecrets(text: string) {
  const spans = [];
  for (const document of parseAllDocuments(text)) {
    expect(document.errors).toEqual([]);
    visit(document, {
      Scalar(role, { range: [start, end] }, ancestors) {
        const keys = ancestors.filter(isPair).map(({ key }) => key.value);
        const isData = keys[0] === 'data' && document.get('kind') === 'Secret';
        if (role === 'key' || !(isData || keys.includes('password') || keys.includes('api_keys'))) return;
        for (const { index, 0: row } of text.slice(start, end).matchAll(/\w{24}/g))
          spans.push([start + index, start + index + row.length]);
      },
    });
  }
  return spans;
}

test('in valid YAML, the line scanner ties the same values to a secret key as the yaml library does', () => {
  const documents = fc.array(fc.oneof(settings(2), manifest), { minLength: 1, maxLength: 3 });
  let compared = 0;
  fc.assert(
    fc.property(documents, style, fc.constantFrom('\n', '\r\n'), (contents, options, lineEnd) => {
      const text = contents
        .map((content) => stringify(content, options))
        .join('---\n')
        .replaceAll('\n', lineEnd);
      const expected = parsedSecrets(text);
      compared += expected.length;
      expect(
        findYamlBlockSecrets(text).map(({ start, end }) => [start, end]),
        text,
      ).toEqual(expected);
    }),
    { seed: 1, numRuns: 300 },
  );
  expect(compared).toBeGreaterThan(1000);
});
