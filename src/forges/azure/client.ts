import { setTimeout as sleep } from 'node:timers/promises';
import type * as z from 'zod';
import { UsageError } from '../../core/errors.ts';
import type { Environment, RunScope } from '../../core/run-scope.ts';
import { type ApiRequest, createApiClient, retryAfterMs } from '../../http/api-client.ts';
import type { Fetch } from '../../http/network.ts';
import type { ProjectAddress } from '../forge.ts';
import { explainRefusal, hasStatus } from '../refusals.ts';
import { createServerClock } from '../server-clock.ts';
import { basicAuthorization, requireToken, type Token } from '../token.ts';
import { encodePath } from '../urls.ts';
import { azure } from './definition.ts';
import { splitProject } from './urls.ts';

interface AzureRequest extends ApiRequest {
  /** For routes that older servers have only as a preview. */
  readonly preview?: boolean;
}

export interface AzureClient {
  json<T>(schema: z.ZodType<T>, request: AzureRequest): Promise<T>;
  /** For `.catch` on a request that must succeed. */
  explain(subject: string): (error: unknown) => never;
  now(): Date;
  readonly authorization: string;
  /** The variable that holds the token. */
  readonly variable: string;
  /** Below the collection. */
  readonly projectPath: string;
  readonly repositoryPath: string;
}

/** Services and Server 2020 or later; Server 2019 with and without Update 1; TFS 2018. */
const API_VERSIONS = ['6.0', '5.1', '5.0', '4.1'];
const MAX_SLOW_DOWN_MS = 60_000;

export function createClient(address: ProjectAddress, fetch: Fetch, scope: RunScope): AzureClient {
  const token = requireToken(azure, scope.env);
  const authorization = authorizationFor(token);
  const clock = createServerClock();
  let versions = versionsToTry(scope.env);
  let quietUntil = 0;

  function onResponse(response: Response): void {
    clock.observe(response);
    // On a request that succeeded, this asks us to delay the next one.
    const wait = response.ok ? retryAfterMs(response.headers) : null;
    if (wait) quietUntil = Date.now() + Math.min(wait, MAX_SLOW_DOWN_MS);
  }

  async function headers(): Promise<Record<string, string>> {
    // After an abort, clean-up goes ahead at once.
    if (quietUntil > Date.now()) await sleep(quietUntil - Date.now(), null, { signal: scope.signal }).catch(() => null);
    return { authorization, 'x-tfs-fedauthredirect': 'Suppress' };
  }

  async function json<T>(schema: z.ZodType<T>, request: AzureRequest): Promise<T> {
    const [version, ...older] = versions;
    const { baseUrl } = address;
    const query = { ...request.query, 'api-version': request.preview ? `${version}-preview` : version };
    try {
      const api = createApiClient({ fetch, baseUrl, headers, onResponse, signal: scope.signal });
      return await api.json(schema, { ...request, query });
    } catch (error) {
      if (hasStatus(error, 203) || (hasStatus(error, 302) && /_signin|login\.microsoftonline/.test(error.message))) {
        throw new UsageError(
          `${token.variable} is wrong, expired or revoked (a sign-in page came back). ${token.help}`,
        );
      }
      if (!hasStatus(error, 400) || !error.body.includes('VssVersionOutOfRangeException')) throw error;
      if (older.length === 0) {
        throw new UsageError(
          `${baseUrl} has no API version ${version}. Unset AZURE_DEVOPS_API_VERSION or name an older one.`,
        );
      }
      if (older.length < versions.length) versions = older;
      return json(schema, request);
    }
  }

  const { teamProject, repository } = splitProject(address);
  const projectPath = `/${encodePath(teamProject)}`;
  return {
    json,
    explain: (subject) => explainRefusal(token, subject),
    now: clock.now,
    authorization,
    variable: token.variable,
    projectPath,
    repositoryPath: `${projectPath}/_apis/git/repositories/${encodePath(repository)}`,
  };
}

/** A pipeline's token and an Entra token, which is a JWT, are bearer tokens; a personal one is a password. */
function authorizationFor({ variable, value }: Token): string {
  const isBearer = variable === 'SYSTEM_ACCESSTOKEN' || /^eyJ[\w-]*\.[\w-]+\./.test(value);
  return isBearer ? `Bearer ${value}` : basicAuthorization('', value);
}

function versionsToTry(env: Environment): readonly string[] {
  const named = env.AZURE_DEVOPS_API_VERSION?.trim();
  if (!named) return API_VERSIONS;
  // YAML reads an unquoted 5.0 as the number 5.
  if (/^\d+(?:\.\d+)?$/.test(named)) return [named.includes('.') ? named : `${named}.0`];
  throw new UsageError(`AZURE_DEVOPS_API_VERSION is "${named}". Give a version such as 5.1, or unset it.`);
}
