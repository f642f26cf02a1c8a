import { readLayers } from '../../src/config/load.ts';
import { forProject, withOverrides } from '../../src/config/resolve.ts';
import type { Settings } from '../../src/config/settings.ts';
import type { Forge } from '../../src/forges/forge.ts';
import { loadForge } from '../../src/forges/registry.ts';
import { type Fetch, openNetwork } from '../../src/http/network.ts';
import { readHistory } from '../../src/pull-request/markers/history.ts';
import type { PullRequestOptions } from '../../src/pull-request/review.ts';
import { reviewPullRequest } from '../../src/pull-request/review.ts';
import { createMasker } from '../../src/secrets/masker.ts';
import type { SeenThread, TestForge } from '../support/forges/test-forge.ts';
import type { Files } from '../support/repository.ts';
import { cleanEnvironment, testScope } from '../support/scratch.ts';
import { type ModelCall, proposal, startScriptedModel } from '../support/scripted-model.ts';

export interface Defect {
  path: string;
  /** Whole lines. */
  quote: string;
  title: string;
  [field: string]: unknown;
}

export interface RunOptions extends Pick<PullRequestOptions, 'dryRun' | 'full' | 'preview' | 'lockTiming' | 'refusal'> {
  settings?: Partial<Settings>;
  env?: Record<string, string>;
  signal?: AbortSignal;
  /** Stands between the adapter and the forge. */
  wrapFetch?: (fetch: Fetch) => Fetch;
  wrapForge?: (forge: Forge) => Forge;
}

const FAST_LOCK = { pollMs: 25, renewMs: 30_000, expiryMs: 120_000 };

/** A `find` script that reports each defect whose first line it is shown as added. */
export function finds(defects: Defect[], summary = 'A change.') {
  return ({ prompt }: ModelCall) => ({
    summary,
    findings: defects.filter(({ quote }) => prompt.includes(` +${quote.split('\n')[0]}\n`)).map(proposal),
  });
}

export function followUp(outcome: string, reply = '', fields: Record<string, unknown> = {}) {
  return { reasoning: 'Private reasoning.', outcome, reply, ...fields };
}

export function markerKind(body: string): string | null {
  return /\[\/\/\]: # \(secondlook:v\d+:([a-z]+):[\w-]*\)\s*$/.exec(body)?.[1] ?? null;
}

export function lines(...texts: Array<string | string[]>): string {
  return `${texts.flat().join('\n')}\n`;
}

/** Lines that keep hunks apart. */
export function filler(name: string, count = 12): string[] {
  return Array.from({ length: count }, (_, index) => `export const ${name}${index} = ${index};`);
}

export type Scene = Awaited<ReturnType<typeof openScene>>;

/** A pull request from `before` to `after`, a scripted model, and the reviewer run in this process. */
export async function openScene<Server extends TestForge>(
  forge: Server,
  given: { before?: Files; after: Files; title?: string; description?: string; threadsBlockMerge?: boolean },
  defaults: Partial<Settings> = {},
) {
  const { before = { 'README.md': 'A project.\n' }, after, threadsBlockMerge, ...fields } = given;
  const project = await forge.createProject(before, { threadsBlockMerge });
  const { clone } = project;
  clone.git('checkout', '--quiet', '-b', 'feature');
  clone.commit(after);
  const pr = await project.openPullRequest({ branch: 'feature', ...fields });
  const model = await startScriptedModel();
  const env = cleanEnvironment({ ...forge.env, ...model.env });
  const network = await openNetwork(null, { env, cwd: clone.path });
  const definition = await loadForge(pr.address.kind);

  async function connect(scope = testScope({ env }), fetch = network.fetch) {
    return (await definition.connect(pr.address, fetch, scope)).pullRequest(pr.address.number);
  }

  /** The report, with the model calls and progress events of this run. */
  async function run({ settings, signal, wrapFetch, wrapForge, env: more, ...flags }: RunOptions = {}) {
    const scope = testScope({ env: { ...env, ...more }, ...(signal ? { signal } : {}) });
    const layers = await readLayers({}, scope);
    const adapter = await connect(scope, wrapFetch?.(network.fetch));
    const earlierCalls = model.calls.length;
    const overridden = withOverrides(forProject(layers, pr.address.project), { ...defaults, ...settings });
    const run = { ...scope, layers: overridden, masker: createMasker(scope.env), network };
    const report = await reviewPullRequest(run, wrapForge?.(adapter) ?? adapter, { lockTiming: FAST_LOCK, ...flags });
    const calls = model.calls.slice(earlierCalls);
    return { ...report, calls, tasks: calls.map(({ task }) => task), events: scope.events };
  }

  async function comments(kind?: string) {
    const all = (await pr.threads()).flatMap((thread) => thread.comments.map((comment) => ({ ...comment, thread })));
    return all.filter(({ author, body }) => author === 'bot' && (kind === undefined || markerKind(body) === kind));
  }

  return {
    project,
    clone,
    pr,
    model,
    env,
    run,
    connect,
    /** Ours, as the server holds them. */
    comments,
    head: () => clone.git('rev-parse', 'feature'),
    async push(files: Files = {}, message?: string) {
      if (Object.keys(files).length > 0) clone.commit(files, message);
      await project.push('feature');
    },
    /** Moves `main` on, and leaves `feature` checked out. */
    async pushUpstream(files: Files) {
      clone.git('checkout', '--quiet', 'main');
      clone.commit(files, 'Upstream');
      await project.push('main');
      clone.git('checkout', '--quiet', 'feature');
    },
    async thread(title: string): Promise<SeenThread> {
      const found = (await comments('finding')).filter(({ body }) => body.includes(title));
      if (found.length !== 1) throw new Error(`${found.length} comments raise "${title}"`);
      return found[0].thread;
    },
    async summary(): Promise<string> {
      const found = await comments('summary');
      if (found.length !== 1) throw new Error(`There are ${found.length} summaries`);
      return found[0].body;
    },
    async history() {
      const adapter = await connect();
      return readHistory(await adapter.conversation(), { self: (await adapter.access()).self, botAccounts: [] });
    },
    async close() {
      await Promise.all([model.close(), network.close()]);
    },
  };
}

/** The adapter with some of its methods replaced. */
export function withMethods(replace: (forge: Forge) => Partial<Forge>): (forge: Forge) => Forge {
  return (forge) => {
    const methods = replace(forge);
    return new Proxy(forge, {
      get(target, name) {
        const value = methods[name] ?? target[name];
        return typeof value === 'function' ? value.bind(target) : value;
      },
    });
  };
}
