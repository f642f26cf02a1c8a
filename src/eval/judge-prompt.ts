import { overlaps } from '../core/change.ts';
import { thoseThatFit } from '../core/collections.ts';
import type { Location } from '../core/finding.ts';
import { loadPrompt } from '../core/package-files.ts';
import { asData } from '../core/text.ts';
import type { PromptPart } from '../engines/engine.ts';
import {
  changeOverview,
  guidelinesSection,
  promptTokens,
  untrustedDataNote,
  userPart,
} from '../review/prompt-parts.ts';
import type { ReviewSession } from '../review/session.ts';
import type { Defect } from './cases.ts';
import type { Claim } from './review-case.ts';

/** Nothing in it tells who wrote it, how sure they were or whether it was published. */
export type BlindClaim = Pick<Claim, 'key' | 'path' | 'side' | 'startLine' | 'endLine' | 'title' | 'body' | 'quote'>;

const MAX_CODE_TOKENS = 40_000;
const MAX_EXCERPT_TOKENS = 5000;
/** The rest of the room is for look-ups. */
const CODE_SHARE = 0.6;

export async function judgePrompt(
  session: ReviewSession,
  claims: readonly BlindClaim[],
  defects: readonly Defect[],
  maxPromptTokens: number,
): Promise<PromptPart[]> {
  const system = loadPrompt('judge', { untrustedData: untrustedDataNote(), severities: loadPrompt('severities') });
  const guidelines = await session.context.guidelines(claims.map(({ path }) => path));
  const opening: PromptPart[] = [
    { role: 'system', text: system },
    userPart([changeOverview(session, maxPromptTokens), guidelinesSection(guidelines)]),
  ];
  const question = userPart([
    '## Known defects',
    ...defects.map((defect, index) => asData(`known defect ${index + 1}`, `${place(spot(defect))}\n${defect.summary}`)),
    defects.length === 0 ? 'None is listed. That does not mean that there is none.' : '',
    '## The comments',
    ...claims.map((claim, index) =>
      asData(`comment ${index + 1}`, `${place(claim)}\nTitle: ${claim.title}\n${claim.body}\nLines:\n${claim.quote}`),
    ),
    `Give a judgement on ${claims.length === 1 ? 'comment 1' : `each of comments 1 to ${claims.length}`}.`,
  ]);
  const room = Math.min(MAX_CODE_TOKENS, (maxPromptTokens - promptTokens([...opening, question])) * CODE_SHARE);
  const code = await codeAround(session, [...claims, ...defects.map(spot)], room);
  return [...opening, userPart(['## The code', ...code], true), question];
}

function spot({ path, line, endLine = line }: Defect): Location {
  return { path, side: 'new', startLine: line, endLine };
}

function place({ path, side, startLine, endLine }: Location): string {
  return `${path}, ${side === 'old' ? 'removed ' : ''}lines ${startLine} to ${endLine}`;
}

/** The changes that hold the places first, then the rest of those files' changes, as far as there is room. */
async function codeAround(
  { source, context }: ReviewSession,
  places: readonly Location[],
  room: number,
): Promise<string[]> {
  const files = source.change.files.filter(
    (file) => file.kind === 'text' && context.maySend(file) && places.some(({ path }) => path === file.path),
  );
  const excerpts = [];
  const maxTokens = Math.max(200, Math.min(MAX_EXCERPT_TOKENS, room / files.length));
  for (const file of files) excerpts.push(...(await context.excerpts(await context.view(file), maxTokens)));
  const holding = excerpts.filter(({ path, newRanges, oldRanges }) =>
    places.some((at) => at.path === path && (at.side === 'new' ? newRanges : oldRanges).some((r) => overlaps(r, at))),
  );
  const chosen = thoseThatFit([...new Set([...holding, ...excerpts])], room, ({ tokens }) => tokens);
  const texts = excerpts.filter((excerpt) => chosen.includes(excerpt)).map(({ text }) => text);
  return chosen.length < excerpts.length ? [...texts, 'More of these files changed than fits here.'] : texts;
}
