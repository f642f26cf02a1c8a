import { calcPrice, findProvider } from '@pydantic/genai-prices';
import { expect, test } from 'vitest';
import { assumedPricing } from '../../src/engines/pricing.ts';
import { countedCost, isPastSpendCeiling, sumUsage } from '../../src/pull-request/spending.ts';
import { testSettings } from '../support/scratch.ts';
import { PROVIDERS } from './fake-providers.ts';
import { completion, GOOD, open, openChat, openProvider } from './harness.ts';

const NEW_MODEL = 'anthropic:claude-opus-9';
const LOCALHOST = 'http://localhost:4000/v1';
const used = (inputTokens, costUsd = null) => ({
  calls: 1,
  inputTokens,
  cachedInputTokens: 0,
  outputTokens: 0,
  costUsd,
});

function openNewModel(settings, inputTokens) {
  const usage = { input_tokens: inputTokens, output_tokens: 0 };
  const { anthropic } = PROVIDERS;
  return openProvider({ ...anthropic, model: NEW_MODEL }, settings, () => ({
    type: 'message',
    content: [{ type: 'text', text: GOOD }],
    stop_reason: 'end_turn',
    usage,
  }));
}

test.each([
  [null, 500_000, '$5'],
  [1, 100_000, '$1'],
])(
  'with --max-cost %s a model newer than the table is stopped, and its cost stays unknown',
  async (maxCost, tokens, limit) => {
    const { ask, gateway } = await openNewModel({ maxCost, tokenBudget: 9e9 }, tokens);
    await ask();
    await ask();
    await expect(ask()).rejects.toThrow(`The budget of ${limit} does not cover another call at an assumed price`);
    expect(gateway.usage()).toMatchObject({ calls: 2, costUsd: null });
    expect(gateway.notices()).toEqual([{ kind: 'assumed-price', detail: NEW_MODEL }]);
  },
);

test("the operator's price replaces the assumed one, also when it is zero", async () => {
  const prices = { [NEW_MODEL]: { input: 0, output: 0 } };
  const { ask, gateway } = await openNewModel({ prices, tokenBudget: 9e9 }, 5_000_000);
  await ask();
  await ask();
  expect([gateway.usage().costUsd, gateway.notices()]).toEqual([0, []]);
});

test("a model on the operator's own server is not stopped by an invented price", async () => {
  const usage = { prompt_tokens: 5_000_000, completion_tokens: 0 };
  const { ask, gateway } = await openChat(() => completion(GOOD, { usage }), { tokenBudget: 9e9 });
  await ask();
  await ask();
  expect([gateway.usage().calls, gateway.notices()]).toEqual([2, []]);
});

test('a limit in dollars is no obstacle to a free model beside a paid one', async () => {
  const { gateway } = await open({ model: [NEW_MODEL, 'ollama:qwen3.5:9b'], maxCost: 1 }, { preview: true });
  expect(gateway.finders).toHaveLength(2);
});

test.each([
  ['anthropic:claude-sonnet-9', null, 3],
  ['bedrock:global.anthropic.claude-opus-9', null, 5],
  ['bedrock:us.meta.llama9', null, 3],
  ['openai:gpt-9-pro', null, 30],
  ['openai:gpt-9-nova', null, 10],
  ['google:gemini-9-flash', null, 2],
  ['azure:our-deployment', null, 10],
  ['claude-code', null, 5],
  ['codex', null, 10],
  ['compatible:anthropic/claude-opus-9', LOCALHOST, 5],
  ['compatible:qwen/qwen9', 'https://openrouter.ai/api/v1', 3],
  ['compatible:qwen/qwen9:free', 'https://openrouter.ai/api/v1', undefined],
  ['compatible:qwen9', 'https://llm.example.test/v1', undefined],
  ['compatible:Qwen9-Claude-Opus-Distilled', LOCALHOST, undefined],
  ['openai:gpt-oss-20b', null, undefined],
  ['claude-code:qwen9-coder', null, undefined],
  ['ollama:gpt-oss:20b', null, undefined],
  ['local', null, undefined],
  ['command:claude-wrapper', null, undefined],
])('%s at %s counts as $%s for a million input tokens', (name, baseUrl, usd) => {
  expect(assumedPricing(name, { baseUrl })?.({ input: 1e6, output: 0 })).toBe(usd);
});

test.each([
  ['anthropic', /^claude-\w+-(5|4-[5-9])/],
  ['openai', /^gpt-(5\.[4-9]|6)/],
  ['google', /^gemini-(3\.[1-9]|4)/],
])("no assumed price is below the list price of %s's recent models", (providerId, recent) => {
  const ids = findProvider({ providerId }).models.map(({ id }) => id);
  const textModels = ids.filter((id) => recent.test(id) && !/image|live|tts|transcribe/.test(id));
  const underpriced = textModels.filter((id) => {
    const listed = calcPrice({ input_tokens: 10_000, output_tokens: 3000 }, id, { providerId }).total_price;
    return assumedPricing(`${providerId}:${id}`, { baseUrl: null })({ input: 10_000, output: 3000 }) < listed - 1e-9;
  });
  expect([textModels.length > 5, underpriced]).toEqual([true, []]);
});

test("a pull request's ceiling counts an assumed price, until the real one is set", () => {
  const spent = {
    byModel: { [`${NEW_MODEL}#2`]: used(3e6), 'openai:gpt-6-sol': used(1000, 5), 'ollama:qwen': used(1e6) },
  };
  expect(countedCost(spent, testSettings())).toEqual({ costUsd: 20, assumed: [`${NEW_MODEL}#2`] });
  expect([isPastSpendCeiling(spent, testSettings()), sumUsage(spent).costUsd]).toEqual([true, null]);
  const priced = testSettings({ prices: { [NEW_MODEL]: { input: 1, output: 1 } } });
  expect([isPastSpendCeiling(spent, priced), countedCost(spent, priced)]).toEqual([false, { costUsd: 8, assumed: [] }]);
});

test('a run whose calls were all turned away does not make a known cost unknown', () => {
  const runs = [used(1000, 19), used(0)].map((usage) => ({ byModel: { 'claude-code': usage } }));
  expect([sumUsage(...runs).costUsd, sumUsage(runs[1], runs[1]).costUsd]).toEqual([19, null]);
});
