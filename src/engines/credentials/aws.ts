import { defaultProvider } from '@aws-sdk/credential-provider-node';
import { parseKnownFiles } from '@smithy/core/config';
import { FetchHttpHandler } from '@smithy/fetch-http-handler';
import { errorMessage } from '../../core/errors.ts';
import type { Environment } from '../../core/run-scope.ts';
import { givenValue } from '../engine-config.ts';
import { asSentence, type Grant, Outage, type SignInRequest } from './protocol.ts';

/** Outside AWS the metadata address may swallow requests, so this much is waited twice for nothing. */
const METADATA_TIMEOUT_MS = 2000;
const NONE_FOUND = /from any providers/;
const SSO_ENDED = /aws sso login|Session token not found/;
const CONTAINER_DOWN = /responded with status: (429|5)|ECONN|UNREACH|Timeout|socket hang up/;
const PROGRAM_FAILED = /Command failed|credential_process returned/;

/** The fix for each failure, by the library's words; the first match counts. */
const FIXES: ReadonlyArray<readonly [RegExp, string]> = [
  [/aws login|reauthenticate/i, 'Run "aws login" with this profile.'],
  [/multi-factor/, 'Run: eval "$(aws configure export-credentials --format env)"'],
  [/ENOENT/, 'Write the identity token to the file that AWS_WEB_IDENTITY_TOKEN_FILE or the profile names.'],
  [/^ExpiredToken/, 'Renew the identity token or the keys that the role is assumed with.'],
  [/^InvalidIdentityToken|^IDP/, "Add the token's issuer and audience to IAM as an OpenID Connect provider."],
  [/^AccessDenied/, "Check the role's ARN, and that its trust policy allows this identity."],
  [/^InvalidClientTokenId|^SignatureDoesNotMatch/, "Check the keys of the profile's source_profile."],
  [/No access/, "Check the profile's sso_account_id and sso_role_name."],
];
const ANY_FIX = 'Check the credentials with "aws sts get-caller-identity".';

/** Asks the AWS SDK's default chain: profiles, web identity, and the role of a container or an instance. */
export async function signIn({ env }: SignInRequest): Promise<Grant> {
  const named = givenValue(env, 'AWS_PROFILE');
  const profile = (await parseKnownFiles({}))[named ?? 'default'];
  // The chain would go on to the machine's own role.
  if (named && !profile) {
    throw new Error(`AWS_PROFILE names "${named}", which is not in ~/.aws/config. Run "aws configure list-profiles".`);
  }
  const region = givenValue(env, 'AWS_REGION') ?? givenValue(env, 'AWS_DEFAULT_REGION') ?? profile?.region;
  if (!region) throw new Error('No region is named. Set AWS_REGION or AWS_DEFAULT_REGION, or "region" in the profile.');

  // The chain passes over a source that fails, and keeps only the last error. Its logger hears them all.
  const passedOver: string[] = [];
  const hear = (words: unknown): void => void passedOver.push(String(words));
  const logger = { debug: hear, info: (): void => {}, warn: hear, error: (): void => {} };
  const requestHandler = new FetchHttpHandler();
  const chain = defaultProvider({
    logger,
    timeout: METADATA_TIMEOUT_MS,
    // A region in the first would replace that of an SSO session. A profile's web identity is given only the second.
    clientConfig: { requestHandler },
    parentClientConfig: { requestHandler, region },
  });
  const credentials = await chain().catch((error: unknown) => {
    if (!NONE_FOUND.test(errorMessage(error))) throw new Error(explained(error));
    return null;
  });
  // The machine's own role must not stand in for a program that failed. Its command may hold a secret, so is not quoted.
  if (passedOver.some((words) => PROGRAM_FAILED.test(words))) {
    throw new Error("The profile's credential_process failed. Run it by hand, and name its variables with --pass-env.");
  }
  if (!credentials) throw whyNone(env, passedOver);
  const { accessKeyId, secretAccessKey: secret, sessionToken, expiration } = credentials;
  const expiresAt = expiration?.getTime() ?? null;
  return { accessKeyId, secret, sessionToken: sessionToken || undefined, expiresAt, region };
}

function explained(error: unknown): string {
  const message = errorMessage(error);
  if (SSO_ENDED.test(message)) return 'The SSO login is missing or has expired. Run "aws sso login" with this profile.';
  const words = error instanceof Error && !/Error$/.test(error.name) ? `${error.name}: ${message}` : message;
  return `${asSentence(words)} ${FIXES.find(([pattern]) => pattern.test(words))?.[1] ?? ANY_FIX}`;
}

function whyNone(env: Environment, passedOver: readonly string[]): Error {
  if (['FULL', 'RELATIVE'].some((kind) => givenValue(env, `AWS_CONTAINER_CREDENTIALS_${kind}_URI`))) {
    return passedOver.some((words) => CONTAINER_DOWN.test(words))
      ? new Outage("The container's credential service does not answer. Try again later, or check its agent.")
      : new Error("The container's credentials could not be read. Check the role of the task or the pod.");
  }
  if (givenValue(env, 'AWS_ROLE_ARN') || givenValue(env, 'AWS_WEB_IDENTITY_TOKEN_FILE')) {
    return new Error('Half of a web identity is set. Set both AWS_ROLE_ARN and AWS_WEB_IDENTITY_TOKEN_FILE.');
  }
  return new Error(
    'No credentials were found. Set AWS_BEARER_TOKEN_BEDROCK, AWS_ACCESS_KEY_ID or AWS_PROFILE, or give the job or machine a role.',
  );
}
