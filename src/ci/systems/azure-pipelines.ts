import { mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { ForgeKind } from '../../config/settings.ts';
import type { Environment } from '../../core/run-scope.ts';
import type { ProjectAddress } from '../../forges/forge.ts';
import { loadForge } from '../../forges/registry.ts';
import { branchName } from '../../git/names.ts';
import { terminalSafe } from '../../report/terminal-text.ts';
import { annotationTitle, type ChangeInGit, type CiJob, type JobPage, type JobPullRequest } from '../job.ts';
import { commitId, isTrue, remoteAt, requireNumber, requireVariable, rootUrl } from '../variables.ts';

type Server = Pick<ProjectAddress, 'kind' | 'baseUrl'>;

/** The forge for each `BUILD_REPOSITORY_PROVIDER`. Other providers have no pull-request builds. */
const FORGES: Readonly<Record<string, ForgeKind>> = {
  TfsGit: 'azure',
  GitHub: 'github',
  GitHubEnterprise: 'github',
  Bitbucket: 'bitbucket',
};

export function azurePipelines(env: Environment): CiJob {
  const server = findServer(env);
  return {
    server,
    checkout: env.BUILD_REPOSITORY_LOCALPATH || env.BUILD_SOURCESDIRECTORY || null,
    page: azurePage(env),
    async subject(): Promise<JobPullRequest | null> {
      // On GitHub the id is an internal one.
      const variable = `SYSTEM_PULLREQUEST_PULLREQUEST${server?.kind === 'github' ? 'NUMBER' : 'ID'}`;
      if (server === null || !(env[variable] || env.SYSTEM_PULLREQUEST_PULLREQUESTID)) return null;
      const number = requireNumber(env, variable);
      return {
        address: { ...server, project: await findProject(server, env), number },
        outsider: isTrue(env.SYSTEM_PULLREQUEST_ISFORK)
          ? { isRestricted: true, change: changeInGit(number, env) }
          : null,
      };
    },
  };
}

function findServer(env: Environment): Server | null {
  const kind = FORGES[env.BUILD_REPOSITORY_PROVIDER || 'TfsGit'];
  const url = rootUrl(
    kind === 'azure' ? env.SYSTEM_TEAMFOUNDATIONCOLLECTIONURI || env.SYSTEM_COLLECTIONURI : env.BUILD_REPOSITORY_URI,
  );
  if (kind === undefined || url === null) return null;
  return { kind, baseUrl: kind === 'azure' ? url : new URL(url).origin };
}

/** The repository's URL comes first, since a pipeline may build a repository of another team project. */
async function findProject({ kind, baseUrl }: Server, env: Environment): Promise<string> {
  const url = rootUrl(env.BUILD_REPOSITORY_URI);
  const parsed =
    url && (await loadForge(kind)).parseProjectUrl(new URL(url), url.startsWith(`${baseUrl}/`) ? baseUrl : null);
  if (parsed) return parsed.project;
  return `${requireVariable(env, 'SYSTEM_TEAMPROJECT')}/${requireVariable(env, 'BUILD_REPOSITORY_NAME')}`;
}

function changeInGit(number: number, env: Environment): ChangeInGit | null {
  const head = commitId(env.SYSTEM_PULLREQUEST_SOURCECOMMITID);
  const targetBranch = branchName(env.SYSTEM_PULLREQUEST_TARGETBRANCH ?? '');
  const url = rootUrl(env.BUILD_REPOSITORY_URI);
  if (!head || !targetBranch || !url) return null;
  return {
    pullRequest: { title: '', description: '', author: null, isDraft: false, targetBranch, head, mergeBase: null },
    remote: remoteAt(url, `refs/pull/${number}/merge`),
  };
}

export function azurePage(env: Environment): JobPage {
  const data = (text: string): string => terminalSafe(text).replaceAll('%', '%AZP25').replaceAll('\n', '%0A');
  const property = (text: string): string => data(text).replace(/[;\]]/g, encodeURIComponent);
  return {
    annotate(finding): string {
      const line = finding.side === 'new' ? `linenumber=${finding.startLine};` : '';
      const text = data(`${annotationTitle(finding)}\n${finding.body}`);
      return `##vso[task.logissue type=warning;sourcepath=${property(finding.path)};${line}]${text}`;
    },
    warn: (text) => `##vso[task.logissue type=warning;]${data(`Secondlook: ${text}`)}`,
    async addSummary(markdown): Promise<string> {
      // The agent reads the file after the line is printed, and empties its folder when the job ends.
      const path = join(await mkdtemp(join(env.AGENT_TEMPDIRECTORY || tmpdir(), 'secondlook-')), 'Secondlook.md');
      await writeFile(path, markdown);
      return `##vso[task.uploadsummary]${data(path)}`;
    },
  };
}
