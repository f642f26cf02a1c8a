import type { Messages } from '../../i18n/messages.ts';
import type { TrackedFinding } from '../state/history.ts';
import type { Cause, ReplyOutcome } from '../state/payloads.ts';
import type { FollowUp } from './ask-about-thread.ts';

/** What we say in a thread. */
export interface Verdict {
  readonly outcome: ReplyOutcome;
  /** The model's words, not yet sanitised. */
  readonly reply: string;
  /** Our own, which follow them. */
  readonly closing: string;
  readonly cause: Cause | null;
  /** With `fixed`: the code left the pull request, and nobody mended it. */
  readonly outdated?: true;
}

export interface Circumstances {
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

export function plainVerdict(outcome: ReplyOutcome, closing: string): Verdict {
  return { outcome, reply: '', closing, cause: null };
}

/** Holds the model's answer to our rules. Null means silence. */
export function judge(answer: FollowUp, circumstances: Circumstances, words: Messages['pullRequest']): Verdict | null {
  const { tracked, hasNewReply, hasEvidence, isAttempted, commit } = circumstances;
  const reply = answer.reply.trim();
  const say = (outcome: ReplyOutcome, closing = ''): Verdict => ({ outcome, reply, closing, cause: null });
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
  if (isDeadlock || tracked.replies.length >= MAX_REPLIES) return plainVerdict('handed-over', words.handedOver);
  // Its reply would say that all is well.
  if (answer.outcome === 'fixed') return plainVerdict('still-open', words.fixNotFound(commit));
  return reply === '' ? null : say(answer.outcome);
}
