import { join, resolve } from 'node:path';
import pLimit from 'p-limit';
import { operatorSettings, type SettingsLayers } from '../config/resolve.ts';
import { parseLessons } from '../context/rules/lessons.ts';
import { errorMessage, ServiceError, UsageError } from '../core/errors.ts';
import type { Usage } from '../core/report.ts';
import type { RunScope } from '../core/run-scope.ts';
import { hasModel } from '../engines/model-spec.ts';
import type { DismissalScan } from '../learn/dismissals.ts';
import { checkWritable, readLessonsFile } from '../learn/lessons-file.ts';
import { isSaid, type NewLesson } from '../learn/new-lessons.ts';
import type { SharedLesson } from '../learn/share-lessons.ts';
import { sumUsage } from '../pull-request/spending.ts';
import { type Run, withRun } from '../run/run.ts';
import { type Period, readPeriods } from '../stats/period.ts';
import { addToCompany, addToProject, type CompanyDraft } from './learn/add-lessons.ts';
import { type Answers, askModels, layersFor, NO_MODEL, withoutSteps } from './learn/ask-models.ts';
import { destinationIn, destinationUnder, type Study, studyProject } from './learn/study-project.ts';
import { type OpenedProject, openProjects } from './open-projects.ts';

export interface LearnRequest {
  readonly urls: readonly string[];
  readonly directory: string;
  readonly outputDir?: string | undefined;
  readonly since?: string | undefined;
  readonly until?: string | undefined;
  readonly maxLessons: number;
  readonly shareDetails: boolean;
  readonly dryRun: boolean;
}

/** What came of one file. */
export interface Additions<Lesson extends NewLesson = NewLesson> {
  readonly file: string;
  readonly added: readonly Lesson[];
  /** How many lessons were left out for being past `maxLessons`. */
  readonly heldBack: number;
  readonly failures: readonly string[];
}

export interface ProjectLearning extends DismissalScan, Additions {
  readonly name: string;
  readonly url: string;
  /** How many of the dismissals no earlier run has read. */
  readonly fresh: number;
}

export interface Learning {
  readonly period: Period;
  readonly projects: readonly ProjectLearning[];
  /** The projects that could not be read, and those whose settings allow no model. */
  readonly unread: ReadonlyArray<{ readonly name: string; readonly error: string }>;
  readonly skipped: readonly string[];
  /** Null for one project alone. `original` is the name of the company's file that the proposal is a copy of. */
  readonly company: (Additions<SharedLesson> & { readonly original: string | null }) | null;
  readonly usage: Usage;
}

const OUTPUT_DIR = 'secondlook-lessons';
const COMPANY_FILE = 'company-lessons.md';
const PROJECTS_AT_ONCE = 3;

/** Turns dismissed findings into lessons. Throws for wrong usage, on abort and when nothing can be read. */
export function learnLessons(request: LearnRequest, layers: SettingsLayers, outer: RunScope): Promise<Learning> {
  const { period } = readPeriods(request, new Date());
  return withRun(layers, outer, async (run) => {
    const all = await openProjects(run, request.urls, request.directory);
    const projects = all.filter((project) => hasModel(operatorSettings(runFor(run, project).layers), run.env));
    const [first] = projects;
    if (!first) throw new UsageError(NO_MODEL);
    if (all.length === 1 && first.isNamed && request.outputDir === undefined) {
      return learnInFolder(runFor(run, first), first, request, period);
    }
    const skipped = all.filter((project) => !projects.includes(project)).map(({ name }) => name);
    return { ...(await learnAcross(run, projects, request, period)), skipped };
  });
}

function runFor(run: Run, { path }: OpenedProject): Run {
  return { ...run, layers: layersFor(run, path) };
}

/** One project, whose file is in its clone. */
async function learnInFolder(
  run: Run,
  project: OpenedProject,
  request: LearnRequest,
  period: Period,
): Promise<Learning> {
  const destination = await destinationIn(request.directory, project, run);
  const study = await studyProject(run, project, { destination, period, dryRun: request.dryRun, companyDraft: '' });
  const answers = await askModels(run, [study], { settings: study.settings, sharing: null });
  const learnt = await finishProject(run, study, answers, request);
  return { period, projects: [learnt], unread: [], skipped: [], company: null, usage: sumUsage(...answers.usage) };
}

