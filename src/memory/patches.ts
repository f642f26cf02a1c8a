import type { ChangedFile } from '../core/change.ts';
import { remember, thoseThatFit } from '../core/collections.ts';
import { ServiceError, UsageError } from '../core/errors.ts';
import type { FileReport } from '../core/report.ts';
import { decodeText, sha256, splitLines } from '../core/text.ts';
import { type LocalPatch, localIncrement } from '../git/local-patch.ts';
import { SUBMODULE_MODE } from '../git/object-store.ts';
import type { TreeChange } from '../git/tree-changes.ts';
import type { FollowedSession } from '../pull-request/earlier-work.ts';
import { isSamePatch } from '../pull-request/markers/checkpoint.ts';
import type { Commits } from '../pull-request/markers/payloads.ts';
import type { ReviewSession } from '../review/session.ts';
import type { FileCopy, ReviewRecord } from './record.ts';

// A pull request's earlier patches are commits. A local one may never be committed, so it is kept as a list of blob ids.
// Git has the blobs that were committed. Of the others we keep a copy, masked as the model saw it.

type Kept = Pick<ReviewRecord, 'patches' | 'copies'>;

const MAX_COPIED_BYTES = 20 * 1024 * 1024;

interface Increment {
  readonly files: readonly ChangedFile[];
  /** The paths whose earlier content is gone. They show as changed since the base. */
  readonly lost: ReadonlySet<string>;
}

/** The session, able to tell what has changed since any of the kept patches. */
export function withIncrements(session: ReviewSession, today: LocalPatch, kept: Kept | null): FollowedSession {
  const commits = { base: today.base, head: today.tree };
  const increments = new Map<string, Promise<Increment | null>>();
  return {
    ...session,
    commits,
    async increment(since, path): Promise<readonly ChangedFile[] | null> {
      if (isSamePatch(since, commits)) return [];
      const found = await remember(increments, since.base + since.head, async () =>
        kept ? incrementSince(since, kept, today, session.change.files) : null,
      );
      return found === null || (path !== undefined && found.lost.has(path)) ? null : found.files;
    },
  };
}

async function incrementSince(
  since: Commits,
  { patches, copies }: Kept,
  today: LocalPatch,
  files: readonly ChangedFile[],
): Promise<Increment | null> {
  const { store } = today.repository;
  const earlier = patches.find(({ at }) => isSamePatch(at, since));
  if (!earlier) return null;
  const atHand = await store.sizes([since.base, ...earlier.edits.flatMap((edit) => edit.new?.id ?? [])]);
  if (!atHand.has(since.base)) return null;

  const edits: TreeChange[] = [];
  const lost = new Set<string>();
  for (const edit of earlier.edits) {
    const { path, new: entry } = edit;
    const copy = entry && copies[entry.id];
    if (!entry || entry.mode === SUBMODULE_MODE || atHand.has(entry.id)) edits.push(edit);
    else if (copy) edits.push({ ...edit, new: { ...entry, id: await store.write(restore(copy, path, files)) } });
    else lost.add(path);
  }
  try {
    return { files: await localIncrement({ base: since.base, edits }, today), lost };
  } catch (error) {
    // Git may have pruned a part of an abandoned base. The checkpoint's digests then tell what is new.
    if (error instanceof ServiceError || error instanceof UsageError) return null;
    throw error;
  }
}

/** Masked copies of today's uncommitted files that a model has read. A notebook's would be no notebook any more. */
export async function copyFiles(
  { change, context }: ReviewSession,
  uncommitted: ReadonlySet<string>,
  reports: readonly FileReport[],
): Promise<Kept['copies']> {
  const read = new Set(reports.filter(({ status }) => status !== 'skipped').map(({ path }) => path));
  const files = change.files.filter(({ path, kind }) => kind === 'text' && uncommitted.has(path) && read.has(path));
  const copies: Kept['copies'] = {};
  for (const file of thoseThatFit(files, MAX_COPIED_BYTES, (it) => it.new?.size ?? 0)) {
    const { newLines, encoding, isNotebook } = await context.view(file);
    if (!file.new?.blobId || !file.new.bytes || !newLines || isNotebook || encoding.startsWith('utf-16')) continue;
    const plain = splitLines(decodeText(file.new.bytes, encoding));
    const lines = rawLines(file.new.bytes);
    if (plain.length !== newLines.length || lines.length !== newLines.length) continue;
    const hidden: FileCopy['hidden'] = {};
    for (const [index, line] of lines.entries()) {
      if (plain[index] === newLines[index]) continue;
      hidden[index] = lineHash(line);
      lines[index] = Buffer.from(`${newLines[index]}\n`).toString('latin1');
    }
    copies[file.new.blobId] = { lines, hidden };
  }
  return copies;
}

/** A copy's bytes. A masked line comes back if today's file still has it, so that it does not show as changed. */
function restore({ lines, hidden }: FileCopy, path: string, files: readonly ChangedFile[]): Buffer {
  const file = files.find((it) => it.path === path) ?? files.find(({ oldPath }) => oldPath === path);
  const sides = Object.keys(hidden).length > 0 ? [file?.old?.bytes, file?.new?.bytes] : [];
  const known = new Map(sides.flatMap((bytes) => (bytes ? rawLines(bytes) : [])).map((it) => [lineHash(it), it]));
  return Buffer.from(lines.map((line, index) => known.get(hidden[index] ?? '') ?? line).join(''), 'latin1');
}

/** Lines with their endings, in Latin-1, which carries any bytes unchanged. */
export function rawLines(bytes: Uint8Array): string[] {
  return (
    Buffer.from(bytes)
      .toString('latin1')
      .match(/[^\n]*\n|[^\n]+/g) ?? []
  );
}

function lineHash(line: string): string {
  return sha256(line).slice(0, 12);
}

/** The patches that are still referred to, with their copies and no others. */
export function stillNeeded({ patches, copies }: Kept, wanted: readonly Commits[]): Kept {
  const needed = patches.filter(
    ({ at }, index) =>
      wanted.some((it) => isSamePatch(it, at)) && patches.findIndex((it) => isSamePatch(it.at, at)) === index,
  );
  const ids = new Set(needed.flatMap(({ edits }) => edits.map((edit) => edit.new?.id)));
  return { patches: needed, copies: Object.fromEntries(Object.entries(copies).filter(([id]) => ids.has(id))) };
}
