import { diffWordsWithSpace } from 'diff';
import type { Finding, Location } from '../../core/finding.ts';
import type { ReportedFinding } from '../../core/report.ts';
import type { Severity } from '../../core/severity.ts';
import { categoryName, confidenceFact, lineRange, listSome, ruleLabel, rulePlace, shownFix } from '../digest.ts';
import { printable } from '../safe-code.ts';
import { suggestionDiff } from '../suggestion-diff.ts';
import { terminalSafe } from '../terminal-text.ts';
import { factRow, INDENT, type Paint, paragraph, prose, type Screen, singleLine, wrapVerbatim } from './screen.ts';

/** Masked lines of a finding's file, on its side, that include the finding's lines. The whole file will do. */
export interface CodeFrame {
  /** The number of the first of `lines`. */
  readonly startLine: number;
  readonly lines: readonly string[];
}

const SEVERITY_COLOURS = { critical: 'red', major: 'yellow', minor: 'blue', info: 'cyan' } as const;
const MAX_OTHER_PLACES = 10;

const CONTEXT_LINES = 2;
const MAX_FRAME_LINES = 16;
const MAX_LINE_LENGTH = 400;
const MAX_MARKED_WORDS = 10;

/** A whole finding as groups of lines, to be printed with a blank line between them. */
export async function findingBlocks(
  finding: ReportedFinding,
  excerpt: CodeFrame | null,
  screen: Screen,
): Promise<string[][]> {
  const { colours, words } = screen;
  const { rule, alsoAt } = finding;
  const fix = shownFix(finding, words);
  const places = listSome(alsoAt, MAX_OTHER_PLACES, (place) => placeName(place, screen), words);
  return [
    [
      ...findingHeading(finding, screen),
      ...factRow(
        [
          ...memoryFacts(finding, screen),
          ...(finding.needsPerson ? [words.needsPerson] : []),
          categoryName(finding, words),
          ...finding.sources,
          confidenceFact(finding, words),
        ],
        screen,
        INDENT,
      ),
    ],
    await codeFrame(finding, excerpt, severityPaint(finding.severity, screen), screen),
    finding.body.trim() ? prose(finding.body, screen, INDENT) : [],
    rule
      ? [
          ...paragraph(`${ruleLabel(rule, words)}: ${rulePlace(rule)}`, screen, INDENT, colours.dim),
          ...(rule.quote === finding.title ? [] : paragraph(rule.quote, screen, INDENT + INDENT, colours.italic)),
        ]
      : [],
    places ? paragraph(`${words.sameCause}: ${places}`, screen, INDENT) : [],
    fix ? [INDENT + colours.dim(fix.label), ...diffFrame(finding, fix.code, screen)] : [],
  ];
}

/** The severity and title, then the place, which is never wrapped so that a terminal can still open it. */
export function findingHeading(finding: Finding, screen: Screen): string[] {
  const { colours, words } = screen;
  const label = colours.bold(severityPaint(finding.severity, screen)(`● ${words.severity[finding.severity]}`));
  return [
    ...paragraph(finding.title, screen, `${label}  `, colours.bold),
    INDENT + colours.underline(placeName(finding, screen)),
  ];
}

/** What a local review that remembers adds to a finding: the id to dismiss it by, and whether it was there before. */
export function memoryFacts(
  { shortId, status }: Finding & Partial<Pick<ReportedFinding, 'shortId' | 'status'>>,
  { words }: Screen,
): string[] {
  return shortId === undefined
    ? []
    : [words.memory.id(shortId), ...(status === 'open' ? [words.memory.stillOpen] : [])];
}

export function severityPaint(severity: Severity, { colours }: Screen): Paint {
  return colours[SEVERITY_COLOURS[severity]];
}

export function placeName(place: Location, { words }: Screen): string {
  const name = singleLine(`${place.path}:${lineRange(place)}`);
  return place.side === 'old' ? words.removed(name) : name;
}

