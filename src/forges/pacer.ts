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

function createPace(): Pace {
  let heldUntil = 0;
  let gapMs = 0;
  let lastTurn = 0;
  let queue: Promise<unknown> = Promise.resolve();

  async function takeTurn(signal: AbortSignal): Promise<void> {
    // An answer that comes meanwhile may put the turn off. After an abort, clean-up goes ahead at once.
    while (!signal.aborted) {
      const wait = Math.max(heldUntil, lastTurn + Math.min(gapMs, MAX_WAIT_MS)) - Date.now();
      if (wait <= 0) break;
      if (wait > MAX_WAIT_MS) {
        throw new HttpError(`The forge's rate limit is used up until ${new Date(heldUntil).toISOString()}`, 429);
      }
      await sleep(wait, undefined, { signal }).catch(() => {});
    }
    lastTurn = Date.now();
  }

  function holdFor(ms: number): void {
    heldUntil = Math.max(heldUntil, Date.now() + ms);
  }

  return {
    holdFor,
    awaitTurn(signal): Promise<void> {
      if (signal.aborted) return Promise.resolve();
      const turn = queue.then(() => takeTurn(signal));
      queue = turn.catch(() => {});
      return new Promise((resolve, reject) => {
        const goAhead = (): void => resolve();
        signal.addEventListener('abort', goAhead);
        turn.then(resolve, reject).finally(() => signal.removeEventListener('abort', goAhead));
      });
    },
    observe(headers): void {
      // Azure DevOps asks for a pause in an answer that succeeded, too.
      holdFor(retryAfterMs(headers) ?? 0);
      const advice = readLimit(headers);
      if (advice === null) return;
      gapMs = advice.gapMs;
      holdFor(advice.holdMs);
    },
  };
}

/** What an answer says of the rate limit: how long to send nothing, and how far apart to keep requests after that. */
function readLimit(headers: Headers): { holdMs: number; gapMs: number } | null {
  const text = (name: string): string | null => headers.get(`ratelimit-${name}`) ?? headers.get(`x-ratelimit-${name}`);
  const number = (name: string): number => Number.parseFloat(text(name) ?? '');
  const [limit, remaining] = [number('limit'), number('remaining')];
  if (!(limit > 0)) return null;
  const spaced = (gapMs: number): { holdMs: number; gapMs: number } => ({ holdMs: 0, gapMs: gapMs || 0 });
  // Bitbucket Cloud counts by the hour, and tells only that little is left.
  if (text('nearlimit') === 'true') return spaced(HOUR_MS / limit);
  if (!(remaining < Math.max(limit * LOW_SHARE, LOW_COUNT))) return spaced(0);
  // Bitbucket Data Center refills a bucket.
  if (number('fillrate') > 0) return spaced((number('interval-seconds') * 1000) / number('fillrate'));

  const untilReset = number('reset') * 1000 - (Date.parse(headers.get('date') ?? '') || Date.now());
  if (!(untilReset > 0)) return spaced(0);
  const usable = remaining - Math.min(Math.ceil(limit * SPARE_SHARE), MAX_SPARE);
  // A sliding window frees requests before its reset, and `Retry-After` says when.
  return usable > 0 ? spaced(untilReset / usable) : { holdMs: retryAfterMs(headers) ?? untilReset, gapMs: 0 };
}
