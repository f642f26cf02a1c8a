import * as z from 'zod';
import { UsageError } from '../core/errors.ts';
import { parseJson, shorten } from '../core/text.ts';
import { HttpError } from '../http/api-client.ts';
import type { PostResult } from './forge.ts';
import type { Token } from './token.ts';

const MAX_REASON_LENGTH = 300;

export function hasStatus(error: unknown, ...statuses: number[]): error is HttpError {
  return error instanceof HttpError && error.status !== null && statuses.includes(error.status);
}

/** For `.catch`: these statuses mean `value`, and any other failure is thrown on. */
export function onStatus<T>(statuses: readonly number[], value: T): (error: unknown) => T {
  return (error) => {
    if (hasStatus(error, ...statuses)) return value;
    throw error;
  };
}

/** For `.catch`: a refusal that the operator can mend becomes a `UsageError`. `subject` is what was asked for. */
export function explainRefusal(token: Omit<Token, 'value'>, subject: string): (error: unknown) => never {
  const { variable, help } = token;
  return (error) => {
    if (hasStatus(error, 401)) throw new UsageError(`${variable} is wrong, expired or revoked (401). ${help}`);
    if (hasStatus(error, 403)) {
      throw new UsageError(`${variable} lacks a right for ${subject} (403${statedReason(error.body)}). ${help}`);
    }
    if (hasStatus(error, 404)) {
      throw new UsageError(
        `Cannot find ${subject} (404). Check the URL, and that the account of ${variable} can see the project; a forge under a sub-path needs --forge-url.`,
      );
    }
    const isPage = hasStatus(error, 200, 203) && /^\s*</.test(error.body);
    if (isPage || hasStatus(error, 301, 302, 303, 307, 308)) {
      throw new UsageError(`${error.message}. Use the forge's own address, with no sign-in page in front of its API.`);
    }
    throw error;
  };
}

const stated = z.object({ message: z.string() });
/** The two Bitbuckets each wrap it in their own way. */
const refusal = z.union([
  stated,
  z.object({ error: stated }).transform(({ error }) => error),
  z.object({ errors: z.tuple([stated], z.unknown()) }).transform(({ errors }) => errors[0]),
]);

/** Single sign-on, an address allow-list or unaccepted terms are named nowhere else, and no scope mends them. */
export function statedReason(body: string): string {
  const message = refusal.safeParse(parseJson(body)).data?.message;
  return message === undefined ? '' : `: ${shorten(message.replace(/\s+/g, ' '), MAX_REASON_LENGTH)}`;
}

/** How one write ended. */
export async function postResult(write: Promise<unknown>): Promise<PostResult> {
  try {
    await write;
    return { kind: 'posted' };
  } catch (error) {
    if (!(error instanceof HttpError)) throw error;
    return { kind: error.isUnclear ? 'unclear' : 'refused', reason: error.message };
  }
}
