import { randomBytes } from 'node:crypto';
import type { FakeServer } from '../fake-server.ts';
import type { HostedRepository } from '../hosted-repository.ts';
import { interpretNote } from './markdown.ts';
import { type Position, type Refs, tracePosition } from './positions.ts';

export interface Account {
  id: number;
  login: string;
}

export interface Note {
  id: number;
  author: Account | null;
  body: string;
  system: boolean;
  internal: boolean;
  createdAt: Date;
  updatedAt: Date;
  resolvedBy: Account | null;
  resolvedAt?: Date;
  awards: string[];
}

export interface Discussion {
  id: string;
  /** A plain note that nobody has answered; it cannot be resolved. */
  individual: boolean;
  position: Position | null;
  notes: Note[];
}

export interface Project {
  id: number;
  path: string;
  /** Paths that it had before it was moved. */
  formerPaths: string[];
  repository: HostedRepository;
  threadsBlockMerge: boolean;
  /** The setting `resolve_outdated_diff_discussions`, as the account in whose name pushes are made. */
  resolvesOutdatedAs?: Account;
  archived: boolean;
  isEmpty?: boolean;
  /** The paths of the groups that it is shared with. */
  sharedWith?: string[];
  visibility: 'private' | 'internal' | 'public';
  /** `private` keeps a feature to the project's members. */
  accessLevels: Record<'issues' | 'merge_requests', 'enabled' | 'private' | 'disabled'>;
  /** Access levels by user id. */
  members: Map<number, number>;
  mergeRequests: MergeRequest[];
  /** An issue's number is its place here, from 1. */
  issues: Array<{ title: string; description: string | null; confidential: boolean }>;
  /** Jobs and outside statuses, oldest first. Each commit's make one pipeline. */
  statuses: CommitStatus[];
}

interface CommitStatus {
  id: number;
  sha: string;
  name: string;
  status: 'running' | 'success' | 'failed' | 'canceled';
  allow_failure?: boolean;
  description?: string;
  target_url?: string;
}

export interface Instance {
  server: FakeServer;
  projects: Project[];
  violations: string[];
  nextId(): number;
  /** For how many reads a new version of a diff stays unbuilt. */
  diffLag: number;
  codeSearch: boolean;
  /** Older versions declare a range's line numbers as strings, and validate them as integers. */
  rangeNumbersAreStrings?: boolean;
  /** The general throttle, which is off by default. `busiest` records the most requests of one period. */
  rateLimit?: { requests: number; seconds: number; busiest?: number };
  /** The root in links, where it differs from the address that the API is reached at. */
  externalUrl: string;
}

export const writtenNotes = (discussion: Discussion) => discussion.notes.filter((note) => !note.system);

export const isResolved = (discussion: Discussion) =>
  !discussion.individual && writtenNotes(discussion).every((note) => note.resolvedBy);

export class MergeRequest {
  state: 'opened' | 'closed' | 'merged' = 'opened';
  locked = false;
  targetBranch = 'main';
  labels: string[] = [];
  /** The commit of the latest pipeline, which a push leaves as it is until the next one starts. */
  pipelineSha: string | null = null;
  closedAt: Date | null = null;
  mergeCommit: string | null = null;
  /** Newest first. */
  versions: Refs[] = [];
  discussions: Discussion[] = [];
  /** Fields that replace those of the API's answer, to imitate other versions of GitLab. */
  overrides: Record<string, unknown> = {};
  unbuiltReads = 0;
  readonly iid: number;
  readonly createdAt: Date;
  updatedAt: Date;
  readonly instance: Instance;
  readonly project: Project;
  readonly fields: { branch: string; title: string; description: string | null; fork: boolean };

  constructor(instance: Instance, project: Project, fields: MergeRequest['fields']) {
    this.instance = instance;
    this.project = project;
    this.fields = fields;
    this.iid = project.mergeRequests.push(this);
    this.createdAt = instance.server.clock.now();
    this.updatedAt = this.createdAt;
  }

  get ref(): string {
    return `refs/merge-requests/${this.iid}/head`;
  }

