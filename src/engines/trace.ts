import { access, constants, mkdir, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { errorMessage, UsageError } from '../core/errors.ts';
import type { Run } from '../run/run.ts';
import { type EngineRequest, joinParts } from './engine.ts';

/** A trace records a request before it is sent, and returns the function that records how it ended. */
export type Trace = (
  model: string,
  request: EngineRequest,
) => Promise<(kind: 'answer' | 'error', text: string) => Promise<void>>;

/** Opens the `--trace` folder, which gets the prompt, the schema and the outcome of every call. */
export async function openTrace(run: Run, directory: string): Promise<Trace> {
  const folder = resolve(run.cwd, directory);
  try {
    await mkdir(folder, { recursive: true });
    await access(folder, constants.W_OK);
  } catch (error) {
    throw new UsageError(`Cannot write to the --trace folder (${errorMessage(error)}). Name another.`);
  }
  // The time keeps apart the runs that share a folder.
  const startedAt = new Date().toISOString().replace(/[-:.]/g, '');
  let calls = 0;

  return async (model, request) => {
    const label = `${request.task}-${model}`.replace(/[^\w.-]+/g, '-').slice(0, 100);
    const stem = join(folder, `${startedAt}-${String(++calls).padStart(3, '0')}-${label}`);
    const write = (suffix: string, text: string): Promise<void> =>
      writeFile(`${stem}.${suffix}`, text, { mode: 0o600 }).catch((error: unknown) => {
        run.progress({ kind: 'warning', text: `The trace is incomplete: ${errorMessage(error)}` });
      });
    await write('prompt.txt', joinParts(request.parts));
    await write('schema.json', JSON.stringify(request.schema, null, 2));
    return (kind, text) => write(`${kind}.txt`, run.masker.mask(text));
  };
}
