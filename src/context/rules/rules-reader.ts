import { posix } from 'node:path';
import { once } from '../../core/once.ts';
import { ancestry } from '../../git/names.ts';
import { type GuardedTree, pathInside } from '../codebase.ts';

/** A chain of more symbolic links than this is taken for a loop. */
const MAX_LINK_HOPS = 8;
const MAX_LINKED_FOLDER_DEPTH = 3;
/** Where git cannot make symbolic links, as on Windows, it writes the target's path into a plain file. */
const LINK_AS_TEXT = /^[\w./-]{1,300}\.\w+$/;

export interface RulesFile {
  /** Where it really is, after symbolic links. */
  readonly path: string;
  /** The masked text. */
  readonly text: string;
}

/** Reads through symbolic links, but only inside the tree, whose guard still decides what may be sent. */
export interface RulesReader {
  /** Reads files by name. One that is unreadable is null, and one that does not exist is left out. */
  read(names: readonly string[]): Promise<Map<string, RulesFile | null>>;
  /** Every file's name, with those beneath the wanted links to folders; and the wanted links that lead nowhere. */
  list(isWantedLink: (path: string) => boolean): Promise<{ names: string[]; broken: string[] }>;
}

export function rulesReader(tree: GuardedTree, isClosed: (path: string) => boolean): RulesReader {
  const listed = once(async () => new Set(await tree.paths()));

  /** The real path of each name; null where a link leaves the repository or never ends. */
  async function resolve(names: readonly string[]): Promise<Map<string, string | null>> {
    const resolved = new Map<string, string | null>();
    let pending = names.map((name) => ({ name, path: name }));
    for (let hop = 0; hop <= MAX_LINK_HOPS && pending.length > 0; hop += 1) {
      const steps = new Set(pending.flatMap(({ path }) => ancestry(path)));
      const links = await tree.links((path) => steps.has(path));
      pending = pending.flatMap(({ name, path }) => {
        const link = ancestry(path).find((step) => links.has(step));
        resolved.set(name, link === undefined ? path : null);
        const target = link === undefined ? null : targetOf(link, links.get(link) ?? '');
        return target ? [{ name, path: target + path.slice(link?.length) }] : [];
      });
    }
    return resolved;
  }

  async function readOnce(names: readonly string[]): Promise<Map<string, RulesFile | null>> {
    const resolved = await resolve(names.filter((name) => !isClosed(name)));
    const paths = await listed();
    const found = await tree.read(
      [...resolved.values()].filter((path) => path !== null).filter((path) => paths.has(path)),
    );
    const texts = new Map(
      await Promise.all(found.map(async (file) => [file.path, (await file.lines()).join('\n')] as const)),
    );
    const files = new Map<string, RulesFile | null>();
    for (const [name, path] of resolved) {
      const text = path === null ? undefined : texts.get(path);
      if (path !== null && text !== undefined) files.set(name, { path, text: text.replace(/\r/g, '\n') });
      else if (path !== name || paths.has(name)) files.set(name, null);
    }
    return files;
  }

  async function read(names: readonly string[]): Promise<Map<string, RulesFile | null>> {
    const files = await readOnce(names);
    const pointers = [...files].flatMap(([name, file]) =>
      file && LINK_AS_TEXT.test(file.text) ? [{ name, target: targetOf(file.path, file.text) ?? '' }] : [],
    );
    const targets = await readOnce(pointers.map(({ target }) => target));
    for (const { name, target } of pointers) {
      if (targets.has(target)) files.set(name, targets.get(target) ?? null);
    }
    return files;
  }

  async function list(isWantedLink: (path: string) => boolean): ReturnType<RulesReader['list']> {
    const paths = await listed();
    const names = new Set(paths);
    const broken: string[] = [];
    let links = [...(await tree.links(isWantedLink)).keys()];
    for (let depth = 0; depth < MAX_LINKED_FOLDER_DEPTH && links.length > 0; depth += 1) {
      const resolved = await resolve(links);
      links = [];
      for (const [link, target] of resolved) {
        if (target !== null && paths.has(target)) {
          names.add(link);
          continue;
        }
        const isBeneath = (path: string): boolean => target !== null && path.startsWith(`${target}/`);
        const throughLink = (path: string): string => link + path.slice(target?.length);
        const files = [...paths].filter(isBeneath).map(throughLink);
        const inner = [...(await tree.links(isBeneath)).keys()].map(throughLink);
        names.delete(link);
        for (const file of files) names.add(file);
        links.push(...inner.filter(isWantedLink));
        if (files.length + inner.length === 0) broken.push(link);
      }
    }
    return { names: [...names], broken };
  }

  return { read, list };
}

/** Null for an absolute target, one outside the repository, and its root. */
function targetOf(link: string, written: string): string | null {
  const target = written.trim().replaceAll('\\', '/');
  return /^(?:\/|[a-z]:)/i.test(target) ? null : pathInside(posix.join(posix.dirname(link), target)) || null;
}
