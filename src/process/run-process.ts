import { type ChildProcess, spawn } from 'node:child_process';
import { setMaxListeners } from 'node:events';
import type { Environment } from '../core/run-scope.ts';

interface ProcessOptions {
  readonly cwd: string;
  /** The whole environment; nothing is inherited. */
  readonly env: Readonly<Record<string, string>>;
  readonly input?: string | Uint8Array;
  readonly signal?: AbortSignal;
  /** Past this much output the process is killed and the result is marked `truncated`. */
  readonly maxOutputBytes?: number;
  /** The marker is text that shows the output to be complete. A program that lingers after it is killed. */
  readonly completionMarker?: string;
}

export interface ProcessResult {
  /** The code is null when the process was killed. */
  readonly exitCode: number | null;
  readonly stdout: Buffer;
  readonly stderr: string;
  readonly truncated: boolean;
}

const STDERR_TAIL_BYTES = 64 * 1024;
const LINGER_MS = 3000;
const BASICS = /^(PATH|HOME|USER|LOGNAME|TMPDIR|TEMP|TMP|TZ|LANG|LANGUAGE|LC_\w+)$/i;
const WINDOWS = /^(SYSTEMROOT|COMSPEC|PATHEXT|USERPROFILE|APPDATA|LOCALAPPDATA)$/i;
const NETWORK = /^((HTTPS?|ALL|NO)_PROXY|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE)$/i;

/** Runs a program without a shell, in a process group of its own so that its children end with it. */
export function runProcess(program: string, args: readonly string[], options: ProcessOptions): Promise<ProcessResult> {
  const { cwd, env, input, signal, completionMarker, maxOutputBytes = Number.POSITIVE_INFINITY } = options;
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const child = spawn(program, args, { cwd, env, detached: process.platform !== 'win32', windowsHide: true });
    const stop = (): void => killGroup(child);
    const chunks: Buffer[] = [];
    let outputBytes = 0;
    let stderr: Buffer = Buffer.alloc(0);
    let lingering: NodeJS.Timeout | undefined;
    let draining: NodeJS.Timeout | undefined;

    // One signal may stop any number of processes; past ten, Node would warn of a leak.
    if (signal) setMaxListeners(0, signal);
    signal?.addEventListener('abort', stop);
    child.stdout.on('data', (chunk: Buffer) => {
      if (completionMarker && Buffer.concat([...chunks.slice(-1), chunk]).includes(completionMarker)) {
        lingering ??= setTimeout(stop, LINGER_MS);
      }
      lingering?.refresh();
      if (outputBytes <= maxOutputBytes) chunks.push(chunk);
      outputBytes += chunk.length;
      if (outputBytes > maxOutputBytes) stop();
    });
    child.stderr.on('data', (chunk: Buffer) => {
      stderr = Buffer.concat([stderr, chunk]).subarray(-STDERR_TAIL_BYTES);
    });
    // A program may exit without reading its input; its exit code says whether it failed.
    child.stdin.on('error', () => {});
    child.stdin.end(input);
    child.on('error', reject);
    // A child that the program left behind would hold the pipes open for ever.
    child.on('exit', () => {
      stop();
      // A child that left the group still holds them. The immediate lets a busy event loop read what waits first.
      draining = setTimeout(() => setImmediate(closePipes, child), LINGER_MS);
    });
    child.on('close', (exitCode) => {
      clearTimeout(lingering);
      clearTimeout(draining);
      signal?.removeEventListener('abort', stop);
      if (signal?.aborted) return reject(signal.reason);
      const truncated = outputBytes > maxOutputBytes;
      resolve({ exitCode, stdout: Buffer.concat(chunks), stderr: stderr.toString(), truncated });
    });
  });
}

/** The allow-listed environment of a child process: path, home, locale, proxy, CA and the names given. */
export function childEnvironment(env: Environment, alsoPass: readonly string[] = []): Record<string, string> {
  const passed: Record<string, string> = {};
  for (const [name, value] of Object.entries(env)) {
    const allowed = alsoPass.includes(name) || [BASICS, WINDOWS, NETWORK].some((names) => names.test(name));
    if (allowed && value !== undefined) passed[name] = value;
  }
  return passed;
}

function closePipes(child: ChildProcess): void {
  child.stdout?.destroy();
  child.stderr?.destroy();
}

function killGroup(child: ChildProcess): void {
  try {
    if (child.pid === undefined || process.platform === 'win32') child.kill('SIGKILL');
    else process.kill(-child.pid, 'SIGKILL');
  } catch {
    // The group is already gone.
  }
}
