import { type Hit, MAX_PLACES } from '../checks/check.ts';
import { neverSendMatcher } from '../config/globs.ts';
import { settingsAt } from '../config/resolve.ts';
import { type ChangedFile, hunkAt, overlaps } from '../core/change.ts';
import {
  type Category,
  type CitedRule,
  comparable,
  type Finding,
  type FindingState,
  isDismissed,
  isGone,
  isOpen,
  type Location,
} from '../core/finding.ts';
import type { Guide } from '../core/guide.ts';
import { isRequirement, isSameRequirement, type TicketReport } from '../core/purpose.ts';
import { isAtLeast, type Severity } from '../core/severity.ts';
import { shorten } from '../core/text.ts';
import type { Masker } from '../secrets/masker.ts';
import { type FileSelection, skippedPaths } from './select-files.ts';
import type { ReviewSession } from './session.ts';

/** A point is something already said about the change, by us, a linter or a person who is heard. It is not said twice. */
export interface RaisedPoint {
  /** A finding's id, or a thread's for a person's comment. */
  readonly id: string;
  readonly by: 'us' | 'person' | 'linter';
  readonly state: FindingState;
  /** Its place at today's head, as near as is known; null for a comment on the whole pull request. */
  readonly location: Location | null;
  readonly title: string;
  /** Our advice, or the person's words. */
  readonly text: string;
  /** The code that it was about, where we know it. */
  readonly quote: string | null;
  /** The category and the quote together recognise a finding of ours, whatever its words. */
  readonly category?: Category;
  /** A point stands in, unverified, only for a finding that is no more serious. So does a linter's, verified or not. */
  readonly severity?: Severity;
  /** An unmet requirement is recognised by the ticket's words, wherever it is placed. */
  readonly rule?: CitedRule | null;
  readonly sources?: readonly string[];
  readonly alsoAt?: readonly Location[];
  /** A candidate of ours that did not pass. It is in no report, so it stands in for nothing that does pass. */
  readonly isRejected?: true;
  /** A note of ours. It never stands in for a finding that must be fixed, and only a verifier can tell which that is. */
  readonly isNote?: true;
}

/** What earlier runs on the same pull request left behind. */
export interface ReviewHistory {
  /** What has not been reviewed yet, as a diff whose new side is today's head; null to review all of the change. */
  readonly increment: readonly ChangedFile[] | null;
  readonly raised: readonly RaisedPoint[];
  /** What we said the change does, to be brought up to date. */
  readonly summary: string;
  readonly guide?: Guide;
  /** Someone has asked for a review, so a guide that is missing is written although nothing is new. */
  readonly isAsked?: boolean;
  /** The requirements as they were last checked, and whether to check them now. */
  readonly tickets?: readonly TicketReport[];
  readonly checksRequirements?: boolean;
}

/** The points that models are told of: earlier ones and this run's checks, except in files that may not be sent. */
export function pointsForModels(
  { settings, change }: ReviewSession,
  { rest }: FileSelection,
  history: ReviewHistory,
  checked: readonly Finding[],
): RaisedPoint[] {
  const skipped = skippedPaths(rest);
  const isNeverSent = neverSendMatcher(settings.neverSend, change.files);
  const reported = checked
    .filter(({ severity, path }) => isAtLeast(severity, settingsAt(settings, path).minSeverity))
    .map(linterPoint);
  return [...history.raised, ...reported].filter(
    ({ location }) => location === null || !(skipped.has(location.path) || isNeverSent(location.path)),
  );
}

function linterPoint(finding: Finding): RaisedPoint {
  const { id, title, body, quote, severity } = finding;
  return { id, by: 'linter', state: 'open', location: finding, title, text: body, quote, severity };
}

const MAX_POINT_LENGTH = 400;

/** Describes a point to a model, in one line. */
export function describePoint({ by, state, location, title, text, isNote }: RaisedPoint, masker: Masker): string {
  const where = location ? ` at ${location.path}:${location.startLine}` : '';
  const settled = isGone(state) ? 'fixed' : 'dismissed';
  const ours = `our ${isNote ? 'note' : 'comment'} (${isOpen(state) ? 'open' : settled})`;
  const who = { us: ours, person: "a person's comment", linter: "a linter's report" }[by];
  const words = masker.mask([title, text].filter(Boolean).join('. '));
  return `${who}${where}: ${shorten(words.replace(/\s+/g, ' '), MAX_POINT_LENGTH)}`;
}

/**
 * The point of ours that a model's finding repeats. Code and category decide, so that neither new words nor a shifted
 * line hide it. `lines` tells a shifted line from a twin: the same code again, while the first is still where it was.
 */
export function repeatedPoint(
  finding: Finding,
  raised: readonly RaisedPoint[],
  lines: readonly string[] | null,
): RaisedPoint | undefined {
  const code = comparable(finding.quote);
  return raised.find((point) => {
    const { id, by, state, location, quote, category, severity = finding.severity, alsoAt = [] } = point;
    if (by !== 'us' || isGone(state)) return false;
    if (isRequirement(finding)) {
      // What refuted it before may have been in any file, so a rejection does not last.
      return isSameRequirement(finding.rule, point.rule) && !point.isRejected && !(point.isNote && isOpen(state));
    }
    if (location?.path !== finding.path) return false;
    const isSameKind = category === finding.category && !isRequirement(point);
    const isSameClaim = id === finding.id || (isSameKind && comparable(quote ?? '') === code);
    // A worse defect on the line of an earlier finding may be another one, which is for the verifier to say.
    const isTurnedDown = (point.isRejected && severity !== 'info') || (id === finding.id && isDismissed(state));
    if (point.isNote && !isTurnedDown) return false;
    if (!isSameClaim || !(isTurnedDown || isAtLeast(severity, finding.severity))) return false;
    const atOldPlace = lines?.slice(location.startLine - 1, location.endLine).join('') ?? '';
    const isAtKnownPlace = [location, ...alsoAt].some(
      (place) => place.path === finding.path && overlaps(place, finding),
    );
    return isAtKnownPlace || comparable(atOldPlace) !== code;
  });
}

/**
 * Whether a check's hit repeats a point. It is asked place by place, before hits are grouped, since a declined dummy
 * token must not hide a real one beside it.
 */
export function isHitRaised(hit: Hit, { raised, increment }: ReviewHistory, masker: Masker): boolean {
  const { file, side, line, source } = hit;
  const points = raised.filter(({ state, sources }) => !isGone(state) && sources?.includes(source));
  if (points.length === 0) return false;
  const title = masker.mask(hit.title);
  const pushed = increment?.find(({ path }) => path === file.path);
  const edits = (pushed && hunkAt(pushed, 'new', line)?.lines) || [];
  const isNew = edits.some(({ kind, newLine }) => kind === 'added' && newLine === line);
  // A masked secret looks like the one that it replaces.
  const isOtherSecret = source === 'check:secrets' && isNew && edits.some(({ kind }) => kind === 'removed');
  return points.some((point) => {
    const places = [point.location, ...(point.alsoAt ?? [])];
    if ((isDismissed(point.state) && isOtherSecret) || (point.isNote && hit.severity !== 'info')) return false;
    if (point.title === title && places.length >= MAX_PLACES && !isNew) return true;
    const isListed = places.some(
      (place) => place?.path === file.path && place.side === side && place.startLine === line,
    );
    return isListed && (point.title === title || !source.startsWith('sarif:'));
  });
}
