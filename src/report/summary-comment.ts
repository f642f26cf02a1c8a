import { isIncomplete, type Report } from '../core/report.ts';
import { shorten } from '../core/text.ts';
import { formatUsd } from '../i18n/format.ts';
import { messagesFor } from '../i18n/messages.ts';
import { headline, isEmptyChange, runFacts, SEPARATOR } from './digest.ts';
import type { MarkdownTarget } from './finding-comment.ts';
import { fitWithin, oneLine, paragraphs, smallPrint } from './markdown.ts';
import { sanitiseMarkdown } from './sanitise.ts';
import {
  failedFilesSection,
  heldBackSections,
  modelSections,
  needsPersonSection,
  noticesSection,
  openFindingsSection,
  type SummaryInput,
  settledSection,
  skippedFilesSection,
} from './summary-sections.ts';

/** What a pull request remembers beyond this run's report. */
export interface SummaryState {
  /** By finding id: our thread, or that of the person who made the point. */
  readonly threadUrls: ReadonlyMap<string, string>;
  readonly postedResolved: boolean;
  readonly paused: boolean;
  readonly ceiling: 'threads' | 'spend' | null;
  readonly totalCostUsd: number | null;
  readonly reviewedCommit: string | null;
}

const MAX_PATHS = 20;
const MAX_HELD_BACK = 25;
const MAX_REASON_LENGTH = 600;

/** The one comment that describes the whole pull request. Its heading and reviewed commit are never shed. */
export function renderSummary(report: Report, target: MarkdownTarget, state: SummaryState | null): string {
  const input: SummaryInput = { report, target, state, words: messagesFor(target.language) };
  const { words } = input;
  const commit = state ? state.reviewedCommit : reviewedHead(report);
  const everything = {
    explained: MAX_HELD_BACK,
    skipped: MAX_PATHS,
    heldBack: MAX_HELD_BACK,
    settled: report.settled?.length ?? 0,
    prose: Math.max(report.summary.length, ...report.opinions.map(({ summary }) => summary.length)),
    failed: MAX_PATHS,
    whole: report.findings.length,
    open: report.findings.length,
    disputed: report.findings.length,
    notes: 1,
  };
  return fitWithin(
    target.maxLength,
    everything,
    [
      ['explained', 0],
      ['skipped', 0],
      ['heldBack', 0],
      ['settled', 0],
      ['prose', 400],
      ['failed', 3],
      ['whole', 0],
      ['prose', 0],
      ['failed', 0],
      ['open', 0],
      ['disputed', 0],
      ['notes', 0],
    ],
    (limits, shortened) =>
      paragraphs([
        `## Secondlook: ${headline(report, words)}`,
        limits.notes > 0 && status(input),
        needsPersonSection(input, limits.disputed),
        limits.prose > 0 && sanitiseMarkdown(shorten(report.summary, limits.prose)).trimEnd(),
        limits.notes > 0 && noticesSection(input),
        openFindingsSection(input, limits.open, limits.whole),
        failedFilesSection(input, limits.failed),
        limits.notes > 0 && modelSections(input, limits.prose),
        settledSection(input, limits.settled),
        heldBackSections(input, limits.heldBack, limits.explained),
        skippedFilesSection(input, limits.skipped),
        shortened && `_${words.shortened}_`,
        limits.notes > 0 && smallPrint(costLine(input), target),
        commit && `${words.reviewedCommit}: ${oneLine(commit)}`,
      ]),
  );
}

function reviewedHead({ outcome, head, estimate }: Report): string | null {
  return outcome === 'complete' && !estimate ? head : null;
}

/** Why the review stopped short, and whatever else changes how the rest should be read. */
function status({ report, state, words }: SummaryInput): string {
  const reason = report.outcome === 'checks-only' || report.estimate || isEmptyChange(report) ? null : report.reason;
  const lines = [
    reason && oneLine(reason, MAX_REASON_LENGTH),
    isIncomplete(report) && words.notClean,
    state?.paused && words.paused,
    state?.ceiling && words.ceiling[state.ceiling],
  ];
  return lines.flatMap((line) => (line ? `> ${line}` : [])).join('\n>\n');
}

function costLine({ report, state, words }: SummaryInput): string {
  const total = state?.totalCostUsd ? formatUsd(state.totalCostUsd) : null;
  const addsSomething = total !== null && total !== formatUsd(report.usage.costUsd ?? 0);
  return [...runFacts(report, words), ...(addsSomething ? [words.inAll(total)] : [])].join(SEPARATOR);
}
