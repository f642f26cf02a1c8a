import type { Settings } from '../config/settings.ts';
import { createCodeContext } from '../context/code-context.ts';
import type { OpenChange } from '../core/snapshot.ts';
import type { EngineWrapper } from '../engines/engine.ts';
import { createGateway } from '../engines/gateway.ts';
import { isNone } from '../engines/model-spec.ts';
import { openLinks } from '../git/links.ts';
import type { GitRemote } from '../git/remote.ts';
import type { Network } from '../http/network.ts';
import type { Run } from '../run/run.ts';
import type { Masker } from '../secrets/masker.ts';
import { learnFromChange, learnFromSettings } from './learn-secrets.ts';
import type { ReviewSession } from './session.ts';

export interface SessionParts {
  readonly source: OpenChange;
  readonly settings: Settings;
  readonly masker: Masker;
  readonly network: Network;
  readonly scope: Run;
  /** Its token also opens links on the same origin. */
  readonly forgeRemote: GitRemote | null;
  readonly cacheAnswers: boolean;
  readonly preview?: boolean;
  readonly wrapEngine?: EngineWrapper;
}

/** Closing the session leaves `source` open: it belongs to the caller. */
export async function openSession(parts: SessionParts): Promise<ReviewSession & { close(): Promise<void> }> {
  const { source, settings, masker, network, scope, cacheAnswers, preview = false, wrapEngine } = parts;
  await learnFromChange(source.change, settings, masker, scope.signal);
  const mayLookUp = settings.context === 'repo' && !preview && !settings.model.some(isNone);
  if (source.head && mayLookUp) await learnFromSettings(source.head, settings, masker);
  const links = openLinks(settings, parts.forgeRemote, network, scope);
  const gateway = await createGateway(scope, settings, { cacheAnswers, preview, wrapEngine });
  return {
    source,
    settings,
    context: createCodeContext(source, settings, masker, links.roots, scope.signal),
    gateway,
    masker,
    scope,
    preview,
    async close(): Promise<void> {
      await Promise.all([gateway.close(), links.close()]);
    },
  };
}
