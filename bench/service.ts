// Measures `secondlook serve` on loopback. bench/README.md gives the method. It exits with 1 when a part fails its check.
import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { type RealPostgres, startPostgres } from '../test/support/postgres.ts';
import { scratchFolder } from '../test/support/scratch.ts';
import { watchOwner } from './service-owner.ts';
import { deliver, eventBody, gauges, isIdle, type Rig, SECRET, startRig, tally } from './service-rig.ts';

const PARTS = {
  webhooks: { run: webhooks, size: 6400 },
  faults: { run: faults, size: 200 },
  memory: { run: memory, size: 1000 },
  owner: { run: owner, size: 500 },
};
const USAGE =
  'Usage: npm run bench:service -- [webhooks|faults|memory|owner]... [--size N] [--rate N] [--minutes N] [--embedded]';
const WARM_UP_WEBHOOKS = 500;
const FLAT_HEAP_GROWTH = 0.1;
const FLAT_RESIDENT_GROWTH = 0.2;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    size: { type: 'string' },
    rate: { type: 'string', default: '320' },
    minutes: { type: 'string', default: '45' },
    embedded: { type: 'boolean', default: false },
  },
});
const isBounded = (text = '10') => /^[1-9]\d{0,4}$/.test(text);
if (!positionals.every((name) => name in PARTS) || ![values.size, values.rate, values.minutes].every(isBounded)) {
  throw new Error(USAGE);
}

/** Sends at a fixed rate whatever the answers do, and times each from when it was due, so a stall is not hidden. */
async function webhooks(rig: Rig, postgres: RealPostgres, size: number) {
  const env = values.embedded ? {} : { DATABASE_URL: (await postgres.createDatabase()).url };
  const { url } = await rig.serve(['--jobs', '0'], env);
  const agent = new Agent({ keepAlive: true, maxSockets: 64 });
  const post = (number: number) =>
    new Promise<number>((resolve, reject) => {
      const options = { method: 'POST', agent, headers: { 'x-gitlab-token': SECRET } };
      request(`${url}/webhooks/gitlab`, options, (answer) =>
        answer.resume().on('end', () => resolve(answer.statusCode)),
      )
        .on('error', reject)
        .end(eventBody('acme/shop', number, 'a'.repeat(40)));
    });
  for (let number = 1; number <= WARM_UP_WEBHOOKS; number++) await post(number);

  const start = performance.now();
  const pending = [];
  for (let index = 0; index < size; index++) {
    const due = start + (index * 1000) / Number(values.rate);
    if (due > performance.now()) await sleep(due - performance.now(), undefined, { signal: rig.deadline });
    const sent = Math.min(due, performance.now());
    pending.push(post(WARM_UP_WEBHOOKS + index + 1).then((status) => ({ status, ms: performance.now() - sent })));
  }
  const answers = await Promise.all(pending);
  const perSecond = Math.round((size * 1000) / (performance.now() - start));
  agent.destroy();
  const times = answers.map(({ ms }) => ms).sort((a, b) => a - b);
  const [p50, p99] = [0.5, 0.99].map((share) => Number(times[Math.ceil(size * share) - 1].toFixed(1)));
  const acknowledged = answers.filter(({ status }) => status === 202).length;
  const stored = (await gauges(url))('secondlook_jobs{state="waiting"}') - WARM_UP_WEBHOOKS;
  const isOk = acknowledged === size && stored === size && perSecond >= 300 && p99 < 100;
  return { isOk, acknowledged, stored, perSecond, p50Ms: p50, p99Ms: p99 };
}

