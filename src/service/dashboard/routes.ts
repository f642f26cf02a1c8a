import { Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { secureHeaders } from 'hono/secure-headers';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { UsageError } from '../../core/errors.ts';
import { secretsMatch } from '../../forges/webhook.ts';
import { contentSecurityPolicy } from '../../render/html.ts';
import type { Service } from '../service.ts';
import type { Database } from '../storage/database.ts';
import { countJobs, dismissJob, retryDeadJobs, retryJob } from '../storage/jobs.ts';
import { DashboardAuth, type TokenCheck } from './auth.ts';
import { overviewPage } from './overview-page.ts';
import { href, type PageQuery, type PageRequest, readPageQuery, renderView, type View } from './page.ts';
import { projectsPage } from './projects-page.ts';
import { askForToken, problemPage, refuseForgedForm, refuseLargeForm } from './public-pages.ts';
import { pullRequestPage } from './pull-request-page.ts';
import { queuePage } from './queue-page.ts';
import { runPage } from './run-page.ts';
import { runsPage } from './runs-page.ts';
import { DASHBOARD_CSS } from './stylesheet.ts';

const MAX_FORM_BYTES = 16 * 1024;
const PAGES = { overview: overviewPage, projects: projectsPage, runs: runsPage, queue: queuePage };

const REFUSALS: Record<Exclude<TokenCheck, 'right'>, readonly [ContentfulStatusCode, string]> = {
  wrong: [401, 'That is not the token.'],
  'too-many-tries': [429, 'Too many wrong tokens were tried. Wait a minute.'],
};

export function dashboardRoutes(service: Service, token: string): Hono {
  const { database, forge, log } = service;
  const auth = new DashboardAuth(token, forge.baseUrl, database, log);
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
    const formKey = await auth.formKey(context);
    if (formKey === null) {
      const bearer = /^Bearer (.+)/i.exec(context.req.header('authorization') ?? '')?.[1];
      const checked = bearer === undefined ? null : auth.check(bearer);
      if (checked !== 'right') return askForToken(context, checked ? REFUSALS[checked] : [401, null]);
    }
    const query = readPageQuery(context.req.query());
    const request: PageRequest = { service, query, formKey, jobs: await countJobs(database), now: new Date() };
    const view = await viewOf(request);
    return context.html(await renderView(request, view), view.status);
  });

  app.post('/', bodyLimit({ maxSize: MAX_FORM_BYTES, onError: refuseLargeForm }), async (context) => {
    // Browsers send this header only over TLS and to localhost. Elsewhere the form's key is the guard.
    if (/^(?:cross|same)-site$/.test(context.req.header('sec-fetch-site') ?? '')) return refuseForgedForm(context);
    const form = new URLSearchParams(await context.req.text());
    const typed = form.get('token');
    if (typed !== null) {
      const checked = auth.check(typed);
      if (checked !== 'right') return askForToken(context, REFUSALS[checked]);
      await auth.signIn(context);
      return context.redirect(href(readPageQuery(context.req.query())), 303);
    }

    const formKey = await auth.formKey(context);
    if (formKey === null) return askForToken(context, [401, 'Your session has ended, so nothing was done.']);
    if (!secretsMatch(form.get('key'), formKey)) return refuseForgedForm(context);
    const [action, job] = [form.get('action'), form.get('job') ?? ''];
    if (action === 'sign-out') {
      await auth.signOut(context);
      return context.redirect(href({}), 303);
    }
    const done = await changeQueue(database, action, job);
    if (done !== 'nothing') log.info('The queue was changed on the dashboard', { action, job });
    return context.redirect(href({ view: 'queue', done }), 303);
  });

  return app.onError(async (error, context) => {
    if (error instanceof UsageError) return problemPage(context, 400, 'That cannot be read', error.message);
    log.error('A dashboard request failed', { error });
    const isDatabaseUp = await database.query('SELECT 1').then(Boolean, () => false);
    return isDatabaseUp
      ? problemPage(context, 500, 'Something went wrong', "The service's log has the cause.")
      : problemPage(context, 503, 'The database is down', 'The dashboard is back as soon as it is.');
  });
}

function viewOf(request: PageRequest): Promise<View> {
  const { run, project, number, view = 'overview' } = request.query;
  if (run !== undefined) return runPage(request, run);
  if (number === undefined) return PAGES[view](request);
  if (project === undefined) throw new UsageError('In the address, "number" needs a "project".');
  return pullRequestPage(request, project, number);
}

async function changeQueue(database: Database, action: string | null, job: string): Promise<PageQuery['done']> {
  if (action === 'retry') return (await retryJob(database, job)) ? 'retried' : 'nothing';
  if (action === 'retry-dead') return (await retryDeadJobs(database)) ? 'retried' : 'nothing';
  if (action === 'dismiss') return (await dismissJob(database, job)) ? 'dismissed' : 'nothing';
  throw new UsageError('The form names no action that the dashboard knows.');
}
