import { withoutClosedDocuments } from './documents.ts';
import {
  identityOf,
  isFromRepository,
  LAYER_KEYS,
  type Layer,
  layersAt,
  optionName,
  resolveSettings,
  type SettingsLayers,
  settingsAt,
} from './resolve.ts';
import type { Settings } from './settings.ts';

// Where each value that is in force came from. The values are those of `resolve.ts`, so the two cannot disagree.

export interface Origin {
  readonly layer: Layer['source'];
  /** The file, the flag or the variable; null for a default. */
  readonly name: string | null;
  /** The globs of an entry of `projects`. */
  readonly match?: readonly string[];
}

export interface ExplainedEntry {
  /** The entry's name, in a map. */
  readonly name?: string;
  readonly value: unknown;
  readonly from: Origin;
}

export type ExplainedSetting = { readonly key: string; readonly locked: boolean } & (
  | { readonly value: unknown; readonly from: Origin; readonly cappedBy?: string }
  | { readonly entries: readonly ExplainedEntry[] }
);

/** Every setting as it holds for a path: a file, a folder with its final slash, or empty for the root. */
export function explainSettings(layers: SettingsLayers, path: string): ExplainedSetting[] {
  const resolved = withoutClosedDocuments(resolveSettings(layers));
  const settings: Settings = { ...resolved, ...settingsAt(resolved, path) };
  return Object.entries(LAYER_KEYS).map(([key, { merge }]): ExplainedSetting => {
    const valueIn = (values: Partial<Settings>): unknown => values[key as keyof Settings];
    const value = valueIn(settings);
    const setters = layersAt(layers, key, path).filter(({ values }) => valueIn(values) !== undefined);
    const about = { key, locked: settings.locked.includes(key) };
    if (merge === undefined) {
      const top = setters.at(-1);
      const isCapped = top !== undefined && valueIn(top.values) !== value;
      const cap = isCapped && Object.keys(LAYER_KEYS).find((other) => LAYER_KEYS[other]?.caps?.key === key);
      if (!cap) return { ...about, value, from: originOf(key, top) };
      const capping = layers.findLast(({ values }) => cap in values);
      return { ...about, value, from: originOf(cap, capping), cappedBy: cap };
    }
    const holder = (holds: (own: object) => boolean): Origin => {
      const all = setters.filter(({ values }) => holds(valueIn(values) as object));
      // Where both sides have an entry, it is the operator's that a repository cannot take away.
      return originOf(key, all.findLast((layer) => !isFromRepository(layer)) ?? all.at(-1));
    };
    const entries = Array.isArray(value)
      ? value.map((entry: unknown) => ({
          value: entry,
          from: holder((own) => Object.values(own).some((each) => identityOf(each) === identityOf(entry))),
        }))
      : Object.entries(value as object).map(([name, entry]) => ({
          name,
          value: entry,
          from: holder((own) => name in own),
        }));
    return { ...about, entries };
  });
}

function originOf(key: string, { source, file, match }: Layer = { source: 'defaults', values: {} }): Origin {
  const isOption = source === 'flags' || source === 'variables';
  return { layer: source, name: isOption ? optionName(key, source) : (file ?? null), ...(match && { match }) };
}
