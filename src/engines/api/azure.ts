import type { Settings } from '../../config/settings.ts';
import { UsageError } from '../../core/errors.ts';
import type { Environment } from '../../core/run-scope.ts';
import type { Run } from '../../run/run.ts';
import type { Engine } from '../engine.ts';
import { parseBaseUrl, readVariable, requireVariable } from '../engine-config.ts';
import { chatCompletionsEngine } from './chat-completions.ts';
import { endpointFetch } from './endpoint.ts';

/** Azure is asked for chat completions: every kind of deployment serves them, and its name does not tell its model. */
export function createEngine(deployment: string, settings: Settings, { network, env }: Run): Engine {
  const root = resourceUrl(env);
  const version = readVariable(env, 'AZURE_OPENAI_API_VERSION');
  const address = version
    ? {
        baseURL: `${root}/openai/deployments/${encodeURIComponent(deployment)}`,
        queryParams: { 'api-version': version },
      }
    : { baseURL: `${root}/openai/v1` };
  const fetch = endpointFetch(network, {
    key: 'Check AZURE_OPENAI_API_KEY.',
    address: "Check the deployment's name and AZURE_OPENAI_ENDPOINT.",
  });
  const server = { ...address, headers: credentials(env), fetch, tokenParameter: 'max_completion_tokens' } as const;
  return chatCompletionsEngine(deployment, server, settings);
}

function resourceUrl(env: Environment): string {
  const resource = readVariable(env, 'AZURE_RESOURCE_NAME');
  const endpoint = readVariable(env, 'AZURE_OPENAI_ENDPOINT') ?? (resource && `https://${resource}.openai.azure.com`);
  if (!endpoint)
    throw new UsageError('azure: models need AZURE_OPENAI_ENDPOINT, such as https://NAME.openai.azure.com.');
  // The portal shows a whole request address, or a Foundry project's, which people paste as it is.
  return parseBaseUrl(
    endpoint.replace(/(?<=[^/])\/(openai|api\/projects|models)([/?].*)?$/, ''),
    'AZURE_OPENAI_ENDPOINT',
  );
}

function credentials(env: Environment): Record<string, string> {
  const token = readVariable(env, 'AZURE_OPENAI_AD_TOKEN');
  if (token) return { authorization: `Bearer ${token}` };
  return { 'api-key': requireVariable(env, 'azure', 'AZURE_OPENAI_API_KEY', 'AZURE_API_KEY') };
}
