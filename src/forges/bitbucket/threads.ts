import * as z from 'zod';
import { hasStatus, onStatus } from '../client.ts';
import type { Comment, Conversation, Engagement, Thread, ThreadDraft } from '../forge.ts';
import { postEach, postOnHead, type ThreadMethods } from '../posting.ts';
import { type CloudClient, pullPath, readActivity, readComments, readPull, withoutSeal } from './client.ts';
import * as schema from './schema.ts';

/** A line that opens a fence: the marks of any list or quotation, then the fence. */
const FENCE_OPENING = /^((?:[ >]|- |\d+\. )*)((`{3,})[^`]*)$/;

export function threadMethods(client: CloudClient, number: number): ThreadMethods {
  const { identity } = client;
  const pullUrl = client.pullRequestUrl(number);
  const path = `${pullPath(client, number)}/comments`;

  const readHead = async (): Promise<string> => (await readPull(client, number)).source.commit?.hash ?? 'gone';
  const contentOf = async (text: string): Promise<object> => ({ raw: await identity.sealed(flushFences(text)) });

  async function create(text: string, place: object = {}): Promise<schema.RawComment> {
    const body = { content: await contentOf(text), ...place };
    const created = await client.json(schema.comment, { method: 'POST', path, body });
    identity.learn(created.user);
    return created;
  }

  return {
    conversation: () => readConversation(client, number),
    engagement: () => readEngagement(client, number),
    async postComment(text): Promise<Comment> {
      const created = await create(text).catch(client.explain(`commenting on ${pullUrl}`));
      return toComment(pullUrl, created.id, created);
    },
    postThreads: (pullRequest, drafts) =>
      postOnHead(pullRequest, drafts, readHead, (draft) => create(draft.body, { inline: anchorOf(draft) })),
    postReplies: (_, drafts) =>
      postEach(drafts, ({ thread, body }) =>
        create(body, { parent: { id: Number(thread.comments[0]?.id ?? thread.id) } }),
      ),
    async editComment({ id }, text): Promise<void> {
      const body = { content: await contentOf(text) };
      await client.json(z.unknown(), { method: 'PUT', path: `${path}/${id}`, body });
    },
    async deleteComment({ id }): Promise<void> {
      await client.json(z.unknown(), { method: 'DELETE', path: `${path}/${id}` }).catch(onStatus([404], null));
    },
    resolve: ({ id }) =>
      client.json(z.unknown(), { method: 'POST', path: `${path}/${id}/resolve`, repeatable: true }).then(
        () => true,
        // 409: it is resolved already. 403: it is not on the diff.
        (error) => hasStatus(error, 409) || onStatus([403, 404], false)(error),
      ),
  };
}

/**
 * Builds threads from the flat list of comments, in which a reply may answer a reply. A deleted comment stays as a
 * stub, which keeps its thread whole.
 */
async function readConversation(client: CloudClient, number: number): Promise<Conversation> {
  const byId = new Map<number, schema.RawComment>();
  for await (const raw of readComments(client, number)) byId.set(raw.id, raw);
  const threadOf = new Map<number, [schema.RawComment, ...schema.RawComment[]]>();
  for (const raw of [...byId.values()].sort((a, b) => a.id - b.id)) {
    const joined = raw.parent && threadOf.get(raw.parent.id);
    joined?.push(raw);
    threadOf.set(raw.id, joined ?? [raw]);
  }
  const threads = [...new Set(threadOf.values())]
    .map((members) => toThread(client.pullRequestUrl(number), members))
    .filter(({ comments }) => comments.length > 0);
  return { threads, now: client.now() };
}

function toThread(pullUrl: string, members: readonly [schema.RawComment, ...schema.RawComment[]]): Thread {
  const [{ id, inline, resolution }] = members;
  return {
    id: String(id),
    anchor: inline
      ? {
          path: inline.path,
          side: inline.from && !inline.to ? 'old' : 'new',
          line: inline.outdated ? null : (inline.to ?? inline.from ?? null),
        }
      : null,
    status: resolution ? 'resolved' : 'open',
    resolvedBy: resolution?.user ?? null,
    comments: members.filter(({ deleted, pending }) => !deleted && !pending).map((raw) => toComment(pullUrl, id, raw)),
  };
}

function toComment(pullUrl: string, threadId: number, raw: schema.RawComment): Comment {
  return {
    id: String(raw.id),
    threadId: String(threadId),
    author: raw.user,
    body: withoutSeal(raw.content?.raw ?? ''),
    url: `${pullUrl}#comment-${raw.id}`,
    createdAt: raw.created_on,
    updatedAt: raw.updated_on ?? raw.created_on,
    isInternal: false,
  };
}

/** Reads the votes; the API shows no likes. */
async function readEngagement(client: CloudClient, number: number): Promise<Engagement> {
  const reviews: Array<Engagement['reviews'][number]> = [];
  for await (const { approval, changes_requested } of readActivity(client, number)) {
    const vote = approval ?? changes_requested;
    if (vote) reviews.unshift({ author: vote.user, at: vote.date, approved: vote === approval });
  }
  return { reviews, reactions: null };
}

/** `from` and `to` are the old and the new file, not the ends of a range. */
function anchorOf({ file, side, startLine, endLine }: ThreadDraft): object {
  const end = side === 'new' ? 'to' : 'from';
  return { path: file.path, [end]: endLine, ...(startLine < endLine && { [`start_${end}`]: startLine }) };
}

/**
 * Moves fenced code out of lists and quotations. Cloud's Markdown knows a fence only at the margin, and elsewhere runs
 * the code together or reads it as prose.
 */
export function flushFences(markdown: string): string {
  const lines: string[] = [];
  let open: { indent: number; fence: string } | null = null;
  for (const line of markdown.split('\n')) {
    if (open) {
      const code = line.slice(open.indent);
      lines.push(code);
      if (code !== open.fence) continue;
      if (open.indent > 0) lines.push('');
      open = null;
    } else {
      const [, prefix = '', opening = line, fence] = FENCE_OPENING.exec(line) ?? [];
      if (prefix !== '') lines.push('');
      lines.push(opening);
      if (fence) open = { indent: prefix.length, fence };
    }
  }
  return lines.join('\n');
}
