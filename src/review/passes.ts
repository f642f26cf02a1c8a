import { depthFor } from '../config/resolve.ts';
import type { Settings } from '../config/settings.ts';
import type { Guideline } from '../context/rules/guidelines.ts';
import { isDocumentPath } from '../core/path-kinds.ts';
import { type Shard, shardPaths } from './shards.ts';

/** A pass is one question that finders ask of the code. `thorough` makes a call for each; other depths share one. */
export interface Pass {
  /** The name of the pass's file in `prompts/`. */
  readonly prompt: string;
  /** The call that holds this pass also describes the change. */
  readonly writesSummary?: true;
  /**
   * Such a pass follows the others, in a call that asks their questions once more. Its prompt gets what they found as
   * `points`.
   */
  readonly followsOthers?: true;
  /** False where the pass has nothing to read, or the settings leave it out. */
  appliesTo(shard: Shard, guidelines: readonly Guideline[], settings: Settings): boolean;
}

const COMMENT = /\/\/|\/\*|(^|\s)(#|--|;;|\*)\s|<!--|"""|'''/m;

export const PASSES: readonly Pass[] = [
  { prompt: 'pass-bugs', writesSummary: true, appliesTo: () => true },
  { prompt: 'pass-guidelines', appliesTo: (_, guidelines) => guidelines.length > 0 },
  {
    prompt: 'pass-comments',
    appliesTo: (shard) => shard.some(({ excerpt }) => isDocumentPath(excerpt.path) || COMMENT.test(excerpt.text)),
  },
  { prompt: 'second-pass', followsOthers: true, appliesTo: (shard, _, settings) => isThorough(shard, settings) },
];

/** The passes for one shard, grouped by call. */
export function passesByCall(shard: Shard, guidelines: readonly Guideline[], settings: Settings): Pass[][] {
  const passes = PASSES.filter((pass) => pass.appliesTo(shard, guidelines, settings));
  const first = passes.filter((pass) => !pass.followsOthers);
  const later = passes.filter((pass) => pass.followsOthers).map((pass) => [...first, pass]);
  return [...(isThorough(shard, settings) ? first.map((pass) => [pass]) : [first]), ...later];
}

function isThorough(shard: Shard, settings: Settings): boolean {
  return depthFor(settings, shardPaths(shard)) === 'thorough';
}

export function followsOthers(passes: readonly Pass[]): boolean {
  return passes.some((pass) => pass.followsOthers);
}

export function writesSummary(passes: readonly Pass[]): boolean {
  return passes.some((pass) => pass.writesSummary) && !followsOthers(passes);
}
