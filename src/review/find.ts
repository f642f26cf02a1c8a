import type * as z from 'zod';
import type { FileView } from '../context/file-view.ts';
import type { Guideline } from '../context/rules/guidelines.ts';
import { cutNotice } from '../context/rules/rules-files.ts';
import { sumBy, thoseThatFit } from '../core/collections.ts';
import { loadPrompt } from '../core/package-files.ts';
import type { Estimate, Notice } from '../core/report.ts';
import { asData, estimateTokens } from '../core/text.ts';
import { ModelError, type PromptPart } from '../engines/engine.ts';
import type { Model } from '../engines/models.ts';
import { plural } from '../i18n/format.ts';
import { languageName } from '../i18n/messages.ts';
import { findReader, findShape, type Proposal } from './answers.ts';
import { changeOverview, reservedShare, shardContext } from './context-sources.ts';
import { askWithLookups, firstQuestion, lookupOffer, type OpenQuestion } from './look-up-loop.ts';
import { PASSES, type Pass, passesByCall, writesSummary } from './passes.ts';
import { guidelinesSection, instructions, promptTokens, userPart } from './prompts.ts';
import type { ReviewHistory } from './raised.ts';
import type { ReviewSession } from './session.ts';
import { MAX_SHARD_TOKENS, makeShards, type Shard, shardPaths, splitShard } from './shards.ts';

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
  /** The model rounds in a row that led to it. A call that failed counts as one. */
  readonly rounds: number;
}

/** What one call of a finder reads, and what it is asked. */
interface FindCall {
  readonly shard: Shard;
  readonly guidelines: readonly Guideline[];
  /** The sections of the context sources for this shard. */
  readonly context: readonly string[];
  readonly passes: readonly Pass[];
  /** Whether this call describes the whole change, or only its own files. */
  readonly leadsSummary: boolean;
}

/** Has every model read every file, independently and in parallel. */
export async function find(
  session: ReviewSession,
  earlier: ReviewHistory,
  views: readonly FileView[],
): Promise<FinderResult[]> {
  if (views.length === 0) return [];
  // A defect that a person has pointed out must still be found, or it would not count.
  const history = { ...earlier, raised: earlier.raised.filter(({ by }) => by !== 'person') };
  const count = { done: 0, total: 0 };
  const text = `Reviewing ${plural(views.length, 'file')}`;
  const advance = (done: number, total: number): void => {
    count.done += done;
    count.total += total;
    session.progress({ kind: 'step', text, ...count });
  };
  const findWith = async (finder: Model): Promise<FinderResult[]> => {
    const { calls, guidelinesLeftOut } = await planFindCalls(session, history, views, finder);
    advance(0, calls.length);
    const results = await Promise.all(
      calls.map((call) => askFinder(session, history, finder, call, 0).finally(() => advance(1, 0))),
    );
    const cut = guidelinesLeftOut.map(({ path }) => cutNotice(path));
    return results.flat().map((result) => ({ ...result, notices: [...result.notices, ...cut] }));
  };
  const paths = views.map((view) => view.file.path);
  const byModel = await Promise.all(
    session.finders.map((finder) => findWith(finder).catch((error) => [failedResult(finder, paths, error)])),
  );
  return byModel.flat();
}

/** Estimates the first round of every finder's calls, for `--preview`. */
export async function estimateFindCost(
  session: ReviewSession,
  history: ReviewHistory,
  views: readonly FileView[],
): Promise<Estimate> {
  const byModel = await Promise.all(
    session.finders.map(async (finder) => {
      const { calls } = await planFindCalls(session, history, views, finder);
      return Promise.all(
        calls.map(async (call) => firstQuestion(session, await question(session, history, finder, call), findReader)),
      );
    }),
  );
  return session.gateway.estimate(byModel.flat());
}

const GUIDELINES_SHARE = 0.3;
/** A shard's share of the room for code. The rest is for related code and look-ups. */
const SHARD_SHARE_WITH_LOOKUPS = 0.6;
const MIN_SHARD_TOKENS = 200;

/** Cuts the change into the calls that one model makes, each within its window and the run's budget. */
async function planFindCalls(
  session: ReviewSession,
  history: ReviewHistory,
  views: readonly FileView[],
  model: Model,
): Promise<{ calls: FindCall[]; guidelinesLeftOut: Guideline[] }> {
  const { context, settings } = session;
  const { raised } = history;
  const maxPromptTokens = await model.maxPromptTokens();
  const withoutCode: FindCall = { shard: [], guidelines: [], context: [], passes: PASSES, leadsSummary: true };
  const fixed =
    promptTokens(await findPrompt(session, history, withoutCode, maxPromptTokens)) +
    estimateTokens(await lookupOffer(session)) +
    maxPromptTokens * reservedShare(raised);

  const applicable = await context.guidelines(views.map((view) => view.file.path));
  const tokensOf = ({ text }: Guideline): number => estimateTokens(text);
  const guidelines = thoseThatFit(applicable, (maxPromptTokens - fixed) * GUIDELINES_SHARE, tokensOf);
  const room = maxPromptTokens - fixed - sumBy(guidelines, tokensOf);

  const fitsWindow = context.canLookUp ? room * SHARD_SHARE_WITH_LOOKUPS : room;
  if (fitsWindow < MIN_SHARD_TOKENS) {
    const advice = 'Use a larger model, or raise --context-window if the server allows more';
    throw new ModelError(
      'context-too-long',
      `${model.name} has room for only ${maxPromptTokens} tokens of prompt. ${advice}`,
    );
  }
  // A budget too small for the whole change should still buy a review of its first files.
  const fitsBudget = Math.max(2000, settings.tokenBudget / 4);
  const shards = await makeShards(context, views, Math.floor(Math.min(MAX_SHARD_TOKENS, fitsWindow, fitsBudget)));

  const calls = await Promise.all(
    shards.map(async (shard, index) => {
      const paths = shardPaths(shard);
      const own = guidelines.filter((guideline) => paths.some((path) => guideline.appliesTo(path)));
      const sections = await shardContext(session, { shard, raised, maxPromptTokens, room });
      const shared = { shard, guidelines: own, context: sections, leadsSummary: index === 0 };
      return passesByCall(shard, own, settings).map((passes) => ({ ...shared, passes }));
    }),
  );
  return { calls: calls.flat(), guidelinesLeftOut: applicable.filter((guideline) => !guidelines.includes(guideline)) };
}

