import type { Settings } from '../../config/settings.ts';
import type { Environment } from '../../core/run-scope.ts';
import type { Fetch, Network } from '../../http/network.ts';
import type { ErrorResponse } from '../classify-response.ts';
import type { Login } from '../credentials/login.ts';
import type { Grant } from '../credentials/protocol.ts';
import { ModelError } from '../engine.ts';
import { customHeaders } from '../headers.ts';
import { endpointFetch, type OutgoingRequest } from './endpoint.ts';

/** How the three clouds refuse a token that has ended or was revoked. Azure also sends 401 for a missing role. */
const STALE = /HTTP 401 (?!.*(lacks the required|does not have access))|security token included in the request is/;

/** A cloud's words for a fault, and what to say instead: the rest of a sentence about the model, then the fix. */
export type Cause = readonly [words: RegExp, diagnosis: string];

export interface CloudEndpoint {
  readonly advice: ErrorResponse['advice'];
  /** The first match counts. */
  readonly causes: readonly Cause[];
  /** The login is null where a key does. */
  readonly login: Login | null;
  /** Puts the credentials into a request's headers. */
  authorize(request: OutgoingRequest, grant: Grant | undefined): Headers | Promise<Headers>;
}

/** An `endpointFetch` that renews a token which the server takes for expired, and says why a call was refused. */
export function cloudFetch(network: Network, endpoint: CloudEndpoint): Fetch {
  const { advice, login, authorize } = endpoint;
  const fetch = endpointFetch(network, advice, {
    authorize: async (request) => authorize(request, await login?.current()),
  });

  return async (input, init) => {
    const grant = await login?.current();
    try {
      return await fetch(input, init).catch((error: unknown) => {
        if (!login || !grant || !(error instanceof ModelError) || !STALE.test(error.message)) throw error;
        login.forget(grant);
        return fetch(input, init);
      });
    } catch (error) {
      throw error instanceof ModelError ? explained(error, endpoint) : error;
    }
  };
}

/** Adds a header if it has a value, unless the operator has set one of that name. */
export function withHeader(headers: Headers, name: string, value: string | undefined): Headers {
  return value ? new Headers({ [name]: value, ...Object.fromEntries(headers) }) : headers;
}

export function withBearer(headers: Headers, token: string | undefined): Headers {
  return withHeader(headers, 'authorization', token && `Bearer ${token}`);
}

/** Whether the operator's headers stand in for the cloud's credentials, as for a gateway that holds them itself. */
export function hasOwnAuthorization(kind: string, settings: Settings, env: Environment): boolean {
  const headers = customHeaders(kind, settings, env);
  return ['authorization', 'api-key'].some((name) => name in headers);
}

/** The diagnosis comes first, since a cloud's own words are long and the message is cut. */
function explained({ failure, message, details }: ModelError, { advice, causes, login }: CloudEndpoint): ModelError {
  const said = login?.redact(message) ?? message;
  const diagnosis = said.startsWith('could not sign in') ? undefined : causes.find(([words]) => words.test(said))?.[1];
  if (!diagnosis) return new ModelError(failure, said, details);
  const text = `${diagnosis} It ${said.replace(advice.key, '').replace(advice.address, '')}`.trim();
  return new ModelError(failure, text, failure === 'rejected' ? { ...details, lasting: true } : details);
}
