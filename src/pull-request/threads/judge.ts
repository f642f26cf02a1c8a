import * as z from 'zod';
import { numberedLines } from '../../context/numbered-lines.ts';
import { comparable, type Finding } from '../../core/finding.ts';
import { asData } from '../../core/text.ts';
import { reasoningField } from '../../engines/answer-format.ts';
import type { Model } from '../../engines/models.ts';
import type { Comment } from '../../forges/forge.ts';
import type { Messages } from '../../i18n/messages.ts';
import { askWithLookups } from '../../review/look-up-loop.ts';
import { userPart } from '../../review/prompts.ts';
import type { ReviewSession } from '../../review/session.ts';
import type { TrackedFinding } from '../markers/history.ts';
import { CAUSES, type Cause, type ReplyOutcome } from '../markers/payloads.ts';
import { type Changes, editedLines } from './changes.ts';
import { conversationText, findingText, hunksText, instructions } from './prompt-text.ts';
import type { WeighedHunk } from './relevance.ts';

const SHAPE = z.object({
  reasoning: reasoningField.optional(),
  outcome: z.enum(['fixed', 'still-open', 'withdrawn', 'wont-fix', 'answered']),
  reply: z.string(),
  evidence: z.string().nullish(),
  cause: z.enum(CAUSES).nullish(),
});
/** A script may give the cause in its own words. */
const READER = SHAPE.extend({ cause: z.enum(CAUSES).catch('other') });

type FollowUp = z.output<typeof READER>;

interface ThreadQuestion {
  /** At today's place. */
  readonly finding: Finding;
  /** Of its file today. */
  readonly lines: readonly string[];
  /** Since it was raised, the most relevant first. */
  readonly changes: readonly WeighedHunk[];
  readonly comments: readonly Comment[];
  readonly fresh: readonly Comment[];
}

const SURROUNDING_LINES = 15;
const CHANGES_TOKENS = 4000;

export async function askAboutThread(
  session: ReviewSession,
  model: Model,
  question: ThreadQuestion,
): Promise<FollowUp> {
  const { finding, lines, comments, fresh } = question;
  // At context `diff`, nothing outside the hunks may be sent.
  const showsCode = finding.side === 'new' && lines.length > 0 && session.settings.context !== 'diff';
  const around = { startLine: finding.startLine - SURROUNDING_LINES, endLine: finding.endLine + SURROUNDING_LINES };
  // A person may point to a fix that our own search for related changes has missed.
  const hunks = question.changes
    .filter(({ view, relevance }) => session.context.maySend(view.file) && (relevance !== 'none' || fresh.length > 0))
    .map(({ view, hunk }) => ({ path: view.file.path, hunk }));
  const budget = Math.min(CHANGES_TOKENS, (await model.maxPromptTokens()) / 3);

  const material = userPart([
    asData('your finding', findingText(finding)),
    showsCode ? asData(`${finding.path} today`, numberedLines(lines, [around]).join('\n')) : '',
    hunks.length > 0
      ? asData('changes since the finding', hunksText(hunks, budget))
      : 'No code has changed since the finding.',
    conversationText(comments, fresh, session),
    fresh.length > 0 ? 'Answer the new comments.' : 'There is no new comment: judge the changes alone.',
  ]);
  const parts = [instructions('follow-up', session), material];
  return (await askWithLookups(session, { task: 'follow-up', phase: 'other', model, parts, shape: SHAPE }, READER))
    .value;
}

/** What we say in a thread. */
export interface Reply {
  readonly outcome: ReplyOutcome;
  /** The model's words, not yet sanitised. */
  readonly text: string;
  /** Our own, which follow them. */
  readonly closing: string;
  readonly cause: Cause | null;
  /** With `fixed`: the code left the pull request, and nobody mended it. */
  readonly outdated?: true;
}

interface Circumstances {
  readonly tracked: TrackedFinding;
  readonly hasNewReply: boolean;
  readonly hasEvidence: boolean;
  /** The changes are at the finding itself, so they may be an attempt to fix it. */
  readonly isAttempted: boolean;
  /** As we show it. */
  readonly commit: string;
}

const MAX_DISAGREEMENTS = 3;
/** Ends a thread of endless questions too. */
const MAX_REPLIES = 8;

export function plainReply(outcome: ReplyOutcome, closing: string): Reply {
  return { outcome, text: '', closing, cause: null };
}

/** Holds the model's answer to our rules. Null means silence. */
export function judge(answer: FollowUp, circumstances: Circumstances, words: Messages['pullRequest']): Reply | null {
  const { tracked, hasNewReply, hasEvidence, isAttempted, commit } = circumstances;
  const reply = answer.reply.trim();
  const say = (outcome: ReplyOutcome, closing = ''): Reply => ({ outcome, text: reply, closing, cause: null });
  const said = (outcome: ReplyOutcome): number =>
    tracked.replies.filter(({ payload }) => payload.outcome === outcome).length;

  if (answer.outcome === 'fixed' && hasEvidence) return say('fixed', words.fixed(commit));
  if (answer.outcome === 'withdrawn') return { ...say('withdrawn', words.withdrawn), cause: answer.cause };
  if (!hasNewReply) {
    const isNews = answer.outcome === 'still-open' && isAttempted && said('incomplete') === 0;
    return isNews && reply !== '' && tracked.state === 'open' ? say('incomplete') : null;
  }
  if (answer.outcome === 'wont-fix') return say('wont-fix', words.wontFix);
  if (answer.outcome === 'answered' && reply === '') return null;

  const isDeadlock = answer.outcome !== 'answered' && said('still-open') >= MAX_DISAGREEMENTS;
  if (isDeadlock || tracked.replies.length >= MAX_REPLIES) return plainReply('handed-over', words.handedOver);
  // Its reply would say that all is well.
  if (answer.outcome === 'fixed') return plainReply('still-open', words.fixNotFound(commit));
  return reply === '' ? null : say(answer.outcome);
}

/** Part of a line shorter than this could be found anywhere. */
const MIN_FRAGMENT_LENGTH = 8;
const MIN_LINE_LENGTH = 3;
/** Models copy our line numbers and signs along with the code. */
const MARGIN = /^\s*(old )?\d*\s*[+-]?/;

/** Whether the quotation overlaps a line that was added or removed. A lone brace proves nothing. */
export function isEvidence(quotation: string, changes: Changes): boolean {
  const edited = changes.views.flatMap(({ file }) => editedLines(file.hunks)).map(({ text }) => comparable(text));
  const kept = new Set(
    changes.views
      .flatMap(({ file }) => file.hunks)
      .flatMap(({ lines }) => lines.filter(({ kind }) => kind === 'context').map(({ text }) => comparable(text))),
  );
  return quotation
    .split('\n')
    .flatMap((line) => [comparable(line), comparable(line.replace(MARGIN, ''))])
    .filter((line) => line.length >= MIN_LINE_LENGTH && /[\p{L}\p{N}]/u.test(line))
    .some(
      (line) =>
        edited.includes(line) ||
        (line.length >= MIN_FRAGMENT_LENGTH && !kept.has(line) && edited.some((edit) => edit.includes(line))),
    );
}
