import { expect, test } from 'vitest';
import { hasModel } from '../../src/engines/model-spec.ts';
import { open, saying } from './harness.ts';

test.each([
  [{ OPENAI_API_KEY: 'b', ANTHROPIC_API_KEY: 'a' }, 'anthropic:claude-sonnet-5-5'],
  [{ OPENAI_API_KEY: 'b', ANTHROPIC_API_KEY: '' }, 'openai:gpt-6.1-sol'],
  [{ GEMINI_API_KEY: 'c', ANTHROPIC_AUTH_TOKEN: 'e' }, 'google:gemini-3.8-flash'],
  [{ ANTHROPIC_AUTH_TOKEN: 'e' }, 'anthropic:claude-sonnet-5-5'],
  [{ AWS_BEARER_TOKEN_BEDROCK: 'd', AWS_REGION: 'eu-west-1' }, 'bedrock:global.anthropic.claude-sonnet-5-5'],
])('%j chooses %s alone, whose price is known, and says so', async (env, name) => {
  const { gateway, scope } = await open({ maxCost: 1 }, { env });
  expect(gateway.finders.map((model) => model.name)).toEqual([name]);
  expect(scope.events).toEqual([{ kind: 'note', text: expect.stringContaining(`Using ${name}, because`) }]);
  expect(hasModel({ model: [] }, env)).toBe(true);
});

test.each([
  [[], { AWS_ACCESS_KEY_ID: 'for deploying', GOOGLE_API_KEY: 'for maps', OLLAMA_HOST: 'localhost' }],
  [[], { ANTHROPIC_API_KEY: '$(ANTHROPIC_API_KEY)' }],
  [['none'], { ANTHROPIC_API_KEY: 'a' }],
])('models %j with %j mean no model', async (model, env) => {
  expect((await open({ model }, { env })).gateway.finders).toEqual([]);
  expect(hasModel({ model }, env)).toBe(false);
});

test.each([
  [{ model: ['gpt-6-sol'] }, {}, 'Write PROVIDER:ID'],
  [{ model: ['anthropic'] }, {}, 'such as anthropic:claude-sonnet-5-5'],
  [{ model: ['none', 'codex'] }, {}, 'cannot stand beside'],
  [{ model: ['anthropic:x'] }, { ANTHROPIC_API_KEY: 'abc…' }, 'Copy it again'],
  [{ model: ['compatible:x'], baseUrl: 'localhost:8080' }, {}, 'Start it with http://'],
  [{ model: ['command:sh'], fallbackModel: 'openai:x' }, {}, 'need OPENAI_API_KEY'],
  [{ model: ['openai:x'] }, { OPENAI_API_KEY: '$(OPENAI_API_KEY)' }, 'need OPENAI_API_KEY'],
  [{ model: ['command:sh'], maxCost: 1 }, {}, 'price of command:sh, which is unknown'],
  [{ model: ['claude-code'] }, { PATH: '.' }, 'npm install -g @anthropic-ai/claude-code'],
  [{ model: ['compatible:x'], baseUrl: 'http://127.0.0.1/v1' }, { SECONDLOOK_API_KEY: 'a\nb' }, 'Copy it again'],
  [{ model: ['local'] }, { PATH: '/nowhere' }, 'Run: npm install --ignore-scripts'],
  [{ model: ['local:models/missing.gguf'] }, {}, 'There is no model'],
])('%j with %j is refused before any call', async (settings, env, words) => {
  await expect(open(settings, { env })).rejects.toMatchObject({
    name: 'UsageError',
    message: expect.stringContaining(words),
  });
});

test('a preview needs no key, and with no model prices the usual one', async () => {
  const { gateway, question } = await open({}, { preview: true });
  const { calls, inputTokens, outputTokens, costUsd } = await gateway.estimate([
    question(saying('x'.repeat(33_000))),
    question(),
  ]);
  expect([calls, Math.round(inputTokens / 1000), outputTokens]).toEqual([2, 13, 6000]);
  expect(costUsd).toBeCloseTo((inputTokens * 2 + outputTokens * 10) / 1e6, 6);
  expect(gateway.usage().calls).toBe(0);
});

test('names hold no folder or account number, and a preview downloads nothing', async () => {
  const model = ['local', 'local:/home/me/a.gguf', 'bedrock:arn:aws:bedrock:eu-west-1:123:inference-profile/abc'];
  const { gateway, scope } = await open({ model }, { preview: true });
  expect(gateway.finders.map(({ name }) => name)).toEqual(['local', 'local:a.gguf', 'bedrock:abc']);
  expect(scope.events).toEqual([]);
});
