import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { relative, resolve, sep } from 'node:path';
import querystring from 'node:querystring';
import type { Link, Settings } from '../config/settings.ts';
import { UsageError } from '../core/errors.ts';
import { once } from '../core/once.ts';
import type { RunScope } from '../core/run-scope.ts';
import type { CodeRoot, Snapshot } from '../core/snapshot.ts';
import { httpOrigin, type Network } from '../http/network.ts';
import { borrowStore, type Checkout, checkoutAt, findCheckout, requireCommit, resolveCommit } from './checkout.ts';
import { FetchBudget } from './fetch-budget.ts';
import { folderSnapshot, listFolder } from './folder-snapshot.ts';
import { type FetchContext, Mirror } from './mirror.ts';
import { isGitUrl } from './names.ts';
import { type Closable, closeAll } from './object-store.ts';
import { addressFor, type GitRemote, type RemoteAddress } from './remote.ts';
import { TreeSnapshot } from './tree-snapshot.ts';
import { WorkTree } from './work-tree.ts';

/** The repositories named by `--link`. Nothing is fetched until a root is opened, but a missing folder is refused now. */
export function openLinks(
  settings: Settings,
  forgeRemote: GitRemote | null,
  network: Network,
  scope: RunScope,
): { roots: CodeRoot[]; close(): Promise<void> } {
  const missing = settings.link.find(
    ({ location }) => !isGitUrl(location) && !existsSync(resolve(scope.cwd, location)),
  );
  if (missing) {
    throw new UsageError(`--link ${missing.name}: ${missing.location} does not exist. Name a folder or a git URL.`);
  }
  const context = { settings, network, scope };
  const opened: Closable[] = [];
  const open = (link: Link): Promise<Snapshot> =>
    isGitUrl(link.location)
      ? fetchSnapshot(linkAddress(link.location, forgeRemote), link.ref ?? 'HEAD', context, opened)
      : openFolder(link, context, opened);
  return {
    roots: settings.link.map((link) => ({ mount: `@${link.name}`, kind: 'link', open: once(() => open(link)) })),
    close: () => closeAll(opened),
  };
}

/** The files of another repository at a ref or commit. What must be closed later is added to `opened`. */
export async function fetchSnapshot(
  address: RemoteAddress,
  ref: string,
  context: FetchContext,
  opened: Closable[],
): Promise<Snapshot> {
  const mirror = await Mirror.open(address, null, context);
  opened.push(mirror);
  const commit = await mirror.fetchTip(ref);
  const fetcher = new FetchBudget(mirror).fetcherFor([]);
  return new TreeSnapshot(mirror.store, commit, context.settings.maxFileBytes, fetcher);
}

/** A link's address. Credentials typed into the URL move to the header, out of messages and the list of processes. */
export function linkAddress(location: string, forge: RemoteAddress | null): RemoteAddress {
  const url = httpOrigin(location) === null ? null : new URL(location);
  if (!url?.username && !url?.password) return addressFor(location, forge);
  const credentials = Buffer.from(querystring.unescape(`${url.username}:${url.password}`)).toString('base64');
  return { url: url.origin + url.pathname, authorization: `Basic ${credentials}` };
}

async function openFolder(link: Link, context: FetchContext, opened: Closable[]): Promise<Snapshot> {
  const { settings, scope } = context;
  const folder = await realpath(resolve(scope.cwd, link.location));
  const checkout = await findCheckout(folder, scope);
  if (!checkout && link.ref !== null) {
    throw new UsageError(`--link ${link.name}: ${link.location} is no git repository. Leave out #${link.ref}.`);
  }
  if (checkout && (link.ref !== null || checkout.root === null)) {
    const store = await borrowStore(checkout, scope);
    opened.push(store);
    const inner = checkout.root === null ? '' : relative(checkout.root, folder).replaceAll(sep, '/');
    const { id } = await requireCommit(checkout, `--link ${link.name}:`, link.ref ?? 'HEAD');
    return new TreeSnapshot(store, `${id}:${inner}`, settings.maxFileBytes);
  }
  const inRepository = async (place: string): Promise<string[] | null> => {
    const nested = place === folder ? checkout : await checkoutAt(place, scope);
    return nested?.root ? listCheckout(nested, nested.root, place, context, opened) : null;
  };
  // A folder that its repository ignores as a whole, such as an unpacked SDK, was still named on purpose.
  const paths = (await inRepository(folder)) ?? (await listFolder(folder, inRepository));
  return folderSnapshot(folder, async () => paths, settings.maxFileBytes);
}

/** The files in a checkout's folder that git neither ignores nor encrypts; null if it ignores them all. */
async function listCheckout(
  checkout: Checkout,
  root: string,
  folder: string,
  { settings, scope }: FetchContext,
  opened: Closable[],
): Promise<string[] | null> {
  const store = await borrowStore(checkout, scope);
  opened.push(store);
  const head = await resolveCommit(checkout.git, 'HEAD');
  const workTree = new WorkTree(store, checkout, root, settings, { earlier: head ? [head] : [] });
  const prefix = folder === root ? '' : `${relative(root, folder).replaceAll(sep, '/')}/`;
  const paths = (await workTree.files.paths()).filter((path) => path.startsWith(prefix));
  if (paths.length === 0) return null;
  const encrypted = await (await workTree.filters()).encrypted(paths);
  return paths.filter((path) => !encrypted.has(path)).map((path) => path.slice(prefix.length));
}
