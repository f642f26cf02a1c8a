import * as z from 'zod';
import { settingsAt } from '../config/resolve.ts';
import { ServiceError } from '../core/errors.ts';
import type { Finding, Location } from '../core/finding.ts';
import { isAtLeast, SEVERITIES } from '../core/severity.ts';
import { sha256 } from '../core/text.ts';
import { REFUTED_BELOW } from '../review/candidates.ts';
import { reviewChange } from '../review/review.ts';
import type { ReviewSession } from '../review/session.ts';
import { spendSchema, startMeter } from './spend.ts';

export const claimSchema = z.object({
  /** A hash of the words and lines, so that equal claims of two configurations are judged once. */
  key: z.string(),
  path: z.string(),
  side: z.enum(['new', 'old']),
  startLine: z.number(),
  endLine: z.number(),
  title: z.string(),
  body: z.string(),
  quote: z.string(),
  severity: z.enum(SEVERITIES),
  confidence: z.number(),
  /** `published`, or why it was dropped. */
  fate: z.string(),
  /** True when only the confidence cut and the limit on comments decide whether it is published. */
  dependsOnCut: z.boolean(),
  /** Null, like `roundsInARow`, in results and reports that did not record it. */
  hasSuggestion: z.boolean().nullable().default(null),
});

export const caseReviewSchema = z.object({
  claims: z.array(claimSchema),
  minConfidence: z.number(),
  maxComments: z.number(),
  roundsInARow: z.number().nullable().default(null),
  spend: spendSchema,
});

/** A finding, published or not. */
export type ReviewClaim = z.output<typeof claimSchema>;
export type CaseReview = z.output<typeof caseReviewSchema>;

export interface CaseFailure {
  readonly stage: 'prepare' | 'review' | 'judge';
  readonly reason: string;
}

/** Reviews the case. Throws unless all of the change was read, since a broken review must not count as a miss. */
export async function reviewCase(session: ReviewSession): Promise<CaseReview> {
  const { minConfidence, maxComments } = session.settings;
  const spent = startMeter(session.gateway);
  const { outcome, reason, findings, dropped, usage } = await reviewChange(session);
  if (outcome !== 'complete' && outcome !== 'checks-only') throw new ServiceError(`${outcome}: ${reason}`);

  const held = dropped
    .filter((finding) => finding.reason !== 'duplicate' && finding.reason !== 'already-raised')
    .map((finding) => {
      const isNearMiss = finding.reason === 'low-confidence' && finding.confidence >= REFUTED_BELOW;
      return toClaim(
        finding,
        finding.reason,
        isNearMiss && isAtLeast(finding.severity, settingsAt(session.settings, finding.path).minSeverity),
      );
    });
  const claims = [...findings.map((finding) => toClaim(finding, finding.unposted ?? 'published', true)), ...held];
  return { claims, minConfidence, maxComments, roundsInARow: usage.roundsInARow ?? null, spend: spent() };
}

function toClaim(finding: Finding, fate: string, dependsOnCut: boolean): ReviewClaim {
  const { path, side, startLine, endLine, title, body, quote, severity, confidence } = finding;
  const words = { path, side, startLine, endLine, title, body, quote };
  const hasSuggestion = finding.suggestion !== null;
  return { key: claimKey(words), ...words, severity, confidence, fate, dependsOnCut, hasSuggestion };
}

export function claimKey(claim: Pick<Finding, keyof Location | 'title' | 'body' | 'quote'>): string {
  const { path, side, startLine, endLine, title, body, quote } = claim;
  return sha256(JSON.stringify({ path, side, startLine, endLine, title, body, quote })).slice(0, 12);
}