  /** The versions that a read sees. Each read brings the newest nearer to being built. */
  builtVersions(): Refs[] {
    return this.unbuiltReads-- > 0 ? this.versions.slice(1) : this.versions;
  }

  takePush(head: string): void {
    const { repository } = this.project;
    const start_sha = repository.tip(this.targetBranch);
    const refs = { base_sha: repository.mergeBase(start_sha, head), start_sha, head_sha: head };
    const [previous] = this.versions;
    if (previous?.head_sha === head && previous.base_sha === refs.base_sha) return;
    repository.setRef(this.ref, head);
    this.versions.unshift(refs);
    this.unbuiltReads = this.instance.diffLag;
    this.updatedAt = this.instance.server.clock.now();
    for (const discussion of this.discussions) {
      const { position } = discussion;
      if (position?.head_sha === previous?.head_sha && position) this.trace(discussion);
    }
    if (previous) this.addSystemNote(null, 'added 1 commit');
  }

  /** A new target makes a new version of the diff. */
  retarget(branch: string): void {
    this.targetBranch = branch;
    this.takePush(this.versions[0].head_sha);
  }

  /** Moves a thread to the newest version, or leaves it outdated. */
  trace(discussion: Discussion): void {
    const moved = tracePosition(this.project.repository, discussion.position, this.versions[0]);
    if (moved) {
      discussion.position = moved;
      return;
    }
    const pusher = this.project.resolvesOutdatedAs ?? null;
    if (pusher) this.resolve(discussion, pusher);
    this.addSystemNote(pusher, `changed this line in [version ${this.versions.length} of the diff](diffs)`, discussion);
  }

  startDiscussion(position: Position | null, individual: boolean): Discussion {
    const discussion = { id: randomBytes(20).toString('hex'), individual, position, notes: [] };
    this.discussions.push(discussion);
    return discussion;
  }

  /** A reply opens a plain note into a thread, and is born resolved in a resolved one. */
  addNote(discussion: Discussion, author: Account | null, text: string): Note {
    const [first] = discussion.notes;
    const resolvedBy = first && isResolved(discussion) ? first.resolvedBy : null;
    if (first) discussion.individual = false;
    const note = { ...this.#newNote(author, interpretNote(text).body), resolvedBy, internal: first?.internal ?? false };
    discussion.notes.push(note);
    return note;
  }

  addSystemNote(author: Account | null, body: string, discussion = this.startDiscussion(null, true)): void {
    discussion.notes.push({ ...this.#newNote(author, body), system: true });
  }

  resolve(discussion: Discussion, by: Account | null): void {
    for (const note of writtenNotes(discussion).filter(({ resolvedBy }) => !(by && resolvedBy))) {
      Object.assign(note, { resolvedBy: by, resolvedAt: by ? this.instance.server.clock.now() : undefined });
    }
  }

  findNote(id: string): { discussion: Discussion; note: Note } | undefined {
    return this.discussions
      .flatMap((discussion) => discussion.notes.map((note) => ({ discussion, note })))
      .find(({ note }) => String(note.id) === id);
  }

  deleteNote(id: string): void {
    const { discussion, note } = this.findNote(id);
    discussion.notes.splice(discussion.notes.indexOf(note), 1);
    this.discussions = this.discussions.filter(({ notes }) => notes.length > 0);
  }

  get blocksMerge(): boolean {
    const isOpen = (discussion: Discussion) => !discussion.individual && !isResolved(discussion);
    return this.project.threadsBlockMerge && this.discussions.some(isOpen);
  }

  #newNote(author: Account | null, body: string): Note {
    const now = this.instance.server.clock.now();
    const id = this.instance.nextId();
    // GitLab's ThrottledTouch.
    if (now.getTime() - this.updatedAt.getTime() > 60_000) this.updatedAt = now;
    return {
      id,
      author,
      body,
      system: false,
      internal: false,
      createdAt: now,
      updatedAt: now,
      resolvedBy: null,
      awards: [],
    };
  }
}
