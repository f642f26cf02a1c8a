import { appendFile, readFile } from 'node:fs/promises';
import * as z from 'zod';
import { errorMessage, UsageError } from '../../core/errors.ts';
import type { Environment } from '../../core/run-scope.ts';
import { decodeText } from '../../core/text.ts';
import type { ProjectAddress, User } from '../../forges/forge.ts';
import { terminalSafe } from '../../report/terminal-text.ts';
import {
  annotationTitle,
  type ChangeInGit,
  type CiJob,
  type JobPage,
  type JobPullRequest,
  type NothingToReview,
  type Starter,
} from '../job.ts';
import { commitId, remoteAt, requireVariable, rootUrl } from '../variables.ts';

/** The events that run on a branch, which is reviewed as it would be anywhere else. */
const BRANCH_EVENTS = ['push', 'workflow_dispatch', 'schedule'];

const MEMBER_ASSOCIATIONS = ['OWNER', 'MEMBER', 'COLLABORATOR'];

/** GitHub drops a longer summary whole; its limit is 1 MiB, and one UTF-16 unit takes up to three bytes. */
const MAX_SUMMARY_LENGTH = 340_000;

const account = z.object({ id: z.number().optional(), login: z.string(), type: z.string().optional() });
const commentOrReview = z.object({ user: account.nullish(), author_association: z.string().nullish() });

const branch = z.object({
  ref: z.string().optional(),
  sha: z.string().optional(),
  /** Null once a fork is deleted. */
  repo: z.object({ full_name: z.string().optional() }).nullish(),
});

const pullRequest = z.object({
  number: z.int().positive(),
  title: z.string().nullish(),
  body: z.string().nullish(),
  draft: z.boolean().nullish(),
  user: account.nullish(),
  head: branch.optional(),
  base: branch.optional(),
});

const eventPayload = z.object({
  action: z.string().nullish(),
  sender: account.nullish(),
  repository: z.object({ private: z.boolean().nullish() }).nullish(),
  comment: commentOrReview.nullish(),
  review: commentOrReview.nullish(),
  pull_request: pullRequest.nullish(),
  issue: z.object({ number: z.int().positive(), pull_request: z.object({}).nullish() }).nullish(),
  /** Older Gitea servers tell of a comment on a pull request with this alone. */
  is_pull: z.boolean().nullish(),
});

type EventPayload = z.output<typeof eventPayload>;

/** GitHub Actions, and the Actions of Gitea and Forgejo, which set the same variables. */
export function actions(kind: 'github' | 'gitea', env: Environment): CiJob {
  const baseUrl = rootUrl(requireVariable(env, 'GITHUB_SERVER_URL'));
  if (baseUrl === null) throw new UsageError('GITHUB_SERVER_URL is not a web address. Correct it in the job.');
  return {
    server: { kind, baseUrl },
    checkout: env.GITHUB_WORKSPACE || null,
    page: actionsPage(env),
    async subject(): Promise<JobPullRequest | NothingToReview | null> {
      const event = requireVariable(env, 'GITHUB_EVENT_NAME');
      if (BRANCH_EVENTS.includes(event)) return null;
      const project = { kind, baseUrl, project: requireVariable(env, 'GITHUB_REPOSITORY') };
      const payload = await readEvent(requireVariable(env, 'GITHUB_EVENT_PATH'));
      const { pull_request: pull, issue, is_pull: isPull } = payload;
      const number = pull?.number ?? (issue?.pull_request || isPull ? issue?.number : undefined);
      if (number === undefined) return { skip: { code: 'no-pull-request', event, isIssue: Boolean(issue) } };

      const isForComment = /comment|review/.test(event);
      const isRestricted = Boolean(pull && isFromOutsider(pull, project));
      const starter = isForComment ? commenter(payload) : opener(payload, isRestricted);
      const change = pull ? changeInGit(pull, project) : null;
      const outsider = isRestricted || starter ? { isRestricted, starter, change, isForComment } : null;
      return { address: { ...project, number }, outsider };
    },
  };
}