/** How many times a shard is halved. Each cut-off answer is paid for in full, so those get one more try. */
const MAX_SPLITS: Partial<Record<ModelError['failure'], number>> = { 'context-too-long': 5, 'cut-off': 1 };

/** Makes one call, and smaller ones in its place if it proves too large. */
async function askFinder(
  session: ReviewSession,
  history: ReviewHistory,
  finder: Model,
  call: FindCall,
  splits: number,
): Promise<FinderResult[]> {
  const paths = shardPaths(call.shard);
  try {
    const answer = await askWithLookups(session, await question(session, history, finder, call), findReader);
    const { answeredBy, value } = answer;
    const rounds = splits + answer.rounds;
    const notices: Notice[] = [];
    if (value.findings.problem !== null) notices.push({ kind: 'invalid-findings', detail: answeredBy });
    if (answer.ranOutOfLookups) notices.push({ kind: 'look-up-limit', detail: answeredBy });
    const summary = writesSummary(call.passes) ? value.summary.trim() : '';
    const result = {
      finder,
      answeredBy,
      paths,
      summary,
      proposals: value.findings.valid,
      notices,
      error: null,
      rounds,
    };
    if (value.findings.problem === null) return [result];
    // The valid findings go on, but the files are not done: the malformed one may be the worst.
    const malformed = new ModelError('invalid-answer', `${answeredBy} gave a finding that cannot be read`);
    return [result, failedResult(finder, paths, malformed)];
  } catch (error) {
    const maySplit = error instanceof ModelError && splits < (MAX_SPLITS[error.failure] ?? 0);
    const halves = maySplit ? await splitShard(session.context, call.shard) : null;
    if (halves === null) return [failedResult(finder, paths, error)];
    const maxPromptTokens = await finder.maxPromptTokens();
    const results = halves.map(async (shard, index) => {
      const context = await shardContext(session, { shard, raised: history.raised, maxPromptTokens, room: 0 }, true);
      const half = { ...call, shard, context, leadsSummary: call.leadsSummary && index === 0 };
      return askFinder(session, history, finder, half, splits + 1);
    });
    return (await Promise.all(results)).flat();
  }
}

function failedResult(finder: Model, paths: readonly string[], error: unknown): FinderResult {
  if (!(error instanceof ModelError)) throw error;
  return { finder, answeredBy: finder.name, paths, summary: '', proposals: [], notices: [], error, rounds: 1 };
}

async function question(
  session: ReviewSession,
  history: ReviewHistory,
  model: Model,
  call: FindCall,
): Promise<OpenQuestion<z.output<typeof findReader>>> {
  const parts = await findPrompt(session, history, call, await model.maxPromptTokens());
  return { task: 'find', phase: 'find', model, parts, shape: findShape, flaw: ({ findings }) => findings.problem };
}

/** The prompt runs from what all calls share to what is this call's own, so that providers' prompt caches hit. */
async function findPrompt(
  session: ReviewSession,
  history: ReviewHistory,
  call: FindCall,
  maxPromptTokens: number,
): Promise<PromptPart[]> {
  const { depth, language } = session.settings;
  const heading = history.increment
    ? '## The code to review\n\nThe rest of the change was reviewed before. This is what has changed since.'
    : '## The code to review';
  const prompts = [...call.passes.map(({ prompt }) => prompt), ...(depth === 'quick' ? ['self-check'] : [])];
  const task = loadPrompt('find-task', {
    lenses: prompts.map((name) => loadPrompt(name)).join('\n\n'),
    summary: summaryRequest(history, call),
    language: languageName(language),
  });
  return [
    instructions('find'),
    userPart([await changeOverview(session, maxPromptTokens), guidelinesSection(call.guidelines)], true),
    userPart([heading, ...call.shard.map(({ excerpt }) => excerpt.text), ...call.context], true),
    userPart([task]),
  ];
}

function summaryRequest(history: ReviewHistory, { leadsSummary, passes }: FindCall): string {
  const updatesEarlier = history.increment !== null && history.summary !== '';
  if (!writesSummary(passes) || (updatesEarlier && !leadsSummary)) return 'Leave `summary` empty.';
  if (!leadsSummary) return 'In `summary`, say in one short sentence what changes in the files shown here.';
  const request = 'In `summary`, say in one to three sentences what the whole change does, without judging it.';
  if (!updatesEarlier) return request;
  return `${request} Start from our earlier summary, and keep what is still true:\n\n${asData('summary', history.summary)}`;
}
