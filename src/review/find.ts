import type * as z from 'zod';
import { depthFor } from '../config/resolve.ts';
import type { FileView } from '../context/file-view.ts';
import type { Lookup } from '../context/look-ups.ts';
import type { Guideline } from '../context/rules/guidelines.ts';
import { cutNotice } from '../context/rules/rules-files.ts';
import { sumBy, thoseThatFit } from '../core/collections.ts';
import { loadPrompt } from '../core/package-files.ts';
import type { TicketReport } from '../core/purpose.ts';
import type { Notice } from '../core/report.ts';
import { asData, estimateTokens, shorten } from '../core/text.ts';
import { ModelError, type PromptPart } from '../engines/engine.ts';
import type { Question } from '../engines/gateway.ts';
import type { Model } from '../engines/models.ts';
import { languageName } from '../i18n/messages.ts';
import { findLookupFields, findReader, findShape, type Proposal } from './answers.ts';
import { changeOverview, reservedShare, type ShardContext, shardContext } from './context-sources.ts';
import { askWithLookups, firstQuestion, lookupOffer, type OpenQuestion } from './look-up-loop.ts';
import { followsOthers, PASSES, type Pass, passesByCall, writesSummary } from './passes.ts';
import { guidelinesSection, instructions, linesWithin, promptFor, promptTokens, userPart } from './prompts.ts';
import type { RaisedPoint, ReviewHistory } from './raised.ts';
import type { Affordability, Job } from './schedule.ts';
import type { ReviewSession } from './session.ts';
import { makeShards, type Shard, shardPaths, shardTokens, splitShard } from './shards.ts';

/** What came of one call of a finder. */
export interface FinderResult {
  readonly finder: Model;
  /** The fallback's name when it took over. */
  readonly answeredBy: string;
  readonly paths: readonly string[];
  readonly summary: string;
  readonly proposals: readonly Proposal[];
  /** What it read, and what it wants the verifier to read. */
  readonly lookups: readonly Lookup[];
  /** How many calls in a row led to it. */
  readonly rounds: number;
  readonly notices: readonly Notice[];
  readonly error: ModelError | null;
  /** Only from the call that checks the tickets' requirements. */
  readonly tickets?: readonly TicketReport[];
}

/** One model's reading of one shard. */
export interface ShardJob extends Job {
  readonly shard: Shard;
  readonly context: ShardContext;
  readonly calls: readonly FindCall[];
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
  /** What the shard's earlier calls found, for a pass that follows them. */
  readonly found: readonly Proposal[];
}

export interface FindPlan {
  /** The first shard of every model, then the second, and so on. */
  readonly jobs: readonly ShardJob[];
  /** The models for which no plan could be made. */
  readonly failures: readonly FinderResult[];
  readonly notices: readonly Notice[];
}

type FindAnswer = z.output<typeof findReader>;

/** Cuts the change into shards for each model. Every model reads every file, independently. */
export async function planShards(
  session: ReviewSession,
  history: ReviewHistory,
  views: readonly FileView[],
  maxShardTokens: number,
): Promise<FindPlan> {
  const paths = views.map((view) => view.file.path);
  const plans = await Promise.all(
    (views.length > 0 ? session.finders : []).map((finder) =>
      planForModel(session, history, views, finder, maxShardTokens).catch(
        (error): FindPlan => ({ jobs: [], failures: [failedResult(finder, paths, error)], notices: [] }),
      ),
    ),
  );
  const numbered = plans.flatMap(({ jobs }) => [...jobs.entries()]);
  return {
    jobs: numbered.sort(([a], [b]) => a - b).map(([, job]) => job),
    failures: plans.flatMap(({ failures }) => failures),
    notices: plans.flatMap(({ notices }) => notices),
  };
}

/** Makes a job's finding calls: those that stand alone side by side, then those that are told what they found. */
export async function find(
  session: ReviewSession,
  history: ReviewHistory,
  { finder, calls }: ShardJob,
  canAfford: Affordability,
): Promise<FinderResult[]> {
  const ask = async (some: readonly FindCall[]): Promise<FinderResult[]> =>
    (await Promise.all(some.map((call) => askFinder(session, history, finder, call, canAfford, 0)))).flat();
  const first = await ask(calls.filter(({ passes }) => !followsOthers(passes)));
  if (first.some(({ error }) => error !== null)) return first;
  const found = first.flatMap(({ proposals }) => proposals);
  const later = await ask(calls.filter(({ passes }) => followsOthers(passes)).map((call) => ({ ...call, found })));
  const before = Math.max(...first.map(({ rounds }) => rounds));
  return [...first, ...later.map((result) => ({ ...result, rounds: before + result.rounds }))];
}

