import { errorMessage, ServiceError, UsageError } from '../core/errors.ts';
import type { Reason } from '../core/reason.ts';
import type { Report } from '../core/report.ts';
import type { RunAction } from '../core/run-action.ts';
import type { Comment, Forge, PostResult } from '../forges/forge.ts';
import { HttpError } from '../http/api-client.ts';
import type { Run } from '../run/run.ts';
import { markedComments } from './accounts.ts';
import type { SummaryComments } from './comments.ts';
import { NO_FAILED_WRITES, withClosings } from './ledger.ts';
import type { RunLock } from './lock.ts';
import type { TrackedFinding } from './markers/history.ts';
import { envelopeOf } from './markers/marker.ts';
import type { Plan, PlannedClosing, PlannedReply, PlannedThread } from './plan.ts';
import { type PullRequestState, withConversation } from './state.ts';

/**
 * Makes a plan's writes, and reports on the run. The summary's state holds the checkpoint and comes after all that it
 * records, so a run that dies earlier leaves its work to be done again, and the markers of what it did write prevent
 * repeats.
 */
export async function applyPlan(writer: ForgeWriter, plan: Plan): Promise<Report> {
  const known = new Set(writer.state.history.findings.map(({ finding }) => finding.id));
  let ledger = plan.ledger(writer.state, NO_FAILED_WRITES);
  let written: Comment | null = null;
  try {
    const place = await keepPlace(writer, plan.placeholder);
    const threads = await postThreads(writer, plan.threads);
    const replies = await postReplies(writer, plan.replies);
    const sent = plan.ledger(writer.state, { threads, replies });
    ledger = withClosings(sent, await closeThreads(writer, plan.closings(writer.state, sent)));
    const summary = plan.summary(writer.state, ledger, plan.report(ledger, writer.problems));
    written = await writeSummary(writer, summary, place);
    if (written) await postReplies(writer, plan.receipts);
  } catch (error) {
    if (!(error instanceof ServiceError)) throw error;
    writer.problems.push(error.reason ?? publishFailed(error.message));
  }
  return {
    ...plan.report(ledger, writer.problems),
    ...(written?.url ? { summaryUrl: written.url } : {}),
    actions: actionsTaken(writer, plan, { known, ledger, written }),
  };
}

interface Applied {
  /** The ids of the findings from before this run. */
  readonly known: ReadonlySet<string>;
  readonly ledger: readonly TrackedFinding[];
  readonly written: Comment | null;
}

/** The planned writes that arrived. */
function actionsTaken(writer: ForgeWriter, plan: Plan, { known, ledger, written }: Applied): RunAction[] {
  const raised = plan.threads.flatMap(({ finding: { id, title }, draft }): RunAction[] => {
    const finding = { id, title: writer.run.masker.mask(title) };
    const url = ledger.find((tracked) => tracked.finding.id === id)?.posted?.comment.url;
    if (draft && writer.isDelivered(draft.body)) return [{ kind: 'posted', finding, ...(url && { url }) }];
    return written && !known.has(id) ? [{ kind: 'listed', finding, url: written.url }] : [];
  });
  const replies = [...plan.replies, ...plan.receipts].filter(({ body }) => writer.isDelivered(body));
  const summary: RunAction[] = written ? [{ kind: 'summary', url: written.url }] : [];
  return [...raised, ...replies.map(({ action }) => action), ...summary];
}

/** Our placeholder for the summary: `unknown` if the forge did not answer with it, and null if none was sent. */
type KeptPlace = Comment | 'unknown' | null;

/** Posts the placeholder. Only the order on the page depends on it, so a failure is no problem of the run's. */
async function keepPlace(writer: ForgeWriter, body: string | null): Promise<KeptPlace> {
  if (body === null) return null;
  let place: KeptPlace = 'unknown';
  const post = async (forge: WriteTarget): Promise<void> => {
    place = await forge.postComment(body);
  };
  const failure = await writer.attempt(post);
  if (failure && !failure.isRefusal && (await writer.refresh()) && !writer.has(body)) await writer.attempt(post);
  return place;
}

