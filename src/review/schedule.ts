import type { Notice } from '../core/report.ts';
import { PHASE_SHARES } from '../engines/budget.ts';
import type { ModelError } from '../engines/engine.ts';
import type { ExpectedCall } from '../engines/gateway.ts';
import type { Model } from '../engines/models.ts';
import type { ReviewSession } from './session.ts';
import { MAX_SHARD_TOKENS } from './shards.ts';

/** A job is one model's reading of one shard, with the verifying of what it finds. */
export interface Job {
  readonly finder: Model;
  /** The prompt sizes of its finding calls, without look-ups. */
  readonly findTokens: readonly number[];
  /** The prompt size of a verifying call that is shown no more than it must be. */
  readonly verifyTokens: number;
}

/**
 * Whether the budget and the time cover something optional, beside all that the review still owes: further calls in a
 * row with prompts of these sizes, or more tokens in a call that is owed.
 */
export type Affordability = (model: Model, furtherCalls: readonly number[], moreTokens?: number) => boolean;

/** What a running job can ask of the schedule. */
export interface JobControl<Found> {
  readonly canAfford: Affordability;
  /** Ends the job's finding, and gives what the jobs before it found. The order is fixed, so prompts repeat exactly. */
  share(found: Found): Promise<Found[]>;
}

type Stage = 'waiting' | 'finding' | 'verifying' | 'done';

interface Entry<Task, Found> {
  readonly job: Task;
  stage: Stage;
  /** Settles when the job has ended its finding; null if it found nothing to share. */
  readonly found: Deferred<Found | null>;
  readonly done: Deferred<null>;
}

interface Deferred<Value> {
  readonly promise: Promise<Value>;
  resolve(value: Value): void;
}

/** Optional calls stop at this share of the budget and the time, since forecasts are rough and files come first. */
const MAX_SHARE_WITH_EXTRAS = 0.8;

/** A narrower plan that still does not fit is taken only if it needs at most this share of what the wider one does. */
const MAX_SHARE_OF_WIDER_PLAN = 0.9;

interface JobPlan {
  readonly jobs: readonly Job[];
  readonly notices: readonly Notice[];
}

/**
 * Plans a review so that the budget covers as many files as it can. A change that would not fit even without look-ups
 * loses the code around its hunks, and then gets shards of twice the size, which halves the cost of instructions and
 * answers. `reader` is the session that the plan's jobs must run in.
 */
export async function planWithinBudget<Own extends JobPlan>(
  session: ReviewSession,
  makePlan: (reader: ReviewSession, maxShardTokens: number) => Promise<Own>,
): Promise<{ readonly plan: Own; readonly reader: ReviewSession }> {
  const { context, finders } = session;
  const shareOf = ({ jobs }: JobPlan): number => budgetShareOf(session, jobs);
  const narrow = { ...session, context: { ...context, excerpts: context.hunks, related: async () => '' } };
  let best = { plan: await makePlan(session, MAX_SHARD_TOKENS), reader: session };
  for (const maxShardTokens of [MAX_SHARD_TOKENS, 2 * MAX_SHARD_TOKENS]) {
    const share = shareOf(best.plan);
    if (share <= PHASE_SHARES.find.budget || best.plan.jobs.length <= finders.length) break;
    const plan = await makePlan(narrow, maxShardTokens);
    if (shareOf(plan) > share * MAX_SHARE_OF_WIDER_PLAN && shareOf(plan) > PHASE_SHARES.find.budget) continue;
    const notices = [...plan.notices, { kind: 'context-narrowed', detail: '' } as const];
    best = { plan: { ...plan, notices }, reader: narrow };
  }
  return best;
}

/** The share of the budget that is gone once these jobs have been read and verified, without look-ups. */
export function budgetShareOf(session: ReviewSession, jobs: readonly Job[]): number {
  const calls = jobs.flatMap((job) => [...findingCalls(job), verifyingCall(session, job)]);
  return session.gateway.forecast(calls, 0).budgetShare;
}

function findingCalls({ finder, findTokens }: Job): ExpectedCall[] {
  return findTokens.map((inputTokens) => ({ model: finder, inputTokens }));
}

function verifyingCall({ gateway }: ReviewSession, job: Job, moreTokens = 0): ExpectedCall {
  return { model: gateway.verifierFor(job.finder), inputTokens: job.verifyTokens + moreTokens };
}

/**
 * Runs the jobs in order, a few at a time, so that each is verified as soon as it is read. A job starts only if the
 * budget and the time can see it and those under way to their end; otherwise `refused` gives its result.
 */