/** One of two workers is killed after a third of the reviews, and PostgreSQL is restarted after two thirds. */
async function faults(rig: Rig, postgres: RealPostgres, size: number) {
  const database = await postgres.createDatabase();
  const requests = await rig.openMergeRequests(size);
  const [doomed, survivor] = await Promise.all([1, 2].map(() => rig.serve([], { DATABASE_URL: database.url })));
  for (const mergeRequest of requests)
    await Promise.all([doomed, survivor].map(({ url }) => deliver(url, mergeRequest)));

  await rig.until(() => tally(requests).reviewed >= size / 3);
  doomed.child.kill('SIGKILL');
  await rig.until(() => tally(requests).reviewed >= (size * 2) / 3);
  await postgres.stop();
  await sleep(3000);
  await postgres.start();
  await rig.until(() => isIdle(survivor.url), 1000);

  const counts = tally(requests);
  const takenOver = survivor.output.stdout.split('Taking over').length - 1;
  const finds = rig.model.calls.filter(({ task }) => task === 'find').length;
  const isOk = counts.reviewed === size && counts.doubled + counts.leftOver === 0 && takenOver > 0;
  return { isOk, ...counts, takenOver, finds };
}

/** After each tenth the worker is left to go idle and collects its garbage. The first two tenths are warm-up. */
async function memory(rig: Rig, postgres: RealPostgres, size: number) {
  const onSignal = `import { getHeapCodeStatistics } from 'node:v8';
    process.on('SIGUSR2', () => { gc(); console.error('collected', getHeapCodeStatistics().code_and_metadata_size); });`;
  const probe = `--expose-gc --import=data:text/javascript;base64,${btoa(onSignal)}`;
  const database = values.embedded ? {} : { DATABASE_URL: (await postgres.createDatabase()).url };
  const requests = await rig.openMergeRequests(size);
  const { url, child, output } = await rig.serve(['--debounce', '0'], { ...database, NODE_OPTIONS: probe });
  const samples = [];
  for (let tenth = 1; tenth <= 10; tenth++) {
    const end = Math.ceil((size * tenth) / 10);
    for (const mergeRequest of requests.slice(samples.at(-1)?.reviews ?? 0, end)) await deliver(url, mergeRequest);
    await rig.until(() => isIdle(url), 1000);
    child.kill('SIGUSR2');
    await rig.until(() => output.stderr.split('collected').length > tenth);
    const gauge = await gauges(url);
    const mb = (bytes: number) => Number((bytes / 2 ** 20).toFixed(1));
    samples.push({
      reviews: end,
      heapMb: mb(gauge('nodejs_heap_size_used_bytes')),
      compiledCodeMb: mb(Number.parseInt(output.stderr.split('collected').at(-1), 10)),
      residentMb: mb(gauge('process_resident_memory_bytes')),
    });
    console.error(JSON.stringify(samples.at(-1)));
  }
  const [warm, last] = [samples[1], samples[9]];
  const { reviewed } = tally(requests);
  const isFlat =
    last.heapMb <= warm.heapMb * (1 + FLAT_HEAP_GROWTH) &&
    last.residentMb <= warm.residentMb * (1 + FLAT_RESIDENT_GROWTH);
  return { isOk: reviewed === size && isFlat, reviewed, warm, last };
}

async function owner(rig: Rig, postgres: RealPostgres, size: number) {
  return watchOwner(rig, values.embedded ? null : await postgres.createDatabase(), size);
}

const interrupted = new AbortController();
for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => interrupted.abort());
setTimeout(
  () => interrupted.abort(new Error('Out of time. Raise --minutes.')),
  Number(values.minutes) * 60_000,
).unref();
process.env.BENCH_SCRATCH = mkdtempSync(join(tmpdir(), 'secondlook-bench-'));
chmodSync(process.env.BENCH_SCRATCH, 0o755);
const server = await startPostgres(scratchFolder());
try {
  console.log(`${cpus().length} x ${cpus()[0].model}, Node ${process.version}`);
  for (const part of positionals.length > 0 ? positionals : Object.keys(PARTS)) {
    const size = Number(values.size ?? PARTS[part].size);
    const rig = await startRig(interrupted.signal);
    const start = performance.now();
    const result = await PARTS[part].run(rig, server, size).finally(rig.stop);
    const seconds = Math.round((performance.now() - start) / 1000);
    console.log(JSON.stringify({ part, size, ...result, seconds, loadAverage: loadavg() }));
    if (!result.isOk) process.exitCode = 1;
  }
} finally {
  await server.stop();
  rmSync(process.env.BENCH_SCRATCH, { recursive: true, force: true });
}
