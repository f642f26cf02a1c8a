import * as z from 'zod';
import type { Lookup } from '../context/look-ups.ts';
import { loadPrompt } from '../core/package-files.ts';
import { estimateTokens } from '../core/text.ts';
import { type AnswerFormat, answerFormat } from '../engines/answer-format.ts';
import { joinParts, type PromptPart } from '../engines/engine.ts';
import type { Answer, Question } from '../engines/gateway.ts';
import { lookupsShape } from './answers.ts';
import { promptTokens, userPart } from './prompts.ts';
import type { ReviewSession } from './session.ts';

export interface OpenQuestion<T = unknown> extends Omit<Question<T>, 'format'> {
  /** The answer's fields, without `lookups`. */
  readonly shape: z.ZodObject;
  /** Fields that make sense only beside `lookups`. */
  readonly lookupFields?: z.ZodRawShape;
  readonly flaw?: AnswerFormat<T>['flaw'];
  /**
   * Lets the model answer and ask in one reply. It is handed each such partial answer, and returns what the next round
   * is told of it. Without this, only the reply that asks for nothing counts.
   */
  keepPartial?(answer: T, answeredBy: string): string;
  /** Whether the run can afford further calls in a row, with prompts of these sizes. By default it can. */
  canAfford?(inputTokens: readonly number[]): boolean;
}

export interface FinalAnswer<T> extends Answer<T> {
  /** The model was still asking for code when its rounds, its window, the budget or the time ran out. */
  readonly ranOutOfLookups: boolean;
  /** The look-ups that were served. */
  readonly lookedUp: readonly Lookup[];
}

/** One reply. It has look-ups, an answer, or both. */
interface Round<T> {
  readonly lookups: readonly Lookup[];
  readonly answer: { readonly value: T } | null;
}

const MAX_RESULT_TOKENS = 12_000;
/** The least room in which results are long enough to help. */
export const MIN_RESULT_TOKENS = 400;
const RESULTS_SHARE = 0.8;
const TOKENS_A_LINE = 12;
const LAST_ROUND = 'No more look-ups can be served. Answer now from what you have seen, with `lookups` empty.';
const ANSWER_NOW = 'You asked for look-ups again, and there are none. Answer now.';
const Asks = z.looseObject({ lookups: z.array(z.unknown()).min(1) });
const Blank = z.union([z.literal(''), z.tuple([])]).nullish();

/**
 * Asks, serves the look-ups that the model lists, and asks again until it answers. Each round only appends to the one
 * before and keeps its schema, so that providers' prompt caches hit.
 */
export function askWithLookups<Shape extends z.ZodObject>(
  session: ReviewSession,
  question: OpenQuestion & { readonly shape: Shape },
): Promise<FinalAnswer<z.output<Shape>>>;
export function askWithLookups<T>(
  session: ReviewSession,
  question: OpenQuestion<T>,
  reader: z.ZodType<T>,
): Promise<FinalAnswer<T>>;
export async function askWithLookups(
  session: ReviewSession,
  question: OpenQuestion,
  reader: z.ZodType = question.shape,
): Promise<FinalAnswer<unknown>> {
  const { gateway, context, settings } = session;
  const maxTokens = await question.model.maxPromptTokens();
  const first = await firstQuestion(session, question, reader);
  // Some engines repeat the schema after every round.
  const schemaTokens = estimateTokens(JSON.stringify(first.format.schema));
  const lookedUp: Lookup[] = [];
  const given = new Set<string>();
  let { parts, format } = first;
  let isLastRound = false;
  let wasReminded = false;
  let hasAnswered = false;
  let rounds = 0;

  for (let round = 1; ; round++) {
    const { value: reply, answeredBy, rounds: taken } = await gateway.ask({ ...first, parts, format });
    rounds += taken;
    if (reply.answer && (isLastRound || reply.lookups.length === 0)) {
      return { value: reply.answer.value, answeredBy, ranOutOfLookups: isLastRound, lookedUp, rounds };
    }
    if (isLastRound) {
      // A schema without `lookups` leaves no way to ask. Where it would cost the cached prompt, words are tried first.
      parts = nextRound(parts, [userPart([ANSWER_NOW])]);
      if (wasReminded || !question.model.cachesSchema) format = closedFormat(question, reader);
      wasReminded = true;
      continue;
    }

    const recap = reply.answer ? (question.keepPartial?.(reply.answer.value, answeredBy) ?? '') : '';
    hasAnswered ||= recap !== '';
    const used = promptTokens(parts) + estimateTokens(recap) + round * schemaTokens;
    const served = reply.lookups.slice(0, settings.lookupsPerRound);
    const found = await context.lookUp(served, resultRoom(maxTokens - used), joinParts(parts));
    // Small models ask for the same thing in every round that they are given.
    const isRepeat = given.has(found) || given.has(JSON.stringify(served));
    given.add(found).add(JSON.stringify(served));
    lookedUp.push(...served);
    const unserved = reply.lookups.length - served.length;
    const results = [
      `## Results of your look-ups, round ${round} of ${settings.lookupRounds}`,
      found,
      unserved > 0 ? `Your last ${unserved} look-ups were over the limit and were not served.` : '',
    ];

    const size = used + estimateTokens(found);
    isLastRound = isRepeat || round >= settings.lookupRounds || !hasRoomToAsk(question, size, maxTokens - schemaTokens);
    const added = userPart([recap, ...(isRepeat ? [] : results), isLastRound ? LAST_ROUND : ''], !isLastRound);
    parts = nextRound(parts, [added]);
    if (isLastRound) format = openFormat(question, reader, true, hasAnswered);
  }
}

