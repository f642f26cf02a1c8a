import { operatorSettings, type SettingsLayers, withOverrides } from '../../config/resolve.ts';
import { DEFAULT_MAX_COST_USD } from '../../config/settings.ts';
import type { Reason } from '../../core/reason.ts';
import { isIncomplete, type Report, type Usage } from '../../core/report.ts';
import { sha256 } from '../../core/text.ts';
import type { Conversation, Forge, PullRequest, Thread } from '../../forges/forge.ts';
import { reasonText } from '../../i18n/reasons.ts';
import { isFromPerson } from '../../pull-request/accounts.ts';
import { revisionOf } from '../../pull-request/decide.ts';
import { envelopeOf } from '../../pull-request/markers/marker.ts';
import { type PullRequestOptions, reviewPullRequest } from '../../pull-request/review.ts';
import { sumUsage } from '../../pull-request/spending.ts';
import { lacksOnlyUnreadable } from '../../review/outcome.ts';
import type { Run } from '../../run/run.ts';
import type { PullRequestRecord } from '../../stats/record.ts';
import { capsOf } from '../options.ts';
import { pause } from '../repeat.ts';
import type { ServedForge } from '../served-forge.ts';
import type { Service } from '../service.ts';
import { type ClaimedJob, isRetryDue, requestJob } from '../storage/jobs.ts';
import { type Amounts, type Cap, nextPeriod, reserve } from '../storage/spending.ts';

/** One run of a job. It is filled in as it goes, so that a run that is cut short still tells what it read and spent. */
export interface JobAttempt {
  readonly job: ClaimedJob;
  readonly startedAt: Date;
  snapshot: JobSnapshot | null;
  usage: Usage;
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
  readonly fingerprint: string;
}

export type JobResult =
  /** Nobody but us has touched the pull request since the last run. */
  | { readonly kind: 'unchanged' }
  /** The job's project has another name, and the job under that name has been requested. */
  | { readonly kind: 'renamed' }
  /** Other runs hold what is left under the project's cap. */
  | { readonly kind: 'busy' }
  | { readonly kind: 'reviewed'; readonly report: Report }
  | { readonly kind: 'deferred'; readonly reason: string; readonly until: Date; readonly report: Report }
  | { readonly kind: 'cancelled'; readonly reason: string }
  | { readonly kind: 'failed'; readonly reason: string; readonly isFinal: boolean };

/** How long a job waits for other runs to free its project's cap, before another project gets its slot. */
const MAX_BUSY_TICKS = 20;
const BUDGET_CODES: ReadonlyArray<Reason['code']> = ['token-budget', 'cost-budget', 'budget-cut-off'];

type Review = (more?: PullRequestOptions & Partial<Pick<Run, 'layers'>>) => Promise<Report>;

/** Reads the job's pull request and, if anything is new or a retry is due, reviews it within the project's caps. */
export async function reviewJob(service: Service, attempt: JobAttempt, run: Run): Promise<JobResult> {
  const { job } = attempt;
  const { options, database } = service;
  if (job.isTakenOver && job.attempts >= options.maxAttempts) {
    return { kind: 'failed', reason: 'Workers kept stopping during this job. Check their memory.', isFinal: true };
  }
  const snapshot = await takeSnapshot(job, service.forge, run);
  attempt.snapshot = snapshot;
  if (snapshot.project.toLowerCase() !== job.project.toLowerCase()) {
    const renamed = { ...job, project: snapshot.project, url: snapshot.url, head: job.toldHead, revision: null };
    await requestJob(database, renamed, options.debounce);
    return { kind: 'renamed' };
  }
  if (snapshot.fingerprint === job.seen && !isRetryDue(job)) return { kind: 'unchanged' };

  const expiryMs = options.takeover * 1000;
  const review: Review = ({ layers = run.layers, ...more } = {}) =>
    reviewPullRequest({ ...run, layers }, snapshot.forge, {
      lockTiming: { expiryMs, renewMs: expiryMs / 4, pollMs: expiryMs / 20 },
      onSpent: (usage) => {
        attempt.usage = sumUsage(attempt.usage, usage);
      },
      ...more,
    });
  const caps = capsOf(options);
  if (caps.length === 0 || !snapshot.isOpen) return { kind: 'reviewed', report: await review() };

  const { maxCost, tokenBudget } = operatorSettings(run.layers);
  const budget = { costUsd: maxCost ?? DEFAULT_MAX_COST_USD, tokens: tokenBudget };
  const spender = { run: job.lease, forge: job.forge, project: snapshot.project };
  let allowance = await reserve(database, spender, budget, caps);
  for (let tick = 0; allowance.kind === 'busy' && tick < MAX_BUSY_TICKS; tick++) {
    await pause(service.tickMs, run.signal);
    run.signal.throwIfAborted();
    allowance = await reserve(database, spender, budget, caps);
  }
  if (allowance.kind === 'busy') return { kind: 'busy' };
  if (allowance.kind === 'capped') return defer(allowance.cap, review);

  // A review that a push overtook has used the allowance, so the newer head must book its own.
  const report = await review({ layers: within(allowance.amounts, budget, run.layers), stopsWhenOutdated: true });
  if (allowance.tightest === null || !isOutOfBudget(report)) return { kind: 'reviewed', report };
  return defer(allowance.tightest, review, report);
}

function within({ costUsd, tokens }: Amounts, budget: Amounts, layers: SettingsLayers): SettingsLayers {
  // Setting a cost at all needs a known or an assumed price, which only a cap in dollars has made sure of.
  const cost = costUsd < budget.costUsd ? { maxCost: costUsd } : {};
  return withOverrides(layers, { ...cost, tokenBudget: tokens });
}

/** Defers the job and says so on the pull request, unless that needs no work anyway. */
async function defer({ period }: Cap, review: Review, begun?: Report): Promise<JobResult> {
  const until = nextPeriod(period, new Date());
  const refusal: Reason = { code: 'spending-cap', period, until: until.toISOString().slice(0, 10) };
  const report = await review({ refusal });
  if (!begun && report.outcome !== 'failed') return { kind: 'reviewed', report };
  return { kind: 'deferred', reason: reasonText(refusal), until, report: begun ?? report };
}

async function takeSnapshot(job: ClaimedJob, { definition, baseUrl }: ServedForge, run: Run): Promise<JobSnapshot> {
  const address = { kind: definition.kind, baseUrl, project: job.project };
  const forge = (await definition.connect(address, run.network.fetch, run)).pullRequest(job.number);
  const [pullRequest, conversation] = await Promise.all([forge.pullRequest(), forge.conversation()]);
  const url = URL.parse(pullRequest.url);
  const named = url && definition.parsePullRequestUrl(url, baseUrl);
  return {
    forge,
    project: named?.baseUrl === baseUrl ? named.project : job.project,
    url: /^https?:$/.test(url?.protocol ?? '') ? pullRequest.url : job.url,
    title: run.masker.mask(pullRequest.title),
    head: pullRequest.head,
    isOpen: pullRequest.state === 'open',
    fingerprint: fingerprint(pullRequest, conversation),
  };
}

/** Hashes all that people can change and nothing that we do, because our own comments come back as events. */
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

function isAtCeiling({ reasons = [] }: Report): boolean {
  return reasons.length === 1 && reasons[0]?.code === 'spend-ceiling';
}

export function isOutOfBudget(report: Report): boolean {
  const isOverBudget = report.reasons?.some(({ code }) => BUDGET_CODES.includes(code));
  return hasGoneWrong(report) && (isOverBudget || report.files.some(({ reason }) => reason === 'budget'));
}
