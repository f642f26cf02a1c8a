import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { answerFormat } from '../../src/engines/answer-format.ts';
import { findReader, findShape } from '../../src/review/answers.ts';
import { completion, openChat } from './harness.ts';

test.each([
  ['anthropic/claude-sonnet-5.5', false],
  ['us.anthropic.claude-opus-5-5', false],
  ['claude-haiku-4-5', true],
  ['qwen3.5', true],
])('%s is asked to write out its reasoning: %s', async (id, asked) => {
  const { ask, server } = await openChat(() => completion('{"findings":[]}'), { model: [`compatible:${id}`] });
  await ask({ format: answerFormat(findShape, findReader) });
  const { required, properties } = server.posts()[0].body.response_format.json_schema.schema.properties.findings.items;
  expect(required).toEqual(Object.keys(properties));
  expect(required).toContain('title');
  expect(required.includes('reasoning')).toBe(asked);
  expect(JSON.stringify(server.posts()[0].body).includes('Your working')).toBe(asked);
});

test.each([
  ['team-default', [true, false, false]],
  ['gpt-6-sol', [true, true]],
])('when %s declines to write it out, it is asked for it: %j', async (id, asked) => {
  const asks = (body) => JSON.stringify(body).includes('Your working');
  const respond = (body) => completion('{"findings":[]}', { finish: asks(body) ? 'content_filter' : 'stop' });
  const { ask, server } = await openChat(respond, { model: [`compatible:${id}`] });
  for (const _ of [1, 2]) await ask({ format: answerFormat(findShape, findReader) }).catch(() => {});
  expect(server.posts().map(({ body }) => asks(body))).toEqual(asked);
});

test('no prompt asks for written reasoning, which Anthropic refuses', () => {
  const folder = new URL('../../prompts/', import.meta.url);
  const asks = /\breasoning\b|<thinking>|scratchpad|private (working|notes)|step by step/i;
  expect(readdirSync(folder).filter((name) => asks.test(readFileSync(new URL(name, folder), 'utf8')))).toEqual([]);
});
