import { text } from 'node:stream/consumers';
import { strictSchemaFaults } from '../engines/strict-schema.ts';
import { listen } from './http-server.ts';

export interface ModelCall {
  model: string;
  task: 'find' | 'verify' | 'follow-up' | 'answer' | 'check-notes' | 'guide' | 'requirements' | 'other';
  /** All messages, joined. */
  prompt: string;
  schema: { properties: Record<string, unknown> };
}

/** An object is sent as JSON, a string as it is, and a `Response` in place of the completion. */
type Reply = object | string | Response;
export type Script = Partial<Record<ModelCall['task'], (call: ModelCall) => Reply | Promise<Reply>>>;

/** A `find` answer's finding, with only what a test cares about given. */
export function proposal(fields: Record<string, unknown>) {
  return {
    startLine: 1,
    endLine: 1,
    reasoning: 'Private reasoning.',
    trigger: 'Any call.',
    title: 'Wrong result',
    body: 'This gives the wrong result.',
    severity: 'major',
    category: 'bug',
    confidence: 92,
    worthFixing: true,
    ...fields,
  };
}

/** A `verify` answer that agrees with up to 30 candidates. */
export function confirmAll(fields: Record<string, unknown> = {}) {
  const verdict = { reasoning: 'True.', confidence: 92, worthFixing: true, suggestionCorrect: true, ...fields };
  return { verdicts: Array.from({ length: 30 }, (_, index) => ({ id: index + 1, ...verdict })) };
}

/** A `guide` answer with the first files of its prompt in one group. */
export function guideTo(prompt: string) {
  const paths = Array.from(prompt.matchAll(/^(\S+) \(\w+, \+\d+ -\d+\)$/gm), ([, path]) => path).slice(0, 30);
  return {
    overview: 'A change.',
    groups: [{ title: 'All', summary: 'The change.', paths, mechanical: false }],
    decisions: [],
  };
}

const DEFAULTS: Script = { find: () => ({ summary: 'A change.', findings: [] }), verify: () => confirmAll() };
const TASK_BY_FIELD = {
  findings: 'find',
  verdicts: 'verify',
  outcome: 'follow-up',
  reply: 'answer',
  notes: 'check-notes',
  groups: 'guide',
  requirements: 'requirements',
} as const;

/** A loopback chat-completions server for `compatible:`. Assign to `script` to change its answers. */
export async function startScriptedModel(script: Script = {}) {
  const state = { script, calls: [] as ModelCall[] };
  const { url, close } = await listen(async (request, response) => {
    if (request.method !== 'POST') return void response.writeHead(404).end();
    const body = JSON.parse(await text(request));
    const schema = body.response_format.json_schema.schema;
    const faults = strictSchemaFaults(schema);
    if (faults.length > 0) return void response.writeHead(400).end(`Not a strict schema: ${faults}`);
    const task = Object.entries(TASK_BY_FIELD).find(([field]) => field in schema.properties)?.[1] ?? 'other';
    const prompt = body.messages
      .flatMap(({ content }) => (typeof content === 'string' ? content : content.map((part) => part.text)))
      .join('\n\n');
    const call = { model: body.model, task, prompt, schema };
    state.calls.push(call);

    const answer = state.script[task] ?? DEFAULTS[task] ?? (() => new Response(`No ${task} script`, { status: 400 }));
    const reply = await answer(call);
    const sent = reply instanceof Response ? reply : completion(call, reply);
    response.writeHead(sent.status, Object.fromEntries(sent.headers)).end(await sent.text());
  });
  const env = { SECONDLOOK_MODEL: 'compatible:scripted', SECONDLOOK_BASE_URL: `${url}/v1` };
  return Object.assign(state, { url, env, close });
}

function completion(call: ModelCall, reply: object | string): Response {
  const content = typeof reply === 'string' ? reply : JSON.stringify(reply);
  return Response.json({
    model: call.model,
    choices: [{ index: 0, message: { role: 'assistant', content }, finish_reason: 'stop' }],
    usage: { prompt_tokens: Math.ceil(call.prompt.length / 4), completion_tokens: Math.ceil(content.length / 4) },
  });
}
