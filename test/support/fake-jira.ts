import { listen } from './http-server.ts';

export interface JiraIssue {
  summary: string;
  description?: string;
  criteria?: string;
  /** The name of its security level. */
  security?: string;
  /** The key that it has since it was moved. */
  movedTo?: string;
}

const TOKEN = 'jira-token-Zq81xWm3Tf';
const EMAIL = 'bot@example.test';

/**
 * Jira's REST API, version 2. Cloud takes an address with an API token as Basic, and Data Center a personal access token
 * as Bearer, here under a context path. Both answer 404 for an issue that is missing or hidden, and find a moved one by
 * its old key without a redirect. `gateway` is Cloud through Atlassian's gateway, which tokens with scopes need.
 */
export async function startFakeJira(product: 'cloud' | 'gateway' | 'data-center') {
  const issues: Record<string, JiraIssue> = {};
  const requests: string[] = [];
  const state = { redirectTo: null as string | null };
  const context = { cloud: '', gateway: '/ex/jira/0a1b2c', 'data-center': '/jira' }[product];
  const authorization = product === 'data-center' ? `Bearer ${TOKEN}` : `Basic ${btoa(`${EMAIL}:${TOKEN}`)}`;

  const { url, close } = await listen((request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'http://jira');
    requests.push(pathname);
    const send = (status: number, body: object) =>
      void response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    const missing = () =>
      send(404, { errorMessages: ['Issue does not exist or you do not have permission to see it.'] });
    if (state.redirectTo) return void response.writeHead(302, { location: state.redirectTo }).end();
    if (request.method !== 'GET' || !pathname.startsWith(`${context}/rest/api/2/`)) return send(404, {});
    if (request.headers.authorization !== authorization) return send(401, { errorMessages: ['Not authenticated.'] });

    const [resource, key] = pathname.slice(`${context}/rest/api/2/`.length).split('/');
    if (resource === 'serverInfo') return send(200, { baseUrl: 'https://acme.example.test' });
    if (resource === 'myself') return send(200, { displayName: 'Review bot' });
    if (resource === 'project')
      return Object.keys(issues).some((each) => each.startsWith(`${key}-`)) ? send(200, { key }) : missing();
    const issue = resource === 'issue' ? issues[key] : undefined;
    if (!issue) return missing();
    const names = { summary: 'Summary', description: 'Description', customfield_10035: 'Acceptance Criteria' };
    send(200, {
      key: issue.movedTo ?? key,
      ...(searchParams.get('expand')?.includes('names') && { names }),
      fields: {
        summary: issue.summary,
        description: issue.description ?? null,
        customfield_10035: issue.criteria ?? null,
        security: issue.security ? { id: '10000', name: issue.security } : null,
      },
    });
  });
  const env = { JIRA_TOKEN: TOKEN, ...(product !== 'data-center' && { JIRA_EMAIL: EMAIL }) };
  return Object.assign(state, { url: url + context, env, issues, requests, close });
}
