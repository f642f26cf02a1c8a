import * as z from 'zod';
import type { Location } from '../core/finding.ts';
import { askWithLookups } from '../review/look-up-loop.ts';
import type { ReviewSession } from '../review/session.ts';
import type { Case } from './cases.ts';
import { type BlindClaim, type BlindLabel, type JudgeBatch, judgePrompt } from './judge-prompt.ts';
import { labelsOf } from './labels.ts';
import type { CaseReview } from './review-case.ts';
import { spendSchema, startMeter } from './spend.ts';

const MAX_ITEMS_A_CALL = 40;
/** The room that one claim or label takes, with its share of the code and its judgement. */
const TOKENS_AN_ITEM = 1500;

const commentAnswer = z.object({
  id: z.int(),
  explanation: z.string(),
  knownDefects: z.array(z.int()),
  sameCauseAs: z.int().nullish(),
  isTrue: z.boolean(),
  worthReading: z.boolean(),
  worthFixing: z.boolean(),
  mustFix: z.boolean(),
  serious: z.boolean(),
});
const labelAnswer = commentAnswer.pick({ id: true, explanation: true, sameCauseAs: true, mustFix: true });
const answerShape = z.object({ judgements: z.array(commentAnswer), listedIssues: z.array(labelAnswer) });
/** A `command:` judge need not say what must be fixed or is worth reading. Those figures then leave its cases out. */
const acceptedAnswer = z.object({
  judgements: z.array(commentAnswer.partial({ worthReading: true, mustFix: true })),
  listedIssues: z.array(labelAnswer).nullish(),
});

/** One call's answers, each with the claim or label that it is about. */
interface BatchAnswer {
  readonly claims: ReadonlyArray<readonly [BlindClaim, z.output<typeof acceptedAnswer>['judgements'][number]]>;
  readonly labels: ReadonlyArray<z.output<typeof labelAnswer>>;
  /** Pairs of keys of claims with one cause. */
  readonly links: ReadonlyArray<readonly [string, string]>;
}

const verdictSchema = z.object({
  /** Indexes into the case's defects. */
  defects: z.array(z.number()),
  /** Indexes into the case's labels, true or false, in whichever file. */
  labels: z.array(z.number()).default([]),
  /** A key that claims with the same cause share. */
  cause: z.string(),
  isTrue: z.boolean(),
  /** Null, like `mustFix`, when the judge did not say. */
  worthReading: z.boolean().nullable().default(null),
  worthFixing: z.boolean(),
  mustFix: z.boolean().nullable().default(null),
  serious: z.boolean(),
  reasoning: z.string(),
});

const labelVerdictSchema = z.object({
  /** An index into the case's labels. */
  label: z.number(),
  /** A number that labels with the same cause share. */
  cause: z.number(),
  mustFix: z.boolean(),
  reasoning: z.string(),
});

/** The judge's verdicts on one case: on its claims, by key, and on its labels. */
export const judgementSchema = z.object({
  verdicts: z.record(z.string(), verdictSchema),
  labels: z.array(labelVerdictSchema).default([]),
  spend: spendSchema,
});

export type ClaimVerdict = z.output<typeof verdictSchema>;
export type LabelVerdict = z.output<typeof labelVerdictSchema>;
export type CaseJudgement = z.output<typeof judgementSchema>;

/** Every configuration's claims, each once, in an order that does not reveal where they came from. */
export function poolClaims(reviews: readonly CaseReview[]): BlindClaim[] {
  const blind = reviews
    .flatMap(({ claims }) => claims)
    .map(({ key, path, side, startLine, endLine, title, body, quote }) => {
      return { key, path, side, startLine, endLine, title, body, quote };
    });
  return [...new Map(blind.map((claim) => [claim.key, claim])).values()].sort(
    (a, b) => comparePlaces(a, b) || compareText(a.key, b.key),
  );
}

function comparePlaces(a: Location, b: Location): number {
  return compareText(a.path, b.path) || a.startLine - b.startLine;
}

