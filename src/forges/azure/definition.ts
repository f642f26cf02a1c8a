import type { ForgeDefinition } from '../forge.ts';
import { parseProjectUrl, parsePullRequestUrl, pullRequestUrl } from './urls.ts';
import { isAuthenticWebhook, readWebhook } from './webhook.ts';

export const azure: ForgeDefinition = {
  kind: 'azure',
  displayName: 'Azure DevOps',
  tokenVariables: ['AZURE_DEVOPS_TOKEN', 'SYSTEM_ACCESSTOKEN'],
  tokenHelp:
    'Use a personal access token with the scopes "Code (Read)" and "Pull Request Threads (Read & write)", or map SYSTEM_ACCESSTOKEN to $(System.AccessToken) and allow the Build Service "Contribute to pull requests".',
  parsePullRequestUrl,
  parseProjectUrl,
  pullRequestUrl,
  connect: async (address, fetch, scope) => (await import('./project.ts')).connect(address, fetch, scope),
  isAuthenticWebhook,
  readWebhook,
};
