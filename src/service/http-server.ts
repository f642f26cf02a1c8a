import { once } from 'node:events';
import { createServer } from 'node:http';
import { isIPv6 } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { type Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { errorMessage, UsageError } from '../core/errors.ts';
import { dashboardRoutes } from './dashboard/routes.ts';
import type { WebhookResult } from './metrics.ts';
import { addressOn } from './served-forge.ts';
import { dashboardToken, type Service, webhookSecret } from './service.ts';
import { requestJob } from './storage/jobs.ts';

/** The keep-alive outlasts the minute for which proxies keep a connection, or they would send into closed ones. */
const KEEP_ALIVE_MS = 65_000;
/** How long requests in progress get when the server closes. */
const LAST_REQUESTS_MS = 2000;

const DASHBOARD_OFF =
  'The dashboard is off. To turn it on, set SECONDLOOK_DASHBOARD_TOKEN and start the service again.\n';
const MAX_BODY_BYTES = 25 * 1024 * 1024;

/** The answers to a webhook. An ignored event is a success too, because forges pause a hook that gets errors. */
const ANSWERS: Record<WebhookResult, readonly [ContentfulStatusCode, string]> = {
  queued: [202, 'Queued.'],
  ignored: [200, 'Ignored: not about a pull request of this forge.'],
  unauthenticated: [401, "The hook's secret is not SECONDLOOK_WEBHOOK_SECRET."],
  'too-large': [413, 'The body is over 25 MB.'],
  unavailable: [503, 'The database is down, so the event was not stored. Send it again.'],
};

/** Listens for webhooks, the dashboard, health checks and metrics. */
export async function startHttpServer(service: Service): Promise<{ url: string; close(): Promise<void> }> {
  const { host, port } = service.options;
  // The forges' and models' clients need the real Request and Response.
  const handler = getRequestListener(createRoutes(service).fetch, { overrideGlobalObjects: false });
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, handler);
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    throw new UsageError(`Cannot listen (${errorMessage(error)}). Choose another --port or --host.`);
  });
  const address = server.address();
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${typeof address === 'object' ? address?.port : port}`,
    async close(): Promise<void> {
      const timer = setTimeout(() => server.closeAllConnections(), LAST_REQUESTS_MS);
      await once(server.close(), 'close');
      clearTimeout(timer);
    },
  };
}

function createRoutes(service: Service): Hono {
  const { database, metrics, log, scope } = service;
  const app = new Hono({ strict: false });

  app.get('/healthz', async (context) => {
    if (scope.signal.aborted) return context.json({ status: 'stopping' }, 503);
    return database.query('SELECT 1').then(
      () => context.json({ status: 'ok' }),
      () => context.json({ status: 'database-down' }, 503),
    );
  });
  app.get('/metrics', async (context) =>
    context.body(await metrics.render(), 200, { 'content-type': metrics.contentType }),
  );

  const secret = webhookSecret(scope.env);
  if (secret !== null) app.route('/', webhookRoutes(service, secret));

  const token = dashboardToken(scope.env);
  if (token === null) app.all('/', (context) => context.text(DASHBOARD_OFF, 404));
  else app.route('/', dashboardRoutes(service, token));

  app.onError((error, context) => {
    log.error('A request failed', { path: context.req.path, error });
    return context.text('Something went wrong. See the log.\n', 500);
  });
  return app;
}

function webhookRoutes({ forge, database, options, metrics, log }: Service, secret: string): Hono {
  const { definition, baseUrl } = forge;

  function answer(context: Context, result: WebhookResult): Response {
    metrics.webhook(result);
    const [status, text] = ANSWERS[result];
    return context.text(`${text}\n`, status);
  }

  async function receive(delivery: Request): Promise<WebhookResult> {
    const request = { headers: delivery.headers, body: new Uint8Array(await delivery.arrayBuffer()) };
    if (!definition.isAuthenticWebhook(request, secret)) {
      log.warn('Refused a webhook with a wrong or missing secret');
      return 'unauthenticated';
    }
    const event = definition.readWebhook(request);
    if (!event) {
      log.debug('Ignored a webhook that is not about a pull request');
      return 'ignored';
    }
    const address = addressOn(forge, event.project, event.number);
    if (!address) {
      log.warn('Ignored a webhook that names no possible pull request', { project: event.project.slice(0, 200) });
      return 'ignored';
    }
    const { project, number } = address;
    const head = /^[0-9a-f]{7,64}$/.exec(event.head ?? '')?.[0] ?? null;
    try {
      const url = definition.pullRequestUrl(address);
      await requestJob(database, { forge: baseUrl, project, number, url, head, revision: null }, options.debounce);
      log.debug('Queued a webhook', { project, number });
      return 'queued';
    } catch (error) {
      log.error('Could not store a webhook', { project, number, error });
      return 'unavailable';
    }
  }

  const limit = bodyLimit({ maxSize: MAX_BODY_BYTES, onError: (context) => answer(context, 'too-large') });
  return new Hono().post(`/webhooks/${definition.kind}`, limit, async (context) =>
    answer(context, await receive(context.req.raw)),
  );
}
