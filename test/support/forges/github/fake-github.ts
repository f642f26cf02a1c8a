import { createHmac, generateKeyPairSync } from 'node:crypto';
import type { Files } from '../../repository.ts';
import { credentialsOf, type FakeForge, startFakeServer, TOKENS } from '../fake-server.ts';
import { HostedRepository } from '../hosted-repository.ts';
import { suggestionsOf } from '../markdown.ts';
import type { SeenThread, TestProject, TestPullRequest } from '../test-forge.ts';
import { pullJson } from './entities.ts';
import { addGate } from './gate.ts';
import { addGraphqlRoute } from './graphql-route.ts';
import { addRestRoutes } from './rest-routes.ts';
import {
  ACCOUNTS,
  type Grant,
  type Instance,
  isOurs,
  isVisibleTo,
  type Note,
  ORGANISATION,
  Pull,
  type Repository,
} from './state.ts';

/** `state` is the server's own record, for what only GitHub has: pending reviews, locks, edits by others. */
type GitHubPullRequest = TestPullRequest & { state: Pull };

interface GitHubProject extends TestProject {
  state: Repository;
  openPullRequest(
    fields: Parameters<TestProject['openPullRequest']>[0] & { fork?: boolean },
  ): Promise<GitHubPullRequest>;
}

export interface FakeGitHub extends FakeForge {
  instance: Instance;
  /** A workflow's token with `pull-requests: write` and `contents: read`, which cannot resolve. */
  actionsEnv: Record<string, string>;
  /** Gives the App a new key. */
  registerApp(): Record<string, string>;
  createProject(files: Files, settings?: { threadsBlockMerge?: boolean }): Promise<GitHubProject>;
}

/** Above any pull request's number. */
const FIRST_ISSUE = 1001;
const ACTIONS_TOKEN = 'test-actions-0123456789';

/** An Enterprise Server. `env` holds a personal token, and `readOnlyEnv` the Actions token of a fork's job. */
export async function startFakeGitHub(): Promise<FakeGitHub> {
  const grants = new Map<string, Grant>([
    [TOKENS.write, { account: ACCOUNTS.bot, pullRequests: 'write', contents: 'write' }],
    [
      ACTIONS_TOKEN,
      { account: ACCOUNTS.actions, pullRequests: 'write', contents: 'read', lacks: ['issues', 'checks', 'statuses'] },
    ],
    [TOKENS.readOnly, { account: ACCOUNTS.actions, pullRequests: 'read', contents: 'read' }],
  ]);
  const server = await startFakeServer({
    // Queries, blank comments and requests for an App's token can change no pull request.
    isWrite: ({ method, path, body }) =>
      method !== 'GET' && !body.startsWith('{"query":"query') && body !== '{"body":""}' && !path.includes('/app/'),
    mayFetch: (authorization) =>
      credentialsOf(authorization).user !== null && grants.has(credentialsOf(authorization).token),
  });
  // Comment ids have outgrown 32 bits.
  let lastId = 3_000_000_000;
  const instance: Instance = {
    server,
    repositories: [],
    grants,
    violations: [],
    pageSize: 5,
    withoutPatch: /gone/,
    app: { id: '4242', publicKey: null, isInstalled: true },
    nextId: () => ++lastId,
  };
  addGate(instance);
  addRestRoutes(instance);
  addGraphqlRoute(instance);
  const address = { SECONDLOOK_FORGE: 'github', SECONDLOOK_FORGE_URL: server.url };
  return {
    server,
    instance,
    env: { ...address, GITHUB_TOKEN: TOKENS.write },
    actionsEnv: { ...address, GITHUB_TOKEN: ACTIONS_TOKEN },
    readOnlyEnv: { ...address, GITHUB_TOKEN: TOKENS.readOnly },
    registerApp() {
      const encoding = { type: 'pkcs1', format: 'pem' } as const;
      const keys = generateKeyPairSync('rsa', {
        modulusLength: 2048,
        publicKeyEncoding: encoding,
        privateKeyEncoding: encoding,
      });
      instance.app.publicKey = keys.publicKey;
      return { ...address, GITHUB_APP_ID: instance.app.id, GITHUB_APP_PRIVATE_KEY: keys.privateKey };
    },
    violations: instance.violations,
    createProject: async (files, { threadsBlockMerge = false } = {}) =>
      createProject(instance, files, threadsBlockMerge),
    owner: { url: `${server.url}/${ORGANISATION}`, path: ORGANISATION },
    createEmptyProject: async () => void addRepository(instance, null, false),
    stop: server.stop,
  };
}

