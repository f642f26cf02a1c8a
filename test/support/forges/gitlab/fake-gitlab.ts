import type { Files } from '../../repository.ts';
import { type FakeForge, startFakeServer, TOKENS, USERS } from '../fake-server.ts';
import { HostedRepository } from '../hosted-repository.ts';
import type { SeenThread, TestProject, TestPullRequest } from '../test-forge.ts';
import { projectJson } from './entities.ts';
import { addGate } from './gate.ts';
import { applySuggestion } from './markdown.ts';
import { addNoteRoutes } from './note-routes.ts';
import { addOwnerRoutes } from './owner-routes.ts';
import { positionAt } from './positions.ts';
import { addProjectRoutes } from './project-routes.ts';
import { addPurposeRoutes } from './purpose-routes.ts';
import { type Discussion, type Instance, isResolved, MergeRequest, type Project, writtenNotes } from './state.ts';

/** `state` is the server's own record, for what only GitLab has: locks, internal notes, `blocksMerge`. */
type GitLabPullRequest = TestPullRequest & { state: MergeRequest };

interface GitLabProject extends TestProject {
  state: Project;
  openPullRequest(
    fields: Parameters<TestProject['openPullRequest']>[0] & { fork?: boolean },
  ): Promise<GitLabPullRequest>;
}

export interface FakeGitLab extends FakeForge {
  instance: Instance;
  createProject(files: Files, settings?: { threadsBlockMerge?: boolean }): Promise<GitLabProject>;
}

/** Under a sub-path, with projects in a nested group. */
export async function startFakeGitLab({ basePath = '/tools/gitlab' } = {}): Promise<FakeGitLab> {
  const server = await startFakeServer({ basePath });
  let lastId = 1000;
  const instance: Instance = {
    server,
    projects: [],
    violations: [],
    nextId: () => ++lastId,
    diffLag: 0,
    codeSearch: true,
    externalUrl: server.url,
  };
  addGate(instance);
  addProjectRoutes(instance);
  addOwnerRoutes(instance);
  addNoteRoutes(instance);
  addPurposeRoutes(instance);
  const env = { GITLAB_TOKEN: TOKENS.write, SECONDLOOK_FORGE: 'gitlab', SECONDLOOK_FORGE_URL: server.url };
  return {
    server,
    instance,
    env,
    readOnlyEnv: { ...env, GITLAB_TOKEN: TOKENS.readOnly },
    violations: instance.violations,
    createProject: async (files, { threadsBlockMerge = false } = {}) =>
      createProject(instance, files, threadsBlockMerge),
    owner: { url: `${server.url}/acme/platform`, path: 'acme/platform' },
    createEmptyProject: async () => void addProject(instance, null, { isEmpty: true }),
    stop: server.stop,
  };
}

/** Projects may share a repository, since making one takes time. */
export function addProject(instance: Instance, repository: HostedRepository | null, fields: Partial<Project> = {}) {
  const id = instance.projects.length + 1;
  const project: Project = {
    id,
    path: `acme/platform/project-${id}`,
    formerPaths: [],
    repository,
    threadsBlockMerge: false,
    archived: false,
    visibility: 'private',
    accessLevels: { issues: 'enabled', merge_requests: 'enabled' },
    members: new Map([USERS.bot, USERS.dev, USERS.member].map((user) => [user.id, 30])),
    mergeRequests: [],
    issues: [],
    statuses: [],
    ...fields,
  };
  instance.projects.push(project);
  instance.server.repositories.set(`/${project.path}`, repository);
  return project;
}

function createProject(instance: Instance, files: Files, threadsBlockMerge: boolean): GitLabProject {
  // Gitaly's `CommitDiff` passes `--find-renames=30%`.
  const repository = new HostedRepository(files, 30);
  const project = addProject(instance, repository, { threadsBlockMerge });
  const { path } = project;
  const url = `${instance.server.url}/${path}`;
  const address = { kind: 'gitlab', baseUrl: instance.server.url, project: path } as const;

  async function push(branch: string) {
    const open = project.mergeRequests.filter(({ state }) => state === 'opened');
    // A fork's branch reaches the target project only as the merge request's ref.
    const head = repository.push(branch, open.find(({ fields }) => fields.fork && fields.branch === branch)?.ref);
    for (const mergeRequest of open) {
      if (mergeRequest.fields.branch === branch) mergeRequest.takePush(head);
      else if (branch === mergeRequest.targetBranch) mergeRequest.takePush(mergeRequest.versions[0].head_sha);
    }
  }

  return {
    url,
    address,
    state: project,
    clone: repository.clone,
    push,
    async createIssue({ title, body = null, confidential = false, elsewhere }) {
      const home = elsewhere ? createProject(instance, { 'README.md': '' }, false).state : project;
      const number = home.issues.push({ title, description: body, confidential });
      const reference = `${elsewhere ? home.path : ''}#${number}`;
      return { number, url: `${instance.externalUrl}/${home.path}/-/issues/${number}`, project: home.path, reference };
    },
    archive: async () => void Object.assign(project, { archived: true }),
    async rename(name) {
      project.formerPaths.push(project.path);
      project.path = project.path.replace(/[^/]+$/, name);
      instance.server.repositories.set(`/${project.path}`, repository);
      return project.path;
    },
    setPublic: async (isPublic) => void Object.assign(project, { visibility: isPublic ? 'public' : 'private' }),
    async openPullRequest({ branch, title = 'A change', description = null, fork = false }) {
      const mergeRequest = new MergeRequest(instance, project, { branch, title, description, fork });
      await push(branch);
      const number = mergeRequest.iid;
      return { url: `${url}/-/merge_requests/${number}`, address: { ...address, number }, ...asPeople(mergeRequest) };
    },
  };
}