/** Several projects, whose files and the company's go under the output folder. One that fails stops no other. */
async function learnAcross(
  run: Run,
  projects: readonly OpenedProject[],
  request: LearnRequest,
  period: Period,
): Promise<Omit<Learning, 'skipped'>> {
  const { dryRun, shareDetails, maxLessons } = request;
  const settings = operatorSettings(run.layers);
  const root = resolve(run.cwd, request.outputDir ?? join(request.directory, OUTPUT_DIR));
  const draft: CompanyDraft = { root, name: COMPANY_FILE, original: settings.lessons[0] ?? null };
  const companyDraft = await readLessonsFile(draft);
  if (!dryRun) await checkWritable(draft);
  const inForce = (await Promise.all(settings.lessons.map(({ text }) => parseLessons(text)))).flat();
  const proposed = (await parseLessons(companyDraft)).filter(({ text }) => !inForce.some((it) => it.text === text));

  const { studies, unread } = await studyAll(run, projects, (ofProject, project) =>
    studyProject(ofProject, project, { destination: destinationUnder(root, project), period, dryRun, companyDraft }),
  );
  const answers = await askModels(run, studies, { settings, sharing: { shareDetails, known: proposed } });

  const known = [...inForce, ...proposed];
  const fresh = answers.shared.filter((lesson) => !lesson.dismissals.every((each) => isSaid(lesson, each, known)));
  const added = fresh.slice(0, maxLessons);
  const unwritten = await failuresOf(run, addToCompany(draft, added, studies, { ...run, dryRun, shareDetails }));
  const company = {
    file: join(root, COMPANY_FILE),
    original: draft.original?.name ?? null,
    added: unwritten.length > 0 ? [] : added,
    heldBack: fresh.length - added.length,
    failures: [...answers.failures.map((text) => run.masker.mask(text)), ...unwritten],
  };
  const learnt: ProjectLearning[] = [];
  for (const study of studies) learnt.push(await finishProject(run, study, answers, request, true));
  return { period, projects: learnt, unread, company, usage: sumUsage(...answers.usage) };
}

/** Studies a few projects at a time. Throws only if none can be read. */
async function studyAll(
  run: Run,
  projects: readonly OpenedProject[],
  study: (run: Run, project: OpenedProject) => Promise<Study>,
): Promise<Pick<Learning, 'unread'> & { studies: Study[] }> {
  let done = 0;
  const results = await pLimit(PROJECTS_AT_ONCE).map(projects, async (project) => {
    run.signal.throwIfAborted();
    const { name } = project;
    run.progress({ kind: 'step', text: 'Reading the projects', done, total: projects.length });
    const progress: Run['progress'] = (event) => run.progress({ ...event, text: `${name}: ${event.text}` });
    const result = await study(withoutSteps({ ...runFor(run, project), progress }), project).catch(
      (cause: unknown) => ({ name, cause }),
    );
    done += 1;
    return result;
  });
  run.signal.throwIfAborted();
  const failed = results.filter((result) => 'cause' in result);
  const unread = failed.map(({ name, cause }) => ({ name, error: run.masker.mask(errorMessage(cause)) }));
  if (unread[0] && unread.length === projects.length) {
    const isWrongUsage = failed.every(({ cause }) => cause instanceof UsageError);
    throw new (isWrongUsage ? UsageError : ServiceError)(
      `No project could be read. ${unread[0].name}: ${unread[0].error}`,
    );
  }
  return { studies: results.filter((result) => 'scan' in result), unread };
}

/** Writes those of a project's lessons that are not the company's. */
async function finishProject(
  run: Run,
  study: Study,
  { proposals, shared, postponed }: Answers,
  { maxLessons, dryRun }: LearnRequest,
  isOneOfMany = false,
): Promise<ProjectLearning> {
  const { project, destination, scan, fresh } = study;
  const { lessons = [], unread = [], failures = [] } = proposals.get(study) ?? {};
  const isShared = (lesson: NewLesson): boolean =>
    shared.some(({ sources }) => sources.some((it) => it.lesson === lesson));
  const own = lessons.filter((lesson) => !isShared(lesson) && !postponed.includes(lesson));
  const added = own.slice(0, maxLessons);
  // The company's file remembers a shared lesson's threads, so they come again if it is not taken.
  const pending = [
    ...unread,
    ...lessons.filter((lesson) => !added.includes(lesson)).flatMap(({ dismissals }) => dismissals),
  ];
  const writing = addToProject(study, added, pending, { ...run, dryRun });
  if (!isOneOfMany) await writing;
  const unwritten = await failuresOf(run, writing);
  return {
    ...scan,
    name: project.name,
    url: project.url,
    file: join(destination.root, destination.name),
    fresh,
    added: unwritten.length > 0 ? [] : added,
    heldBack: own.length - added.length,
    failures: [...[...scan.failures, ...failures].map((text) => run.masker.mask(text)), ...unwritten],
  };
}

async function failuresOf({ masker }: Run, work: Promise<void>): Promise<string[]> {
  try {
    await work;
    return [];
  } catch (error) {
    return [masker.mask(errorMessage(error))];
  }
}
