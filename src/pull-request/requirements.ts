import { comparable, type Finding, isGone, isOpen } from '../core/finding.ts';
import { citationOf, isRequirement, isSameRequirement, type Requirement, type TicketReport } from '../core/purpose.ts';
import type { Report } from '../core/report.ts';
import { sha256 } from '../core/text.ts';
import { visibleText } from '../core/visible-text.ts';
import { shortCommit } from '../i18n/format.ts';
import { unknown } from '../review/requirements.ts';
import type { RunDecision } from './decide.ts';
import type { EarlierWork, FollowedSession } from './earlier-work.ts';
import type { Briefing } from './markers/payloads.ts';
import { type FindingUpdate, stateAfter } from './threads/follow-up.ts';
import { noLongerRequired, plainReply } from './threads/judge.ts';

// The tickets' requirements over a pull request's life: when they are checked again, and what that means for the
// findings that earlier checks raised.

/** What the summary records of the last check of the requirements. */
export type RequirementsCheck = Pick<Briefing, 'checked' | 'checkFailed'>;

/** Whether the requirements are to be checked in this run. A rebase alone never pays for a check, even a failed one. */
export function isCheckDue(
  session: FollowedSession,
  { history }: EarlierWork,
  decision: Pick<RunDecision, 'hold' | 'isAsked'>,
  hasNewCode: boolean,
  updates: readonly FindingUpdate[],
): boolean {
  if (decision.hold !== null) return false;
  const summary = history.summary?.payload;
  if (!summary || hasNewCode || updates.some(isFixedNow)) return true;
  const { checked, checkFailed } = summary.briefing ?? {};
  if (checkFailed && (decision.isAsked || summary.last?.outcome === 'partial')) return true;
  const isFromBeforeTickets = summary.last?.named === undefined;
  return checked !== claimsDigest(session) && (decision.isAsked || !isFromBeforeTickets);
}

/** A digest of the tickets and of what the change says it does. Commits are left out, since a squash rewords them. */
function claimsDigest({ purpose, change }: FollowedSession): string {
  const tickets = purpose.tickets.map(({ url, closes, title, text }) => `${url} ${closes} ${title} ${text}`);
  // A secret's number may differ from run to run.
  return sha256(...[change.title, visibleText(change.description), ...tickets].map(comparable)).slice(0, 12);
}

/** The requirements to show and store: this run's, else the earlier ones of those tickets that may still be read. */
export function requirementsAfter(
  session: FollowedSession,
  { tickets = [], checked, checkFailed }: Briefing = {},
  found: Report,
  wasDue: boolean,
): { tickets: readonly TicketReport[]; check: RequirementsCheck } {
  const wereRead = session.finders.length > 0;
  if (wereRead && session.purpose.tickets.length === 0) return { tickets: [], check: {} };
  if (found.tickets) {
    const isUnverified = found.dropped.some((each) => each.reason === 'unverified' && isRequirement(each));
    return {
      tickets: found.tickets,
      check: { checked: claimsDigest(session), checkFailed: isUnverified || undefined },
    };
  }
  const kept = tickets.filter(({ url }) => !wereRead || session.purpose.tickets.some((it) => it.url === url));
  if (!wasDue) {
    const isUnchecked = wereRead && checked === undefined;
    return {
      tickets: kept,
      check: isUnchecked ? { checked: claimsDigest(session), checkFailed: true } : { checked, checkFailed },
    };
  }
  // What was met may be so no longer.
  return {
    tickets: kept.map((ticket) => ({ ...ticket, requirements: ticket.requirements.map(unknown) })),
    check: wereRead ? { checked: claimsDigest(session), checkFailed: true } : {},
  };
}

/** Whether this run's follow-up takes an unmet requirement to be met. The check has the last word on that. */
export function isFixedNow(update: FindingUpdate): boolean {
  const { tracked, reply } = update;
  return isRequirement(tracked.finding) && isOpen(tracked.state) && isGone(stateAfter(update)) && !reply?.outdated;
}

/**
 * Holds the threads against this run's check, which has seen the whole change: a requirement that is still not met stays
 * open, and one that the change no longer claims is settled.
 */
export function withCheck(
  { commits }: FollowedSession,
  { words }: EarlierWork,
  updates: readonly FindingUpdate[],
  checked: readonly TicketReport[] = [],
): FindingUpdate[] {
  const requirementOf = ({ rule }: Finding): Requirement | undefined =>
    checked.flatMap((ticket) =>
      ticket.requirements.filter((it) => isSameRequirement(rule, citationOf(ticket, it.quote))),
    )[0];
  return updates.map((update) => {
    const { tracked, remarks } = update;
    const isInQuestion = isRequirement(tracked.finding) && (isOpen(stateAfter(update)) || isFixedNow(update));
    const requirement = isInQuestion ? requirementOf(tracked.finding) : undefined;
    if (requirement?.status !== 'not-met') return update;
    if (!requirement.claimed) return { ...update, isJudged: true, failure: null, reply: noLongerRequired(words) };
    if (!isFixedNow(update)) return update;
    const reply = remarks.length > 0 ? plainReply('still-open', words.fixNotFound(shortCommit(commits.head))) : null;
    return { ...update, reply };
  });
}
