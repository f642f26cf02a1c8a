import * as z from 'zod';
import { FORGE_KINDS, type ForgeKind } from '../config/settings.ts';
import { UsageError } from '../core/errors.ts';
import { readAtMost } from '../core/file-io.ts';
import { networkCause } from '../http/api-client.ts';
import type { Fetch } from '../http/network.ts';

/** A server: its kind, and its root with any sub-path and no final slash. */
export interface ForgeServer {
  readonly kind: ForgeKind;
  readonly baseUrl: string;
}

/** Nothing tells which forge a project is on. `finding` is the message without its fix. */
export class UnknownForgeError extends UsageError {
  readonly finding: string;

  constructor(finding: string, fix = `Pass --forge ${FORGE_KINDS.join('|')}.`) {
    super(`${finding} ${fix}`);
    this.finding = finding;
  }
}

interface Probe {
  readonly kind: ForgeKind;
  readonly path: string;
  /** What only this forge answers there without a token: when it is open, and when it requires signing in. */
  readonly body: z.ZodType;
  readonly header?: string;
  readonly hasSubPaths: boolean;
}

const says = (text: string): z.ZodType => z.object({ message: z.string().startsWith(text) });

/** Azure DevOps and Bitbucket Cloud need none, since each of their URLs tells. */
const PROBES: readonly Probe[] = [
  // GitLab's own header is on all its pages, so it would not show where the root is.
  { kind: 'gitlab', path: '/api/v4/version', body: says('401 Unauthorized'), hasSubPaths: true },
  {
    kind: 'gitea',
    // Many other programs answer at /api/v1/version as Gitea does.
    path: '/api/v1/settings/api',
    body: z.union([z.object({ default_git_trees_per_page: z.number() }), says('Only signed in user is allowed')]),
    hasSubPaths: true,
  },
  {
    kind: 'github',
    path: '/api/v3/meta',
    body: z.union([z.object({ verifiable_password_authentication: z.boolean() }), says('Must authenticate to access')]),
    header: 'x-github-enterprise-version',
    hasSubPaths: false,
  },
  {
    kind: 'bitbucket-dc',
    path: '/rest/api/1.0/application-properties',
    body: z.union([
      z.object({ displayName: z.literal('Bitbucket') }),
      z.object({
        errors: z.array(z.object({ exceptionName: z.string().startsWith('com.atlassian.bitbucket.') })).min(1),
      }),
    ]),
    hasSubPaths: true,
  },
];

const TIME_LIMIT_MS = 5000;
const MAX_SUB_PATH_DEPTH = 3;
const MAX_ANSWER_BYTES = 64 * 1024;

type Answer =
  | { readonly outcome: 'match'; readonly kind: ForgeKind }
  | { readonly outcome: 'other' }
  | { readonly outcome: 'redirect'; readonly origin: string }
  | { readonly outcome: 'none'; readonly cause: string };

/**
 * Asks a project's server what it runs. Only the URL's own origin is asked, with no credentials, and no redirect is
 * followed. Without a `baseUrl`, the start of the URL's path is tried as a sub-path too.
 */
export async function recogniseForge(
  url: URL,
  baseUrl: string | null,
  fetch: Fetch,
  signal: AbortSignal,
): Promise<ForgeServer> {
  const answers: Answer[] = [];
  for (const root of baseUrl === null ? possibleRoots(url) : [baseUrl]) {
    const probes = PROBES.filter(({ hasSubPaths }) => hasSubPaths || root === url.origin);
    const latest = await Promise.all(probes.map((probe) => ask(root, probe, fetch, signal)));
    const match = latest.find((answer) => answer.outcome === 'match');
    if (match) return { kind: match.kind, baseUrl: root };
    answers.push(...latest);
    if (latest.every(({ outcome }) => outcome === 'none')) break;
  }
  throw new UnknownForgeError(
    `Cannot tell which forge ${url.host} runs: ${whyUnknown(url, answers)}.`,
    `Pass --forge ${FORGE_KINDS.join('|')}, and --forge-url if its pages are not at ${baseUrl ?? url.origin}.`,
  );
}

/** The origin, then longer starts of the path that leave a segment for an owner. */
function possibleRoots({ origin, pathname }: URL): string[] {
  const before = pathname.split('/').filter(Boolean).slice(0, -1).slice(0, MAX_SUB_PATH_DEPTH);
  return [origin, ...before.map((_, index) => [origin, ...before.slice(0, index + 1)].join('/'))];
}

async function ask(root: string, probe: Probe, fetch: Fetch, outer: AbortSignal): Promise<Answer> {
  const url = new URL(root + probe.path);
  const timeLimit = AbortSignal.timeout(TIME_LIMIT_MS);
  try {
    const response = await fetch(url, {
      headers: { accept: 'application/json', 'user-agent': 'secondlook' },
      redirect: 'manual',
      signal: AbortSignal.any([outer, timeLimit]),
    });
    const bytes = response.body && (await readAtMost(response.body, MAX_ANSWER_BYTES));
    const hasHeader = probe.header !== undefined && response.headers.has(probe.header);
    if (hasHeader || probe.body.safeParse(parseJson(bytes)).success) return { outcome: 'match', kind: probe.kind };
    const origin = URL.parse(response.headers.get('location') ?? '', url.href)?.origin ?? url.origin;
    return origin === url.origin ? { outcome: 'other' } : { outcome: 'redirect', origin };
  } catch (error) {
    outer.throwIfAborted();
    if (error instanceof UsageError) throw error;
    const cause = timeLimit.aborted ? `none within ${TIME_LIMIT_MS / 1000} seconds` : networkCause(error);
    return { outcome: 'none', cause: cause.replace(/\s+/g, ' ').trim() };
  }
}

function parseJson(bytes: Buffer | null): unknown {
  try {
    return JSON.parse(String(bytes));
  } catch {
    return null;
  }
}

function whyUnknown({ origin }: URL, answers: readonly Answer[]): string {
  const redirect = answers.find((answer) => answer.outcome === 'redirect');
  if (redirect) return `it redirects to ${redirect.origin}, which is not asked`;
  const silence = answers.find((answer) => answer.outcome === 'none');
  if (silence && answers.every(({ outcome }) => outcome === 'none'))
    return `${origin} gave no answer (${silence.cause})`;
  return 'its answers fit none, as when a sign-in proxy stands in front';
}
