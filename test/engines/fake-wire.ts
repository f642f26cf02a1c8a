import { crc32 } from 'node:zlib';

/** Each provider's stream for a given answer, as the chunks that go over the wire. */
export interface Wire {
  readonly contentType: string;
  /** The chunks up to the one that ends the answer. */
  readonly start: Array<string | Buffer>;
  /** That chunk, and those after it. */
  readonly end: Array<string | Buffer>;
  readonly keepAlive: string | Buffer;
  /** What the provider sends in place of the rest when it fails. */
  readonly error: string | Buffer;
}

const SSE = 'text/event-stream';
const data = (event) => `data: ${JSON.stringify(event)}\n\n`;
const named = (event) => `event: ${event.type}\n${data(event)}`;
const pieces = (text: string): string[] => text.match(/.{1,7}/gsu) ?? [];

function anthropic({ content, stop_reason, stop_details, usage }): Wire {
  const blocks = content.flatMap((block, index) => {
    const [empty, type, field, text] = {
      text: [{ text: '' }, 'text_delta', 'text', block.text],
      thinking: [{ thinking: '' }, 'thinking_delta', 'thinking', block.thinking],
      tool_use: [{ input: {} }, 'input_json_delta', 'partial_json', JSON.stringify(block.input)],
    }[block.type];
    return [
      { type: 'content_block_start', index, content_block: { ...block, ...empty } },
      ...pieces(text).map((piece) => ({ type: 'content_block_delta', index, delta: { type, [field]: piece } })),
      { type: 'content_block_stop', index },
    ];
  });
  const message = { type: 'message', content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } };
  const totals = { input_tokens: null, output_tokens: usage.output_tokens };
  const last = { type: 'message_delta', delta: { stop_reason, stop_details }, usage: totals };
  return {
    contentType: SSE,
    start: [{ type: 'message_start', message }, { type: 'ping' }, ...blocks, last].map(named),
    end: [named({ type: 'message_stop' })],
    keepAlive: named({ type: 'ping' }),
    error: named({ type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } }),
  };
}

function openai(response): Wire {
  const items = response.output.flatMap((item, output_index) => [
    { type: 'response.output_item.added', output_index, item: { ...item, content: [], status: 'in_progress' } },
    { type: 'response.content_part.added', output_index, content_index: 0, part: { ...item.content[0], text: '' } },
    ...pieces(item.content[0].text).map((delta) => ({
      type: 'response.output_text.delta',
      output_index,
      content_index: 0,
      delta,
    })),
    { type: 'response.output_item.done', output_index, item },
  ]);
  const created = {
    type: 'response.created',
    response: { id: response.id, status: 'in_progress', output: [], error: null },
  };
  const failed = { status: 'failed', error: { code: 'server_error', message: 'Overloaded' } };
  return {
    contentType: SSE,
    start: [created, ...items].map(named),
    end: [named({ type: response.incomplete_details ? 'response.incomplete' : 'response.completed', response })],
    keepAlive: named({ type: 'keepalive' }),
    error: named({ type: 'response.failed', response: failed }),
  };
}

function chat({ choices: [{ message, ...ending }], usage }, request): Wire {
  const chunk = (delta, fields = {}) =>
    data({ id: 'chatcmpl-1', choices: [{ index: 0, delta, finish_reason: null, ...fields }] });
  const { content, ...rest } = message;
  const counts = request.body.stream_options?.include_usage ? [data({ id: 'chatcmpl-1', choices: [], usage })] : [];
  const error = { code: 'server_error', message: 'Overloaded' };
  return {
    contentType: SSE,
    // Azure opens with the verdict of its filter, and no choice.
    start: [
      data({ choices: [], prompt_filter_results: [] }),
      chunk(rest),
      ...pieces(content ?? '').map((piece) => chunk({ content: piece })),
    ],
    end: [chunk({}, ending), ...counts, 'data: [DONE]\n\n'],
    keepAlive: ': OPENROUTER PROCESSING\n\n',
    error: `${data({ error, choices: [{ delta: { content: '' }, finish_reason: 'error' }] })}data: [DONE]\n\n`,
  };
}

