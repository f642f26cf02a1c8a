import type { ChangedFile } from '../core/change.ts';
import { groupBy } from '../core/collections.ts';
import type { Notice } from '../core/report.ts';
import { projectMatcher } from './globs.ts';
import { flagName, variableName } from './options.ts';
import { CONTEXTS, DEPTHS } from './repository-settings.ts';
import type { MergeRule, Setting } from './setting.ts';
import { FILE_KEYS, type FolderSettings, PROJECT_CAPS, SETTINGS, type Settings } from './settings.ts';

/**
 * Where settings come from, lowest first. `config` is the operator's file, `project` an entry of its `projects`, and
 * an `override` is set by our own code.
 */
const SOURCES = [
  'defaults',
  'config',
  'project',
  'shared',
  'repository',
  'folder',
  'variables',
  'flags',
  'override',
] as const;

export interface Layer {
  readonly source: (typeof SOURCES)[number];
  /** The file that the values were read from. */
  readonly file?: string;
  readonly values: Partial<Settings>;
  /** The entries of `projects` in the operator's file. `forProject` makes layers of those that match. */
  readonly entries?: readonly Layer[];
  /** An entry's globs. */
  readonly match?: readonly string[];
  /** On the defaults: the project that these layers are for, once that is known. */
  readonly project?: string;
  /** The folder of a folder's file, with a final slash. The paths among its values start from the root. */
  readonly folder?: string;
  /** What was left out of the file, and why. */
  readonly notices?: readonly Notice[];
  /** Why a folder's file was not used, with its line. */
  readonly mistake?: string;
}

/** Layers in the order of `SOURCES`, starting with the defaults. */
export type SettingsLayers = readonly Layer[];

export interface ResolvedSettings extends Settings {
  /** What the report must say about the settings: what a file asked for and did not get. */
  readonly notices: readonly Notice[];
}

/** A setting's value in one layer. */
interface LayerValue<Value = unknown> extends Pick<Layer, 'source'> {
  readonly value: Value;
}

interface Merge<Value> {
  /** Merges a layer into those of its own side beneath it: the operator's, or the repository's. */
  within(lower: Value, upper: LayerValue<Value>): Value;
  /** Merges the repository's side into the operator's, so that it can add entries but never remove one. */
  across(operator: Value, repository: Value): Value;
}

type List = readonly unknown[];

const MERGE_RULES: Readonly<Record<MergeRule, Merge<List> | Merge<object>>> = {
  append: listRule((operator, repository) => [...operator, ...without(repository, operator)]),
  // For a restriction, which not even an override may lift.
  'always-append': {
    within: (lower: List, upper: LayerValue<List>) =>
      startsAfresh(upper) ? [...lower, ...upper.value] : appendOnce(lower, upper.value),
    across: appendOnce,
  },
  // For lists in which the last match decides: a repository's `!pattern` cannot undo what the operator ignores,
  // while only the repository can know how its own files are encoded.
  'operator-last': listRule((operator, repository) => [...repository, ...operator]),
  'repository-last': listRule((operator, repository) => [...operator, ...repository]),
  map: {
    within: (lower: object, upper: LayerValue<object>) =>
      startsAfresh(upper) ? upper.value : { ...lower, ...upper.value },
    // Logins match in any letter case and the first wins, so the operator's keep both their place and their value.
    across: (operator: object, repository: object) => ({ ...operator, ...repository, ...operator }),
  },
};

/** Every key that a layer can hold. */
export const LAYER_KEYS: Readonly<Record<string, Setting>> = {
  ...SETTINGS,
  ...PROJECT_CAPS,
  guidelines: FILE_KEYS.guidelines,
  lessons: FILE_KEYS.lessons,
};

const FOLDER_VALUE_KEYS = Object.keys(LAYER_KEYS).filter((key) => LAYER_KEYS[key]?.byFolder === 'value');

/** Adds layers at their source's place, above any others of that source. */
export function withLayer(layers: SettingsLayers, ...more: readonly Layer[]): SettingsLayers {
  return [...layers, ...more].sort((a, b) => rankOf(a) - rankOf(b));
}

