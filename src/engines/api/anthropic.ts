import { createAnthropic } from '@ai-sdk/anthropic';
import type { Settings } from '../../config/settings.ts';
import type { Run } from '../../run/run.ts';
import { CLAUDE_FINISHED_WITH_TOOL } from '../classify-response.ts';
import type { Engine } from '../engine.ts';
import { baseUrlFrom, readVariable, requireVariable } from '../engine-config.ts';
import { endpointFetch } from './endpoint.ts';
import { sdkEngine } from './sdk-engine.ts';

export function createEngine(id: string, settings: Settings, { network, env }: Run): Engine {
  const workspace = readVariable(env, 'ANTHROPIC_WORKSPACE_ID');
  const provider = createAnthropic({
    apiKey: requireVariable(env, 'anthropic', 'ANTHROPIC_API_KEY'),
    // Anthropic's own clients take this variable without the version, and others with it.
    baseURL: baseUrlFrom(env, 'ANTHROPIC_BASE_URL', 'https://api.anthropic.com').replace(/(\/v1)?$/, '/v1'),
    headers: workspace ? { 'anthropic-workspace-id': workspace } : {},
    fetch: endpointFetch(network, {
      key: 'Check ANTHROPIC_API_KEY.',
      address: 'Check the model id and ANTHROPIC_BASE_URL.',
    }),
  });
  const effort = settings.reasoningEffort ?? undefined;
  return sdkEngine(provider(id), settings, {
    finished: CLAUDE_FINISHED_WITH_TOOL,
    providerOptions: { anthropic: effort === 'none' ? { thinking: { type: 'disabled' } } : { effort } },
    cachePoint: { anthropic: { cacheControl: { type: 'ephemeral' } } },
  });
}
