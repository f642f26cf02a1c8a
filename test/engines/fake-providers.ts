import { expect } from 'vitest';
import { asAsked } from './fake-wire.ts';
import { completion, GOOD, refuse } from './harness.ts';
import { strictSchemaFaults } from './strict-schema.ts';

export const KEY = ['dummy', 'key'].join('-');

function expectStrict(schema) {
  expect(strictSchemaFaults(schema)).toEqual([]);
}

function chatCompletions({ body }, cutOff) {
  expect(body.response_format).toMatchObject({
    type: 'json_schema',
    json_schema: { strict: true, name: expect.stringMatching(/^[\w-]+$/) },
  });
  expectStrict(body.response_format.json_schema.schema);
  if (body.stream_options) expect(body.stream).toBe(true);
  const usage = { prompt_tokens: 1000, completion_tokens: 100, prompt_tokens_details: { cached_tokens: 600 } };
  return completion(GOOD, { finish: cutOff ? 'length' : 'stop', usage });
}

const openAiTooLong = [
  400,
  { error: { message: 'Your input exceeds the context window of this model.', code: 'context_length_exceeded' } },
];

/**
 * Each provider's protocol. `answer` throws on a request that the provider would refuse, and reports 1,000 input
 * tokens, 600 of them read from the cache, and 100 output tokens, each in the provider's own way.
 */
export const PROVIDERS = {
  anthropic: {
    model: 'anthropic:claude-sonnet-5-5',
    env: (url) => ({ ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: url }),
    effort: { output_config: { effort: 'high' } },
    tooLong: [
      400,
      {
        type: 'error',
        error: { type: 'invalid_request_error', message: 'prompt is too long: 1000251 tokens > 1000000 maximum' },
      },
    ],
    answer({ url, headers, body, raw }, cutOff) {
      expect([url, headers['x-api-key'], headers['anthropic-version']]).toEqual(['/v1/messages', KEY, '2023-06-01']);
      expect(body.max_tokens).toBeGreaterThan(0);
      expect(raw.split('cache_control').length - 1).toBeLessThanOrEqual(4);
      for (const block of body.messages.flatMap(({ content }) => content)) expect(block.text.trim()).not.toBe('');
      expect(body.output_config.format.type).toBe('json_schema');
      expectStrict(body.output_config.format.schema);
      const usage = {
        input_tokens: 300,
        cache_creation_input_tokens: 100,
        cache_read_input_tokens: 600,
        output_tokens: 100,
      };
      return {
        type: 'message',
        content: [{ type: 'text', text: GOOD }],
        stop_reason: cutOff ? 'max_tokens' : 'end_turn',
        usage,
      };
    },
  },
  openai: {
    model: 'openai:gpt-6.1-sol',
    env: (url) => ({ OPENAI_API_KEY: KEY, OPENAI_BASE_URL: `${url}/v1` }),
    effort: { reasoning: { effort: 'high' } },
    tooLong: openAiTooLong,
    answer({ url, headers, body }, cutOff) {
      expect([url, headers.authorization, body.store]).toEqual(['/v1/responses', `Bearer ${KEY}`, false]);
      expect(body.max_output_tokens).toBeGreaterThanOrEqual(16);
      expect(body.text.format).toMatchObject({ type: 'json_schema', strict: true });
      expectStrict(body.text.format.schema);
      return {
        id: 'resp_1',
        output: [
          {
            type: 'message',
            role: 'assistant',
            id: 'msg_1',
            content: [{ type: 'output_text', text: GOOD, annotations: [] }],
          },
        ],
        incomplete_details: cutOff ? { reason: 'max_output_tokens' } : null,
        usage: { input_tokens: 1000, input_tokens_details: { cached_tokens: 600 }, output_tokens: 100 },
      };
    },
  },
  google: {
    model: 'google:gemini-3.8-flash',
    env: (url) => ({ GEMINI_API_KEY: KEY, GOOGLE_GEMINI_BASE_URL: url }),
    effort: { generationConfig: { thinkingConfig: { thinkingLevel: 'high' } } },
    tooLong: [
      400,
      {
        error: {
          code: 400,
          message: 'The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).',
        },
      },
    ],
    answer({ url, headers, body: { generationConfig } }, cutOff) {
      expect(url).toMatch(/^\/v1beta\/models\/gemini-3.8-flash:(generateContent|streamGenerateContent\?alt=sse)$/);
      expect(headers['x-goog-api-key']).toBe(KEY);
      expect([undefined, 'low', 'medium', 'high']).toContain(generationConfig.thinkingConfig?.thinkingLevel);
      expect(generationConfig.responseMimeType).toBe('application/json');
      expect((generationConfig.responseJsonSchema ?? generationConfig.responseSchema).properties).toHaveProperty(
        'reply',
      );
      expect(JSON.stringify(generationConfig.responseSchema ?? {})).not.toContain('additionalProperties');
      return {
        candidates: [
          { content: { role: 'model', parts: [{ text: GOOD }] }, finishReason: cutOff ? 'MAX_TOKENS' : 'STOP' },
        ],
        usageMetadata: {
          promptTokenCount: 1000,
          cachedContentTokenCount: 600,
          candidatesTokenCount: 30,
          thoughtsTokenCount: 70,
        },
      };
    },
  },
  azure: {
    model: 'azure:gpt-6-sol',
    env: (url) => ({ AZURE_OPENAI_API_KEY: KEY, AZURE_OPENAI_ENDPOINT: `${url}/` }),
    effort: { reasoning_effort: 'high' },
    tooLong: openAiTooLong,
    answer(request, cutOff) {
      expect([request.url, request.headers['api-key']]).toEqual(['/openai/v1/chat/completions', KEY]);
      expect([request.body.max_tokens, typeof request.body.max_completion_tokens]).toEqual([undefined, 'number']);
      return chatCompletions(request, cutOff);
    },
  },
  bedrock: {
    model: 'bedrock:global.anthropic.claude-sonnet-5-5',
    env: (url) => ({
      AWS_REGION: 'eu-west-1',
      AWS_ACCESS_KEY_ID: 'id',
      AWS_SECRET_ACCESS_KEY: KEY,
      AWS_ENDPOINT_URL_BEDROCK_RUNTIME: url,
    }),
    effort: { additionalModelRequestFields: { output_config: { effort: 'high' } } },
    tooLong: [400, { message: 'Input is too long for requested model.' }],
    answer({ url, headers, body, raw }, cutOff) {
      expect(url).toMatch(/^\/model\/global.anthropic.claude-sonnet-5-5\/converse(-stream)?$/);
      expect(headers.authorization).toMatch(
        /^AWS4-HMAC-SHA256 Credential=id\/\d{8}\/eu-west-1\/bedrock\/aws4_request, |^Bearer dummy-key$/,
      );
      expect(body.messages.map(({ role }) => role)).toEqual(['user']);
      expect(raw).toContain('reply');
      const tool = body.toolConfig?.tools[0].toolSpec.name;
      const content = tool ? { toolUse: { toolUseId: '1', name: tool, input: JSON.parse(GOOD) } } : { text: GOOD };
      return {
        output: { message: { role: 'assistant', content: [content] } },
        stopReason: cutOff ? 'max_tokens' : tool ? 'tool_use' : 'end_turn',
        usage: {
          inputTokens: 300,
          cacheWriteInputTokens: 100,
          cacheReadInputTokens: 600,
          outputTokens: 100,
          totalTokens: 1100,
        },
      };
    },
  },
  compatible: {
    model: 'compatible:served',
    env: () => ({ SECONDLOOK_API_KEY: `${KEY}\n` }),
    effort: { reasoning_effort: 'high' },
    tooLong: [
      400,
      {
        error: {
          code: 400,
          message: 'request (9000 tokens) exceeds the available context size (8192 tokens)',
          type: 'exceed_context_size_error',
        },
      },
    ],
    answer(request, cutOff) {
      expect([request.url, request.headers.authorization]).toEqual(['/v1/chat/completions', `Bearer ${KEY}`]);
      for (const { content } of request.body.messages) expect(content).toBeTypeOf('string');
      return chatCompletions(request, cutOff);
    },
  },
};

