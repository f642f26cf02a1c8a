import { pathsOf } from '../config/repository-layers.ts';
import { errorMessage } from '../core/errors.ts';
import type { MemoryReport, Report } from '../core/report.ts';
import type { LocalChange } from '../git/local-change.ts';
import { type LocalPatch, uncommittedPaths } from '../git/local-patch.ts';
import { isSamePatch, isWhollyReviewed } from '../pull-request/markers/checkpoint.ts';
import { reviewChange } from '../review/review.ts';
import type { ReviewSession } from '../review/session.ts';
import { conditionsFor, whatHasChanged } from './conditions.ts';
import { continueReview } from './continue-review.ts';
import { type BranchFolder, removeOld } from './folder.ts';
import { localReport } from './local-report.ts';
import { type Groundwork, nextRecord } from './next-record.ts';
import { parseDismissals, parseRecord, type ReviewRecord } from './record.ts';

/** A local review with the texts that the cache holds for it. */
export interface Remembering {
  /** The change as it was opened: reading from it tells nobody that a file is about to be sent. */
  readonly source: LocalChange;
  readonly patch: LocalPatch;
  readonly dismissals: readonly string[];
  /** Null for a review that keeps no memory. */
  readonly place: { readonly folder: BranchFolder; readonly key: string; readonly text: string | null } | null;
  readonly full: boolean;
  /** Called before a model gets anything, with whether the last review has read just this change. */
  announce(isReviewed: boolean): Promise<void>;
}

/**
 * Reviews what is new since the recorded review, and records this one. With nothing to go on from, the caller may have
 * `begun` the review already.
 */
export async function rememberedReview(
  session: ReviewSession,
  remembering: Remembering,
  begun?: Promise<Report>,
): Promise<Report> {
  const { patch, place, source } = remembering;
  const { record, afresh } = await recordToContinue(session, remembering);
  const checkpoint = record?.reviewed ?? null;
  const today = { base: patch.base, head: patch.tree };
  if (!begun) await remembering.announce(isWhollyReviewed(checkpoint) && isSamePatch(checkpoint.at, today));
  const earlier = { record, dismissals: parseDismissals(remembering.dismissals) };
  const reviewing = continueReview(session, patch, earlier, (each, history) => begun ?? reviewChange(each, history));
  if (!place) return localReport(await reviewing, null);
  const memory = { isContinued: record !== null, ...(afresh && { afresh }) };
  if (session.preview) return localReport(await reviewing, memory);

  const groundwork = prepare(session, source, patch);
  // The groundwork must have ended before the session closes, and its failure costs only the memory.
  const settled = groundwork.catch(() => null);
  const continued = await reviewing.finally(() => settled);
  session.signal.throwIfAborted();
  // A fresh start that has read nothing must not cost the review that it was to replace.
  if (!(afresh && continued.review.outcome === 'failed')) {
    try {
      await place.folder.write('review', place.key, await nextRecord(continued, patch, record, await groundwork));
    } catch (error) {
      session.signal.throwIfAborted();
      const text = `This review is not remembered (${errorMessage(error)}). Check --cache-dir.`;
      session.progress({ kind: 'warning', text });
    }
  }
  return localReport(continued, memory);
}

async function recordToContinue(
  session: ReviewSession,
  { place, source, full }: Remembering,
): Promise<{ record: ReviewRecord | null; afresh?: MemoryReport['afresh'] }> {
  if (!place || place.text === null) return { record: null };
  if (full || !session.settings.cache) return { record: null, afresh: { cause: full ? 'full' : 'no-cache' } };
  const record = parseRecord(place.text);
  const afresh = record ? await whatHasChanged(session, source, record) : { cause: 'unreadable' as const };
  return afresh ? { record: null, afresh } : { record };
}

async function prepare(session: ReviewSession, source: LocalChange, patch: LocalPatch): Promise<Groundwork> {
  await removeOld(session.settings.cacheDir);
  return {
    conditions: await conditionsFor(session, source, pathsOf(session.change.files)),
    uncommitted: await uncommittedPaths(patch),
  };
}
