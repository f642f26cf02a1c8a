import { constants } from 'node:os';
import { delimiter, isAbsolute } from 'node:path';
import { ServiceError, UsageError } from '../core/errors.ts';
import type { RunScope } from '../core/run-scope.ts';
import { childEnvironment, type ProcessResult, runProcess } from '../process/run-process.ts';

type GitConfig = Readonly<Record<string, string>>;

interface GitSetup {
  readonly cwd: string;
  readonly env: Readonly<Record<string, string>>;
  /** Settings, passed in the environment so that they show in no command line and no file. */
  readonly config: GitConfig;
  readonly signal: AbortSignal;
  /** Whether the user's global and system settings are read. */
  readonly userSettings: boolean;
}

interface CallOptions {
  readonly input?: string | Uint8Array;
  readonly maxOutputBytes?: number;
}

const USER_VARIABLES = ['XDG_CONFIG_HOME', 'GIT_CONFIG_GLOBAL', 'GIT_CONFIG_SYSTEM', 'GIT_CONFIG_NOSYSTEM'];
const TRANSPORT_VARIABLES = ['SSH_AUTH_SOCK', 'GIT_SSH', 'GIT_SSH_COMMAND', 'GIT_SSL_CERT', 'GIT_SSL_KEY'];
/** An empty PATH would mean the current folder. */
const DEFAULT_PATH = '/usr/bin:/bin';
const NO_USER_SETTINGS = { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };

export const DISK_FULL = /No space left on device|Disk quota exceeded|Read-only file system|Out of diskspace/i;
/** The errors of a full or read-only disk, by number, since Node has no name for a spent quota. */
const DISK_ERRORS = [constants.errno.ENOSPC, constants.errno.EDQUOT, constants.errno.EROFS];
export const DISK_FULL_ADVICE = 'Make room in the temporary folder, or set TMPDIR to another.';

/** Runs git with no hooks, prompts, network or personal settings, unless `with` grants them. */
export class Git {
  readonly #setup: GitSetup;

  private constructor(setup: GitSetup) {
    this.#setup = setup;
  }

  static at(gitDirectory: string, cwd: string, scope: RunScope): Git {
    const env = {
      ...childEnvironment(scope.env, [...USER_VARIABLES, ...TRANSPORT_VARIABLES, 'GIT_EXEC_PATH']),
      PATH: withoutProjectFolders(scope.env.PATH ?? scope.env.Path ?? ''),
      // Naming the folder also lifts the ownership check, which guards against settings that we never act on.
      GIT_DIR: gitDirectory,
      GIT_ALLOW_PROTOCOL: 'none',
      GIT_ATTR_NOSYSTEM: '1',
      GIT_LITERAL_PATHSPECS: '1',
      GIT_NO_LAZY_FETCH: '1',
      GIT_OPTIONAL_LOCKS: '0',
      GIT_TERMINAL_PROMPT: '0',
      LC_ALL: 'C',
    };
    const config = { 'core.hooksPath': '/dev/null', 'core.fsmonitor': 'false' };
    return new Git({ cwd, env, config, signal: scope.signal, userSettings: false });
  }

  with(more: Partial<GitSetup>): Git {
    const { env, config } = this.#setup;
    return new Git({ ...this.#setup, ...more, env: { ...env, ...more.env }, config: { ...config, ...more.config } });
  }

  /** Runs a command whose exit code is an answer, and not a failure. */
  async attempt(args: readonly string[], options: CallOptions = {}): Promise<ProcessResult> {
    const { cwd, signal, config, userSettings } = this.#setup;
    const env = { ...this.#setup.env, ...configVariables(config), ...(userSettings ? {} : NO_USER_SETTINGS) };
    try {
      return await runProcess('git', args, { ...options, cwd, env, signal });
    } catch (error) {
      if (!(error instanceof Error && 'code' in error && error.code === 'ENOENT')) throw error;
      throw new UsageError('Cannot find git. Install git 2.32 or later and put it on the PATH.');
    }
  }

  /** Runs a command, and throws if it fails. Output that was cut at `maxOutputBytes` is returned as it is. */
  async run(args: readonly string[], options: CallOptions = {}): Promise<Buffer> {
    const { exitCode, stdout, stderr, truncated } = await this.attempt(args, options);
    if (exitCode === 0 || truncated) return stdout;
    throw new ServiceError(
      `git ${args[0]} failed: ${gitErrorCause(stderr)}${DISK_FULL.test(stderr) ? `. ${DISK_FULL_ADVICE}` : ''}`,
    );
  }

  async text(args: readonly string[], options: CallOptions = {}): Promise<string> {
    return (await this.run(args, options)).toString().trimEnd();
  }
}

/** Drops relative entries and the one that npx and npm scripts add, which would let the repository supply `git`. */
function withoutProjectFolders(path: string): string {
  const folders = path.split(delimiter).filter((folder) => isAbsolute(folder) && !/node_modules.\.bin.?$/.test(folder));
  return folders.join(delimiter) || DEFAULT_PATH;
}

function configVariables(config: GitConfig): Record<string, string> {
  const entries = Object.entries(config);
  const variables = entries.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${index}`, key],
    [`GIT_CONFIG_VALUE_${index}`, value],
  ]);
  return { ...Object.fromEntries(variables), GIT_CONFIG_COUNT: String(entries.length) };
}

/** The line of git's error output that names the cause. */
export function gitErrorCause(stderr: string): string {
  const lines = stderr.trim().split(/[\r\n]+/);
  const cause = lines.find((line) => /^(fatal|error): /.test(line)) ?? lines.at(-1);
  return cause?.replace(/^(fatal|error): /, '') || 'it was stopped';
}

/** Turns a full or read-only disk's error into a `ServiceError`, so that the run ends with a report. */
export function asDiskFailure(error: unknown): unknown {
  const isDisk = error instanceof Error && 'errno' in error && DISK_ERRORS.includes(-Number(error.errno));
  return isDisk ? new ServiceError(`Cannot write a temporary file (${error.message}). ${DISK_FULL_ADVICE}`) : error;
}

/** The fields of `-z` output. */
export function nulFields(output: Buffer, encoding: BufferEncoding = 'utf8'): string[] {
  return output.toString(encoding).split('\0').slice(0, -1);
}

export function terminated(items: Iterable<string>, terminator: '\0' | '\n'): string {
  return Array.from(items, (item) => item + terminator).join('');
}
