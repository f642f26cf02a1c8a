import { access, constants, mkdir, stat, writeFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { errorMessage, UsageError } from '../core/errors.ts';
import type { CommandScope } from './run-command.ts';

export interface Output {
  readonly style: { readonly colour: boolean; readonly columns: number };
  write(text: string): Promise<void>;
}

const COLUMNS_WHEN_PIPED = 100;

/** Opens standard output or a file. A file is checked now, so that no work is paid for that cannot be saved. */
export async function openOutput(file: string | undefined, scope: CommandScope): Promise<Output> {
  const { stdout } = process;
  const path = file === undefined || file === '-' ? null : resolve(scope.cwd, file);
  if (path !== null) await checkWritable(path);
  const isTerminal = path === null && stdout.isTTY === true;
  const isForced = path === null && !['0', '', undefined].includes(scope.env.FORCE_COLOR);
  return {
    style: {
      colour: !scope.env.NO_COLOR && (isForced || (isTerminal && scope.env.TERM !== 'dumb')),
      columns: (isTerminal && stdout.columns) || COLUMNS_WHEN_PIPED,
    },
    async write(text): Promise<void> {
      scope.pauseProgress();
      if (path === null) await new Promise((done) => stdout.write(text, done));
      else await writeFile(path, text);
    },
  };
}

async function checkWritable(path: string): Promise<void> {
  const existing = await stat(path).catch(() => null);
  if (existing?.isDirectory()) throw new UsageError(`--output ${path} is a folder. Name a file.`);
  try {
    await mkdir(dirname(path), { recursive: true });
    await access(existing ? path : dirname(path), constants.W_OK);
  } catch (error) {
    throw new UsageError(`Cannot write to --output (${errorMessage(error)}). Name another file.`);
  }
}
