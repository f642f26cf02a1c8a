import type { ProjectAddress, PullRequestAddress } from '../forge.ts';
import { encodePath, parseNumber, splitUrl } from '../urls.ts';

/** A key is a project's, in any letter case, or `~` and the name of a personal repository's owner. */
export function projectName(key: string, slug: string): string {
  return `${key.startsWith('~') ? key.toLowerCase() : key.toUpperCase()}/${slug}`;
}

export function splitProject({ project }: Pick<ProjectAddress, 'project'>): { key: string; slug: string } {
  const [key = '', ...slug] = project.split('/');
  return { key, slug: slug.join('/') };
}

export function parseProjectUrl(url: URL, baseUrl: string | null): ProjectAddress | null {
  return findRepository(url, baseUrl)?.address ?? null;
}

export function parsePullRequestUrl(url: URL, baseUrl: string | null): PullRequestAddress | null {
  const found = findRepository(url, baseUrl);
  const number = parseNumber(found?.rest[1]);
  return found?.rest[0] === 'pull-requests' && number !== null ? { ...found.address, number } : null;
}

/** Whatever stands before the repository's own path is the server's context path. */
function findRepository(url: URL, baseUrl: string | null): { address: ProjectAddress; rest: string[] } | null {
  const split = splitUrl(url, baseUrl);
  if (split === null) return null;
  const { segments } = split;
  const page = segments.findIndex((name, at) => /^(?:projects|users)$/.test(name) && segments[at + 2] === 'repos');
  const start = page >= 0 ? page : segments.length - 3;
  const [section, owner, ...rest] = segments.slice(start);
  if (start < 0 || (page < 0 && section !== 'scm')) return null;
  const slug = page >= 0 ? rest[1] : rest[0]?.replace(/\.git$/, '');
  if (!owner || !slug || `${owner}${slug}`.includes('/')) return null;
  const root = [split.baseUrl, ...segments.slice(0, start).map(encodePath)].join('/');
  const project = projectName(section === 'users' ? `~${owner}` : owner, slug);
  return { address: { kind: 'bitbucket-dc', baseUrl: root, project }, rest: rest.slice(2) };
}

export function repositoryUrl(address: ProjectAddress): string {
  const { key, slug } = splitProject(address);
  const owner = key.startsWith('~') ? `users/${key.slice(1)}` : `projects/${key}`;
  return `${address.baseUrl}/${encodePath(`${owner}/repos/${slug}`)}`;
}

export function pullRequestUrl(address: PullRequestAddress): string {
  return `${repositoryUrl(address)}/pull-requests/${address.number}`;
}

export function cloneUrl({ baseUrl, project }: ProjectAddress): string {
  return `${baseUrl}/scm/${encodePath(project.toLowerCase())}.git`;
}
