import { Worker } from 'node:worker_threads';
import { remember } from '../core/collections.ts';
import { packageFile } from '../core/package-files.ts';
import { sha256 } from '../core/text.ts';
import { type Outline, outlineOf } from './outline.ts';

/** A text to outline. An urgent one goes before those that nobody waits for yet. */
export interface OutlineRequest {
  readonly key: string;
  readonly path: string;
  readonly text: string;
  readonly isUrgent: boolean;
}

export interface OutlineReply {
  readonly key: string;
  readonly outline: Outline | null;
}

/** Outlines files on another core. Once the thread has ended or failed, this one does the work, with the same results. */
export class OutlineThread {
  readonly #worker = new Worker(packageFile('dist/outline-worker.cjs'), { env: {}, execArgv: [] });
  readonly #outlines = new Map<string, Outline | null>();
  readonly #waiting = new Map<string, Array<() => void>>();
  #hasEnded = false;

  constructor() {
    this.#worker.on('message', ({ key, outline }: OutlineReply) => {
      this.#outlines.set(key, outline);
      for (const wake of this.#waiting.get(key) ?? []) wake();
      this.#waiting.delete(key);
    });
    // An error ends the thread, and comes again where the work is done instead.
    this.#worker.on('error', () => {});
    this.#worker.on('exit', () => {
      this.#hasEnded = true;
      for (const wake of [...this.#waiting.values()].flat()) wake();
    });
  }

  /** Starts on a text whose outline will probably be asked for. */
  expect(path: string, text: string): void {
    this.#send({ key: sha256(path, text), path, text, isUrgent: false });
  }

  async outlineOf(path: string, text: string): Promise<Outline | null> {
    const key = sha256(path, text);
    if (!this.#outlines.has(key) && !this.#hasEnded) {
      this.#send({ key, path, text, isUrgent: true });
      await new Promise<void>((wake) => remember(this.#waiting, key, () => []).push(wake));
    }
    const outline = this.#outlines.get(key);
    return outline === undefined ? outlineOf(path, text) : outline;
  }

  async close(): Promise<void> {
    await this.#worker.terminate();
  }

  #send(request: OutlineRequest): void {
    this.#worker.postMessage(request);
  }
}
