import { setMaxListeners } from 'node:events';
import { dashboardOf } from './dashboard/access.ts';
import { listen } from './listen.ts';
import { createMetrics } from './metrics.ts';
import { repeat } from './repeat.ts';
import { createRoutes } from './routes.ts';
import { dashboardToken, webhookSecret } from './secrets.ts';
import type { Service } from './service.ts';
import { resumeDeferred } from './storage/jobs.ts';
import { migrate } from './storage/migrations.ts';
import { removeOld } from './storage/runs.ts';
import { endOtherTokensSessions } from './storage/sessions.ts';
import { watchProjects } from './watch.ts';
import { work } from './work/worker.ts';

const TIDY_MS = 3_600_000;

/** Serves until the scope's signal aborts, then lets its jobs end. The database stays open: it is the caller's. */
export async function runService(parts: Omit<Service, 'metrics'>): Promise<void> {
  const { database, forge, options, scope, log } = parts;
  setMaxListeners(0, scope.signal);
  await migrate(database, forge.baseUrl);
  await resumeDeferred(database, forge.baseUrl);
  const token = dashboardToken(scope.env);
  // A worker with no dashboard of its own says nothing about the token of those that have one.
  if (token !== null) await endOtherTokensSessions(database, dashboardOf(forge.baseUrl, token));
  const service: Service = { ...parts, metrics: createMetrics(database) };
  const { url, close } = await listen(createRoutes(service), options.host, options.port);
  const webhooks = webhookSecret(scope.env) === null ? null : `${url}/webhooks/${forge.definition.kind}`;
  const dashboard = token === null ? null : `${url}/`;
  const watch = forge.watched.join(' ');
  log.info('Listening', { url, webhooks, dashboard, forge: forge.baseUrl, watch, jobs: options.jobs });
  const tidy = (): Promise<void> => removeOld(database, options.retentionDays).then(() => database.vacuum?.());
  // Webhooks are still taken while the last jobs end, since few forges send one again.
  await Promise.all([
    options.jobs > 0 && work(service),
    watchProjects(service),
    repeat(TIDY_MS, scope.signal, tidy, (error) => log.warn('Could not remove old runs', { error })),
  ]).finally(close);
  log.info('Stopped');
}
