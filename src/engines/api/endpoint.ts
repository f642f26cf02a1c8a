import * as z from 'zod';
import { errorMessage } from '../../core/errors.ts';
import { parseJson } from '../../core/text.ts';
import { retryAfterMs } from '../../http/api-client.ts';
import type { Fetch, Network } from '../../http/network.ts';
import { classifyFailure, type ErrorResponse } from '../classify-response.ts';
import { ModelError } from '../engine.ts';

const CERTIFICATE_FAULT = /certificate|CERT_/i;

const ErrorBody = z.union([
  // OpenRouter says only "Provider returned error", and adds the provider's own words.
  z
    .object({ error: z.object({ message: z.string(), metadata: z.object({ raw: z.string() }) }) })
    .transform(({ error }) => `${error.message}: ${error.metadata.raw}`),
  z.object({ error: z.object({ message: z.string() }) }).transform(({ error }) => error.message),
  z.object({ error: z.string() }).transform(({ error }) => error),
  z.object({ message: z.string() }).transform(({ message }) => message),
  z.object({ detail: z.string() }).transform(({ detail }) => detail),
]);

/** A `fetch` that returns only successful JSON, and throws all else as a `ModelError` that names the endpoint. */
export function endpointFetch(network: Network, advice: ErrorResponse['advice']): Fetch {
  // Node loads these on first use, which takes twice as long once the parser has changed V8's flags.
  const { Request, Response } = globalThis;
  return async (input, init) => {
    const url = new URL(input instanceof Request ? input.url : input);
    const endpoint = `${url.origin}${url.pathname}`;
    const { status, ok, headers, body } = await network
      // A redirect would carry the key and the code to an address that nobody configured.
      .fetch(input, { ...init, redirect: 'manual' })
      .then(async (reply) => ({ status: reply.status, ok: reply.ok, headers: reply.headers, body: await reply.text() }))
      .catch((error: unknown) => Promise.reject(unreachable(endpoint, error)));

    const json = parseJson(body);
    const said = ErrorBody.safeParse(json).data;
    if (ok && json !== undefined && said === undefined) return Response.json(json);
    const words = said ?? (/^\s*</.test(body) ? 'a web page, not an API answer' : body.trim().slice(0, 200));
    // Some gateways report an outage upstream inside a successful response.
    const effective = ok && said !== undefined ? null : status;
    const retryAfter = retryAfterMs(headers) ?? retryDelayInBody(body);
    const message = `got HTTP ${status} from ${endpoint}${words ? `: ${words}` : ''}`;
    throw classifyFailure(message, { status: effective, body, retryAfter, advice });
  };
}

function unreachable(endpoint: string, error: unknown): ModelError {
  let root = error;
  while (root instanceof Error && root.cause instanceof Error) root = root.cause;
  const cause = errorMessage(root instanceof AggregateError ? root.errors[0] : root);
  const message = `could not be reached at ${endpoint} (${cause}).`;
  return CERTIFICATE_FAULT.test(cause)
    ? new ModelError('rejected', `${message} Name your certificate authority with --ca-file.`, { lasting: true })
    : new ModelError('unavailable', message, { retry: 'back-off' });
}

/** Google names its wait in the body, not in a header. */
function retryDelayInBody(body: string): number | null {
  const seconds = /"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1];
  return seconds === undefined ? null : Number(seconds) * 1000;
}
