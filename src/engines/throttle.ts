import pLimit from 'p-limit';
import { MIN_LOWERED_OUTPUT_TOKENS } from './engine.ts';

/** Three halvings take the usual four calls to one, and the largest default output to about the least. */
const MIN_STEPS = 3;
const ANSWERS_TO_STEP_UP = 3;
/** A lowered limit leaves room for this many times the longest answer so far. */
const ANSWER_HEADROOM = 2;
/** An answer that a lowered limit cut off is paid for, so the next limit should not fall short again. */
const GROWTH_AFTER_CUT_OFF = 4;

/**
 * How hard one model is pressed. Azure and Bedrock count a call's whole output limit against the quota when it arrives,
 * so each rate limit halves both that limit and the calls at once. Answers win them back, a step at a time.
 */
export class Throttle {
  readonly #slots = pLimit(Number.POSITIVE_INFINITY);
  readonly #concurrency: number;
  #stepsDown = 0;
  #answersInARow = 0;
  #changes = 0;
  #leastOutput = MIN_LOWERED_OUTPUT_TOKENS;

  constructor(concurrency: number) {
    this.#concurrency = concurrency;
  }

  run<T>(call: () => Promise<T>): Promise<T> {
    return this.#slots(call);
  }

  /** The output limit for a call that is about to be sent, and the function to tell of its answer. */
  admit(wanted: number): { readonly outputLimit: number; answered(outputTokens: number): void } {
    const changes = this.#changes;
    return {
      outputLimit: Math.min(wanted, Math.max(this.#leastOutput, Math.floor(wanted / 2 ** this.#stepsDown))),
      answered: (outputTokens) => {
        this.#leastOutput = Math.max(this.#leastOutput, outputTokens * ANSWER_HEADROOM);
        // A call that was sent before the last step says nothing about it.
        if (this.#stepsDown === 0 || changes !== this.#changes) return;
        if (++this.#answersInARow >= ANSWERS_TO_STEP_UP) this.#stepTo(this.#stepsDown - 1);
      },
    };
  }

  refused(): void {
    this.#stepTo(Math.min(this.#stepsDown + 1, Math.max(MIN_STEPS, Math.floor(Math.log2(this.#concurrency)))));
  }

  cutOffAt(tokens: number): void {
    this.#leastOutput = Math.max(this.#leastOutput, tokens * GROWTH_AFTER_CUT_OFF);
  }

  #stepTo(steps: number): void {
    this.#stepsDown = steps;
    this.#answersInARow = 0;
    this.#changes++;
    // Unthrottled, the run's own limit holds, which serves the questions to all models in one order.
    this.#slots.concurrency = steps === 0 ? Number.POSITIVE_INFINITY : Math.max(1, this.#concurrency >> steps);
  }
}
