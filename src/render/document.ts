// The parts of a report, whatever its format. All strings are plain text, which each writer escapes in its own way.

export interface Section {
  readonly heading: string;
  readonly mark?: Mark;
  /** How to read the section. A page has it above the table, and text has it as the first note. */
  readonly lead?: string;
  readonly table?: Table;
  /** A list, which only the terminal and Markdown show. */
  readonly items?: ReadonlyArray<{ readonly label: string; readonly text: string }>;
  /** Empty notes are left out. */
  readonly notes?: readonly string[];
}

/** A warning that figures were not counted. */
export type Mark = 'estimate' | 'model-labelled';

export interface Table {
  readonly header: readonly string[];
  /** The first cell names the row, and the others are figures. */
  readonly rows: ReadonlyArray<ReadonlyArray<string | Cell>>;
  /** For each row, a share from 0 to 1 to draw beside it. Markdown has no bars. */
  readonly bars?: ReadonlyArray<{ readonly share: number; readonly tone: 'good' | 'bad' | 'muted' }>;
}

export interface Cell {
  readonly text: string;
  /** The interval around a figure. */
  readonly range?: string;
  /** What a figure rests on, such as its sample. */
  readonly note?: string;
  /** An addition to the note that only a wide page has room for. */
  readonly detail?: string;
  /** The figure rests on too little to be compared, so a page shows it faintly. */
  readonly isWeak?: boolean;
  /** Where a page links a row's name to. */
  readonly url?: string;
}

export function toCell(cell: string | Cell): Cell {
  return typeof cell === 'string' ? { text: cell } : cell;
}

/** The heading of a section in a format that cannot draw its mark. */
export function markedHeading({ heading, mark }: Section): string {
  return mark ? `${heading} (${mark})` : heading;
}

/** The lead and the notes that are not empty, for a format that has them all below the table. */
export function allNotes({ lead = '', notes = [] }: Section): string[] {
  return [lead, ...notes].filter(Boolean);
}

/** What follows a cell's text when all of it is on one line, with a leading space. */
export function cellSuffix({ range, note }: Cell): string {
  return (range ? ` ${range}` : '') + (note ? ` (${note})` : '');
}
