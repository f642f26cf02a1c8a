import type { Hit } from '../checks/check.ts';
import { runChecks } from '../checks/run-checks.ts';
import { importSarif } from '../checks/sarif-import.ts';
import { settingsAt } from '../config/resolve.ts';
import type { Settings } from '../config/settings.ts';
import type { FileView } from '../context/file-view.ts';
import type { DroppedFinding, Finding } from '../core/finding.ts';
import {
  distinctNotices,
  type Estimate,
  emptyReport,
  type FileReport,
  type Notice,
  type Report,
} from '../core/report.ts';
import { isOutsidePath } from '../core/snapshot.ts';
import type { ModelError } from '../engines/engine.ts';
import { plural } from '../i18n/format.ts';
import { runEnding } from '../i18n/reasons.ts';
import { anchorProposals, type Candidate, exactTwin, type Filtered } from './candidates.ts';
import { type FinderResult, failedResult, find, firstQuestions, planShards, type ShardJob } from './find.ts';
import { guideBeside, guideQuestion } from './guide.ts';
import { firstQuestion } from './look-up-loop.ts';
import { merge, rank } from './merge.ts';
import { confidenceCuts, fileOutcome, type ModelWork, opinionsOf, outcomeOf } from './outcome.ts';
import { isHitRaised, pointsForModels, type ReviewHistory } from './raised.ts';
import {
  afterVerdicts,
  areRequirementsDue,
  checkRequirements,
  planRequirements,
  type RequirementsJob,
  requirementsReader,
} from './requirements.ts';
import { budgetShareOf, type JobControl, planWithinBudget, runJobs } from './schedule.ts';
import { type FileSelection, readableFiles, selectFiles } from './select-files.ts';
import type { ReviewSession } from './session.ts';
import { shardPaths } from './shards.ts';
import { type Judgement, type Verified, verify } from './verify.ts';

const FIRST_REVIEW: ReviewHistory = { increment: null, raised: [], summary: '' };

/** What came of one model's reading of one shard. */
interface ShardReview extends Verified {
  readonly results: readonly FinderResult[];
  readonly anchored: Filtered<Candidate>;
}

/** Reviews a change, locally or for a pull request. A model's failure shows in the outcome and is never thrown. */
export async function reviewChange(session: ReviewSession, earlier = FIRST_REVIEW): Promise<Report> {
  const { settings, masker } = session;
  const files = await selectFiles(session, earlier.increment);
  const checked = await check(session, files, earlier);
  const views = await gatherContext(session, files);
  const history = { ...earlier, raised: pointsForModels(session, files, earlier, checked.findings) };
  const { plan, reader } = await planWithinBudget(session, (each, size) => planShards(each, history, views, size));
  const requirements = await planRequirements(session, history, files);
  const jobs = requirements ? [...plan.jobs, requirements] : plan.jobs;
  const plannedShare = budgetShareOf(session, jobs);
  if (session.preview) {
    const extras = [
      requirements && (await firstQuestion(session, requirements.question, requirementsReader)),
      await guideQuestion(session, history, files, plannedShare),
    ];
    const questions = [...(await firstQuestions(session, history, plan)), ...extras.filter((it) => it !== null)];
    return preview(session, files, await session.gateway.estimate(questions));
  }

  const reading = reviewShards(reader, history, files, views, jobs);
  const guiding = guideBeside(reading, session, history, files, plannedShare);
  const [shards, { guide, overview }] = await Promise.all([reading, guiding]);
  const candidates = shards.flatMap(({ anchored }) => anchored.kept);
  const merged = merge(candidates, judgementsOf(candidates, shards), settings);
  const ranked = rank(checked.findings, merged.kept, history, settings);

  const results = [...plan.failures, ...shards.flatMap((shard) => shard.results)];
  const unanchored = shards.flatMap(({ anchored }) => anchored.dropped);
  const dropped = [...ranked.dropped, ...unanchored, ...merged.dropped];
  const work: ModelWork = { results: results.filter(({ tickets }) => !tickets), unverified: merged.unverified };
  const tickets = results.find((result) => result.tickets)?.tickets;
  const opinions = opinionsOf(work.results).map((opinion) => ({ ...opinion, summary: masker.mask(opinion.summary) }));
  const read = files.toRead.map(({ path }) => fileOutcome(session, path, work));
  const notices = [...checked.notices, ...plan.notices, ...finderNotices(results, unanchored, settings)];
  if (!tickets && areRequirementsDue(session, history, files))
    notices.push(
      ...session.purpose.tickets.map(({ key }) => ({ kind: 'requirements-unchecked', detail: key }) as const),
    );
  const described = overview || opinions.find(({ summary }) => summary)?.summary;
  return {
    ...baseReport(session, [...read, ...files.rest], notices),
    ...outcomeOf(session, files, work, ranked.kept.length),
    summary: described ?? masker.mask(history.summary),
    ...(guide && { guide }),
    ...(tickets && { tickets: afterVerdicts(tickets, dropped) }),
    usage: { ...session.gateway.usage(), roundsInARow: roundsInARow(shards) },
    findings: ranked.kept,
    dropped,
    ...confidenceCuts(settings, dropped),
    opinions,
  };
}

