import { isOpen } from '../core/finding.ts';
import { maskReason, type Reason } from '../core/reason.ts';
import { bareFinding, type Report, type ReportedFinding } from '../core/report.ts';
import type { RunAction } from '../core/run-action.ts';
import { shorten } from '../core/text.ts';
import type { ReplyDraft, Thread, ThreadDraft } from '../forges/forge.ts';
import { oneLine } from '../report/markdown.ts';
import { compareFindings } from '../review/merge.ts';
import type { Run } from '../run/run.ts';
import { composeSummary, findingComment, type ReplySubject, replyComment, type SummaryComments } from './comments.ts';
import {
  type Closing,
  closingsDue,
  type FailedWrites,
  findingsAfter,
  type Listing,
  NO_FAILED_WRITES,
} from './ledger.ts';
import { storable } from './markers/fit.ts';
import { isWaiting, type Remark, type TrackedFinding } from './markers/history.ts';
import type { ReplyOutcome } from './markers/payloads.ts';
import { withoutState } from './markers/placeholder.ts';
import { type Analysis, reportOf } from './outcome.ts';
import { inForgeDiff, place } from './placement.ts';
import type { PullRequestState } from './state.ts';
import { knownLinesOf } from './threads/changes.ts';
import { stateAfter } from './threads/follow-up.ts';
import type { Reply } from './threads/judge.ts';
import { commentText } from './threads/prompt-text.ts';
import { asSeen } from './threads/relocate.ts';

/**
 * Every write of a run, in order. The closings and the summary record what the forge made of the writes before them,
 * so they are functions of that. `applyPlan` carries a plan out, on the forge or, for `--dry-run`, on a recorder.
 */
export interface Plan {
  /** The summary without its state, to stand above the threads. Null if there is a summary already, or no thread. */
  readonly placeholder: string | null;
  readonly threads: readonly PlannedThread[];
  readonly replies: readonly PlannedReply[];
  /** The ledger, once the threads and replies have been sent. */
  ledger(state: PullRequestState, failed: FailedWrites): TrackedFinding[];
  closings(state: PullRequestState, ledger: readonly TrackedFinding[]): PlannedClosing[];
  report(ledger: readonly TrackedFinding[], problems: readonly Reason[]): Report;
  summary(state: PullRequestState, ledger: readonly TrackedFinding[], report: Report): SummaryComments;
  /** The answers to `review` commands, which say that the summary is up to date and so must follow it. */
  readonly receipts: readonly PlannedReply[];
}

export interface PlannedThread extends Listing {
  /** Null for a finding that goes into the summary. */
  readonly draft: ThreadDraft | null;
}

export interface PlannedReply extends ReplyDraft {
  readonly finding: string | null;
  readonly outcome: ReplyOutcome;
  /** A person's reply can turn our summary into an open thread, which would hold up the merge. */
  readonly resolvesThread: boolean;
  /** What the report says of it, once the forge has taken it. */
  readonly action: RunAction;
}

export interface PlannedClosing extends Closing {
  /** Our comment under a banner, for where its thread cannot be resolved. Null while the finding is open. */
  readonly markedBody: string | null;
}

const MAX_ACTION_TEXT = 1000;

export function planWrites(run: Run, state: PullRequestState, analysis: Analysis): Plan {
  const threads = planThreads(run, state, analysis);
  const replies = planReplies(run, state, analysis);
  return {
    placeholder: planPlaceholder(run, state, analysis, threads),
    threads,
    replies: replies.filter(({ outcome }) => outcome !== 'reviewed'),
    ledger: ({ history }, failed) => findingsAfter(history, analysis.updates, analysis.change?.at, threads, failed),
    closings: (now, ledger) => closingsDue(ledger).map((closing) => planClosing(run, now, closing)),
    report: (ledger, problems) =>
      reportOf(
        state,
        analysis,
        problems.map((reason) => maskReason(reason, run.masker.mask)),
        ledger,
      ),
    summary(now, ledger, report): SummaryComments {
      // The placeholder has this run's spend, which must not be added to itself.
      const history = { ...now.history, summary: state.history.summary };
      return composeSummary(run, { ...now, history }, analysis, ledger, report);
    },
    receipts: replies.filter(({ outcome }) => outcome === 'reviewed'),
  };
}

