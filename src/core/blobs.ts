import { diffArrays } from 'diff';
import { remember, sumBy } from './collections.ts';
import { CONTROLS } from './file-content.ts';
import { characterStart } from './text.ts';

/** Stands for a whole line that nobody wrote. Such lines keep their place, so that line numbers hold, and are not shown. */
export const LEFT_OUT_LINE = '[left-out]';
/** Shown for a NUL, which programs and databases refuse in text. */
export const VISIBLE_NUL = '\u2400';

/** The longest line that is quoted. A longer one would swamp a comment, and overflow the verifier's prompt. */
export const MAX_QUOTED_LINE = 4000;

const MIN_ENCODED_CHARACTERS = 256;
/** Shorter data or minified code is shown: it costs too little to risk hiding what someone wrote. */
const MIN_DATA_CHARACTERS = 1000;
export const MIN_MINIFIED_CHARACTERS = 5000;
/** People do keep long lists of rates, columns and permissions on one line, though not this long. */
const MIN_LIST_CHARACTERS = { numbers: 10_000, other: 32_000 };
const KEPT_CHARACTERS = { ofCode: 200, ofData: 40 };
export const MIN_WRAPPED_LINES = 16;
const MIN_WRAPPED_MINIFIED = 400;
const MIN_CONTROLS_IN_PAYLOAD = 8;

// Each pattern is one class of characters, so that it takes linear time and no stack.
const ENCODED = /[\w+/=-]+/g;
const ESCAPES = /[\da-fA-Fxu\\]+/g;
const DRAWING = /[\d\s,.eE+\-MLHVCSQTAZmlhvcsqtaz]+/g;
const NUMBERS = /[\d\s,.;[\]()+\-a-fA-Fx]+/g;
const PICTURE_URI = /["'`(]data:(?:image|font)\/[\w+.-]+(?:;[\w=-]+){0,3},/g;
/** Scripts, handlers, links and a template's holes, as written or percent-encoded. */
export const CODE_IN_PICTURE =
  /\bscript|(?:%3C|java)script|foreignObject|(?:\W|%20)on[a-z]{3,30}\s?(?:=|%3D)|href(?:=|%3D)(?!(?:\W|%2[27])?(?:#|%23))|[$#{]\{|<[?%]/i;
const WRAPPED = /^(?:\W{0,12}b?["'`]|\/\/ |[^\w+/]{0,12})([A-Za-z\d+/]{60,128})(?:\\n)?[^\w=,]{0,8}$/;
const SPACED_CODE = /\); |; \w+[ .(]|\w = |\) \{/g;
/** Blocks and statements with no space around them, in a script or a style sheet. */
const PACKED_BLOCK = /\)\{|;\}|\}[;)]|=>\S|\);\w|\}[.#@a-z]/g;
const MIN_PACKED_SHARE = 0.001;
const BYTE_LIST = /^(?:0x[\da-f]{2}, ?){8,32}$/i;

/** Characters of a line, or lines of a file: from `start` up to but not including `end`. */
interface Span {
  readonly start: number;
  readonly end: number;
}

/** A stretch of text that nobody wrote by hand, and that models are not shown. It is no git blob. */
interface BlobSpan extends Span {
  readonly kind: 'data' | 'minified code';
}

function mark(characters: number, kind: BlobSpan['kind']): string {
  return `[left-out: ${characters} characters of ${kind}]`;
}

/** Whether a line, as it is shown, lacks something that the file has. */
export function hasBlob(text: string): boolean {
  return /\[left-out[:\]]/.test(text);
}

/** The same lines, without embedded data and minified code. `keptIn` names the parts of a line that stay all the same. */
export function withoutBlobs(lines: readonly string[], keptIn?: (index: number) => readonly Span[]): string[] {
  const result = lines.map((line, index) => {
    const blobs = blobsIn(line);
    const shown = marked(line, blobs.length > 0 && keptIn ? without(blobs, keptIn(index)) : blobs);
    // A file may hold our own mark as a line, which must not make it vanish.
    return shown === LEFT_OUT_LINE ? `${shown} ` : shown.replaceAll('\0', VISIBLE_NUL);
  });
  for (const { start, end, kind } of wrappedBlobs(lines)) {
    const characters = sumBy(lines.slice(start, end), ({ length }) => length);
    result.fill(LEFT_OUT_LINE, start + 1, end)[start] = mark(characters, kind);
  }
  return result;
}

function marked(line: string, blobs: readonly BlobSpan[]): string {
  let [shown, copied] = ['', 0];
  for (const blob of blobs) {
    const [start, end] = [characterStart(line, blob.start), characterStart(line, blob.end)];
    shown += line.slice(copied, start) + mark(end - start, blob.kind);
    copied = end;
  }
  return shown + line.slice(copied);
}

/** What is left of the spans after the holes are taken out. Both lists must be sorted. */
export function without<Part extends Span>(spans: readonly Part[], holes: readonly Span[]): Part[] {
  let next = 0;
  return spans.flatMap((span) => {
    const parts: Part[] = [];
    let start = span.start;
    for (let hole = holes[next]; hole && hole.start < span.end; hole = holes[++next]) {
      if (hole.start > start) parts.push({ ...span, start, end: hole.start });
      start = Math.max(start, hole.end);
      if (hole.end > span.end) break;
    }
    return start < span.end ? [...parts, { ...span, start }] : parts;
  });
}

/** The blobs that take many lines. */
function wrappedBlobs(lines: readonly string[]): BlobSpan[] {
  const rows = lines.map((line) => (line.length > 60 && line.length < MIN_ENCODED_CHARACTERS ? line.trim() : ''));
  const encoded = rows.map((row) => (row.startsWith('- ') ? '' : (WRAPPED.exec(row)?.[1] ?? '')));
  const isLong = ({ start, end }: Span): boolean =>
    sumBy(lines.slice(start, end), ({ length }) => length) >= MIN_MINIFIED_CHARACTERS;
  // Hex in rows is a list of digests, which someone keeps.
  const base64 = runsOf(encoded.map(({ length }) => length)).filter(({ start, end }) => {
    const text = end - start >= MIN_WRAPPED_LINES ? encoded.slice(start, end).join('') : '';
    return isBase64(text) && !/^[\dA-F]*\d[\dA-F]*$/.test(text.slice(0, MIN_ENCODED_CHARACTERS));
  });
  const bytes = runsOf(rows.map((row) => Number(BYTE_LIST.test(row)))).filter(isLong);
  const minified = runsOf(lines.map((line) => Number(isWrappedMinified(line)))).filter(isLong);
  return [...[...base64, ...bytes].map(ofKind('data')), ...minified.map(ofKind('minified code'))];
}

function ofKind(kind: BlobSpan['kind']): (span: Span) => BlobSpan {
  return (span) => ({ ...span, kind });
}

/** The stretches of equal values other than 0. */
export function runsOf(values: readonly number[]): Span[] {
  const runs: Span[] = [];
  for (let start = 0, end = 1; start < values.length; start = end++) {
    while (values[end] === values[start]) end++;
    if (values[start] !== 0) runs.push({ start, end });
  }
  return runs;
}

/** Whether a minifier wrapped this line, as some do at 500 characters. Rows of data look alike, but hold no code. */
function isWrappedMinified(line: string): boolean {
  const isShort = line.length < MIN_MINIFIED_CHARACTERS && !line.includes('\r');
  return (
    isShort && isMinified(line, MIN_WRAPPED_MINIFIED) && /;\}|\}[;)]|\)\{/.test(line) && line.search(SPACED_CODE) < 0
  );
}

