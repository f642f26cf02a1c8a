import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type * as z from 'zod';
import { UsageError } from '../../core/errors.ts';
import type { RunScope } from '../../core/run-scope.ts';
import { decodeText, parseJson, splitLines } from '../../core/text.ts';
import type { ProcessResult } from '../../process/run-process.ts';
import { ModelError } from '../engine.ts';
import { describeExit, findProgram } from './run-program.ts';

export async function requireCli(name: string, npmArguments: string, scope: RunScope): Promise<string> {
  const program = await findProgram(name, scope);
  if (program === null) throw new UsageError(`"${name}" is not on PATH. Install it: npm install -g ${npmArguments}`);
  return program;
}

/** Where a CLI keeps its login: the folder that its variable names, else the usual one in the user's home. */
export function loginFolder({ env, cwd }: RunScope, variable: string, usualName: string): string {
  return resolve(cwd, env[variable] || join(env.HOME || homedir(), usualName));
}

/** The lines of output that are JSON of the given shape; CLIs print other things between them. */
export function jsonLines<T>({ stdout }: ProcessResult, shape: z.ZodType<T>): T[] {
  return splitLines(decodeText(stdout)).flatMap((line) => shape.safeParse(parseJson(line)).data ?? []);
}

/** For a CLI that ended before it reported anything, as one does that is too old for our options. */
export function endedWithoutResult(result: ProcessResult): ModelError {
  const said = result.stderr.trim().slice(-300);
  const message = `${describeExit(result)} without an answer${said ? `: ${said}` : '.'}`;
  return /unknown (option|configuration field)|unexpected argument/i.test(result.stderr)
    ? new ModelError('rejected', `${message} Install the version that docs/models.md names.`, { lasting: true })
    : new ModelError('unavailable', message);
}
