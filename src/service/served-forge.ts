import type { Settings } from '../config/settings.ts';
import { UsageError } from '../core/errors.ts';
import type { ForgeDefinition, PullRequestAddress } from '../forges/forge.ts';
import { createPacer } from '../forges/pacer.ts';
import { loadForge } from '../forges/registry.ts';
import { isUrl, type Selection, selectByPath, selectByUrl, serverOf } from '../forges/selection.ts';

/** The one forge that a service has a token for. */
export interface ServedForge {
  /** All its connections, those of polls and of jobs, keep within the forge's rate limit together. */
  readonly definition: ForgeDefinition;
  readonly baseUrl: string;
  /** The projects, owners and patterns to poll. */
  readonly selections: readonly Selection[];
  /** Their names. */
  readonly watched: readonly string[];
}

const MAX_PROJECT_LENGTH = 500;

/** Finds the forge from `--forge` and `--forge-url`, or a `--watch` URL. It gets the token, so none is assumed. */
export async function findServedForge(settings: Settings, watch: readonly string[]): Promise<ServedForge> {
  const given = { kind: settings.forge, baseUrl: settings.forgeUrl };
  const firstUrl = watch.find(isUrl);
  const { kind, baseUrl } = firstUrl === undefined ? given : serverOf(await selectByUrl(firstUrl, given));
  if (kind === null || baseUrl === null) {
    throw new UsageError('Name the forge to serve, such as --forge gitlab --forge-url https://gitlab.example.com.');
  }
  const root = new URL(baseUrl);
  const forge = { definition: paced(await loadForge(kind)), baseUrl: root.origin + root.pathname.replace(/\/+$/, '') };
  if (!addressOn(forge, 'group/project', 1)) {
    throw new UsageError(
      `${baseUrl} is not a root of ${forge.definition.displayName}. Give --forge-url what stands before the project in a pull request's URL.`,
    );
  }

  const server = { kind, baseUrl: forge.baseUrl };
  const selections = new Map<string, Selection>();
  for (const text of watch) {
    const selection = isUrl(text) ? await selectByUrl(text, server) : await selectByPath(text, server);
    if (selection === null || (selection.project && !addressOn(forge, selection.project.project, 1))) {
      throw new UsageError(
        `--watch ${selection ? nameOf(selection) : text} is not a project. Give its URL or an owner's, a path such as group/project, or a pattern such as group/*.`,
      );
    }
    selections.set(nameOf(selection), selections.get(nameOf(selection)) ?? selection);
  }
  return { ...forge, selections: [...selections.values()], watched: [...selections.keys()] };
}

export function nameOf(selection: Selection): string {
  return selection.project === null ? selection.owner.pattern : selection.project.project;
}

function paced(definition: ForgeDefinition): ForgeDefinition {
  const pacer = createPacer();
  return {
    ...definition,
    connect: (address, fetch, scope) => definition.connect(address, fetch, { ...scope, pacer }),
    connectOwner: (address, fetch, scope) => definition.connectOwner(address, fetch, { ...scope, pacer }),
  };
}

/** The address of a pull request, or null unless its own URL leads back to it, as that of `a/../b` does not. */
export function addressOn(
  { definition, baseUrl }: Pick<ServedForge, 'definition' | 'baseUrl'>,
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
