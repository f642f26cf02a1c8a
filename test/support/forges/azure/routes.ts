import { anchorFault, trackedTo } from './positions.ts';
import { guid, IDENTITIES, type Instance, isOurs, type Pull, Refusal, TEAM_PROJECT } from './state.ts';

const REPOSITORY = '/:project/_apis/git/repositories/:repository';
const PULL = `${REPOSITORY}/pullRequests/:pull`;
const CHANGE_TYPES = { added: 'add', deleted: 'delete', modified: 'edit', renamed: 'edit, rename' };
const COMMENT_RESOLUTION_POLICY = 'c6a1889d-b943-4856-b76f-9e46bb6b0df2';

const wrapped = (value: unknown[]) => ({ count: value.length, value });
const isNamed = ({ id, name }, given: string) => [id, name.toLowerCase()].includes(given.toLowerCase());

function found<T>(value: T | undefined, typeKey: string): T {
  if (value === undefined) throw new Refusal(404, typeKey, 'It does not exist, or you may not see it.');
  return value;
}

export function pullJson(pull: Pull) {
  const { instance, repository, fields } = pull;
  const project = { ...TEAM_PROJECT, visibility: instance.visibility };
  return {
    pullRequestId: pull.id,
    repository: { id: repository.id, name: repository.name, project },
    status: pull.status,
    createdBy: IDENTITIES.dev,
    creationDate: pull.creationDate,
    closedDate: pull.closedDate,
    title: fields.title,
    description: fields.description,
    isDraft: instance.newestVersion < 5 ? undefined : (fields.draft ?? false),
    sourceRefName: pull.sourceRef,
    targetRefName: 'refs/heads/main',
    forkSource: fields.fork ? { name: `refs/heads/${fields.branch}`, repository: { id: guid(999) } } : undefined,
    // These two are as of the last merge attempt, which lags.
    lastMergeSourceCommit: { commitId: pull.iterations[0].head },
    lastMergeCommit: { commitId: pull.mergeCommit ?? 'e'.repeat(40) },
    completionOptions: pull.completionOptions,
    supportsIterations: true,
  };
}

