import * as z from 'zod';
import type { Lookup } from '../context/look-ups.ts';
import { loadPrompt } from '../core/package-files.ts';
import { type AnswerFormat, answerFormat } from '../engines/answer-format.ts';
import type { PromptPart } from '../engines/engine.ts';
import type { Answer, Question } from '../engines/gateway.ts';
import { lookupsShape } from './answers.ts';
import { promptTokens, userPart } from './prompts.ts';
import type { ReviewSession } from './session.ts';

export interface OpenQuestion<T = unknown> extends Omit<Question<T>, 'format'> {
  /** The answer's fields, without `lookups`. */
  readonly shape: z.ZodObject;
  readonly flaw?: AnswerFormat<T>['flaw'];
}

interface FinalAnswer<T> extends Answer<T> {
  /** The model was still asking for code when its rounds or its window ran out. */
  readonly ranOutOfLookups: boolean;
}

type Round<T> = { readonly lookups: readonly Lookup[] } | { readonly answer: T };

const MAX_RESULT_TOKENS = 12_000;
/** The least room in which results are long enough to help. */
const MIN_RESULT_TOKENS = 400;
const LAST_ROUND = 'No more look-ups can be served. Answer now from what you have seen.';
const Asks = z.looseObject({ lookups: z.array(z.unknown()).min(1) });
const Blank = z.union([z.literal(''), z.tuple([])]).nullish();

/** Asks, serves the look-ups that the model lists, and asks again until it answers. */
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
  const { model } = question;
  const maxTokens = await model.maxPromptTokens();
  const first = await firstQuestion(session, question, reader);
  const hasRoom = (parts: readonly PromptPart[]): boolean => maxTokens - promptTokens(parts) >= MIN_RESULT_TOKENS;
  let { parts, format } = first;
  let isLastRound = false;
  let rounds = 0;
  const given = new Set<string>();

  for (let round = 1; ; round++) {
    const { value, answeredBy, rounds: taken } = await gateway.ask({ ...first, parts, format });
    rounds += taken;
    if ('answer' in value) return { value: value.answer, answeredBy, rounds, ranOutOfLookups: isLastRound };

    const served = value.lookups.slice(0, settings.lookupsPerRound);
    const room = Math.min(MAX_RESULT_TOKENS, (maxTokens - promptTokens(parts)) * 0.8);
    const unserved = value.lookups.length - served.length;
    // Lines that this prompt shows are not sent again. For another prompt, serve the same look-ups anew.
    const found = await context.lookUp(served, room, parts.map(({ text }) => text).join('\n'));
    const results = [
      `## Results of your look-ups, round ${round} of ${settings.lookupRounds}`,
      found,
      unserved > 0 ? `Your last ${unserved} look-ups were over the limit and were not served.` : '',
    ];
    // Small models ask for the same thing in every round that they are given.
    const isRepeat = given.has(found) || given.has(JSON.stringify(served));
    given.add(found).add(JSON.stringify(served));
    if (!isRepeat) parts = [...parts, userPart(results)];
    isLastRound = isRepeat || round >= settings.lookupRounds || !hasRoom(parts);
    if (isLastRound) {
      parts = [...parts, userPart([LAST_ROUND])];
      format = finalFormat(question, reader);
    }
  }
}

/** The first round as it is sent, which is also what `--preview` counts. */
export async function firstQuestion<T>(
  session: ReviewSession,
  question: OpenQuestion<T>,
  reader: z.ZodType<T>,
): Promise<Question<Round<T>>> {
  const { task, phase, sample, model, shape } = question;
  const offer = await lookupOffer(session);
  const [system, ...rest] = question.parts;
  const parts = system && offer ? [{ ...system, text: `${system.text}\n\n${offer}` }, ...rest] : null;
  if (parts === null || (await model.maxPromptTokens()) - promptTokens(parts) < MIN_RESULT_TOKENS) {
    return { task, phase, sample, model, parts: question.parts, format: finalFormat(question, reader) };
  }
  const asking = z.object({ lookups: lookupsShape.nullish() });
  const final = finalFormat(question, reader);
  const open = answerFormat(z.object({ lookups: lookupsShape, ...shape.shape }), asking);
  const parse = (json: unknown): Round<T> => {
    const { lookups } = open.parse(json);
    return lookups?.length ? { lookups } : final.parse(json);
  };
  return { task, phase, sample, model, parts, format: { ...final, schema: open.schema, parse } };
}

/** What the instructions gain when look-ups can be served; else nothing. */
export async function lookupOffer({ context, settings }: ReviewSession): Promise<string> {
  if (!context.canLookUp || settings.lookupRounds === 0) return '';
  return loadPrompt('look-ups', {
    perRound: String(settings.lookupsPerRound),
    rounds: String(settings.lookupRounds),
    roots: await context.describeRoots(),
  });
}

function finalFormat<T>({ shape, flaw }: OpenQuestion<T>, reader: z.ZodType<T>): AnswerFormat<Round<T>> {
  const { schema, parse } = answerFormat(shape, reader);
  return {
    schema,
    parse(json): Round<T> {
      if (onlyAsks(json, shape)) throw new Error(LAST_ROUND);
      return { answer: parse(json) };
    },
    flaw: (turn) => ('answer' in turn ? (flaw?.(turn.answer) ?? null) : null),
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
