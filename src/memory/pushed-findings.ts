import { bareFinding, distinctNotices, type Report, type ReportedFinding } from '../core/report.ts';
import { compareSeverity } from '../core/severity.ts';
import { currentBranch } from '../git/local-change.ts';
import type { LocalPatch } from '../git/local-patch.ts';
import type { PushedCommits } from '../git/pushed-commits.ts';
import { storable } from '../pull-request/markers/fit.ts';
import type { ReviewSession } from '../review/session.ts';
import { findBuriedSecrets } from './buried-secrets.ts';
import { BranchFolder } from './folder.ts';
import { secretHashes } from './recall.ts';
import { parseDismissals, type StoredDismissal, shortIdOf, VERSION } from './record.ts';

/**
 * Adds the secrets of a push's earlier commits to its report, and keeps all findings for `dismiss` to name, since another
 * review need not find them again. They go to the checked-out branch, where the user will type that command.
 */
export async function pushReport(
  session: ReviewSession,
  patch: LocalPatch,
  pushed: PushedCommits,
  reviewed: Report,
): Promise<Report> {
  const { checkout, name, head } = pushed;
  const { cacheDir } = session.settings;
  const folders = await BranchFolder.at(cacheDir, checkout, name, head);
  const dismissals = parseDismissals((await Promise.all(folders.map((it) => it.readAll('dismissal')))).flat());
  const dismissed = dismissals.flatMap(({ secrets = [] }) => secrets);
  const buried = await findBuriedSecrets(session, patch, pushed, dismissed);
  const added = buried.found.map(({ finding }): ReportedFinding => ({ ...finding, status: 'new' }));
  const findings = [...reviewed.findings, ...added].sort((a, b) => compareSeverity(a.severity, b.severity));
  const report: Report = {
    ...reviewed,
    // Commits that undo each other leave no change to review.
    ...(reviewed.outcome === 'skipped' && added.length > 0 && { outcome: 'checks-only' }),
    findings,
    notices: distinctNotices([...reviewed.notices, ...buried.notices]),
  };
  if (findings.length === 0) return report;

  const kept = [
    ...reviewed.findings.map((it) => ({ finding: bareFinding(it), secrets: secretHashes(session, it) })),
    ...buried.found,
  ].map((it): StoredDismissal => ({ version: VERSION, ...it, finding: storable(it.finding), reason: null }));
  try {
    const folder = await BranchFolder.of(cacheDir, checkout, await currentBranch(checkout));
    await folder.write('review', JSON.stringify(['push', name]), kept);
  } catch {
    // The findings stand without ids.
    session.signal.throwIfAborted();
    return report;
  }
  return { ...report, findings: findings.map((finding) => ({ ...finding, shortId: shortIdOf(finding.id) })) };
}
