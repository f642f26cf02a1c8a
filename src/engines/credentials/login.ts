import { resolve } from 'node:path';
import type { Settings } from '../../config/settings.ts';
import { UsageError } from '../../core/errors.ts';
import { packageFile } from '../../core/package-files.ts';
import { parseJson } from '../../core/text.ts';
import { childEnvironment, runProcess } from '../../process/run-process.ts';
import type { Run } from '../../run/run.ts';
import { ModelError } from '../engine.ts';
import { givenValue } from '../engine-config.ts';
import { CLOUD_NAMES, type Cloud, type Grant, type SignInRequest, SignInResult } from './protocol.ts';

/** The variables that each cloud's library reads. `AZURE_DEVOPS_TOKEN` is a forge's. */
const CLOUD_VARIABLES: Readonly<Record<Cloud, RegExp>> = {
  aws: /^AWS_/,
  azure: /^(AZURE_(?!DEVOPS_)|AZD_|IDENTITY_|MSI_|IMDS_ENDPOINT$|DEFAULT_IDENTITY_CLIENT_ID$)/,
  // Google's federation may start from an identity in AWS.
  google: /^(GOOGLE_|GCE_METADATA_|METADATA_SERVER_DETECTION$|K_SERVICE$|CLOUD_RUN_JOB$|AWS_)/,
};
/** Programs that keep a login in the desktop's keyring need these. */
const DESKTOP_VARIABLES = /^(XDG_\w+|DBUS_SESSION_BUS_ADDRESS)$/;
const PATH_VARIABLES = /^(AWS|AZURE)_\w*(_FILE|_PATH|_DIR|_DIRECTORY)$/;

/** A token is renewed this long before it ends, or when half of a shorter life is over. */
const RENEWAL_MARGIN_MS = 5 * 60_000;
/** A sign-in that failed answers for this long, so that a hundred questions do not each repeat it. */
const FAILURE_MEMORY_MS = 30_000;
/** The process has a shorter limit of its own, after which it says what it was waiting for. */
const KILL_AFTER_MS = 60_000;

type Target = Pick<SignInRequest, 'cloud' | 'scope' | 'project'>;

/** A login keeps a model supplied with a cloud's short-lived credentials, for one run. */
export interface Login {
  /** Gives credentials that are good now. Throws a `ModelError` if there are none. */
  current(): Promise<Grant>;
  /** Drops credentials that a server took for expired. */
  forget(grant: Grant): void;
  /** Hides every secret that was fetched, also where the text breaks off inside one. */
  redact(text: string): string;
}

/** Signs in. Throws a `UsageError` for a fault of the set-up, and leaves an outage to the calls, which may fall back. */
export async function openLogin(target: Target, settings: Settings, run: Run): Promise<Login> {
  const secrets = new Set<string>();
  let grant: Grant | null = null;
  let failure: { readonly failure: string; readonly isOutage: boolean } | null = null;
  let renewAt = 0;
  let renewal: Promise<void> | null = null;

  async function renew(): Promise<void> {
    const result = await signIn(target, settings, run);
    if ('failure' in result) {
      failure = result;
      renewAt = Date.now() + FAILURE_MEMORY_MS;
      return;
    }
    ({ grant } = result);
    failure = null;
    const life = (grant.expiresAt ?? Number.POSITIVE_INFINITY) - Date.now();
    renewAt = Date.now() + Math.max(life - RENEWAL_MARGIN_MS, life / 2);
    for (const secret of [grant.secret, grant.sessionToken]) if (secret) secrets.add(secret);
  }

  async function current(): Promise<Grant> {
    if (Date.now() >= renewAt) {
      renewal ??= renew().finally(() => {
        renewal = null;
      });
      await renewal;
    }
    // A token that could not be renewed serves for the rest of its life.
    if (grant && (!failure || Date.now() < (grant.expiresAt ?? Number.POSITIVE_INFINITY))) return grant;
    const message = `could not sign in to ${CLOUD_NAMES[target.cloud]}: ${redact(failure?.failure ?? '')}`;
    throw failure?.isOutage
      ? new ModelError('unavailable', message)
      : new ModelError('rejected', message, { lasting: true });
  }

  function forget(stale: Grant): void {
    if (grant !== stale) return;
    grant = null;
    renewAt = 0;
  }

  function redact(text: string): string {
    return [...secrets].reduce(withoutSecret, text);
  }

  await current().catch((error: unknown) => {
    if (!(error instanceof ModelError)) throw error;
    if (error.details.lasting) throw new UsageError(run.masker.mask(error.message.replace(/^c/, 'C')));
  });
  return { current, forget, redact };
}

/** For a check at the start that needs the credentials: an outage of the token server is left to the calls. */
export function unlessOutage(error: unknown): void {
  if (!(error instanceof ModelError)) throw error;
}

/** Replaces the secret, and any start of it that is long enough to be recognised. */
function withoutSecret(text: string, secret: string): string {
  const start = secret.slice(0, 12);
  const [before = '', ...rests] = text.replaceAll(secret, '[token]').split(start);
  return [before, ...rests.map((rest) => rest.replace(/^[\w+/=.~%-]*/, ''))].join('[token]');
}

/** Runs the sign-in process: with no forge token, and outside the repository, whose files a program might load. */
async function signIn(target: Target, { caFile, passEnv }: Settings, run: Run): Promise<SignInResult> {
  const given = Object.keys(run.env).flatMap((name) => {
    const value = givenValue(run.env, name);
    return value === undefined ? [] : [[name, PATH_VARIABLES.test(name) ? resolve(run.cwd, value) : value] as const];
  });
  const env = Object.fromEntries(given);
  const names = Object.keys(env).filter(
    (name) => CLOUD_VARIABLES[target.cloud].test(name) || DESKTOP_VARIABLES.test(name),
  );
  const request: SignInRequest = { ...target, env, cwd: run.cwd, caFile };
  const timeLimit = AbortSignal.timeout(KILL_AFTER_MS);
  const ended = await runProcess(process.execPath, [packageFile('dist/sign-in.cjs')], {
    cwd: packageFile('dist'),
    // Inside an editor, `execPath` is the editor unless it is told to be Node.
    env: { ...childEnvironment(env, [...names, ...passEnv]), ELECTRON_RUN_AS_NODE: '1' },
    input: JSON.stringify(request),
    signal: AbortSignal.any([run.signal, timeLimit]),
  }).catch((error: unknown) => {
    if (run.signal.aborted || !timeLimit.aborted) throw error;
    return null;
  });
  // Nothing else that it printed is shown: a library's log may hold a token.
  const answer = SignInResult.safeParse(parseJson(ended?.stdout.toString().split('\n').at(-1) ?? '')).data;
  const ending = `The process that signs in ended without an answer (exit code ${ended?.exitCode ?? 'none'}).`;
  return answer ?? { failure: `${ending} Try again, or use a key.`, isOutage: true };
}
