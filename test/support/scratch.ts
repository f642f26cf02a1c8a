import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { inject } from 'vitest';
import { defaultSettings, type Settings } from '../../src/config/settings.ts';
import type { ProgressEvent, RunScope } from '../../src/core/run-scope.ts';
import { NO_CLOUD_METADATA } from './no-cloud-metadata.ts';

/** An empty folder that is removed when the test run ends. */
export function scratchFolder(): string {
  // Benchmarks use the fakes outside Vitest.
  return mkdtempSync(join(process.env.BENCH_SCRATCH ?? inject('scratchRoot'), 't-'));
}

export function cleanEnvironment(extra: Record<string, string> = {}): Record<string, string> {
  return { PATH: process.env.PATH ?? '', HOME: scratchFolder(), LANG: 'C.UTF-8', ...NO_CLOUD_METADATA, ...extra };
}

export function testScope(overrides: Partial<RunScope> = {}): RunScope & { events: ProgressEvent[] } {
  const events: ProgressEvent[] = [];
  return {
    env: cleanEnvironment(),
    cwd: scratchFolder(),
    signal: new AbortController().signal,
    progress: (event) => events.push(event),
    events,
    ...overrides,
  };
}

export function testSettings(overrides: Partial<Settings> = {}): Settings {
  return { ...defaultSettings({ HOME: scratchFolder() }), ...overrides };
}
