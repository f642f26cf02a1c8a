// Measures `secondlook review` on mass renames and on large patches. bench/README.md gives the method.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { BINARY } from '../test/support/cli.ts';

const home = mkdtempSync(join(tmpdir(), 'large-change-'));
const env = { PATH: process.env.PATH, HOME: home };
const [probe, peak, patch] = ['probe.cjs', 'peak', 'change.patch'].map((name) => join(home, name));
writeFileSync(
  probe,
  `process.on('exit', () => require('fs').writeFileSync(${JSON.stringify(peak)}, String(process.resourceUsage().maxRSS)));`,
);

const times = <Item>(count: number, make: (index: number) => Item) =>
  Array.from({ length: count }, (_, at) => make(at));

/** Every file gets another folder, name and extension, and one of its 38 lines is edited. */
function renamed(count: number): string {
  const repository = join(home, `renamed-${count}`);
  const git = (args: string[], input = '') => execFileSync('git', args, { env, input, stdio: 'pipe' });
  const file = (path: string, index: number, edit: number) => {
    const licence = times(8, (line) => `// Licence line ${line}, which every file shares\n`);
    const code = times(30, (line) => `export const v${index}_${line} = ${line === 9 ? edit : line};\n`);
    const text = [...licence, ...code].join('');
    return `M 100644 inline ${path}\ndata ${text.length}\n${text}\n`;
  };
  const commit = (branch: string) => `commit refs/heads/${branch}\ncommitter dev <dev@example.test> 1 +0000\ndata 0\n`;
  const commands = [
    commit('main'),
    ...times(count, (at) => file(`src/old${at}.js`, at, 0)),
    `${commit('feature')}from refs/heads/main\ndeleteall\n`,
    ...times(count, (at) => file(`lib/new${(at * 7) % count}.ts`, at, 1)),
  ];
  git(['init', '--bare', repository]);
  git(['-C', repository, 'fast-import'], commands.join(''));
  git(['-C', repository, 'diff', '--no-renames', `--output=${patch}`, 'main', 'feature']);
  return repository;
}

/** Lines of 98 bytes. With `isContext`, each file gains one line and the rest is shown around it. */
function writePatch(files: number, lines: number, isContext = false): void {
  const diffs = times(files, (index) => {
    const path = `src/f${index}.js`;
    const header = isContext
      ? `--- a/${path}\n+++ b/${path}\n@@ -1,${lines} +1,${lines + 1} @@\n+let added;\n`
      : `--- /dev/null\n+++ b/${path}\n@@ -0,0 +1,${lines} @@\n`;
    const code = (line: number) => `${`const v${index}_${line} = `.padEnd(94, 'a + ')}1;`;
    return header + times(lines, (line) => `${isContext ? ' ' : '+'}${code(line)}\n`).join('');
  });
  writeFileSync(patch, diffs.join(''));
}

function measure(name: string, args: string[]): void {
  const command = [process.execPath, '--require', probe, BINARY, 'review', '--format', 'json', ...args];
  // The shell's `times` ends with the CPU time of the command and all that it ran.
  const { stdout, stderr } = spawnSync('sh', ['-c', '"$@"; times >&2', 'sh', ...command], {
    cwd: home,
    env,
    encoding: 'utf8',
    maxBuffer: 1e8,
  });
  const cpu = [...stderr.matchAll(/(\d+)m([\d.]+)s/g)].slice(-2);
  const seconds = cpu.reduce((sum, [, minutes, rest]) => sum + Number(minutes) * 60 + Number(rest), 0);
  const megabytes = (Number(readFileSync(peak, 'utf8')) * 1024) / 1e6;
  const report = stdout ? JSON.parse(stdout) : null;
  const reasons = [...new Set(report?.files.map(({ reason }) => reason))].join(', ');
  const result = report ? `${report.files.length} files: ${reasons}` : /secondlook: ([^.]*)/.exec(stderr)?.[1];
  console.log(`| ${name} | ${seconds.toFixed(1)} | ${megabytes.toFixed(0)} | ${result} |`);
}

try {
  console.log('| Change | CPU seconds | Peak memory, MB | Result |\n|---|---|---|---|');
  const flags = ['--model', 'none', '--max-files', '11000'];
  for (const count of [1100, 11_000]) {
    measure(`${count} renames`, [...flags, '-C', renamed(count), '--base', 'main', '--head', 'feature']);
    measure(`${count} renames, as a patch of deletions and additions`, [...flags, '--patch', patch]);
  }
  const patches = [
    ['8.8 MB patch, 90 changed lines', 90, 1000, true],
    ['88 MB patch, 900 changed lines', 900, 1000, true],
    ['88 MB patch, one new file', 1, 900_000, false],
    ['88 MB patch, 900 new files', 900, 1000, false],
  ] as const;
  for (const [name, files, lines, isContext] of patches) {
    writePatch(files, lines, isContext);
    measure(name, [...flags, '--patch', patch]);
  }
  console.log(`\n${cpus().length} × ${cpus()[0].model}, Node ${process.version}, load ${loadavg()[0].toFixed(1)}`);
} finally {
  rmSync(home, { recursive: true, force: true });
}
