import * as z from 'zod';
import { UsageError } from '../core/errors.ts';
import { decodeText } from '../core/text.ts';
import { type CaseFailure, type CaseReview, claimKey, claimSchema } from './review-case.ts';
import { spendSchema } from './spend.ts';

/** The two commits of a case. */
export interface CaseCommits {
  readonly base: string;
  readonly head: string;
}

/** A configuration whose reviews are read from an earlier run's JSON report, to be judged again beside today's. */
export interface EarlierConfiguration {
  readonly name: string;
  readonly file: string;
  readonly models: readonly string[];
  readonly depth: string;
  readonly minConfidence: number;
  reviewOf(caseId: string, commits: CaseCommits): CaseReview | CaseFailure;
}

const reviewSchema = z.object({
  case: z.string(),
  base: z.string().optional(),
  head: z.string().optional(),
  roundsInARow: z.number().nullable().default(null),
  maxComments: z.number().optional(),
  spend: spendSchema,
  findings: z.array(claimSchema),
});

const configurationSchema = z.object({
  name: z.string(),
  models: z.array(z.string()),
  depth: z.string(),
  minConfidence: z.number(),
  failures: z.array(z.object({ case: z.string(), reason: z.string() })),
  reviews: z.array(reviewSchema),
  unjudged: z.array(reviewSchema).default([]),
});

const reportSchema = z.object({ version: z.literal(1), configurations: z.array(configurationSchema).min(1) });
/** A key that reports have and no config file has. It tells them apart even where the report is cut short. */
const REPORT_KEY = /^\s*\{[^[]*"(?:outcome|judgements)"\s*:/;

/** The configurations of a JSON report, or null if the file is not a report. They are named after the file. */
export function readEarlierReport(file: string, name: string, bytes: Uint8Array): EarlierConfiguration[] | null {
  const source = decodeText(bytes);
  if (!REPORT_KEY.test(source)) return null;
  const { configurations } = parseReport(file, source);
  return configurations.map((earlier) => ({
    name: configurations.length === 1 ? name : `${name}/${earlier.name}`,
    file,
    models: earlier.models,
    depth: earlier.depth,
    minConfidence: earlier.minConfidence,
    reviewOf: (caseId, commits) => earlierReview(file, earlier, caseId, commits),
  }));
}

function parseReport(file: string, source: string): z.output<typeof reportSchema> {
  try {
    return reportSchema.parse(JSON.parse(source));
  } catch {
    throw new UsageError(`${file} is not a whole report of "secondlook eval --format json". Write it again.`);
  }
}

function earlierReview(
  file: string,
  { reviews, unjudged, failures, minConfidence }: z.output<typeof configurationSchema>,
  caseId: string,
  commits: CaseCommits,
): CaseReview | CaseFailure {
  const review = [...reviews, ...unjudged].find((each) => each.case === caseId);
  if (!review) {
    const failure = failures.find((each) => each.case === caseId);
    return { stage: 'review', reason: failure ? `in ${file}: ${failure.reason}` : `${file} has no review of it.` };
  }
  const { base = commits.base, head = commits.head, findings, roundsInARow, spend } = review;
  if (base !== commits.base || head !== commits.head) {
    return { stage: 'review', reason: `${file} reviewed other commits: ${base.slice(0, 12)}..${head.slice(0, 12)}.` };
  }
  const maxComments = review.maxComments ?? findings.filter(({ fate }) => fate !== 'over-limit').length;
  const claims = findings.map((claim) => ({ ...claim, key: claimKey(claim) }));
  return { claims, minConfidence, maxComments, roundsInARow, spend };
}
