import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import library, { type AuthClient, type JWTInput } from 'google-auth-library';
import * as z from 'zod';
import { errorMessage } from '../../core/errors.ts';
import type { Environment } from '../../core/run-scope.ts';
import { parseJson } from '../../core/text.ts';
import { givenValue } from '../engine-config.ts';
import { asSentence, type Grant, type SignInRequest } from './protocol.ts';

const SCOPES = ['https://www.googleapis.com/auth/cloud-platform'];
const TOKEN_URL = 'https://oauth2.googleapis.com/token';
const VARIABLE = 'GOOGLE_APPLICATION_CREDENTIALS';
const LOG_IN = 'Run "gcloud auth application-default login"';
/** Some kinds of client do not say when their token ends. */
const ASSUMED_LIFETIME_MS = 15 * 60_000;

const tokenUri = z.url().optional();
const CredentialsFile = z.looseObject({
  type: z.string(),
  project_id: z.string().optional(),
  quota_project_id: z.string().optional(),
  token_uri: tokenUri,
  service_account_impersonation_url: z.string().optional(),
  source_credentials: z.looseObject({ token_uri: tokenUri }).optional(),
});
type CredentialsFile = z.infer<typeof CredentialsFile>;

const OAuthRefusal = z.object({
  response: z.object({ data: z.object({ error: z.string(), error_description: z.string() }) }),
});

/** The fix for each failure, by the library's words; the first match counts. */
const FIXES: ReadonlyArray<readonly [RegExp, string]> = [
  [/reauth|invalid_rapt|expired or revoked/i, `${LOG_IN} again.`],
  [/getAccessToken/, 'Give this identity roles/iam.workloadIdentityUser or serviceAccountTokenCreator on the account.'],
  [/has not been used in project/, 'Run "gcloud services enable iamcredentials.googleapis.com".'],
  [/does not exist, or it is not a file|ENOENT/, 'Write the identity token to the file that credential_source names.'],
  [/ALLOW_EXECUTABLES/, 'Set GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES=1.'],
];
const FIX_BY_TYPE: Readonly<Record<string, string>> = {
  service_account: "Check that the key and its account are still enabled, and this machine's clock.",
  external_account:
    "Check the identity provider's issuer, audience and condition, and that the identity token is fresh.",
};

/** Finds the application default credentials: a named file, gcloud's login, or the account of the machine. */
export async function signIn({ env, cwd, project }: SignInRequest): Promise<Grant> {
  // A file of federated credentials may name its token by a relative path.
  process.chdir(cwd);
  const file = readCredentials(env);
  if (!file && !(await hasMetadataServer(env))) {
    throw new Error(`No credentials were found. ${LOG_IN}, or set ${VARIABLE}.`);
  }
  useTokenServer(file?.token_uri ?? file?.source_credentials?.token_uri);
  try {
    const client = clientFor(file);
    const secret = (await client.getAccessToken()).token ?? '';
    const quotaProject = givenValue(env, 'GOOGLE_CLOUD_QUOTA_PROJECT') ?? file?.quota_project_id;
    return {
      secret,
      expiresAt: client.credentials.expiry_date || Date.now() + ASSUMED_LIFETIME_MS,
      project: project ?? (file ? (file.project_id ?? quotaProject) : await library.gcpMetadata.project('project-id')),
      quotaProject,
    };
  } catch (error) {
    throw new Error(explained(error, file));
  }
}

/** The file is read here, since the library's errors quote it, and its search for a project runs `gcloud`. */
function readCredentials(env: Environment): CredentialsFile | null {
  const named = givenValue(env, VARIABLE);
  const path = named ?? gcloudLogin(env);
  if (path === null) return null;
  // Most CI systems keep a secret only as a variable.
  const isInline = path.startsWith('{');
  if (!isInline && !(existsSync(path) && statSync(path).isFile())) {
    throw new Error(`${VARIABLE} names no file. Give the path of a credentials file, or its JSON.`);
  }
  const file = CredentialsFile.safeParse(parseJson(isInline ? path : readFileSync(path, 'utf8'))).data;
  if (file) return file;
  throw new Error(
    named
      ? `${VARIABLE} gives no valid credentials file. Use a service account's JSON key or a federation's configuration.`
      : `The login that gcloud saved is damaged. ${LOG_IN} again.`,
  );
}

/** A machine that is known to be Google's is not asked first, since its server may still be starting. */
async function hasMetadataServer(env: Environment): Promise<boolean> {
  const { getGCPResidency, isAvailable } = library.gcpMetadata;
  return (!givenValue(env, 'METADATA_SERVER_DETECTION') && getGCPResidency()) || isAvailable();
}

function gcloudLogin(env: Environment): string | null {
  const settings = process.platform === 'win32' ? env.APPDATA : env.HOME && join(env.HOME, '.config');
  const folder = givenValue(env, 'CLOUDSDK_CONFIG') ?? (settings && join(settings, 'gcloud'));
  const path = folder && join(folder, 'application_default_credentials.json');
  return path && existsSync(path) ? path : null;
}

/** Private Service Connect puts its own address in the file, which Google's library for Node alone does not read. */
function useTokenServer(address: string | undefined): void {
  const { fetch } = globalThis;
  if (address) globalThis.fetch = (input, init) => fetch(String(input) === TOKEN_URL ? address : input, init);
}

function clientFor(file: CredentialsFile | null): AuthClient {
  if (!file) return new library.Compute({ scopes: SCOPES });
  // Nor does it read the host of the account that a person's login acts as.
  const endpoint = URL.parse(file.service_account_impersonation_url ?? '')?.origin;
  return new library.GoogleAuth({ scopes: SCOPES }).fromJSON({ ...file, endpoint } as JWTInput);
}

function explained(error: unknown, file: CredentialsFile | null): string {
  const refusal = OAuthRefusal.safeParse(error).data?.response.data;
  const words = refusal ? `${refusal.error}: ${refusal.error_description}` : errorMessage(error);
  if (!file) return `The metadata server gave no token. Attach a service account to this machine, or set ${VARIABLE}.`;
  const fix = FIXES.find(([pattern]) => pattern.test(words))?.[1] ?? FIX_BY_TYPE[file.type] ?? `${LOG_IN} again.`;
  return `${asSentence(words)} ${fix}`;
}
