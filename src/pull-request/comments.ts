import type { Finding } from '../core/finding.ts';
import { shorten } from '../core/text.ts';
import type { Forge } from '../forges/forge.ts';
import { renderFindingComment } from '../report/finding-comment.ts';
import { link, type MarkdownTarget, oneLine, paragraphs } from '../report/markdown.ts';
import { sanitiseMarkdown } from '../report/sanitise.ts';
import type { Masker } from '../secrets/masker.ts';
import { marker, withMarker } from './markers/marker.ts';
import type { Commits, Payload } from './markers/payloads.ts';
import type { PullRequestState } from './state.ts';
import type { Reply } from './threads/judge.ts';

/** What writing any comment takes. */
export interface Desk {
  readonly forge: Forge;
  readonly masker: Masker;
  readonly situation: PullRequestState;
}

/** For a banner, and a link that an adapter adds. */
const SPARE_LENGTH = 1000;
const MAX_REPLY_LENGTH = 6000;

export function targetFor({ forge, situation }: Desk, at: Partial<Commits>, markerLine: string): MarkdownTarget {
  const { html, maxCommentLength } = situation.access.capabilities;
  const commits = { base: at.base, head: at.head, rules: situation.rulesCommit };
  return {
    language: situation.settings.language,
    html,
    maxLength: maxCommentLength - markerLine.length - SPARE_LENGTH,
    fileUrl(path, line, side): string | null {
      const commit = commits[side];
      return commit ? forge.fileUrl(commit, path, line) : null;
    },
  };
}

export function findingComment(
  desk: Desk,
  finding: Finding,
  payload: Payload<'finding'>,
  fence: string | null,
): string {
  const markerLine = marker('finding', payload);
  // A click must never write a placeholder into the code.
  const isClean = desk.masker.mask(finding.suggestion ?? '') === finding.suggestion;
  const text = renderFindingComment(finding, targetFor(desk, payload.at, markerLine), isClean ? fence : null);
  return withMarker(desk.masker.redactMarkdown(text), markerLine);
}

/** `subject` says what the reply is to, where its place does not. */
export function replyComment(
  { masker }: Desk,
  verdict: Reply,
  payload: Payload<'reply'>,
  subject: { readonly label: string; readonly url: string | null } | null,
): string {
  const reply = sanitiseMarkdown(shorten(masker.mask(verdict.text), MAX_REPLY_LENGTH)).trimEnd();
  const heading = subject && `> ${link(oneLine(subject.label), subject.url)}`;
  return withMarker(masker.redactMarkdown(paragraphs([heading, reply, verdict.closing])), marker('reply', payload));
}
