import type * as z from 'zod';
import type { FileView } from '../context/file-view.ts';
import type { Guideline } from '../context/rules/guidelines.ts';
import { cutNotice } from '../context/rules/rules-files.ts';
import { sumBy, thoseThatFit } from '../core/collections.ts';
import { loadPrompt } from '../core/package-files.ts';
import { isDocumentPath } from '../core/path-kinds.ts';
import type { Estimate, Notice } from '../core/report.ts';
import { asData, estimateTokens } from '../core/text.ts';
import { ModelError, type PromptPart } from '../engines/engine.ts';
import type { Model } from '../engines/models.ts';
import { plural } from '../i18n/format.ts';
import { languageName } from '../i18n/messages.ts';
import { findReader, findShape, type Proposal } from './answers.ts';
import { askWithLookups, firstQuestion, lookupOffer, type OpenQuestion } from './look-up-loop.ts';
import {
  changeOverview,
  describePoint,
  guidelinesSection,
  instructions,
  linesWithin,
  promptTokens,
  userPart,
} from './prompts.ts';
import type { ReviewHistory, ReviewSession } from './session.ts';
import { MAX_SHARD_TOKENS, makeShards, type Shard, shardPaths, shardTokens, shardViews, splitShard } from './shards.ts';

/** What came of one model reading one shard. */
export interface FinderResult {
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
): Promise<FinderResult[]> {
  const count = { done: 0, total: 0 };
  const text = `Reviewing ${plural(views.length, 'file')}`;
  const advance = (done: number, total: number): void => {
    count.done += done;
    count.total += total;
    session.scope.progress({ kind: 'step', text, ...count });
  };

  const readWith = async (finder: Model): Promise<FinderResult[]> => {
    const { calls, guidelinesLeftOut } = await planFindCalls(session, history, views, finder);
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
export async function estimateFindCost(
  session: ReviewSession,
  history: ReviewHistory,
  views: readonly FileView[],
): Promise<Estimate> {
  const byModel = await Promise.all(
    session.gateway.finders.map(async (finder) => {
      const { calls } = await planFindCalls(session, history, views, finder);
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
  material: FindCall,
  splits: number,
): Promise<FinderResult[]> {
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
  material: FindCall,
): Promise<OpenQuestion<z.output<typeof findReader>>> {
  const parts = findPrompt(session, history, material, await model.maxPromptTokens());
  return { task: 'find', phase: 'find', model, parts, shape: findShape, flaw: ({ findings }) => findings.problem };
}

function failedReading(finder: Model, paths: readonly string[], error: unknown): FinderResult {
  if (!(error instanceof ModelError)) throw error;
  return { finder, answeredBy: finder.name, paths, summary: '', proposals: [], notices: [], error };
}

interface FindingPlan {
  readonly calls: readonly FindCall[];
  /** Guidelines that did not fit the model's window. */
  readonly guidelinesLeftOut: readonly string[];
}

const GUIDELINES_SHARE = 0.3;
/** Of the room for code; the rest is for related code and look-ups. */
const SHARD_SHARE_WITH_LOOKUPS = 0.6;
const MIN_SHARD_TOKENS = 200;
/** Piling on context lowers quality, so related code stays small beside the change; the model can ask for more. */
const RELATED = { least: 1200, most: 3000, shareOfShard: 0.15, shareOfRoom: 0.15 };

/** Cuts the change into the calls that one model makes, each within its window and the run's budget. */
async function planFindCalls(
  session: ReviewSession,
  history: ReviewHistory,
  views: readonly FileView[],
  model: Model,
): Promise<FindingPlan> {
  const { context } = session;
  const maxTokens = await model.maxPromptTokens();
  const everything: FindCall = {
    shard: [],
    guidelines: [],
    related: '',
    lenses: ['bugs', 'guidelines', 'comments'],
    leadsSummary: true,
  };
  const fixed =
    promptTokens(findPrompt(session, history, everything, maxTokens)) +
    estimateTokens(await lookupOffer(session)) +
    (history.raised.length > 0 ? maxTokens * RAISED_SHARE : 0);
  const applicable = await context.guidelines(views.map((view) => view.file.path));
  const tokensOf = ({ text }: Guideline): number => estimateTokens(text);
  const guidelines = thoseThatFit(applicable, (maxTokens - fixed) * GUIDELINES_SHARE, tokensOf);
  const room = maxTokens - fixed - sumBy(guidelines, tokensOf);
  const fitsWindow = context.canLookUp ? room * SHARD_SHARE_WITH_LOOKUPS : room;
  if (fitsWindow < MIN_SHARD_TOKENS) {
    const advice = 'Use a larger model, or raise --context-window if the server allows more';
    throw new ModelError(
      'context-too-long',
      `${model.name} has room for only ${maxTokens} tokens of prompt. ${advice}`,
    );
  }

  // A budget too small for the whole change should still buy a review of its first files.
  const fitsBudget = Math.max(2000, session.settings.tokenBudget / 4);
  const shards = await makeShards(context, views, Math.floor(Math.min(MAX_SHARD_TOKENS, fitsWindow, fitsBudget)));
  const calls = await Promise.all(
    shards.map(async (shard, index) => {
      const paths = shardPaths(shard);
      const own = guidelines.filter((guideline) => paths.some((path) => guideline.appliesTo(path)));
      const wanted = Math.min(RELATED.most, Math.max(RELATED.least, shardTokens(shard) * RELATED.shareOfShard));
      const related = await context.related(shardViews(shard), Math.min(wanted, room * RELATED.shareOfRoom));
      const material = { shard, guidelines: own, related, leadsSummary: index === 0 };
      return lensGroups(session, shard, own).map((lenses) => ({ ...material, lenses }));
    }),
  );
  const leftOut = applicable.filter((guideline) => !guidelines.includes(guideline));
  return { calls: calls.flat(), guidelinesLeftOut: leftOut.map((guideline) => guideline.path) };
}

type Lens = 'bugs' | 'guidelines' | 'comments';

/** What one finding call reads. */
interface FindCall {
  readonly shard: Shard;
  readonly guidelines: readonly Guideline[];
  readonly related: string;
  readonly lenses: readonly Lens[];
  /** Whether this call describes the whole change, or only its own files. */
  readonly leadsSummary: boolean;
}

const COMMENT = /\/\/|\/\*|(^|\s)(#|--|;;|\*)\s|<!--|"""|'''/m;

/** The lenses of each call: one a call when `thorough`, and none that has nothing to read. */
function lensGroups(session: ReviewSession, shard: Shard, guidelines: readonly Guideline[]): Lens[][] {
  const lenses: Lens[] = ['bugs'];
  if (guidelines.length > 0) lenses.push('guidelines');
  if (shard.some(({ excerpt }) => isDocumentPath(excerpt.path) || COMMENT.test(excerpt.text))) lenses.push('comments');
  return session.settings.depth === 'thorough' ? lenses.map((lens) => [lens]) : [lenses];
}

/** Ordered from what all calls share to what is this call's own, so that providers' prompt caches hit. */
function findPrompt(
  session: ReviewSession,
  history: ReviewHistory,
  material: FindCall,
  maxPromptTokens: number,
): PromptPart[] {
  const { shard, guidelines, related, lenses } = material;
  const heading = history.increment
    ? '## The code to review\n\nThe rest of the change was reviewed before. This is what has changed since.'
    : '## The code to review';
  const checks = session.settings.depth === 'quick' ? [loadPrompt('self-check')] : [];
  const task = loadPrompt('find-task', {
    lenses: [...lenses.map((lens) => loadPrompt(`lens-${lens}`)), ...checks].join('\n\n'),
    summary: summaryRequest(history, material),
    language: languageName(session.settings.language),
  });
  return [
    instructions('find'),
    userPart([changeOverview(session, maxPromptTokens), guidelinesSection(guidelines)], true),
    userPart(
      [
        heading,
        ...shard.map((piece) => piece.excerpt.text),
        related && `## Related code, for reference only\n\n${related}`,
        raisedSection(session, history, shard, maxPromptTokens),
      ],
      true,
    ),
    userPart([task]),
  ];
}

/** The share of a prompt that earlier points may take. */
const RAISED_SHARE = 0.08;

function raisedSection(session: ReviewSession, history: ReviewHistory, shard: Shard, maxPromptTokens: number): string {
  const paths = new Set(shardPaths(shard));
  const points = history.raised.filter(({ location }) => location !== null && paths.has(location.path));
  if (points.length === 0) return '';
  const lines = points.map((point) => `- ${describePoint(point, session)}`);
  const listed = linesWithin(lines, maxPromptTokens * RAISED_SHARE);
  return loadPrompt('already-raised', { points: asData('earlier comments', listed) });
}

function summaryRequest(history: ReviewHistory, { leadsSummary, lenses }: FindCall): string {
  const updatesEarlier = history.increment !== null && history.summary !== '';
  if (!lenses.includes('bugs') || (updatesEarlier && !leadsSummary)) return 'Leave `summary` empty.';
  if (!leadsSummary) return 'In `summary`, say in one short sentence what changes in the files shown here.';
  const request = 'In `summary`, say in one to three sentences what the whole change does, without judging it.';
  if (!updatesEarlier) return request;
  return `${request} Start from our earlier summary, and keep what is still true:\n\n${asData('summary', history.summary)}`;
}
