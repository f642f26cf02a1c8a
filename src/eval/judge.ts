import * as z from 'zod';
import { askWithLookups } from '../review/ask-with-lookups.ts';
import type { ReviewSession } from '../review/session.ts';
import type { Defect } from './cases.ts';
import { type BlindClaim, judgePrompt } from './judge-prompt.ts';
import type { CaseReview } from './review-case.ts';
import { spendSchema, startMeter } from './spend.ts';

const MAX_CLAIMS_A_CALL = 40;
/** For a claim, its share of the code and its judgement. */
const TOKENS_A_CLAIM = 1500;

const answerItem = z.object({
  id: z.int(),
  explanation: z.string(),
  knownDefects: z.array(z.int()),
  sameCauseAs: z.int().nullish(),
  isTrue: z.boolean(),
  worthFixing: z.boolean(),
  serious: z.boolean(),
});
const answerShape = z.object({ judgements: z.array(answerItem) });
type AnswerItem = z.output<typeof answerItem>;

const verdictSchema = z.object({
  /** Indexes into the case's defects. */
  defects: z.array(z.number()),
  /** The same for claims with one cause. */
  cause: z.string(),
  isTrue: z.boolean(),
  worthFixing: z.boolean(),
  serious: z.boolean(),
  reasoning: z.string(),
});

/** The verdicts are by claim key. */
export const judgementSchema = z.object({ verdicts: z.record(z.string(), verdictSchema), spend: spendSchema });

export type Verdict = z.output<typeof verdictSchema>;
export type Judgement = z.output<typeof judgementSchema>;

/** Every configuration's claims, each once, in an order that owes nothing to where they came from. */
export function poolClaims(reviews: readonly CaseReview[]): BlindClaim[] {
  const blind = reviews
    .flatMap(({ claims }) => claims)
    .map(({ key, path, side, startLine, endLine, title, body, quote }) => {
      return { key, path, side, startLine, endLine, title, body, quote };
    });
  const order = (a: string, b: string): number => Number(a > b) - Number(a < b);
  return [...new Map(blind.map((claim) => [claim.key, claim])).values()].sort(
    (a, b) => order(a.path, b.path) || a.startLine - b.startLine || order(a.key, b.key),
  );
}

/** Throws unless every claim has a verdict. */
export async function judgeClaims(
  session: ReviewSession,
  claims: readonly BlindClaim[],
  defects: readonly Defect[],
): Promise<Judgement> {
  const [model] = session.gateway.finders;
  if (!model) throw new Error('The judge has no model');
  const spent = startMeter(session.gateway);
  const maxTokens = await model.maxPromptTokens();
  const calls = Math.ceil(claims.length / Math.min(MAX_CLAIMS_A_CALL, Math.max(1, maxTokens / TOKENS_A_CLAIM)));
  const size = Math.ceil(claims.length / calls);
  const batches = Array.from({ length: Math.ceil(claims.length / size) }, (_, n) =>
    claims.slice(n * size, (n + 1) * size),
  );

  const verdicts = await Promise.all(
    batches.map(async (batch) => {
      const parts = await judgePrompt(session, batch, defects, maxTokens);
      const question = { task: 'judge', phase: 'other' as const, model, parts, shape: answerShape };
      const { value } = await askWithLookups(session, question, answerReader(batch.length, defects.length));
      return value.map((item) => [batch[item.id - 1]?.key, toVerdict(item, value, session, batch)]);
    }),
  );
  return { verdicts: Object.fromEntries(verdicts.flat()), spend: spent() };
}

/** An answer that skips a comment or invents a number is invalid, so the gateway asks again with the reason. */
function answerReader(claimCount: number, defectCount: number): z.ZodType<AnswerItem[]> {
  return answerShape.transform(({ judgements }, context) => {
    const complain = (message: string): [] => {
      context.addIssue({ code: 'custom', message });
      return [];
    };
    return Array.from({ length: claimCount }, (_, index) => index + 1).flatMap((id) => {
      const item = judgements.find((judgement) => judgement.id === id);
      if (!item) return complain(`Comment ${id} has no judgement.`);
      const unknown = item.knownDefects.find((number) => number < 1 || number > defectCount);
      return unknown === undefined ? [item] : complain(`Comment ${id}: there is no known defect ${unknown}.`);
    });
  });
}

function toVerdict(
  item: AnswerItem,
  all: readonly AnswerItem[],
  { masker }: ReviewSession,
  batch: readonly BlindClaim[],
): Verdict {
  const isKnown = item.knownDefects.length > 0;
  const worthFixing = isKnown || (item.isTrue && item.worthFixing);
  const group = new Set([item]);
  for (const member of group) {
    for (const other of all) if (other.id === member.sameCauseAs || other.sameCauseAs === member.id) group.add(other);
  }
  return {
    defects: [...new Set(item.knownDefects)].map((number) => number - 1),
    cause: batch[Math.min(...[...group].map(({ id }) => id)) - 1]?.key ?? '',
    isTrue: isKnown || item.isTrue,
    worthFixing,
    serious: worthFixing && item.serious,
    reasoning: masker.mask(item.explanation),
  };
}
