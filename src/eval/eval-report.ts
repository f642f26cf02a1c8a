import { operatorSettings } from '../config/resolve.ts';
import { isNone, parseModelSpec } from '../engines/model-spec.ts';
import { REFUTED_BELOW } from '../review/candidates.ts';
import { asksForNoJudge, type Configuration } from './configurations.ts';
import type { CaseCommits, EarlierConfiguration } from './earlier-report.ts';
import { claimsOn, type EvalFigures, figuresOf, hasThread } from './figures.ts';
import type { CaseJudgement, LabelVerdict } from './judge.ts';
import { type Label, labelsOf } from './labels.ts';
import type { CaseFailure, CaseReview, ReviewClaim } from './review-case.ts';
import type { CaseRun } from './run-case.ts';
import {
  type JudgedClaim,
  type JudgedReview,
  labelsMatched,
  mustFixDefects,
  publishedAt,
  type Score,
  type ShownAs,
  score,
  shown,
  shownAs,
} from './score.ts';
import { type EvalSpend, totalSpend } from './spend.ts';

/** The JSON report. Fields are only ever added. */
export interface EvalReport {
  readonly version: 1;
  /** `partial` and `failed`: some or all of the reviews have no score, for another reason than `judged`. */
  readonly outcome: 'complete' | 'partial' | 'failed';
  readonly judgements: 'model-labelled';
  /** False with `--judge-model none`, which only collects the reviews. */
  readonly judged: boolean;
  readonly cases: number;
  readonly replayed: boolean;
  /** How many reviews and judgements came from earlier runs. */
  readonly reused: number;
  readonly judge: { readonly model: string; readonly spend: EvalSpend };
  readonly configurations: readonly ConfigurationReport[];
  /** The figures on the cases that every configuration scored. Null when no configuration scored any other. */
  readonly sharedCases: ReadonlyArray<EvalFigures & { readonly name: string }> | null;
  /** The labels of each case that has any, in the order that verdicts refer to. */
  readonly labels: ReadonlyArray<{
    readonly case: string;
    readonly labels: ReadonlyArray<Label & { readonly verdict: LabelVerdict | null }>;
  }>;
}

/** What a report says of a configuration, apart from its results. */
interface Column {
  readonly name: string;
  readonly models: readonly string[];
  readonly depth: string;
  readonly minConfidence: number;
  /** The earlier report that its reviews were read from. */
  readonly readFrom: string | null;
}

/** The results of one configuration. Every figure covers the scored cases alone. */
export interface ConfigurationReport extends Column, EvalFigures {
  readonly cuts: ReadonlyArray<Score & { readonly minConfidence: number }>;
  readonly failures: ReadonlyArray<CaseFailure & { readonly case: string }>;
  /** Known defects with no thread. */
  readonly missed: readonly Miss[];
  /** Must-fix defects with no thread. */
  readonly missedMustFix: readonly Miss[];
  /** Findings labelled true that neither a thread nor a note matches. */
  readonly missedLabels: readonly Miss[];
  readonly reviews: ReadonlyArray<ReviewReport<JudgedClaim>>;
  /** Finished reviews that have no verdicts, which a later run can judge. */
  readonly unjudged: ReadonlyArray<ReviewReport<ReviewClaim>>;
}

/** One review, with all that `--against` needs to judge it again. */
interface ReviewReport<Claim> extends Partial<CaseCommits>, Pick<CaseReview, 'spend' | 'roundsInARow' | 'maxComments'> {
  readonly case: string;
  readonly findings: ReadonlyArray<Claim & { readonly shownAs: ShownAs }>;
}

export interface Miss {
  readonly case: string;
  readonly path: string;
  readonly line: number;
  readonly summary: string;
  /** Set when the reviewer found it but did not publish it. */
  readonly dropped: { readonly reason: string; readonly confidence: number } | null;
}

interface RunFacts extends Pick<EvalReport, 'reused' | 'replayed'> {
  readonly configurations: readonly Configuration[];
  readonly earlier: readonly EarlierConfiguration[];
  readonly judge: Configuration;
}

const CUTS = [REFUTED_BELOW, 60, 70, 80, 90, 95];

export function buildEvalReport(runs: readonly CaseRun[], facts: RunFacts): EvalReport {
  const configurations = columnsOf(facts).map((column) => reportOn(column, runs));
  const judged = !asksForNoJudge(facts.judge);
  const spend = totalSpend(runs.flatMap((run) => verdictsOf(run)?.spend ?? []));
  return {
    version: 1,
    outcome: outcomeOf(configurations, runs.length),
    judgements: 'model-labelled',
    judged,
    cases: runs.length,
    replayed: facts.replayed,
    reused: facts.reused,
    judge: { model: modelNames(facts.judge).join(), spend },
    configurations,
    sharedCases: onSharedCases(configurations, runs),
    labels: runs.map(judgedLabels).filter(({ labels }) => labels.length > 0),
  };
}

function columnsOf({ configurations, earlier }: RunFacts): Column[] {
  return [
    ...configurations.map((configuration) => {
      const { depth, minConfidence } = operatorSettings(configuration.layers);
      return { name: configuration.name, models: modelNames(configuration), depth, minConfidence, readFrom: null };
    }),
    ...earlier.map(({ file, reviewOf: _, ...column }) => ({ ...column, readFrom: file })),
  ];
}

