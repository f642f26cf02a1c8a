import { remember } from '../../core/collections.ts';
import { onStatus } from '../client.ts';
import type { FailedCheck, Ticket, TicketReference } from '../forge.ts';
import {
  type CheckRun,
  explainMissingRight,
  latestFailures,
  MAX_CHECK_PAGES,
  ownMessages,
  type PurposeMethods,
} from '../purpose.ts';
import {
  branchReference,
  distinctReferences,
  OWNER_AND_REPOSITORY,
  referencesIn,
  type TicketSyntax,
} from '../ticket-references.ts';
import { encodePath } from '../urls.ts';
import { type GiteaClient, PAGE_SIZE } from './client.ts';
import * as schema from './schema.ts';

export function purposeMethods(client: GiteaClient, number: number): PurposeMethods {
  const restrictions = new Map<string, Promise<boolean>>();

  async function readTicket(reference: TicketReference): Promise<Ticket | null> {
    const own = await client.repository();
    // A renamed or transferred repository redirects, and its answer has the present name.
    const repository =
      reference.project === null
        ? own
        : await client.json(schema.repository, { path: `/repos/${encodePath(reference.project)}` });
    if (repository.external_tracker) return null;
    const { full_name: name } = repository;
    const issue = await client.json(schema.issue, { path: `/repos/${encodePath(name)}/issues/${reference.number}` });
    if (issue.pull_request) return null;
    return {
      url: issue.html_url,
      title: issue.title,
      text: issue.body ?? '',
      project: name === own.full_name ? null : name,
      isRestricted: await remember(restrictions, name, () => hidesIssuesFromSome(client, repository)),
    };
  }

  return {
    ticketsNamedIn: (text) => referencesIn(text, syntaxOf(client)),
    // Gitea's only links are the references in the text.
    linkedTickets: async ({ sourceBranch }) => distinctReferences([branchReference(sourceBranch)]),
    ticket: (reference) => readTicket(reference).catch(explainMissingRight(client.token, 'the scope read:issue')),
    failedChecks: ({ head }) => readFailedChecks(client, head),
    async commitMessages(): Promise<string[]> {
      const query = { limit: PAGE_SIZE, verification: false, files: false };
      const commits = await client.call(schema.listOf(schema.commit), { path: `/pulls/${number}/commits`, query });
      return ownMessages(commits.map(({ commit, parents }) => ({ ...commit, parents }))).reverse();
    },
  };
}

function syntaxOf(client: GiteaClient): TicketSyntax {
  const path = client.currentPath();
  const roots = [client.address.baseUrl, client.webUrl().slice(0, -path.length)];
  return { ...OWNER_AND_REPOSITORY, ownPaths: [path, client.address.project], roots };
}

/** Whether one of an organisation's teams may read the repository's pull requests but not its issues. */
async function hidesIssuesFromSome(client: GiteaClient, repository: schema.Repository): Promise<boolean> {
  if (!repository.private && repository.owner.visibility !== 'private') return false;
  // A person's repository has no teams, and answers 405.
  const teams = await client
    .json(schema.listOf(schema.team), { path: `/repos/${encodePath(repository.full_name)}/teams` })
    .catch(onStatus([405], []));
  return teams.some(({ permission, units_map: units }) => {
    const mayRead = (unit: string): boolean => (units?.[unit] ?? 'none') !== 'none';
    return !['admin', 'owner'].includes(permission) && mayRead('repo.pulls') && !mayRead('repo.issues');
  });
}

async function readFailedChecks(client: GiteaClient, head: string): Promise<FailedCheck[]> {
  const runs: CheckRun[] = [];
  for (let page = 1; page <= MAX_CHECK_PAGES; page++) {
    const request = { path: `/commits/${head}/status`, query: { page, limit: PAGE_SIZE } };
    const { statuses, total_count } = await client.call(schema.combinedStatus, request);
    for (const { id, context, status, description, target_url } of statuses) {
      // Actions give a path without a host.
      const url = target_url && URL.parse(target_url, client.webUrl())?.href;
      runs.push({ order: id, hasFailed: status === 'failure' || status === 'error', name: context, description, url });
    }
    // Some versions count only the page.
    if (statuses.length < PAGE_SIZE && runs.length >= total_count) break;
  }
  return latestFailures(runs);
}
