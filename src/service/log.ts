import { type DestinationStream, pino } from 'pino';
import type { ProgressEvent } from '../core/run-scope.ts';
import { networkCause } from '../http/api-client.ts';
import type { Masker } from '../secrets/masker.ts';

type LogLevel = 'debug' | 'info' | 'warn' | 'error';

type Fields = Readonly<Record<string, unknown>>;

/** The service's log. Messages are fixed texts, so that they can be grouped; what varies goes in flat fields. */
export interface Log extends Record<LogLevel, (message: string, fields?: Fields) => void> {
  with(fields: Fields): Log;
}

/** Writes one JSON object a line. Values are masked before they are serialised, which keeps each line valid. */
export function createLog(level: LogLevel, masker: Masker, destination: DestinationStream): Log {
  const logger = pino(
    { level, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (label) => ({ level: label }) } },
    destination,
  );
  const masked = (value: unknown): unknown =>
    typeof value === 'string' || value instanceof Error ? masker.mask(networkCause(value)) : value;

  function withFields(shared: Fields): Log {
    const at =
      (name: LogLevel) =>
      (message: string, fields: Fields = {}): void => {
        if (!logger.isLevelEnabled(name)) return;
        const entries = Object.entries({ ...shared, ...fields }).map(([key, value]) => [key, masked(value)]);
        logger[name](Object.fromEntries(entries), message);
      };
    const more = (fields: Fields): Log => withFields({ ...shared, ...fields });
    return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error'), with: more };
  }
  return withFields({});
}

export function logProgress(log: Log): (event: ProgressEvent) => void {
  return ({ kind, text }) => {
    if (kind === 'warning') log.warn('Warning', { text });
    else if (kind === 'note') log.info('Note', { text });
    else log.debug('Step', { text });
  };
}
