import type { Guideline } from '../context/rules/guidelines.ts';
import type { CitedRule } from '../core/finding.ts';
import { splitLines } from '../core/text.ts';
import { findQuote } from './find-quote.ts';

/** A word or two can be found in any file, and states no rule. */
const MIN_RULE_BYTES = 10;

/** Finds the quoted rule in a guideline that applies to the path, trying the file that the model named first. */
export function findCitedRule(
  claim: { readonly path: string; readonly quote: string },
  path: string,
  guidelines: readonly Guideline[],
): CitedRule | null {
  const quote = claim.quote.trim();
  if (Buffer.byteLength(quote) < MIN_RULE_BYTES) return null;
  const applicable = guidelines
    .filter((guideline) => guideline.appliesTo(path))
    .sort((a, b) => Number(b.path === claim.path) - Number(a.path === claim.path));
  for (const guideline of applicable) {
    const lines = new Map(splitLines(guideline.text).map((text, index) => [index + 1, withoutEmphasis(text)]));
    const match = findQuote(lines, withoutEmphasis(quote), '+').find((found) => found.isExact);
    if (match) return { path: guideline.path, line: guideline.isWholeFile ? match.startLine : null, quote };
  }
  return null;
}

/** Models quote a rule's words and leave out its Markdown. */
function withoutEmphasis(text: string): string {
  return text.replace(/[*`]|^\s*(?:>|-\s)/gm, '');
}
