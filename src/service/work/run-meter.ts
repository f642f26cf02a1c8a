import pLimit from 'p-limit';
import { sumBy } from '../../core/collections.ts';
import type { Cap, CapRoom, Reason } from '../../core/reason.ts';
import { NO_USAGE, type Usage } from '../../core/report.ts';
import { sumUsage } from '../../pull-request/spending.ts';
import type { Amounts, CallMeter, EndCall } from '../../run/run.ts';
import type { Log } from '../log.ts';
import { pause } from '../repeat.ts';
import type { Service } from '../service.ts';
import { periodAround, type Standing, withStandings } from '../storage/caps.ts';
import type { Sql } from '../storage/database.ts';
import type { Hold } from '../storage/jobs.ts';
import { type Spender, saveTally, type Tally } from '../storage/spending.ts';

/** The least share of a run's budget that buys a useful review. With less left under a cap, the run waits. */
const LEAST_SHARE = 0.1;
/** The share of its budget that a run holds from the start, so that few begin what the cap will not let them finish. */
const STAKE_SHARE = 0.2;
/** A run that had this share of a cap to itself would get no further on another day. */
const WHOLE_SHARE = 0.9;

const NOTHING: Amounts = { costUsd: 0, tokens: 0 };

type Admission =
  | { readonly kind: 'granted' }
  /** Runs in progress hold what is left, and most will give much of it back. */
  | { readonly kind: 'busy' }
  | { readonly kind: 'capped'; readonly reason: Reason };

/**
 * Stores what a run spends as each call starts and ends, and keeps it under the caps. A run holds a stake, and more
 * when its calls may need more. One that has to wait for more first gives back all that it is not using, so it only
 * ever waits for runs that are going on.
 */
export class RunMeter implements CallMeter {
  readonly #service: Pick<Service, 'database' | 'metrics' | 'tickMs'>;
  readonly #spender: Spender;
  readonly #caps: readonly Cap[];
  readonly #log: Pick<Log, 'warn'>;
  readonly #oneAtATime = pLimit(1);
  readonly #open = new Set<Amounts>();
  #rooms: readonly CapRoom[] = [];
  #usage = NO_USAGE;
  #counted = NOTHING;
  #isPriceAssumed = false;
  #reserved = NOTHING;
  #hasBegun = false;
  #hasWarned = false;

  constructor(
    service: Pick<Service, 'database' | 'metrics' | 'tickMs'>,
    spender: Spender,
    caps: readonly Cap[],
    log: Pick<Log, 'warn'>,
  ) {
    this.#service = service;
    this.#spender = spender;
    this.#caps = caps;
    this.#log = log;
  }

  get usage(): Usage {
    return this.#usage;
  }

