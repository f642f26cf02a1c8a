import type { FileView } from '../context/file-view.ts';
import type { Guideline } from '../context/rules/guidelines.ts';
import { sumBy, thoseThatFit } from '../core/collections.ts';
import { estimateTokens } from '../core/text.ts';
import { ModelError } from '../engines/engine.ts';
import type { Model } from '../engines/models.ts';
import { lookupOffer } from './ask-with-lookups.ts';
import { findPrompt, lensGroups, type Material, RAISED_SHARE } from './find-prompt.ts';
import { promptTokens } from './prompt-parts.ts';
import type { ReviewHistory, ReviewSession } from './session.ts';
import { MAX_SHARD_TOKENS, makeShards, shardPaths, shardTokens, shardViews } from './shards.ts';

export interface FindingPlan {
  readonly calls: readonly Material[];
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
export async function planFinding(
  session: ReviewSession,
  history: ReviewHistory,
  views: readonly FileView[],
  model: Model,
): Promise<FindingPlan> {
  const { context } = session;
  const maxTokens = await model.maxPromptTokens();
  const everything: Material = {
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
