import { isUtf8 } from 'node:buffer';
import * as z from 'zod';
import { decodeText, splitLines } from '../../core/text.ts';
import { onStatus } from '../client.ts';
import type {
  Comment,
  Conversation,
  Engagement,
  PostResult,
  PullRequest,
  Thread,
  ThreadDraft,
  User,
} from '../forge.ts';
import { postEach, postResult, type ThreadMethods, withoutOneClick } from '../posting.ts';
import { type AzureClient, pullPath, readIterations } from './client.ts';
import * as schema from './schema.ts';

const STATUSES: Readonly<Record<string, Thread['status']>> = {
  fixed: 'resolved',
  closed: 'resolved',
  wontFix: 'wont-fix',
  byDesign: 'wont-fix',
};

/** The vote "approved with suggestions"; 10 is "approved". */
const MIN_APPROVING_VOTE = 5;
const CHANGES_PER_PAGE = 2000;
const EMPTY_SUGGESTION = /^(`{3,})suggestion\n\1$/m;

export function threadMethods(client: AzureClient, number: number): ThreadMethods {
  const pullUrl = client.pullRequestUrl(number);
  const threads = `${pullPath(client, number)}/threads`;
  const pathOf = (target: Comment): string => `${threads}/${target.threadId}/comments/${numberInThread(target)}`;
  return {
    conversation: () => readConversation(client, number),
    engagement: (comments) => readEngagement(client, number, comments),
    async postComment(content): Promise<Comment> {
      // Under the comment resolution policy, even a general thread holds up the merge while it is active.
      const body = { status: 'closed', comments: [{ parentCommentId: 0, commentType: 'text', content }] };
      const posted = await client
        .json(schema.postedThread, { method: 'POST', path: threads, body })
        .catch(client.explain(`commenting on ${pullUrl}`));
      return toComment(pullUrl, posted.id, posted.comments[0]);
    },
    postThreads: (pullRequest, drafts) => postThreads(client, pullRequest, drafts),
    postReplies: (_, drafts) =>
      postEach(drafts, ({ thread, body: content }) => {
        const [root] = thread.comments;
        const body = { parentCommentId: root ? numberInThread(root) : 0, commentType: 'text', content };
        return client.json(z.unknown(), { method: 'POST', path: `${threads}/${thread.id}/comments`, body });
      }),
    async editComment(target, content): Promise<void> {
      await client.json(z.unknown(), { method: 'PATCH', path: pathOf(target), body: { content } });
    },
    async deleteComment(target): Promise<void> {
      await client.json(z.unknown(), { method: 'DELETE', path: pathOf(target) }).catch(onStatus([404], null));
    },
    async resolve(thread): Promise<boolean> {
      // A person's "Won't fix" must not turn into "Resolved".
      if (thread.status !== 'open') return true;
      return client
        .json(z.unknown(), { method: 'PATCH', path: `${threads}/${thread.id}`, body: { status: 'fixed' } })
        .then(() => true, onStatus([401, 403], false));
    },
  };
}

async function readConversation(client: AzureClient, number: number): Promise<Conversation> {
  const raw = await readThreads(client, number, (await readIterations(client, number)).at(-1)?.id);
  const threads = raw
    .filter(({ isDeleted }) => !isDeleted)
    .sort((a, b) => a.id - b.id)
    .map((thread) => toThread(client.pullRequestUrl(number), thread))
    .filter(({ comments }) => comments.length > 0);
  return { threads, now: client.now() };
}

/** A pull request's threads, with positions carried forward to an iteration if one is given. */
function readThreads(client: AzureClient, number: number, iterationId?: number): Promise<schema.RawThread[]> {
  const query = iterationId === undefined ? {} : { $iteration: iterationId, $baseIteration: 0 };
  return client
    .json(schema.listOf(schema.thread), { path: `${pullPath(client, number)}/threads`, query })
    .catch(client.explain(client.pullRequestUrl(number)));
}

function toThread(pullUrl: string, raw: schema.RawThread): Thread {
  const { filePath, leftFileEnd, rightFileEnd } = raw.threadContext ?? {};
  const side = leftFileEnd && !rightFileEnd ? 'old' : 'new';
  const line = (rightFileEnd ?? leftFileEnd)?.line || null;
  return {
    id: String(raw.id),
    anchor: filePath ? { path: filePath.replace(/^\//, ''), side, line } : null,
    status: STATUSES[raw.status ?? ''] ?? 'open',
    resolvedBy: null,
    comments: raw.comments
      .filter(({ commentType, isDeleted }) => commentType !== 'system' && !isDeleted)
      .sort((a, b) => a.id - b.id)
      .map((comment) => toComment(pullUrl, raw.id, comment)),
  };
}

function toComment(pullUrl: string, threadId: number, raw: schema.RawComment): Comment {
  return {
    id: commentId(threadId, raw),
    threadId: String(threadId),
    author: raw.author ?? null,
    body: raw.content ?? '',
    url: `${pullUrl}?discussionId=${threadId}`,
    createdAt: raw.publishedDate,
    // `lastUpdatedDate` also moves with a like.
    updatedAt: raw.lastContentUpdatedDate ?? raw.publishedDate,
    isInternal: false,
  };
}

/** A comment's id includes its thread's, since numbers start again at 1 in each thread. */
function commentId(threadId: number, { id }: schema.RawComment): string {
  return `${threadId}.${id}`;
}

function numberInThread({ id }: Comment): number {
  return Number(id.split('.')[1]);
}

async function readEngagement(client: AzureClient, number: number, comments: readonly Comment[]): Promise<Engagement> {
  const threads = await readThreads(client, number);
  const wanted = new Set(comments.map(({ id }) => id));
  const likes = threads.flatMap((thread) =>
    thread.comments.map((raw) => [commentId(thread.id, raw), { up: raw.usersLiked?.length ?? 0, down: 0 }] as const),
  );
  return {
    reviews: threads.flatMap(toVote).sort((a, b) => Number(a.at) - Number(b.at)),
    reactions: new Map(likes.filter(([id]) => wanted.has(id))),
  };
}

/** The vote in a system thread, if any. The list of reviewers has no times, but each vote leaves such a thread. */
function toVote(thread: schema.RawThread): Engagement['reviews'] {
  const property = (name: string): string => String(thread.properties?.[`CodeReview${name}`]?.$value ?? '');
  const vote = Number(property('VoteResult'));
  if (property('ThreadType') !== 'VoteUpdate' || !vote) return [];
  const id = property('VotedByTfId');
  const onOlderServers: User | null = id ? { id, login: property('VotedByDisplayName'), isBot: false } : null;
  const author = thread.identities?.[property('VotedByIdentity')] ?? onOlderServers;
  return [{ author, at: thread.publishedDate, approved: vote >= MIN_APPROVING_VOTE }];
}

/** Posts the drafts whose anchors hold. The server takes any anchor, even one that breaks its own page. */
async function postThreads(
  client: AzureClient,
  pullRequest: PullRequest,
  drafts: readonly ThreadDraft[],
): Promise<PostResult[]> {
  if (drafts.length === 0) return [];
  const iterations = await readIterations(client, pullRequest.number);
  // The reviewed iteration, not the latest: a push during the review must not shift the anchors.
  const iteration = iterations.findLast(({ sourceRefCommit }) => sourceRefCommit === pullRequest.head);
  if (!iteration) return drafts.map(() => ({ kind: 'refused', reason: `No iteration has commit ${pullRequest.head}` }));
  const path = pullPath(client, pullRequest.number);
  const trackingIds = await readTrackingIds(client, `${path}/iterations/${iteration.id}/changes`);
  const results: PostResult[] = [];
  for (const draft of drafts) results.push(await postThread(client, path, draft, iteration.id, trackingIds));
  return results;
}

async function postThread(
  client: AzureClient,
  path: string,
  draft: ThreadDraft,
  iterationId: number,
  trackingIds: ReadonlyMap<string, number>,
): Promise<PostResult> {
  // Where git saw a rename, Azure may see a deletion and an addition; then the old lines are under the old path.
  const names = draft.side === 'old' ? [draft.file.oldPath, draft.file.path] : [draft.file.path];
  const filePath = names.map((name) => `/${name}`).find((name) => trackingIds.has(name));
  const placement = anchorOf(draft);
  if (filePath === undefined || placement === null) {
    return { kind: 'refused', reason: `${draft.file.path}:${draft.endLine} is not in iteration ${iterationId}` };
  }
  const side = draft.side === 'new' ? 'rightFile' : 'leftFile';
  const body = {
    status: 'active',
    comments: [{ parentCommentId: 0, commentType: 'text', content: placement.body }],
    threadContext: { filePath, [`${side}Start`]: placement.start, [`${side}End`]: placement.end },
    pullRequestThreadContext: {
      changeTrackingId: trackingIds.get(filePath),
      // Equal numbers mean "against the merge base".
      iterationContext: { firstComparingIteration: iterationId, secondComparingIteration: iterationId },
    },
  };
  return postResult(client.json(z.unknown(), { method: 'POST', path: `${path}/threads`, body }));
}

async function readTrackingIds(client: AzureClient, path: string): Promise<Map<string, number>> {
  const ids = new Map<string, number>();
  let skip = 0;
  do {
    const page = await client.json(schema.changes, { path, query: { $top: CHANGES_PER_PAGE, $skip: skip } });
    // A deleted file may have only its original path.
    for (const entry of page.changeEntries)
      ids.set(entry.item?.path ?? entry.originalPath ?? '', entry.changeTrackingId);
    skip = page.nextSkip ?? 0;
  } while (skip > 0);
  return ids;
}

/** A place in a file. Both numbers count from 1, and the offset is in UTF-16 units. */
interface Position {
  readonly line: number;
  readonly offset: number;
}

interface Placement {
  readonly start: Position;
  /** The position just past the last character. */
  readonly end: Position;
  readonly body: string;
}

/** A draft's place, or null for lines that the file lacks. A suggestion replaces exactly the characters in it. */
export function anchorOf({ file, side, startLine, endLine, body }: ThreadDraft): Placement | null {
  const bytes = file[side]?.bytes ?? null;
  const text = bytes === null ? null : decodeText(bytes);
  const lines = splitLines(text ?? '');
  if (!file[side] || startLine < 1 || startLine > endLine || (text !== null && endLine > lines.length)) return null;
  const start = { line: startLine, offset: 1 };
  // Azure guesses a legacy encoding for itself and breaks lines at a lone CR, so there its count need not be ours.
  if (bytes === null || !isUtf8(bytes) || lines.slice(0, endLine).some((line) => line.includes('\r'))) {
    return { start, end: { line: endLine, offset: 1 }, body: withoutOneClick(body) };
  }
  const endOf = (line: number): Position => ({ line, offset: (lines[line - 1]?.length ?? 0) + 1 });
  if (!EMPTY_SUGGESTION.test(body)) return { start, end: endOf(endLine), body };
  // Deleting lines must take one line break with them, or an empty line stays.
  if (startLine > 1) return { start: endOf(startLine - 1), end: endOf(endLine), body };
  const hasBreak = endLine < lines.length || text?.endsWith('\n');
  return { start, end: hasBreak ? { line: endLine + 1, offset: 1 } : endOf(endLine), body };
}
