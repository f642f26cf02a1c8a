// Whether a large change gets finished when its model always asks for more code. bench/README.md gives the method.
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { availableParallelism, cpus, loadavg, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Command, Option } from 'commander';
import { sumBy } from '../src/core/collections.ts';
import type { Report } from '../src/core/report.ts';
import { BINARY } from '../test/support/cli.ts';
import { type EagerOptions, MANNERS, startEagerModel } from '../test/support/eager-model.ts';
import { repositoryWithChange, type TestRepository } from '../test/support/repository.ts';
import { cleanEnvironment } from '../test/support/scratch.ts';
import { filesOf } from './peers/workloads.ts';

/** The cases about time run this many times faster than life. More would magnify the seconds of gathering context. */
const SPEED = 3;
const TIMEOUT = ['--timeout', String(900 / SPEED)];

interface Case {
  readonly name: string;
  readonly change: keyof typeof CHANGES;
  readonly lines: number;
  readonly flags?: readonly string[];
  readonly callSeconds?: number;
  /** The provider refuses every call for this long, from its third on. */
  readonly limitedSeconds?: number;
}

const CHANGES = { new: newFiles, edits: realEdits };
const CASES: Record<string, Case> = {
  'new-6k': { name: '6,000 new lines', change: 'new', lines: 6000 },
  'edits-6k': { name: '6,000 edited lines', change: 'edits', lines: 6000 },
  'new-30k': { name: '30,000 new lines', change: 'new', lines: 30_000 },
  'edits-30k': { name: '30,000 edited lines', change: 'edits', lines: 30_000 },
  'new-slow': { name: '6,000 new lines, 2 min a call', change: 'new', lines: 6000, flags: TIMEOUT, callSeconds: 120 },
  'edits-slow': {
    name: '6,000 edited lines, 2 min a call',
    change: 'edits',
    lines: 6000,
    flags: TIMEOUT,
    callSeconds: 120,
  },
  limited: {
    name: '6,000 new lines, 30 s a call, 429 for 8 min',
    ...{ change: 'new', lines: 6000, flags: TIMEOUT, callSeconds: 30, limitedSeconds: 480 },
  },
  poor: { name: '30,000 new lines, `--max-cost 1`', change: 'new', lines: 30_000, flags: ['--max-cost', '1'] },
};

const ids = Object.keys(CASES);
const options = new Command('npx tsx bench/finish-large-change.ts')
  .option('--binary <file>', 'the build to measure', BINARY)
  .addOption(new Option('--only <cases...>', 'run these cases').choices(ids).default(ids))
  .addOption(new Option('--manners <manners...>', 'how the model asks').choices(MANNERS).default(MANNERS))
  .parse()
  .opts();

const scratch = mkdtempSync(join(tmpdir(), 'secondlook-bench-'));
process.env.BENCH_SCRATCH = scratch;
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));
process.on('SIGINT', () => process.exit(130));

const sourceOf = (release: string) => filesOf(release, /^lib\/.*\.js$/) as Record<string, string>;

/** The first of the items whose sizes add up to `total`. */
function firstUpTo<Item>(items: readonly Item[], total: number, size: (item: Item) => number): Item[] {
  let sum = 0;
  const last = items.findIndex((item) => {
    sum += size(item);
    return sum >= total;
  });
  if (last === -1) throw new Error(`The package has only ${sum} such lines`);
  return items.slice(0, last + 1);
}

/** ESLint's first files are added to the rest of it. */
function newFiles(lines: number): TestRepository {
  const files = Object.entries(sourceOf('eslint@8.57.0')).sort(([a], [b]) => (a < b ? -1 : 1));
  const added = firstUpTo(files, lines, ([, text]) => text.split('\n').length - 1);
  return repositoryWithChange(Object.fromEntries(files.slice(added.length)), Object.fromEntries(added));
}

