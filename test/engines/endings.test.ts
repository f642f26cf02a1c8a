import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { ENGINES, PROVIDERS } from './fake-providers.ts';
import { asAsked } from './fake-wire.ts';
import { completion, GOOD, open, openProvider, refuse, serve } from './harness.ts';

const DRAFT = '{"reply":"draft","note":null}';

const message = (text, fields = {}) => ({
  type: 'message',
  role: 'assistant',
  id: 'msg_1',
  content: [{ type: 'output_text', text, annotations: [] }],
  ...fields,
});
const converse = (...content) => ({ output: { message: { role: 'assistant', content } } });
const candidate = (finishReason, parts = [{ text: GOOD }]) => ({
  candidates: [{ content: { role: 'model', parts }, finishReason }],
});
const choice = (fields, said = {}) => ({
  choices: [{ index: 0, message: { role: 'assistant', content: GOOD, ...said }, finish_reason: 'stop', ...fields }],
});
const ollama = (fields, said = {}) => ({ message: { content: GOOD, ...said }, done: true, ...fields });

describe.each(['one body', 'a stream'])('in %s', (form) => {
  /** The provider's usual response, with these fields in place of its own. */
  function answering(name, fields, settings = {}) {
    const provider = ENGINES[name];
    return openProvider(provider, settings, (request) => {
      const answer = { ...provider.answer(request, false), ...fields };
      return form === 'one body' ? answer : asAsked(request, answer);
    });
  }

  describe('an answer that parses', () => {
    test.each([
      ['anthropic', { stop_reason: 'schema_enforcement_failed' }, 'schema_enforcement_failed'],
      ['anthropic', { stop_reason: 'pause_turn' }, 'pause_turn'],
      ['anthropic', { stop_reason: 'compaction' }, 'compaction'],
      ['anthropic', { stop_reason: 'tool_use' }, 'called a tool'],
      ['anthropic', { stop_reason: null }, 'no stop reason'],
      ['bedrock', { stopReason: 'malformed_model_output' }, 'malformed_model_output'],
      ['bedrock', { stopReason: 'malformed_tool_use' }, 'malformed_tool_use'],
      [
        'bedrock',
        {
          ...converse({ text: GOOD }, { toolUse: { toolUseId: '1', name: 'read', input: {} } }),
          stopReason: 'tool_use',
        },
        'called a tool',
      ],
      ['google', candidate('OTHER'), 'OTHER'],
      ['google', candidate('LANGUAGE'), 'LANGUAGE'],
      ['google', candidate('FINISH_REASON_UNSPECIFIED'), 'UNSPECIFIED'],
      ['openai', { status: 'incomplete' }, 'incomplete'],
      ['openai', { status: 'incomplete', incomplete_details: { reason: 'max_messages' } }, 'max_messages'],
      ['openai', { status: 'cancelled' }, 'cancelled'],
      ['openai', { status: 'failed' }, 'failed'],
      ['openai', { status: 'completed', output: [message(GOOD, { status: 'in_progress' })] }, 'in_progress'],
      ['azure', choice({ finish_reason: 'something_new' }), 'something_new'],
      ['compatible', choice({ finish_reason: 'abort' }), 'abort'],
      ['compatible', choice({ finish_reason: 'constructor' }), 'constructor'],
      ['compatible', choice({ finish_reason: 'tool_calls' }), 'tool_calls'],
      ['compatible', choice({}, { tool_calls: [{ function: { name: 'read', arguments: '{}' } }] }), 'called a tool'],
      ['compatible', choice({ finish_reason: null }, { refusal: 'No.' }), 'declined'],
      ['compatible', choice({ native_finish_reason: 'RECITATION' }), 'declined to answer (RECITATION)'],
      ['ollama', ollama({ done_reason: 'unload' }), 'unload'],
      ['ollama', ollama({ done_reason: 'stop' }, { tool_calls: [{}] }), 'called a tool'],
    ])('is a failure, paid for once, when %s ends it with %j', async (name, fields, words) => {
      const { ask, gateway } = await answering(name, fields);
      await expect(ask()).rejects.toMatchObject({ failure: 'unavailable', message: expect.stringContaining(words) });
      expect(gateway.usage()).toMatchObject({ calls: 1, inputTokens: 1000 });
    });

    test.each([
      ['compatible', choice({ finish_reason: null })],
      ['compatible', choice({ finish_reason: 'MAX_TOKENS' })],
      ['compatible', choice({ native_finish_reason: 'max_tokens' })],
      ['ollama', ollama({})],
    ])('is cut off when %s ends it at the limit with %j', async (name, fields) => {
      const { ask } = await answering(name, fields, { maxOutputTokens: 100 });
      await expect(ask()).rejects.toMatchObject({ failure: 'cut-off' });
    });

    test('is asked for again when a gateway reports an error beside it', async () => {
      let calls = 0;
      const broken = choice({ error: { code: 502, message: 'Upstream closed' } }, { content: DRAFT });
      const { ask } = await openProvider(PROVIDERS.compatible, {}, () => (calls++ === 0 ? broken : completion()));
      expect((await ask()).value.reply).toBe('fine');
    });
  });

  test.each([
    ['compatible', choice({ finish_reason: null })],
    ['compatible', choice({ finish_reason: '' })],
    ['compatible', choice({ finish_reason: 'eos' })],
    ['compatible', choice({ finish_reason: 'eos_token' })],
    ['compatible', choice({ finish_reason: 'STOP', native_finish_reason: 'normal' })],
    ['compatible', choice({}, { reasoning_content: DRAFT })],
    ['ollama', ollama({})],
    ['ollama', ollama({ done_reason: 'stop' }, { thinking: DRAFT })],
    ['anthropic', { content: [DRAFT, GOOD.slice(0, 12), GOOD.slice(12)].map((text) => ({ type: 'text', text })) }],
    ['bedrock', converse({ text: `${DRAFT}\n${GOOD}` })],
    ['bedrock', converse({ text: DRAFT }, { text: GOOD })],
    ['bedrock', converse({ text: `In \`if (a) { b }\` I see nothing.\n${GOOD}` })],
    ['bedrock', converse({ text: `<reasoning>${DRAFT}</reasoning>${GOOD}` })],
    ['bedrock', converse({ text: GOOD }, { reasoningContent: { reasoningText: { text: DRAFT } } })],
    ['google', candidate('STOP', [{ text: DRAFT }, { text: GOOD }, { text: DRAFT, thought: true }])],
    ['openai', { status: 'completed', output: [message(DRAFT, { phase: 'commentary' }), message(GOOD)] }],
  ])('the last answer is read when %s sends %j', async (name, fields) => {
    const { ask, gateway } = await answering(name, fields);
    expect([(await ask()).value.reply, gateway.usage().calls]).toEqual(['fine', 1]);
  });

  test.each([
    ['bedrock', converse({ text: `${DRAFT}\n{"reply":"cut` })],
    ['openai', { output: [message(DRAFT, { phase: 'commentary' })] }],
    ['google', candidate('STOP', [{ text: DRAFT, thought: true }])],
    ['anthropic', { content: [{ type: 'thinking', thinking: DRAFT, signature: 'x' }] }],
    ['compatible', choice({}, { content: null, reasoning_content: DRAFT })],
  ])('a draft is not the answer when %s sends %j', async (name, fields) => {
    await expect((await answering(name, fields)).ask()).rejects.toMatchObject({ failure: 'invalid-answer' });
  });
});