function asPeople(mergeRequest: MergeRequest): Omit<GitLabPullRequest, 'url' | 'address'> {
  const { repository } = mergeRequest.project;
  const { fields } = mergeRequest;
  const discussion = (id: string) => mergeRequest.discussions.find((candidate) => candidate.id === id);
  const update = (changes: Partial<MergeRequest> = {}) => {
    Object.assign(mergeRequest, { updatedAt: mergeRequest.instance.server.clock.now() }, changes);
  };
  const end = (changes: Partial<MergeRequest>) =>
    update({ closedAt: mergeRequest.instance.server.clock.now(), ...changes });
  return {
    state: mergeRequest,
    threads: async () => mergeRequest.discussions.filter((found) => writtenNotes(found).length > 0).map(seenThread),
    async comment(by, body, at) {
      const position = at ? positionAt(repository, mergeRequest.versions[0], at.path, 'new', at.line) : null;
      mergeRequest.addNote(mergeRequest.startDiscussion(position, !at), USERS[by], body);
    },
    reply: async (by, threadId, body) => void mergeRequest.addNote(discussion(threadId), USERS[by], body),
    resolve: async (by, threadId) => mergeRequest.resolve(discussion(threadId), USERS[by]),
    react: async (_by, commentId, reaction) =>
      void mergeRequest.findNote(commentId).note.awards.push(`thumbs${reaction}`),
    approve: async (by) => mergeRequest.addSystemNote(USERS[by], 'approved this merge request'),
    async edit({ title = fields.title, description = fields.description, draft }) {
      const marked = (draft ? 'Draft: ' : '') + title.replace(/^Draft: /, '');
      Object.assign(fields, { title: draft === undefined ? title : marked, description });
      update();
    },
    async reportCheck({ name, state, description, url }) {
      const sha = mergeRequest.versions[0].head_sha;
      const status = state === 'passed' ? 'success' : state;
      mergeRequest.project.statuses.push({
        id: mergeRequest.instance.nextId(),
        sha,
        name,
        status,
        description,
        target_url: url,
      });
      mergeRequest.pipelineSha = sha;
    },
    setLabels: async (labels) => update({ labels }),
    async suggestedContent(threadId) {
      const { position, notes } = discussion(threadId);
      if (position.head_sha !== mergeRequest.versions[0].head_sha) throw new Error('The suggestion is outdated');
      return applySuggestion(repository.read(position.head_sha, position.new_path), position.new_line, notes[0].body);
    },
    async webhook(secret) {
      const payload = {
        object_kind: 'merge_request',
        project: projectJson(mergeRequest.instance, mergeRequest.project),
        object_attributes: {
          iid: mergeRequest.iid,
          action: 'update',
          last_commit: { id: mergeRequest.versions[0].head_sha },
        },
      };
      const headers = new Headers({ 'x-gitlab-event': 'Merge Request Hook', 'x-gitlab-token': secret });
      return { headers, body: Buffer.from(JSON.stringify(payload)) };
    },
    async merge() {
      if (mergeRequest.blocksMerge) throw new Error('Open threads block the merge');
      end({ state: 'merged', mergeCommit: repository.merge(mergeRequest.versions[0].head_sha) });
    },
    close: async () => end({ state: 'closed' }),
  };
}

function seenThread(discussion: Discussion): SeenThread {
  const { id, position } = discussion;
  const side = position && (position.new_line ? 'new' : 'old');
  const line = position?.[`${side}_line`] ?? null;
  return {
    id,
    path: position?.new_path ?? null,
    side,
    startLine: position?.line_range?.start[`${side}_line`] ?? line,
    line,
    resolved: isResolved(discussion),
    comments: writtenNotes(discussion).map((note) => ({
      id: String(note.id),
      author: note.author?.login ?? 'ghost',
      body: note.body,
    })),
  };
}
