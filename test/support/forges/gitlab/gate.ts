import { loadApiSpec, type Operation } from '../api-spec.ts';
import type { Instance } from './state.ts';

const [text, integer, boolean] = [{ type: 'string' }, { type: 'integer' }, { type: 'boolean' }];
const closed = (properties: object, required: string[] = []) => ({
  type: 'object',
  properties,
  required,
  additionalProperties: false,
});

const rangeEnd = closed({ line_code: text, type: text, old_line: integer, new_line: integer });
const position = closed(
  {
    ...{ base_sha: text, start_sha: text, head_sha: text, position_type: { enum: ['text', 'image', 'file'] } },
    ...{ old_path: text, new_path: text, old_line: integer, new_line: integer },
    line_range: closed({ start: rangeEnd, end: rangeEnd }),
  },
  ['base_sha', 'start_sha', 'head_sha', 'position_type'],
);

const onMergeRequest = (method: string, path: string, body?: object, query = {}): Operation => ({
  method,
  path: `/api/v4/projects/{id}/merge_requests/{iid}/${path}`,
  query: closed(query),
  body,
});

/** What that edition of the description leaves out, as `lib/api/notes.rb` and `lib/api/discussions.rb` declare it. */
const UNLISTED: Operation[] = [
  { method: 'GET', path: '/api/v4/user', query: closed({}) },
  onMergeRequest(
    'POST',
    'notes',
    closed({ body: text, internal: boolean, merge_request_diff_head_sha: text }, ['body']),
  ),
  onMergeRequest('PUT', 'notes/{note}', closed({ body: text })),
  onMergeRequest('DELETE', 'notes/{note}'),
  onMergeRequest('GET', 'discussions', undefined, { page: integer, per_page: integer }),
  onMergeRequest('POST', 'discussions', closed({ body: text, position }, ['body'])),
  onMergeRequest('PUT', 'discussions/{discussion}', closed({ resolved: boolean }, ['resolved'])),
  onMergeRequest('POST', 'discussions/{discussion}/notes', closed({ body: text }, ['body'])),
];

const checkRequest = loadApiSpec(new URL('fixtures/operations.json', import.meta.url), UNLISTED);

/** GitLab ignores a parameter that it does not know, so a request that its description lacks is served, and recorded. */
export function addGate(instance: Instance): void {
  const { server, violations } = instance;
  const { app } = server;
  addThrottle(instance);
  // The routes that are asked without a token, to recognise a forge, are left out.
  for (const route of ['projects/*', 'groups/*', 'users/*', 'user', 'personal_access_tokens/*'])
    app.use(`/api/v4/${route}`, check);

  async function check(c, next) {
    const path = new URL(c.req.url).pathname.replace(/^.*?(?=\/api\/v4\/)/, '');
    const { fault } = checkRequest(c.req.method, path, c.req.query(), JSON.parse((await c.req.text()) || 'null'));
    if (fault) violations.push(fault);
    await next();
  }
}

/** Requests are counted in fixed periods, refused ones too. */
function addThrottle(instance: Instance): void {
  let [period, observed] = [0, 0];
  instance.server.app.use('/api/v4/*', async (c, next) => {
    if (!instance.rateLimit) return next();
    const { requests, seconds } = instance.rateLimit;
    const now = Math.floor(instance.server.clock.now().getTime() / 1000);
    const reset = now - (now % seconds) + seconds;
    [period, observed] = [reset, period === reset ? observed + 1 : 1];
    instance.rateLimit.busiest = Math.max(observed, instance.rateLimit.busiest ?? 0);
    const headers = {
      'ratelimit-limit': String(requests),
      'ratelimit-observed': String(observed),
      'ratelimit-remaining': String(Math.max(0, requests - observed)),
      'ratelimit-reset': String(reset),
    };
    if (observed > requests) return c.text('Retry later\n', 429, { ...headers, 'retry-after': String(reset - now) });
    await next();
    for (const [name, value] of Object.entries(headers)) c.header(name, value);
  });
}
