import { neverSendMatcher } from '../config/globs.ts';
import type { FileView } from '../context/file-view.ts';
import type { Finding } from '../core/finding.ts';
import { distinctNotices, emptyReport, type FileReport, NO_CHANGES, type Notice, type Report } from '../core/report.ts';
import { isAtLeast } from '../core/severity.ts';
import type { ModelError } from '../engines/engine.ts';
import type { FileViews } from './anchor.ts';
import { type Candidate, type Filtered, toCandidates } from './candidates.ts';
import { estimateFindCost, type FinderResult, find } from './find.ts';
import { merge, rank } from './merge.ts';
import { fileOutcome, opinions, runOutcome, withUnreadable } from './outcome.ts';
import { findWithoutModels } from './raised.ts';
import { type FileSelection, selectFiles } from './select-files.ts';
import type { RaisedPoint, ReviewHistory, ReviewSession } from './session.ts';
import { verify } from './verify.ts';

const FIRST_REVIEW: ReviewHistory = { increment: null, raised: [], summary: '' };

/** Change in, findings out. A model that lets us down shows in the outcome; it does not throw. */
export async function reviewChange(session: ReviewSession, earlier: ReviewHistory | null): Promise<Report> {
  const history = earlier ?? FIRST_REVIEW;
  const files = await selectFiles(session, history.increment);
  const certain = await findWithoutModels(session, files, history);
  const views = await viewsForModels(session, files);
  if (session.preview) return preview(session, history, files, views);

  const models = await readWithModels(session, history, files, views, certain.findings);
  const selected = rank(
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
  const estimate = await estimateFindCost(session, history, views);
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

export interface ModelReview extends Filtered<Candidate> {
  readonly readings: readonly FinderResult[];
  /** Files with a finding that nobody could verify, and why. */
  readonly unverified: ReadonlyMap<string, ModelError>;
}

/** What follows a path in a prompt's headings, and a model may copy with it. */
const HEADING_NOTE = / \((?:added|modified|deleted|renamed from|was)\b.*\)$/;

/** Find, anchor, verify, merge. `certain` is what checks and linters found, which a model must not repeat. */
async function readWithModels(
  session: ReviewSession,
  history: ReviewHistory,
  files: FileSelection,
  views: readonly FileView[],
  certain: readonly Finding[],
): Promise<ModelReview> {
  if (views.length === 0) return { kept: [], dropped: [], readings: [], unverified: new Map() };
  const unsendable = new Set(files.rest.filter(({ status }) => status === 'skipped').map(({ path }) => path));
  const isNeverSent = neverSendMatcher(session.settings.neverSend, session.source.change.files);
  const reported = certain.filter(({ severity }) => isAtLeast(severity, session.settings.minSeverity));
  const raised = [...history.raised, ...reported.map(asPoint)].filter(
    ({ location }) => location === null || !(unsendable.has(location.path) || isNeverSent(location.path)),
  );

  // A defect that a person has pointed out must still be found, or it would not count.
  const readings = await find(session, { ...history, raised: raised.filter(({ by }) => by !== 'person') }, views);
  const anchored = await toCandidates(session, readings, viewFinder(session, files, views, unsendable), raised);
  const judgements = await verify(session, anchored.kept, raised);
  const merged = merge(anchored.kept, judgements, session.settings);

  const unverified = new Map<string, ModelError>();
  for (const [{ finding }, judgement] of judgements) {
    const isLeftUnverified = merged.dropped.some(({ id, reason }) => id === finding.id && reason === 'unverified');
    if ('error' in judgement && isLeftUnverified) unverified.set(finding.path, judgement.error);
  }
  return { kept: merged.kept, dropped: [...anchored.dropped, ...merged.dropped], readings, unverified };
}

function asPoint(finding: Finding): RaisedPoint {
  const { id, title, body, quote, severity } = finding;
  return { id, by: 'linter', state: 'open', location: finding, title, text: body, quote, severity };
}

/** Takes a path as a model may write it. Files that were left out cannot be commented on. */
function viewFinder(
  session: ReviewSession,
  files: FileSelection,
  views: readonly FileView[],
  leftOut: ReadonlySet<string>,
): (claimedPath: string) => Promise<FileViews | null> {
  const known = [...session.source.change.files, ...files.toRead].filter(({ path }) => !leftOut.has(path));
  return async (claimedPath) => {
    const bare = claimedPath.trim().replace(HEADING_NOTE, '');
    const spellings = [claimedPath, bare, bare.replaceAll('\\', '/').replace(/^(\.?|[ab])\//, '')];
    const [file] = (['path', 'oldPath'] as const).flatMap((name) =>
      spellings.flatMap((spelling) => known.find((candidate) => candidate[name] === spelling) ?? []),
    );
    if (file === undefined) return null;
    const shown = views.find((view) => view.file.path === file.path) ?? null;
    return { shown, whole: await session.context.view(file) };
  };
}
