import { globMatcher } from '../config/globs.ts';
import type { Settings } from '../config/settings.ts';
import { groupBy } from '../core/collections.ts';
import { errorMessage, ServiceError, UsageError } from '../core/errors.ts';
import type { FailedCheck, Purpose, ReadTicket } from '../core/purpose.ts';
import type { Notice } from '../core/report.ts';
import { sha256, shorten } from '../core/text.ts';
import { visibleText } from '../core/visible-text.ts';
import type { Access, Forge, PullRequest, Ticket, TicketReference } from '../forges/forge.ts';
import { type Jira, openJira } from '../forges/jira.ts';
import { HttpError } from '../http/api-client.ts';
import type { Run } from '../run/run.ts';
import { type Masker, maskedLine } from '../secrets/masker.ts';

// What a pull request is for: its tickets and its commits' messages. None of it is needed, so nothing here fails a run.

/** A purpose as it was read: not yet masked or cut. */
export interface RawPurpose extends Omit<Purpose, 'failedChecks'> {
  readonly notices: readonly Notice[];
}

/** The part of a pull request's state that says which tickets are read. */
interface Subject {
  readonly forge: Forge;
  readonly pullRequest: PullRequest;
  readonly access: Access;
  readonly settings: Settings;
}

interface NamedTicket extends TicketReference {
  readonly tracker: Forge | Jira;
  /** Whether the title or the description names it, so that every reader knows its key already. */
  readonly isWritten: boolean;
}

const MAX_TICKETS = 5;
/** A number may prove to be a pull request's, or closed, so a few more are tried than are kept. */
const MAX_TRIED = 10;
const MAX_COMMITS = 50;
const MAX_LENGTH = { ticket: 8000, title: 200, commit: 2000, beforeMasking: 50_000 };

/** Reads the tickets that all readers of the pull request may see, and the messages of its commits. */
export async function readPurpose(
  run: Run,
  state: Subject,
  isFromOutsider: () => Promise<boolean>,
): Promise<RawPurpose> {
  const { forge, pullRequest, settings } = state;
  const [tickets, commitMessages] = await Promise.all([
    settings.tickets ? readTickets(run, state, isFromOutsider) : { tickets: [], notices: [] },
    forge.commitMessages(pullRequest).catch((error: unknown) => warnOf(run, "the commits' messages", error) ?? []),
  ]);
  return { ...tickets, commitMessages: commitMessages.slice(0, MAX_COMMITS) };
}

async function readTickets(
  run: Run,
  state: Subject,
  isFromOutsider: () => Promise<boolean>,
): Promise<Omit<RawPurpose, 'commitMessages'>> {
  const { forge, pullRequest } = state;
  const failures: unknown[] = [];
  const failed = (subject: string, error: unknown): null => {
    failures.push(error);
    return warnOf(run, subject, error);
  };
  const linked = await forge.linkedTickets(pullRequest).catch((error: unknown) => failed('linked tickets', error));
  const all = [
    ...ticketsInText(run, state),
    ...(linked ?? []).map((reference) => ({ ...reference, tracker: forge, isWritten: false })),
  ];
  const named = groupBy(all, ({ key }) => key)
    .map((same): NamedTicket => ({ ...same[0], closes: same.some(({ closes }) => closes) }))
    .sort((a, b) => Number(b.closes) - Number(a.closes));

  const tickets: ReadTicket[] = [];
  const notices: Notice[] = linked ? [] : [{ kind: 'ticket-unreadable', detail: '' }];
  const tried = named.slice(0, MAX_TRIED);
  const outcomes = await Promise.all(
    tried.map((each) =>
      readTicket(state, each, isFromOutsider).catch(
        (error: unknown) => failed(`ticket ${each.key}`, error) ?? ('ticket-unreadable' as const),
      ),
    ),
  );
  for (const [index, { key, closes, isWritten }] of named.entries()) {
    const outcome = outcomes[index];
    // A link that only our token can see may itself be a secret.
    const detail = isWritten ? key : '';
    if (typeof outcome === 'string') notices.push({ kind: outcome, detail });
    else if (outcome === null || tickets.some(({ url }) => url === outcome?.url)) continue;
    else if (outcome && tickets.length < MAX_TICKETS) {
      tickets.push({ key, closes, url: outcome.url, title: outcome.title, text: outcome.text });
    } else if (closes) notices.push({ kind: 'requirements-unchecked', detail });
  }
  // A bot that updates a dependency quotes its changelog, whose tickets are nothing to this change.
  const told = { tickets, notices: pullRequest.author?.isBot ? [] : notices };
  return failures.length === 0 ? told : { ...told, ticketFailure: failures.some(mayPass) ? 'passing' : 'lasting' };
}

function mayPass(error: unknown): boolean {
  return error instanceof HttpError && (error.status === null || error.status === 429 || error.status >= 500);
}

