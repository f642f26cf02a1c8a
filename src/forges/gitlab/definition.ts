import type { ForgeDefinition, ProjectAddress, PullRequestAddress } from '../forge.ts';
import { encodePath, parseNumber, splitUrl } from '../urls.ts';
import { isAuthenticWebhook, readWebhook } from './webhook.ts';

export const gitlab: ForgeDefinition = {
  kind: 'gitlab',
  displayName: 'GitLab',
  tokenVariables: ['GITLAB_TOKEN'],
  tokenHelp:
    'Create a project, group or personal access token with the api scope and the Developer role; in CI, store it masked but not protected.',

  parsePullRequestUrl(url, baseUrl): PullRequestAddress | null {
    const split = splitUrl(url, baseUrl);
    if (split === null) return null;
    // Links made before GitLab 12.6 have no `/-/`.
    const at = split.segments.lastIndexOf('merge_requests');
    const number = at < 0 ? null : parseNumber(split.segments[at + 1]);
    const project = projectAt(split.baseUrl, split.segments.slice(0, at));
    return project && number ? { ...project, number } : null;
  },

  parseProjectUrl(url, baseUrl): ProjectAddress | null {
    const split = splitUrl(url, baseUrl);
    return split && projectAt(split.baseUrl, split.segments);
  },

  pullRequestUrl: ({ baseUrl, project, number }) => `${baseUrl}/${encodePath(project)}/-/merge_requests/${number}`,

  connect: async (address, fetch, scope) => (await import('./project.ts')).connect(address, fetch, scope),

  isAuthenticWebhook,
  readWebhook,
};

function projectAt(baseUrl: string, segments: readonly string[]): ProjectAddress | null {
  const path = segments.includes('-') ? segments.slice(0, segments.indexOf('-')) : segments;
  if (path.length < 2 || path[0] === 'groups') return null;
  return { kind: 'gitlab', baseUrl, project: path.join('/').replace(/\.git$/, '') };
}
