// What the service's benchmarks run against: a fake GitLab, a scripted model and `secondlook serve`, all on loopback.
import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { startCli } from '../test/support/cli.ts';
import { type FakeGitLab, startFakeGitLab } from '../test/support/forges/gitlab/fake-gitlab.ts';
import { MergeRequest, type Project, writtenNotes } from '../test/support/forges/gitlab/state.ts';
import { GIT_ENVIRONMENT } from '../test/support/repository.ts';
import { proposal, startScriptedModel } from '../test/support/scripted-model.ts';

export const SECRET = 'bench-only-0123';
const PROJECTS = 10;
const BUG = 'return price - tax;';
const source = (name: string, line: string) => `export function ${name}(price: number, tax: number) {\n  ${line}\n}\n`;

export const FILES = { 'total.ts': source('total', 'return price + tax;') };

export type Rig = Awaited<ReturnType<typeof startRig>>;

export async function startRig(deadline: AbortSignal) {
  const finding = proposal({ path: 'total.ts', startLine: 2, endLine: 2, quote: BUG });
  const forge = await startFakeGitLab();
  const model = await startScriptedModel({ find: () => ({ summary: 'Changes the total.', findings: [finding] }) });
  const started = [];

  async function until(isDone: () => unknown, everyMs = 100) {
    while (!(await isDone())) await sleep(everyMs, undefined, { signal: deadline });
  }

  async function serve(args: string[], env: Record<string, string>) {
    const all = { ...forge.env, ...model.env, SECONDLOOK_WEBHOOK_SECRET: SECRET, ...env };
    const cli = startCli(['serve', '--port', '0', ...args], { env: all });
    started.push(cli);
    const listening = () => /"url":"([^"]+)".*"Listening"/.exec(cli.output.stdout)?.[1];
    await until(() => listening() || cli.child.exitCode !== null);
    if (!listening()) throw new Error(cli.output.stderr);
    return { ...cli, url: listening() };
  }

  /** Each with a commit of its own that holds one bug. */
  async function openMergeRequests(count: number) {
    const opened: MergeRequest[] = [];
    for (let index = 0; index < Math.min(PROJECTS, count); index++) {
      const { state: project } = await forge.createProject(FILES);
      const requests = Array.from({ length: Math.ceil((count - index) / PROJECTS) }, () => draftChange(forge, project));
      commitBugs(requests);
      opened.push(...requests);
    }
    return opened;
  }

  async function stop() {
    for (const { child } of started) child.kill('SIGKILL');
    await Promise.all([forge.stop(), model.close(), ...started.map(({ done }) => done)]);
  }

  return { forge, model, deadline, until, serve, openMergeRequests, stop };
}

/** A merge request that has no commit until `commitBugs`. */
export function draftChange({ instance }: FakeGitLab, project: Project) {
  const at = project.mergeRequests.length;
  return new MergeRequest(instance, project, {
    branch: `change-${at}`,
    title: `Change ${at}`,
    description: null,
    fork: false,
  });
}

/** Gives each of one repository's merge requests its commit. Projects that share the repository share those by number. */
export function commitBugs(requests: MergeRequest[]) {
  const [{ instance, project }] = requests;
  const { repository } = project;
  const { id } = instance.projects.find((first) => first.repository === repository);
  const base = repository.tip('main');
  const refs = [...new Set(requests.map(({ ref }) => ref))];
  const commits = refs.map((ref) => {
    const file = `M 644 inline total.ts\ndata <<END\n${source(`total_${id}_${ref.split('/')[2]}`, BUG)}END`;
    return `commit ${ref}\ncommitter dev <dev@example.test> 1700000000 +0000\ndata 0\nfrom ${base}\n${file}\n`;
  });
  execFileSync('git', ['fast-import', '--quiet'], {
    cwd: repository.path,
    env: GIT_ENVIRONMENT,
    input: commits.join('\n'),
  });
  const heads = repository.git('rev-parse', ...refs).split('\n');
  for (const request of requests) {
    request.versions.push({ base_sha: base, start_sha: base, head_sha: heads[refs.indexOf(request.ref)] });
  }
}

/** Padded to the size of a real event. */
export function eventBody(project: string, iid: number, head: string) {
  return JSON.stringify({
    object_kind: 'merge_request',
    project: { path_with_namespace: project },
    object_attributes: { iid, last_commit: { id: head }, description: 'x'.repeat(8000) },
  });
}

export async function deliver(url: string, { project, iid, versions }: MergeRequest) {
  const body = eventBody(project.path, iid, versions[0].head_sha);
  const response = await fetch(`${url}/webhooks/gitlab`, {
    method: 'POST',
    headers: { 'x-gitlab-token': SECRET },
    body,
  });
  if (response.status !== 202) throw new Error(`A webhook was answered with: ${await response.text()}`);
  await response.text();
}

export async function gauges(url: string) {
  const lines = (await (await fetch(`${url}/metrics`)).text()).split('\n');
  return (name: string) => Number(lines.find((line) => line.startsWith(`${name} `))?.split(' ')[1]);
}

export async function isIdle(url: string) {
  const gauge = await gauges(url);
  return ['active', 'waiting', 'retrying'].every((state) => gauge(`secondlook_jobs{state="${state}"}`) === 0);
}

/** What the forge itself holds. A pull request that went right has one thread, one summary and nothing else. */
export function tally(requests: MergeRequest[]) {
  const counts = requests.map(({ discussions }) => {
    const notes = (isInline: boolean) =>
      discussions.filter(({ position }) => Boolean(position) === isInline).flatMap(writtenNotes);
    const summaries = notes(false).filter(({ body }) => body.includes('Changes the total.')).length;
    return { threads: notes(true).length, summaries, others: notes(false).length - summaries };
  });
  return {
    reviewed: counts.filter(({ threads, summaries }) => threads > 0 && summaries > 0).length,
    doubled: counts.filter(({ threads, summaries }) => threads > 1 || summaries > 1).length,
    leftOver: counts.filter(({ others }) => others > 0).length,
  };
}
