import { access, constants, mkdir, mkdtemp, rm, stat, writeFile } from 'node:fs/promises';
import { homedir, tmpdir } from 'node:os';
import { delimiter, isAbsolute, join, resolve } from 'node:path';
import type * as z from 'zod';
import type { Settings } from '../../config/settings.ts';
import { UsageError } from '../../core/errors.ts';
import { decodeText, parseJson, splitLines } from '../../core/text.ts';
import { childEnvironment, type ProcessResult, runProcess } from '../../process/run-process.ts';
import type { Run } from '../../run/run.ts';
import { ModelError } from '../engine.ts';

const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;

interface Invocation {
  readonly args: readonly string[];
  readonly input: string;
  /** The marker is text in the output after which the program has nothing more to say. */
  readonly completionMarker?: string;
  /** These variables are added to the basics and to what `--pass-env` names. */
  readonly env: Readonly<Record<string, string>>;
}

/** A folder for one call's files, beside the program's empty working folder. */
interface CallFolder {
  /** Returns the file's path. */
  write(name: string, text: string): Promise<string>;
  /** Returns the folder's path. */
  makeFolder(name: string): Promise<string>;
}

/** Finds a program: a name with a slash from where Secondlook started, any other on PATH. */
export async function findProgram(name: string, { env, cwd }: Run): Promise<string | null> {
  // A relative entry in PATH would run a program from the repository under review.
  const folders = /[/\\]/.test(name) ? [cwd] : (env.PATH ?? env.Path ?? '').split(delimiter).filter(isAbsolute);
  const endings = process.platform === 'win32' ? ['.exe', ''] : [''];
  for (const path of folders.flatMap((folder) => endings.map((ending) => resolve(folder, name + ending)))) {
    const runnable = access(path, constants.X_OK).then(async () => (await stat(path)).isFile());
    if (await runnable.catch(() => false)) return path;
  }
  return null;
}

/** Runs a program in an empty folder with an allow-listed environment, and removes all that it left there. */
export async function runProgram(
  program: string,
  settings: Settings,
  run: Run,
  signal: AbortSignal,
  prepare: (folder: CallFolder) => Promise<Invocation>,
): Promise<ProcessResult> {
  const root = await mkdtemp(join(tmpdir(), 'secondlook-'));
  const folder: CallFolder = {
    write: (name, text) => writeFile(join(root, name), text).then(() => join(root, name)),
    makeFolder: (name) => mkdir(join(root, name)).then(() => join(root, name)),
  };
  try {
    const { args, env: own, ...io } = await prepare(folder);
    const authorities =
      run.network.certificates === null ? null : await folder.write('ca.pem', run.network.certificates);
    const trust = authorities ? { NODE_EXTRA_CA_CERTS: authorities, SSL_CERT_FILE: authorities } : undefined;
    const env = { ...childEnvironment(run.env, settings.passEnv), ...trust, ...own };
    const cwd = await folder.makeFolder('work');
    const result = await runProcess(program, args, { ...io, cwd, env, signal, maxOutputBytes: MAX_OUTPUT_BYTES });
    if (result.truncated) throw new ModelError('invalid-answer', 'printed more than 16 MiB and was stopped.');
    return result;
  } finally {
    await rm(root, { recursive: true, force: true, maxRetries: 3 });
  }
}

export function describeExit({ exitCode }: ProcessResult): string {
  return exitCode === null ? 'was killed' : `exited with code ${exitCode}`;
}

export async function requireCli(name: string, npmArguments: string, run: Run): Promise<string> {
  const program = await findProgram(name, run);
  if (program === null) throw new UsageError(`"${name}" is not on PATH. Install it: npm install -g ${npmArguments}`);
  return program;
}

/** A CLI keeps its login in the folder that its variable names, else the usual one in the user's home. */
export function loginFolder({ env, cwd }: Run, variable: string, usualName: string): string {
  return resolve(cwd, env[variable] || join(env.HOME || homedir(), usualName));
}

/** The lines of output that are JSON of the given shape; CLIs print other things between them. */
export function jsonLines<T>({ stdout }: ProcessResult, shape: z.ZodType<T>): T[] {
  return splitLines(decodeText(stdout)).flatMap((line) => shape.safeParse(parseJson(line)).data ?? []);
}

/** The error for a CLI that ended before it reported anything, as one does that is too old for our options. */
export function endedWithoutResult(result: ProcessResult): ModelError {
  const said = result.stderr.trim().slice(-300);
  const message = `${describeExit(result)} without an answer${said ? `: ${said}` : '.'}`;
  return /unknown (option|configuration field)|unexpected argument/i.test(result.stderr)
    ? new ModelError('rejected', `${message} Install the version that docs/models.md names.`, { lasting: true })
    : new ModelError('unavailable', message);
}
