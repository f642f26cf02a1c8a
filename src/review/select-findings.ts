import type { Settings } from '../config/settings.ts';
import { overlaps } from '../core/change.ts';
import type { DroppedFinding, Finding } from '../core/finding.ts';
import type { ReportedFinding } from '../core/report.ts';
import { isAtLeast } from '../core/severity.ts';
import { drop, type Sifted } from './candidates.ts';
import { compareFindings } from './merge.ts';

export interface Contender {
  readonly finding: Finding;
  /** False when an earlier run read these lines and let them pass. */
  readonly isNewCode: boolean;
  /** The thread in which a person has made the same point. */
  readonly threadId?: string;
}

/** Ranks the findings and says which get no comment. All that reach `minSeverity` are open, with a comment or not. */
export function selectFindings(contenders: readonly Contender[], settings: Settings): Sifted<ReportedFinding> {
  const kept: ReportedFinding[] = [];
  const dropped: DroppedFinding[] = [];
  let room = settings.maxComments;
  for (const { finding, isNewCode, threadId } of contenders.toSorted((a, b) => compareFindings(a.finding, b.finding))) {
    if (!isAtLeast(finding.severity, settings.minSeverity)) {
      dropped.push(drop(finding, 'below-severity'));
      continue;
    }
    const suggestion = kept.some((other) => suggestionsCollide(finding, other)) ? null : finding.suggestion;
    const open = { ...finding, suggestion, status: 'new' } as const;
    if (threadId !== undefined) kept.push({ ...open, unposted: 'already-raised', threadId });
    else if (!isNewCode && !isAtLeast(finding.severity, 'major')) kept.push({ ...open, unposted: 'reviewed-before' });
    else kept.push(room-- > 0 ? open : { ...open, unposted: 'over-limit' });
  }
  return { kept, dropped };
}

function suggestionsCollide(a: Finding, b: Finding): boolean {
  return a.suggestion !== null && b.suggestion !== null && a.path === b.path && overlaps(a, b);
}