/** Sets values above every layer. */
export function withOverrides(layers: SettingsLayers, values: Partial<Settings>): SettingsLayers {
  return withLayer(layers, { source: 'override', values });
}

/** The layers for a project such as `acme/api`: with each entry of `projects` that matches it, and with no other's. */
export function forProject(layers: SettingsLayers, project: string): SettingsLayers {
  const matching = projectEntries(layers).filter(({ match = [] }) => projectMatcher(match)(project));
  const others = layers
    .filter(({ source }) => source !== 'project')
    .map((layer) => (layer.source === 'defaults' ? { ...layer, project } : layer));
  return withLayer(others, ...matching);
}

/** The project that `forProject` was last given. */
export function projectOf(layers: SettingsLayers): string | null {
  return layers[0]?.project ?? null;
}

export function projectEntries(layers: SettingsLayers): Layer[] {
  return layers.flatMap(({ entries = [] }) => entries);
}

/** The settings before any repository has been read. */
export function operatorSettings(layers: SettingsLayers): Settings {
  const { notices: _, ...settings } = resolveSettings(layers);
  return settings;
}

/** Merges the layers by each setting's rule, then applies the caps. */
export function resolveSettings(layers: SettingsLayers): ResolvedSettings {
  const notices = layers.flatMap((layer) => layer.notices ?? []);
  const resolve = (keys: readonly string[], folder: string): Record<string, unknown> =>
    Object.fromEntries(keys.map((key) => [key, cappedValue(key, layersAt(layers, key, folder), notices)]));
  const settings = resolve(Object.keys(LAYER_KEYS), '') as unknown as Settings;
  const folders = new Map<string, FolderSettings>();
  for (const { folder, values } of layers) {
    if (folder === undefined || !FOLDER_VALUE_KEYS.some((key) => key in values)) continue;
    folders.set(folder, resolve(FOLDER_VALUE_KEYS, folder) as FolderSettings);
  }
  const distinct = groupBy(notices, ({ kind, detail }) => `${kind} ${detail}`).map(([first]) => first);
  return { ...settings, ...(folders.size > 0 && { folders: Object.fromEntries(folders) }), notices: distinct };
}

/** The values that hold for a file: those of the nearest folder that has its own, else the repository's. */
export function settingsAt<Key extends keyof FolderSettings>(
  settings: Pick<Settings, Key | 'folders'>,
  path: string,
): Pick<FolderSettings, Key> {
  const { folders } = settings;
  for (let end = path.lastIndexOf('/'); folders && end > 0; end = path.lastIndexOf('/', end - 1)) {
    const own = folders[path.slice(0, end + 1)];
    if (own) return own;
  }
  return settings;
}

/** The layers that have a say on a key at a path. Entries that name paths count everywhere, since their globs decide. */
export function layersAt(layers: SettingsLayers, key: string, path: string): SettingsLayers {
  const isByPaths = LAYER_KEYS[key]?.byFolder === 'paths';
  return layers.filter(({ folder = '' }) => isByPaths || path.startsWith(folder));
}

/** The deepest `depth` of any of the files: one call reads them together. */
export function depthFor(settings: Settings, paths: readonly string[]): Settings['depth'] {
  return DEPTHS.findLast((depth) => paths.some((path) => settingsAt(settings, path).depth === depth)) ?? settings.depth;
}

/** How much of a changed file a model may read. One that moves keeps the lower level of its two places. */
export function contextFor(settings: Settings, file: Pick<ChangedFile, 'path' | 'oldPath'>): Settings['context'] {
  const levels = [file.path, file.oldPath].map((path) => settingsAt(settings, path).context);
  return CONTEXTS.find((level) => levels.includes(level)) ?? settings.context;
}

/** Whether a model may ask for more code than the change: the level is `repo` for some changed file. */
export function allowsLookUps(settings: Settings, files: readonly ChangedFile[]): boolean {
  return files.length === 0 ? settings.context === 'repo' : files.some((file) => contextFor(settings, file) === 'repo');
}