/** The findings are whole in it, so it never reads as a clean review, and it names no commit as reviewed. */
function planPlaceholder(
  run: Run,
  state: PullRequestState,
  analysis: Analysis,
  threads: readonly PlannedThread[],
): string | null {
  if (state.history.summary || !threads.some(({ draft }) => draft)) return null;
  const ledger = findingsAfter(state.history, analysis.updates, analysis.change?.at, threads, NO_FAILED_WRITES);
  const report = reportOf(state, analysis, [], ledger);
  return withoutState(composeSummary(run, state, { ...analysis, checkpoint: null }, ledger, report).body);
}

/** Gives threads to new findings and to those that waited for room, the most serious first. */
function planThreads(run: Run, state: PullRequestState, { change, updates, review }: Analysis): PlannedThread[] {
  if (!change) return [];
  const { history, conversation, settings, access } = state;
  const threaded = new Set(history.findings.filter(({ posted }) => posted).map(({ finding }) => finding.id));
  const waiting = updates
    .filter((update) => isWaiting(update.tracked) && update.isJudged && stateAfter(update) === 'open')
    .map(({ tracked, seen }) => ({
      finding: asSeen(tracked.finding, seen),
      isPlaceable: !seen.edited,
      why: undefined,
      replaces: undefined,
    }));
  const found = review.findings.map((each) => ({
    finding: bareFinding(each),
    isPlaceable: true,
    why: whyListedOnly(each, conversation.threads),
    replaces: each.replaces,
  }));

  let drafts = 0;
  return [...waiting, ...found]
    .filter(({ finding }) => !threaded.has(finding.id))
    .sort((a, b) => compareFindings(a.finding, b.finding))
    .map(({ finding, isPlaceable, why, replaces }): PlannedThread => {
      const own = change.files.find(({ path }) => path === finding.path);
      const shown = isPlaceable && !why && own ? inForgeDiff(finding, own, change.forgeDiff) : null;
      const placement = shown && place(shown, change.forgeDiff, access.capabilities, settings);
      if (!own || !shown || !placement) return { finding, draft: null, why };
      if (threaded.size + drafts >= settings.maxThreads) return { finding, draft: null, lacksThreadRoom: true };
      if (drafts >= settings.maxComments) return { finding, draft: null, why: { unposted: 'over-limit' } };
      drafts++;
      const { file, startLine, endLine, fence } = placement;
      const payload = {
        finding: storable(finding),
        at: change.at,
        knownLines: knownLinesOf(change.files, own),
        postedResolved: postsResolved(state),
        besideResolved: conversation.threads.some(
          ({ anchor, status }) => status !== 'open' && anchor?.path === file.path && anchor.line === endLine,
        ),
        replaces,
      };
      const body = findingComment(run, state, finding, payload, fence);
      return { finding, draft: { file, side: shown.side, startLine, endLine, body } };
    });
}

/** Why a finding gets no thread however much room there is, if that is so. */
function whyListedOnly({ unposted, threadId }: ReportedFinding, threads: readonly Thread[]): PlannedThread['why'] {
  if (unposted === 'reviewed-before') return { unposted };
  const theirs = threads.find(({ id }) => id === threadId);
  return theirs && { unposted, raisedIn: { threadId: theirs.id, wasResolved: theirs.status !== 'open' } };
}

