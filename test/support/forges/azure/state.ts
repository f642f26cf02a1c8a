import type { FakeServer } from '../fake-server.ts';
import type { HostedRepository } from '../hosted-repository.ts';
import { proseOf } from '../markdown.ts';

export const guid = (number: number) => `00000000-0000-4000-8000-${String(number).padStart(12, '0')}`;

const person = (number: number, name: string) => ({
  id: guid(number),
  displayName: name.toUpperCase(),
  uniqueName: name,
  descriptor: `aad.${name}`,
});

export const IDENTITIES = {
  bot: person(101, 'bot'),
  dev: person(102, 'dev'),
  member: person(103, 'member'),
  outsider: person(104, 'outsider'),
  build: {
    id: guid(105),
    displayName: 'Dev Project Build Service (acme)',
    uniqueName: `Build\\${guid(1)}`,
    descriptor: 'svc.build',
  },
  system: { id: guid(106), displayName: '[DefaultCollection]\\Project Collection Service Accounts', isContainer: true },
};
export type Identity = (typeof IDENTITIES)[keyof typeof IDENTITIES];

export const isOurs = (identity: Identity) => identity === IDENTITIES.bot || identity === IDENTITIES.build;

export const TEAM_PROJECT = { id: guid(1), name: 'Dev Project' };

export interface Instance {
  server: FakeServer;
  repositories: Repository[];
  /** By id, which is unique in the collection. */
  workItems: Map<number, { fields: Record<string, string>; multilineFieldsFormat?: Record<string, string> }>;
  violations: string[];
  /** The newest `api-version` that the server has: 4.1 is TFS 2018, 5.0 Server 2019, 6.0 Server 2020. */
  newestVersion: number;
  visibility: 'public' | 'private';
  /** Who lacks "Contribute to pull requests". */
  denied: Set<Identity>;
  hasCodeSearch: boolean;
  /** Sent on each successful answer. */
  retryAfter: string | null;
  /** The most changes that a page holds, whatever was asked for. */
  changesPerPage: number;
  nextId(): number;
}

export interface Repository {
  id: string;
  name: string;
  /** Null until the first commit. */
  git: HostedRepository | null;
  isDisabled?: boolean;
  requiresResolution: boolean;
  pulls: Pull[];
}

export interface Position {
  line: number;
  offset: number;
}

export interface Comment {
  id: number;
  parentCommentId: number;
  author: Identity;
  content?: string;
  commentType: string;
  isDeleted?: boolean;
  publishedDate: Date;
  lastUpdatedDate: Date;
  lastContentUpdatedDate: Date;
  usersLiked: Identity[];
}

export interface Thread {
  id: number;
  status?: string;
  publishedDate: Date;
  isDeleted: boolean;
  comments: Comment[];
  threadContext: {
    filePath: string;
    rightFileStart?: Position;
    rightFileEnd?: Position;
    leftFileStart?: Position;
    leftFileEnd?: Position;
  } | null;
  pullRequestThreadContext: {
    changeTrackingId: number;
    iterationContext: { firstComparingIteration: number; secondComparingIteration: number };
  } | null;
  properties: Record<string, { $type: string; $value: unknown }> | null;
  identities: Record<string, Identity> | null;
}

/** Thrown by the rules, and answered in the server's own error format. */
export class Refusal extends Error {
  readonly status: number;
  readonly typeKey: string;

  constructor(status: number, typeKey: string, message: string) {
    super(message);
    Object.assign(this, { status, typeKey });
  }
}

const MAX_CONTENT = 150_000;

