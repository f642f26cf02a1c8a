import type { ProjectAddress, PullRequestAddress } from '../forge.ts';
import { encodePath, parseNumber, splitUrl } from '../urls.ts';

const WEB_ROOT = 'https://bitbucket.org';
const OTHER_SPELLINGS = /^https?:\/\/(?:www\.|altssh\.)?bitbucket\.org$/;

export function parseProjectUrl(url: URL, baseUrl: string | null): ProjectAddress | null {
  const split = splitUrl(url, baseUrl);
  const [workspace, repository] = split?.segments ?? [];
  const project = `${workspace}/${repository?.replace(/\.git$/, '')}`;
  if (!split || !repository || !/^[\w-]+\/[\w.-]+$/.test(project)) return null;
  return { kind: 'bitbucket', baseUrl: split.baseUrl.replace(OTHER_SPELLINGS, WEB_ROOT), project };
}

export function parsePullRequestUrl(url: URL, baseUrl: string | null): PullRequestAddress | null {
  const [, , section, digits] = splitUrl(url, baseUrl)?.segments ?? [];
  const number = parseNumber(digits);
  const project = parseProjectUrl(url, baseUrl);
  return project && section === 'pull-requests' && number !== null ? { ...project, number } : null;
}

export function repositoryUrl({ baseUrl, project }: ProjectAddress): string {
  return `${baseUrl}/${encodePath(project)}`;
}

export function pullRequestUrl(address: PullRequestAddress): string {
  return `${repositoryUrl(address)}/pull-requests/${address.number}`;
}

/** Any other root is a gateway in front of Bitbucket Cloud. */
export function apiUrl(baseUrl: string): string {
  return OTHER_SPELLINGS.test(baseUrl) ? 'https://api.bitbucket.org/2.0' : `${baseUrl}/api/2.0`;
}
