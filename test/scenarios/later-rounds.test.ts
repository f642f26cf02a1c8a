import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { review } from '../../src/index.ts';
import { PROVIDERS } from '../engines/fake-providers.ts';
import { completion, refuse, serve } from '../engines/harness.ts';
import { cartRepository, offByOne } from '../review/harness.ts';
import { cleanEnvironment, scratchFolder } from '../support/scratch.ts';
import { confirmAll } from '../support/scripted-model.ts';

const repository = cartRepository(Object.fromEntries([0, 1, 2].map((n) => [`n${n}.txt`, `Note ${n}\n`])));
const asks = (n: number) => [{ kind: 'read', path: `n${n}.txt` }];

/** Four rounds of finding, the second with a finding, then four of verifying. */
const ANSWERS = [
  ...[0, 1, 2].map((n) => ({ summary: 'A change.', findings: n === 1 ? [offByOne()] : [], lookups: asks(n) })),
  { summary: 'A change.', findings: [], lookups: [] },
  ...[0, 1, 2].map((n) => ({ verdicts: [], lookups: asks(n) })),
  { ...confirmAll(), lookups: [] },
].map((answer) => JSON.stringify(answer));
/** The rounds that follow another, by their index. */
const LATER = [1, 2, 3, 5, 6, 7];

const ollama = { model: 'ollama:served', env: (url) => ({ OLLAMA_HOST: url }) };
const usage = { input_tokens: 1, output_tokens: 1 };

/** Each protocol's answer, and the field of its request that holds the user's message. */
const PROTOCOLS = {
  anthropic: [
    'messages',
    (text) => ({ type: 'message', content: [{ type: 'text', text }], stop_reason: 'end_turn', usage }),
  ],
  openai: [
    'input',
    (text) => ({
      output: [
        { type: 'message', role: 'assistant', id: 'm', content: [{ type: 'output_text', text, annotations: [] }] },
      ],
      usage,
    }),
  ],
  google: ['contents', (text) => ({ candidates: [{ content: { parts: [{ text }] }, finishReason: 'STOP' }] })],
  bedrock: [
    'messages',
    (text) => ({
      output: { message: { role: 'assistant', content: [{ text }] } },
      stopReason: 'end_turn',
      usage: { inputTokens: 1, outputTokens: 1, totalTokens: 2 },
    }),
  ],
  azure: ['messages', completion],
  compatible: ['messages', completion],
  ollama: ['messages', (content) => ({ message: { content }, done: true })],
} as const;

const isMarked = (block) => Boolean(block.cache_control ?? block.prompt_cache_breakpoint);

/** A request as its last message's blocks, the numbers of those that end a cached prefix, and all the rest. */
function split(body, field: string) {
  const last = body[field].at(-1);
  const blocks: string[] = [];
  const marked: number[] = [];
  for (const block of [last.content ?? last.parts].flat()) {
    if (!block.cachePoint) blocks.push(block.text ?? block);
    if (block.cachePoint || isMarked(block)) marked.push(blocks.length);
  }
  const withoutMarks = (key: string, value) => {
    if (key === 'cache_control' || key === 'prompt_cache_breakpoint') return undefined;
    return Array.isArray(value) ? value.filter((item) => !item?.cachePoint) : value;
  };
  return { blocks, marked, rest: JSON.stringify({ ...body, [field]: body[field].slice(0, -1) }, withoutMarks) };
}

test.each(Object.entries(PROTOCOLS))('%s: a later round only adds to the request', async (name, [field, answer]) => {
  const provider = PROVIDERS[name] ?? ollama;
  const bodies = [];
  const server = await serve(({ method, url, body }) =>
    method === 'POST' && url !== '/api/show' ? answer(ANSWERS[bodies.push(body) - 1]) : refuse(404, 'No route'),
  );
  const env = cleanEnvironment({ ...provider.env(server.url), SECONDLOOK_BASE_URL: `${server.url}/v1` });
  const report = await review({ cwd: repository.path, env, model: [provider.model] });
  expect([report.outcome, report.findings.length, bodies.length]).toEqual(['complete', 1, 8]);

  const marksCache = ['anthropic', 'bedrock', 'openai'].includes(name);
  for (const index of LATER) {
    const [earlier, later] = [bodies[index - 1], bodies[index]].map((body) => split(body, field));
    expect(later.rest).toBe(earlier.rest);
    const [before, after] = [earlier, later].map(({ blocks }) => blocks.join('\0'));
    expect(after.length).toBeGreaterThan(before.length);
    expect(after.slice(0, before.length)).toBe(before);
    // A cache is read where it was written.
    if (marksCache) expect(later.marked).toContain(earlier.marked.at(-1));
  }
});

test.each([
  ['anthropic', [true, true, true, false]],
  ['ollama', [true, true, false]],
])('%s: a model that goes on asking after its last round is offered look-ups %j', async (name, offers) => {
  const provider = PROVIDERS[name] ?? ollama;
  const offered = [];
  const server = await serve(({ url, body }) => {
    if (url === '/api/show') return refuse(404, 'No route');
    const mayAsk = 'lookups' in (body.format ?? body.output_config.format.schema).properties;
    offered.push(mayAsk);
    return PROTOCOLS[name][1](
      JSON.stringify({ summary: 'A change.', findings: [], ...(mayAsk && { lookups: asks(0) }) }),
    );
  });
  const env = cleanEnvironment(provider.env(server.url));
  const report = await review({ cwd: repository.path, env, model: [provider.model], lookupRounds: 1 });
  expect([report.outcome, offered]).toEqual(['complete', offers]);
});

test('a program reads the earlier round, then the new text, and the schema last', async () => {
  const folder = scratchFolder();
  const program = join(scratchFolder(), 'model.cjs');
  writeFileSync(
    program,
    `const fs = require('fs'), count = fs.readdirSync(${JSON.stringify(folder)}).length;
    fs.writeFileSync(${JSON.stringify(folder)} + '/' + count, fs.readFileSync(0));
    console.log(${JSON.stringify(ANSWERS)}[count]);`,
  );
  const report = await review({ cwd: repository.path, env: cleanEnvironment(), model: [`command:node ${program}`] });
  const inputs = readdirSync(folder).map((name) => readFileSync(join(folder, name), 'utf8'));
  expect([report.outcome, inputs.length]).toEqual(['complete', 8]);
  for (const index of LATER) {
    expect(inputs[index].slice(0, inputs[index - 1].length)).toBe(inputs[index - 1]);
    expect(JSON.parse(inputs[index].split('\n').at(-1))).toHaveProperty('properties.lookups');
  }
});
