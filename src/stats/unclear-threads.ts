import { neverSendMatcher } from '../config/never-send.ts';
import type { Settings } from '../config/settings.ts';
import { asData, shorten } from '../core/text.ts';
import type { Comment, User } from '../forges/forge.ts';
import { isVouchedFor } from '../pull-request/state/accounts.ts';
import { commentText, findingText } from '../pull-request/threads/prompt-text.ts';
import type { Masker } from '../secrets/masker.ts';
import { commentsHeard } from './comments-heard.ts';
import { hasVerdict, recordedCause } from './outcomes.ts';
import type { ReadPullRequest } from './read-project.ts';
import type { PullRequestRecord, ThreadRecord } from './record.ts';

export interface UnclearThread {
  readonly thread: ThreadRecord;
  /** What a model is shown, masked. Null when `neverSend` closes its file. */
  readonly material: string | null;
}

const MAX_FINDING_LENGTH = 6000;
const MAX_COMMENT_LENGTH = 2000;
const MAX_COMMENTS = 12;

/**
 * Threads with no verdict, or withdrawn for no recorded cause, in which someone whose word counts has spoken. Where
 * nobody has, a model could only grade a model's work.
 */
export async function unclearThreads(
  read: ReadPullRequest,
  record: PullRequestRecord,
  { settings, masker }: { readonly settings: Settings; readonly masker: Masker },
): Promise<UnclearThread[]> {
  const { history } = read;
  const isClosed = neverSendMatcher(settings.neverSend, []);
  const isHeard = hearing(read, settings);
  const unclear: UnclearThread[] = [];
  for (const { finding, seen, replies } of history.findings) {
    const thread = record.threads.find(({ id }) => id === finding.id);
    if (!thread || !isUnclear(thread)) continue;
    const heard = await commentsHeard(history, finding.id, isHeard);
    if (heard.length === 0) continue;
    const talk = [...heard, ...replies.map(({ comment }) => comment)]
      .sort((a, b) => +a.createdAt - +b.createdAt)
      .slice(-MAX_COMMENTS);
    const material = [
      asData('the finding', shorten(masker.mask(findingText({ ...finding, alsoAt: [] })), MAX_FINDING_LENGTH)),
      ...talk.map((comment) => said(comment, read, masker)),
    ].join('\n\n');
    unclear.push({ thread, material: [finding.path, seen.location.path].some(isClosed) ? null : material });
  }
  return unclear;
}

function isUnclear(thread: ThreadRecord): boolean {
  return thread.fate === 'withdrawn' ? recordedCause(thread) === null : !hasVerdict(thread);
}

function hearing({ forge, pullRequest }: ReadPullRequest, settings: Settings): (user: User) => Promise<boolean> {
  const members = new Map<string, boolean>();
  return async (user) => {
    if (user.id === pullRequest.author?.id || isVouchedFor(user, settings.trustedUsers)) return true;
    const isMember = members.get(user.id) ?? (await forge.isMember(user)) ?? false;
    members.set(user.id, isMember);
    return isMember;
  };
}

/** People are named by their part, since the label does not depend on who they are. */
function said({ author, body }: Comment, { pullRequest }: ReadPullRequest, masker: Masker): string {
  const { text, isOurs } = commentText(body, masker, MAX_COMMENT_LENGTH);
  const person = author?.id === pullRequest.author?.id ? 'the author' : 'a colleague';
  return asData(`comment by ${isOurs ? 'the tool' : person}`, text);
}
