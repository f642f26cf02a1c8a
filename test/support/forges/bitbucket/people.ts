import { createHmac } from 'node:crypto';
import type { ProjectAddress } from '../../../../src/forges/forge.ts';
import type { Files } from '../../repository.ts';
import { USERS } from '../fake-server.ts';
import { HostedRepository } from '../hosted-repository.ts';
import type { SeenThread, TestPullRequest } from '../test-forge.ts';
import { type Comment, type Instance, isOurs, Pull, type Repository, rootOf } from './state.ts';

/** Where Cloud and Data Center differ, as people see them. */
export interface Product {
  archives?: boolean;
  address(repository: Repository): ProjectAddress;
  webUrl(repository: Repository): string;
  clonePath(repository: Repository): string;
  forkName(repository: Repository): string;
  event(pull: Pull): { key: string; payload: object };
  suggestedContent?(pull: Pull, comment: Comment): string;
}

export function createProject(instance: Instance, product: Product, name: string, files: Files) {
  function host(hosted: Repository): Repository {
    instance.repositories.push(hosted);
    instance.server.repositories.set(product.clonePath(hosted), hosted.git);
    return hosted;
  }
  const repository = host({ name, git: new HostedRepository(files), pulls: [] });
  const { clone } = repository.git;
  const [url, address] = [product.webUrl(repository), product.address(repository)];

  async function push(branch: string) {
    const open = repository.pulls.filter(({ state, fields }) => state === 'OPEN' && fields.branch === branch);
    const { git } = open[0]?.source ?? repository;
    clone.git('push', '--quiet', '--force', git.path, branch, ...(git === repository.git ? [] : ['main']));
    for (const pull of open) Object.assign(pull, { head: git.tip(branch), version: pull.version + 1 }).touch();
  }

  async function openPullRequest({ fork = false, ...fields }: Partial<Pull['fields']> & { fork?: boolean }) {
    const source = fork
      ? host({ name: product.forkName(repository), git: new HostedRepository(files), pulls: [] })
      : repository;
    const pull = new Pull(instance, repository, source, { title: 'A change', branch: '', ...fields });
    await push(fields.branch);
    const at = { url: `${url}/pull-requests/${pull.id}`, address: { ...address, number: pull.id } };
    return { ...at, state: pull, ...asPeople(pull, product) };
  }

  const setPublic = async (isPublic: boolean) => void Object.assign(repository, { isPrivate: !isPublic });
  async function rename(slug: string) {
    repository.name = repository.name.replace(/[^/]+$/, slug);
    instance.server.repositories.set(product.clonePath(repository), repository.git);
    return repository.name;
  }
  const archive = product.archives ? async () => void Object.assign(repository, { isArchived: true }) : undefined;
  return { url, address, state: repository, clone, push, setPublic, rename, archive, openPullRequest };
}

export function createEmptyProject({ repositories }: Instance, owner: string): void {
  repositories.push({ name: `${owner}/empty-${repositories.length + 1}`, git: null, pulls: [] });
}

function asPeople(pull: Pull, product: Product): Omit<TestPullRequest, 'url' | 'address'> {
  const end = (changes: Partial<Pull>) => void Object.assign(pull, { closedAt: pull.touch() }, changes);
  return {
    threads: async () =>
      pull.comments
        .filter(({ parent }) => !parent)
        .map((root) => seenThread(pull, root))
        .filter(({ comments }) => comments.length > 0),
    comment: async (by, body, at) =>
      void pull.add(USERS[by], body, { anchor: at && { ...at, side: 'new', startLine: at.line } }),
    // People answer the latest comment, so replies nest.
    reply: async (by, threadId, body) =>
      void pull.add(USERS[by], body, {
        parent: pull.comments.findLast((each) => rootOf(each).id === Number(threadId)),
      }),
    async resolve(by, threadId) {
      const root = pull.find(threadId);
      Object.assign(root, { resolvedBy: USERS[by], version: root.version + 1 });
    },
    react: async (by, id, reaction) => void pull.find(id).reactions.push({ by: USERS[by], name: `thumbs${reaction}` }),
    approve: async (by) => void pull.votes.push({ by: USERS[by], at: pull.touch(), approves: true }),
    edit: async (changes) => void Object.assign(pull.fields, changes),
    async reportCheck({ name: key, state, description, url }) {
      const states = { failed: 'FAILED', passed: 'SUCCESSFUL', running: 'INPROGRESS' };
      const others = pull.builds.filter((build) => build.commit !== pull.head || build.key !== key);
      pull.builds = [
        ...others,
        { commit: pull.head, key, state: states[state], description, url, at: pull.instance.server.clock.now() },
      ];
    },
    suggestedContent: product.suggestedContent && (async (id) => product.suggestedContent(pull, pull.find(id))),
    async webhook(secret) {
      const { key, payload } = product.event(pull);
      const body = Buffer.from(JSON.stringify(payload));
      const signature = `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`;
      return { headers: new Headers({ 'x-event-key': key, 'x-hub-signature': signature }), body };
    },
    merge: async () => end({ state: 'MERGED', mergeCommit: pull.repository.git.merge(pull.head) }),
    close: async () => end({ state: 'DECLINED' }),
  };
}

function seenThread(pull: Pull, root: Comment): SeenThread {
  const { path = null, side = null, startLine = null, line = null } = root.anchor ?? {};
  return {
    ...{ id: String(root.id), path, side, startLine, line, resolved: Boolean(root.resolvedBy) },
    comments: pull.comments
      .filter((comment) => rootOf(comment) === root && !comment.isDeleted)
      .map(({ id, author, text }) => ({ id: String(id), author: isOurs(author) ? 'bot' : author.login, body: text })),
  };
}