/** The first files that webpack edited between two releases get those edits. */
function realEdits(lines: number): TestRepository {
  const [before, after] = ['webpack@5.75.0', 'webpack@5.95.0'].map(sourceOf);
  const whole = repositoryWithChange(before, after).git('diff', '--numstat', '--diff-filter=M', 'main', 'feature');
  const rows = whole.split('\n').map((row) => row.split('\t'));
  const edited = firstUpTo(rows, lines, ([added, removed]) => Number(added) + Number(removed));
  return repositoryWithChange(before, Object.fromEntries(edited.map(([, , path]) => [path, after[path]])));
}

function limitFor(seconds: number): EagerOptions['rateLimit'] {
  let [calls, endsAt] = [0, 0];
  return () => {
    if (++calls === 3) endsAt = Date.now() + (seconds * 1000) / SPEED;
    return Date.now() < endsAt ? Math.ceil(15 / SPEED) : null;
  };
}

async function measure(each: Case, repository: TestRepository, manner: EagerOptions['manner']): Promise<string[]> {
  const sizes = repository.git('ls-tree', '-r', '--format=%(objectsize) %(path)', 'main').split('\n');
  const reads = sizes.map((row) => row.split(' ')).flatMap(([size, path]) => (Number(size) > 12_000 ? path : []));
  const delayMs = ((each.callSeconds ?? 0) * 1000) / SPEED;
  const model = await startEagerModel({ manner, reads, delayMs, rateLimit: limitFor(each.limitedSeconds ?? 0) });
  const args = [resolve(options.binary), 'review', '--base', 'main', '--format', 'json', ...(each.flags ?? [])];
  const startedAt = Date.now();
  const report: Report = await new Promise((done, fail) => {
    const where = { cwd: repository.path, env: cleanEnvironment(model.env), maxBuffer: 1e8 };
    execFile(process.execPath, args, where, (error, stdout) => (stdout ? done(JSON.parse(stdout)) : fail(error)));
  });
  const minutes = ((Date.now() - startedAt) * SPEED) / 60_000;
  await model.close();

  const failed = report.files.filter(({ status }) => status === 'failed');
  const why = [...new Set(failed.map(({ reason }) => reason))].join(', ');
  const reviewed = report.files.filter(({ status }) => status === 'reviewed').length;
  const titles = (task: string) => new Set(model.calls.flatMap((call) => (call.task === task ? call.titles : [])));
  const { inputTokens, cachedInputTokens, outputTokens, costUsd } = report.usage;
  return [
    `${reviewed} of ${reviewed + failed.length}${why && ` (${why})`}`,
    `${titles('verify').size} of ${titles('find').size}`,
    `${model.calls.length}${model.refusals > 0 ? ` and ${model.refusals} refused` : ''}`,
    String(sumBy(model.calls, ({ isLaterRound }) => Number(isLaterRound))),
    `${Math.round((inputTokens + outputTokens) / 1000)}k`,
    `${Math.round((100 * cachedInputTokens) / inputTokens)}%`,
    `$${costUsd?.toFixed(2)}`,
    each.callSeconds ? `${minutes.toFixed(1)} min` : '',
  ];
}

const [load] = loadavg();
const columns = ['Change', 'Model asks', 'Files reviewed', 'Findings verified', 'Calls', 'With look-ups', 'Tokens'];
const printRow = (cells: readonly string[]): void => console.log(`| ${cells.join(' | ')} |`);
printRow([...columns, 'Cached', 'Cost', 'Time']);
console.log(`|${'---|'.repeat(columns.length + 3)}`);
const repositories = new Map<string, TestRepository>();
for (const id of options.only) {
  const each = CASES[id];
  const key = `${each.change} ${each.lines}`;
  const repository = repositories.get(key) ?? CHANGES[each.change](each.lines);
  repositories.set(key, repository);
  for (const manner of options.manners) printRow([each.name, manner, ...(await measure(each, repository, manner))]);
}
console.log(
  `\n${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.version}, load ${load.toFixed(1)}`,
);
