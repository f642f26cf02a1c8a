import { operatorSettings, type SettingsLayers, withOverrides } from '../../config/resolve.ts';
import { DEFAULT_MAX_COST_USD } from '../../config/settings.ts';
import type { Report, Usage } from '../../core/report.ts';
import { type PullRequestOptions, reviewPullRequest } from '../../pull-request/review.ts';
import { sumUsage } from '../../pull-request/spending.ts';
import type { Run } from '../../run/run.ts';
import type { PullRequestRecord } from '../../stats/record.ts';
import { capsOf } from '../options.ts';
import { pause } from '../repeat.ts';
import type { Service } from '../service.ts';
import { type Job, requestJob } from '../storage/jobs.ts';
import { type Amounts, type Cap, nextPeriod, reserve } from '../storage/spending.ts';
import { isOutOfBudget, isRetryDue, type Result } from './ending.ts';
import { type Look, lookAt } from './look.ts';

/** Filled in as a job goes, so that one that is cut short still tells what it read and spent. */
export interface Attempt {
  readonly job: Job;
  readonly startedAt: Date;
  look: Look | null;
  usage: Usage;
  /** For the statistics: the pull request as the run left it. */
  record: PullRequestRecord | null;
}

/** Waiting here costs the forge nothing, but after this long other projects get the slot. */
const PATIENCE_TICKS = 20;

type Review = (more?: PullRequestOptions & Partial<Pick<Run, 'layers'>>) => Promise<Report>;

export async function reviewJob(service: Service, attempt: Attempt, run: Run): Promise<Result> {
  const { job } = attempt;
  const { options, database } = service;
  if (job.isTakenOver && job.attempts >= options.maxAttempts) {
    return { kind: 'failed', reason: 'Workers kept stopping during this job. Check their memory.', isFinal: true };
  }
  const look = await lookAt(job, service.forge, run);
  attempt.look = look;
  if (look.project.toLowerCase() !== job.project.toLowerCase()) {
    const renamed = { ...job, project: look.project, url: look.url, head: job.toldHead, revision: null };
    await requestJob(database, renamed, options.debounce);
    return { kind: 'renamed' };
  }
  if (look.fingerprint === job.seen && !isRetryDue(job)) return { kind: 'unchanged' };

  const expiryMs = options.takeover * 1000;
  const review: Review = ({ layers = run.layers, ...more } = {}) =>
    reviewPullRequest({ ...run, layers }, look.forge, {
      lockTiming: { expiryMs, renewMs: expiryMs / 4, pollMs: expiryMs / 20 },
      onSpent: (usage) => {
        attempt.usage = sumUsage(attempt.usage, usage);
      },
      ...more,
    });
  const caps = capsOf(options);
  if (caps.length === 0 || !look.isOpen) return { kind: 'reviewed', report: await review() };

  const { maxCost, tokenBudget } = operatorSettings(run.layers);
  const budget = { costUsd: maxCost ?? DEFAULT_MAX_COST_USD, tokens: tokenBudget };
  const spender = { run: job.lease, forge: job.forge, project: look.project };
  let allowance = await reserve(database, spender, budget, caps);
  for (let tick = 0; allowance.kind === 'busy' && tick < PATIENCE_TICKS; tick++) {
    await pause(service.tickMs, run.signal);
    run.signal.throwIfAborted();
    allowance = await reserve(database, spender, budget, caps);
  }
  if (allowance.kind === 'busy') return { kind: 'busy' };
  if (allowance.kind === 'capped') return defer(allowance.cap, review);

  // A turn that a push overtook has used the allowance, so the next one needs its own.
  const report = await review({ layers: within(allowance.amounts, budget, run.layers), stopsWhenOutdated: true });
  if (allowance.tightest === null || !isOutOfBudget(report)) return { kind: 'reviewed', report };
  return defer(allowance.tightest, review, report);
}

function within({ costUsd, tokens }: Amounts, budget: Amounts, layers: SettingsLayers): SettingsLayers {
  // Setting a cost at all needs a known or an assumed price, which only a cap in dollars has made sure of.
  const cost = costUsd < budget.costUsd ? { maxCost: costUsd } : {};
  return withOverrides(layers, { ...cost, tokenBudget: tokens });
}

/** Tells the pull request, unless it needs no work anyway. */
async function defer({ period }: Cap, review: Review, begun?: Report): Promise<Result> {
  const until = nextPeriod(period, new Date());
  const reason = `This project has reached its ${period === 'day' ? 'daily' : 'monthly'} spending cap. The review goes on by itself on ${until.toISOString().slice(0, 10)} at 00:00 UTC.`;
  const report = await review({ refusal: reason });
  if (!begun && report.outcome !== 'failed') return { kind: 'reviewed', report };
  return { kind: 'deferred', reason, until, report: begun ?? report };
}
