import { hunkAt } from '../core/change.ts';
import { HttpError } from '../http/api-client.ts';
import type { Forge, PostResult, PullRequest, ReplyDraft, ThreadDraft } from './forge.ts';

/** The part of `Forge` that each forge's `threads.ts` implements. */
export type ThreadMethods = Pick<
  Forge,
  | 'conversation'
  | 'engagement'
  | 'postComment'
  | 'postThreads'
  | 'postReplies'
  | 'editComment'
  | 'deleteComment'
  | 'resolve'
>;

/** How each of our hidden markers starts. It tells a draft that we left behind from one of the token's owner. */
export const OUR_MARKER = /\(secondlook:v\d/;

/** How one write ended. */
export async function postResult(write: Promise<unknown>): Promise<PostResult> {
  try {
    await write;
    return { kind: 'posted' };
  } catch (error) {
    if (!(error instanceof HttpError)) throw error;
    return { kind: error.isUnclear ? 'unclear' : 'refused', reason: error.message };
  }
}

/** Posts the drafts one by one, in order. */
export async function postEach<T>(drafts: readonly T[], post: (draft: T) => Promise<unknown>): Promise<PostResult[]> {
  const results: PostResult[] = [];
  for (const draft of drafts) results.push(await postResult(post(draft)));
  return results;
}

/**
 * Posts the replies in inline threads together, if there are several, and then the others one by one. A reply that was
 * refused in company is tried alone too, since the cause may have been another's.
 */
export async function postRepliesTogether(
  drafts: readonly ReplyDraft[],
  together: (inline: readonly ReplyDraft[]) => Promise<PostResult[]>,
  alone: (draft: ReplyDraft) => Promise<unknown>,
): Promise<PostResult[]> {
  const inline = drafts.filter(({ thread }) => thread.anchor !== null);
  const joint = inline.length > 1 ? await together(inline) : [];
  const results: PostResult[] = [];
  for (const draft of drafts) {
    const result = joint[inline.indexOf(draft)];
    results.push(result && result.kind !== 'refused' ? result : await postResult(alone(draft)));
  }
  return results;
}

/**
 * Posts drafts one by one to a forge whose anchors name no commit, and which stores one even on a line that it cannot
 * show. `readHead` gives the current head, perhaps abbreviated.
 */
export async function postOnHead(
  pullRequest: PullRequest,
  drafts: readonly ThreadDraft[],
  readHead: () => Promise<string>,
  post: (draft: ThreadDraft) => Promise<unknown>,
): Promise<PostResult[]> {
  if (drafts.length === 0) return [];
  if (!pullRequest.head.startsWith(await readHead())) {
    return drafts.map(() => ({ kind: 'refused', reason: 'A push has moved the lines since they were reviewed' }));
  }
  const results: PostResult[] = [];
  for (const draft of drafts) {
    const reason = `${draft.file.path}:${draft.endLine} is not in the diff`;
    results.push(isInOneHunk(draft) ? await postResult(post(draft)) : { kind: 'refused', reason });
  }
  return results;
}

function isInOneHunk({ file, side, startLine, endLine }: ThreadDraft): boolean {
  const hunk = hunkAt(file, side, endLine);
  return hunk !== undefined && startLine <= endLine && hunk === hunkAt(file, side, startLine);
}

/** Puts a link to the answered comment before a reply that the forge shows apart from its thread. */
export function withReplyLink({ thread, body, linkLabel }: ReplyDraft): string {
  const url = thread.comments.at(-1)?.url.replaceAll('(', '%28').replaceAll(')', '%29');
  return url && linkLabel ? `↪ [${linkLabel}](${url})\n\n${body}` : body;
}

/** Turns a suggestion into plain code, for an anchor on which a click would replace the wrong text. */
export function withoutOneClick(body: string): string {
  return body.replace(/^(`{3,})suggestion$/gm, '$1');
}
