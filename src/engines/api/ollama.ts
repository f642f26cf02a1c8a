import * as z from 'zod';
import type { Settings } from '../../config/settings.ts';
import type { Environment } from '../../core/run-scope.ts';
import type { Run } from '../../run/run.ts';
import { finishOf, unfinished } from '../classify-response.ts';
import { type Engine, type EngineReply, type EngineRequest, ModelError, splitByRole } from '../engine.ts';
import { parseBaseUrl, readVariable } from '../engine-config.ts';
import { customHeaders } from '../headers.ts';
import { LOCAL_WINDOW } from '../local/defaults.ts';
import { endpointFetch } from './endpoint.ts';

const ModelDetails = z.object({ model_info: z.record(z.string(), z.unknown()) });
const ChatReply = z.object({
  message: z.object({
    content: z.string(),
    thinking: z.string().nullish(),
    tool_calls: z.array(z.unknown()).nullish(),
  }),
  done: z.boolean(),
  done_reason: z.string().nullish(),
  prompt_eval_count: z.number().nullish(),
  eval_count: z.number().nullish(),
});

/** Uses Ollama's own API: the OpenAI-style one cannot set the window, and silently drops what does not fit. */
export function createEngine(model: string, settings: Settings, { network, env }: Run): Engine {
  const host = hostUrl(env);
  const key = readVariable(env, 'OLLAMA_API_KEY');
  const headers = {
    'content-type': 'application/json',
    ...(key && { authorization: `Bearer ${key}` }),
    ...customHeaders('ollama', settings, env),
  };
  const fetch = endpointFetch(network, {
    key: 'Check OLLAMA_API_KEY.',
    address: `Run "ollama pull ${model}", or check OLLAMA_HOST.`,
  });
  async function post(path: string, fields: object, signal: AbortSignal): Promise<unknown> {
    const body = JSON.stringify({ model, ...fields });
    return (await fetch(`${host}/api/${path}`, { method: 'POST', headers, body, signal })).json();
  }
  let window = settings.contextWindow ?? LOCAL_WINDOW;
  let { reasoningEffort } = settings;

  return {
    // `format` constrains what the model writes, but is not shown to it.
    needsSchemaInPrompt: () => true,
    async contextWindow(signal): Promise<number> {
      const { model_info: info } = ModelDetails.parse(await post('show', {}, signal));
      const trained = info[`${info['general.architecture']}.context_length`];
      if (typeof trained === 'number') window = Math.min(window, trained);
      return window;
    },
    async generate(request): Promise<EngineReply> {
      const used = { ...settings, reasoningEffort };
      const reply = ChatReply.safeParse(await post('chat', chatFields(request, window, used), request.signal)).data;
      if (!reply)
        throw new ModelError('rejected', 'did not answer as Ollama does. Check OLLAMA_HOST.', { lasting: true });
      const input = reply.prompt_eval_count ?? 0;
      const tokens = input > 0 ? { input, output: reply.eval_count ?? 0 } : null;
      // Older versions ignore `truncate`, and cut the prompt down to the window.
      if (input >= window) throw new ModelError('context-too-long', `could not read a prompt this long.`, { tokens });
      if (reply.message.tool_calls?.length) throw unfinished('it called a tool that it was not given', tokens);
      // Older versions give no reason, even at the limit.
      const isAtLimit = !reply.done_reason && (reply.eval_count ?? 0) >= request.maxOutputTokens;
      const finish = reply.done && !isAtLimit ? finishOf(reply.done_reason, ['stop', null], tokens) : 'cut-off';
      // Ollama turns thinking on by default, and a small model may spend all of its output on it.
      if (finish === 'cut-off' && reply.message.thinking && used.reasoningEffort === null) {
        reasoningEffort = 'none';
        throw new ModelError('cut-off', 'thought until its output ran out.', { retry: 0, tokens });
      }
      return { text: reply.message.content, finish, tokens };
    },
  };
}

function chatFields({ parts, schema, maxOutputTokens }: EngineRequest, window: number, settings: Settings): object {
  const { reasoningEffort: effort, temperature } = settings;
  return {
    messages: Object.entries(splitByRole(parts)).flatMap(([role, content]) => (content ? { role, content } : [])),
    format: schema,
    // `endpointFetch` asks for the stream, and goes back to this if it is refused.
    stream: false,
    truncate: false,
    shift: false,
    think: effort === 'none' ? false : (effort ?? undefined),
    options: { num_ctx: window, num_predict: maxOutputTokens, temperature: temperature ?? undefined },
  };
}

/** Reads OLLAMA_HOST as Ollama does: without a scheme, the port defaults to Ollama's own. */
function hostUrl(env: Environment): string {
  const value = readVariable(env, 'OLLAMA_HOST') ?? '';
  const bare = value.replace(/^(0\.0\.0\.0)?(?=:|$)/, '127.0.0.1');
  const url = value.includes('://') ? value : `http://${bare}${/:\d+/.test(bare) ? '' : ':11434'}`;
  return parseBaseUrl(url, 'OLLAMA_HOST').replace(/\/(v1|api)$/, '');
}
