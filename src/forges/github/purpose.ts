import * as z from 'zod';
import type { FailedCheck, PullRequest, Ticket, TicketReference } from '../forge.ts';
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
  toReference,
} from '../ticket-references.ts';
import { pathSegments } from '../urls.ts';
import type { GitHubClient } from './client.ts';
import * as schema from './schema.ts';

const PAGE_SIZE = 100;
const COMMIT = '/repos/{owner}/{repo}/commits/{ref}';
const FAILED_CONCLUSIONS = ['failure', 'timed_out', 'startup_failure'];

/** The issues that the description closes, and those that someone linked under "Development". */
const CLOSING_ISSUES = `query ($owner: String!, $repo: String!, $number: Int!) {
  repository(owner: $owner, name: $repo) { pullRequest(number: $number) {
    closingIssuesReferences(first: 20) { pageInfo { hasNextPage endCursor } nodes { number repository { nameWithOwner } } }
  } }
}`;

export function purposeMethods(client: GitHubClient, number: number): PurposeMethods {
  const { project, baseUrl } = client.address;
  const prefix = new RegExp(`${OWNER_AND_REPOSITORY.prefix.source}|GH-`);
  const syntax: TicketSyntax = { ...OWNER_AND_REPOSITORY, prefix, ownPaths: [project], roots: [baseUrl] };
  const explain = explainMissingRight(client.token, permission('Issues', 'issues'));
  return {
    ticketsNamedIn: (text) => referencesIn(text, syntax),
    linkedTickets: (pullRequest) => readLinkedTickets(client, pullRequest, syntax).catch(explain),
    ticket: (reference) => readTicket(client, reference).catch(explain),
    failedChecks: ({ head }) => readFailedChecks(client, head),
    async commitMessages(): Promise<string[]> {
      const route = 'GET /repos/{owner}/{repo}/pulls/{number}/commits';
      const commits = await client.rest(z.array(schema.commit), route, { number, per_page: PAGE_SIZE });
      return ownMessages(commits.map(({ commit, parents }) => ({ ...commit, parents })));
    },
  };
}

function permission(name: string, inWorkflow: string): string {
  return `"${name}: read" (in a workflow, "permissions: ${inWorkflow}: read")`;
}

async function readLinkedTickets(
  client: GitHubClient,
  { number, sourceBranch }: PullRequest,
  syntax: TicketSyntax,
): Promise<TicketReference[]> {
  const { pullRequest } = (await client.graphql(schema.closingIssues, CLOSING_ISSUES, { number })).repository;
  const closed = (pullRequest.closingIssuesReferences?.nodes ?? []).map((issue) =>
    toReference({ project: issue.repository.nameWithOwner, number: issue.number }, true, syntax),
  );
  return distinctReferences([...closed, branchReference(sourceBranch)]);
}

async function readTicket(client: GitHubClient, { project, number }: TicketReference): Promise<Ticket | null> {
  const own = client.address.project;
  const [owner, repo] = (project ?? own).split('/');
  const issue = await client.rest(schema.issue, 'GET /repos/{owner}/{repo}/issues/{number}', { owner, repo, number });
  if (issue.pull_request) return null;
  // A transferred issue redirects to its new repository.
  const home = pathSegments(new URL(issue.html_url)).slice(0, 2).join('/');
  return {
    url: issue.html_url,
    title: issue.title,
    text: issue.body ?? '',
    project: home.toLowerCase() === own.toLowerCase() ? null : home,
    isRestricted: false,
  };
}

/**
 * Check runs and commit statuses take a permission each, and a fine-grained token cannot have the first. So the failures
 * of one kind are told even if the other cannot be read.
 */
async function readFailedChecks(client: GitHubClient, head: string): Promise<FailedCheck[]> {
  const reads = await Promise.allSettled([
    readCheckRuns(client, head).catch(explainMissingRight(client.token, permission('Checks', 'checks'))),
    readStatuses(client, head).catch(explainMissingRight(client.token, permission('Commit statuses', 'statuses'))),
  ]);
  const failures = reads.flatMap((read) => (read.status === 'fulfilled' ? latestFailures(read.value) : []));
  const unread = reads.find((read) => read.status === 'rejected');
  if (unread && failures.length === 0) throw unread.reason;
  return failures;
}

/** A workflow that is started again makes new runs beside the old ones, so runs of one App and name count as one check. */
async function readCheckRuns(client: GitHubClient, ref: string): Promise<CheckRun[]> {
  const runs: CheckRun[] = [];
  for (let page = 1; page <= MAX_CHECK_PAGES; page++) {
    const answer = await client.rest(schema.checkRuns, `GET ${COMMIT}/check-runs`, { ref, page, per_page: PAGE_SIZE });
    for (const { id, name, conclusion, output, html_url, app } of answer.check_runs) {
      const hasFailed = FAILED_CONCLUSIONS.includes(conclusion ?? '');
      runs.push({ key: `${app?.id} ${name}`, order: id, hasFailed, name, description: output.title, url: html_url });
    }
    if (runs.length >= answer.total_count) break;
  }
  return runs;
}

async function readStatuses(client: GitHubClient, ref: string): Promise<CheckRun[]> {
  const runs: CheckRun[] = [];
  for (let page = 1; page <= MAX_CHECK_PAGES; page++) {
    const answer = await client.rest(schema.combinedStatus, `GET ${COMMIT}/status`, { ref, page, per_page: PAGE_SIZE });
    for (const { id, context, state, description, target_url } of answer.statuses) {
      runs.push({
        order: id,
        hasFailed: state === 'failure' || state === 'error',
        name: context,
        description,
        url: target_url,
      });
    }
    if (runs.length >= answer.total_count) break;
  }
  return runs;
}
