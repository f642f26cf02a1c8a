import type { Files } from '../../repository.ts';
import { type FakeForge, startFakeServer, TOKENS } from '../fake-server.ts';
import { HostedRepository } from '../hosted-repository.ts';
import type { SeenThread, TestProject, TestPullRequest } from '../test-forge.ts';
import { addGate, grantFor, PIPELINE_TOKEN } from './gate.ts';
import { applySuggestion, spanOf } from './positions.ts';
import { addRoutes, pullJson } from './routes.ts';
import { guid, IDENTITIES, type Instance, isOurs, Pull, type Repository, TEAM_PROJECT, type Thread } from './state.ts';

/** `state` is the server's own record, for what only Azure DevOps has: statuses, iterations, offsets. */
type AzurePullRequest = TestPullRequest & { state: Pull };

interface AzureProject extends TestProject {
  state: Repository;
  openPullRequest(
    fields: Parameters<TestProject['openPullRequest']>[0] & { fork?: boolean },
  ): Promise<AzurePullRequest>;
}

export interface FakeAzure extends FakeForge {
  instance: Instance;
  /** With the Build Service's `SYSTEM_ACCESSTOKEN`. */
  pipelineEnv: Record<string, string>;
  createProject(files: Files, settings?: { threadsBlockMerge?: boolean }): Promise<AzureProject>;
}

/** An on-premises collection whose project has a space in its name. It is public, or there could be no outsider. */
export async function startFakeAzure({
  newestVersion = 7.1,
  visibility = 'public',
}: Partial<Instance> = {}): Promise<FakeAzure> {
  const server = await startFakeServer({
    basePath: '/tfs/DefaultCollection',
    // Neither a search nor a request about thread 0, which never exists, can change anything.
    isWrite: ({ method, path }) => method !== 'GET' && !/\/_apis\/search\/|\/threads\/0\?/.test(path),
    mayFetch: (authorization) => grantFor(authorization) !== null,
  });
  let lastId = 40;
  const instance: Instance = {
    server,
    repositories: [],
    workItems: new Map(),
    violations: [],
    newestVersion,
    visibility,
    denied: new Set(),
    hasCodeSearch: true,
    retryAfter: null,
    changesPerPage: 3,
    nextId: () => ++lastId,
  };
  addGate(instance);
  addRoutes(instance);
  const address = { SECONDLOOK_FORGE: 'azure', SECONDLOOK_FORGE_URL: server.url };
  return {
    server,
    instance,
    env: { ...address, AZURE_DEVOPS_TOKEN: TOKENS.write },
    readOnlyEnv: { ...address, AZURE_DEVOPS_TOKEN: TOKENS.readOnly },
    pipelineEnv: { ...address, SYSTEM_ACCESSTOKEN: PIPELINE_TOKEN },
    botMention: `@<${IDENTITIES.bot.id}>`,
    violations: instance.violations,
    createProject: async (files, { threadsBlockMerge = false } = {}) =>
      createProject(instance, files, threadsBlockMerge),
    owner: { url: `${server.url}/${encodeURI(TEAM_PROJECT.name)}`, path: TEAM_PROJECT.name },
    createEmptyProject: async () => void addRepository(instance, null, false),
    stop: server.stop,
  };
}

function addRepository(instance: Instance, git: HostedRepository | null, requiresResolution: boolean): Repository {
  const number = instance.repositories.length + 1;
  const repository = { id: guid(1000 + number), name: `Café ${number}`, git, requiresResolution, pulls: [] };
  instance.repositories.push(repository);
  return repository;
}

function createProject(instance: Instance, files: Files, requiresResolution: boolean): AzureProject {
  const git = new HostedRepository(files);
  const repository = addRepository(instance, git, requiresResolution);
  const path = `/${TEAM_PROJECT.name}/_git/${repository.name}`;
  instance.server.repositories.set(path, git);
  const url = instance.server.url + encodeURI(path);
  const address = {
    kind: 'azure',
    baseUrl: instance.server.url,
    project: `${TEAM_PROJECT.name}/${repository.name}`,
  } as const;

  async function push(branch: string) {
    const open = repository.pulls.filter(({ status, fields }) => status === 'active' && fields.branch === branch);
    const head = git.push(branch, open[0]?.sourceRef);
    for (const pull of open) pull.takePush(head);
  }

  return {
    url,
    address,
    state: repository,
    clone: git.clone,
    push,
    archive: async () => void Object.assign(repository, { isDisabled: true }),
    async rename(name) {
      repository.name = name;
      instance.server.repositories.set(`/${TEAM_PROJECT.name}/_git/${name}`, git);
      return `${TEAM_PROJECT.name}/${name}`;
    },
    async createIssue({ title, body, elsewhere }) {
      const [id, project] = [instance.nextId(), elsewhere ? 'Other Project' : TEAM_PROJECT.name];
      const html =
        body && `<div>${body.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('\n', '<br>')}</div>`;
      const fields = {
        'System.TeamProject': project,
        'System.AreaPath': project,
        'System.Title': title,
        'System.Description': html,
      };
      instance.workItems.set(id, { fields });
      return {
        number: id,
        url: `${instance.server.url}/${encodeURI(project)}/_workitems/edit/${id}`,
        project,
        reference: `#${id}`,
      };
    },
    setPublic: async (isPublic) => void Object.assign(instance, { visibility: isPublic ? 'public' : 'private' }),
    async openPullRequest({ branch, title = 'A change', description, fork = false }) {
      const pull = new Pull(instance, repository, { branch, title, description, fork });
      await push(branch);
      return {
        url: `${url}/pullrequest/${pull.id}`,
        address: { ...address, number: pull.id },
        state: pull,
        ...asPeople(pull),
      };
    },
  };
}

