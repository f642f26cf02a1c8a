import { setTimeout as sleep } from 'node:timers/promises';
import type * as z from 'zod';
import { errorMessage, ServiceError, UsageError } from '../core/errors.ts';
import { jsonEscape } from '../core/text.ts';
import type { Fetch } from './network.ts';

export class HttpError extends ServiceError {
  override readonly name = 'HttpError';
  /** The status, or null when no answer came. */
  readonly status: number | null;
  readonly body: string;

  constructor(message: string, status: number | null, body = '') {
    super(message);
    this.status = status;
    this.body = body;
  }

  /** Whether a write that ended this way may have been stored: read again before repeating it. */
  get isUnclear(): boolean {
    return this.status === null || this.status >= 500 || this.status < 300;
  }
}

export interface ApiOptions {
  readonly fetch: Fetch;
  /** The API's root, which may have a path. Credentials go to its origin and nowhere else. */
  readonly baseUrl: string;
  readonly headers: () => Record<string, string> | Promise<Record<string, string>>;
  /** The wait after a refusal that the server means as "later", or null for any other. Default: any 429. */
  readonly throttledMs?: (response: Response, body: string) => number | null;
  /** A listener for each response, for the server's clock and for requests to slow down. */
  readonly onResponse?: (response: Response) => void;
  /** Awaited before each attempt, whose time limit starts after it. */
  readonly awaitTurn?: () => Promise<void> | undefined;
  /** A listener for each wait that `throttledMs` names. */
  readonly onThrottled?: (ms: number) => void;
  /** Ends a wait between attempts. Requests themselves go on, since clean-up follows an abort. */
  readonly signal?: AbortSignal;
}

export interface ApiRequest {
  readonly method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** A path below the base URL, or a whole URL on the same origin. */
  readonly path: string;
  readonly query?: Readonly<Record<string, string | number | boolean | undefined>>;
  readonly body?: unknown;
  /** Whether to try again after an unclear end. Default: all but POST. */
  readonly repeatable?: boolean;
}

export interface ApiResponse<T> {
  readonly value: T;
  readonly status: number;
  readonly headers: Headers;
}

interface ApiClient {
  /** An empty body is parsed as null. */
  send<T>(schema: z.ZodType<T>, request: ApiRequest): Promise<ApiResponse<T>>;
  json<T>(schema: z.ZodType<T>, request: ApiRequest): Promise<T>;
}

const ATTEMPTS = 4;
const FIRST_BACK_OFF_MS = 200;
const REQUEST_TIMEOUT_MS = 60_000;
const DEFAULT_THROTTLE_MS = 60_000;
export const MAX_WAIT_MS = 300_000;
const MAX_REDIRECTS = 5;

export function createApiClient(options: ApiOptions): ApiClient {
  const { throttledMs = throttledBy429 } = options;

  async function send<T>(schema: z.ZodType<T>, request: ApiRequest): Promise<ApiResponse<T>> {
    const url = requestUrl(options.baseUrl, request);
    const repeatable = request.repeatable ?? request.method !== 'POST';
    for (let attempt = 1; ; attempt++) {
      let wait: number | null = null;
      await options.awaitTurn?.();
      try {
        const { response, text } = await exchange(options, url, request);
        if (response.ok) return parseResponse(schema, response, text, describe(url, request));
        wait = throttledMs(response, text);
        if (wait !== null) options.onThrottled?.(wait);
        throw new HttpError(`${describe(url, request)} answered ${refusal(response, text)}`, response.status, text);
      } catch (error) {
        const passing = error instanceof HttpError && (error.status === null || error.status >= 500);
        if (wait === null && passing && repeatable) wait = backOffMs(attempt, FIRST_BACK_OFF_MS);
        if (wait === null || wait > MAX_WAIT_MS || attempt === ATTEMPTS) throw error;
        await sleep(wait, undefined, { signal: options.signal }).catch(() => Promise.reject(error));
      }
    }
  }

  return { send, json: async (schema, request) => (await send(schema, request)).value };
}

function throttledBy429(response: Response): number | null {
  return response.status === 429 ? (retryAfterMs(response.headers) ?? DEFAULT_THROTTLE_MS) : null;
}

