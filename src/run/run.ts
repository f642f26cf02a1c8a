import { operatorSettings, type SettingsLayers } from '../config/resolve.ts';
import type { RunScope } from '../core/run-scope.ts';
import { type Network, openNetwork } from '../http/network.ts';
import { secretsInHeaders } from '../secrets/known-values.ts';
import { createMasker, type Masker } from '../secrets/masker.ts';

/** A run is one command, library call or job of the service. Code below this folder sees only its `RunScope`. */
export interface Run extends RunScope {
  readonly layers: SettingsLayers;
  readonly masker: Masker;
  readonly network: Network;
}

/** Opens a run, and closes its connections after `work`. Progress is masked here, once, for all that listen. */
export async function withRun<T>(layers: SettingsLayers, scope: RunScope, work: (run: Run) => Promise<T>): Promise<T> {
  const { env, cwd, signal } = scope;
  const { headers, caFile } = operatorSettings(layers);
  const masker = createMasker(env, secretsInHeaders(headers, env));
  const progress: Run['progress'] = (event) => scope.progress({ ...event, text: masker.mask(event.text) });
  const network = await openNetwork(caFile, scope);
  try {
    return await work({ env, cwd, signal, progress, layers, masker, network });
  } finally {
    await network.close();
  }
}