const isOpen = ({ status }: Thread) => status === 'active' || status === 'pending';

function asPeople(pull: Pull): Omit<TestPullRequest, 'url' | 'address'> {
  const { repository, fields, instance } = pull;
  const threadOf = (id: string) => pull.threads.find((thread) => String(thread.id) === id);
  const end = (changes: Partial<Pull>) =>
    void Object.assign(pull, { closedDate: instance.server.clock.now() }, changes);
  return {
    threads: async () => pull.threads.map(seenThread).filter(({ comments }) => comments.length > 0),
    comment: async (by, body, at) =>
      void pull.addThread(IDENTITIES[by], body, { status: 'active', ...(at && contextAt(pull, at)) }),
    reply: async (by, threadId, content) =>
      void pull.addComment(threadOf(threadId), IDENTITIES[by], { content, parentCommentId: 1 }),
    resolve: async (_by, threadId) => void Object.assign(threadOf(threadId), { status: 'fixed' }),
    async react(by, commentId, reaction) {
      const [threadId, number] = commentId.split('.');
      // There is no thumbs-down.
      if (reaction === 'up') threadOf(threadId).comments[Number(number) - 1].usersLiked.push(IDENTITIES[by]);
    },
    async approve(by) {
      const { id, displayName } = IDENTITIES[by];
      const isOld = instance.newestVersion < 5;
      const voter = isOld
        ? { CodeReviewVotedByTfId: id, CodeReviewVotedByDisplayName: displayName }
        : { CodeReviewVotedByIdentity: '1' };
      pull.addSystemThread(
        'VoteUpdate',
        `${displayName} voted 10`,
        { CodeReviewVoteResult: '10', ...voter },
        isOld ? null : { 1: IDENTITIES[by] },
      );
    },
    edit: async (changes) => void Object.assign(fields, changes),
    async reportCheck({ name, state, description, url }) {
      pull.statuses.push({
        id: pull.statuses.length + 1,
        iterationId: pull.iterations.length,
        state: { failed: 'failed', passed: 'succeeded', running: 'pending' }[state],
        ...{ context: { name }, description, targetUrl: url, creationDate: instance.server.clock.now() },
      });
    },
    setLabels: async (labels) => void Object.assign(pull, { labels }),
    suggestedContent: async (threadId) => applySuggestion(pull, threadOf(threadId)),
    async webhook(secret) {
      const payload = { id: guid(instance.nextId()), eventType: 'git.pullrequest.updated', resource: pullJson(pull) };
      const headers = new Headers({ authorization: `Basic ${Buffer.from(`hook:${secret}`).toString('base64')}` });
      return { headers, body: Buffer.from(JSON.stringify(payload)) };
    },
    async merge() {
      const blocks = (thread: Thread) => isOpen(thread) && !thread.isDeleted;
      if (repository.requiresResolution && pull.threads.some(blocks)) throw new Error('Open threads block the merge');
      end({ status: 'completed', mergeCommit: repository.git.merge(pull.iterations.at(-1).head) });
    },
    close: async () => end({ status: 'abandoned' }),
  };
}

function contextAt(pull: Pull, { path, line }: { path: string; line: number }): Partial<Thread> {
  const latest = pull.iterations.length;
  return {
    threadContext: { filePath: `/${path}`, rightFileStart: { line, offset: 1 }, rightFileEnd: { line, offset: 2 } },
    pullRequestThreadContext: {
      changeTrackingId: pull.changes(latest).find(({ newPath }) => newPath === path).changeTrackingId,
      iterationContext: { firstComparingIteration: latest, secondComparingIteration: latest },
    },
  };
}

function seenThread(thread: Thread): SeenThread {
  const { side, start, end } = spanOf(thread);
  return {
    id: String(thread.id),
    path: thread.threadContext?.filePath.slice(1) ?? null,
    side: thread.threadContext && (side === 'left' ? 'old' : 'new'),
    startLine: start?.line ?? null,
    line: end?.line ?? null,
    resolved: !isOpen(thread),
    comments: thread.comments
      .filter(({ commentType, isDeleted }) => commentType === 'text' && !isDeleted)
      .map(({ id, author, content }) => ({
        id: `${thread.id}.${id}`,
        author: isOurs(author) ? 'bot' : author.uniqueName,
        body: content,
      })),
  };
}
