import { forProject, operatorSettings } from '../../config/resolve.ts';
import { DEFAULT_MAX_COST_USD } from '../../config/settings.ts';
import type { Reason } from '../../core/reason.ts';
import { isIncomplete, type Report } from '../../core/report.ts';
import { sha256 } from '../../core/text.ts';
import type { Conversation, Forge, PullRequest, Thread } from '../../forges/forge.ts';
import { isFromPerson } from '../../pull-request/accounts.ts';
import { revisionOf } from '../../pull-request/decide.ts';
import { envelopeOf } from '../../pull-request/markers/marker.ts';
import { reviewPullRequest } from '../../pull-request/review.ts';
import { lacksOnlyUnreadable } from '../../review/outcome.ts';
import type { Run } from '../../run/run.ts';
import type { PullRequestRecord } from '../../stats/record.ts';
import { capsFor } from '../caps.ts';
import type { Log } from '../log.ts';
import { pause } from '../repeat.ts';
import type { Service } from '../service.ts';
import { periodAround } from '../storage/caps.ts';
import { type ClaimedJob, type Hold, isRetryDue, requestJob, saveTitle } from '../storage/jobs.ts';
import { staysInBacklog } from '../watch/backlog.ts';
import { RunMeter } from './run-meter.ts';

/** One run of a job. It is filled in as it goes, so that a run that is cut short still tells what it read and spent. */
export interface JobAttempt {
  readonly job: ClaimedJob;
  /** By `performance.now()`. */
  readonly claimedAt: number;
  snapshot: JobSnapshot | null;
  meter: RunMeter | null;
  /** The statistics' record of the pull request, as the run left it. */
  record: PullRequestRecord | null;
}

/** A pull request as a job first finds it. */
interface JobSnapshot {
  readonly forge: Forge;
  /** The project as the forge names it today. An event may use an id or an old name, which must not get its own job. */
  readonly project: string;
  readonly url: string;
  readonly title: string;
  readonly head: string;
  readonly isOpen: boolean;
  readonly isInBacklog: boolean;
  readonly fingerprint: string;
  /** The same with its labels. They count only after a run that they held, or any label would revive a dead job. */
  readonly labelledFingerprint: string;
}

export type JobResult =
  /** Nobody but us has touched the pull request since the last run. */
  | { readonly kind: 'unchanged' }
  /** It has long been idle, and waits until it changes. */
  | { readonly kind: 'backlog' }
  /** The job's project has another name, and the job under that name has been requested. */
  | { readonly kind: 'renamed' }
  /** Other runs hold what is left under a cap. */
  | { readonly kind: 'busy' }
  | { readonly kind: 'reviewed'; readonly report: Report; readonly heldBy?: Hold }
  | {
      readonly kind: 'deferred';
      readonly reason: string;
      readonly until: Date;
      readonly report: Report;
      readonly heldBy: Hold;
    }
  | { readonly kind: 'cancelled'; readonly reason: string }
  | { readonly kind: 'failed'; readonly reason: string; readonly isFinal: boolean };

/** How long a job waits for other runs to free a cap, before another project gets its slot. */
const MAX_BUSY_TICKS = 20;
const BUDGET_CODES: ReadonlyArray<Reason['code']> = ['token-budget', 'cost-budget', 'budget-cut-off', 'over-cap'];

/** Reads the job's pull request and, if anything is new or a retry is due, reviews it within the caps. */
export async function reviewJob(service: Service, attempt: JobAttempt, run: Run, log: Log): Promise<JobResult> {
  const { job } = attempt;
  const { options, database } = service;
  if (job.isTakenOver && job.attempts >= options.maxAttempts) {
    return { kind: 'failed', reason: 'Workers kept stopping during this job. Check their memory.', isFinal: true };
  }
  const snapshot = await takeSnapshot(service, job, run);
  attempt.snapshot = snapshot;
  if (snapshot.project.toLowerCase() !== job.project.toLowerCase()) {
    const renamed = { ...job, project: snapshot.project, url: snapshot.url, head: job.toldHead, revision: null };
    await requestJob(database, renamed, options.debounce);
    return { kind: 'renamed' };
  }
  if (snapshot.isInBacklog) return { kind: 'backlog' };
  const isSeen = job.seen === snapshot.fingerprint || job.seen === snapshot.labelledFingerprint;
  if (isSeen && !isRetryDue(job)) return { kind: 'unchanged' };

  await saveTitle(database, job, snapshot.title);
  const caps = snapshot.isOpen ? capsFor(service, snapshot.project) : [];
  const spender = { run: job.lease, forge: job.forge, project: snapshot.project, number: job.number, at: job.now };
  const meter = new RunMeter(service, spender, caps, log);
  attempt.meter = meter;
  const layers = forProject(run.layers, snapshot.project);
  const { maxCost, tokenBudget } = operatorSettings(layers);
  const budget = { costUsd: maxCost ?? DEFAULT_MAX_COST_USD, tokens: tokenBudget };
  let admission = await meter.admit(budget, job.heldBy?.needs);
  for (let tick = 0; admission.kind === 'busy' && tick < MAX_BUSY_TICKS; tick++) {
    await pause(service.tickMs, run.signal);
    run.signal.throwIfAborted();
    admission = await meter.admit(budget, job.heldBy?.needs);
  }
  if (admission.kind === 'busy') return { kind: 'busy' };

  const expiryMs = options.takeover * 1000;
  const report = await reviewPullRequest({ ...run, layers, meter }, snapshot.forge, {
    lockTiming: { expiryMs, renewMs: expiryMs / 4, pollMs: expiryMs / 20 },
    ...(admission.kind === 'capped' && { refusal: admission.reason }),
    // A review that a push overtook has used its room under the caps, so the newer head must ask for its own.
    stopsWhenOutdated: caps.length > 0,
  });
  return resultOf(report, meter.holdOf(report.reasons ?? [], job.heldBy), job.now);
}

