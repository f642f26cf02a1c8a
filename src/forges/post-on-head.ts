import { hunkAt } from '../core/change.ts';
import type { PostResult, PullRequest, ThreadDraft } from './forge.ts';
import { postResult } from './refusals.ts';

export interface HeadPoster {
  /** Today's head, perhaps abbreviated. */
  readHead(): Promise<string>;
  post(draft: ThreadDraft): Promise<unknown>;
}

/** For a forge whose anchors name no commit, and which stores one on any line, even where it cannot show it. */
export async function postOnHead(
  pullRequest: PullRequest,
  drafts: readonly ThreadDraft[],
  poster: HeadPoster,
): Promise<PostResult[]> {
  if (drafts.length === 0) return [];
  if (!pullRequest.head.startsWith(await poster.readHead())) {
    return drafts.map(() => ({ kind: 'refused', reason: 'A push has moved the lines since they were reviewed' }));
  }
  const results: PostResult[] = [];
  for (const draft of drafts) {
    const reason = `${draft.file.path}:${draft.endLine} is not in the diff`;
    results.push(isInOneHunk(draft) ? await postResult(poster.post(draft)) : { kind: 'refused', reason });
  }
  return results;
}

function isInOneHunk({ file, side, startLine, endLine }: ThreadDraft): boolean {
  const hunk = hunkAt(file, side, endLine);
  return hunk !== undefined && startLine <= endLine && hunk === hunkAt(file, side, startLine);
}
