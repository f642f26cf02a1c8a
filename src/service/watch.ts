import type { ListedRevision } from '../forges/forge.ts';
import { withRun } from '../run/run.ts';
import { repeat } from './repeat.ts';
import type { Service } from './service.ts';
import { knownNumbers, requestJob } from './storage/jobs.ts';

/** Every open pull request is read this often, because some changes, such as a resolved thread, show in no listing. */
const READ_ALL_MS = 30 * 60_000;
/**
 * How long after one change a listing can hide the next. GitLab moves its time once a minute, others count whole
 * seconds, and a deleted comment offsets a new one in the count. The last ten seconds are for clocks that differ.
 */
const SETTLE_MS = 70_000;
/** The revision of a pull request that has left the listing. One more read ends its job and counts its last threads. */
const UNLISTED = 'unlisted';

/** Polls the watched projects until the service stops. A project that cannot be listed does not hold up the others. */
export async function watchProjects(service: Service): Promise<void> {
  const { forge, options, scope, log } = service;
  await Promise.all(
    forge.watched.map((project) =>
      repeat(
        options.watchInterval * 1000,
        scope.signal,
        () => poll(service, project),
        (error) => log.error('Could not poll a project', { project, error }),
      ),
    ),
  );
}

function poll({ forge, database, options, layers, scope }: Service, project: string): Promise<void> {
  const { definition, baseUrl } = forge;
  const address = { kind: definition.kind, baseUrl, project };
  const now = Date.now();
  const round = Math.floor(now / READ_ALL_MS);
  function request(number: number, revision: string): Promise<unknown> {
    scope.signal.throwIfAborted();
    const url = definition.pullRequestUrl({ ...address, number });
    return requestJob(database, { forge: baseUrl, project, number, url, head: null, revision }, options.debounce);
  }

  return withRun(layers, scope, async ({ network }) => {
    const unlisted = new Set(await knownNumbers(database, baseUrl, project, UNLISTED));
    const connected = await definition.connect(address, network.fetch, scope);
    for await (const { number, revision } of connected.list({ state: 'open' })) {
      unlisted.delete(number);
      await request(number, `${round} ${settled(revision, now) ?? now}`);
    }
    for (const number of unlisted) await request(number, UNLISTED);
  });
}

/** A listed revision as text, or null while an unchanged listing would not prove the pull request unchanged. */
function settled(revision: ListedRevision | null, now: number): string | null {
  if (revision === null || now - revision.updatedAt.getTime() < SETTLE_MS) return null;
  return `${revision.updatedAt.getTime()} ${revision.details}`;
}
