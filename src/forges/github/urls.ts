import type { Environment } from '../../core/run-scope.ts';
import { httpOrigin } from '../../http/network.ts';
import type { ProjectAddress, PullRequestAddress } from '../forge.ts';
import { parseNumber, pathSegments } from '../urls.ts';

export interface ApiUrls {
  readonly rest: string;
  readonly graphql: string;
}

export function parseProjectUrl(url: URL, baseUrl: string | null): ProjectAddress | null {
  const [owner, repository] = pathSegments(url);
  const project = `${owner}/${repository?.replace(/\.git$/, '')}`;
  // GitHub is never served under a sub-path.
  if (!repository || !/^[\w.-]+\/[\w.-]+$/.test(project) || new URL(baseUrl ?? url).origin !== url.origin) return null;
  return {
    kind: 'github',
    baseUrl: url.origin.replace(/^https?:\/\/(?:www\.)?github\.com$/, 'https://github.com'),
    project,
  };
}

export function parsePullRequestUrl(url: URL, baseUrl: string | null): PullRequestAddress | null {
  const [, , section, digits] = pathSegments(url);
  const number = parseNumber(digits);
  const project = parseProjectUrl(url, baseUrl);
  return project && section === 'pull' && number !== null ? { ...project, number } : null;
}

export function pullRequestUrl({ baseUrl, project, number }: PullRequestAddress): string {
  return `${baseUrl}/${project}/pull/${number}`;
}

/** Run by GitHub itself, as opposed to an Enterprise Server. */
export function isHosted(baseUrl: string): boolean {
  const { hostname } = new URL(baseUrl);
  return hostname === 'github.com' || hostname.endsWith('.ghe.com');
}

/** An Actions job's variables describe the job's own server, which need not be the one addressed. */
export function apiUrls(baseUrl: string, env: Environment): ApiUrls {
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
