import * as z from 'zod';
import type { Imported } from '../../checks/sarif-import.ts';
import { settingsAt } from '../../config/resolve.ts';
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
import type { Remark, TrackedFinding } from '../markers/history.ts';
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
/** The reader takes any cause, since a script may give it in its own words. */
const READER = SHAPE.extend({ cause: z.enum(CAUSES).catch('other') });

type FollowUpAnswer = z.output<typeof READER>;

interface ThreadQuestion {
  /** The finding at today's place. */
  readonly finding: Finding;
  /** The lines of its file today. */
  readonly lines: readonly string[];
  /** The changes since it was raised, the most relevant first. */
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
): Promise<FollowUpAnswer> {
  const { finding, lines, comments, fresh } = question;
  // At context `diff`, nothing outside the hunks may be sent.
  const showsCode =
    finding.side === 'new' && lines.length > 0 && settingsAt(session.settings, finding.path).context !== 'diff';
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
  /** Our own words, which follow the model's. */
  readonly closing: string;
  readonly cause: Cause | null;
  /** With `fixed`: the code left the pull request, and nobody mended it. */
  readonly outdated?: true;
  /** The ids of the notes that it accepts as declined. */
  readonly declinedNotes?: readonly string[];
}

/** An earlier finding, with what has happened to it since we last looked. */
export interface FollowUpInput {
  readonly tracked: TrackedFinding;
  /** The finding at today's place. */
  readonly today: Finding;
  readonly changes: Changes;
  /** The new replies. */
  readonly remarks: readonly Remark[];
  /** What the linters report today, if any open finding is a linter's. */
  readonly linted: Imported | null;
  /** Today's head, as we show it. */
  readonly commit: string;
}

const MAX_DISAGREEMENTS = 3;
/** The most replies in one thread, which also ends one of endless questions. */
const MAX_REPLIES = 8;

export function plainReply(outcome: ReplyOutcome, closing: string): Reply {
  return { outcome, text: '', closing, cause: null };
}

/** The reply that settles an unmet requirement which the pull request is no longer held to. */
export function noLongerRequired(words: Messages['pullRequest']): Reply {
  return { ...plainReply('fixed', words.noLongerRequired), outdated: true };
}

/**
 * Holds the model's answer to our rules; null means silence. `hasEvidence`: it quoted a line that really changed.
 * `isAttempted`: the changes are at the finding itself, so they may be an attempt to fix it.
 */
export function judge(
  answer: FollowUpAnswer,
  { tracked, remarks, commit }: FollowUpInput,
  { hasEvidence, isAttempted }: { readonly hasEvidence: boolean; readonly isAttempted: boolean },
  words: Messages['pullRequest'],
): Reply | null {
  const hasNewReply = remarks.length > 0;
  const text = answer.reply.trim();
  const say = (outcome: ReplyOutcome, closing = ''): Reply => ({ outcome, text, closing, cause: null });
  const said = (outcome: ReplyOutcome): number =>
    tracked.replies.filter(({ payload }) => payload.outcome === outcome).length;

  if (answer.outcome === 'fixed' && hasEvidence) return say('fixed', words.fixed(commit));
  if (answer.outcome === 'withdrawn') return { ...say('withdrawn', words.withdrawn), cause: answer.cause };
  if (!hasNewReply) {
    const isNews = answer.outcome === 'still-open' && isAttempted && said('incomplete') === 0;
    return isNews && text !== '' && tracked.state === 'open' ? say('incomplete') : null;
  }
  if (answer.outcome === 'wont-fix') return say('wont-fix', words.wontFix);
  if (answer.outcome === 'answered' && text === '') return null;

  const isDeadlock = answer.outcome !== 'answered' && said('still-open') >= MAX_DISAGREEMENTS;
  if (isDeadlock || tracked.replies.length >= MAX_REPLIES) return plainReply('handed-over', words.handedOver);
  // The model says "fixed" without evidence, so its own words, which say that all is well, are not posted.
  if (answer.outcome === 'fixed') return plainReply('still-open', words.fixNotFound(commit));
  return text === '' ? null : say(answer.outcome);
}

/** The shortest part of a line that counts as evidence: a shorter one could be found anywhere. */
const MIN_FRAGMENT_LENGTH = 8;
const MIN_LINE_LENGTH = 3;
/** Our line numbers and signs, which models copy along with the code. */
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
