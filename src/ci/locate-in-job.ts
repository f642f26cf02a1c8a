import { UsageError } from '../core/errors.ts';
import type { PullRequestAddress } from '../forges/forge.ts';
import { type KnownForge, locatePullRequest } from '../forges/registry.ts';
import { httpOrigin } from '../http/network.ts';
import type { CiJob } from './job.ts';
import { rootUrl } from './variables.ts';

/** Finds the pull request on the origin that gets the token: `--forge-url`, else the job's server, else its own. */
export async function locateInJob(
  given: PullRequestAddress | string,
  configured: KnownForge,
  job: CiJob | null,
): Promise<PullRequestAddress> {
  if (typeof given === 'string') return locatePullRequest(given, knownForge(given, configured, job));
  // Bitbucket Pipelines names no server, so there is nothing for --forge-url to disagree with.
  if (given.kind === 'bitbucket')
    return { ...given, baseUrl: rootUrl(configured.baseUrl ?? undefined) ?? given.baseUrl };
  if (configured.baseUrl !== null && httpOrigin(configured.baseUrl) !== httpOrigin(given.baseUrl)) {
    throw new UsageError(
      `This job's pull request is on ${given.baseUrl}, but the token is for --forge-url ${rootUrl(configured.baseUrl) ?? ''}. Correct --forge-url, or give the pull request's URL on that server.`,
    );
  }
  return { ...given, kind: configured.kind ?? given.kind };
}

/** What is known about the forge of a URL. A job on the same server adds the kind and the sub-path. */
export function knownForge(url: string, configured: KnownForge, job: CiJob | null): KnownForge {
  const origin = httpOrigin(url.trim());
  if (!job?.server || origin === null) return configured;
  const { kind, baseUrl } = job.server;
  if (origin === httpOrigin(baseUrl)) {
    return { kind: configured.kind ?? kind, baseUrl: configured.baseUrl ?? (kind === null ? null : baseUrl) };
  }
  if (configured.baseUrl !== null) return configured;
  throw new UsageError(
    `${origin} is not ${baseUrl}, this CI job's server, so it is not sent the token. If the token is for it, pass --forge-url.`,
  );
}
