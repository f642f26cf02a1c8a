import { parse } from 'node:path';
import { parseConfigFile } from '../config/file.ts';
import { operatorConfig } from '../config/load.ts';
import { operatorSettings, type SettingsLayers, withOverrides } from '../config/resolve.ts';
import type { Settings } from '../config/settings.ts';
import { UsageError } from '../core/errors.ts';
import type { RunScope } from '../core/run-scope.ts';
import { chooseFinders, isNone } from '../engines/model-spec.ts';
import { readInput } from './files.ts';

export interface Configuration {
  readonly name: string;
  readonly layers: SettingsLayers;
}

const BASELINE = 'baseline';
const JUDGE = 'judge';

export function withSettings({ name, layers }: Configuration, settings: Partial<Settings>): Configuration {
  return { name, layers: withOverrides(layers, settings) };
}

/** The operator's own settings, then each file laid over them and named after it. */
export async function readConfigurations(
  layers: SettingsLayers,
  files: readonly string[],
  cwd: string,
): Promise<[Configuration, ...Configuration[]]> {
  const baseline = { name: BASELINE, layers };
  const others: Configuration[] = [];
  for (const file of files) {
    const { name } = parse(file);
    if ([BASELINE, JUDGE, ...others.map((other) => other.name)].includes(name)) {
      throw new UsageError(`--against ${file} would be called "${name}", which is taken. Rename the file.`);
    }
    const settings = parseConfigFile(file, await readInput('--against', file, cwd), operatorConfig);
    others.push(withSettings({ name, layers }, settings));
  }
  return [baseline, ...others];
}

/** Settles once which model a provider's key chooses, so that results are keyed by it. */
export function withChosenModel(configuration: Configuration, scope: RunScope): Configuration {
  const { model } = operatorSettings(configuration.layers);
  if (model.length > 0) return configuration;
  const chosen = chooseFinders(model, scope, false);
  if (chosen.length === 0)
    throw new UsageError('There is no model to measure. Name one with --model, or use --replay.');
  return withSettings(configuration, { model: chosen });
}

/** The judge's settings. It reads all the code that the operator allows, however little the reviewers are given. */
export function judgeConfiguration(baseline: Configuration, judgeModel: string | undefined): Configuration {
  const { model, maxContext, lookupRounds } = operatorSettings(baseline.layers);
  return withSettings(
    { ...baseline, name: JUDGE },
    {
      model: judgeModel === undefined ? model.slice(0, 1) : [judgeModel],
      verifyModel: null,
      fallbackModel: null,
      context: maxContext,
      lookupRounds: Math.max(lookupRounds, 3),
    },
  );
}

export function requireJudge({ layers }: Configuration): void {
  if (operatorSettings(layers).model.every(isNone)) {
    throw new UsageError('A model must judge the comments. Name one with --judge-model.');
  }
}
