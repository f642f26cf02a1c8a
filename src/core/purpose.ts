import { type CitedRule, comparable } from './finding.ts';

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

/** Whether two citations are of one requirement. A model may quote more or less of its sentence each time. */
export function isSameRequirement(a: CitedRule | null | undefined, b: CitedRule | null | undefined): boolean {
  if (!a?.ticketUrl || a.ticketUrl !== b?.ticketUrl) return false;
  const words = ({ quote }: CitedRule): string => comparable(quote).replace(/[*`…]/g, '').toLowerCase();
  return words(a).includes(words(b)) || words(b).includes(words(a));
}

/** The requirement as a finding cites it. */
export function citationOf({ key, url }: Pick<ReadTicket, 'key' | 'url'>, quote: string): CitedRule {
  return { path: key, line: null, quote, ticketUrl: url };
}
