import * as z from 'zod';
import { parseJson } from '../../core/text.ts';
import type { TokenCounts } from '../engine.ts';

type Fields = Record<string, unknown>;

/** Puts the events of one stream together into the body that the same request would have got without streaming. */
export interface Assembly {
  /** Takes an event, and returns what the model wrote in it. Throws if the event is malformed. */
  add(event: unknown, name: string): string;
  /** The event that ends the answer has come. */
  isWhole(): boolean;
  /** More may follow a whole answer, such as its usage. */
  expectsMore?(): boolean;
  body(): unknown;
  /** The tokens that the provider has reported so far. */
  spent?(): TokenCounts | null;
}

/** How one API streams. */
export interface StreamProtocol {
  /** Matches the end of the path of a request for one JSON body. */
  readonly path: RegExp;
  /** What replaces that end, where streams have an address of their own. */
  readonly streamPath?: string;
  readonly query?: Readonly<Record<string, string>>;
  /** The fields that ask for a stream. */
  readonly fields?: Fields;
  /** Further fields that ask for the usage, which some servers refuse. */
  readonly usageFields?: Fields;
  readonly hasJsonLines?: boolean;
  assemble(): Assembly;
}

/** The event that stands for the `[DONE]` line. */
export const DONE = 'done';

const STREAM = { stream: true };
const PROTOCOLS: readonly StreamProtocol[] = [
  { path: /\/messages$/, fields: STREAM, assemble: anthropicMessage },
  { path: /:rawPredict$/, streamPath: ':streamRawPredict', fields: STREAM, assemble: anthropicMessage },
  { path: /\/responses$/, fields: STREAM, assemble: openAiResponse },
  {
    path: /\/chat\/completions$/,
    fields: STREAM,
    usageFields: { stream_options: { include_usage: true } },
    assemble: chatCompletion,
  },
  { path: /:generateContent$/, streamPath: ':streamGenerateContent', query: { alt: 'sse' }, assemble: geminiContent },
  { path: /\/converse$/, streamPath: '/converse-stream', assemble: bedrockMessage },
  { path: /\/api\/chat$/, fields: STREAM, hasJsonLines: true, assemble: ollamaReply },
];

export function protocolAt(url: URL): StreamProtocol | undefined {
  return PROTOCOLS.find(({ path }) => path.test(url.pathname));
}

const text = z.string().nullish();
const count = z.number().nullish();
const fields = z.looseObject({}).nullish();

/** A later event repeats a field as null or empty without taking back its value. */
function given(object: Fields | null | undefined): Fields {
  return Object.fromEntries(Object.entries(object ?? {}).filter(([, value]) => value != null && value !== ''));
}

const AnthropicEvent = z.object({
  type: text,
  index: z.number().default(0),
  message: z.looseObject({ usage: fields }).nullish(),
  content_block: z.looseObject({ type: z.string(), text }).nullish(),
  delta: z.looseObject({ text, thinking: text, partial_json: text }).nullish(),
  usage: fields,
});
const AnthropicUsage = z.object({
  input_tokens: z.number().positive(),
  cache_read_input_tokens: count,
  cache_creation_input_tokens: count,
});

