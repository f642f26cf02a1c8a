import { detectJob } from '../ci/detect-job.ts';
import type { CiJob } from '../ci/job.ts';
import { locateInJob } from '../ci/locate-in-job.ts';
import { operatorSettings } from '../config/resolve.ts';
import { FORGE_KINDS, type ForgeKind } from '../config/settings.ts';
import { UsageError } from '../core/errors.ts';
import type { ProjectAddress, PullRequestAddress } from '../forges/forge.ts';
import { type ForgeServer, recogniseForge, UnknownForgeError } from '../forges/recognise.ts';
import { hintedKind, type KnownForge, locateProject, webUrl } from '../forges/registry.ts';
import { splitUrl } from '../forges/urls.ts';
import { type Checkout, findCheckout, remoteUrl, remoteUrls } from '../git/checkout.ts';
import { gitErrorCause } from '../git/git.ts';
import { httpOrigin } from '../http/network.ts';
import type { Run } from '../run/run.ts';

// A clone remembers a server as `secondlook.ROOT.forge` in its git config, which no commit can write. An entry only
// describes the URLs under its root, so it never leads to an origin other than the URL's own.

const REMEMBERED_KEY = /^secondlook\.(https?:\/\/.+)\.forge$/;
const keyOf = (baseUrl: string): string => `secondlook.${baseUrl}.forge`;

export async function findProject(
  run: Run,
  text: string,
  known: KnownForge,
  directory: string,
): Promise<ProjectAddress> {
  return locateProject(text, await findForge(run, text, known, directory));
}

/** Tells a URL's forge by what is known, else by what the clone remembers, else by the URL, else by asking its server. */
export async function findForge(run: Run, text: string, known: KnownForge, directory: string): Promise<KnownForge> {
  const recalled = withRemembered(text, known, await findClone(run, directory));
  const url = webUrl(text, recalled);
  if (recalled.kind !== null || hintedKind(url) !== undefined) return recalled;
  run.progress({ kind: 'step', text: `Asking ${url.host} which forge it runs` });
  const root = recalled.baseUrl === null ? null : (splitUrl(url, recalled.baseUrl)?.baseUrl ?? null);
  return recogniseForge(url, root, run.network.fetch, run.signal);
}

/** Finds a pull request. Its URL tells the kind of forge but not always the sub-path, which the clone may remember. */
export async function findPullRequest(
  run: Run,
  given: PullRequestAddress | string,
  job: CiJob | null,
  directory: string,
): Promise<PullRequestAddress> {
  const configured = configuredForge(run);
  // In a job, a root would count as --forge-url, which lets the token leave the job's server.
  if (typeof given !== 'string' || httpOrigin(given.trim()) === null || job !== null) {
    return locateInJob(given, configured, job);
  }
  return locateInJob(given, withRemembered(given, configured, await findClone(run, directory)), null);
}

/** The kind of forge that a clone's remote is on, which is then remembered. `choose` is the last resort. */
export async function forgeOfClone(
  run: Run,
  checkout: Checkout,
  named: ForgeKind | null,
  choose: ((finding: string) => Promise<ForgeKind>) | null,
): Promise<ForgeKind> {
  const remote = remoteUrl(checkout) ?? '';
  const directory = checkout.root ?? checkout.gitDirectory;
  const { baseUrl } = configuredForge(run);
  // The operator's --forge-url may be for another server, which is no mistake where no token is sent.
  const known = { kind: named, baseUrl: isUnder(remote, baseUrl) ? baseUrl : null };
  let address: ProjectAddress;
  try {
    if (!isOnServer(remote)) throw new UnknownForgeError('This repository has no remote that tells the forge.');
    address = await findProject(run, remote, known, directory);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    if (named !== null) return named;
    const finding = error instanceof UnknownForgeError ? error.finding : error.message;
    if (choose === null) throw new UnknownForgeError(finding);
    return forgeOfClone(run, checkout, await choose(finding), null);
  }
  await rememberForge(run, address, directory);
  return address.kind;
}

