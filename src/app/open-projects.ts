import { detectJob } from '../ci/detect-job.ts';
import { knownForge } from '../ci/locate-in-job.ts';
import { operatorSettings, projectEntries, projectOf } from '../config/resolve.ts';
import { groupBy } from '../core/collections.ts';
import { UsageError } from '../core/errors.ts';
import type { ForgeDefinition, ForgeProject, ProjectAddress } from '../forges/forge.ts';
import { createPacer, type ForgeScope } from '../forges/pacer.ts';
import { loadForge, locateForge } from '../forges/registry.ts';
import {
  connectSelected,
  isUrl,
  requireMatching,
  type Selection,
  selectByPath,
  selectByUrl,
  serverOf,
} from '../forges/selection.ts';
import type { Run } from '../run/run.ts';
import type { Project } from '../stats/read-project.ts';
import { findForge } from './find-forge.ts';
import { runForPullRequest } from './project-layers.ts';
import { newestNumber } from './read-rules.ts';

export interface OpenedProject extends Project {
  readonly address: ProjectAddress;
  /** The path that entries of `projects` are matched with: the forge's own, where `address` has an old name or an id. */
  readonly path: string;
  /** Whether it was given by itself, and not only as one of an owner's or a pattern's. */
  readonly isNamed: boolean;
}

type Found = Pick<OpenedProject, 'address' | 'isNamed'>;

/**
 * Connects to each project once, in the order given. A text is the URL or the path of a project, an owner's URL, or a
 * pattern. `directory` may be in a clone of a project.
 */
export async function openProjects(run: Run, texts: readonly string[], directory = '.'): Promise<OpenedProject[]> {
  const selections: Selection[] = [];
  for (const text of texts) selections.push(await select(run, text, directory));
  await checkOneServerForEachToken(selections);

  const scope = { ...run, pacer: createPacer() };
  const found: Found[] = [];
  for (const selection of selections) found.push(...(await expand(selection, scope)));
  const alike = groupBy(found, ({ address }) => `${address.baseUrl}/${address.project}`.toLowerCase());

  const projects: OpenedProject[] = [];
  for (const ways of alike) {
    const [{ address }] = ways;
    const definition = await loadForge(address.kind);
    const hasNamesake = alike.some((others) => others !== ways && others[0].address.project === address.project);
    const forge = await definition.connect(address, run.network.fetch, scope);
    const isListed = ways.some(({ isNamed }) => !isNamed);
    projects.push({
      address,
      path: isListed ? address.project : await pathToday(run, definition, address, forge),
      isNamed: ways.some(({ isNamed }) => isNamed),
      name: hasNamesake ? `${address.baseUrl.replace(/^https?:\/\//, '')}/${address.project}` : address.project,
      url: definition.projectUrl(address),
      forge,
    });
  }
  return projects;
}

/** Asks a pull request for the project's path. A project that cannot be read is reported when its turn comes. */
async function pathToday(
  run: Run,
  definition: ForgeDefinition,
  address: ProjectAddress,
  forge: ForgeProject,
): Promise<string> {
  const number = projectEntries(run.layers).length > 0 ? await newestNumber(forge).catch(() => null) : null;
  if (number === null) return address.project;
  const { layers } = await runForPullRequest(run, definition, address, forge.pullRequest(number));
  return projectOf(layers) ?? address.project;
}

async function select(run: Run, text: string, directory: string): Promise<Selection> {
  const { forge: kind, forgeUrl } = operatorSettings(run.layers);
  const job = await detectJob(run.env);
  if (isUrl(text)) {
    return selectByUrl(text, await findForge(run, text, knownForge(text, { kind, baseUrl: forgeUrl }, job), directory));
  }
  // The text is not repeated, since it may be a token in the wrong place.
  const advice = 'The project must be a whole URL that starts with https:// or http://';
  const root = forgeUrl ?? job?.server?.baseUrl;
  if (!root) throw new UsageError(`${advice}. A path or a pattern such as acme/* needs --forge-url.`);
  const known = await findForge(run, root, knownForge(root, { kind, baseUrl: root }, job), directory);
  const { forge, url } = await locateForge(root, known);
  const selection = await selectByPath(text, { kind: forge.kind, baseUrl: url.href.replace(/\/+$/, '') });
  if (selection) return selection;
  throw new UsageError(`${advice}, a path such as acme/shop, or a pattern such as acme/*.`);
}

async function checkOneServerForEachToken(selections: readonly Selection[]): Promise<void> {
  const servers = selections.map(serverOf);
  for (const ofOneKind of groupBy(servers, ({ kind }) => kind)) {
    const [first, second] = new Set(ofOneKind.map(({ baseUrl }) => new URL(baseUrl).origin));
    if (second === undefined) continue;
    const { tokenVariables } = await loadForge(ofOneKind[0].kind);
    throw new UsageError(`${tokenVariables[0]} would go to both ${first} and ${second}. Run once for each server.`);
  }
}

async function expand(selection: Selection, scope: Run & ForgeScope): Promise<Found[]> {
  const { project, owner } = selection;
  const named = project ? [{ address: project, isNamed: true }] : [];
  if (owner === null) return named;
  const { kind, baseUrl } = owner;
  const connected = await connectSelected(await loadForge(kind), selection, scope.network.fetch, scope).catch(
    (error: unknown) => {
      // What keeps the forge from telling will keep a project from being read, which is reported with the project.
      if (project === null) throw error;
      return null;
    },
  );
  if (connected === null) return named;
  scope.progress({ kind: 'step', text: `Listing the projects of ${owner.owner || baseUrl}` });
  return requireMatching(await connected.projects(), owner).map((listed) => ({
    address: { kind, baseUrl, project: listed.project },
    isNamed: false,
  }));
}
