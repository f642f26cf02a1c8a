import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ProjectAddress } from '../../../src/forges/forge.ts';
import { TestRepository } from '../../support/repository.ts';
import { scratchFolder } from '../../support/scratch.ts';
import { runOnLoopback } from './loopback-only.ts';

export interface ActionsJob {
  event: string;
  payload: object;
  secrets: Record<string, string>;
  vars?: Record<string, string>;
  /** What the server adds to the job's environment. */
  env?: Record<string, string>;
  /** Folders by the name that `uses:` gives them. */
  actions?: Record<string, string>;
}

/** An action that does nothing: the runner has Node already, and starts with an empty cache. */
function standIn(inputs: string[]): string {
  const action = {
    name: 'Stand-in',
    inputs: Object.fromEntries(inputs.map((name) => [name, { description: name }])),
    runs: { using: 'composite', steps: [{ run: 'true', shell: 'bash' }] },
  };
  return new TestRepository({ 'action.yml': JSON.stringify(action) }).path;
}

/** Runs a workflow file with act, on this machine and without Docker. */
export function actRunner(environment: () => Record<string, string>, servers: string[]) {
  const [node, cache] = [standIn(['node-version', 'package-manager-cache']), standIn(['path', 'key', 'restore-keys'])];
  const setUp = {
    'actions/setup-node@v4': node,
    'actions/setup-node@v6': node,
    'actions/cache@v4': cache,
    'actions/cache@v5': cache,
  };
  const each = (flag: string, values: object = {}) => Object.entries(values).flatMap((pair) => [flag, pair.join('=')]);

  return async (workflow: string, { baseUrl, project }: ProjectAddress, job: ActionsJob) => {
    const eventPath = join(scratchFolder(), 'event.json');
    writeFileSync(eventPath, JSON.stringify(job.payload));
    // The templates check nothing out, so act gets an empty repository to start in.
    const start = new TestRepository({});
    start.git('remote', 'add', 'origin', `${baseUrl}/${project}.git`);
    const env = environment();
    // Any of these that is left out, act points at github.com.
    const server = {
      GITHUB_SERVER_URL: baseUrl,
      GITHUB_API_URL: `${baseUrl}/api/v3`,
      GITHUB_GRAPHQL_URL: `${baseUrl}/api/graphql`,
    };
    const args = [
      job.event,
      ...['--workflows', workflow, '--eventpath', eventPath, '--platform', 'ubuntu-latest=-self-hosted'],
      ...['--no-cache-server', '--action-offline-mode', '--container-daemon-socket', '-'],
      ...each('--local-repository', { ...setUp, ...job.actions }),
      ...each('--env', { ...server, GITHUB_REPOSITORY: project, ...job.env }),
      ...each('--secret', job.secrets),
      ...each('--var', job.vars),
    ];
    const own = { ACT_DISABLE_VERSION_CHECK: '1', DOCKER_HOST: `unix://${join(env.HOME, 'no-docker')}` };
    const options = { cwd: start.path, env: { ...env, ...own }, servers: [baseUrl, ...servers] };
    const { code, log } = await runOnLoopback('act', args, options);
    return { code, log, started: log.includes('Run Set up job'), folders: [env.HOME, env.TMPDIR] };
  };
}
