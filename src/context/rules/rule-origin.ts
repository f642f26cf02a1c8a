import { comparable, type RuleOrigin, type RuleOwner } from '../../core/finding.ts';
import { sha256, shorten, splitLines } from '../../core/text.ts';

const ID_LENGTH = 12;
const MAX_TEXT_LENGTH = 160;
const BULLET = /^\s*(?:[-*+•・]|\d+[.)])\s+/;
const ALONE_ON_ITS_LINE = /^\s*(?:#{1,6}\s|\||```|~~~|---\s*$|$)/;
const SENTENCE_END = /[.!?。！？][*_`"')]*\s*$/;

/** The origin of a rule. `name` is what it is known by, where that outlasts its wording. */
export function originOf(owner: RuleOwner, rule: string, name = rule): RuleOrigin {
  const id = sha256(owner, comparable(name).replace(/[*`]/g, '').toLowerCase()).slice(0, ID_LENGTH);
  return { owner, id, text: shorten(rule.replace(/\s+/g, ' ').trim(), MAX_TEXT_LENGTH) };
}

/**
 * The whole rule that a line is part of: its bullet, or else its lines up to one that ends a sentence. Models quote
 * different parts of one rule, which must still count as one.
 */
export function ruleAround(text: string, line: number): string {
  const rules: string[][] = [];
  for (const [index, row] of splitLines(text).entries()) {
    const last = rules.at(-1);
    if (last && continues(last, row)) last.push(row);
    else if (index >= line) break;
    else rules.push([row]);
  }
  return (rules.at(-1) ?? [])
    .join('\n')
    .replace(BULLET, '')
    .replace(/^\s*#+\s/, '');
}

function continues(rule: readonly string[], row: string): boolean {
  const [first = ''] = rule;
  if (BULLET.test(row) || ALONE_ON_ITS_LINE.test(row) || ALONE_ON_ITS_LINE.test(first)) return false;
  return BULLET.test(first) || !SENTENCE_END.test(rule.at(-1) ?? '');
}
