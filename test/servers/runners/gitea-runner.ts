import { vi } from 'vitest';
import { PATIENCE } from '../../support/forges/gitea/people.ts';
import type { RealGitea } from '../../support/forges/gitea/real-gitea.ts';
import type { ActionsJob } from './act.ts';

/** Registers as a runner, so that the server itself says which jobs there are and what each one is given. */
export async function registerRunner(gitea: RealGitea) {
  async function call(method: string, body: object, headers = {}) {
    const response = await fetch(`${gitea.url}/api/actions/runner.v1.RunnerService/${method}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headers },
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`${method} answered ${response.status}: ${await response.text()}`);
    return response.json();
  }
  const { token } = await gitea.api('POST', '/admin/actions/runners/registration-token');
  const { runner } = await call('Register', { name: 'test', token, labels: ['ubuntu-latest'] });
  const identity = { 'x-runner-uuid': runner.uuid, 'x-runner-token': runner.token };

  /** Waits for the next job of this project that this user started. The jobs before it are left undone. */
  return (project: string, login: string): Promise<ActionsJob> =>
    vi.waitUntil(async () => {
      const { task } = await call('FetchTask', {}, identity);
      if (task?.context.repository !== project || task.context.actor !== login) return null;
      return {
        event: task.context.event_name,
        payload: task.context.event,
        secrets: task.secrets,
        vars: task.vars,
        env: { GITEA_ACTIONS: 'true', GITHUB_API_URL: task.context.api_url },
      };
    }, PATIENCE);
}