/** Posts the threads. Returns the ids of the findings that the forge failed to take, as opposed to refusing them. */
async function postThreads(writer: ForgeWriter, threads: readonly PlannedThread[]): Promise<Set<string>> {
  let missing = threads.flatMap(({ finding, draft }) => (draft ? [{ id: finding.id, draft, reason: '' }] : []));
  for (let tries = 0; tries < 2 && missing.length > 0; tries++) {
    const drafts = missing.map(({ draft }) => draft);
    const results = await sendDrafts(writer, drafts, (forge) => forge.postThreads(writer.state.pullRequest, drafts));
    const isRead = await writer.refresh();
    missing = missing.flatMap((each, index) => {
      const result = results[index];
      if (result?.kind === 'refused') {
        const text = `A comment on ${each.draft.file.path} was refused, and is in the summary: ${result.reason}`;
        writer.run.progress({ kind: 'warning', text: writer.run.masker.mask(text) });
      }
      return result?.kind === 'unclear' && !writer.has(each.draft.body) ? [{ ...each, reason: result.reason }] : [];
    });
    if (!isRead) break;
  }
  writer.problems.push(...missing.map(({ reason }) => publishFailed(reason)));
  return new Set(missing.map(({ id }) => id));
}

/** If the call itself fails, any of the drafts may have been stored before it did. */
async function sendDrafts(
  writer: ForgeWriter,
  drafts: ReadonlyArray<{ readonly body: string }>,
  send: (forge: WriteTarget) => Promise<PostResult[]>,
): Promise<PostResult[]> {
  let results: PostResult[] = [];
  const failure = await writer.attempt(async (forge) => {
    results = await send(forge);
    for (const [index, { body }] of drafts.entries()) if (results[index]?.kind === 'posted') writer.accepted.add(body);
  });
  return failure ? drafts.map(() => ({ kind: 'unclear', reason: failure.reason })) : results;
}

/** Posts the replies. Returns the ids of the findings whose reply did not arrive. */
async function postReplies(writer: ForgeWriter, replies: readonly PlannedReply[]): Promise<Set<string>> {
  // A slow forge must not be sent reply after reply once the lock is lost, so only a joint review is one call.
  const isJoint = writer.state.access.capabilities.repliesTogether && replies.length > 0;
  const failed = new Set<string>();
  for (const batch of isJoint ? [replies] : replies.map((reply) => [reply])) {
    const failures = await sendReplies(writer, batch, true);
    for (const reply of batch) {
      const reason = failures.get(reply);
      if (reason !== undefined) writer.problems.push(publishFailed(reason));
      if (reason !== undefined && reply.finding !== null) failed.add(reply.finding);
      if (reason === undefined && reply.resolvesThread) await writer.attempt((forge) => forge.resolve(reply.thread));
    }
  }
  return failed;
}

/**
 * Sends replies, and returns why each that is missing failed. After an unclear end it looks before it tries again, and
 * then sends each alone, since one of them may be what the forge fails on.
 */
async function sendReplies(
  writer: ForgeWriter,
  replies: readonly PlannedReply[],
  mayRetry: boolean,
): Promise<Map<PlannedReply, string>> {
  const results = await sendDrafts(writer, replies, (forge) => forge.postReplies(writer.state.pullRequest, replies));
  const isRead = results.some(({ kind }) => kind === 'unclear') && (await writer.refresh());
  const failures = new Map<PlannedReply, string>();
  for (const [index, reply] of replies.entries()) {
    const result = results[index];
    if (!result || result.kind === 'posted') continue;
    const isChecked = result.kind === 'unclear' && isRead;
    if (isChecked && writer.has(reply.body)) continue;
    const reason = isChecked && mayRetry ? (await sendReplies(writer, [reply], false)).get(reply) : result.reason;
    if (reason !== undefined) failures.set(reply, reason);
  }
  return failures;
}

/** Resolves or marks the threads. Returns the ids of the findings for which the next run must try again. */
async function closeThreads(writer: ForgeWriter, closings: readonly PlannedClosing[]): Promise<Set<string>> {
  const failed = new Set<string>();
  for (const { tracked, posted, mayResolve, markedBody } of closings) {
    const failure = await writer.attempt(async (forge) => {
      if (mayResolve && (await forge.resolve(posted.thread))) return;
      if (markedBody !== null) return forge.editComment(posted.comment, markedBody);
      const text = `Could not resolve the thread at ${posted.comment.url}, which may hold up the merge. Give the token the right to resolve threads, or set maxThreads to 0.`;
      writer.run.progress({ kind: 'warning', text });
    });
    // A refusal is no problem: a comment by an earlier account may not be ours to edit, and our reply says the same.
    if (!failure || failure.isRefusal) continue;
    failed.add(tracked.finding.id);
    writer.problems.push(publishFailed(failure.reason));
  }
  return failed;
}