function anthropicMessage(): Assembly {
  const blocks = new Map<number, { readonly start: Fields; written: string }>();
  let message: Fields = { type: 'message' };
  let usage: Fields = { input_tokens: 0, output_tokens: 0 };
  let hasStopped = false;
  return {
    add(json, name): string {
      const { type = name, index, content_block: start, delta, ...event } = AnthropicEvent.parse(json);
      usage = { ...usage, ...given(event.message?.usage), ...given(event.usage) };
      if (type === 'message_start') message = { ...event.message, ...message };
      if (type === 'message_delta') message = { ...message, ...given(delta) };
      if (type === 'message_stop') hasStopped = true;
      if (start) blocks.set(index, { start, written: start.text ?? '' });
      if (type !== 'content_block_delta') return '';
      const piece = delta?.text ?? delta?.partial_json ?? '';
      const block = blocks.get(index) ?? { start: { type: 'text' }, written: '' };
      block.written += piece;
      blocks.set(index, block);
      return piece || (delta?.thinking ?? '');
    },
    isWhole: () => hasStopped,
    body(): Fields {
      const content = [...blocks.values()].flatMap(({ start, written }): Fields[] => {
        if (start.type === 'text') return [{ type: 'text', text: written }];
        return start.type === 'tool_use' ? [{ ...start, input: parseJson(written) ?? start.input ?? {} }] : [];
      });
      return { ...message, content, usage };
    },
    spent(): TokenCounts | null {
      const counts = AnthropicUsage.safeParse(usage).data;
      if (!counts) return null;
      const [cacheRead, cacheWrite] = [counts.cache_read_input_tokens ?? 0, counts.cache_creation_input_tokens ?? 0];
      return { input: counts.input_tokens + cacheRead + cacheWrite, output: 0, cacheRead, cacheWrite };
    },
  };
}

const OpenAiEvent = z.object({
  type: text,
  delta: z.string().catch(''),
  item: fields,
  response: z.looseObject({ status: text, output: z.array(z.unknown()).nullish() }).nullish(),
});

function openAiResponse(): Assembly {
  const items: unknown[] = [];
  let response: Fields | null = null;
  return {
    add(json, name): string {
      const { type = name, delta, item, response: last } = OpenAiEvent.parse(json);
      if (type === 'response.output_item.done') items.push(item);
      const status = /^response\.(completed|incomplete|failed|cancelled)$/.exec(type ?? '')?.[1];
      // Some relays leave the output out of the last event.
      if (status)
        response = { ...last, status: last?.status ?? status, output: last?.output?.length ? last.output : items };
      return delta;
    },
    isWhole: () => response !== null,
    body: () => response,
  };
}

/** Mistral writes content as a list of parts, some of which are thinking. */
const ChatContent = z.union([
  z.string(),
  z
    .array(z.object({ type: z.string(), text }))
    .transform((parts) => parts.map((part) => (part.type === 'text' ? (part.text ?? '') : '')).join('')),
]);
const ChatDelta = z.object({
  content: ChatContent.nullish(),
  refusal: text.catch(null),
  reasoning: text.catch(null),
  reasoning_content: text.catch(null),
  tool_calls: z.array(z.unknown()).nullish(),
});
const ChatChunk = z.object({
  choices: z.array(z.looseObject({ delta: ChatDelta.nullish(), message: ChatDelta.nullish() })).nullish(),
  usage: fields,
  x_groq: z.object({ usage: fields }).nullish(),
});
/** The arguments of a call do not matter, since no tool was offered. */
const SOME_TOOL_CALL = { id: 'call', function: { name: 'tool', arguments: '{}' } };

function chatCompletion(): Assembly {
  const message = { role: 'assistant', content: '', refusal: '', tool_calls: [] as unknown[] };
  let choice: Fields = {};
  let usage: Fields | undefined;
  let isDone = false;
  return {
    add(json, name): string {
      // A relay whose upstream has died may still close the stream in good form.
      if (name === DONE) isDone = message.content !== '' || 'finish_reason' in choice;
      const chunk = ChatChunk.parse(json);
      usage = chunk.usage ?? chunk.x_groq?.usage ?? usage;
      const { delta, message: whole, ...ending } = chunk.choices?.[0] ?? {};
      const said = delta ?? (message.content === '' ? whole : null);
      choice = { ...choice, ...given(ending) };
      message.content += said?.content ?? '';
      message.refusal += said?.refusal ?? '';
      if (said?.tool_calls?.length) message.tool_calls = [SOME_TOOL_CALL];
      return (said?.content ?? '') + (said?.reasoning_content ?? said?.reasoning ?? '');
    },
    isWhole: () => isDone || 'finish_reason' in choice,
    expectsMore: () => !isDone,
    body: () => ({ choices: [{ ...choice, message }], usage }),
  };
}

