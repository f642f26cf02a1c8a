import { createVerify } from 'node:crypto';
import { loadApiSpec } from '../api-spec.ts';
import { credentialsOf } from '../fake-server.ts';
import { ACCOUNTS, type Instance, ORGANISATION, Refusal } from './state.ts';

const checkRequest = loadApiSpec(new URL('fixtures/operations.json', import.meta.url));
const INSTALLATION_ID = 55;
const HOUR_MS = 3_600_000;

/** What every request passes first, and an App's own routes. Sets `grant` and `body` for the others. */
export function addGate(instance: Instance): void {
  const { app } = instance.server;

  app.onError((error, c) => {
    if (error instanceof Refusal) return c.json({ message: error.message, errors: error.errors }, error.status);
    instance.violations.push(`The fake failed: ${error.stack}`);
    return c.json({ message: 'Server Error' }, 500);
  });

  app.use('/api/*', async (c, next) => {
    if (!c.req.header('user-agent')) throw new Refusal(403, 'Request forbidden by administrative rules');
    if (c.req.header('x-github-api-version') !== '2022-11-28')
      instance.violations.push('The API version is not pinned');
    const path = new URL(c.req.url).pathname.replace('/api/v3', '');
    const body = JSON.parse((await c.req.text()) || 'null');
    const isGraphql = path === '/api/graphql';
    // The schema requires these two even of a reply, where the text beside it says that they are ignored.
    const checked = body?.in_reply_to ? { commit_id: '', path: '', ...body } : body;
    const { operation, fault } = isGraphql ? {} : checkRequest(c.req.method, path, c.req.query(), checked);
    if (fault) {
      instance.violations.push(fault);
      throw new Refusal(operation ? 422 : 404, 'Invalid request');
    }
    const { token } = credentialsOf(c.req.header('authorization'));
    c.set('body', body);
    if (/^\/app\/|\/installation$/.test(path)) {
      checkJwt(instance, token);
      return next();
    }
    const grant = instance.grants.get(token);
    if (!grant) throw new Refusal(401, 'Bad credentials');
    const isInstallation = grant.account.type === 'Bot';
    const lacksWrite = !isGraphql && c.req.method !== 'GET' && grant.pullRequests !== 'write';
    if (lacksWrite || (isInstallation && operation?.openToApps === false)) {
      throw new Refusal(403, `Resource not accessible by ${isInstallation ? 'integration' : 'personal access token'}`);
    }
    c.set('grant', grant);
    return next();
  });

  app.get('/api/v3/repos/:owner/:repo/installation', (c) => {
    if (!instance.app.isInstalled) throw new Refusal(404, 'Not Found');
    return c.json({ id: INSTALLATION_ID });
  });

  app.get('/api/v3/:kind{orgs|users}/:login/installation', (c) => {
    const { kind, login } = c.req.param();
    const exists = kind === 'orgs' ? login.toLowerCase() === ORGANISATION : Object.hasOwn(ACCOUNTS, login);
    if (!exists || !instance.app.isInstalled) throw new Refusal(404, 'Not Found');
    return c.json({ id: INSTALLATION_ID });
  });

  app.post(`/api/v3/app/installations/${INSTALLATION_ID}/access_tokens`, (c) => {
    const token = `installation-${instance.nextId()}`;
    instance.grants.set(token, { account: ACCOUNTS.app, pullRequests: 'write', contents: 'write' });
    return c.json({ token, expires_at: new Date(Date.now() + HOUR_MS) }, 201);
  });
}

function checkJwt({ app }: Instance, jwt: string | null): void {
  const [header, claims, signature = ''] = jwt?.split('.') ?? [];
  const isSigned =
    app.publicKey &&
    createVerify('RSA-SHA256').update(`${header}.${claims}`).verify(app.publicKey, signature, 'base64url');
  if (!isSigned) throw new Refusal(401, 'A JSON web token could not be decoded');
  const { iss, iat, exp } = JSON.parse(Buffer.from(claims, 'base64url').toString());
  const now = Date.now() / 1000;
  if (String(iss) !== app.id || iat > now || exp < now || exp > now + 600) throw new Refusal(401, 'Bad claims');
}
