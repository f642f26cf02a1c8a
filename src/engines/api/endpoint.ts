import * as z from 'zod';
import { errorMessage } from '../../core/errors.ts';
import { parseJson } from '../../core/text.ts';
import { retryAfterMs } from '../../http/api-client.ts';
import type { Fetch, Network } from '../../http/network.ts';
import { CallActivity } from '../activity.ts';
import { asBroken, brokenStream, classifyFailure, type ErrorResponse, statusInBody } from '../classify-response.ts';
import { ModelError } from '../engine.ts';
import { readBody } from './read-body.ts';
import { protocolAt, type StreamProtocol } from './stream-protocols.ts';

const CERTIFICATE_FAULT = /certificate|CERT_/i;
const CHECK_ROUTE =
  "Check the time limits of any gateway or proxy on the way, and that it speaks this provider's protocol.";
const HUNG_UP = /other side closed|ECONNRESET/;
/** A connection that closes sooner was dead already, and the model never got the request. */
const STALE_CONNECTION_MS = 10_000;
const REFUSAL_STATUSES = [400, 403, 404, 405, 406, 415, 422, 500, 501];
const REFUSES_USAGE = /stream_options|include_usage/;
/** OpenAI streams some models only to verified organisations, and on AWS streaming is a permission of its own. */
const REFUSES_STREAM = /\bstream(ing)?\b|InvokeModelWithResponseStream/i;
const CANNOT = /support|allow|permit|authorized|verified|implement|disabled|enabled|available|unknown|unrecog|must be/i;

const Said = z.object({ message: z.string() }).transform(({ message }) => message);
const ErrorBody = z.union([
  // OpenRouter says only "Provider returned error", and adds the provider's own words.
  z
    .object({ error: z.object({ message: z.string(), metadata: z.object({ raw: z.string() }) }) })
    .transform(({ error }) => `${error.message}: ${error.metadata.raw}`),
  z
    .object({ error: z.object({ message: z.string(), metadata: z.object({ reason: z.string() }) }) })
    .transform(({ error }) => `${error.message} (${error.metadata.reason})`),
  z.object({ error: z.union([Said, z.string()]) }).transform(({ error }) => error),
  z.object({ response: z.object({ error: Said }) }).transform(({ response }) => response.error),
  z.tuple([z.object({ error: Said })]).transform(([{ error }]) => error),
  Said,
  z.object({ detail: z.string() }).transform(({ detail }) => detail),
]);

/** A request as it leaves, after it has been made to ask for a stream. */
export interface OutgoingRequest {
  readonly url: URL;
  readonly headers: Headers;
  readonly body: string | undefined;
}

export interface EndpointOptions {
  /**
   * Gives the headers that authorise a request. A signature covers the address, which differs for a stream, so it must
   * be made here and not by a provider's client.
   */
  authorize?(request: OutgoingRequest): Promise<Headers>;
}

/** The ways to ask for an answer, from the best to the one that every server takes. */
type Form = 'stream' | 'stream-without-usage' | 'whole';

/**
 * A `fetch` that returns only successful JSON, and throws all else as a `ModelError` that names the endpoint. It turns
 * a request for an answer into one for a stream, and the stream back into one body, so that a client reads one form.
 */
export function endpointFetch(network: Network, advice: ErrorResponse['advice'], options: EndpointOptions = {}): Fetch {
  // Node loads these on first use, which takes twice as long once the parser has changed V8's flags.
  const { Headers, Request, Response } = globalThis;
  let bestForm: Form = 'stream';

  async function send(request: OutgoingRequest, init: RequestInit | undefined): Promise<Response> {
    const headers = [...((await options.authorize?.(request)) ?? request.headers)];
    // A redirect would carry the key and the code to an address that nobody configured.
    return network
      .fetch(request.url, { ...init, headers, body: request.body, redirect: 'manual' })
      .catch((error: unknown) => Promise.reject(unreachable(request.url, error, CallActivity.of(init?.signal))));
  }

  return async (input, init) => {
    const url = new URL(input instanceof Request ? input.url : input);
    // A client must be given a key, even where a gateway wants none.
    const given = [...new Headers(init?.headers)].filter(([, value]) => !/^(Bearer)?$/.test(value));
    const asked = { url, headers: new Headers(given), body: init?.body?.toString() };
    const protocol = asked.body === undefined ? undefined : protocolAt(url);
    const activity = CallActivity.of(init?.signal);

    for (let form = bestForm; ; ) {
      const request = protocol && form !== 'whole' ? forStream(asked, protocol, form) : asked;
      if (activity) activity.isStreamed = request !== asked;
      const response = await send(request, init);
      if (response.ok && protocol) {
        if (isSimpler(form, bestForm)) bestForm = form;
        return Response.json(await readAnswer(response, request.url, protocol, activity, advice));
      }
      const text = await response.text().catch(() => '');
      const next = protocol && request !== asked ? simplerForm(form, protocol, response.status, text) : null;
      if (next === null) return Response.json(successfulJson(response, text, request.url, advice));
      form = next;
    }
  };
}

