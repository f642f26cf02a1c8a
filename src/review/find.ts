import type * as z from 'zod';
import type { FileView } from '../context/file-view.ts';
import { cutNotice } from '../context/rules/rules-files.ts';
import type { Estimate, Notice } from '../core/report.ts';
import { ModelError } from '../engines/engine.ts';
import type { Model } from '../engines/models.ts';
import { plural } from '../i18n/format.ts';
import { findReader, findShape, type Proposal } from './answers.ts';
import { askWithLookups, firstQuestion, type OpenQuestion } from './ask-with-lookups.ts';
import { findPrompt, type Material } from './find-prompt.ts';
import { planFinding } from './plan-finding.ts';
import type { ReviewHistory, ReviewSession } from './session.ts';
import { shardPaths, splitShard } from './shards.ts';

/** What came of one model reading one shard. */
export interface Reading {
  readonly finder: Model;
  /** The fallback's name when it took over. */
  readonly answeredBy: string;
  readonly paths: readonly string[];
  readonly summary: string;
  readonly proposals: readonly Proposal[];
  readonly notices: readonly Notice[];
  readonly error: ModelError | null;
}

/** How many times a shard is halved. Each cut-off answer is paid for in full, so those get one more try. */
const MAX_SPLITS: Partial<Record<ModelError['failure'], number>> = { 'context-too-long': 5, 'cut-off': 1 };

/** Every model reads every file, independently and in parallel. */
export async function find(
  session: ReviewSession,
  history: ReviewHistory,
  views: readonly FileView[],
): Promise<Reading[]> {
  const count = { done: 0, total: 0 };
  const text = `Reviewing ${plural(views.length, 'file')}`;
  const advance = (done: number, total: number): void => {
    count.done += done;
    count.total += total;
    session.scope.progress({ kind: 'step', text, ...count });
  };

  const readWith = async (finder: Model): Promise<Reading[]> => {
    const { calls, guidelinesLeftOut } = await planFinding(session, history, views, finder);
    advance(0, calls.length);
    const readings = await Promise.all(
      calls.map((material) => read(session, history, finder, material, 0).finally(() => advance(1, 0))),
    );
    const cut = guidelinesLeftOut.map(cutNotice);
    return readings.flat().map((reading) => ({ ...reading, notices: [...reading.notices, ...cut] }));
  };
  const paths = views.map((view) => view.file.path);
  const byModel = await Promise.all(
    session.gateway.finders.map((finder) => readWith(finder).catch((error) => [failedReading(finder, paths, error)])),
  );
  return byModel.flat();
}

/** What the first round of finding would take. */
export async function estimateFinding(
  session: ReviewSession,
  history: ReviewHistory,
  views: readonly FileView[],
): Promise<Estimate> {
  const byModel = await Promise.all(
    session.gateway.finders.map(async (finder) => {
      const { calls } = await planFinding(session, history, views, finder);
      return Promise.all(
        calls.map(async (call) => firstQuestion(session, await question(session, history, finder, call), findReader)),
      );
    }),
  );
  return session.gateway.estimate(byModel.flat());
}

async function read(
  session: ReviewSession,
  history: ReviewHistory,
  finder: Model,
  material: Material,
  splits: number,
): Promise<Reading[]> {
  const paths = shardPaths(material.shard);
  try {
    const answer = await askWithLookups(session, await question(session, history, finder, material), findReader);
    const { answeredBy, value } = answer;
    const notices: Notice[] = [];
    if (value.findings.problem !== null) notices.push({ kind: 'invalid-findings', detail: answeredBy });
    if (answer.ranOutOfLookups) notices.push({ kind: 'look-up-limit', detail: answeredBy });
    const summary = material.lenses.includes('bugs') ? value.summary.trim() : '';
    const reading = { finder, answeredBy, paths, summary, proposals: value.findings.valid, notices, error: null };
    if (value.findings.problem === null) return [reading];
    // The valid findings go on, but the files are not done: the malformed one may be the worst.
    const malformed = new ModelError('invalid-answer', `${answeredBy} gave a finding that cannot be read`);
    return [reading, failedReading(finder, paths, malformed)];
  } catch (error) {
    const maySplit = error instanceof ModelError && splits < (MAX_SPLITS[error.failure] ?? 0);
    const halves = maySplit ? await splitShard(session.context, material.shard) : null;
    if (halves === null) return [failedReading(finder, paths, error)];
    const readings = halves.map((shard, index) => {
      const half = { ...material, shard, related: '', leadsSummary: material.leadsSummary && index === 0 };
      return read(session, history, finder, half, splits + 1);
    });
    return (await Promise.all(readings)).flat();
  }
}

async function question(
  session: ReviewSession,
  history: ReviewHistory,
  model: Model,
  material: Material,
): Promise<OpenQuestion<z.output<typeof findReader>>> {
  const parts = findPrompt(session, history, material, await model.maxPromptTokens());
  return { task: 'find', phase: 'find', model, parts, shape: findShape, flaw: ({ findings }) => findings.problem };
}

function failedReading(finder: Model, paths: readonly string[], error: unknown): Reading {
  if (!(error instanceof ModelError)) throw error;
  return { finder, answeredBy: finder.name, paths, summary: '', proposals: [], notices: [], error };
}
