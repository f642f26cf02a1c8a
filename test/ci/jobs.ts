import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { PullRequestAddress } from '../../src/forges/forge.ts';
import type { TestForge } from '../support/forges/test-forge.ts';
import { scratchFolder } from '../support/scratch.ts';
import { proposal } from '../support/scripted-model.ts';

export const BEFORE = { 'cart.js': 'let last;\nlast = items[items.length - 1];\n' };
export const AFTER = { 'cart.js': 'let last;\nlast = items[items.length];\n' };

export const findsTheBug =
  (fields = {}) =>
  () => ({
    summary: 'A change.',
    findings: [
      proposal({ path: 'cart.js', startLine: 2, endLine: 2, quote: 'last = items[items.length];', ...fields }),
    ],
  });

/** A project with one pull request that brings in the bug; its clone is on that branch. */
export async function buggyPullRequest(
  forge: TestForge,
  { main = {}, branch = {}, ...fields }: Record<string, object | boolean | string> = {},
) {
  const project = await forge.createProject({ ...BEFORE, ...(main as object) });
  project.clone.git('checkout', '--quiet', '-b', 'feature');
  const head = project.clone.commit({ ...AFTER, ...(branch as object) });
  return { project, head, pull: await project.openPullRequest({ branch: 'feature', ...fields }) };
}

export function gitlabJob({ baseUrl, project, number }: Omit<PullRequestAddress, 'kind'>, extra = {}) {
  return {
    GITLAB_CI: 'true',
    CI_SERVER_URL: baseUrl,
    CI_PROJECT_PATH: project,
    CI_MERGE_REQUEST_IID: String(number),
    CI_MERGE_REQUEST_PROJECT_PATH: project,
    CI_MERGE_REQUEST_PROJECT_ID: '1',
    CI_MERGE_REQUEST_SOURCE_PROJECT_ID: '1',
    CI_MERGE_REQUEST_TARGET_BRANCH_NAME: 'main',
    ...extra,
  };
}

export function actionsJob(
  { baseUrl, project }: { baseUrl: string; project: string },
  event: string,
  payload: unknown,
) {
  const path = join(scratchFolder(), 'event.json');
  writeFileSync(path, typeof payload === 'string' ? payload : JSON.stringify(payload));
  return {
    GITHUB_ACTIONS: 'true',
    GITHUB_SERVER_URL: baseUrl,
    GITHUB_REPOSITORY: project,
    GITHUB_EVENT_NAME: event,
    GITHUB_EVENT_PATH: path,
  };
}

/** Pipelines names no server, so the fake is reached as a forge URL. */
export function bitbucketJob({ baseUrl, project, number }: Omit<PullRequestAddress, 'kind'>, checkout: string) {
  return {
    BITBUCKET_PIPELINE_UUID: '{1}',
    BITBUCKET_CLONE_DIR: checkout,
    BITBUCKET_REPO_FULL_NAME: project,
    BITBUCKET_PR_ID: String(number),
    SECONDLOOK_FORGE_URL: baseUrl,
  };
}

export function azureJob({ baseUrl, project, number }: Omit<PullRequestAddress, 'kind'>) {
  return {
    TF_BUILD: 'True',
    BUILD_REPOSITORY_PROVIDER: 'TfsGit',
    SYSTEM_TEAMFOUNDATIONCOLLECTIONURI: `${baseUrl}/`,
    BUILD_REPOSITORY_URI: `${baseUrl}/${encodeURI(project).replace('/', '/_git/')}`,
    SYSTEM_PULLREQUEST_PULLREQUESTID: String(number),
  };
}
