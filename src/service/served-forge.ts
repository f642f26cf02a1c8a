import type { Settings } from '../config/settings.ts';
import { UsageError } from '../core/errors.ts';
import type { ForgeDefinition, PullRequestAddress } from '../forges/forge.ts';
import { loadForge, locateProject } from '../forges/registry.ts';

/** The one forge that a service has a token for. */
export interface ServedForge {
  readonly definition: ForgeDefinition;
  readonly baseUrl: string;
  /** The projects to poll. */
  readonly watched: readonly string[];
}

const MAX_PROJECT_LENGTH = 500;
const isUrl = (text: string): boolean => /^\w+:\/\/|^[^/]+@[^/]+:/.test(text);

/** Finds the forge from `--forge` and `--forge-url`, or a `--watch` URL. It gets the token, so none is assumed. */
export async function findServedForge(settings: Settings, watch: readonly string[]): Promise<ServedForge> {
  const given = { kind: settings.forge, baseUrl: settings.forgeUrl };
  const firstUrl = watch.find(isUrl);
  const { kind, baseUrl } = firstUrl === undefined ? given : await locateProject(firstUrl, given);
  if (kind === null || baseUrl === null) {
    throw new UsageError('Name the forge to serve, such as --forge gitlab --forge-url https://gitlab.example.com.');
  }
  const root = new URL(baseUrl);
  const forge = { definition: await loadForge(kind), baseUrl: root.origin + root.pathname.replace(/\/+$/, '') };
  if (!addressOn(forge, 'group/project', 1)) {
    throw new UsageError(
      `${baseUrl} is not a root of ${forge.definition.displayName}. Give --forge-url what stands before the project in a pull request's URL.`,
    );
  }

  const watched = new Set<string>();
  for (const text of watch) {
    const project = isUrl(text)
      ? (await locateProject(text, { kind, baseUrl: forge.baseUrl })).project
      : text.replace(/^\/|(?:\.git)?\/?$/g, '');
    if (!addressOn(forge, project, 1)) {
      throw new UsageError(`--watch ${project} is not a project. Give its URL, or a path such as group/project.`);
    }
    watched.add(project);
  }
  return { ...forge, watched: [...watched] };
}

/** The address of a pull request, or null unless its own URL leads back to it, as that of `a/../b` does not. */
export function addressOn(
  { definition, baseUrl }: Omit<ServedForge, 'watched'>,
  project: string,
  number: number,
): PullRequestAddress | null {
  if (project.length > MAX_PROJECT_LENGTH || /[\p{Cc}\p{Cs}\\%]/u.test(project)) return null;
  const address = { kind: definition.kind, baseUrl, project, number };
  const url = URL.parse(definition.pullRequestUrl(address));
  const parsed = url && definition.parsePullRequestUrl(url, baseUrl);
  const isSame = parsed?.project.toLowerCase() === project.toLowerCase();
  return isSame && parsed?.baseUrl === baseUrl && parsed.number === number ? address : null;
}
