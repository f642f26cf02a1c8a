import type { ProjectAddress, PullRequestAddress } from '../../../src/forges/forge.ts';
import type { WebhookRequest } from '../../../src/forges/webhook.ts';
import type { Files, TestRepository } from '../repository.ts';

/** `dev` writes the pull requests, `member` may push, and `outsider` may only comment. */
type Person = 'dev' | 'member' | 'outsider';

/** A comment as the server itself holds it, read without the adapter. */
interface SeenComment {
  id: string;
  /** The login; ours is `bot`. */
  author: string;
  body: string;
}

export interface SeenThread {
  id: string;
  path: string | null;
  side: 'new' | 'old' | null;
  /** Null where the forge keeps no range. */
  startLine: number | null;
  line: number | null;
  resolved: boolean;
  comments: SeenComment[];
}

export interface IssueFields {
  title: string;
  body?: string;
  /** Only GitLab has such issues. */
  confidential?: boolean;
  /** In another project, which the bot can read too. */
  elsewhere?: boolean;
}

export interface TestIssue {
  number: number;
  url: string;
  /** The path of its project. */
  project: string;
  /** How the pull request's text names it: `#1`, or `acme/other#1`. */
  reference: string;
}

export interface TestCheck {
  name: string;
  state: 'failed' | 'passed' | 'running';
  description?: string;
  url?: string;
}

/** A pull request as people use it. */
export interface TestPullRequest {
  url: string;
  address: PullRequestAddress;
  threads(): Promise<SeenThread[]>;
  comment(by: Person, body: string, at?: { path: string; line: number }): Promise<void>;
  reply(by: Person, threadId: string, body: string): Promise<void>;
  resolve(by: Person, threadId: string): Promise<void>;
  react(by: Person, commentId: string, reaction: 'up' | 'down'): Promise<void>;
  approve(by: Person): Promise<void>;
  edit(fields: { title?: string; description?: string; draft?: boolean }): Promise<void>;
  /** Absent where the forge has no labels. */
  setLabels?(labels: string[]): Promise<void>;
  /** As an outside service reports on the present head. */
  reportCheck(check: TestCheck): Promise<void>;
  /** The file as it would be after the thread's one-click suggestion, by the forge's own rules. Fakes only. */
  suggestedContent?(threadId: string): Promise<string>;
  /** An event about this pull request, as the forge would deliver it to a hook with this secret. */
  webhook?(secret: string): Promise<WebhookRequest>;
  merge(): Promise<void>;
  close(): Promise<void>;
}

export interface TestProject {
  url: string;
  address: ProjectAddress;
  /** A developer's clone. */
  clone: TestRepository;
  /** Force-pushes a branch of the clone, and returns once the forge has taken it in. */
  push(branch: string): Promise<void>;
  /** Absent where the forge has no tracker that we read. */
  createIssue?(fields: IssueFields): Promise<TestIssue>;
  /** Archives it or, on Azure DevOps, disables it. Absent where the forge has neither. */
  archive?(): Promise<void>;
  /** Changes the last part of its path, and returns the new path. */
  rename(name: string): Promise<string>;
  setPublic(isPublic: boolean): Promise<void>;
  /** By `dev`, against `main`; pushes the branch first. */
  openPullRequest(fields: { branch: string; title?: string; description?: string }): Promise<TestPullRequest>;
}

/** One running forge, fake or real. */
export interface TestForge {
  /** The token variable, `SECONDLOOK_FORGE` and `SECONDLOOK_FORGE_URL`. */
  env: Record<string, string>;
  /** The same with a token that cannot comment. */
  readOnlyEnv: Record<string, string>;
  /** What the forge's editor stores for a mention of the bot. Default: `@bot`. */
  botMention?: string;
  /** With `files` on `main`. `threadsBlockMerge` is ignored where the forge has no such setting. */
  createProject(files: Files, settings?: { threadsBlockMerge?: boolean }): Promise<TestProject>;
  /** The page and the path of the owner of every project that is made here. */
  owner: { url: string; path: string };
  /** A repository with no commit. */
  createEmptyProject(): Promise<void>;
  /** What a fake saw that the real forge would take, to someone's harm: quick actions, mentions, bad anchors. */
  violations: string[];
  stop(): Promise<void>;
}
