import { sumBy } from '../core/collections.ts';
import {
  type BenchmarkScore,
  benchmarkScore,
  type JudgedClaim,
  type JudgedReview,
  type MustFixDefect,
  type Score,
  score,
  shown,
} from './score.ts';
import { type EvalSpend, totalSpend } from './spend.ts';

/** A count, and what it is counted out of. */
export interface Share {
  readonly count: number;
  readonly of: number;
}

/** One configuration's figures over some scored cases. The fields of `Score` are about its threads. */
export interface EvalFigures extends Score {
  readonly scoredCases: number;
  readonly cleanCases: number;
  readonly defects: number;
  readonly commentsPerCase: number | null;
  readonly notes: number;
  /** Findings that are open, but over `maxComments` and so neither threads nor notes. */
  readonly overLimit: number;
  readonly benchmark: Readonly<Record<'threads' | 'threadsAndNotes' | 'withOverLimit', BenchmarkScore>>;
  readonly mustFixThreads: Share;
  readonly mustFixDefectsWithThread: Share;
  readonly notesNotWorthReading: Share;
  readonly untrueNotes: number;
  readonly threadsOnClean: number;
  readonly threadsWithSuggestion: Share;
  readonly notesWithSuggestion: Share;
  /** `reviews` counts those that say how many rounds they took. */
  readonly roundsInARow: { readonly median: number | null; readonly highest: number | null; readonly reviews: number };
  readonly spend: EvalSpend;
  readonly medianCostUsd: number | null;
  readonly medianSeconds: number | null;
}

export function figuresOf(reviews: readonly JudgedReview[]): EvalFigures {
  const threads = reviews.flatMap(shown('thread'));
  const notes = reviews.flatMap(shown('note'));
  const clean = reviews.filter(({ testCase }) => testCase.kind === 'clean');
  const rounds = reviews.flatMap(({ roundsInARow }) => roundsInARow ?? []);
  const spend = totalSpend(reviews.map((review) => review.spend));
  const readable = shareOf(notes.map(({ verdict }) => verdict.worthReading));
  return {
    scoredCases: reviews.length,
    cleanCases: clean.length,
    defects: sumBy(reviews, ({ testCase }) => testCase.defects.length),
    ...score(reviews, shown('thread')),
    commentsPerCase: reviews.length === 0 ? null : threads.length / reviews.length,
    notes: notes.length,
    overLimit: reviews.flatMap(shown('open')).length,
    benchmark: {
      threads: benchmarkScore(reviews, shown('thread')),
      threadsAndNotes: benchmarkScore(reviews, shown('thread', 'note')),
      withOverLimit: benchmarkScore(reviews, shown('thread', 'note', 'open')),
    },
    mustFixThreads: shareOf(threads.map(({ verdict }) => verdict.mustFix)),
    mustFixDefectsWithThread: shareOf(
      reviews.flatMap((review) => review.mustFix.map((defect) => hasThread(defect, review))),
    ),
    notesNotWorthReading: { count: readable.of - readable.count, of: readable.of },
    untrueNotes: notes.filter(({ verdict }) => !verdict.isTrue).length,
    threadsOnClean: clean.flatMap(shown('thread')).length,
    threadsWithSuggestion: shareOf(threads.map(({ hasSuggestion }) => hasSuggestion)),
    notesWithSuggestion: shareOf(notes.map(({ hasSuggestion }) => hasSuggestion)),
    roundsInARow: {
      median: median(rounds),
      highest: rounds.length === 0 ? null : Math.max(...rounds),
      reviews: rounds.length,
    },
    spend,
    medianCostUsd: spend.costUsd === null ? null : median(reviews.map((review) => review.spend.costUsd ?? 0)),
    medianSeconds: median(reviews.map((review) => review.spend.seconds)),
  };
}

/** The claims that identify the defect. One that has its cause but gets the facts wrong does not. */
export function claimsOn({ causes }: MustFixDefect, claims: readonly JudgedClaim[]): JudgedClaim[] {
  return claims.filter(({ verdict }) => verdict.isTrue && causes.includes(verdict.cause));
}

export function hasThread(defect: MustFixDefect, review: JudgedReview): boolean {
  return claimsOn(defect, shown('thread')(review)).length > 0;
}

/** How many answers are yes, out of those that are known. */
function shareOf(answers: ReadonlyArray<boolean | null>): Share {
  return { count: answers.filter(Boolean).length, of: answers.filter((answer) => answer !== null).length };
}

function median(values: readonly number[]): number | null {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = sorted.slice(Math.ceil(sorted.length / 2) - 1, Math.floor(sorted.length / 2) + 1);
  return middle.length === 0 ? null : sumBy(middle, (value) => value) / middle.length;
}
