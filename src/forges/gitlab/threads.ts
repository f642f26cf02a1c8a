import { createHash } from 'node:crypto';
import pLimit from 'p-limit';
import * as z from 'zod';
import { type ChangedFile, hunkAt, lineNumber, linePosition, type Side } from '../../core/change.ts';
import type { ApiRequest } from '../../http/api-client.ts';
import { hasStatus, onStatus } from '../client.ts';
import type {
  Comment,
  Conversation,
  Engagement,
  PostResult,
  PullRequest,
  ReplyDraft,
  Thread,
  ThreadDraft,
} from '../forge.ts';
import { postEach, type ThreadMethods, withReplyLink } from '../posting.ts';
import { type GitLabClient, pullPath, readAll, readPull, untilPrepared } from './client.ts';
import * as schema from './schema.ts';

interface DiffRefs {
  readonly base_sha: string;
  readonly start_sha: string;
  readonly head_sha: string;
}

const PARALLEL_READS = 4;
/** Votes are recorded only as system notes, which are stored in English whatever the user's language. */
const APPROVAL = 'approved this merge request';
const VOTES = [APPROVAL, 'requested changes', 'left review comments'];
const OUTDATED = /^changed this (line|file) in /;
const MAX_NOTE_DELAY_MS = 3000;

export function threadMethods(client: GitLabClient, number: number): ThreadMethods {
  const write = async <T>(answer: z.ZodType<T>, request: ApiRequest): Promise<T> =>
    client.json(answer, { ...request, path: (await pullPath(client, number)) + request.path });

  async function postComment(body: string): Promise<Comment> {
    const note = await write(schema.note, { method: 'POST', path: '/notes', body: { body } });
    // The answer does not name the note's discussion.
    return toComment(note, '', `${client.webUrl()}/-/merge_requests/${number}`);
  }

  async function reply(draft: ReplyDraft): Promise<unknown> {
    const { thread, body } = draft;
    // A reply turns a lone note into an open thread, which here would hold up the merge.
    const isLoneNote = thread.anchor === null && thread.comments.length === 1 && !thread.comments[0]?.isInternal;
    return isLoneNote && (await client.project()).only_allow_merge_if_all_discussions_are_resolved
      ? postComment(withReplyLink(draft))
      : write(schema.note, { method: 'POST', path: `/discussions/${thread.id}/notes`, body: { body } });
  }

  return {
    conversation: () => readConversation(client, number),
    engagement: (comments) => readEngagement(client, number, comments),
    postComment,
    postThreads: (pullRequest, drafts) => postThreads(client, pullRequest, drafts),
    // Draft notes would send one e-mail, but publishing takes every draft of the account and reopens resolved threads.
    postReplies: (_, drafts) => postEach(drafts, reply),
    async editComment(comment, body): Promise<void> {
      await write(schema.note, { method: 'PUT', path: `/notes/${comment.id}`, body: { body } });
    },
    async deleteComment(comment): Promise<void> {
      await write(z.unknown(), { method: 'DELETE', path: `/notes/${comment.id}` }).catch(onStatus([404], null));
    },
    resolve: (thread) =>
      write(z.unknown(), { method: 'PUT', path: `/discussions/${thread.id}`, body: { resolved: true } }).then(
        () => true,
        onStatus([403], false),
      ),
  };
}

async function readConversation(client: GitLabClient, number: number): Promise<Conversation> {
  const [discussions, mergeRequest] = await Promise.all([readDiscussions(client, number), readPull(client, number)]);
  const threads = discussions.flatMap((discussion) => toThread(discussion, mergeRequest) ?? []);
  return { threads, now: client.now() };
}

async function readDiscussions(client: GitLabClient, number: number): Promise<schema.Discussion[]> {
  return readAll(client, schema.discussion, `${await pullPath(client, number)}/discussions`);
}

function toThread({ id, notes }: schema.Discussion, mergeRequest: schema.MergeRequest): Thread | null {
  const written = notes.filter((note) => !note.system);
  const [first] = written;
  if (!first) return null;
  const resolvable = written.filter((note) => note.resolvable);
  const isResolved = resolvable.length > 0 && resolvable.every((note) => note.resolved);
  return {
    id,
    anchor: first.position ? toAnchor(first.position, mergeRequest) : null,
    status: isResolved ? 'resolved' : 'open',
    resolvedBy: isResolved ? (resolvable[0]?.resolved_by ?? null) : null,
    ...(isResolved && isResolvedByPush(first, notes) ? { resolvedByPush: true } : {}),
    comments: written.map((note) => toComment(note, id, mergeRequest.web_url)),
  };
}

/**
 * Whether `resolve_outdated_diff_discussions` resolved the thread. The API has no flag for it, but the system note on
 * the changed line follows at once.
 */
function isResolvedByPush({ resolved_at, resolved_by }: schema.Note, notes: readonly schema.Note[]): boolean {
  return notes.some(({ system, body, author, created_at }) => {
    const delay = resolved_at ? +created_at - +resolved_at : -1;
    return system && OUTDATED.test(body) && author?.id === resolved_by?.id && delay >= 0 && delay <= MAX_NOTE_DELAY_MS;
  });
}

/** A push moves a position to the new diff if its line survives, and otherwise leaves it at the old commits. */
function toAnchor(position: schema.Position, { diff_refs }: schema.MergeRequest): Thread['anchor'] {
  const path = position.new_path ?? position.old_path;
  if (!path) return null;
  const isCurrent = position.head_sha === diff_refs?.head_sha && position.base_sha === diff_refs?.base_sha;
  const line = position.new_line ?? position.old_line ?? null;
  return { path, side: position.old_line && !position.new_line ? 'old' : 'new', line: isCurrent ? line : null };
}