function requestUrl(baseUrl: string, request: ApiRequest): URL {
  const url = new URL(/^https?:\/\//.test(request.path) ? request.path : baseUrl.replace(/\/+$/, '') + request.path);
  if (url.origin !== new URL(baseUrl).origin) {
    throw new ServiceError(`Refused to send the token for ${new URL(baseUrl).origin} to ${url.origin}`);
  }
  for (const [name, value] of Object.entries(request.query ?? {})) {
    if (value !== undefined) url.searchParams.set(name, String(value));
  }
  return url;
}

/** One attempt. Follows a redirect only for a read, and only on the same origin. */
async function exchange(
  options: ApiOptions,
  url: URL,
  request: ApiRequest,
  redirects = 0,
): Promise<{ response: Response; text: string }> {
  const { method = 'GET', body } = request;
  const headers = {
    accept: 'application/json',
    'user-agent': 'secondlook',
    ...(body === undefined ? {} : { 'content-type': 'application/json' }),
    ...(await options.headers()),
  };
  let response: Response;
  let text: string;
  try {
    const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
    response = await options.fetch(url, { method, headers, body: asciiJson(body), redirect: 'manual', signal });
    text = await response.text();
  } catch (error) {
    if (error instanceof UsageError) throw error;
    throw new HttpError(`${describe(url, request)} got no answer: ${networkCause(error)}`, null);
  }
  options.onResponse?.(response);
  const location = response.status >= 300 && response.status < 400 ? response.headers.get('location') : null;
  const next = location === null ? null : URL.parse(location, url.href);
  const follows = method === 'GET' && next?.origin === url.origin && redirects < MAX_REDIRECTS;
  return follows ? exchange(options, next, request, redirects + 1) : { response, text };
}

/** Gitea garbles a multi-byte character that straddles its read buffer; escapes mean the same to every server. */
function asciiJson(body: unknown): string | undefined {
  if (body === undefined) return undefined;

  return JSON.stringify(body).replace(/[\u0080-\uffff]/g, jsonEscape);
}

function parseResponse<T>(schema: z.ZodType<T>, response: Response, text: string, what: string): ApiResponse<T> {
  const { status, headers } = response;
  let json: unknown = null;
  try {
    if (text !== '') json = JSON.parse(text);
  } catch {
    throw new HttpError(`${what} answered ${status} with ${headers.get('content-type')}, not JSON`, status, text);
  }
  const parsed = schema.safeParse(json);
  if (parsed.success) return { value: parsed.data, status, headers };
  const issue = parsed.error.issues[0];
  throw new HttpError(`${what} gave an unexpected answer (${issue?.path.join('.')}: ${issue?.message})`, status, text);
}

function describe(url: URL, request: ApiRequest): string {
  return `${request.method ?? 'GET'} ${url.origin}${url.pathname}`;
}

function refusal(response: Response, text: string): string {
  const location = response.headers.get('location');
  if (location !== null) return `${response.status}, a redirect to ${location.split('?')[0]}`;
  const isPage = response.headers.get('content-type')?.includes('html');
  return `${response.status}: ${isPage ? 'an HTML page' : text.replace(/\s+/g, ' ').slice(0, 300)}`;
}

/** `fetch` says only "fetch failed"; the reason is in its chain of causes. */
export function networkCause(error: unknown): string {
  if (error instanceof AggregateError) return networkCause(error.errors[0]);
  if (error instanceof Error && error.cause instanceof Error) return networkCause(error.cause);
  const message = errorMessage(error);
  return /certificate/i.test(message) ? `${message}. For a private CA, pass --ca-file` : message;
}

/** The wait that a response asks for, in milliseconds: `Retry-After` as seconds or a date, or `retry-after-ms`. */
export function retryAfterMs(headers: Headers): number | null {
  const milliseconds = Number.parseFloat(headers.get('retry-after-ms') ?? '');
  if (milliseconds >= 0) return milliseconds;
  const value = headers.get('retry-after')?.trim();
  if (!value) return null;
  if (Number(value) >= 0) return Number(value) * 1000;
  const now = Date.parse(headers.get('date') ?? '') || Date.now();
  const wait = Date.parse(value) - now;
  return Number.isNaN(wait) ? null : Math.max(0, wait);
}

/** A wait that doubles with each attempt (from 1), with jitter so that parallel callers spread out. */
export function backOffMs(attempt: number, firstMs: number): number {
  return firstMs * 2 ** (attempt - 1) * (0.75 + Math.random() / 2);
}