/** The first round of every finding call, for `--preview`. */
export async function firstQuestions(
  session: ReviewSession,
  history: ReviewHistory,
  plan: FindPlan,
): Promise<Array<Question<unknown>>> {
  if (plan.failures[0]?.error) throw plan.failures[0].error;
  const questions = plan.jobs.flatMap(({ finder, calls }) =>
    calls.map(async (call) => {
      const asked = { ...(await question(session, history, finder, call)), keepPartial: () => '' };
      return firstQuestion(session, asked, findReader);
    }),
  );
  return Promise.all(questions);
}

export function failedResult(finder: Model, paths: readonly string[], error: unknown): FinderResult {
  if (!(error instanceof ModelError)) throw error;
  const nothing = { summary: '', proposals: [], lookups: [], rounds: 1, notices: [] };
  return { finder, answeredBy: finder.name, paths, ...nothing, error };
}

/** A defect that a person has pointed out must still be found, or it would not count. So finders are not told of it. */
function pointsForFinders({ raised }: ReviewHistory): RaisedPoint[] {
  return raised.filter(({ by }) => by !== 'person');
}

const GUIDELINES_SHARE = 0.3;
/** A shard's share of the room for code. The rest is for related code and look-ups. */
const SHARD_SHARE_WITH_LOOKUPS = 0.6;
const MIN_SHARD_TOKENS = 200;
/** The share of a shard that a verifier is expected to need at least, as code and as candidates. */
const VERIFIED_SHARE = 0.5;

/** Cuts the change into the jobs of one model, each call within its window and the run's budget. */
async function planForModel(
  session: ReviewSession,
  history: ReviewHistory,
  views: readonly FileView[],
  finder: Model,
  maxShardTokens: number,
): Promise<FindPlan> {
  const { context, settings } = session;
  const raised = pointsForFinders(history);
  const maxPromptTokens = await finder.maxPromptTokens();
  const depth = depthFor(
    settings,
    views.map(({ file }) => file.path),
  );
  const passes = PASSES.filter((pass) => !pass.followsOthers || depth === 'thorough');
  const withoutCode: FindCall = { shard: [], guidelines: [], context: [], passes, leadsSummary: true, found: [] };
  const instructionTokens = promptTokens(await findPrompt(session, history, withoutCode, maxPromptTokens));
  const offerTokens = estimateTokens(await lookupOffer(session, maxPromptTokens, true));
  const kept = reservedShare(raised) + (followsOthers(passes) ? FOUND_SHARE : 0);
  const fixed = instructionTokens + offerTokens + maxPromptTokens * kept;

  const applicable = await context.guidelines(views.map((view) => view.file.path));
  const tokensOf = ({ text }: Guideline): number => estimateTokens(text);
  const guidelines = thoseThatFit(applicable, (maxPromptTokens - fixed) * GUIDELINES_SHARE, tokensOf);
  const room = maxPromptTokens - fixed - sumBy(guidelines, tokensOf);

  const fitsWindow = context.canLookUp ? room * SHARD_SHARE_WITH_LOOKUPS : room;
  if (fitsWindow < MIN_SHARD_TOKENS) {
    const advice = 'Use a larger model, or raise --context-window if the server allows more';
    throw new ModelError(
      'context-too-long',
      `${finder.name} has room for only ${maxPromptTokens} tokens of prompt. ${advice}`,
    );
  }
  // A budget too small for the whole change should still buy a review of its first files.
  const fitsBudget = Math.max(2000, settings.tokenBudget / 4);
  const shards = await makeShards(context, views, Math.floor(Math.min(maxShardTokens, fitsWindow, fitsBudget)));

  const jobs = shards.map(async (shard, index): Promise<ShardJob> => {
    const paths = shardPaths(shard);
    const own = guidelines.filter((guideline) => paths.some((path) => guideline.appliesTo(path)));
    const elsewhere = shardPaths(shards.filter((other) => other !== shard).flat());
    const beside = await shardContext(session, { shard, elsewhere, raised, maxPromptTokens, room });
    const shared = { shard, guidelines: own, context: beside.sections, leadsSummary: index === 0, found: [] };
    const calls = passesByCall(shard, own, settings).map((passes) => ({ ...shared, passes }));
    const tokens =
      instructionTokens + sumBy(own, tokensOf) + shardTokens(shard) + sumBy(beside.sections, estimateTokens);
    const verifyTokens = instructionTokens + shardTokens(shard) * VERIFIED_SHARE;
    return { finder, shard, context: beside, calls, findTokens: calls.map(() => tokens), verifyTokens };
  });
  const leftOut = applicable.filter((guideline) => !guidelines.includes(guideline));
  return { jobs: await Promise.all(jobs), failures: [], notices: leftOut.map(cutNotice) };
}

