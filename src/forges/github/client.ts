import { createPrivateKey } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Octokit } from '@octokit/core';
import * as z from 'zod';
import { UsageError } from '../../core/errors.ts';
import type { Environment } from '../../core/run-scope.ts';
import { backOffMs, HttpError, retryAfterMs } from '../../http/api-client.ts';
import { httpOrigin } from '../../http/network.ts';
import { createForgeClient, type ForgeClient, hasStatus, type Opener, onStatus } from '../client.ts';
import { requireToken, type Token } from '../token.ts';
import { encodePath } from '../urls.ts';
import * as schema from './schema.ts';

type Values = Readonly<Record<string, unknown>>;

/** One repository's API. `{owner}` and `{repo}` in a route, and `$owner` and `$repo` in a query, are filled in. */
export interface GitHubClient extends Omit<ForgeClient, 'send' | 'json'> {
  rest<T>(answer: z.ZodType<T>, route: string, parameters?: Values): Promise<T>;
  list<T>(item: z.ZodType<T>, route: string, parameters?: Values): AsyncIterable<T>;
  /** Sends a query or a mutation, and again after an unclear end unless `repeatable` is false. */
  graphql<T>(answer: z.ZodType<T>, query: string, variables?: Values, options?: { repeatable: boolean }): Promise<T>;
  /** The token to send. An App's is renewed before it expires. */
  accessToken(): Promise<string>;
}

/** GraphQL refuses with status 200; these are the statuses that REST gives for the same causes. */
const GRAPHQL_STATUSES: Readonly<Record<string, number>> = {
  NOT_FOUND: 404,
  FORBIDDEN: 403,
  INSUFFICIENT_SCOPES: 403,
  UNPROCESSABLE: 422,
  RATE_LIMITED: 429,
  RATE_LIMIT: 429,
  INTERNAL: 500,
  SERVICE_UNAVAILABLE: 500,
};
/** The message of a query that took too long, whose error has no type. */
const TIMED_OUT = /^Something went wrong|timeout|timedout/i;
const GRAPHQL_ATTEMPTS = 4;
const FIRST_BACK_OFF_MS = 200;
const MAX_WAIT_MS = 300_000;
const SECONDARY_LIMIT_MS = 60_000;
const WRITE_GAP_MS = 1000;
const API_VERSION = '2022-11-28';

/** What stands for an App in messages. It has no fixed token. */
const APP_TOKEN: Token = {
  value: '',
  variable: 'GITHUB_APP_PRIVATE_KEY',
  help: 'Check that the key belongs to GITHUB_APP_ID, that the App has the permissions "Contents: read" and "Pull requests: write", and that the clock is right.',
};

