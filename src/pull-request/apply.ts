import { errorMessage, ServiceError, UsageError } from '../core/errors.ts';
import type { Report } from '../core/report.ts';
import type { RunScope } from '../core/run-scope.ts';
import type { Forge, PostResult, ThreadDraft } from '../forges/forge.ts';
import { HttpError } from '../http/api-client.ts';
import { markedComments } from './accounts.ts';
import { type Desk, findingComment } from './comments.ts';
import { type Conclusions, withProblems } from './conclude.ts';
import type { RunDecision } from './decide.ts';
import { type Closing, closingState, closingsDue, findingsAfter, NO_SHORTFALL, reportFromLedger } from './ledger.ts';
import type { RunLock } from './lock.ts';
import type { TrackedFinding } from './markers/history.ts';
import { envelopeOf } from './markers/marker.ts';
import { type Plan, type PlannedReply, planWrites, postsResolved } from './plan.ts';
import { type PullRequestState, withConversation } from './state.ts';
import { composeSummary, type SummaryComments, threadUrlsOf } from './summary.ts';

/**
 * The summary comes last and holds the checkpoint, so a run that dies earlier leaves its work to be done again, and
 * the markers of what it did write keep that from being repeated.
 */
export async function publish(
  courier: ForgeWriter,
  work: RunDecision,
  conclusions: Conclusions,
  startedAt: number,
): Promise<Report> {
  const plan = planWrites(courier.desk, conclusions);
  let findings = findingsAfter(courier.situation.history, conclusions, plan, NO_SHORTFALL);
  const report = (): Report =>
    withProblems(
      reportFromLedger(conclusions.report, findings),
      courier.problems.map((each) => courier.desk.masker.mask(each)),
    );
  const isReceipt = ({ outcome }: PlannedReply): boolean => outcome === 'reviewed';

  courier.scope.progress({ kind: 'step', text: 'Posting' });
  try {
    const threads = await postThreads(courier, plan);
    const replies = await postReplies(
      courier,
      plan.replies.filter((reply) => !isReceipt(reply)),
    );
    findings = await closeThreads(
      courier,
      findingsAfter(courier.situation.history, conclusions, plan, { threads, replies }),
    );
    const elapsedMs = performance.now() - startedAt;
    const account = {
      work,
      conclusions,
      report: report(),
      findings,
      threadUrls: threadUrlsOf(findings, courier.situation.conversation),
      elapsedMs,
    };
    const isSummarised = await writeSummary(courier, composeSummary(courier.desk, account));
    if (isSummarised) await postReplies(courier, plan.replies.filter(isReceipt));
  } catch (error) {
    if (!(error instanceof ServiceError)) throw error;
    courier.problems.push(error.message);
  }
  return report();
}

/** Returns the ids of the findings that the forge failed to take, as opposed to refusing them. */
async function postThreads(courier: ForgeWriter, plan: Plan): Promise<Set<string>> {
  let missing = plan.threads.flatMap(({ finding, draft }) => (draft ? [{ id: finding.id, draft, reason: '' }] : []));
  for (let tries = 0; tries < 2 && missing.length > 0; tries++) {
    const results = await sendDrafts(
      courier,
      missing.map(({ draft }) => draft),
    );
    const isRead = await courier.refresh();
    missing = missing.flatMap((each, index) => {
      const result = results[index];
      if (result?.kind === 'refused') {
        const text = `A comment on ${each.draft.file.path} was refused, and is in the summary: ${result.reason}`;
        courier.scope.progress({ kind: 'warning', text: courier.desk.masker.mask(text) });
      }
      return result?.kind === 'unclear' && !courier.has(each.draft.body) ? [{ ...each, reason: result.reason }] : [];
    });
    if (!isRead) break;
  }
  courier.problems.push(...missing.map(({ reason }) => reason));
  return new Set(missing.map(({ id }) => id));
}

async function sendDrafts(courier: ForgeWriter, drafts: readonly ThreadDraft[]): Promise<PostResult[]> {
  let results: PostResult[] = [];
  const failure = await courier.attempt(async () => {
    results = await courier.forge.postThreads(courier.situation.pullRequest, drafts);
  });
  return failure ? drafts.map(() => ({ kind: 'unclear', reason: failure.reason })) : results;
}

/** Returns the ids of the findings whose reply did not arrive. */
async function postReplies(courier: ForgeWriter, replies: readonly PlannedReply[]): Promise<Set<string>> {
  const failed = new Set<string>();
  for (const { thread, body, finding } of replies) {
    if (!(await courier.create(body, () => courier.forge.reply(thread, body)))) {
      if (finding !== null) failed.add(finding);
      continue;
    }
    // A person's reply can turn our summary into an open thread, which would hold up the merge.
    const { situation } = courier;
    if (thread.comments[0]?.id === situation.history.summary?.comment.id && postsResolved(situation)) {
      await courier.attempt(() => courier.forge.resolve(thread));
    }
  }
  return failed;
}