export function addRoutes(instance: Instance): void {
  const { app } = instance.server;

  function repositoriesOf(c) {
    const project = c.req.param('project') ?? TEAM_PROJECT.id;
    found(isNamed(TEAM_PROJECT, project) || undefined, 'ProjectDoesNotExistWithNameException');
    return instance.repositories;
  }

  function repositoryOf(c) {
    return found(
      repositoriesOf(c).find((each) => !each.isDisabled && isNamed(each, c.req.param('repository'))),
      'GitRepositoryNotFoundException',
    );
  }

  function pullOf(c): Pull {
    if (c.req.method !== 'GET' && instance.denied.has(c.get('identity'))) {
      throw new Refusal(
        403,
        'GitNeedsPermissionException',
        "TF401027: You need the Git 'PullRequestContribute' permission.",
      );
    }
    return found(
      repositoryOf(c).pulls.find(({ id }) => id === Number(c.req.param('pull'))),
      'GitPullRequestNotFoundException',
    );
  }

  const threadOf = (c) =>
    found(
      pullOf(c).threads.find(({ id }) => id === Number(c.req.param('thread'))),
      'CommentThreadNotFoundException',
    );

  app.get('/_apis/connectionData', (c) => {
    const { id, displayName, uniqueName, descriptor } = c.get('identity');
    const properties = { Account: { $type: 'System.String', $value: uniqueName } };
    return c.json({
      authenticatedUser: { id, providerDisplayName: displayName, subjectDescriptor: descriptor, properties },
    });
  });

  app.get('/_apis/permissions/2e9eb7ed-3c0a-47d4-87c1-0ffdd275fd87/16384', (c) => {
    const isKnown = instance.repositories.some(({ id }) => c.req.query('tokens') === `repoV2/${TEAM_PROJECT.id}/${id}`);
    return c.json(wrapped([isKnown && !instance.denied.has(c.get('identity'))]));
  });

  app.get('/:project/_apis/git/policy/configurations', (c) => {
    if (instance.newestVersion < 5) return c.html('<html>Page not found</html>', 404);
    const { repositoryId, refName, policyType } = c.req.query();
    const isBlocking = instance.repositories.find(({ id }) => id === repositoryId).requiresResolution;
    const policies = [
      { isEnabled: true, isBlocking: true, type: { id: 'fa4e907d-c16b-4a4c-9dfa-4906e5d171dd' } },
      { isEnabled: true, isBlocking, type: { id: COMMENT_RESOLUTION_POLICY } },
    ];
    return c.json(
      wrapped(policies.filter(({ type }) => refName === 'refs/heads/main' && type.id === (policyType ?? type.id))),
    );
  });

  app.post('/:project/_apis/search/codesearchresults', (c) => {
    if (!instance.hasCodeSearch) return c.html('<html>Page not found</html>', 404);
    const { searchText, filters, $top } = c.get('body');
    if (!filters.Project || !($top >= 1))
      throw new Refusal(400, 'InvalidQueryException', 'Project and $top are required.');
    const { git } = instance.repositories.find(({ name }) => name === filters.Repository[0]);
    const results = git.pathsWith(searchText.replaceAll('"', '')).map((path) => ({ path: `/${path}` }));
    return c.json({ count: results.length, results, infoCode: 0 });
  });

  function pullsPage(c, all: Pull[]) {
    const { 'searchCriteria.status': status = 'active', $skip = 0, $top = 101 } = c.req.query();
    const pulls = all.filter((pull) => status === 'all' || pull.status === status).sort((a, b) => b.id - a.id);
    const page = pulls.slice(Number($skip), Number($skip) + Number($top)).map(pullJson);
    return c.json(wrapped(page.map((pull) => ({ ...pull, description: pull.description?.slice(0, 400) }))));
  }

  app.get(`${REPOSITORY}/pullrequests`, (c) => pullsPage(c, repositoryOf(c).pulls));
  app.get('/:project/_apis/git/pullrequests', (c) =>
    pullsPage(
      c,
      repositoriesOf(c).flatMap(({ pulls }) => pulls),
    ),
  );

  app.on('GET', ['/_apis/git/repositories', '/:project/_apis/git/repositories'], (c) =>
    c.json(
      wrapped(
        repositoriesOf(c).map(({ id, name, git, isDisabled = false }) => ({
          ...{ id, name, isDisabled, project: TEAM_PROJECT },
          defaultBranch: git ? 'refs/heads/main' : undefined,
        })),
      ),
    ),
  );

  app.get(PULL, (c) => c.json(pullJson(pullOf(c))));

  app.get('/_apis/wit/workitems/:id', (c) => {
    const id = Number(c.req.param('id'));
    return c.json({ id, rev: 1, ...found(instance.workItems.get(id), 'WorkItemUnauthorizedAccessException') });
  });

  app.get(`${PULL}/workitems`, (c) => c.json(wrapped(pullOf(c).linkedWorkItems.map((id) => ({ id: String(id) })))));
  app.get(`${PULL}/statuses`, (c) => c.json(wrapped(pullOf(c).statuses)));

  app.get('/:project/_apis/policy/evaluations', (c) => {
    const isAsked = ({ id }: Pull) =>
      c.req.query('artifactId') === `vstfs:///CodeReview/CodeReviewId/${TEAM_PROJECT.id}/${id}`;
    const pull = found(instance.repositories.flatMap(({ pulls }) => pulls).find(isAsked), 'ArtifactNotFoundException');
    return c.json(wrapped(pull.evaluations));
  });

  // A list has no parents, and cuts long messages short.
  app.get(`${PULL}/commits`, (c) => {
    const { base, head } = pullOf(c).iterations.at(-1);
    const commits = repositoryOf(c).git.commits(base, head);
    return c.json(
      wrapped(
        commits.map(({ id, message }) => ({
          commitId: id,
          comment: message.slice(0, 100),
          commentTruncated: message.length > 100 || undefined,
        })),
      ),
    );
  });

  app.get(`${REPOSITORY}/commits/:commit`, (c) => {
    const [{ id, parents, message }] = repositoryOf(c).git.commits(`${c.req.param('commit')}^`, c.req.param('commit'));
    return c.json({ commitId: id, parents, comment: message });
  });

  app.get(`${PULL}/labels`, (c) =>
    c.json(wrapped(pullOf(c).labels.map((name, index) => ({ id: guid(index), name, active: true })))),
  );

  app.get(`${PULL}/iterations`, (c) =>
    c.json(
      wrapped(
        pullOf(c).iterations.map(({ id, head, base, createdDate }) => ({
          id,
          createdDate,
          sourceRefCommit: { commitId: head },
          commonRefCommit: { commitId: base },
        })),
      ),
    ),
  );

  app.get(`${PULL}/iterations/:iteration/changes`, (c) => {
    const all = pullOf(c).changes(Number(c.req.param('iteration')));
    const skip = Number(c.req.query('$skip') ?? 0);
    const end = skip + Math.min(Number(c.req.query('$top') ?? 100), instance.changesPerPage);
    const changeEntries = all.slice(skip, end).map(({ changeTrackingId, status, oldPath, newPath }) => ({
      changeTrackingId,
      changeType: CHANGE_TYPES[status],
      item: { path: status === 'deleted' ? null : `/${newPath}` },
      originalPath: status === 'deleted' || status === 'renamed' ? `/${oldPath}` : undefined,
    }));
    return c.json({ changeEntries, nextSkip: end < all.length ? end : undefined });
  });

  app.get(`${PULL}/threads`, (c) =>
    c.json(wrapped(pullOf(c).threads.map((thread) => trackedTo(pullOf(c), thread, Number(c.req.query('$iteration')))))),
  );

  app.post(`${PULL}/threads`, (c) => {
    const { comments: [first] = [], ...fields } = c.get('body');
    const thread = pullOf(c).addThread(c.get('identity'), first?.content, fields, first?.commentType);
    const fault = thread.threadContext && anchorFault(pullOf(c), thread);
    if (fault) instance.violations.push(`Bad anchor ${JSON.stringify(thread.threadContext)}: ${fault}`);
    return c.json(thread);
  });

  app.patch(`${PULL}/threads/:thread`, (c) => c.json(Object.assign(threadOf(c), c.get('body'))));

  app.post(`${PULL}/threads/:thread/comments`, (c) =>
    c.json(pullOf(c).addComment(threadOf(c), c.get('identity'), c.get('body'))),
  );

  app.on(['PATCH', 'DELETE'], `${PULL}/threads/:thread/comments/:comment`, (c) => {
    const thread = threadOf(c);
    const comment = found(
      thread.comments.find(({ id, isDeleted }) => id === Number(c.req.param('comment')) && !isDeleted),
      'CommentNotFoundException',
    );
    if (comment.author !== c.get('identity')) {
      if (!isOurs(comment.author))
        instance.violations.push(`${c.req.method} of a comment by ${comment.author.uniqueName}`);
      throw new Refusal(403, 'CommentCannotBeUpdatedException', 'Only its author can change a comment.');
    }
    const now = instance.server.clock.now();
    if (c.req.method === 'PATCH') {
      pullOf(c).checkContent(comment.author, c.get('body').content);
      return c.json(
        Object.assign(comment, { content: c.get('body').content, lastUpdatedDate: now, lastContentUpdatedDate: now }),
      );
    }
    Object.assign(comment, { isDeleted: true, content: undefined, lastUpdatedDate: now });
    thread.isDeleted = thread.comments.every(({ isDeleted }) => isDeleted);
    return c.body(null, 200);
  });
}
