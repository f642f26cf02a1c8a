import { wrapAnsi } from 'fast-wrap-ansi';
import { forgeOfClone } from '../app/find-forge.ts';
import { checkChoice, dependsOnPipeline, setUpProject } from '../app/set-up-project.ts';
import type { Pipeline } from '../ci/setup/add-to-gitlab.ts';
import { parseOptions, readLayers } from '../config/load.ts';
import { operatorSettings } from '../config/resolve.ts';
import { FORGE_KINDS, type ForgeKind } from '../config/settings.ts';
import { choice } from '../config/value-types.ts';
import { UsageError } from '../core/errors.ts';
import { suggestedModel } from '../engines/model-spec.ts';
import { findCheckout } from '../git/checkout.ts';
import { terminalSafe } from '../report/terminal-text.ts';
import { withRun } from '../run/run.ts';
import { type CommandInput, INIT_OPTIONS, PIPELINES } from './options.ts';
import { type Ask, withQuestions } from './questions.ts';
import { type CommandScope, EXIT } from './run-command.ts';

const MODEL_QUESTION =
  'Providers: anthropic, openai, google, vertex, azure, bedrock, ollama, compatible.\nModel, as PROVIDER:ID';
const LANGUAGE_QUESTION = 'Language of the comments';

export async function initCommand(input: CommandInput, scope: CommandScope): Promise<number> {
  // Defaults are left out: what was not chosen is asked for.
  const options = parseOptions(INIT_OPTIONS, input.options, scope.env);
  const checkout = await findCheckout(options.directory ?? '.', scope);
  if (!checkout?.root)
    throw new UsageError('This is not a git work tree. Run init in your repository, or name it with -C.');
  const { root } = checkout;
  const layers = await readLayers({ forge: input.options.forge, caFile: input.options.caFile }, scope);
  const operator = operatorSettings(layers);
  const usualModel = operator.model.join(',') || suggestedModel(scope.env);

  const { done, steps } = await withQuestions(scope, async (prompt) => {
    const ask = options.yes ? null : prompt;
    const chooseForge = ask && ((finding: string): Promise<ForgeKind> => askForForge(finding, ask, scope));
    const kind = await withRun(layers, scope, (run) => forgeOfClone(run, checkout, options.forge ?? null, chooseForge));
    scope.pauseProgress();
    const model = options.model?.join(',') ?? (await choose('model', MODEL_QUESTION, usualModel, ask));
    const language = options.language ?? (await choose('language', LANGUAGE_QUESTION, operator.language, ask));
    const pipeline = options.pipeline ?? (ask && dependsOnPipeline(root, kind) ? await askForPipeline(ask) : 'other');
    return setUpProject(root, kind, { model, usualModel, language, pipeline });
  });

  const columns = process.stdout.isTTY ? process.stdout.columns - 4 : Number.POSITIVE_INFINITY;
  const numbered = steps.map((step, index) => `${index + 1}. ${wrapAnsi(step, columns).replaceAll('\n', '\n   ')}`);
  process.stdout.write(terminalSafe(`${[...done.map((line) => `✓ ${line}`), '', 'Next:', ...numbered].join('\n')}\n`));
  return EXIT.ok;
}

async function askForForge(finding: string, ask: Ask, scope: CommandScope): Promise<ForgeKind> {
  scope.pauseProgress();
  process.stderr.write(`${terminalSafe(finding)}\n`);
  for (;;) {
    const answer = (await ask(`Which forge is it (${FORGE_KINDS.join(', ')})? `)).toLowerCase();
    const kind = FORGE_KINDS.find((known) => known === answer);
    if (kind) return kind;
  }
}

async function askForPipeline(ask: Ask): Promise<Pipeline> {
  for (;;) {
    const question = `There is no .gitlab-ci.yml. What runs this project's pipelines today (${PIPELINES.join(', ')})? `;
    const answer = choice(PIPELINES).safeParse(await ask(question));
    if (answer.success) return answer.data;
  }
}

/** Asks until the answer can be used. Returns null for no answer, which leaves the setting to the operator and the defaults. */
async function choose(
  what: 'model' | 'language',
  question: string,
  usual: string,
  ask: Ask | null,
): Promise<string | null> {
  for (;;) {
    const answer = await ask?.(`${question} [${usual}]: `);
    if (!answer) return null;
    try {
      checkChoice(what, answer);
      return answer;
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      process.stderr.write(`${terminalSafe(error.message)}\n`);
    }
  }
}
