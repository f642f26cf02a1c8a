import { paragraphs } from '../report/markdown.ts';
import { pipeTable, sanitiseInline } from '../report/sanitise.ts';
import { allNotes, cellSuffix, markedHeading, type Section, type Table, toCell } from './document.ts';

/** A section as Markdown, under a heading of this level. Every string in it is sanitised. */
export function markdownSection(section: Section, level = 2): string {
  const { table, items = [] } = section;
  return paragraphs([
    `${'#'.repeat(level)} ${sanitiseInline(markedHeading(section))}`,
    table && markdownTable(table),
    items.map(({ label, text }) => `- **${sanitiseInline(label)}**: ${sanitiseInline(text)}`).join('\n'),
    ...allNotes(section).map(sanitiseInline),
  ]);
}

function markdownTable({ header, rows }: Table): string {
  const lines = [header, ...rows].map((row) =>
    row.map(toCell).map((cell) => sanitiseInline(cell.text + cellSuffix(cell))),
  );
  return pipeTable(lines, (column) => column > 0);
}