/** Finds, anchors and verifies shard by shard, so that a budget that runs out leaves no finding unverified. */
function reviewShards(
  session: ReviewSession,
  history: ReviewHistory,
  files: FileSelection,
  views: readonly FileView[],
  jobs: ReadonlyArray<ShardJob | RequirementsJob>,
): Promise<ShardReview[]> {
  const { raised } = history;
  const readable = readableFiles(session.change, files);
  const progress = shardProgress(session, views.length, jobs.length);

  async function reviewShard(
    job: ShardJob | RequirementsJob,
    { canAfford, share }: JobControl<readonly Candidate[]>,
  ): Promise<ShardReview> {
    const isShard = 'calls' in job;
    const results = await (isShard
      ? find(session, history, job, canAfford)
      : checkRequirements(session, job, canAfford));
    const anchored = await anchorProposals(session, results, files, views, raised);
    progress.found(anchored.kept.length);

    const earlier = (await share(anchored.kept)).flat();
    const lookups = results.flatMap((result) => result.lookups);
    const verified = await verify(session, {
      finder: job.finder,
      candidates: anchored.kept.filter((candidate) => !exactTwin(candidate, earlier)),
      reading: { shard: job.shard, evidence: isShard ? job.context.evidence : [], lookups, readable },
      earlier,
      raised,
      canAfford,
      onStart: progress.verifying,
    });
    return { results, anchored, ...verified };
  }

  return runJobs(session, jobs, reviewShard, unreviewedShard);
}

/** Every candidate's judgement. An exact repeat was not verified again, and takes its twin's. */
function judgementsOf(candidates: readonly Candidate[], shards: readonly ShardReview[]): Map<Candidate, Judgement> {
  const all = new Map(shards.flatMap(({ judgements }) => [...judgements]));
  for (const candidate of candidates) {
    const judgement = all.get(candidate) ?? all.get(exactTwin(candidate, candidates) ?? candidate);
    if (judgement) all.set(candidate, judgement);
  }
  return all;
}

function unreviewedShard(job: ShardJob | RequirementsJob, error: ModelError): ShardReview {
  const results = 'calls' in job ? [failedResult(job.finder, shardPaths(job.shard), error)] : [];
  return { results, anchored: { kept: [], dropped: [] }, judgements: new Map(), rounds: 0 };
}

/** The longest chain of calls. A shard's verifying waits for its own finding, and for that of the shards before it. */
function roundsInARow(shards: readonly ShardReview[]): number {
  let [finding, longest] = [0, 0];
  for (const { results, rounds } of shards) {
    finding = Math.max(finding, ...results.map((result) => result.rounds));
    longest = Math.max(longest, finding + rounds);
  }
  return longest;
}

