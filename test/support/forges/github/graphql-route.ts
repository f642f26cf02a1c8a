import { readFileSync } from 'node:fs';
import { buildClientSchema, execute, NoDeprecatedCustomRule, parse, specifiedRules, validate } from 'graphql';
import { noteUrl } from './entities.ts';
import {
  ACCOUNTS,
  type Account,
  findRepository,
  type Grant,
  type Instance,
  isVisibleTo,
  mayRead,
  type Note,
  ORGANISATION,
  type Pull,
  type Repository,
  type Review,
  type ReviewThread,
} from './state.ts';

const published = JSON.parse(readFileSync('node_modules/@octokit/graphql-schema/schema.json', 'utf8'));
const schema = buildClientSchema(published.data ?? published, { assumeValid: true });
const documents = new Map();

function fail(type: string, message: string): never {
  throw Object.assign(new Error(message), { type });
}

/** Queries are validated and executed against GitHub's published schema, and may use nothing that it deprecates. */
export function addGraphqlRoute(instance: Instance): void {
  instance.server.app.post('/api/graphql', async (c) => {
    const { query, variables } = c.get('body');
    if (!documents.has(query))
      documents.set(query, {
        document: parse(query),
        invalid: validate(schema, parse(query), [...specifiedRules, NoDeprecatedCustomRule]),
      });
    const { document, invalid } = documents.get(query);
    const rootValue = createRoot(instance, c.get('grant'));
    const result =
      invalid.length > 0
        ? { errors: invalid }
        : await execute({ schema, document, rootValue, variableValues: variables });
    const errors = result.errors?.map(({ message, originalError }) => ({ type: originalError?.type, message }));
    instance.violations.push(...(errors ?? []).filter(({ type }) => !type).map(({ message }) => `GraphQL: ${message}`));
    return c.json({ data: result.data, errors });
  });
}

function actor(account: Account | null) {
  return account && { __typename: account.type, login: account.login.replace('[bot]', ''), databaseId: account.id };
}

const stateOf = ({ mergeCommit, closedAt }: Pull) => (mergeCommit ? 'MERGED' : closedAt ? 'CLOSED' : 'OPEN');

