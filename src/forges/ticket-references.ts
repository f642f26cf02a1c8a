import { groupBy } from '../core/collections.ts';
import type { TicketReference } from './forge.ts';
import { splitUrl } from './urls.ts';

/** A ticket as a text or a URL gives it, not yet checked. */
export interface NamedTicket {
  readonly project?: string | undefined;
  readonly number?: string | number | undefined;
}

/** How one forge's users name tickets. */
export interface TicketSyntax {
  /** The paths that mean the pull request's own project. */
  readonly ownPaths: readonly string[];
  /** The forge's roots. A URL below any other names no ticket. */
  readonly roots: readonly string[];
  /** What stands before a ticket's number. It may have the group `project`. */
  readonly prefix: RegExp;
  /** The whole path of a project that the prefix names, where that may be abbreviated. */
  expand?(project: string): string;
  /** Takes a URL's path segments below the root. */
  fromUrl(segments: readonly string[], url: URL): NamedTicket | null;
  readonly closingWords: RegExp;
  /** Whether one closing word covers a list, as in "Closes #1, #2 and #3". */
  readonly closesLists: boolean;
}

/** GitHub's syntax, which Gitea shares. */
export const OWNER_AND_REPOSITORY = {
  prefix: /(?<project>[\w.-]{1,100}\/[\w.-]{1,100})?#/,
  fromUrl: ([owner, repository, section, number]: readonly string[]): NamedTicket | null =>
    section === 'issues' ? { project: `${owner}/${repository}`, number } : null,
  closingWords: /close[sd]?|fix(?:e[sd])?|resolve[sd]?/,
  closesLists: false,
};

const WEB_ADDRESS = /(?<url>https?:\/\/[^\s<>()[\]"'*]+)/;
/** What a reference cannot follow: a word or path, the `&` of a character's code, or an escape. */
const BOUNDARY = /(?<![\w/&\\#])/;
const LIST_SEPARATOR = /^ *,? *(?:and +)?(?:issues? +)?$/i;
const CLOSING_REACH = 40;
const MAX_TEXT_LENGTH = 200_000;

/** The tickets that a text names, in order and each once. */
export function referencesIn(markdown: string, syntax: TicketSyntax): TicketReference[] {
  const text = proseOf(markdown.slice(0, MAX_TEXT_LENGTH));
  const short = `${BOUNDARY.source}(?:${syntax.prefix.source})(?<number>\\d+)(?!\\w|\\.\\d)`;
  const closing = new RegExp(`\\b(?:${syntax.closingWords.source}):? +(?:issues? +)?$`, 'i');
  const found: Array<TicketReference | null> = [];
  let [end, closes] = [0, false];
  for (const match of text.matchAll(new RegExp(`${WEB_ADDRESS.source}|${short}`, 'gi'))) {
    const { url, project, number } = match.groups ?? {};
    const address = url?.replace(/[.,;:!?]{1,9}$/, '');
    const before = text.slice(Math.max(end, match.index - CLOSING_REACH), match.index);
    closes = closing.test(before) || (closes && syntax.closesLists && LIST_SEPARATOR.test(before));
    end = match.index + (address ?? match[0]).length;
    const named = address
      ? ticketAt(address, syntax)
      : { project: project && (syntax.expand?.(project) ?? project), number };
    found.push(toReference(named, closes, syntax));
  }
  return distinctReferences(found);
}

/** The ticket at a URL of the forge. */
export function ticketAt(address: string, { roots, fromUrl }: TicketSyntax): NamedTicket | null {
  const url = URL.parse(address);
  const segments = url && roots.map((root) => splitUrl(url, root)?.segments).find(Boolean);
  return url && segments ? fromUrl(segments, url) : null;
}

/** Null unless the number and the project's path are safe to put into a request. */
export function toReference(
  named: NamedTicket | null,
  closes: boolean,
  { ownPaths }: Pick<TicketSyntax, 'ownPaths'>,
): TicketReference | null {
  const path = named?.project?.toLowerCase();
  const isSound = path?.split('/').every((name) => /^(?!\.+$)[\w.-]+$/.test(name)) ?? true;
  if (!isSound || !/^[1-9]\d{0,8}$/.test(String(named?.number))) return null;
  const project = path === undefined || ownPaths.some((own) => own.toLowerCase() === path) ? null : path;
  const number = Number(named?.number);
  return { key: `${project ?? ''}#${number}`, project, number, closes };
}

/** Each ticket once. It is closed if any of its references says so. */
export function distinctReferences(references: ReadonlyArray<TicketReference | null>): TicketReference[] {
  return groupBy(
    references.filter((reference) => reference !== null),
    ({ key }) => key,
  ).map((same) => ({ ...same[0], closes: same.some(({ closes }) => closes) }));
}

const NUMBERED_BRANCH = /(?:^|\/)(?:(?:issues?|gh|gl|ab|bug|task|ticket)[-_]?)?#?([1-9]\d{0,6})(?:$|[-_/])/i;
const VERSION_BRANCH =
  /^(?:releases?|stable|versions?|support|sprints?|dependabot|renovate)\/|(?:^|\/)\d+[-_](?:x|stable|lts)$/i;
/** Numbers in groups, as in `2026-05-01` and `16-4-stable`; a year and its quarter or month; six digits of a date. */
const DATE_BRANCH =
  /(?:^|\/)(?:\d+[-_/]\d\d?|20\d\d[-_/](?:[qh]\d|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)|(?:2\d[01]\d[0-3]\d|20\d\d[01]\d))(?![a-z\d])/i;

/** The ticket that a branch is named after, as `12-title`, `issue-12` and `feature/12-title` are. */
export function branchReference(branch: string): TicketReference | null {
  if (VERSION_BRANCH.test(branch) || DATE_BRANCH.test(branch)) return null;
  return toReference({ number: NUMBERED_BRANCH.exec(branch)?.[1] }, false, { ownPaths: [] });
}

const FENCE = /^[\s>]*(?:(?:[-*+]|\d+[.)]) +)?(`{3,}(?!.*`)|~{3,})/;
const LIST_ITEM = /^\s*(?:[-*+]|\d+[.)])\s/;
const INLINE_CODE = /(?<!`)(`{1,3})(?!`).{1,1000}?(?<!`)\1(?!`)|<(code|pre)>[\s\S]{0,1000}?<\/\2>/g;
const LINK =
  /\[[^[\]\n]{0,300}\]\(([^\s()]{1,500})[^()\n]{0,300}\)|<a href="([^"]{1,500})"[^<>]{0,300}>[^<]{0,300}|<(https?:[^\s<>]{1,500})>/g;

/**
 * A text without its code, and with each link reduced to its address: a label such as `#12` names whatever the link
 * leads to. The Markdown parser is not used, since its time grows with the square of the markup.
 */
function proseOf(markdown: string): string {
  let fence: string | null = null;
  let mayStartCode = true;
  let isInList = false;
  const lines = markdown.split(/\r?\n/).filter((line) => {
    const marks = FENCE.exec(line)?.[1];
    if (fence !== null || marks) {
      if (fence === null) fence = marks ?? null;
      else if (marks?.startsWith(fence)) fence = null;
      return false;
    }
    if (mayStartCode && !isInList && /^(?: {4}|\t)/.test(line)) return false;
    mayStartCode = line.trim() === '';
    isInList = LIST_ITEM.test(line) || (isInList && !/^\S/.test(line));
    return true;
  });
  return lines.join('\n').replace(INLINE_CODE, '`').replace(LINK, '$1$2$3 ');
}