function addRepository(instance: Instance, git: HostedRepository | null, threadsBlockMerge: boolean): Repository {
  const id = instance.repositories.length + 1;
  const fullName = `${ORGANISATION}/project-${id}`;
  const repository: Repository = {
    id,
    fullName,
    git,
    isPrivate: false,
    requiresResolution: threadsBlockMerge ? 'ruleset' : null,
    pulls: [],
    issues: [],
    statuses: [],
    checkRuns: [],
  };
  instance.repositories.push(repository);
  instance.server.repositories.set(`/${fullName}`, git);
  return repository;
}

function createProject(instance: Instance, files: Files, threadsBlockMerge: boolean): GitHubProject {
  const repository = addRepository(instance, new HostedRepository(files), threadsBlockMerge);
  const { fullName, git } = repository;
  const address = { kind: 'github', baseUrl: instance.server.url, project: fullName } as const;

  async function push(branch: string) {
    const open = repository.pulls.filter(({ closedAt, fields }) => !closedAt && fields.branch === branch);
    const fork = open.find(({ fields }) => fields.fork);
    const head = git.push(branch, fork && `refs/pull/${fork.number}/head`);
    for (const pull of open) pull.takePush(head);
  }

  return {
    url: `${address.baseUrl}/${fullName}`,
    address,
    state: repository,
    clone: git.clone,
    push,
    archive: async () => void Object.assign(repository, { isArchived: true }),
    async rename(name) {
      repository.formerNames = [...(repository.formerNames ?? []), repository.fullName];
      repository.fullName = `${ORGANISATION}/${name}`;
      instance.server.repositories.set(`/${repository.fullName}`, git);
      return repository.fullName;
    },
    async createIssue({ title, body = null, elsewhere }) {
      const home = elsewhere ? createProject(instance, { 'README.md': '' }, false).state : repository;
      const number = FIRST_ISSUE + home.issues.length;
      home.issues.push({ repository: home, number, title, body });
      const reference = `${elsewhere ? home.fullName : ''}#${number}`;
      return { number, url: `${address.baseUrl}/${home.fullName}/issues/${number}`, project: home.fullName, reference };
    },
    setPublic: async (isPublic) => void Object.assign(repository, { isPrivate: !isPublic }),
    async openPullRequest({ branch, title = 'A change', description = null, fork = false }) {
      const pull = new Pull(instance, repository, { branch, title, body: description, fork });
      await push(branch);
      return { url: pull.url, address: { ...address, number: pull.number }, state: pull, ...asPeople(pull) };
    },
  };
}

