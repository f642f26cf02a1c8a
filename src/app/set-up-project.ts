import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { lstat, mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { join as shellCommand } from 'shlex';
import type { Pipeline } from '../ci/setup/add-to-gitlab.ts';
import { fillTemplate, type JobFile, RECIPES, readTemplate } from '../ci/setup/recipes.ts';
import { isConfigFile } from '../config/load.ts';
import type { ForgeKind } from '../config/settings.ts';
import { UsageError } from '../core/errors.ts';
import { isNone, parseModelSpec } from '../engines/model-spec.ts';
import { loadForge } from '../forges/registry.ts';

export interface SetUp {
  /** What was done, one line for each file. */
  readonly done: readonly string[];
  /** What is left for the user, in order. */
  readonly steps: readonly string[];
}

export interface SetupAnswers {
  /** The chosen model and language. Null where the user chose none, so that the operator's settings still apply. */
  readonly model: string | null;
  readonly language: string | null;
  /** The model that would be used without a choice, whose key the job needs. */
  readonly usualModel: string;
  readonly pipeline: Pipeline;
}

const CONFIG_FILE = '.secondlook.yml';
const HAS_JOB =
  /^[^#\n]*(?:secondlook"? review|secondlook:|secondlook\/review@|gitlab-include\.yml|\.gitlab\/secondlook\.yml)/m;
const INSTALL_WITHOUT_ALLOW = /npm install (?!.*--allow-).*SECONDLOOK_SOURCE/;
/** Characters that YAML, Groovy, a shell or a CI system's own expansion would act on between single quotes. */
const UNSAFE_IN_QUOTES = /['\\$\p{Cc}]|: | #/u;

/** Throws a `UsageError` unless the text can be written into any pipeline file as it is. */
export function checkChoice(what: 'model' | 'language', text: string): void {
  if (UNSAFE_IN_QUOTES.test(text)) {
    throw new UsageError(`The ${what} cannot hold ', \\, $, " #" or ": " here. Set it as a CI variable instead.`);
  }
  if (what === 'model') variablesOf(text);
}

function variablesOf(models: string): string[] {
  const specs = models.split(',').filter((spec) => !isNone(spec));
  return [...new Set(specs.flatMap((spec) => parseModelSpec(spec).provider.variables ?? []))];
}

/** Whether setting up needs to know what runs the project's pipelines today. */
export function dependsOnPipeline(root: string, kind: ForgeKind): boolean {
  const { whenMissing, places } = RECIPES[kind];
  return whenMissing !== undefined && !lstatSync(join(root, places[0]), { throwIfNoEntry: false });
}

/** Adds the CI job and the settings file. What is already there is kept, so running it again changes nothing. */
export async function setUpProject(root: string, kind: ForgeKind, answers: SetupAnswers): Promise<SetUp> {
  const { model, language, usualModel, pipeline } = answers;
  if (model !== null) checkChoice('model', model);
  if (language !== null) checkChoice('language', language);
  const recipe = RECIPES[kind];
  const choices = { model, language, modelVariables: variablesOf(model ?? usualModel) };
  const variables = ['SECONDLOOK_SOURCE', ...(recipe.tokenName ? [recipe.tokenName] : []), ...choices.modelVariables];
  const { tokenHelp, tokenVariables } = await loadForge(kind);
  const tokenSteps = recipe.tokenName ? [`For ${recipe.tokenName}: ${tokenHelp}`] : [];
  // The doctor command repeats the choices, since it runs in a shell, without the job's file or its name for the token.
  const doctor = shellCommand([
    'secondlook',
    'doctor',
    ...(model?.split(',') ?? []).flatMap((spec) => ['--model', spec]),
  ]);
  const shellVariables = [tokenVariables[0], ...choices.modelVariables];
  const file = (dependsOnPipeline(root, kind) && recipe.whenMissing?.[pipeline]) || recipe;
  const job = await addJob(root, file, fillTemplate(file.template, choices));
  return {
    done: [...job.done, await addConfig(root, language)],
    steps: [
      ...job.steps,
      ...(file.notes ?? []),
      ...tokenSteps,
      ...(recipe.steps ?? []),
      `In ${recipe.variablesPage}, set ${variables.join(', ')}.`,
      `With ${shellVariables.join(', ')} in your shell, check everything with: ${doctor}`,
      'Commit the files and open a pull request.',
    ],
  };
}

async function addJob(root: string, recipe: JobFile, template: string): Promise<SetUp> {
  const name =
    recipe.places.find((place) => holdsFile(join(root, dirname(place)))) ?? recipe.newPlace ?? recipe.places[0];
  const path = join(root, name);
  const found = await lstat(path).catch(() => null);
  // Latin-1 keeps every byte, whatever the encoding of the file's comments.
  const existing = found?.isFile() ? await readFile(path, 'latin1') : (recipe.start ?? '');
  if (HAS_JOB.test(existing)) {
    const steps = recipe.checkKept?.(existing) ?? [];
    if (INSTALL_WITHOUT_ALLOW.test(existing))
      steps.push(`In ${name}, add --allow-git=root --allow-remote=root to "npm install", or it fails under npm 12.`);
    return { done: [`Kept ${name}, which has the job`], steps };
  }

  const byteOrderMark = /^\xEF\xBB\xBF/.exec(existing)?.[0] ?? '';
  const job = Buffer.from(template).toString('latin1');
  const added = recipe.addTo?.(existing.slice(byteOrderMark.length), job) ?? { text: found ? null : job, notes: [] };
  if (!added.text || (found && !found.isFile())) {
    throw new UsageError(
      `Cannot add the job to ${name} without disturbing it: it is a link, not valid block YAML, or not ours. Nothing was changed. Copy the job in from templates/ci/${recipe.template}.`,
    );
  }
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, byteOrderMark + added.text, 'latin1');
  return { done: [found ? `Added the job to ${name}` : `Wrote ${name}`], steps: added.notes };
}

/** Whether a folder has a file in it. Git keeps no empty folder, so the forge does not see one. */
function holdsFile(folder: string): boolean {
  return existsSync(folder) && readdirSync(folder, { withFileTypes: true }).some((entry) => !entry.isDirectory());
}

async function addConfig(root: string, language: string | null): Promise<string> {
  const existing = (await readdir(root)).find(isConfigFile);
  if (existing) return `Kept ${existing}`;
  const text = readTemplate('secondlook.yml').replace('# language: en', (example) =>
    language === null ? example : `language: '${language}'`,
  );
  await writeFile(join(root, CONFIG_FILE), text);
  return `Wrote ${CONFIG_FILE}`;
}
