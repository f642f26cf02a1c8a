import { setMaxListeners } from 'node:events';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { readLayers, readOptions } from '../config/load.ts';
import type { RawOptions } from '../config/options.ts';
import { operatorSettings, projectEntries, withLayer } from '../config/resolve.ts';
import { ServiceError, UsageError } from '../core/errors.ts';
import type { RunScope } from '../core/run-scope.ts';
import { createGateway } from '../engines/gateway.ts';
import { hasModel, isNone, NO_MODEL } from '../engines/model-spec.ts';
import { openJira } from '../forges/jira.ts';
import { type Run, withRun } from '../run/run.ts';
import { createMasker } from '../secrets/masker.ts';
import { hasCapInDollars } from './caps.ts';
import { endOtherTokensSessions } from './dashboard/auth.ts';
import { startHttpServer } from './http-server.ts';
import { createLog, type Log, logProgress } from './log.ts';
import { createMetrics } from './metrics.ts';
import { SERVE_OPTIONS, type ServeOptions } from './options.ts';
import { repeat } from './repeat.ts';
import { findServedForge, type ServedForge } from './served-forge.ts';
import { dashboardToken, type Service, webhookSecret } from './service.ts';
import type { Database } from './storage/database.ts';
import { migrate } from './storage/migrations.ts';
import { removeOld } from './storage/runs.ts';
import { removeOldSpending } from './storage/spending.ts';
import { checkToken } from './watch/check-token.ts';
import { watchProjects } from './watch.ts';
import { recordKilledRuns, resumeHeldJobs } from './work/recover.ts';
import { work } from './work/worker.ts';

const TICK_MS = 500;
const CLEAN_UP_MS = 3_600_000;

/** Runs `secondlook serve` until a signal stops it. */
export async function serve(
  typed: { options: RawOptions; settings: RawOptions },
  outer: RunScope,
  output: NodeJS.WritableStream,
): Promise<void> {
  const options = readOptions(SERVE_OPTIONS, typed.options, outer.env);
  const layers = await readLayers(typed.settings, outer);
  const forge = await findServedForge(operatorSettings(layers), options.watch);
  const log = createLog(options.logLevel, createMasker(outer.env), output);
  const broken = new AbortController();
  const scope = { ...outer, signal: AbortSignal.any([outer.signal, broken.signal]), progress: logProgress(log) };
  await withRun(layers, scope, (run) => checkSetup(run, forge, options));

  const database = await openDatabase(options, scope, log, broken);
  try {
    await runService({ options, layers, forge, database, log, scope, tickMs: TICK_MS });
  } finally {
    broken.signal.throwIfAborted();
    await database.close();
  }
}

/** Serves until the scope's signal aborts, then lets its jobs end. The database stays open: it is the caller's. */
export async function runService(parts: Omit<Service, 'metrics'>): Promise<void> {
  const { database, forge, options, scope, log } = parts;
  setMaxListeners(0, scope.signal);
  await migrate(database, forge.baseUrl);
  await resumeHeldJobs(parts);
  const token = dashboardToken(scope.env);
  // A process without a dashboard must not end the sessions of those that have one.
  if (token !== null) await endOtherTokensSessions(database, forge.baseUrl, token);
  const service: Service = { ...parts, metrics: createMetrics(database, options.retentionDays) };
  const { url, close } = await startHttpServer(service);
  const webhooks = webhookSecret(scope.env) === null ? null : `${url}/webhooks/${forge.definition.kind}`;
  const dashboard = token === null ? null : `${url}/`;
  const watch = forge.watched.join(' ');
  log.info('Listening', { url, webhooks, dashboard, forge: forge.baseUrl, watch, jobs: options.jobs });
  // Webhooks are still taken while the last jobs end, since few forges send one again.
  await Promise.all([
    options.jobs > 0 && work(service),
    watchProjects(service),
    repeat(
      CLEAN_UP_MS,
      scope.signal,
      () => cleanUp(service),
      (error) => log.warn('Could not remove old runs', { error }),
    ),
  ]).finally(close);
  log.info('Stopped');
}

async function cleanUp(service: Service): Promise<void> {
  const { database, options } = service;
  await recordKilledRuns(service);
  await removeOld(database, options.retentionDays);
  await removeOldSpending(database, options.retentionDays);
  await database.vacuum?.();
}

/** Refuses to start with a setup that would fail every job. It calls no model. */
export async function checkSetup(run: Run, forge: ServedForge, options: ServeOptions): Promise<void> {
  if (webhookSecret(run.env) === null && forge.watched.length === 0) {
    throw new UsageError(
      "Webhooks would be unauthenticated. Set SECONDLOOK_WEBHOOK_SECRET to the hook's secret, or poll with --watch PROJECT.",
    );
  }
  await checkToken(run, forge);
  openJira(operatorSettings(run.layers), run.network.fetch, run);
  if (options.jobs === 0) return;
  await checkModels(run, options);
  for (const entry of projectEntries(run.layers)) {
    await checkModels({ ...run, layers: withLayer(run.layers, entry) }, options).catch((error: unknown) => {
      throw error instanceof UsageError ? new UsageError(`For the projects ${entry.match}: ${error.message}`) : error;
    });
  }
}

async function checkModels(run: Run, options: ServeOptions): Promise<void> {
  const settings = operatorSettings(run.layers);
  if (!hasModel(settings, run.env) && !settings.model.some(isNone)) {
    throw new UsageError(NO_MODEL);
  }
  const connect = async (maxCost: number | null, preview: boolean): Promise<void> => {
    const gateway = await createGateway(run, { ...settings, maxCost }, { cacheAnswers: false, preview });
    await gateway.close();
  };
  await connect(settings.maxCost, false);
  if (!hasCapInDollars(options, settings)) return;
  await connect(1, true).catch(() => {
    throw new UsageError(
      'A cap in dollars needs the price of every model. Add it under "prices" in the --config file, or use --max-daily-tokens and --max-monthly-tokens.',
    );
  });
}

async function openDatabase(
  options: ServeOptions,
  scope: RunScope,
  log: Log,
  broken: AbortController,
): Promise<Database> {
  const { env, cwd } = scope;
  const url = env.DATABASE_URL?.trim();
  if (url) return (await import('./storage/postgres.ts')).connectPostgres(url);

  const dataHome = env.XDG_DATA_HOME || join(env.HOME || homedir(), '.local/share');
  const folder = resolve(cwd, options.dataDir ?? join(dataHome, 'secondlook'));
  log.info('Opening the embedded database', { folder });
  const { openEmbedded } = await import('./storage/embedded.ts');
  return openEmbedded(folder, {
    onWait: () => log.warn('Waiting for the lock on the data folder', { folder }),
    onLost: (error) => broken.abort(new ServiceError(`Lost the lock on ${folder} (${error.message}). Start again.`)),
  });
}