/** The blobs within one line, in order and apart. */
function blobsIn(line: string): BlobSpan[] {
  const payload = payloadIn(line);
  if (payload || line.length < MIN_ENCODED_CHARACTERS) return payload ? [payload] : [];
  return Array.from(line.matchAll(/[^\r]+/g)).flatMap(({ 0: text, index }) => {
    const data = joined(dataIn(text).map(ofKind('data')));
    const blobs = isMachineMade(marked(text, data), MIN_MINIFIED_CHARACTERS) ? minifiedIn(text) : [];
    return joined([...data, ...blobs]).map((blob) => ({ ...blob, start: index + blob.start, end: index + blob.end }));
  });
}

function joined(blobs: readonly BlobSpan[]): BlobSpan[] {
  const result: BlobSpan[] = [];
  for (const blob of blobs.toSorted((a, b) => a.start - b.start)) {
    const last = result.at(-1);
    if (last && blob.start <= last.end) result[result.length - 1] = { ...last, end: Math.max(last.end, blob.end) };
    else result.push(blob);
  }
  return result;
}

/** The raw bytes in a line, from the first that is no text to the last. A few in a string are not dense enough. */
function payloadIn(line: string): BlobSpan | null {
  if (!line.includes('\uFFFD') || (line.match(CONTROLS)?.length ?? 0) < MIN_CONTROLS_IN_PAYLOAD) return null;
  const odd = line.replace(CONTROLS, '\uFFFD');
  const [start, end] = [odd.indexOf('\uFFFD'), odd.lastIndexOf('\uFFFD') + 1];
  return share(odd.slice(start, end), /\uFFFD/g) > 1 / 3 ? { start, end, kind: 'data' } : null;
}