function compareText(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

/** Asks the judge about the claims and the case's labels. Throws unless every claim has a verdict. */
export async function judgeClaims(
  session: ReviewSession,
  claims: readonly BlindClaim[],
  testCase: Case,
): Promise<CaseJudgement> {
  const [model] = session.gateway.finders;
  if (!model) throw new Error('The judge has no model');
  const spent = startMeter(session.gateway);
  const maxTokens = await model.maxPromptTokens();
  const labels = blindLabels(testCase);
  const answers = await Promise.all(
    makeBatches(claims, labels, maxTokens).map(async (batch) => {
      const parts = await judgePrompt(session, batch, labels, maxTokens);
      const question = { task: 'judge', phase: 'other' as const, model, parts, shape: answerShape };
      return (await askWithLookups(session, question, answerReader(batch, labels.length))).value;
    }),
  );
  const indexesOf = (numbers: readonly number[]): number[] =>
    labels.filter(({ number }) => numbers.includes(number)).map(({ index }) => index);
  return {
    verdicts: claimVerdicts(session, answers, indexesOf, testCase.defects.length),
    labels: labelVerdicts(session, answers, indexesOf),
    spend: spent(),
  };
}

/** Numbers the labels by their place, since a case file may list the true ones first. `index` is the file's order. */
function blindLabels(testCase: Case): Array<BlindLabel & { readonly index: number }> {
  return labelsOf(testCase)
    .map(({ isTrue: _, ...label }, index) => ({ ...label, index }))
    .sort((a, b) => comparePlaces(a, b) || compareText(a.summary, b.summary))
    .map((label, position) => ({ ...label, number: position + 1 }));
}

/** Cuts claims and labels into batches of equal size, in the order of the code, so that each call reads few files. */
function makeBatches(claims: readonly BlindClaim[], labels: readonly BlindLabel[], maxTokens: number): JudgeBatch[] {
  const items = [...claims, ...labels].sort(comparePlaces);
  const calls = Math.ceil(items.length / Math.min(MAX_ITEMS_A_CALL, Math.max(1, maxTokens / TOKENS_AN_ITEM)));
  const size = Math.ceil(items.length / calls);
  return Array.from({ length: Math.ceil(items.length / size) }, (_, n) => {
    const own = items.slice(n * size, (n + 1) * size);
    const before = items.slice(0, n * size).reverse();
    return {
      claims: own.filter((item) => 'key' in item),
      labels: own.filter((item) => 'number' in item),
      elsewhere: before.filter((item) => 'key' in item),
    };
  });
}

/** Validates an answer. One that skips an item or invents a number fails, so the gateway asks again with the reason. */
function answerReader({ claims, labels, elsewhere }: JudgeBatch, labelCount: number): z.ZodType<BatchAnswer> {
  return acceptedAnswer.transform(({ judgements, listedIssues }, context) => {
    const complain = (message: string): [] => {
      context.addIssue({ code: 'custom', message });
      return [];
    };
    const saysMustFix = listedIssues != null || judgements.some(({ mustFix }) => mustFix !== undefined);
    const onClaims = claims.flatMap((claim, index) => {
      const item = judgements.find(({ id }) => id === index + 1);
      if (!item) return complain(`Comment ${index + 1} has no judgement.`);
      if (saysMustFix && (item.mustFix === undefined || item.worthReading === undefined)) {
        return complain(`Comment ${item.id} needs both mustFix and worthReading.`);
      }
      const unknown = item.knownDefects.find((number) => number < 1 || number > labelCount);
      if (unknown !== undefined) return complain(`Comment ${item.id}: there is no listed issue ${unknown}.`);
      return [[claim, item] as const];
    });
    const onLabels = (saysMustFix ? labels : []).flatMap(
      ({ number }) => listedIssues?.find(({ id }) => id === number) ?? complain(`Listed issue ${number} has no entry.`),
    );
    const numbered = [...claims, ...elsewhere];
    const links = onClaims.flatMap(([{ key }, { sameCauseAs }]) => {
      const other = numbered[(sameCauseAs ?? 0) - 1];
      return other ? [[key, other.key] as const] : [];
    });
    return { claims: onClaims, labels: onLabels, links };
  });
}

function claimVerdicts(
  { masker }: ReviewSession,
  answers: readonly BatchAnswer[],
  indexesOf: (numbers: readonly number[]) => number[],
  defectCount: number,
): CaseJudgement['verdicts'] {
  const causeOf = causeFinder(answers.flatMap(({ links }) => links));
  const entries = answers
    .flatMap(({ claims }) => claims)
    .map(([{ key }, item]): [string, ClaimVerdict] => {
      const labels = indexesOf(item.knownDefects);
      // A known defect is beyond doubt. A labelled finding is an opinion, so it does not overrule the judge.
      const defects = labels.filter((index) => index < defectCount);
      const isTrue = defects.length > 0 || item.isTrue;
      const mustFix = item.mustFix === undefined ? null : isTrue && item.mustFix;
      const worthFixing = defects.length > 0 || mustFix === true || (isTrue && item.worthFixing);
      const worthReading = item.worthReading === undefined ? null : mustFix === true || (isTrue && item.worthReading);
      const serious = worthFixing && item.serious;
      const reasoning = masker.mask(item.explanation);
      const cause = causeOf(key);
      return [key, { defects, labels, cause, isTrue, worthReading, worthFixing, mustFix, serious, reasoning }];
    });
  return Object.fromEntries(entries);
}

function labelVerdicts(
  { masker }: ReviewSession,
  answers: readonly BatchAnswer[],
  indexesOf: (numbers: readonly number[]) => number[],
): LabelVerdict[] {
  const items = answers.flatMap(({ labels }) => labels);
  const causeOf = causeFinder(items.map(({ id, sameCauseAs }) => [id, sameCauseAs || id] as const));
  return items.flatMap(({ id, mustFix, explanation }) =>
    indexesOf([id]).map((label) => ({ label, cause: causeOf(id), mustFix, reasoning: masker.mask(explanation) })),
  );
}

/** Returns a function that gives the same member for all that the links join, however long the chain. */
function causeFinder<Member>(links: ReadonlyArray<readonly [Member, Member]>): (member: Member) => Member {
  const parents = new Map<Member, Member>();
  const rootOf = (member: Member): Member => {
    const parent = parents.get(member);
    return parent === undefined ? member : rootOf(parent);
  };
  for (const [a, b] of links) if (rootOf(a) !== rootOf(b)) parents.set(rootOf(a), rootOf(b));
  return rootOf;
}
