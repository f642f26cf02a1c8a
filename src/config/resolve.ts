import { groupBy } from '../core/collections.ts';
import type { Notice } from '../core/report.ts';
import { type MergeRule, SETTINGS, type Setting, type Settings } from './settings.ts';

/** Where settings come from, lowest first. `config` is the operator's file; an `override` is set by our own code. */
const SOURCES = ['defaults', 'config', 'repository', 'variables', 'flags', 'override'] as const;

export interface Layer {
  readonly source: (typeof SOURCES)[number];
  /** The file that the values were read from. */
  readonly file?: string;
  readonly values: Partial<Settings>;
}

/** Layers in the order of `SOURCES`, starting with the defaults. */
export type SettingsLayers = readonly Layer[];

export interface ResolvedSettings extends Settings {
  /** What the report must say about the settings: that a cap lowered what the repository asked for. */
  readonly notices: readonly Notice[];
}

/** A setting's value in one layer. */
interface LayerValue<Value = unknown> extends Pick<Layer, 'source' | 'file'> {
  readonly value: Value;
}

interface Merge<Value> {
  /** Merges one of the operator's layers into the operator's layers beneath it. */
  operator(lower: Value, upper: LayerValue<Value>): Value;
  /** Merges a repository's layer into all of the operator's, so that it can add entries but never remove one. */
  repository(operator: Value, repository: LayerValue<Value>): Value;
}

type List = readonly unknown[];

const MERGE_RULES: Readonly<Record<MergeRule, Merge<List> | Merge<object>>> = {
  append: listRule((operator, { value }) => [...operator, ...without(value, operator)]),
  // For a restriction, which not even an override may lift.
  'always-append': {
    operator: (lower: List, upper: LayerValue<List>) =>
      startsAfresh(upper) ? [...lower, ...upper.value] : appendOnce(lower, upper.value),
    repository: (operator: List, { value }: LayerValue<List>) => [...operator, ...value],
  },
  // A repository's entries name their file, so that a finding can cite it.
  'append-with-file': listRule((operator, { value, file }) => [
    ...operator,
    ...without(value, operator).map((entry) => Object.assign({}, entry, { file })),
  ]),
  // For lists in which the last match decides: a repository's `!pattern` cannot undo what the operator ignores,
  // while only the repository can know how its own files are encoded.
  'operator-last': listRule((operator, { value }) => [...value, ...operator]),
  'repository-last': listRule((operator, { value }) => [...operator, ...value]),
  map: {
    operator: (lower: object, upper: LayerValue<object>) =>
      startsAfresh(upper) ? upper.value : { ...lower, ...upper.value },
    // Logins match in any letter case and the first wins, so the operator's keep both their place and their value.
    repository: (operator: object, { value }: LayerValue<object>) => ({ ...operator, ...value, ...operator }),
  },
};

/** Adds a layer at its source's place, above any others of that source. */
export function withLayer(layers: SettingsLayers, layer: Layer): SettingsLayers {
  return [...layers, layer].sort((a, b) => rankOf(a) - rankOf(b));
}

/** Sets values above every layer. */
export function withOverrides(layers: SettingsLayers, values: Partial<Settings>): SettingsLayers {
  return withLayer(layers, { source: 'override', values });
}

/** The settings before any repository has been read. */
export function operatorSettings(layers: SettingsLayers): Settings {
  const { notices: _, ...settings } = resolveSettings(layers);
  return settings;
}

/** Merges the layers by each setting's rule, then applies the caps. */
export function resolveSettings(layers: SettingsLayers): ResolvedSettings {
  const table = Object.entries<Setting>(SETTINGS);
  const settings = Object.fromEntries(table.map(([key, { merge }]) => [key, merged(valuesOf(key, layers), merge)]));
  const notices: Notice[] = [];
  for (const [key, { caps }] of table) {
    if (!caps || caps.levels.indexOf(settings[caps.key]) <= caps.levels.indexOf(settings[key])) continue;
    settings[caps.key] = settings[key];
    if (valuesOf(caps.key, layers).at(-1)?.source === 'repository') {
      notices.push({ kind: 'context-capped', detail: `${key}: ${settings[key]}` });
    }
  }
  return { ...(settings as unknown as Settings), notices };
}

/** The keys that are set in a layer above the repository's file. */
export function keysAboveRepository(layers: SettingsLayers): string[] {
  const above = layers.filter((layer) => rankOf(layer) > rankOf({ source: 'repository' }));
  return [...new Set(above.flatMap(({ values }) => Object.keys(values)))];
}

function rankOf({ source }: Pick<Layer, 'source'>): number {
  return SOURCES.indexOf(source);
}

function valuesOf(key: string, layers: SettingsLayers): LayerValue[] {
  return layers
    .map(({ source, file, values }) => ({ source, file, value: values[key as keyof Settings] }))
    .filter(({ value }) => value !== undefined);
}

function merged(values: readonly LayerValue[], name: MergeRule | undefined): unknown {
  if (name === undefined) return values.at(-1)?.value;
  const rule: Merge<unknown> = MERGE_RULES[name];
  const [defaults, ...operator] = values.filter(({ source }) => source !== 'repository');
  const repository = values.filter(({ source }) => source === 'repository');
  return repository.reduce(rule.repository, operator.reduce(rule.operator, defaults?.value));
}

/** A rule for a list whose entries add up among the operator's layers. */
function listRule(repository: Merge<List>['repository']): Merge<List> {
  return {
    operator: (lower, upper) => (startsAfresh(upper) ? upper.value : appendOnce(lower, upper.value)),
    repository,
  };
}

/** Whether a layer's list or map replaces those beneath: the operator's file stands in for the defaults. */
function startsAfresh({ source }: LayerValue): boolean {
  return source === 'config' || source === 'override';
}

/** Joins two lists. A repeated entry keeps its last place, since among paths the last pattern decides. */
function appendOnce(lower: List, upper: List): List {
  return groupBy([...lower, ...upper].reverse(), identityOf)
    .map(([last]) => last)
    .reverse();
}

function without(entries: List, others: List): List {
  const known = new Set(others.map(identityOf));
  return entries.filter((entry) => !known.has(identityOf(entry)));
}

/** What makes two entries the same: a name, as links have, or else all of the entry. */
function identityOf(entry: unknown): unknown {
  return entry instanceof Object && 'name' in entry ? entry.name : JSON.stringify(entry);
}
