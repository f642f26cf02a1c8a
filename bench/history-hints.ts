// Replays a project's commits as changes, and counts the hints from history that each kind gets.
// Usage: npx tsx bench/history-hints.ts [--commits N] [--show] REPOSITORY...
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { defaultSettings } from '../src/config/settings.ts';
import { describeHints, findHints } from '../src/context/history-hints.ts';
import { fileOpener } from '../src/context/source-file.ts';
import { UsageError } from '../src/core/errors.ts';
import { estimateTokens } from '../src/core/text.ts';
import { kindOfCommit } from '../src/git/commit-intent.ts';
import { openLocalChange } from '../src/git/local-change.ts';
import { createMasker } from '../src/secrets/masker.ts';
import { GIT_ENVIRONMENT } from '../test/support/repository.ts';

const { values, positionals } = parseArgs({
  options: { commits: { type: 'string', default: '40' }, show: { type: 'boolean' } },
  allowPositionals: true,
});
const RELANDED = /^(Reapply |Revert "Revert |Re-?land\b)/i;
/** A fix is played backwards this many commits later, so that its lines have had time to move. */
const COMMITS_LATER = 30;
const count = Number(values.commits);
const scope = { env: process.env, cwd: process.cwd(), signal: new AbortController().signal, progress: () => {} };
const settings = defaultSettings(scope.env);
const results = { ordinary: [], 'fix played backwards': [], 'landed again': [] };

async function hintsFor(folder, base, head) {
  const source = await openLocalChange({ kind: 'range', base, head }, folder, settings, scope);
  try {
    const { files: changed } = source.change;
    const masker = createMasker({});
    const open = fileOpener(settings, masker, scope.signal, () => {});
    const access = {
      history: source.history,
      changed,
      masker,
      open,
      isClosed: () => false,
      encodingOf: () => 'utf-8',
      notify: () => {},
    };
    const start = performance.now();
    const hints = await findHints(new Set(changed.map(({ path }) => path)), access);
    return { ms: performance.now() - start, hints, text: await describeHints(hints, access) };
  } finally {
    await source.close();
  }
}

for (const repository of positionals) {
  const folder = mkdtempSync(join(tmpdir(), 'history-hints-'));
  const env = { ...GIT_ENVIRONMENT, GIT_INDEX_FILE: join(folder, 'index') };
  const git = (args, input?) =>
    execFileSync('git', args, { cwd: folder, env, input, stdio: 'pipe', maxBuffer: 2 ** 30 });
  const text = (...args) => git(args).toString().trim();
  const log = (...args) =>
    text('log', '--min-parents=1', '--max-parents=1', '--format=%H %s', ...args)
      .split('\n')
      .filter(Boolean)
      .map((line) => ({ id: line.split(' ')[0], subject: line.replace(/^\w+ /, '') }));
  const replay = async (kind, { id, subject }, base = `${id}^`, head = id) => {
    const result = await hintsFor(folder, base, head).catch((error) => {
      if (!(error instanceof UsageError)) throw error;
    });
    if (!result) return;
    const isHinted = result.hints.some(({ commit }) => kind !== 'fix played backwards' || commit.id === id);
    results[kind].push({ isHinted, ms: result.ms, tokens: estimateTokens(result.text) });
    if (values.show && isHinted === (kind === 'ordinary'))
      console.log(`${kind}: ${repository} ${id} ${subject}\n${result.text}`);
  };
  const backwards = (id, onto) => {
    git(['read-tree', onto]);
    try {
      git(['apply', '--cached', '--reverse'], git(['diff-tree', '--patch', '--binary', id]));
    } catch {
      return null;
    }
    return text('commit-tree', '-p', onto, '-m', 'Tidy up', text('write-tree'));
  };

  git(['clone', '--quiet', '--bare', '--shared', repository, '.']);
  const commits = log('--max-count=1000').filter(({ subject }) => !/^(chore|build)\(deps|^Bump /i.test(subject));
  for (const commit of commits.slice(0, count)) await replay('ordinary', commit);
  for (const fix of commits.filter(({ subject }) => kindOfCommit(subject) === 'fix').slice(0, count / 4)) {
    const later = text('rev-list', '--reverse', '--ancestry-path', `${fix.id}..HEAD`).split('\n').filter(Boolean);
    const onto = later.slice(0, COMMITS_LATER).at(-1) ?? fix.id;
    const head = backwards(fix.id, onto);
    if (head) await replay('fix played backwards', fix, onto, head);
  }
  const relanded = log().filter(({ subject }) => RELANDED.test(subject));
  for (const commit of relanded.slice(0, count / 4)) await replay('landed again', commit);
  rmSync(folder, { recursive: true });
}

const at = (numbers, share) => Math.round(numbers.toSorted((a, b) => a - b)[Math.floor((numbers.length - 1) * share)]);
console.table(
  Object.entries(results).map(([kind, all]) => ({
    kind,
    changes: all.length,
    hinted: all.filter(({ isHinted }) => isHinted).length,
    'median ms': at(
      all.map(({ ms }) => ms),
      0.5,
    ),
    '95th ms': at(
      all.map(({ ms }) => ms),
      0.95,
    ),
    'most tokens': at(
      all.map(({ tokens }) => tokens),
      1,
    ),
  })),
);
