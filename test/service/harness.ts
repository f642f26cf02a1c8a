import { onTestFinished, vi } from 'vitest';
import { readLayers, readOptions } from '../../src/config/load.ts';
import { operatorSettings } from '../../src/config/resolve.ts';
import { createMasker } from '../../src/secrets/masker.ts';
import { createLog } from '../../src/service/log.ts';
import { SERVE_OPTIONS } from '../../src/service/options.ts';
import { runService } from '../../src/service/serve.ts';
import { findServedForge } from '../../src/service/served-forge.ts';
import type { Database } from '../../src/service/storage/database.ts';
import { startCli } from '../support/cli.ts';
import type { TestProject, TestPullRequest } from '../support/forges/test-forge.ts';
import { cleanEnvironment, testScope } from '../support/scratch.ts';
import { proposal } from '../support/scripted-model.ts';

export const SECRET = ['hook', 'secret', '4f9a1c'].join('-');
export const TOKEN = ['dashboard', 'token', '7be20d55c1'].join('-');
export const FILES = { 'total.txt': 'total = price + tax\n' };
export const BUG = 'total = price - tax';
export const findsTheBug = () => ({
  summary: 'Changes the total.',
  findings: [proposal({ path: 'total.txt', quote: BUG, title: 'Tax is subtracted' })],
});

export const eventually = <T>(check: () => T | Promise<T>, timeout = 60_000) =>
  vi.waitFor(check, { timeout, interval: 40 });

let branches = 0;

/** `push` adds a commit to it and returns the new head. */
export async function openBuggy(project: TestProject, title = 'Change the total') {
  const branch = `change-${++branches}`;
  project.clone.git('checkout', '--quiet', '-b', branch, 'main');
  project.clone.commit({ 'total.txt': `${BUG}\n` });
  const pullRequest = await project.openPullRequest({ branch, title });
  async function push(files: Record<string, string>) {
    project.clone.git('checkout', '--quiet', branch);
    const head = project.clone.commit(files);
    await project.push(branch);
    return head;
  }
  return { ...pullRequest, push };
}

export async function ourComments(pullRequest: TestPullRequest) {
  const comments = (await pullRequest.threads()).flatMap((thread) => thread.comments);
  return comments.filter(({ author }) => author === 'bot').map(({ body }) => body);
}

/** A model's answer that waits until `open` is called. */
export function gate<T>(answer: () => T) {
  let open: () => void;
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  onTestFinished(() => open());
  return { open, answer: () => opened.then(answer) };
}

function client(url: string) {
  return {
    url,
    async deliver(pullRequest: TestPullRequest, event?: { headers: Headers; body: Uint8Array }) {
      const request = event ?? (await pullRequest.webhook(SECRET));
      const response = await fetch(`${url}/webhooks/${pullRequest.address.kind}`, { method: 'POST', ...request });
      await response.text();
      return response.status;
    },
    metrics: async () => (await fetch(`${url}/metrics`)).text(),
  };
}

/** A service in this process, with short waits. It stops when the test ends. */
export async function startService(database: Database, env: Record<string, string>, given = {}, settings = {}) {
  const stopping = new AbortController();
  const scope = testScope({
    env: cleanEnvironment({ SECONDLOOK_WEBHOOK_SECRET: SECRET, ...env }),
    signal: stopping.signal,
  });
  const options = readOptions(
    SERVE_OPTIONS,
    { port: 0, debounce: 0, retryDelay: 0.05, shutdownGrace: 0, ...given },
    {},
  );
  const layers = await readLayers({ context: 'diff', ...settings }, scope);
  const forge = await findServedForge(operatorSettings(layers), options.watch);
  const logs = [];
  const log = createLog('debug', createMasker(scope.env), { write: (line) => logs.push(JSON.parse(line)) });
  const done = runService({ options, layers, forge, database, log, scope, tickMs: 40 });
  const stop = () => {
    stopping.abort();
    return done;
  };
  onTestFinished(stop);
  const listening = eventually(() => logs.find(({ msg }) => msg === 'Listening').url);
  return { ...client(await Promise.race([listening, done])), logs, stop };
}

/** `secondlook serve` as a process of its own. It is killed when the test ends. */
export async function spawnService(args: string[], env: Record<string, string>) {
  const cli = startCli(['serve', '--port', '0', ...args], { env: { SECONDLOOK_WEBHOOK_SECRET: SECRET, ...env } });
  onTestFinished(async () => {
    cli.child.kill('SIGKILL');
    await cli.done;
  });
  const logs = () =>
    cli.output.stdout
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const listening = () => logs().find(({ msg }) => msg === 'Listening');
  await vi.waitUntil(() => listening() || cli.child.exitCode !== null, { timeout: 120_000, interval: 50 });
  if (!listening()) throw new Error((await cli.done).stderr);
  return { ...cli, ...client(listening().url), logs };
}
