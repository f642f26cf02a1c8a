import * as z from 'zod';
import { UsageError } from '../core/errors.ts';
import { parseJson, shorten } from '../core/text.ts';
import { type ApiOptions, type ApiRequest, type ApiResponse, createApiClient, HttpError } from '../http/api-client.ts';
import type { Fetch } from '../http/network.ts';
import type {
  Forge,
  ForgeDefinition,
  ForgeOwner,
  ForgeProject,
  ListFilter,
  OwnerAddress,
  ProjectAddress,
  PullRequestListing,
} from './forge.ts';
import type { ForgeScope } from './pacer.ts';
import { requireToken, type Token } from './token.ts';

/** A project's API on any forge. Each forge's `client.ts` adds its own paths and paging. */
export interface ForgeClient {
  readonly address: ProjectAddress;
  readonly token: Token;
  readonly signal: AbortSignal;
  send<T>(answer: z.ZodType<T>, request: ForgeRequest): Promise<ApiResponse<T>>;
  json<T>(answer: z.ZodType<T>, request: ForgeRequest): Promise<T>;
  /** A `.catch` handler that turns a refusal that the operator can fix into a `UsageError` about `subject`. */
  explain(subject: string): (error: unknown) => never;
  /** The server's clock in its latest answer, or our own if no answer had a date. */
  now(): Date;
  /** The web page of this project, or of another on the same server. */
  projectUrl(project?: string): string;
  pullRequestUrl(number: number): string;
}

interface ForgeRequest extends ApiRequest {
  /** Whether to fail at once on a rate limit instead of waiting it out. */
  readonly impatient?: boolean;
  /** Headers to send in place of the client's own. */
  readonly headers?: Record<string, string>;
}

interface ForgeClientOptions extends Pick<ApiOptions, 'throttledMs' | 'onResponse'> {
  /** The API's root. The token goes to its origin and nowhere else. */
  readonly apiUrl: string;
  /** What tells this client's rate limit from that of others with the same API and credentials. */
  readonly allowance?: string;
  /** The token, if it is not simply the first of the definition's variables that is set. */
  readonly token?: Token;
  /** The headers of each attempt. Default: the token as a bearer token. */
  readonly headers?: (token: Token) => Record<string, string> | Promise<Record<string, string>>;
}

/** A function that opens a project. It is handed the definition, since importing that would make a cycle. */
export type Opener<T> = (definition: ForgeDefinition, address: ProjectAddress, fetch: Fetch, scope: ForgeScope) => T;

/** An ISO 8601 time in a forge's answer. */
export const timestamp = z.string().pipe(z.coerce.date());

const MAX_REASON_LENGTH = 300;

/** Sends nothing yet. Throws a `UsageError` when there is no token. */
export function createForgeClient(
  definition: ForgeDefinition,
  address: ProjectAddress,
  fetch: Fetch,
  scope: ForgeScope,
  options: ForgeClientOptions,
): ForgeClient {
  const { token = requireToken(definition, scope.env), headers = bearerHeaders } = options;
  let serverTime: number | null = null;

  function send<T>(answer: z.ZodType<T>, request: ForgeRequest): Promise<ApiResponse<T>> {
    // Searches, and requests with credentials of their own, count against other limits than the token's.
    const isPaced = !request.impatient && !request.headers;
    const pace = isPaced ? scope.pacer?.paceOf(`${options.apiUrl} ${options.allowance ?? ''}`) : undefined;
    return createApiClient({
      fetch,
      baseUrl: options.apiUrl,
      signal: scope.signal,
      awaitTurn: () => pace?.awaitTurn(scope.signal),
      headers: () => request.headers ?? headers(token),
      onThrottled: pace?.holdFor,
      throttledMs: request.impatient ? () => null : options.throttledMs,
      onResponse(response): void {
        serverTime = Date.parse(response.headers.get('date') ?? '') || serverTime;
        pace?.observe(response.headers);
        options.onResponse?.(response);
      },
    }).send(answer, request);
  }

  return {
    address,
    token,
    signal: scope.signal,
    send,
    json: async (answer, request) => (await send(answer, request)).value,
    explain: (subject) => (error) => explainRefusal(error, token, subject),
    now: () => new Date(serverTime ?? Date.now()),
    projectUrl: (project = address.project) => definition.projectUrl({ ...address, project }),
    pullRequestUrl: (number) => definition.pullRequestUrl({ ...address, number }),
  };
}

/**
 * Makes an adapter's `connect` from its three parts. `listPullRequests` gives rows newest first, and may repeat one or
 * run past `createdSince`.
 */
