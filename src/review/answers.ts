import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { groupBy } from '../core/collections.ts';
import { CATEGORIES } from '../core/finding.ts';
import { SEVERITIES } from '../core/severity.ts';
import { reasoningField } from '../engines/answer-format.ts';
import { REFUSAL } from '../engines/read-answer.ts';

// Each answer has a shape, which the model is asked for, and a reader, which takes what unconstrained models send.
// Fields are ordered so that a model reasons before it commits to a verdict.

const lookupShape = z.object({
  kind: z.enum(['read', 'search', 'definition', 'list', 'history']),
  path: z.string().nullish(),
  query: z.string().nullish(),
  startLine: z.number().nullish(),
  endLine: z.number().nullish(),
});

export const lookupsShape = z.array(lookupShape);

const proposalShape = z.object({
  path: z.string(),
  side: z.enum(['new', 'old']).nullish(),
  startLine: z.int(),
  endLine: z.int(),
  quote: z.string(),
  reasoning: reasoningField,
  trigger: z.string(),
  title: z.string(),
  body: z.string(),
  severity: z.enum(SEVERITIES),
  category: z.enum(CATEGORIES),
  confidence: z.int(),
  worthFixing: z.boolean(),
  suggestion: z.string().nullish(),
  rule: z.object({ path: z.string(), quote: z.string() }).nullish(),
  alsoAt: z.array(z.object({ path: z.string(), startLine: z.int(), quote: z.string() })),
});

export const findShape = z.object({ summary: z.string(), findings: z.array(proposalShape) });

/** The fields that a finder gains along with `lookups`. */
export const findLookupFields = { retract: z.array(z.int()), verifierLookups: lookupsShape };

const verdictShape = z.object({
  id: z.int(),
  reasoning: reasoningField,
  confidence: z.int(),
  worthFixing: z.boolean(),
  mustFix: z.boolean(),
  severity: z.enum(SEVERITIES).nullish(),
  duplicateOf: z.int().nullish(),
  title: z.string().nullish(),
  body: z.string().nullish(),
  suggestionCorrect: z.boolean().nullish(),
  quote: z.string().nullish(),
  suggestion: z.string().nullish(),
});

export const verifyShape = z.object({ verdicts: z.array(verdictShape) });

const number = z.union([z.number(), z.string().trim().min(1).transform(Number).pipe(z.number())]);
const severity = z.string().toLowerCase().pipe(z.enum(SEVERITIES));
export const confidenceReader = number
  .pipe(z.number().min(0).max(100))
  .transform((value) => Math.round(value > 0 && value < 1 ? value * 100 : value));

const proposalReader = proposalShape.extend({
  side: proposalShape.shape.side.catch(null),
  startLine: number.catch(1),
  endLine: number.catch(1),
  reasoning: z.string().catch(''),
  trigger: z.string().catch(''),
  title: z.string().trim().min(1),
  body: z.string().trim().min(1),
  severity,
  category: z.string().toLowerCase().pipe(z.enum(CATEGORIES)).catch('other'),
  // Nobody lists a finding at 1 in 100: it is the top of a scale from 0 to 1.
  confidence: confidenceReader.transform((value) => (value === 1 ? 100 : value)),
  suggestion: proposalShape.shape.suggestion.catch(null),
  rule: proposalShape.shape.rule.catch(null),
  alsoAt: z.array(z.object({ path: z.string(), startLine: number.catch(1), quote: z.string() })).catch([]),
});

/** A field that may be null. Small models write the word, which would become a comment's title or its fix. */
const correction = z
  .string()
  .nullish()
  .catch(null)
  .transform((text) => (/^\s*(?:null|none|n\/a)\s*$/i.test(text ?? '') ? null : text));
const words = correction.transform((text) => text?.trim());

const verdictReader = verdictShape.extend({
  id: number,
  reasoning: z.string().catch(''),
  confidence: confidenceReader,
  /** Null from a program that does not sort findings: the severity then decides alone. */
  mustFix: z.boolean().nullish().catch(null),
  severity: severity.nullish().catch(null),
  duplicateOf: number.nullish().catch(null),
  title: words,
  body: words,
  suggestionCorrect: verdictShape.shape.suggestionCorrect.catch(null),
  quote: correction,
  suggestion: correction,
});

export type Proposal = z.output<typeof proposalReader>;
export type Verdict = z.output<typeof verdictReader>;

interface Items<Item> {
  readonly valid: readonly Item[];
  /** What is wrong with the first of the others. */
  readonly problem: string | null;
}

/** Reads a list item by item. One bad item does not sink the others, but a list of bad ones must not pass for empty. */
function validItems<Item>(item: z.ZodType<Item>, counts: (item: Item) => boolean = () => true): z.ZodType<Items<Item>> {
  return z.array(z.unknown()).transform((items, context) => {
    const results = items.map((value) => item.safeParse(value));
    const valid = results.flatMap((result) => (result.success ? [result.data] : []));
    const index = results.findIndex((result) => !result.success);
    const error = results[index]?.error;
    const problem = error ? `Item ${index + 1} of ${items.length}: ${z.prettifyError(error)}` : null;
    if (problem && !valid.some(counts)) context.addIssue({ code: 'custom', message: problem });
    return { valid, problem };
  });
}

/** The filler of an example answer. */
const PLACEHOLDER = /^\s*(?:string|\.\.\.|…|<[^<>]*>)\s*$/i;

/** Why an answer with an empty list does not mean that nothing was found. */
function doubtAbout(answer: Readonly<Record<string, unknown>>): string | null {
  const { summary, findings, error } = answer;
  if (!Array.isArray(findings) || findings.length > 0) return null;
  const text = JSON.stringify(answer);
  const hasKey = (name: string): boolean => new RegExp(`"${name}\\\\?"\\s*:`).test(text);
  if (['severity', 'title', 'body', 'quote'].filter(hasKey).length > 1) return 'Every finding belongs in `findings`.';
  if (error || (typeof summary === 'string' && REFUSAL.test(summary))) return 'It says that no review was made.';
  const isExample = typeof summary === 'string' ? PLACEHOLDER.test(summary) : /"summary":\{"type"/.test(text);
  return isExample ? 'It is an example of an answer. Review the change.' : null;
}

export const findReader = z
  .looseObject({})
  .superRefine((answer, context) => {
    const doubt = doubtAbout(answer);
    if (doubt) context.addIssue(doubt);
  })
  .pipe(
    z.object({
      summary: z.string().catch(''),
      findings: validItems(proposalReader, ({ worthFixing }) => worthFixing),
      retract: z.array(number).catch([]),
      verifierLookups: lookupsShape.catch([]),
    }),
  );

/** Drops verdicts that contradict each other. Either may be the draft, so their finding is asked about again. */
function withoutConflicts({ valid, problem }: Items<Verdict>): Items<Verdict> {
  const agree = (a: Verdict, b: Verdict): boolean =>
    isDeepStrictEqual({ ...a, reasoning: '' }, { ...b, reasoning: '' });
  const groups = groupBy(valid, ({ id }) => id).filter((own) => own.every((verdict) => agree(verdict, own[0])));
  return { valid: groups.map(([verdict]) => verdict), problem };
}

export const verifyReader = z.object({ verdicts: validItems(verdictReader).transform(withoutConflicts) });
