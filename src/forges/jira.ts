import * as z from 'zod';
import type { Settings } from '../config/settings.ts';
import { UsageError } from '../core/errors.ts';
import { once } from '../core/once.ts';
import type { RunScope } from '../core/run-scope.ts';
import { createApiClient, HttpError } from '../http/api-client.ts';
import type { Fetch } from '../http/network.ts';
import type { Ticket, TicketReference } from './forge.ts';
import { basicAuthorization, requireToken } from './token.ts';

/** Jira Cloud or Data Center, as a source of tickets. */
export interface Jira {
  /** The tickets of the operator's projects that a text names, in order and each once. Sends no request. */
  ticketsNamedIn(text: string): TicketReference[];
  /** `project` is the key of the project that the ticket is in today, if that is none of the operator's. */
  ticket(reference: TicketReference): Promise<Ticket>;
  /** The name of the token's account. Throws with the cause and the fix if it cannot read one of the projects. */
  check(): Promise<string>;
}

const TOKEN = {
  displayName: 'Jira',
  tokenVariables: ['JIRA_TOKEN'],
  tokenHelp:
    "On Jira Cloud, use an API token and set JIRA_EMAIL to its account's address; on Data Center, a personal access token alone.",
};

const PROJECT_KEY = /^[A-Z][A-Z\d_]*$/;
const TICKET_KEY = /(?<![A-Z\d])([A-Z][A-Z\d_]{0,30})-(\d{1,9})(?![A-Z\d]|\.\d)/gi;
/** A closing word, and what may stand between it and a key: other keys, a bracket, the start of the ticket's address. */
const CLOSING =
  /\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed)?):?\s+(?:\w+-\d+(?:,\s*|,?\s+and\s+))*(?:\[|\S+\/browse\/)?$/i;
const CLOSING_REACH = 200;
/** Teams keep these in a custom field, whose id differs from site to site. */
const CRITERIA_FIELD = /acceptance criteria|受け入れ(?:基準|条件)|критерии при[её]мки/i;

const issue = z.object({
  key: z.string(),
  names: z.record(z.string(), z.string().nullable()).default({}),
  fields: z.looseObject({ summary: z.string(), description: z.string().nullish(), security: z.unknown().optional() }),
});

/** Null unless the operator has set it up. Throws a `UsageError` for half a set-up. The token is read on first use. */
export function openJira({ jiraUrl, jiraProjects }: Settings, fetch: Fetch, { env, signal }: RunScope): Jira | null {
  const projects = jiraProjects.map((key) => key.toUpperCase());
  if (jiraUrl === null && projects.length === 0) return null;
  if (jiraUrl === null)
    throw new UsageError("jiraProjects needs jiraUrl: Jira's root, such as https://acme.atlassian.net.");
  if (projects.length === 0)
    throw new UsageError(
      'jiraUrl needs jiraProjects: the keys of the projects whose tickets may be read, such as SHOP.',
    );
  const wrong = projects.find((key) => !PROJECT_KEY.test(key));
  if (wrong) throw new UsageError(`"${wrong}" in jiraProjects is not a project's key. For ticket SHOP-12, write SHOP.`);

  const root = jiraUrl.replace(/\/+$/, '');
  const client = createApiClient({
    fetch,
    signal,
    // Version 2 gives text on both products, where Cloud's version 3 gives a tree of nodes.
    baseUrl: `${root}/rest/api/2`,
    // A review does not wait for a tracker's rate limit.
    throttledMs: () => null,
    headers(): Record<string, string> {
      const token = requireToken(TOKEN, env).value;
      const email = env.JIRA_EMAIL?.trim();
      return { authorization: email ? basicAuthorization(email, token) : `Bearer ${token}` };
    },
  });
  // A token with scopes works only at Atlassian's gateway, whose address is not the site's.
  const site = once(async () =>
    root.includes('/ex/jira/')
      ? (await client.json(z.object({ baseUrl: z.httpUrl() }), { path: '/serverInfo' })).baseUrl
      : root,
  );

  return {
    ticketsNamedIn(text): TicketReference[] {
      const named = new Map<string, TicketReference>();
      for (const { 1: prefix = '', 2: number, index } of text.matchAll(TICKET_KEY)) {
        const project = projects.find((key) => `_${prefix.toUpperCase()}`.endsWith(`_${key}`));
        if (project === undefined) continue;
        const key = `${project}-${Number(number)}`;
        const closes = CLOSING.test(text.slice(Math.max(0, index - CLOSING_REACH), index));
        named.set(key, {
          key,
          project: null,
          number: Number(number),
          closes: closes || named.get(key)?.closes === true,
        });
      }
      return [...named.values()];
    },
    async ticket(reference): Promise<Ticket> {
      // All navigable fields, since the criteria's id is not known. Comments are not among them.
      const query = { fields: '*navigable,security,-comment', expand: 'names' };
      const { key, names, fields } = await client.json(issue, { path: `/issue/${reference.key}`, query });
      const criteria = Object.entries(names).flatMap(([id, name]) =>
        CRITERIA_FIELD.test(name ?? '') && typeof fields[id] === 'string' ? `${name}:\n${fields[id]}` : [],
      );
      // A ticket that has moved answers under its old key too.
      const project = key.replace(/-\d+$/, '');
      return {
        url: `${await site()}/browse/${encodeURIComponent(key)}`,
        title: fields.summary,
        text: [fields.description, ...criteria].filter(Boolean).join('\n\n'),
        project: projects.includes(project) ? null : project,
        isRestricted: Boolean(fields.security),
      };
    },
    async check(): Promise<string> {
      const explained = (status: readonly number[], message: string) => (error: unknown) => {
        throw error instanceof HttpError && status.includes(error.status ?? 0) ? new UsageError(message) : error;
      };
      const { displayName } = await client
        .json(z.object({ displayName: z.string() }), { path: '/myself' })
        .catch(explained([401, 403], `Jira refused JIRA_TOKEN. ${TOKEN.tokenHelp}`));
      for (const key of projects) {
        const fix = `Jira shows no project ${key} to ${displayName}. Check the key, and grant "Browse projects".`;
        await client.json(z.unknown(), { path: `/project/${key}` }).catch(explained([403, 404], fix));
      }
      return displayName;
    },
  };
}
