import { diffArrays } from 'diff';
import { linesOf } from '../core/finding.ts';

interface SuggestionLine {
  readonly sign: ' ' | '-' | '+';
  readonly text: string;
}

export function suggestionDiff(quote: string, suggestion: string): SuggestionLine[] {
  return diffArrays(quote.split(/\r?\n/), linesOf(suggestion)).flatMap(({ added, removed, value }) => {
    const changed = added ? '+' : '-';
    return value.map((text): SuggestionLine => ({ sign: added || removed ? changed : ' ', text }));
  });
}
