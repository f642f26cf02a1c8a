import { loadSettings } from '../config/load.ts';
import { operatorSettings, type SettingsLayers } from '../config/resolve.ts';
import type { RunScope } from '../core/run-scope.ts';
import type { OpenChange } from '../core/snapshot.ts';
import type { EngineWrapper } from '../engines/engine.ts';
import { attributeReader } from '../git/attributes.ts';
import { borrowStore } from '../git/checkout.ts';
import { openLocalChange } from '../git/local-change.ts';
import { TreeSnapshot } from '../git/tree-snapshot.ts';
import { openReview, type ReviewSession } from '../review/session.ts';
import { withRun } from '../run/run.ts';
import type { CaseChange } from './prepare-case.ts';

export interface SessionPlan {
  readonly change: CaseChange;
  readonly layers: SettingsLayers;
  readonly scope: RunScope;
  readonly wrapEngine?: EngineWrapper;
}

/** Each session has its own masker, budget and deadline, as a real review does. */
export function withCaseSession<T>(plan: SessionPlan, work: (session: ReviewSession) => Promise<T>): Promise<T> {
  const { layers, wrapEngine } = plan;
  return withRun(layers, plan.scope, (run) =>
    withSource(plan, async (source) => {
      const settings = await loadSettings(layers, source.rules);
      const parts = { ...run, scope: run, source, settings, forgeRemote: null, cacheAnswers: false, wrapEngine };
      const session = await openReview(parts);
      return work(session).finally(() => session.close());
    }),
  );
}

/** As on a pull request, the rules come from the base. The work tree is never read: it may hold the later fix. */
async function withSource<T>(plan: SessionPlan, work: (source: OpenChange) => Promise<T>): Promise<T> {
  const { layers, scope } = plan;
  const { checkout, base, head, about } = plan.change;
  const settings = operatorSettings(layers);
  const store = await borrowStore(checkout, scope);
  try {
    const rules = new TreeSnapshot(store, base, settings.maxFileBytes);
    const range = { kind: 'range', base, head } as const;
    const source = await openLocalChange(range, checkout.commonDirectory, settings, scope, () =>
      loadSettings(layers, rules),
    );
    const change = { ...source.change, ...about };
    const attributes = attributeReader(store, rules);
    return await work({ ...source, change, rules, attributes }).finally(() => source.close());
  } finally {
    await store.close();
  }
}