export class Pull {
  readonly instance: Instance;
  readonly repository: Repository;
  readonly id: number;
  readonly fields: { branch: string; title: string; description?: string; fork: boolean; draft?: boolean };
  readonly creationDate: Date;
  status: 'active' | 'abandoned' | 'completed' = 'active';
  labels: string[] = [];
  linkedWorkItems: number[] = [];
  completionOptions?: { transitionWorkItems: boolean };
  /** Oldest first, as they were posted. */
  readonly statuses: object[] = [];
  /** The state of each branch policy, as the API shows it. */
  readonly evaluations: object[] = [];
  closedDate?: Date;
  mergeCommit?: string;
  readonly iterations: Array<{ id: number; head: string; base: string; createdDate: Date }> = [];
  readonly threads: Thread[] = [];
  readonly #trackingIds = new Map<string, number>();

  constructor(instance: Instance, repository: Repository, fields: Pull['fields']) {
    // Numbered across the collection, not in each repository.
    Object.assign(this, {
      instance,
      repository,
      fields,
      id: instance.nextId(),
      creationDate: instance.server.clock.now(),
    });
    repository.pulls.push(this);
  }

  get sourceRef(): string {
    return this.fields.fork ? `refs/pull/${this.id}/source` : `refs/heads/${this.fields.branch}`;
  }

  takePush(head: string): void {
    if (head === this.iterations.at(-1)?.head) return;
    this.iterations.push({
      id: this.iterations.length + 1,
      head,
      base: this.repository.git.mergeBase('main', head),
      createdDate: this.instance.server.clock.now(),
    });
    this.addSystemThread('RefUpdate', `The reference ${this.sourceRef} was updated.`);
  }

  /** A file keeps its tracking id through the iterations. */
  changes(iterationId: number) {
    const { base, head } = this.iterations[iterationId - 1];
    return this.repository.git.diff(base, head).map((file) => {
      if (!this.#trackingIds.has(file.newPath)) this.#trackingIds.set(file.newPath, this.#trackingIds.size + 1);
      return { ...file, changeTrackingId: this.#trackingIds.get(file.newPath) };
    });
  }

  addThread(author: Identity, content: string, fields: Partial<Thread> = {}, commentType = 'text'): Thread {
    const blank = {
      threadContext: null,
      pullRequestThreadContext: null,
      properties: null,
      identities: null,
      isDeleted: false,
    };
    const thread = {
      ...blank,
      ...fields,
      id: this.instance.nextId(),
      publishedDate: this.instance.server.clock.now(),
      comments: [],
    };
    this.addComment(thread, author, { content, commentType });
    this.threads.push(thread);
    return thread;
  }

  addSystemThread(type: string, content: string, values = {}, identities = null): void {
    const entries = Object.entries({ CodeReviewThreadType: type, ...values });
    const properties = Object.fromEntries(entries.map(([name, $value]) => [name, { $type: 'System.String', $value }]));
    this.addThread(IDENTITIES.system, content, { properties, identities }, 'system');
  }

  addComment(thread: Thread, author: Identity, { content, parentCommentId = 0, commentType = 'text' }): Comment {
    this.checkContent(author, content);
    if (parentCommentId > thread.comments.length)
      throw new Refusal(400, 'ArgumentException', 'No such parent comment.');
    const now = this.instance.server.clock.now();
    const times = { publishedDate: now, lastUpdatedDate: now, lastContentUpdatedDate: now };
    thread.comments.push({
      id: thread.comments.length + 1,
      parentCommentId,
      author,
      content,
      commentType,
      usersLiked: [],
      ...times,
    });
    return thread.comments.at(-1);
  }

  checkContent(author: Identity, content: string | undefined): void {
    if (!content?.trim())
      throw new Refusal(400, 'ArgumentNullException', 'A comment without any content cannot be added.');
    if (content.length > MAX_CONTENT) {
      throw new Refusal(
        400,
        'ArgumentException',
        `A discussion comment cannot be longer than ${MAX_CONTENT} characters.`,
      );
    }
    if (!isOurs(author) || !/[@#!]/.test(content)) return;
    const linked = proseOf(content).flatMap((prose) => prose.match(/@<[^>]+>|(?<![\w&])[#!]\d+\b/g) ?? []);
    this.instance.violations.push(...linked.map((name) => `Mention, or link to a work item or pull request: ${name}`));
  }
}