async function closeThreads(courier: ForgeWriter, findings: readonly TrackedFinding[]): Promise<TrackedFinding[]> {
  const failed = new Set<TrackedFinding>();
  for (const closing of closingsDue(findings)) {
    const failure = await courier.attempt(() => close(courier, closing));
    // A comment by an earlier account may not be ours to edit; our reply says the same.
    if (!failure || failure.isRefusal) continue;
    failed.add(closing.tracked);
    courier.problems.push(failure.reason);
  }
  return findings.map((tracked) => {
    const closedAs = failed.has(tracked) ? null : closingState(tracked);
    return closedAs ? { ...tracked, note: { ...tracked.note, closedAs } } : tracked;
  });
}

async function close(courier: ForgeWriter, { tracked, posted, as, mayResolve }: Closing): Promise<void> {
  const { forge, desk, situation, scope } = courier;
  if (mayResolve && (await forge.resolve(posted.thread))) return;
  if (as === 'open') {
    const text = `Could not resolve the thread at ${posted.comment.url}, which may hold up the merge. Give the token the right to resolve threads, or set maxThreads to 0.`;
    scope.progress({ kind: 'warning', text });
    return;
  }
  const comment = findingComment(desk, tracked.finding, posted.payload, null);
  const banner = situation.words.banner[tracked.state === 'outdated' ? 'outdated' : as];
  await forge.editComment(posted.comment, `> **${banner}**\n\n${comment}`);
}

async function writeSummary(courier: ForgeWriter, { spills, body }: SummaryComments): Promise<boolean> {
  const { forge } = courier;
  const post = (text: string): Promise<boolean> => courier.create(text, () => forge.postComment(text));
  for (const spill of spills) if (!(await post(spill))) return false;

  const existing = courier.situation.history.summary?.comment;
  if (!existing) return post(body);
  const failure = await courier.attempt(() => forge.editComment(existing, body));
  if (!failure) return true;
  if (failure.isRefusal && existing.author?.id !== courier.situation.access.self.id) return post(body);
  if (!failure.isRefusal && (await courier.refresh()) && courier.has(body)) return true;
  courier.problems.push(failure.reason);
  return false;
}

interface Failure {
  readonly reason: string;
  /** The forge said no, and would say so again. */
  readonly isRefusal: boolean;
}

/** Makes writes under the lock, turns the forge's failures into values, and keeps up with what the forge then shows. */
export class ForgeWriter {
  readonly problems: string[] = [];
  readonly forge: Forge;
  readonly scope: RunScope;
  readonly #lock: RunLock;
  #desk: Desk;

  constructor(desk: Desk, lock: RunLock, scope: RunScope) {
    this.#desk = desk;
    this.#lock = lock;
    this.forge = desk.forge;
    this.scope = scope;
  }

  get desk(): Desk {
    return this.#desk;
  }

  get situation(): PullRequestState {
    return this.#desk.situation;
  }

  async attempt(request: () => Promise<unknown>): Promise<Failure | null> {
    this.#lock.assertHeld();
    try {
      await request();
      return null;
    } catch (error) {
      if (!(error instanceof ServiceError || error instanceof UsageError)) throw error;
      const isPassing =
        error instanceof HttpError ? error.isUnclear || error.status === 429 : error instanceof ServiceError;
      return { reason: errorMessage(error), isRefusal: !isPassing };
    }
  }

  /** False, and a problem, if the forge could not be read. */
  async refresh(): Promise<boolean> {
    const failure = await this.attempt(async () => {
      const situation = await withConversation(this.situation, await this.forge.conversation());
      this.#desk = { ...this.#desk, situation };
    });
    if (failure) this.problems.push(failure.reason);
    return failure === null;
  }

  /** By its marker, as of the last reading. */
  has(body: string): boolean {
    const data = envelopeOf(body)?.data;
    const { conversation, accounts } = this.situation;
    return markedComments(conversation, accounts).some(({ envelope }) => envelope.data === data);
  }

  /** Makes a new comment at most once: after an unclear end it looks before it tries again. */
  async create(body: string, request: () => Promise<unknown>): Promise<boolean> {
    let failure: Failure | null = null;
    for (let tries = 0; tries < 2; tries++) {
      failure = await this.attempt(request);
      if (!failure) return true;
      if (failure.isRefusal || !(await this.refresh())) break;
      if (this.has(body)) return true;
    }
    this.problems.push(failure?.reason ?? '');
    return false;
  }
}
