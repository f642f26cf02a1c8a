import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { compactMap } from '../core/collections.ts';
import type { PathAttribute, Snapshot } from '../core/snapshot.ts';
import { decodeText } from '../core/text.ts';
import { nulFields, terminated } from './git.ts';
import { foldersAbove, isPlainPath } from './names.ts';
import type { ObjectStore } from './object-store.ts';

export type AttributeReader = (paths: readonly string[]) => Promise<Map<string, PathAttribute>>;

const MEANINGS = new Map<string, PathAttribute>([
  ['linguist-vendored', 'vendored'],
  ['linguist-generated', 'generated'],
  ['gitlab-generated', 'generated'],
]);

/** Reads attributes from the `.gitattributes` files of `rules` alone, and asks git about each path once. */
export function attributeReader(store: ObjectStore, rules: Snapshot | null): AttributeReader {
  const known = new Map<string, PathAttribute | undefined>();
  return async (paths) => {
    const unknown = paths.filter((path) => !known.has(path) && isPlainPath(path));
    const found = rules && unknown.length > 0 ? await checkAttributes(store, rules, unknown) : null;
    for (const path of unknown) known.set(path, found?.get(path));
    return compactMap(paths.map((path) => [path, known.get(path)]));
  };
}

async function checkAttributes(
  store: ObjectStore,
  rules: Snapshot,
  paths: readonly string[],
): Promise<Map<string, PathAttribute>> {
  const found = new Map<string, PathAttribute>();
  const names = [...new Set(paths.flatMap(foldersAbove))].map((folder) => `${folder}.gitattributes`);
  const files = [...(await rules.read(names))];
  if (!files.some(([, bytes]) => /-(generated|vendored)/.test(decodeText(bytes)))) return found;

  // Before 2.40, git reads attributes only from a work tree or an index.
  const workTree = store.temporaryPath();
  for (const [name, bytes] of files) {
    await mkdir(dirname(join(workTree, name)), { recursive: true });
    await writeFile(join(workTree, name), bytes);
  }
  const git = store.withNewIndex().with({ cwd: workTree, env: { GIT_WORK_TREE: workTree } });
  const input = terminated(paths, '\0');
  const fields = nulFields(await git.run(['check-attr', '-z', '--stdin', ...MEANINGS.keys()], { input }));
  for (let at = 0; at < fields.length; at += 3) {
    const [path = '', name = '', value = ''] = fields.slice(at, at + 3);
    const meaning = MEANINGS.get(name);
    if (!meaning || value === 'unspecified') continue;
    if (value !== 'unset' && value !== 'false') found.set(path, meaning);
    else if (!found.has(path)) found.set(path, 'source');
  }
  return found;
}
