import { expect, onTestFinished, test } from 'vitest';
import { askModels } from '../../src/app/learn/ask-models.ts';
import { sumBy } from '../../src/core/collections.ts';
import { openNetwork } from '../../src/http/network.ts';
import { createMasker } from '../../src/secrets/masker.ts';
import { testScope, testSettings } from '../support/scratch.ts';
import { startScriptedModel } from '../support/scripted-model.ts';
import { COMMON, isComparison, teacher } from './company.ts';

/** Asks about 60 projects with one dismissal each. `own` gives a project's settings by its number. */
async function ask(limits: object, own = (_number: number) => ({}), reason = (_number: number) => COMMON) {
  const load = { now: 0, most: 0 };
  const server = await startScriptedModel({
    async other(call) {
      load.most = Math.max(load.most, ++load.now);
      await new Promise((resolve) => setTimeout(resolve, 5));
      load.now -= 1;
      return teacher()(call);
    },
  });
  onTestFinished(() => server.close());
  const scope = testScope();
  const run = { ...scope, masker: createMasker(scope.env), network: await openNetwork(null, scope) };
  const base = { model: ['compatible:scripted'], baseUrl: `${server.url}/v1`, cache: false, maxOutputTokens: 1024 };
  const settings = testSettings({ ...base, ...limits });
  const studies = Array.from({ length: 60 }, (_, number) => ({
    project: { name: `acme/p${number}` },
    settings: { ...settings, ...own(number) },
    open: [{ number: 1, path: 'a.js', material: `${'Some code. '.repeat(600)}\nBecause: ${reason(number)}` }],
    fresh: 1,
    ownLessons: [],
    namedLessons: [],
    maySendLessons: true,
  }));
  const answers = await askModels(run, studies, { settings, sharing: { shareDetails: false, known: [] } });
  const answered = studies.map((study) => answers.proposals.get(study).lessons.length > 0);
  const tokens = sumBy(answers.usage, (usage) => usage.inputTokens + usage.outputTokens);
  return { ...answers, answered, tokens, calls: server.calls, mostAtOnce: load.most };
}

test('projects with different models share one budget, of which some is left for comparing', async () => {
  const own = (number: number) => (number % 2 ? { model: [`compatible:own${number % 6}`] } : {});
  const { answered, tokens, shared, proposals, mostAtOnce } = await ask({ tokenBudget: 100_000, concurrency: 3 }, own);
  expect(tokens).toBeLessThanOrEqual(100_000);
  expect(answered.filter(Boolean).length).toBeGreaterThan(30);
  expect([...proposals.values()].at(-1).failures).toEqual([expect.stringMatching(/budget.*100,?000|100,?000.*budget/)]);
  expect(shared[0].sources).toHaveLength(30);
  expect(mostAtOnce).toBeLessThanOrEqual(3);
});

test("a project's own lower limit holds, and stops no other", async () => {
  const { answered } = await ask({}, (number) => (number === 7 ? { tokenBudget: 500 } : {}));
  expect(answered.flatMap((has, number) => (has ? [] : number))).toEqual([7]);
});

test('in a small window, like lessons are compared in one call however far apart their projects are', async () => {
  const reason = (number: number) =>
    number % 59 === 0
      ? COMMON
      : `Stock of kind ${number} is counted by hand at night, by two people, and written into the book beside the door of the store.`;
  const { calls, shared } = await ask({ contextWindow: 5000 }, undefined, reason);
  expect(calls.filter(isComparison).length).toBeGreaterThan(1);
  expect(shared.map(({ sources }) => sources.map(({ project }) => project))).toEqual([['acme/p0', 'acme/p59']]);
});
