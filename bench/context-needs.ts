// How much of the code that the npm cases need is sent unasked, at what cost, and whether one look-up finds the rest.
// Usage: npx tsx bench/context-needs.ts [cache folder]
import { join } from 'node:path';
import { defaultSettings, type Settings } from '../src/config/settings.ts';
import { type CodeContext, createCodeContext } from '../src/context/code-context.ts';
import { hunkAt } from '../src/core/change.ts';
import type { RunScope } from '../src/core/run-scope.ts';
import type { OpenChange } from '../src/core/snapshot.ts';
import { estimateTokens } from '../src/core/text.ts';
import { builtInCases, type NpmCase } from '../src/eval/cases.ts';
import { rebuildNpmCase } from '../src/eval/npm-case.ts';
import { openLocalChange } from '../src/git/local-change.ts';
import { createMasker } from '../src/secrets/masker.ts';

const MAX_TOKENS = { excerpt: 30_000, related: 4000, lookups: 12_000 };
const LEVELS = ['diff', 'files', 'repo'] as const;

const scope: RunScope = { env: process.env, cwd: process.cwd(), signal: new AbortController().signal, progress() {} };
const settings = defaultSettings(process.env);
const cacheFolder = process.argv[2] ?? join(settings.cacheDir, 'cases');

type Need = NpmCase['defects'][number]['needs'][number];

async function sentUnasked(source: OpenChange, level: Settings['context']) {
  const context = createCodeContext(source, { ...settings, context: level }, createMasker({}), [], scope.signal);
  const views = await Promise.all(source.change.files.filter((file) => file.kind === 'text').map(context.view));
  const excerpts = (await Promise.all(views.map((view) => context.excerpts(view, MAX_TOKENS.excerpt)))).flat();
  const related = await context.related(views, MAX_TOKENS.related);
  return { context, excerpts: excerpts.map(({ text }) => text).join('\n'), related };
}

/** Whether the text holds a line of code with the symbol from outside the hunks; comments and imports do not count. */
async function shows(text: string, { path, symbol }: Need, source: OpenChange, context: CodeContext): Promise<boolean> {
  const file = source.change.files.find((changed) => changed.path === path);
  const lines = (await context.lines(path)) ?? [];
  return lines.some(
    (line, index) =>
      line.includes(symbol) &&
      !/^\s*(\/\/|\/?\*|import )|require\(/.test(line) &&
      !(file && hunkAt(file, 'new', index + 1)) &&
      text.includes(`\n${index + 1}  ${line.slice(0, 100)}`),
  );
}

const needs = [];
const costs = [];
for (const npmCase of builtInCases()) {
  const { directory, base, head } = await rebuildNpmCase(npmCase, cacheFolder, scope);
  const source = await openLocalChange({ kind: 'range', base, head }, directory, settings, scope);
  const [diff, files, repo] = await Promise.all(LEVELS.map((level) => sentUnasked(source, level)));
  costs.push({
    diff: estimateTokens(diff.excerpts),
    files: estimateTokens(files.excerpts),
    'repo, excerpts': estimateTokens(repo.excerpts),
    'repo, related': estimateTokens(repo.related),
    repo: estimateTokens(repo.excerpts + repo.related),
  });
  for (const need of npmCase.defects.flatMap((defect) => defect.needs)) {
    const isIn = (text: string) => shows(text, need, source, repo.context);
    const byName = (['definition', 'search'] as const).map((kind) => ({ kind, query: need.symbol }));
    const byPath = [{ kind: 'search' as const, query: need.symbol, path: need.path }];
    needs.push({
      case: npmCase.id,
      need: `${need.path} ${need.symbol}`,
      files: await isIn(files.excerpts),
      repo: await isIn(repo.excerpts + repo.related),
      'by name': await isIn(await repo.context.lookUp(byName, MAX_TOKENS.lookups)),
      'by path': await isIn(await repo.context.lookUp(byPath, MAX_TOKENS.lookups)),
    });
  }
  await source.close();
}

console.table(needs);
for (const column of ['files', 'repo', 'by name', 'by path'] as const) {
  console.log(`${column}: ${needs.filter((need) => need[column]).length} of ${needs.length}`);
}
console.log(`\nEstimated tokens a case, over ${costs.length} cases:`);
console.table(
  Object.keys(costs[0]).map((sent) => {
    const tokens = costs.map((cost) => cost[sent]).sort((a, b) => a - b);
    const mean = Math.round(tokens.reduce((sum, count) => sum + count) / tokens.length);
    return { sent, median: tokens[tokens.length >> 1], mean, largest: tokens.at(-1) };
  }),
);
if (needs.some((need) => !need['by name'] && !need['by path'])) process.exitCode = 1;
