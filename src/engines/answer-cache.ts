import { mkdir, readdir, readFile, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { writeWhole } from '../core/file-io.ts';

const KEPT_MS = 30 * 24 * 60 * 60 * 1000;

/** Answers as the model wrote them, a file each. A cache that is broken or read-only only costs a call. */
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
        if (Date.now() - (await stat(path)).mtimeMs > KEPT_MS) await rm(path);
      }),
    );
  }
}
