import { type Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { secureHeaders } from 'hono/secure-headers';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { UsageError } from '../../core/errors.ts';
import { secretsMatch } from '../../forges/webhook.ts';
import { contentSecurityPolicy } from '../../render/html.ts';
import type { Service } from '../service.ts';
import type { Database } from '../storage/database.ts';
import { countJobs, dismissJob, retryDeadJobs, retryJob } from '../storage/jobs.ts';
import { Access, type Verdict } from './access.ts';
import { type Address, href, readAddress } from './address.ts';
import { problemPage, signInPage } from './doorway.ts';
import { renderView, type View, type Visit } from './layout.ts';
import { overviewPage } from './overview-page.ts';
import { queuePage } from './queue-page.ts';
import { runPage } from './run-page.ts';
import { runsPage } from './runs-page.ts';
import { DASHBOARD_CSS } from './stylesheet.ts';

const MAX_FORM_BYTES = 16 * 1024;
const PAGES = { overview: overviewPage, runs: runsPage, queue: queuePage };

const REFUSALS: Record<Exclude<Verdict, 'right'>, readonly [ContentfulStatusCode, string]> = {
  wrong: [401, 'That is not the token.'],
  'too-many-tries': [429, 'Too many wrong tokens were tried. Wait a minute.'],
};

export function dashboardRoutes(service: Service, token: string): Hono {
  const { database, forge, log } = service;
  const access = new Access(token, forge.baseUrl, database, log);
  const policy = `${contentSecurityPolicy(DASHBOARD_CSS)}; frame-ancestors 'none'`;
  const app = new Hono();

  // With `no-referrer`, a browser would not tell us the origin of a form. HSTS is for the proxy to decide.
  app.use('/', secureHeaders({ referrerPolicy: 'same-origin', xFrameOptions: 'DENY', strictTransportSecurity: false }));
  app.use('/', (context, next) => {
    context.header('content-security-policy', policy);
    context.header('cache-control', 'no-store');
    return next();
  });

  app.get('/', async (context) => {
    const formKey = await access.formKey(context);
    if (formKey === null) {
      const bearer = /^Bearer (.+)/i.exec(context.req.header('authorization') ?? '')?.[1];
      const verdict = bearer === undefined ? null : access.check(bearer);
      if (verdict !== 'right') return askForToken(context, verdict ? REFUSALS[verdict] : [401, null]);
    }
    const address = readAddress(context.req.query());
    const visit: Visit = { service, address, formKey, jobs: await countJobs(database), now: new Date() };
    const view = await viewOf(visit);
    return context.html(await renderView(visit, view), view.status);
  });

  app.post('/', bodyLimit({ maxSize: MAX_FORM_BYTES, onError: tooLarge }), async (context) => {
    // Browsers send this only over TLS and to localhost. Elsewhere the form's key is the guard.
    if (/^(?:cross|same)-site$/.test(context.req.header('sec-fetch-site') ?? '')) return forged(context);
    const form = new URLSearchParams(await context.req.text());
    const typed = form.get('token');
    if (typed !== null) {
      const verdict = access.check(typed);
      if (verdict !== 'right') return askForToken(context, REFUSALS[verdict]);
      await access.signIn(context);
      return context.redirect(href(readAddress(context.req.query())), 303);
    }

    const formKey = await access.formKey(context);
    if (formKey === null) return askForToken(context, [401, 'Your session has ended, so nothing was done.']);
    if (!secretsMatch(form.get('key'), formKey)) return forged(context);
    const [action, job] = [form.get('action'), form.get('job') ?? ''];
    if (action === 'sign-out') {
      await access.signOut(context);
      return context.redirect(href({}), 303);
    }
    const done = await changeQueue(database, action, job);
    if (done !== 'nothing') log.info('The queue was changed on the dashboard', { action, job });
    return context.redirect(href({ view: 'queue', done }), 303);
  });

  return app.onError(async (error, context) => {
    if (error instanceof UsageError) return context.html(await problemPage('That cannot be read', error.message), 400);
    log.error('A dashboard request failed', { error });
    const isDatabaseUp = await database.query('SELECT 1').then(Boolean, () => false);
    return isDatabaseUp
      ? context.html(await problemPage('Something went wrong', "The service's log has the cause."), 500)
      : context.html(await problemPage('The database is down', 'The dashboard is back as soon as it is.'), 503);
  });
}

function viewOf(visit: Visit): Promise<View> {
  const { run, view = 'overview' } = visit.address;
  return run === undefined ? PAGES[view](visit) : runPage(visit, run);
}

async function changeQueue(database: Database, action: string | null, job: string): Promise<Address['done']> {
  if (action === 'retry') return (await retryJob(database, job)) ? 'retried' : 'nothing';
  if (action === 'retry-dead') return (await retryDeadJobs(database)) ? 'retried' : 'nothing';
  if (action === 'dismiss') return (await dismissJob(database, job)) ? 'dismissed' : 'nothing';
  throw new UsageError('The form names no action that the dashboard knows.');
}

async function askForToken(
  context: Context,
  [status, problem]: readonly [ContentfulStatusCode, string | null],
): Promise<Response> {
  return context.html(await signInPage(problem), status, { 'www-authenticate': 'Bearer realm="Secondlook"' });
}

async function forged(context: Context): Promise<Response> {
  const why = 'The form came from another site or an earlier session. Open the dashboard and try again there.';
  return context.html(await problemPage('Nothing was done', why), 403);
}

async function tooLarge(context: Context): Promise<Response> {
  const why = 'No form of the dashboard is this large. Webhooks go to /webhooks/<forge>.';
  return context.html(await problemPage('Nothing was done', why), 413);
}
