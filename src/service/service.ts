import type { SettingsLayers } from '../config/resolve.ts';
import type { Environment, RunScope } from '../core/run-scope.ts';
import { unwrapSecret } from '../forges/token.ts';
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
  /** The process's scope, whose signal aborts when the service begins to stop. */
  readonly scope: RunScope;
  /** How often the queue is polled. Leases are renewed at a multiple of it. */
  readonly tickMs: number;
}

/** The secret that webhooks must carry. Null turns their route off. */
export function webhookSecret(env: Environment): string | null {
  return unwrapSecret(env.SECONDLOOK_WEBHOOK_SECRET);
}

/** The token that opens the dashboard. Null turns it off. */
export function dashboardToken(env: Environment): string | null {
  return unwrapSecret(env.SECONDLOOK_DASHBOARD_TOKEN);
}
