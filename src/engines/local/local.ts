import { existsSync } from 'node:fs';
import { availableParallelism, homedir } from 'node:os';
import { resolve } from 'node:path';
import pLimit from 'p-limit';
import type { Settings } from '../../config/settings.ts';
import { errorMessage, UsageError } from '../../core/errors.ts';
import type { Run } from '../../run/run.ts';
import { finishOf } from '../classify-response.ts';
import { type Engine, type EngineReply, type EngineRequest, ModelError, splitByRole } from '../engine.ts';
import { DEFAULT_LOCAL_MODEL, LOCAL_WINDOW } from './defaults.ts';
import { downloadFromHub, parseHubName } from './hub.ts';
import { type Chat, type ChatItem, type Llama, type LlamaModel, loadRuntime } from './llama-runtime.ts';

/** A whole answer stops at the model's own end token, or at the end of the grammar. */
const FINISHED = ['eogtoken', 'stopgenerationtrigger'];
/** The tokens of the role markers that a chat template adds. */
const TEMPLATE_TOKENS = 64;
/** Thinking is turned off, for each chat template, because the grammar holds from the first token. */
const NO_THINKING = {
  qwen: { thoughts: 'discourage' },
  gemma4: { reasoning: false },
  seed: { thinkingBudget: 0 },
  jinjaTemplate: { reasoning: false },
};
/** Lists in an answer are bounded, since a small model may repeat itself until it is cut off. */
const MAX_ITEMS = 30;

interface LoadedModel {
  readonly llama: Llama;
  readonly model: LlamaModel;
  readonly chat: Chat;
  readonly window: number;
}

export async function createEngine(id: string, settings: Settings, run: Run): Promise<Engine> {
  const loaded = await load(id || DEFAULT_LOCAL_MODEL.name, settings, run);
  const oneAtATime = pLimit(1);
  return {
    // The grammar constrains what the model writes, but is not shown to it.
    needsSchemaInPrompt: () => true,
    contextWindow: async () => loaded.window,
    generate: (request) => oneAtATime(() => generate(loaded, request, settings.temperature)),
    close: () => oneAtATime(() => loaded.llama.dispose()),
  };
}

async function load(id: string, settings: Settings, run: Run): Promise<LoadedModel> {
  const file = resolve(run.cwd, id.replace(/^~(?=\/)/, run.env.HOME || homedir()));
  // A bare hub name never means a file, which the repository under review could supply.
  const onDisk = /\.gguf$|^[./~]/i.test(id) && existsSync(file);
  const hubName = onDisk ? null : parseHubName(id);
  // The runtime first: if it cannot be had, gigabytes would be downloaded for nothing.
  const runtime = await loadRuntime(settings, run);
  const modelPath = hubName ? await downloadFromHub(hubName, settings, run) : file;

  run.progress({ kind: 'step', text: 'Loading the local model' });
  let llama: Llama | undefined;
  try {
    llama = await runtime.getLlama({ build: 'never', logLevel: 'disabled', progressLogs: false });
    // Its threads wait for each other by spinning, so one too many for the free cores slows it many times over.
    llama.maxThreads = Math.max(1, Math.min(llama.cpuMathCores, availableParallelism() - 1));
    const model = await llama.loadModel({ modelPath });
    const contextSize = settings.contextWindow ?? { max: Math.min(model.trainContextSize, LOCAL_WINDOW) };
    const contextSequence = (await model.createContext({ contextSize })).getSequence();
    const chatWrapper = runtime.resolveChatWrapper(model, { customWrapperSettings: NO_THINKING });
    const chat = new runtime.LlamaChat({ contextSequence, chatWrapper });
    return { llama, model, chat, window: contextSequence.contextSize };
  } catch (error) {
    await llama?.dispose();
    const [cause] = errorMessage(error).split('\n');
    throw new UsageError(
      `Cannot load ${modelPath} (${cause}). Name a GGUF chat model that fits this machine's memory.`,
    );
  }
}

async function generate(loaded: LoadedModel, request: EngineRequest, temperature: number | null): Promise<EngineReply> {
  const { llama, model, chat, window } = loaded;
  request.signal.throwIfAborted();
  const { system, user } = splitByRole(request.parts);
  const input = model.tokenize(system).length + model.tokenize(user).length + TEMPLATE_TOKENS;
  // When the window fills, the library forgets the start of the prompt and carries on.
  const maxTokens = Math.min(request.maxOutputTokens, window - input);
  if (maxTokens < request.maxOutputTokens / 2) {
    throw new ModelError('context-too-long', `cannot fit ${input} tokens and an answer in its window of ${window}.`);
  }
  const history: ChatItem[] = [
    { type: 'system', text: system },
    { type: 'user', text: user },
    { type: 'model', response: [] },
  ];
  const { fullResponse, metadata } = await chat.generateResponse(history, {
    grammar: await llama.createGrammarForJsonSchema(grammarSchema(request.schema)),
    maxTokens,
    temperature: temperature ?? undefined,
    signal: request.signal,
  });
  // Where a template opens a thought all the same, the library files the answer under it.
  const response = fullResponse.map((piece) => (typeof piece === 'string' ? piece : piece.text)).join('');
  if (metadata.stopReason === 'maxTokens') {
    return { text: response, finish: 'cut-off', tokens: { input, output: maxTokens } };
  }
  const tokens = { input, output: model.tokenize(response).length };
  return { text: response, finish: finishOf(metadata.stopReason, FINISHED, tokens), tokens };
}

/** node-llama-cpp knows `oneOf` but not `anyOf`, and would let such a field be nothing but null. */
function grammarSchema(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(grammarSchema);
  if (typeof schema !== 'object' || schema === null) return schema;
  const entries = Object.entries(schema).map(([key, value]) => [key === 'anyOf' ? 'oneOf' : key, grammarSchema(value)]);
  const isList = 'type' in schema && schema.type === 'array';
  return { ...(isList && { maxItems: MAX_ITEMS }), ...Object.fromEntries(entries) };
}
