import type { ActionCounts, RunActionKind } from '../core/run-action.ts';
import { plural } from '../i18n/format.ts';

const findings = (count: number): string => plural(count, 'finding');

/** In the order of the sentence. */
const PHRASES: Readonly<Record<Exclude<RunActionKind, 'summary'>, (count: number) => string>> = {
  posted: (count) => `posted ${findings(count)}`,
  listed: (count) => `listed ${findings(count)} in the summary`,
  fixed: (count) => `confirmed ${plural(count, { one: 'fix', other: 'fixes' })}`,
  'suggestion-applied': (count) => `confirmed ${plural(count, 'applied suggestion')}`,
  outdated: (count) => `closed ${findings(count)} as outdated`,
  withdrawn: (count) => `withdrew ${findings(count)}`,
  'wont-fix': (count) => `accepted "won't fix" on ${findings(count)}`,
  'declined-notes': () => `accepted "won't fix" on notes`,
  'still-open': (count) => `stood by ${findings(count)}`,
  incomplete: (count) => `found ${plural(count, { one: 'fix', other: 'fixes' })} incomplete`,
  'handed-over': (count) => `handed ${findings(count)} to a person`,
  answered: (count) => `answered ${plural(count, 'comment')}`,
  reviewed: () => 'answered a request for a review',
  paused: () => 'paused reviews',
  resumed: () => 'resumed reviews',
};

/** What a run did, as an English sentence. Empty if it wrote no more than the summary. */
export function describeActions(counts: ActionCounts): string {
  const phrases = Object.entries(PHRASES).flatMap(([kind, phrase]) => {
    const count = counts[kind as RunActionKind];
    return count ? phrase(count) : [];
  });
  return phrases.length > 0 ? `${phrases.join(', ').replace(/^./, (first) => first.toUpperCase())}.` : '';
}
