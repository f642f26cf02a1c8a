// Times `secondlook review <pr-url>` on a large repository. bench/README.md gives the commands.
import { execFile, execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs, promisify } from 'node:util';
import { BINARY } from '../test/support/cli.ts';
import { listen } from '../test/support/http-server.ts';
import { gitlabAnswer, serveGit } from './large-repository-server.ts';

const WHOLE_TREE = ['--context', 'repo', '--fetch-budget-mb', '1000'];
const SCENARIOS = [
  { name: '`files`, cold', args: ['--context', 'files'], cold: true },
  { name: '`repo`, default budget, cold', args: ['--context', 'repo'], cold: true },
  { name: '`repo`, whole tree, cold', args: WHOLE_TREE, cold: true },
  { name: '`repo`, whole tree, warm', args: WHOLE_TREE, cold: false },
];

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { runs: { type: 'string', default: '3' } },
});
if (positionals.length !== 1) throw new Error('Usage: tsx bench/large-repository.ts BARE_REPOSITORY [--runs N]');
const repository = resolve(positionals[0]);
const [head, base] = execFileSync('git', ['-C', repository, 'rev-parse', 'feature', 'main']).toString().split('\n');

let transfers: Array<Promise<number>> = [];
const server = await listen((request, response) => {
  if (request.url.includes('.git/')) return void transfers.push(serveGit(repository, request, response));
  const answer = gitlabAnswer(new URL(request.url, origin), { head, base });
  response.writeHead(answer ? 200 : 404, { 'content-type': 'application/json' }).end(JSON.stringify(answer ?? {}));
});
const origin = server.url;

const home = mkdtempSync(join(tmpdir(), 'large-repository-'));
const [cache, model, probe, peak] = ['cache', 'model.sh', 'probe.cjs', 'peak'].map((name) => join(home, name));
writeFileSync(model, `#!/bin/sh\ncat >/dev/null\necho '{"summary":"Yields.","findings":[]}'\n`, { mode: 0o755 });
writeFileSync(
  probe,
  `process.on('exit', () => require('fs').writeFileSync(${JSON.stringify(peak)}, String(process.resourceUsage().maxRSS)));`,
);

async function measure(args: string[]) {
  transfers = [];
  const command = ['review', `${origin}/team/linux/-/merge_requests/1`, '--dry-run', '--format', 'json', ...args];
  const started = performance.now();
  // The shell's `times` ends with the CPU time of the command and all that it ran.
  const { stdout, stderr } = await promisify(execFile)(
    'sh',
    [
      '-c',
      '"$@" && times >&2',
      'sh',
      process.execPath,
      '--require',
      probe,
      BINARY,
      ...command,
      '--model',
      `command:${model}`,
      '--cache-dir',
      cache,
    ],
    { cwd: home, env: { PATH: process.env.PATH, HOME: home, GITLAB_TOKEN: 'benchmark' } },
  );
  const seconds = (performance.now() - started) / 1000;
  const report = JSON.parse(stdout);
  const reviewed = report.files.filter(({ status }) => status === 'reviewed').length;
  if (report.outcome !== 'complete' || reviewed !== 5) throw new Error(`The review fell short: ${stdout}`);
  const cpuTimes = [...stderr.matchAll(/(\d+)m([\d.]+)s/g)].slice(-2);
  return {
    seconds,
    cpuSeconds: cpuTimes.reduce((sum, [, minutes, rest]) => sum + Number(minutes) * 60 + Number(rest), 0),
    transferMb: (await Promise.all(transfers)).reduce((sum, bytes) => sum + bytes, 0) / 1e6,
    memoryMb: (Number(readFileSync(peak, 'utf8')) * 1024) / 1e6,
    partial: report.notices.some(({ kind }) => kind === 'partial-search'),
  };
}

try {
  console.log(
    '| Context | Seconds (median, range) | CPU seconds | Transfer, MB | Peak memory, MB | Search was partial |',
  );
  console.log('|---|---|---|---|---|---|');
  for (const { name, args, cold } of SCENARIOS) {
    const runs = [];
    while (runs.length < Number(values.runs)) {
      if (cold) rmSync(cache, { recursive: true, force: true });
      runs.push(await measure(args));
    }
    const times = runs.map(({ seconds }) => seconds).sort((a, b) => a - b);
    const [median, low, high] = [times[times.length >> 1], times[0], times.at(-1)].map((time) => time.toFixed(1));
    const most = (key: string) => Math.max(...runs.map((run) => run[key]));
    const cells = [
      most('cpuSeconds').toFixed(1),
      most('transferMb').toFixed(1),
      most('memoryMb').toFixed(0),
      most('partial') ? 'yes' : 'no',
    ];
    console.log(`| ${name} | ${median} (${low} to ${high}) | ${cells.join(' | ')} |`);
  }
  console.log(`\n${cpus().length} × ${cpus()[0].model}, Node ${process.version}, load ${loadavg()[0].toFixed(1)}`);
} finally {
  await server.close();
  rmSync(home, { recursive: true, force: true });
}
