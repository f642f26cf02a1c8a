import { backOffMs } from '../http/api-client.ts';
import { MAX_TIMER_MS } from './budget.ts';
import type { ModelError } from './engine.ts';

/** Limits are mostly counted by the minute, so a longer pause of our own choosing would only lose time. */
const OWN_PAUSE = { firstMs: 4000, maxMs: 30_000 };
/** A server that keeps naming no wait, or a tiny one, is asked ever more slowly all the same. */
const LEAST_PAUSE = { firstMs: 20, maxMs: 5000 };
/** A refusal comes back within about this time, while an answer may take minutes. */
const MAX_SPACING_MS = 1000;
/** A call then goes to the back of the line, since its prompt may be too large ever to pass. */
const REFUSALS_IN_ONE_PLACE = 3;
export const MIN_ANNOUNCED_WAIT_MS = 3000;
const NOTE_INTERVAL_MS = 60_000;

/** A call's place in the line, which it keeps between attempts so that later and smaller calls cannot starve it. */
export interface QueuePosition {
  number: number;
  refusals: number;
}

interface Waiter {
  readonly place: QueuePosition;
  /** The time after which a turn is of no use. */
  readonly latest: number;
  /** Gives the call its turn, or fails it with the reason. */
  end(reason?: unknown): void;
}

/** The time from a refusal until the model answers again. */
interface Stretch {
  readonly startedAt: number;
  pauses: number;
}

/**
 * A model's rate limit, which all its calls wait out together. A refusal pauses them all; after the pause they go one
 * by one, oldest first, so that a limit which still holds is met by a single call.
 */
export class RateLimit {
  readonly #note: (text: string) => void;
  readonly #waiting = new Set<Waiter>();
  #places = 0;
  #pause: { readonly until: number; readonly ms: number; readonly refusal: ModelError } | null = null;
  #spacingMs = 0;
  #stretch: Stretch | null = null;
  #notedAt = Number.NEGATIVE_INFINITY;
  #timer: NodeJS.Timeout | undefined;

  constructor(note: (text: string) => void) {
    this.#note = note;
  }

  get isPaused(): boolean {
    return this.#pause !== null && Date.now() < this.#pause.until;
  }

  takePlace(): QueuePosition {
    return { number: ++this.#places, refusals: 0 };
  }

  /** Resolves when the call may be sent. Throws the provider's refusal as soon as that would be after `latest`. */
  async turn(place: QueuePosition, latest: number, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    if (!this.isPaused && this.#waiting.size === 0) return;
    await new Promise<void>((resolve, reject) => {
      const abort = (): void => waiter.end(signal.reason);
      const waiter: Waiter = {
        place,
        latest,
        end: (reason) => {
          signal.removeEventListener('abort', abort);
          this.#waiting.delete(waiter);
          // A timer with nobody waiting would keep the process alive.
          if (this.#waiting.size === 0) clearTimeout(this.#timer);
          if (reason === undefined) resolve();
          else reject(reason);
        },
      };
      signal.addEventListener('abort', abort);
      this.#waiting.add(waiter);
      this.#waitOutPause();
    });
  }

  refused(place: QueuePosition, refusal: ModelError): void {
    if (++place.refusals % REFUSALS_IN_ONE_PLACE === 0) place.number = ++this.#places;
    this.#stretch ??= { startedAt: Date.now(), pauses: 0 };
    const { retry } = refusal.details;
    const named = typeof retry === 'number' ? retry : null;
    // The calls that were in flight together are refused together, which counts as one refusal.
    const ms = this.isPaused ? (named ?? 0) : pauseMs(named, ++this.#stretch.pauses);
    const until = Date.now() + ms;
    if (this.#pause && until <= this.#pause.until) return;
    this.#pause = { until, ms, refusal };
    this.#waitOutPause();
  }

  answered(): void {
    this.#stretch = null;
    if (!this.isPaused) this.#letOneGo();
  }

  #waitOutPause(): void {
    if (!this.#pause) return;
    const { until, ms, refusal } = this.#pause;
    for (const waiter of this.#waiting) if (waiter.latest <= until) waiter.end(refusal);
    if (this.#waiting.size === 0) return;
    const now = Date.now();
    this.#spacingMs = Math.min(ms, MAX_SPACING_MS);
    this.#letOneGoAfter(until - now);
    const isLong = until - (this.#stretch?.startedAt ?? now) >= MIN_ANNOUNCED_WAIT_MS;
    if (!isLong || now - this.#notedAt < NOTE_INTERVAL_MS) return;
    this.#notedAt = now;
    this.#note(`Trying again in ${Math.max(1, Math.round((until - now) / 1000))} s: ${refusal.message}`);
  }

  #letOneGo(): void {
    this.#pause = null;
    const [first] = [...this.#waiting].sort((a, b) => a.place.number - b.place.number);
    first?.end();
    if (this.#waiting.size > 0) this.#letOneGoAfter(this.#spacingMs);
  }

  #letOneGoAfter(ms: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#letOneGo(), Math.min(Math.max(ms, 0), MAX_TIMER_MS));
  }
}

/** The length of a stretch's pause (counted from 1), given the wait that the server named. */
function pauseMs(named: number | null, count: number): number {
  const { firstMs, maxMs } = named === null ? OWN_PAUSE : LEAST_PAUSE;
  return Math.max(named ?? 0, Math.min(backOffMs(count, firstMs), maxMs));
}
