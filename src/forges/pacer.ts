import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { remember } from '../core/collections.ts';
import type { RunScope } from '../core/run-scope.ts';
import { HttpError, MAX_WAIT_MS, retryAfterMs } from '../http/api-client.ts';

/** Keeps all connections to one forge within its rate limits together: what one is told, all obey. */
export interface Pacer {
  /** `limit` names one of the forge's rate limits. */
  paceOf(limit: string): Pace;
}

export interface ForgeScope extends RunScope {
  /** Without one, a request waits only when it is refused itself. */
  readonly pacer?: Pacer;
}

interface Pace {
  /** Resolves when a request may be sent, in the order of asking. Throws as a 429 would if that is too far off. */
  awaitTurn(signal: AbortSignal): Promise<void>;
  observe(headers: Headers): void;
  holdFor(ms: number): void;
}

/** Requests are spread out once only this share of the limit is left, or this many, whichever is more. */
const LOW_SHARE = 0.2;
const LOW_COUNT = 50;
/** What is left unused, for requests that are under way and for other users of the token. */
const SPARE_SHARE = 0.1;
const MAX_SPARE = 20;
const HOUR_MS = 3_600_000;

export function createPacer(): Pacer {
  const paces = new Map<string, Pace>();
  return { paceOf: (limit) => remember(paces, limit, createPace) };
}

/** What an answer says of the rate limit. */
interface Allowance {
  /** How far apart to keep requests. */
  readonly gapMs: number;
  /** Where requests are counted by period: which period it is, when it ends by our clock, and how many it has left. */
  readonly period?: { readonly id: number; readonly endsAt: number; left: number };
}

function createPace(): Pace {
  let allowance: Allowance = { gapMs: 0 };
  let heldUntil = 0;
  let lastTurn = 0;
  let queue: Promise<unknown> = Promise.resolve();

  function nextTurn(): number {
    const { gapMs, period } = allowance;
    if (period && period.left <= 0) return Math.max(heldUntil, period.endsAt);
    return Math.max(heldUntil, lastTurn + Math.min(gapMs, MAX_WAIT_MS));
  }

  async function takeTurn(signal: AbortSignal): Promise<void> {
    // An answer that comes meanwhile may put the turn off.
    for (let wait = nextTurn() - Date.now(); wait > 0 && !signal.aborted; wait = nextTurn() - Date.now()) {
      if (wait > MAX_WAIT_MS) {
        throw new HttpError(`The forge's rate limit is used up until ${new Date(nextTurn()).toISOString()}`, 429);
      }
      await sleep(wait, undefined, { signal }).catch(() => {});
    }
    lastTurn = Date.now();
    if (allowance.period) allowance.period.left--;
  }

  function holdFor(ms: number): void {
    heldUntil = Math.max(heldUntil, Date.now() + ms);
  }

  return {
    holdFor,
    awaitTurn(signal): Promise<void> {
      // After an abort, clean-up goes ahead at once.
      if (signal.aborted) return Promise.resolve();
      const turn = queue.then(() => takeTurn(signal));
      queue = turn.catch(() => {});
      // Many requests of one run wait at once, which is no leak.
      setMaxListeners(0, signal);
      return new Promise((resolve, reject) => {
        const goAhead = (): void => resolve();
        signal.addEventListener('abort', goAhead);
        turn.then(resolve, reject).finally(() => signal.removeEventListener('abort', goAhead));
      });
    },
    observe(headers): void {
      // Azure DevOps asks for a pause in an answer that succeeded, too.
      holdFor(retryAfterMs(headers) ?? 0);
      const [known, told] = [allowance.period, readAllowance(headers)];
      // An answer does not count the requests that were sent after its own.
      if (known && known.id === told?.period?.id) told.period.left = Math.min(told.period.left, known.left);
      allowance = told ?? allowance;
    },
  };
}

function readAllowance(headers: Headers): Allowance | null {
  const text = (name: string): string | null => headers.get(`ratelimit-${name}`) ?? headers.get(`x-ratelimit-${name}`);
  const number = (name: string): number => Number.parseFloat(text(name) ?? '');
  const [limit, remaining, reset] = [number('limit'), number('remaining'), number('reset')];
  if (!(limit > 0)) return null;
  // Bitbucket Cloud counts by the hour, and tells only that little is left.
  if (text('nearlimit') === 'true') return { gapMs: HOUR_MS / limit };
  const isLow = remaining < Math.max(limit * LOW_SHARE, LOW_COUNT);
  // Bitbucket Data Center refills a bucket.
  const refillMs = (number('interval-seconds') * 1000) / number('fillrate');
  if (refillMs > 0) return { gapMs: isLow ? refillMs : 0 };

  // The window of Azure DevOps slides, so requests are freed before its reset, and `Retry-After` says when.
  const untilReset = retryAfterMs(headers) ?? reset * 1000 - (Date.parse(headers.get('date') ?? '') || Date.now());
  if (!(untilReset > 0 && remaining >= 0)) return { gapMs: 0 };
  const left = remaining - Math.min(Math.ceil(limit * SPARE_SHARE), MAX_SPARE);
  return {
    gapMs: isLow && left > 0 ? untilReset / left : 0,
    period: { id: reset, endsAt: Date.now() + untilReset, left },
  };
}
