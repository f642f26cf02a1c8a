import { ServiceError, UsageError } from '../../core/errors.ts';
import { commentObstacle, type ForgeOwner, type ForgeProject, type ListedProject } from '../../forges/forge.ts';
import { connectSelected, requireMatching, type Selection } from '../../forges/selection.ts';
import type { Run } from '../../run/run.ts';
import { nameOf, type ServedForge } from '../served-forge.ts';

/** How many of an owner's projects are searched for an open pull request to try the token on. */
const PROJECTS_SEARCHED = 10;
/** One locked pull request must not keep a whole owner from being watched, so the token is tried on up to this many. */
const PULL_REQUESTS_TRIED = 3;

/** Refuses a token that is missing or cannot comment, and a watched name that leads to no project. */
export async function checkToken(run: Run, forge: ServedForge): Promise<void> {
  // Connecting sends nothing, so without a project to ask about this shows only that a token is set.
  if (forge.selections.length === 0) await connect(run, forge, 'group/project');
  for (const selection of forge.selections) {
    try {
      await checkSelection(run, forge, selection);
    } catch (error) {
      // A forge that is down for now must not keep the service from starting.
      if (!(error instanceof ServiceError)) throw error;
      run.progress({ kind: 'warning', text: `Could not check the token on ${nameOf(selection)}: ${error.message}` });
    }
  }
}

async function checkSelection(run: Run, forge: ServedForge, selection: Selection): Promise<void> {
  const owner = await connectSelected(forge.definition, selection, run.network.fetch, run);
  const projects =
    owner && selection.owner
      ? await toSearch(owner, requireMatching(await owner.projects(), selection.owner))
      : [nameOf(selection)];
  const obstacles: string[] = [];
  for (const project of projects) {
    const obstacle = await tryOnOne(await connect(run, forge, project)).catch((error: unknown) => {
      if (error instanceof UsageError) return error.message;
      throw error;
    });
    if (obstacle === null) return;
    if (obstacle !== undefined && obstacles.push(obstacle) === PULL_REQUESTS_TRIED) break;
  }
  if (obstacles[0] !== undefined) throw new UsageError(obstacles[0]);
}

/** The projects that are likeliest to have an open pull request, as far as one cheap listing tells. */
async function toSearch(owner: ForgeOwner, projects: readonly ListedProject[]): Promise<string[]> {
  const paths = projects.map(({ project }) => project);
  const busy = new Set<string>();
  if (paths.length > PROJECTS_SEARCHED) {
    const yesterday = new Date(owner.now().getTime() - 86_400_000);
    for await (const { project, isOpen } of owner.pullRequests?.(projects, yesterday) ?? []) {
      if (isOpen && paths.includes(project) && busy.add(project).size === PULL_REQUESTS_TRIED) break;
    }
  }
  return [...new Set([...busy, ...paths])].slice(0, PROJECTS_SEARCHED);
}

/** Why the token cannot comment on the newest open pull request: null if it can, and undefined if there is none. */
async function tryOnOne(project: ForgeProject): Promise<string | null | undefined> {
  for await (const { number } of project.list({ state: 'open' })) {
    const forge = project.pullRequest(number);
    return commentObstacle(forge, await forge.access());
  }
  return undefined;
}

function connect(run: Run, { definition, baseUrl }: ServedForge, project: string): Promise<ForgeProject> {
  return definition.connect({ kind: definition.kind, baseUrl, project }, run.network.fetch, run);
}
