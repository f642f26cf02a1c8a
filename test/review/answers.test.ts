import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { answerFormat } from '../../src/engines/answer-format.ts';
import { readAnswer } from '../../src/engines/read-answer.ts';
import { findReader, findShape, verifyReader, verifyShape } from '../../src/review/answers.ts';
import { askWithLookups } from '../../src/review/look-up-loop.ts';
import { completion, openChat, PARTS } from '../engines/harness.ts';
import { scratchFolder } from '../support/scratch.ts';
import { confirmAll } from '../support/scripted-model.ts';
import { cartRepository, finds, offByOne, reviewer } from './harness.ts';

const json = JSON.stringify;
const FIND = answerFormat(findShape, findReader);
const SCHEMA = json(FIND.schema);
const CLEAN = json(finds()());
const REAL = json(finds(offByOne())());
const ITEM = json(offByOne());
const OTHER = json(finds(offByOne({ title: 'Another' }))());

const titlesIn = (text) => readAnswer(text, FIND).value.findings.valid.map(({ title }) => title);

describe('a find answer', () => {
  test.each(
    Object.entries({
      'an empty draft': `${CLEAN}\n${REAL}`,
      'an empty object': `{}${REAL}`,
      'the schema before it': `${SCHEMA}\n${REAL}`,
      'the schema after it': `${REAL}\n${SCHEMA}`,
      'a draft that it corrects': `${OTHER}\nOn second thoughts:\n${REAL}`,
      'a copy of itself': REAL + REAL,
      'thinking after it': `${REAL}\n<think>\n${CLEAN}\n</think>`,
      'prose, and thinking after it': `Here:\n${REAL}\n<think>\n${CLEAN}\n</think>`,
      "gpt-oss's channels": `<|channel|>analysis<|message|>{"findings": [<|end|><|channel|>final<|message|>${REAL}`,
      'talk of a tag': `It strips \`<think>\` tags.\n${REAL}`,
    }),
  )('is read beside %s', (_, text) => {
    expect(titlesIn(text)).toEqual(['Reads past the end']);
  });

  test.each([
    '{"findings":[]}',
    '{"summary":"","findings":[],"lookups":null}',
    '{"summary":null,"findings":[],"model":"mine","error":null}',
    `{"summary":"I can't find a behaviour change.","findings":[]}`,
    `<think>${REAL}</think>${CLEAN}`,
    `${SCHEMA}\n\`\`\`json\n${CLEAN}\n\`\`\`\nSummary: nothing found. The default is: {"retries": 3}`,
    `${CLEAN}\n{"tokens":12}\nfindings: 0`,
  ])('finds nothing in case %#', (text) => {
    expect(titlesIn(text)).toEqual([]);
  });

  test.each(
    Object.entries({
      'an empty object': '{}',
      'endless repetition': CLEAN.repeat(20_000),
      'a null list': '{"summary":"x","findings":null}',
      'a wrong key': `{"summary":"x","issues":[${ITEM}]}`,
      'a wrong key beside the right one': `{"summary":"x","findings":[],"issues":[${ITEM}]}`,
      'findings inside the summary': json({ summary: `Fine. [${ITEM}]`, findings: [] }),
      'a repeated key': `{"findings":[${ITEM}],"findings":[]}`,
      'the schema': SCHEMA,
      'the schema, half filled in': '{"summary":{"type":"string"},"findings":[]}',
      'an example': '{"summary":"string","findings":[]}',
      'an echoed prompt that quotes a clean answer': `+${CLEAN}\nIt must fit this JSON Schema:\n${SCHEMA}`,
      'an example after the answer': `${REAL}\nWith no findings I would have written ${CLEAN}`,
      'an example after a wrong key': `{"issues":[${ITEM}]}\n${CLEAN}`,
      'a call for each finding': OTHER + REAL,
      'a refusal in the summary': `{"summary":"I'm sorry, but I can't assist with that.","findings":[]}`,
      'a refusal before it': `I cannot review this code.\n${CLEAN}`,
      'an error beside it': '{"findings":[],"error":"quota"}',
      'a draft, then a refusal': `${CLEAN}\nI can't help with that.`,
      'a draft, then an error': `${CLEAN}\n{"error":"quota"}`,
      'a draft, then an empty object': `${CLEAN}\n{}`,
      'a draft, then a wrong key': `${CLEAN}\n{"issues":[{"file":"cart.js","message":"Off by one"}]}`,
      'a draft, then a wrapped answer': `${CLEAN}\n{"result":${REAL}}`,
      'a draft, then a bare list': `${CLEAN}\n[${ITEM}]`,
      'a draft, then Python': `${CLEAN}\n${REAL.replaceAll('"', "'")}`,
      'a draft, then JavaScript': `${CLEAN}\n{summary: "x", findings: [{pa`,
      'a draft, then YAML': `${CLEAN}\nfindings:\n  - path: cart.js\n    title: Off by one\n    severity: major`,
      'a draft, then a brace': `${CLEAN}\n{\n`,
      'a draft, then an opened fence': `${CLEAN}\n\`\`\`json\n`,
      'a draft, then unfinished thinking': `${CLEAN}\n<think>Wait, the loop`,
      'a draft in a second thought': `<think>Hm.</think><think>${CLEAN}</think>`,
      'a draft in thinking after prose': `Sure. <thinking>${CLEAN}</thinking> The loop is wrong.`,
      'a draft in thinking with no opening tag': `${CLEAN}</think>The loop is wrong.`,
      "a draft in Magistral's thinking": `[THINK]${CLEAN}[/THINK]`,
    }),
  )('is not read from %s', (_, text) => {
    expect(() => titlesIn(text)).toThrow();
  });

  test('on a scale from 0 to 1 keeps its surest finding', () => {
    const { findings } = readAnswer(json(finds(offByOne({ confidence: 1 }))()), FIND).value;
    expect(findings.valid[0].confidence).toBe(100);
  });

  test('that breaks off anywhere after an empty draft is never the draft', () => {
    for (let length = 1; length < REAL.length; length++) {
      expect(() => titlesIn(`${CLEAN}\n${REAL.slice(0, length)}`), REAL.slice(0, length)).toThrow();
    }
  });
});

