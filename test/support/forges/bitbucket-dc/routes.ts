import * as z from 'zod';
import { type Anchor, type Pull, refuse } from '../bitbucket/state.ts';
import { USERS } from '../fake-server.ts';
import { suggestionsOf } from '../markdown.ts';
import {
  activitiesJson,
  anchorJson,
  commentJson,
  type DataCenter,
  lineTypeOf,
  pullJson,
  userJson,
} from './entities.ts';
import { API } from './gate.ts';

const PULLS = `${API}/projects/:key/repos/:slug/pull-requests`;
const PULL = `${PULLS}/:id`;
const COMMENT = `${PULL}/comments/:comment`;
/** The last has a name that holds the outsider's. */
const WRITERS = [USERS.dev, USERS.member, { id: 105, login: 'not-an-outsider' }];

const text = z.string().min(1).max(32_767, 'Please enter a non-empty value less than 32768 characters');
const lineType = z.enum(['ADDED', 'REMOVED', 'CONTEXT']);
const anchor = z.strictObject({
  diffType: z.literal('EFFECTIVE').optional(),
  path: z.string(),
  srcPath: z.string().optional(),
  line: z.int(),
  lineType,
  fileType: z.enum(['FROM', 'TO']),
  multilineMarker: z.strictObject({ startLine: z.int(), startLineType: lineType }).optional(),
  multilineSpan: z.record(z.string(), z.int()).optional(),
});
const created = z.strictObject({ text, parent: z.strictObject({ id: z.int() }).optional(), anchor: anchor.optional() });
const updated = z.strictObject({ version: z.int(), text: text.optional(), threadResolved: z.boolean().optional() });

/** The administrator caps a page, so only `nextPageStart` tells where the next one begins. */
function page(c, rows: unknown[]) {
  const start = Number(c.req.query('start') ?? 0);
  const limit = Math.min(Number(c.req.query('limit') ?? 25), 40);
  const isLastPage = start + limit >= rows.length;
  const values = rows.slice(start, start + limit);
  return c.json({ values, start, limit, isLastPage, nextPageStart: isLastPage ? undefined : start + limit });
}

