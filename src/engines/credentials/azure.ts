import { createHttpHeaders, type HttpClient, type PipelineResponse } from '@azure/core-rest-pipeline';
import { AggregateAuthenticationError, DefaultAzureCredential } from '@azure/identity';
import { errorMessage } from '../../core/errors.ts';
import type { Environment } from '../../core/run-scope.ts';
import { givenValue } from '../engine-config.ts';
import { asSentence, type Grant, type SignInRequest } from './protocol.ts';

/** Entra's code and first sentence. Trace ids and times follow them. */
const ENTRA_REFUSAL = /AADSTS\d+: .*?(?=\.\s|\.?$|\.\\r)/m;

/** The fix for each of Entra's codes; the first match counts. */
const FIXES: ReadonlyArray<readonly [RegExp, string]> = [
  [/AADSTS(7000215|7000222)\b/, "Set AZURE_CLIENT_SECRET to the value of a current secret, not to the secret's id."],
  [/AADSTS(700016|90002|900023)\b/, 'Check AZURE_CLIENT_ID and AZURE_TENANT_ID.'],
  [/AADSTS700024\b/, 'Write a fresh identity token to AZURE_FEDERATED_TOKEN_FILE.'],
  [
    /AADSTS(70021\d*|70025)\b/,
    "Give the application a federated credential with the token's issuer, subject and audience.",
  ],
  [/AADSTS(70043|700082|50173|5007[689])\b/, 'Run "az login" again.'],
];
const ANY_FIX = 'Check AZURE_TENANT_ID, AZURE_CLIENT_ID and their secret, certificate or token file.';
const PROOFS = ['AZURE_CLIENT_SECRET', 'AZURE_CLIENT_CERTIFICATE_PATH', 'AZURE_FEDERATED_TOKEN_FILE'];

/** The library's own client knows neither our authorities nor which addresses to keep from a proxy. */
const httpClient: HttpClient = {
  async sendRequest(request): Promise<PipelineResponse> {
    const { url, method, headers, body, timeout } = request;
    const signal = timeout > 0 ? AbortSignal.timeout(timeout) : null;
    const response = await fetch(url, { method, headers: headers.toJSON(), body: body ? String(body) : null, signal });
    const received = createHttpHeaders(Object.fromEntries(response.headers));
    return { request, status: response.status, headers: received, bodyAsText: await response.text() };
  },
};

/** Asks Azure's default chain: an application's secret, certificate or federated token, a managed identity, or `az`. */
export async function signIn({ env, scope = '' }: SignInRequest): Promise<Grant> {
  const proof = PROOFS.find((name) => givenValue(env, name));
  const missing = ['AZURE_TENANT_ID', 'AZURE_CLIENT_ID'].filter((name) => !givenValue(env, name));
  // The chain would go on to another identity.
  if (proof && missing.length > 0) throw new Error(`${proof} is not enough. Also set ${missing.join(' and ')}.`);
  const options = {
    httpClient,
    retryOptions: { maxRetries: 1 },
    // The library would ask the public cloud whether it knows the operator's authority.
    disableInstanceDiscovery: givenValue(env, 'AZURE_AUTHORITY_HOST') !== undefined,
  };
  try {
    const { token, expiresOnTimestamp } = await new DefaultAzureCredential(options).getToken(scope);
    return { secret: token, expiresAt: expiresOnTimestamp };
  } catch (error) {
    throw new Error(explained(error, env, proof));
  }
}

/** The chain's error has a paragraph for each source, most of which were never set up. */
function explained(error: unknown, env: Environment, proof: string | undefined): string {
  const all = errorMessage(error);
  const refusal = ENTRA_REFUSAL.exec(all)?.[0];
  if (refusal) return `${asSentence(refusal)} ${FIXES.find(([pattern]) => pattern.test(refusal))?.[1] ?? ANY_FIX}`;
  if (proof && /ENOENT|No content on the file/.test(all))
    return `${proof} names no file, or an empty one. Write it first.`;
  if (/Invalid value for AZURE_TOKEN_CREDENTIALS/.test(all)) {
    return 'AZURE_TOKEN_CREDENTIALS names no source. Write prod, dev or one such as AzureCliCredential.';
  }
  if (!(error instanceof AggregateAuthenticationError)) return `${asSentence(all)} ${ANY_FIX}`;
  if (/Please run 'az login'/.test(all)) return 'The Azure CLI has no current login. Run "az login".';
  if (givenValue(env, 'AZURE_CLIENT_ID') && /Identity not found/i.test(all)) {
    return 'This machine has no managed identity with the id in AZURE_CLIENT_ID. Assign it, or set AZURE_CLIENT_SECRET.';
  }
  return 'No credentials were found. Set AZURE_OPENAI_API_KEY, run "az login", or give the job or machine an Entra identity.';
}
