import { computeFigures } from '../../src/stats/figures.ts';
import { DAY_MS } from '../../src/stats/period.ts';
import type { PullRequestRecord, ThreadRecord } from '../../src/stats/record.ts';
import type { StatsReport } from '../../src/stats/report.ts';

const HOUR_MS = 3_600_000;
const FORGE = 'https://forge.example.test';
const MODELS = ['compatible:large', 'compatible:small'];
const TITLES = ['Round totals to cents', 'Cache the price list', 'Retry failed payouts', 'Page the order history'];
const RULES = [
  'Every public function has a doc comment.',
  'Money is whole cents, never a float.',
  'Log through the logger.',
];
const FIXES = ['Fix the total of an empty cart', 'Fix stale prices after an import', 'Fix a doubled payout'];

export function thread(fields: Partial<ThreadRecord> = {}): ThreadRecord {
  const finding = { severity: 'major', category: 'bug', confidence: 92, sources: [MODELS[0]] } as const;
  const end = { fate: 'fixed', cause: null, reactions: null, modelLabel: null } as const;
  return { id: 'f1', url: `${FORGE}/acme/shop/pulls/1#f1`, ...finding, ...end, ...fields };
}

export function usage(costUsd: number | null, inputTokens = 1000) {
  return { calls: 2, inputTokens, cachedInputTokens: 0, outputTokens: Math.round(inputTokens / 10), costUsd };
}

/** Reviewed a minute ago, and still open. */
export function record(fields: Partial<PullRequestRecord> = {}): PullRequestRecord {
  const { project = 'acme/shop', number = 1, createdAt = new Date(Date.now() - 60_000).toISOString() } = fields;
  return {
    ...{ project, number, url: `${FORGE}/${project}/pulls/${number}`, title: 'A change', state: 'open' },
    ...{ createdAt, firstReviewAt: createdAt, firstHumanReviewAt: null, approvedAt: null, mergedAt: null },
    ...{ review: 'reviewed', reviewSeconds: 30, usage: { [MODELS[0]]: usage(0.25) }, humanComments: 0 },
    ...{ threads: [], summaryOnlyFindings: 0, afterMerge: null, ...fields },
  };
}

/** Of the last `days` whole days and today, with as many days before them as the baseline if any record is that old. */
export function reportOf(records: PullRequestRecord[], days = 83, fields: Partial<StatsReport> = {}): StatsReport {
  const until = new Date();
  const period = { since: new Date(new Date(until).setUTCHours(0, 0, 0, 0) - days * DAY_MS), until };
  const isOld = records.some(({ createdAt }) => new Date(createdAt) < period.since);
  const baseline = isOld ? { since: new Date(+period.since - days * DAY_MS), until: period.since } : null;
  const figuresOf = (some: PullRequestRecord[]) => computeFigures(some, period, baseline);
  const projects = [...new Set(records.map(({ project }) => project))].sort().map((name) => ({
    name,
    url: `${FORGE}/${name}`,
    figures: figuresOf(records.filter(({ project }) => project === name)),
  }));
  const head = { version: 1, outcome: 'complete', generatedAt: until, period, baseline };
  const rest = { projects, total: figuresOf(records), records, problems: [], afterMergeDays: 30, classification: null };
  return JSON.parse(JSON.stringify({ ...head, ...rest, ...fields }));
}

