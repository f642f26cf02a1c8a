import { afterEach, vi } from 'vitest';
import { NO_CLOUD_METADATA } from './no-cloud-metadata.ts';

// No test may see the keys, tokens, proxies or CI variables of the machine that it runs on.
const kept = /^(PATH|LANG|TMPDIR|TEMP|SYSTEMROOT|NODE_ENV|VITEST\w*|TEST_\w+)$/i;

for (const name of Object.keys(process.env)) {
  if (!kept.test(name)) delete process.env[name];
}
Object.assign(process.env, NO_CLOUD_METADATA);

// Test files share a process, so a test that fails must not leave its clock to the next.
afterEach(() => void vi.useRealTimers());