const GeminiCandidate = z.looseObject({
  content: z.object({ parts: z.array(z.looseObject({ text })).nullish() }).nullish(),
});
const GeminiChunk = z.looseObject({
  candidates: z.array(GeminiCandidate).nullish(),
  promptFeedback: z.looseObject({ blockReason: text }).nullish(),
});

function geminiContent(): Assembly {
  const parts: Fields[] = [];
  let candidate: Fields = {};
  let response: Fields = {};
  let isBlocked = false;
  return {
    add(json): string {
      const { candidates, ...rest } = GeminiChunk.parse(json);
      const { content, ...ending } = candidates?.[0] ?? {};
      response = { ...response, ...given(rest) };
      isBlocked ||= Boolean(rest.promptFeedback?.blockReason);
      // Only the last chunk's reason counts: some relays put STOP on every one.
      if (content?.parts?.some((part) => part.text)) delete candidate.finishReason;
      candidate = { ...candidate, ...given(ending) };
      parts.push(...(content?.parts ?? []));
      return content?.parts?.map((part) => part.text ?? '').join('') ?? '';
    },
    isWhole: () => isBlocked || 'finishReason' in candidate,
    expectsMore: () => true,
    body: () => ({ ...response, candidates: [{ ...candidate, content: { role: 'model', parts } }] }),
  };
}

const BedrockEvent = z.object({
  contentBlockIndex: z.number().default(0),
  start: z.object({ toolUse: fields }).nullish(),
  delta: z
    .object({ text, toolUse: z.object({ input: text }).nullish(), reasoningContent: z.object({ text }).nullish() })
    .nullish(),
  stopReason: text,
  usage: fields,
});

function bedrockMessage(): Assembly {
  const blocks = new Map<number, { readonly toolUse?: Fields | null; written: string }>();
  let stopReason: string | null = null;
  let usage: Fields | null = null;
  return {
    add(json): string {
      const { contentBlockIndex: index, start, delta, ...event } = BedrockEvent.parse(json);
      stopReason = event.stopReason ?? stopReason;
      usage = event.usage ?? usage;
      const piece = delta?.text ?? delta?.toolUse?.input ?? '';
      if (!start && piece === '') return delta?.reasoningContent?.text ?? '';
      const block = blocks.get(index) ?? { toolUse: start?.toolUse, written: '' };
      block.written += piece;
      blocks.set(index, block);
      return piece;
    },
    isWhole: () => stopReason !== null,
    expectsMore: () => usage === null,
    body(): Fields {
      const content = [...blocks.values()].map(({ toolUse, written }) =>
        toolUse ? { toolUse: { ...toolUse, input: parseJson(written) ?? {} } } : { text: written },
      );
      const counts = usage ?? { inputTokens: 0, outputTokens: 0, totalTokens: 0 };
      return { output: { message: { role: 'assistant', content } }, stopReason, usage: counts };
    },
  };
}

const OllamaChunk = z.looseObject({
  message: z.object({ content: text, thinking: text, tool_calls: z.array(z.unknown()).nullish() }).nullish(),
  done: z.boolean(),
});

function ollamaReply(): Assembly {
  const message = { content: '', thinking: '', tool_calls: [] as unknown[] };
  let last: Fields = {};
  return {
    add(json): string {
      const { message: said, ...rest } = OllamaChunk.parse(json);
      last = rest;
      message.content += said?.content ?? '';
      message.thinking += said?.thinking ?? '';
      message.tool_calls.push(...(said?.tool_calls ?? []));
      return (said?.content ?? '') + (said?.thinking ?? '');
    },
    isWhole: () => last.done === true,
    body: () => ({ ...last, message }),
  };
}