/** Returns the summary's comment, or null if it could not be written. */
async function writeSummary(
  writer: ForgeWriter,
  { spills, body }: SummaryComments,
  place: KeptPlace,
): Promise<Comment | null> {
  for (const spill of spills) if (!(await writer.post(spill))) return null;

  // A placeholder may have been stored without our hearing of it, and there must never be two summaries.
  if (place === 'unknown' && !writer.state.history.summary && !(await writer.refresh())) return null;
  const existing = writer.state.history.summary?.comment ?? (place === 'unknown' ? null : place);
  if (!existing) return writer.post(body);
  const failure = await writer.attempt((forge) => forge.editComment(existing, body));
  if (!failure) return existing;
  if (failure.isRefusal && existing.author?.id !== writer.state.access.self.id) return writer.post(body);
  if (!failure.isRefusal && (await writer.refresh()) && writer.has(body)) return existing;
  writer.problems.push(publishFailed(failure.reason));
  return null;
}

function publishFailed(detail: string): Reason {
  return { code: 'publish-failed', detail };
}

/** The part of a forge that a plan is applied to. */
export type WriteTarget = Pick<
  Forge,
  'conversation' | 'postThreads' | 'postComment' | 'postReplies' | 'editComment' | 'resolve'
>;

type ForgeCall = (forge: WriteTarget) => Promise<unknown>;

interface WriteFailure {
  readonly reason: string;
  /** The forge said no, and would say so again. */
  readonly isRefusal: boolean;
}

/** Makes writes under the lock, turns the forge's failures into values, and keeps up with what the forge then shows. */
export class ForgeWriter {
  readonly run: Run;
  /** Why writes failed, for the report. */
  readonly problems: Reason[] = [];
  /** The bodies of the threads and replies that the forge said it took. */
  readonly accepted = new Set<string>();
  readonly #target: WriteTarget;
  readonly #lock: RunLock | null;
  #state: PullRequestState;

  /** `lock` is null only for a target that stores nothing. */
  constructor(run: Run, state: PullRequestState, target: WriteTarget, lock: RunLock | null) {
    this.run = run;
    this.#state = state;
    this.#target = target;
    this.#lock = lock;
  }

  /** The pull request as of the last `refresh`. */
  get state(): PullRequestState {
    return this.#state;
  }

  async attempt(call: ForgeCall): Promise<WriteFailure | null> {
    this.#lock?.assertHeld();
    try {
      await call(this.#target);
      return null;
    } catch (error) {
      if (!(error instanceof ServiceError || error instanceof UsageError)) throw error;
      const isTransient =
        error instanceof HttpError ? error.isUnclear || error.status === 429 : error instanceof ServiceError;
      return { reason: errorMessage(error), isRefusal: !isTransient };
    }
  }

  /** Reads the conversation again. False, and a problem, if that fails. */
  async refresh(): Promise<boolean> {
    const failure = await this.attempt(async (forge) => {
      this.#state = await withConversation(this.#state, await forge.conversation());
    });
    if (failure) this.problems.push(publishFailed(failure.reason));
    return failure === null;
  }

  /** Whether a comment with this body's marker was there at the last `refresh`. */
  has(body: string): boolean {
    return this.#find(body) !== null;
  }

  /** Whether the forge took this thread or reply, even if its answer was lost. */
  isDelivered(body: string): boolean {
    return this.accepted.has(body) || this.has(body);
  }

  /** Posts a comment at most once: after an unclear end it looks before it tries again. Null if it is not there. */
  async post(body: string): Promise<Comment | null> {
    let posted: Comment | null = null;
    let failure: WriteFailure | null = null;
    for (let tries = 0; tries < 2 && !posted; tries++) {
      failure = await this.attempt(async (forge) => {
        posted = await forge.postComment(body);
      });
      if (!failure || failure.isRefusal || !(await this.refresh())) break;
      posted = this.#find(body);
    }
    if (!posted) this.problems.push(publishFailed(failure?.reason ?? ''));
    return posted;
  }

  #find(body: string): Comment | null {
    const data = envelopeOf(body)?.data;
    const { conversation, accounts } = this.#state;
    return markedComments(conversation, accounts).find(({ envelope }) => envelope.data === data)?.comment ?? null;
  }
}
