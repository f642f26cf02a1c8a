import { type Finding, type FindingState, isNote, isOpen } from '../../core/finding.ts';
import { splitLines } from '../../core/text.ts';
import type { Comment, Conversation, Thread } from '../../forges/forge.ts';
import {
  type Accounts,
  commentsInOrder,
  isFromPerson,
  isOurAccount,
  type MarkedComment,
  markedComments,
} from '../accounts.ts';
import { type Command, parseCommand, saysWontFix } from '../commands.ts';
import { mentionsAsCommands, ourMentions } from '../mentions.ts';
import { asShown, declinedIn, type Nameable, namedIn } from '../titles.ts';
import { payloadOf } from './marker.ts';
import {
  type Annotation,
  type Cause,
  type Commits,
  type HeldFinding,
  isResolution,
  type KeptNote,
  type LastSeen,
  type Ledger,
  type MarkerKind,
  type NoteList,
  type Payload,
} from './payloads.ts';

interface Marked<Kind extends MarkerKind> {
  readonly comment: Comment;
  readonly payload: Payload<Kind>;
}

export interface TrackedFinding {
  /** The finding as it was raised; `seen` has its later place. */
  readonly finding: Finding;
  readonly raisedAt: Commits;
  readonly seen: LastSeen;
  readonly state: FindingState;
  /** Why we were wrong, once it is withdrawn. */
  readonly cause: Cause | null;
  /** Null for one that lives in the summary. */
  readonly posted: (Marked<'finding'> & { readonly thread: Thread }) | null;
  /** It has no thread because the forge failed, `maxThreads` was reached, or the remark that stood for it is gone. */
  readonly awaitsThread: boolean;
  /** Our replies, oldest first. */
  readonly replies: ReadonlyArray<Marked<'reply'>>;
  readonly annotation: Annotation;
}

/** All that our markers say about one pull request. */
export interface History {
  /** `payload` is null when it is damaged. */
  readonly summary: { readonly comment: Comment; readonly payload: Payload<'summary'> | null } | null;
  readonly findings: readonly TrackedFinding[];
  /** The notes, which are no part of the ledger: they are never open, and leave no trace once they are mended. */
  readonly notes: NoteList | null;
  readonly replies: ReadonlyArray<Marked<'reply'>>;
  /** What people wrote, oldest first. */
  readonly remarks: readonly Remark[];
  /** The whole ledger, and the part of it that lies in comments of its own. */
  readonly ledger: Ledger;
  readonly spilled: Ledger;
  /** Findings of ours with a damaged marker, or that of a later version. */
  readonly unreadable: readonly MarkedComment[];
  readonly isPaused: boolean;
  /** A comment that held findings is gone. */
  readonly hasLostFindings: boolean;
  /** A mention from before this time that has no answer gets none. */
  readonly mentionsSince: Date;
}

export function readHistory(conversation: Conversation, accounts: Accounts): History {
  const ours = markedComments(conversation, accounts);
  const latest = ours.findLast(({ envelope }) => envelope.kind === 'summary' && !envelope.isNewer);
  const spilled = mergeLedgers(ofKind('ledger', ours).map(({ payload }) => payload));
  const stored = latest && payloadOf('summary', latest.envelope);
  const hasLostFindings = spilled.findings.length < (stored?.spilledFindings ?? 0);
  const summary = latest
    ? { comment: latest.comment, payload: stored ? migrated(withNoteList(stored), hasLostFindings) : null }
    : null;
  const ledger = mergeLedgers(summary?.payload ? [spilled, summary.payload.ledger] : [spilled]);
  const replies = ofKind('reply', ours);

  const raised = new Map<string, HeldFinding & Pick<TrackedFinding, 'posted'>>();
  for (const held of ledger.findings) raised.set(held.finding.id, { ...held, posted: null });
  for (const { comment, payload } of ofKind('finding', ours)) {
    const thread = conversation.threads.find(({ comments }) => comments.includes(comment));
    if (!thread || raised.get(payload.finding.id)?.posted) continue;
    // Its spare copy gives way, and so does the copy's place in the order.
    raised.delete(payload.finding.id);
    raised.set(payload.finding.id, { ...payload, retry: false, posted: { comment, payload, thread } });
  }
  const findings = [...raised.values()].map((each) => track(each, replies, ledger, conversation, accounts));
  const notes = readNotes(summary?.payload?.notes, findings, replies);
  const mentionsSince = firstHeardMention(summary, conversation);

  return {
    summary,
    findings,
    notes,
    replies,
    remarks: readRemarks(conversation, accounts, {
      ours,
      findings,
      notes: notes?.kept ?? [],
      replies,
      passed: ledger.passed,
      mentionsSince,
    }),
    mentionsSince,
    ledger,
    spilled,
    hasLostFindings,
    unreadable: ours.filter(({ envelope }) => envelope.kind === 'finding' && !payloadOf('finding', envelope)),
    isPaused:
      replies.findLast(({ payload }) => /^(paused|resumed)$/.test(payload.outcome))?.payload.outcome === 'paused',
  };
}

