import type { Reason } from '../core/reason.ts';
import { emptyReport, type Outcome, type Report, type RunEnding } from '../core/report.ts';
import { ENGLISH } from './en.ts';
import { type Messages, messagesFor } from './messages.ts';

/** The codes that a report's `reason` gives in the report's language. The rest are English, as scripts expect them. */
const TRANSLATED_IN_JSON: ReadonlySet<Reason['code']> = new Set([
  'closed',
  'skip-requested',
  'draft',
  'target-branch',
  'author',
  'skip-label',
  'missing-label',
  'paused',
  'unreadable-files',
  'nothing-new',
  'only-suggestions',
  'spend-ceiling',
  'ledger-lost',
  'head-keeps-moving',
  'lock-timeout',
  'lock-lost',
]);

/** An outcome with its reasons, both as codes and as the one string of the JSON report. */
export function runEnding(outcome: Outcome, reasons: readonly Reason[], language: string): RunEnding {
  return { outcome, reason: joinReasons(reasons, language), reasons };
}

/** The report of a run that ended before it read any code. */
export function unstartedReport(outcome: Outcome, reason: Reason, language: string): Report {
  return { ...emptyReport(outcome, language), ...runEnding(outcome, [reason], language) };
}

/** Reasons as the one string that the JSON report has for them. */
export function joinReasons(reasons: readonly Reason[], language: string): string | null {
  const texts = reasons.map((reason) => reasonText(reason, TRANSLATED_IN_JSON.has(reason.code) ? language : 'en'));
  return texts.length > 0 ? texts.join(' · ') : null;
}

/** A reason as plain text. In English, a failure's text is its error's message. */
export function reasonText(reason: Reason, language = 'en'): string {
  const sentence = reasonSentence(reason, messagesFor(language));
  return [sentence, 'detail' in reason && reason.detail].filter(Boolean).join(' ');
}

/** A reason in our own words, without its detail. */
function reasonSentence(reason: Reason, { reason: words }: Messages): string {
  switch (reason.code) {
    case 'token-budget':
      return words[reason.code](reason.tokens);
    case 'cost-budget':
      return words[reason.code](reason.usd, reason.isPriceAssumed);
    case 'deadline':
      return words[reason.code](reason.seconds);
    case 'budget-cut-off':
    case 'output-limit':
      return words[reason.code](reason.model, reason.tokens);
    case 'spending-cap':
      return words[reason.code](reason.period === 'day', reason.until, reason.heldBy);
    case 'over-cap':
      return words[reason.code](reason.cap);
    case 'no-pull-request':
      return words[reason.code](reason.event, reason.isIssue);
    case 'cannot-post':
      return words[reason.code](reason.missingToken);
    default:
      return words[reason.code];
  }
}

/**
 * Reasons as a reader sees them, a line each: our sentence, then the details that cannot be translated, as quotes.
 * English needs no quotes, and older releases stored no codes, so both show the one string. `show` and `quote` make
 * text safe for where it goes.
 */
export function reasonLines(
  { reason, reasons = [] }: Pick<Report, 'reason' | 'reasons'>,
  words: Messages,
  show: (text: string) => string = String,
  quote: (detail: string) => string = words.quote,
): string[] {
  if (words === ENGLISH || reasons.length === 0) return reason ? [show(reason)] : [];
  const lines = reasons.flatMap((each) => [
    show(reasonSentence(each, words)),
    ...('detail' in each && each.detail ? [`${words.technicalDetail}: ${quote(each.detail)}`] : []),
  ]);
  return lines.filter((line, index) => lines.indexOf(line) === index);
}
