import { realpath, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { neverSendMatcher } from '../config/globs.ts';
import { CONFIG_FILES, loadSettings } from '../config/load.ts';
import { operatorSettings, type SettingsLayers } from '../config/resolve.ts';
import type { Settings } from '../config/settings.ts';
import { parseLessons } from '../context/rules/lessons.ts';
import { LESSONS_PATH } from '../context/rules/rules-files.ts';
import { UsageError } from '../core/errors.ts';
import { NO_USAGE, type Usage } from '../core/report.ts';
import type { RunScope } from '../core/run-scope.ts';
import { hasModel } from '../engines/model-spec.ts';
import { findCheckout, remoteUrls } from '../git/checkout.ts';
import { folderSnapshot } from '../git/folder-snapshot.ts';
import { type Dismissal, type DismissalScan, gatherDismissals } from '../learn/dismissals.ts';
import {
  checkWritable,
  linksTo,
  readDismissalKeys,
  readLessonsFile,
  withLessons,
  writeLessonsFile,
} from '../learn/lessons-file.ts';
import type { NewLesson } from '../learn/new-lessons.ts';
import { type ProposedLessons, proposeLessons } from '../learn/propose-lessons.ts';
import { type Run, withRun } from '../run/run.ts';
import { type Period, readPeriods } from '../stats/period.ts';
import type { Project } from '../stats/read-project.ts';
import { openProjects } from './open-projects.ts';
import { withFirstModel } from './with-first-model.ts';

export interface LearnRequest {
  readonly url: string;
  readonly directory: string;
  readonly since?: string | undefined;
  readonly until?: string | undefined;
  readonly maxLessons: number;
  readonly dryRun: boolean;
}

export interface Learning extends DismissalScan {
  readonly period: Period;
  readonly file: string;
  /** How many of the dismissals no earlier run has read. */
  readonly fresh: number;
  readonly added: readonly NewLesson[];
  /** How many lessons were left out for being past `maxLessons`. */
  readonly heldBack: number;
  readonly usage: Usage;
}

const NO_MODEL = "Lessons are written by a model. Pass --model, or set a provider's key such as ANTHROPIC_API_KEY.";
const NO_PROPOSAL = { lessons: [], unread: [], failures: [], usage: NO_USAGE };

/** Turns dismissed findings into lessons. Throws for wrong usage, on abort and when nothing can be read. */
export function learnLessons(request: LearnRequest, layers: SettingsLayers, outer: RunScope): Promise<Learning> {
  const { period } = readPeriods(request, new Date());
  return withRun(layers, outer, async (run) => {
    const [project] = await openProjects(run, [request.url], request.directory);
    if (!project) throw new UsageError("Give the project's URL.");
    const root = await findRoot(request.directory, project, run);
    const config = folderSnapshot(root, async () => CONFIG_FILES, operatorSettings(layers).maxFileBytes);
    const settings = await loadSettings(layers, config);
    if (!hasModel(settings, run.env)) throw new UsageError(NO_MODEL);
    const before = await readLessonsFile(root);
    if (!request.dryRun) await checkWritable(root);

    const gathered = await gatherDismissals(project, period, settings, run);
    const memory = readDismissalKeys(before);
    const open = gathered.dismissals.filter((each) => !memory.learnt.has(each.key) && !linksTo(before, each));
    const fresh = open.filter(({ key }) => !memory.passed.has(key)).length;
    const proposal = fresh > 0 ? await askModel(run, settings, open, before) : NO_PROPOSAL;
    const [added, heldBack] = [
      proposal.lessons.slice(0, request.maxLessons),
      proposal.lessons.slice(request.maxLessons),
    ];

    if (added.length > 0) {
      const learnt = new Set([
        ...memory.learnt,
        ...added.flatMap(({ dismissals }) => dismissals.map(({ key }) => key)),
      ]);
      const pending = [...proposal.unread, ...heldBack.flatMap(({ dismissals }) => dismissals)];
      const read = open.filter((each) => !pending.includes(each)).map(({ key }) => key);
      const passed = new Set([...memory.passed, ...read].filter((key) => !learnt.has(key)));
      for (const { key } of pending) passed.delete(key);
      // The file is read again, since people may have edited it during a long run.
      const text = await withLessons(await readLessonsFile(root), added, { learnt, passed });
      if (!request.dryRun) await writeLessonsFile(root, text);
    }
    const failures = [...gathered.failures, ...proposal.failures].map((text) => run.masker.mask(text));
    const file = join(root, LESSONS_PATH);
    return { ...gathered, period, file, fresh, added, heldBack: heldBack.length, failures, usage: proposal.usage };
  });
}

/** The top of the clone, or the folder itself outside one. */
async function findRoot(directory: string, project: Project, scope: RunScope): Promise<string> {
  const folder = resolve(scope.cwd, directory);
  if (!(await stat(folder).catch(() => null))?.isDirectory()) {
    throw new UsageError(`-C ${directory} is not a folder. Name your clone of ${project.name}.`);
  }
  const checkout = await findCheckout(folder, scope);
  const name = project.name.slice(project.name.lastIndexOf('/')).toLowerCase();
  const isClone = (checkout ? remoteUrls(checkout) : []).some((url) =>
    url
      .toLowerCase()
      .replaceAll('%20', ' ')
      .replace(/(\.git)?\/*$/, '')
      .endsWith(name),
  );
  const root = checkout?.root ?? (await realpath(folder));
  if (!isClone) {
    const text = `${root} is not a clone of ${project.name}, so the lessons and settings committed there are not seen. Name a clone with -C.`;
    scope.progress({ kind: 'warning', text });
  }
  return root;
}

async function askModel(
  run: Run,
  settings: Settings,
  dismissals: readonly Dismissal[],
  lessonsText: string,
): Promise<ProposedLessons & { usage: Usage }> {
  const maySend = settings.maxContext === 'repo' && !neverSendMatcher(settings.neverSend, [])(LESSONS_PATH);
  if (!maySend) {
    const text = `maxContext or neverSend keeps ${LESSONS_PATH} from every model, so reviews will not apply it.`;
    run.progress({ kind: 'warning', text });
  }
  const existing = maySend ? await parseLessons(lessonsText) : [];
  return withFirstModel(run, settings, NO_MODEL, async (gateway, model) => {
    const proposal = await proposeLessons(dismissals, existing, { gateway, model, language: settings.language }, run);
    return { ...proposal, usage: gateway.usage() };
  });
}
