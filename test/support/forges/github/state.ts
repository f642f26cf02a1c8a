import { type FakeServer, USERS } from '../fake-server.ts';
import { type HostedRepository, traceLine } from '../hosted-repository.ts';
import { proseOf, suggestionsOf } from '../markdown.ts';

export interface Account {
  id: number;
  login: string;
  type: 'User' | 'Bot';
}

export const ACCOUNTS = {
  bot: { ...USERS.bot, type: 'User' },
  dev: { ...USERS.dev, type: 'User' },
  member: { ...USERS.member, type: 'User' },
  outsider: { ...USERS.outsider, type: 'User' },
  actions: { id: 41898282, login: 'github-actions[bot]', type: 'Bot' },
  app: { id: 7001, login: 'secondlook[bot]', type: 'Bot' },
} satisfies Record<string, Account>;

export const isOurs = (account: Account | null) => account === ACCOUNTS.bot || account?.type === 'Bot';

/** What a token may do. A `Bot` account's token is an installation token. */
export interface Grant {
  account: Account;
  pullRequests: 'read' | 'write';
  contents: 'read' | 'write';
  /** What it may not read in a private repository. */
  lacks?: Array<'issues' | 'checks' | 'statuses'>;
}

export interface Instance {
  server: FakeServer;
  repositories: Repository[];
  grants: Map<string, Grant>;
  violations: string[];
  /** The most that any page holds, whatever was asked for. */
  pageSize: number;
  /** Files for which the list of changes has no `patch`, as if they were too large. */
  withoutPatch: RegExp;
  app: { id: string; publicKey: string | null; isInstalled: boolean };
  nextId(): number;
}

export interface Repository {
  id: number;
  fullName: string;
  /** Null until the first commit. */
  git: HostedRepository | null;
  isPrivate: boolean;
  /** Names that it had, which still lead to it. */
  formerNames?: string[];
  isArchived?: boolean;
  isDisabled?: boolean;
  /** Left out of the App's installation. */
  isOutsideInstallation?: boolean;
  requiresResolution: 'ruleset' | 'branch-protection' | null;
  pulls: Pull[];
  issues: Issue[];
  /** Both are oldest first. */
  statuses: Array<{
    id: number;
    sha: string;
    context: string;
    state: string;
    description?: string;
    target_url?: string;
  }>;
  checkRuns: Array<{ id: number; sha: string; name: string; conclusion: string | null; title?: string }>;
}

export interface Issue {
  repository: Repository;
  /** From the series that pull requests use too. */
  number: number;
  title: string;
  body: string | null;
  transferredTo?: Issue;
}

export const ORGANISATION = 'acme';

export const findRepository = ({ repositories }: Instance, name: string) =>
  repositories.find(({ fullName, formerNames = [] }) => [fullName, ...formerNames].includes(name.toLowerCase()));

export const mayRead = (grant: Grant, { isPrivate }: Repository, what: Grant['lacks'][number]) =>
  !isPrivate || !grant.lacks?.includes(what);

export interface Note {
  id: number;
  /** Null once the account is deleted. */
  author: Account | null;
  editor: Account | null;
  body: string;
  createdAt: string;
  updatedAt: string;
  reactions: string[];
  review?: Review;
}

export type Review = Note & { state: 'PENDING' | 'COMMENTED' | 'APPROVED' | 'CHANGES_REQUESTED' };

export interface Anchor {
  path: string;
  line: number;
  side?: 'LEFT' | 'RIGHT';
  start_line?: number;
  start_side?: 'LEFT' | 'RIGHT';
}

export interface ReviewThread extends Anchor {
  id: string;
  commit: string;
  resolvedBy: Account | null;
  comments: Note[];
}

/** Thrown by the rules below, and answered with its status. */
export class Refusal extends Error {
  readonly status: number;
  readonly errors?: unknown[];

  constructor(status: number, message: string, errors?: unknown[]) {
    super(message);
    Object.assign(this, { status, errors });
  }
}

const invalid = (message: string) => new Refusal(422, 'Unprocessable Entity', [message]);
const MAX_BODY = 65_536;

export class Pull {
  readonly instance: Instance;
  readonly repository: Repository;
  readonly number: number;
  readonly fields: { branch: string; title: string; body: string | null; fork: boolean; draft?: boolean };
  readonly createdAt: string;
  updatedAt: string;
  closedAt: string | null = null;
  mergeCommit: string | null = null;
  locked = false;
  labels: string[] = [];
  /** Linked by hand, under "Development". */
  linkedIssues: Issue[] = [];
  author: Account = ACCOUNTS.dev;
  head = '';
  /** The merge base of each head that it has had. */
  readonly bases = new Map<string, string>();
  comments: Note[] = [];
  reviews: Review[] = [];
  threads: ReviewThread[] = [];

  constructor(instance: Instance, repository: Repository, fields: Pull['fields']) {
    Object.assign(this, { instance, repository, fields });
    this.number = repository.pulls.push(this);
    this.createdAt = this.touch();
  }

  get url(): string {
    return `${this.instance.server.url}/${this.repository.fullName}/pull/${this.number}`;
  }

