import { settingsAt } from '../config/resolve.ts';
import type { Settings } from '../config/settings.ts';
import type { OwnedLesson } from '../context/rules/named-documents.ts';
import { overlaps } from '../core/change.ts';
import { groupBy } from '../core/collections.ts';
import { citesCompany, type DroppedFinding, type Finding } from '../core/finding.ts';
import type { ReportedFinding } from '../core/report.ts';
import { compareSeverity, isAtLeast, type Severity } from '../core/severity.ts';
import type { ModelError } from '../engines/engine.ts';
import type { Verdict } from './answers.ts';
import { type Candidate, drop, type Filtered, joinFindings, REFUTED_BELOW } from './candidates.ts';
import type { ModelWork } from './outcome.ts';
import type { ReviewHistory } from './raised.ts';
import type { Judgement, Reference } from './verify.ts';

type Judgements = ReadonlyMap<Candidate, Judgement>;

/** Applies the verdicts, and makes one finding of each group with one cause. */
export function merge(
  candidates: readonly Candidate[],
  judgements: Judgements,
  settings: Settings,
): Filtered<Candidate> & Pick<ModelWork, 'unverified'> {
  const kept: Candidate[] = [];
  const dropped: DroppedFinding[] = [];
  const unverified = new Map<string, ModelError>();
  for (const group of groupByCause(candidates, judgements)) {
    const all = group
      .map((candidate) => ({
        candidate,
        finding: applyVerdict(candidate.finding, judgements.get(candidate), settings),
      }))
      .sort(
        (a, b) =>
          Number('reason' in a.finding) - Number('reason' in b.finding) || compareFindings(a.finding, b.finding),
      );
    const judged = all.filter(({ candidate, finding }) => {
      const judgement = judgements.get(candidate);
      if (!judgement || !('error' in judgement) || all.some((twin) => standsFor(twin.finding, finding))) return true;
      if (!dropped.some(({ id }) => id === finding.id)) dropped.push(drop(finding, 'unverified'));
      unverified.set(finding.path, judgement.error);
      return false;
    });
    const [best, ...rest] = judged;
    if (best === undefined) continue;
    const isRepeat = ({ id }: Finding): boolean => id === best.finding.id;
    // The same words may be false at another place, which is then no place of the defect.
    const others = rest.filter(({ finding }) => !(isRepeat(finding) && isRefuted(finding)));
    const twins = new Map(others.flatMap(({ finding }) => (isRepeat(finding) ? [] : [[finding.id, finding]])));
    dropped.push(...[...twins.values()].map((finding) => drop(finding, 'duplicate', best.finding.id)));

    // Only what the survivor's equals repeat covers it: a refuted twin must not take it down.
    const references = judged
      .filter(({ finding }) => 'reason' in finding === 'reason' in best.finding)
      .flatMap(({ candidate }) => duplicateOf(candidate, judgements) ?? []);
    const cover = references.find((reference) => covers(reference, best.finding));
    if (cover?.kind === 'raised') dropped.push(drop(best.finding, 'already-raised', cover.point.id));
    else if (cover?.kind === 'lesson') dropped.push(dropForLesson(best.finding, others, cover.lesson));
    else if ('reason' in best.finding) dropped.push(best.finding);
    else {
      const finding = others.reduce((joined: Finding, other) => joinFindings(joined, other.finding), best.finding);
      const [threadId] = references.flatMap((reference) =>
        reference.kind === 'raised' && reference.point.by === 'person' ? reference.point.id : [],
      );
      const replaces = references.flatMap((it) => (it.kind === 'raised' && it.point.isNote ? it.point.id : []));
      const isNewCode = group.some((candidate) => candidate.isNewCode);
      kept.push({ ...best.candidate, finding, isNewCode, threadId, replaces });
    }
  }
  return { kept, dropped, unverified };
}

/** Drops a finding that a lesson covers. A company's rule that only its twin cites goes with it, and must still show. */
function dropForLesson(
  finding: Finding,
  twins: ReadonlyArray<Pick<Candidate, 'finding'>>,
  lesson: OwnedLesson,
): DroppedFinding {
  const standing = twins.map((twin) => twin.finding).filter((twin) => !isRefuted(twin));
  const { rule } = [finding, ...standing].find(citesCompany) ?? finding;
  return { ...drop({ ...finding, rule }, 'lesson', lesson.text), lessonOwner: lesson.owner };
}

/** Whether a twin makes up for a finding that got no verdict. One that fell, or is less serious, would hide it. */
function standsFor(twin: Finding | DroppedFinding, finding: Finding): boolean {
  return !('reason' in twin) && isAtLeast(twin.severity, finding.severity);
}

function isRefuted(finding: Finding | DroppedFinding): boolean {
  return 'reason' in finding && finding.reason === 'refuted';
}

/** Orders findings: the most serious first, then the surest, then one with a fix. */
export function compareFindings(a: Finding, b: Finding): number {
  return (
    compareSeverity(a.severity, b.severity) ||
    b.confidence - a.confidence ||
    Number(b.suggestion !== null) - Number(a.suggestion !== null)
  );
}