/** How many times a shard is halved. Each cut-off answer is paid for in full, so those get one more try. */
const MAX_SPLITS: Partial<Record<ModelError['failure'], number>> = { 'context-too-long': 5, 'cut-off': 1 };
const MAX_SPLITS_AFTER_TIME_OUT = 3;

/** Makes one call with its look-ups, and smaller ones in its place if it proves too large. */
async function askFinder(
  session: ReviewSession,
  history: ReviewHistory,
  finder: Model,
  call: FindCall,
  canAfford: Affordability,
  splits: number,
  isFirstPart = true,
): Promise<FinderResult[]> {
  const paths = shardPaths(call.shard);
  const maxPromptTokens = await finder.maxPromptTokens();
  const answers: FindAnswer[] = [];
  let lastToAnswer = finder.name;
  const keepPartial = (answer: FindAnswer, answeredBy: string): string => {
    const count = sumBy(answers, ({ findings }) => findings.valid.length);
    answers.push(answer);
    lastToAnswer = answeredBy;
    if (answer.findings.valid.length === 0) return '';
    const findings = listProposals(answer.findings.valid, count + 1, maxPromptTokens * FOUND_SHARE);
    return loadPrompt('findings-so-far', { findings });
  };

  const canShrink =
    splits < MAX_SPLITS_AFTER_TIME_OUT && (call.shard.length > 1 || shardTokens(call.shard) > 2 * MIN_SHARD_TOKENS);

  try {
    const asked = { ...(await question(session, history, finder, call)), keepPartial };
    const answer = await askWithLookups(
      session,
      { ...asked, canShrink, canAfford: (tokens) => canAfford(finder, tokens) },
      findReader,
    );
    const { answeredBy, value, lookedUp, rounds } = answer;
    const notices: Notice[] = [];
    if (value.findings.problem !== null) notices.push({ kind: 'invalid-findings', detail: answeredBy });
    if (answer.ranOutOfLookups) notices.push({ kind: 'look-up-limit', detail: answeredBy });
    const result = {
      finder,
      answeredBy,
      paths,
      ...combined([...answers, value], call, lookedUp),
      rounds,
      notices,
      error: null,
    };
    if (value.findings.problem === null) return [result];
    // The valid findings go on, but the files are not done: the malformed one may be the worst.
    const malformed = new ModelError('invalid-answer', `${answeredBy} gave a finding that cannot be read`);
    return [result, failedResult(finder, paths, malformed)];
  } catch (error) {
    const maySplit =
      error instanceof ModelError && (error.details.lost ? canShrink : splits < (MAX_SPLITS[error.failure] ?? 0));
    const halves = maySplit ? await splitShard(session.context, call.shard) : null;
    // The findings of earlier rounds go on, although the files are not done.
    if (halves === null)
      return [{ ...failedResult(finder, paths, error), ...combined(answers, call), answeredBy: lastToAnswer }];
    const askHalf = async (shard: Shard, index: number): Promise<FinderResult[]> => {
      const request = { shard, elsewhere: [], raised: pointsForFinders(history), maxPromptTokens, room: 0 };
      const { sections } = await shardContext(session, request, true);
      const half = { ...call, shard, context: sections, leadsSummary: call.leadsSummary && index === 0 };
      return askFinder(session, history, finder, half, canAfford, splits + 1, isFirstPart && index === 0);
    };
    // A time-out is slow and paid for, so one part finds the size that gets through before the others are sent.
    const probes = isFirstPart && error instanceof ModelError && error.details.lost ? 1 : 0;
    const probed = await Promise.all(halves.slice(0, probes).map(askHalf));
    const others = await Promise.all(halves.slice(probes).map((shard, index) => askHalf(shard, index + probes)));
    const lost = answers.length + 1;
    const again = [...probed, ...others].flat().map((result) => ({ ...result, rounds: lost + result.rounds }));
    // A half may not show what an earlier round found. Only the halves say whether the files are done.
    const { proposals, lookups } = combined(answers, call);
    return again.map((result, index) =>
      index > 0
        ? result
        : { ...result, proposals: [...proposals, ...result.proposals], lookups: [...lookups, ...result.lookups] },
    );
  }
}