/** A busy team that began with reviews `days` ago, and as long a time before that. The same on every run. */
export function madeUpHistory(days = 83): PullRequestRecord[] {
  let seed = 7;
  const random = () => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed / 2_147_483_647;
  };
  const pick = <Name extends string>(weights: Partial<Record<Name, number>>): Name => {
    const entries = Object.entries<number>(weights);
    let left = random() * entries.reduce((sum, [, weight]) => sum + weight, 0);
    return entries.find(([, weight]) => {
      left -= weight;
      return left < 0;
    })[0] as Name;
  };

  function madeUpThread(progress: number, isMerged: boolean): ThreadRecord {
    const confidence = 80 + Math.floor(random() * 21);
    const withdrawn = 16 - 8 * progress - (confidence - 90) / 2;
    const settled = { fixed: 38 + 18 * progress, 'suggestion-applied': 16, withdrawn, 'wont-fix': 7 };
    const fate = pick({ ...settled, 'handed-over': 2, resolved: 7, open: isMerged ? 5 : 60 });
    const cause = pick({ 'deliberate-design': 5, 'existing-code-overlooked': 4, 'domain-knowledge': 2, other: 1 });
    return thread({
      severity: pick({ critical: 1, major: 5, minor: 6 }),
      category: pick({ bug: 12, security: 2, performance: 2, guideline: 3 }),
      sources: [MODELS[random() < 0.7 ? 0 : 1]],
      cause: fate === 'withdrawn' ? cause : null,
      reactions: {
        up: Number(fate === 'fixed' && random() < 0.3),
        down: Number(fate === 'withdrawn' && random() < 0.4),
      },
      ...{ confidence, fate },
    });
  }

  function citation(index: number) {
    const text = RULES[index % 3];
    const dismissals = [['wont-fix', 'wont-fix', 'resolved'], ['withdrawn'], ['wont-fix', 'withdrawn']] as const;
    return {
      id: `rule-${index % 3}`,
      text,
      path: 'guidelines.md',
      dismissal: dismissals[index % 3][index % 7] ?? null,
    };
  }

  const total = days * 18;
  const now = Date.now();
  return Array.from({ length: total }, (_, index) => {
    const opened = now - ((total - index - random() / 2) / total) * 2 * days * DAY_MS;
    const progress = (2 * index) / total - 1;
    const isReviewed = progress > 0 && random() < 0.55 + 0.35 * progress;
    const hours = 8 + random() * random() * 70;
    const at = (share: number) => {
      const time = opened + share * hours * HOUR_MS;
      return time < now ? new Date(time).toISOString() : null;
    };
    const isMerged = at(1) !== null;
    const size = 0.4 + random() * 1.4;
    const place = { path: 'src/total.ts', line: 10 + (index % 90), url: `${FORGE}/src/total.ts` };
    const flagged = isReviewed && random() < 0.3 ? { id: 'f1', url: `${FORGE}/f1`, fate: 'open' as const } : null;
    const commit = Math.floor(random() * 2 ** 52).toString(16);
    const defect = { kind: pick({ fix: 5, revert: 1 }), commit, subject: FIXES[index % 3], committedAt: at(3) };
    const defects = defect.committedAt && random() < 0.07 ? [{ ...defect, place, flagged }] : [];
    const review = {
      firstReviewAt: new Date(opened + size * 70_000).toISOString(),
      reviewSeconds: size * 80,
      usage: Object.fromEntries(
        MODELS.map((name, at) => [name, usage(size / (6 + 30 * at), Math.round(size * 40_000))]),
      ),
      threads: Array.from({ length: Math.floor(random() * 4) }, () => madeUpThread(progress, isMerged)),
      companyRules: index % 4 === 0 ? [citation(index / 4)] : undefined,
    };
    return record({
      project: pick({ 'acme/shop': 5, 'acme/billing': 3, 'acme/mobile': 2 }),
      ...{ number: index + 1, title: TITLES[index % 4], state: isMerged ? 'merged' : 'open' },
      ...{ createdAt: at(0), firstHumanReviewAt: at(0.25), approvedAt: at(0.8), mergedAt: at(1) },
      humanComments: Math.floor(random() * 7),
      afterMerge: isMerged ? { isWindowOver: now - opened > 30 * DAY_MS, defects } : null,
      ...(isReviewed ? review : { review: 'none', firstReviewAt: null, reviewSeconds: null, usage: {} }),
    });
  });
}
