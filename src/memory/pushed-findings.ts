import { bareFinding, type Report } from '../core/report.ts';
import { currentBranch } from '../git/local-change.ts';
import type { PushedCommits } from '../git/pushed-commits.ts';
import { storable } from '../pull-request/markers/fit.ts';
import type { ReviewSession } from '../review/session.ts';
import { BranchFolder } from './folder.ts';
import { secretHashes } from './recall.ts';
import { type StoredDismissal, shortIdOf, VERSION } from './record.ts';

/**
 * Keeps the findings of a push for `dismiss` to name, since another review need not find them again. They go to the
 * checked-out branch, whichever is pushed: that is where the user will type the command.
 */
export async function withDismissable(
  session: ReviewSession,
  { checkout, name }: PushedCommits,
  report: Report,
): Promise<Report> {
  const kept = report.findings.map(
    (finding): StoredDismissal => ({
      version: VERSION,
      finding: storable(bareFinding(finding)),
      secrets: secretHashes(session, finding),
      reason: null,
    }),
  );
  try {
    const folder = await BranchFolder.of(session.settings.cacheDir, checkout, await currentBranch(checkout));
    await folder.write('review', JSON.stringify(['push', name]), kept);
  } catch {
    // The findings stand without ids.
    session.signal.throwIfAborted();
    return report;
  }
  return { ...report, findings: report.findings.map((finding) => ({ ...finding, shortId: shortIdOf(finding.id) })) };
}
