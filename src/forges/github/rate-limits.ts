import { setTimeout as sleep } from 'node:timers/promises';
import { retryAfterMs } from '../../http/api-client.ts';

const SECONDARY_LIMIT_MS = 60_000;
const WRITE_GAP_MS = 1000;

/** Both limits answer 403 or 429, and a 403 may as well mean a missing permission. */
export function throttledMs(response: Response, body: string): number | null {
  if (response.status !== 403 && response.status !== 429) return null;
  const isLimit = response.status === 429 || mentionsRateLimit(body);
  return retryAfterMs(response.headers) ?? (isLimit ? limitWaitMs(response.headers) : null);
}

export function mentionsRateLimit(body: string): boolean {
  return /rate limit|abuse detection/i.test(body);
}

/** In the order that GitHub documents: `retry-after`, the reset time if nothing remains, else a minute. */
export function limitWaitMs(headers: Headers): number {
  const now = Date.parse(headers.get('date') ?? '') || Date.now();
  const untilReset = Math.max(0, Number(headers.get('x-ratelimit-reset')) * 1000 - now);
  return retryAfterMs(headers) ?? (headers.get('x-ratelimit-remaining') === '0' ? untilReset : SECONDARY_LIMIT_MS);
}

/** GitHub asks for a second between writes. The returned function resolves when the next may start. */
export function createWritePacer(): () => Promise<void> {
  let nextTurn = 0;
  return async () => {
    const wait = nextTurn - Date.now();
    nextTurn = Math.max(nextTurn, Date.now()) + WRITE_GAP_MS;
    if (wait > 0) await sleep(wait);
  };
}
