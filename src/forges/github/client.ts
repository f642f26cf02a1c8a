import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import type { RunScope } from '../../core/run-scope.ts';
import { backOffMs, HttpError } from '../../http/api-client.ts';
import type { Fetch } from '../../http/network.ts';
import type { ProjectAddress } from '../forge.ts';
import { explainRefusal, hasStatus } from '../refusals.ts';
import { findCredentials } from './credentials.ts';
import { createOctokit } from './octokit.ts';
import { createWritePacer, limitWaitMs, mentionsRateLimit } from './rate-limits.ts';
import { apiUrls, isHosted } from './urls.ts';

type Values = Readonly<Record<string, unknown>>;

/** One repository's API. `{owner}` and `{repo}` in a route, and `$owner` and `$repo` in a query, are filled in. */
export interface GitHubClient {
  rest<T>(schema: z.ZodType<T>, route: string, parameters?: Values): Promise<T>;
  list<T>(item: z.ZodType<T>, route: string, parameters?: Values): AsyncIterable<T>;
  /** Only for queries, and mutations that are safe to repeat. */
  graphql<T>(schema: z.ZodType<T>, query: string, variables?: Values): Promise<{ value: T; now: Date }>;
  token(): Promise<string>;
  /** The variable that holds the credentials. */
  readonly variable: string;
  /** For `.catch` on a request that must succeed. */
  explain(subject: string): (error: unknown) => never;
}

/** GraphQL refuses with status 200; these are the statuses that REST gives for the same causes. */
const GRAPHQL_STATUSES: Readonly<Record<string, number>> = {
  NOT_FOUND: 404,
  FORBIDDEN: 403,
  INSUFFICIENT_SCOPES: 403,
  RATE_LIMITED: 429,
  RATE_LIMIT: 429,
  INTERNAL: 500,
  SERVICE_UNAVAILABLE: 500,
};
/** A query that took too long has no type. */
const TIMED_OUT = /^Something went wrong|timeout|timedout/i;
const GRAPHQL_ATTEMPTS = 4;
const FIRST_BACK_OFF_MS = 200;
const MAX_WAIT_MS = 300_000;

const graphqlAnswer = z.object({
  data: z.unknown().optional(),
  errors: z.array(z.object({ type: z.string().optional(), message: z.string() })).optional(),
});

export async function createClient(address: ProjectAddress, fetch: Fetch, scope: RunScope): Promise<GitHubClient> {
  const urls = apiUrls(address.baseUrl, scope.env);
  const transport = { fetch, baseUrl: urls.rest, signal: scope.signal };
  const { token, ...origin } = await findCredentials(address.project, transport, scope.env);
  const restApi = createOctokit({ ...transport, token });
  const graphqlApi = createOctokit({ ...transport, token, baseUrl: urls.graphql });
  const [owner, repo] = address.project.split('/');
  // Enterprise Server has its rate limits off by default.
  const awaitTurn = isHosted(address.baseUrl) ? createWritePacer() : null;

  const explain = (subject: string): ((error: unknown) => never) => explainRefusal(origin, subject);

  /** A rate limit that outlasts our patience must not pass for a missing right, as its 403 would. */
  function classify(error: unknown): never {
    if (hasStatus(error, 403) && mentionsRateLimit(error.body)) throw new HttpError(error.message, 429, error.body);
    if (hasStatus(error, 401)) explain(address.project)(error);
    throw error;
  }

  async function send(route: string, parameters: Values = {}): Promise<{ data: unknown; next: string | undefined }> {
    if (!route.startsWith('GET ')) await awaitTurn?.();
    const repository = route.includes('{owner}') ? { owner, repo } : {};
    const { data, headers } = await restApi.request(route, { ...repository, ...parameters }).catch(classify);
    return { data, next: /<([^<>]+)>;\s*rel="next"/.exec(headers.link ?? '')?.[1] };
  }

  return {
    explain,
    variable: origin.variable,
    token: () => token().catch(classify),
    rest: async (schema, route, parameters) => parse(schema, (await send(route, parameters)).data, route),
    async *list<T>(item: z.ZodType<T>, route: string, parameters?: Values): AsyncIterable<T> {
      let page = await send(route, { ...parameters, per_page: 100 });
      yield* parse(z.array(item), page.data, route);
      while (page.next) {
        page = await send(`GET ${page.next}`);
        yield* parse(z.array(item), page.data, route);
      }
    },
    async graphql<T>(schema: z.ZodType<T>, query: string, given?: Values): Promise<{ value: T; now: Date }> {
      const variables = { ...(query.includes('$owner') ? { owner, repo } : {}), ...given };
      const route = `POST ${urls.graphql}`;
      for (let attempt = 1; ; attempt++) {
        const response = await graphqlApi
          .request(route, { query, variables, request: { repeatable: true } })
          .catch(classify);
        const headers = new Headers(Object.entries(response.headers).map(([name, value]) => [name, String(value)]));
        const { data, errors: [refusal] = [] } = parse(graphqlAnswer, response.data, route);
        if (!refusal) return { value: parse(schema, data, route), now: new Date(headers.get('date') ?? Date.now()) };
        const status = GRAPHQL_STATUSES[refusal.type ?? ''] ?? (TIMED_OUT.test(refusal.message) ? 500 : 200);
        const error = new HttpError(`${route} answered: ${refusal.message}`, status, JSON.stringify(refusal));
        const wait = status === 429 ? limitWaitMs(headers) : backOffMs(attempt, FIRST_BACK_OFF_MS);
        if (status < 429 || wait > MAX_WAIT_MS || attempt === GRAPHQL_ATTEMPTS) throw error;
        await sleep(wait, undefined, { signal: scope.signal }).catch(() => Promise.reject(error));
      }
    },
  };
}

function parse<T>(schema: z.ZodType<T>, data: unknown, route: string): T {
  const parsed = schema.safeParse(data);
  if (parsed.success) return parsed.data;
  const issue = parsed.error.issues[0];
  throw new HttpError(
    `GitHub gave an unexpected answer to ${route} (${issue?.path.join('.')}: ${issue?.message})`,
    200,
  );
}
