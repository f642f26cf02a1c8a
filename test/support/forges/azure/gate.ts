import { loadApiSpec } from '../api-spec.ts';
import { credentialsOf, TOKENS } from '../fake-server.ts';
import { IDENTITIES, type Instance, Refusal } from './state.ts';

export const PIPELINE_TOKEN = 'test-pipeline-0123456789';

const checkRequest = loadApiSpec(new URL('fixtures/operations.json', import.meta.url));
/** The version in which each route left preview. */
const RELEASED_IN = {
  '/connectionData': Number.POSITIVE_INFINITY,
  '/policy/configurations': 7,
  '/labels': 7,
  '/statuses': 7,
  '/policy/evaluations': Number.POSITIVE_INFINITY,
  '/codesearchresults': 7,
};

/** A personal token works only as a Basic password. The read-only one has the scope "Code (Read)" alone. */
export function grantFor(authorization: string | null | undefined) {
  const { user, token } = credentialsOf(authorization);
  if (token === PIPELINE_TOKEN) return { identity: IDENTITIES.build, mayWrite: true };
  if (user === null || !Object.values(TOKENS).includes(token)) return null;
  return { identity: IDENTITIES.bot, mayWrite: token === TOKENS.write };
}

/** What every request passes first. Sets `identity` and `body` for the routes. */
export function addGate(instance: Instance): void {
  const { app } = instance.server;

  app.onError((error, c) => {
    if (error instanceof Refusal)
      return c.json({ $id: '1', message: error.message, typeKey: error.typeKey }, error.status);
    instance.violations.push(`The fake failed: ${error.stack}`);
    return c.json({ message: 'Server Error' }, 500);
  });

  app.use(async (c, next) => {
    const grant = grantFor(c.req.header('authorization'));
    if (!grant) return c.html('<!DOCTYPE html><title>Azure DevOps Services | Sign In</title>', 203);
    const path = new URL(c.req.url).pathname.replace(/^\/tfs/, '');
    checkVersion(instance, path, c.req.query('api-version'));
    if (c.req.method !== 'GET' && !path.includes('/_apis/search/') && !grant.mayWrite) return c.body(null, 401);
    if (path.includes('/_apis/wit/') && !grant.mayWrite) return c.body(null, 401);
    const body = JSON.parse((await c.req.text()) || 'null');
    // The other areas have specifications of their own, or none.
    // The specification's text makes the team project optional in the list of repositories.
    const specified = path.replace(/^(\/[^/]+)(\/_apis\/git\/repositories)$/, '$1/any$2');
    const fault = path.includes('/_apis/git/') && checkRequest(c.req.method, specified, c.req.query(), body).fault;
    if (fault) {
      instance.violations.push(fault);
      throw new Refusal(400, 'InvalidArgumentValueException', fault);
    }
    c.set('identity', grant.identity);
    c.set('body', body);
    await next();
    if (instance.retryAfter !== null) c.header('retry-after', instance.retryAfter);
  });
}

function checkVersion({ newestVersion }: Instance, path: string, given: string | undefined): void {
  const [, version, preview] = /^(\d+\.\d+)(-preview(?:\.\d+)?)?$/.exec(given ?? '') ?? [];
  if (!version)
    throw new Refusal(400, 'VssVersionNotSpecifiedException', 'No api-version was supplied for the request.');
  if (Number(version) > newestVersion) {
    throw new Refusal(
      400,
      'VssVersionOutOfRangeException',
      `The requested REST API version of ${version} is out of range for this server.`,
    );
  }
  if (
    !preview &&
    Object.entries(RELEASED_IN).some(([route, released]) => path.endsWith(route) && Number(version) < released)
  ) {
    throw new Refusal(
      400,
      'VssInvalidPreviewVersionException',
      `The requested version "${version}" of the resource is under preview.`,
    );
  }
}
