import type { HtmlToTextOptions } from 'html-to-text';
import * as z from 'zod';
import { once } from '../../core/once.ts';
import type { FailedCheck, Ticket, TicketReference } from '../forge.ts';
import { explainMissingRight, latestFailures, ownMessages, type PurposeMethods } from '../purpose.ts';
import {
  branchReference,
  distinctReferences,
  type NamedTicket,
  referencesIn,
  type TicketSyntax,
  toReference,
} from '../ticket-references.ts';
import { encodePath } from '../urls.ts';
import { type AzureClient, pullPath, readIterations, readPull } from './client.ts';
import * as schema from './schema.ts';

const BUILD_POLICY = '0609b952-1397-4640-95ec-e00a01b2c241';
const PAGE_SIZE = 100;
/** A list cuts long messages short, and each whole one takes a request. */
const MAX_WHOLE_MESSAGES = 10;

/** The long fields that say what is wanted, with the headings that the page gives them. */
const TEXT_FIELDS = {
  'System.Description': '',
  'Microsoft.VSTS.TCM.ReproSteps': 'Repro Steps:\n',
  'Microsoft.VSTS.Common.AcceptanceCriteria': 'Acceptance Criteria:\n',
};

export function purposeMethods(client: AzureClient, number: number): PurposeMethods {
  const pull = once(() => readPull(client, number));
  // Work items are numbered across the collection, so only the item itself tells its project.
  const syntax: TicketSyntax = {
    ownPaths: [],
    roots: [client.address.baseUrl],
    prefix: /(?:AB)?#/,
    fromUrl(segments, { searchParams }): NamedTicket {
      const [, inPath] = /(?:^|\/)_workitems\/edit\/(\d+)$/i.exec(segments.join('/')) ?? [];
      return { number: inPath ?? searchParams.get('workitem') ?? undefined };
    },
    closingWords: /fix(?:e[sd])?|close[sd]?|resolve[sd]?/,
    closesLists: true,
  };
  return {
    ticketsNamedIn: (text) => referencesIn(text, syntax),
    async linkedTickets({ sourceBranch }): Promise<TicketReference[]> {
      const [{ completionOptions }, linked] = await Promise.all([
        pull(),
        client.json(schema.listOf(z.object({ id: z.string() })), { path: `${pullPath(client, number)}/workitems` }),
      ]);
      const closes = completionOptions?.transitionWorkItems === true;
      return distinctReferences([
        ...linked.map(({ id }) => toReference({ number: id }, closes, syntax)),
        branchReference(sourceBranch),
      ]);
    },
    ticket: async (reference) => readWorkItem(client, await pull(), reference.number),
    failedChecks: async ({ head }) => readFailedChecks(client, await pull(), head),
    commitMessages: () => readCommitMessages(client, number),
  };
}

async function readWorkItem(client: AzureClient, { repository }: schema.RawPull, id: number): Promise<Ticket> {
  const { fields, multilineFieldsFormat: formats } = await client
    .json(schema.workItem, { path: `/_apis/wit/workitems/${id}` })
    .catch(explainMissingRight(client.token, 'the scope "Work Items (Read)"'));
  const { convert } = await import('html-to-text');
  const sections = Object.entries(TEXT_FIELDS).flatMap(([name, heading]) => {
    const value = fields[name];
    if (typeof value !== 'string') return [];
    const isHtml =
      (formats?.[name]?.toLowerCase() ?? (/<\/\w+>|<br|&\w+;/i.test(value) ? 'html' : 'markdown')) === 'html';
    const text = (isHtml ? convert(value, AS_WRITTEN).replaceAll('\u00a0', ' ') : value).trim();
    return text === '' ? [] : [heading + text];
  });
  const project = fields['System.TeamProject'];
  return {
    url: `${client.address.baseUrl}/${encodePath(project)}/_workitems/edit/${id}`,
    title: fields['System.Title'],
    text: sections.join('\n\n'),
    project: project.toLowerCase() === repository.project.name.toLowerCase() ? null : project,
    // An area below the root may have readers of its own. Asking takes a scope that we should not hold, so a public
    // project's are taken for closed.
    isRestricted: repository.project.visibility === 'public' && fields['System.AreaPath'].includes('\\'),
  };
}