  /** GitHub's times are whole seconds. */
  touch(): string {
    this.updatedAt = this.instance.server.clock.now().toISOString().replace(/\.\d+/, '');
    return this.updatedAt;
  }

  takePush(head: string): void {
    const { git } = this.repository;
    this.head = head;
    this.bases.set(head, git.mergeBase('main', head));
    git.setRef(`refs/pull/${this.number}/head`, head);
    this.touch();
  }

  diff(commit = this.head) {
    if (!this.bases.has(commit)) throw invalid('commit_id is not part of the pull request');
    return this.repository.git.diff(this.bases.get(commit), commit);
  }

  checkBody(author: Account, body: string): void {
    if (body.trim() === '') throw invalid('Body cannot be blank');
    if (body.length > MAX_BODY) throw invalid(`Body is too long (maximum is ${MAX_BODY} characters)`);
    if (!isOurs(author) || !/[@#]/.test(body)) return;
    const notified = proseOf(body).flatMap((prose) => prose.match(/(?<![\w/`])(?:@[a-z\d][\w/-]*|#\d+\b)/gi) ?? []);
    this.instance.violations.push(...notified.map((name) => `Mention or cross-reference: ${name}`));
  }

  note(author: Account, body: string, review?: Review): Note {
    const now = this.touch();
    return {
      id: this.instance.nextId(),
      author,
      editor: null,
      body,
      createdAt: now,
      updatedAt: now,
      reactions: [],
      review,
    };
  }

  addComment(author: Account, body: string): Note {
    this.checkBody(author, body);
    this.comments.push(this.note(author, body));
    return this.comments.at(-1);
  }

  editNote(note: Note, editor: Account, body: string): void {
    this.checkBody(editor, body);
    Object.assign(note, { body, editor, updatedAt: this.touch() });
  }

  /** All or nothing. */
  addReview(
    author: Account,
    state: Review['state'],
    body = '',
    drafts: Array<Anchor & { body: string }> = [],
    commit = this.head,
  ): Review {
    if (this.reviews.some((review) => review.state === 'PENDING' && review.author === author)) {
      throw invalid('User can only have one pending review per pull request');
    }
    for (const draft of drafts) this.#checkDraft(author, draft, commit);
    if (isOurs(author) && ['APPROVED', 'CHANGES_REQUESTED'].includes(state))
      this.instance.violations.push(`Review: ${state}`);
    const review = { ...this.note(author, body), state };
    this.reviews.push(review);
    for (const { body, ...anchor } of drafts) {
      const first = this.note(author, body, review);
      this.threads.push({
        side: 'RIGHT',
        ...anchor,
        id: `PRRT_${first.id}`,
        commit,
        resolvedBy: null,
        comments: [first],
      });
    }
    return review;
  }

  /** A reply is a review of its own, unless it is put into a pending one. */
  addReply(author: Account, thread: ReviewThread, body: string, pending?: Review): Note {
    this.checkBody(author, body);
    thread.comments.push(this.note(author, body, pending ?? this.addReview(author, 'COMMENTED')));
    return thread.comments.at(-1);
  }

  removeNotes(isGone: (note: Note) => boolean): void {
    this.comments = this.comments.filter((note) => !isGone(note));
    for (const thread of this.threads) thread.comments = thread.comments.filter((note) => !isGone(note));
    this.threads = this.threads.filter(({ comments }) => comments.length > 0);
    this.touch();
  }

  /** Null once the line has changed. */
  currentLine({ commit, side, path }: ReviewThread, line: number): number | null {
    const [from, to] = side === 'LEFT' ? [this.bases.get(commit), this.bases.get(this.head)] : [commit, this.head];
    if (from === to) return line;
    const file = this.repository.git.diff(from, to).find(({ oldPath }) => oldPath === path);
    return traceLine(file, 'old', line);
  }

  #checkDraft(author: Account, draft: Anchor & { body: string }, commit: string): void {
    this.checkBody(author, draft.body);
    const { path, line, side = 'RIGHT', start_line, start_side } = draft;
    const file = this.diff(commit).find(({ newPath }) => newPath === path);
    if (!file) throw invalid('Path could not be resolved');
    const hunkOf = (at: number, on: string) =>
      file.hunks.find((hunk) => hunk.some((row) => (on === 'LEFT' ? row.oldLine : row.newLine) === at));
    if (!hunkOf(line, side)) throw invalid('Line could not be resolved');
    if (start_line !== undefined) {
      if (!start_side || start_line >= line) throw invalid('Start line must precede the end line');
      if (hunkOf(start_line, start_side) !== hunkOf(line, side))
        throw invalid('Start line must be part of the same hunk');
    }
    if (side === 'LEFT' && suggestionsOf(draft.body).length > 0)
      this.instance.violations.push('Suggestion on deleted lines');
  }
}

/** Only its author sees a pending review and its comments. */
export function isVisibleTo(viewer: Account | null) {
  return (note: Note | Review) =>
    ('state' in note ? note.state : note.review?.state) !== 'PENDING' || note.author === viewer;
}