const DAY_MS = 86_400_000;

/** A summary with no such time is by a release that passed over mentions, and those must not all be answered now. */
function firstHeardMention(summary: History['summary'], { now }: Conversation): Date {
  if (!summary) return new Date(0);
  return new Date(summary.payload?.mentionsSince ?? Math.max(+summary.comment.updatedAt, +now - DAY_MS));
}

/** The summary's notes, with what a run that died before it wrote the summary has said of them in other comments. */
function readNotes(
  stored: NoteList | undefined,
  findings: readonly TrackedFinding[],
  replies: ReadonlyArray<Marked<'reply'>>,
): NoteList | null {
  if (!stored) return null;
  const declined = new Set(replies.flatMap(({ payload }) => payload.declinedNotes ?? []));
  const replaced = new Set(findings.flatMap(({ posted, state }) => (isOpen(state) && posted?.payload.replaces) || []));
  const kept = stored.kept
    .filter(({ finding }) => !replaced.has(finding.id))
    .map((note): KeptNote => (declined.has(note.finding.id) ? { ...note, state: 'declined' } : note));
  return { ...stored, kept };
}

/** Moves the notes that the first release kept among the verdicts into a list of their own. */
function withNoteList(stored: Payload<'summary'>): Payload<'summary'> {
  const old = stored.verdicts.filter(({ finding, reason }) => isNote({ ...finding, reason }));
  if (old.length === 0 || stored.notes || !stored.reviewed) return stored;
  const kept = old.map(({ finding }) => ({ finding, outsideDiff: true }));
  const verdicts = stored.verdicts.filter((verdict) => !old.includes(verdict));
  return { ...stored, verdicts, notes: { at: stored.reviewed.at, kept, notKept: 0 } };
}

/** Moves the open findings that the first release kept among the verdicts into the ledger, and notices lost ones. */
function migrated(stored: Payload<'summary'>, hasLostFindings: boolean): Payload<'summary'> {
  const { reviewed, ledger } = stored;
  const open = stored.verdicts.flatMap(({ finding, reason }) =>
    reason === 'over-limit' || reason === 'reviewed-before' ? [{ finding, reason }] : [],
  );
  const verdicts = stored.verdicts.filter((verdict) => !open.some(({ finding }) => finding === verdict.finding));
  // Only a new review can find them again.
  if (hasLostFindings || (open.length > 0 && !reviewed))
    return { ...stored, verdicts, reviewed: null, last: { ...stored.last, revision: '' } };
  if (!reviewed) return stored;
  const findings = open.map(({ finding }) => ({ finding, at: reviewed.at, retry: false }));
  const notes = open.map(({ finding, reason }) => ({ id: finding.id, unposted: reason }));
  return { ...stored, verdicts, ledger: mergeLedgers([{ findings, notes, passed: [] }, ledger]) };
}

function ofKind<Kind extends MarkerKind>(kind: Kind, ours: readonly MarkedComment[]): Array<Marked<Kind>> {
  return ours.flatMap(({ comment, envelope }) => {
    const payload = payloadOf(kind, envelope);
    return payload ? [{ comment, payload }] : [];
  });
}

/** Merges ledgers. A later entry replaces an earlier one for the same finding. */
export function mergeLedgers(ledgers: readonly Ledger[]): Ledger {
  const findings = new Map(ledgers.flatMap((ledger) => ledger.findings).map((held) => [held.finding.id, held]));
  const notes = new Map(ledgers.flatMap((ledger) => ledger.notes).map((annotation) => [annotation.id, annotation]));
  const passed = new Set(ledgers.flatMap((ledger) => ledger.passed));
  return { findings: [...findings.values()], notes: [...notes.values()], passed: [...passed] };
}

