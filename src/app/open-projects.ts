import { detectJob } from '../ci/detect-job.ts';
import { knownForge } from '../ci/locate-in-job.ts';
import { operatorSettings } from '../config/resolve.ts';
import { UsageError } from '../core/errors.ts';
import type { ProjectAddress } from '../forges/forge.ts';
import { loadForge } from '../forges/registry.ts';
import type { Run } from '../run/run.ts';
import type { Project } from '../stats/read-project.ts';
import { findProject } from './find-forge.ts';

/** The end of a pull request's URL. Every forge has `PROJECT/WORD/NUMBER`, and GitLab puts `/-` before the word. */
const PULL_REQUEST_PART = /(\/-)?\/[^/]+\/\d+$/;

/** Connects to each project once, in the order given. No token is sent yet. `directory` may be in a clone of one. */
export async function openProjects(run: Run, urls: readonly string[], directory = '.'): Promise<Project[]> {
  const { layers, network } = run;
  const { forge: kind, forgeUrl: baseUrl } = operatorSettings(layers);
  const job = await detectJob(run.env);
  const located: ProjectAddress[] = [];
  for (const url of urls) located.push(await findProject(run, url, knownForge(url, { kind, baseUrl }, job), directory));
  const addresses = located.filter((one, index) => located.findIndex((other) => isSame(one, other)) === index);

  const projects: Project[] = [];
  for (const address of addresses) {
    const definition = await loadForge(address.kind);
    const others = addresses.filter((other) => other !== address);
    const elsewhere = others.find((other) => other.kind === address.kind && originOf(other) !== originOf(address));
    if (elsewhere) {
      throw new UsageError(
        `${definition.tokenVariables[0]} would go to both ${originOf(address)} and ${originOf(elsewhere)}. Run once for each server.`,
      );
    }
    const hasNamesake = others.some(({ project }) => project === address.project);
    projects.push({
      name: hasNamesake ? `${address.baseUrl.replace(/^https?:\/\//, '')}/${address.project}` : address.project,
      url: definition.pullRequestUrl({ ...address, number: 1 }).replace(PULL_REQUEST_PART, ''),
      forge: await definition.connect(address, network.fetch, run),
    });
  }
  return projects;
}

function isSame(a: ProjectAddress, b: ProjectAddress): boolean {
  return `${a.baseUrl}/${a.project}`.toLowerCase() === `${b.baseUrl}/${b.project}`.toLowerCase();
}

function originOf({ baseUrl }: ProjectAddress): string {
  return new URL(baseUrl).origin;
}
