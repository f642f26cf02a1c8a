import { isClaude, type ModelSpec } from './model-spec.ts';

/** From version 4.7, Claude takes about 2.5 characters a token, where our estimate takes 3.3. */
const NEWER_CLAUDE_SCALE = 3.3 / 2.5;
const OLDER_CLAUDE = /claude-(\w+-)?(3|4(?![-.][7-9]\b))\b/i;
/** In a shorter prompt, what a provider adds to every call outweighs the text. */
const MIN_SAMPLE_TOKENS = 500;
/** The first guess counts as a prompt of this size. */
const GUESS_WEIGHT_TOKENS = 2000;
/** A count further off is no tokenizer's: a server left out what it had cached, or a CLI asked several times. */
const BOUNDS = { least: 0.75, most: 2.5 };

/** How many of a model's tokens one of our estimated tokens is, learnt from the usage that its provider reports. */
export class TokenScale {
  /** The scale before any call. Prompts are sized by this alone, so that the same change gives the same prompts. */
  readonly guess: number;
  #estimated = GUESS_WEIGHT_TOKENS;
  #counted: number;

  constructor(spec: ModelSpec) {
    this.guess = isClaude(spec) && !OLDER_CLAUDE.test(spec.id) ? NEWER_CLAUDE_SCALE : 1;
    this.#counted = GUESS_WEIGHT_TOKENS * this.guess;
  }

  of(estimate: number): number {
    return Math.ceil(estimate * (this.#counted / this.#estimated));
  }

  learn(estimate: number, counted: number): void {
    if (estimate < MIN_SAMPLE_TOKENS) return;
    this.#estimated += estimate;
    this.#counted += Math.min(Math.max(counted, estimate * BOUNDS.least), estimate * BOUNDS.most);
  }
}