/** Writes a server into the clone's git config, if a remote is on it and would not lead there by itself. */
export async function rememberForge(run: Run, server: ForgeServer, directory: string): Promise<void> {
  const { kind, baseUrl } = server;
  // A variable or the operator's file holds for every run already, and a job's checkout is never changed.
  const source = run.layers.findLast(({ values }) => values.forge)?.source ?? 'flags';
  if (source !== 'flags' || run.env.CI || (await detectJob(run.env)) !== null) return;
  const clone = await findClone(run, directory);
  const remote = clone && remoteUrls(clone).find((url) => isUnder(url, baseUrl));
  if (!clone || !remote) return;
  // An SSH remote reaches a root on another origin only with --forge-url, which is never remembered.
  const needed = leadsTo(remote, null)?.origin === httpOrigin(baseUrl) ? null : baseUrl;
  const known = withRemembered(remote, { kind: null, baseUrl: needed }, clone);
  const today = await locateProject(remote, known).catch(ignoreUsageError);
  if (today?.kind === kind && today.baseUrl === baseUrl) return;

  for (const old of rememberedFor(remote, clone, needed)) {
    await clone.git.attempt(['config', '--local', '--unset-all', keyOf(old.baseUrl)]);
  }
  const { exitCode, stderr } = await clone.git.attempt(['config', '--local', '--replace-all', keyOf(baseUrl), kind]);
  run.progress(
    exitCode === 0
      ? { kind: 'note', text: `This clone's git config now remembers that ${baseUrl} runs ${kind}.` }
      : {
          kind: 'warning',
          text: `Cannot remember the forge in this clone (${gitErrorCause(stderr)}). Set SECONDLOOK_FORGE=${kind} instead.`,
        },
  );
}

export function isOnServer(remote: string): boolean {
  return /^https?:|^ssh:|@/i.test(remote);
}

function configuredForge({ layers }: Run): KnownForge {
  const { forge, forgeUrl } = operatorSettings(layers);
  return { kind: forge, baseUrl: forgeUrl };
}

/** A bare repository does not count: a commit can hold one, with its config, in a folder. */
async function findClone(run: Run, directory: string): Promise<Checkout | null> {
  const checkout = await findCheckout(directory, run).catch(ignoreUsageError);
  return checkout?.root ? checkout : null;
}

/** Fills in what is not known from a remembered server that agrees with the rest. */
export function withRemembered(text: string, known: KnownForge, clone: Checkout | null): KnownForge {
  const server = (clone ? rememberedFor(text, clone, known.baseUrl) : []).find(
    ({ kind }) => kind === (known.kind ?? kind),
  );
  return server ? { kind: server.kind, baseUrl: known.baseUrl ?? server.baseUrl } : known;
}

/** The remembered servers that a URL is on, the longest root first. */
function rememberedFor(text: string, { config }: Checkout, configuredRoot: string | null): ForgeServer[] {
  const servers = [...config].flatMap(([key, value]) => {
    const baseUrl = REMEMBERED_KEY.exec(key)?.[1];
    const kind = FORGE_KINDS.find((known) => known === value);
    return baseUrl && kind ? [{ kind, baseUrl }] : [];
  });
  // An SSH URL fits any root on its host, but without --forge-url its token goes to https://HOST and nowhere else.
  const origin = leadsTo(text, configuredRoot)?.origin;
  return servers
    .filter(({ baseUrl }) => httpOrigin(baseUrl) === origin && isUnder(text, baseUrl))
    .sort((a, b) => b.baseUrl.length - a.baseUrl.length);
}

function isUnder(text: string, baseUrl: string | null): boolean {
  const url = baseUrl === null ? null : leadsTo(text, baseUrl);
  return url !== null && splitUrl(url, baseUrl) !== null;
}

function leadsTo(text: string, baseUrl: string | null): URL | null {
  try {
    return webUrl(text, { kind: null, baseUrl });
  } catch (error) {
    return ignoreUsageError(error);
  }
}

function ignoreUsageError(error: unknown): null {
  if (error instanceof UsageError) return null;
  throw error;
}