/** Shows how many shards have been read, and once all are, that their findings are being verified. */
function shardProgress(
  { progress }: ReviewSession,
  fileCount: number,
  total: number,
): { found(count: number): void; verifying(): void } {
  const text = `Reviewing ${plural(fileCount, 'file')}`;
  let [done, findings] = [0, 0];
  if (total > 0) progress({ kind: 'step', text, done, total });
  return {
    found(count): void {
      findings += count;
      progress({ kind: 'step', text, done: ++done, total });
    },
    verifying(): void {
      if (done === total) progress({ kind: 'step', text: `Verifying ${plural(findings, 'finding')}` });
    },
  };
}

/** Runs our own checks and imports linters' reports. They come first, so that models can be told not to repeat them. */
async function check(
  session: ReviewSession,
  files: FileSelection,
  history: ReviewHistory,
): Promise<{ findings: Finding[]; notices: Notice[] }> {
  const { settings, masker, context, finders, change } = session;
  const isRaised = (hit: Hit): boolean => isHitRaised(hit, history, masker);
  const parsesCleanly = finders.length > 0 ? context.parsesCleanly : undefined;
  const [checks, imported] = await Promise.all([
    runChecks(files.toCheck, settings, masker, session, parsesCleanly, isRaised),
    // A linter may have more to say of a file that no push has touched.
    importSarif(change.files, session, isRaised),
  ]);
  const linted = imported.findings.filter(({ path }) => !isOutsidePath(session.source, path));
  return { findings: [...checks.findings, ...linted], notices: [...checks.notices, ...imported.notices] };
}

/** Decodes and masks the files that models will read, and searches once for the code related to them all. */
async function gatherContext({ context, finders, progress }: ReviewSession, files: FileSelection): Promise<FileView[]> {
  if (finders.length === 0 || files.toRead.length === 0) return [];
  progress({ kind: 'step', text: 'Gathering context' });
  // A server may have to be asked for its model's window. Planning needs that next, and reports a failure.
  for (const finder of finders) finder.maxPromptTokens().catch(() => {});
  const views = await Promise.all(files.toRead.map((file) => context.view(file)));
  await context.prepare(views);
  return views;
}

function preview(session: ReviewSession, files: FileSelection, estimate: Estimate): Report {
  const unread = files.toRead.map(({ path }): FileReport => ({ path, status: 'skipped', reason: 'preview' }));
  const ending = runEnding('skipped', [{ code: 'preview' }], session.settings.language);
  return { ...baseReport(session, [...unread, ...files.rest], []), ...ending, estimate };
}

function finderNotices(
  results: readonly FinderResult[],
  unanchored: readonly DroppedFinding[],
  settings: Settings,
): Notice[] {
  // A model that cannot copy lines loses all that it finds, and that must not look like clean code.
  const unplaced = unanchored
    .filter(
      ({ reason, confidence, path }) =>
        reason === 'quote-not-found' && confidence >= settingsAt(settings, path).minConfidence,
    )
    .flatMap(({ sources }) => sources);
  return [
    ...results.flatMap(({ notices }) => notices),
    ...unplaced.map((detail): Notice => ({ kind: 'unplaced-findings', detail })),
  ];
}

function baseReport(session: ReviewSession, files: readonly FileReport[], notices: readonly Notice[]): Report {
  const { change, context, gateway, settings } = session;
  return {
    ...emptyReport('skipped', settings.language),
    base: change.base,
    head: change.head,
    files: files.toSorted((a, b) => (a.path < b.path ? -1 : 1)),
    usage: gateway.usage(),
    minConfidence: settings.minConfidence,
    notices: distinctNotices([...session.notices, ...notices, ...context.notices(), ...gateway.notices()]),
  };
}