function toComment(note: schema.Note, threadId: string, mergeRequestUrl: string): Comment {
  return {
    id: String(note.id),
    threadId,
    author: note.author,
    body: note.body,
    url: `${mergeRequestUrl}#note_${note.id}`,
    createdAt: note.created_at,
    updatedAt: note.updated_at,
    isInternal: Boolean(note.internal || note.confidential),
  };
}

async function readEngagement(client: GitLabClient, number: number, comments: readonly Comment[]): Promise<Engagement> {
  const reviews = (await readDiscussions(client, number))
    .flatMap(({ notes }) => notes)
    .filter(({ system, body }) => system && VOTES.includes(body))
    .map(({ author, created_at, body }) => ({ author, at: created_at, approved: body === APPROVAL }));
  const path = await pullPath(client, number);
  const reactions = await pLimit(PARALLEL_READS).map(comments, async ({ id }) => {
    const emoji = z.object({ name: z.string() });
    const awards = await readAll(client, emoji, `${path}/notes/${id}/award_emoji`).catch(onStatus([404], []));
    // Skin tones are suffixes: `thumbsup_tone2`.
    const count = (prefix: string): number => awards.filter(({ name }) => name.startsWith(prefix)).length;
    return [id, { up: count('thumbsup'), down: count('thumbsdown') }] as const;
  });
  return { reviews, reactions: new Map(reactions) };
}

/** Posts one request a thread. Draft notes would send one e-mail, but GitLab drops a bad draft without a word. */
async function postThreads(
  client: GitLabClient,
  pullRequest: PullRequest,
  drafts: readonly ThreadDraft[],
): Promise<PostResult[]> {
  if (drafts.length === 0) return [];
  const refs = await findDiffRefs(client, pullRequest);
  if (!refs) return drafts.map(() => ({ kind: 'unclear', reason: 'GitLab has not built the diff of this commit' }));
  const path = `${await pullPath(client, pullRequest.number)}/discussions`;
  return postEach(drafts, (draft) => postThread(client, path, draft, refs));
}

async function postThread(client: GitLabClient, path: string, draft: ThreadDraft, refs: DiffRefs): Promise<unknown> {
  const body = { body: draft.body, position: anchorOf(draft, refs) };
  return client.json(schema.discussion, { method: 'POST', path, body }).catch((error: unknown) => {
    // Some versions turn a range's numbers into strings and then refuse them. A suggestion names its own lines.
    const refusesRange = hasStatus(error, 400) && error.body.includes('valid json schema');
    if (!refusesRange || draft.startLine === draft.endLine) throw error;
    return postThread(client, path, { ...draft, startLine: draft.endLine }, refs);
  });
}

/** The version of the diff that was reviewed, also after a later push. Null if GitLab never builds it. */
async function findDiffRefs(client: GitLabClient, pullRequest: PullRequest): Promise<DiffRefs | null> {
  const path = `${await pullPath(client, pullRequest.number)}/versions`;
  return untilPrepared(client.signal, async () => {
    const versions = await client.json(z.array(schema.version), { path });
    const ofHead = versions.filter(({ head_commit_sha }) => head_commit_sha === pullRequest.head);
    const found = ofHead.find(({ base_commit_sha }) => base_commit_sha === pullRequest.mergeBase) ?? ofHead[0];
    if (!found?.base_commit_sha || !found.start_commit_sha) return null;
    return { base_sha: found.base_commit_sha, start_sha: found.start_commit_sha, head_sha: pullRequest.head };
  });
}

/** GitLab takes a position only if both line numbers, present or absent, equal those of a line in its diff. */
function anchorOf({ file, side, startLine, endLine }: ThreadDraft, refs: DiffRefs): object {
  const range = { start: rangeEnd(file, side, startLine), end: rangeEnd(file, side, endLine) };
  return {
    ...refs,
    position_type: 'text',
    old_path: file.oldPath,
    new_path: file.path,
    ...lineNumbers(file, side, endLine),
    line_range: startLine < endLine ? range : undefined,
  };
}

function lineNumbers(file: ChangedFile, side: Side, line: number): { old_line?: number; new_line?: number } {
  const { oldLine, newLine } = linePosition(file, side, line);
  return { old_line: oldLine ?? undefined, new_line: newLine ?? undefined };
}

function rangeEnd(file: ChangedFile, side: Side, line: number): object {
  const pair = lineNumbers(file, side, line);
  const pathHash = createHash('sha1').update(file.path).digest('hex');
  const oldNumber = pair.old_line ?? otherCounter(file, 'new', line);
  const newNumber = pair.new_line ?? otherCounter(file, 'old', line);
  return { line_code: `${pathHash}_${oldNumber}_${newNumber}`, type: pair.old_line ? 'old' : 'new', ...pair };
}

/** Where the other side's line count stood. A line code has two numbers even for an added or removed line. */
function otherCounter(file: ChangedFile, side: Side, line: number): number {
  const hunk = hunkAt(file, side, line);
  if (!hunk) return 0;
  const [other, start] = side === 'new' ? (['old', hunk.oldStart] as const) : (['new', hunk.newStart] as const);
  const index = hunk.lines.findIndex((candidate) => lineNumber(candidate, side) === line);
  return start + hunk.lines.slice(0, index).filter((earlier) => lineNumber(earlier, other) !== null).length;
}