function applyVerdict(
  finding: Finding,
  judgement: Judgement | undefined,
  settings: Settings,
): Finding | DroppedFinding {
  if (judgement && 'error' in judgement) return drop({ ...finding, suggestion: null }, 'unverified');
  const verdict = judgement?.verdict;
  const judged: Finding = judgement
    ? {
        ...finding,
        ...judgement.corrected,
        confidence: judgement.verdict.confidence,
        severity: severityBy(judgement.verdict, finding),
      }
    : asUnchecked(finding);
  const why = verdict?.reasoning || null;
  const { minConfidence } = settingsAt(settings, finding.path);
  // A false claim keeps the severity that it was made with, by which a later run knows it again.
  if (judged.confidence < Math.min(REFUTED_BELOW, minConfidence))
    return drop({ ...judged, severity: finding.severity }, 'refuted', why);
  if (verdict?.worthFixing === false) return drop(judged, 'not-worth-fixing', why);
  return judged.confidence < minConfidence ? drop(judged, 'low-confidence', why) : judged;
}

/** What must be fixed is at least `minor`, and so gets a thread. What need not be is `info`, however it was rated. */
function severityBy({ mustFix, severity }: Verdict, finding: Finding): Severity {
  const rated = severity ?? finding.severity;
  if (mustFix === false) return 'info';
  return mustFix && rated === 'info' ? 'minor' : rated;
}

function asUnchecked(finding: Finding): Finding {
  const { suggestion } = finding;
  return suggestion === null ? finding : { ...finding, suggestion: null, uncheckedSuggestion: suggestion };
}

function duplicateOf(candidate: Candidate, judgements: Judgements): Reference | null {
  const judgement = judgements.get(candidate);
  return judgement && 'verdict' in judgement ? judgement.duplicateOf : null;
}

/**
 * Whether an earlier finding or a lesson stands in for this one. A person's remark never does, since it is in no
 * report. A lesson holds only for its own paths.
 */
function covers(reference: Reference, finding: Finding): boolean {
  if (reference.kind === 'lesson') return reference.lesson.appliesTo(finding.path);
  if (reference.kind === 'candidate') return false;
  const { by, isNote, severity = finding.severity } = reference.point;
  return by === 'linter' || isNote ? isAtLeast(severity, finding.severity) : by === 'us';
}

/** Groups candidates by id and by `duplicateOf`. Two may each name the other, so it never picks the one to keep. */
function groupByCause(candidates: readonly Candidate[], judgements: Judgements): Candidate[][] {
  const byId = groupBy(candidates, ({ finding }) => finding.id);
  const groups = new Map(byId.map((own): [string, Candidate[]] => [own[0].finding.id, own]));
  for (const candidate of candidates) {
    const reference = duplicateOf(candidate, judgements);
    if (reference?.kind !== 'candidate') continue;
    const members = new Set([
      ...(groups.get(candidate.finding.id) ?? []),
      ...(groups.get(reference.candidate.finding.id) ?? []),
    ]);
    const joined = candidates.filter((member) => members.has(member));
    for (const member of joined) groups.set(member.finding.id, joined);
  }
  return [...new Set(groups.values())];
}

/** Ranks the findings and says which get no comment. All that reach `minSeverity` are open, with a comment or not. */
export function rank(
  checked: readonly Finding[],
  verified: readonly Candidate[],
  { increment }: ReviewHistory,
  settings: Settings,
): Filtered<ReportedFinding> {
  const all: Array<Pick<Candidate, 'finding' | 'isNewCode' | 'threadId' | 'replaces'>> = [
    ...checked.map((finding) => ({ finding, isNewCode: true })),
    ...verified,
  ];
  const kept: ReportedFinding[] = [];
  const dropped: DroppedFinding[] = [];
  let room = settings.maxComments;
  for (const { finding, isNewCode, threadId, replaces } of all.sort((a, b) => compareFindings(a.finding, b.finding))) {
    if (!isAtLeast(finding.severity, settingsAt(settings, finding.path).minSeverity)) {
      dropped.push(drop(finding, 'below-severity'));
      continue;
    }
    const suggestion = kept.some((other) => suggestionsCollide(finding, other)) ? null : finding.suggestion;
    const open = { ...finding, suggestion, status: 'new', ...(replaces?.length ? { replaces } : {}) } as const;
    if (threadId !== undefined) kept.push({ ...open, unposted: 'already-raised', threadId });
    else if (increment && !isNewCode && !isAtLeast(finding.severity, 'major'))
      kept.push({ ...open, unposted: 'reviewed-before' });
    else kept.push(room-- > 0 ? open : { ...open, unposted: 'over-limit' });
  }
  return { kept, dropped };
}

function suggestionsCollide(a: Finding, b: Finding): boolean {
  return a.suggestion !== null && b.suggestion !== null && a.path === b.path && overlaps(a, b);
}
