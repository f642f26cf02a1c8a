import * as z from 'zod';
import { parseJson } from '../core/text.ts';
import type { AnswerFormat } from './answer-format.ts';

/** A refusal in words, which a model may give while its provider reports an ordinary end. */
export const REFUSAL =
  /^\s*(?:(?:I['’]m |I am )?sorry[,.] (?:but )?)?I(?: cannot| can['’]t| won['’]t| will not|(?: am|['’]m) (?:unable|not able) to) (?:help|assist|comply|review|analy[sz]e)\b/i;
/** The end of a text that was about to give another answer, or gave an empty one. */
const BREAKS_OFF = /(?:[{[:]|\{\s*['"]?\w+|```json|^\{\s*\})$/;
/** A text that uses this many of an item's fields as keys holds an item in some form. */
const MIN_ITEM_KEYS = 3;
const ONE_OBJECT = 'Write one JSON object with the whole answer, and nothing else.';

/** A text of more pieces comes from a model repeating itself. It is taken as prose: no answer, and no time spent. */
const MAX_PIECES = 10_000;
/** The tags with which chat templates mark a model's thinking. */
const THINKING_TAGS = new Map([
  ...['think', 'thinking', 'thought', 'reasoning', 'scratchpad', 'seed:think'].map(
    (name) => [`<${name}>`, `</${name}>`] as const,
  ),
  ['[THINK]', '[/THINK]'], // Magistral
  ['◁think▷', '◁/think▷'], // Kimi
  ['<|channel>thought', '<channel|>'], // Gemma
  ['<|channel|>analysis', '<|channel|>final'], // gpt-oss
]);
const CLOSING_TAGS = new Set(THINKING_TAGS.values());
const ANY_TAG = [...THINKING_TAGS].flatMap((tags) => tags.map((tag) => tag.replace(/[[\]|]/g, '\\$&'))).join('|');
const OBJECT_START = /\{\s*(?:"[^"\n]*"\s*:|\}|"\w*"?\s*$)/;
/** A tag after a backtick is being talked about. */
const LANDMARK = new RegExp(`(?<!\`)(?:${ANY_TAG})|${OBJECT_START.source}`, 'g');

const Field = z.object({
  enum: z.array(z.unknown()).optional(),
  items: z.object({ properties: z.record(z.string(), z.unknown()).optional() }).optional(),
});
const ObjectSchema = z.object({ type: z.literal('object'), properties: z.record(z.string(), Field) });

type JsonObject = Readonly<Record<string, unknown>>;

/** A stretch of what a model wrote. */
interface Piece {
  /** An `object` looks like JSON, but may be broken. Only an unclosed `thought` is kept, as the last piece. */
  readonly kind: 'object' | 'prose' | 'thought';
  readonly text: string;
}

interface Fields {
  readonly names: readonly string[];
  /** The list that is the point of the answer, such as `findings`; null when it has none. */
  readonly list: string | null;
  /** The fields that take one of a few values, such as `outcome`. */
  readonly choices: readonly string[];
  /** Matches a field as a key, in JSON or in something like it. */
  readonly key: RegExp;
  /** A pattern like `key` for each field of the list's items. */
  readonly itemKeys: readonly RegExp[];
}

export interface ReadAnswer<T> {
  readonly value: T;
  /** The length of the answer's list; null when it has none, or only asks for look-ups. */
  readonly items: number | null;
}

/**
 * Finds the answer in what a model wrote: bare, in a fence, among prose or beside its thinking. Of several objects the
 * last is read, since drafts come first, unless the rest of the text shows that it is not the whole answer. Throws an
 * error that tells the model what was wrong.
 */
export function readAnswer<T>(text: string, format: AnswerFormat<T>): ReadAnswer<T> {
  const fields = fieldsOf(format);
  const pieces = splitAnswer(text);
  const index = pieces.findLastIndex((piece) => isMeantAsAnswer(piece, fields));
  const last = pieces[index] ?? pieces.findLast(({ kind }) => kind === 'object');
  if (!last) {
    const isEmpty = pieces.every(({ kind }) => kind === 'thought');
    throw new Error(isEmpty ? 'The answer is empty.' : 'The answer holds no JSON object.');
  }
  const answer: JsonObject = JSON.parse(last.text);
  const value = format.parse(answer);

  const isBlank = !fields.names.some((name) => listIn(answer, name).length > 0);
  const later = pieces.slice(index + 1);
  const breaksOff = isBlank && BREAKS_OFF.test(later.at(-1)?.text.trim() ?? '');
  if (breaksOff || later.some((piece) => supersedes(piece, fields, isBlank))) {
    throw new Error(`After its JSON object, the answer breaks off or starts again in another form. ${ONE_OBJECT}`);
  }
  const earlier = pieces.slice(0, Math.max(index, 0));
  if (isBlank ? hidesEarlier(earlier, last, fields) : isSplit(earlier, answer, fields)) {
    throw new Error(`The last JSON object leaves out what was said before it. ${ONE_OBJECT}`);
  }
  const onlyAsks = listIn(answer, 'lookups').length > 0;
  return { value, items: fields.list === null || onlyAsks ? null : listIn(answer, fields.list).length };
}

/** Whether a text lists any item, however broken the JSON or wrong the key. */
export function listsItems(text: string, format: AnswerFormat<unknown>): boolean {
  const fields = fieldsOf(format);
  return splitAnswer(text).some((piece) => holdsItems(piece, fields));
}

function fieldsOf({ schema }: AnswerFormat<unknown>): Fields {
  const fields = Object.entries(ObjectSchema.parse(schema).properties);
  const [list = null, field] = fields.find(([name, { items }]) => items && name !== 'lookups') ?? [];
  const names = fields.map(([name]) => name);
  return {
    names,
    list,
    choices: fields.flatMap(([name, each]) => (each.enum ? name : [])),
    key: new RegExp(`(?:\\{\\s*|['"])(?:${names.join('|')})['"]?\\s*:`),
    itemKeys: Object.keys(field?.items?.properties ?? {}).map((name) => new RegExp(`\\b${name}['"]?\\s*:`)),
  };
}

function objectIn({ kind, text }: Piece): JsonObject | undefined {
  return kind === 'object' ? (parseJson(text) as JsonObject | undefined) : undefined;
}

function listIn(object: JsonObject | undefined, name: string | null): readonly unknown[] {
  const value = name === null ? null : object?.[name];
  return Array.isArray(value) ? value : [];
}

/** Whether an object was meant as the answer: it has one of its fields, or it never closes. */
function isMeantAsAnswer(piece: Piece, { names }: Fields): boolean {
  if (piece.kind !== 'object') return false;
  const object = objectIn(piece);
  if (object) return names.some((name) => Object.hasOwn(object, name));
  return !piece.text.endsWith('}') || names.some((name) => piece.text.includes(`"${name}"`));
}

function isEchoedSchema(piece: Piece): boolean {
  return piece.text.includes('"properties"') && ObjectSchema.safeParse(objectIn(piece)).success;
}

/** Whether a later piece shows an object to be a draft. An object that lists nothing gets no benefit of the doubt. */
function supersedes(piece: Piece, fields: Fields, isBlank: boolean): boolean {
  const { kind, text } = piece;
  if (kind === 'thought') return true;
  if (isEchoedSchema(piece)) return isBlank;
  if (fields.key.test(text) || hasItemKeys(text, fields)) return true;
  if (!isBlank) return false;
  if (kind === 'prose') return REFUSAL.test(text);
  // Prose may quote a small object, but one with a list or an error is an answer under another key.
  return /:\s*\[\s*[^\s\]]|"(?:error|refusal)"\s*:/.test(text);
}

/** Whether an object that lists nothing is an example or a formality, after the real answer or a refusal. */
function hidesEarlier(earlier: readonly Piece[], last: Piece, fields: Fields): boolean {
  // The last is searched too, because JSON keeps only the second value of a repeated key.
  if (earlier.some((piece) => holdsItems(piece, fields)) || opensList(last.text, fields)) return true;
  if (earlier[0]?.kind === 'prose' && REFUSAL.test(earlier[0].text)) return true;
  const answer = objectIn(last) ?? {};
  const choseOtherwise = (object?: JsonObject): boolean =>
    fields.choices.some((name) => object?.[name] !== undefined && object[name] !== answer[name]);
  const hasNoWords = fields.names.every(
    (name) => fields.choices.includes(name) || !answer[name] || Array.isArray(answer[name]),
  );
  return hasNoWords && earlier.some((piece) => choseOtherwise(objectIn(piece)));
}

/** Whether the items are spread over objects in a row, as when a model calls its tool once for each. */
function isSplit(earlier: readonly Piece[], answer: JsonObject, { list }: Fields): boolean {
  const inARow = earlier.slice(earlier.findLastIndex(({ kind }) => kind !== 'object') + 1);
  const kept = new Set(listIn(answer, list).map((item) => JSON.stringify(item)));
  return inARow.some((piece) => listIn(objectIn(piece), list).some((item) => !kept.has(JSON.stringify(item))));
}

function holdsItems(piece: Piece, fields: Fields): boolean {
  if (piece.kind !== 'object' || isEchoedSchema(piece)) return false;
  if (opensList(piece.text, fields)) return true;
  // A look-up shares some keys with a finding.
  return !piece.text.includes('"lookups"') && hasItemKeys(piece.text, fields);
}

function opensList(text: string, { list }: Fields): boolean {
  return list !== null && new RegExp(`[{,]\\s*"${list}"\\s*:\\s*\\[\\s*[^\\s\\]]`).test(text);
}

function hasItemKeys(text: string, { itemKeys }: Fields): boolean {
  return itemKeys.filter((key) => key.test(text)).length >= MIN_ITEM_KEYS;
}

/** Splits a model's text into objects and prose, without its thinking. Tags inside an object are text. */
function splitAnswer(text: string): Piece[] {
  const pieces: Piece[] = [];
  const landmark = new RegExp(LANDMARK);
  let position = endOfUntaggedThought(text);
  for (;;) {
    landmark.lastIndex = position;
    const match = landmark.exec(text);
    const prose = text.slice(position, match?.index);
    if (prose.trim() !== '') pieces.push({ kind: 'prose', text: prose });
    if (!match) return pieces;
    if (pieces.length > MAX_PIECES) return [{ kind: 'prose', text }];

    const closingTag = THINKING_TAGS.get(match[0]);
    if (closingTag) {
      const end = text.indexOf(closingTag, landmark.lastIndex);
      if (end < 0) return [...pieces, { kind: 'thought', text: text.slice(match.index) }];
      position = end + closingTag.length;
    } else if (CLOSING_TAGS.has(match[0])) {
      // Some chat templates write the opening tag themselves, so all before this was thinking.
      pieces.length = 0;
      position = landmark.lastIndex;
    } else {
      position = endOfObject(text, match.index);
      pieces.push({ kind: 'object', text: text.slice(match.index, position) });
    }
  }
}

/** Thinking with no opening tag is skipped where possible, since an unfinished draft in it would hide its end. */
function endOfUntaggedThought(text: string): number {
  const end = Math.max(0, text.indexOf('\n</think>'));
  return /^\s*[{`]|<think>/.test(text.slice(0, end)) ? 0 : end;
}

/** An object that never closes takes the rest of the text, so that a part of it cannot pass for the whole. */
function endOfObject(text: string, start: number): number {
  let depth = 0;
  let inString = false;
  for (let index = start; index < text.length; index++) {
    const character = text[index];
    if (character === '\\') index++;
    else if (character === '"') inString = !inString;
    else if (!inString && character === '{') depth++;
    else if (!inString && character === '}' && --depth === 0) return index + 1;
  }
  return text.length;
}