async function readEvent(path: string): Promise<EventPayload> {
  try {
    return eventPayload.parse(JSON.parse(decodeText(await readFile(path))));
  } catch (error) {
    const cause =
      error instanceof z.ZodError ? `${error.issues[0]?.path.join('.')} is not as expected` : errorMessage(error);
    throw new UsageError(`Cannot read the event in GITHUB_EVENT_PATH (${cause}). Give the pull request's URL instead.`);
  }
}

/** Who wrote the comment. Any reader can, and a comment's job gets the secrets even on a fork's pull request. */
function commenter({ sender, comment, review }: EventPayload): Starter {
  const { user, author_association: association } = comment ?? review ?? {};
  const isAuthors = !sender || sender.login === user?.login;
  return {
    user: toUser(sender ?? user),
    isLikelyMember: isAuthors && MEMBER_ASSOCIATIONS.includes(association ?? ''),
  };
}

/**
 * Who opened the pull request, if that may be an outsider: in a public repository a reader can open one between two of
 * its own branches, whose job gets the secrets. A push shows the right to write, an app acts only where it was
 * installed, and a fork's job has no secrets unless the workflow asks for them with `pull_request_target`.
 */
function opener(payload: EventPayload, isRestricted: boolean): Starter | undefined {
  const { action, sender, repository, pull_request: pull } = payload;
  if (isRestricted || repository?.private || action?.startsWith('synchronize')) return undefined;
  // A label vouches for nobody: apps label every stranger's pull request, and people who only triage label a member's.
  const user = action?.includes('label') ? (pull?.user ?? sender) : sender;
  return user && user.type !== 'Bot' ? { user: toUser(user), isLikelyMember: true } : undefined;
}

function toUser(user: z.output<typeof account> | null | undefined): User | null {
  return user ? { id: String(user.id), login: user.login, isBot: user.type === 'Bot' } : null;
}

/** Whether the pull request is from a fork or from Dependabot, whose jobs are limited as a fork's are. */
function isFromOutsider({ head, user }: z.output<typeof pullRequest>, { project }: ProjectAddress): boolean {
  const source = head?.repo === null ? '' : (head?.repo?.full_name ?? project);
  return source.toLowerCase() !== project.toLowerCase() || user?.login === 'dependabot[bot]';
}

function changeInGit(pull: z.output<typeof pullRequest>, { baseUrl, project }: ProjectAddress): ChangeInGit | null {
  const head = commitId(pull.head?.sha);
  if (!head || !pull.base?.ref) return null;
  return {
    pullRequest: {
      title: pull.title ?? '',
      description: pull.body ?? '',
      author: toUser(pull.user),
      isDraft: pull.draft ?? false,
      targetBranch: pull.base.ref,
      head,
      mergeBase: null,
    },
    remote: remoteAt(`${baseUrl}/${project}.git`, `refs/pull/${pull.number}/head`),
  };
}

export function actionsPage(env: Environment): JobPage {
  const data = (text: string): string => terminalSafe(text).replace(/[%\n]/g, encodeURIComponent);
  const property = (text: string): string => data(text).replace(/[:,]/g, encodeURIComponent);
  return {
    annotate(finding): string {
      // Annotations know only the new side, so one on a removed line is about the file.
      const lines = finding.side === 'new' ? `,line=${finding.startLine},endLine=${finding.endLine}` : '';
      return `::warning file=${property(finding.path)}${lines},title=${property(annotationTitle(finding))}::${data(finding.body)}`;
    },
    warn: (text) => `::warning title=Secondlook::${data(text)}`,
    async addSummary(markdown): Promise<null> {
      if (env.GITHUB_STEP_SUMMARY) await appendFile(env.GITHUB_STEP_SUMMARY, markdown.slice(0, MAX_SUMMARY_LENGTH));
      return null;
    },
  };
}
