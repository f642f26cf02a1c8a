import type { Environment, ProgressEvent } from '../core/run-scope.ts';
import type { WaitingNote } from '../engines/heartbeat.ts';
import { terminalSafe } from '../report/terminal-text.ts';

export interface Progress {
  report(event: ProgressEvent): void;
  /** Clears the live line, so that something else can be printed. A later step starts it again. */
  stop(): void;
}

export interface ProgressStream {
  readonly isTTY?: boolean;
  write(text: string): unknown;
}

type Activity = Extract<ProgressEvent, { kind: 'step' | 'download' }>;
type Clean = (text: string) => string;

const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 80;
/** The least time between two lines about the same step in a log. */
const PLAIN_INTERVAL_MS = 10_000;
const CLEAR_LINE = '\r\x1b[2K';
/** Turns wrapping off: the terminal then cuts a long line itself, so one erase always removes it. */
const WRAP_OFF = '\x1b[?7l';
const WRAP_ON = '\x1b[?7h';

export function createProgress(stream: ProgressStream, env: Environment, mask: (text: string) => string): Progress {
  const clean: Clean = (text) => terminalSafe(mask(text));
  const isLive = stream.isTTY && env.TERM !== 'dumb' && !env.CI;
  return isLive ? liveProgress(stream, clean, !env.NO_COLOR) : plainProgress(stream, clean);
}

function liveProgress(stream: ProgressStream, clean: Clean, colour: boolean): Progress {
  const paint = (code: number, text: string): string => (colour ? `\x1b[${code}m${text}\x1b[0m` : text);
  let live: { text: string; startedAt: number; timer: NodeJS.Timeout } | null = null;
  let waiting: WaitingNote | null = null;

  function draw(): void {
    if (!live) return;
    const elapsed = Date.now() - live.startedAt;
    const spinner = paint(36, FRAMES.charAt(Math.floor(elapsed / FRAME_MS) % FRAMES.length));
    const clock = elapsed >= 2000 ? ` ${paint(2, duration(elapsed))}` : '';
    const calls = waiting?.current();
    const detail = calls ? ` ${paint(2, `· ${clean(calls)}`)}` : '';
    stream.write(`${CLEAR_LINE}${WRAP_OFF}${spinner} ${live.text}${clock}${detail}${WRAP_ON}`);
  }

  return {
    report(event): void {
      if (event.kind === 'step' || event.kind === 'download') {
        const text = clean(describe(event)).replace(/\s+/g, ' ');
        if (live) {
          live.text = text;
          return;
        }
        live = { text, startedAt: Date.now(), timer: setInterval(draw, FRAME_MS).unref() };
      } else if (live && isWaitingNote(event)) {
        waiting = event;
      } else {
        const text = clean(event.text);
        stream.write(
          `${live ? CLEAR_LINE : ''}${event.kind === 'warning' ? `${paint(33, 'Warning:')} ${text}` : paint(2, text)}\n`,
        );
      }
      draw();
    },
    stop(): void {
      if (!live) return;
      clearInterval(live.timer);
      live = null;
      stream.write(CLEAR_LINE);
    },
  };
}

function plainProgress(stream: ProgressStream, clean: Clean): Progress {
  let last = { text: '', at: 0 };
  return {
    report(event): void {
      if (event.kind === 'step' || event.kind === 'download') {
        if (event.text === last.text && Date.now() - last.at < PLAIN_INTERVAL_MS) return;
        last = { text: event.text, at: Date.now() };
        stream.write(`${clean(describe(event))}\n`);
      } else {
        stream.write(`${event.kind === 'warning' ? 'Warning: ' : ''}${clean(event.text)}\n`);
      }
    },
    stop(): void {},
  };
}

function isWaitingNote(event: ProgressEvent): event is WaitingNote {
  return 'current' in event;
}

function describe(activity: Activity): string {
  if (activity.kind === 'download') {
    const total = activity.totalBytes > 0 ? ` of ${megabytes(activity.totalBytes)}` : '';
    return `${activity.text} (${megabytes(activity.bytes)}${total} MB)`;
  }
  const { text, done = 0, total = 0 } = activity;
  return total > 1 ? `${text} (${done}/${total})` : text;
}

function megabytes(bytes: number): string {
  return Math.round(bytes / 1e6).toLocaleString('en');
}

function duration(milliseconds: number): string {
  const seconds = Math.floor(milliseconds / 1000);
  return seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}
