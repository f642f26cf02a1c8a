import * as z from 'zod';
import { formatPath } from '../../context/numbered-lines.ts';
import { reasonOf } from '../../core/errors.ts';
import type { Reason } from '../../core/reason.ts';
import type { Report } from '../../core/report.ts';
import { asData } from '../../core/text.ts';
import { reasoningField } from '../../engines/answer-format.ts';
import { ModelError } from '../../engines/engine.ts';
import type { Model } from '../../engines/models.ts';
import { shortCommit } from '../../i18n/format.ts';
import { notesOf } from '../../report/digest.ts';
import { changeOverview } from '../../review/context-sources.ts';
import { askWithLookups } from '../../review/look-up-loop.ts';
import { linesWithin, userPart } from '../../review/prompts.ts';
import { selectFiles } from '../../review/select-files.ts';
import type { ReviewSession } from '../../review/session.ts';
import type { RunDecision } from '../decide.ts';
import type { Remark } from '../markers/history.ts';
import type { PullRequestSession } from '../session.ts';
import type { PullRequestState } from '../state.ts';
import { asShown } from '../titles.ts';
import { isWithheld } from './follow-up.ts';
import { plainReply, type Reply } from './judge.ts';
import { conversationText, findingText, hunksText, instructions } from './prompt-text.ts';

/** What we say to a command or a question. */
export interface RequestReply {
  /** The remarks that are answered together, in the thread of the last. */
  readonly remarks: readonly Remark[];
  /** Null when they need no reply, or after a failure. */
  readonly reply: Reply | null;
  readonly failure: Reason | null;
}

const ANSWER = z.object({ reasoning: reasoningField.optional(), reply: z.string() });
const DIFF_TOKENS = 6000;
const MAX_FILES = 50;
const FINDINGS_TOKENS = 2000;
const NOTES_TOKENS = 4000;

/** Answers commands and questions. `review` has every finding as it stands after this run. */
export async function answerRequests(
  session: PullRequestSession,
  state: PullRequestState,
  decision: RunDecision,
  review: Report,
  isReviewComplete: boolean,
): Promise<RequestReply[]> {
  const { words } = state;
  const replyToAll = (reply: Reply, ...commands: Array<Remark['command']>): RequestReply[] => {
    const remarks = decision.requests.filter(({ command }) => commands.includes(command));
    return remarks.length > 0 ? [{ remarks, reply, failure: null }] : [];
  };
  const reviewed = isReviewComplete ? words.reviewed(shortCommit(session.commits.head)) : words.reviewFellShort;
  const switched = decision.isPaused ? plainReply('paused', words.paused) : plainReply('resumed', words.resumed);
  const questions = decision.requests.filter(({ command }) => command === null || command === 'question');
  return [
    ...decision.declines.map((remark) => ({
      remarks: [remark],
      reply: { ...plainReply('answered', words.wontFix), declinedNotes: remark.declinedNotes },
      failure: null,
    })),
    ...replyToAll(switched, 'pause', 'resume'),
    ...replyToAll(plainReply('answered', words.help), 'help'),
    ...(await Promise.all(questions.map((remark) => answer(session, state, review, remark)))),
    ...replyToAll(plainReply('reviewed', reviewed), 'review', 'review-full'),
  ];
}

async function answer(
  session: PullRequestSession,
  state: PullRequestState,
  review: Report,
  remark: Remark,
): Promise<RequestReply> {
  const silence = { remarks: [remark], reply: null, failure: null };
  const model = session.finders[0];
  const { anchor } = remark.thread;
  if (!model || (anchor && isWithheld(session, anchor))) {
    return remark.command ? { ...silence, reply: plainReply('answered', state.words.cannotAnswer) } : silence;
  }
  try {
    const parts = [
      instructions('answer', session),
      userPart(await promptSections(session, state, review, remark, model)),
    ];
    const { value } = await askWithLookups(session, {
      task: 'answer',
      phase: 'other',
      model,
      parts,
      shape: ANSWER,
    });
    const text = value.reply.trim();
    return text === '' ? silence : { ...silence, reply: { ...plainReply('answered', ''), text } };
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    return { ...silence, failure: reasonOf(error) };
  }
}

async function promptSections(
  session: PullRequestSession,
  state: PullRequestState,
  review: Report,
  remark: Remark,
  model: Model,
): Promise<string[]> {
  const { history } = state;
  const room = await model.maxPromptTokens();
  const open = review.findings.map((finding) => ({ ...finding, state: finding.needsPerson ? 'handed-over' : 'open' }));
  const findings = [...open, ...(review.settled ?? [])]
    .filter((finding) => !isWithheld(session, finding))
    .toSorted((a, b) => Number(b.id === remark.finding) - Number(a.id === remark.finding))
    .flatMap((finding) => `(${finding.state}) ${findingText(finding)}\n`.split('\n'));
  const readable = [...history.replies, ...history.remarks].map(({ comment }) => comment);
  const { comments, anchor } = remark.thread;
  const earlier = comments.slice(0, comments.indexOf(remark.comment) + 1).filter((each) => readable.includes(each));
  const overview = review.summary;
  const notes = noteLines(session, review, remark);
  return [
    await changeOverview(session, room),
    asData('the diff', await diffText(session, remark, Math.min(DIFF_TOKENS, room / 3))),
    overview ? asData('your summary', overview) : '',
    findings.length > 0 ? asData('your findings', linesWithin(findings, Math.min(FINDINGS_TOKENS, room / 8))) : '',
    notes.length > 0
      ? asData('your notes, which do not hold the merge', linesWithin(notes, Math.min(NOTES_TOKENS, room / 8)))
      : '',
    anchor
      ? asData('where the comment is', `${anchor.path}, ${anchor.side} side, line ${anchor.line ?? 'unknown'}`)
      : '',
    conversationText(earlier, [remark.comment], session),
  ];
}

/** The notes for an answer: those that the comment names, whole; then every title; then the other explanations. */
function noteLines(session: PullRequestSession, review: Report, { comment }: Remark): string[] {
  const notes = notesOf(review).filter((note) => !isWithheld(session, note));
  const named = notes.filter(({ title }) => asShown(comment.body).includes(asShown(title)));
  const others = notes.filter((note) => !named.includes(note));
  return [
    ...named.flatMap((note) => `${findingText(note)}\n`.split('\n')),
    ...others.map(({ path, startLine, title }, index) => `${index + 1}. ${formatPath(path)}:${startLine}: ${title}`),
    ...others.flatMap(({ body }, index) => (body ? `On ${index + 1}: ${body.replace(/\s+/g, ' ')}` : [])),
  ];
}

/** The diff for an answer. The files that the comment is on or names come first. */
async function diffText(session: ReviewSession, { comment, thread }: Remark, maxTokens: number): Promise<string> {
  const isMeant = (path: string): boolean =>
    path === thread.anchor?.path || comment.body.includes(path.slice(path.lastIndexOf('/') + 1));
  const files = (await selectFiles(session, null)).toRead.toSorted(
    (a, b) => Number(isMeant(b.path)) - Number(isMeant(a.path)),
  );
  const views = await Promise.all(files.slice(0, MAX_FILES).map((file) => session.context.view(file)));
  return hunksText(
    views.flatMap(({ file }) => file.hunks.map((hunk) => ({ path: file.path, hunk }))),
    maxTokens,
  );
}