test('a finding with two verdicts that differ has none', () => {
  const verdict = (id, confidence) => ({ id, confidence, worthFixing: true });
  const text = json({ verdicts: [verdict(1, 0), verdict(1, 95), verdict(2, 90), verdict(2, 90)] });
  const { verdicts } = readAnswer(text, answerFormat(verifyShape, verifyReader)).value;
  expect(verdicts.valid.map(({ id }) => id)).toEqual([2]);
});

test.each([
  '{"outcome":"still-open","reply":"The loop is unchanged."}\nThe format: {"outcome":"withdrawn","reply":""}',
  '{"lookups":[{"kind":"list"}],"reasoning":"I need the caller.","outcome":"withdrawn","reply":""}',
])('a finding is not withdrawn by %s', async (text) => {
  const { gateway, settings } = await openChat(() => completion(text));
  const shape = z.object({
    reasoning: z.string().optional(),
    outcome: z.enum(['still-open', 'withdrawn']),
    reply: z.string(),
  });
  const question = { task: 'follow-up', phase: 'other', model: gateway.finders[0], parts: PARTS, shape };
  const asked = askWithLookups({ gateway, settings, context: { canLookUp: false } }, question);
  await expect(asked).rejects.toMatchObject({ failure: 'invalid-answer' });
});

describe('in a review', async () => {
  const run = await reviewer();
  const cart = cartRepository();
  const malformed = offByOne({ title: 'Loses the order', severity: 'blocker' });
  const inTurn =
    (...answers) =>
    () =>
      answers.length > 1 ? answers.shift()() : answers[0]();

  test('a malformed finding is asked for again', async () => {
    const mended = { ...malformed, severity: 'critical', quote: '  return sum;' };
    const { report, prompts } = await run(cart, {
      find: inTurn(finds(malformed, offByOne()), finds(mended, offByOne())),
    });
    expect(prompts('find')[1]).toMatch(/Item 1 of 2.*severity/s);
    expect([report.outcome, report.findings.length, report.notices]).toEqual(['complete', 2, []]);
  });

  test.each([
    ['again', finds(malformed, offByOne())],
    ['left out', finds(offByOne())],
    ['not answered', () => new Response('{}', { status: 400 })],
  ])('one that is then %s keeps the review partial, and out of the cache', async (_, second) => {
    const options = { cacheDir: scratchFolder(), cache: true };
    const verify = () => confirmAll({ confidence: 5 });
    const { report } = await run(cart, { find: inTurn(finds(malformed, offByOne()), second), verify }, options);
    expect([report.outcome, report.files[0].status, report.dropped.length]).toEqual(['partial', 'failed', 1]);
    expect((await run(cart, { find: finds() }, options)).prompts('find')).toHaveLength(1);
  });

  test('an empty list is no correction of a broken one', async () => {
    const { report } = await run(cart, { find: inTurn(finds(malformed), finds()) });
    expect([report.outcome, report.reason]).toEqual(['failed', expect.stringContaining('left out all')]);
  });

  test('a verifier that gave no verdict is really asked again, not its cached answer', async () => {
    const script = { find: finds(offByOne()), verify: inTurn(() => ({ verdicts: [] }), confirmAll) };
    const options = { cacheDir: scratchFolder(), cache: true };
    const { report } = await run(cart, script, options);
    expect([report.outcome, report.findings.length]).toEqual(['complete', 1]);
    expect((await run(cart, script, options)).calls).toEqual([]);
  });
});
