import { createReadStream } from 'node:fs';
import { basename, dirname, isAbsolute, relative, resolve, sep } from 'node:path';
import { errorMessage, UsageError } from '../core/errors.ts';
import { readAtMost } from '../core/file-io.ts';
import { documentText } from './documents.ts';
import type { Layer } from './resolve.ts';
import { MAX_CONFIG_KIB, type OperatorValues, operatorFile } from './schemas.ts';
import type { RulesDocument } from './settings.ts';

/** Reads the `--config` file, with its entries for projects and every Markdown file that any of them names. */
export async function readOperatorFile(path: string, cwd: string): Promise<Layer> {
  const bytes = await readSmallFile(resolve(cwd, path)).catch((error: unknown) => {
    throw new UsageError(`Cannot read the --config file (${errorMessage(error)}). Check the path.`);
  });
  if (!bytes) throw new UsageError(`${path} is over ${MAX_CONFIG_KIB} KiB, too large for settings. Check --config.`);
  return parseOperatorFile(path, bytes, cwd);
}

export async function parseOperatorFile(file: string, bytes: Uint8Array, cwd: string): Promise<Layer> {
  const { parseConfigFile } = await import('./file.ts');
  const { projects = [], ...own } = parseConfigFile(file, bytes, operatorFile());
  const readDocument = documentReader(file, dirname(resolve(cwd, file)));
  const load = async (given: OperatorValues, match?: readonly string[]): Promise<Layer['values']> => {
    const { guidelines, lessons, ...plain } = given;
    const loaded: Record<string, RulesDocument[]> = {};
    for (const [key, paths] of Object.entries({ guidelines, lessons })) {
      if (!paths) continue;
      loaded[key] = [];
      for (const path of paths) loaded[key].push({ ...(await readDocument(path)), ...(match && { projects: match }) });
    }
    return { ...plain, ...loaded };
  };
  const values = await load(own);
  const entries: Layer[] = [];
  for (const { match, ...given } of projects) {
    entries.push({ source: 'project', file, match, values: await load(given, match) });
  }
  return { source: 'config', file, values, entries };
}

/** Reads each document once, and gives it a name of its own that tells nothing of the operator's machine. */
function documentReader(file: string, folder: string): (path: string) => Promise<RulesDocument> {
  const documents = new Map<string, RulesDocument>();
  return async (path) => {
    const localPath = resolve(folder, path);
    const known = documents.get(localPath);
    if (known) return known;
    const bytes = await readSmallFile(localPath).catch((error: unknown) => {
      throw new UsageError(`${file} names ${path}, which cannot be read (${errorMessage(error)}). Check the path.`);
    });
    const text = documentText(bytes);
    if (text === null) {
      throw new UsageError(`${file} names ${path}, which is not UTF-8 or is over ${MAX_CONFIG_KIB} KiB. Save it so.`);
    }
    const way = relative(folder, localPath).split(sep);
    const plain = isAbsolute(path) || way[0] === '..' ? basename(localPath) : way.join('/');
    const isTaken = [...documents.values()].some(({ name }) => name === plain);
    const name = isTaken ? `${plain} (${documents.size + 1})` : plain;
    const document = { name, owner: 'company', text, localPath } as const;
    documents.set(localPath, document);
    return document;
  };
}

function readSmallFile(path: string): Promise<Buffer | null> {
  return readAtMost(createReadStream(path), MAX_CONFIG_KIB * 1024);
}
