import { settingsAt } from '../config/resolve.ts';
import type { FileView } from '../context/file-view.ts';
import type { Guideline } from '../context/rules/guidelines.ts';
import { originOf, ruleAround } from '../context/rules/rule-origin.ts';
import { overlaps } from '../core/change.ts';
import {
  type CitedRule,
  citesCompany,
  type DroppedFinding,
  type DropReason,
  type Finding,
  findingId,
  type Location,
} from '../core/finding.ts';
import { citationOf, isRequirement, type ReadTicket, wordsOf } from '../core/purpose.ts';
import { compareSeverity, isAtLeast } from '../core/severity.ts';
import { shorten } from '../core/text.ts';
import type { Model } from '../engines/models.ts';
import type { Masker } from '../secrets/masker.ts';
import { anchor, type FileViews } from './anchor.ts';
import type { Proposal } from './answers.ts';
import type { FinderResult } from './find.ts';
import { citedLine } from './find-quote.ts';
import { type RaisedPoint, repeatedPoint } from './raised.ts';
import { type FileSelection, skippedPaths } from './select-files.ts';
import type { ReviewSession } from './session.ts';
import { usableSuggestion } from './suggestion.ts';

/** A model's finding whose quote, rule and suggestion our code has checked. */
export interface Candidate {
  readonly finding: Finding;
  readonly finder: Model;
  readonly view: FileView;
  /** The file in which a suggestion is tried; null where the finding's lines can take none. */
  readonly editable: FileView | null;
  readonly trigger: string;
  /** False when an earlier run read these lines and let them pass. */
  readonly isNewCode: boolean;
  /** The thread in which a person has made the same point. */
  readonly threadId?: string;
  /** The ids of earlier notes with the same cause. */
  readonly replaces?: readonly string[];
}

export interface Filtered<Kept> {
  readonly kept: readonly Kept[];
  readonly dropped: readonly DroppedFinding[];
}

/** The confidence under which a model thinks a finding more likely false than true. */
export const REFUTED_BELOW = 50;
const MAX_TITLE_LENGTH = 200;
const MAX_BODY_LENGTH = 4000;

export function drop(finding: Finding, reason: DropReason, detail: string | null = null): DroppedFinding {
  return { ...finding, reason, detail };
}

/** Turns the finders' proposals into candidates. It merges exact repeats, and drops what needs no verifier to refute. */
export async function anchorProposals(
  session: ReviewSession,
  results: readonly FinderResult[],
  files: FileSelection,
  views: readonly FileView[],
  raised: readonly RaisedPoint[],
): Promise<Filtered<Candidate>> {
  const viewsOf = viewFinder(session, files, views);
  const kept = new Map<string, Candidate>();
  const dropped: DroppedFinding[] = [];
  for (const result of results) {
    for (const proposal of result.proposals) {
      const candidate = await toCandidate(session, proposal, result, viewsOf);
      if (!('finding' in candidate)) {
        dropped.push(candidate);
        continue;
      }
      const { finding, view } = candidate;
      const earlier = repeatedPoint(finding, raised, view.newLines);
      if (earlier) dropped.push(drop(finding, 'already-raised', earlier.id));
      else kept.set(finding.id, mergeRepeat(kept.get(finding.id), candidate));
    }
  }
  return { kept: [...kept.values()], dropped };
}

type ViewFinder = (claimedPath: string) => Promise<FileViews | null>;

/** The note that follows a path in a prompt's headings, which a model may copy with it. */
const HEADING_NOTE = / \((?:added|modified|deleted|renamed from|was)\b.*\)$/;

