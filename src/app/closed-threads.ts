import { neverSendMatcher } from '../config/globs.ts';
import { loadSettings } from '../config/load.ts';
import { operatorSettings } from '../config/resolve.ts';
import { errorMessage } from '../core/errors.ts';
import type { Forge } from '../forges/forge.ts';
import { fetchSnapshot } from '../git/links.ts';
import { type Closable, closeAll } from '../git/object-store.ts';
import { sharedReader } from '../git/shared-settings.ts';
import { plural } from '../i18n/format.ts';
import type { Run } from '../run/run.ts';
import type { ProjectScan } from '../stats/scan-project.ts';
import { hasSameRecipient, layersFor } from './learn/ask-models.ts';
import type { OpenedProject } from './open-projects.ts';

/**
 * Keeps from `--classify` the threads that a project's own layers close. One model labels all projects, so a project
 * whose entry names another is left out, as is one whose settings cannot be read. `run` is the operator's.
 */
export async function withoutClosedThreads(run: Run, project: OpenedProject, scan: ProjectScan): Promise<ProjectScan> {
  const open = scan.unclear.filter(({ material }) => material !== null);
  if (!open[0]) return scan;
  const leftOut = (why: string, isFailure: boolean): ProjectScan => {
    const message = run.masker.mask(`${plural(scan.unclear.length, 'unclear thread')} got no label: ${why}`);
    const problem = { kind: 'classify', project: project.name, number: null, message, isFailure } as const;
    return { ...scan, unclear: [], problems: [...scan.problems, problem] };
  };
  const own = { ...run, layers: layersFor(run, project.path) };
  if (!hasSameRecipient(operatorSettings(own.layers), operatorSettings(run.layers)))
    return leftOut('an entry of projects gives the project another model.', false);
  try {
    const paths = open.flatMap(({ paths }) => paths);
    const isClosed = await closedOnDefaultBranch(own, project.forge.pullRequest(open[0].number), paths);
    const unclear = scan.unclear.map((each) => (each.paths.some(isClosed) ? { ...each, material: null } : each));
    return { ...scan, unclear };
  } catch (error) {
    run.signal.throwIfAborted();
    return leftOut(`the project's neverSend is unknown. ${errorMessage(error)}`, true);
  }
}

async function closedOnDefaultBranch(run: Run, forge: Forge, paths: string[]): Promise<(path: string) => boolean> {
  const remote = await forge.gitRemote(await forge.pullRequest());
  const context = { settings: operatorSettings(run.layers), network: run.network, scope: run };
  const opened: Closable[] = [];
  try {
    const files = await fetchSnapshot(remote, 'HEAD', context, opened);
    const { neverSend } = await loadSettings(run.layers, files, { shared: sharedReader(run, remote), paths });
    return neverSendMatcher(neverSend, []);
  } finally {
    await closeAll(opened);
  }
}
