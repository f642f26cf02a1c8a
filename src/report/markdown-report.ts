import type { PlannedAction, Report } from '../core/report.ts';
import { type Messages, messagesFor } from '../i18n/messages.ts';
import { plannedPlace, previewedPaths, SEPARATOR, usageFacts } from './digest.ts';
import { type MarkdownTarget, paragraphs } from './markdown.ts';
import { codeFence, codeSpan } from './safe-code.ts';
import { renderSummary } from './summary-comment.ts';
import { terminalSafe } from './terminal-text.ts';

/** A document that stands alone: the summary with every finding whole. */
export function markdownReport(report: Report): string {
  const { language, estimate, plan } = report;
  const words = messagesFor(language);
  const target: MarkdownTarget = { language, html: false, maxLength: Number.POSITIVE_INFINITY, fileUrl: () => null };
  const document = [renderSummary(report, target, null)];
  if (estimate) {
    const paths = previewedPaths(report).map((path) => `- ${codeSpan(path)}`);
    document.push(`### ${words.wouldSend} (${paths.length})`, paths.join('\n'));
    document.push(`### ${words.estimate}`, usageFacts(estimate, words).join(SEPARATOR), words.estimateCaveat);
  }
  if (plan) {
    document.push(`### ${words.dryRun}`, plan.length === 0 ? words.nothingToPost : '');
    document.push(...plan.map((step) => plannedAction(step, words)));
  }
  return `${terminalSafe(paragraphs(document))}\n`;
}

function plannedAction(step: PlannedAction, words: Messages): string {
  const { action, body } = step;
  const place = plannedPlace(step);
  return paragraphs([
    `**${words.action[action]}**${place ? ` ${codeSpan(place)}` : ''}`,
    body && codeFence('markdown', body),
  ]);
}
