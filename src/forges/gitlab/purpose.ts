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
  type NamedTicket,
  referencesIn,
  type TicketSyntax,
  ticketAt,
  toReference,
} from '../ticket-references.ts';
import { type GitLabClient, PAGE_SIZE, pullPath, readPages, readPull } from './client.ts';
import * as schema from './schema.ts';

/** `#`, `GL-`, or a project's path and `#`. A lone name is a sibling project's, unless it is a word such as "issue". */
const PREFIX = /(?<project>(?!(?:issue|bug|ticket|task|[mp]r|ab)s?#)[\w.-]{2,100}(?:\/[\w.-]{1,100}){0,20})?#|GL-/;
const ISSUE_PATH = /^(?!groups\/)(.+?)(?:\/-)?\/(?:issues(?:\/incident)?|work_items)\/(\d+)(?:\/|$)/;

export function purposeMethods(client: GitLabClient, number: number): PurposeMethods {
  return {
    ticketsNamedIn: (text) => referencesIn(text, syntaxOf(client)),
    linkedTickets: (pullRequest) => readLinkedTickets(client, pullRequest),
    ticket: (reference) =>
      readTicket(client, reference).catch(explainMissingRight(client.token, 'a role that may read issues')),
    failedChecks: (pullRequest) =>
      readFailedChecks(client, pullRequest).catch(explainMissingRight(client.token, 'a role that may read pipelines')),
    async commitMessages(): Promise<string[]> {
      const path = `${await pullPath(client, number)}/commits`;
      const commits = await client.json(z.array(schema.commit), { path, query: { per_page: PAGE_SIZE } });
      return ownMessages(commits.map(({ message, parent_ids }) => ({ message, parents: parent_ids }))).reverse();
    },
  };
}

function syntaxOf(client: GitLabClient): TicketSyntax {
  const path = client.currentPath();
  return {
    ownPaths: [path, client.address.project],
    roots: [client.address.baseUrl, client.webUrl().slice(0, -path.length)],
    prefix: PREFIX,
    expand: (project) => (project.includes('/') ? project : path.replace(/[^/]+$/, project)),
    fromUrl(segments): NamedTicket | null {
      const [, project, number] = ISSUE_PATH.exec(segments.join('/')) ?? [];
      return project?.includes('/') ? { project, number } : null;
    },
    closingWords: /clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?/,
    closesLists: true,
  };
}

/** GitLab's list also knows the commits' messages, and a closing pattern that the administrator has changed. */
async function readLinkedTickets(
  client: GitLabClient,
  { number, sourceBranch }: PullRequest,
): Promise<TicketReference[]> {
  const path = `${await pullPath(client, number)}/closes_issues`;
  const closed = await client.json(z.array(schema.closedIssue), { path });
  const syntax = syntaxOf(client);
  return distinctReferences([
    ...closed.map(({ web_url }) => toReference(ticketAt(web_url ?? '', syntax), true, syntax)),
    branchReference(sourceBranch),
  ]);
}

/** Moving an issue leaves a closed copy behind, with the same readers as before. That copy is what is read. */
async function readTicket(client: GitLabClient, reference: TicketReference): Promise<Ticket> {
  const own = await client.project();
  const project =
    reference.project === null
      ? own
      : await client.json(schema.project, { path: `/projects/${encodeURIComponent(reference.project)}` });
  const issue = await client.json(schema.issue, { path: `/projects/${project.id}/issues/${reference.number}` });
  const othersReadPulls = project.visibility !== 'private' && project.merge_requests_access_level !== 'private';
  return {
    url: issue.web_url,
    title: issue.title,
    text: issue.description ?? '',
    project: project.id === own.id ? null : project.path_with_namespace,
    isRestricted: issue.confidential || (othersReadPulls && project.issues_access_level !== 'enabled'),
  };
}

async function readFailedChecks(client: GitLabClient, { number, head }: PullRequest): Promise<FailedCheck[]> {
  // An outside service's status makes a pipeline too.
  const { head_pipeline: pipeline, target_project_id } = await readPull(client, number);
  if (!pipeline) return [];
  // A fork runs its pipelines itself.
  const commits = `/projects/${pipeline.project_id ?? target_project_id}/repository/commits`;
  // A pipeline on another commit either tests the head's merge, or is left from before the last push.
  const testsMerge =
    pipeline.sha !== head &&
    (await client.json(schema.commit, { path: `${commits}/${pipeline.sha}` })).parent_ids?.includes(head);
  const pipelineUrl = testsMerge || pipeline.sha === head ? pipeline.web_url : null;
  const runs: CheckRun[] = [];
  for (const commit of testsMerge ? [head, pipeline.sha] : [head]) {
    const request = { path: `${commits}/${commit}/statuses`, query: { sort: 'desc' } };
    let pages = 0;
    for await (const { value } of readPages(client, schema.commitStatus, request)) {
      for (const { id, name, status, allow_failure, description, target_url } of value) {
        runs.push({
          order: id,
          hasFailed: status === 'failed' && !allow_failure,
          name,
          description,
          url: target_url ?? pipelineUrl,
        });
      }
      if (++pages === MAX_CHECK_PAGES) break;
    }
  }
  return latestFailures(runs);
}
