// `secondlook serve --watch GROUP` on a company: `size` projects with four open merge requests each.
import { readFileSync } from 'node:fs';
import { PGlite } from '@electric-sql/pglite';
import pg from 'pg';
import { addProject } from '../test/support/forges/gitlab/fake-gitlab.ts';
import { scratchFolder } from '../test/support/scratch.ts';
import { commitBugs, draftChange, FILES, isIdle, type Rig, tally } from './service-rig.ts';

const OPEN_IN_EACH = 4;
/** One merge request in this many was changed yesterday. The others have been idle for a month. */
const ONE_ACTIVE_IN = 25;
const DAY_MS = 86_400_000;
const INTERVAL_SECONDS = 3;
/** GitLab.com's 2,000 a minute, in short periods, so that it binds during the first reviews. */
const RATE_LIMIT = { requests: 100, seconds: 3 };
/** Two rounds of listing the projects. */
const QUIET_POLLS = 20;
const NEW_MERGE_REQUESTS = 5;
const MAX_REQUESTS = 20;
const MAX_PEAK_MB = 400;

/** Without `postgres` it runs on the embedded database. */
export async function watchOwner(rig: Rig, postgres: { url: string } | null, size: number) {
  const { forge } = rig;
  const { requests, clock } = forge.server;
  const { projects, active, idle } = await createCompany(rig, size);
  forge.instance.rateLimit = { ...RATE_LIMIT };
  const folder = scratchFolder();
  const args = ['--watch', `${forge.server.url}/acme`, '--watch-interval', `${INTERVAL_SECONDS}`, '--debounce', '0'];
  const serve = () =>
    rig.serve([...args, '--data-dir', folder, '--log-level', 'debug'], postgres ? { DATABASE_URL: postgres.url } : {});

  // The first start: the backlog waits, and the rest is reviewed.
  const first = await serve();
  await rig.until(() => {
    const { reviewed } = tally(active);
    console.error(JSON.stringify({ reviewed, requests: requests.length, peakMb: peakMb(first.child.pid) }));
    return reviewed === active.length;
  }, 5000);
  clock.advance(10 * 60_000);
  await afterPolls(rig, first, 2);
  await rig.until(() => isIdle(first.url), 1000);
  const firstPeakMb = peakMb(first.child.pid);
  first.child.kill('SIGTERM');
  await first.done;

  // The second start, with every reviewed merge request due to be read again: the dearest that a quiet poll gets.
  const database = postgres
    ? new pg.Pool({ connectionString: postgres.url })
    : await PGlite.create(`${folder}/database`);
  await database.query(`UPDATE secondlook.pull_requests SET updated_at = now() - interval '1 hour'`);
  await ('end' in database ? database.end() : database.close());
  const second = await serve();
  await afterPolls(rig, second, 2);
  const counts = [];
  for (let poll = 0; poll < QUIET_POLLS; poll++) {
    const asked = requests.length;
    await afterPolls(rig, second, 1);
    counts.push(requests.length - asked);
  }

  // Each is opened just after a poll, the worst moment.
  const waits = [];
  for (const project of projects.slice(-NEW_MERGE_REQUESTS)) {
    await afterPolls(rig, second, 1);
    const [opened, openedAt, asked] = [draftChange(forge, project), Date.now(), requests.length];
    commitBugs([opened]);
    const isRead = ({ path }) => path.endsWith(`/projects/${project.id}/merge_requests/${opened.iid}`);
    await rig.until(() => requests.slice(asked).some(isRead), 20);
    const since = requests.slice(asked, requests.findIndex(isRead));
    const polls = since.filter(({ path }) => /groups\/\d+\/merge_requests/.test(path)).length;
    waits.push({ polls, seconds: (Date.now() - openedAt) / 1000 });
    active.push(opened);
    await rig.until(() => tally([opened]).reviewed === 1);
    clock.advance(10 * 60_000);
    await afterPolls(rig, second, 2);
    await rig.until(() => isIdle(second.url), 200);
  }

  const figures = {
    ...tally(active),
    waiting: idle.filter(({ discussions }) => discussions.length === 0).length,
    requests: requests.length,
    busiestPeriod: forge.instance.rateLimit.busiest,
    refused: requests.filter(({ status }) => status === 429).length,
    quietPoll: {
      least: Math.min(...counts),
      mean: counts.reduce((a, b) => a + b) / QUIET_POLLS,
      most: Math.max(...counts),
    },
    pickUp: { polls: Math.max(...waits.map(({ polls }) => polls)), seconds: waits.map(({ seconds }) => seconds) },
    peakMb: { firstStart: firstPeakMb, secondStart: peakMb(second.child.pid) },
  };
  const isOk =
    figures.reviewed === active.length &&
    figures.waiting === idle.length &&
    figures.doubled + figures.refused === 0 &&
    figures.quietPoll.most <= MAX_REQUESTS &&
    figures.pickUp.polls === 1 &&
    Math.max(...Object.values(figures.peakMb)) < MAX_PEAK_MB;
  return { isOk, database: postgres ? 'postgres' : 'embedded', intervalSeconds: INTERVAL_SECONDS, ...figures };
}

/** The projects lie in ten subgroups, and share one git repository. */
async function createCompany({ forge }: Rig, size: number) {
  const { state: template } = await forge.createProject(FILES);
  const others = Array.from({ length: size - 1 }, (_, index) =>
    addProject(forge.instance, template.repository, { path: `acme/team-${index % 10}/project-${index + 2}` }),
  );
  const projects = [template, ...others];
  const all = projects.flatMap((project) => Array.from({ length: OPEN_IN_EACH }, () => draftChange(forge, project)));
  commitBugs(all);
  const isActive = (_: unknown, index: number) => index % ONE_ACTIVE_IN === 0;
  for (const [index, request] of all.entries()) {
    const time = new Date(Date.now() - (isActive(request, index) ? 1 : 30) * DAY_MS);
    Object.assign(request, { createdAt: time, updatedAt: time });
  }
  return { projects, active: all.filter(isActive), idle: all.filter((request, index) => !isActive(request, index)) };
}

async function afterPolls(rig: Rig, { output }: Awaited<ReturnType<Rig['serve']>>, count: number) {
  const from = output.stdout.length;
  await rig.until(() => output.stdout.slice(from).split('"Polled"').length > count, 20);
}

/** The most that the process has held in memory since it started, by Linux's own count. */
function peakMb(pid: number) {
  return Math.round(Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024);
}