function dataIn(line: string): Span[] {
  const runs = (pattern: RegExp, least: number, isData: (run: string) => boolean): Span[] => {
    const spans: Span[] = [];
    if (line.length < least) return spans;
    for (const { 0: run, index } of line.matchAll(pattern))
      if (run.length >= least && isData(run)) spans.push({ start: index, end: index + run.length });
    return spans;
  };
  // The name in `LOGO=…` is made of the same characters as its value.
  const nameIn = (run: string): number => /^[\w-]{1,80}=/.exec(run)?.[0].length ?? 0;
  const encoded = runs(ENCODED, MIN_ENCODED_CHARACTERS, (run) => {
    const value = run.slice(nameIn(run));
    return isBase64(value) || /^(?:0?x)?[\da-f]+$/i.test(value);
  });
  const hasDigits = (run: string): boolean => share(run, /\d/g) >= 0.25;
  const lists = [
    ...runs(ESCAPES, MIN_DATA_CHARACTERS, (run) => share(run, /\\/g) >= 0.15),
    ...runs(DRAWING, MIN_DATA_CHARACTERS, (run) => /^\s*[Mm] ?[-.\d]/.test(run) && hasDigits(run)),
    // Addresses and versions have several dots.
    ...runs(NUMBERS, MIN_LIST_CHARACTERS.numbers, (run) => hasDigits(run) && !/\.\d{1,5}\.\d/.test(run)),
  ];
  return [
    ...encoded.map(({ start, end }) => ({ start: start + nameIn(line.slice(start, end)), end })),
    // Their ends may belong to the code around them.
    ...lists.map(({ start, end }) => ({ start: start + KEPT_CHARACTERS.ofData, end: end - KEPT_CHARACTERS.ofData })),
    ...picturesIn(line),
  ];
}

/** Whether it is base64 or base64url, two fifths capitals. Names, paths and sums have far fewer, or more signs. */
function isBase64(text: string): boolean {
  const isLong = text.length > MIN_LIST_CHARACTERS.other;
  return share(text, /[A-Z]|\/(?=\/)/g) >= 0.25 && share(text, isLong ? /[+=]/g : /[+=_-]/g) < 0.06;
}

/** Images and fonts that are written out or percent-encoded in a `data:` URI, unless they hold code. */
function picturesIn(line: string): Span[] {
  const spans: Span[] = [];
  let end = 0;
  for (const { 0: head, index } of line.matchAll(PICTURE_URI)) {
    const start = index + head.length;
    if (start < end) continue;
    end = line.indexOf(head.startsWith('(') ? ')' : head.charAt(0), start);
    if (end < 0) break;
    if (end - start >= MIN_DATA_CHARACTERS && !CODE_IN_PICTURE.test(line.slice(start, end))) spans.push({ start, end });
  }
  return spans;
}

/** What to hide of a minified line: all but its ends, which show what it is, and any stretch spaced by hand. */
function minifiedIn(line: string): BlobSpan[] {
  const kept = [0, ...Array.from(line.matchAll(SPACED_CODE), ({ index }) => index), line.length];
  return without<BlobSpan>(
    [{ start: 0, end: line.length, kind: 'minified code' }],
    kept.map((at) => ({ start: at - KEPT_CHARACTERS.ofCode, end: at + KEPT_CHARACTERS.ofCode })),
  );
}

/** Whether a line is minified code, or a list too long to maintain. A query or policy without spaces is neither. */
export function isMachineMade(line: string, minCharacters: number): boolean {
  return (
    isMinified(line, minCharacters) &&
    (line.length >= MIN_LIST_CHARACTERS.other || share(line, PACKED_BLOCK) >= MIN_PACKED_SHARE)
  );
}

