import { access, constants, mkdir, readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import type * as z from 'zod';
import { errorMessage, UsageError } from '../core/errors.ts';
import { writeWhole } from '../core/file-io.ts';
import { sha256 } from '../core/text.ts';

/** The file's value, or null if it is missing, damaged or of another shape. */
export function readJson<T>(path: string, schema: z.ZodType<T>): Promise<T | null> {
  return readFile(path, 'utf8')
    .then((text) => schema.parse(JSON.parse(text)))
    .catch(() => null);
}

export async function writeJson(path: string, value: unknown): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await writeWhole(path, `${JSON.stringify(value, null, 2)}\n`);
}

/** Throws if the folder cannot be written, so that this shows before a model is paid. */
export async function requireWritable(folder: string, flag: string): Promise<void> {
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await access(folder, constants.W_OK);
  } catch (error) {
    throw new UsageError(`Cannot write to the ${flag} folder (${errorMessage(error)}). Name another.`);
  }
}

/** A name that the user chose, as one part of a path, distinct even where the file system ignores case. */
export function folderName(name: string): string {
  if (/^[a-z0-9][a-z0-9._-]{0,80}$/.test(name)) return name;
  return `${name.replace(/[^\w-]+/g, '-').slice(0, 60)}-${sha256(name).slice(0, 8)}`;
}

/** Reads the file that a flag names. */
export function readInput(flag: string, path: string, cwd: string): Promise<Uint8Array> {
  return readFile(resolve(cwd, path)).catch((error: unknown) => {
    throw new UsageError(`Cannot read the ${flag} file (${errorMessage(error)}). Check the path.`);
  });
}
