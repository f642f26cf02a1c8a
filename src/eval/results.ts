import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type * as z from 'zod';
import { keysAboveRepository, operatorSettings, type SettingsLayers } from '../config/resolve.ts';
import { packageFile, packageVersion } from '../core/package-files.ts';
import { sha256 } from '../core/text.ts';
import { readJson, writeJson } from './files.ts';

/** Settings that cannot change a finished review, and so are no part of its key. */
const INERT_SETTINGS = new Set(['timeout', 'concurrency', 'cache', 'cacheDir', 'cacheSizeMb', 'trace', 'caFile']);

interface ResultSlot<T> {
  /** A relative path that makes the file easy to find. */
  readonly name: string;
  /** All that the result depends on. */
  readonly inputs: unknown;
  readonly schema: z.ZodType<T>;
}

/** Finished work, kept so that a run goes on where it stopped. Work that throws is not kept, so it is tried again. */
export class Results {
  readonly #folder: string | null;
  readonly #isFresh: boolean;
  /** How many results came from earlier runs. */
  reused = 0;

  /** With no folder, nothing is kept. */
  constructor(folder: string | null, isFresh: boolean) {
    this.#folder = folder;
    this.#isFresh = isFresh;
  }

  async once<T>({ name, inputs, schema }: ResultSlot<T>, work: () => Promise<T>): Promise<T> {
    if (this.#folder === null) return work();
    const key = sha256(packageVersion(), JSON.stringify(inputs)).slice(0, 20);
    const path = join(this.#folder, 'v1', `${name}-${key}.json`);
    const kept = this.#isFresh ? null : await readJson(path, schema);
    if (kept !== null) {
      this.reused++;
      return kept;
    }
    const result = await work();
    await writeJson(path, result);
    return result;
  }
}

/** The settings that a result depends on. */
export function settingsKey(layers: SettingsLayers): unknown {
  const relevant = (keys: string[]): string[] => keys.filter((key) => !INERT_SETTINGS.has(key)).sort();
  const settings = new Map(Object.entries(operatorSettings(layers)));
  // Only a setting from above beats the repository's own file.
  return [relevant([...settings.keys()]).map((key) => [key, settings.get(key)]), relevant(keysAboveRepository(layers))];
}

/** A hash of the prompts. The reviewer's leaves out the judge's, so that changing those keeps the reviews. */
export function promptsKey(reader: 'reviewer' | 'judge'): string {
  const folder = packageFile('prompts');
  const names = readdirSync(folder).filter((name) => reader === 'judge' || !name.startsWith('judge'));
  return sha256(...names.sort().flatMap((name) => [name, readFileSync(join(folder, name))]));
}
