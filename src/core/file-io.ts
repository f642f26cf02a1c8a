import { randomUUID } from 'node:crypto';
import { rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

/** Reads a whole stream, or gives null as soon as it passes `maxBytes`. A pipe has no size to ask for beforehand. */
export async function readAtMost(stream: AsyncIterable<Uint8Array>, maxBytes: number): Promise<Buffer | null> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > maxBytes) return null;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

interface WriteOptions {
  readonly mode?: number;
  /** Called with the finished copy before it takes the file's place. */
  readonly prepare?: (copy: string) => Promise<void>;
}

/** Writes a file through a copy, so that a full disk or a crash leaves the old file or the new, never a part. */
export async function writeWhole(
  path: string,
  content: string | Uint8Array,
  options: WriteOptions = {},
): Promise<void> {
  const copy = join(dirname(path), `.secondlook-${randomUUID()}`);
  try {
    await writeFile(copy, content, { flag: 'wx', mode: options.mode });
    await options.prepare?.(copy);
    await rename(copy, path);
  } finally {
    await rm(copy, { force: true });
  }
}
