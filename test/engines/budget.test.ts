import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { Budget } from '../../src/engines/budget.ts';
import { controlDate } from '../support/clock.ts';
import { completion, GOOD, openChat, refuse, saying } from './harness.ts';

const claim = (inputTokens, maxOutputTokens, phase = 'verify') => ({
  phase,
  inputTokens,
  maxOutputTokens,
  pricing: null,
});
const prices = { 'compatible:a': { input: 1000, output: 2000, cachedInput: 100 } };

test('parallel calls never overspend, and all end', async () => {
  const call = fc.record({
    input: fc.nat(5000),
    largest: fc.integer({ min: 1, max: 8000 }),
    share: fc.nat(100),
    phase: fc.constantFrom('find', 'verify'),
  });
  const property = fc.asyncProperty(fc.scheduler(), fc.nat(40_000), fc.array(call), async (scheduler, limit, calls) => {
    const budget = new Budget({ tokenBudget: limit, maxCost: null });
    const spent = { find: 0, verify: 0 };
    const ended = calls.map(async ({ input, largest, share, phase }) => {
      const reservation = await budget
        .reserve(claim(input, largest, phase))
        .catch((error) => void expect(error.failure).toBe('budget'));
      if (!reservation) return;
      await scheduler.schedule(Promise.resolve());
      const tokens = input + Math.floor((reservation.maxOutputTokens * share) / 100);
      spent[phase] += tokens;
      reservation.settle({ tokens, usd: 0 });
    });
    await scheduler.waitFor(Promise.all(ended));
    expect(spent.find).toBeLessThanOrEqual(limit * 0.95);
    expect(spent.find + spent.verify).toBeLessThanOrEqual(limit);
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test('calls that fit only one after another wait instead of failing', async () => {
  const { ask, gateway } = await openChat(() => completion(), { tokenBudget: 20_000 });
  await Promise.all([ask(), ask(), ask(), ask()]);
  expect(gateway.usage().calls).toBe(4);
});

test('finding leaves a twentieth for verifying, whatever the task is called', async () => {
  const usage = { prompt_tokens: 8500, completion_tokens: 0 };
  const { ask } = await openChat(() => completion(GOOD, { usage }), { tokenBudget: 10_000 });
  await ask({ task: 'second-pass', phase: 'find' });
  await expect(ask({ task: 'second-pass', phase: 'find' })).rejects.toMatchObject({
    failure: 'budget',
    message: expect.stringContaining('--token-budget'),
  });
  expect((await ask({ task: 'find', phase: 'verify' })).value.reply).toBe('fine');
});

test('a small budget lowers the output cap, and an answer cut off by it blames the budget', async () => {
  const { ask, server } = await openChat(() => completion(GOOD, { finish: 'length' }), { tokenBudget: 3000 });
  await expect(ask()).rejects.toMatchObject({ failure: 'budget' });
  expect(server.posts()[0].body.max_tokens).toSatisfy((tokens) => tokens > 2800 && tokens < 3000);
});

test('a call beyond --max-cost is never made', async () => {
  const { ask, server } = await openChat(() => completion(), { prices, maxCost: 3 });
  await expect(ask(saying('x'.repeat(10_000)))).rejects.toMatchObject({
    failure: 'budget',
    message: expect.stringContaining('$3'),
  });
  expect(server.posts()).toEqual([]);
});

test('prompts are sized to what the budget can pay for', async () => {
  const { gateway } = await openChat(() => completion(), { tokenBudget: 40_000 });
  expect(await gateway.finders[0].maxPromptTokens()).toBe(38_000 - 1024);
});

describe('a forecast', () => {
  const calls = (model, count, inputTokens = 1000) => Array.from({ length: count }, () => ({ model, inputTokens }));

  test('adds to what is spent, expecting a typical answer until the model has written longer ones', async () => {
    const written = [100, 9900];
    const respond = (_, count) =>
      completion(GOOD, { usage: { prompt_tokens: 900, completion_tokens: written[count - 1] } });
    const { ask, gateway } = await openChat(respond, { tokenBudget: 100_000 });
    const share = () => gateway.forecast(calls(gateway.finders[0], 2), 1).budgetShare;
    expect(share()).toBe(0.08);
    await ask();
    expect(share()).toBe(0.09);
    await ask();
    expect(share()).toBe((11_800 + 2 * 6000) / 100_000);
  });

  test('follows the tighter limit, names it, and expects no more output than the model may give', async () => {
    const { gateway, server } = await openChat(() => completion(), { prices, maxCost: 4, maxOutputTokens: 500 });
    const { budgetShare, budgetError } = gateway.forecast(calls(gateway.finders[0], 3), 1);
    expect(budgetShare).toBe(1.5);
    expect(budgetError).toMatchObject({ failure: 'budget', message: expect.stringContaining('$4') });
    expect(server.requests).toEqual([]);
  });

  test('times the calls by those that were answered, side by side or in a row', async () => {
    const pass = controlDate();
    const slowly = () => {
      pass(100);
      return completion();
    };
    const { ask, gateway } = await openChat(slowly, { timeout: 1000, concurrency: 4 });
    const share = (count, inARow) => gateway.forecast(calls(gateway.finders[0], count), inARow).timeShare;
    pass(50);
    expect(share(9, 2)).toBeCloseTo(0.05);
    await ask();
    expect([share(0, 0), share(9, 2), share(9, 5)]).toEqual([0.15, 0.45, 0.65].map((each) => expect.closeTo(each)));
  });

  test('counts only what is left of the calls in flight', async () => {
    const pass = controlDate();
    const respond = (_, count) => {
      if (count > 1) return new Promise(() => {});
      pass(100);
      return completion();
    };
    const { ask, gateway, server } = await openChat(respond, { timeout: 1000, concurrency: 2 });
    await ask();
    ask().catch(() => {});
    await vi.waitUntil(() => server.posts().length === 2, { timeout: 90_000, interval: 5 });
    pass(70);
    const shares = [1, 2, 3, 4].map((count) => gateway.forecast(calls(gateway.finders[0], count), 0).timeShare);
    expect(shares).toEqual([0.2, 0.27, 0.3, 0.37].map((each) => expect.closeTo(each)));
  });
});

test("the operator's price is used, and one unknown price makes the total unknown", async () => {
  const usage = { prompt_tokens: 100, completion_tokens: 10, prompt_tokens_details: { cached_tokens: 40 } };
  const { ask, gateway } = await openChat(() => completion(GOOD, { usage }), {
    prices,
    model: ['compatible:a', 'compatible:b'],
  });
  await ask();
  expect(gateway.usage().costUsd).toBe(0.084);
  await ask({ model: gateway.finders[1] });
  expect(gateway.usage()).toMatchObject({
    costUsd: null,
    byModel: { 'compatible:a': { costUsd: 0.084 }, 'compatible:b': { costUsd: null } },
  });
});

test('a refused call is counted, and an unknown price never shows as zero', async () => {
  const { ask, gateway } = await openChat(() => refuse(401, 'No'));
  await ask().catch(() => {});
  expect(gateway.usage()).toMatchObject({ calls: 1, inputTokens: 0, costUsd: null });
});
