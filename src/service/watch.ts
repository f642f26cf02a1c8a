import { connectSelected, type Selection } from '../forges/selection.ts';
import { type Run, withRun } from '../run/run.ts';
import { repeat } from './repeat.ts';
import { nameOf } from './served-forge.ts';
import type { Service } from './service.ts';
import { ownerPoller } from './watch/owner.ts';
import { pollProject } from './watch/project.ts';

/** Polls the watched projects and owners until the service stops. One that cannot be listed does not hold up the others. */
export async function watchProjects(service: Service): Promise<void> {
  const { forge, options, layers, scope, log } = service;
  if (forge.selections.length === 0) return;
  await withRun(layers, scope, (run) =>
    Promise.all(
      forge.selections.map((selection) =>
        repeat(options.watchInterval * 1000, scope.signal, pollerOf(service, run, selection), (error) =>
          log.error('Could not poll a project', { project: nameOf(selection), error }),
        ),
      ),
    ),
  );
}

/** The forge is asked at the first poll whether a name is an owner's, and at each later one until it has answered. */
function pollerOf(service: Service, run: Run, selection: Selection): () => Promise<void> {
  const { project, owner: pattern } = selection;
  const asProject = async (): Promise<void> => (project ? pollProject(service, run, project.project) : undefined);
  let poll: (() => Promise<void>) | undefined;
  return async () => {
    if (poll) return poll();
    try {
      const owner = await connectSelected(service.forge.definition, selection, run.network.fetch, run);
      poll = owner && pattern ? ownerPoller(service, run, owner, pattern) : asProject;
    } catch (error) {
      if (project === null) throw error;
      return asProject();
    }
    return poll();
  };
}
