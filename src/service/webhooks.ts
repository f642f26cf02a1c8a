import { type Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import type { WebhookResult } from './metrics.ts';
import { addressOn } from './served-forge.ts';
import type { Service } from './service.ts';
import { requestJob } from './storage/jobs.ts';

const MAX_BODY_BYTES = 25 * 1024 * 1024;

/** Forges pause a hook that answers with errors, so an event that we ignore is a success too. */
const ANSWERS: Record<WebhookResult, readonly [ContentfulStatusCode, string]> = {
  queued: [202, 'Queued.'],
  ignored: [200, 'Ignored: not about a pull request of this forge.'],
  unauthenticated: [401, "The hook's secret is not SECONDLOOK_WEBHOOK_SECRET."],
  'too-large': [413, 'The body is over 25 MB.'],
  unavailable: [503, 'The database is down, so the event was not stored. Send it again.'],
};

export function webhookRoutes({ forge, database, options, metrics, log }: Service, secret: string): Hono {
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
