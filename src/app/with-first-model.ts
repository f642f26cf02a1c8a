import type { Settings } from '../config/settings.ts';
import { UsageError } from '../core/errors.ts';
import type { Budget } from '../engines/budget.ts';
import { createGateway, type Gateway } from '../engines/gateway.ts';
import type { Model } from '../engines/models.ts';
import type { Run } from '../run/run.ts';

/** Runs work that the first model does alone. The time limit starts here, so call this after any long scan. */
export async function withFirstModel<T>(
  run: Run,
  settings: Settings,
  whenNone: string,
  work: (gateway: Gateway, model: Model) => Promise<T>,
  budget?: Budget,
): Promise<T> {
  const firstOnly = { ...settings, model: settings.model.slice(0, 1), verifyModel: null };
  const gateway = await createGateway(run, firstOnly, { cacheAnswers: true, budget });
  try {
    const [model] = gateway.finders;
    if (!model) throw new UsageError(whenNone);
    return await work(gateway, model);
  } finally {
    await gateway.close();
  }
}
