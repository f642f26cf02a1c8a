import type { Guideline } from '../context/rules/guidelines.ts';
import { loadPrompt } from '../core/package-files.ts';
import { isDocumentPath } from '../core/path-kinds.ts';
import { asData } from '../core/text.ts';
import type { PromptPart } from '../engines/engine.ts';
import { languageName } from '../i18n/messages.ts';
import {
  changeOverview,
  describePoint,
  guidelinesSection,
  instructions,
  linesWithin,
  userPart,
} from './prompt-parts.ts';
import type { ReviewHistory, ReviewSession } from './session.ts';
import { type Shard, shardPaths } from './shards.ts';

export type Lens = 'bugs' | 'guidelines' | 'comments';

/** What one finding call reads. */
export interface Material {
  readonly shard: Shard;
  readonly guidelines: readonly Guideline[];
  readonly related: string;
  readonly lenses: readonly Lens[];
  /** Whether this call describes the whole change, or only its own files. */
  readonly leadsSummary: boolean;
}

const COMMENT = /\/\/|\/\*|(^|\s)(#|--|;;|\*)\s|<!--|"""|'''/m;

/** The lenses of each call: one a call when `thorough`, and none that has nothing to read. */
export function lensGroups(session: ReviewSession, shard: Shard, guidelines: readonly Guideline[]): Lens[][] {
  const lenses: Lens[] = ['bugs'];
  if (guidelines.length > 0) lenses.push('guidelines');
  if (shard.some(({ excerpt }) => isDocumentPath(excerpt.path) || COMMENT.test(excerpt.text))) lenses.push('comments');
  return session.settings.depth === 'thorough' ? lenses.map((lens) => [lens]) : [lenses];
}

/** Ordered from what all calls share to what is this call's own, so that providers' prompt caches hit. */
export function findPrompt(
  session: ReviewSession,
  history: ReviewHistory,
  material: Material,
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
export const RAISED_SHARE = 0.08;

function raisedSection(session: ReviewSession, history: ReviewHistory, shard: Shard, maxPromptTokens: number): string {
  const paths = new Set(shardPaths(shard));
  const points = history.raised.filter(({ location }) => location !== null && paths.has(location.path));
  if (points.length === 0) return '';
  const lines = points.map((point) => `- ${describePoint(point, session)}`);
  const listed = linesWithin(lines, maxPromptTokens * RAISED_SHARE);
  return loadPrompt('already-raised', { points: asData('earlier comments', listed) });
}

function summaryRequest(history: ReviewHistory, { leadsSummary, lenses }: Material): string {
  const updatesEarlier = history.increment !== null && history.summary !== '';
  if (!lenses.includes('bugs') || (updatesEarlier && !leadsSummary)) return 'Leave `summary` empty.';
  if (!leadsSummary) return 'In `summary`, say in one short sentence what changes in the files shown here.';
  const request = 'In `summary`, say in one to three sentences what the whole change does, without judging it.';
  if (!updatesEarlier) return request;
  return `${request} Start from our earlier summary, and keep what is still true:\n\n${asData('summary', history.summary)}`;
}