function outcomeOf(configurations: readonly ConfigurationReport[], cases: number): EvalReport['outcome'] {
  if (configurations.every(({ failures }) => failures.length === 0)) return 'complete';
  return configurations.some(({ failures }) => failures.length < cases) ? 'partial' : 'failed';
}

function modelNames({ layers }: Configuration): string[] {
  return operatorSettings(layers).model.map((spec) => (isNone(spec) ? 'none' : parseModelSpec(spec).name));
}

function reportOn(column: Column, runs: readonly CaseRun[]): ConfigurationReport {
  const { name, minConfidence } = column;
  const reviews = runs.flatMap((run) => judgedReview(run, name));
  return {
    ...column,
    ...figuresOf(reviews),
    cuts: [...new Set([...CUTS, minConfidence])]
      .sort((a, b) => a - b)
      .map((cut) => ({ minConfidence: cut, ...score(reviews, publishedAt(cut)) })),
    failures: runs.flatMap((run) => {
      // A failed judging fails even the reviews with nothing to judge, or those that found nothing would be favoured.
      const failure = [run.reviews.get(name), run.judgement].find((step) => step != null && 'stage' in step);
      return failure ? [{ case: run.testCase.id, ...failure }] : [];
    }),
    missed: reviews.flatMap(missedDefects),
    missedMustFix: reviews.flatMap(missedMustFix),
    missedLabels: reviews.flatMap(missedLabels),
    reviews: runs.flatMap((run) => judgedReview(run, name).map((review) => reviewReport(run, review))),
    unjudged: runs.flatMap((run) => {
      const review = run.reviews.get(name);
      return review && 'claims' in review && !verdictsOf(run) ? [reviewReport(run, review)] : [];
    }),
  };
}

function onSharedCases(all: readonly ConfigurationReport[], runs: readonly CaseRun[]): EvalReport['sharedCases'] {
  const shared = runs.filter((run) => all.every(({ reviews }) => reviews.some((one) => one.case === run.testCase.id)));
  if (all.every(({ scoredCases }) => scoredCases === shared.length)) return null;
  return all.map(({ name }) => ({ name, ...figuresOf(shared.flatMap((run) => judgedReview(run, name))) }));
}

function verdictsOf({ judgement }: CaseRun): CaseJudgement | null {
  return judgement && 'verdicts' in judgement ? judgement : null;
}

function judgedLabels(run: CaseRun): EvalReport['labels'][number] {
  const verdicts = verdictsOf(run)?.labels ?? [];
  const labels = labelsOf(run.testCase).map((label, index) => {
    return { ...label, verdict: verdicts.find((verdict) => verdict.label === index) ?? null };
  });
  return { case: run.testCase.id, labels };
}

function judgedReview(run: CaseRun, name: string): JudgedReview[] {
  const { testCase, reviews } = run;
  const review = reviews.get(name);
  const judgement = verdictsOf(run);
  if (!review || 'stage' in review || !judgement) return [];
  const withVerdict = (claim: ReviewClaim): JudgedClaim => {
    const verdict = judgement.verdicts[claim.key];
    if (!verdict) throw new Error(`A finding in ${testCase.id} has no verdict`);
    return { ...claim, verdict };
  };
  const everyones = [...reviews.values()].flatMap((each) => ('claims' in each ? each.claims : [])).map(withVerdict);
  const mustFix = mustFixDefects(testCase, everyones, judgement.labels);
  return [{ ...review, testCase, claims: review.claims.map(withVerdict), mustFix }];
}

function reviewReport<Claim extends ReviewClaim>(
  { testCase, commits }: CaseRun,
  { claims, spend, roundsInARow, maxComments }: Omit<CaseReview, 'claims'> & { readonly claims: readonly Claim[] },
): ReviewReport<Claim> {
  const findings = claims.map((claim) => ({ ...claim, shownAs: shownAs(claim) }));
  return { case: testCase.id, ...commits, spend, roundsInARow, maxComments, findings };
}

function missedDefects({ testCase, claims }: JudgedReview): Miss[] {
  return testCase.defects.flatMap((defect, index) => {
    const matches = claims.filter(({ verdict }) => verdict.defects.includes(index));
    return matches.some(({ fate }) => fate === 'published') ? [] : [miss(testCase.id, defect, matches)];
  });
}

function missedMustFix(review: JudgedReview): Miss[] {
  return review.mustFix
    .filter((defect) => !hasThread(defect, review))
    .map((defect) => miss(review.testCase.id, defect, claimsOn(defect, review.claims)));
}

function missedLabels(review: JudgedReview): Miss[] {
  const { testCase, claims } = review;
  const labels = labelsOf(testCase);
  const matched = shown('thread', 'note')(review).flatMap((claim) => labelsMatched(claim, labels));
  return labels
    .slice(testCase.defects.length)
    .filter((label) => label.isTrue && !matched.includes(label))
    .map((label) => {
      const held = claims.filter((claim) => labelsMatched(claim, labels).includes(label));
      return miss(testCase.id, { ...label, line: label.startLine }, held);
    });
}

function miss(id: string, { path, line, summary }: Omit<Miss, 'case' | 'dropped'>, held: readonly JudgedClaim[]): Miss {
  const [surest] = held.toSorted((a, b) => b.confidence - a.confidence);
  const dropped = surest ? { reason: surest.fate, confidence: surest.confidence } : null;
  return { case: id, path, line, summary, dropped };
}
