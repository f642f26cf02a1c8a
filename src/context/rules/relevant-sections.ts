import { posix } from 'node:path';
import { sumBy } from '../../core/collections.ts';
import { isTestPath } from '../../core/path-kinds.ts';
import { grammarOf } from '../../syntax/languages.ts';
import { isDistinctive, wordsIn } from '../words.ts';

/** The words by which a guideline would speak of a change, in lower case, each with how much it says. */
export type Topics = ReadonlyMap<string, number>;

/** Lines of a guideline that are kept or left out together. */
interface Passage {
  readonly lines: string[];
  readonly startLine: number;
  /** The passages that hold the headings above it. */
  readonly parents: readonly Passage[];
  /** The level of the heading that is its only line; 0 for text. */
  readonly level: number;
}

const WEIGHTS = { pathWord: 3, distinctiveName: 2, otherWord: 0.3, inHeading: 3, rule: 1.5, rulesHeading: 4 };
/** A longer section is judged in parts, so that one relevant paragraph need not bring all the others. */
const PASSAGE_CHARACTERS = { atBlankLine: 800, atAnyLine: 2000 };
const MAX_RULES_COUNTED = 4;
const RULE = /\b(must|never|always|do not|don't|avoid|forbidden|prefer)\b/gi;
const RULES_HEADING = /\b(review|convention|style|standard|guideline|rules\b|security|pitfall|gotcha|invariant)/i;
const MIN_USEFUL_CHARACTERS = 200;
const CUT = '\n[cut: the rest of this file is not shown]';

export function topicsOf(paths: readonly string[], changedCode: string): Topics {
  const topics = new Map<string, number>();
  for (const word of new Set(wordsIn(changedCode)))
    topics.set(singular(word), isDistinctive(word) ? WEIGHTS.distinctiveName : WEIGHTS.otherWord);
  for (const path of paths) {
    const kinds = [
      grammarOf(path) ?? '',
      isTestPath(path) ? 'test testing' : '',
      posix.basename(path).replaceAll('_', ' '),
    ];
    for (const word of wordsIn([path, ...kinds].join(' '))) topics.set(singular(word), WEIGHTS.pathWord);
  }
  return topics;
}

/**
 * Cuts a guideline to `room` characters. What speaks of the change stays first, then what states rules, then whatever
 * comes first; all of it in its own order and under its headings.
 */
export function relevantSections(text: string, room: number, topics: Topics): string {
  if (room < MIN_USEFUL_CHARACTERS) return '';
  const passages = passagesOf(text);
  const scores = scoresOf(passages, topics);
  const sizeOf = ({ lines }: Passage): number => lines.join('\n').length + 1;
  const markSize = gapMark(text.length, text.length).length + 1;
  const kept = new Set<Passage | undefined>();
  const before = new Map(passages.map((passage, index) => [passage, passages[index - 1]]));
  let left = room - markSize;
  for (const [passage] of [...scores].sort(([, a], [, b]) => b - a)) {
    const fresh = [...passage.parents, passage].filter((one) => !kept.has(one));
    const followsGap = (one: Passage): boolean =>
      !kept.has(before.get(one)) && !fresh.some((other) => other === before.get(one));
    const cost = sumBy(fresh, sizeOf) + markSize * fresh.filter(followsGap).length;
    if (cost > left) continue;
    left -= cost;
    for (const one of fresh) kept.add(one);
  }
  // Nothing fits when the text is one huge line.
  if (kept.size === 0) return text.slice(0, room - CUT.length) + CUT;

  const rows: string[] = [];
  let next = 1;
  for (const { lines, startLine } of passages.filter((passage) => kept.has(passage))) {
    if (startLine > next) rows.push(gapMark(next, startLine - 1));
    rows.push(...lines);
    next = startLine + lines.length;
  }
  return rows.join('\n') + (kept.has(passages.at(-1)) ? '' : CUT);
}

function gapMark(startLine: number, endLine: number): string {
  return `[cut: lines ${startLine}-${endLine} of this file are not shown]`;
}

function passagesOf(text: string): Passage[] {
  const passages: Passage[] = [];
  let headings: Passage[] = [];
  let isFenced = false;
  let size = 0;
  for (const [index, line] of text.split('\n').entries()) {
    const level = isFenced ? 0 : (/^(#{1,6}) /.exec(line)?.[1]?.length ?? 0);
    const last = passages.at(-1);
    const isAtBlank = !isFenced && last?.lines.at(-1)?.trim() === '';
    const isFull = size > (isAtBlank ? PASSAGE_CHARACTERS.atBlankLine : PASSAGE_CHARACTERS.atAnyLine);
    if (last && level === 0 && (line.trim() === '' || (last.level === 0 && !isFull))) last.lines.push(line);
    else {
      if (level > 0) headings = headings.filter((heading) => heading.level < level);
      const passage = { lines: [line], startLine: index + 1, parents: headings, level };
      passages.push(passage);
      if (level > 0) headings = [...headings, passage];
      size = 0;
    }
    size += line.length + 1;
    if (/^\s*(```|~~~)/.test(line)) isFenced = !isFenced;
  }
  return passages;
}

/** Scores the passages of text. A word counts for less the more passages hold it, and for nothing if all do. */
function scoresOf(passages: readonly Passage[], topics: Topics): Map<Passage, number> {
  const topicsIn = (text: string): Set<string> =>
    new Set(
      wordsIn(text)
        .map(singular)
        .filter((word) => topics.has(word)),
    );
  const read = passages
    .filter(({ level }) => level === 0)
    .map((passage) => {
      const [body, title] = [passage.lines.join('\n'), passage.parents.map(({ lines }) => lines[0]).join('\n')];
      return { passage, body, title, words: topicsIn(`${title}\n${body}`), inTitle: topicsIn(title) };
    });
  const holders = new Map<string, number>();
  for (const { words } of read) for (const word of words) holders.set(word, (holders.get(word) ?? 0) + 1);
  return new Map(
    read.map(({ passage, body, title, words, inTitle }) => {
      const weightOf = (word: string): number =>
        (topics.get(word) ?? 0) *
        Math.log(read.length / (holders.get(word) ?? 1)) *
        (inTitle.has(word) ? WEIGHTS.inHeading : 1);
      const rules = Math.min(MAX_RULES_COUNTED, body.match(RULE)?.length ?? 0) * WEIGHTS.rule;
      return [passage, sumBy([...words], weightOf) + rules + WEIGHTS.rulesHeading * Number(RULES_HEADING.test(title))];
    }),
  );
}

function singular(word: string): string {
  return word.toLowerCase().replace(/(?<=...)s$/, '');
}
