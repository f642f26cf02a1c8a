import { join } from 'node:path';
import type { LimitFunction } from 'p-limit';
import { operatorSettings } from '../config/resolve.ts';
import { ServiceError, UsageError } from '../core/errors.ts';
import type { RunScope } from '../core/run-scope.ts';
import type { EngineWrapper } from '../engines/engine.ts';
import type { ReviewSession } from '../review/session.ts';
import { createMasker } from '../secrets/masker.ts';
import { withCaseSession } from './case-session.ts';
import type { Case } from './cases.ts';
import { asksForNoJudge, type Configuration, withSettings } from './configurations.ts';
import type { CaseCommits, EarlierConfiguration } from './earlier-report.ts';
import { folderName } from './files.ts';
import { type CaseJudgement, judgeClaims, judgementSchema, poolClaims } from './judge.ts';
import { labelsOf } from './labels.ts';
import { type CaseChange, prepareCase } from './prepare-case.ts';
import { promptsKey, type Results, settingsKey } from './results.ts';
import { type CaseFailure, type CaseReview, caseReviewSchema, reviewCase } from './review-case.ts';
import { totalSpend } from './spend.ts';

export interface Evaluation {
  readonly configurations: readonly Configuration[];
  readonly earlier: readonly EarlierConfiguration[];
  readonly judge: Configuration;
  readonly results: Results;
  /** Records or replays the models' answers, if asked for. `place` is a relative folder. */
  readonly recording: { readonly id: string; wrapper(place: string): EngineWrapper } | null;
  /** Prepares one case at a time: cases may share a repository, which takes one fetch at a time. */
  readonly oneAtATime: LimitFunction;
  readonly scope: RunScope;
}

export interface CaseRun {
  readonly testCase: Case;
  /** Null when the case could not be prepared. */
  readonly commits: CaseCommits | null;
  /** The review of each configuration, by name. */
  readonly reviews: ReadonlyMap<string, CaseReview | CaseFailure>;
  /** Null when no judge is wanted, or no review was finished. */
  readonly judgement: CaseJudgement | CaseFailure | null;
}

const NOTHING_JUDGED: CaseJudgement = { verdicts: {}, labels: [], spend: totalSpend([]) };

/** Reviews the case with each configuration, then judges all that they and the earlier runs found together. */
export async function runCase(testCase: Case, evaluation: Evaluation): Promise<CaseRun> {
  const { configurations, earlier, judge, oneAtATime, scope } = evaluation;
  const prepare = (): Promise<CaseChange> => prepareCase(testCase, operatorSettings(judge.layers), scope);
  const change = await attempt('prepare', scope, () => oneAtATime(prepare));
  if ('stage' in change) {
    const reviews = new Map([...configurations, ...earlier].map(({ name }) => [name, change]));
    return { testCase, commits: null, reviews, judgement: null };
  }

  const work = { ...evaluation, testCase, change };
  const commits = { base: change.base, head: change.head };
  const live = configurations.map(
    async (each) => [each.name, await attempt('review', scope, () => review(work, each))] as const,
  );
  const reviews = new Map([
    ...(await Promise.all(live)),
    ...earlier.map((each) => [each.name, each.reviewOf(testCase.id, commits)] as const),
  ]);
  const finished = [...reviews.values()].filter((each) => 'claims' in each);
  const isJudged = finished.length > 0 && !asksForNoJudge(judge);
  const judgement = isJudged ? await attempt('judge', scope, () => judgeTogether(work, finished)) : null;
  return { testCase, commits, reviews, judgement };
}

interface CaseWork extends Evaluation {
  readonly testCase: Case;
  readonly change: CaseChange;
}

function review(work: CaseWork, configuration: Configuration): Promise<CaseReview> {
  const inputs = [...sharedInputs(work, configuration), promptsKey('reviewer')];
  const slot = { name: placeOf(work, configuration), inputs, schema: caseReviewSchema };
  return work.results.once(slot, () => inSession(work, configuration, reviewCase));
}

async function judgeTogether(work: CaseWork, reviews: readonly CaseReview[]): Promise<CaseJudgement> {
  const { judge, testCase } = work;
  const claims = poolClaims(reviews);
  const labels = labelsOf(testCase);
  if (claims.length + labels.length === 0) return NOTHING_JUDGED;
  const inputs = [...sharedInputs(work, judge), promptsKey('judge'), claims, labels, testCase.defects.length];
  return work.results.once({ name: placeOf(work, judge), inputs, schema: judgementSchema }, () =>
    inSession(work, judge, (session) => judgeClaims(session, claims, testCase)),
  );
}

function sharedInputs({ change, recording }: CaseWork, { layers }: Configuration): unknown[] {
  return [change.base, change.head, change.about, settingsKey(layers), recording?.id];
}

function placeOf({ testCase }: CaseWork, { name }: Configuration): string {
  return join(folderName(testCase.id), folderName(name));
}

function inSession<T>(
  work: CaseWork,
  configuration: Configuration,
  task: (session: ReviewSession) => Promise<T>,
): Promise<T> {
  const place = placeOf(work, configuration);
  const { trace } = operatorSettings(configuration.layers);
  const { layers } = withSettings(configuration, { trace: trace && join(trace, place) });
  const scope: RunScope = {
    ...work.scope,
    progress(event): void {
      if (event.kind !== 'warning') return;
      work.scope.progress({ ...event, text: `${work.testCase.id}, ${configuration.name}: ${event.text}` });
    },
  };
  return withCaseSession({ change: work.change, layers, scope, wrapEngine: work.recording?.wrapper(place) }, task);
}

async function attempt<T>(
  stage: CaseFailure['stage'],
  scope: RunScope,
  work: () => Promise<T>,
): Promise<T | CaseFailure> {
  try {
    scope.signal.throwIfAborted();
    return await work();
  } catch (error) {
    scope.signal.throwIfAborted();
    if (!(error instanceof ServiceError || error instanceof UsageError)) throw error;
    return { stage, reason: createMasker(scope.env).mask(error.message) };
  }
}
