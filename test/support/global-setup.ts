import { execFileSync } from 'node:child_process';
import { chmodSync, mkdtempSync, realpathSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { childEnvironment } from '../../src/process/run-process.ts';

export function setup(project) {
  // Tests run the command from the bundle, as users do.
  execFileSync(process.execPath, ['scripts/build.mjs'], { stdio: 'inherit' });

  const scratchRoot = realpathSync(mkdtempSync(join(tmpdir(), 'secondlook-test-')));
  // Servers that refuse to run as root keep their data here under another user.
  chmodSync(scratchRoot, 0o755);
  project.provide('scratchRoot', scratchRoot);
  // For tests that install packages: how npm reaches its registry, and nothing else of the environment.
  project.provide('installEnvironment', childEnvironment(process.env, ['npm_config_registry', 'NPM_CONFIG_REGISTRY']));
  // Removal can take long. If it blocked, Vitest would miss the last worker's exit and warn that it had timed out.
  return () => rm(scratchRoot, { recursive: true, force: true });
}
