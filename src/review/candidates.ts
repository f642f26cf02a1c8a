import type { FileView } from '../context/file-view.ts';
import type { Guideline } from '../context/rules/guidelines.ts';
import { overlaps } from '../core/change.ts';
import {
  type CitedRule,
  comparable,
  type DroppedFinding,
  type DropReason,
  type Finding,
  findingId,
} from '../core/finding.ts';
import { isAtLeast } from '../core/severity.ts';
import { shorten, splitLines } from '../core/text.ts';
import type { Model } from '../engines/models.ts';
import { anchor, type FileViews } from './anchor.ts';
import type { Proposal } from './answers.ts';
import type { FinderResult } from './find.ts';
import { findQuote } from './find-quote.ts';
import type { RaisedPoint, ReviewSession } from './session.ts';
import { usableSuggestion } from './suggestion.ts';

/** A model's finding whose quote, rule and suggestion our code has checked. */
export interface Candidate {
  readonly finding: Finding;
  readonly finder: Model;
  readonly view: FileView;
  readonly trigger: string;
  readonly isNewCode: boolean;
  /** The thread in which a person has made the same point. */
  readonly threadId?: string;
}

export interface Filtered<Kept> {
  readonly kept: readonly Kept[];
  readonly dropped: readonly DroppedFinding[];
}

/** Under this a model thinks its finding more likely false than true. */
export const REFUTED_BELOW = 50;
const MAX_TITLE_LENGTH = 200;
const MAX_BODY_LENGTH = 4000;

export function drop(finding: Finding, reason: DropReason, detail: string | null = null): DroppedFinding {
  return { ...finding, reason, detail };
}

/** Anchors every proposal, merges exact repeats and drops what needs no second opinion to be dropped. */
export async function toCandidates(
  session: ReviewSession,
  readings: readonly FinderResult[],
  viewsOf: (claimedPath: string) => Promise<FileViews | null>,
  raised: readonly RaisedPoint[],
): Promise<Filtered<Candidate>> {
  const kept = new Map<string, Candidate>();
  const dropped: DroppedFinding[] = [];
  for (const reading of readings) {
    for (const proposal of reading.proposals) {
      const result = await toCandidate(session, proposal, reading, await viewsOf(proposal.path));
      if (!('finding' in result)) {
        dropped.push(result);
        continue;
      }
      const earlier = alreadyRaised(result.finding, raised, result.view.newLines);
      if (earlier) dropped.push(drop(result.finding, 'already-raised', earlier.id));
      else kept.set(result.finding.id, mergeRepeat(kept.get(result.finding.id), result));
    }
  }
  return { kept: [...kept.values()], dropped };
}

/**
 * Knows a finding again by its code and its kind, so that neither new words nor a shifted line hide it. `lines` tells
 * a shifted line from a twin: the same code a second time, while the first is still where it was.
 */
function alreadyRaised(
  finding: Finding,
  raised: readonly RaisedPoint[],
  lines: readonly string[] | null,
): RaisedPoint | undefined {
  const code = comparable(finding.quote);
  return raised.find((point) => {
    const { id, by, state, location, quote, category, severity = finding.severity, alsoAt = [] } = point;
    if (by !== 'us' || state === 'fixed' || location?.path !== finding.path) return false;
    const isSameClaim = id === finding.id || (category === finding.category && comparable(quote ?? '') === code);
    // A worse defect on the line of an earlier finding may be another one, which is for the verifier to say.
    const isTurnedDown = point.isRejected || (id === finding.id && state === 'dismissed');
    if (!isSameClaim || !(isTurnedDown || isAtLeast(severity, finding.severity))) return false;
    const atOldPlace = lines?.slice(location.startLine - 1, location.endLine).join('') ?? '';
    const isAtKnownPlace = [location, ...alsoAt].some(
      (place) => place.path === finding.path && overlaps(place, finding),
    );
    return isAtKnownPlace || comparable(atOldPlace) !== code;
  });
}

async function toCandidate(
  session: ReviewSession,
  proposal: Proposal,
  reading: FinderResult,
  views: FileViews | null,
): Promise<Candidate | DroppedFinding> {
  const claimed = asClaimed(session, proposal, reading.answeredBy);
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
  return { finding: { ...finding, suggestion }, finder: reading.finder, view, trigger: proposal.trigger, isNewCode };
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

/** One comment for two findings with one cause: it names both sources and, if they differ, both places. */
export function joinFindings(kept: Finding, other: Finding): Finding {
  const places = [kept, ...kept.alsoAt];
  for (const { path, side, startLine, endLine } of [other, ...other.alsoAt]) {
    const isKnown = places.some((place) => place.path === path && overlaps(place, { startLine, endLine }));
    if (!isKnown) places.push({ path, side, startLine, endLine });
  }
  return { ...kept, sources: [...new Set([...kept.sources, ...other.sources])], alsoAt: places.slice(1) };
}

/** A word or two can be found in any file, and states no rule. */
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
    const lines = new Map(splitLines(guideline.text).map((text, index) => [index + 1, withoutEmphasis(text)]));
    const match = findQuote(lines, withoutEmphasis(quote), '+').find((found) => found.isExact);
    if (match) return { path: guideline.path, line: guideline.isWholeFile ? match.startLine : null, quote };
  }
  return null;
}

/** Models quote a rule's words and leave out its Markdown. */
function withoutEmphasis(text: string): string {
  return text.replace(/[*`]|^\s*(?:>|-\s)/gm, '');
}