function planReplies(run: Run, state: PullRequestState, { change, updates, answers }: Analysis): PlannedReply[] {
  if (!change) return [];
  const { history, words } = state;
  const planned = (
    thread: Thread,
    finding: string | null,
    remarks: readonly Remark[],
    reply: Reply,
    subject: ReplySubject | null,
  ): PlannedReply => {
    const { outcome, cause, outdated, declinedNotes } = reply;
    const answered = remarks.map(({ comment }) => comment.id);
    const payload = { finding, answers: answered, outcome, cause, outdated, declinedNotes, head: change.at.head };
    const resolvesThread = thread.comments[0]?.id === history.summary?.comment.id && postsResolved(state);
    const linkLabel = oneLine(run.masker.mask(lastCommentLabel(state, thread, finding, subject)));
    const action = actionOf(run, state, finding, remarks, reply);
    const body = replyComment(run, reply, payload, subject);
    return { thread, body, linkLabel, finding, outcome, resolvesThread, action };
  };

  const toFindings = updates.flatMap(({ tracked, reply, remarks }) => {
    const { id, title } = tracked.finding;
    // The finding is looked up again, since a person may have resolved it while the model was thinking.
    const now = history.findings.find(({ finding }) => finding.id === id);
    const thread = now?.posted?.thread ?? remarks.at(-1)?.thread;
    if (!reply || !thread || !now || !isOpen(now.state)) return [];
    const isAlone = history.findings.filter((other) => other.posted?.thread === thread).length === 1;
    const subject = isAlone ? null : { label: `${words.about}: ${title}`, url: now.posted?.comment.url ?? null };
    return [planned(thread, id, remarks, reply, subject)];
  });
  const toRequests = answers.flatMap(({ remarks, reply }) => {
    const thread = remarks.at(-1)?.thread;
    return reply && thread ? [planned(thread, null, remarks, reply, null)] : [];
  });
  return [...toFindings, ...toRequests];
}

function actionOf(
  { masker }: Run,
  { history }: PullRequestState,
  findingId: string | null,
  remarks: readonly Remark[],
  { outcome, outdated, declinedNotes, text, closing, cause }: Reply,
): RunAction {
  const tracked = history.findings.find(({ finding }) => finding.id === findingId);
  const said = outdated ? 'outdated' : outcome;
  const asked = remarks.at(-1)?.comment;
  const url = asked?.url ?? tracked?.posted?.comment.url;
  return {
    kind: declinedNotes?.length ? 'declined-notes' : said,
    ...(tracked && { finding: { id: tracked.finding.id, title: masker.mask(tracked.finding.title) } }),
    ...(url && { url }),
    ...(asked && {
      inReplyTo: { author: asked.author?.login ?? null, text: commentText(asked.body, masker, MAX_ACTION_TEXT).text },
    }),
    text: shorten(masker.mask(text || closing), MAX_ACTION_TEXT),
    ...(cause && { cause }),
  };
}

/** What a link to a thread's last comment says: who wrote it or, if we did, the finding, unless a heading names that. */
function lastCommentLabel(
  { access, history, words }: PullRequestState,
  thread: Thread,
  finding: string | null,
  heading: ReplySubject | null,
): string {
  const author = thread.comments.at(-1)?.author;
  if (author && author.id !== access.self.id) return author.login;
  const title = history.findings.find((each) => each.finding.id === finding)?.finding.title;
  return title && !heading ? `${words.about}: ${title}` : '';
}

function planClosing(run: Run, state: PullRequestState, closing: Closing): PlannedClosing {
  const { tracked, posted, as } = closing;
  if (as === 'open') return { ...closing, markedBody: null };
  const banner = state.words.banner[tracked.state === 'outdated' ? 'outdated' : as];
  const comment = findingComment(run, state, tracked.finding, posted.payload, null);
  return { ...closing, markedBody: `> **${banner}**\n\n${comment}` };
}

/** Whether we resolve our own threads as we post them, so that they do not hold up the merge. */
function postsResolved({ settings, access }: PullRequestState): boolean {
  return settings.resolveOnPost === 'auto' ? access.threadsBlockMerge === true : settings.resolveOnPost === 'always';
}
