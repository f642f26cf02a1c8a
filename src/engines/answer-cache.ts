import { mkdir, readdir, readFile, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { Settings } from '../config/settings.ts';
import { writeWhole } from '../core/file-io.ts';
import { sha256 } from '../core/text.ts';
import type { EngineRequest } from './engine.ts';
import type { ConnectedModel } from './models.ts';

const MAX_AGE_MS = 30 * 24 * 60 * 60 * 1000;
/** The version is raised when the rules for a finished answer become stricter: an entry does not say how it ended. */
const CACHE_VERSION = 2;

export function cacheKey(
  model: ConnectedModel,
  { task, parts, schema }: Pick<EngineRequest, 'task' | 'parts' | 'schema'>,
  { baseUrl, reasoningEffort, temperature }: Settings,
): string {
  const prompt = { task, parts, schema };
  const asked = [model.name, model.spec.id, baseUrl, reasoningEffort, temperature, prompt];
  // A gateway may choose the model by a header.
  return sha256(JSON.stringify([CACHE_VERSION, ...asked, ...Object.entries(model.headers)]));
}

/** The cache keeps answers as the model wrote them, a file each. One that is broken or read-only only costs a call. */
export class AnswerCache {
  readonly #folder: string;

  constructor(cacheDir: string) {
    this.#folder = join(cacheDir, 'answers', 'v1');
  }

  read(key: string): Promise<string | null> {
    return readFile(join(this.#folder, key), 'utf8').catch(() => null);
  }

  async write(key: string, text: string): Promise<void> {
    await mkdir(this.#folder, { recursive: true, mode: 0o700 })
      .then(() => writeWhole(join(this.#folder, key), text, { mode: 0o600 }))
      .catch(() => {});
  }

  async removeOld(): Promise<void> {
    const names = await readdir(this.#folder).catch(() => []);
    await Promise.allSettled(
      names.map(async (name) => {
        const path = join(this.#folder, name);
        if (Date.now() - (await stat(path)).mtimeMs > MAX_AGE_MS) await rm(path);
      }),
    );
  }
}