/** The finding's lines, marked and numbered, between a few of their neighbours. */
async function codeFrame(finding: Finding, excerpt: CodeFrame | null, mark: Paint, screen: Screen): Promise<string[]> {
  const { colours } = screen;
  const source = excerpt ?? { startLine: finding.startLine, lines: finding.quote.split(/\r?\n/) };
  const isMarked = (number: number): boolean => number >= finding.startLine && number <= finding.endLine;
  const from = Math.max(finding.startLine - CONTEXT_LINES - source.startLine, 0);
  const rows = source.lines
    .slice(from, finding.endLine + CONTEXT_LINES - source.startLine + 1)
    .map((text, index) => ({ text, number: source.startLine + from + index }));
  const hasCode = ({ text }: { text: string }): boolean => text.trim() !== '';
  const framed = rows.slice(Math.max(rows.findIndex(hasCode), 0), rows.findLastIndex(hasCode) + 1);
  const shown = framed.slice(0, MAX_FRAME_LINES);

  const plain = displayLines(
    shown.map(({ text }) => (text.length > MAX_LINE_LENGTH ? `${text.slice(0, MAX_LINE_LENGTH)}…` : text)),
  );
  const code = colours.isColorSupported
    ? await (await import('./highlight.ts')).highlight(finding.path, plain, screen)
    : plain;
  const digits = gutterDigits(finding);
  const frame = shown.flatMap(({ number }, index) => {
    const label = String(number).padStart(digits);
    const gutter = isMarked(number) ? `${mark('>')} ${label}` : `  ${colours.dim(label)}`;
    return codeRows(gutter, code[index] ?? '', digits, screen);
  });
  return framed.length > shown.length ? [...frame, ...codeRows(' '.repeat(digits + 2), '…', digits, screen)] : frame;
}

/** A suggestion as a diff. It is never shortened, since `--fix` asks for consent to what it shows. */
export function diffFrame(finding: Finding, suggestion: string, screen: Screen): string[] {
  const paints = { ' ': String, '-': screen.colours.red, '+': screen.colours.green };
  const diff = suggestionDiff(finding.quote, suggestion);
  const code = displayLines(diff.map(({ text }) => text));
  const digits = gutterDigits(finding);
  for (const pair of diff
    .map(({ sign }) => sign)
    .join('')
    .matchAll(/(?<!-)-\+(?!\+)/g)) {
    code.splice(pair.index, 2, ...markChangedWords(code[pair.index] ?? '', code[pair.index + 1] ?? '', screen));
  }
  return diff.flatMap(({ sign }, index) =>
    codeRows(paints[sign](sign.padStart(digits + 2)), paints[sign](code[index] ?? ''), digits, screen),
  );
}

/** Highlights the changed words where one line replaces another, since a small change is easy to miss. */
function markChangedWords(before: string, after: string, { colours }: Screen): [string, string] {
  const parts = diffWordsWithSpace(before, after, { maxEditLength: MAX_MARKED_WORDS });
  if (!parts) return [before, after];
  const side = (other: 'added' | 'removed'): string =>
    parts
      .filter((part) => !part[other])
      .map(({ value, added, removed }) => (added || removed ? colours.inverse(value) : value))
      .join('');
  return [side('added'), side('removed')];
}

function gutterDigits({ endLine }: Finding): number {
  return String(endLine + CONTEXT_LINES).length;
}

/** Lines of code as they are shown: control characters spelt out, and the indentation that all share removed. */
function displayLines(lines: readonly string[]): string[] {
  const safe = lines.map((line) => terminalSafe(printable(line).replaceAll('\t', '    ')).replaceAll('\n', ' '));
  const shared = Math.min(...safe.map((line) => line.search(/[^ ]/)).filter((start) => start >= 0));
  return safe.map((line) => line.slice(shared));
}

function codeRows(gutter: string, code: string, digits: number, { colours, columns }: Screen): string[] {
  const blank = ' '.repeat(digits + 2);
  return wrapVerbatim(code, columns - INDENT.length - blank.length - 3).map((row, index) =>
    `${INDENT}${index === 0 ? gutter : blank} ${colours.dim(index === 0 ? '│' : '┆')} ${row}`.trimEnd(),
  );
}
