import { createReadStream } from 'node:fs';
import { resolve } from 'node:path';
import { groupBy } from '../core/collections.ts';
import { errorMessage, UsageError } from '../core/errors.ts';
import { readAtMost } from '../core/file-io.ts';
import type { RunScope } from '../core/run-scope.ts';
import { defaultSettings } from './defaults.ts';
import type { SettingsLayers } from './layers.ts';
import { MAX_CONFIG_KIB } from './load-settings.ts';
import { SETTING_OPTIONS } from './options.ts';
import { parseOptions } from './parse-options.ts';
import { operatorConfig } from './schema.ts';
import type { Settings } from './settings.ts';
import { text } from './value-types.ts';

const settingOptions = operatorConfig.extend({ config: text.optional() });

/** Replacing one of these would undo, without a word, what another layer asked for. `model` is a choice, so not here. */
const LISTS = [
  'neverSend',
  'importSarif',
  'link',
  'passEnv',
  'botAccounts',
  'ignore',
  'skipTargetBranches',
  'skipAuthors',
  'trustedUsers',
  'encodings',
  'instructions',
  'rules',
] as const;
const MAPS = ['prices', 'checks', 'authorLanguages'] as const;
const LIST_OPTIONS = Object.fromEntries(
  LISTS.flatMap((key) => (SETTING_OPTIONS[key] ? [[key, SETTING_OPTIONS[key]]] : [])),
);

/** The operator's settings from flags (or a caller's options), variables and the `--config` file. */
export async function readLayers(
  given: Readonly<Record<string, unknown>>,
  scope: Pick<RunScope, 'env' | 'cwd'>,
): Promise<SettingsLayers> {
  const { config, ...above } = parseOptions(settingOptions, SETTING_OPTIONS, given, scope.env);
  const file = config === undefined ? {} : await readOperatorFile(config, scope.cwd);
  const beneath = { ...defaultSettings(scope.env), ...file };
  const variables = parseOptions(settingOptions, LIST_OPTIONS, {}, scope.env);
  const cacheDir = resolve(scope.cwd, above.cacheDir ?? beneath.cacheDir);
  return { beneath, above: { ...above, ...addedUp(beneath, [variables, above]), cacheDir } };
}

/** The lists and maps that the upper layers name, each with the entries of all layers. Of equal names, the last wins. */
function addedUp(beneath: Settings, upper: ReadonlyArray<Partial<Settings>>): Partial<Settings> {
  const isGiven = (key: keyof Settings): boolean => upper.some((layer) => layer[key] !== undefined);
  const layers = [beneath, ...upper];
  const lists = LISTS.filter(isGiven).map((key) => {
    const entries = layers.flatMap((layer): readonly unknown[] => layer[key] ?? []);
    // A repeat keeps its last place, since among paths the last pattern decides.
    return [
      key,
      groupBy(entries.toReversed(), identityOf)
        .map(([last]) => last)
        .reverse(),
    ];
  });
  const maps = MAPS.filter(isGiven).map((key) => [key, Object.assign({}, ...layers.map((layer) => layer[key]))]);
  return Object.fromEntries([...lists, ...maps]);
}

/** A link is known by its name, and any other entry by all of it. */
function identityOf(entry: unknown): unknown {
  return entry instanceof Object && 'name' in entry ? entry.name : JSON.stringify(entry);
}

async function readOperatorFile(path: string, cwd: string): Promise<Partial<Settings>> {
  const bytes = await readAtMost(createReadStream(resolve(cwd, path)), MAX_CONFIG_KIB * 1024).catch(
    (error: unknown) => {
      throw new UsageError(`Cannot read the --config file (${errorMessage(error)}). Check the path.`);
    },
  );
  if (!bytes) throw new UsageError(`${path} is over ${MAX_CONFIG_KIB} KiB, too large for settings. Check --config.`);
  const { parseConfigFile } = await import('./config-file.ts');
  return parseConfigFile(path, bytes, operatorConfig);
}
