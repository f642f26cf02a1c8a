import type { Environment } from '../core/run-scope.ts';
import type { CiJob, JobPullRequest } from './job.ts';
import { isTrue, requireNumber, requireVariable, rootUrl } from './variables.ts';

/** The CI job that this process runs in, if it is one that tells of its repository. */
export async function detectJob(env: Environment): Promise<CiJob | null> {
  if (isTrue(env.GITLAB_CI)) return (await import('./systems/gitlab-ci.ts')).gitlabCi(env);
  // Gitea and Forgejo set GITHUB_ACTIONS too.
  const isGitea = isTrue(env.GITEA_ACTIONS) || isTrue(env.FORGEJO_ACTIONS);
  if (isGitea || isTrue(env.GITHUB_ACTIONS)) {
    return (await import('./systems/actions.ts')).actions(isGitea ? 'gitea' : 'github', env);
  }
  if (isTrue(env.TF_BUILD)) return (await import('./systems/azure-pipelines.ts')).azurePipelines(env);
  if (env.BITBUCKET_PIPELINE_UUID || env.BITBUCKET_BUILD_NUMBER) return bitbucketPipelines(env);
  return jenkins(env);
}

/** Bitbucket Pipelines has no outsiders' jobs: a fork's pull request starts no pipeline. */
function bitbucketPipelines(env: Environment): CiJob {
  const server = { kind: 'bitbucket', baseUrl: 'https://bitbucket.org' } as const;
  return {
    server,
    checkout: env.BITBUCKET_CLONE_DIR || null,
    async subject(): Promise<JobPullRequest | null> {
      if (!env.BITBUCKET_PR_ID) return null;
      const project = requireVariable(env, 'BITBUCKET_REPO_FULL_NAME');
      return { address: { ...server, project, number: requireNumber(env, 'BITBUCKET_PR_ID') }, outsider: null };
    },
  };
}

/** A Jenkins multibranch build serves any forge, and tells only the pull request's URL. */
function jenkins(env: Environment): CiJob | null {
  const url = rootUrl(env.CHANGE_URL);
  if (url === null || !(env.JENKINS_URL || env.JENKINS_HOME || env.CHANGE_ID)) return null;
  // Jenkins hands its credentials to the build of anyone's fork.
  const outsider = env.CHANGE_FORK
    ? { isRestricted: false, starter: { user: null, isLikelyMember: false }, change: null }
    : null;
  return {
    server: { kind: null, baseUrl: new URL(url).origin },
    checkout: env.WORKSPACE || null,
    subject: async () => ({ address: url, outsider }),
  };
}
