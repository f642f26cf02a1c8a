import { groupBy, sumBy } from '../core/collections.ts';
import { compareSeverity, isAtLeast } from '../core/severity.ts';
import type { Case } from './cases.ts';
import type { ClaimVerdict, LabelVerdict } from './judge.ts';
import { type Label, labelsOf } from './labels.ts';
import type { CaseReview, ReviewClaim } from './review-case.ts';

export interface JudgedClaim extends ReviewClaim {
  readonly verdict: ClaimVerdict;
}

/** One configuration's review of one case. */
export interface JudgedReview extends CaseReview {
  readonly testCase: Case;
  readonly claims: JudgedClaim[];
  /** The case's must-fix defects, which are the same for every configuration. */
  readonly mustFix: readonly MustFixDefect[];
}

/** Picks some of a review's claims. */
type Selection = (review: JudgedReview) => JudgedClaim[];

/** How a claim reaches the author: `open` is listed, but over the limit on comments. Null when it does not. */
export type ShownAs = 'thread' | 'note' | 'open' | null;

export function shownAs({ fate, severity }: ReviewClaim): ShownAs {
  if (fate === 'published') return 'thread';
  if (fate === 'over-limit') return 'open';
  return fate === 'below-severity' && severity === 'info' ? 'note' : null;
}

export function shown(...ways: ShownAs[]): Selection {
  return ({ claims }) => claims.filter((claim) => ways.includes(shownAs(claim)));
}

/** What the review would have published with another `--min-confidence`. */
export function publishedAt(cut: number): Selection {
  return ({ claims, maxComments }) =>
    claims
      .filter(({ dependsOnCut, confidence }) => dependsOnCut && confidence >= cut)
      .sort((a, b) => compareSeverity(a.severity, b.severity) || b.confidence - a.confidence)
      .slice(0, maxComments);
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

export function score(reviews: readonly JudgedReview[], commentsOf: Selection): Score {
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

/** The benchmark's figures, which rest on labels alone. A ratio is null when there is nothing to divide by. */
export interface BenchmarkScore {
  /** Comments that match a label in their own file. Each counts once, however many it matches. */
  readonly matching: number;
  /** Those of them that match a true label, whatever else they match. */
  readonly matchingTrue: number;
  /** Those of the latter that match a false label too. */
  readonly matchingBoth: number;
  readonly trueLabels: number;
  readonly trueLabelsMatched: number;
  readonly precision: number | null;
  readonly recall: number | null;
  readonly f1: number | null;
}

export function benchmarkScore(reviews: readonly JudgedReview[], commentsOf: Selection): BenchmarkScore {
  const cases = reviews.map((review) => {
    const labels = labelsOf(review.testCase);
    return { labels, matches: commentsOf(review).map((claim) => labelsMatched(claim, labels)) };
  });
  const isTrue = (label: Label): boolean => label.isTrue;
  const matching = cases.flatMap(({ matches }) => matches).filter((labels) => labels.length > 0);
  const matchingTrue = matching.filter((labels) => labels.some(isTrue));
  const trueLabels = sumBy(cases, ({ labels }) => labels.filter(isTrue).length);
  const trueLabelsMatched = new Set(matching.flat().filter(isTrue)).size;
  const precision = matching.length === 0 ? null : matchingTrue.length / matching.length;
  const recall = trueLabels === 0 ? null : trueLabelsMatched / trueLabels;
  return {
    matching: matching.length,
    matchingTrue: matchingTrue.length,
    matchingBoth: matchingTrue.filter((labels) => !labels.every(isTrue)).length,
    trueLabels,
    trueLabelsMatched,
    precision,
    recall,
    f1: recall && precision ? (2 * precision * recall) / (precision + recall) : recall,
  };
}

/** The benchmark's rule: the judge sees the same underlying issue, and the file is the same. */
export function labelsMatched({ path, verdict }: JudgedClaim, labels: readonly Label[]): Label[] {
  return labels.filter((label, index) => label.path === path && verdict.labels.includes(index));
}

/** A distinct defect for which a strict maintainer would hold the merge. */
export interface MustFixDefect {
  readonly path: string;
  readonly line: number;
  readonly summary: string;
  /** The causes of the claims that identify it. None, if only a label does. */
  readonly causes: readonly string[];
}

/** A case's must-fix defects: the causes that any configuration found, and true labels that none of those covers. */
export function mustFixDefects(
  testCase: Case,
  claims: readonly JudgedClaim[],
  labelVerdicts: readonly LabelVerdict[],
): MustFixDefect[] {
  const found = groupBy(
    claims.filter(({ verdict }) => verdict.mustFix),
    ({ verdict }) => verdict.cause,
  ).map(([{ path, startLine, title, verdict }]) => ({
    path,
    line: startLine,
    summary: title,
    causes: [verdict.cause],
  }));
  const labels = labelsOf(testCase);
  const labelled = groupBy(labelVerdicts, ({ cause }) => cause).flatMap((twins) => {
    const [label] = twins.flatMap((twin) => (twin.mustFix && labels[twin.label]) || []).filter(({ isTrue }) => isTrue);
    const causes = claims
      .filter(({ verdict }) => twins.some((twin) => verdict.labels.includes(twin.label)))
      .map(({ verdict }) => verdict.cause);
    const isCovered = found.some((defect) => defect.causes.some((cause) => causes.includes(cause)));
    return label && !isCovered ? [{ path: label.path, line: label.startLine, summary: label.summary, causes }] : [];
  });
  return [...found, ...labelled];
}
