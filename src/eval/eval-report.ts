import { operatorSettings } from '../config/resolve.ts';
import { sumBy } from '../core/collections.ts';
import { compareSeverity, isAtLeast } from '../core/severity.ts';
import { isNone, parseModelSpec } from '../engines/model-spec.ts';
import { REFUTED_BELOW } from '../review/candidates.ts';
import type { Case } from './cases.ts';
import type { Configuration } from './configurations.ts';
import type { ClaimVerdict } from './judge.ts';
import type { CaseReview, ReviewClaim } from './review-case.ts';
import type { CaseFailure, CaseRun } from './run-case.ts';
import { type Spend, totalSpend } from './spend.ts';

/** The JSON report. Fields are only ever added. */
export interface EvalReport {
  readonly version: 1;
  /** `partial` and `failed`: some or all of the reviews have no score. */
  readonly outcome: 'complete' | 'partial' | 'failed';
  readonly judgements: 'model-labelled';
  readonly cases: number;
  readonly replayed: boolean;
  /** How many reviews and judgements came from earlier runs. */
  readonly reused: number;
  readonly judge: { readonly model: string; readonly spend: Spend };
  readonly configurations: readonly ConfigurationReport[];
}

/** The results of one configuration. Every figure covers the scored cases alone. */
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
  readonly failures: ReadonlyArray<CaseFailure & { readonly case: string }>;
  readonly missed: readonly MissedDefect[];
  readonly reviews: ReadonlyArray<{ readonly case: string; readonly spend: Spend; readonly findings: JudgedClaim[] }>;
}

interface MissedDefect {
  readonly case: string;
  readonly path: string;
  readonly line: number;
  readonly summary: string;
  /** Set when the reviewer found the defect but did not publish it. */
  readonly dropped: { readonly reason: string; readonly confidence: number } | null;
}

interface JudgedClaim extends ReviewClaim {
  readonly verdict: ClaimVerdict;
}

/** One configuration's review of one case. */
interface JudgedReview extends CaseReview {
  readonly testCase: Case;
  readonly claims: JudgedClaim[];
}

export interface Score {
  readonly defectsFound: number;
  /** Distinct serious defects, labelled or not. */
  readonly seriousFound: number;
  /** Distinct defects worth fixing that no label lists. */
  readonly unlabelledFound: number;
  readonly comments: number;
  readonly worthFixing: number;
  readonly untrue: number;
  /** Comments whose cause another comment of the same review has. */
  readonly repeats: number;
  /** `worthFixing` over `comments`; null with no comments. */
  readonly precision: number | null;
  readonly unwantedOnClean: number;
}

interface RunFacts extends Pick<EvalReport, 'reused' | 'replayed'> {
  readonly configurations: readonly Configuration[];
  readonly judge: Configuration;
}

const CUTS = [REFUTED_BELOW, 60, 70, 80, 90, 95];

export function buildEvalReport(runs: readonly CaseRun[], facts: RunFacts): EvalReport {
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

export function published({ claims }: JudgedReview): JudgedClaim[] {
  return claims.filter(({ fate }) => fate === 'published');
}

/** What the review would have published with another `--min-confidence`. */
function publishedAt(cut: number, { claims, maxComments }: JudgedReview): JudgedClaim[] {
  return claims
    .filter(({ dependsOnCut, confidence }) => dependsOnCut && confidence >= cut)
    .sort((a, b) => compareSeverity(a.severity, b.severity) || b.confidence - a.confidence)
    .slice(0, maxComments);
}

function score(reviews: readonly JudgedReview[], commentsOf: (review: JudgedReview) => JudgedClaim[]): Score {
  const counts = reviews.map((review) => countCase(review.testCase, commentsOf(review)));
  const total = (name: keyof Counts): number => sumBy(counts, (count) => count[name]);
  return {
    defectsFound: total('defectsFound'),
    seriousFound: total('seriousFound'),
    unlabelledFound: total('unlabelledFound'),
    comments: total('comments'),
    worthFixing: total('worthFixing'),
    untrue: total('untrue'),
    repeats: total('repeats'),
    precision: total('comments') === 0 ? null : total('worthFixing') / total('comments'),
    unwantedOnClean: total('unwantedOnClean'),
  };
}

type Counts = Omit<Score, 'precision'>;

function countCase({ defects, kind }: Case, comments: readonly JudgedClaim[]): Counts {
  const verdicts = comments.map(({ verdict }) => verdict);
  const found = defects
    .map(({ severity }, index) => ({ severity, by: verdicts.filter((verdict) => verdict.defects.includes(index)) }))
    .filter(({ by }) => by.length > 0);
  const seriousLabelled = found.filter(({ severity, by }) =>
    severity ? isAtLeast(severity, 'major') : by.some(({ serious }) => serious),
  );
  const wanted = verdicts.filter(({ worthFixing }) => worthFixing);
  const labelledCauses = new Set(found.flatMap(({ by }) => by.map(({ cause }) => cause)));
  const unlabelled = wanted.filter(({ cause }) => !labelledCauses.has(cause));
  const causes = (some: readonly ClaimVerdict[]): number => new Set(some.map(({ cause }) => cause)).size;
  return {
    defectsFound: found.length,
    seriousFound: seriousLabelled.length + causes(unlabelled.filter(({ serious }) => serious)),
    unlabelledFound: causes(unlabelled),
    comments: comments.length,
    worthFixing: wanted.length,
    untrue: verdicts.filter(({ isTrue }) => !isTrue).length,
    repeats: comments.length - causes(verdicts),
    unwantedOnClean: kind === 'clean' ? comments.length - wanted.length : 0,
  };
}

function median(values: readonly number[]): number | null {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = sorted.slice(Math.ceil(sorted.length / 2) - 1, Math.floor(sorted.length / 2) + 1);
  return middle.length === 0 ? null : sumBy(middle, (value) => value) / middle.length;
}
