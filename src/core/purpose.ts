import { type CitedRule, comparable, type Finding } from './finding.ts';

/** A ticket that every reader of the pull request may see, masked and cut to size. */
export interface ReadTicket {
  /** As people write it: `#12`, `acme/api#12`, `SHOP-12`. */
  readonly key: string;
  readonly url: string;
  readonly title: string;
  readonly text: string;
  /** Whether the pull request says that it completes the ticket. */
  readonly closes: boolean;
}

export interface FailedCheck {
  readonly name: string;
  readonly description: string;
  readonly url: string | null;
}

/** What is known of a change's purpose and state beyond its title and description. All of it is untrusted. */
export interface Purpose {
  readonly tickets: readonly ReadTicket[];
  readonly commitMessages: readonly string[];
  readonly failedChecks: readonly FailedCheck[];
  /** Whether a ticket could not be read, and whether another try may help. */
  readonly ticketFailure?: 'passing' | 'lasting';
}

export const NO_PURPOSE: Purpose = { tickets: [], commitMessages: [], failedChecks: [] };

export const REQUIREMENT_STATUSES = ['met', 'not-met', 'not-checkable'] as const;

export interface Requirement {
  /** The ticket's own words, which our code has found in it. */
  readonly quote: string;
  readonly status: (typeof REQUIREMENT_STATUSES)[number];
  /** Whether the change says that it meets it. Only then is an unmet requirement a finding. */
  readonly claimed: boolean;
  /** Why it is not met or cannot be checked, in a few words; may be empty. */
  readonly note: string;
  /** The file that shows it to be met. */
  readonly path: string | null;
}

export interface TicketReport extends Omit<ReadTicket, 'text'> {
  readonly requirements: readonly Requirement[];
}

/**
 * Whether a finding is nothing but an unmet requirement, and so stands or falls with its ticket. A defect that a finder
 * reports may cite a ticket too, but has a category of its own.
 */
export function isRequirement({ rule, category }: Partial<Pick<Finding, 'rule' | 'category'>>): boolean {
  return rule?.ticketUrl !== undefined && category === 'other';
}

/** A requirement's words as they are compared. */
export function wordsOf(quote: string): string {
  return comparable(quote)
    .replace(/[*`]|[.。]$/g, '')
    .toLowerCase();
}

/** Whether two citations are of one requirement. A marker may hold only the beginning of its words. */
export function isSameRequirement(a: CitedRule | null | undefined, b: CitedRule | null | undefined): boolean {
  if (!a?.ticketUrl || a.ticketUrl !== b?.ticketUrl) return false;
  const [one, other] = [wordsOf(a.quote), wordsOf(b.quote)];
  const begins = (short: string, whole: string): boolean => short.endsWith('…') && whole.startsWith(short.slice(0, -1));
  return one === other || begins(one, other) || begins(other, one);
}

/** The requirement as a finding cites it. */
export function citationOf({ key, url }: Pick<ReadTicket, 'key' | 'url'>, quote: string): CitedRule {
  return { path: key, line: null, quote, ticketUrl: url };
}
