import { credentialsOf, TOKENS, USERS } from '../fake-server.ts';
import { basicMergeRequestJson, mergeRequestJson, page, projectJson, userJson } from './entities.ts';
import type { Instance } from './state.ts';

export const PROJECT = '/api/v4/projects/:project';
export const MERGE_REQUEST = `${PROJECT}/merge_requests/:iid`;

const SCOPES = { [TOKENS.write]: ['api'], [TOKENS.readOnly]: ['read_api', 'read_repository'] };

export function addProjectRoutes(instance: Instance): void {
  const { app } = instance.server;
  app.notFound((c) => c.json({ error: '404 Not Found' }, 404));

  // A job token is in no list of scopes: every route that we use refuses it.
  app.use('/api/v4/*', async (c, next) => {
    const scopes = SCOPES[c.req.header('private-token') ?? credentialsOf(c.req.header('authorization')).token];
    if (!scopes) return c.json({ message: '401 Unauthorized' }, 401);
    if (c.req.method !== 'GET' && !scopes.includes('api'))
      return c.json({ error: 'insufficient_scope', scope: 'api' }, 403);
    c.set('scopes', scopes);
    await next();
  });

  app.use(`${PROJECT}/*`, async (c, next) => {
    const name = c.req.param('project');
    const moved = instance.projects.find(({ formerPaths }) => formerPaths.includes(name));
    if (moved && c.req.method !== 'GET')
      return c.json({ message: 'Non GET methods are not allowed for moved projects' }, 405);
    if (moved) return c.redirect(c.req.url.replace(encodeURIComponent(name), String(moved.id)), 301);
    const project = instance.projects.find(({ id, path }) => String(id) === name || path === name.toLowerCase());
    if (!project) return c.json({ message: '404 Project Not Found' }, 404);
    c.set('project', project);
    await next();
  });

  app.use(`${MERGE_REQUEST}/*`, async (c, next) => {
    const mergeRequest = c.get('project').mergeRequests[Number(c.req.param('iid')) - 1];
    if (!mergeRequest) return c.json({ message: '404 Not found' }, 404);
    c.set('mergeRequest', mergeRequest);
    await next();
  });

  app.get('/api/v4/user', (c) => c.json({ ...userJson(USERS.bot), bot: true }));
  app.get('/api/v4/personal_access_tokens/self', (c) => c.json({ active: true, scopes: c.get('scopes') }));
  app.get(PROJECT, (c) => c.json(projectJson(instance, c.get('project'))));
  app.get(MERGE_REQUEST, (c) => c.json(mergeRequestJson(c.get('mergeRequest'))));

  app.get(`${PROJECT}/members/all/:user`, (c) => {
    const level = c.get('project').members.get(Number(c.req.param('user')));
    return level ? c.json({ access_level: level }) : c.json({ message: '404 Not found' }, 404);
  });

  app.get(`${PROJECT}/merge_requests`, (c) => {
    const { state = 'all', created_after, sort } = c.req.query();
    if (!['opened', 'closed', 'locked', 'merged', 'all'].includes(state)) {
      return c.json({ error: 'state does not have a valid value' }, 400);
    }
    const rows = c
      .get('project')
      .mergeRequests.filter(
        (row) => [row.state, 'all'].includes(state) && row.createdAt >= new Date(created_after ?? 0),
      );
    return page(c, sort === 'asc' ? rows : rows.reverse(), basicMergeRequestJson);
  });

  app.get(`${MERGE_REQUEST}/versions`, (c) =>
    page(c, c.get('mergeRequest').builtVersions(), (refs) => ({
      base_commit_sha: refs.base_sha,
      start_commit_sha: refs.start_sha,
      head_commit_sha: refs.head_sha,
      state: 'collected',
    })),
  );

  app.get(`${PROJECT}/search`, (c) => {
    const { scope, search } = c.req.query();
    if (scope !== 'blobs' || !instance.codeSearch) {
      return c.json({ message: `400 Bad request - Scope '${scope}' is not available for this search` }, 400);
    }
    const { repository } = c.get('project');
    const hits = repository
      .git('ls-tree', '-r', '-z', '--name-only', 'main')
      .split('\0')
      .flatMap((path) => (repository.read('main', path) ?? '').split('\n').map((data) => ({ path, data })))
      .filter(({ data }) => data.toLowerCase().includes(search.toLowerCase()));
    return page(c, hits, (hit) => ({ ...hit, filename: hit.path, ref: 'main' }));
  });
}
