import { realpath } from 'node:fs/promises';
import { resolve } from 'node:path';
import * as z from 'zod';
import { operatorSettings } from '../../config/layers.ts';
import { CONFIG_FILES, readRepositoryFile } from '../../config/load-settings.ts';
import { UsageError } from '../../core/errors.ts';
import { loadPrompt } from '../../core/package-files.ts';
import { answerFormat } from '../../engines/answer-format.ts';
import { createGateway } from '../../engines/gateway.ts';
import { chooseFinders, isNone } from '../../engines/model-spec.ts';
import { findCheckout } from '../../git/checkout.ts';
import { folderSnapshot } from '../../git/folder-snapshot.ts';
import { Git } from '../../git/git.ts';
import type { Run } from '../../run/run.ts';
import { type Diagnosis, orFailure } from './diagnosis.ts';
import { examineForge } from './examine-forge.ts';

const OLDEST_GIT = '2.32';

export interface DoctorTarget {
  readonly url: string | undefined;
  readonly directory: string;
}

/** Checks all that a review needs, and posts nothing. */
export async function* examine(run: Run, target: DoctorTarget): AsyncIterable<Diagnosis> {
  yield* orFailure('Git', examineGit(run), run);
  yield* orFailure('Settings', examineSettings(run, target.directory), run);
  yield* orFailure('Forge', examineForge(run, target), run);
  yield* orFailure('Model', examineModels(run), run);
}

async function* examineGit(run: Run): AsyncIterable<Diagnosis> {
  const answer = await Git.at(run.cwd, run.cwd, run).text(['version']);
  const version = /\d+(?:\.\d+)+/.exec(answer)?.[0] ?? answer.trim();
  if (version.localeCompare(OLDEST_GIT, 'en', { numeric: true }) < 0) {
    throw new UsageError(`Version ${version} is too old. Install git ${OLDEST_GIT} or later.`);
  }
  yield { topic: 'Git', status: 'ok', text: `Version ${version}.` };
}

async function* examineSettings(run: Run, directory: string): AsyncIterable<Diagnosis> {
  const root = (await findCheckout(directory, run))?.root ?? resolve(run.cwd, directory);
  const file = await readRepositoryFile(folderSnapshot(await realpath(root), async () => [], 0));
  const text = file ? `${file.name} is valid.` : `There is no ${CONFIG_FILES[0]} here, so the defaults apply.`;
  yield { topic: 'Settings', status: 'ok', text };
}

async function* examineModels(run: Run): AsyncIterable<Diagnosis> {
  const { model, verifyModel, fallbackModel } = operatorSettings(run.layers);
  const finders = chooseFinders(model, run, false);
  if (model.some(isNone)) return yield { topic: 'Model', status: 'warning', text: 'None, so only the checks run.' };
  if (finders.length === 0) {
    throw new UsageError("None is configured. Set a provider's key such as ANTHROPIC_API_KEY, or pass --model.");
  }
  for (const spec of new Set([...finders, verifyModel, fallbackModel])) {
    if (spec !== null && !isNone(spec)) yield* orFailure('Model', examineModel(run, spec), run);
  }
}

/** Alone and past the cache, so that neither a fallback nor an old answer hides a fault. */
async function* examineModel(run: Run, spec: string): AsyncIterable<Diagnosis> {
  const settings = { ...operatorSettings(run.layers), model: [spec], verifyModel: null, fallbackModel: null };
  const gateway = await createGateway(run, settings, { cacheAnswers: false });
  try {
    for (const model of gateway.finders) {
      run.progress({ kind: 'step', text: `Asking ${model.name}` });
      const format = answerFormat(z.object({ reasoning: z.string().optional(), reply: z.string() }));
      await gateway.ask({
        task: 'answer',
        phase: 'other',
        model,
        parts: [{ role: 'user', text: loadPrompt('doctor') }],
        format,
      });
      yield { topic: 'Model', status: 'ok', text: `${model.name} answers.` };
    }
  } finally {
    await gateway.close();
  }
}
