import { lstat, readdir, readFile, readlink, realpath } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import pLimit from 'p-limit';
import { once } from '../core/once.ts';
import type { SearchQuery, SearchResult, Snapshot } from '../core/snapshot.ts';
import { decodeText, splitLines } from '../core/text.ts';
import { isPlainPath, isUnder } from './names.ts';

const FILES_AT_ONCE = 32;

/** Those files of a folder that `list` names. `folder` is a real path, and no link beneath it is followed. */
export function folderSnapshot(folder: string, list: () => Promise<string[]>, maxFileBytes: number): Snapshot {
  const listed = once(async () => new Set((await list()).filter(isPlainPath).sort()));
  const limit = pLimit(FILES_AT_ONCE);

  async function readOne(path: string, maxBytes = maxFileBytes): Promise<Array<[string, Uint8Array]>> {
    const file = join(folder, path);
    const [real, stats] = await Promise.all([realpath(file), lstat(file)]);
    return real === file && stats.isFile() && stats.size <= maxBytes ? [[path, await readFile(file)]] : [];
  }

  async function read(paths: readonly string[]): Promise<Map<string, Uint8Array>> {
    const allowed = await listed();
    const wanted = paths.filter((path) => allowed.has(path));
    return new Map((await limit.map(wanted, (path) => readOne(path).catch(() => []))).flat());
  }

  async function namesIn(inner: string): Promise<string[]> {
    if (inner === '') return readdir(folder);
    const path = join(folder, inner.slice(0, -1));
    // A change may name a folder that is gone, or is now a file or a link.
    const isFolder = isPlainPath(inner.slice(0, -1)) && (await realpath(path).catch(() => null)) === path;
    return isFolder ? readdir(path).catch(() => []) : [];
  }

  const readIn: Snapshot['readIn'] = async (folders, isWanted, maxBytes) => {
    const wantedIn = async (inner: string): Promise<string[]> =>
      (await namesIn(inner)).filter(isWanted).map((name) => inner + name);
    const names = (await limit.map(folders, wantedIn)).flat();
    const found = new Map((await limit.map(names, (name) => readOne(name, maxBytes).catch(() => []))).flat());
    return new Map(names.map((name) => [name, found.get(name) ?? null]));
  };

  async function linkAt(path: string): Promise<Array<[string, string]>> {
    const file = join(folder, path);
    return (await realpath(dirname(file))) === dirname(file) ? [[path, await readlink(file)]] : [];
  }

  const links: Snapshot['links'] = async (isWanted) => {
    const wanted = [...(await listed())].filter(isWanted);
    return new Map((await limit.map(wanted, (path) => linkAt(path).catch(() => []))).flat());
  };

  async function search({ terms, wholeWord, under, maxHits }: SearchQuery): Promise<SearchResult> {
    const pattern = termPattern(terms, wholeWord);
    const paths = [...(await listed())].filter((path) => isUnder(under, path));
    const hits: Array<{ path: string; line: number }> = [];
    for (let at = 0; at < paths.length && hits.length <= maxHits; at += FILES_AT_ONCE) {
      for (const [path, bytes] of await read(paths.slice(at, at + FILES_AT_ONCE))) {
        const text = decodeText(bytes);
        if (!pattern.test(text) || text.includes('\0')) continue;
        for (const [index, line] of splitLines(text).entries()) {
          if (hits.length <= maxHits && pattern.test(line)) hits.push({ path, line: index + 1 });
        }
      }
    }
    return { hits: hits.slice(0, maxHits), truncated: hits.length > maxHits, partial: false };
  }

  return { read, readIn, links, search, paths: async () => [...(await listed())] };
}

function termPattern(terms: readonly string[], wholeWord: boolean): RegExp {
  const escaped = terms.filter(Boolean).map((term) => term.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  const any = escaped.join('|') || '(?!)';
  return new RegExp(wholeWord ? `(?<!\\w)(?:${any})(?!\\w)` : any);
}

/**
 * Every regular file beneath `folder`, leaving out hidden files, links and nested packages. `listRepository` may answer
 * for a subfolder that is the top of a repository.
 */
export async function listFolder(
  folder: string,
  listRepository?: (folder: string) => Promise<string[] | null>,
): Promise<string[]> {
  async function list(prefix: string): Promise<string[]> {
    const entries = await readdir(join(folder, prefix), { withFileTypes: true }).catch(() => []);
    const isRepository = prefix !== '' && entries.some(({ name }) => name === '.git');
    const answer = isRepository ? await listRepository?.(join(folder, prefix.slice(0, -1))) : null;
    if (answer) return answer.map((path) => prefix + path);
    const paths = entries
      .filter(({ name }) => !name.startsWith('.') && name !== 'node_modules')
      .map((entry) => {
        if (entry.isDirectory()) return list(`${prefix}${entry.name}/`);
        return entry.isFile() ? [prefix + entry.name] : [];
      });
    return (await Promise.all(paths)).flat();
  }
  return list('');
}
