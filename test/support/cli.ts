import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { cleanEnvironment, scratchFolder } from './scratch.ts';

export const BINARY = fileURLToPath(new URL('../../bin/secondlook.js', import.meta.url));

export interface CliOptions {
  cwd?: string;
  env?: Record<string, string>;
  input?: string | Uint8Array;
}

/** Starts the built command with a clean environment and an empty home. */
export function startCli(args: string[], { cwd = scratchFolder(), env, input }: CliOptions = {}) {
  return watchChild(spawn(process.execPath, [BINARY, ...args], { cwd, env: cleanEnvironment(env) }), input);
}

/** Gives a process its input, and collects what it prints. */
export function watchChild(child: ChildProcessWithoutNullStreams, input?: string | Uint8Array) {
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      output[stream] += text;
    });
  }
  child.stdin.on('error', () => {}).end(input);
  const done = new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve) => {
    child.on('close', (code) => resolve({ code, ...output }));
  });
  return { child, output, done };
}

export function runCli(args: string[], options?: CliOptions) {
  return startCli(args, options).done;
}
