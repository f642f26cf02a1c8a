import * as z from 'zod';
import type { Settings } from '../../config/settings.ts';
import { UsageError } from '../../core/errors.ts';
import type { Run } from '../../run/run.ts';
import type { Engine } from '../engine.ts';
import { parseBaseUrl, readVariable } from '../engine-config.ts';
import { customHeaders, keyAdvice } from '../headers.ts';
import { chatCompletionsEngine } from './chat-completions.ts';
import { endpointFetch } from './endpoint.ts';

const size = z.number().positive().nullish().catch(null);
const ModelList = z.object({
  data: z.array(
    z.object({
      id: z.string(),
      owned_by: z.string().nullish(),
      max_model_len: size, // vLLM
      context_length: size, // OpenRouter
      context_window: size, // Groq
    }),
  ),
});
const LlamaCppProperties = z.object({ default_generation_settings: z.object({ n_ctx: size }) });

export function createEngine(id: string, settings: Settings, run: Run): Engine {
  if (settings.baseUrl === null) {
    throw new UsageError(
      'compatible: models need a server. Set SECONDLOOK_BASE_URL, such as http://localhost:8080/v1.',
    );
  }
  const baseURL = parseBaseUrl(settings.baseUrl, 'SECONDLOOK_BASE_URL').replace(/\/chat\/completions$/, '');
  const key = readVariable(run.env, 'SECONDLOOK_API_KEY');
  const headers: Record<string, string> = {
    ...(key && { authorization: `Bearer ${key}` }),
    ...customHeaders('compatible', settings, run.env),
  };
  const fetch = endpointFetch(run.network, {
    key: keyAdvice('compatible', ['SECONDLOOK_API_KEY'], true),
    address: 'Check the model id and SECONDLOOK_BASE_URL, which usually ends in /v1.',
  });

  async function contextWindow(signal: AbortSignal): Promise<number | null> {
    const get = async (url: string): Promise<unknown> => (await fetch(url, { headers, signal })).json();
    const { data } = ModelList.parse(await get(`${baseURL}/models`));
    if (data[0]?.owned_by === 'llamacpp') {
      // llama.cpp's list gives the window that the model was trained with, not the one that it is served with.
      const properties = await get(`${baseURL.replace(/\/v1$/, '')}/props?model=${encodeURIComponent(id)}`);
      return LlamaCppProperties.parse(properties).default_generation_settings.n_ctx ?? null;
    }
    const model = data.find((listed) => listed.id === id);
    return model?.max_model_len ?? model?.context_length ?? model?.context_window ?? null;
  }

  const server = { baseURL, headers, fetch, tokenParameter: 'max_tokens' } as const;
  // llama.cpp and its like hold the answer to the schema, but never show that schema to the model.
  return { ...chatCompletionsEngine(id, server, settings), contextWindow, needsSchemaInPrompt: () => true };
}
