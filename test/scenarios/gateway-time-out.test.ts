import { expect, test } from 'vitest';
import { finds, reviewer } from '../review/harness.ts';
import { repositoryWithChange } from '../support/repository.ts';
import { confirmAll, proposal } from '../support/scripted-model.ts';

const run = await reviewer();
const NAMES = ['a', 'b', 'c', 'd'];
const source = (name: string) =>
  Array.from({ length: 60 }, (_, line) => `export const ${name}${line} = ${line};\n`).join('');
const repository = repositoryWithChange(
  { 'README.md': 'Sums\n' },
  Object.fromEntries(NAMES.map((name) => [`${name}.js`, source(name)])),
);
const options = { context: 'diff', prices: { 'compatible:scripted': { input: 3, output: 15 } } };

const timeOut = () => new Response('<html>524 A timeout occurred</html>', { status: 524 });
const shown = (prompt: string) => NAMES.filter((name) => prompt.includes(`const ${name}30 =`));
const findingIn = (name: string) =>
  proposal({ path: `${name}.js`, quote: `export const ${name}0 = 0;`, title: `Wrong start of ${name}` });

test('a shard that takes a gateway too long is read in smaller parts', async () => {
  const find = ({ prompt }) => (shown(prompt).length > 1 ? timeOut() : finds(...shown(prompt).map(findingIn))());
  const { report, prompts } = await run(repository, { find }, options);
  expect(
    prompts('find')
      .map((prompt) => shown(prompt).length)
      .toSorted(),
  ).toEqual([1, 1, 1, 1, 2, 4]);
  expect([report.outcome, report.findings.length]).toEqual(['complete', 4]);
});

test('candidates that take it too long are verified fewer at a time', async () => {
  const verify = ({ prompt }) =>
    NAMES.filter((name) => prompt.includes(`Title: Wrong start of ${name}`)).length > 2 ? timeOut() : confirmAll();
  const { report, prompts } = await run(repository, { find: finds(...NAMES.map(findingIn)), verify }, options);
  expect(prompts('verify')).toHaveLength(3);
  expect([report.outcome, report.findings.length]).toEqual(['complete', 4]);
});

test('a gateway that cuts every call ends in a failure that names it, with the cost of what was sent', async () => {
  const { report, calls } = await run(repository, { find: timeOut }, options);
  expect(report.outcome).toBe('failed');
  expect(JSON.stringify(report)).toMatch(/HTTP 524 .*Raise the gateway's time limit/);
  expect(calls.length).toBeLessThan(12);
  expect(report.usage).toMatchObject({ calls: calls.length, costUsd: expect.toSatisfy((usd) => usd > 0.01) });
});
