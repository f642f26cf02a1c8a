import { UsageError } from '../../core/errors.ts';
import { once } from '../../core/once.ts';
import type { RunScope } from '../../core/run-scope.ts';
import { type ApiClient, type ApiOptions, createApiClient } from '../../http/api-client.ts';
import type { Fetch } from '../../http/network.ts';
import type { ProjectAddress } from '../forge.ts';
import { explainRefusal } from '../refusals.ts';
import { createServerClock, type ServerClock } from '../server-clock.ts';
import { requireToken, type Token } from '../token.ts';
import { encodePath } from '../urls.ts';
import { gitlab } from './definition.ts';
import * as schema from './schema.ts';

export interface Connection {
  readonly address: ProjectAddress;
  readonly token: Token;
  readonly signal: AbortSignal;
  readonly clock: ServerClock;
  readonly api: ApiClient;
  /** Does not wait out a rate limit. */
  readonly impatientApi: ApiClient;
  project(): Promise<schema.Project>;
  /** By numeric id, since a moved project answers 405 to writes at its old path. */
  projectPath(): Promise<string>;
  /** As browsers reach the project, which may differ from the address that we use. */
  webUrl(): string;
}

export function openConnection(address: ProjectAddress, fetch: Fetch, scope: RunScope): Connection {
  const token = requireToken(gitlab, scope.env);
  if (token.value === scope.env.CI_JOB_TOKEN || token.value.startsWith('glcbt-')) {
    throw new UsageError(`${token.variable} holds a CI job token, which cannot read threads or comment. ${token.help}`);
  }
  const clock = createServerClock();
  const options: ApiOptions = {
    fetch,
    baseUrl: `${address.baseUrl}/api/v4`,
    headers: () => ({ authorization: `Bearer ${token.value}` }),
    onResponse: clock.observe,
    signal: scope.signal,
  };
  const api = createApiClient(options);
  let webUrl = `${address.baseUrl}/${encodePath(address.project)}`;
  const project = once(async () => {
    const found = await api
      .json(schema.project, { path: `/projects/${encodeURIComponent(address.project)}` })
      .catch(explainRefusal(token, `the project ${address.project} on ${address.baseUrl}`));
    webUrl = found.web_url;
    return found;
  });
  return {
    address,
    token,
    signal: scope.signal,
    clock,
    api,
    impatientApi: createApiClient({ ...options, throttledMs: () => null }),
    project,
    projectPath: async () => `/projects/${(await project()).id}`,
    webUrl: () => webUrl,
  };
}
