import { access, constants, lstat, mkdir, readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { LESSONS_PATH } from '../context/rules/rules-files.ts';
import { errorMessage, UsageError } from '../core/errors.ts';
import { writeWhole } from '../core/file-io.ts';

/** Empty when there is no file yet. A byte-order mark is kept. */
export async function readLessonsFile(root: string): Promise<string> {
  const path = join(root, LESSONS_PATH);
  for (const place of [dirname(path), path]) {
    if ((await lstat(place).catch(() => null))?.isSymbolicLink()) {
      throw new UsageError(
        `${place} is a symbolic link, and lessons are never written through one. Put the real one in its place.`,
      );
    }
  }
  const bytes = await readFile(path).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT') return Buffer.alloc(0);
    throw new UsageError(`Cannot read ${path} (${errorMessage(error)}). Make it a readable file.`);
  });
  const text = bytes.toString();
  if (bytes.includes(0) || !bytes.equals(Buffer.from(text))) {
    throw new UsageError(`${path} is not in UTF-8. Save it as UTF-8.`);
  }
  if (Number(/<!--\s*secondlook-lessons:\s*(\d+)/.exec(text)?.[1]) > 1) {
    throw new UsageError(`${path} is in the format of a later Secondlook. Upgrade to add to it.`);
  }
  return text;
}

/** Before any work is paid for. */
export async function checkWritable(root: string): Promise<void> {
  const path = join(root, LESSONS_PATH);
  const exists = await lstat(dirname(path)).catch(() => null);
  await access(exists ? dirname(path) : root, constants.W_OK).catch((error: unknown) => {
    throw new UsageError(`Cannot write ${path} (${errorMessage(error)}). Allow it, or pass --dry-run.`);
  });
}

/** In one step, so that an interruption cannot cost people what they wrote. */
export async function writeLessonsFile(root: string, text: string): Promise<void> {
  const path = join(root, LESSONS_PATH);
  await mkdir(dirname(path), { recursive: true });
  const mode = (await lstat(path).catch(() => null))?.mode;
  await writeWhole(path, text, { mode });
}
