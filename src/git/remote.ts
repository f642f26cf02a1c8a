import { writeFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { ServiceError } from '../core/errors.ts';
import type { RunScope } from '../core/run-scope.ts';
import { httpOrigin, type Network } from '../http/network.ts';
import { DISK_FULL, DISK_FULL_ADVICE, type Git, gitErrorCause, terminated } from './git.ts';
import type { ObjectStore } from './object-store.ts';

export interface GitRemote {
  /** The target repository's clone URL, on the forge's own origin and without credentials. */
  readonly url: string;
  /** The value of the `Authorization` header for that origin. */
  readonly authorization: string | null;
  /** Where the head is when the server will not send it by id; `url` differs for a fork with no ref in the target. */
  readonly headRef: { readonly url: string; readonly ref: string };
  /** From what similarity, in per cent, the forge's diff shows a rename, if not from git's default. */
  readonly renameSimilarity?: number;
}

export type RemoteAddress = Pick<GitRemote, 'url' | 'authorization'>;

export interface FetchRequest {
  /** Refspecs or object ids. */
  readonly wants: readonly string[];
  /** How many commits deep to fetch; null for all the history that is missing. */
  readonly depth: number | null;
  /** Whether to leave out the blobs that are not asked for by id. */
  readonly blobless: boolean;
  /** Whether the server may leave out what our commits reach. Never for blobs: we may hold a commit without them. */
  readonly negotiate: boolean;
  readonly signal?: AbortSignal;
}

/** The server answered, but lacks what was asked for or will not send it by id. */
export class NotOnServerError extends ServiceError {}

/** No server answered, as when the machine is offline. */
export class UnreachableError extends ServiceError {}

/** The server names its objects by SHA-256 and the store by SHA-1, or the reverse. */
export class OtherHashError extends ServiceError {}

export const FETCH_FLAGS = ['--no-tags', '--no-write-fetch-head', '--no-auto-gc', '--recurse-submodules=no', '--stdin'];

export const PROTOCOLS = 'https:http:ssh:git:file';

const RETRY_DELAYS_MS = [250, 1500];
const STALL_SECONDS = 120;
const NOT_ON_SERVER =
  /not our ref|unadvertised object|couldn't find remote ref|no such remote ref|bad object|not send all necessary/i;
const OTHER_HASH = /mismatched algorithms|does not support (algorithm|this repository's object format)/;
const TRANSIENT =
  /(error:|HTTP) (408|429|5\d\d)|timed out|too slow|reset by|early EOF|unexpected disconnect|hung up|empty reply|(n't|to) connect|transfer closed|curl (18|52|55|56|92)\b/i;
const UNREACHABLE = /could(n't| not) resolve|(n't|to) connect|connect to host|network is unreachable|no route to host/i;
const REDIRECT = /(error:|HTTP) 30\d/;
const ADVICE: ReadonlyArray<readonly [RegExp, string]> = [
  [
    /could not read (Username|Password)|Authentication failed|(error:|HTTP) 40[13]|Permission denied/i,
    "Access was refused: use a token that may read the repository's code.",
  ],
  [/certificate|SSL|TLS/, 'If the server has a private certificate authority, name it with --ca-file.'],
  [REDIRECT, 'The server redirects, and the token is never sent on: use the address that the repository has now.'],
  [/not found|does not appear to be/i, 'Check the address, and that the token may read the repository.'],
  [/resolve|connect|proxy/i, 'Check the address, the network and HTTPS_PROXY.'],
];

/** The address of a URL, with the forge's token only if it is on the forge's own origin. */
export function addressFor(url: string, forge: RemoteAddress | null): RemoteAddress {
  const origin = httpOrigin(url);
  return {
    url,
    authorization: forge && origin !== null && origin === httpOrigin(forge.url) ? forge.authorization : null,
  };
}

export async function fetchInto(
  store: ObjectStore,
  address: RemoteAddress,
  request: FetchRequest,
  network: Network,
  scope: RunScope,
): Promise<void> {
  const git = await connectedGit(store, address, request, network, scope);
  const depth = request.depth === null ? [] : [`--depth=${request.depth}`];
  const args = ['fetch', '--quiet', ...FETCH_FLAGS, ...depth, request.blobless ? '--filter=blob:none' : '--no-filter'];
  const input = terminated(request.wants, '\n');
  let { url } = address;
  for (let attempt = 0; ; attempt++) {
    const config = { 'remote.origin.url': url };
    const { exitCode, stderr } = await git.with({ config }).attempt([...args, 'origin'], { input });
    if (exitCode === 0) return;
    const failure = `Cannot fetch from ${address.url} (${gitErrorCause(stderr)}).`;
    if (DISK_FULL.test(stderr)) throw new ServiceError(`${failure} ${DISK_FULL_ADVICE}`);
    if (OTHER_HASH.test(stderr)) throw new OtherHashError(`${failure} Check that it is the same project.`);
    if (NOT_ON_SERVER.test(stderr)) throw new NotOnServerError(`${failure} Check that it still exists.`);
    const delay = RETRY_DELAYS_MS[attempt];
    // GitLab redirects an address without the suffix to the one with it.
    if (REDIRECT.test(stderr) && !url.endsWith('.git')) url = `${url.replace(/\/$/, '')}.git`;
    else if (delay !== undefined && TRANSIENT.test(stderr)) await sleep(delay, null, { signal: scope.signal });
    else {
      const Failure = UNREACHABLE.test(stderr) ? UnreachableError : ServiceError;
      throw new Failure(`${failure} ${ADVICE.find(([sign]) => sign.test(stderr))?.[1] ?? 'Try again later.'}`);
    }
  }
}

async function connectedGit(
  store: ObjectStore,
  { url, authorization }: RemoteAddress,
  request: FetchRequest,
  network: Network,
  scope: RunScope,
): Promise<Git> {
  const env: Record<string, string> = { GIT_ALLOW_PROTOCOL: PROTOCOLS, GCM_INTERACTIVE: 'never' };
  // Curl reads this one in lower case only.
  const proxy = scope.env.http_proxy ?? scope.env.HTTP_PROXY;
  if (proxy) env.http_proxy = proxy;
  if (network.certificates !== null) {
    env.GIT_SSL_CAINFO = store.temporaryPath();
    await writeFile(env.GIT_SSL_CAINFO, network.certificates);
    env.GIT_PROXY_SSL_CAINFO = env.GIT_SSL_CAINFO;
  }
  const origin = httpOrigin(url);
  const hasToken = authorization !== null && origin !== null;
  const config = {
    'remote.origin.promisor': 'true',
    'remote.origin.partialCloneFilter': 'blob:none',
    'fetch.negotiationAlgorithm': request.negotiate ? 'consecutive' : 'noop',
    'fetch.unpackLimit': '1',
    'fetch.writeCommitGraph': 'false',
    'fetch.prune': 'false',
    'core.askPass': '',
    'http.lowSpeedLimit': '1',
    'http.lowSpeedTime': String(STALL_SECONDS),
    // After a redirect, git would send the header to wherever it led.
    ...(hasToken && {
      [`http.${origin}/.extraHeader`]: `Authorization: ${authorization}`,
      'http.followRedirects': 'false',
    }),
  };
  // Without a token of ours, the user's own credential helper or SSH set-up may give access.
  return store.git.with({ env, config, userSettings: !hasToken, signal: request.signal ?? scope.signal });
}
