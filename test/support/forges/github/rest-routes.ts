import { filesJson, listedPullJson, noteJson, pullJson, reviewJson } from './entities.ts';
import {
  ACCOUNTS,
  findRepository,
  type Instance,
  isOurs,
  isVisibleTo,
  mayRead,
  type Note,
  type Pull,
  Refusal,
} from './state.ts';

const REPOSITORY = '/api/v3/repos/:owner/:repo';
const PULL = `${REPOSITORY}/pulls/:number{[0-9]+}`;
const STATES = { COMMENT: 'COMMENTED', APPROVE: 'APPROVED', REQUEST_CHANGES: 'CHANGES_REQUESTED' };

function found<T>(value: T | undefined): T {
  if (value === undefined) throw new Refusal(404, 'Not Found');
  return value;
}

export function addRestRoutes(instance: Instance): void {
  const { app } = instance.server;
  const viewer = (c) => c.get('grant').account;
  const repositoryNamed = (name: string) => findRepository(instance, name);
  const repositoryOf = (c) => found(repositoryNamed(`${c.req.param('owner')}/${c.req.param('repo')}`));
  const inlineNotes = (pull: Pull) => pull.threads.flatMap(({ comments }) => comments);

  function pullOf(c): Pull {
    const pull = found(repositoryOf(c).pulls[c.req.param('number') - 1]);
    if (pull.locked && c.req.method === 'POST')
      throw new Refusal(403, 'Unable to create comment because issue is locked.');
    return pull;
  }

  /** `key` names the list where the answer is an object with a count. */
  function page(c, items: unknown[], key?: string) {
    const size = Math.min(Number(c.req.query('per_page') ?? 30), instance.pageSize);
    const number = Number(c.req.query('page') ?? 1);
    const next = new URL(c.req.url);
    next.searchParams.set('page', String(number + 1));
    if (items.length > number * size) c.header('link', `<${next}>; rel="next"`);
    const shown = items.slice((number - 1) * size, number * size);
    return c.json(key ? { total_count: items.length, [key]: shown } : shown);
  }

  const notesPage = (c, notes: Note[]) =>
    page(
      c,
      notes.filter(isVisibleTo(viewer(c))).map((note) => noteJson(pullOf(c), note)),
    );

  app.get('/api/v3/user', (c) => c.json(viewer(c)));

  app.get('/api/v3/installation/repositories', (c) => {
    if (viewer(c).type !== 'Bot') throw new Refusal(403, 'You must authenticate with an installation access token');
    const installed = instance.repositories.filter(({ isOutsideInstallation }) => !isOutsideInstallation);
    return page(
      c,
      installed.map(({ id, fullName }) => ({ id, full_name: fullName })),
      'repositories',
    );
  });

  app.get(`${REPOSITORY}/pulls`, (c) => {
    const { state = 'open', direction = 'desc' } = c.req.query();
    const pulls = repositoryOf(c)
      .pulls.map(listedPullJson)
      .filter((pull) => state === 'all' || pull.state === state);
    return page(c, direction === 'desc' ? pulls.reverse() : pulls);
  });
  app.get(PULL, (c) => c.json(pullJson(pullOf(c))));
  app.get(`${PULL}/files`, (c) => page(c, filesJson(pullOf(c))));

  app.get(`${PULL}/reviews`, (c) =>
    page(
      c,
      pullOf(c)
        .reviews.filter(isVisibleTo(viewer(c)))
        .map(reviewJson),
    ),
  );
  app.post(`${PULL}/reviews`, (c) => {
    const { event, body, comments, commit_id } = c.get('body');
    if (event && event !== 'APPROVE' && !body) throw new Refusal(422, 'Unprocessable Entity', ['Body is required']);
    return c.json(reviewJson(pullOf(c).addReview(viewer(c), STATES[event] ?? 'PENDING', body, comments, commit_id)));
  });
  const reviewOf = (c) => found(pullOf(c).reviews.find(({ id }) => id === Number(c.req.param('id'))));
  app.get(`${PULL}/reviews/:id/comments`, (c) =>
    notesPage(
      c,
      inlineNotes(pullOf(c)).filter(({ review }) => review === reviewOf(c)),
    ),
  );
  app.post(`${PULL}/reviews/:id/events`, (c) => {
    const [review, { event, body = review.body }] = [reviewOf(c), c.get('body')];
    if (review.state !== 'PENDING' || review.author !== viewer(c))
      throw new Refusal(422, 'Could not submit the review');
    if (event !== 'COMMENT') instance.violations.push(`Review: ${event}`);
    return c.json(reviewJson(Object.assign(review, { state: STATES[event], body, createdAt: pullOf(c).touch() })));
  });
  app.delete(`${PULL}/reviews/:id`, (c) => {
    const [pull, review] = [pullOf(c), reviewOf(c)];
    if (review.state !== 'PENDING') throw new Refusal(422, 'Can not delete a non-pending pull request review');
    pull.reviews = pull.reviews.filter((other) => other !== review);
    pull.removeNotes((note) => note.review === review);
    return c.json(reviewJson(review));
  });

  app.get(`${PULL}/comments`, (c) => notesPage(c, inlineNotes(pullOf(c))));
  app.post(`${PULL}/comments`, (c) => {
    const pull = pullOf(c);
    const { in_reply_to, commit_id, ...draft } = c.get('body');
    if (in_reply_to !== undefined) {
      // Replies to replies are not supported.
      const thread = pull.threads.find(({ comments }) => comments[0].id === in_reply_to);
      if (!thread) throw new Refusal(422, 'Validation Failed', [{ field: 'in_reply_to', code: 'invalid' }]);
      return c.json(noteJson(pull, pull.addReply(viewer(c), thread, draft.body)), 201);
    }
    pull.addReview(viewer(c), 'COMMENTED', '', [draft], commit_id);
    return c.json(noteJson(pull, pull.threads.at(-1).comments[0]), 201);
  });

  app.get(`${REPOSITORY}/issues/:number/comments`, (c) => notesPage(c, pullOf(c).comments));
  app.post(`${REPOSITORY}/issues/:number/comments`, (c) =>
    c.json(noteJson(pullOf(c), pullOf(c).addComment(viewer(c), c.get('body').body)), 201),
  );

  app.on(['PATCH', 'DELETE'], `${REPOSITORY}/:section/comments/:id`, (c) => {
    const notesOf = (pull: Pull) => (c.req.param('section') === 'pulls' ? inlineNotes(pull) : pull.comments);
    const isAsked = (note: Note) => note.id === Number(c.req.param('id'));
    const pull = found(repositoryOf(c).pulls.find((each) => notesOf(each).some(isAsked)));
    const note = notesOf(pull).find(isAsked);
    if (note.author && !isOurs(note.author)) {
      instance.violations.push(`${c.req.method} of a comment by ${note.author.login}`);
    }
    if (c.req.method === 'DELETE') {
      pull.removeNotes(isAsked);
      return c.body(null, 204);
    }
    pull.editNote(note, viewer(c), c.get('body').body);
    return c.json(noteJson(pull, note));
  });

  function readable(c, what) {
    if (!mayRead(c.get('grant'), repositoryOf(c), what))
      throw new Refusal(403, 'Resource not accessible by integration');
    return repositoryOf(c);
  }

  app.get(`${REPOSITORY}/issues/:number{[0-9]+}`, (c) => {
    const number = Number(c.req.param('number'));
    const pull = repositoryOf(c).pulls[number - 1];
    if (pull) return c.json({ number, html_url: pull.url, ...pull.fields, pull_request: { html_url: pull.url } });
    const {
      repository,
      title,
      body,
      transferredTo: moved,
    } = found(readable(c, 'issues').issues.find((each) => each.number === number));
    if (moved) return c.redirect(`/api/v3/repos/${moved.repository.fullName}/issues/${moved.number}`, 301);
    return c.json({ number, title, body, html_url: `${instance.server.url}/${repository.fullName}/issues/${number}` });
  });

  app.get(`${PULL}/commits`, (c) => {
    const { repository, bases, head } = pullOf(c);
    const commits = repository.git.commits(bases.get(head), head).reverse();
    return page(
      c,
      commits.map(({ id, message, parents }) => ({
        sha: id,
        commit: { message: message.trimEnd() },
        parents: parents.map((sha) => ({ sha })),
      })),
    );
  });

  app.get(`${REPOSITORY}/commits/:ref/status`, (c) => {
    const statuses = readable(c, 'statuses').statuses.filter(({ sha }) => sha === c.req.param('ref'));
    const latest = [...new Map(statuses.map((status) => [status.context, status])).values()];
    return page(
      c,
      latest.map(({ description = null, target_url = null, ...rest }) => ({ ...rest, description, target_url })),
      'statuses',
    );
  });

  // Each run is taken for one of a suite of its own, so the default filter, `latest`, hides none.
  app.get(`${REPOSITORY}/commits/:ref/check-runs`, (c) => {
    const { checkRuns, fullName } = readable(c, 'checks');
    const runs = checkRuns
      .filter(({ sha }) => sha === c.req.param('ref'))
      .map(({ id, name, conclusion, title = null }) => ({
        ...{ id, name, conclusion, status: conclusion ? 'completed' : 'in_progress', app: { id: 15368 } },
        html_url: `${instance.server.url}/${fullName}/runs/${id}`,
        output: { title, summary: null },
      }));
    return page(c, runs.reverse(), 'check_runs');
  });

  app.get(`${REPOSITORY}/rules/branches/:branch`, (c) => {
    const required = repositoryOf(c).requiresResolution === 'ruleset' && c.req.param('branch') === 'main';
    return page(c, [
      { type: 'deletion' },
      { type: 'pull_request', parameters: { required_review_thread_resolution: required } },
    ]);
  });

  app.get(`${REPOSITORY}/collaborators/:login/permission`, (c) => {
    const account = found(Object.values(ACCOUNTS).find(({ login }) => login === c.req.param('login')));
    // Everyone can read a public repository.
    const permission = account === ACCOUNTS.outsider || account.type === 'Bot' ? 'read' : 'write';
    return c.json({ permission, role_name: permission, user: account });
  });

  app.get('/api/v3/search/code', (c) => {
    const [, term, name] = /^"([^"]+)" repo:(\S+)$/.exec(c.req.query('q')) ?? [];
    if (!name || !repositoryNamed(name)) throw new Refusal(422, 'Validation Failed');
    const items = repositoryNamed(name)
      .git.pathsWith(term)
      .map((path) => ({ path }));
    return c.json({ total_count: items.length, incomplete_results: false, items });
  });
}
