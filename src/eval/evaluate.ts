import { join, resolve } from 'node:path';
import pLimit from 'p-limit';
import { operatorSettings, type SettingsLayers } from '../config/resolve.ts';
import { UsageError } from '../core/errors.ts';
import type { RunScope } from '../core/run-scope.ts';
import { createGateway } from '../engines/gateway.ts';
import { withRun } from '../run/run.ts';
import { createMasker } from '../secrets/masker.ts';
import { type Case, readCases } from './cases.ts';
import {
  asksForNoJudge,
  type Configuration,
  judgeConfiguration,
  readCompared,
  withChosenModel,
} from './configurations.ts';
import { buildEvalReport, type EvalReport } from './eval-report.ts';
import { requireWritable } from './files.ts';
import { recordedModels, recordInto, replayFrom, startRecording } from './recording.ts';
import { Results } from './results.ts';
import { type CaseRun, type Evaluation, runCase } from './run-case.ts';

interface EvalOptions {
  readonly cases?: string;
  readonly case?: readonly string[];
  readonly against?: readonly string[];
  readonly judgeModel?: string;
  readonly jobs: number;
  readonly results?: string;
  readonly fresh?: boolean;
  readonly record?: string;
  readonly replay?: string;
}

type Setup = Omit<Evaluation, 'earlier' | 'oneAtATime' | 'scope'>;

/** Runs `secondlook eval`. Throws for wrong usage and on abort; a case that fails is named in the report. */
export async function evaluate(options: EvalOptions, layers: SettingsLayers, scope: RunScope): Promise<EvalReport> {
  const { replay, record } = options;
  if (replay !== undefined && record !== undefined) throw new UsageError('Give --record or --replay, not both.');
  const cases = await readCases(options.cases, options.case ?? [], scope.cwd);
  const { configurations, earlier } = await readCompared(layers, options.against ?? [], scope.cwd);
  const setup = await (replay === undefined
    ? setUpLive(options, configurations, scope)
    : setUpReplay(resolve(scope.cwd, replay), configurations, options.judgeModel));
  const runs = await runAll(cases, options.jobs, { ...setup, earlier, oneAtATime: pLimit(1), scope });
  return buildEvalReport(runs, { ...setup, earlier, reused: setup.results.reused, replayed: replay !== undefined });
}

async function setUpLive(
  options: EvalOptions,
  [first, ...others]: readonly [Configuration, ...Configuration[]],
  scope: RunScope,
): Promise<Setup> {
  const baseline = withChosenModel(first, scope);
  const configurations = [baseline, ...others.map((other) => withChosenModel(other, scope))];
  const judge = judgeConfiguration(baseline, options.judgeModel);
  if (options.judgeModel === undefined && asksForNoJudge(judge)) {
    throw new UsageError('A model must judge the comments. Name one with --judge-model.');
  }
  for (const configuration of [...configurations, judge]) await checkModels(configuration, scope);

  const folder = resolve(
    scope.cwd,
    options.results ?? join(operatorSettings(first.layers).cacheDir, 'eval', 'results'),
  );
  await requireWritable(folder, '--results');
  const results = new Results(folder, options.fresh ?? false);
  if (options.record === undefined) return { configurations, judge, results, recording: null };

  const recordTo = resolve(scope.cwd, options.record);
  const id = await startRecording(recordTo, [...configurations, judge]);
  const masker = createMasker(scope.env);
  return { configurations, judge, results, recording: { id, wrapper: (at) => recordInto(join(recordTo, at), masker) } };
}

async function setUpReplay(
  folder: string,
  asked: readonly [Configuration, ...Configuration[]],
  judgeModel: string | undefined,
): Promise<Setup> {
  const asRecorded = await recordedModels(folder);
  const judge = judgeConfiguration(asked[0], judgeModel);
  return {
    configurations: asked.map(asRecorded),
    judge: judgeModel !== undefined && asksForNoJudge(judge) ? judge : asRecorded(judge),
    results: new Results(null, true),
    recording: { id: 'replay', wrapper: (place) => replayFrom(join(folder, place)) },
  };
}

/** Opens the models once, so that a misspelt one or a missing key stops the run before any review is paid for. */
function checkModels({ layers }: Configuration, outer: RunScope): Promise<void> {
  return withRun(layers, outer, async (run) => {
    const gateway = await createGateway(run, operatorSettings(layers), { cacheAnswers: false });
    await gateway.close();
  });
}

async function runAll(cases: readonly Case[], jobs: number, evaluation: Evaluation): Promise<CaseRun[]> {
  const stop = new AbortController();
  const scope = { ...evaluation.scope, signal: AbortSignal.any([evaluation.scope.signal, stop.signal]) };
  const inJob = pLimit(jobs);
  let done = 0;
  const tellProgress = (): void => scope.progress({ kind: 'step', text: 'Evaluating', done, total: cases.length });
  tellProgress();
  const running = cases.map(async (testCase) => {
    const run = await inJob(() => runCase(testCase, { ...evaluation, scope }));
    for (const [name, review] of run.reviews) {
      if ('stage' in review) scope.progress({ kind: 'warning', text: `${testCase.id}, ${name}: ${review.reason}` });
    }
    if (run.judgement && 'stage' in run.judgement) {
      scope.progress({ kind: 'warning', text: `${testCase.id}, ${evaluation.judge.name}: ${run.judgement.reason}` });
    }
    done++;
    tellProgress();
    return run;
  });
  try {
    return await Promise.all(running);
  } catch (error) {
    stop.abort(error);
    await Promise.allSettled(running);
    throw error;
  }
}
