import { backOffMs } from '../http/api-client.ts';
import type { ModelError } from './engine.ts';

const BACK_OFF = { outage: { attempts: 4, firstMs: 500 }, 'rate-limit': { attempts: 5, firstMs: 4000 } };
const ATTEMPTS_WHEN_TOLD_TO_WAIT = 8;
/** Fewer may be the fault of those prompts rather than of the model. */
const FAILED_QUESTIONS_UNTIL_DOWN = 3;
const DOWN_MS = 60_000;

/** How long to wait before trying again after this attempt (from 1) failed; null to give up. */
export function retryDelayMs({ details: { retry } }: ModelError, attempt: number): number | null {
  if (retry === undefined) return null;
  if (typeof retry === 'number') return attempt < ATTEMPTS_WHEN_TOLD_TO_WAIT ? retry : null;
  const { attempts, firstMs } = BACK_OFF[retry];
  return attempt < attempts ? backOffMs(attempt, firstMs) : null;
}

/** What a run has learnt about a model, so that a hundred questions do not each discover that it is down. */
export class ModelHealth {
  #failing = false;
  #failedInARow = 0;
  #down: { readonly error: ModelError; readonly until: number } | null = null;

  /** Whether the last that was heard of it is an outage or a refusal. */
  get failing(): boolean {
    return this.#failing;
  }

  throwIfDown(): void {
    if (this.#down && Date.now() < this.#down.until) throw this.#down.error;
  }

  answered(): void {
    this.#failing = false;
    this.#failedInARow = 0;
  }

  gaveUp(error: ModelError): void {
    if (error === this.#down?.error) return;
    if (error.failure === 'unavailable' || error.failure === 'rejected') this.#failing = true;
    const { lasting, retry } = error.details;
    if (lasting) this.#down = { error, until: Number.POSITIVE_INFINITY };
    else if (typeof retry === 'number' && retry > 0) this.#down = { error, until: Date.now() + retry };
    else if (retry !== undefined && ++this.#failedInARow >= FAILED_QUESTIONS_UNTIL_DOWN) {
      this.#down = { error, until: Date.now() + DOWN_MS };
    }
  }
}
