import type { FileView } from '../context/file-view.ts';
import type { Guideline } from '../context/rules/guidelines.ts';
import { overlaps } from '../core/change.ts';
import { type CitedRule, type DroppedFinding, type DropReason, type Finding, findingId } from '../core/finding.ts';
import { shorten, splitLines } from '../core/text.ts';
import type { Model } from '../engines/models.ts';
import { anchor, type FileViews } from './anchor.ts';
import type { Proposal } from './answers.ts';
import type { FinderResult } from './find.ts';
import { findQuote } from './find-quote.ts';
import { type RaisedPoint, repeatedPoint } from './raised.ts';
import { type FileSelection, skippedPaths } from './select-files.ts';
import type { ReviewSession } from './session.ts';
import { usableSuggestion } from './suggestion.ts';

/** A model's finding whose quote, rule and suggestion our code has checked. */
export interface Candidate {
  readonly finding: Finding;
  readonly finder: Model;
  readonly view: FileView;
  readonly trigger: string;
  /** False when an earlier run read these lines and let them pass. */
  readonly isNewCode: boolean;
  /** The thread in which a person has made the same point. */
  readonly threadId?: string;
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
      const candidate = await toCandidate(session, proposal, result, await viewsOf(proposal.path));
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

/** The note that follows a path in a prompt's headings, which a model may copy with it. */
const HEADING_NOTE = / \((?:added|modified|deleted|renamed from|was)\b.*\)$/;

/** Finds a file by its path as a model may write it. Skipped files are not found, so they get no comment. */
function viewFinder(
  { change, context }: ReviewSession,
  files: FileSelection,
  views: readonly FileView[],
): (claimedPath: string) => Promise<FileViews | null> {
  const skipped = skippedPaths(files.rest);
  const known = [...change.files, ...files.toRead].filter(({ path }) => !skipped.has(path));
  return async (claimedPath) => {
    const bare = claimedPath.trim().replace(HEADING_NOTE, '');
    const spellings = [claimedPath, bare, bare.replaceAll('\\', '/').replace(/^(\.?|[ab])\//, '')];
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
  { finder, answeredBy }: FinderResult,
  views: FileViews | null,
): Promise<Candidate | DroppedFinding> {
  const claimed = asClaimed(session, proposal, answeredBy);
  const place = views && anchor(proposal, views);
  if (!place) return drop(claimed, 'quote-not-found');

  const { takesSuggestion, isNewCode, ...location } = place;
  const { path } = views.whole.file;
  const rule = proposal.rule ? findCitedRule(proposal.rule, path, await session.context.guidelines([path])) : null;
  // A look-up may have shown a value to be a secret since the view was masked.
  const located = { ...claimed, ...location, quote: session.masker.mask(location.quote), path, rule };
  const finding = { ...located, id: findingId(located) };
  if (finding.category === 'guideline' && rule === null) return drop(finding, 'rule-not-found');
  if (!proposal.worthFixing) return drop(finding, 'not-worth-fixing');
  if (finding.confidence < Math.min(REFUTED_BELOW, session.settings.minConfidence))
    return drop(finding, 'low-confidence');

  const offered = takesSuggestion && proposal.suggestion ? session.masker.mask(proposal.suggestion) : null;
  const suggestion =
    offered && (await usableSuggestion({ ...location, quote: proposal.quote, suggestion: offered }, views.whole));
  const view = views.shown ?? views.whole;
  return { finding: { ...finding, suggestion }, finder, view, trigger: proposal.trigger, isNewCode };
}

function asClaimed({ masker }: ReviewSession, proposal: Proposal, source: string): Finding {
  const { severity, category, confidence } = proposal;
  const startLine = Math.max(1, Math.round(proposal.startLine));
  const text = {
    path: masker.mask(proposal.path),
    quote: masker.mask(proposal.quote),
    title: shorten(masker.mask(proposal.title).replace(/\s+/g, ' '), MAX_TITLE_LENGTH),
  };
  return {
    id: findingId(text),
    ...text,
    side: proposal.side ?? 'new',
    startLine,
    endLine: Math.max(startLine, Math.round(proposal.endLine)),
    severity,
    category,
    body: shorten(masker.mask(proposal.body), MAX_BODY_LENGTH),
    confidence,
    suggestion: null,
    sources: [source],
    rule: null,
    alsoAt: [],
  };
}

function mergeRepeat(first: Candidate | undefined, repeat: Candidate): Candidate {
  if (first === undefined) return repeat;
  const [surer, other] = repeat.finding.confidence > first.finding.confidence ? [repeat, first] : [first, repeat];
  const finding = joinFindings(surer.finding, other.finding);
  return { ...surer, finding, isNewCode: first.isNewCode || repeat.isNewCode };
}

/** Joins two findings with one cause into one, which names both sources and, if they differ, both places. */
export function joinFindings(kept: Finding, other: Finding): Finding {
  const places = [kept, ...kept.alsoAt];
  for (const { path, side, startLine, endLine } of [other, ...other.alsoAt]) {
    const isKnown = places.some((place) => place.path === path && overlaps(place, { startLine, endLine }));
    if (!isKnown) places.push({ path, side, startLine, endLine });
  }
  return { ...kept, sources: [...new Set([...kept.sources, ...other.sources])], alsoAt: places.slice(1) };
}

/** The shortest rule that can be cited: a word or two can be found in any file. */
const MIN_RULE_BYTES = 10;

/** Finds the quoted rule in a guideline that applies to the path, trying the file that the model named first. */
function findCitedRule(
  claim: { readonly path: string; readonly quote: string },
  path: string,
  guidelines: readonly Guideline[],
): CitedRule | null {
  const quote = claim.quote.trim();
  if (Buffer.byteLength(quote) < MIN_RULE_BYTES) return null;
  const applicable = guidelines
    .filter((guideline) => guideline.appliesTo(path))
    .sort((a, b) => Number(b.path === claim.path) - Number(a.path === claim.path));
  for (const guideline of applicable) {
    const lines = new Map(splitLines(guideline.wholeText).map((text, index) => [index + 1, withoutEmphasis(text)]));
    const match = findQuote(lines, withoutEmphasis(quote), '+').find((found) => found.isExact);
    if (match) return { path: guideline.path, line: guideline.isWholeFile ? match.startLine : null, quote };
  }
  return null;
}

/** Strips Markdown, which models leave out when they quote a rule. */
function withoutEmphasis(text: string): string {
  return text.replace(/[*`]|^\s*(?:>|-\s)/gm, '');
}
