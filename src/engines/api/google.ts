import { createGoogleGenerativeAI, type GoogleGenerativeAIProviderSettings } from '@ai-sdk/google';
import type { Settings } from '../../config/settings.ts';
import type { Run } from '../../run/run.ts';
import type { Engine } from '../engine.ts';
import { baseUrlFrom, givenValue, readVariable, requireVariable } from '../engine-config.ts';
import { customHeaders, keyAdvice } from '../headers.ts';
import { endpointFetch } from './endpoint.ts';
import { sdkEngine } from './sdk-engine.ts';

const KEYS = ['GEMINI_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY', 'GOOGLE_API_KEY'];
const THINKING_TOKENS = { none: 0, low: 1024, medium: 8192, high: 24_576 };

export function createEngine(id: string, settings: Settings, { network, env }: Run): Engine {
  const baseUrl = baseUrlFrom(env, 'GOOGLE_GEMINI_BASE_URL', 'https://generativelanguage.googleapis.com');
  const isGateway = givenValue(env, 'GOOGLE_GEMINI_BASE_URL') !== undefined;
  // A gateway may hold the key itself, and know us by a header of its own.
  if (!isGateway || Object.keys(customHeaders('google', settings, env)).length === 0)
    requireVariable(env, 'google', ...KEYS);
  const server = {
    apiKey: readVariable(env, ...KEYS) ?? '',
    baseURL: /\/v1\w*$/.test(baseUrl) ? baseUrl : `${baseUrl}/v1beta`,
    fetch: endpointFetch(network, {
      key: keyAdvice('google', [KEYS.find((name) => givenValue(env, name))], isGateway),
      address: 'Check the model id and GOOGLE_GEMINI_BASE_URL.',
    }),
  };
  return geminiEngine(id, server, settings);
}

/** Gemini, through Google's own API or through Vertex. */
export function geminiEngine(id: string, server: GoogleGenerativeAIProviderSettings, settings: Settings): Engine {
  const effort = settings.reasoningEffort;
  const google = effort ? { thinkingConfig: thinkingConfig(id, effort) } : {};
  const lowEffortOptions = { google: { thinkingConfig: thinkingConfig(id, 'low') } };
  const model = createGoogleGenerativeAI(server)(id);
  return sdkEngine(model, settings, { finished: ['stop'], providerOptions: { google }, lowEffortOptions });
}

/** Gemini 2 takes only a budget, which Pro cannot have at zero. Of the later levels, only `low` and up suit all. */
function thinkingConfig(id: string, effort: keyof typeof THINKING_TOKENS): Record<string, string | number> {
  if (!id.includes('gemini-2')) return { thinkingLevel: effort === 'none' ? 'low' : effort };
  return { thinkingBudget: THINKING_TOKENS[effort === 'none' && id.includes('-pro') ? 'low' : effort] };
}