  /** Lets the run begin. `needs` is the least that is worth another try, after a cap has cut the same job off. */
  async admit(budget: Amounts, needs = NOTHING): Promise<Admission> {
    const least = ({ unit, limit }: Cap): number => Math.min(needs[unit], budget[unit], WHOLE_SHARE * limit);
    const isTooLittle = ({ cap, left }: CapRoom): boolean =>
      left < least(cap) || left <= LEAST_SHARE * Math.min(cap.limit, budget[cap.unit]);

    return this.#withStandings(async (standings, sql): Promise<Admission> => {
      const full = standings.filter(isTooLittle);
      const [capped] = [...full.filter(isWhole), ...full];
      if (!capped) {
        const wanted = (unit: Cap['unit']): number => Math.max(STAKE_SHARE * budget[unit], needs[unit]);
        const stake = amountsOf((unit) => Math.min(wanted(unit), budget[unit], this.ceiling(unit)));
        if (!fitsIn(standings, 'free', stake)) return { kind: 'busy' };
        this.#reserved = stake;
        this.#hasBegun = true;
      }
      await this.#save(sql);
      return capped ? { kind: 'capped', reason: this.#reasonAt(capped, 0) } : { kind: 'granted' };
    });
  }

  ceiling(unit: Cap['unit']): number {
    return this.#tightest(unit)?.left ?? Infinity;
  }

  explain(unit: Cap['unit'], needed: number): Reason | null {
    const tightest = this.#tightest(unit);
    const tooSmall = this.#rooms.find(({ cap }) => cap.unit === unit && cap.limit < needed);
    return tightest ? this.#reasonAt(tooSmall ?? tightest, needed) : null;
  }

  async start(most: Amounts, signal: AbortSignal): Promise<EndCall | null> {
    const call = { ...most };
    for (;;) {
      const answer = await this.#oneAtATime(() => this.#book(call));
      if (answer === 'booked') return (usage, counted) => this.#end(call, usage, counted);
      if (answer === 'refused') return null;
      await pause(this.#service.tickMs, signal);
      signal.throwIfAborted();
    }
  }

  /** What holds the job, if a cap is among the reasons. A run that was cut off is next tried with twice as much. */
  holdOf(reasons: readonly Reason[], earlier: Hold | null): Hold | null {
    const overCap = reasons.find((reason) => reason.code === 'over-cap');
    if (overCap) return { cap: overCap.cap, left: this.ceiling(overCap.cap.unit), needs: NOTHING };
    const room = reasons.find((reason) => reason.code === 'spending-cap')?.heldBy;
    if (!room) return null;
    const needs = earlier?.needs ?? NOTHING;
    const { unit } = room.cap;
    return { ...room, needs: this.#hasBegun ? { ...needs, [unit]: Math.max(needs[unit], 2 * room.left) } : needs };
  }

  /** Waits for the writes under way. It must come before the transaction in which the run is ended. */
  async flush(): Promise<void> {
    await this.#oneAtATime(() => {});
  }

  /** Stores the last tally, within the caller's transaction. */
  end(sql: Sql): Promise<void> {
    return this.#save(sql, true);
  }

  /** Stores that a call is about to be made, if there is room for the most that it can cost. */
  async #book(call: Amounts): Promise<'booked' | 'wait' | 'refused'> {
    const inUse = this.#inUse();
    const wanted = amountsOf((unit) => inUse[unit] + call[unit]);
    if (this.#caps.every(({ unit }) => wanted[unit] <= this.#reserved[unit])) {
      this.#open.add(call);
      await this.#trySave();
      return 'booked';
    }
    const reserved = this.#reserved;
    try {
      return await this.#withStandings(async (standings, sql) => {
        if (!fitsIn(standings, 'left', wanted)) return 'refused';
        const isFree = fitsIn(standings, 'free', wanted);
        this.#reserved = isFree ? amountsOf((unit) => Math.max(reserved[unit], wanted[unit])) : inUse;
        if (isFree) this.#open.add(call);
        await this.#save(sql);
        return isFree ? 'booked' : 'wait';
      });
    } catch (error) {
      // Without the database, a run cannot know that there is room for more than it holds.
      this.#warnOnce(error);
      const tried = this.#reserved;
      this.#reserved = amountsOf((unit) => Math.min(reserved[unit], tried[unit]));
      this.#open.delete(call);
      return 'wait';
    }
  }

  #end(call: Amounts, usage: Usage, counted: Amounts): void {
    const before = this.#counted;
    this.#open.delete(call);
    this.#usage = sumUsage(this.#usage, usage);
    this.#counted = amountsOf((unit) => before[unit] + counted[unit]);
    this.#isPriceAssumed ||= usage.costUsd === null && counted.costUsd > 0;
    this.#service.metrics.call(usage);
    void this.#oneAtATime(() => this.#trySave());
  }

  /** An outage of the database does not stop a review: the next write carries the whole tally. */
  async #trySave(): Promise<void> {
    await this.#save(this.#service.database).catch((error: unknown) => this.#warnOnce(error));
  }

  #warnOnce(error: unknown): void {
    if (!this.#hasWarned) this.#log.warn('Could not store what a run is spending', { error });
    this.#hasWarned = true;
  }

  #save(sql: Sql, isEnded = false): Promise<void> {
    const open = [...this.#open];
    const tally: Tally = {
      usage: this.#usage,
      counted: this.#counted,
      isPriceAssumed: this.#isPriceAssumed,
      openCalls: open.length,
      open: amountsOf((unit) => sumBy(open, (call) => call[unit])),
      reserved: this.#reserved,
      isEnded,
    };
    return saveTally(sql, this.#spender, tally);
  }

  #withStandings<T>(decide: (standings: readonly Standing[], sql: Sql) => Promise<T>): Promise<T> {
    const { database } = this.#service;
    if (this.#caps.length === 0) return decide([], database);
    return withStandings(database, this.#spender, this.#caps, (standings, sql) => {
      this.#rooms = standings.map(({ cap, left }) => ({ cap, left }));
      return decide(standings, sql);
    });
  }

  #inUse(): Amounts {
    return amountsOf((unit) => sumBy([this.#counted, ...this.#open], (each) => each[unit]));
  }

  #tightest(unit: Cap['unit']): CapRoom | undefined {
    return this.#rooms.filter(({ cap }) => cap.unit === unit).sort((a, b) => a.left - b.left)[0];
  }

  #reasonAt({ cap, left }: CapRoom, needed: number): Reason {
    if (needed > cap.limit || isWhole({ cap, left })) return { code: 'over-cap', cap };
    const until = periodAround(cap.period, this.#spender.at).end.toISOString().slice(0, 10);
    return { code: 'spending-cap', period: cap.period, until, heldBy: { cap, left } };
  }
}

function isWhole({ cap, left }: CapRoom): boolean {
  return left >= WHOLE_SHARE * cap.limit;
}

/** Sums of the same dollars differ in their last digits with the order of adding. */
const ROUNDING = 1e-9;

function fitsIn(standings: readonly Standing[], part: 'left' | 'free', amounts: Amounts): boolean {
  return standings.every((standing) => amounts[standing.cap.unit] <= standing[part] + ROUNDING);
}

function amountsOf(amount: (unit: Cap['unit']) => number): Amounts {
  return { costUsd: amount('costUsd'), tokens: Math.floor(amount('tokens')) };
}
