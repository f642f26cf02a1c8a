import { hunkAt } from '../core/change.ts';
import { HttpError } from '../http/api-client.ts';
import type { Forge, PostResult, PullRequest, Thread, ThreadDraft } from './forge.ts';

/** The part of `Forge` that each forge's `threads.ts` implements. */
export type ThreadMethods = Pick<
  Forge,
  'conversation' | 'engagement' | 'postComment' | 'postThreads' | 'reply' | 'editComment' | 'deleteComment' | 'resolve'
>;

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
export function withReplyLink(thread: Thread, body: string): string {
  const answered = thread.comments.at(-1);
  return answered ? `↪ <${answered.url}>\n\n${body}` : body;
}

/** Turns a suggestion into plain code, for an anchor on which a click would replace the wrong text. */
export function withoutOneClick(body: string): string {
  return body.replace(/^(`{3,})suggestion$/gm, '$1');
}
