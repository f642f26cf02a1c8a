import { serve } from '../../engines/harness.ts';
import { bearerOf, formOf, JOB_TOKEN, servePrivately, tokenStore, urlOf } from './tokens.ts';

export const APPLICATION = { AZURE_TENANT_ID: 'tenant', AZURE_CLIENT_ID: 'reviews' };
export const CLIENT_SECRET = ['application', 'proof', '1'].join('-');

export const azureError = (status: number, code: string, message: string) =>
  Response.json({ error: { code, message } }, { status });

function entraError(code: number, words: string) {
  const description = `AADSTS${code}: ${words} Trace ID: 1 Correlation ID: 2 Timestamp: 2027-01-01 00:00:00Z`;
  return Response.json(
    { error: 'invalid_client', error_description: description, error_codes: [code] },
    { status: 401 },
  );
}

/** Entra's token service over TLS, and the managed identities of a machine and of App Service. */
export async function fakeAzure() {
  const tokens = tokenStore();

  function entra(request) {
    const tenant = `https://${request.headers.host}/${APPLICATION.AZURE_TENANT_ID}`;
    if (urlOf(request).pathname.endsWith('/v2.0/.well-known/openid-configuration')) {
      return {
        issuer: `${tenant}/v2.0`,
        token_endpoint: `${tenant}/oauth2/v2.0/token`,
        authorization_endpoint: `${tenant}/oauth2/v2.0/authorize`,
        jwks_uri: `${tenant}/discovery/v2.0/keys`,
      };
    }
    const form = formOf(request);
    if (form.grant_type !== 'client_credentials' || form.client_id !== APPLICATION.AZURE_CLIENT_ID) {
      return entraError(
        700016,
        `Application with identifier '${form.client_id}' was not found in the directory 'Shop'.`,
      );
    }
    if (form.client_assertion === undefined && form.client_secret !== CLIENT_SECRET) {
      return entraError(
        7000215,
        'Invalid client secret provided. Ensure the secret being sent in the request is the client secret value.',
      );
    }
    if (form.client_assertion !== undefined && form.client_assertion.trim() !== JOB_TOKEN) {
      return entraError(700213, "No matching federated identity record found for presented assertion subject 'fork'.");
    }
    const audience = form.scope
      .split(' ')
      .find((scope) => scope.endsWith('/.default'))
      ?.replace('/.default', '');
    return { token_type: 'Bearer', expires_in: tokens.lifetimeSeconds, access_token: tokens.issue({ audience }).token };
  }

  const cloud = {
    tokens,
    override: null,
    tokenService: await servePrivately((request) => cloud.override?.(request) ?? entra(request)),
    metadata: await serve((request) => {
      const { pathname, searchParams } = urlOf(request);
      const isProven =
        pathname === '/app'
          ? request.headers['x-identity-header'] === 'of-the-app'
          : request.headers.metadata === 'true';
      if (!isProven || ![null, APPLICATION.AZURE_CLIENT_ID].includes(searchParams.get('client_id'))) {
        return Response.json({ error: 'invalid_request', error_description: 'Identity not found' }, { status: 400 });
      }
      const resource = searchParams.get('resource');
      const { token, expiresAt } = tokens.issue({ audience: resource });
      return { access_token: token, expires_on: String(Math.floor(expiresAt / 1000)), resource, token_type: 'Bearer' };
    }),
    /** The resource's refusal of a request's token, if it has one. */
    refusal: (request, audience: string) =>
      tokens.valid(bearerOf(request))?.audience === audience
        ? null
        : Response.json(
            {
              statusCode: 401,
              message: `Unauthorized. Access token is missing, invalid, audience is incorrect (${audience}), or have expired.`,
            },
            { status: 401 },
          ),
  };
  return cloud;
}