export async function runJobs<Task extends Job, Found, Result>(
  session: ReviewSession,
  jobs: readonly Task[],
  work: (job: Task, control: JobControl<Found>) => Promise<Result>,
  refused: (job: Task, error: ModelError) => Result,
): Promise<Result[]> {
  const { gateway, settings } = session;
  const entries = jobs.map(
    (job): Entry<Task, Found> => ({ job, stage: 'waiting', found: deferred(), done: deferred() }),
  );
  const inStage = (...stages: Stage[]): typeof entries => entries.filter(({ stage }) => stages.includes(stage));

  function owedBy({ job, stage }: Entry<Task, Found>, moreTokens = 0): ExpectedCall[] {
    const [find, verify] = [findingCalls(job), verifyingCall(session, job, moreTokens)];
    return { waiting: [...find, verify], finding: [...find, verify], verifying: [verify], done: [] }[stage];
  }

  /** An extra is granted only if every unfinished job could have the like, so that early shards do not take it all. */
  function affordability(entry: Entry<Task, Found>): Affordability {
    return (model, furtherCalls, moreTokens = 0) => {
      const calls = inStage('waiting', 'finding', 'verifying').flatMap((each) => [
        ...owedBy(each, moreTokens),
        ...furtherCalls.map((inputTokens) => ({ model, inputTokens })),
      ]);
      const inARow = furtherCalls.length + (entry.stage === 'finding' ? 2 : 1);
      const { budgetShare, timeShare } = gateway.forecast(calls, inARow);
      // A longer prompt takes no time to speak of.
      return Math.max(budgetShare, furtherCalls.length > 0 ? timeShare : 0) <= MAX_SHARE_WITH_EXTRAS;
    };
  }

  /** The limit that would stop a job, or one under way, if it started now. Finding has to end before verifying does. */
  function limitAhead(entry: Entry<Task, Found>): ModelError | null {
    const underWay = inStage('finding', 'verifying');
    const all = [...underWay, entry].flatMap((each) => owedBy(each));
    const untilRead = [...underWay, entry].flatMap((each) =>
      each.stage === 'verifying' ? owedBy(each) : findingCalls(each.job),
    );
    const ends = [
      { forecast: gateway.forecast(untilRead, 1), limit: PHASE_SHARES.find },
      { forecast: gateway.forecast(all, 2), limit: PHASE_SHARES.verify },
    ];
    for (const { forecast, limit } of ends) {
      if (forecast.budgetShare > limit.budget) return forecast.budgetError;
      // A rate limit that has passed is no reason to leave files unread.
      if (forecast.timeShareWithoutWaits > limit.time) return forecast.timeError;
    }
    return null;
  }

  /** Waits for a free place, the budget and the time. The jobs under way usually need less than was forecast. */
  async function obstacleTo(entry: Entry<Task, Found>): Promise<ModelError | null> {
    const before = entries.slice(0, entries.indexOf(entry));
    const own = before.filter(({ job }) => job.finder === entry.job.finder);
    for (;;) {
      const finding = own.filter(({ stage }) => stage === 'finding');
      if (finding.length < settings.concurrency) break;
      await Promise.race(finding.map(({ found }) => found.promise));
    }
    // A model's first shard is always read, so that even a tiny budget buys something.
    while (own.length > 0) {
      const limit = limitAhead(entry);
      if (!limit) break;
      // Only earlier jobs are waited for: later ones wait for this one.
      const running = before.filter(({ stage }) => stage === 'finding' || stage === 'verifying');
      if (running.length === 0) return limit;
      await Promise.race(running.map(({ done }) => done.promise));
    }
    return null;
  }

  async function run(entry: Entry<Task, Found>, obstacle: ModelError | null): Promise<Result> {
    const before = entries.slice(0, entries.indexOf(entry));
    entry.stage = 'finding';
    try {
      if (obstacle) return refused(entry.job, obstacle);
      return await work(entry.job, {
        canAfford: affordability(entry),
        async share(found): Promise<Found[]> {
          entry.stage = 'verifying';
          entry.found.resolve(found);
          return (await Promise.all(before.map(({ found }) => found.promise))).filter((each) => each !== null);
        },
      });
    } finally {
      entry.stage = 'done';
      entry.found.resolve(null);
      entry.done.resolve(null);
    }
  }

  // Each model takes its own jobs in turn, so that a slow one does not keep another from reading.
  const started = new Map<Model, Promise<unknown>>();
  return Promise.all(
    entries.map((entry) => {
      const admitted = (started.get(entry.job.finder) ?? Promise.resolve()).then(() => obstacleTo(entry));
      const result = admitted.then((obstacle) => run(entry, obstacle));
      // This continues after `run` has set the stage, since it was chained later.
      started.set(
        entry.job.finder,
        admitted.then(() => null),
      );
      return result;
    }),
  );
}

function deferred<Value>(): Deferred<Value> {
  let resolve: Deferred<Value>['resolve'] = () => {};
  const promise = new Promise<Value>((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}