/** The first round as it is sent, which is also what `--preview` counts. It offers look-ups only if they can be served. */
export async function firstQuestion<T>(
  session: ReviewSession,
  question: OpenQuestion<T>,
  reader: z.ZodType<T>,
): Promise<Question<Round<T>>> {
  const { task, phase, model, parts, isOptional, canShrink } = question;
  const asked = { task, phase, model, isOptional, canShrink };
  const maxTokens = await model.maxPromptTokens();
  const offer = await lookupOffer(session, maxTokens, question.keepPartial !== undefined);
  const [system, ...rest] = parts;
  if (!system || !offer || !hasRoomToAsk(question, promptTokens(parts) + estimateTokens(offer), maxTokens)) {
    return { ...asked, parts, format: closedFormat(question, reader) };
  }
  const withOffer = [{ ...system, text: `${system.text}\n\n${offer}` }, ...rest];
  return { ...asked, parts: withOffer, format: openFormat(question, reader, false) };
}

/** What the instructions gain when look-ups can be served; else nothing. */
export async function lookupOffer(
  { context, settings }: ReviewSession,
  maxPromptTokens: number,
  takesPartialAnswers: boolean,
): Promise<string> {
  if (!context.canLookUp || settings.lookupRounds === 0) return '';
  // The figure is the same for every call of a model, since the instructions start the prefix that they share.
  const lines = resultRoom(maxPromptTokens / 3) / TOKENS_A_LINE;
  return loadPrompt('look-ups', {
    when: loadPrompt(takesPartialAnswers ? 'look-ups-with-answer' : 'look-ups-first'),
    perRound: String(settings.lookupsPerRound),
    rounds: String(settings.lookupRounds),
    lines: String(Math.ceil(lines / 10) * 10),
    roots: await context.describeRoots(),
  });
}

/** The room for one round's results, out of what is left of the window. */
function resultRoom(tokensLeft: number): number {
  return Math.min(MAX_RESULT_TOKENS, tokensLeft * RESULTS_SHARE);
}

/** Whether a round of this size may ask for more: the window, the budget and the time must all cover the one after it. */
function hasRoomToAsk({ canAfford }: Pick<OpenQuestion, 'canAfford'>, tokens: number, maxTokens: number): boolean {
  const next = tokens + resultRoom(maxTokens - tokens);
  // The second call is for a model that has to be told twice to answer.
  return maxTokens - tokens >= MIN_RESULT_TOKENS && (canAfford?.([next, next]) ?? true);
}

function nextRound(earlier: readonly PromptPart[], added: readonly PromptPart[]): PromptPart[] {
  return [
    ...earlier.map((part, index) => (index === earlier.length - 1 ? { ...part, endsRound: true } : part)),
    ...added,
  ];
}

/** The format with `lookups`. In the last round an answer counts whatever else it asks for, and so must be valid. */
function openFormat<T>(
  question: OpenQuestion<T>,
  reader: z.ZodType<T>,
  isLast: boolean,
  hasAnswered = false,
): AnswerFormat<Round<T>> {
  const { shape, lookupFields, keepPartial } = question;
  const asking = z.object({ lookups: lookupsShape.nullish() });
  // A finder writes its findings first, and asks for what they leave open. Others ask before they commit to anything.
  const fields = keepPartial
    ? { ...shape.shape, ...lookupFields, lookups: lookupsShape }
    : { lookups: lookupsShape, ...shape.shape };
  const { schema, parse: parseAsking } = answerFormat(z.object(fields), asking);
  const closed = closedFormat(question, reader);
  // A finder describes the change in every reply, so a summary beside look-ups does not say that it found nothing.
  const { summary, ...withoutSummary } = shape.shape;
  const substance = keepPartial && !hasAnswered ? z.object(withoutSummary) : shape;
  return {
    schema,
    parse(json): Round<T> {
      const lookups = parseAsking(json).lookups ?? [];
      if (lookups.length === 0 || (isLast && !onlyAsks(json, substance))) return closed.parse(json);
      // A partial answer that cannot be read is not kept, and the next round is asked for all of it.
      const partial = keepPartial && !isLast ? reader.safeParse(json) : null;
      return { lookups, answer: partial?.success ? { value: partial.data } : null };
    },
    flaw: (round) => (round.lookups.length === 0 ? (closed.flaw?.(round) ?? null) : null),
  };
}

function closedFormat<T>({ shape, flaw }: OpenQuestion<T>, reader: z.ZodType<T>): AnswerFormat<Round<T>> {
  const { schema, parse } = answerFormat(shape, reader);
  return {
    schema,
    parse(json): Round<T> {
      if (onlyAsks(json, shape)) throw new Error(LAST_ROUND);
      return { lookups: [], answer: { value: parse(json) } };
    },
    flaw: ({ answer }) => (answer ? (flaw?.(answer.value) ?? null) : null),
  };
}

/** Whether an answer only asks for look-ups. The schema forces its empty lists and its choices, so they are no verdict. */
function onlyAsks(json: unknown, { shape }: z.ZodObject): boolean {
  const answer = Asks.safeParse(json).data;
  if (!answer) return false;
  return Object.entries(shape).every(
    ([name, field]) => name === 'reasoning' || field instanceof z.ZodEnum || Blank.safeParse(answer[name]).success,
  );
}
