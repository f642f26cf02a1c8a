import { changedLines, type LineRange } from '../../core/change.ts';
import { importStatements } from '../imported-roots.ts';
import { holdsLine } from '../ranges.ts';
import type { SourceFile } from '../source-file.ts';
import { namesUsed, wordsIn } from '../words.ts';
import type { ChangedSides } from './changed-symbols.ts';
import type { FindNeighbours } from './neighbours.ts';
import { WEIGHTS } from './snippet.ts';

const CONSTANT = /^[A-Z][A-Z\d_]{2,}$/;

/** The names that one changed file needs to have explained, and the files that it can take them from. */
export interface Needs {
  readonly file: SourceFile;
  readonly weights: ReadonlyMap<string, number>;
  readonly imports: readonly string[];
  readonly neighbours: readonly string[];
}

export async function needsOf(
  { view, after: file }: ChangedSides,
  shown: readonly LineRange[],
  findNeighbours: FindNeighbours,
): Promise<Needs | null> {
  const outline = await file?.outline();
  if (!file || !outline) return null;
  const added = changedLines(view.file, 'new');
  const texts = [...added, ...changedLines(view.file, 'old')].map(({ text }) => text);
  const addedLines = new Set(added.map(({ newLine }) => newLine));
  const calledOn = (isMeant: (line: number) => boolean): string[] =>
    outline.calls.filter(({ line }) => isMeant(line)).map(({ name }) => name);
  const named = [...namesUsed(texts), ...wordsIn(texts.join('\n')).filter((word) => CONSTANT.test(word))];

  const weights = new Map<string, number>();
  for (const name of calledOn((line) => holdsLine(shown, line))) weights.set(name, WEIGHTS.calledNearChange);
  for (const name of named) weights.set(name, WEIGHTS.namedOnChangedLine);
  for (const name of calledOn((line) => addedLines.has(line))) weights.set(name, WEIGHTS.calledByChangedLine);
  const imports = await importStatements([file]);
  return { file, weights, imports, neighbours: findNeighbours(file.path, imports, named.join(' ')) };
}
