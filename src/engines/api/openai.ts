import { createOpenAI } from '@ai-sdk/openai';
import type { SharedV3ProviderOptions } from '@ai-sdk/provider';
import * as z from 'zod';
import type { Settings } from '../../config/settings.ts';
import type { Run } from '../../run/run.ts';
import type { Engine } from '../engine.ts';
import { baseUrlFrom, givenValue, openAiEffort, readVariable, requireVariable } from '../engine-config.ts';
import { customHeaders, keyAdvice } from '../headers.ts';
import { endpointFetch } from './endpoint.ts';
import { sdkEngine } from './sdk-engine.ts';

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
  const isGateway = givenValue(env, 'OPENAI_BASE_URL') !== undefined;
  const custom = customHeaders('openai', settings, env);
  // A gateway may hold the key itself, and know us by a header of its own.
  if (!isGateway || Object.keys(custom).length === 0) requireVariable(env, 'openai', 'OPENAI_API_KEY');
  const key = readVariable(env, 'OPENAI_API_KEY');
  const scopes = ['OPENAI_ORG_ID', 'OPENAI_PROJECT_ID'].filter((name) => givenValue(env, name));
  const provider = createOpenAI({
    apiKey: key ?? '',
    organization: readVariable(env, 'OPENAI_ORG_ID'),
    project: readVariable(env, 'OPENAI_PROJECT_ID'),
    baseURL: baseUrlFrom(env, 'OPENAI_BASE_URL', 'https://api.openai.com/v1'),
    fetch: endpointFetch(network, {
      key: keyAdvice('openai', [key && 'OPENAI_API_KEY', ...scopes], isGateway),
      address: 'Check the model id and OPENAI_BASE_URL; for a server without the Responses API, use compatible:.',
    }),
  });
  const marksCache = PAYS_FOR_CACHE_WRITES.test(id);
  const optionsFor = (effort: Settings['reasoningEffort']): SharedV3ProviderOptions => ({
    openai: {
      // By default OpenAI keeps each request, and with it the code, for later retrieval.
      store: false,
      reasoningSummary: null,
      // Unless forced, the client drops the effort for a model that is newer than its own list.
      ...(effort && { reasoningEffort: effort, forceReasoning: true }),
      ...(marksCache && { promptCacheKey: 'secondlook', promptCacheOptions: { mode: 'explicit' } }),
    },
  });
  return sdkEngine(provider.responses(id), settings, {
    ...ENDING,
    providerOptions: optionsFor(openAiEffort(id, settings)),
    lowEffortOptions: optionsFor('low'),
    cachePoint: marksCache ? { openai: { promptCacheBreakpoint: { mode: 'explicit' } } } : undefined,
  });
}

/** The client takes a response that is failed, cancelled or still in progress for a finished one. */
function stopReason(body: unknown): string | undefined {
  const response = ResponseStatus.parse(body);
  const messages = response.output.filter(({ type }) => type === 'message');
  const statuses = [response, ...messages].flatMap((each) => each.status ?? []);
  return response.incomplete_details?.reason ?? statuses.find((each) => each !== 'completed') ?? statuses[0];
}
