import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createProgress } from '../../src/cli/progress.ts';
import { estimateTokens } from '../../src/core/text.ts';
import { CallActivity } from '../../src/engines/activity.ts';
import { startHeartbeat } from '../../src/engines/heartbeat.ts';
import { Throttle } from '../../src/engines/throttle.ts';
import { ENGINES } from './fake-providers.ts';
import { completion, GOOD, open, openChat, openProvider, refuse, saying } from './harness.ts';

const limited = () => refuse(429, 'Requests have exceeded the token rate limit', { 'retry-after-ms': '1' });
const LARGE = { maxOutputTokens: 32_000 };

describe('after a rate limit', () => {
  test('a quota that counts the output limit on arrival, as Azure does, is got under', async () => {
    const { ask, server } = await openProvider(ENGINES.azure, LARGE, (request) =>
      request.raw.length / 4 + request.body.max_completion_tokens > 10_000 ? limited() : completion(),
    );
    expect((await ask()).value.reply).toBe('fine');
    expect(server.posts().map(({ body }) => body.max_completion_tokens)).toEqual([32_000, 16_000, 8000]);
  });

  test('answers win the output limit back', async () => {
    const { ask, server } = await openChat((_, count) => (count <= 2 ? limited() : completion()), LARGE);
    for (let count = 0; count < 7; count++) await ask();
    expect(server.posts().map(({ body }) => body.max_tokens / 1000)).toEqual([32, 16, 8, 8, 8, 16, 16, 16, 32]);
  });

  test('an answer that the lowered limit cuts off is asked for again with more room', async () => {
    const respond = ({ max_tokens }, count) =>
      count <= 3 ? limited() : completion(GOOD, { finish: max_tokens < 5000 ? 'length' : 'stop' });
    const { ask, server } = await openChat(respond, LARGE);
    expect((await ask()).value.reply).toBe('fine');
    expect(server.posts().map(({ body }) => body.max_tokens)).toEqual([32_000, 16_000, 8000, 4096, 16_384]);
  });

  test('fewer calls are in flight', async () => {
    const held = [];
    const { ask, gateway } = await openChat((_, count) =>
      count <= 2 ? limited() : new Promise((resolve) => (count === 3 ? resolve(completion()) : held.push(resolve))),
    );
    await ask();
    const answers = Promise.all([ask(), ask()]);
    for (const count of [1, 2]) {
      await vi.waitUntil(() => held.length >= count, { timeout: 60_000 });
      expect([held.length, gateway.finders[0].inFlight.size]).toEqual([count, 1]);
      held.at(-1)(completion());
    }
    await answers;
  });

  test('the calls at once are halved, and come back a step at a time', async () => {
    const throttle = new Throttle(8);
    async function atOnce(): Promise<number> {
      let [running, most] = [0, 0];
      const call = async () => {
        most = Math.max(most, ++running);
        await new Promise((resolve) => setImmediate(resolve));
        running--;
      };
      await Promise.all(Array.from({ length: 8 }, () => throttle.run(call)));
      return most;
    }
    const early = [1, 2, 3].map(() => throttle.admit(32_000));
    const seen = [];
    for (const _ of [1, 2, 3, 4]) {
      throttle.refused();
      seen.push(await atOnce());
    }
    for (const call of early) call.answered(3000);
    expect([await atOnce(), throttle.admit(32_000).outputLimit]).toEqual([1, 6000]);
    for (const _ of [1, 2, 3]) {
      for (const _ of [1, 2, 3]) throttle.admit(32_000).answered(10);
      seen.push(await atOnce());
    }
    expect(seen).toEqual([4, 2, 1, 1, 2, 4, 8]);
  });
});

describe('token estimates', () => {
  const long = saying('const total = price * count;\n'.repeat(2000));
  const size = estimateTokens(long.parts[0].text);

  test.each([
    ['anthropic:claude-sonnet-5-5', 1.32],
    ['bedrock:us.anthropic.claude-opus-4-7', 1.32],
    ['anthropic:claude-haiku-4-5', 1],
    ['anthropic:claude-sonnet-4-20250514', 1],
    ['openai:gpt-6-sol', 1],
  ])('for %s start at %f of the usual, in the preview and in the room for a prompt', async (model, scale) => {
    const { gateway, question } = await open({ model: [model], contextWindow: 200_000 }, { preview: true });
    expect((await gateway.estimate([question(long)])).inputTokens / size).toBeCloseTo(scale, 1);
    expect(174_200 / (await gateway.finders[0].maxPromptTokens())).toBeCloseTo(scale, 2);
  });

  test('follow the reported usage, so that the budget holds, while prompts keep their size', async () => {
    const usage = { prompt_tokens: 2 * size, completion_tokens: 10 };
    const { ask, gateway } = await openChat(() => completion(GOOD, { usage }), { tokenBudget: 3.5 * size });
    const [model] = gateway.finders;
    const room = await model.maxPromptTokens();
    await ask(long);
    expect(gateway.forecast([{ model, inputTokens: size }], 0).budgetShare).toBeGreaterThan(1.1);
    await expect(ask(long)).rejects.toMatchObject({ failure: 'budget' });
    expect([gateway.usage().calls, await model.maxPromptTokens()]).toEqual([1, room]);
  });

  test('are not thrown by a server that counts only what it had not cached', async () => {
    const { ask, gateway, question } = await openChat(() => completion());
    await ask(long);
    expect((await gateway.estimate([question(long)])).inputTokens / size).toBeCloseTo(0.78, 1);
  });
});

describe('a long call', () => {
  /** Two calls that write for a hundred seconds, on a fake clock. Gives all that was printed, by the second. */
  function watch(isTTY: boolean): string[] {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'Date'] });
    onTestFinished(() => void vi.useRealTimers());
    const printed: string[] = [''];
    const write = (text: string) => printed.push(printed.pop() + text);
    const progress = createProgress({ isTTY, write }, { NO_COLOR: '1' }, (text) => text);
    const inFlight = new Set<CallActivity>();
    for (const _ of [1, 2]) inFlight.add(new CallActivity(new AbortController().signal, 300, inFlight));
    startHeartbeat([{ name: 'openai:a', inFlight }], progress.report);
    progress.report({ kind: 'step', text: 'Reading' });
    for (let second = 1; second <= 200; second++) {
      printed.push('');
      if (second > 100) inFlight.clear();
      for (const call of inFlight) {
        call.heardBytes();
        call.heardOutput(165);
      }
      vi.advanceTimersByTime(1000);
    }
    return printed;
  }

  test('gets a line a minute in a log', () => {
    expect(watch(false).filter(Boolean)).toEqual([
      'Reading\n',
      'Waiting for openai:a for 20 s (2 calls): about 2,000 tokens so far, last heard 1 s ago\n',
      'Waiting for openai:a for 80 s (2 calls): about 8,000 tokens so far, last heard 1 s ago\n',
    ]);
  });

  test("is followed in a terminal's live line, and leaves nothing behind", () => {
    const printed = watch(true);
    expect(printed[45]).toContain('Reading 44s · Waiting for openai:a for 44 s (2 calls): about 4,500 tokens');
    expect([printed[10], printed[101]].join()).not.toContain('Waiting');
    expect(printed.join()).not.toContain('\n');
  });
});