function resultOf(report: Report, heldBy: Hold | null, startedAt: Date): JobResult {
  if (!heldBy) return { kind: 'reviewed', report };
  if (report.reasons?.some(({ code }) => code === 'over-cap')) return { kind: 'reviewed', report, heldBy };
  const until = periodAround(heldBy.cap.period, startedAt).end;
  return { kind: 'deferred', reason: report.reason ?? '', until, report, heldBy };
}

async function takeSnapshot(service: Service, job: ClaimedJob, run: Run): Promise<JobSnapshot> {
  const { definition, baseUrl } = service.forge;
  const address = { kind: definition.kind, baseUrl, project: job.project };
  const forge = (await definition.connect(address, run.network.fetch, run)).pullRequest(job.number);
  const [pullRequest, conversation] = await Promise.all([forge.pullRequest(), forge.conversation()]);
  const url = URL.parse(pullRequest.url);
  const named = url && definition.parsePullRequestUrl(url, baseUrl);
  const seen = fingerprint(pullRequest, conversation);
  return {
    forge,
    project: named?.baseUrl === baseUrl ? named.project : job.project,
    url: /^https?:$/.test(url?.protocol ?? '') ? pullRequest.url : job.url,
    title: run.masker.mask(pullRequest.title),
    head: pullRequest.head,
    isOpen: pullRequest.state === 'open',
    isInBacklog: await staysInBacklog(service, job.project, pullRequest, conversation),
    fingerprint: seen,
    labelledFingerprint: sha256(seen, ...pullRequest.labels.toSorted()),
  };
}

/** Hashes all that people can change but labels, and nothing that we do, because our own comments come back as events. */
function fingerprint(pullRequest: PullRequest, conversation: Conversation): string {
  const { state, isDraft, title, description } = pullRequest;
  const said = conversation.threads
    .flatMap(({ comments }) => comments)
    .filter(isFromPerson)
    .map(({ id, body }) => [id, body]);
  const settled = conversation.threads
    .filter((thread) => thread.status !== 'open' && holdsFinding(thread) && !isResolvedByUs(thread))
    .map(({ id, status }) => [id, status]);
  return sha256(JSON.stringify([revisionOf(pullRequest), state, isDraft, title, description, said, settled]));
}

/** Whether a thread is a finding's. Only their status counts: some forges close our summary as it is posted. */
function holdsFinding({ comments }: Thread): boolean {
  return comments.some(({ body }) => envelopeOf(body)?.kind === 'finding');
}

/** Whether we resolved the thread. The thread itself shows it, which saves asking the forge who we are. */
function isResolvedByUs({ comments, resolvedBy }: Thread): boolean {
  return resolvedBy !== null && comments.some(({ author, body }) => author?.id === resolvedBy.id && envelopeOf(body));
}

/** Whether a run failed in a way that counts. No retry helps at the pull request's ceiling or with an unreadable file. */
export function hasGoneWrong(report: Report): boolean {
  return isIncomplete(report) && !isAtCeiling(report) && !lacksOnlyUnreadable(report);
}

export function isHeldByLabel({ reasons = [] }: Report): boolean {
  return reasons.some(({ code }) => code === 'skip-label' || code === 'missing-label');
}

function isAtCeiling({ reasons = [] }: Report): boolean {
  return reasons.length === 1 && reasons[0]?.code === 'spend-ceiling';
}

export function isOutOfBudget(report: Report): boolean {
  const isOverBudget = report.reasons?.some(({ code }) => BUDGET_CODES.includes(code));
  return hasGoneWrong(report) && (isOverBudget || report.files.some(({ reason }) => reason === 'budget'));
}
