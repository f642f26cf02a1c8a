import { operatorSettings, type SettingsLayers } from '../config/layers.ts';
import { DEFAULT_LOCAL_MODEL } from '../engines/local/defaults.ts';
import { hasModel } from '../engines/model-spec.ts';
import { NoAnswerError, withQuestions } from './questions.ts';
import type { CommandScope } from './run-command.ts';

/** At a terminal with no model configured, asks whether to use the local one. Nothing is downloaded without a yes. */
export async function offerLocalModel(layers: SettingsLayers, scope: CommandScope): Promise<SettingsLayers> {
  const settings = operatorSettings(layers);
  const isPersonThere = process.stdin.isTTY && process.stderr.isTTY && !scope.env.CI;
  if (!isPersonThere || settings.model.length > 0 || hasModel(settings, scope.env)) return layers;
  const { name, approximateBytes } = DEFAULT_LOCAL_MODEL;
  const question = `No model is configured. Secondlook can run one on this machine, so that no code leaves it:
  ${name}, a download of about ${(approximateBytes / 1e9).toFixed(1)} GB the first time.
Use it? Otherwise only the checks run. (--model local or --model none skips this question.) [y/N] `;
  const answer = await withQuestions(scope, (ask) => ask(question)).catch((error: unknown) => {
    if (error instanceof NoAnswerError) return 'no';
    throw error;
  });
  return /^y(es)?$/i.test(answer) ? { ...layers, above: { ...layers.above, model: ['local'] } } : layers;
}