/** Every engine that speaks HTTP, for the tests of what they all share. */
export const ENGINES = {
  ...PROVIDERS,
  bedrock: {
    ...PROVIDERS.bedrock,
    env: (url) => ({ AWS_REGION: 'eu-west-1', AWS_BEARER_TOKEN_BEDROCK: KEY, AWS_ENDPOINT_URL_BEDROCK_RUNTIME: url }),
  },
  ollama: {
    model: 'ollama:qwen',
    env: (url) => ({ OLLAMA_HOST: url }),
    answer: () => ({ message: { content: GOOD }, done: true, prompt_eval_count: 1000, eval_count: 100 }),
  },
};

/** What each Claude takes, from Anthropic's migration guides. */
const CLAUDES = {
  'claude-haiku-4-5': { thinking: ['disabled', 'enabled'], isOlder: true },
  'claude-sonnet-5-5': { thinking: ['adaptive', 'between_tools'] },
  'claude-opus-5-5': { thinking: ['adaptive'] },
  'claude-sonnet-5-6': { thinking: ['adaptive'] },
  'claude-opus-5-6': { thinking: ['adaptive'] },
  'claude-fable-5-2': { thinking: ['adaptive'] },
};

/** A gateway that serves this Claude, whatever name it is asked for. */
export function claudeBehind(served: keyof typeof CLAUDES) {
  const { thinking, isOlder } = CLAUDES[served];
  return (request) => {
    const { body } = request;
    if (body.thinking && !thinking.includes(body.thinking.type)) {
      return refuse(400, `"thinking.type.${body.thinking.type}" is not supported for this model.`);
    }
    if (isOlder && body.output_config?.effort) return refuse(400, 'This model does not support the effort parameter.');
    if (!isOlder && 'temperature' in body) return refuse(400, '`temperature` is deprecated for this model.');
    if (!isOlder && ['any', 'tool'].includes(body.tool_choice?.type)) {
      return refuse(400, 'tool_choice: type "tool" and "any" are not supported for this model.');
    }
    const content = [
      { type: 'thinking', thinking: '', signature: 'x' },
      { type: 'text', text: GOOD },
    ];
    return asAsked(request, { content, stop_reason: 'end_turn', usage: { input_tokens: 1000, output_tokens: 100 } });
  };
}
