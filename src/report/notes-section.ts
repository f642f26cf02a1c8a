import type { Finding } from '../core/finding.ts';
import { type Messages, messagesFor } from '../i18n/messages.ts';
import { lineRange, listSome, notesByFile, ruleLabel, SEPARATOR } from './digest.ts';
import { ruleLink } from './finding-comment.ts';
import { folded, link, type MarkdownTarget, oneLine, paragraphs, placeLink } from './markdown.ts';
import { codeSpan, paragraphCodeSpan } from './safe-code.ts';

/** What a pull request knows of its notes beyond the report. */
export interface NotesState {
  /** How many the summary's marker had no room for. */
  readonly notKept: number;
  /** Links to the commits that the notes' lines were last found in, which a failed run leaves behind the head. */
  readonly fileUrl: MarkdownTarget['fileUrl'];
}

const MAX_OTHER_PLACES = 3;
const MAX_FIX_LENGTH = 100;

/** The summary's part for notes: the first `limit` of them, grouped by file, and how many that leaves out. */
export function notesSection(
  notes: readonly Finding[],
  limit: number,
  summaryTarget: MarkdownTarget,
  state: NotesState | null,
): string {
  const { notKept = 0, fileUrl = summaryTarget.fileUrl } = state ?? {};
  if (notes.length + notKept === 0) return '';
  const target = { ...summaryTarget, fileUrl };
  const words = messagesFor(target.language);
  const shown = notes.slice(0, limit);
  const files = notesByFile(shown).map((own) =>
    paragraphs([codeSpan(own[0].path), own.map((note) => `- ${noteLine(note, target, words)}`).join('\n')]),
  );
  const body = paragraphs([
    shown.length > 0 && [words.notes.about, ...(state ? [words.notes.howToDecline] : [])].join(' '),
    ...files,
    shown.length < notes.length && words.notes.notShown(notes.length - shown.length),
    notKept > 0 && words.notes.notKept(notKept),
  ]);
  return folded(`${words.notes.heading} (${notes.length + notKept})`, body, target);
}

/** A note's line. The title stands alone, so only what it cannot say is added: a short fix, the rule, other places. */
function noteLine(note: Finding, target: MarkdownTarget, words: Messages): string {
  const { path, side, startLine, endLine, rule, alsoAt } = note;
  const url = target.fileUrl(path, startLine, side === 'old' ? 'base' : 'head');
  const lines = link(words.lines(lineRange(note, '–'), endLine > startLine), url);
  const fix = oneLineFix(note);
  const others = listSome(alsoAt, MAX_OTHER_PLACES, (place) => placeLink(place, target, words), words);
  return [
    `${side === 'old' ? words.removed(lines) : lines}: ${oneLine(note.title)}${fix && ` → ${paragraphCodeSpan(fix)}`}`,
    rule && `${rule.origin ? `${ruleLabel(rule, words)}: ` : ''}${ruleLink(rule, target)}`,
    others && words.notes.alsoAt(others),
  ]
    .filter(Boolean)
    .join(SEPARATOR);
}

/** The verified suggestion, if it puts one short line in the place of another; else empty. */
function oneLineFix({ suggestion, startLine, endLine }: Finding): string {
  const fix = suggestion?.trim() ?? '';
  return startLine === endLine && !fix.includes('\n') && fix.length <= MAX_FIX_LENGTH ? fix : '';
}
