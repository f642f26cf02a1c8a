import { setTimeout } from 'node:timers/promises';
import type { Report } from '../core/report.ts';
import type { LocalSelection } from '../git/local-change.ts';
import type { LocalPatch } from '../git/local-patch.ts';
import { reviewChange } from '../review/review.ts';
import type { ReviewSession } from '../review/session.ts';
import { BranchFolder } from './folder.ts';
import type { Remembering } from './remembered-review.ts';

/** By this time a first review is usually waiting for a model, and loading the rest of this folder costs it nothing. */
const HEAD_START_MS = 400;

/** Reviews a local change, going on from the branch's last review where there is one. */
export async function reviewWithMemory(
  session: ReviewSession,
  selection: LocalSelection,
  given: Pick<Remembering, 'source' | 'full' | 'announce'>,
): Promise<Report> {
  const { patch } = given.source;
  const reviewAll = (): Promise<Report> => given.announce(false).then(() => reviewChange(session));
  // An empty change leaves the memory alone, so that all is as it was once a stash is restored.
  if (!patch || session.change.files.length === 0) return reviewAll();
  const kept = await readKept(session, patch, selection);
  const isFirst = kept.dismissals.length === 0 && (kept.place?.text ?? null) === null;
  if (isFirst && (!kept.place || session.preview)) return reviewAll();

  const begun = isFirst ? reviewAll() : undefined;
  if (begun) await Promise.race([begun, setTimeout(HEAD_START_MS, null, { ref: false })]);
  const { rememberedReview } = await import('./remembered-review.ts');
  return rememberedReview(session, { ...given, patch, ...kept }, begun);
}

async function readKept(
  { settings: { cacheDir }, change, finders }: ReviewSession,
  { checkout, branch }: LocalPatch,
  selection: LocalSelection,
): Promise<Pick<Remembering, 'place' | 'dismissals'>> {
  // A review of given commits keeps nothing, but what was dismissed on their branch must not stop a push.
  if (change.head !== null) {
    const folders = await BranchFolder.at(cacheDir, checkout, branch, change.head);
    return { place: null, dismissals: (await Promise.all(folders.map((it) => it.readAll('dismissal')))).flat() };
  }
  const folder = await BranchFolder.of(cacheDir, checkout, branch);
  // `--staged` and each `--base` are other changes, and a run of the checks alone must not replace a model's review.
  const key = JSON.stringify([selection.kind, selection.kind === 'range' && selection.base, finders.length > 0]);
  const [text, dismissals] = await Promise.all([folder.read('review', key), folder.readAll('dismissal')]);
  return { place: { folder, key, text }, dismissals };
}
