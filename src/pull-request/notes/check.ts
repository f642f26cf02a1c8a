import * as z from 'zod';
import { settingsAt } from '../../config/resolve.ts';
import { numberedLines } from '../../context/numbered-lines.ts';
import type { Hunk } from '../../core/change.ts';
import { thoseThatFit } from '../../core/collections.ts';
import type { Finding } from '../../core/finding.ts';
import { asData, estimateTokens } from '../../core/text.ts';
import { answerFormat, reasoningField } from '../../engines/answer-format.ts';
import { ModelError } from '../../engines/engine.ts';
import type { Model } from '../../engines/models.ts';
import { plural } from '../../i18n/format.ts';
import { userPart } from '../../review/prompts.ts';
import type { FollowedSession } from '../earlier-work.ts';
import { shortened } from '../markers/fit.ts';
import type { Changes } from '../threads/changes.ts';
import { isWithheld } from '../threads/follow-up.ts';
import { isEvidence } from '../threads/judge.ts';
import { findingText, hunksText, instructions } from '../threads/prompt-text.ts';
import type { WeighedHunk } from '../threads/relevance.ts';

/** A note that a push bears on. */
export interface TouchedNote {
  /** The note at today's place, with the code that it was written about. */
  readonly finding: Finding;
  readonly isEdited: boolean;
  /** The lines of its file today. */
  readonly lines: readonly string[];
  readonly changes: Changes;
  /** The hunks that bear on it, the most relevant first. */
  readonly hunks: readonly WeighedHunk[];
}

export interface NoteVerdict {
  readonly isMended: boolean;
  /** Where a note whose lines were edited is now. */
  readonly line: number | null;
}

const ENTRY = z.object({
  id: z.int(),
  reasoning: reasoningField.optional(),
  mended: z.boolean(),
  evidence: z.string().nullish(),
  line: z.int().nullish(),
});
const FORMAT = answerFormat(z.object({ notes: z.array(ENTRY) }));

const MAX_PROMPT_TOKENS = 40_000;
/** The share of the prompt for the notes, and as much again for the changes. */
const SHARE = 0.4;
const MAX_TEXT_LENGTH = 600;
const SURROUNDING_LINES = 5;

/**
 * Asks in one call, with no look-ups, which notes a push has mended. A note gets no verdict when it does not fit the
 * call or the call fails, and that is no failure of the run: the next one asks again.
 */
export async function checkNotes(
  session: FollowedSession,
  touched: readonly TouchedNote[],
): Promise<Map<TouchedNote, NoteVerdict>> {
  const [finder] = session.finders;
  const sendable = touched.filter(({ finding }) => !isWithheld(session, finding));
  if (!finder || sendable.length === 0) return new Map();
  try {
    return await ask(session, session.gateway.verifierFor(finder), sendable);
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    const text = `Could not check ${plural(sendable.length, 'note')} against the push: ${error.message}`;
    session.progress({ kind: 'warning', text: session.masker.mask(text) });
    return new Map();
  }
}

async function ask(
  session: FollowedSession,
  model: Model,
  touched: readonly TouchedNote[],
): Promise<Map<TouchedNote, NoteVerdict>> {
  const room = Math.min(MAX_PROMPT_TOKENS, await model.maxPromptTokens()) * SHARE;
  const editedFirst = touched.toSorted((a, b) => Number(b.isEdited) - Number(a.isEdited));
  const asked = thoseThatFit(editedFirst, room, (note) => estimateTokens(noteText(session, note)));
  if (asked.length === 0) return new Map();

  session.progress({ kind: 'step', text: `Checking ${plural(asked.length, 'note')}` });
  const material = userPart([
    ...asked.map((note, index) => asData(`note ${index + 1}`, noteText(session, note))),
    asData('changes', hunksText(hunksInTurn(session, asked), room)),
  ]);
  const parts = [instructions('check-notes', session), material];
  const { value } = await session.gateway.ask({ task: 'check-notes', phase: 'other', model, parts, format: FORMAT });
  return new Map(
    asked.flatMap((note, index): Array<[TouchedNote, NoteVerdict]> => {
      const entry = value.notes.find(({ id }) => id === index + 1);
      if (!entry) return [];
      // An edit of its own lines is evidence enough; a fix elsewhere has to be quoted.
      const isMended = entry.mended && (note.isEdited || isEvidence(entry.evidence ?? '', note.changes));
      return [[note, { isMended, line: entry.line ?? null }]];
    }),
  );
}

function noteText({ settings }: FollowedSession, { finding, lines, isEdited }: TouchedNote): string {
  // At context `diff`, nothing outside the hunks may be sent.
  const showsCode = finding.side === 'new' && lines.length > 0 && settingsAt(settings, finding.path).context !== 'diff';
  const around = { startLine: finding.startLine - SURROUNDING_LINES, endLine: finding.endLine + SURROUNDING_LINES };
  return [
    findingText(shortened(finding, MAX_TEXT_LENGTH)),
    isEdited && 'These lines have been edited since.',
    showsCode && `The code today:\n${numberedLines(lines, [around]).join('\n')}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** Each hunk once: every note's most relevant one, then its second, and so on, since a long list is cut from its end. */
function hunksInTurn({ context }: FollowedSession, notes: readonly TouchedNote[]): Array<{ path: string; hunk: Hunk }> {
  const ranked = notes
    .flatMap(({ hunks }) => hunks.filter(({ view }) => context.maySend(view.file)).map((it, turn) => ({ ...it, turn })))
    .sort((a, b) => a.turn - b.turn);
  return [...new Map(ranked.map(({ view, hunk }) => [hunk, { path: view.file.path, hunk }])).values()];
}
