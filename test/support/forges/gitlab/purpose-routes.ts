import { page } from './entities.ts';
import { MERGE_REQUEST, PROJECT } from './project-routes.ts';
import type { Instance, MergeRequest, Project } from './state.ts';

/** An administrator can change the pattern. This one's also takes "Completes". */
const CLOSING = /\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|implements?|completes):? +([\w/-]*)#(\d+)/gi;
const OUTSIDE_TICKET = /\bcloses ([A-Z]+-\d+)/gi;

export function addPurposeRoutes(instance: Instance): void {
  const { app } = instance.server;
  const notFound = (c) => c.json({ message: '404 Not found' }, 404);

  function issueJson(project: Project, iid: number) {
    const issue = project?.issues[iid - 1];
    return (
      issue && {
        ...issue,
        iid,
        project_id: project.id,
        web_url: `${instance.externalUrl}/${project.path}/-/issues/${iid}`,
      }
    );
  }

  function commitsOf({ project, versions: [{ base_sha, head_sha }] }: MergeRequest) {
    return project.repository.commits(base_sha, head_sha);
  }

  app.get(`${PROJECT}/issues/:issue`, (c) => {
    if (c.get('project').accessLevels.issues === 'disabled') return c.json({ message: '403 Forbidden' }, 403);
    const issue = issueJson(c.get('project'), Number(c.req.param('issue')));
    return issue ? c.json(issue) : notFound(c);
  });

  app.get(`${MERGE_REQUEST}/closes_issues`, (c) => {
    const mergeRequest: MergeRequest = c.get('mergeRequest');
    const { title, description } = mergeRequest.fields;
    const text = [title, description, ...commitsOf(mergeRequest).map(({ message }) => message)].join('\n');
    const own = [...text.matchAll(CLOSING)].flatMap(
      ([, path, iid]) =>
        issueJson(path ? instance.projects.find((each) => each.path === path) : mergeRequest.project, Number(iid)) ??
        [],
    );
    const outside = [...text.matchAll(OUTSIDE_TICKET)].map(([, id]) => ({ id, title: `External Issue ${id}` }));
    return page(c, [...own, ...outside], (row) => row);
  });

  // These commits come from the database, which keeps no parents.
  app.get(`${MERGE_REQUEST}/commits`, (c) =>
    page(c, commitsOf(c.get('mergeRequest')), ({ id, message }) => ({ id, message, parent_ids: [] })),
  );

  app.get(`${PROJECT}/repository/commits/:sha`, (c) => {
    const [{ id, message, parents }] = c
      .get('project')
      .repository.commits(`${c.req.param('sha')}^`, c.req.param('sha'));
    return c.json({ id, message, parent_ids: parents });
  });

  app.get(`${PROJECT}/repository/commits/:sha/statuses`, (c) => {
    const rows = c.get('project').statuses.filter(({ sha }) => sha === c.req.param('sha'));
    const blank = { allow_failure: false, description: null, target_url: null };
    return page(c, c.req.query('sort') === 'desc' ? rows.reverse() : rows, (row) => ({ ...blank, ...row }));
  });
}
