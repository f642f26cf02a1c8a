// Runs the checks over a repository's last commits and prints every finding, to look for false alarms.
// Usage: npx tsx bench/check-history.ts REPOSITORY [COMMITS]
import { execFileSync } from 'node:child_process';
import { runChecks } from '../src/checks/run-checks.ts';
import { defaultSettings } from '../src/config/settings.ts';
import { countChangedLines } from '../src/core/change.ts';
import { openLocalChange } from '../src/git/local-change.ts';
import { createMasker } from '../src/secrets/masker.ts';

const [repository = '.', count = '200'] = process.argv.slice(2);
const scope = { env: process.env, cwd: process.cwd(), signal: new AbortController().signal, progress: () => {} };
const settings = defaultSettings(scope.env);
const log = ['-C', repository, 'rev-list', '--min-parents=1', '--max-parents=1', `--max-count=${count}`, 'HEAD'];
const commits = execFileSync('git', log, { encoding: 'utf8' }).trim().split('\n');
const totals = { commits: commits.length, files: 0, changedLines: 0, findings: 0 };

for (const commit of commits) {
  const source = await openLocalChange(
    { kind: 'range', base: `${commit}^`, head: commit },
    repository,
    settings,
    scope,
  );
  const { files } = source.change;
  const { findings } = await runChecks(files, settings, createMasker({}), scope);
  await source.close();
  for (const { path, startLine, title } of findings)
    console.log(`${commit.slice(0, 10)} ${path}:${startLine} ${title}`);
  totals.files += files.length;
  totals.changedLines += files.reduce((sum, file) => sum + countChangedLines(file), 0);
  totals.findings += findings.length;
}
console.log(totals);
