import { constants } from 'node:os';
import { withoutUnsetMacros } from '../ci/variables.ts';
import { errorMessage, ServiceError, UsageError } from '../core/errors.ts';
import type { RunScope } from '../core/run-scope.ts';

export const EXIT = { ok: 0, findings: 1, usage: 2, failed: 3 } as const;

export interface CommandScope extends RunScope {
  /** Clears the progress line. Call it before printing a result or asking a question. */
  readonly pauseProgress: () => void;
}

/** Runs a command's work with progress and signals wired up, and turns its end into an exit code and one line. */
export async function runCommand(work: (scope: CommandScope) => Promise<number>): Promise<void> {
  // The exit code starts as a failure, because Node exits quietly when a promise never settles.
  process.exitCode = EXIT.failed;
  const [{ createProgress }, { terminalSafe }, { createMasker }] = await Promise.all([
    import('./progress.ts'),
    import('../report/terminal-text.ts'),
    import('../secrets/masker.ts'),
  ]);
  const env = withoutUnsetMacros(process.env);
  const { mask } = createMasker(env);
  const progress = createProgress(process.stderr, env, mask);
  const interruption = abortOnSignals();
  // A reader such as `head` that stops early is no error.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });

  try {
    const scope = { env, cwd: process.cwd(), signal: interruption.signal, progress: progress.report };
    process.exitCode = await work({ ...scope, pauseProgress: progress.stop });
  } catch (error) {
    progress.stop();
    const message = interruption.signal.aborted ? errorMessage(interruption.signal.reason) : explain(error, env);
    process.stderr.write(`secondlook: ${terminalSafe(mask(message))}\n`);
    process.exitCode = interruption.exitCode() ?? (error instanceof UsageError ? EXIT.usage : EXIT.failed);
  } finally {
    progress.stop();
  }
}

function explain(error: unknown, env: RunScope['env']): string {
  if (error instanceof UsageError || error instanceof ServiceError) return error.message;
  if (env.SECONDLOOK_DEBUG && error instanceof Error) return error.stack ?? error.message;
  return `${errorMessage(error).replace(/\.?\s*$/, '')}. Set SECONDLOOK_DEBUG=1 to see where this came from.`;
}

/** Aborts the run on the first signal, so that it can clean up, and exits at once on a second. */
function abortOnSignals(): { signal: AbortSignal; exitCode(): number | undefined } {
  const controller = new AbortController();
  let exitCode: number | undefined;
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(name, () => {
      if (exitCode !== undefined) process.exit(exitCode);
      exitCode = 128 + constants.signals[name];
      controller.abort(new Error(`Stopped by ${name}.`));
    });
  }
  return { signal: controller.signal, exitCode: () => exitCode };
}
