import { posix } from 'node:path';
import { groupBy } from '../core/collections.ts';
import { type Guide, type GuideGroup, isSetApart } from '../core/guide.ts';
import { citationOf, isSameRequirement, type Requirement, type TicketReport } from '../core/purpose.ts';
import type { Report } from '../core/report.ts';
import { type Messages, messagesFor } from '../i18n/messages.ts';
import { inARow, listSome, requirementState, unmetFirst } from './digest.ts';
import { folded, link, type MarkdownTarget, oneLine, paragraphs } from './markdown.ts';
import { codeSpan } from './safe-code.ts';

// The parts of the summary that are for the person who reviews: failed checks, requirements and the guide.

const REQUIREMENT_ICONS = { met: '✅', 'not-met': '❌', 'not-checkable': '❔', 'left-for-later': '➖' } as const;
const MAX_QUOTE_LENGTH = 200;
/** Of a ticket with more requirements, those that are met are folded. */
const MAX_UNFOLDED = 8;
/** The files that a group's line names. All are in a folded part below. */
const NAMES_A_LINE = 5;

export function failedChecksSection({ failedChecks = [] }: Report, words: Messages): string {
  const checks = failedChecks.map(({ name, description, url }) =>
    [link(codeSpan(name), url), description && `(${oneLine(description)})`].filter(Boolean).join(' '),
  );
  return checks.length > 0 ? `❌ **${words.failedChecks}:** ${checks.join(words.comma)}` : '';
}

/** Each ticket with its requirements. An unmet one links to its thread, and a met one to its code. */
export function requirementsSection(
  report: Report,
  target: MarkdownTarget,
  threadUrls: ReadonlyMap<string, string> | undefined,
): string {
  const words = messagesFor(target.language);
  const line = (ticket: TicketReport, requirement: Requirement): string => {
    const { quote, note, path } = requirement;
    const state = requirementState(requirement);
    const finding = report.findings.find(({ rule }) => isSameRequirement(rule, citationOf(ticket, quote)));
    const url = (finding && threadUrls?.get(finding.id)) ?? (path === null ? null : target.fileUrl(path, null, 'head'));
    // A finding's title, just above, has said what is missing.
    const facts = inARow(oneLine(quote, MAX_QUOTE_LENGTH), finding ? '' : oneLine(note));
    return `- ${REQUIREMENT_ICONS[state]} **${link(words.requirement[state], url)}**: ${facts}`;
  };
  const tickets = report.tickets?.filter(({ requirements }) => requirements.length > 0) ?? [];
  const lists = tickets.flatMap((ticket) => {
    const name = link(codeSpan(ticket.key), ticket.url);
    const title = oneLine(ticket.title, MAX_QUOTE_LENGTH);
    const list = (some: readonly Requirement[]): string => some.map((each) => line(ticket, each)).join('\n');
    const all = unmetFirst(ticket.requirements);
    const met = target.html && all.length > MAX_UNFOLDED ? all.filter(({ status }) => status === 'met') : [];
    return [
      tickets.length === 1 ? `### ${words.requirementsOf(name)}: ${title}` : `${name}: ${title}`,
      list(all.filter((each) => !met.includes(each))),
      met.length > 0 && folded(`${REQUIREMENT_ICONS.met} ${words.requirement.met} (${met.length})`, list(met), target),
    ];
  });
  return paragraphs([tickets.length > 1 && `### ${words.requirements}`, ...lists]);
}

/** The decisions and the order of reading. `maxPaths` is the most files that are named for one group. */
export function guideSection(guide: Guide | undefined, target: MarkdownTarget, maxPaths: number): string {
  if (!guide) return '';
  const words = messagesFor(target.language);
  const decisions = guide.decisions.map(({ text, path }) => `- ${inARow(oneLine(text), codeSpan(path))}`);
  const wholePaths = ({ paths }: GuideGroup): string => listSome(paths, maxPaths, codeSpan, words);
  const nameOf = shortNames(guide.groups.flatMap(({ paths }) => paths));
  const names = ({ paths }: GuideGroup): string =>
    listSome(
      paths,
      Math.min(maxPaths, paths.length > NAMES_A_LINE + 1 ? NAMES_A_LINE : paths.length),
      (path) => codeSpan(nameOf(path)),
      words,
    );
  const line = (group: GuideGroup): string => {
    const heading = [`**${oneLine(group.title)}**`, oneLine(group.summary)].filter(Boolean).join(': ');
    return inARow(heading, target.html ? names(group) : wholePaths(group));
  };

  const toRead = guide.groups.filter((group) => !isSetApart(group));
  const setApart = guide.groups.filter(isSetApart);
  const isAbbreviated = target.html && guide.groups.some((group) => names(group) !== wholePaths(group));
  const all = guide.groups.map((group) => `- **${oneLine(group.title)}**: ${wholePaths(group)}`).join('\n');
  return paragraphs([
    decisions.length > 0 && `### ${words.guide.decisions}\n\n${decisions.join('\n')}`,
    `### ${words.guide.order}`,
    guide.outdated && `_${words.guide.outdated}_`,
    toRead.map((group, index) => `${index + 1}. ${line(group)}`).join('\n'),
    setApart.length > 0 && `${words.guide.setApart}:\n\n${setApart.map((group) => `- ${line(group)}`).join('\n')}`,
    isAbbreviated && folded(words.guide.allFiles, all, target),
  ]);
}

/** Names each file by as much of the end of its path as tells it from the others. */
function shortNames(paths: readonly string[]): (path: string) => string {
  const namesakes = new Map(
    groupBy(paths, (path) => posix.basename(path)).map((same) => [posix.basename(same[0]), same]),
  );
  return (path) => {
    const others = namesakes.get(posix.basename(path))?.filter((other) => other !== path) ?? [];
    const endings = path.split('/').map((_, index, parts) => parts.slice(-1 - index).join('/'));
    return (
      endings.find((ending) => ending !== '' && !others.some((other) => `/${other}`.endsWith(`/${ending}`))) ?? path
    );
  };
}
