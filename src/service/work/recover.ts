import { plural } from '../../i18n/format.ts';
import { capsFor } from '../caps.ts';
import type { Service } from '../service.ts';
import { listOverCap, resumeDeferred, retryJob } from '../storage/jobs.ts';
import { type RunDetail, saveRun } from '../storage/runs.ts';
import { endKilledRuns, type KilledRun } from '../storage/spending.ts';

/** Runs the jobs that a cap held, since a restart may have raised it. One that needs more than all of it waits for that. */
export async function resumeHeldJobs(service: Omit<Service, 'metrics'>): Promise<void> {
  const { database, forge } = service;
  await resumeDeferred(database, forge.baseUrl);
  for (const { id, project, heldBy } of await listOverCap(database, forge.baseUrl)) {
    const { period, unit, limit } = heldBy.cap;
    const isStillHeld = capsFor(service, project).some(
      (cap) => cap.period === period && cap.unit === unit && cap.limit <= limit,
    );
    if (!isStillHeld) await retryJob(database, id);
  }
}

/** Stores a run for each that its worker could not end. */
export async function recordKilledRuns({ database, metrics }: Service): Promise<void> {
  const runs = await database.transaction(async (sql) => {
    const killed = (await endKilledRuns(sql)).map(runOf);
    for (const run of killed) await saveRun(sql, run);
    return killed;
  });
  for (const run of runs) metrics.run(run);
}

function runOf({ openCalls, knownCostUsd, hasUnpriced, ...run }: KilledRun): RunDetail {
  const inFlight =
    openCalls === 0
      ? ''
      : ` It had ${plural(openCalls, 'model call')} in flight, whose cost is unknown. Spending caps count the most that it can be.`;
  return {
    ...run,
    outcome: 'killed',
    reason: `The worker stopped without a word, as when it is killed or runs out of memory.${inFlight}`,
    findings: 0,
    costUsd: hasUnpriced ? null : knownCostUsd,
    report: null,
  };
}