/** Whether a line is long and dense with punctuation that no spaces follow, unlike prose and markup. */
export function isMinified(line: string, minCharacters: number): boolean {
  if (line.length < minCharacters) return false;
  const punctuation = share(line, /[,;{]/g);
  return punctuation >= 0.01 && share(line, /[,;{]\s/g) < punctuation * 0.15;
}

function share(text: string, pattern: RegExp): number {
  return (text.match(pattern)?.length ?? 0) / text.length;
}

/** How many characters are shown on either side of an edit inside a blob. */
const CONTEXT_CHARACTERS = 120;
/** How far from its own place among the long lines a line's other version is looked for. */
const MAX_LINES_APART = 8;
const END_CHARACTERS = 100;
/** The limit on differing words grows with the root of the length, as comparing takes the square of their number. */
const DIFFERING_WORDS = { perRoot: 4, max: 2000 };
/** A word ends at a sign, or at `0` or `A`, so that hex and base64 fall into the same words after an insertion. */
const WORD = /[^\W0A]{0,64}./gs;

/**
 * For each changed line, the parts to show although they may lie in a blob: where it differs from its version among
 * `others`, the changed lines of the other side. A difference is left out only as far as it is a blob by itself.
 */
export function editsIn(lines: readonly string[], others: readonly string[]): (index: number) => Span[] {
  const differencesOf = compare(lines, others);
  return (index) => {
    const line = lines[index] ?? '';
    return differencesOf(index).flatMap(({ start, end }) => {
      if (end - start > Math.max(MIN_MINIFIED_CHARACTERS, line.length / 2)) return [];
      const blobs = blobsIn(line.slice(start, end)).map((blob) => ({
        start: start + blob.start,
        end: start + blob.end,
      }));
      if (blobs.length > 0) return without([{ start, end }], blobs);
      return [{ start: start - CONTEXT_CHARACTERS, end: end + CONTEXT_CHARACTERS }];
    });
  };
}

/** Whether one of the lines is its earlier version with a few small differences, as a hand leaves and a build seldom does. */
export function hasSmallEdit(lines: readonly string[], others: readonly string[]): boolean {
  const differencesOf = compare(lines, others);
  return lines.some((line, index) => {
    const differences = differencesOf(index);
    const size = sumBy(differences, ({ start, end }) => end - start);
    return differences.length > 0 && size < Math.min(MIN_MINIFIED_CHARACTERS, line.length / 2);
  });
}

/** Pairs each long line with the most similar one that is near its place or shares an end with it, and finds where it differs. */
function compare(lines: readonly string[], others: readonly string[]): (index: number) => Span[] {
  const isLong = (line: string): boolean => line.length >= MIN_ENCODED_CHARACTERS / 2;
  const candidates = others.filter(isLong);
  const endsOf = (line: string): string[] => [line.trim().slice(0, END_CHARACTERS), line.trim().slice(-END_CHARACTERS)];
  const byEnd = new Map<string, string[]>();
  for (const other of candidates) for (const end of endsOf(other)) remember(byEnd, end, () => []).push(other);
  let count = 0;
  const places = lines.map((line) => (isLong(line) ? count++ : count));
  return (index) => {
    const line = lines[index] ?? '';
    const place = Math.min(places[index] ?? 0, candidates.length - 1);
    const near = candidates.slice(Math.max(0, place - MAX_LINES_APART), place + MAX_LINES_APART + 1);
    const alike = endsOf(line).flatMap((end) => byEnd.get(end)?.slice(0, MAX_LINES_APART) ?? []);
    const [best] = [...new Set([...near, ...alike])]
      .map((other) => ({ other, ...sharedEnds(line, other) }))
      .sort((a, b) => b.head + b.tail - a.head - a.tail);
    return best && best.other !== line ? differences(line, best.other, best) : [];
  };
}

interface SharedEnds {
  readonly head: number;
  readonly tail: number;
}

function sharedEnds(a: string, b: string): SharedEnds {
  const most = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < most && a[head] === b[head]) head++;
  while (head + tail < most && a[a.length - 1 - tail] === b[b.length - 1 - tail]) tail++;
  return { head, tail };
}

/**
 * Where a line differs from the other, in order. Where the other has more, the span is empty. Lines that differ all
 * over have one difference.
 */
function differences(line: string, other: string, { head, tail }: SharedEnds): Span[] {
  const wordsOf = (text: string): string[] => text.slice(head, text.length - tail).match(WORD) ?? [];
  const maxEditLength = Math.min(DIFFERING_WORDS.max, Math.ceil(DIFFERING_WORDS.perRoot * Math.sqrt(line.length)));
  const parts = diffArrays(wordsOf(other), wordsOf(line), { maxEditLength });
  if (!parts) return [{ start: head, end: line.length - tail }];
  const spans: Span[] = [];
  let at = head;
  for (const { added, removed, value } of parts) {
    const start = at;
    if (!removed) at += sumBy(value, ({ length }) => length);
    if (!added && !removed) continue;
    const last = spans.at(-1);
    if (last && start - last.end < CONTEXT_CHARACTERS / 4) spans[spans.length - 1] = { start: last.start, end: at };
    else spans.push({ start, end: at });
  }
  return spans;
}