export function addRoutes(instance: DataCenter): void {
  const { server, repositories, violations } = instance;
  const { app } = server;
  const named = (key: string, slug: string) =>
    repositories.find(({ name }) => name.toLowerCase() === `${key}/${slug}`.toLowerCase());
  const repositoryOf = (c) => named(c.req.param('key'), c.req.param('slug')) ?? refuse(404, 'No such repository');
  function pullOf(c) {
    const { pulls, isArchived } = repositoryOf(c);
    if (isArchived && c.req.method !== 'GET') refuse(409, 'The repository is archived');
    return pulls[c.req.param('id') - 1] ?? refuse(404, 'No such pull request');
  }
  const commentOf = (c) => pullOf(c).find(c.req.param('comment')) ?? refuse(404, 'No such comment');
  function changedComment(c, version: number) {
    if (commentOf(c).author !== c.get('account')) refuse(401, 'You are not permitted to change this comment');
    return commentOf(c).version === version ? commentOf(c) : refuse(409, 'The comment is out of date');
  }
  function bodyOf<T>(c, schema: z.ZodType<T>): T {
    const { data, error } = schema.safeParse(c.get('body'));
    return data ?? refuse(400, error.message);
  }
  const answer = (pull: Pull, comment) => ({ ...commentJson(pull, comment), anchor: anchorJson(pull, comment) });

  /** The server stores a wrong anchor, and then does not show it. */
  function takeAnchor(pull: Pull, sent: z.output<typeof anchor>, body: string): Anchor {
    const { path, line, multilineMarker: marker, multilineSpan } = sent;
    const side = sent.fileType === 'TO' ? 'new' : 'old';
    const taken: Anchor = { path, side, line, startLine: (instance.keepsRanges && marker?.startLine) || line };
    const span = side === 'new' ? 'dstSpan' : 'srcSpan';
    const faults = {
      'line type': sent.lineType !== lineTypeOf(pull, taken, line),
      'first line type': marker && marker.startLineType !== lineTypeOf(pull, taken, marker.startLine),
      span: marker && (multilineSpan?.[`${span}Start`] !== marker.startLine || multilineSpan[`${span}End`] !== line),
      'source path': (sent.srcPath ?? path) !== pull.fileOf(path)?.oldPath,
      'side for a suggestion': side === 'old' && suggestionsOf(body).length > 0,
    };
    for (const [what, isWrong] of Object.entries(faults))
      if (isWrong) violations.push(`Wrong ${what}: ${path}:${line}`);
    return taken;
  }

  app.get(`${API}/projects/:key/repos`, (c) => {
    const key = c.req.param('key').toUpperCase();
    const owned = repositories.filter(({ name }) => name.toUpperCase().startsWith(`${key}/`));
    if (owned.length === 0) refuse(404, `Project ${key} does not exist.`);
    return page(
      c,
      owned.map((repository) => ({
        id: repositories.indexOf(repository) + 1,
        slug: repository.name.split('/')[1],
        state: 'AVAILABLE',
        archived: repository.isArchived ?? false,
        project: { key },
      })),
    );
  });

  app.get(`${API}/projects/:key/repos/:slug/branches`, (c) =>
    page(c, repositoryOf(c).git ? [{ id: 'refs/heads/main', displayId: 'main', isDefault: true }] : []),
  );

  app.get(`${API}/application-properties`, (c) => c.json({ version: instance.version, displayName: 'Bitbucket' }));

  app.get(`${API}/users`, (c) => {
    const { filter = '', 'permission.1': permission, ...query } = c.req.query();
    if (permission && !named(query['permission.1.projectKey'], query['permission.1.repositorySlug'])) {
      refuse(400, 'The permission filter names no repository');
    }
    const users = permission === 'REPO_WRITE' ? WRITERS : [...WRITERS, USERS.outsider];
    return page(c, users.filter(({ login }) => login.includes(filter)).map(userJson));
  });

  app.get(PULLS, (c) => {
    const wanted = c.req.query('state') ?? 'OPEN';
    const pulls = repositoryOf(c).pulls.filter(({ state }) => wanted === 'ALL' || state === wanted);
    return page(c, pulls.sort((a, b) => Number(b.updatedAt) - Number(a.updatedAt)).map(pullJson));
  });

  app.get(PULL, (c) => c.json(pullJson(pullOf(c))));
  app.get(`${PULL}/commits`, (c) =>
    page(
      c,
      pullOf(c)
        .commits()
        .map(({ id, message, parents }) => ({
          id,
          message: message.trimEnd(),
          parents: parents.map((each) => ({ id: each })),
        })),
    ),
  );
  app.get('/rest/build-status/latest/commits/:commit', (c) => {
    const builds = repositories.flatMap(({ pulls }) => pulls).flatMap(({ builds }) => builds);
    const rows = builds
      .filter(({ commit }) => commit === c.req.param('commit'))
      .map(({ commit: _, at, ...build }) => ({ ...build, dateAdded: Number(at) }));
    return page(c, c.req.query('orderBy') === 'OLDEST' ? rows : rows.reverse());
  });
  app.get(`${PULL}/activities`, (c) => page(c, activitiesJson(pullOf(c))));
  app.get(`${PULL}/comments`, () => refuse(400, 'The path query parameter is required when retrieving comments.'));
  app.get(COMMENT, (c) => c.json(answer(pullOf(c), commentOf(c))));

  // A pull request's ref is brought up to date only when its changes are looked at.
  app.get(`${PULL}/changes`, (c) => {
    const { id, repository, source, fields } = pullOf(c);
    repository.git.git('fetch', '--quiet', source.git.path, `+${fields.branch}:refs/pull-requests/${id}/from`);
    return page(c, []);
  });

  app.post(`${PULL}/comments`, (c) => {
    const [pull, body] = [pullOf(c), bodyOf(c, created)];
    const parent = body.parent && (pull.find(body.parent.id) ?? refuse(404, 'No such parent comment'));
    const place = { parent, anchor: body.anchor && takeAnchor(pull, body.anchor, body.text) };
    return c.json(answer(pull, pull.add(c.get('account'), body.text, place)), 201);
  });

  app.put(COMMENT, (c) => {
    const body = bodyOf(c, updated);
    const comment = changedComment(c, body.version);
    if (body.threadResolved !== undefined && instance.resolvesThreads) {
      comment.resolvedBy = body.threadResolved ? c.get('account') : undefined;
    }
    pullOf(c).edit(comment, body.text ?? comment.text);
    return c.json(answer(pullOf(c), comment));
  });

  app.delete(COMMENT, (c) => {
    const { comments } = pullOf(c);
    const comment = changedComment(c, Number(c.req.query('version') ?? -1));
    if (comments.some(({ parent }) => parent === comment)) refuse(409, 'A comment with replies cannot be deleted');
    comments.splice(comments.indexOf(comment), 1);
    return c.body(null, 204);
  });
}