/** Keeps the words as they are, so that a requirement can be quoted. */
const AS_WRITTEN: HtmlToTextOptions = {
  wordwrap: false,
  limits: { maxInputLength: 500_000, maxDepth: 100 },
  selectors: [
    { selector: 'img', format: 'skip' },
    { selector: 'a', options: { ignoreHref: true } },
    { selector: 'ul', options: { itemPrefix: '- ' } },
    { selector: 'table', format: 'dataTable', options: { uppercaseHeaderCells: false, maxColumnWidth: 1000 } },
    ...[1, 2, 3, 4, 5, 6].map((level) => ({ selector: `h${level}`, options: { uppercase: false } })),
  ],
};

/** Builds are branch policies; other services post statuses, which a policy can make optional. */
async function readFailedChecks(client: AzureClient, pull: schema.RawPull, head: string): Promise<FailedCheck[]> {
  const { pullRequestId: number, repository } = pull;
  const [iterations, statuses, evaluations] = await Promise.all([
    readIterations(client, number),
    client.json(schema.listOf(schema.status), { path: `${pullPath(client, number)}/statuses`, preview: true }),
    client.json(schema.listOf(schema.evaluation), {
      path: `${client.projectPath}/_apis/policy/evaluations`,
      query: { artifactId: `vstfs:///CodeReview/CodeReviewId/${repository.project.id}/${number}`, $top: PAGE_SIZE },
      preview: true,
    }),
  ]);
  const iteration = iterations.findLast(({ sourceRefCommit }) => sourceRefCommit === head);
  const isOptional = (name: string): boolean =>
    evaluations.some(
      ({ configuration: { isBlocking, settings } }) =>
        !isBlocking && statusName(settings.statusGenre, settings.statusName) === name,
    );
  const runs = statuses
    .filter(({ iterationId, creationDate }) =>
      iterationId ? iterationId === iteration?.id : creationDate >= (iteration?.createdDate ?? creationDate),
    )
    .map(({ id, state, context, description, targetUrl }) => {
      const name = statusName(context.genre, context.name);
      return {
        order: id,
        hasFailed: (state === 'failed' || state === 'error') && !isOptional(name),
        name,
        description,
        url: targetUrl,
      };
    });
  const builds = evaluations
    .filter((each) => isFailedBuild(each, head))
    .map(({ configuration, context }) => ({
      name: configuration.settings.displayName || context.buildDefinitionName || 'Build',
      description: '',
      url: context.buildId
        ? `${client.address.baseUrl}${client.projectPath}/_build/results?buildId=${context.buildId}`
        : null,
    }));
  return [...builds, ...latestFailures(runs)];
}

function statusName(...parts: Array<string | null | undefined>): string {
  return parts.filter(Boolean).join('/');
}

function isFailedBuild({ status, configuration, context }: schema.Evaluation, head: string): boolean {
  const isRequired = configuration.type.id === BUILD_POLICY && configuration.isEnabled && configuration.isBlocking;
  const isCurrent = !context.isExpired && (context.lastMergeSourceCommitId ?? head) === head;
  return isRequired && isCurrent && (status === 'rejected' || status === 'broken');
}

async function readCommitMessages(client: AzureClient, number: number): Promise<string[]> {
  const path = `${pullPath(client, number)}/commits`;
  const listed = (
    await client.json(schema.listOf(schema.listedCommit), { path, query: { $top: PAGE_SIZE } })
  ).reverse();
  const cut = listed.filter(({ commentTruncated }) => commentTruncated).slice(0, MAX_WHOLE_MESSAGES);
  const commits = await Promise.all(
    listed.map((commit) =>
      cut.includes(commit)
        ? client.json(schema.listedCommit, { path: `${client.repositoryPath}/commits/${commit.commitId}` })
        : commit,
    ),
  );
  return ownMessages(commits.map(({ comment, parents }) => ({ message: comment, parents })));
}
