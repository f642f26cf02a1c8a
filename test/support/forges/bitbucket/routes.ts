import * as z from 'zod';
import { USERS } from '../fake-server.ts';
import { suggestionsOf } from '../markdown.ts';
import { accountJson, activityJson, commentJson, pullJson, repositoryJson, uuidOf } from './entities.ts';
import { API } from './gate.ts';
import { type Anchor, type Instance, refuse } from './state.ts';

const REPOSITORY = `${API}/repositories/:workspace/:slug`;
const PULL = `${REPOSITORY}/pullrequests/:id`;
const COMMENT = `${PULL}/comments/:comment`;

const line = z.int().min(1).optional();
const edited = z.strictObject({ content: z.strictObject({ raw: z.string().min(1) }) });
const created = edited.extend({
  parent: z.strictObject({ id: z.int() }).optional(),
  inline: z.strictObject({ path: z.string(), from: line, to: line, start_from: line, start_to: line }).optional(),
});

/** A page may be shorter than was asked for, and only `next` tells that there is another. */
function page(c, rows: unknown[], longest: number) {
  const asked = Number(c.req.query('pagelen') ?? 10);
  if (!(asked >= 10 && asked <= longest)) refuse(400, 'Invalid pagelen');
  const pagelen = Math.min(asked, 40);
  const number = Number(c.req.query('page') ?? 1);
  const next = new URL(c.req.url);
  next.searchParams.set('page', String(number + 1));
  const values = rows.slice((number - 1) * pagelen, number * pagelen);
  return c.json({ pagelen, values, next: number * pagelen < rows.length ? next.href : undefined });
}

function toAnchor({ path, from, to, start_from, start_to }: z.output<typeof created>['inline']): Anchor {
  const anchor: Anchor = to
    ? { path, side: 'new', startLine: start_to ?? to, line: to }
    : { path, side: 'old', startLine: start_from ?? from, line: from };
  return anchor.startLine > anchor.line ? refuse(400, '"start_to" must be less than or equal to "to"') : anchor;
}

export function addRoutes({ server: { app }, repositories, violations }: Instance): void {
  function repositoryOf(c) {
    const name = `${c.req.param('workspace')}/${c.req.param('slug')}`.toLowerCase();
    const found = repositories.find((each) => each.name === name) ?? refuse(404, 'Repository not found');
    return found.isClosed ? refuse(403, 'You may not have access to this repository.') : found;
  }
  const pullOf = (c) => repositoryOf(c).pulls[c.req.param('id') - 1] ?? refuse(404, 'Not found');
  function commentOf(c) {
    const found = pullOf(c).find(c.req.param('comment'));
    return found && !found.isDeleted ? found : refuse(404, 'Not found');
  }
  const ownCommentOf = (c) => (commentOf(c).author === c.get('account') ? commentOf(c) : refuse(403, 'Forbidden'));
  function bodyOf<T>(c, schema: z.ZodType<T>): T {
    const { data, error } = schema.safeParse(c.get('body'));
    return data ?? refuse(400, error.message);
  }

  app.get(`${API}/user`, (c) => c.json(accountJson(c.get('account'))));

  app.get(`${API}/repositories/:workspace`, (c) => {
    const workspace = c.req.param('workspace').toLowerCase();
    const owned = repositories.filter(({ name }) => name.startsWith(`${workspace}/`));
    if (owned.length === 0) refuse(404, `No workspace with identifier '${workspace}'.`);
    const rows = owned
      .filter(({ isClosed }) => !isClosed)
      .map((repository) => ({
        ...repositoryJson(repository),
        uuid: uuidOf({ id: repositories.indexOf(repository), login: '' }),
        mainbranch: repository.git && { type: 'branch', name: 'main' },
      }));
    return page(c, rows, 100);
  });

  app.get(`${API}/workspaces/:workspace/members/:member`, (c) => {
    const user = [USERS.bot, USERS.dev, USERS.member].find((each) => uuidOf(each) === c.req.param('member'));
    return user ? c.json({ type: 'workspace_membership', user: accountJson(user) }) : refuse(404, 'Not found');
  });

  app.get(REPOSITORY, (c) => c.json({ ...repositoryJson(repositoryOf(c)), is_private: !!repositoryOf(c).isPrivate }));

  app.get(`${REPOSITORY}/commit/:hash`, (c) => {
    const { git } = repositoryOf(c);
    try {
      return c.json({ type: 'commit', hash: git.tip(c.req.param('hash')) });
    } catch {
      return refuse(404, 'Commit not found');
    }
  });

  app.get(`${REPOSITORY}/pullrequests`, (c) => {
    const states = c.req.queries('state') ?? ['OPEN'];
    const order = c.req.query('sort') === '-created_on' ? 'id' : 'updatedAt';
    const pulls = repositoryOf(c).pulls.filter(({ state }) => states.includes(state));
    return page(c, pulls.sort((a, b) => Number(b[order]) - Number(a[order])).map(pullJson), 50);
  });

  app.get(PULL, (c) => c.json(pullJson(pullOf(c))));
  app.get(`${PULL}/commits`, (c) => {
    const rows = pullOf(c)
      .commits()
      .map(({ id, message, parents }) => ({ hash: id, message, parents: parents.map((hash) => ({ hash })) }));
    return page(c, rows, 100);
  });
  app.get(`${PULL}/statuses`, (c) => {
    const rows = pullOf(c).builds.map(({ commit, at, ...build }) => ({
      ...{ ...build, type: 'build', updated_on: at },
      links: { commit: { href: c.req.url.replace(/pullrequests\/.*/, `commit/${commit}`) } },
    }));
    return page(c, c.req.query('sort') === '-updated_on' ? rows.reverse() : rows, 100);
  });
  app.get(`${PULL}/activity`, (c) => page(c, activityJson(pullOf(c)), 50));
  app.get(`${PULL}/comments`, (c) => {
    const rows = pullOf(c).comments.map((comment) => commentJson(comment, c.req.query('fields')?.split(',')));
    return page(c, rows, 100);
  });

  app.post(`${PULL}/comments`, (c) => {
    const { content, inline, parent } = bodyOf(c, created);
    const answered = parent && pullOf(c).find(parent.id);
    if (parent && (!answered || answered.isDeleted)) refuse(400, 'Invalid parent');
    if (inline?.from && inline.to) violations.push('"from" and "to" are two files, not a range');
    if (content.raw.includes('suggestion') && suggestionsOf(content.raw).length > 0) {
      violations.push('What a suggestion replaces is not documented');
    }
    const place = { parent: answered, anchor: inline && toAnchor(inline) };
    return c.json(commentJson(pullOf(c).add(c.get('account'), content.raw, place)), 201);
  });

  app.put(COMMENT, (c) => {
    pullOf(c).edit(ownCommentOf(c), bodyOf(c, edited).content.raw);
    return c.json(commentJson(commentOf(c)));
  });

  app.delete(COMMENT, (c) => {
    ownCommentOf(c).isDeleted = true;
    return c.body(null, 204);
  });

  app.post(`${COMMENT}/resolve`, (c) => {
    const comment = commentOf(c);
    if (comment.parent || !comment.anchor) refuse(403, 'Only a top-level comment on the diff can be resolved.');
    if (comment.resolvedBy) refuse(409, 'Comment has already been resolved.');
    comment.resolvedBy = c.get('account');
    return c.json({ type: 'comment_resolution', user: accountJson(comment.resolvedBy) });
  });
}