function track(
  { finding, at, retry, posted }: HeldFinding & Pick<TrackedFinding, 'posted'>,
  allReplies: ReadonlyArray<Marked<'reply'>>,
  ledger: Ledger,
  { threads }: Conversation,
  accounts: Accounts,
): TrackedFinding {
  const { id, path, side, startLine, endLine } = finding;
  const replies = allReplies.filter(({ payload }) => payload.finding === id);
  const stored = ledger.notes.find((each) => each.id === id) ?? { id };
  const theirs = threads.find((thread) => thread.id === stored.raisedIn?.threadId);
  const isRemarkGone = stored.raisedIn !== undefined && !theirs;
  const annotation: Annotation = isRemarkGone ? withoutListing(stored) : stored;

  const said = [...replies.map(({ payload }) => ({ ...payload, fate: payload.outcome })), annotation];
  const fates = said.flatMap(({ fate = '', cause, outdated }) =>
    isResolution(fate) ? [{ fate, cause, outdated }] : [],
  );
  const last = fates.find(({ fate }) => fate !== 'handed-over');
  const byPeople = posted
    ? !annotation.appliedInPart && stateOfOurThread(posted, accounts)
    : theirs && !annotation.raisedIn?.wasResolved && stateOfThread(theirs, accounts);
  return {
    finding,
    raisedAt: at,
    seen: annotation.seen ?? { at, location: { path, side, startLine, endLine }, edited: false },
    state: last?.outdated ? 'outdated' : (last?.fate ?? (byPeople || (fates.length > 0 ? 'handed-over' : 'open'))),
    cause: last?.cause ?? annotation.cause ?? null,
    posted,
    awaitsThread: !posted && (retry || isRemarkGone),
    replies,
    annotation,
  };
}

/** What someone who is heard has said by setting the thread's status, if anything. */
function stateOfThread({ status, resolvedBy, resolvedByPush }: Thread, accounts: Accounts): FindingState | null {
  const isVoid = resolvedByPush || (resolvedBy !== null && accounts.unheard?.has(resolvedBy.id));
  return status === 'open' || isVoid ? null : status;
}

function stateOfOurThread(posted: NonNullable<TrackedFinding['posted']>, accounts: Accounts): FindingState | null {
  const { thread, comment, payload } = posted;
  if (payload.besideResolved && thread.comments[0] !== comment) return null;
  const mayBeUs = thread.resolvedBy === null || isOurAccount(thread.resolvedBy, accounts);
  return thread.status === 'resolved' && payload.postedResolved && mayBeUs ? null : stateOfThread(thread, accounts);
}

/** An annotation without its reason for having no thread. */
export function withoutListing({ unposted, raisedIn, ...annotation }: Annotation): Annotation {
  return annotation;
}

/** Whether a finding is to get a thread as soon as there is room. */
export function isWaiting({ state, posted, awaitsThread, annotation }: TrackedFinding): boolean {
  return state === 'open' && !posted && (awaitsThread || annotation.unposted === 'over-limit');
}

/** A person's comment, and what it has to do with us. */
export interface Remark {
  readonly comment: Comment;
  readonly thread: Thread;
  /** The id of the finding that it is about. */
  readonly finding: string | null;
  /** The ids of the notes that it declines. */
  readonly declinedNotes: readonly string[];
  readonly command: Command | null;
  /** It says "won't fix" in so many words. */
  readonly isWontFix: boolean;
  /** It replies to our summary or to an answer of ours, or calls us by name. */
  readonly addressesUs: boolean;
  readonly isAnswered: boolean;
}

/** Our own part of the conversation. */
interface OurSide {
  readonly ours: readonly MarkedComment[];
  readonly findings: readonly TrackedFinding[];
  readonly notes: readonly KeptNote[];
  readonly replies: ReadonlyArray<Marked<'reply'>>;
  readonly passed: readonly string[];
  readonly mentionsSince: Date;
}

/** The shortest quotation that counts as a reply: a shorter one could come from anywhere. */
const MIN_QUOTATION_LENGTH = 20;

