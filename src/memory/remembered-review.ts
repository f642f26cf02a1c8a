import { pathsOf } from '../config/repository-layers.ts';
import { errorMessage } from '../core/errors.ts';
import type { MemoryReport, Report } from '../core/report.ts';
import { isOutsidePath } from '../core/snapshot.ts';
import type { LocalChange } from '../git/local-change.ts';
import { type LocalPatch, uncommittedPaths } from '../git/local-patch.ts';
import { isSamePatch, isWhollyReviewed, patchDigest, withUnread } from '../pull-request/markers/checkpoint.ts';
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
  const record = parseRecord(place.text);
  if (full || !session.settings.cache) {
    const keepsOthers = record && source.isAskedFor && !(await whatHasChanged(session, source, record));
    return { record: keepsOthers ? outsidePath(session, record) : null, afresh: { cause: full ? 'full' : 'no-cache' } };
  }
  const afresh = record ? await whatHasChanged(session, source, record) : { cause: 'unreadable' as const };
  return afresh ? { record: null, afresh } : { record };
}

/** A record that knows nothing of the files within `--path`, so that only they start afresh. */
function outsidePath({ source, change }: ReviewSession, record: ReviewRecord): ReviewRecord {
  const isOutside = ({ path }: { readonly path: string }): boolean => isOutsidePath(source, path);
  const outside = change.files.filter(isOutside);
  const [paths, digests] = [
    new Set(outside.map(({ path }) => path)),
    new Set(change.files.filter((file) => !isOutside(file)).map(patchDigest)),
  ];
  // A file within may have had any other name then.
  const unread = record.conditions.paths.filter((path) => !paths.has(path));
  const { reviewed, notes } = record;
  return {
    ...record,
    reviewed:
      reviewed && withUnread({ ...reviewed, digests: reviewed.digests.filter((it) => !digests.has(it)) }, unread),
    findings: record.findings.filter(({ finding, seen }) =>
      [seen.location, ...(seen.alsoAt ?? finding.alsoAt)].some(isOutside),
    ),
    notes: notes && { ...notes, kept: notes.kept.filter(({ finding }) => isOutside(finding)) },
    verdicts: record.verdicts.filter(({ finding }) => isOutside(finding)),
  };
}

async function prepare(session: ReviewSession, source: LocalChange, patch: LocalPatch): Promise<Groundwork> {
  await removeOld(session.settings.cacheDir);
  return {
    conditions: await conditionsFor(session, source, pathsOf(session.change.files)),
    uncommitted: await uncommittedPaths(patch),
  };
}
