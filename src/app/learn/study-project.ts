import { realpath, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { neverSendMatcher } from '../../config/globs.ts';
import { loadSettings } from '../../config/load.ts';
import { operatorSettings } from '../../config/resolve.ts';
import type { Settings } from '../../config/settings.ts';
import { parseLessons } from '../../context/rules/lessons.ts';
import { lessonsIn } from '../../context/rules/named-documents.ts';
import { LESSONS_PATH } from '../../context/rules/rules-files.ts';
import { groupBy } from '../../core/collections.ts';
import { UsageError } from '../../core/errors.ts';
import type { RunScope } from '../../core/run-scope.ts';
import type { Snapshot } from '../../core/snapshot.ts';
import { findCheckout, remoteUrls } from '../../git/checkout.ts';
import { folderSnapshot } from '../../git/folder-snapshot.ts';
import { nulFields } from '../../git/git.ts';
import { fetchSnapshot } from '../../git/links.ts';
import { type Closable, closeAll } from '../../git/object-store.ts';
import { sharedReader } from '../../git/shared-settings.ts';
import {
  companyKey,
  type Dismissal,
  type DismissalScan,
  dismissedPaths,
  gatherDismissals,
  type ProjectReading,
  readPullRequests,
} from '../../learn/dismissals.ts';
import {
  checkWritable,
  type LessonsPlace,
  linksTo,
  readCommittedLessons,
  readDismissalKeys,
  readLessonsFile,
} from '../../learn/lessons-file.ts';
import type { KnownLesson } from '../../learn/new-lessons.ts';
import type { Run } from '../../run/run.ts';
import type { Period } from '../../stats/period.ts';
import type { OpenedProject } from '../open-projects.ts';

/** Where a project's lessons are written. */
export interface Destination extends LessonsPlace {
  /** `root` is a clone of the project, so its settings and lessons are read there and not from the forge. */
  readonly isClone: boolean;
}

interface StudyRequest {
  readonly destination: Destination;
  readonly period: Period;
  readonly dryRun: boolean;
  /** What earlier runs have proposed for the company's file. */
  readonly companyDraft: string;
}

/** All that is known of a project before a model is asked. */
export interface Study {
  readonly project: OpenedProject;
  readonly destination: Destination;
  readonly settings: Settings;
  readonly scan: DismissalScan;
  /** The lessons file on the default branch. Empty in a clone, whose own file is all that counts. */
  readonly committed: string;
  /** The dismissals that have given no lesson yet, and how many of them no earlier run has read. */
  readonly open: readonly Dismissal[];
  readonly fresh: number;
  /** The lessons of its own file, and whether a model may read them. */
  readonly ownLessons: readonly KnownLesson[];
  readonly maySendLessons: boolean;
  /** The lessons of the files that its settings name, the company's among them. */
  readonly namedLessons: readonly KnownLesson[];
}

/** Reads a project's dismissals, settings and lessons. `run.layers` must be the project's own. */
export async function studyProject(run: Run, project: OpenedProject, request: StudyRequest): Promise<Study> {
  const { destination, period } = request;
  const onDisk = await readLessonsFile(destination);
  if (!request.dryRun) await checkWritable(destination);
  const reading = await readPullRequests(project, period, operatorSettings(run.layers).botAccounts, run);
  const { settings, committed } = await readRules(run, reading, destination);
  const scan = await gatherDismissals(reading, settings, run);

  const own = [onDisk, committed].join('\n');
  const named = [request.companyDraft, ...settings.lessons.map(({ text }) => text)].join('\n');
  const [memory, elsewhere] = [readDismissalKeys(own), readDismissalKeys(named)];
  const isLearnt = (each: Dismissal): boolean =>
    memory.learnt.has(each.key) ||
    elsewhere.learnt.has(companyKey(project.address.project, each)) ||
    [own, named].some((text) => linksTo(text, each));
  const open = scan.dismissals.filter((each) => !isLearnt(each));
  const fresh = open.filter(({ key }) => !memory.passed.has(key)).length;

  const maySendLessons = settings.maxContext === 'repo' && !neverSendMatcher(settings.neverSend, [])(LESSONS_PATH);
  if (fresh > 0 && !maySendLessons) {
    const text = `maxContext or neverSend keeps ${LESSONS_PATH} from every model, so reviews will not apply it.`;
    run.progress({ kind: 'warning', text });
  }
  if (fresh > 0 && settings.locked.includes('lessons'))
    run.progress({
      kind: 'warning',
      text: `The operator has locked lessons, so reviews will not apply ${LESSONS_PATH}.`,
    });
  const written = (await Promise.all([onDisk, committed].map(parseLessons))).flat();
  const ownLessons = groupBy(written, ({ text, paths }) => [text, ...paths].join('\n')).map(([first]) => first);
  const namedLessons = (await Promise.all(settings.lessons.map(lessonsIn))).flat();
  return { project, destination, settings, scan, committed, open, fresh, ownLessons, maySendLessons, namedLessons };
}

/** The project's settings and committed lessons. With no dismissal nothing depends on them, and nothing is fetched. */
async function readRules(
  run: Run,
  reading: ProjectReading,
  { root, isClone }: Destination,
): Promise<Pick<Study, 'settings' | 'committed'>> {
  const operators = operatorSettings(run.layers);
  const [read] = reading.withDismissals;
  if (!read) return { settings: operators, committed: '' };
  const remote = await read.forge.gitRemote(read.pullRequest);
  const settingsIn = (files: Snapshot): Promise<Settings> =>
    loadSettings(run.layers, files, {
      shared: sharedReader(run, remote),
      paths: dismissedPaths(reading),
      guardsEverywhere: true,
    });
  if (isClone) {
    const files = folderSnapshot(root, () => listFiles(root, run), operators.maxFileBytes);
    return { settings: await settingsIn(files), committed: '' };
  }
  const opened: Closable[] = [];
  try {
    const files = await fetchSnapshot(
      remote,
      'HEAD',
      { settings: operators, network: run.network, scope: run },
      opened,
    );
    return { settings: await settingsIn(files), committed: await readCommittedLessons(files) };
  } finally {
    await closeAll(opened);
  }
}

async function listFiles(root: string, scope: RunScope): Promise<string[]> {
  const listed = await (await findCheckout(root, scope))?.git.run(['ls-files', '-z', '-co', '--exclude-standard']);
  return listed ? nulFields(listed) : [];
}

/** The one project's file at the top of its clone, or in the folder itself outside one. */
export async function destinationIn(directory: string, project: OpenedProject, scope: RunScope): Promise<Destination> {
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
    const text = `${root} is not a clone of ${project.name}, so its settings and lessons are read from the forge.`;
    scope.progress({ kind: checkout ? 'warning' : 'note', text });
  }
  return { root, name: LESSONS_PATH, isClone };
}

/** A project's file under the output folder, at the path that it has in a clone. */
export function destinationUnder(root: string, { name }: OpenedProject): Destination {
  // The name comes from the forge, and must stay inside the folder on every system.
  const folders = name.split('/').map((part) => part.replace(/[\\<>:"|?*\p{Cc}]|^\.*$|^\.(?=git$)/giu, '_'));
  return { root, name: [...folders, LESSONS_PATH].join('/'), isClone: false };
}
