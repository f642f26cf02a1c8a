import * as z from 'zod';
import { overlaps } from '../core/change.ts';
import { thoseThatFit } from '../core/collections.ts';
import type { Location } from '../core/finding.ts';
import { loadPrompt } from '../core/package-files.ts';
import { asData } from '../core/text.ts';
import type { PromptPart } from '../engines/engine.ts';
import { changeOverview } from '../review/context-sources.ts';
import { askWithLookups } from '../review/look-up-loop.ts';
import { guidelinesSection, promptTokens, untrustedDataNote, userPart } from '../review/prompts.ts';
import type { ReviewSession } from '../review/session.ts';
import type { KnownDefect } from './cases.ts';
import type { CaseReview, ReviewClaim } from './review-case.ts';
import { spendSchema, startMeter } from './spend.ts';

const MAX_CLAIMS_A_CALL = 40;
/** The room that one claim takes, with its share of the code and its judgement. */
const TOKENS_A_CLAIM = 1500;

const MAX_CODE_TOKENS = 40_000;
const MAX_EXCERPT_TOKENS = 5000;
/** The share of the free room that is for code. The rest is for look-ups. */
const CODE_SHARE = 0.6;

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
  /** A key that claims with the same cause share. */
  cause: z.string(),
  isTrue: z.boolean(),
  worthFixing: z.boolean(),
  serious: z.boolean(),
  reasoning: z.string(),
});

/** The judge's verdicts on one case, by claim key. */
export const judgementSchema = z.object({ verdicts: z.record(z.string(), verdictSchema), spend: spendSchema });

export type ClaimVerdict = z.output<typeof verdictSchema>;
export type Judgement = z.output<typeof judgementSchema>;

/** A claim as the judge sees it: without its author, its confidence or whether it was published. */
type BlindClaim = Pick<ReviewClaim, 'key' | 'path' | 'side' | 'startLine' | 'endLine' | 'title' | 'body' | 'quote'>;

/** Every configuration's claims, each once, in an order that does not reveal where they came from. */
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

/** Asks the judge, in batches of equal size. Throws unless every claim has a verdict. */
export async function judgeClaims(
  session: ReviewSession,
  claims: readonly BlindClaim[],
  defects: readonly KnownDefect[],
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

/**
 * Validates an answer. One that skips a comment or invents a number fails, so the gateway asks again with the reason.
 */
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
): ClaimVerdict {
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

async function judgePrompt(
  session: ReviewSession,
  claims: readonly BlindClaim[],
  defects: readonly KnownDefect[],
  maxPromptTokens: number,
): Promise<PromptPart[]> {
  const system = loadPrompt('judge', { untrustedData: untrustedDataNote(), severities: loadPrompt('severities') });
  const guidelines = await session.context.guidelines(claims.map(({ path }) => path));
  const opening: PromptPart[] = [
    { role: 'system', text: system },
    userPart([await changeOverview(session, maxPromptTokens), guidelinesSection(guidelines)]),
  ];
  const question = userPart([
    '## Known defects',
    ...defects.map((defect, index) =>
      asData(`known defect ${index + 1}`, `${describeLocation(locationOf(defect))}\n${defect.summary}`),
    ),
    defects.length === 0 ? 'None is listed. That does not mean that there is none.' : '',
    '## The comments',
    ...claims.map((claim, index) =>
      asData(
        `comment ${index + 1}`,
        `${describeLocation(claim)}\nTitle: ${claim.title}\n${claim.body}\nLines:\n${claim.quote}`,
      ),
    ),
    `Give a judgement on ${claims.length === 1 ? 'comment 1' : `each of comments 1 to ${claims.length}`}.`,
  ]);
  const room = Math.min(MAX_CODE_TOKENS, (maxPromptTokens - promptTokens([...opening, question])) * CODE_SHARE);
  const code = await codeAround(session, [...claims, ...defects.map(locationOf)], room);
  return [...opening, userPart(['## The code', ...code], true), question];
}

function locationOf({ path, line, endLine = line }: KnownDefect): Location {
  return { path, side: 'new', startLine: line, endLine };
}

function describeLocation({ path, side, startLine, endLine }: Location): string {
  return `${path}, ${side === 'old' ? 'removed ' : ''}lines ${startLine} to ${endLine}`;
}

/** The code for the judge: first the changes that hold the places, then the other changes to those files that fit. */
async function codeAround(
  { source, context }: ReviewSession,
  places: readonly Location[],
  room: number,
): Promise<string[]> {
  const files = source.change.files.filter(
    (file) => file.kind === 'text' && context.maySend(file) && places.some(({ path }) => path === file.path),
  );
  const excerpts = [];
  const maxTokens = Math.max(200, Math.min(MAX_EXCERPT_TOKENS, room / files.length));
  for (const file of files) excerpts.push(...(await context.excerpts(await context.view(file), maxTokens)));
  const holding = excerpts.filter(({ path, newRanges, oldRanges }) =>
    places.some((at) => at.path === path && (at.side === 'new' ? newRanges : oldRanges).some((r) => overlaps(r, at))),
  );
  const chosen = thoseThatFit([...new Set([...holding, ...excerpts])], room, ({ tokens }) => tokens);
  const texts = excerpts.filter((excerpt) => chosen.includes(excerpt)).map(({ text }) => text);
  return chosen.length < excerpts.length ? [...texts, 'More of these files changed than fits here.'] : texts;
}
