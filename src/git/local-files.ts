import pLimit from 'p-limit';
import type { Change, ChangedFile } from '../core/change.ts';
import { splitLines } from '../core/text.ts';
import type { AttributeReader } from './attributes.ts';
import { readChangedFiles } from './changed-files.ts';
import { asEncrypted, isDecrypted, markCiphertext } from './ciphertext.ts';
import { type ChangeLimits, limitsFor, type SettingsFor } from './limits.ts';
import { isRegularFile, type ObjectStore } from './object-store.ts';
import { blobIds, joinRenames, renameCandidates, type TreeChange } from './tree-changes.ts';
import type { WorkTree } from './work-tree.ts';

/** What a local change is read from. A bare repository, or a patch outside any, has no work tree. */
export interface LocalRepository {
  readonly store: ObjectStore;
  readonly workTree: WorkTree | null;
  readonly attributes: AttributeReader;
  readonly limits: ChangeLimits;
  readonly settingsFor?: SettingsFor;
}

/** A change, and the tree that it leads to where there is one. */
export interface ChangeAndTree {
  readonly change: Change;
  readonly tree: string | null;
}

const FILES_AT_ONCE = 4;

/** The files of a local change, in which those that git stores encrypted are only named. */
export async function readLocalFiles(
  found: readonly TreeChange[],
  { store, workTree, attributes, limits: given, settingsFor }: LocalRepository,
): Promise<ChangedFile[]> {
  const limits = await limitsFor(found, given, settingsFor);
  if (!workTree) return markCiphertext(await readChangedFiles(store, found, attributes, limits));
  const filters = await workTree.filters();
  const regular = found.filter((file) => [file.old, file.new].some((side) => side && isRegularFile(side)));
  const encrypted = await filters.encrypted(regular.map(({ path }) => path));
  // What git has stored is never the plain text of a secret, so a guess withholds only the file on disk.
  for (const { path, new: entry } of regular) {
    if (encrypted.get(path) === 'guessed' && entry && !filters.isStandIn(entry.id)) encrypted.delete(path);
  }
  const closed = found.filter(({ path }) => encrypted.has(path));
  const open = await pLimit(FILES_AT_ONCE).map(
    found.filter(({ path }) => !encrypted.has(path)),
    (file) => filters.withLfsContent(file, limits.maxFileBytes),
  );
  const read = (await readChangedFiles(store, open, attributes, limits)).map((file) => {
    if (!isDecrypted(file.old?.bytes ?? file.old?.beginning, file.new?.bytes)) return file;
    filters.addEncrypted(file.path);
    return asEncrypted(file);
  });

  await store.obtain(renameCandidates(closed).flatMap(blobIds));
  const named = (await joinRenames(store, closed)).map((file) => ({
    ...asEncrypted(file),
    isGuess: encrypted.get(file.path) === 'guessed',
  }));
  return [...markCiphertext(read), ...named].sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** A change's title and description. A single message gives both, as on the forges; several are listed under `name`. */
export function describeChange(name: string, messages: readonly string[]): { title: string; description: string } {
  if (messages.length !== 1) return { title: name, description: messages.join('\n\n') };
  const [title = '', ...body] = splitLines(messages.join(''));
  return { title, description: body.join('\n').trim() };
}