/** The paths that a model may mean by what it wrote, the likeliest first. */
export function spellingsOf(claimedPath: string): string[] {
  const bare = claimedPath.trim().replace(HEADING_NOTE, '');
  return [claimedPath, bare, bare.replaceAll('\\', '/').replace(/^(\.?|[ab])\//, '')];
}

/** Finds a file by its path as a model may write it. Skipped files are not found, so they get no comment. */
function viewFinder({ change, context }: ReviewSession, files: FileSelection, views: readonly FileView[]): ViewFinder {
  const skipped = skippedPaths(files.rest);
  const known = [...change.files, ...files.toRead].filter(({ path }) => !skipped.has(path));
  return async (claimedPath) => {
    const spellings = spellingsOf(claimedPath);
    const [file] = (['path', 'oldPath'] as const).flatMap((name) =>
      spellings.flatMap((spelling) => known.find((candidate) => candidate[name] === spelling) ?? []),
    );
    if (file === undefined) return null;
    const shown = views.find((view) => view.file.path === file.path) ?? null;
    return { shown, whole: await context.view(file) };
  };
}

async function toCandidate(
  session: ReviewSession,
  proposal: Proposal,
  { finder, answeredBy, tickets }: FinderResult,
  viewsOf: ViewFinder,
): Promise<Candidate | DroppedFinding> {
  const views = await viewsOf(proposal.path);
  const claimed = asClaimed(session, proposal, answeredBy);
  const place = views && anchor(proposal, views);
  if (!place) return drop(claimed, 'quote-not-found');

  const { takesSuggestion, isNewCode, ...location } = place;
  const { path } = views.whole.file;
  const rule = await citedBy(session, proposal, path);
  // A look-up may have shown a value to be a secret since the view was masked.
  const quote = session.masker.mask(location.quote);
  const isDefect = !tickets && rule?.ticketUrl !== undefined && ['other', 'guideline'].includes(claimed.category);
  const located = { ...claimed, ...location, quote, path, rule, category: isDefect ? 'bug' : claimed.category };
  const finding = joinPlaces({ ...located, id: findingId(located) }, await otherPlaces(proposal, viewsOf));
  const citesTicket = session.purpose.tickets.some(({ key }) => key === proposal.rule?.path);
  if ((finding.category === 'guideline' || citesTicket) && rule === null) return drop(finding, 'rule-not-found');
  if (!proposal.worthFixing) return drop(finding, 'not-worth-fixing');
  if (finding.confidence < Math.min(REFUTED_BELOW, settingsAt(session.settings, path).minConfidence))
    return drop(finding, 'low-confidence');

  const offered = takesSuggestion && proposal.suggestion ? session.masker.mask(proposal.suggestion) : null;
  const suggestion =
    offered && (await usableSuggestion({ ...location, quote: proposal.quote, suggestion: offered }, views.whole));
  const view = views.shown ?? views.whole;
  return {
    finding: { ...finding, suggestion },
    finder,
    view,
    editable: takesSuggestion ? views.whole : null,
    trigger: proposal.trigger,
    // A requirement may be new, or newly unmet, on lines that are not.
    isNewCode: isNewCode || isRequirement(finding),
  };
}

const MAX_OTHER_PLACES = 19;

/** The further places that a finder names. One whose quote is not there is left out. */
async function otherPlaces({ alsoAt }: Proposal, viewsOf: ViewFinder): Promise<Location[]> {
  const places = alsoAt.slice(0, MAX_OTHER_PLACES).map(async (other) => {
    const views = await viewsOf(other.path);
    const place = views && anchor(other, views);
    return place ? [{ ...place, path: views.whole.file.path }] : [];
  });
  return (await Promise.all(places)).flat();
}

/** A model's title and body, masked and cut to size. */
export function findingWords(
  { title, body }: Pick<Finding, 'title' | 'body'>,
  masker: Masker,
): Pick<Finding, 'title' | 'body'> {
  return {
    title: shorten(masker.mask(title).replace(/\s+/g, ' '), MAX_TITLE_LENGTH),
    body: shorten(masker.mask(body), MAX_BODY_LENGTH),
  };
}

function asClaimed({ masker }: ReviewSession, proposal: Proposal, source: string): Finding {
  const { severity, category, confidence } = proposal;
  const startLine = Math.max(1, Math.round(proposal.startLine));
  const { title, body } = findingWords(proposal, masker);
  const text = { path: masker.mask(proposal.path), quote: masker.mask(proposal.quote), title };
  return {
    id: findingId(text),
    ...text,
    side: proposal.side ?? 'new',
    startLine,
    endLine: Math.max(startLine, Math.round(proposal.endLine)),
    severity,
    category,
    body,
    confidence,
    suggestion: null,
    sources: [source],
    rule: null,
    alsoAt: [],
  };
}

/**
 * The candidate whose verdict holds for this one too: the same words on the same lines, and at least as serious. The
 * same words elsewhere in the file may be true where these are false.
 */
export function exactTwin({ finding }: Candidate, earlier: readonly Candidate[]): Candidate | undefined {
  return earlier.find(
    ({ finding: { id, side, startLine, severity } }) =>
      id === finding.id &&
      side === finding.side &&
      startLine === finding.startLine &&
      isAtLeast(severity, finding.severity),
  );
}

/** Makes one candidate of two with the same id. The more serious stands, and then the surer. */
function mergeRepeat(first: Candidate | undefined, repeat: Candidate): Candidate {
  if (first === undefined) return repeat;
  const order =
    compareSeverity(first.finding.severity, repeat.finding.severity) ||
    repeat.finding.confidence - first.finding.confidence;
  const [best, other] = order > 0 ? [repeat, first] : [first, repeat];
  const finding = joinFindings(best.finding, other.finding);
  return { ...best, finding, isNewCode: first.isNewCode || repeat.isNewCode };
}

/** Joins two findings with one cause into one, which names both sources and, if they differ, both places. */
export function joinFindings(kept: Finding, other: Finding): Finding {
  const sources = [...new Set([...kept.sources, ...other.sources])];
  // A requirement's place is only where its code would go, but its ticket is the reason to fix the defect.
  if (isRequirement(other))
    return { ...kept, sources, rule: kept.category === 'other' ? kept.rule : (kept.rule ?? other.rule) };
  // A defect outlasts its ticket, so it must not pass for a mere requirement.
  const category = isRequirement(kept) ? 'bug' : kept.category;
  const rule = kept.rule === null && citesCompany(other) ? other.rule : kept.rule;
  return { ...joinPlaces(kept, [other, ...other.alsoAt]), sources, category, rule };
}

function joinPlaces(finding: Finding, others: readonly Location[]): Finding {
  const places = [finding, ...finding.alsoAt];
  for (const { path, side, startLine, endLine } of others) {
    const isKnown = places.some((place) => place.path === path && overlaps(place, { startLine, endLine }));
    if (!isKnown) places.push({ path, side, startLine, endLine });
  }
  return { ...finding, alsoAt: places.slice(1) };
}

/**
 * Finds the quoted rule in a guideline that applies to the path. The company's are tried first, so that copying one of
 * its rules does not make it the repository's; then the file that the model named.
 */
function findCitedRule(
  claim: { readonly path: string; readonly quote: string },
  path: string,
  guidelines: readonly Guideline[],
): CitedRule | null {
  const rank = (guideline: Guideline): number =>
    2 * Number(guideline.owner === 'company') + Number(guideline.path === claim.path);
  const applicable = guidelines.filter((guideline) => guideline.appliesTo(path)).sort((a, b) => rank(b) - rank(a));
  for (const { path: file, owner, wholeText, isWholeFile } of applicable) {
    const line = citedLine(wholeText, claim.quote);
    if (line === null) continue;
    const origin = originOf(owner, ruleAround(wholeText, line));
    return { path: file, line: isWholeFile ? line : null, quote: claim.quote.trim(), origin };
  }
  return null;
}

/** The ticket that holds the quoted requirement, trying the one that the model named first. */
export function quotedTicket(tickets: readonly ReadTicket[], key: string, quote: string): ReadTicket | undefined {
  return tickets
    .toSorted((a, b) => Number(b.key === key) - Number(a.key === key))
    .find(({ title, text }) => citedLine(`${title}\n${text}`, quote) !== null || isWholeItem(text, quote));
}

/** Whether a text lists the quote as an item, which may be too short to count anywhere else. */
function isWholeItem(text: string, quote: string): boolean {
  const items = Array.from(
    text.matchAll(/^[ \t]*(?:[-*+#]|\d+[.)]) +(?:\[[ xX]\] +)?(\S.*)/gm),
    ([, item = '']) => item,
  );
  return items.some((item) => wordsOf(item) === wordsOf(quote));
}

/** The requirement or the rule that a proposal cites, if our code finds it. */
async function citedBy(
  { purpose, context }: ReviewSession,
  { rule }: Proposal,
  path: string,
): Promise<CitedRule | null> {
  if (!rule) return null;
  const ticket = quotedTicket(purpose.tickets, rule.path, rule.quote);
  const requirement = ticket ? citationOf(ticket, rule.quote.trim()) : null;
  if (ticket?.key === rule.path) return requirement;
  return findCitedRule(rule, path, await context.guidelines([path])) ?? requirement;
}
