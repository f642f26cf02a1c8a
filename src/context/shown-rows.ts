import { remember } from '../core/collections.ts';
import { formatPath, GAP } from './numbered-lines.ts';

/** Whether the prompt holds a numbered line of a file, letter for letter. */
export type IsInPrompt = (path: string, row: string) => boolean;

const NUMBERED = /^(?:old )?(\d+) [ +-]/;
/** A shorter run is sent again, since the mark would save little and the code reads better whole. */
const MIN_SKIPPED_ROWS = 8;

/**
 * Reads which lines a prompt shows from its text: excerpts, related code and look-ups all put numbered lines under a
 * path. Going by the text means that no line is held back which the model does not really have.
 */
export function rowsInPrompt(prompt: string): IsInPrompt {
  const byHeading = new Map<string, Set<string>>();
  let heading = '';
  for (const line of prompt.split('\n')) {
    if (NUMBERED.test(line)) remember(byHeading, heading, () => new Set()).add(line);
    else if (line !== GAP && !/^(\[lines \d|The file (has|is deleted))/.test(line)) heading = line;
  }
  const byPath = new Map<string, Array<Set<string>>>();
  const under = (path: string): Array<Set<string>> => {
    const starts = [`${formatPath(path)} (`, `## read ${JSON.stringify(path)}`];
    const isAbout = (text: string): boolean => text === formatPath(path) || starts.some((one) => text.startsWith(one));
    return [...byHeading].flatMap(([text, rows]) => (isAbout(text) ? [rows] : []));
  };
  return (path, row) => remember(byPath, path, () => under(path)).some((rows) => rows.has(row));
}

/** Replaces each long run of rows that the prompt already shows by a mark that names its lines. */
export function withoutShown(path: string, rows: readonly string[], isInPrompt: IsInPrompt): string[] {
  const runs: Array<{ isShown: boolean; rows: string[] }> = [];
  for (const row of rows) {
    const isShown = isInPrompt(path, row);
    const last = runs.at(-1);
    if (last?.isShown === isShown) last.rows.push(row);
    else runs.push({ isShown, rows: [row] });
  }
  return runs.flatMap(({ isShown, rows: run }) => {
    if (!isShown || run.length < MIN_SKIPPED_ROWS) return run;
    const kept = run.filter((row) => !row.startsWith('old '));
    const numbers = (kept.length > 0 ? kept : run).map(lineOfRow);
    return [`[lines ${numbers[0]}-${numbers.at(-1)} are shown above]`];
  });
}

/** The number that a row starts with, on whichever side. */
export function lineOfRow(row: string): number | null {
  const number = NUMBERED.exec(row)?.[1];
  return number === undefined ? null : Number(number);
}
