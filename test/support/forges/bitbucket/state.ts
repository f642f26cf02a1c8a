import { loadApiSpec } from '../api-spec.ts';
import { type FakeServer, USERS } from '../fake-server.ts';
import { type HostedRepository, traceLine } from '../hosted-repository.ts';
import { proseOf } from '../markdown.ts';

// What Bitbucket Cloud and Data Center hold alike. Their APIs, which differ, are in each fake's routes.

export interface Account {
  id: number;
  login: string;
  /** Behind a repository's token, not a person. */
  isToken?: boolean;
}

export const TOKEN_ACCOUNT: Account = { id: 900, login: 'Secondlook', isToken: true };

export interface Anchor {
  path: string;
  side: 'new' | 'old';
  startLine: number;
  line: number;
}

export interface Comment {
  id: number;
  version: number;
  author: Account;
  text: string;
  parent?: Comment;
  anchor?: Anchor & { head: string };
  resolvedBy?: Account;
  /** On Data Center: who made it a task and ticked it off. */
  finishedBy?: Account;
  isDeleted?: boolean;
  isPending?: boolean;
  reactions: Array<{ by: Account; name: string }>;
  createdAt: Date;
  updatedAt: Date;
}

export interface Instance {
  server: FakeServer;
  repositories: Repository[];
  violations: string[];
  /** What a mention or a link to another pull request looks like. */
  mention: RegExp;
  nextId(): number;
}

export interface Repository {
  /** `workspace/slug` or `KEY/slug`. */
  name: string;
  /** Null until the first commit. */
  git: HostedRepository | null;
  pulls: Pull[];
  isPrivate?: boolean;
  isArchived?: boolean;
  /** To the tokens of the tests. */
  isClosed?: boolean;
}

export class Refusal extends Error {
  status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function refuse(status: number, message: string): never {
  throw new Refusal(status, message);
}

/** Atlassian's files may not be committed, so this check runs only on request, and then fails without them. */
export function atlassianSpec(file: URL): (...request: Parameters<ReturnType<typeof loadApiSpec>>) => string | null {
  const check = process.env.TEST_ATLASSIAN_SPECS ? loadApiSpec(file) : null;
  return (...request) => check?.(...request).fault ?? null;
}

export const rootOf = (comment: Comment): Comment => (comment.parent ? rootOf(comment.parent) : comment);
export const isOurs = (account: Account) => account === USERS.bot || account === TOKEN_ACCOUNT;

export class Pull {
  readonly id: number;
  readonly instance: Instance;
  readonly repository: Repository;
  readonly source: Repository;
  readonly fields: { branch: string; title: string; description?: string; draft?: boolean };
  readonly comments: Comment[] = [];
  readonly votes: Array<{ by: Account; at: Date; approves: boolean }> = [];
  /** Oldest first. A build that is reported again under its key replaces the earlier report. */
  builds: Array<{ commit: string; key: string; state: string; description?: string; url?: string; at: Date }> = [];
  readonly createdAt: Date;
  state: 'OPEN' | 'MERGED' | 'DECLINED' = 'OPEN';
  head: string;
  version = 0;
  updatedAt: Date;
  closedAt: Date;
  mergeCommit: string;

  constructor(instance: Instance, repository: Repository, source: Repository, fields: Pull['fields']) {
    Object.assign(this, { instance, repository, source, fields, id: repository.pulls.push(this) });
    this.createdAt = this.touch();
  }

  touch(): Date {
    this.updatedAt = this.instance.server.clock.now();
    return this.updatedAt;
  }

  /** The rows of the hunk that shows the whole anchor, if there is one. */
  hunkOf({ path, side, startLine, line }: Anchor) {
    const shows = (hunk, number: number) => hunk.some((row) => row[`${side}Line`] === number);
    return this.fileOf(path)?.hunks.find((hunk) => shows(hunk, startLine) && shows(hunk, line));
  }

  /** Newest first. */
  commits() {
    return this.source.git.commits('main', this.head);
  }

  fileOf(path: string) {
    const { git } = this.source;
    return git.diff(git.mergeBase('main', this.head), this.head).find(({ newPath }) => newPath === path);
  }

  /** Where a comment's line is after later pushes; null if it was rewritten. */
  lineNow({ anchor }: Comment): number | null {
    if (anchor.head === this.head || anchor.side === 'old') return anchor.line;
    const file = this.source.git.diff(anchor.head, this.head).find(({ oldPath }) => oldPath === anchor.path);
    return traceLine(file, 'old', anchor.line);
  }

  add(author: Account, text: string, { parent, anchor }: { parent?: Comment; anchor?: Anchor } = {}): Comment {
    const now = this.touch();
    const comment: Comment = {
      ...{ id: this.instance.nextId(), version: 0, author, text, reactions: [], createdAt: now, updatedAt: now },
      ...{ parent, anchor: anchor && { ...anchor, head: this.head } },
    };
    if (anchor && !this.hunkOf(anchor)) this.instance.violations.push(`Not on the diff: ${JSON.stringify(anchor)}`);
    this.comments.push(comment);
    this.#inspect(comment);
    return comment;
  }

  edit(comment: Comment, text: string): void {
    Object.assign(comment, { text, updatedAt: this.touch(), version: comment.version + 1 });
    this.#inspect(comment);
  }

  find(id: string | number): Comment | undefined {
    return this.comments.find((comment) => comment.id === Number(id));
  }

  /** Neither product renders HTML: readers see the tags. */
  #inspect({ author, text }: Comment): void {
    if (!isOurs(author) || !/[@#<]/.test(text)) return;
    const harmful = [
      ...(text.replace(/(`+)[\s\S]*?\1/g, '').match(/<!--|<\/?[a-z]+[ >]/g) ?? []),
      ...proseOf(text).flatMap((prose) => prose.match(this.instance.mention) ?? []),
    ];
    this.instance.violations.push(...harmful.map((found) => `HTML, a mention or a link to a pull request: ${found}`));
  }
}