function forStream(
  { url, headers, body = '{}' }: OutgoingRequest,
  protocol: StreamProtocol,
  form: Form,
): OutgoingRequest {
  const address = new URL(url);
  if (protocol.streamPath) address.pathname = url.pathname.replace(protocol.path, protocol.streamPath);
  for (const [name, value] of Object.entries(protocol.query ?? {})) address.searchParams.set(name, value);
  const fields = { ...protocol.fields, ...(form === 'stream' && protocol.usageFields) };
  return { url: address, headers, body: JSON.stringify({ ...JSON.parse(body), ...fields }) };
}

function isSimpler(form: Form, than: Form): boolean {
  return form === 'whole' || than === 'stream';
}

/** The form to try next, if it is the asking for a stream that the server refused. */
function simplerForm(form: Form, protocol: StreamProtocol, status: number, text: string): Form | null {
  if (!REFUSAL_STATUSES.includes(status)) return null;
  if (form === 'stream' && protocol.usageFields && REFUSES_USAGE.test(text)) return 'stream-without-usage';
  const lacksRoute = protocol.streamPath !== undefined && [404, 405, 501].includes(status);
  return lacksRoute || (REFUSES_STREAM.test(text) && CANNOT.test(text)) ? 'whole' : null;
}

async function readAnswer(
  response: Response,
  url: URL,
  protocol: StreamProtocol,
  activity: CallActivity | undefined,
  advice: ErrorResponse['advice'],
): Promise<unknown> {
  const body = await readBody(response, protocol, activity);
  if (body.kind === 'whole') {
    const json = successfulJson(response, body.text, url, advice);
    // A server that answers in one piece has shown the calls in its queue that it works.
    activity?.heardOutput(0);
    return json;
  }
  if (body.kind === 'broken')
    throw brokenStream(`broke off its answer at ${nameOf(url)} (${rootCause(body.why)}). ${CHECK_ROUTE}`);
  const message = `got an error in the stream from ${nameOf(url)}: ${wordsOf(body.text)}`;
  const retryAfter = retryDelayInBody(body.text);
  const error = classifyFailure(message, { status: statusInBody(body.text), body: body.text, retryAfter, advice });
  throw activity?.outputBytes && error.details.retry !== undefined ? asBroken(error) : error;
}

function successfulJson(
  { ok, status, headers }: Response,
  body: string,
  url: URL,
  advice: ErrorResponse['advice'],
): unknown {
  const json = parseJson(body);
  const isError = ErrorBody.safeParse(json).success;
  if (ok && json !== undefined && !isError) return json;
  // Some gateways report an outage upstream inside a successful response.
  const effective = ok && isError ? statusInBody(body) : status;
  const retryAfter = retryAfterMs(headers) ?? retryDelayInBody(body);
  const words = wordsOf(body);
  const message = `got HTTP ${status} from ${nameOf(url)}${words ? `: ${words}` : ''}`;
  throw classifyFailure(message, { status: effective, body, retryAfter, advice });
}

function wordsOf(body: string): string {
  const said = ErrorBody.safeParse(parseJson(body)).data;
  return said ?? (/^\s*</.test(body) ? 'a web page, not an API answer' : body.trim().slice(0, 200));
}

function nameOf(url: URL): string {
  return `${url.origin}${url.pathname}`;
}

function rootCause(error: unknown): string {
  let root = error;
  while (root instanceof Error && root.cause instanceof Error) root = root.cause;
  return errorMessage(root instanceof AggregateError ? root.errors[0] : root);
}

function unreachable(url: URL, error: unknown, activity: CallActivity | undefined): ModelError {
  const cause = rootCause(error);
  if (activity && HUNG_UP.test(cause) && Date.now() - activity.sentAt >= STALE_CONNECTION_MS) {
    return brokenStream(`lost its connection to ${nameOf(url)} before the answer began (${cause}). ${CHECK_ROUTE}`);
  }
  const message = `could not be reached at ${nameOf(url)} (${cause}).`;
  return CERTIFICATE_FAULT.test(cause)
    ? new ModelError('rejected', `${message} Name your certificate authority with --ca-file.`, { lasting: true })
    : new ModelError('unavailable', message, { retry: 'back-off' });
}

/** Google names its wait in the body, not in a header. */
function retryDelayInBody(body: string): number | null {
  const seconds = /"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1];
  return seconds === undefined ? null : Number(seconds) * 1000;
}
