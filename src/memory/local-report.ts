import { type Finding, isNote, isOpen } from '../core/finding.ts';
import { isRequirement } from '../core/purpose.ts';
import type { MemoryReport, Report, ReportedFinding, SettledFinding } from '../core/report.ts';
import { isOutsidePath } from '../core/snapshot.ts';
import { reportFromLedger } from '../pull-request/ledger.ts';
import { compareFindings } from '../review/merge.ts';
import { withFailures } from '../review/outcome.ts';
import type { ContinuedReview } from './continue-review.ts';
import { shortIdOf } from './record.ts';

/** The report of a local run. `memory` is null where nothing is kept, so that there is nothing to dismiss by an id. */
export function localReport(
  continued: ContinuedReview,
  memory: Pick<MemoryReport, 'isContinued' | 'afresh'> | null,
): Report {
  const { session, review, updates, ledger, recalled } = continued;
  const { settings, source } = session;
  const failures = updates.flatMap(({ failure }) => failure ?? []);
  const ending = withFailures({ ...review, reasons: review.reasons ?? [] }, [failures], settings.language);
  const { tickets: _, ...report } = reportFromLedger({ ...review, ...ending }, ledger);
  const isShown = (finding: Finding): boolean =>
    [finding, ...finding.alsoAt].some(({ path }) => !isOutsidePath(source, path));
  const named = ({ id }: { readonly id: string }): { shortId?: string } => (memory ? { shortId: shortIdOf(id) } : {});

  const wereOpen = new Set(recalled.findings.flatMap(({ entry }) => (isOpen(entry.state) ? entry.finding.id : [])));
  const isChanged = ({ path }: Finding): boolean => session.change.files.some((file) => file.path === path);
  // A file that has left the change may only be stashed or unstaged, with its defect.
  const closed = (report.settled ?? [])
    .filter(({ state }) => state !== 'wont-fix')
    .map(
      (it): SettledFinding =>
        it.state !== 'fixed' || isChanged(it) || isRequirement(it) ? it : { ...it, state: 'outdated' },
    );
  const isInChange = (finding: SettledFinding): boolean => finding.state !== 'outdated' && isChanged(finding);
  const findings = withinLimit(report.findings.filter(isShown), settings.maxComments);
  const isAllLeftOut = report.outcome === 'skipped' && report.reasons?.[0]?.code === 'all-left-out';
  return {
    ...report,
    ...(isAllLeftOut && findings.length > 0 && { outcome: 'checks-only' }),
    findings: findings.map((finding) => ({ ...finding, ...named(finding) })),
    dropped: report.dropped.filter(isShown).map((it) => (isNote(it) ? { ...it, ...named(it) } : it)),
    settled: [
      ...closed.filter((it) => wereOpen.has(it.id) || isInChange(it)).map((it) => ({ ...it, ...named(it) })),
      ...dismissed(continued, report),
    ].filter(isShown),
    ...(memory && {
      memory: {
        ...memory,
        settledNow: closed.map(({ id }) => id).filter((id) => wereOpen.has(id)),
        openElsewhere: report.findings.length - findings.length,
      },
    }),
  };
}

/** A terminal shows every run's findings anew, so `maxComments` counts the remembered ones too. */
function withinLimit(findings: readonly ReportedFinding[], maxComments: number): ReportedFinding[] {
  return findings
    .toSorted(compareFindings)
    .map(({ unposted: _, ...finding }, index) =>
      index < maxComments ? finding : { ...finding, unposted: 'over-limit' },
    );
}

/** The dismissed findings and notes in the files of today's change. */
function dismissed({ session, notes, recalled }: ContinuedReview, { settled = [] }: Report): SettledFinding[] {
  const paths = new Set(session.change.files.map(({ path }) => path));
  return [
    ...settled.filter(({ state, path }) => state === 'wont-fix' && paths.has(path)),
    ...(notes?.kept ?? []).flatMap(({ finding, state }) => (state === 'declined' ? finding : [])),
  ].map((finding) => {
    const { finding: original = finding, reason } = recalled.dismissals.get(finding.id) ?? {};
    return {
      ...finding,
      state: 'wont-fix',
      shortId: shortIdOf(original.id),
      ...(reason && { dismissedBecause: reason }),
    };
  });
}
