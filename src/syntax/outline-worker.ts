// The entry point of an `OutlineThread`.
import { setImmediate } from 'node:timers/promises';
import { parentPort } from 'node:worker_threads';
import { outlineOf } from './outline.ts';
import type { OutlineReply, OutlineRequest } from './outline-thread.ts';

/** An idle thread ends, so that its memory is free while the model thinks, and the exit need not wait for it. */
const MAX_IDLE_MS = 1000;

const queue: OutlineRequest[] = [];
const started = new Set<string>();
let isWorking = false;
let ending: NodeJS.Timeout | undefined;

parentPort?.on('message', (request: OutlineRequest) => {
  if (request.isUrgent) queue.unshift(request);
  else queue.push(request);
  if (!isWorking) void work();
});

async function work(): Promise<void> {
  isWorking = true;
  clearTimeout(ending);
  for (let next = queue.shift(); next; next = queue.shift()) {
    const { key, path, text } = next;
    if (started.has(key)) continue;
    started.add(key);
    parentPort?.postMessage({ key, outline: await outlineOf(path, text) } satisfies OutlineReply);
    // An urgent request can only arrive between turns.
    await setImmediate();
  }
  isWorking = false;
  ending = setTimeout(() => parentPort?.close(), MAX_IDLE_MS);
}
