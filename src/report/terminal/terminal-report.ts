import type { DroppedFinding, Finding } from '../../core/finding.ts';
import { isIncomplete, type Report } from '../../core/report.ts';
import { SEVERITIES } from '../../core/severity.ts';
import { reasonLines } from '../../i18n/reasons.ts';
import {
  bySeverity,
  confidenceFact,
  filesByReason,
  headline,
  heldBackGroups,
  isEmptyChange,
  lessonFacts,
  lineRange,
  listSome,
  notesByFile,
  notesOf,
  noticeGroups,
  plannedPlace,
  previewedPaths,
  runFacts,
  SEPARATOR,
  unpostedGroups,
  usageFacts,
} from '../digest.ts';
import {
  createScreen,
  factRow,
  INDENT,
  paragraph,
  preformatted,
  prose,
  type Screen,
  section,
  singleLine,
} from './screen.ts';
import { type CodeFrame, findingBlocks, memoryFacts, placeName, severityPaint } from './terminal-finding.ts';
import { guideBlocks } from './terminal-guide.ts';
import { memoryLines, settledSections } from './terminal-memory.ts';

export interface FormatOptions {
  readonly colour: boolean;
  readonly columns: number;
  /** Reads the code around a finding. Without it, or on null, a code frame shows only the finding's `quote`. */
  readonly excerpt?: (finding: Finding) => CodeFrame | null | Promise<CodeFrame | null>;
}

const MAX_NAMES = 8;
const MAX_HELD_BACK = 10;
/** The most notes that are printed, so that they do not push the findings far out of view. */
const MAX_NOTES = 40;
/** A comment's marker, which a forge hides and a terminal would show as many lines of base64. */
const MARKER_LINE = /\n\[\/\/\]: # \(secondlook:[\w:-]+\)$/;

/** The report for a terminal. The outcome comes last, so that it is in view when the output has scrolled by. */
export async function terminalReport(report: Report, options: FormatOptions): Promise<string> {
  const screen = createScreen(options, report.language);
  const blocks: string[][] = [
    report.summary.trim() ? prose(report.summary, screen) : [],
    ...guideBlocks(report, screen),
  ];
  for (const finding of bySeverity(report.findings.filter(({ unposted, needsPerson }) => !unposted || needsPerson))) {
    blocks.push(...(await findingBlocks(finding, (await options.excerpt?.(finding)) ?? null, screen)));
  }
  blocks.push(
    ...unposted(report, screen),
    notes(report, screen),
    ...heldBack(report, screen),
    ...settledSections(report, screen),
    files(report, 'skipped', screen),
    files(report, 'failed', screen),
    ...preview(report, screen),
    ...plan(report, screen),
    warnings(report, screen),
    outcome(report, screen),
  );
  return `${blocks.flatMap((lines) => (lines.length > 0 ? lines.join('\n') : [])).join('\n\n')}\n`;
}

function briefFinding(finding: Finding, screen: Screen): string[] {
  const { words } = screen;
  const facts = [
    ...memoryFacts(finding, screen),
    words.severity[finding.severity],
    placeName(finding, screen),
    confidenceFact(finding, words),
  ];
  return [
    ...paragraph(finding.title, screen, `${INDENT}${severityPaint(finding.severity, screen)('○')} `),
    ...factRow(facts, screen, INDENT + INDENT),
  ];
}

function unposted(report: Report, screen: Screen): string[][] {
  return unpostedGroups(report).map(({ reason, findings }) => {
    const lines = findings.flatMap((finding) => briefFinding(finding, screen));
    return section(screen.words.unposted[reason], lines, screen);
  });
}

function notes(report: Report, screen: Screen): string[] {
  const { words, colours } = screen;
  const all = notesOf(report);
  const shown = all.slice(0, MAX_NOTES);
  const width = Math.max(...shown.map((note) => lineRange(note).length));
  const row = (note: Finding): string[] => {
    const title = [note.side === 'old' ? words.removed(note.title) : note.title, ...memoryFacts(note, screen)].join(
      SEPARATOR,
    );
    return paragraph(title, screen, `${INDENT}${INDENT}${colours.dim(lineRange(note).padStart(width))}  `);
  };
  const lines = notesByFile(shown).flatMap((own) => [...paragraph(own[0].path, screen, INDENT), ...own.flatMap(row)]);
  const more = all.length > MAX_NOTES ? paragraph(words.notes.notPrinted(all.length - MAX_NOTES), screen, INDENT) : [];
  return section(`${words.notes.heading} (${all.length})`, [...lines, ...more], screen);
}