/** What an operator should hear of the layers: a folder's mistake, and an entry's value that never takes effect. */
export function warningsAbout(layers: SettingsLayers): string[] {
  const above = layers.filter(({ source }) => source === 'variables' || source === 'flags');
  const hidden = layers
    .filter(({ source }) => source === 'project')
    .flatMap(({ values, match = [] }) =>
      Object.keys(values).flatMap((key) => {
        const winner = LAYER_KEYS[key]?.merge ? undefined : above.findLast((layer) => key in layer.values);
        if (!winner) return [];
        const name = optionName(key, winner.source);
        return [
          `${name} wins over ${key} in the entry of projects for ${match.join(', ')}. Set it in the --config file instead.`,
        ];
      }),
    );
  return [...hidden, ...layers.flatMap(({ mistake }) => mistake ?? [])];
}

/** The flag that gives a key, or its variable for that source. */
export function optionName(key: string, source: Layer['source']): string {
  const flag = LAYER_KEYS[key]?.flag;
  return source === 'variables' ? variableName(key, flag) : flagName(key).replace('--', flag?.negated ? '--no-' : '--');
}

/** The keys that are set in a layer above the repository's files. */
export function keysAboveRepository(layers: SettingsLayers): string[] {
  const above = layers.filter((layer) => rankOf(layer) > rankOf({ source: 'folder' }));
  return [...new Set(above.flatMap(({ values }) => Object.keys(values)))];
}

/** Whether a layer is one that a repository's team writes, and not the operator. */
export function isFromRepository({ source }: Pick<Layer, 'source'>): boolean {
  return source === 'shared' || source === 'repository' || source === 'folder';
}

function rankOf({ source }: Pick<Layer, 'source'>): number {
  return SOURCES.indexOf(source);
}

/** A key's merged value, lowered to its cap. Where a repository asked for more, a notice is added. */
function cappedValue(key: string, layers: SettingsLayers, notices: Notice[]): unknown {
  const values = valuesOf(key, layers);
  const value = merged(values, LAYER_KEYS[key]?.merge);
  const [capKey, cap] = Object.entries(LAYER_KEYS).find(([, { caps }]) => caps?.key === key) ?? [];
  if (capKey === undefined || !cap?.caps) return value;
  const ceiling = merged(valuesOf(capKey, layers), cap.merge);
  if (cap.caps.levels.indexOf(value) <= cap.caps.levels.indexOf(ceiling)) return value;
  if (values.slice(-1).some(isFromRepository))
    notices.push({ kind: 'context-capped', detail: `${capKey}: ${ceiling}` });
  return ceiling;
}

function valuesOf(key: string, layers: SettingsLayers): LayerValue[] {
  return layers
    .map(({ source, values }) => ({ source, value: values[key as keyof Settings] }))
    .filter(({ value }) => value !== undefined);
}

function merged(values: readonly LayerValue[], name: MergeRule | undefined): unknown {
  if (name === undefined) return values.at(-1)?.value;
  const rule: Merge<unknown> = MERGE_RULES[name];
  const side = ([lowest, ...upper]: readonly LayerValue[]): unknown => upper.reduce(rule.within, lowest?.value);
  const operator = side(values.filter((value) => !isFromRepository(value)));
  const repository = side(values.filter(isFromRepository));
  return repository === undefined ? operator : rule.across(operator, repository);
}

/** A rule for a list whose entries add up among the layers of one side. */
function listRule(across: Merge<List>['across']): Merge<List> {
  return {
    within: (lower, upper) => (startsAfresh(upper) ? upper.value : appendOnce(lower, upper.value)),
    across,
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

/** What makes two entries the same: a link's name, or else all but where the entry is written. */
export function identityOf(entry: unknown): unknown {
  if (!(entry instanceof Object)) return entry;
  if ('location' in entry && 'name' in entry) return entry.name;
  return JSON.stringify({ ...entry, file: undefined, owner: undefined, projects: undefined });
}