function readRemarks(conversation: Conversation, accounts: Accounts, side: OurSide): Remark[] {
  const threads = new Map(conversation.threads.flatMap((thread) => thread.comments.map((each) => [each, thread])));
  const answers = new Map(side.replies.flatMap(({ payload }) => payload.answers.map((id) => [id, payload])));
  const newer = new Set(side.ours.filter(({ envelope }) => envelope.isNewer).map(({ comment }) => comment));
  const spoken = side.ours.filter(({ envelope }) => /^(summary|reply)$/.test(envelope.kind));
  const general = spoken.filter(({ comment }) => threads.get(comment)?.anchor === null);
  const titles = nameables(side);
  const mentions = ourMentions(conversation, accounts);

  return commentsInOrder(conversation).flatMap((comment): Remark[] => {
    const thread = threads.get(comment);
    if (!thread || !isFromPerson(comment)) return [];
    const position = thread.comments.indexOf(comment);
    const answer = answers.get(comment.id);
    const isAnswered =
      answer !== undefined ||
      side.passed.includes(comment.id) ||
      thread.comments.slice(position).some((later) => newer.has(later));
    const isTooOld = !isAnswered && comment.createdAt < side.mentionsSince;
    const mentioning = isTooOld ? null : mentionsAsCommands(comment.body, mentions);
    const text = mentioning ?? comment.body;
    const [command, isWontFix] = [parseCommand(text), saysWontFix(text)];
    const addressesUs =
      mentioning !== null ||
      spoken.some((our) => our.comment === thread.comments[position - 1]) ||
      (thread.anchor === null && general.some((our) => our.comment === thread.comments[0] || cites(comment, our)));
    const remark = { comment, thread, command, isWontFix, addressesUs, isAnswered, declinedNotes: [] };

    const inThread = findingInThread(remark, side);
    const declined = command || (addressesUs && !inThread) ? declinedIn(text, titles) : [];
    const declinedNotes = declined.filter(({ isNote }) => isNote).map(({ id }) => id);
    if (declined.length > 1 || (declinedNotes.length > 0 && !answer?.finding)) {
      const ofFindings = declined.filter(({ isNote }) => !isNote).map(({ id }) => ({ ...remark, finding: id }));
      // The notes get one reply of their own, which a run may have died before it could post.
      const isAcknowledged = side.replies.some(
        ({ payload }) => !payload.finding && payload.answers.includes(comment.id),
      );
      const ofNotes = { ...remark, finding: null, declinedNotes, isAnswered: answer ? isAcknowledged : isAnswered };
      return declinedNotes.length > 0 ? [...ofFindings, ofNotes] : ofFindings;
    }
    const named = addressesUs || command ? namedIn(comment.body, titles) : null;
    const about =
      inThread ?? (named?.isNote ? null : named?.id) ?? (command || isWontFix ? findingRaisedIn(thread, side) : null);
    return [{ ...remark, finding: answer ? answer.finding : about }];
  });
}

/** The finding that a reply is about. Some forges merge all comments on a line, so a thread may hold several. */
function findingInThread(
  { comment, thread, isWontFix }: Omit<Remark, 'finding'>,
  { findings }: OurSide,
): string | null {
  const candidates = thread.comments
    .slice(0, thread.comments.indexOf(comment))
    .flatMap((earlier) =>
      findings.filter(({ posted, replies }) => [posted, ...replies].some((our) => our?.comment === earlier)),
    );
  // Agreeing with the dismissal of one must not decline the next.
  const isAgreement = isWontFix && /^(wont-fix|withdrawn)$/.test(candidates.at(-1)?.state ?? '');
  const meant =
    candidates.findLast(({ finding }) => comment.body.includes(finding.title)) ??
    (isAgreement ? candidates.at(-1) : undefined) ??
    candidates.findLast(({ state }) => state === 'open') ??
    candidates.at(-1);
  return meant?.finding.id ?? null;
}

function nameables({ findings, notes }: OurSide): Nameable[] {
  return [
    ...findings.map(({ finding: { id, title }, seen, posted, state }) => {
      const { path } = seen.location;
      return { id, title: asShown(title), path, isNote: false, hasThread: posted !== null, isOpen: isOpen(state) };
    }),
    ...notes.map(({ finding: { id, title, path }, state }) => {
      return { id, title: asShown(title), path, isNote: true, hasThread: false, isOpen: !state };
    }),
  ];
}

/** Our finding in the thread of a person who made the point first. Only words that are plainly for us are about it. */
function findingRaisedIn(thread: Thread, { findings }: OurSide): string | null {
  const [only, another] = findings.filter(({ annotation }) => annotation.raisedIn?.threadId === thread.id);
  return only && !another ? only.finding.id : null;
}

/** Whether a comment quotes or links ours, which is how people reply where general comments have no threads. */
function cites(comment: Comment, our: MarkedComment): boolean {
  if (our.comment.createdAt > comment.createdAt) return false;
  if (comment.body.split(/[\s()<>]/).includes(our.comment.url)) return true;
  return splitLines(comment.body)
    .filter((line) => line.startsWith('>'))
    .map((line) => line.replace(/^[>\s]+/, '').trimEnd())
    .some((quoted) => quoted.length >= MIN_QUOTATION_LENGTH && our.envelope.text.includes(quoted));
}
