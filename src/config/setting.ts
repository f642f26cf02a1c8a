import type { Flag, OptionSpec } from './options.ts';

/** How the values of several layers become one. `MERGE_RULES` in `resolve.ts` defines each. */
export type MergeRule = 'append' | 'always-append' | 'operator-last' | 'repository-last' | 'map';

export type HelpGroup = 'Review' | 'Models' | 'Connection' | 'Limits';

export interface Setting<Value = unknown> extends OptionSpec<Value> {
  readonly default: Value;
  /** The rule for a list or a map. Without one, the highest layer's value replaces the others. */
  readonly merge?: MergeRule;
  /** Makes this setting the ceiling of another, whichever layer sets that. `levels` go from low to high. */
  readonly caps?: { readonly key: string; readonly levels: readonly unknown[] };
  /** A folder's file may set it for the files beneath: as entries that name `paths`, or as a `value` for `settingsAt`. */
  readonly byFolder?: 'paths' | 'value';
  /** It is used before the project is known, or says where a token goes, so no entry of `projects` may set it. */
  readonly isPerProcess?: true;
  /** The text that editors show from the JSON Schema. */
  readonly description?: string;
  readonly flag?: Flag & { readonly group: HelpGroup };
}

/** Gives a setting the type that its schema yields, with null if that is its default. */
export function setting<Value, const Default extends Value | null>(
  spec: Omit<Setting<Value>, 'default'> & { readonly default: Default },
): Setting<Value | Extract<Default, null>> {
  return spec as Setting<Value>;
}
