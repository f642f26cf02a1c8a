import * as z from 'zod';
import { numberedLines } from '../../context/numbered-lines.ts';
import type { Finding } from '../../core/finding.ts';
import { asData } from '../../core/text.ts';
import { reasoningField } from '../../engines/answer-format.ts';
import type { Model } from '../../engines/models.ts';
import type { Comment } from '../../forges/forge.ts';
import { askWithLookups } from '../../review/ask-with-lookups.ts';
import { userPart } from '../../review/prompt-parts.ts';
import type { ReviewSession } from '../../review/session.ts';
import { CAUSES } from '../state/payloads.ts';
import type { WeighedHunk } from './bearing.ts';
import { findingText, hunksText, instructions, talkText } from './prompt-text.ts';

const SHAPE = z.object({
  reasoning: reasoningField.optional(),
  outcome: z.enum(['fixed', 'still-open', 'withdrawn', 'wont-fix', 'answered']),
  reply: z.string(),
  evidence: z.string().nullish(),
  cause: z.enum(CAUSES).nullish(),
});
/** A script may give the cause in its own words. */
const READER = SHAPE.extend({ cause: z.enum(CAUSES).catch('other') });

export type FollowUp = z.output<typeof READER>;

export interface ThreadQuestion {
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
    .filter(({ view, bearing }) => session.context.maySend(view.file) && (bearing !== 'none' || fresh.length > 0))
    .map(({ view, hunk }) => ({ path: view.file.path, hunk }));
  const budget = Math.min(CHANGES_TOKENS, (await model.maxPromptTokens()) / 3);

  const material = userPart([
    asData('your finding', findingText(finding)),
    showsCode ? asData(`${finding.path} today`, numberedLines(lines, [around]).join('\n')) : '',
    hunks.length > 0
      ? asData('changes since the finding', hunksText(hunks, budget))
      : 'No code has changed since the finding.',
    talkText(comments, fresh, session),
    fresh.length > 0 ? 'Answer the new comments.' : 'There is no new comment: judge the changes alone.',
  ]);
  const parts = [instructions('follow-up', session), material];
  return (await askWithLookups(session, { task: 'follow-up', phase: 'other', model, parts, shape: SHAPE }, READER))
    .value;
}
