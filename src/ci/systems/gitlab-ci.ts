import { UsageError } from '../../core/errors.ts';
import type { Environment } from '../../core/run-scope.ts';
import { basicAuthorization } from '../../forges/token.ts';
import type { ChangeInGit, CiJob, JobPullRequest } from '../job.ts';
import { commitId, isTrue, remoteAt, requireNumber, requireVariable, rootUrl } from '../variables.ts';

export function gitlabCi(env: Environment): CiJob {
  const baseUrl =
    rootUrl(env.CI_SERVER_URL) ?? rootUrl(requireVariable(env, 'CI_API_V4_URL').replace(/\/api\/v4\/?$/, ''));
  if (baseUrl === null) throw new UsageError('CI_SERVER_URL is not a web address. Correct it in the job.');
  return {
    server: { kind: 'gitlab', baseUrl },
    checkout: env.CI_PROJECT_DIR || null,
    subject: async () =>
      env.CI_MERGE_REQUEST_IID ? pipelineMergeRequest(baseUrl, env) : branchMergeRequest(baseUrl, env),
  };
}

/** `CI_PROJECT_PATH` is the project that runs the job, which for a fork is not the one that has the merge request. */
function pipelineMergeRequest(baseUrl: string, env: Environment): JobPullRequest {
  const project = env.CI_MERGE_REQUEST_PROJECT_PATH || requireVariable(env, 'CI_MERGE_REQUEST_PROJECT_ID');
  const number = requireNumber(env, 'CI_MERGE_REQUEST_IID');
  const source = env.CI_MERGE_REQUEST_SOURCE_PROJECT_ID;
  const isFork = Boolean(source) && source !== env.CI_MERGE_REQUEST_PROJECT_ID;
  return {
    address: { kind: 'gitlab', baseUrl, project, number },
    outsider: isFork ? { isRestricted: true, change: changeInGit(`${baseUrl}/${project}.git`, number, env) } : null,
  };
}

function changeInGit(url: string, number: number, env: Environment): ChangeInGit | null {
  // In merged-results and merge-train pipelines the commit is a synthetic merge; only they set the branch's own.
  const head = commitId(env.CI_MERGE_REQUEST_SOURCE_BRANCH_SHA || env.CI_COMMIT_SHA);
  const targetBranch = env.CI_MERGE_REQUEST_TARGET_BRANCH_NAME;
  if (!head || !targetBranch) return null;
  const authorization = env.CI_JOB_TOKEN ? basicAuthorization('gitlab-ci-token', env.CI_JOB_TOKEN) : null;
  return {
    pullRequest: {
      title: env.CI_MERGE_REQUEST_TITLE ?? '',
      description: env.CI_MERGE_REQUEST_DESCRIPTION ?? '',
      author: null,
      isDraft: isTrue(env.CI_MERGE_REQUEST_DRAFT),
      targetBranch,
      head,
      mergeBase: commitId(env.CI_MERGE_REQUEST_DIFF_BASE_SHA),
    },
    remote: remoteAt(url, `refs/merge-requests/${number}/head`, authorization),
  };
}

function branchMergeRequest(baseUrl: string, env: Environment): JobPullRequest | null {
  const open = [...(env.CI_OPEN_MERGE_REQUESTS ?? '').matchAll(/([^,!\s]+)!(\d+)/g)];
  if (open.length > 1) {
    const names = open.map(([name]) => name).join(', ');
    throw new UsageError(
      `This branch has several merge requests (${names}). Run the job in merge-request pipelines, or give one's URL.`,
    );
  }
  const [, project, number] = open[0] ?? [];
  if (project === undefined) return null;
  const isFork = Boolean(env.CI_PROJECT_PATH) && project !== env.CI_PROJECT_PATH;
  return {
    address: { kind: 'gitlab', baseUrl, project, number: Number(number) },
    outsider: isFork ? { isRestricted: true, change: null } : null,
  };
}
