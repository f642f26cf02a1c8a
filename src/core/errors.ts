import type { Reason } from './reason.ts';

/** Wrong usage or configuration (exit code 2). The message is one line: the cause, then the fix. */
export class UsageError extends Error {
  override readonly name = 'UsageError';
}

/** A failure of git, a forge or a model (exit code 3). The message is one line that names which. */
export class ServiceError extends Error {
  override readonly name: string = 'ServiceError';
  /** The message as a code, where one says more than that a service failed. */
  readonly reason: Reason | undefined;

  constructor(message: string, reason?: Reason) {
    super(message);
    this.reason = reason;
  }
}

/** An error as the reason of a run's outcome. Its detail is not masked. */
export function reasonOf(error: ServiceError | UsageError): Reason {
  if (error instanceof ServiceError) return error.reason ?? { code: 'service-failed', detail: error.message };
  return { code: 'usage-error', detail: error.message };
}

export function errorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
