import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { join } from 'node:path';
import type { Settings } from '../config/settings.ts';
import { ServiceError } from '../core/errors.ts';
import { once } from '../core/once.ts';
import type { RunScope } from '../core/run-scope.ts';
import type { CodeRoot, Snapshot } from '../core/snapshot.ts';
import { checkoutAt, resolveCommit } from './checkout.ts';
import { isPlainPath } from './names.ts';
import { type ObjectStore, SUBMODULE_MODE } from './object-store.ts';
import { borrowStore } from './partial-clone.ts';
import { TreeSnapshot } from './tree-snapshot.ts';

export type SubmoduleFetch = (commit: string) => Promise<Snapshot>;

export interface SubmoduleSources {
  /** The checkout's work tree, where submodules may be present. */
  readonly root: string | null;
  /** How to fetch one that is not, by its path; null for one that may not be fetched. */
  readonly fetch: ((path: string) => Promise<SubmoduleFetch | null>) | null;
  /** The caller closes the store. */
  onOpen(store: ObjectStore): void;
}

/** Each submodule of `head` that can be read, at the commit that `head` pins. */
export async function findSubmodules(
  head: TreeSnapshot,
  sources: SubmoduleSources,
  settings: Settings,
  scope: RunScope,
): Promise<CodeRoot[]> {
  const pinned = [...(await head.entries())].filter(([path, { mode }]) => mode === SUBMODULE_MODE && isPlainPath(path));
  const roots = pinned.map(async ([mount, { id }]): Promise<CodeRoot[]> => {
    const folder = sources.root === null ? null : await presentAt(join(sources.root, mount));
    const fetch = await sources.fetch?.(mount);
    if (!folder && !fetch) return [];
    const open = once(async (): Promise<Snapshot> => {
      const checkout = folder === null ? null : await checkoutAt(folder, scope);
      if (checkout && (await resolveCommit(checkout.git, id))) {
        const store = await borrowStore(checkout, scope);
        sources.onOpen(store);
        return new TreeSnapshot(store, id, settings.maxFileBytes);
      }
      if (fetch) return fetch(id);
      throw new ServiceError(`The submodule ${mount} lacks commit ${id}. Run git submodule update.`);
    });
    return [{ mount, kind: 'submodule', open }];
  });
  return (await Promise.all(roots)).flat();
}

async function presentAt(folder: string): Promise<string | null> {
  return existsSync(join(folder, '.git')) && (await realpath(folder)) === folder ? folder : null;
}
