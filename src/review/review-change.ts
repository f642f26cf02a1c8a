import type { FileView } from '../context/file-view.ts';
import { distinctNotices, emptyReport, type FileReport, NO_CHANGES, type Notice, type Report } from '../core/report.ts';
import { estimateFinding } from './find.ts';
import { fileOutcome, opinions, runOutcome, withUnreadable } from './outcome.ts';
import { type ModelReview, readWithModels } from './read-with-models.ts';
import { type FileSelection, selectFiles } from './select-files.ts';
import { selectFindings } from './select-findings.ts';
import type { ReviewHistory, ReviewSession } from './session.ts';
import { findWithoutModels } from './without-models.ts';

const FIRST_REVIEW: ReviewHistory = { increment: null, raised: [], summary: '' };

/** Change in, findings out. A model that lets us down shows in the outcome; it does not throw. */
export async function reviewChange(session: ReviewSession, earlier: ReviewHistory | null): Promise<Report> {
  const history = earlier ?? FIRST_REVIEW;
  const files = await selectFiles(session, history.increment);
  const certain = await findWithoutModels(session, files, history);
  const views = await viewsForModels(session, files);
  if (session.preview) return preview(session, history, files, views);

  const models = await readWithModels(session, history, files, views, certain.findings);
  const selected = selectFindings(
    [
      ...certain.findings.map((finding) => ({ finding, isNewCode: true })),
      ...models.kept.map((candidate) => ({ ...candidate, isNewCode: candidate.isNewCode || !history.increment })),
    ],
    session.settings,
  );

  const byModel = opinions(models.readings);
  const hasModel = session.gateway.finders.length > 0;
  const read = files.toRead.map(({ path }): FileReport => {
    return hasModel ? fileOutcome(path, models) : { path, status: 'skipped', reason: 'no-model' };
  });
  const ending = whyNoModelRead(session, files, selected.kept.length) ?? runOutcome(models);
  return {
    ...reportOf(session, [...read, ...files.rest], [...certain.notices, ...modelNotices(session, models)]),
    ...withUnreadable(ending, files.rest, session.settings.language),
    summary: session.masker.mask(byModel.find((opinion) => opinion.summary)?.summary ?? history.summary),
    findings: selected.kept,
    dropped: [...selected.dropped, ...models.dropped],
    opinions: byModel.map((opinion) => ({ ...opinion, summary: session.masker.mask(opinion.summary) })),
  };
}

function modelNotices({ settings }: ReviewSession, { readings, dropped }: ModelReview): Notice[] {
  // A model that cannot copy lines loses all that it finds, and that must not look like clean code.
  const unplaced = dropped
    .filter(({ reason, confidence }) => reason === 'quote-not-found' && confidence >= settings.minConfidence)
    .flatMap(({ sources }) => sources);
  return [
    ...readings.flatMap(({ notices }) => notices),
    ...[...new Set(unplaced)].map((detail): Notice => ({ kind: 'unplaced-findings', detail })),
  ];
}

async function viewsForModels({ context, gateway, scope }: ReviewSession, files: FileSelection): Promise<FileView[]> {
  if (gateway.finders.length === 0 || files.toRead.length === 0) return [];
  scope.progress({ kind: 'step', text: 'Gathering context' });
  const views = await Promise.all(files.toRead.map((file) => context.view(file)));
  await context.prepare(views);
  return views;
}

async function preview(
  session: ReviewSession,
  history: ReviewHistory,
  files: FileSelection,
  views: readonly FileView[],
): Promise<Report> {
  const estimate = await estimateFinding(session, history, views);
  const unread = files.toRead.map(({ path }): FileReport => ({ path, status: 'skipped', reason: 'preview' }));
  return { ...reportOf(session, [...unread, ...files.rest], []), reason: 'A preview calls no model', estimate };
}

function whyNoModelRead(
  { source, gateway }: ReviewSession,
  files: FileSelection,
  findingCount: number,
): Pick<Report, 'outcome' | 'reason'> | null {
  if (source.change.files.length + files.toRead.length === 0) return { outcome: 'skipped', reason: NO_CHANGES };
  if (gateway.finders.length === 0) return { outcome: 'checks-only', reason: 'No model read the change' };
  const isAllLeftOut = files.toRead.length === 0 && files.rest.every(({ status }) => status === 'skipped');
  if (!isAllLeftOut) return null;
  return { outcome: findingCount > 0 ? 'checks-only' : 'skipped', reason: 'No changed file is one that a model reads' };
}

function reportOf(session: ReviewSession, files: readonly FileReport[], notices: readonly Notice[]): Report {
  const { source, context, gateway, settings } = session;
  return {
    ...emptyReport('skipped', null, settings.language),
    base: source.change.base,
    head: source.change.head,
    files: files.toSorted((a, b) => (a.path < b.path ? -1 : 1)),
    usage: gateway.usage(),
    minConfidence: settings.minConfidence,
    notices: distinctNotices([...notices, ...context.notices(), ...gateway.notices()]),
  };
}
