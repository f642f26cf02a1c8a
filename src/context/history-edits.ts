import { type ChangedFile, type DiffLine, type Hunk, hunkRange } from '../core/change.ts';

/** One run of changed lines. */
export interface Edit {
  /** Its first line after the change; where it only removes lines, the line that follows them. */
  readonly line: number;
  readonly removed: DiffLine[];
  readonly added: DiffLine[];
}

export function editsOf({ hunks }: Pick<ChangedFile, 'hunks'>): Edit[] {
  return hunks.flatMap(editsIn);
}

function editsIn(hunk: Hunk): Edit[] {
  const edits: Edit[] = [];
  let next = hunkRange(hunk, 'new').startLine;
  let edit: Edit | null = null;
  for (const line of hunk.lines) {
    if (line.kind === 'context') edit = null;
    else {
      edit ??= { line: next, removed: [], added: [] };
      if (edits.at(-1) !== edit) edits.push(edit);
      edit[line.kind].push(line);
    }
    if (line.kind !== 'removed') next++;
  }
  return edits;
}
