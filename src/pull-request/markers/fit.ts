import { isDeepStrictEqual } from 'node:util';
import { type Finding, withoutSuggestions } from '../../core/finding.ts';
import { shorten } from '../../core/text.ts';
import { mergeLedgers } from './history.ts';
import { marker } from './marker.ts';
import type { HeldFinding, Ledger, Payload } from './payloads.ts';

export const MAX_SUMMARY_MARKER_LENGTH = 8000;
/** This limit leaves most of the shortest comment that a forge allows to the text. */
const MAX_FINDING_MARKER_LENGTH = 10_000;
const MAX_LEDGER_MARKER_LENGTH = 24_000;
/** The ledger's part of the summary marker; the rest is for digests and verdicts. */
const LEDGER_SHARE = 4000;
const MAX_OVERVIEW_LENGTH = 1200;
const MAX_PLACES = 20;
/** The lengths to try for the text of a spare copy, from whole to just enough to follow the finding. */
const COPY_LENGTHS = [Number.POSITIVE_INFINITY, 400, 120];
const SPILLED_COPY_LENGTH = 400;

const EMPTY_LEDGER: Ledger = { findings: [], notes: [], passed: [] };

/** Shortens a finding's texts. The first lines of its quote are enough to find it again, but not to apply a fix. */
export function shortened(finding: Finding, length: number): Finding {
  const isWhole = finding.quote.length <= length;
  const lastBreak = finding.quote.lastIndexOf('\n', length);
  const keepsFix = isWhole && (finding.suggestion ?? finding.uncheckedSuggestion ?? '').length <= length;
  return {
    ...(keepsFix ? finding : withoutSuggestions(finding)),
    title: shorten(finding.title, length),
    body: shorten(finding.body, length),
    quote: isWhole ? finding.quote : finding.quote.slice(0, lastBreak > 0 ? lastBreak : length),
    rule: finding.rule && { ...finding.rule, quote: shorten(finding.rule.quote, length) },
    alsoAt: finding.alsoAt.slice(0, MAX_PLACES),
  };
}

/** As much of a finding as a marker has room for, which is all of any ordinary one. */
export function storable(finding: Finding): Finding {
  const at = { base: '', head: '' };
  for (let length = 16_000; ; length /= 2) {
    const short = shortened(finding, length);
    const size = marker('ledger', { ...EMPTY_LEDGER, findings: [{ finding: short, at, retry: false }] }).length;
    if (size <= MAX_FINDING_MARKER_LENGTH || length <= 250) return short;
  }
}

/**
 * Brings a summary's state under its limit. Findings and their annotations are never dropped: they spill into comments of
 * their own. Verdicts and digests are, which costs only a second look at the code. `copies` are of open findings that
 * have a thread, for when its comment is deleted or damaged.
 */
export function fitSummary(
  whole: Payload<'summary'>,
  spilled: Ledger,
  copies: readonly HeldFinding[] = [],
): { readonly payload: Payload<'summary'>; readonly spills: readonly Ledger[] } {
  const own = without(whole.ledger, spilled);
  const spilledIds = new Set(spilled.findings.map(({ finding }) => finding.id));
  const withCopies = (length: number): Ledger => {
    const spare = copies.filter(({ finding }) => !spilledIds.has(finding.id));
    return {
      ...own,
      findings: [...own.findings, ...spare.map((it) => ({ ...it, finding: shortened(it.finding, length) }))],
    };
  };
  let payload = { ...whole, overview: shorten(whole.overview, MAX_OVERVIEW_LENGTH), spilledFindings: spilledIds.size };
  const fits = (ledger = payload.ledger): boolean =>
    marker('summary', { ...payload, ledger }).length <= MAX_SUMMARY_MARKER_LENGTH;

  const inSummary = COPY_LENGTHS.map(withCopies).find((it) => fits(it) || marker('ledger', it).length <= LEDGER_SHARE);
  const spills = inSummary ? [] : inPieces(withCopies(SPILLED_COPY_LENGTH));
  const spilledFindings = mergeLedgers([spilled, ...spills]).findings.length;
  payload = { ...payload, ledger: inSummary ?? EMPTY_LEDGER, spilledFindings };
  while (!fits() && payload.verdicts.length > 0) payload = { ...payload, verdicts: mostOf(payload.verdicts) };
  while (!fits() && payload.reviewed?.digests.length) {
    payload = { ...payload, reviewed: { ...payload.reviewed, digests: mostOf(payload.reviewed.digests) } };
  }
  if (!fits()) payload = { ...payload, overview: '' };
  return { payload, spills };
}

function mostOf<T>(items: readonly T[]): T[] {
  return items.slice(0, Math.floor(items.length * 0.8));
}

function without(ledger: Ledger, stored: Ledger): Ledger {
  const missing = <T>(entries: readonly T[], from: readonly T[]): T[] =>
    entries.filter((entry) => !from.some((other) => isDeepStrictEqual(entry, other)));
  return {
    findings: missing(ledger.findings, stored.findings),
    notes: missing(ledger.notes, stored.notes),
    passed: missing(ledger.passed, stored.passed),
  };
}

function inPieces(ledger: Ledger): Ledger[] {
  const entries = [
    ...ledger.findings.map((held) => ({ ...EMPTY_LEDGER, findings: [held] })),
    ...ledger.notes.map((annotation) => ({ ...EMPTY_LEDGER, notes: [annotation] })),
    ...ledger.passed.map((id) => ({ ...EMPTY_LEDGER, passed: [id] })),
  ];
  if (entries.length === 1 || marker('ledger', ledger).length <= MAX_LEDGER_MARKER_LENGTH) return [ledger];
  const middle = Math.ceil(entries.length / 2);
  return [entries.slice(0, middle), entries.slice(middle)].flatMap((half) => inPieces(mergeLedgers(half)));
}