/** What a finder's replies add up to. It numbers its findings across them, and may retract those of earlier ones. */
function combined(
  answers: readonly FindAnswer[],
  { passes }: FindCall,
  lookedUp: readonly Lookup[] = [],
): Pick<FinderResult, 'summary' | 'proposals' | 'lookups'> {
  const proposals: Array<Proposal | null> = [];
  for (const { findings, retract } of answers) {
    for (const number of retract) if (proposals[number - 1]) proposals[number - 1] = null;
    proposals.push(...findings.valid);
  }
  const summary = answers.map((answer) => answer.summary.trim()).findLast(Boolean) ?? '';
  return {
    summary: writesSummary(passes) ? summary : '',
    proposals: proposals.filter((proposal) => proposal !== null),
    lookups: [...answers.flatMap(({ verifierLookups }) => verifierLookups), ...lookedUp],
  };
}

async function question(
  session: ReviewSession,
  history: ReviewHistory,
  model: Model,
  call: FindCall,
): Promise<OpenQuestion<FindAnswer>> {
  const parts = await findPrompt(session, history, call, await model.maxPromptTokens());
  const flaw = ({ findings }: FindAnswer): string | null => findings.problem;
  return { task: 'find', phase: 'find', model, parts, shape: findShape, lookupFields: findLookupFields, flaw };
}

/** The prompt runs from what all calls share to what is this call's own, so that providers' prompt caches hit. */
async function findPrompt(
  session: ReviewSession,
  history: ReviewHistory,
  call: FindCall,
  maxPromptTokens: number,
): Promise<PromptPart[]> {
  const { language } = session.settings;
  const depth = depthFor(session.settings, shardPaths(call.shard));
  const heading = history.increment
    ? '## The code to review\n\nThe rest of the change was reviewed before. This is what has changed since.'
    : '## The code to review';
  const points = listProposals(call.found, 1, maxPromptTokens * FOUND_SHARE);
  const questions = call.passes.map(({ prompt, followsOthers }) =>
    loadPrompt(promptFor(prompt, maxPromptTokens), followsOthers ? { points } : {}),
  );
  const task = loadPrompt('find-task', {
    passes: [...questions, ...(depth === 'quick' ? [loadPrompt('self-check')] : [])].join('\n\n'),
    summary: summaryRequest(history, call),
    language: languageName(language),
  });
  return [
    instructions('find', maxPromptTokens),
    userPart([await changeOverview(session, maxPromptTokens), guidelinesSection(call.guidelines)], true),
    userPart([heading, ...call.shard.map(({ excerpt }) => excerpt.text), ...call.context], true),
    userPart([task]),
  ];
}

/** The share of a prompt that a list of the finder's own findings may take. */
const FOUND_SHARE = 0.08;
const MAX_LISTED_LENGTH = 320;

/** Lists findings for their finder, a line each. They are data, since the code may have put words in its mouth. */
function listProposals(proposals: readonly Proposal[], firstNumber: number, maxTokens: number): string {
  const lines = proposals.map(({ path, startLine, title, body }, index) =>
    shorten(`${firstNumber + index}. ${path}:${startLine}: ${title}. ${body}`.replace(/\s+/g, ' '), MAX_LISTED_LENGTH),
  );
  return asData('findings', linesWithin(lines, maxTokens) || 'None.');
}

function summaryRequest(history: ReviewHistory, { leadsSummary, passes }: FindCall): string {
  const updatesEarlier = history.increment !== null && history.summary !== '';
  if (!writesSummary(passes) || (updatesEarlier && !leadsSummary)) return 'Leave `summary` empty.';
  if (!leadsSummary) return 'In `summary`, say in one short sentence what changes in the files shown here.';
  const request = 'In `summary`, say in one to three sentences what the whole change does, without judging it.';
  if (!updatesEarlier) return request;
  return `${request} Start from our earlier summary, and keep what is still true:\n\n${asData('summary', history.summary)}`;
}