function closedBy({ repository, fields, linkedIssues }: Pull) {
  const numbers = [...(fields.body ?? '').matchAll(/\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? #(\d+)/gi)].map(
    ([, digits]) => Number(digits),
  );
  return [...repository.issues.filter(({ number }) => numbers.includes(number)), ...linkedIssues];
}

function createRoot(instance: Instance, grant: Grant) {
  const isVisible = isVisibleTo(grant.account);
  const pulls = instance.repositories.flatMap((repository) => repository.pulls);
  const pullId = (pull: Pull) => `PR_${pull.repository.id}_${pull.number}`;

  function connection<T>(items: T[], toNode: (item: T) => object) {
    return ({ first, after }) => {
      if (!(first >= 1 && first <= 100)) throw new Error('A connection needs `first` between 1 and 100');
      const start = Number(after ?? 0);
      const end = start + Math.min(first, instance.pageSize);
      return {
        nodes: items.slice(start, end).map(toNode),
        pageInfo: { hasNextPage: end < items.length, endCursor: String(end) },
      };
    };
  }

  const notes = (pull: Pull, all: Array<Note | Review>) =>
    connection(all.filter(isVisible), (note) => {
      const isPending = (note.review ?? note).state === 'PENDING';
      return {
        ...note,
        fullDatabaseId: String(note.id),
        url: noteUrl(pull, note),
        publishedAt: isPending ? null : note.createdAt,
        state: note.state ?? (isPending ? 'PENDING' : 'SUBMITTED'),
        author: actor(note.author),
        editor: actor(note.editor),
      };
    });

  const threadNode = (pull: Pull, thread: ReviewThread) => ({
    __typename: 'PullRequestReviewThread',
    id: thread.id,
    isResolved: thread.resolvedBy !== null,
    // The field's type is `User`, whoever resolved it.
    resolvedBy: thread.resolvedBy && { login: thread.resolvedBy.login, databaseId: thread.resolvedBy.id },
    path: thread.path,
    line: () => pull.currentLine(thread, thread.line),
    diffSide: thread.side,
    comments: notes(pull, thread.comments),
  });

  const pullNode = (pull: Pull) => ({
    __typename: 'PullRequest',
    id: pullId(pull),
    number: pull.number,
    state: stateOf(pull),
    updatedAt: pull.updatedAt,
    headRefOid: pull.head,
    title: pull.fields.title,
    isDraft: pull.fields.draft ?? false,
    baseRefName: 'main',
    closingIssuesReferences: connection(closedBy(pull), ({ repository, number }) =>
      mayRead(grant, repository, 'issues')
        ? { number, repository: { nameWithOwner: repository.fullName } }
        : Object.assign(new Error('Resource not accessible by integration'), { type: 'FORBIDDEN' }),
    ),
    comments: notes(pull, pull.comments),
    reviews: notes(pull, pull.reviews),
    reviewThreads: connection(
      pull.threads.filter(({ comments }) => comments.some(isVisible)),
      (thread) => threadNode(pull, thread),
    ),
  });

  const repositoryNode = (repository: Repository) => ({
    databaseId: repository.id,
    nameWithOwner: repository.fullName,
    isPrivate: repository.isPrivate,
    isArchived: repository.isArchived ?? false,
    isDisabled: repository.isDisabled ?? false,
    isEmpty: repository.git === null,
    isLocked: false,
    pullRequests({ states, orderBy, ...paging }) {
      const time = orderBy?.field === 'UPDATED_AT' ? 'updatedAt' : 'createdAt';
      const found = repository.pulls
        .filter((pull) => states?.includes(stateOf(pull)) ?? true)
        .sort((a, b) => +a[time] - +b[time]);
      return connection(orderBy?.direction === 'DESC' ? found.reverse() : found, pullNode)(paging);
    },
    pullRequest: ({ number }) =>
      pullNode(
        repository.pulls[number - 1] ??
          fail('NOT_FOUND', `Could not resolve to a PullRequest with the number of ${number}.`),
      ),
    ref: ({ qualifiedName }) => ({
      refUpdateRule:
        repository.requiresResolution === 'branch-protection' && qualifiedName === 'refs/heads/main'
          ? { requiresConversationResolution: true }
          : null,
    }),
  });

  function findThread(id: string): [Pull, ReviewThread] {
    const pull = pulls.find(({ threads }) => threads.some((thread) => thread.id === id));
    if (!pull) fail('NOT_FOUND', `Could not resolve to a node with the global id of '${id}'`);
    return [pull, pull.threads.find((thread) => thread.id === id)];
  }

  return {
    viewer: { login: grant.account.login, databaseId: grant.account.id },
    repository: ({ owner, name }) =>
      repositoryNode(
        findRepository(instance, `${owner}/${name}`) ??
          fail('NOT_FOUND', `Could not resolve to a Repository with the name '${owner}/${name}'.`),
      ),
    repositoryOwner({ login }) {
      const name = login.toLowerCase();
      if (name !== ORGANISATION && !Object.hasOwn(ACCOUNTS, name)) return null;
      const isUser = name !== ORGANISATION;
      return {
        __typename: isUser ? 'User' : 'Organization',
        // By default a user's list also has the repositories that they collaborate on.
        repositories({ ownerAffiliations, ...paging }) {
          const hasOthers = isUser && ownerAffiliations.includes('COLLABORATOR');
          const listed = instance.repositories.filter(({ fullName }) => hasOthers || fullName.startsWith(`${name}/`));
          return connection(listed, repositoryNode)(paging);
        },
      };
    },
    node: ({ id }) =>
      id.startsWith('PR_') ? pullNode(pulls.find((pull) => pullId(pull) === id)) : threadNode(...findThread(id)),
    addPullRequestReviewThreadReply({ input }) {
      if (grant.pullRequests !== 'write') fail('FORBIDDEN', 'Resource not accessible by integration');
      const [pull, thread] = findThread(input.pullRequestReviewThreadId);
      const review = pull.reviews.find(({ id }) => `PRR_${id}` === input.pullRequestReviewId);
      if (review?.state !== 'PENDING' || review.author !== grant.account)
        fail('UNPROCESSABLE', 'Review is not pending');
      try {
        return { comment: { id: `PRRC_${pull.addReply(grant.account, thread, input.body, review).id}` } };
      } catch (error) {
        return fail('UNPROCESSABLE', error.errors[0]);
      }
    },
    resolveReviewThread({ input }) {
      if (grant.contents !== 'write') fail('FORBIDDEN', 'Resource not accessible by integration');
      const [pull, thread] = findThread(input.threadId);
      thread.resolvedBy ??= grant.account;
      return { thread: threadNode(pull, thread) };
    },
  };
}
