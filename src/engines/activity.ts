import { brokenStream } from './classify-response.ts';
import type { TokenCounts } from './engine.ts';

/** A provider's client hands its `fetch` nothing of a call but the signal, so the signal leads to the rest. */
const BY_SIGNAL = new WeakMap<AbortSignal, CallActivity>();
/** A model that thinks in private, or a server that reads a long prompt, writes nothing for a good while. */
const PATIENCE_FOR_OUTPUT = 2;
const CHECK_INTERVAL_MS = 200;

/** What has been heard of one call. Its signal aborts when a stream has been silent for too long. */
export class CallActivity {
  readonly signal: AbortSignal;
  readonly sentAt = Date.now();
  /** A call that is not streamed is silent by nature, and has only the deadline. */
  isStreamed = false;
  /** The usage that the provider named before the answer's end. */
  reported: TokenCounts | null = null;
  readonly #silence = new AbortController();
  readonly #idleSeconds: number;
  readonly #siblings: Set<CallActivity>;
  #heardAt: number | null = null;
  #advancedAt = this.sentAt;
  #outputBytes = 0;

  /** `siblings` are the calls in flight to the same model. */
  constructor(signal: AbortSignal, idleSeconds: number, siblings: Set<CallActivity>) {
    this.signal = AbortSignal.any([signal, this.#silence.signal]);
    this.#idleSeconds = idleSeconds;
    this.#siblings = siblings;
    BY_SIGNAL.set(this.signal, this);
  }

  static of(signal: AbortSignal | null | undefined): CallActivity | undefined {
    return signal ? BY_SIGNAL.get(signal) : undefined;
  }

  /** When the server last sent anything. */
  get heardAt(): number | null {
    return this.#heardAt;
  }

  /** How much the model has written so far, thinking included. */
  get outputBytes(): number {
    return this.#outputBytes;
  }

  /** Watches this call, and counts it among those in flight, while `work` lasts. */
  async during<T>(work: () => Promise<T>): Promise<T> {
    const timer = setInterval(() => this.#endIfSilent(), CHECK_INTERVAL_MS).unref();
    this.#siblings.add(this);
    try {
      return await work();
    } finally {
      this.#siblings.delete(this);
      clearInterval(timer);
    }
  }

  heardBytes(): void {
    this.#heardAt = Date.now();
  }

  heardOutput(bytes: number): void {
    this.#outputBytes += bytes;
    // A server with one slot queues the other calls, which are not at fault for as long as it works.
    for (const call of this.#siblings) if (call === this || call.#outputBytes === 0) call.#advancedAt = Date.now();
  }

  #endIfSilent(): void {
    if (!this.isStreamed) return;
    const since = (time: number): number => (Date.now() - time) / 1000;
    const end = (what: string, seconds: number): void =>
      this.#silence.abort(
        brokenStream(`${what} for ${Math.ceil(seconds)} s. If the model is only slow, raise --idle-timeout.`),
      );
    const patience = this.#idleSeconds * PATIENCE_FOR_OUTPUT;
    if (this.#heardAt !== null && since(Math.max(this.#heardAt, this.#advancedAt)) >= this.#idleSeconds) {
      end('fell silent', this.#idleSeconds);
    } else if (since(this.#advancedAt) >= patience) {
      end(this.#heardAt === null ? 'sent nothing' : 'sent only keep-alives', patience);
    }
  }
}
