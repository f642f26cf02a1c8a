import { createAmazonBedrock } from '@ai-sdk/amazon-bedrock';
import type { LanguageModelV3CallOptions, LanguageModelV3GenerateResult } from '@ai-sdk/provider';
import { AwsV4Signer } from 'aws4fetch';
import * as z from 'zod';
import type { Settings } from '../../config/settings.ts';
import { UsageError } from '../../core/errors.ts';
import type { Environment } from '../../core/run-scope.ts';
import type { Fetch } from '../../http/network.ts';
import type { Run } from '../../run/run.ts';
import { CLAUDE_FINISHED_WITH_TOOL } from '../classify-response.ts';
import { openLogin, unlessOutage } from '../credentials/login.ts';
import type { Grant } from '../credentials/protocol.ts';
import type { Engine } from '../engine.ts';
import { baseUrlFrom, readVariable, requireVariable } from '../engine-config.ts';
import { type Cause, cloudFetch, hasOwnAuthorization, withBearer } from './cloud-endpoint.ts';
import type { OutgoingRequest } from './endpoint.ts';
import { sdkEngine } from './sdk-engine.ts';

/** Without a key the client would sign each request itself, before it is turned into one for a stream. */
const NO_KEY = 'none';
const REGION_VARIABLES = ['AWS_REGION', 'AWS_DEFAULT_REGION'];
/** Only these families take a cache point; the others refuse a request that holds one. */
const CACHING_FAMILIES = /anthropic\.|amazon\.nova/;

const ContentBlock = z.object({ text: z.string().nullish(), toolUse: z.object({ input: z.unknown() }).nullish() });
const ConverseResponse = z.object({ output: z.object({ message: z.object({ content: z.array(ContentBlock) }) }) });

const CAUSES: readonly Cause[] = [
  [/use case details/, "is not enabled for this account. Submit Anthropic's use case form in Bedrock's model catalog."],
  [
    /aws-marketplace:|have access to the model|not available for this account/,
    'is not enabled for this account. Have an administrator call it once in the Bedrock console, in this region.',
  ],
  [
    /service control policy/,
    'is denied by the organisation\'s policy. Allow bedrock:InvokeModel* there, or use a regional prefix such as "eu.".',
  ],
  [
    /not authorized to perform: bedrock:InvokeModel/,
    'may not be called by this identity. Allow bedrock:InvokeModel* on the inference profile and on its foundation model.',
  ],
  [
    /token included in the request is expired/,
    'is refused these credentials, which have expired. Renew them, or use a profile or a role in place of AWS_SESSION_TOKEN.',
  ],
  [
    /Bearer Token has expired/i,
    'is refused a key that has expired. Renew AWS_BEARER_TOKEN_BEDROCK, or unset it and use a role.',
  ],
  [
    /token included in the request is invalid/,
    'is refused these credentials. Check them, and that the account has enabled the region in AWS_REGION.',
  ],
  [/Signature (expired|not yet current)/, "is refused the time of the signature. Set this machine's clock."],
  [
    /signature we calculated does not match/,
    'is refused the signature. Check AWS_SECRET_ACCESS_KEY, and that no gateway changes the request.',
  ],
  [/ENOTFOUND bedrock-runtime/, 'is at an address that does not resolve. Check AWS_REGION.'],
];

export async function createEngine(id: string, settings: Settings, run: Run): Promise<Engine> {
  const { env } = run;
  const apiKey = readVariable(env, 'AWS_BEARER_TOKEN_BEDROCK');
  const isSigned = !apiKey && !hasOwnAuthorization('bedrock', settings, env);
  const keys = isSigned ? givenKeys(env) : undefined;
  const login = isSigned && !keys ? await openLogin({ cloud: 'aws' }, settings, run) : null;
  /** A profile may name the region, which is then known only once it has signed in. */
  async function region(): Promise<string> {
    const named = readVariable(env, ...REGION_VARIABLES) ?? (await login?.current())?.region;
    return checkedRegion(named ?? requireVariable(env, 'bedrock', ...REGION_VARIABLES));
  }
  async function address(): Promise<string> {
    return baseUrlFrom(
      env,
      'AWS_ENDPOINT_URL_BEDROCK_RUNTIME',
      `https://bedrock-runtime.${await region()}.amazonaws.com`,
    );
  }
  await address().catch(unlessOutage);

  const fetch = cloudFetch(run.network, {
    advice: {
      key: 'Check the AWS credentials, and that they allow bedrock:InvokeModel on this model.',
      address: 'Check the model id, which often needs a prefix such as "global." or "us.", and AWS_REGION.',
    },
    causes: CAUSES,
    login,
    authorize: async (request, grant = keys) =>
      grant ? signed(request, grant, await region()) : withBearer(request.headers, apiKey),
  });

  /** Takes the text from the response itself: for the newest Claude models the client keeps only its first `{…}`. */
  async function doGenerate(call: LanguageModelV3CallOptions): Promise<LanguageModelV3GenerateResult> {
    let body: unknown;
    const keepingBody: Fetch = async (input, init) => {
      const headers = Object.entries(init?.headers ?? {}).filter(([, value]) => value !== `Bearer ${NO_KEY}`);
      const response = await fetch(input, { ...init, headers });
      body = await response.clone().json();
      return response;
    };
    const server = { apiKey: NO_KEY, region: await region(), baseURL: await address(), fetch: keepingBody };
    const result = await createAmazonBedrock(server)(id).doGenerate(call);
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
    schemaRefusal: /toolChoice|tool_choice|support tool use|output_config\.format|outputConfig|compiled grammar/,
    cachePoint: CACHING_FAMILIES.test(id) ? { bedrock: { cachePoint: { type: 'default' } } } : undefined,
  });
}

function reasoningConfig(id: string, effort: Settings['reasoningEffort']): Record<string, string> | undefined {
  if (effort === null || effort === 'none') return undefined;
  // Nova reasons only when it is switched on.
  return { maxReasoningEffort: effort, ...(id.includes('amazon.nova') && { type: 'enabled' }) };
}

function givenKeys(env: Environment): Grant | undefined {
  const accessKeyId = readVariable(env, 'AWS_ACCESS_KEY_ID');
  if (!accessKeyId) return undefined;
  const secret = requireVariable(env, 'bedrock', 'AWS_SECRET_ACCESS_KEY');
  return { accessKeyId, secret, sessionToken: readVariable(env, 'AWS_SESSION_TOKEN'), expiresAt: null };
}

/** The region becomes a part of the host's name. */
function checkedRegion(region: string): string {
  if (/^[a-z\d-]+$/i.test(region)) return region;
  throw new UsageError("AWS_REGION, or the profile's region, is not a region's code. Write one such as eu-west-1.");
}

async function signed({ url, headers, body }: OutgoingRequest, grant: Grant, region: string): Promise<Headers> {
  const { accessKeyId = '', secret: secretAccessKey, sessionToken } = grant;
  const request = { method: 'POST', url: url.href, headers, body, service: 'bedrock', region };
  return (await new AwsV4Signer({ ...request, accessKeyId, secretAccessKey, sessionToken }).sign()).headers;
}
