import type { Finding } from '../core/finding.ts';
import { bareFinding, type ReportedFinding } from '../core/report.ts';
import type { Thread, ThreadDraft } from '../forges/forge.ts';
import { compareFindings } from '../review/merge.ts';
import { type Desk, findingComment, replyComment } from './comments.ts';
import type { Conclusions } from './conclude.ts';
import { storable } from './markers/fit.ts';
import { isOpen, isWaiting } from './markers/history.ts';
import type { Commits, Note, ReplyOutcome } from './markers/payloads.ts';
import { place } from './placement.ts';
import type { PullRequestState } from './state.ts';
import type { RequestReply } from './threads/answer-requests.ts';
import { knownLinesOf } from './threads/changes.ts';
import { type FindingUpdate, stateAfter } from './threads/follow-up.ts';
import { asSeen } from './threads/relocate.ts';

export interface PlannedThread {
  readonly finding: Finding;
  /** Null for a finding that goes into the summary. */
  readonly draft: ThreadDraft | null;
  readonly lacksThreadRoom?: true;
  readonly why?: Pick<Note, 'unposted' | 'raisedIn'>;
}

export interface PlannedReply {
  readonly thread: Thread;
  readonly body: string;
  readonly finding: string | null;
  readonly outcome: ReplyOutcome;
}

/** What a run has to say. What to resolve, and the summary, follow from how much of it the forge takes. */
export interface Plan {
  readonly threads: readonly PlannedThread[];
  readonly replies: readonly PlannedReply[];
}

export function planWrites(desk: Desk, conclusions: Conclusions): Plan {
  const { change, standings, responses } = conclusions;
  if (!change) return { threads: [], replies: [] };
  return {
    threads: planThreads(desk, conclusions, change),
    replies: [
      ...standings.flatMap((standing) => replyToFinding(desk, standing, change.at) ?? []),
      ...responses.flatMap((response) => replyToRequest(desk, response, change.at) ?? []),
    ],
  };
}

export function postsResolved({ settings, access }: PullRequestState): boolean {
  return settings.resolveOnPost === 'auto' ? access.threadsBlockMerge === true : settings.resolveOnPost === 'always';
}

/** What waited and what is new share the room, the most serious first. */
function planThreads(
  desk: Desk,
  conclusions: Conclusions,
  change: NonNullable<Conclusions['change']>,
): PlannedThread[] {
  const { history, conversation, settings, access } = desk.situation;
  const threaded = new Set(history.findings.filter(({ posted }) => posted).map(({ finding }) => finding.id));
  const waiting = conclusions.standings
    .filter((each) => isWaiting(each.tracked) && each.isJudged && stateAfter(each) === 'open')
    .map(({ tracked, seen }) => ({
      finding: asSeen(tracked.finding, seen),
      isPlaceable: !seen.edited,
      why: undefined,
    }));
  const found = conclusions.report.findings.map((each) => ({
    finding: bareFinding(each),
    isPlaceable: true,
    why: whyListedOnly(each, conversation.threads),
  }));

  let drafts = 0;
  return [...waiting, ...found]
    .filter(({ finding }) => !threaded.has(finding.id))
    .sort((a, b) => compareFindings(a.finding, b.finding))
    .map(({ finding, isPlaceable, why }): PlannedThread => {
      const placement = isPlaceable && !why ? place(finding, change.files, access.capabilities, settings) : null;
      if (!placement) return { finding, draft: null, why };
      if (threaded.size + drafts >= settings.maxThreads) return { finding, draft: null, lacksThreadRoom: true };
      if (drafts >= settings.maxComments) return { finding, draft: null, why: { unposted: 'over-limit' } };
      drafts++;
      const { file, startLine, endLine, fence } = placement;
      const payload = {
        finding: storable(finding),
        at: change.at,
        knownLines: knownLinesOf(change.files, file),
        postedResolved: postsResolved(desk.situation),
        besideResolved: conversation.threads.some(
          ({ anchor, status }) => status !== 'open' && anchor?.path === file.path && anchor.line === endLine,
        ),
      };
      const body = findingComment(desk, finding, payload, fence);
      return { finding, draft: { file, side: finding.side, startLine, endLine, body } };
    });
}

/** For a finding that gets no thread however much room there is. */
function whyListedOnly({ unposted, threadId }: ReportedFinding, threads: readonly Thread[]): PlannedThread['why'] {
  if (unposted === 'reviewed-before') return { unposted };
  const theirs = threads.find(({ id }) => id === threadId);
  return theirs && { unposted, raisedIn: { threadId: theirs.id, wasResolved: theirs.status !== 'open' } };
}

function replyToFinding(
  desk: Desk,
  { tracked, reply: verdict, remarks }: FindingUpdate,
  { head }: Commits,
): PlannedReply | null {
  const { history, words } = desk.situation;
  const { id, title } = tracked.finding;
  // A person may have resolved it while the model was thinking.
  const { state, posted } = history.findings.find(({ finding }) => finding.id === id) ?? {};
  const thread = posted?.thread ?? remarks.at(-1)?.thread;
  if (!verdict || !thread || !state || !isOpen(state)) return null;

  const isAlone = history.findings.filter((other) => other.posted?.thread === thread).length === 1;
  const subject = isAlone ? null : { label: `${words.about}: ${title}`, url: posted?.comment.url ?? null };
  const { outcome, cause, outdated } = verdict;
  const payload = { finding: id, answers: remarks.map(({ comment }) => comment.id), outcome, cause, outdated, head };
  return { thread, body: replyComment(desk, verdict, payload, subject), finding: id, outcome };
}

function replyToRequest(desk: Desk, { remarks, reply: verdict }: RequestReply, { head }: Commits): PlannedReply | null {
  const last = remarks.at(-1);
  if (!verdict || !last) return null;
  const { outcome } = verdict;
  const payload = { finding: null, answers: remarks.map(({ comment }) => comment.id), outcome, cause: null, head };
  return { thread: last.thread, body: replyComment(desk, verdict, payload, null), finding: null, outcome };
}