export function createConnect<Client>(
  createClient: Opener<Client | Promise<Client>>,
  listPullRequests: (client: Client, filter: ListFilter) => AsyncIterable<PullRequestListing>,
  createForge: (client: Client, number: number) => Forge,
): Opener<Promise<ForgeProject>> {
  return async (definition, address, fetch, scope) => {
    const client = await createClient(definition, address, fetch, scope);
    return {
      pullRequest: (number) => createForge(client, number),
      async *list(filter): AsyncGenerator<PullRequestListing> {
        // A pull request that is opened between two pages pushes a row from the first onto the second.
        const seen = new Set<number>();
        for await (const listing of listPullRequests(client, filter)) {
          if (filter.createdSince && listing.createdAt < filter.createdSince) return;
          if (!seen.has(listing.number)) yield listing;
          seen.add(listing.number);
        }
      },
    };
  };
}

/** Makes an adapter's `connectOwner`. The client has the owner's path where a project's client has the project's. */
export function createConnectOwner<Client>(
  createClient: Opener<Client | Promise<Client>>,
  openOwner: (client: Client, owner: string) => ForgeOwner | Promise<ForgeOwner>,
): (definition: ForgeDefinition, address: OwnerAddress, fetch: Fetch, scope: ForgeScope) => Promise<ForgeOwner> {
  return async (definition, { kind, baseUrl, owner }, fetch, scope) =>
    openOwner(await createClient(definition, { kind, baseUrl, project: owner }, fetch, scope), owner);
}

/** No owner has the name, or the token cannot see it. Forges answer the same to both. */
export class UnknownOwnerError extends UsageError {
  /** `noun` is what the forge calls an owner. */
  constructor({ address, token }: Pick<ForgeClient, 'address' | 'token'>, noun: string) {
    const owner = address.project === '' ? address.baseUrl : `${address.project} on ${address.baseUrl}`;
    super(
      `Cannot find the ${noun} ${owner}. Check the name, and that the account of ${token.variable} can see it; a forge under a sub-path needs --forge-url.`,
    );
  }
}

/** A `.catch` handler like `explain`, for a request about the client's owner. */
export function explainForOwner(client: Omit<ForgeClient, 'send' | 'json'>, noun: string): (error: unknown) => never {
  return (error) => {
    if (hasStatus(error, 404)) throw new UnknownOwnerError(client, noun);
    return client.explain(`listing the ${noun} ${client.address.project || client.address.baseUrl}`)(error);
  };
}

export function bearerHeaders({ value }: Token): { authorization: string } {
  return { authorization: `Bearer ${value}` };
}

export function hasStatus(error: unknown, ...statuses: number[]): error is HttpError {
  return error instanceof HttpError && error.status !== null && statuses.includes(error.status);
}

/** A `.catch` handler that gives `value` for these statuses and rethrows any other failure. */
export function onStatus<T>(statuses: readonly number[], value: T): (error: unknown) => T {
  return (error) => {
    if (hasStatus(error, ...statuses)) return value;
    throw error;
  };
}

function explainRefusal(error: unknown, { variable, help }: Token, subject: string): never {
  if (hasStatus(error, 401)) throw new UsageError(`${variable} is wrong, expired or revoked (401). ${help}`);
  if (hasStatus(error, 403)) {
    throw new UsageError(`${variable} lacks a right for ${subject} (403${statedReason(error.body)}). ${help}`);
  }
  if (hasStatus(error, 404)) {
    throw new UsageError(
      `Cannot find ${subject} (404). Check the URL, and that the account of ${variable} can see the project; a forge under a sub-path needs --forge-url.`,
    );
  }
  const isPage = hasStatus(error, 200, 203) && /^\s*</.test(error.body);
  if (isPage || hasStatus(error, 301, 302, 303, 307, 308)) {
    throw new UsageError(`${error.message}. Use the forge's own address, with no sign-in page in front of its API.`);
  }
  throw error;
}

const stated = z.object({ message: z.string() });
/** The body of a refusal. The two Bitbuckets each wrap the message in their own way. */
const refusal = z.union([
  stated,
  z.object({ error: stated }).transform(({ error }) => error),
  z.object({ errors: z.tuple([stated], z.unknown()) }).transform(({ errors }) => errors[0]),
]);

/**
 * The forge's own reason for a refusal. Only it names single sign-on, an address allow-list or unaccepted terms, which
 * no scope fixes.
 */
export function statedReason(body: string): string {
  const message = refusal.safeParse(parseJson(body)).data?.message;
  return message === undefined ? '' : `: ${shorten(message.replace(/\s+/g, ' '), MAX_REASON_LENGTH)}`;
}