test.each([
  ['google', candidate(undefined), 'no stop reason'],
  ['ollama', ollama({ done: false }), /cut off|limit/],
])('one body from %s that does not say it is finished is no answer', async (name, fields, words) => {
  const provider = ENGINES[name];
  const { ask } = await openProvider(provider, {}, (request) => ({ ...provider.answer(request, false), ...fields }));
  await expect(ask()).rejects.toThrow(words);
});

test("of a Bedrock model's calls to the answer's tool, the last is read", async () => {
  const calls = [DRAFT, GOOD].map((text) => ({ toolUse: { toolUseId: '1', name: 'json', input: JSON.parse(text) } }));
  const usage = { inputTokens: 1, outputTokens: 1, totalTokens: 2 };
  const nova = { ...PROVIDERS.bedrock, model: 'bedrock:us.amazon.nova-2-lite-v1:0' };
  const { ask } = await openProvider({ ...nova, env: ENGINES.bedrock.env }, {}, (request) =>
    asAsked(request, { ...converse(...calls), stopReason: 'tool_use', usage }),
  );
  expect((await ask()).value.reply).toBe('fine');
});

test('a fallback takes over from an unknown stop reason, and only its answer is cached', async () => {
  const server = await serve(({ body }) =>
    body?.model === 'a' ? completion(DRAFT, { finish: 'abort' }) : body ? completion() : refuse(404, 'No route'),
  );
  const models = { model: ['compatible:a'], fallbackModel: 'compatible:b', baseUrl: server.url };
  const { ask, settings } = await open(models, { cacheAnswers: true });
  expect(await ask()).toMatchObject({ answeredBy: 'compatible:b', value: { reply: 'fine' } });
  expect(readdirSync(`${settings.cacheDir}/answers/v1`)).toHaveLength(1);
});
