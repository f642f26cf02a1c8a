import { defineConfig } from 'vitest/config';

const shared = { globalSetup: 'test/support/global-setup.ts', setupFiles: 'test/support/clean-environment.ts' };
/** The time limits only end a test that hangs. */
const within = (ms: number) => ({ testTimeout: ms, hookTimeout: ms });

export default defineConfig({
  test: {
    // Tests mostly wait for child processes, so every core gets a worker.
    maxWorkers: '100%',
    projects: [
      {
        test: {
          ...shared,
          ...within(90_000),
          name: 'quick',
          include: ['test/**/*.test.ts'],
          exclude: ['test/scenarios/**', 'test/servers/**'],
          isolate: false,
        },
      },
      // Scenarios are slow, but need nothing that `npm ci` does not install, beyond git and common Unix tools.
      { test: { ...shared, ...within(300_000), name: 'scenarios', include: ['test/scenarios/**/*.test.ts'] } },
      { test: { ...shared, ...within(300_000), name: 'servers', include: ['test/servers/**/*.test.ts'] } },
    ],
  },
});
