import { expect } from 'vitest';
import { PROVIDERS } from '../../engines/fake-providers.ts';
import { asAsked } from '../../engines/fake-wire.ts';
import { completion, GOOD, open, refuse, serve } from '../../engines/harness.ts';
import { runCli } from '../cli.ts';
import { fakeAws, ROLE } from './aws.ts';
import { APPLICATION, azureError, CLIENT_SECRET, fakeAzure } from './azure.ts';
import { fakeGoogle, googleError } from './google.ts';
import { fileWith, JOB_TOKEN, LOOPBACK_ONLY, urlOf } from './tokens.ts';

export const claudeReply = (text = GOOD) => ({
  type: 'message',
  content: [{ type: 'text', text }],
  stop_reason: 'end_turn',
  usage: { input_tokens: 1000, output_tokens: 100 },
});
export const geminiReply = (text = GOOD) => ({
  candidates: [{ content: { role: 'model', parts: [{ text }] }, finishReason: 'STOP' }],
  usageMetadata: { promptTokenCount: 1000, candidatesTokenCount: 100 },
});

/**
 * A route is a fake cloud with its model server. `reach` holds the variables that point at them, and `identity` those
 * of one way to sign in. `api.override` answers in place of the model.
 */
async function route(cloud, model: string, answer, variables: (url: string) => object, identity: object) {
  const api = await serve((request) => {
    try {
      return api.override?.(request) ?? answer(request);
    } catch (error) {
      return refuse(418, error.message);
    }
  });
  const reach = { ...LOOPBACK_ONLY, ...variables(api.url) };
  const { caFile } = cloud.tokenService;
  return {
    cloud,
    api,
    identity,
    /** Opens a gateway in this process. */
    open: (env = identity, settings = {}, options = {}) =>
      open(
        { model: [model], caFile, passEnv: ['NODE_OPTIONS'], ...settings },
        { env: { ...reach, ...env }, ...options },
      ),
    /** Runs the built command. */
    run: (args: string[], env = identity, options = {}) =>
      runCli([...args, ...(args.includes('--model') ? [] : ['--model', model]), '--pass-env', 'NODE_OPTIONS'], {
        env: { SECONDLOOK_CA_FILE: caFile, ...reach, ...env },
        ...options,
      }),
  };
}

export async function bedrockRoute() {
  const cloud = await fakeAws();
  function answer(request) {
    const region = /Credential=[^/]+\/\d+\/([\w-]+)/.exec(request.headers.authorization)?.[1];
    expect(region).toBe('eu-west-1');
    // The shared fake knows one key.
    const headers = { authorization: 'Bearer dummy-key' };
    return cloud.refusal(request, region) ?? asAsked(request, PROVIDERS.bedrock.answer({ ...request, headers }, false));
  }
  const variables = (url) => ({
    AWS_REGION: 'eu-west-1',
    AWS_ENDPOINT_URL_BEDROCK_RUNTIME: url,
    AWS_ENDPOINT_URL: cloud.tokenService.url,
    AWS_EC2_METADATA_SERVICE_ENDPOINT: cloud.metadata.url,
  });
  const identity = { AWS_ROLE_ARN: ROLE, AWS_WEB_IDENTITY_TOKEN_FILE: fileWith(JOB_TOKEN) };
  return route(cloud, PROVIDERS.bedrock.model, answer, variables, identity);
}

const VERTEX_PATH =
  /^\/(v1|v1beta1)\/projects\/([^/]+)\/locations\/([^/]+)\/publishers\/(\w+)\/models\/([^/:]+):(\w+)$/;

export async function vertexRoute(model = 'vertex:claude-sonnet-5-5') {
  const cloud = await fakeGoogle();
  function answer(request) {
    const { headers, body } = request;
    const [, , project, location, publisher, id, method] = VERTEX_PATH.exec(urlOf(request).pathname) ?? [];
    const refusal = cloud.refusal(request);
    if (refusal) return refusal;
    expect([headers['x-api-key'], headers['x-goog-api-key']]).toEqual([undefined, undefined]);
    if (project !== 'shop')
      return googleError(403, 'PERMISSION_DENIED', `Permission denied on resource project ${project}.`);
    const name = `Publisher Model \`projects/shop/locations/${location}/publishers/${publisher}/models/${id}\``;
    if (location === 'asia-south1')
      return googleError(400, 'FAILED_PRECONDITION', `${name} is not servable in region ${location}.`);
    if (!{ anthropic: /^claude-sonnet/, google: /^gemini-/ }[publisher]?.test(id)) {
      return googleError(
        404,
        'NOT_FOUND',
        `${name} was not found or your project does not have access to it. Please ensure you are using a valid model version. For more information, see: https://cloud.google.com/vertex-ai/generative-ai/docs/learn/model-versions`,
      );
    }
    if (publisher === 'google') {
      expect(['generateContent', 'streamGenerateContent']).toContain(method);
      return asAsked(request, geminiReply());
    }
    expect(method).toBe(body.stream ? 'streamRawPredict' : 'rawPredict');
    // Vertex refuses a model in the body, and betas that it does not know.
    expect([body.anthropic_version, body.model, headers['anthropic-beta']]).toEqual([
      'vertex-2023-10-16',
      undefined,
      undefined,
    ]);
    return asAsked(request, claudeReply());
  }
  const variables = (url) => ({ GOOGLE_VERTEX_BASE_URL: url, GCE_METADATA_HOST: new URL(cloud.metadata.url).host });
  return route(cloud, model, answer, variables, { GOOGLE_APPLICATION_CREDENTIALS: fileWith(cloud.files.account) });
}

export const RESOURCE_KEY = ['resource', 'key', '1'].join('-');
/** The protocol of each deployment in the fake resource. */
const DEPLOYMENTS = { 'gpt-6-sol': 'openai', 'claude-sonnet-5-5': 'anthropic', reviews: 'anthropic' };
const PROTOCOLS = {
  '/openai/v1/chat/completions': ['openai', 'api-key', 'https://cognitiveservices.azure.com', completion()],
  '/anthropic/v1/messages': ['anthropic', 'x-api-key', 'https://ai.azure.com', claudeReply()],
};

export async function azureRoute(model = 'azure:gpt-6-sol') {
  const cloud = await fakeAzure();
  function answer(request) {
    const { url, headers, body } = request;
    if (!PROTOCOLS[url]) return azureError(404, '404', 'Resource not found');
    const [protocol, keyHeader, audience, reply] = PROTOCOLS[url];
    const key = headers[keyHeader];
    if (key !== undefined && (key !== RESOURCE_KEY || headers.authorization)) {
      return azureError(401, '401', 'Access denied due to invalid subscription key or wrong API endpoint.');
    }
    const refusal = key ? null : cloud.refusal(request, audience);
    if (refusal) return refusal;
    if (!DEPLOYMENTS[body.model])
      return azureError(404, 'DeploymentNotFound', 'The API deployment for this resource does not exist.');
    if (DEPLOYMENTS[body.model] !== protocol)
      return azureError(404, 'api_not_supported', 'Requested API is currently not supported');
    if (protocol === 'anthropic') expect(headers['anthropic-version']).toBe('2023-06-01');
    return asAsked(request, reply);
  }
  const variables = (url) => ({
    AZURE_OPENAI_ENDPOINT: url,
    AZURE_AUTHORITY_HOST: cloud.tokenService.url,
    AZURE_POD_IDENTITY_AUTHORITY_HOST: cloud.metadata.url,
  });
  return route(cloud, model, answer, variables, { ...APPLICATION, AZURE_CLIENT_SECRET: CLIENT_SECRET });
}
