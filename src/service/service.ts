import type { SettingsLayers } from '../config/resolve.ts';
import type { RunScope } from '../core/run-scope.ts';
import type { Log } from './log.ts';
import type { Metrics } from './metrics.ts';
import type { ServeOptions } from './options.ts';
import type { ServedForge } from './served-forge.ts';
import type { Database } from './storage/database.ts';

/** What the routes, the watcher and the workers of one process share. */
export interface Service {
  readonly options: ServeOptions;
  readonly layers: SettingsLayers;
  readonly forge: ServedForge;
  readonly database: Database;
  readonly metrics: Metrics;
  readonly log: Log;
  /** Its signal aborts when the service begins to stop. */
  readonly scope: RunScope;
  /** How often the queue and running jobs are looked at. */
  readonly tickMs: number;
}
