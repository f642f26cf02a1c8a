import { USERS } from '../fake-server.ts';
import { basicMergeRequestJson, page, projectJson } from './entities.ts';
import type { Instance, Project } from './state.ts';

const GROUP = '/api/v4/groups/:group';

const namespaceOf = ({ path }: Project) => path.slice(0, path.lastIndexOf('/'));
const isUser = (name: string) => Object.hasOwn(USERS, name);
const isBeneath = ({ path }: Project, group: string) => path.startsWith(`${group}/`);

/** Groups are the folders in the projects' paths, apart from users' names. */
export function addOwnerRoutes(instance: Instance): void {
  const { app } = instance.server;
  /** A group's id is its place here, from 1. */
  const groups: string[] = [];

  app.use(`${GROUP}/*`, async (c, next) => {
    const name = c.req.param('group').toLowerCase();
    const group = groups[Number(name) - 1] ?? name;
    if (isUser(group) || !instance.projects.some((project) => isBeneath(project, group))) {
      return c.json({ message: '404 Group Not Found' }, 404);
    }
    if (!groups.includes(group)) groups.push(group);
    c.set('group', group);
    await next();
  });

  function projectsPage(c, projects: Project[]) {
    const { archived, sort = 'desc' } = c.req.query();
    const rows = projects.filter((project) => archived === undefined || String(project.archived) === archived);
    return page(c, sort === 'asc' ? rows : rows.reverse(), (project) => projectJson(instance, project));
  }

  app.get(GROUP, (c) => c.json({ id: groups.indexOf(c.get('group')) + 1, full_path: c.get('group') }));

  app.get(`${GROUP}/projects`, (c) => {
    const [group, { include_subgroups = 'false', with_shared = 'true' }] = [c.get('group'), c.req.query()];
    const isListed = (project: Project) =>
      (include_subgroups === 'true' ? isBeneath(project, group) : namespaceOf(project) === group) ||
      (with_shared === 'true' && project.sharedWith?.includes(group));
    return projectsPage(c, instance.projects.filter(isListed));
  });

  app.get('/api/v4/users/:user/projects', (c) => {
    const user = c.req.param('user').toLowerCase();
    if (!isUser(user)) return c.json({ message: '404 User Not Found' }, 404);
    return projectsPage(
      c,
      instance.projects.filter((project) => namespaceOf(project) === user),
    );
  });

  app.get(`${GROUP}/merge_requests`, (c) => {
    const { state = 'all', updated_after, non_archived = 'true', order_by, sort } = c.req.query();
    const time = order_by === 'updated_at' ? 'updatedAt' : 'createdAt';
    const since = new Date(updated_after ?? 0);
    const rows = instance.projects
      .filter((project) => isBeneath(project, c.get('group')) && !(project.archived && non_archived === 'true'))
      .flatMap(({ mergeRequests }) => mergeRequests)
      .filter((row) => [row.state, 'all'].includes(state) && row.updatedAt >= since)
      .sort((a, b) => +a[time] - +b[time]);
    return page(c, sort === 'asc' ? rows : rows.reverse(), basicMergeRequestJson);
  });
}
