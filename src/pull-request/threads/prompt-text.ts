import { formatLine, formatPath, MAX_UNCHANGED_CHARACTERS } from '../../context/numbered-lines.ts';
import { LEFT_OUT_LINE, MAX_QUOTED_LINE } from '../../core/blobs.ts';
import type { Hunk } from '../../core/change.ts';
import type { Finding } from '../../core/finding.ts';
import { loadPrompt } from '../../core/package-files.ts';
import { asData, shorten } from '../../core/text.ts';
import { visibleText } from '../../core/visible-text.ts';
import type { PromptPart } from '../../engines/engine.ts';
import type { Comment } from '../../forges/forge.ts';
import { languageName } from '../../i18n/messages.ts';
import { linesWithin, untrustedDataNote } from '../../review/prompts.ts';
import type { ReviewSession } from '../../review/session.ts';
import type { Masker } from '../../secrets/masker.ts';
import { envelopeOf } from '../markers/marker.ts';

const MAX_COMMENT_LENGTH = 4000;
const MAX_COMMENTS = 12;

export function instructions(task: 'follow-up' | 'answer' | 'check-notes', { settings }: ReviewSession): PromptPart {
  const text = loadPrompt(task, { language: languageName(settings.language), untrustedData: untrustedDataNote() });
  return { role: 'system', text };
}

export function findingText(finding: Finding): string {
  const { path, side, startLine, endLine, severity, title, body, quote, suggestion, alsoAt, rule } = finding;
  const place = `${formatPath(path)}, ${side === 'old' ? 'removed ' : ''}lines ${startLine}-${endLine}`;
  const advice = suggestion === null ? [] : [`Suggested instead:\n${suggestion}`];
  const others = alsoAt.map((other) => `${formatPath(other.path)}:${other.startLine}`).join(', ');
  const elsewhere = others ? [`It is fixed only when these places are too: ${others}`] : [];
  return [
    `${severity}: ${title}\n${place}`,
    body,
    ...(rule?.ticketUrl ? [`Ticket ${rule.path} requires: ${rule.quote}`] : []),
    `The code when you raised it:\n${quote}`,
    ...advice,
    ...elsewhere,
  ].join('\n\n');
}

/** The latest comments, each in a wrapper of its own, so that nobody can write words for someone else. */
export function conversationText(
  comments: readonly Comment[],
  fresh: readonly Comment[],
  { masker }: ReviewSession,
): string {
  return comments
    .toSorted((a, b) => a.createdAt.getTime() - b.createdAt.getTime())
    .slice(-MAX_COMMENTS)
    .map((comment) => {
      const { text, isOurs } = commentText(comment.body, masker, MAX_COMMENT_LENGTH);
      const label = `${fresh.includes(comment) ? 'new' : 'earlier'} comment by ${isOurs ? 'you' : comment.author?.login}`;
      return asData(label, text);
    })
    .join('\n\n');
}

/** The hunks in the order given, until the tokens run out. */
export function hunksText(hunks: ReadonlyArray<{ path: string; hunk: Hunk }>, maxTokens: number): string {
  const lines = hunks.flatMap(({ path, hunk }) => {
    const shown = hunk.lines.filter(({ text }) => text !== LEFT_OUT_LINE);
    if (shown.every(({ kind }) => kind === 'context')) return [];
    const rows = shown.map((line) =>
      formatLine(line, line.kind === 'context' ? MAX_UNCHANGED_CHARACTERS : MAX_QUOTED_LINE),
    );
    return [`File ${formatPath(path)}`, ...rows];
  });
  return linesWithin(lines, maxTokens);
}

/** What a model may read of a comment: no marker, hidden part or secret. */
export function commentText(body: string, masker: Masker, length: number): { text: string; isOurs: boolean } {
  const ours = envelopeOf(body);
  return { text: shorten(masker.mask(ours?.text ?? visibleText(body)), length), isOurs: Boolean(ours) };
}
