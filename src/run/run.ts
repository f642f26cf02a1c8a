import { operatorSettings, type SettingsLayers } from '../config/resolve.ts';
import type { Reason } from '../core/reason.ts';
import type { Usage } from '../core/report.ts';
import type { RunScope } from '../core/run-scope.ts';
import { type Network, openNetwork } from '../http/network.ts';
import { secretsInHeaders } from '../secrets/known-values.ts';
import { createMasker, type Masker } from '../secrets/masker.ts';

/** A run is one command, library call or job of the service. Code below this folder sees only its `RunScope`. */
export interface Run extends RunScope {
  readonly layers: SettingsLayers;
  readonly masker: Masker;
  readonly network: Network;
  readonly meter?: CallMeter;
}

/** Spending as limits count it, with assumed prices where the real ones are unknown. */
export interface Amounts {
  readonly costUsd: number;
  readonly tokens: number;
}

export type EndCall = (usage: Usage, counted: Amounts) => void;

/** A meter is told of each model call of a run, and may have less to give than the run's budget. */
export interface CallMeter {
  /** The most that the run may spend in all. It falls as other runs spend. */
  ceiling(unit: keyof Amounts): number;
  /** Why the ceiling stops a run that needs at least so much in all. Null if there is none. */
  explain(unit: keyof Amounts, needed: number): Reason | null;
  /** Waits until a call that can cost so much may be made. Null if the ceiling has fallen too far for it. */
  start(most: Amounts, signal: AbortSignal): Promise<EndCall | null>;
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
