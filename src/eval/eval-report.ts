import { operatorSettings } from '../config/layers.ts';
import { sumBy } from '../core/collections.ts';
import { isNone, parseModelSpec } from '../engines/model-spec.ts';
import { REFUTED_BELOW } from '../review/candidates.ts';
import type { Configuration } from './configurations.ts';
import type { CaseRun, Failure } from './run-case.ts';
import { type JudgedClaim, type JudgedReview, published, publishedAt, type Score, score } from './score.ts';
import { median, type Spend, totalSpend } from './spend.ts';

/** The JSON report. Fields are only ever added. */
export interface EvalReport {
  readonly version: 1;
  /** `partial` and `failed`: some or all of the reviews have no score. */
  readonly outcome: 'complete' | 'partial' | 'failed';
  readonly judgements: 'model-labelled';
  readonly cases: number;
  readonly replayed: boolean;
  /** Reviews and judgements that came from earlier runs. */
  readonly reused: number;
  readonly judge: { readonly model: string; readonly spend: Spend };
  readonly configurations: readonly ConfigurationReport[];
}

/** Every figure is over the scored cases alone. */
export interface ConfigurationReport extends Score {
  readonly name: string;
  readonly models: readonly string[];
  readonly depth: string;
  readonly minConfidence: number;
  readonly scoredCases: number;
  readonly cleanCases: number;
  readonly defects: number;
  readonly commentsPerCase: number | null;
  readonly spend: Spend;
  readonly medianCostUsd: number | null;
  readonly medianSeconds: number | null;
  readonly cuts: ReadonlyArray<Score & { readonly minConfidence: number }>;
  readonly failures: ReadonlyArray<Failure & { readonly case: string }>;
  readonly missed: readonly MissedDefect[];
  readonly reviews: ReadonlyArray<{ readonly case: string; readonly spend: Spend; readonly findings: JudgedClaim[] }>;
}

interface MissedDefect {
  readonly case: string;
  readonly path: string;
  readonly line: number;
  readonly summary: string;
  /** Set when the reviewer saw it and held it back. */
  readonly dropped: { readonly reason: string; readonly confidence: number } | null;
}

interface RunFacts extends Pick<EvalReport, 'reused' | 'replayed'> {
  readonly configurations: readonly Configuration[];
  readonly judge: Configuration;
}

const CUTS = [REFUTED_BELOW, 60, 70, 80, 90, 95];

export function buildReport(runs: readonly CaseRun[], facts: RunFacts): EvalReport {
  const configurations = facts.configurations.map((configuration) => reportOn(configuration, runs));
  return {
    version: 1,
    outcome: outcomeOf(configurations),
    judgements: 'model-labelled',
    cases: runs.length,
    replayed: facts.replayed,
    reused: facts.reused,
    judge: { model: modelNames(facts.judge).join(), spend: totalSpend(runs.map(({ judgement }) => judgement.spend)) },
    configurations,
  };
}

function outcomeOf(configurations: readonly ConfigurationReport[]): EvalReport['outcome'] {
  if (configurations.every(({ failures }) => failures.length === 0)) return 'complete';
  return configurations.some(({ scoredCases }) => scoredCases > 0) ? 'partial' : 'failed';
}

function modelNames({ layers }: Configuration): string[] {
  return operatorSettings(layers).model.map((spec) => (isNone(spec) ? 'none' : parseModelSpec(spec).name));
}

function reportOn(configuration: Configuration, runs: readonly CaseRun[]): ConfigurationReport {
  const { name } = configuration;
  const { depth, minConfidence } = operatorSettings(configuration.layers);
  const reviews = runs.flatMap((run) => judgedReview(run, name));
  const figures = score(reviews, published);
  const spend = totalSpend(reviews.map((review) => review.spend));
  return {
    name,
    models: modelNames(configuration),
    depth,
    minConfidence,
    scoredCases: reviews.length,
    cleanCases: reviews.filter(({ testCase }) => testCase.kind === 'clean').length,
    defects: sumBy(reviews, ({ testCase }) => testCase.defects.length),
    ...figures,
    commentsPerCase: reviews.length === 0 ? null : figures.comments / reviews.length,
    spend,
    medianCostUsd: spend.costUsd === null ? null : median(reviews.map((review) => review.spend.costUsd ?? 0)),
    medianSeconds: median(reviews.map((review) => review.spend.seconds)),
    cuts: [...new Set([...CUTS, minConfidence])]
      .sort((a, b) => a - b)
      .map((cut) => ({ minConfidence: cut, ...score(reviews, (review) => publishedAt(cut, review)) })),
    failures: runs.flatMap(({ testCase, reviews: all }) => {
      const review = all.get(name);
      return review && 'stage' in review ? [{ case: testCase.id, ...review }] : [];
    }),
    missed: reviews.flatMap(missedDefects),
    reviews: reviews.map((review) => ({ case: review.testCase.id, spend: review.spend, findings: review.claims })),
  };
}

function judgedReview({ testCase, reviews, judgement }: CaseRun, name: string): JudgedReview[] {
  const review = reviews.get(name);
  if (!review || 'stage' in review) return [];
  const claims = review.claims.map((claim) => {
    const verdict = judgement.verdicts[claim.key];
    if (!verdict) throw new Error(`A finding in ${testCase.id} has no verdict`);
    return { ...claim, verdict };
  });
  return [{ ...review, testCase, claims }];
}

function missedDefects({ testCase, claims }: JudgedReview): MissedDefect[] {
  return testCase.defects.flatMap(({ path, line, summary }, index) => {
    const matches = claims.filter(({ verdict }) => verdict.defects.includes(index));
    if (matches.some(({ fate }) => fate === 'published')) return [];
    const [surest] = matches.sort((a, b) => b.confidence - a.confidence);
    const dropped = surest ? { reason: surest.fate, confidence: surest.confidence } : null;
    return [{ case: testCase.id, path, line, summary, dropped }];
  });
}
