import { generateKeyPairSync, verify } from 'node:crypto';
import { serve } from '../../engines/harness.ts';
import { bearerOf, fileWith, formOf, JOB_TOKEN, servePrivately, tokenStore, urlOf } from './tokens.ts';

const SCOPE = 'https://www.googleapis.com/auth/cloud-platform';
const ACCOUNT = 'reviews@shop.iam.gserviceaccount.com';
const AUDIENCE = '//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/ci/providers/forge';
const REFRESH_TOKEN = ['saved', 'login', '1'].join('-');
const KEYS = generateKeyPairSync('rsa', { modulusLength: 2048 });

/** The library pings the metadata server, and on Cloud Run waits for it however slow the machine is. */
export const ON_CLOUD_RUN = { METADATA_SERVER_DETECTION: 'ping-only', K_SERVICE: 'reviews' };

export const googleError = (code: number, status: string, message: string) =>
  Response.json({ error: { code, message, status } }, { status: code });
export const oauthError = (error: string, description: string) =>
  Response.json({ error, error_description: description }, { status: 400 });

function isSignedByAccount(assertion: string): boolean {
  const [header, claims, signature] = assertion.split('.');
  const { iss, scope } = JSON.parse(Buffer.from(claims, 'base64url').toString());
  const isSigned = verify(
    'sha256',
    Buffer.from(`${header}.${claims}`),
    KEYS.publicKey,
    Buffer.from(signature, 'base64url'),
  );
  return isSigned && iss === ACCOUNT && scope === SCOPE;
}

/** OAuth, the token exchange and IAM's credentials over TLS, and a machine's metadata server. */
export async function fakeGoogle() {
  const tokens = tokenStore();
  const grant = (who) => ({
    access_token: tokens.issue({ who }).token,
    expires_in: tokens.lifetimeSeconds,
    token_type: 'Bearer',
  });

  function tokenService(request) {
    if (request.url.endsWith(':generateAccessToken')) {
      if (!tokens.valid(bearerOf(request)) || !request.url.includes(ACCOUNT) || !request.body.scope.includes(SCOPE)) {
        return googleError(
          403,
          'PERMISSION_DENIED',
          "Permission 'iam.serviceAccounts.getAccessToken' denied on resource (or it may not exist).",
        );
      }
      const { token, expiresAt } = tokens.issue({ who: 'account' });
      return { accessToken: token, expireTime: new Date(expiresAt).toISOString() };
    }
    const form = formOf(request);
    if (form.grant_type === 'urn:ietf:params:oauth:grant-type:jwt-bearer') {
      return isSignedByAccount(form.assertion)
        ? grant('account')
        : oauthError('invalid_grant', 'Invalid JWT Signature.');
    }
    if (form.grant_type === 'urn:ietf:params:oauth:grant-type:token-exchange') {
      if (form.subject_token.trim() === JOB_TOKEN && form.audience === AUDIENCE && form.scope === SCOPE)
        return grant('job');
      return oauthError('unauthorized_client', 'The given credential is rejected by the attribute condition.');
    }
    if (form.grant_type === 'refresh_token' && form.refresh_token === REFRESH_TOKEN) return grant('person');
    return oauthError('invalid_grant', 'Token has been expired or revoked.');
  }

  const server = await servePrivately((request) => cloud.override?.(request) ?? tokenService(request));
  const actingAs = (account) => `${server.url}/v1/projects/-/serviceAccounts/${account}:generateAccessToken`;
  const person = {
    type: 'authorized_user',
    client_id: 'gcloud',
    client_secret: 'none',
    refresh_token: REFRESH_TOKEN,
    token_uri: `${server.url}/token`,
  };
  const cloud = {
    tokens,
    override: null,
    tokenService: server,
    metadata: await serve((request) => {
      const headers = { 'metadata-flavor': 'Google' };
      if (request.headers['metadata-flavor'] !== 'Google') return new Response('', { status: 403 });
      const path = urlOf(request).pathname.replace('/computeMetadata/v1/', '');
      if (path === 'instance/service-accounts/default/token') return Response.json(grant('machine'), { headers });
      return new Response(path === 'project/project-id' ? 'shop' : '', { headers });
    }),
    files: {
      person,
      account: {
        type: 'service_account',
        project_id: 'shop',
        client_email: ACCOUNT,
        private_key: KEYS.privateKey.export({ type: 'pkcs8', format: 'pem' }),
        token_uri: `${server.url}/token`,
      },
      personAsAccount: {
        type: 'impersonated_service_account',
        source_credentials: person,
        service_account_impersonation_url: actingAs(ACCOUNT),
      },
      job: (tokenFile = fileWith(`${JOB_TOKEN}\n`)) => ({
        type: 'external_account',
        audience: AUDIENCE,
        subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
        token_url: `${server.url}/v1/token`,
        credential_source: { file: tokenFile },
      }),
      jobAs: (account = ACCOUNT) => ({ ...cloud.files.job(), service_account_impersonation_url: actingAs(account) }),
    },
    /** Vertex's refusal of a request's credentials, if it has one. */
    refusal: (request) =>
      tokens.valid(bearerOf(request))
        ? null
        : googleError(
            401,
            'UNAUTHENTICATED',
            'Request had invalid authentication credentials. Expected OAuth 2 access token, login cookie or other valid authentication credential.',
          ),
  };
  return cloud;
}
