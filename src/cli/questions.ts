import { createInterface } from 'node:readline';
import { UsageError } from '../core/errors.ts';
import type { CommandScope } from './run-command.ts';

/** Asks a question, and returns the trimmed line that was typed. */
export type Ask = (question: string) => Promise<string>;

/** Asks on stderr. Lines are read as the terminal hands them over, so Ctrl-C remains a signal. */
export async function withQuestions<T>(scope: CommandScope, talk: (ask: Ask) => Promise<T>): Promise<T> {
  scope.pauseProgress();
  const reader = createInterface({ input: process.stdin, terminal: false, signal: scope.signal });
  const lines = reader[Symbol.asyncIterator]();
  try {
    return await talk(async (question) => {
      process.stderr.write(question);
      const line = await lines.next();
      if (!line.done) return line.value.normalize('NFKC').trim();
      process.stderr.write('\n');
      scope.signal.throwIfAborted();
      throw new NoAnswerError('The input ended before the answer. Pass --yes to take the defaults.');
    });
  } finally {
    reader.close();
  }
}

export class NoAnswerError extends UsageError {}
