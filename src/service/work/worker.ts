import { setMaxListeners } from 'node:events';
import { pause } from '../repeat.ts';
import type { Service } from '../service.ts';
import { claimJobs, type Job } from '../storage/jobs.ts';
import { leaseSeconds } from './hold-lease.ts';
import { runJob } from './run-job.ts';

/** Runs up to `--jobs` jobs at once until the service stops. Those that outlast the grace go back to the queue. */
export async function work(service: Service): Promise<void> {
  const { database, forge, options, scope, log, tickMs } = service;
  const running = new Set<Promise<void>>();
  const giveUp = new AbortController();
  setMaxListeners(0, giveUp.signal);
  let slotFreed = new AbortController();

  function start(job: Job): void {
    const run = runJob(service, job, giveUp.signal)
      .catch((error: unknown) => log.error('Could not start or store a job, which will be taken up again', { error }))
      .finally(() => {
        running.delete(run);
        slotFreed.abort();
      });
    running.add(run);
  }

  let isFailing = false;
  while (!scope.signal.aborted) {
    slotFreed = new AbortController();
    const free = options.jobs - running.size;
    try {
      if (free > 0) (await claimJobs(database, forge.baseUrl, free, leaseSeconds(options))).forEach(start);
      isFailing = false;
    } catch (error) {
      if (!isFailing) log.error('Could not read the queue', { error });
      isFailing = true;
    }
    await pause(tickMs, slotFreed.signal);
  }

  log.info('Stopping', { running: running.size, graceSeconds: options.shutdownGrace });
  const timer = setTimeout(() => giveUp.abort(new Error('The service was stopped.')), options.shutdownGrace * 1000);
  await Promise.all(running);
  clearTimeout(timer);
}
