import { describe, expect, test } from 'vitest';
import { computeFigures } from '../../src/stats/figures.ts';
import { rate, spread } from '../../src/stats/measures.ts';
import { threadFigures } from '../../src/stats/outcomes.ts';
import { record, thread, usage } from './made-up-history.ts';

const MARCH = { since: new Date('2026-03-01'), until: new Date('2026-04-01') };
const FEBRUARY = { since: new Date('2026-02-01'), until: MARCH.since };
const UNREVIEWED = { review: 'none', usage: {}, firstReviewAt: null, reviewSeconds: null } as const;
const inMarch = (fields = {}) => record({ createdAt: '2026-03-22T00:00:00.000Z', ...fields });
const counts = ({ count, of }) => [count, of];

describe('measures', () => {
  // Newcombe's worked examples of the score interval (Statistics in Medicine 17, 1998).
  test.each([
    [81, 263, 0.2553, 0.3662],
    [15, 148, 0.0624, 0.1605],
    [0, 20, 0, 0.1611],
    [1, 29, 0.0061, 0.1718],
  ])('%i of %i lies between %f and %f', (count, of, low, high) => {
    expect(rate(count, of)).toMatchObject({ low: expect.closeTo(low, 4), high: expect.closeTo(high, 4) });
  });

  test('no sample gives no rate, and an unknown value is no part of a spread', () => {
    expect(rate(0, 0)).toMatchObject({ value: null, low: null, high: null });
    expect(spread([null])).toEqual({ sample: 0, mean: null, median: null, p90: null });
    expect(spread([100, null, 2, 30, 4])).toEqual({ sample: 4, mean: 34, median: 17, p90: expect.closeTo(79) });
  });
});

describe('threads', () => {
  test.each(['open', 'resolved', 'handed-over'] as const)('one that is %s improves neither rate', (fate) => {
    const { actedOn, falsePositive } = threadFigures([thread(), thread({ fate: 'withdrawn' }), thread({ fate })]);
    expect([actedOn, falsePositive].map(counts)).toEqual([
      [1, 3],
      [1, 2],
    ]);
  });

  test('confidence bands meet without a gap, and a shared finding counts for each model', () => {
    const threads = [79.9, 80, 89.5, 90, 94.9, 95, 100].map((confidence) => thread({ confidence }));
    expect(threadFigures(threads).byConfidence.map((band) => band.threads)).toEqual([2, 2, 2, 1]);
    const { byModel } = threadFigures([thread({ sources: ['a', 'b'] }), thread({ sources: ['b'] })]);
    expect(byModel).toMatchObject([
      { name: 'a', threads: 1 },
      { name: 'b', threads: 2 },
    ]);
  });

  test('a forge without reactions has none, not zero', () => {
    expect(threadFigures([thread()]).reactions).toBeNull();
    expect(threadFigures([thread(), thread({ reactions: { up: 2, down: 0 } })]).reactions).toEqual({ up: 2, down: 0 });
  });

  test("a model's label stays apart from what was recorded, and cannot undo a withdrawal", () => {
    const label = (verdict, cause = null) => ({ verdict, cause, model: 'm' });
    const figures = threadFigures([
      thread({ fate: 'open', modelLabel: label('true-positive') }),
      thread({ fate: 'open', modelLabel: label('unclear') }),
      thread({ fate: 'resolved', modelLabel: label('false-positive', 'deliberate-design') }),
      thread({ fate: 'withdrawn', modelLabel: label('true-positive') }),
    ]);
    expect([figures.actedOn, figures.falsePositive, figures.modelLabelled.falsePositive].map(counts)).toEqual([
      [0, 4],
      [1, 1],
      [2, 3],
    ]);
    expect(figures.causes.filter((cause) => cause.recorded + cause.modelLabelled > 0)).toEqual([
      { name: 'deliberate-design', recorded: 0, modelLabelled: 1 },
      { name: 'unknown', recorded: 1, modelLabelled: 0 },
    ]);
  });
});

describe('cost', () => {
  test('a failed attempt is paid for by the reviews, and the forecast starts with the first run', () => {
    const { cost } = computeFigures(
      [
        inMarch({ usage: { a: usage(3) }, threads: [thread({ sources: ['a'] }), thread({ sources: ['a'] })] }),
        inMarch({ usage: { a: usage(1) }, review: 'attempted' }),
        inMarch({ ...UNREVIEWED, createdAt: '2026-03-02T00:00:00.000Z' }),
      ],
      MARCH,
      null,
    );
    expect(cost).toMatchObject({ costUsd: 4, costPerPullRequestUsd: 4, costPerAcceptedFindingUsd: 2 });
    const monthly = expect.closeTo(12.175);
    expect(cost.forecast).toEqual({ fromDays: 10, costUsd: monthly, knownCostUsd: monthly, tokens: 6696 });
  });

  test.each([
    ['an unknown price', { b: usage(null) }],
    ['a lost summary', null],
  ])('%s leaves a lower bound and no total', (_, unknown) => {
    const { cost, trend } = computeFigures(
      [inMarch({ usage: { a: usage(3) } }), inMarch({ usage: unknown })],
      MARCH,
      null,
    );
    expect(cost).toMatchObject({ costUsd: null, knownCostUsd: 3, unknownCostPullRequests: 1 });
    expect(cost).toMatchObject({ costPerPullRequestUsd: null, forecast: { costUsd: null } });
    expect(cost.byModel[0]).toMatchObject({ name: 'a', costUsd: 3 });
    expect(trend.points[21].costUsd).toBeNull();
  });
});

describe('periods', () => {
  test('a pull request belongs where it was opened, and the baseline holds only unreviewed ones', () => {
    const opened = (createdAt: string, fields = {}) => record({ createdAt, ...fields });
    const { pullRequests, comparison, trend } = computeFigures(
      [
        opened('2026-02-28T23:59:59.999Z', UNREVIEWED),
        opened('2026-02-10T00:00:00.000Z'),
        opened('2026-03-01T00:00:00.000Z'),
        opened('2026-03-31T23:59:59.999Z', { review: 'attempted' }),
        opened('2026-04-01T00:00:00.000Z'),
      ],
      MARCH,
      FEBRUARY,
    );
    expect(pullRequests).toMatchObject({ opened: 2, reviewed: 1, attempted: 1 });
    expect(Object.values(comparison).map((cohort) => cohort.pullRequests)).toEqual([1, 1, 1]);
    expect(trend.points).toHaveLength(31);
    expect([trend.points[0].reviewed, trend.points[30].notReviewed]).toEqual([1, 1]);
  });

  test('times are of those that got that far, and comments of merged pull requests', () => {
    const merged = (hour: string, humanComments: number) =>
      inMarch({ state: 'merged', mergedAt: `2026-03-22T${hour}:00:00.000Z`, humanComments });
    const { reviewed } = computeFigures(
      [merged('01', 1), merged('03', 4), inMarch({ humanComments: 50 })],
      MARCH,
      null,
    ).comparison;
    expect(reviewed).toMatchObject({
      secondsToMerge: { sample: 2, median: 7200 },
      secondsToApproval: { sample: 0, median: null },
      humanComments: { sample: 2, mean: 2.5 },
    });
  });
});