function asPeople(pull: Pull): Omit<TestPullRequest, 'url' | 'address'> {
  const { repository, fields } = pull;
  const threadOf = (id: string) => pull.threads.find((thread) => thread.id === id);
  const notes = () => [...pull.comments, ...pull.threads.flatMap(({ comments }) => comments)];
  return {
    threads: async () => seenThreads(pull),
    async comment(by, body, at) {
      // `updated_at` has whole seconds, and a person is never faster than that.
      pull.instance.server.clock.advance(pull.comments.length === 0 ? 1000 : 0);
      if (at) pull.addReview(ACCOUNTS[by], 'COMMENTED', '', [{ ...at, body }]);
      else pull.addComment(ACCOUNTS[by], body);
    },
    async reply(by, threadId, body) {
      if (threadOf(threadId)) pull.addReply(ACCOUNTS[by], threadOf(threadId), body);
      else pull.addComment(ACCOUNTS[by], body);
    },
    resolve: async (by, threadId) => void Object.assign(threadOf(threadId), { resolvedBy: ACCOUNTS[by] }),
    react: async (_by, id, reaction) =>
      void notes()
        .find((note) => seenId(note) === id)
        .reactions.push(reaction === 'up' ? '+1' : '-1'),
    approve: async (by) => void pull.addReview(ACCOUNTS[by], 'APPROVED'),
    async edit({ title = fields.title, description = fields.body, draft = fields.draft }) {
      Object.assign(fields, { title, body: description, draft });
      pull.touch();
    },
    async reportCheck({ name, state, description, url }) {
      const states = { failed: 'failure', passed: 'success', running: 'pending' };
      repository.statuses.push({
        id: pull.instance.nextId(),
        sha: pull.head,
        context: name,
        state: states[state],
        description,
        target_url: url,
      });
    },
    setLabels: async (labels) => void Object.assign(pull, { labels }).touch(),
    async suggestedContent(threadId) {
      const thread = threadOf(threadId);
      const [from, to] = [thread.start_line ?? thread.line, thread.line].map((line) => pull.currentLine(thread, line));
      const [suggestion] = suggestionsOf(thread.comments[0].body);
      if (suggestion === undefined || from === null || to === null) throw new Error('No suggestion can be applied');
      const lines = repository.git.read(pull.head, thread.path).split(/(?<=\n)/);
      const ending = /\r?\n$/.exec(lines[to - 1])?.[0] ?? '';
      const replacement = suggestion === '' ? '' : suggestion.replaceAll('\n', ending || '\n') + ending;
      return lines.toSpliced(from - 1, to - from + 1, replacement).join('');
    },
    async webhook(secret) {
      const payload = {
        action: 'synchronize',
        pull_request: pullJson(pull),
        repository: { full_name: repository.fullName },
      };
      const body = Buffer.from(JSON.stringify(payload));
      const signature = `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`;
      return { headers: new Headers({ 'x-github-event': 'pull_request', 'x-hub-signature-256': signature }), body };
    },
    async merge() {
      if (repository.requiresResolution && pull.threads.some(({ resolvedBy }) => !resolvedBy))
        throw new Error('Open threads block the merge');
      Object.assign(pull, { mergeCommit: repository.git.merge(pull.head), closedAt: pull.touch() });
    },
    close: async () => void Object.assign(pull, { closedAt: pull.touch() }),
  };
}

const seenId = (note: Note) => `${note.review ? 'discussion_r' : 'issuecomment-'}${note.id}`;

function seenThreads(pull: Pull): SeenThread[] {
  const seen = (note: Note) => ({
    id: seenId(note),
    author: isOurs(note.author) ? 'bot' : (note.author?.login ?? 'ghost'),
    body: note.body,
  });
  const general = pull.comments.map((note) => ({
    id: seenId(note),
    path: null,
    side: null,
    startLine: null,
    line: null,
    resolved: false,
    comments: [note],
  }));
  const inline = pull.threads.map((thread) => ({
    id: thread.id,
    path: thread.path,
    side: thread.side === 'LEFT' ? 'old' : 'new',
    startLine: thread.start_line ?? thread.line,
    line: thread.line,
    resolved: thread.resolvedBy !== null,
    comments: thread.comments.filter(isVisibleTo(null)),
  }));
  return [...general, ...inline]
    .filter(({ comments }) => comments.length > 0)
    .sort((a, b) => a.comments[0].id - b.comments[0].id)
    .map((thread) => ({ ...thread, comments: thread.comments.map(seen) }));
}
