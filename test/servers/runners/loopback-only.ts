import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, type Server } from 'node:net';
import { pipeline } from 'node:stream';
import { fileURLToPath } from 'node:url';

const INSIDE = fileURLToPath(new URL('inside-network.mjs', import.meta.url));

interface Options {
  cwd: string;
  env: Record<string, string>;
  /** The loopback servers that the program can reach. */
  servers: string[];
}

/**
 * Runs a program in a network of its own, with no route to anything but `servers`. Settings alone cannot promise that:
 * act looks for a route to the internet at every start, and gitlab-ci-local downloads what a pipeline includes.
 */
export async function runOnLoopback(program: string, args: string[], { cwd, env, servers }: Options) {
  const ports = [...new Set(servers.map((url) => new URL(url).port))].join();
  const command = ['--net', '--map-root-user', process.execPath, INSIDE, ports, program, ...args];
  const child = spawn('unshare', command, { cwd, env, stdio: ['ignore', 'pipe', 'pipe', 'ipc'] });
  const listeners: Server[] = [];
  child.on('message', (port: number, listener: Server) => {
    listeners.push(listener);
    listener.on('connection', (socket) => pipeline(socket, connect(port, '127.0.0.1'), socket, () => {}));
    child.send('taken');
  });
  let log = '';
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', (text) => (log += text));
  const [[code]] = await Promise.all([once(child, 'exit'), once(child.stdout, 'end'), once(child.stderr, 'end')]);
  for (const listener of listeners) listener.close();
  return { code, log };
}
