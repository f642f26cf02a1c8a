// Times the dashboard's pages on PostgreSQL, with 500 projects and 90 days of made-up runs.
// Usage: node scripts/build.mjs && npx tsx bench/dashboard.ts [PULL_REQUESTS]
import { chmodSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { record, thread, usage } from '../test/stats/made-up-history.ts';
import { startPostgres } from '../test/support/postgres.ts';
import { scratchFolder } from '../test/support/scratch.ts';
import { startRig } from './service-rig.ts';

const PROJECTS = 500;
const RUNS_EACH = 3;
const TRIES = 3;
const TOKEN = 'bench-only-dashboard-token';
const PAGES = [
  'view=overview',
  'view=projects&sort=acted-on',
  'project=acme/p7',
  'project=acme/p7&number=7',
  'view=runs',
  'view=runs&search=acme/p7+%237',
  'view=queue',
];
const pullRequests = Number(process.argv[2] ?? 20_000);
if (!Number.isInteger(pullRequests) || pullRequests < PROJECTS)
  throw new Error(`Give at least ${PROJECTS} pull requests.`);

const SEED = `
  WITH opened AS (
    SELECT 'acme/p' || number % ${PROJECTS} AS project, number, now() - number * interval '88 days' / $2::int - interval '1 hour' AS at
    FROM generate_series(1, $2::int) number),
  records AS (
    INSERT INTO secondlook.records (forge, project, number, opened_at, record)
    SELECT $1, project, number, at, $3::jsonb || jsonb_build_object('project', project, 'number', number, 'createdAt', at) FROM opened),
  runs AS (
    INSERT INTO secondlook.runs (id, forge, project, number, url, title, started_at, finished_at, outcome, findings)
    SELECT gen_random_uuid(), $1, project, number, $1, 'Change ' || number, at, at, 'complete', 1
    FROM opened, generate_series(1, ${RUNS_EACH}) RETURNING *)
  INSERT INTO secondlook.spending (run, forge, project, number, at, tokens, cost_usd, calls, input_tokens, output_tokens, paid_usd, by_model)
  SELECT id, forge, project, number, started_at, 1100, 0.05, 2, 1000, 100, 0.05, $4::jsonb FROM runs`;

process.env.BENCH_SCRATCH = mkdtempSync(join(tmpdir(), 'secondlook-bench-'));
chmodSync(process.env.BENCH_SCRATCH, 0o755);
const postgres = await startPostgres(scratchFolder());
const rig = await startRig(AbortSignal.timeout(600_000));
try {
  const store = await postgres.createDatabase();
  const env = { DATABASE_URL: store.url, SECONDLOOK_DASHBOARD_TOKEN: TOKEN };
  const { url, child } = await rig.serve(['--jobs', '0', '--max-daily-tokens', '1000000'], env);
  const sample = record({ threads: [thread(), thread({ fate: 'withdrawn' })] });
  const json = [sample, { 'compatible:large': usage(0.05) }].map((each) => JSON.stringify(each));
  await store.query(SEED, [rig.forge.env.SECONDLOOK_FORGE_URL, pullRequests, ...json]);
  await store.query('ANALYZE');

  /** The processor time of the service and of the database's sessions, which other work on the machine does not lengthen. */
  async function cpuMs() {
    const sessions = await store.query(
      'SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND datname IS NOT NULL',
    );
    const of = (pid: number) => Number(readFileSync(`/proc/${pid}/schedstat`, 'utf8').split(' ')[0]) / 1e6;
    return new Map<number, number>([child.pid, ...sessions.map(({ pid }) => pid)].map((pid) => [pid, of(pid)]));
  }

  console.log(`${cpus().length} x ${cpus()[0].model}, Node ${process.version}, ${pullRequests} pull requests`);
  for (const page of PAGES) {
    const tries = [];
    while (tries.length < TRIES) {
      const [before, start] = [await cpuMs(), performance.now()];
      const response = await fetch(`${url}/?${page}`, { headers: { authorization: `Bearer ${TOKEN}` } });
      const { length } = await response.text();
      if (!response.ok) throw new Error(`${page} answered ${response.status}`);
      const ms = Math.round(performance.now() - start);
      const used = [...(await cpuMs())].map(([pid, total]) => Math.round(total - (before.get(pid) ?? 0)));
      const [serviceCpuMs, ...sessions] = used;
      tries.push({
        ms,
        serviceCpuMs,
        databaseCpuMs: sessions.reduce((a, b) => a + b, 0),
        kb: Math.round(length / 1000),
      });
    }
    const median = tries.sort((a, b) => a.ms - b.ms)[Math.floor(TRIES / 2)];
    console.log(JSON.stringify({ page, ...median, loadAverage: loadavg()[0] }));
  }
} finally {
  await rig.stop();
  await postgres.stop();
  rmSync(process.env.BENCH_SCRATCH, { recursive: true, force: true });
}
