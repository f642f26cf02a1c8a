import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { readLayers, readOptions } from '../config/load.ts';
import type { RawOptions } from '../config/options.ts';
import { operatorSettings } from '../config/resolve.ts';
import { ServiceError } from '../core/errors.ts';
import type { RunScope } from '../core/run-scope.ts';
import { withRun } from '../run/run.ts';
import { createMasker } from '../secrets/masker.ts';
import { checkSetup } from './check-setup.ts';
import { createLog, type Log, logProgress } from './log.ts';
import { SERVE_OPTIONS, type ServeOptions } from './options.ts';
import { runService } from './run-service.ts';
import { findServedForge } from './served-forge.ts';
import type { Database } from './storage/database.ts';

const TICK_MS = 500;

/** `secondlook serve`, from its typed options until a signal stops it. */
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
