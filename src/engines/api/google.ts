import { createGoogleGenerativeAI } from '@ai-sdk/google';
import type { Settings } from '../../config/settings.ts';
import type { Run } from '../../run/run.ts';
import type { Engine } from '../engine.ts';
import { baseUrlFrom, requireVariable } from '../engine-config.ts';
import { endpointFetch } from './endpoint.ts';
import { sdkEngine } from './sdk-engine.ts';

const THINKING_TOKENS = { none: 0, low: 1024, medium: 8192, high: 24_576 };

export function createEngine(id: string, settings: Settings, { network, env }: Run): Engine {
  const baseUrl = baseUrlFrom(env, 'GOOGLE_GEMINI_BASE_URL', 'https://generativelanguage.googleapis.com');
  const provider = createGoogleGenerativeAI({
    apiKey: requireVariable(env, 'google', 'GEMINI_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY', 'GOOGLE_API_KEY'),
    baseURL: /\/v1\w*$/.test(baseUrl) ? baseUrl : `${baseUrl}/v1beta`,
    fetch: endpointFetch(network, {
      key: 'Check GEMINI_API_KEY.',
      address: 'Check the model id and GOOGLE_GEMINI_BASE_URL.',
    }),
  });
  const effort = settings.reasoningEffort;
  const google = effort ? { thinkingConfig: thinkingConfig(id, effort) } : {};
  return sdkEngine(provider(id), settings, { finished: ['stop'], providerOptions: { google } });
}

/** Gemini 2 takes only a budget, which Pro cannot have at zero. Of the later levels, only `low` and up suit all. */
function thinkingConfig(id: string, effort: keyof typeof THINKING_TOKENS): Record<string, string | number> {
  if (!id.includes('gemini-2')) return { thinkingLevel: effort === 'none' ? 'low' : effort };
  return { thinkingBudget: THINKING_TOKENS[effort === 'none' && id.includes('-pro') ? 'low' : effort] };
}
