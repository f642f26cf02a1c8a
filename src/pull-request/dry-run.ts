import type { PlannedAction, Report } from '../core/report.ts';
import type { Desk } from './comments.ts';
import type { Conclusions } from './conclude.ts';
import type { RunDecision } from './decide.ts';
import { closingsDue, findingsAfter, NO_SHORTFALL, reportFromLedger } from './ledger.ts';
import { planWrites, postsResolved } from './plan.ts';
import { composeSummary, threadUrlsOf } from './summary.ts';

/** The report of a dry run: the writes that a run would make if the forge took them all. */
export function describePlan(desk: Desk, work: RunDecision, conclusions: Conclusions): Report {
  const { history, pullRequest, conversation } = desk.situation;
  const plan = planWrites(desk, conclusions);
  const findings = findingsAfter(history, conclusions, plan, NO_SHORTFALL);
  const report = reportFromLedger(conclusions.report, findings);
  const drafts = plan.threads.flatMap(({ finding, draft }) => (draft ? [{ id: finding.id, ...draft }] : []));
  const threadUrls = new Map([
    ...threadUrlsOf(findings, conversation),
    ...drafts.map(({ id }) => [id, pullRequest.url] as const),
  ]);
  const { body } = composeSummary(desk, { work, conclusions, report, findings, threadUrls, elapsedMs: 0 });

  const places = drafts.map((draft) => ({ path: draft.file.path, line: draft.endLine, body: draft.body }));
  const actions: PlannedAction[] = [
    ...places.map((place) => ({ action: 'post', ...place }) as const),
    ...plan.replies.map((reply) => ({ action: 'reply', threadId: reply.thread.id, body: reply.body }) as const),
    ...(postsResolved(desk.situation) ? places : []).map(
      (place) => ({ action: 'resolve', ...place, body: null }) as const,
    ),
    ...closingsDue(findings).map(
      ({ posted, mayResolve }) =>
        ({ action: mayResolve ? 'resolve' : 'edit', threadId: posted.thread.id, body: null }) as const,
    ),
    { action: 'summary', body },
  ];
  return { ...report, plan: actions };
}
