import { type Account, atlassianSpec, Refusal, refuse, TOKEN_ACCOUNT } from '../bitbucket/state.ts';
import { credentialsOf, TOKENS, USERS } from '../fake-server.ts';
import { type DataCenter, nameOf } from './entities.ts';

export const API = '/rest/api/latest';
export const REPOSITORY_TOKEN = 'BBDC-test-repository-0123456789';

const specFault = atlassianSpec(new URL('fixtures/operations.json', import.meta.url));
/** The specification describes these in prose. */
const UNLISTED_PARAMETERS = /^(?:permission\.\d|start$|limit$)/;

const OF_ANOTHER_REPOSITORY: Account = { id: 901, login: 'Elsewhere', isToken: true };
const ACCOUNTS = {
  [TOKENS.write]: USERS.bot,
  [TOKENS.readOnly]: OF_ANOTHER_REPOSITORY,
  [REPOSITORY_TOKEN]: TOKEN_ACCOUNT,
};

/** Only a person's token also works as a password. */
function accountFor(authorization: string | null | undefined): Account | undefined {
  const { user, token } = credentialsOf(authorization);
  const account = ACCOUNTS[token];
  return user === null || (user === account?.login && !account.isToken) ? account : undefined;
}

export const mayRead = (authorization: string | null | undefined) =>
  ![undefined, OF_ANOTHER_REPOSITORY].includes(accountFor(authorization));

/** The specification types an anchor's paths as the objects that it answers with elsewhere. */
function asSpecified(body) {
  return body?.anchor ? { ...body, anchor: { ...body.anchor, path: {}, srcPath: {} } } : body;
}

/** What every request passes first. Sets `account` and `body` for the routes. A missing right is a 401. */
export function addGate(instance: DataCenter): void {
  const {
    server: { app },
    violations,
  } = instance;
  app.onError((error, c) => {
    if (!(error instanceof Refusal)) violations.push(`The fake failed: ${error.stack}`);
    const errors = [{ context: null, message: error.message, exceptionName: null }];
    return c.json({ errors }, error instanceof Refusal ? error.status : 500);
  });

  app.use(async (c, next) => {
    const path = new URL(c.req.url).pathname.replace(/^.*?\/rest/, '');
    const account = accountFor(c.req.header('authorization'));
    const isOpenToAll = path.endsWith('/application-properties');
    if (!isOpenToAll && !mayRead(c.req.header('authorization')))
      refuse(401, 'You are not permitted to access this resource');
    const body = JSON.parse((await c.req.text()) || 'null');
    const query = Object.entries(c.req.query()).filter(([name]) => !UNLISTED_PARAMETERS.test(name));
    const fault = specFault(c.req.method, path, Object.fromEntries(query), asSpecified(body));
    if (fault) violations.push(fault);
    c.set('account', account);
    c.set('body', body);
    await next();
    if (!account) return;
    if (instance.sendsUserId) c.header('x-auserid', String(account.id));
    c.header('x-ausername', encodeURIComponent(nameOf(account)));
  });
}
