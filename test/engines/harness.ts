import { text } from 'node:stream/consumers';
import { onTestFinished, vi } from 'vitest';
import * as z from 'zod';
import { answerFormat } from '../../src/engines/answer-format.ts';
import { createGateway } from '../../src/engines/gateway.ts';
import { openNetwork } from '../../src/http/network.ts';
import { listen } from '../support/http-server.ts';
import { cleanEnvironment, testScope, testSettings } from '../support/scratch.ts';
import { asAsked } from './fake-wire.ts';

export const FORMAT = answerFormat(z.object({ reply: z.string(), note: z.string().nullish() }));
export const GOOD = '{"reply":"fine","note":null}';
export const SECRET = ['hunter', '2-secret'].join('');

export const PARTS = [
  { role: 'system', text: 'You review code.', endsSharedPrefix: true },
  { role: 'user', text: 'The guidelines.', endsSharedPrefix: true },
  { role: 'user', text: 'The change.' },
];

const masker = { mask: (value) => value.replaceAll(SECRET, '[masked]'), maskFile: async (_, value) => value };

/** A gateway that is closed with the test, and `ask`, which puts a plain question to its first model. */
export async function open(overrides, { env = {}, scope: scopeOverrides = {}, ...options } = {}) {
  // A server has a few seconds to name its context window, which a busy machine could miss.
  const timeLimit = vi.spyOn(AbortSignal, 'timeout').mockReturnValue(new AbortController().signal);
  onTestFinished(() => timeLimit.mockRestore());
  const settings = testSettings(overrides);
  const scope = testScope({ env: cleanEnvironment(env), ...scopeOverrides });
  const network = await openNetwork(settings.caFile, scope);
  onTestFinished(() => network.close());
  const gateway = await createGateway({ ...scope, masker, network }, settings, { cacheAnswers: false, ...options });
  onTestFinished(() => gateway.close());
  const question = (fields = {}) => ({
    task: 'answer',
    phase: 'other',
    model: gateway.finders[0],
    parts: PARTS,
    format: FORMAT,
    ...fields,
  });
  const ask = (fields = {}) => gateway.ask(question(fields));
  return { gateway, scope, settings, question, ask };
}

/** A prompt as it is sent to a model that must be shown the schema. */
export const withSchema = (prompt: string, schema = FORMAT.schema) =>
  `${prompt}\n\nAnswer with one JSON object and nothing else. It must fit this JSON Schema:\n\n${JSON.stringify(schema)}`;

export const saying = (words: string) => ({ parts: [{ role: 'user', text: words }] });

/**
 * A request handler that records each request and sends what `respond` returns: a `Response`, or an object as JSON.
 * A function is handed the response to write.
 */
export function recording(respond) {
  const requests = [];
  const handler = async (incoming, outgoing) => {
    const raw = await text(incoming);
    const { method, url, headers } = incoming;
    const request = { method, url, headers, raw, body: raw.startsWith('{') ? JSON.parse(raw) : undefined };
    requests.push(request);
    const reply = await respond(request);
    if (typeof reply === 'function') return reply(outgoing);
    const response = reply instanceof Response ? reply : Response.json(reply);
    outgoing
      .writeHead(response.status, Object.fromEntries(response.headers))
      .end(Buffer.from(await response.arrayBuffer()));
  };
  return { requests, handler, posts: () => requests.filter(({ method }) => method === 'POST') };
}

export async function serve(respond) {
  const recorder = recording(respond);
  const { url, close, server } = await listen(recorder.handler);
  onTestFinished(close);
  return { url, server, ...recorder };
}

export function refuse(status: number, message: string, headers = {}) {
  return Response.json({ error: { message } }, { status, headers });
}

export function completion(
  content = GOOD,
  { finish = 'stop', usage = { prompt_tokens: 100, completion_tokens: 10 } } = {},
) {
  return { choices: [{ index: 0, message: { role: 'assistant', content }, finish_reason: finish }], usage };
}

/** A gateway to `compatible:a`. `respond` gets each chat request's body and its number, from 1. */
export async function openChat(respond, overrides = {}, options = {}) {
  let count = 0;
  const server = await serve(({ method, body }) =>
    method === 'POST' ? respond(body, ++count) : refuse(404, 'No route'),
  );
  return { server, ...(await open({ model: ['compatible:a'], baseUrl: `${server.url}/v1`, ...overrides }, options)) };
}

export async function openProvider(
  provider,
  settings = {},
  respond = (request) => asAsked(request, provider.answer(request, false)),
) {
  const server = await serve((request) => {
    try {
      return request.method === 'POST' && request.url !== '/api/show' ? respond(request) : refuse(404, 'No route');
    } catch (error) {
      return refuse(418, error.message);
    }
  });
  const opened = await open(
    { model: [provider.model], baseUrl: `${server.url}/v1`, ...settings },
    { env: provider.env(server.url) },
  );
  return { ...opened, server };
}
