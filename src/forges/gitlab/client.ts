import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { UsageError } from '../../core/errors.ts';
import { once } from '../../core/once.ts';
import type { ApiRequest, ApiResponse } from '../../http/api-client.ts';
import { createForgeClient, type ForgeClient, type Opener } from '../client.ts';
import * as schema from './schema.ts';

export interface GitLabClient extends ForgeClient {
  project(): Promise<schema.Project>;
  /** The project's API path, by numeric id, since a moved project answers 405 to writes at its old path. */
  projectPath(): Promise<string>;
  /** The project's address for browsers, which may differ from the one that we use. */
  webUrl(): string;
  /** The project's path today, once `project` has been read. */
  currentPath(): string;
}

export const PAGE_SIZE = 100;
const READ_ATTEMPTS = 3;
/** The waits for a diff, about half a minute in all. GitLab builds it in the background after each push. */
const DIFF_WAITS_MS = [100, 400, 1000, 2000, 4000, 8000, 15_000];

export const createClient: Opener<GitLabClient> = (definition, address, fetch, scope) => {
  const client = createForgeClient(definition, address, fetch, scope, { apiUrl: `${address.baseUrl}/api/v4` });
  const { token } = client;
  if (token.value === scope.env.CI_JOB_TOKEN || token.value.startsWith('glcbt-')) {
    throw new UsageError(`${token.variable} holds a CI job token, which cannot read threads or comment. ${token.help}`);
  }
  let webUrl = client.projectUrl();
  let currentPath = address.project;
  const project = once(async () => {
    const found = await client
      .json(schema.project, { path: `/projects/${encodeURIComponent(address.project)}` })
      .catch(client.explain(`the project ${address.project} on ${address.baseUrl}`));
    webUrl = found.web_url;
    currentPath = found.path_with_namespace;
    return found;
  });
  return {
    ...client,
    project,
    projectPath: async () => `/projects/${(await project()).id}`,
    webUrl: () => webUrl,
    currentPath: () => currentPath,
  };
};

export async function pullPath(client: GitLabClient, number: number): Promise<string> {
  return `${await client.projectPath()}/merge_requests/${number}`;
}

export async function readPull(client: GitLabClient, number: number): Promise<schema.MergeRequest> {
  return client
    .json(schema.mergeRequest, { path: await pullPath(client, number) })
    .catch(client.explain(`merge request !${number} of ${client.address.project}`));
}

/**
 * Reads a list's pages. Rows that the token may not see are removed after paging, so only `x-next-page` tells the end.
 */
export async function* readPages<T>(
  client: GitLabClient,
  row: z.ZodType<T>,
  request: ApiRequest,
): AsyncGenerator<ApiResponse<T[]>> {
  for (let page = 1; ; page++) {
    const query = { ...request.query, per_page: PAGE_SIZE, page };
    const response = await client.send(z.array(row), { ...request, query });
    yield response;
    if (!response.headers.get('x-next-page')) return;
  }
}

/** Reads a whole list, and again if it shrank meanwhile: a row deleted between two pages would hide another. */
export async function readAll<T>(
  client: GitLabClient,
  row: z.ZodType<T>,
  path: string,
  query?: ApiRequest['query'],
): Promise<T[]> {
  for (let attempt = 1; ; attempt++) {
    const rows: T[] = [];
    let total = 0;
    let shrank = false;
    for await (const { value, headers } of readPages(client, row, { path, query })) {
      rows.push(...value);
      shrank ||= Number(headers.get('x-total')) < total;
      total = Number(headers.get('x-total'));
    }
    if (!shrank || attempt === READ_ATTEMPTS) return rows;
  }
}

/** Repeats a read that gives null while GitLab is still building the diff. */
export async function untilPrepared<T>(signal: AbortSignal, read: () => Promise<T | null>): Promise<T | null> {
  for (const wait of DIFF_WAITS_MS) {
    const value = await read();
    if (value !== null) return value;
    await sleep(wait, undefined, { signal });
  }
  return read();
}
