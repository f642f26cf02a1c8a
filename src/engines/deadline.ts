import { setMaxListeners } from 'node:events';
import { ModelError } from './engine.ts';

/** A longer delay overflows a timer, which then fires at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** The time that a run's model calls share. */
export class Deadline {
  /** Aborts with a `ModelError` when time is up, or with the run's own reason. */
  readonly signal: AbortSignal;
  readonly #endsAt: number;
  readonly #closed = new AbortController();
  readonly #timers: NodeJS.Timeout[] = [];

  constructor(seconds: number, runSignal: AbortSignal, share = 1) {
    this.#endsAt = Date.now() + seconds * share * 1000;
    const reason = new ModelError('deadline', `The time limit of ${seconds} s ran out. Raise --timeout.`);
    this.signal = AbortSignal.any([runSignal, this.#closed.signal, this.#after(this.remainingMs(), reason)]);
    // Every waiting question listens. Zero also means no limit, but then `fetch` throws on Node 20.
    setMaxListeners(Number.POSITIVE_INFINITY, this.signal);
  }

  remainingMs(): number {
    return this.#endsAt - Date.now();
  }

  /** Aborts when half of the remaining time has gone, which leaves a fallback the other half if a model hangs. */
  halfway(model: string): AbortSignal {
    const ms = this.remainingMs() / 2;
    const reason = new ModelError('unavailable', `${model} gave no answer in ${Math.ceil(ms / 1000)} s.`, {
      lasting: true,
    });
    return AbortSignal.any([this.signal, this.#after(ms, reason)]);
  }

  /** Also ends the calls that are still in flight. */
  close(): void {
    for (const timer of this.#timers) clearTimeout(timer);
    this.#closed.abort();
  }

  #after(ms: number, reason: ModelError): AbortSignal {
    const controller = new AbortController();
    this.#timers.push(setTimeout(() => controller.abort(reason), Math.min(ms, MAX_TIMER_MS)).unref());
    return controller.signal;
  }
}
