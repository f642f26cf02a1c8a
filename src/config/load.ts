import { resolve } from 'node:path';
import { UsageError } from '../core/errors.ts';
import type { Environment, RunScope } from '../core/run-scope.ts';
import type { Snapshot } from '../core/snapshot.ts';
import { readOperatorFile } from './operator-file.ts';
import {
  defaultsOf,
  filterOptions,
  flagName,
  type OptionTable,
  type OptionValues,
  type RawOptions,
  variableName,
} from './options.ts';
import { type Reach, settingsReader } from './repository-layers.ts';
import type { Layer, ResolvedSettings, SettingsLayers } from './resolve.ts';
import { schemaOf } from './schemas.ts';
import { defaultSettings, SETTING_OPTIONS, SETTINGS, type Setting } from './settings.ts';
import type { SharedReader } from './shared-files.ts';
import { splitList } from './value-types.ts';

export { CONFIG_FILES, isConfigFile } from './repository-file.ts';

/** Reads the operator's layers: the defaults, the `--config` file, the variables, and flags or a caller's options. */
export async function readLayers(
  given: RawOptions,
  { env, cwd }: Pick<RunScope, 'env' | 'cwd'>,
): Promise<SettingsLayers> {
  const { config, ...options } = parseOptions(SETTING_OPTIONS, given, env);
  const file: Layer[] = config ? [await readOperatorFile(config, cwd)] : [];
  const flags = Object.fromEntries(Object.entries(options).filter(([key]) => isSet(given[key])));
  // A variable that a flag replaces is not read, so that the flag can get round a wrong one.
  const inForce = filterOptions<Setting>(SETTINGS, ({ merge }, key) => merge !== undefined || !(key in flags));
  const layers: Layer[] = [
    { source: 'defaults', values: defaultSettings(env) },
    ...file,
    { source: 'variables', values: parseOptions(inForce, {}, env) },
    { source: 'flags', values: flags },
  ];
  return layers.map((layer) => withAbsoluteCacheDir(layer, cwd));
}

/** The settings of one review, from the operator's layers and the repository's files. */
export function loadSettings(
  layers: SettingsLayers,
  rules: Snapshot | null,
  { shared, ...reach }: Reach & { readonly shared?: SharedReader } = {},
): Promise<ResolvedSettings> {
  return settingsReader(layers, rules, shared).settings(reach);
}

function withAbsoluteCacheDir(layer: Layer, cwd: string): Layer {
  const { cacheDir } = layer.values;
  return cacheDir === undefined ? layer : { ...layer, values: { ...layer.values, cacheDir: resolve(cwd, cacheDir) } };
}

/** Reads a command's options: each from what is given, else from its variable, else its default. */
export function readOptions<Table extends OptionTable>(
  table: Table,
  given: RawOptions,
  env: Environment,
): OptionValues<Table> {
  return { ...defaultsOf(table, env), ...parseOptions(table, given, env) };
}

/** Checks the options that are given or have a variable, without defaults. An error names the flag or variable. */
export function parseOptions<Table extends OptionTable>(
  table: Table,
  given: RawOptions,
  env: Environment,
): Partial<OptionValues<Table>> {
  const input = { ...readVariables(table, env), ...withoutUnset(given) };
  const parsed = schemaOf(filterOptions(table, (_, key) => key in input)).safeParse(input);
  if (parsed.success) return withoutUnset(parsed.data) as Partial<OptionValues<Table>>;
  const issue = parsed.error.issues[0];
  if (issue?.code === 'unrecognized_keys' && issue.path.length === 0) {
    throw new UsageError(`"${issue.keys[0]}" is not an option. See docs/configuration.md for their names.`);
  }
  const key = String(issue?.path[0]);
  throw new UsageError(`${isSet(given[key]) ? flagName(key) : variableName(key, table[key]?.flag)} ${issue?.message}.`);
}

/** The options that variables set. An empty variable is an unset one, since CI systems pass those on. */
function readVariables(table: OptionTable, env: Environment): RawOptions {
  const values: Record<string, unknown> = {};
  for (const [key, { flag }] of Object.entries(table)) {
    const text = flag && env[variableName(key, flag)]?.trim();
    if (!text) continue;
    if (flag.negated) values[key] = /^(0|false|no|off)$/i.test(text);
    else values[key] = flag.repeatable ? splitList(text) : text;
  }
  return values;
}

function withoutUnset(options: RawOptions): RawOptions {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => isSet(value)));
}

function isSet(value: unknown): boolean {
  return value !== undefined && value !== null;
}
