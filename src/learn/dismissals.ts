import { neverSendMatcher } from '../config/never-send.ts';
import type { Settings } from '../config/settings.ts';
import { remember } from '../core/collections.ts';
import { asData, sha256, shorten } from '../core/text.ts';
import type { Comment, User } from '../forges/forge.ts';
import { isVouchedFor } from '../pull-request/state/accounts.ts';
import type { TrackedFinding } from '../pull-request/state/history.ts';
import { commentText, findingText } from '../pull-request/threads/prompt-text.ts';
import type { Masker } from '../secrets/masker.ts';
import { commentsHeard } from '../stats/comments-heard.ts';
import type { ReadPullRequest } from '../stats/read-project.ts';

/** A finding that the team has turned down. */
export interface Dismissal {
  /** Short, and the same wherever the forge moves. */
  readonly key: string;
  readonly number: number;
  readonly url: string;
  readonly path: string;
  /** The finding and what was said of it, masked and wrapped as data. */
  readonly material: string;
}

/** Why a dismissed finding is not learnt from. */
export type Exclusion = 'not-the-team' | 'not-a-model' | 'never-send';

const KEY_LENGTH = 8;
const MAX_FINDING_LENGTH = 2000;
const MAX_COMMENT_LENGTH = 1000;
const MAX_COMMENTS = 6;

export async function dismissalsIn(
  read: ReadPullRequest,
  settings: Settings,
  masker: Masker,
): Promise<Array<Dismissal | Exclusion>> {
  const { pullRequest, history } = read;
  const isClosed = neverSendMatcher(settings.neverSend, []);
  const speaksForTeam = teamTest(read, settings);

  async function weigh(tracked: TrackedFinding): Promise<Dismissal | Exclusion> {
    const { finding, seen, posted } = tracked;
    // Lessons are applied by the verifying model, which never sees what a check or a linter found.
    if (finding.sources.every((source) => /^(check|rule|sarif):/.test(source))) return 'not-a-model';
    if ([finding.path, seen.location.path].some(isClosed)) return 'never-send';
    const heard = await commentsHeard(history, finding.id, speaksForTeam);
    const [first] = heard;
    if (!first || !isSettledBy(heard, tracked)) return 'not-the-team';
    return {
      key: sha256(String(pullRequest.number), finding.id).slice(0, KEY_LENGTH),
      number: pullRequest.number,
      url: (posted?.comment ?? first).url,
      path: seen.location.path,
      material: materialOf(tracked, heard, masker),
    };
  }

  const dismissed = history.findings.filter(({ state }) => state === 'withdrawn' || state === 'wont-fix');
  return Promise.all(dismissed.map(weigh));
}

/** A lesson outlives its pull request, so an outside author's word counts once the team has merged it. */
function teamTest({ forge, pullRequest }: ReadPullRequest, settings: Settings): (user: User) => Promise<boolean> {
  const known = new Map<string, Promise<boolean>>();
  async function test(user: User): Promise<boolean> {
    const isAuthor = user.id === pullRequest.author?.id;
    if (isVouchedFor(user, settings.trustedUsers) || (isAuthor && pullRequest.state === 'merged')) return true;
    // Where the forge will not tell, a branch in the project itself shows the right to push.
    return (await forge.isMember(user)) ?? (isAuthor && !pullRequest.isFork);
  }
  return (user) => remember(known, user.id, () => test(user));
}

/** A word that came after we had given up on our own, or had given in to someone else, dismissed nothing. */
function isSettledBy(heard: readonly Comment[], { replies, state }: TrackedFinding): boolean {
  const last = replies.findIndex(({ payload }) => payload.outcome === state);
  // With no such reply, a person set the thread's status.
  if (last < 0) return true;
  const answered = replies.slice(0, last + 1).flatMap(({ payload }) => payload.answers);
  return heard.some(({ id }) => answered.includes(id));
}

/** Each comment has a wrapper of its own, so that nobody can write words for someone else. */
function materialOf(
  { finding, seen, state, replies }: TrackedFinding,
  heard: readonly Comment[],
  masker: Masker,
): string {
  const talk = [...heard, ...replies.map(({ comment }) => comment)]
    .sort((a, b) => +a.createdAt - +b.createdAt)
    .slice(-MAX_COMMENTS)
    .map(({ body }) => {
      const { text, isOurs } = commentText(body, masker, MAX_COMMENT_LENGTH);
      return asData(`comment by ${isOurs ? 'you' : 'the team'}`, text);
    });
  const end = state === 'withdrawn' ? 'withdrawn as wrong' : 'which the team will not fix';
  const text = findingText({ ...finding, ...seen.location, suggestion: null, alsoAt: [] });
  return [asData(`your finding, ${end}`, shorten(masker.mask(text), MAX_FINDING_LENGTH)), ...talk].join('\n\n');
}
