import { OPERATOR_INSTRUCTIONS } from '../context/rules/rules-files.ts';
import { type CitedRule, type Finding, isInRepository } from '../core/finding.ts';
import { shorten } from '../core/text.ts';
import { type Messages, messagesFor } from '../i18n/messages.ts';
import {
  categoryName,
  confidenceFact,
  lineRange,
  listSome,
  ruleLabel,
  rulePlace,
  SEPARATOR,
  SEVERITY_ICONS,
  shownFix,
} from './digest.ts';
import { fitWithin, link, type MarkdownTarget, oneLine, paragraphs, placeLink, smallPrint } from './markdown.ts';
import { codeFence, codeSpan } from './safe-code.ts';
import { sanitiseMarkdown } from './sanitise.ts';
import { suggestionDiff } from './suggestion-diff.ts';

const MAX_OTHER_PLACES = 10;
const MAX_RULE_LENGTH = 600;
/** How much of the explanation is kept in preference to the fix, when a comment must be shortened. */
const ESSENTIAL_BODY_LENGTH = 800;

/** The comment that opens a thread. With no `suggestionFence`, the suggestion is shown as a diff. */
export function renderFindingComment(finding: Finding, target: MarkdownTarget, suggestionFence: string | null): string {
  const words = messagesFor(target.language);
  const lines = words.lines(lineRange(finding, '–'), finding.endLine > finding.startLine);
  const place = finding.side === 'old' ? words.removed(lines) : lines;
  return renderFinding(finding, target, suggestionFence, { above: null, below: place });
}

/** A finding that is not posted on its code, so it names the file. */
export function renderDetachedFinding(finding: Finding, target: MarkdownTarget): string {
  const place = placeLink(finding, target, messagesFor(target.language));
  return renderFinding(finding, target, null, { above: place, below: null });
}

function renderFinding(
  finding: Finding,
  target: MarkdownTarget,
  suggestionFence: string | null,
  place: { above: string | null; below: string | null },
): string {
  const words = messagesFor(target.language);
  const title = `${SEVERITY_ICONS[finding.severity]} **${words.severity[finding.severity]}: ${oneLine(finding.title)}**`;
  const sources = finding.sources.map(codeSpan).join(words.comma);
  const facts = [categoryName(finding, words), place.below, sources, confidenceFact(finding, words)];
  return fitWithin(
    target.maxLength,
    { places: MAX_OTHER_PLACES, body: finding.body.length, fix: 1, rule: 1, facts: 1 },
    [
      ['places', 0],
      ['body', ESSENTIAL_BODY_LENGTH],
      ['fix', 0],
      ['rule', 0],
      ['body', 0],
      ['facts', 0],
    ],
    (limits, shortened) =>
      paragraphs([
        [title, place.above].filter(Boolean).join(SEPARATOR),
        limits.body > 0 && sanitiseMarkdown(shorten(finding.body, limits.body)).trimEnd(),
        limits.rule > 0 && finding.rule && citedRule(finding.rule, finding.title, target, words),
        otherPlaces(finding, limits.places, target, words),
        limits.fix > 0 && suggestedFix(finding, suggestionFence, words),
        shortened && `_${words.shortened}_`,
        limits.facts > 0 && smallPrint(facts.filter(Boolean).join(SEPARATOR), target),
      ]),
  );
}

/** A pattern's message is its finding's title, and is not said twice. */
function citedRule(rule: CitedRule, title: string, target: MarkdownTarget, words: Messages): string {
  const quote = rule.quote !== title && `> ${oneLine(rule.quote, MAX_RULE_LENGTH)}`;
  return paragraphs([`${ruleLabel(rule, words)}: ${ruleLink(rule, target)}`, quote]);
}

/** Only the repository's own files are linked in it: a file there may have the name of a company's or a shared one. */
export function ruleLink(rule: CitedRule, target: MarkdownTarget): string {
  const { path, line, ticketUrl, origin } = rule;
  const isOwn = origin ? isInRepository(origin) : path !== OPERATOR_INSTRUCTIONS;
  return link(codeSpan(rulePlace(rule)), ticketUrl ?? (isOwn ? target.fileUrl(path, line, 'rules') : null));
}

function otherPlaces({ alsoAt }: Finding, limit: number, target: MarkdownTarget, words: Messages): string | null {
  if (alsoAt.length === 0 || limit === 0) return null;
  return `${words.sameCause}: ${listSome(alsoAt, limit, (place) => placeLink(place, target, words), words)}`;
}

function suggestedFix(finding: Finding, fence: string | null, words: Messages): string | null {
  const fix = shownFix(finding, words);
  if (fix === null) return null;
  const { quote, suggestion, side } = finding;
  const oneClick = fence !== null && suggestion !== null && side === 'new' ? codeFence(fence, suggestion) : '';
  // The sanitiser takes the label off a fence whose code cannot be posted unchanged.
  if (/^`+suggestion/.test(oneClick)) return oneClick;
  const diff = suggestionDiff(quote, fix.code).map(({ sign, text }) => sign + text);
  return `${fix.label}:\n\n${codeFence('diff', diff.join('\n'))}`;
}
