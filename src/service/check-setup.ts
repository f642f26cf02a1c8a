import { operatorSettings } from '../config/resolve.ts';
import { ServiceError, UsageError } from '../core/errors.ts';
import { createGateway } from '../engines/gateway.ts';
import { hasModel, isNone, NO_MODEL } from '../engines/model-spec.ts';
import { commentObstacle, type ForgeProject } from '../forges/forge.ts';
import type { Run } from '../run/run.ts';
import { capsOf, type ServeOptions } from './options.ts';
import { webhookSecret } from './secrets.ts';
import type { ServedForge } from './served-forge.ts';

/** What would fail every job fails the start instead. No model is called. */
export async function checkSetup(run: Run, forge: ServedForge, options: ServeOptions): Promise<void> {
  if (webhookSecret(run.env) === null && forge.watched.length === 0) {
    throw new UsageError(
      "Webhooks would be unauthenticated. Set SECONDLOOK_WEBHOOK_SECRET to the hook's secret, or poll with --watch PROJECT.",
    );
  }
  await checkToken(run, forge);
  if (options.jobs > 0) await checkModels(run, options);
}

async function checkToken(run: Run, { definition, baseUrl, watched }: ServedForge): Promise<void> {
  const { network } = run;
  const connect = (project: string): Promise<ForgeProject> =>
    definition.connect({ kind: definition.kind, baseUrl, project }, network.fetch, run);
  // Connecting sends nothing, so without a project to ask about this shows only that a token is set.
  if (watched.length === 0) await connect('group/project');
  for (const project of watched) {
    try {
      const connected = await connect(project);
      for await (const { number } of connected.list({ state: 'open' })) {
        const forge = connected.pullRequest(number);
        const cannotComment = await commentObstacle(forge, await forge.access());
        if (cannotComment !== null) throw new UsageError(cannotComment);
        break;
      }
    } catch (error) {
      // A forge that is down for now must not keep the service from starting.
      if (!(error instanceof ServiceError)) throw error;
      run.progress({ kind: 'warning', text: `Could not check the token on ${project}: ${error.message}` });
    }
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
  if (!capsOf(options).some(({ unit }) => unit === 'costUsd')) return;
  await connect(1, true).catch(() => {
    throw new UsageError(
      'A cap in dollars needs the price of every model. Add it under "prices" in the --config file, or use --max-daily-tokens and --max-monthly-tokens.',
    );
  });
}