function google({ candidates: [{ content, ...ending }], usageMetadata }): Wire {
  const chunk = (parts, fields = {}, usage = { promptTokenCount: usageMetadata.promptTokenCount }) =>
    `data: ${JSON.stringify({ candidates: [{ content: { role: 'model', parts }, ...fields }], usageMetadata: usage })}\r\n\r\n`;
  return {
    contentType: SSE,
    start: content.parts.flatMap((part) => pieces(part.text).map((text) => chunk([{ ...part, text }]))),
    end: [chunk([{ text: '' }], ending, usageMetadata)],
    keepAlive: ':\r\n\r\n',
    error: data({ error: { code: 503, message: 'Overloaded', status: 'UNAVAILABLE' } }),
  };
}

/** One frame of `application/vnd.amazon.eventstream`: lengths, their checksum, headers, payload, and a checksum of all. */
export function awsFrame(name: string, payload: object, kind = 'event'): Buffer {
  const number = (value: number) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
  const headers = Object.entries({ [`:${kind}-type`]: name, ':message-type': kind }).map(([key, value]) =>
    Buffer.from([key.length, ...Buffer.from(key), 7, 0, value.length, ...Buffer.from(value)]),
  );
  const [head, body] = [Buffer.concat(headers), Buffer.from(JSON.stringify({ ...payload, p: 'abcd' }))];
  const prelude = Buffer.concat([number(16 + head.length + body.length), number(head.length)]);
  const frame = Buffer.concat([prelude, number(crc32(prelude)), head, body]);
  return Buffer.concat([frame, number(crc32(frame))]);
}

function bedrock({ output, stopReason, usage }): Wire {
  const blocks = output.message.content.flatMap(({ text, toolUse, reasoningContent }, contentBlockIndex) => {
    const { input, ...call } = toolUse ?? {};
    const deltas = [
      ...pieces(text ?? '').map((piece) => ({ text: piece })),
      ...pieces(JSON.stringify(input) ?? '').map((piece) => ({ toolUse: { input: piece } })),
      ...pieces(reasoningContent?.reasoningText.text ?? '').map((piece) => ({ reasoningContent: { text: piece } })),
    ];
    return [
      ...(toolUse ? [awsFrame('contentBlockStart', { contentBlockIndex, start: { toolUse: call } })] : []),
      ...deltas.map((delta) => awsFrame('contentBlockDelta', { contentBlockIndex, delta })),
      awsFrame('contentBlockStop', { contentBlockIndex }),
    ];
  });
  return {
    contentType: 'application/vnd.amazon.eventstream',
    start: [awsFrame('messageStart', { role: 'assistant' }), ...blocks],
    end: [awsFrame('messageStop', { stopReason }), awsFrame('metadata', { usage, metrics: { latencyMs: 1 } })],
    keepAlive: awsFrame('contentBlockDelta', { contentBlockIndex: 0, delta: { text: '' } }),
    error: awsFrame('modelStreamErrorException', { message: 'Overloaded' }, 'exception'),
  };
}

function ollama({ message: { content, ...rest }, ...last }): Wire {
  const line = (message, fields = { done: false }) => `${JSON.stringify({ message, ...fields })}\n`;
  return {
    contentType: 'application/x-ndjson',
    start: [line({ content: '', ...rest }), ...pieces(content).map((piece) => line({ content: piece }))],
    end: [line({ content: '' }, last)],
    keepAlive: '\n',
    error: '{"error":"Overloaded"}\n',
  };
}

/** The stream that a request asks for, in its provider's way; null if it asks for one body. */
export function wireFor(request, answer): Wire | null {
  const { pathname, searchParams } = new URL(request.url, 'http://server');
  if (pathname.endsWith('/converse-stream')) return bedrock(answer);
  if (pathname.endsWith(':streamGenerateContent') && searchParams.get('alt') === 'sse') return google(answer);
  if (request.body.stream !== true) return null;
  if (/(\/messages|:streamRawPredict)$/.test(pathname)) return anthropic(answer);
  if (pathname.endsWith('/responses')) return openai(answer);
  return pathname.endsWith('/api/chat') ? ollama(answer) : chat(answer, request);
}

/** The answer in the form that the request asks for. */
export function asAsked(request, answer): Response {
  const wire = wireFor(request, answer);
  if (!wire) return Response.json(answer);
  const body = Buffer.concat([...wire.start, ...wire.end].map((chunk) => Buffer.from(chunk)));
  return new Response(body, { headers: { 'content-type': wire.contentType } });
}
