import { type AmazonBedrockProviderSettings, createAmazonBedrock } from '@ai-sdk/amazon-bedrock';
import type { LanguageModelV3CallOptions, LanguageModelV3GenerateResult } from '@ai-sdk/provider';
import * as z from 'zod';
import type { Settings } from '../../config/settings.ts';
import type { Environment } from '../../core/run-scope.ts';
import type { Fetch } from '../../http/network.ts';
import type { Run } from '../../run/run.ts';
import { CLAUDE_FINISHED_WITH_TOOL } from '../classify-response.ts';
import type { Engine } from '../engine.ts';
import { baseUrlFrom, readVariable, requireVariable } from '../engine-config.ts';
import { endpointFetch } from './endpoint.ts';
import { sdkEngine } from './sdk-engine.ts';

/** Only these families take a cache point; the others refuse a request that holds one. */
const CACHING_FAMILIES = /anthropic\.|amazon\.nova/;

const ContentBlock = z.object({ text: z.string().nullish(), toolUse: z.object({ input: z.unknown() }).nullish() });
const ConverseResponse = z.object({ output: z.object({ message: z.object({ content: z.array(ContentBlock) }) }) });

export function createEngine(id: string, settings: Settings, { network, env }: Run): Engine {
  const region = requireVariable(env, 'bedrock', 'AWS_REGION', 'AWS_DEFAULT_REGION');
  const server = {
    ...credentials(env),
    region,
    baseURL: baseUrlFrom(env, 'AWS_ENDPOINT_URL_BEDROCK_RUNTIME', `https://bedrock-runtime.${region}.amazonaws.com`),
  };
  const fetch = endpointFetch(network, {
    key: 'Check the AWS credentials, and that they allow bedrock:InvokeModel on this model.',
    address: 'Check the model id, which often needs a prefix such as "global." or "us.", and AWS_REGION.',
  });

  /** Takes the text from the response itself: for the newest Claude models the client keeps only its first `{…}`. */
  async function doGenerate(call: LanguageModelV3CallOptions): Promise<LanguageModelV3GenerateResult> {
    let body: unknown;
    const keepingBody: Fetch = async (input, init) => {
      const response = await fetch(input, init);
      body = await response.clone().json();
      return response;
    };
    const result = await createAmazonBedrock({ ...server, fetch: keepingBody })(id).doGenerate(call);
    const blocks = ConverseResponse.parse(body).output.message.content;
    const text = blocks.map(({ text, toolUse }) => text ?? JSON.stringify(toolUse?.input) ?? '').join('');
    return { ...result, content: [{ type: 'text', text }, ...result.content.filter(({ type }) => type !== 'text')] };
  }

  return sdkEngine({ doGenerate }, settings, {
    finished: CLAUDE_FINISHED_WITH_TOOL,
    providerOptions: {
      bedrock: { reasoningConfig: reasoningConfig(id, settings.reasoningEffort) },
    },
    // The client sends a schema as a tool that must be called, which Llama, DeepSeek and others do not allow.
    schemaRefusal: /toolChoice|tool_choice|support tool use/,
    cachePoint: CACHING_FAMILIES.test(id) ? { bedrock: { cachePoint: { type: 'default' } } } : undefined,
  });
}

function reasoningConfig(id: string, effort: Settings['reasoningEffort']): Record<string, string> | undefined {
  if (effort === null || effort === 'none') return undefined;
  // Nova reasons only when it is switched on.
  return { maxReasoningEffort: effort, ...(id.includes('amazon.nova') && { type: 'enabled' }) };
}

function credentials(env: Environment): AmazonBedrockProviderSettings {
  const apiKey = readVariable(env, 'AWS_BEARER_TOKEN_BEDROCK');
  if (apiKey) return { apiKey };
  return {
    // The key is empty, since without one the client would look in the process's environment.
    apiKey: '',
    accessKeyId: requireVariable(env, 'bedrock', 'AWS_BEARER_TOKEN_BEDROCK', 'AWS_ACCESS_KEY_ID'),
    secretAccessKey: requireVariable(env, 'bedrock', 'AWS_SECRET_ACCESS_KEY'),
    sessionToken: readVariable(env, 'AWS_SESSION_TOKEN'),
  };
}
