import pLimit from 'p-limit';
import { forProject, operatorSettings, type SettingsLayers } from '../config/resolve.ts';
import { UsageError } from '../core/errors.ts';
import type { RunScope } from '../core/run-scope.ts';
import type { Gateway } from '../engines/gateway.ts';
import type { Model } from '../engines/models.ts';
import { type Run, withRun } from '../run/run.ts';
import { addDefects } from '../stats/after-merge/find-defects.ts';
import { classifyThreads } from '../stats/classify.ts';
import { type PeriodOptions, readPeriods } from '../stats/period.ts';
import { buildReport, type ReportParts, type StatsReport } from '../stats/report.ts';
import { type ProjectScan, scanProject } from '../stats/scan-project.ts';
import { withoutClosedThreads } from './closed-threads.ts';
import { type OpenedProject, openProjects } from './open-projects.ts';
import { withFirstModel } from './with-first-model.ts';

export interface StatsRequest extends PeriodOptions {
  readonly urls: readonly string[];
  readonly classify: boolean;
  readonly afterMerge: boolean;
  readonly afterMergeDays: number;
}

/** Each reads several pull requests at once. */
const PROJECTS_AT_ONCE = 3;

/** Builds the statistics. Throws for wrong usage and on abort; what could not be read is in the report's problems. */
export function gatherStats(request: StatsRequest, layers: SettingsLayers, outer: RunScope): Promise<StatsReport> {
  const now = new Date();
  const periods = readPeriods(request, now);
  const { classify, afterMerge, afterMergeDays: days } = request;
  return withRun(layers, outer, async (run) => {
    // The model is opened and closed here, so that a wrong one shows before a long scan and its time limit does not run.
    if (classify) await withModel(run, async () => {});

    const projects = await openProjects(run, request.urls);
    const scans = await scanAll(projects, run, async (project, inner) => {
      const scan = await withoutClosedThreads(
        run,
        project,
        await scanProject(project, { ...periods, classify }, inner),
      );
      if (!afterMerge) return scan;
      return addDefects(scan, { ...inner, scope: inner, settings: operatorSettings(inner.layers), days, now });
    });
    if (scans.every(({ outcome }) => outcome === 'refused')) throw new UsageError(scans[0]?.problems[0]?.message);

    return buildReport({
      ...periods,
      scans,
      now,
      afterMergeDays: afterMerge ? days : null,
      classified: classify ? await label(run, scans) : null,
    });
  });
}

/** Scans a few projects at once, and keeps their order. Several projects show as one count, not as each one's steps. */
async function scanAll(
  projects: readonly OpenedProject[],
  run: Run,
  scan: (project: OpenedProject, run: Run) => Promise<ProjectScan>,
): Promise<ProjectScan[]> {
  const total = projects.length;
  const progress: RunScope['progress'] = (event) =>
    total > 1 && event.kind === 'step' ? undefined : run.progress(event);
  let done = 0;
  const count = (): void =>
    total > 1 ? run.progress({ kind: 'step', text: 'Reading projects', done, total }) : undefined;
  count();
  return pLimit(PROJECTS_AT_ONCE).map(projects, async (project) => {
    run.signal.throwIfAborted();
    const scanned = await scan(project, { ...run, layers: forProject(run.layers, project.path), progress });
    done++;
    count();
    return scanned;
  });
}

function label(run: Run, scans: readonly ProjectScan[]): Promise<ReportParts['classified']> {
  // Notes are dropped, since opening the model the first time has already said which one was chosen.
  const progress: RunScope['progress'] = (event) => (event.kind === 'note' ? undefined : run.progress(event));
  return withModel({ ...run, progress }, async (gateway, model) => {
    const unclear = scans.flatMap((scan) => scan.unclear);
    const { labels, problems } = await classifyThreads(unclear, gateway, model, run);
    const masked = problems.map((problem) => ({ ...problem, message: run.masker.mask(problem.message) }));
    return { labels, problems: masked, model: model.name, usage: gateway.usage() };
  });
}

function withModel<T>(run: Run, work: (gateway: Gateway, model: Model) => Promise<T>): Promise<T> {
  const whenNone = "--classify needs a model. Pass --model, or set a provider's key.";
  return withFirstModel(run, operatorSettings(run.layers), whenNone, work);
}
