import { parse } from 'node:path';
import { parseOperatorFile } from '../config/operator-file.ts';
import { operatorSettings, type SettingsLayers, withOverrides } from '../config/resolve.ts';
import type { Settings } from '../config/settings.ts';
import { UsageError } from '../core/errors.ts';
import type { RunScope } from '../core/run-scope.ts';
import { chooseFinders, isNone } from '../engines/model-spec.ts';
import { type EarlierConfiguration, readEarlierReport } from './earlier-report.ts';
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

/** What a run compares. */
export interface Comparison {
  /** The operator's own settings, then each config file laid over them. */
  readonly configurations: readonly [Configuration, ...Configuration[]];
  readonly earlier: readonly EarlierConfiguration[];
}

/** Reads the `--against` files, each a config file or an earlier report, and names what they hold after them. */
export async function readCompared(layers: SettingsLayers, files: readonly string[], cwd: string): Promise<Comparison> {
  const others: Configuration[] = [];
  const earlier: EarlierConfiguration[] = [];
  const taken = new Set([BASELINE, JUDGE]);
  for (const file of files) {
    const { name } = parse(file);
    if (taken.has(name)) {
      throw new UsageError(`--against ${file} would be called "${name}", which is taken. Rename the file.`);
    }
    taken.add(name);
    const bytes = await readInput('--against', file, cwd);
    const reported = readEarlierReport(file, name, bytes);
    if (reported) earlier.push(...reported);
    else others.push(withSettings({ name, layers }, (await parseOperatorFile(file, bytes, cwd)).values));
  }
  return { configurations: [{ name: BASELINE, layers }, ...others], earlier };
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

export function asksForNoJudge({ layers }: Configuration): boolean {
  return operatorSettings(layers).model.every(isNone);
}
