import * as z from 'zod';
import { linePosition } from '../../core/change.ts';
import { hasStatus, onStatus } from '../client.ts';
import type { Comment, Conversation, Engagement, Thread, ThreadDraft } from '../forge.ts';
import { postEach, postOnHead, type ThreadMethods, withoutOneClick } from '../posting.ts';
import { type DataCenterClient, pullPath, readPull, readRows } from './client.ts';
import * as schema from './schema.ts';

const WRITE_ATTEMPTS = 3;

export function threadMethods(client: DataCenterClient, number: number): ThreadMethods {
  const pullUrl = client.pullRequestUrl(number);
  const path = `${pullPath(client, number)}/comments`;
  const readHead = async (): Promise<string> => (await readPull(client, number)).fromRef.latestCommit;
  async function create(body: object): Promise<schema.RawComment> {
    const { recognise } = await client.server();
    const created = await client.json(schema.comment, { method: 'POST', path, body });
    recognise(created.author);
    return created;
  }
  const update = ({ id, version }: schema.RawComment, fields: object): Promise<schema.RawComment> =>
    client.json(schema.comment, { method: 'PUT', path: `${path}/${id}`, body: { version, ...fields } });

  /**
   * Changes a comment at its current version, and again if that moved meanwhile. Any other conflict, such as deleting
   * a comment with replies, is final.
   */
  async function change<T>(id: string, write: (current: schema.RawComment) => Promise<T>): Promise<T> {
    const read = (): Promise<schema.RawComment> => client.json(schema.comment, { path: `${path}/${id}` });
    let current = await read();
    for (let attempt = 1; ; attempt++) {
      try {
        return await write(current);
      } catch (error) {
        if (!hasStatus(error, 409) || attempt === WRITE_ATTEMPTS) throw error;
        const tried = current.version;
        current = await read();
        if (current.version === tried) throw error;
      }
    }
  }

  async function postThread(draft: ThreadDraft): Promise<void> {
    const { ranges } = await client.server();
    const created = await create({ text: draft.body, anchor: anchorOf(draft, ranges) });
    // A server drops a range that it does not understand, and a click would then replace only the last line.
    const hasItsLines = (created.anchor?.multilineMarker?.startLine ?? draft.endLine) === draft.startLine;
    const plain = withoutOneClick(draft.body);
    if (!hasItsLines && plain !== draft.body) await change(String(created.id), (now) => update(now, { text: plain }));
  }

  return {
    conversation: () => readConversation(client, number),
    engagement: (comments) => readEngagement(client, number, comments),
    async postComment(text): Promise<Comment> {
      const created = await create({ text }).catch(client.explain(`commenting on ${pullUrl}`));
      return toComment(pullUrl, created.id, created);
    },
    postThreads: (pullRequest, drafts) => postOnHead(pullRequest, drafts, readHead, postThread),
    // Finishing a review would send one e-mail, but it publishes every pending comment of the account.
    postReplies: (_, drafts) =>
      postEach(drafts, ({ thread, body }) => create({ text: body, parent: { id: Number(thread.id) } })),
    async editComment({ id }, text): Promise<void> {
      await change(id, (current) => update(current, { text }));
    },
    async deleteComment({ id }): Promise<void> {
      await change(id, ({ version }) =>
        client.json(z.unknown(), { method: 'DELETE', path: `${path}/${id}`, query: { version } }),
      ).catch(onStatus([404], null));
    },
    resolve: ({ id }) =>
      change(id, async (current) => {
        const after = current.threadResolved === false ? await update(current, { threadResolved: true }) : current;
        return after.threadResolved === true;
      }).catch(onStatus([401, 403, 404], false)),
  };
}

async function readConversation(client: DataCenterClient, number: number): Promise<Conversation> {
  const [activities, { recognise }] = await Promise.all([readActivities(client, number), client.server()]);
  const threads = firstComments(activities)
    .map((first) => toThread(client.pullRequestUrl(number), first))
    .filter(({ comments }) => comments.length > 0);
  for (const { author } of threads.flatMap(({ comments }) => comments)) recognise(author);
  return { threads, now: client.now() };
}

/** Comments and votes, newest first. This is the only list of all comments: the comments' own route wants a file. */
async function readActivities(client: DataCenterClient, number: number): Promise<schema.Activity[]> {
  const rows = readRows(client, schema.activity, { path: `${pullPath(client, number)}/activities` });
  const activities: schema.Activity[] = [];
  try {
    for await (const row of rows) if (row) activities.push(row);
  } catch (error) {
    client.explain(client.pullRequestUrl(number))(error);
  }
  return activities;
}

