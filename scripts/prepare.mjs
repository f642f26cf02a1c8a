// npm builds a git source in a clone, after installing its dependencies there. For `npm install --global`, which the
// pre-commit framework runs, it passes `--global` on to that step, and leaves the clone without the build's tools.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';

if (!existsSync('node_modules/esbuild')) {
  const install = ['ci', '--global=false', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'];
  execFileSync(process.execPath, [process.env.npm_execpath, ...install], { stdio: 'inherit' });
}
