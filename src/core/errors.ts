/** Wrong usage or configuration (exit code 2). The message is one line: the cause, then the fix. */
export class UsageError extends Error {
  override readonly name = 'UsageError';
}

/** A failure of git, a forge or a model (exit code 3). The message is one line that names which. */
export class ServiceError extends Error {
  override readonly name: string = 'ServiceError';
}

export function errorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
