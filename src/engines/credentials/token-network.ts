import { errorMessage } from '../../core/errors.ts';
import { type Fetch, openNetwork } from '../../http/network.ts';
import type { SignInRequest, SignInResult } from './protocol.ts';

const METADATA_HOST = /^(169\.254\.\d+\.\d+|\[fd00:ec2::\w+\]|metadata\.google\.internal\.?)$/;
/** These mark a request to a metadata service at any other address, such as App Service's. */
const METADATA_HEADERS = ['metadata-flavor', 'metadata', 'x-identity-header', 'secret'];
/** Google's and Azure's libraries try these on any machine, so no answer only means that it is outside their cloud. */
const MAY_BE_ABSENT = /^\/(computeMetadata\/v1\/instance|metadata\/identity\/oauth2\/token)\/?$/;

/** The way out of the sign-in process. It watches the requests, since the libraries' errors hide what became of them. */
export interface TokenNetwork {
  readonly fetch: Fetch;
  /** The failure, if the last request met an outage rather than a refusal. */
  fault(): SignInResult | null;
  /** The address whose answer is awaited. */
  awaited(): string | null;
}

/** Token servers are reached like every other server, and metadata services never through a proxy. */
export async function openTokenNetwork({ env, cwd, caFile }: SignInRequest): Promise<TokenNetwork> {
  const usual = await openNetwork(caFile, { env, cwd });
  const direct = await openNetwork(caFile, { env: { ...env, no_proxy: '*' }, cwd });
  let fault: SignInResult | null = null;
  let awaited: string | null = null;

  const fetch: Fetch = async (input, init) => {
    const request = new Request(input, init);
    const { method, headers, signal } = request;
    const url = new URL(request.url);
    const isMetadata = METADATA_HOST.test(url.hostname) || METADATA_HEADERS.some((name) => headers.has(name));
    const body = request.body && (await request.text());
    awaited = url.origin;
    try {
      // A redirect would carry a secret to an address that nobody configured.
      const options: RequestInit = { method, headers: [...headers], body, signal, redirect: 'manual' };
      const response = await (isMetadata ? direct : usual).fetch(url, options);
      const isDown = response.status >= 500 || response.status === 429;
      // A chain goes on to the metadata service after a token server's outage, which must not hide that.
      if (isDown)
        fault = { failure: `${url.origin} answered HTTP ${response.status}. Try again later.`, isOutage: true };
      else if (!isMetadata || response.ok) fault = null;
      return response;
    } catch (error) {
      if (!MAY_BE_ABSENT.test(url.pathname)) fault = unreachable(url.origin, error, isMetadata);
      throw error;
    } finally {
      awaited = null;
    }
  };
  return { fetch, fault: () => fault, awaited: () => awaited };
}

function unreachable(origin: string, error: unknown, isMetadata: boolean): SignInResult {
  let root = error;
  while (root instanceof Error && root.cause instanceof Error) root = root.cause;
  const cause = errorMessage(root instanceof AggregateError ? root.errors[0] : root);
  const isCertificate = /certificate|CERT_/i.test(cause);
  const usualFix = isMetadata ? 'Try again later.' : 'Check HTTPS_PROXY and NO_PROXY.';
  const fix = isCertificate ? 'Name your certificate authority with --ca-file.' : usualFix;
  return { failure: `${origin} could not be reached (${cause}). ${fix}`, isOutage: !isCertificate };
}
