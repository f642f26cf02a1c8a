import { createOpenAI } from '@ai-sdk/openai';
import * as z from 'zod';
import type { Settings } from '../../config/settings.ts';
import type { Run } from '../../run/run.ts';
import type { Engine } from '../engine.ts';
import { baseUrlFrom, requireVariable } from '../engine-config.ts';
import { endpointFetch } from './endpoint.ts';
import { sdkEngine } from './sdk-engine.ts';

/** These models have no effort `none`; the client would leave it out for GPT-6, and so ask for the default. */
const ALWAYS_REASONS = /^(o\d|gpt-5(-|$)|gpt-(?!6-sol$|6-luna$|6\.1-terra$)[6-9])/;
/** These models cache each whole prompt, at a surcharge and for no gain, unless told where a shared prefix ends. */
const PAYS_FOR_CACHE_WRITES = /^gpt-(5\.[6-9]|[6-9])/;

const status = z.string().nullish();
const ResponseStatus = z.object({
  status,
  incomplete_details: z.object({ reason: status }).nullish(),
  output: z.array(z.object({ type: z.string(), status })),
});
/** The protocol gives a reason only for an answer that is not whole, and the status is optional. */
const ENDING = { finished: ['completed', null], stopReason };

export function createEngine(id: string, settings: Settings, { network, env }: Run): Engine {
  const provider = createOpenAI({
    apiKey: requireVariable(env, 'openai', 'OPENAI_API_KEY'),
    baseURL: baseUrlFrom(env, 'OPENAI_BASE_URL', 'https://api.openai.com/v1'),
    fetch: endpointFetch(network, {
      key: 'Check OPENAI_API_KEY.',
      address: 'Check the model id and OPENAI_BASE_URL; for a server without the Responses API, use compatible:.',
    }),
  });
  const effort = settings.reasoningEffort === 'none' && ALWAYS_REASONS.test(id) ? 'low' : settings.reasoningEffort;
  // Unless forced, the client drops the effort for a model that is newer than its own list.
  const reasoning = effort && { reasoningEffort: effort, forceReasoning: true };
  // By default OpenAI keeps each request, and with it the code, for later retrieval.
  const openai = { store: false, reasoningSummary: null, ...reasoning };
  if (!PAYS_FOR_CACHE_WRITES.test(id))
    return sdkEngine(provider.responses(id), settings, { ...ENDING, providerOptions: { openai } });
  return sdkEngine(provider.responses(id), settings, {
    ...ENDING,
    providerOptions: { openai: { ...openai, promptCacheKey: 'secondlook', promptCacheOptions: { mode: 'explicit' } } },
    cachePoint: { openai: { promptCacheBreakpoint: { mode: 'explicit' } } },
  });
}

/** The client takes a response that is failed, cancelled or still in progress for a finished one. */
function stopReason(body: unknown): string | undefined {
  const response = ResponseStatus.parse(body);
  const messages = response.output.filter(({ type }) => type === 'message');
  const statuses = [response, ...messages].flatMap((each) => each.status ?? []);
  return response.incomplete_details?.reason ?? statuses.find((each) => each !== 'completed') ?? statuses[0];
}
