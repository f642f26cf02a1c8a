// Runs in a new network namespace: hands the parent a listener for each port that it serves, then runs the program.
import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';

const [ports, program, ...args] = process.argv.slice(2);
execFileSync('ip', ['link', 'set', 'lo', 'up'], { env: { PATH: `${process.env.PATH}:/usr/sbin:/sbin` } });
for (const port of ports.split(',')) {
  const server = createServer().listen(Number(port), '127.0.0.1');
  await once(server, 'listening');
  process.send(Number(port), server);
  await once(process, 'message');
  server.close();
}
process.disconnect();
const { status, error } = spawnSync(program, args, { stdio: 'inherit' });
if (error) throw error;
process.exit(status ?? 1);