export const createClient: Opener<Promise<GitHubClient>> = async (definition, address, fetch, scope) => {
  const urls = apiUrls(address.baseUrl, scope.env);
  const app = readApp(scope.env);
  // An App wins, since an Actions job that names one usually has its own token at hand too.
  const token = app
    ? APP_TOKEN
    : requireToken({ ...definition, tokenVariables: ['GITHUB_TOKEN', 'GH_TOKEN'] }, scope.env);
  const headers = async (): Promise<Record<string, string>> => headersWith(`Bearer ${await accessToken()}`);
  const [owner, repo] = address.project.split('/');
  // Each installation of an App has a rate limit of its own.
  const allowance = app ? owner?.toLowerCase() : undefined;
  const clientAt = (apiUrl: string): ForgeClient =>
    createForgeClient(definition, address, fetch, scope, { apiUrl, allowance, token, headers, throttledMs });
  // A job may name a different origin for each API. The conversation comes by GraphQL, so that client has the clock.
  const client = clientAt(urls.graphql);
  const graphqlApi = createOctokit(client, urls.graphql);
  const restApi = createOctokit(clientAt(urls.rest), urls.rest);
  const accessToken = app ? await signInAsApp(app, restApi, address.project) : async () => token.value;
  // Enterprise Server has its rate limits off by default.
  const awaitTurn = isHosted(address.baseUrl) ? createWritePacer() : null;

  /** Rethrows a rate limit that was too long to wait out as a 429, since its 403 would pass for a missing right. */
  function classify(error: unknown): never {
    if (hasStatus(error, 403) && mentionsRateLimit(error.body)) throw new HttpError(error.message, 429, error.body);
    if (hasStatus(error, 401)) client.explain(address.project)(error);
    throw error;
  }

  async function send(route: string, parameters: Values = {}): Promise<{ data: unknown; next: string | undefined }> {
    if (!route.startsWith('GET ')) await awaitTurn?.();
    const repository = route.includes('{owner}') ? { owner, repo } : {};
    const { data, headers } = await restApi.request(route, { ...repository, ...parameters }).catch(classify);
    return { data, next: /<([^<>]+)>;\s*rel="next"/.exec(headers.link ?? '')?.[1] };
  }

  return {
    ...client,
    accessToken: () => accessToken().catch(classify),
    rest: async (answer, route, parameters) => parse(answer, (await send(route, parameters)).data, route),
    async *list<T>(item: z.ZodType<T>, route: string, parameters?: Values): AsyncIterable<T> {
      let page = await send(route, { ...parameters, per_page: 100 });
      yield* parse(z.array(item), page.data, route);
      while (page.next) {
        page = await send(`GET ${page.next}`);
        yield* parse(z.array(item), page.data, route);
      }
    },
    async graphql<T>(
      answer: z.ZodType<T>,
      query: string,
      given?: Values,
      { repeatable } = { repeatable: true },
    ): Promise<T> {
      const variables = { ...(query.includes('$owner') ? { owner, repo } : {}), ...given };
      const route = `POST ${urls.graphql}`;
      for (let attempt = 1; ; attempt++) {
        if (query.startsWith('mutation')) await awaitTurn?.();
        const response = await graphqlApi.request(route, { query, variables, request: { repeatable } }).catch(classify);
        const headers = new Headers(Object.entries(response.headers).map(([name, value]) => [name, String(value)]));
        const { data, errors: [refusal] = [] } = parse(schema.graphqlAnswer, response.data, route);
        if (!refusal) return parse(answer, data, route);
        const status = statusOf(refusal);
        const error = new HttpError(`${route} answered: ${refusal.message}`, status, JSON.stringify(refusal));
        const wait = status === 429 ? limitWaitMs(headers) : backOffMs(attempt, FIRST_BACK_OFF_MS);
        const mayRetry = status === 429 || (status >= 500 && repeatable);
        if (!mayRetry || wait > MAX_WAIT_MS || attempt === GRAPHQL_ATTEMPTS) throw error;
        await sleep(wait, undefined, { signal: scope.signal }).catch(() => Promise.reject(error));
      }
    },
  };
};

/** A secondary rate limit has no type of its own. */
function statusOf({ type = '', message }: { type?: string | undefined; message: string }): number {
  if (mentionsRateLimit(message)) return 429;
  return GRAPHQL_STATUSES[type] ?? (TIMED_OUT.test(message) ? 500 : 200);
}

function parse<T>(answer: z.ZodType<T>, data: unknown, route: string): T {
  const parsed = answer.safeParse(data);
  if (parsed.success) return parsed.data;
  const issue = parsed.error.issues[0];
  throw new HttpError(
    `GitHub gave an unexpected answer to ${route} (${issue?.path.join('.')}: ${issue?.message})`,
    200,
  );
}

/** The roots of both APIs. An Actions job's variables describe its own server, which need not be the one addressed. */
export function apiUrls(baseUrl: string, env: Environment): { rest: string; graphql: string } {
  const hostedApi = `https://api.${new URL(baseUrl).hostname}`;
  const usual = isHosted(baseUrl)
    ? { rest: hostedApi, graphql: `${hostedApi}/graphql` }
    : { rest: `${baseUrl}/api/v3`, graphql: `${baseUrl}/api/graphql` };
  const isJobsServer = httpOrigin(env.GITHUB_SERVER_URL) === baseUrl;
  const choose = (named: string | undefined, fallback: string): string => {
    const origin = httpOrigin(named);
    return named && origin && (isJobsServer || origin === httpOrigin(fallback)) ? named.replace(/\/+$/, '') : fallback;
  };
  return { rest: choose(env.GITHUB_API_URL, usual.rest), graphql: choose(env.GITHUB_GRAPHQL_URL, usual.graphql) };
}

/** Whether GitHub itself runs the server, as opposed to an Enterprise Server. */
function isHosted(baseUrl: string): boolean {
  const { hostname } = new URL(baseUrl);
  return hostname === 'github.com' || hostname.endsWith('.ghe.com');
}

/**
 * An Octokit that builds requests for the shared client to send, so that GitHub has the same time-outs, origin check
 * and rule against repeating an unclear write as every other forge. A request may set `request.repeatable` and
 * `request.impatient`.
 */
