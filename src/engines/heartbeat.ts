import { sumBy } from '../core/collections.ts';
import type { RunScope } from '../core/run-scope.ts';
import { tokensInBytes } from '../core/text.ts';
import type { CallActivity } from './activity.ts';

const LONG_CALL_MS = 20_000;
const NOTE_INTERVAL_MS = 60_000;
const CHECK_INTERVAL_MS = 1000;

/** A note about calls in flight. A log prints its text, and a terminal shows `current` in its live line instead. */
export interface WaitingNote {
  readonly kind: 'note';
  readonly text: string;
  /** The same note as of now, or null when no call is long. */
  current(): string | null;
}

interface Watched {
  readonly name: string;
  readonly inFlight: ReadonlySet<CallActivity>;
}

/** Says once a minute how the long calls stand, however many there are. Returns the function that stops it. */
export function startHeartbeat(models: readonly Watched[], progress: RunScope['progress']): () => void {
  const current = (): string | null => models.flatMap((model) => describe(model) ?? []).join('; ') || null;
  let notedAt = Number.NEGATIVE_INFINITY;
  const timer = setInterval(() => {
    const text = Date.now() - notedAt >= NOTE_INTERVAL_MS ? current() : null;
    if (text === null) return;
    notedAt = Date.now();
    const note: WaitingNote = { kind: 'note', text, current };
    progress(note);
  }, CHECK_INTERVAL_MS).unref();
  return () => clearInterval(timer);
}

function describe({ name, inFlight }: Watched): string | null {
  const calls = [...inFlight];
  const [oldest] = calls;
  if (!oldest || Date.now() - oldest.sentAt < LONG_CALL_MS) return null;
  const secondsSince = (time: number): number => Math.floor((Date.now() - time) / 1000);
  const waited = `${secondsSince(oldest.sentAt)} s${calls.length > 1 ? ` (${calls.length} calls)` : ''}`;
  const tokens = tokensInBytes(sumBy(calls, ({ outputBytes }) => outputBytes));
  const heardAt = Math.max(...calls.map((call) => call.heardAt ?? 0));
  const signs = [
    ...(tokens > 0 ? [`about ${tokens.toLocaleString('en')} tokens so far`] : []),
    ...(heardAt > 0 ? [`last heard ${secondsSince(heardAt)} s ago`] : []),
  ];
  return `Waiting for ${name} for ${waited}${signs.length > 0 ? `: ${signs.join(', ')}` : ''}`;
}
