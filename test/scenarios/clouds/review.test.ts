import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { asAsked } from '../../engines/fake-wire.ts';
import { completion } from '../../engines/harness.ts';
import { cartRepository, offByOne } from '../../review/harness.ts';
import { azureRoute, bedrockRoute, claudeReply, geminiReply, vertexRoute } from '../../support/clouds/routes.ts';
import { scratchFolder } from '../../support/scratch.ts';
import { confirmAll } from '../../support/scripted-model.ts';

const repository = cartRepository();
const converseReply = (text) => ({
  output: { message: { role: 'assistant', content: [{ text }] } },
  stopReason: 'end_turn',
  usage: { inputTokens: 1000, outputTokens: 100, totalTokens: 1100 },
});

test.each([
  ['bedrock:global.anthropic.claude-sonnet-5-5', bedrockRoute, 'eu-west-1', converseReply],
  ['vertex:claude-sonnet-5-5', vertexRoute, null, claudeReply],
  ['vertex:gemini-3.8-flash', vertexRoute, null, geminiReply],
  ['azure:gpt-6-sol', azureRoute, 'https://cognitiveservices.azure.com', completion],
  ['azure:claude-sonnet-5-5', azureRoute, 'https://ai.azure.com', claudeReply],
])('%s reviews a change, though its token is revoked after each call', async (model, connect, scope, reply) => {
  const route = await connect(model);
  const answers = [{ summary: 'A change.', findings: [offByOne()] }, confirmAll()];
  route.api.override = (request) => {
    const refusal = route.cloud.refusal(request, scope);
    if (refusal) return refusal;
    // Vertex takes only a part of JSON Schema for Gemini.
    expect(JSON.stringify(request.body.generationConfig ?? {})).not.toMatch(
      /"(anyOf|const|additionalProperties|\$ref)"/,
    );
    route.cloud.tokens.expireAll();
    return asAsked(request, reply(JSON.stringify(answers.shift())));
  };
  const trace = scratchFolder();
  const args = ['review', '--format', 'json', '--trace', trace];
  const { stdout, stderr } = await route.run(args, route.identity, { cwd: repository.path });

  const report = JSON.parse(stdout);
  expect(report).toMatchObject({ outcome: 'complete', findings: [{ title: offByOne().title }], usage: { calls: 2 } });
  expect(report.usage.costUsd).toBeGreaterThan(0);
  expect(route.cloud.tokens.issued).toHaveLength(2);
  const written = [stdout, stderr, ...readdirSync(trace).map((name) => readFileSync(join(trace, name), 'utf8'))].join();
  for (const { token } of route.cloud.tokens.issued) expect(written).not.toContain(token);
});
