import { realpath } from 'node:fs/promises';
import { resolve } from 'node:path';
import { operatorSettings } from '../config/resolve.ts';
import { UsageError } from '../core/errors.ts';
import type { Snapshot } from '../core/snapshot.ts';
import { borrowStore, findCheckout } from '../git/checkout.ts';
import { folderSnapshot } from '../git/folder-snapshot.ts';
import { WorkTree } from '../git/work-tree.ts';
import type { Run } from '../run/run.ts';

/** Opens the files from which a local review in `directory` takes its settings. `root` is where their paths start. */
export async function withLocalRules<T>(
  run: Run,
  directory: string,
  work: (rules: Snapshot, root: string) => Promise<T>,
): Promise<T> {
  const folder = await realpath(resolve(run.cwd, directory)).catch(() => {
    throw new UsageError(`The folder ${resolve(run.cwd, directory)} does not exist. Check the path after -C.`);
  });
  const checkout = await findCheckout(folder, run);
  if (!checkout?.root)
    return work(
      folderSnapshot(folder, async () => [], 0),
      folder,
    );
  const store = await borrowStore(checkout, run);
  try {
    const { files } = new WorkTree(store, checkout, checkout.root, operatorSettings(run.layers), { earlier: [] });
    return await work(files, checkout.root);
  } finally {
    await store.close();
  }
}
