import { describe, expect, onTestFinished, test } from 'vitest';
import { review } from '../../src/index.ts';
import { controlDate } from '../support/clock.ts';
import { type EagerOptions, MANNERS, startEagerModel } from '../support/eager-model.ts';
import { repositoryWithChange, type TestRepository } from '../support/repository.ts';
import { cleanEnvironment } from '../support/scratch.ts';

/** A function of about 2,700 tokens, with `edit` added to its 30th line. */
function source(name: string, edit = ''): string {
  const line = (_: unknown, index: number) =>
    `  total += weigh(order.items[${index}], '${name}', ${'options.rounding, '.repeat(4)}${index === 28 ? edit : ''}0);\n`;
  return `export function ${name}(order, options) {\n${Array.from({ length: 70 }, line).join('')}}\n`;
}

const files = (folder: string, count: number, edit = '') =>
  Object.fromEntries(
    Array.from({ length: count }, (_, index) => [`${folder}/f${index}.js`, source(`${folder}${index}`, edit)]),
  );
const LIBRARY = files('lib', 30);
/** Six shards. */
const added = repositoryWithChange(LIBRARY, files('app', 48));

async function run(repository: TestRepository, eager: Partial<EagerOptions>, options = {}) {
  const model = await startEagerModel({ manner: 'until-told', reads: Object.keys(LIBRARY), ...eager });
  onTestFinished(model.close);
  const report = await review({ cwd: repository.path, env: cleanEnvironment(model.env), ...options });
  const pathsThat = (wanted: string) => report.files.flatMap(({ path, status }) => (status === wanted ? path : []));
  const titles = (task: string) => new Set(model.calls.flatMap((call) => (call.task === task ? call.titles : [])));
  return {
    report,
    calls: model.calls,
    reviewed: pathsThat('reviewed').sort(),
    shown: [...new Set(model.calls.flatMap(({ paths }) => paths))].sort(),
    reasons: [...new Set(report.files.flatMap(({ reason }) => reason ?? []))],
    found: titles('find'),
    verified: titles('verify'),
  };
}

describe.each(MANNERS)('a model that asks for more (%s)', (manner) => {
  test('gets its look-ups where the budget covers them, and later rounds hit the cache', async () => {
    const { report, calls } = await run(repositoryWithChange(LIBRARY, files('app', 8)), { manner });
    expect(report.outcome).toBe('complete');
    const [first, ...later] = calls.filter(({ task }) => task === 'find').map(({ cacheRead }) => cacheRead);
    expect(first).toBe(0);
    expect(later[0]).toBeGreaterThan(15_000);
    expect(later[1] - later[0]).toBeGreaterThan(5000);
    expect(later[2] - later[1]).toBeGreaterThan(5000);
  });

  test('loses its look-ups before any file is lost', async () => {
    const { report, calls, found, verified } = await run(added, { manner }, { tokenBudget: 400_000 });
    expect(report).toMatchObject({ outcome: 'complete', notices: [] });
    expect(calls.filter(({ isLaterRound }) => isLaterRound)).toEqual([]);
    expect(found.size).toBeGreaterThan(17);
    expect(verified).toEqual(found);
  });
});

test.each([{ tokenBudget: 130_000 }, { tokenBudget: 170_000 }, { maxCost: 0.35 }, { maxCost: 0.5 }])(
  'with %j, each shard that is started ends in verified findings, and the rest fail',
  async (limit) => {
    const { report, reviewed, shown, reasons, found, verified } = await run(added, {}, limit);
    expect([report.outcome, reasons]).toEqual(['partial', ['budget']]);
    expect(reviewed.length).toBeGreaterThan(0);
    expect(reviewed).toEqual(shown);
    expect(verified).toEqual(found);
    expect(report.usage.inputTokens + report.usage.outputTokens).toBeLessThanOrEqual(limit.tokenBudget ?? 1e6);
    expect(report.usage.costUsd).toBeLessThanOrEqual(limit.maxCost ?? 5);
  },
);

test('the code around scattered edits is given up before files are, and the report says so', async () => {
  const edited = repositoryWithChange({ ...LIBRARY, ...files('app', 48) }, files('app', 48, 'extra, '));
  const narrowed = async (tokenBudget: number) => {
    const { report, found, verified } = await run(edited, {}, { tokenBudget });
    expect([report.outcome, found.size > 0, verified]).toEqual(['complete', true, found]);
    return report.notices.some(({ kind }) => kind === 'context-narrowed');
  };
  expect([await narrowed(400_000), await narrowed(90_000)]).toEqual([false, true]);
});

test('a shard that the time could not see through is not started', async () => {
  const pass = controlDate();
  const everyCallTakesTwoMinutes = () => {
    pass(120);
    return null;
  };
  const options = { concurrency: 1, lookupRounds: 0, guide: false };
  const outcome = await run(added, { rateLimit: everyCallTakesTwoMinutes }, options);
  expect([outcome.report.outcome, outcome.reasons]).toEqual(['partial', ['deadline']]);
  expect(outcome.calls).toHaveLength(6);
  expect(outcome.reviewed).toEqual(outcome.shown);
  expect(outcome.verified).toEqual(outcome.found);
});
