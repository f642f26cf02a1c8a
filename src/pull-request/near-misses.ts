import type { ChangedFile } from '../core/change.ts';
import { comparable, type DroppedFinding, type Finding, isWaived } from '../core/finding.ts';
import { shorten } from '../core/text.ts';
import type { FollowedSession } from './earlier-work.ts';
import { patchDigest } from './markers/checkpoint.ts';
import { shortened } from './markers/fit.ts';
import { isKeptReason, type KeptVerdict } from './markers/payloads.ts';
import { asSeen, relocate, UNKNOWN_CHANGES } from './threads/relocate.ts';

// Candidates that did not pass: near misses, which the summary lists, and rejected ones, which are not judged twice.

const VERDICT_LENGTH = 400;
const MAX_VERDICTS = 40;

interface CarriedVerdict extends KeptVerdict {
  /** The patch of its file is the one that was judged, so the candidate is not judged again. */
  readonly isCurrent: boolean;
}

export function asDropped({ finding, reason, waivedBy }: KeptVerdict): DroppedFinding {
  if (waivedBy) return { ...finding, reason: 'lesson', detail: waivedBy.lesson, lessonOwner: waivedBy.owner };
  return { ...finding, reason, detail: null };
}

/** A company's rule that a lesson set aside counts as one, so that the next push does not take it off the summary. */
function isNearMiss({ reason, finding, waivedBy }: KeptVerdict): boolean {
  if (waivedBy) return true;
  return (reason === 'low-confidence' && finding.severity !== 'info') || reason === 'below-severity';
}

/**
 * Moves the stored verdicts to today's lines. A near miss stays until its own lines are edited; the others, until their
 * file's patch changes.
 */
export async function carryVerdicts(
  session: FollowedSession,
  verdicts: readonly KeptVerdict[],
  pushed: readonly ChangedFile[],
): Promise<CarriedVerdict[]> {
  const files = new Map(session.change.files.map((file) => [file.path, file]));
  const carried: CarriedVerdict[] = [];
  for (const verdict of verdicts.filter(({ reason }) => reason !== 'unverified')) {
    const { finding } = verdict;
    const file =
      files.get(finding.path) ?? files.get(pushed.find(({ oldPath }) => oldPath === finding.path)?.path ?? '');
    if (!file) continue;
    const isCurrent = patchDigest(file) === verdict.digest;
    const seen = await relocate(session, finding, { location: { ...finding, path: file.path } }, UNKNOWN_CHANGES);
    if (isCurrent || (isNearMiss(verdict) && !seen.edited))
      carried.push({ ...verdict, finding: asSeen(finding, seen), isCurrent });
  }
  return carried;
}

/** The carried verdicts on candidates that this run has not judged anew. */
export function notJudgedAnew(
  carried: readonly CarriedVerdict[],
  open: readonly Finding[],
  dropped: readonly DroppedFinding[],
): CarriedVerdict[] {
  const judged = [...open, ...dropped.filter((it) => isKeptReason(it.reason) || isWaived(it))];
  const isSame = (a: Finding, b: Finding): boolean =>
    a.id === b.id ||
    (a.path === b.path &&
      a.startLine === b.startLine &&
      a.category === b.category &&
      comparable(a.quote) === comparable(b.quote));
  return carried.filter(({ finding }) => !judged.some((other) => isSame(finding, other)));
}

/** The verdicts to store, near misses first, since a long list is cut from its end. */
export function verdictsToKeep(
  dropped: readonly DroppedFinding[],
  carried: readonly CarriedVerdict[],
  files: readonly ChangedFile[],
): KeptVerdict[] {
  const fresh = dropped.flatMap((each): KeptVerdict[] => {
    const { reason, detail, lessonOwner: owner, ...finding } = each;
    const file = files.find(({ path }) => path === finding.path);
    if (!file || !(isKeptReason(reason) || isWaived(each))) return [];
    const judged = { finding: shortened(finding, VERDICT_LENGTH), digest: patchDigest(file) };
    if (isKeptReason(reason)) return [{ ...judged, reason }];
    const waivedBy = { lesson: shorten(detail ?? '', VERDICT_LENGTH), owner };
    return [{ ...judged, reason: 'not-worth-fixing', waivedBy }];
  });
  return [...fresh, ...carried.map(({ isCurrent: _, ...verdict }) => verdict)]
    .sort((a, b) => Number(isNearMiss(b)) - Number(isNearMiss(a)) || b.finding.confidence - a.finding.confidence)
    .slice(0, MAX_VERDICTS);
}
