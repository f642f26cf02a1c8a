import { type Category, type Finding, isWaived, type Location } from '../core/finding.ts';
import { packageVersion } from '../core/package-files.ts';
import { isIncomplete, type Report } from '../core/report.ts';
import type { Severity } from '../core/severity.ts';
import { type Messages, messagesFor } from '../i18n/messages.ts';
import { reasonLines } from '../i18n/reasons.ts';
import { headline, lessonFacts, ruleLabel, rulePlace } from './digest.ts';
import { paragraphs } from './markdown.ts';
import { sanitiseInline, sanitiseMarkdown } from './sanitise.ts';

const LEVELS: Readonly<Record<Severity, string>> = {
  critical: 'error',
  major: 'error',
  minor: 'warning',
  info: 'note',
};

export function toSarif(report: Report): object {
  const words = messagesFor(report.language);
  const categories = [...new Set(report.findings.map(({ category }) => category))];
  const rules = categories.map((id) => ({ id, shortDescription: { text: words.category[id] } }));
  return {
    $schema: 'https://json.schemastore.org/sarif-2.1.0.json',
    version: '2.1.0',
    runs: [
      {
        tool: { driver: { name: 'Secondlook', semanticVersion: packageVersion(), rules } },
        invocations: [
          { executionSuccessful: !isIncomplete(report), toolExecutionNotifications: notifications(report, words) },
        ],
        results: report.findings.map((finding) => result(finding, categories, words)),
        properties: { outcome: report.outcome, base: report.base, head: report.head },
      },
    ],
  };
}

function notifications(report: Report, words: Messages): object[] {
  const notification = (level: string, label: string, detail: string): object => ({
    level,
    message: { text: plainMessage(detail ? `${label}: ${detail}` : label) },
  });
  const reason = reasonLines(report, words).join(' ');
  const outcome = notification(isIncomplete(report) ? 'error' : 'note', headline(report, words), reason);
  return [
    ...(report.outcome === 'complete' ? [] : [outcome]),
    ...report.files
      .filter(({ status }) => status === 'failed')
      .map(({ path }) => notification('error', words.notReviewed, path)),
    ...report.notices.map(({ kind, detail }) => notification('warning', words.notice[kind], detail)),
    ...report.dropped.filter(isWaived).map((finding) => {
      const facts = lessonFacts(finding, words).map(({ label, text }) => `${label}: ${text}`);
      return notification(
        'warning',
        words.heldBack.waived,
        [`${finding.path}:${finding.startLine}`, ...facts].join('\n'),
      );
    }),
  ];
}

function result(finding: Finding, categories: readonly Category[], words: Messages): object {
  const { id, category, severity, confidence, sources, side, title, body, suggestion, rule } = finding;
  const cited = rule ? `${ruleLabel(rule, words)} (${rulePlace(rule)}): ${rule.quote}` : '';
  return {
    ruleId: category,
    ruleIndex: categories.indexOf(category),
    level: LEVELS[severity],
    message: {
      text: plainMessage(paragraphs([side === 'old' ? words.removed(title) : title, body.trimEnd(), cited])),
      markdown: paragraphs([`**${sanitiseInline(title)}**`, sanitiseMarkdown(body).trimEnd(), sanitiseInline(cited)]),
    },
    locations: [location(finding)],
    relatedLocations: finding.alsoAt.map((other, index) => ({ id: index + 1, ...location(other) })),
    partialFingerprints: { 'secondlook/v1': id },
    ...(suggestion !== null && side === 'new' && { fixes: [fix(finding, suggestion, words)] }),
    properties: { severity, confidence, sources, side, ...(rule && { rule }) },
  };
}

function location({ path, startLine, endLine }: Location): object {
  return { physicalLocation: { artifactLocation: artifact(path), region: { startLine, endLine } } };
}

function artifact(path: string): object {
  return { uri: path.split('/').map(encodeURIComponent).join('/'), uriBaseId: '%SRCROOT%' };
}

function fix({ path, startLine, endLine }: Finding, suggestion: string, words: Messages): object {
  // A region of whole lines stops short of the last line ending, which a deletion must take as well.
  const replacement =
    suggestion === ''
      ? { deletedRegion: { startLine, startColumn: 1, endLine: endLine + 1, endColumn: 1 } }
      : { deletedRegion: { startLine, endLine }, insertedContent: { text: suggestion } };
  return {
    description: { text: words.suggestedFix },
    artifactChanges: [{ artifactLocation: artifact(path), replacements: [replacement] }],
  };
}

/** Escapes `[text](target)`, which SARIF reads as a link even in plain text. */
function plainMessage(text: string): string {
  return text.replace(/\[([^[\]]*)\]\(/g, '\\[$1\\](');
}