/**
 * The first comment of each thread, oldest first, with its replies inside. An edit, a reply or a deletion may have an
 * activity of its own as well.
 */
function firstComments(activities: readonly schema.Activity[]): schema.RawComment[] {
  const byId = new Map<number, schema.RawComment>();
  const notFirst = new Set<number>();
  for (const { comment, commentAction, commentAnchor } of activities) {
    if (!comment) continue;
    byId.set(comment.id, { ...comment, anchor: commentAnchor ?? comment.anchor });
    if (commentAction === 'DELETED' || commentAction === 'REPLIED') notFirst.add(comment.id);
    for (const reply of withReplies(comment).slice(1)) notFirst.add(reply.id);
  }
  return [...byId.values()].filter(({ id }) => !notFirst.has(id)).sort((a, b) => a.id - b.id);
}

function withReplies(comment: schema.RawComment): schema.RawComment[] {
  return [comment, ...(comment.comments ?? []).flatMap(withReplies)];
}

function toThread(pullUrl: string, first: schema.RawComment): Thread {
  const isResolved = first.threadResolved || first.state === 'RESOLVED';
  return {
    id: String(first.id),
    anchor: first.anchor ? toAnchor(first.anchor) : null,
    status: isResolved ? 'resolved' : 'open',
    resolvedBy: isResolved ? (first.threadResolver ?? first.resolver) : null,
    comments: withReplies(first)
      .filter(({ state }) => state !== 'PENDING')
      .sort((a, b) => a.id - b.id)
      .map((raw) => toComment(pullUrl, first.id, raw)),
  };
}

function toAnchor({ path, line, lineType, fileType, orphaned }: schema.Anchor): Thread['anchor'] {
  const isOld = lineType === 'REMOVED' || (lineType === 'CONTEXT' && fileType === 'FROM');
  return { path, side: isOld ? 'old' : 'new', line: orphaned ? null : line || null };
}

function toComment(pullUrl: string, threadId: number, raw: schema.RawComment): Comment {
  return {
    id: String(raw.id),
    threadId: String(threadId),
    author: raw.author,
    body: raw.text ?? '',
    url: `${pullUrl}/overview?commentId=${raw.id}`,
    createdAt: raw.createdDate,
    updatedAt: raw.updatedDate ?? raw.createdDate,
    isInternal: false,
  };
}

async function readEngagement(
  client: DataCenterClient,
  number: number,
  comments: readonly Comment[],
): Promise<Engagement> {
  const activities = await readActivities(client, number);
  const wanted = new Set(comments.map(({ id }) => id));
  const count = ({ properties }: schema.RawComment, shortcut: string): number =>
    properties?.reactions.find(({ emoticon }) => emoticon.shortcut === shortcut)?.users.length ?? 0;
  const reactions = firstComments(activities)
    .flatMap(withReplies)
    .map((raw) => [String(raw.id), { up: count(raw, 'thumbsup'), down: count(raw, 'thumbsdown') }] as const);
  return {
    reviews: activities
      .filter(({ action }) => schema.VOTES.includes(action))
      .map(({ user, createdDate, action }) => ({ author: user, at: createdDate, approved: action === 'APPROVED' }))
      .reverse(),
    reactions: new Map(reactions.filter(([id]) => wanted.has(id))),
  };
}

/** A comment whose line type is not that of its line is stored, but not shown in the diff. */
function anchorOf({ file, side, startLine, endLine }: ThreadDraft, hasRanges: boolean): object {
  const typeOf = (line: number): string => linePosition(file, side, line).kind.toUpperCase();
  const span = side === 'new' ? 'dstSpan' : 'srcSpan';
  const range = {
    multilineMarker: { startLine, startLineType: typeOf(startLine) },
    multilineSpan: { [`${span}Start`]: startLine, [`${span}End`]: endLine },
  };
  return {
    diffType: 'EFFECTIVE',
    path: file.path,
    srcPath: file.status === 'renamed' ? file.oldPath : undefined,
    fileType: side === 'new' ? 'TO' : 'FROM',
    line: endLine,
    lineType: typeOf(endLine),
    ...(hasRanges && startLine < endLine && range),
  };
}
