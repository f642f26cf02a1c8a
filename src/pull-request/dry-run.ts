import type { PlannedAction, Report } from '../core/report.ts';
import type { Comment, Thread } from '../forges/forge.ts';
import type { Run } from '../run/run.ts';
import { applyPlan, ForgeWriter, type WriteTarget } from './apply.ts';
import { envelopeOf } from './markers/marker.ts';
import type { Plan } from './plan.ts';
import type { PullRequestState } from './state.ts';

/** Applies a plan to a recorder that takes every write and sends none. The report lists them as its `plan`. */
export async function rehearsePlan(run: Run, state: PullRequestState, plan: Plan): Promise<Report> {
  const actions: PlannedAction[] = [];
  const {
    summaryUrl: _url,
    actions: _actions,
    ...report
  } = await applyPlan(new ForgeWriter(run, state, recorder(state, plan, actions), null), plan);
  return { ...report, plan: actions };
}

/** A forge in memory. It shows the threads posted to it, since the closings and the summary depend on them. */
function recorder(
  { conversation, pullRequest, access }: PullRequestState,
  { placeholder }: Plan,
  actions: PlannedAction[],
): WriteTarget {
  const { now } = conversation;
  const posted = new Map<Thread, Pick<PlannedAction, 'path' | 'line'>>();
  const isSummary = (body: string): boolean => body !== placeholder && envelopeOf(body)?.kind === 'summary';
  const commentWith = (body: string): Comment => {
    const id = `dry-run-${actions.length}`;
    const { url } = pullRequest;
    return { id, threadId: id, author: access.self, body, url, createdAt: now, updatedAt: now, isInternal: false };
  };
  return {
    conversation: async () => ({ now, threads: [...conversation.threads, ...posted.keys()] }),
    postThreads: async (_, drafts) =>
      drafts.map(({ file: { path }, side, endLine: line, body }) => {
        const comment = commentWith(body);
        const anchor = { path, side, line };
        posted.set({ id: comment.id, anchor, status: 'open', resolvedBy: null, comments: [comment] }, { path, line });
        actions.push({ action: 'post', path, line, body });
        return { kind: 'posted' };
      }),
    async postComment(body): Promise<Comment> {
      actions.push({ action: isSummary(body) ? 'summary' : 'post', body });
      return commentWith(body);
    },
    postReplies: async (_, drafts) =>
      drafts.map(({ thread, body }) => {
        actions.push({ action: 'reply', threadId: thread.id, body });
        return { kind: 'posted' };
      }),
    async editComment({ threadId }, body): Promise<void> {
      actions.push(isSummary(body) ? { action: 'summary', body } : { action: 'edit', threadId, body });
    },
    async resolve(thread): Promise<boolean> {
      // A thread that is not posted yet has no id, so its place stands for it.
      actions.push({ action: 'resolve', ...(posted.get(thread) ?? { threadId: thread.id }), body: null });
      return true;
    },
  };
}
