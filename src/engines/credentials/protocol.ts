// What a run and its sign-in process say to each other, as JSON on stdin and stdout.
import * as z from 'zod';

export const CLOUD_NAMES = { aws: 'AWS', azure: 'Azure', google: 'Google Cloud' } as const;
export type Cloud = keyof typeof CLOUD_NAMES;

export const SignInRequest = z.object({
  cloud: z.enum(['aws', 'azure', 'google']),
  /** What an Azure token is for. */
  scope: z.string().optional(),
  /** The Google project, where the variables name one. */
  project: z.string().optional(),
  /** These three are the run's. The libraries see fewer variables, in another folder. */
  env: z.record(z.string(), z.string()),
  cwd: z.string(),
  caFile: z.string().nullable(),
});
export type SignInRequest = z.infer<typeof SignInRequest>;

/** The HTTP client would quote a value that no header can carry. */
const headerValue = z.string().regex(/^[\x21-\x7e]+$/);

/** A grant is what one sign-in gives. */
export const Grant = z.object({
  /** A bearer token, or AWS's secret key. */
  secret: headerValue,
  /** Milliseconds since 1970; null for keys that last. */
  expiresAt: z.number().nullable(),
  accessKeyId: headerValue.optional(),
  sessionToken: headerValue.optional(),
  region: z.string().optional(),
  project: z.string().optional(),
  /** The project that Google bills a person's calls to. */
  quotaProject: headerValue.optional(),
});
export type Grant = z.infer<typeof Grant>;

export const SignInResult = z.union([
  z.object({ grant: Grant }),
  /** The failure is its cause and then its fix. An outage may pass by itself. */
  z.object({ failure: z.string(), isOutage: z.boolean() }),
]);
export type SignInResult = z.infer<typeof SignInResult>;

/** A failure to sign in that may pass by itself. */
export class Outage extends Error {}

/** A library's words as one short sentence, which leaves room for the fix. */
export function asSentence(words: string): string {
  const line = words.replace(/\s+/g, ' ').replace(/^(\w*Error: )+|[.\s]+$/gi, '');
  return line.length > 240 ? `${line.slice(0, 240)}….` : `${line}.`;
}
