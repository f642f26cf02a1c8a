import type { ProjectAddress, PullRequestAddress } from '../forge.ts';
import { encodePath, parseNumber, pathSegments } from '../urls.ts';

/** Forms of a clone URL that fetch fewer or more refs. */
const CLONE_VARIANTS = ['_optimized', '_full'];

export function parseProjectUrl(url: URL, baseUrl: string | null): ProjectAddress | null {
  return parse(url, baseUrl)?.address ?? null;
}

export function parsePullRequestUrl(url: URL, baseUrl: string | null): PullRequestAddress | null {
  const parsed = parse(url, baseUrl);
  const number = parsed?.rest[0]?.toLowerCase() === 'pullrequest' ? parseNumber(parsed.rest[1]) : null;
  return parsed && number !== null ? { ...parsed.address, number } : null;
}

function parse(url: URL, baseUrl: string | null): { address: ProjectAddress; rest: string[] } | null {
  const segments = pathSegments(url);
  const at = segments.indexOf('_git');
  const [repository, ...rest] = segments.slice(CLONE_VARIANTS.includes(segments[at + 1] ?? '') ? at + 2 : at + 1);
  if (at < 0 || !repository || new URL(baseUrl ?? url).origin !== url.origin) return null;
  const before = segments.slice(0, at);
  const depth = collectionDepth(url.hostname, before, baseUrl === null ? [] : pathSegments(new URL(baseUrl)));
  if (depth > before.length) return null;
  const collection = [url.origin, ...before.slice(0, depth).map(encodePath)].join('/');
  // A repository named after its project may leave the project out.
  return {
    address: { kind: 'azure', baseUrl: collection, project: `${before[depth] ?? repository}/${repository}` },
    rest,
  };
}

/** How many of the segments before `_git` belong to the collection. */
function collectionDepth(host: string, before: readonly string[], configured: readonly string[]): number {
  if (host === 'dev.azure.com') return 1;
  if (host.endsWith('.visualstudio.com')) return before[0]?.toLowerCase() === 'defaultcollection' ? 1 : 0;
  const prefix = before[0]?.toLowerCase() === 'tfs' ? 1 : 0;
  // What was configured may be only the server's root.
  const isCollection = configured.length > prefix && before.length - configured.length <= 1;
  return isCollection ? configured.length : Math.max(prefix + 1, before.length - 1);
}

export function splitProject({ project }: ProjectAddress): { teamProject: string; repository: string } {
  const [teamProject = '', repository = ''] = project.split('/');
  return { teamProject, repository };
}

/** The web page and the clone URL alike. */
export function repositoryUrl(address: ProjectAddress): string {
  const { teamProject, repository } = splitProject(address);
  return `${address.baseUrl}/${encodePath(teamProject)}/_git/${encodePath(repository)}`;
}

export function pullRequestUrl(address: PullRequestAddress): string {
  return `${repositoryUrl(address)}/pullrequest/${address.number}`;
}

export function fileUrl(address: ProjectAddress, commit: string, path: string, line: number | null): string {
  const selection =
    line === null ? '' : `&line=${line}&lineEnd=${line + 1}&lineStartColumn=1&lineEndColumn=1&_a=contents`;
  return `${repositoryUrl(address)}?path=/${encodePath(path)}&version=GC${commit}${selection}`;
}

/** Services keeps search on a host of its own, where the token must not go; a Server has it in the collection. */
export function searchesInCollection(collection: string): boolean {
  const { hostname } = new URL(collection);
  return hostname !== 'dev.azure.com' && !hostname.endsWith('.visualstudio.com');
}
