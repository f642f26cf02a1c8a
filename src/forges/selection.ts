import { globMatcher } from '../config/globs.ts';
import { UsageError } from '../core/errors.ts';
import type { Fetch } from '../http/network.ts';
import { UnknownOwnerError } from './client.ts';
import type { ForgeDefinition, ForgeOwner, ListedProject, OwnerAddress, ProjectAddress } from './forge.ts';
import type { ForgeScope } from './pacer.ts';
import { type KnownForge, loadForge, locateForge } from './registry.ts';
import { decodeSegment } from './urls.ts';

// What `stats`, `learn` and `serve --watch` are given: a project, an owner, or a pattern within an owner.

export interface OwnerPattern extends OwnerAddress {
  /** Over a project's whole path: `*` stands for any text within a segment, and `**` for any number of segments. */
  readonly pattern: string;
}

/** It has both where only the forge can tell which is meant, as with a GitLab subgroup. */
export type Selection =
  | { readonly project: ProjectAddress; readonly owner: OwnerPattern | null }
  | { readonly project: null; readonly owner: OwnerPattern };

export const isUrl = (text: string): boolean => /^\w+:\/\/|^[^/]+@[^/]+:/.test(text.trim());

/** The server that a selection is on. */
export function serverOf(selection: Selection): Pick<OwnerAddress, 'kind' | 'baseUrl'> {
  return selection.project === null ? selection.owner : selection.project;
}

/** Reads a URL, which may end in a pattern. */
export async function selectByUrl(text: string, known: KnownForge): Promise<Selection> {
  const { forge, url, baseUrl } = await locateForge(text, known);
  const segments = url.pathname.split('/').filter(Boolean);
  const wildcard = segments.findIndex((segment) => segment.includes('*'));
  if (wildcard >= 0) {
    const owner = forge.parseOwnerUrl(new URL(`${url.origin}/${segments.slice(0, wildcard).join('/')}`), baseUrl);
    if (owner === null) throw noOwner(String(url), forge);
    return { project: null, owner: within(owner, segments.slice(wildcard).map(decodeSegment)) };
  }
  const address = forge.parseOwnerUrl(url, baseUrl);
  const owner = address && within(address, ['**']);
  const project = forge.parseProjectUrl(url, baseUrl);
  if (project) return { project, owner };
  if (owner) return { project, owner };
  throw new UsageError(
    `${url} is not a project on ${forge.displayName}, nor an owner of projects. Copy the address of its own page.`,
  );
}

/** Reads a path such as `acme/shop` or `acme/*`. Null for a bare name, so that a slip never selects a whole company. */
export async function selectByPath(
  text: string,
  server: Pick<OwnerAddress, 'kind' | 'baseUrl'>,
): Promise<Selection | null> {
  const forge = await loadForge(server.kind);
  const { kind, baseUrl } = server;
  const path = text.trim().replace(/^\/|(?:\.git)?\/?$/g, '');
  const segments = path.split('/');
  if (segments.some((segment) => /^\.{0,2}$|[\p{Cc}\p{Cs}\\%]/u.test(segment))) return null;
  /** The owner at a path, if its own URL leads back to it. */
  function ownerAt(owner: string): OwnerAddress | null {
    const url = URL.parse(forge.ownerUrl({ kind, baseUrl, owner }));
    const found = url && forge.parseOwnerUrl(url, baseUrl);
    return found?.baseUrl === baseUrl && found.owner.toLowerCase() === owner.toLowerCase() ? found : null;
  }

  const wildcard = segments.findIndex((segment) => segment.includes('*'));
  if (wildcard >= 0) {
    const owner = ownerAt(segments.slice(0, wildcard).join('/'));
    if (owner === null) throw noOwner(path, forge);
    return { project: null, owner: within(owner, segments.slice(wildcard)) };
  }
  if (segments.length < 2) return null;
  const owner = /\.git\/?$/.test(text) ? null : ownerAt(path);
  return { project: { kind, baseUrl, project: path }, owner: owner && within(owner, ['**']) };
}

function within(address: OwnerAddress, rest: readonly string[]): OwnerPattern {
  // An Azure DevOps URL has `_git` before the repository, and what stands right under a collection is a team project.
  const names = rest.filter((segment) => address.kind !== 'azure' || segment !== '_git');
  const isOfTeamProjects = address.owner === '' && names.length === 1 && names[0] !== '**';
  const pattern = [address.owner, ...names, isOfTeamProjects ? '*' : ''].filter(Boolean).join('/');
  return { ...address, pattern };
}

function noOwner(text: string, { displayName }: ForgeDefinition): UsageError {
  return new UsageError(
    `${text} names no owner on ${displayName} before its first *. Write the owner out in full, as in acme/*.`,
  );
}

/** Connects to the selection's owner. Null when it means one project, or the forge has no such owner and it may. */
export async function connectSelected(
  definition: ForgeDefinition,
  { project, owner }: Selection,
  fetch: Fetch,
  scope: ForgeScope,
): Promise<ForgeOwner | null> {
  try {
    return owner && (await definition.connectOwner(owner, fetch, scope));
  } catch (error) {
    if (project !== null && error instanceof UnknownOwnerError) return null;
    throw error;
  }
}

/** The projects that a pattern matches, in any letter case, each once and sorted by path. */
export function matching(projects: readonly ListedProject[], { pattern }: OwnerPattern): ListedProject[] {
  // Brackets and the like are part of some projects' names.
  const matches = globMatcher(pattern, [
    pattern
      .normalize()
      .toLowerCase()
      .replace(/[?[\]{}()!+@|^$"]/g, '\\$&'),
  ]);
  const byId = new Map(projects.map((listed) => [listed.id, listed]));
  return [...byId.values()]
    .filter(({ project }) => matches(project.toLowerCase()))
    .sort((a, b) => a.project.localeCompare(b.project, 'en', { numeric: true }));
}

/** Like `matching`, but a pattern that matches nothing is a mistake. */
export function requireMatching(projects: readonly ListedProject[], owner: OwnerPattern): ListedProject[] {
  const matched = matching(projects, owner);
  if (matched.length > 0) return matched;
  const found =
    projects[0] === undefined
      ? 'The token sees none there that is not archived, disabled or empty. Give its account access to the projects.'
      : `The token sees ${projects.length} there, such as ${projects[0].project}. A * stays within one part of a path, and ** also reaches into subgroups.`;
  throw new UsageError(`No project on ${owner.baseUrl} matches ${owner.pattern}. ${found}`);
}
