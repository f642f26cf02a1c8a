import { neverSendMatcher } from '../config/globs.ts';
import type { FileView } from '../context/file-view.ts';
import type { Finding } from '../core/finding.ts';
import { isAtLeast } from '../core/severity.ts';
import type { ModelError } from '../engines/engine.ts';
import type { FileViews } from './anchor.ts';
import { type Candidate, type Sifted, toCandidates } from './candidates.ts';
import { find, type Reading } from './find.ts';
import { merge } from './merge.ts';
import type { FileSelection } from './select-files.ts';
import type { RaisedPoint, ReviewHistory, ReviewSession } from './session.ts';
import { verify } from './verify.ts';

export interface ModelReview extends Sifted<Candidate> {
  readonly readings: readonly Reading[];
  /** Files with a finding that nobody could verify, and why. */
  readonly unverified: ReadonlyMap<string, ModelError>;
}

/** What follows a path in a prompt's headings, and a model may copy with it. */
const HEADING_NOTE = / \((?:added|modified|deleted|renamed from|was)\b.*\)$/;

/** Find, anchor, verify, merge. `certain` is what checks and linters found, which a model must not repeat. */
export async function readWithModels(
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
