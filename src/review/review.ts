import type { Hit } from '../checks/check.ts';
import { runChecks } from '../checks/run-checks.ts';
import { importSarif } from '../checks/sarif-import.ts';
import type { Settings } from '../config/settings.ts';
import type { FileView } from '../context/file-view.ts';
import type { DroppedFinding, Finding } from '../core/finding.ts';
import {
  distinctNotices,
  type Estimate,
  emptyReport,
  type FileReport,
  type Notice,
  type Report,
} from '../core/report.ts';
import { runEnding } from '../i18n/reasons.ts';
import { anchorProposals } from './candidates.ts';
import { estimateFindCost, type FinderResult, find } from './find.ts';
import { merge, rank } from './merge.ts';
import { fileOutcome, type ModelWork, opinionsOf, outcomeOf } from './outcome.ts';
import { isHitRaised, pointsForModels, type ReviewHistory } from './raised.ts';
import { type FileSelection, selectFiles } from './select-files.ts';
import type { ReviewSession } from './session.ts';
import { verify } from './verify.ts';

const FIRST_REVIEW: ReviewHistory = { increment: null, raised: [], summary: '' };

/** Reviews a change, locally or for a pull request. A model's failure shows in the outcome and is never thrown. */
export async function reviewChange(session: ReviewSession, history = FIRST_REVIEW): Promise<Report> {
  const files = await selectFiles(session, history.increment);
  const checked = await check(session, files, history);
  const views = await gatherContext(session, files);
  if (session.preview) return preview(session, files, await estimateFindCost(session, history, views));

  const raised = pointsForModels(session, files, history, checked.findings);
  const results = await find(session, { ...history, raised }, views);
  const anchored = await anchorProposals(session, results, files, views, raised);
  const judgements = await verify(session, anchored.kept, raised);
  const merged = merge(anchored.kept, judgements, session.settings);
  const ranked = rank(checked.findings, merged.kept, history, session.settings);

  const work: ModelWork = { results, unverified: merged.unverified };
  const opinions = opinionsOf(results);
  const notices = [...checked.notices, ...finderNotices(results, anchored.dropped, session.settings)];
  return {
    ...baseReport(
      session,
      [...files.toRead.map(({ path }) => fileOutcome(session, path, work)), ...files.rest],
      notices,
    ),
    ...outcomeOf(session, files, work, ranked.kept.length),
    summary: session.masker.mask(opinions.find(({ summary }) => summary)?.summary ?? history.summary),
    findings: ranked.kept,
    usage: { ...session.gateway.usage(), roundsInARow: mostRounds(results) + mostRounds([...judgements.values()]) },
    dropped: [...ranked.dropped, ...anchored.dropped, ...merged.dropped],
    opinions: opinions.map((opinion) => ({ ...opinion, summary: session.masker.mask(opinion.summary) })),
  };
}

/** The rounds of the slowest of calls that need not wait for each other, however they happened to queue. */
function mostRounds(calls: ReadonlyArray<{ readonly rounds: number }>): number {
  return Math.max(0, ...calls.map(({ rounds }) => rounds));
}

/** Runs our own checks and imports linters' reports. They come first, so that models can be told not to repeat them. */
async function check(
  session: ReviewSession,
  files: FileSelection,
  history: ReviewHistory,
): Promise<{ findings: Finding[]; notices: Notice[] }> {
  const { settings, masker, context, finders, change } = session;
  const isRaised = (hit: Hit): boolean => isHitRaised(hit, history, masker);
  const parsesCleanly = finders.length > 0 ? context.parsesCleanly : undefined;
  const [checks, imported] = await Promise.all([
    runChecks(files.toCheck, settings, masker, session, parsesCleanly, isRaised),
    // A linter may have more to say of a file that no push has touched.
    importSarif(change.files, session, isRaised),
  ]);
  return { findings: [...checks.findings, ...imported.findings], notices: [...checks.notices, ...imported.notices] };
}

/** Decodes and masks the files that models will read, and searches once for the code related to them all. */
async function gatherContext({ context, finders, progress }: ReviewSession, files: FileSelection): Promise<FileView[]> {
  if (finders.length === 0 || files.toRead.length === 0) return [];
  progress({ kind: 'step', text: 'Gathering context' });
  const views = await Promise.all(files.toRead.map((file) => context.view(file)));
  await context.prepare(views);
  return views;
}

function preview(session: ReviewSession, files: FileSelection, estimate: Estimate): Report {
  const unread = files.toRead.map(({ path }): FileReport => ({ path, status: 'skipped', reason: 'preview' }));
  const ending = runEnding('skipped', [{ code: 'preview' }], session.settings.language);
  return { ...baseReport(session, [...unread, ...files.rest], []), ...ending, estimate };
}

function finderNotices(
  results: readonly FinderResult[],
  unanchored: readonly DroppedFinding[],
  { minConfidence }: Settings,
): Notice[] {
  // A model that cannot copy lines loses all that it finds, and that must not look like clean code.
  const unplaced = unanchored
    .filter(({ reason, confidence }) => reason === 'quote-not-found' && confidence >= minConfidence)
    .flatMap(({ sources }) => sources);
  return [
    ...results.flatMap(({ notices }) => notices),
    ...unplaced.map((detail): Notice => ({ kind: 'unplaced-findings', detail })),
  ];
}

function baseReport(session: ReviewSession, files: readonly FileReport[], notices: readonly Notice[]): Report {
  const { change, context, gateway, settings } = session;
  return {
    ...emptyReport('skipped', settings.language),
    base: change.base,
    head: change.head,
    files: files.toSorted((a, b) => (a.path < b.path ? -1 : 1)),
    usage: gateway.usage(),
    minConfidence: settings.minConfidence,
    notices: distinctNotices([...session.notices, ...notices, ...context.notices(), ...gateway.notices()]),
  };
}
