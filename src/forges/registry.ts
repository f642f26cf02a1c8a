import { FORGE_KINDS, type ForgeKind } from '../config/settings.ts';
import { UsageError } from '../core/errors.ts';
import type { ForgeDefinition, ProjectAddress, PullRequestAddress } from './forge.ts';
import { splitUrl } from './urls.ts';

/** Each entry loads its folder's `definition.ts`, which stays light: `connect` imports the adapter itself. */
const LOADERS: Readonly<Record<ForgeKind, () => Promise<{ definition: ForgeDefinition }>>> = {
  gitlab: () => import('./gitlab/definition.ts'),
  gitea: () => import('./gitea/definition.ts'),
  github: () => import('./github/definition.ts'),
  azure: () => import('./azure/definition.ts'),
  bitbucket: () => import('./bitbucket/definition.ts'),
  'bitbucket-dc': () => import('./bitbucket-dc/definition.ts'),
};

export async function loadForge(kind: ForgeKind): Promise<ForgeDefinition> {
  return (await LOADERS[kind]()).definition;
}

export function loadAllForges(): Promise<ForgeDefinition[]> {
  return Promise.all(Object.values(LOADERS).map(async (load) => (await load()).definition));
}

/** What the operator or the CI job has said: `--forge` and `--forge-url`. */
export interface KnownForge {
  readonly kind: ForgeKind | null;
  readonly baseUrl: string | null;
}

/** The hosts and paths that name a forge, tried on `host/path` in order. Otherwise project URLs look alike. */
const PROJECT_HINTS: ReadonlyArray<readonly [ForgeKind, RegExp]> = [
  ['github', /^(?:(?:www\.)?github\.com|[^/]+\.ghe\.com)\//],
  ['bitbucket', /^(?:www\.|altssh\.)?bitbucket\.org\//],
  ['gitlab', /^gitlab[.-]|\/-\//],
  ['gitea', /^(?:gitea[.-]|forgejo[.-]|codeberg\.org\/)/],
  ['azure', /\/_git\/|^(?:dev\.azure|[^/]+\.visualstudio)\.com\//],
  ['bitbucket-dc', /\/(?:projects|users)\/[^/]+\/repos\/|\/scm\/[^/]+\/[^/]+$|^bitbucket[.-]/],
  ['github', /^github[.-]/],
];

const SSH_URL = /^(?:ssh:\/\/(?:[^@/]+@)?([^:/]+)(?::\d+)?\/|[^@/:]+@([^:/]+):\/?)(.+)$/;
const DATA_CENTER_SSH_PORT = /^ssh:\/\/[^/]+:7999\//;

export async function locatePullRequest(text: string, known: KnownForge): Promise<PullRequestAddress> {
  const url = readUrl(text, 'The pull request', ' For local work, give no URL, or --base REF.');
  const baseUrl = baseUrlFor(url, known);
  const forges = known.kind === null ? await loadAllForges() : [await loadForge(known.kind)];
  const addresses = forges.flatMap((forge) => forge.parsePullRequestUrl(url, baseUrl) ?? []);
  const address = addresses.find(({ kind }) => kind === hintedKind(url)) ?? addresses[0];
  if (address) return address;
  const forge = known.kind === null ? '' : ` on ${forges[0]?.displayName}`;
  throw new UsageError(`${url} is not a pull request${forge}. Copy the address of the pull request's own page.`);
}

/** Finds a project from its web, HTTP clone or SSH clone URL. */
export async function locateProject(text: string, known: KnownForge): Promise<ProjectAddress> {
  const { forge, url, baseUrl } = await locateForge(text, known);
  const address = forge.parseProjectUrl(url, baseUrl);
  if (address) return address;
  throw new UsageError(`${url} is not a project on ${forge.displayName}. Copy the address of the project's own page.`);
}

/** The forge that a project's or an owner's URL is on, with the URL as `webUrl` gives it and the configured root. */
export async function locateForge(
  text: string,
  known: KnownForge,
): Promise<{ forge: ForgeDefinition; url: URL; baseUrl: string | null }> {
  const url = webUrl(text, known);
  const kind = known.kind ?? hintedKind(url);
  if (kind === undefined) {
    throw new UsageError(`Cannot tell which forge ${url.host} runs. Pass --forge ${FORGE_KINDS.join('|')}.`);
  }
  return { forge: await loadForge(kind), url, baseUrl: baseUrlFor(url, known) };
}

/** The web address that a web, HTTP clone or SSH clone URL leads to. It is refused outside the configured root. */
export function webUrl(text: string, known: KnownForge): URL {
  const url = readUrl(sshToWeb(text.trim(), known), 'The project');
  baseUrlFor(url, known);
  return url;
}

export function hintedKind(url: URL): ForgeKind | undefined {
  return PROJECT_HINTS.find(([, hint]) => hint.test(url.hostname + url.pathname))?.[0];
}

/** A URL without credentials, query and fragment. Other text is not repeated in the error: it may hold a token. */
function readUrl(text: string, what: string, advice = ''): URL {
  const url = /^https?:\/\//i.test(text.trim()) ? URL.parse(text) : null;
  if (url === null) throw new UsageError(`${what} must be a whole URL that starts with https:// or http://.${advice}`);
  return new URL(url.origin + url.pathname);
}

/** The configured root, if any. The token belongs to that forge, so a URL anywhere else is refused. */
function baseUrlFor(url: URL, known: KnownForge): string | null {
  if (known.baseUrl === null) return null;
  const base = readUrl(known.baseUrl, '--forge-url');
  const baseUrl = base.href.replace(/\/+$/, '');
  // Some forges ignore letter case in paths; whether this one does is for its own parser to say.
  if (splitUrl(new URL(url.href.toLowerCase()), baseUrl.toLowerCase())) return baseUrl;
  throw new UsageError(
    `${url} is not under ${baseUrl}, the forge that the token is for. Correct the URL or --forge-url.`,
  );
}

/** An SSH URL has neither the web port nor the sub-path, so a configured root on the same host supplies them. */
function sshToWeb(text: string, known: KnownForge): string {
  const [, urlHost, scpHost, path] = SSH_URL.exec(text) ?? [];
  const host = urlHost ?? scpHost;
  if (host === undefined || path === undefined) return text;
  const azure = /^v3\/([^/]+\/[^/]+)\/([^/]+)$/.exec(path);
  if (azure && /\.(?:azure|visualstudio)\.com$/.test(host)) return `https://dev.azure.com/${azure[1]}/_git/${azure[2]}`;
  const base = known.baseUrl === null ? null : readUrl(known.baseUrl, '--forge-url');
  const root = base?.hostname === host ? base : readUrl(`https://${host}`, 'The project');
  if (path.includes('/_git/')) return `${root.origin}/${path}`;
  const kind = known.kind ?? (DATA_CENTER_SSH_PORT.test(text) ? 'bitbucket-dc' : hintedKind(root));
  return `${root.href.replace(/\/+$/, '')}/${kind === 'bitbucket-dc' ? 'scm/' : ''}${path}`;
}
