import stringWidth from 'fast-string-width';
import { wrapAnsi } from 'fast-wrap-ansi';
import { sumBy } from '../core/collections.ts';
import { INDENT, paragraph, type Screen, singleLine } from '../report/terminal/screen.ts';
import { terminalSafe } from '../report/terminal-text.ts';
import { allNotes, type Cell, cellSuffix, markedHeading, type Section, type Table, toCell } from './document.ts';

/** The cells of a row, each as its lines. */
type RowLines = ReadonlyArray<readonly string[]>;

const GAP = '  ';
const MIN_NAME_WIDTH = 14;
const MAX_BAR_WIDTH = 40;

/** Joins blocks of lines into the text to print, with a blank line between them. Empty blocks are left out. */
export function terminalDocument(blocks: ReadonlyArray<readonly string[]>): string {
  const texts = blocks.map((lines) => lines.join('\n')).filter(Boolean);
  return `${texts.join('\n\n')}\n`;
}

/** A section as lines that fit the screen and are safe in a terminal or a CI log. */
export function terminalSection(section: Section, screen: Screen): string[] {
  const { bold, dim, isColorSupported } = screen.colours;
  const { table, items = [] } = section;
  const notes = allNotes(section);
  return [
    ...paragraph(markedHeading(section), screen, '', bold),
    ...(table ? terminalTable(table, screen) : []),
    ...items.flatMap(({ label, text }) => [
      ...paragraph(label, screen, INDENT),
      ...paragraph(text, screen, INDENT + INDENT, dim),
    ]),
    // With no colour to set them apart, notes would read as more rows.
    ...(table && notes.length > 0 && !isColorSupported ? [''] : []),
    ...notes.flatMap((note) => paragraph(note, screen, INDENT, dim)),
  ];
}

/**
 * Names on the left and figures on the right. To fit, notes move below their cells, then the header and the names
 * wrap.
 */
function terminalTable(table: Table, screen: Screen): string[] {
  const { dim, green, red } = screen.colours;
  const room = screen.columns - INDENT.length;
  const header = table.header.map(singleLine);
  const cells = table.rows.map((row) => row.map(toCell));
  const beside = withNotesBeside(cells);
  const rows = tableWidth(columnWidths(header, beside)) <= room ? beside : withNotesBelow(cells);
  const widths = fitColumns(header, rows, room);
  const barRoom = Math.min(MAX_BAR_WIDTH, room - tableWidth(widths) - GAP.length);

  function lines(row: RowLines, align: 'top' | 'bottom'): string[] {
    const wrapped = widths.map((width, column) => (row[column] ?? []).flatMap((text) => wrap(text, width)));
    const height = Math.max(...wrapped.map((cell) => cell.length));
    return Array.from({ length: height }, (_, line) => {
      const texts = wrapped.map((cell, column) => {
        const text = cell[align === 'top' ? line : line - height + cell.length] ?? '';
        const space = padding(text, widths[column]);
        return column === 0 ? text + space : space + text;
      });
      // Wrapping can bring a runner's command to the start of a line, so each line is made safe again.
      return terminalSafe(INDENT + texts.join(GAP)).trimEnd();
    });
  }

  function bar(index: number): string {
    const { share = 0, tone = 'muted' } = table.bars?.[index] ?? {};
    if (share === 0 || barRoom < 1) return '';
    return GAP + { good: green, bad: red, muted: dim }[tone]('■'.repeat(Math.max(Math.round(share * barRoom), 1)));
  }

  const paintRest = rows === beside ? String : dim;
  const headings = header.map((text) => [text]);
  return [
    ...lines(headings, 'bottom').map((line) => dim(line)),
    ...rows.flatMap((row, index) =>
      lines(row, 'top').map((line, at) => (at === 0 ? line + bar(index) : paintRest(line))),
    ),
  ];
}

/** Each cell on one line. What follows a figure is padded, so that the figures of a column line up. */
function withNotesBeside(rows: ReadonlyArray<readonly Cell[]>): RowLines[] {
  const suffixWidth = (column: number): number => widest(rows.map((row) => cellSuffix(row[column] ?? { text: '' })));
  return rows.map((row) =>
    row.map((cell, column) => {
      const suffix = cellSuffix(cell);
      return [singleLine(cell.text + suffix) + padding(suffix, column === 0 ? 0 : suffixWidth(column))];
    }),
  );
}

function withNotesBelow(rows: ReadonlyArray<readonly Cell[]>): RowLines[] {
  return rows.map((row) =>
    row.map(({ text, range, note }) => [range ? `${text} ${range}` : text, ...(note ? [note] : [])].map(singleLine)),
  );
}

/** The widths of the columns. If they exceed the room, each shrinks to its longest heading word, and then the first. */
function fitColumns(header: readonly string[], rows: readonly RowLines[], room: number): number[] {
  const whole = columnWidths(header, rows);
  if (tableWidth(whole) <= room) return whole;
  const narrow = columnWidths(header, rows, (heading) => heading.split(' '));
  const [names = 0, ...figures] = narrow;
  return [Math.min(names, Math.max(names - (tableWidth(narrow) - room), MIN_NAME_WIDTH)), ...figures];
}

function columnWidths(
  header: readonly string[],
  rows: readonly RowLines[],
  split = (text: string) => [text],
): number[] {
  return header.map((heading, column) => widest([...split(heading), ...rows.flatMap((row) => row[column] ?? [])]));
}

function tableWidth(widths: readonly number[]): number {
  return sumBy(widths, (width) => width + GAP.length) - GAP.length;
}

function widest(texts: readonly string[]): number {
  return Math.max(0, ...texts.map((text) => stringWidth(text)));
}

function padding(text: string, width = 0): string {
  return ' '.repeat(Math.max(width - stringWidth(text), 0));
}

/** Text that fits is kept as it is, since wrapping would trim its padding. */
function wrap(text: string, width: number): string[] {
  return stringWidth(text) <= width ? [text] : wrapAnsi(text, Math.max(width, 2), { hard: true }).split('\n');
}
