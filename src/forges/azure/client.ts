import { setTimeout as sleep } from 'node:timers/promises';
import type * as z from 'zod';
import { UsageError } from '../../core/errors.ts';
import type { Environment } from '../../core/run-scope.ts';
import { type ApiRequest, retryAfterMs } from '../../http/api-client.ts';
import { createForgeClient, type ForgeClient, hasStatus, type Opener } from '../client.ts';
import { basicAuthorization, type Token } from '../token.ts';
import { encodePath } from '../urls.ts';
import * as schema from './schema.ts';

export interface AzureClient extends Omit<ForgeClient, 'send'> {
  /** Sends a request with the newest API version that the server has. */
  json<T>(answer: z.ZodType<T>, request: AzureRequest): Promise<T>;
  readonly gitAuthorization: string;
  /** The team project's path below the collection. */
  readonly projectPath: string;
  readonly repositoryPath: string;
}

interface AzureRequest extends ApiRequest {
  /** Whether older servers have the route only as a preview. */
  readonly preview?: boolean;
}

/** The API versions of Services and Server 2020 or later; Server 2019 with and without Update 1; and TFS 2018. */
const API_VERSIONS = ['6.0', '5.1', '5.0', '4.1'];
const MAX_SLOW_DOWN_MS = 60_000;
const PAGE_SIZE = 100;

export const createClient: Opener<AzureClient> = (definition, address, fetch, scope) => {
  const { baseUrl } = address;
  const client = createForgeClient(definition, address, fetch, scope, { apiUrl: baseUrl, headers, onResponse });
  const { token } = client;
  const authorization = authorizationFor(token);
  let versions = versionsToTry(scope.env);
  let quietUntil = 0;

  function onResponse(response: Response): void {
    // `Retry-After` on a request that succeeded asks us to delay the next one.
    const wait = response.ok ? retryAfterMs(response.headers) : null;
    if (wait) quietUntil = Date.now() + Math.min(wait, MAX_SLOW_DOWN_MS);
  }

  async function headers(): Promise<Record<string, string>> {
    // After an abort, clean-up goes ahead at once.
    if (quietUntil > Date.now()) await sleep(quietUntil - Date.now(), null, { signal: scope.signal }).catch(() => null);
    return { authorization, 'x-tfs-fedauthredirect': 'Suppress' };
  }

  async function json<T>(answer: z.ZodType<T>, request: AzureRequest): Promise<T> {
    const [version, ...older] = versions;
    const query = { ...request.query, 'api-version': request.preview ? `${version}-preview` : version };
    try {
      return await client.json(answer, { ...request, query });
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
      return json(answer, request);
    }
  }

  const [teamProject = ''] = address.project.split('/');
  const projectPath = `/${encodePath(teamProject)}`;
  const repositoryPath = repositoryPathOf(address.project);
  return { ...client, json, gitAuthorization: authorization, projectPath, repositoryPath };
};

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

export function repositoryPathOf(project: string): string {
  const [teamProject = '', repository = ''] = project.split('/');
  return `/${encodePath(teamProject)}/_apis/git/repositories/${encodePath(repository)}`;
}

/** Reads the pull requests of a repository or a team project, newest first. */
export async function* readPulls<T>(
  client: AzureClient,
  row: z.ZodType<T>,
  path: string,
  status: 'active' | 'all',
  subject: string,
): AsyncGenerator<T> {
  for (let skip = 0, size = PAGE_SIZE; size === PAGE_SIZE; skip += size) {
    const query = { 'searchCriteria.status': status, $top: PAGE_SIZE, $skip: skip };
    const page = await client.json(schema.listOf(row), { path, query }).catch(client.explain(subject));
    yield* page;
    size = page.length;
  }
}

export function pullPath(client: AzureClient, number: number): string {
  return `${client.repositoryPath}/pullRequests/${number}`;
}

export function readPull(client: AzureClient, number: number): Promise<schema.RawPull> {
  return client
    .json(schema.pull, { path: pullPath(client, number) })
    .catch(client.explain(client.pullRequestUrl(number)));
}

/** A pull request's iterations, one for each push, oldest first. */
export async function readIterations(client: AzureClient, number: number): Promise<schema.Iteration[]> {
  const iterations = await client
    .json(schema.listOf(schema.iteration), { path: `${pullPath(client, number)}/iterations` })
    .catch(client.explain(client.pullRequestUrl(number)));
  return iterations.sort((a, b) => a.id - b.id);
}
