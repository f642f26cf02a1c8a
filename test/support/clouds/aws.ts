import { createHash, createHmac, randomBytes } from 'node:crypto';
import { serve } from '../../engines/harness.ts';
import { formOf, JOB_TOKEN, servePrivately, tokenStore, urlOf } from './tokens.ts';

export const ROLE = 'arn:aws:iam::000000000000:role/reviews';
/** A user's lasting keys, which may assume the role but not call a model. */
export const USER = { id: 'USERKEY', secret: ['user', 'signing', 'key'].join('-') };
export const SSO_TOKEN = ['portal', 'session', '1'].join('-');

const sha256 = (text) => createHash('sha256').update(text).digest('hex');
const hmac = (key, text) => createHmac('sha256', key).update(text).digest();
const escaped = (text) =>
  encodeURIComponent(text).replace(/[!'()*]/g, (one) => `%${one.charCodeAt(0).toString(16).toUpperCase()}`);

/** Checks Signature Version 4 as AWS's reference gives it. Returns the key's id and the scope, or null. */
export function signer(request, secretOf: (id: string) => string | undefined) {
  const parts = /^AWS4-HMAC-SHA256 Credential=([^/]+)\/(\S+), ?SignedHeaders=(\S+), ?Signature=(\w+)$/;
  const [, id, scope = '', names = '', signature] = parts.exec(request.headers.authorization ?? '') ?? [];
  const signed = names.split(';');
  const needed = Object.keys(request.headers).filter((name) => name === 'host' || name.startsWith('x-amz-'));
  if (!needed.every((name) => signed.includes(name))) return null;
  const headers = signed.map((name) => `${name}:${request.headers[name]?.replace(/\s+/g, ' ')}\n`).join('');
  const path = urlOf(request).pathname.split('/').map(escaped).join('/');
  const canonical = [request.method, path, '', headers, names, sha256(request.raw)].join('\n');
  const key = scope.split('/').reduce(hmac, `AWS4${secretOf(id)}`);
  const text = ['AWS4-HMAC-SHA256', request.headers['x-amz-date'], scope, sha256(canonical)].join('\n');
  const [, region, service] = scope.split('/');
  return hmac(key, text).toString('hex') === signature ? { id, region, service } : null;
}

export const awsError = (status: number, type: string, message: string) =>
  Response.json({ message }, { status, headers: { 'x-amzn-errortype': type } });

const xml = (status, text) => new Response(text, { status, headers: { 'content-type': 'text/xml' } });
export const stsError = (status: number, code: string, message: string) =>
  xml(
    status,
    `<ErrorResponse><Error><Type>Sender</Type><Code>${code}</Code><Message>${message}</Message></Error></ErrorResponse>`,
  );

/** STS and the SSO portal over TLS, and an instance's and a container's metadata services. */
export async function fakeAws() {
  const tokens = tokenStore();
  const issue = () => tokens.issue({ id: `ROLEKEY${tokens.issued.length}`, secret: randomBytes(20).toString('hex') });

  function asJson() {
    const { id, secret, token, expiresAt } = issue();
    return { AccessKeyId: id, SecretAccessKey: secret, Token: token, Expiration: new Date(expiresAt).toISOString() };
  }

  function securityTokenService(request) {
    const { Action, RoleArn, RoleSessionName, WebIdentityToken } = formOf(request);
    if (!/^[\w+=,.@-]{2,64}$/.test(RoleSessionName)) return stsError(400, 'ValidationError', 'Invalid roleSessionName');
    if (Action === 'AssumeRoleWithWebIdentity' && WebIdentityToken.trim() !== JOB_TOKEN) {
      return stsError(400, 'InvalidIdentityToken', 'No OpenIDConnect provider found in your account');
    }
    if (Action === 'AssumeRole' && signer(request, (id) => (id === USER.id ? USER.secret : ''))?.service !== 'sts') {
      return stsError(403, 'InvalidClientTokenId', 'The security token included in the request is invalid.');
    }
    if (RoleArn !== ROLE) return stsError(403, 'AccessDenied', `Not authorized to perform sts:${Action}`);
    const { Token: SessionToken, ...rest } = asJson();
    const fields = Object.entries({ ...rest, SessionToken }).map(([name, value]) => `<${name}>${value}</${name}>`);
    const result = `<${Action}Result><Credentials>${fields.join('')}</Credentials></${Action}Result>`;
    return xml(
      200,
      `<${Action}Response xmlns="https://sts.amazonaws.com/doc/2011-06-15/">${result}</${Action}Response>`,
    );
  }

  function portal(request) {
    if (request.url === '/token') {
      const isKnown = request.body.grantType === 'refresh_token' && request.body.refreshToken === 'renewal';
      return isKnown ? { accessToken: SSO_TOKEN, expiresIn: 3600 } : awsError(400, 'InvalidGrantException', 'Invalid');
    }
    if (request.headers['x-amz-sso_bearer_token'] !== SSO_TOKEN) {
      return awsError(401, 'UnauthorizedException', 'Session token not found or invalid');
    }
    const { id, secret, token, expiresAt } = issue();
    return {
      roleCredentials: { accessKeyId: id, secretAccessKey: secret, sessionToken: token, expiration: expiresAt },
    };
  }

  const cloud = {
    tokens,
    /** Answers in place of the token service. */
    override: null,
    tokenService: await servePrivately(
      (request) => cloud.override?.(request) ?? (request.url === '/' ? securityTokenService(request) : portal(request)),
    ),
    metadata: await serve(({ method, url, headers }) => {
      if (url === '/task') return headers.authorization === 'of-the-pod' ? asJson() : new Response('', { status: 401 });
      if (method === 'PUT' && url === '/latest/api/token') return new Response('session');
      if (headers['x-aws-ec2-metadata-token'] !== 'session') return new Response('', { status: 401 });
      return url === '/latest/meta-data/iam/security-credentials/' ? new Response('reviews') : asJson();
    }),
    /** Bedrock's refusal of a request's credentials, if it has one. */
    refusal(request, region: string) {
      const session = tokens.issued.find(({ token }) => token === request.headers['x-amz-security-token']);
      const caller = signer(request, (id) => (id === session?.id ? session.secret : ''));
      if (caller?.service !== 'bedrock' || caller.region !== region) {
        return awsError(403, 'UnrecognizedClientException', 'The security token included in the request is invalid.');
      }
      if (tokens.valid(session.token)) return null;
      return awsError(403, 'ExpiredTokenException', 'The security token included in the request is expired');
    },
  };
  return cloud;
}