function createOctokit(client: ForgeClient, baseUrl: string): Octokit {
  const octokit = new Octokit({ baseUrl });
  octokit.hook.wrap('request', async (_send, options) => {
    const { method, url, body, headers } = octokit.request.endpoint.parse(options);
    const answer = await client.send(z.unknown(), {
      method: method === 'HEAD' ? 'GET' : method,
      path: url,
      body,
      repeatable: options.request?.repeatable,
      impatient: options.request?.impatient,
      // The requests that get an App's token are signed with its key instead.
      headers: headers.authorization === undefined ? undefined : headersWith(headers.authorization),
    });
    return { url, status: answer.status, headers: Object.fromEntries(answer.headers), data: answer.value };
  });
  return octokit;
}

function headersWith(authorization: string): Record<string, string> {
  return { accept: 'application/vnd.github+json', 'x-github-api-version': API_VERSION, authorization };
}

interface GitHubApp {
  readonly appId: string;
  readonly privateKey: string;
}

function readApp(env: Environment): GitHubApp | null {
  const appId = env.GITHUB_APP_ID?.trim();
  const key = env.GITHUB_APP_PRIVATE_KEY?.trim();
  // An id alone is no error: a fork's job sees the App's id but not its key.
  if (!key) return null;
  if (!appId) throw new UsageError("GITHUB_APP_PRIVATE_KEY is set without GITHUB_APP_ID. Set it to the App's id.");
  return { appId, privateKey: readPrivateKey(key) };
}

/** Reads a PEM key whose line breaks a settings page or a `.env` file may have turned into `\n` or spaces. */
function readPrivateKey(text: string): string {
  const pem = text.replaceAll('\\n', '\n').replace(/\s*(-----(?:BEGIN|END)[A-Z ]+-----)\s*/g, '\n$1\n');
  try {
    return String(createPrivateKey(pem).export({ type: 'pkcs8', format: 'pem' }));
  } catch {
    throw new UsageError('GITHUB_APP_PRIVATE_KEY holds no private key. Set it to the whole text of the .pem file.');
  }
}

/** Returns a function that gives a current token of the App's installation on the project, or on an owner. */
async function signInAsApp(
  { appId, privateKey }: GitHubApp,
  octokit: Octokit,
  project: string,
): Promise<() => Promise<string>> {
  const { createAppAuth } = await import('@octokit/auth-app');
  // A token that was made but never received does no harm.
  const request = octokit.request.defaults({ request: { repeatable: true } });
  const auth = createAppAuth({ appId, privateKey, request });
  const [owner = '', repo = ''] = project.split('/');
  let installationId: number | undefined;

  async function findInstallation(): Promise<number> {
    const headers = { authorization: `Bearer ${(await auth({ type: 'app' })).token}` };
    const holders = repo === '' ? [`orgs/${owner}`, `users/${owner}`] : [`repos/${owner}/${repo}`];
    for (const holder of holders) {
      const found = await request(`GET /${encodePath(holder)}/installation`, { headers }).catch(onStatus([404], null));
      if (found) return z.object({ id: z.number() }).parse(found.data).id;
    }
    throw new UsageError(`GitHub App ${appId} is not installed on ${project}. Install it there, or check the id.`);
  }

  return async () => {
    installationId ??= await findInstallation();
    return (await auth({ type: 'installation', installationId })).token;
  };
}

/** The wait for a rate limit. Both limits answer 403 or 429, and a 403 may as well mean a missing permission. */
export function throttledMs(response: Response, body: string): number | null {
  if (response.status !== 403 && response.status !== 429) return null;
  const isLimit = response.status === 429 || mentionsRateLimit(body);
  return retryAfterMs(response.headers) ?? (isLimit ? limitWaitMs(response.headers) : null);
}

function mentionsRateLimit(body: string): boolean {
  return /rate limit|abuse detection/i.test(body);
}

/** The wait in the order that GitHub documents: `retry-after`, the reset time if nothing remains, else a minute. */
export function limitWaitMs(headers: Headers): number {
  const now = Date.parse(headers.get('date') ?? '') || Date.now();
  const untilReset = Math.max(0, Number(headers.get('x-ratelimit-reset')) * 1000 - now);
  return retryAfterMs(headers) ?? (headers.get('x-ratelimit-remaining') === '0' ? untilReset : SECONDARY_LIMIT_MS);
}

/** GitHub asks for a second between writes. The returned function resolves when the next may start. */
function createWritePacer(): () => Promise<void> {
  let nextTurn = 0;
  return async () => {
    const wait = nextTurn - Date.now();
    nextTurn = Math.max(nextTurn, Date.now()) + WRITE_GAP_MS;
    if (wait > 0) await sleep(wait);
  };
}
