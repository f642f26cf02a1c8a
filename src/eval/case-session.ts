import { settingsReader } from '../config/repository-layers.ts';
import { operatorSettings, type SettingsLayers } from '../config/resolve.ts';
import type { RunScope } from '../core/run-scope.ts';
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

/**
 * Opens a case for review, with its own masker, budget and deadline. As on a pull request, the rules come from the
 * base. The work tree is never read: it may hold the later fix.
 */
export function withCaseSession<T>(plan: SessionPlan, work: (session: ReviewSession) => Promise<T>): Promise<T> {
  const { layers, wrapEngine } = plan;
  const { checkout, base, head, about } = plan.change;
  const settings = operatorSettings(layers);
  return withRun(layers, plan.scope, async (run) => {
    const store = await borrowStore(checkout, run);
    try {
      const rules = new TreeSnapshot(store, base, settings.maxFileBytes);
      const reader = settingsReader(layers, rules);
      const range = { kind: 'range', base, head } as const;
      const local = await openLocalChange(range, checkout.commonDirectory, settings, run, () => reader);
      const source = {
        ...local,
        change: { ...local.change, ...about },
        rules,
        attributes: attributeReader(store, rules),
      };
      const session = await openReview(run, source, { reader, wrapEngine });
      // Only findings are scored, so the guide is not paid for.
      return await work({ ...session, settings: { ...session.settings, guide: false } }).finally(() => session.close());
    } finally {
      await store.close();
    }
  });
}