/** The tickets that can be told without a request: those in the title and description, and Jira's in the branch. */
function ticketsInText(run: Run, { forge, pullRequest, settings }: Subject): NamedTicket[] {
  const jira = openJira(settings, run.network.fetch, run);
  const text = `${pullRequest.title}\n\n${visibleText(pullRequest.description)}`;
  const namedIn = (tracker: Forge | Jira, where: string): NamedTicket[] =>
    tracker.ticketsNamedIn(where).map((reference) => ({ ...reference, tracker, isWritten: true }));
  return [...namedIn(forge, text), ...(jira ? namedIn(jira, `${text}\n\n${pullRequest.sourceBranch}`) : [])];
}

/** A hash of the tickets that the pull request's text names, which tells when an edit has added one. */
export function namedTicketsDigest(run: Run, state: Subject): string {
  const named = state.settings.tickets ? ticketsInText(run, state) : [];
  return sha256(...named.map(({ key, closes }) => `${key} ${closes}`).sort()).slice(0, 8);
}

/** The ticket, unless it is closed to us. Null if there is no such ticket and nobody said that there was. */
async function readTicket(
  { forge, settings, access }: Subject,
  named: NamedTicket,
  isFromOutsider: () => Promise<boolean>,
): Promise<Ticket | 'ticket-closed' | null> {
  const isOutside = named.tracker !== forge;
  const mayRead = async ({ project, isRestricted }: Pick<Ticket, 'project' | 'isRestricted'>): Promise<boolean> => {
    if (!isOutside && project === null && !isRestricted) return true;
    const isListed = (path: string): boolean =>
      !isOutside && settings.ticketProjects.some((glob) => globMatcher(glob.toLowerCase())(path.toLowerCase()));
    // A public project's readers have no account in the company's tracker.
    const isHiddenFromSome = isRestricted || (isOutside && access.isPublic !== false);
    const isOpened = (project === null || isListed(project)) && (settings.restrictedTickets || !isHiddenFromSome);
    return isOpened && !(await isFromOutsider());
  };
  try {
    if (!(await mayRead({ project: named.project, isRestricted: false }))) return 'ticket-closed';
    const ticket = await named.tracker.ticket(named);
    return ticket === null || (await mayRead(ticket)) ? ticket : 'ticket-closed';
  } catch (error) {
    // A number in a branch's name need not be a ticket's.
    if (error instanceof HttpError && error.status === 404 && !named.isWritten && !named.closes) return null;
    throw error;
  }
}

/** Masks a purpose and cuts it to size. A secret that any part of it shows is masked in every other. */
export function maskedPurpose(raw: RawPurpose, masker: Masker): RawPurpose {
  const whole = (text: string): string => visibleText(text.slice(0, MAX_LENGTH.beforeMasking));
  const texts = [...raw.tickets.flatMap(({ title, text }) => [title, text]), ...raw.commitMessages];
  for (const text of texts) masker.learn(null, whole(text));
  const clean = (text: string, length: number): string => shorten(masker.mask(whole(text)), length);
  const tooLong = raw.tickets.filter(({ text }) => whole(text).length > MAX_LENGTH.ticket);
  return {
    ...raw,
    tickets: raw.tickets.map((ticket) => ({
      ...ticket,
      title: clean(ticket.title, MAX_LENGTH.title),
      text: clean(ticket.text, MAX_LENGTH.ticket),
    })),
    commitMessages: raw.commitMessages.map((message) => clean(withoutSignatures(message), MAX_LENGTH.commit)),
    notices: [...raw.notices, ...tooLong.map(({ key }): Notice => ({ kind: 'context-capped', detail: key }))],
  };
}

/** Drops trailers such as `Signed-off-by`, which hold people's names and addresses and say nothing of the change. */
function withoutSignatures(message: string): string {
  return message.replace(/^(?:[\w-]+-by|cc):.*$/gim, '');
}

const MAX_CHECKS = 10;
const MAX_CHECK_LENGTH = { name: 100, description: 200 };

/** The checks that failed on the head, other than our own job. Null if the forge will not tell. */
export async function readFailedChecks(
  run: Run,
  forge: Forge,
  pullRequest: PullRequest,
): Promise<FailedCheck[] | null> {
  const checks = await forge.failedChecks(pullRequest).catch((error: unknown) => warnOf(run, 'the checks', error));
  const line = (text: string, length: number): string =>
    maskedLine(run.masker, text.slice(0, MAX_LENGTH.beforeMasking), length);
  const { origin } = new URL(pullRequest.url);
  return (
    checks
      ?.filter(({ name }) => !/secondlook/i.test(name))
      .sort((a, b) => Number(a.name > b.name) - Number(a.name < b.name))
      .slice(0, MAX_CHECKS)
      .map(({ name, description, url }) => ({
        name: line(name, MAX_CHECK_LENGTH.name),
        description: line(description, MAX_CHECK_LENGTH.description),
        // Whoever reports a check chooses its address, and our link would not show where it leads.
        url: url !== null && URL.parse(url)?.origin === origin && url.length < 500 ? run.masker.mask(url) : null,
      })) ?? null
  );
}

/** Logs a failed read, whose cause is for the operator and not for the pull request's readers. */
function warnOf(run: Run, subject: string, error: unknown): null {
  if (!(error instanceof ServiceError || error instanceof UsageError)) throw error;
  run.progress({ kind: 'warning', text: `Could not read ${subject}: ${errorMessage(error)}` });
  return null;
}