function heldBack(report: Report, screen: Screen): string[][] {
  const { words } = screen;
  const item = (finding: DroppedFinding): string[] => [
    ...briefFinding(finding, screen),
    ...lessonFacts(finding, words).flatMap(({ label, text }) =>
      paragraph(`${label}: ${text}`, screen, INDENT + INDENT, screen.colours.dim),
    ),
  ];
  return heldBackGroups(report).map(({ reason, findings }) => {
    const more = findings.length > MAX_HELD_BACK ? [INDENT + words.andMore(findings.length - MAX_HELD_BACK)] : [];
    return section(words.heldBack[reason], [...findings.slice(0, MAX_HELD_BACK).flatMap(item), ...more], screen);
  });
}

function files(report: Report, status: 'skipped' | 'failed', screen: Screen): string[] {
  const { words } = screen;
  const lines = filesByReason(report, status, words).flatMap(({ label, paths }) =>
    paragraph(`${label}: ${listSome(paths, MAX_NAMES, String, words)}`, screen, INDENT),
  );
  return section(status === 'failed' ? words.notReviewed : words.leftOut, lines, screen);
}

function preview(report: Report, screen: Screen): string[][] {
  const { words, colours } = screen;
  if (!report.estimate) return [];
  const paths = previewedPaths(report).map((path) => INDENT + singleLine(path));
  const estimate = usageFacts(report.estimate, words).flatMap((fact) => paragraph(fact, screen, INDENT));
  const caveat = estimate.length > 0 ? paragraph(words.estimateCaveat, screen, INDENT, colours.dim) : [];
  return [
    section(`${words.wouldSend} (${paths.length})`, paths, screen),
    section(words.estimate, [...estimate, ...caveat], screen),
  ];
}

function plan(report: Report, screen: Screen): string[][] {
  const { words, colours } = screen;
  if (!report.plan) return [];
  const steps = report.plan.map((step) => {
    const { action, body } = step;
    const place = plannedPlace(step);
    const heading = paragraph([words.action[action], place].filter(Boolean).join(': '), screen, `${INDENT}→ `);
    return [...heading, ...(body ? preformatted(body.replace(MARKER_LINE, '').trim(), screen, INDENT + INDENT) : [])];
  });
  const title = paragraph(words.dryRun, screen, '', colours.bold);
  return [title, ...(steps.length > 0 ? steps : [[INDENT + words.nothingToPost]])];
}

function warnings(report: Report, screen: Screen): string[] {
  const { words, colours } = screen;
  const modelErrors = report.opinions.length < 2 ? [] : report.opinions.filter(({ error }) => error !== null);
  return [
    ...modelErrors.map(
      ({ model, error, reasons }) =>
        `${model}: ${words.modelFailed}: ${reasonLines({ reason: error, reasons }, words).join(' ')}`,
    ),
    ...noticeGroups(report, words).map(({ label, details }) =>
      [label, listSome(details, MAX_NAMES, String, words)].filter(Boolean).join(': '),
    ),
  ].flatMap((text) => paragraph(text, screen, `${colours.yellow('!')} `));
}

function outcome(report: Report, screen: Screen): string[] {
  const { words, colours } = screen;
  const title = headline(report, words);
  const tally = SEVERITIES.flatMap((severity) => {
    const count = report.findings.filter((finding) => finding.severity === severity).length;
    return count > 0 ? `${words.severity[severity]}: ${count}` : [];
  });
  return [
    ...paragraph(title, screen, `${outcomeMark(report, title, screen)} `, colours.bold),
    ...explanation(report, screen).flatMap((text) => paragraph(text, screen, INDENT)),
    ...(report.findings.length > 1 ? factRow(tally, screen, INDENT) : []),
    ...memoryLines(report, screen),
    ...factRow(runFacts(report, words), screen, INDENT),
    // The address is never wrapped, so that a terminal can open it.
    ...(report.summaryUrl ? [`${INDENT}${words.summaryLink}: ${singleLine(report.summaryUrl)}`] : []),
  ];
}

function outcomeMark(report: Report, title: string, screen: Screen): string {
  const { colours, words } = screen;
  const [worst] = bySeverity(report.findings);
  if (isIncomplete(report)) return colours.red('✗');
  if (worst) return severityPaint(worst.severity, screen)('■');
  return title === words.noFindings ? colours.green('✓') : colours.dim('■');
}

function explanation(report: Report, { words }: Screen): string[] {
  const reason = reasonLines(report, words);
  if (isIncomplete(report)) return [...reason, words.notClean];
  if (isEmptyChange(report)) return [words.emptyChangeHint];
  if (report.estimate)
    return report.estimate.calls === 0 && previewedPaths(report).length > 0 ? [words.addModelHint] : [];
  return report.files.some((file) => file.reason === 'no-model') ? [words.addModelHint] : reason;
}
