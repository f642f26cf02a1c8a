import stringWidth from 'fast-string-width';
import { wrapAnsi } from 'fast-wrap-ansi';
import { INDENT, type Screen, singleLine } from '../../report/terminal/screen.ts';
import { terminalSafe } from '../../report/terminal-text.ts';
import { sum } from '../measures.ts';
import type { Table } from './section.ts';

const GAP = '  ';
const NARROWEST_NAMES = 14;
const MAX_BAR_LENGTH = 40;

/** Names on the left and figures on the right. To fit, the header is folded first, and then the names. */
export function terminalTable(table: Table, screen: Screen): string[] {
  const { dim, cyan, green, red } = screen.colours;
  const header = table.header.map(singleLine);
  const rows = table.rows.map((row) => row.map(singleLine));
  const inset = rows.some((row) => row.length === 1) ? INDENT : '';
  const widths = fitColumns(header, rows, inset, screen.columns - INDENT.length);
  const [nameWidth = 0] = widths;
  const barRoom = Math.min(MAX_BAR_LENGTH, screen.columns - INDENT.length - sum(widths) - GAP.length * widths.length);

  function line(cells: readonly string[]): string {
    const padded = widths.map((width, column) => {
      const cell = cells[column] ?? '';
      const padding = ' '.repeat(Math.max(width - stringWidth(cell), 0));
      return column === 0 ? cell + padding : padding + cell;
    });
    return terminalSafe(INDENT + padded.join(GAP)).trimEnd();
  }

  function bar(index: number): string {
    const { share = 0, tone = 'plain' } = table.bars?.[index] ?? {};
    if (share === 0 || barRoom < 1) return '';
    return GAP + { good: green, bad: red, plain: dim }[tone]('■'.repeat(Math.max(Math.round(share * barRoom), 1)));
  }

  const folded = header.map((text, column) => fold(text, widths[column] ?? 0));
  const height = Math.max(...folded.map((lines) => lines.length));
  return [
    ...Array.from({ length: height }, (_, row) =>
      dim(line(folded.map((lines) => lines[row - height + lines.length] ?? ''))),
    ),
    ...rows.flatMap(([name = '', ...figures], index) => {
      if (figures.length === 0) return [cyan(line([name]))];
      const [first = '', ...rest] = fold(name, nameWidth - inset.length).map((part) => inset + part);
      return [line([first, ...figures]) + bar(index), ...rest.map((part) => line([part]))];
    }),
  ];
}

function fitColumns(header: readonly string[], rows: readonly string[][], inset: string, room: number): number[] {
  const widest = (texts: readonly string[]): number => Math.max(0, ...texts.map((text) => stringWidth(text)));
  const cells = header.map((_, column) => widest(rows.map((row) => (column === 0 ? inset : '') + (row[column] ?? ''))));
  const excess = (widths: readonly number[]): number => sum(widths) + GAP.length * (widths.length - 1) - room;

  const roomy = header.map((text, column) => Math.max(cells[column] ?? 0, stringWidth(text)));
  if (excess(roomy) <= 0) return roomy;
  const [names = 0, ...figures] = header.map((text, column) => Math.max(cells[column] ?? 0, widest(text.split(' '))));
  return [Math.min(names, Math.max(names - excess([names, ...figures]), NARROWEST_NAMES)), ...figures];
}

function fold(text: string, width: number): string[] {
  return wrapAnsi(text, Math.max(width, 2), { hard: true }).split('\n');
}
