import { overlaps } from '../core/change.ts';
import { sumBy, thoseThatFit } from '../core/collections.ts';
import type { Location } from '../core/finding.ts';
import { loadPrompt } from '../core/package-files.ts';
import { asData, estimateTokens, shorten } from '../core/text.ts';
import type { PromptPart } from '../engines/engine.ts';
import { changeOverview } from '../review/context-sources.ts';
import { guidelinesSection, linesWithin, promptTokens, untrustedDataNote, userPart } from '../review/prompts.ts';
import type { ReviewSession } from '../review/session.ts';
import type { ReviewClaim } from './review-case.ts';

/** A claim as the judge sees it: without its author, severity or confidence, or whether and how it was shown. */
export type BlindClaim = Pick<ReviewClaim, keyof Location | 'key' | 'title' | 'body' | 'quote'>;

/** A label as the judge sees it: without whether it is true, and numbered by its place in the code. */
export interface BlindLabel extends Location {
  readonly number: number;
  readonly summary: string;
}

/** What one call of the judge is asked about. */
export interface JudgeBatch {
  readonly claims: readonly BlindClaim[];
  /** The labels that this call judges. Its claims may match any label of the case. */
  readonly labels: readonly BlindLabel[];
  /** The claims of the batches before, nearest first, numbered on from `claims` so that `sameCauseAs` can name them. */
  readonly elsewhere: readonly BlindClaim[];
}

const MAX_CODE_TOKENS = 40_000;
const MAX_EXCERPT_TOKENS = 5000;
/** The share of the free room that is for code. The rest is for look-ups. */
const CODE_SHARE = 0.6;
/** The share of the window for labels on other files, and again for comments that other calls judge. */
const REFERENCES_SHARE = 0.15;
const MAX_TEXT_LENGTH = 4000;
const REFERENCE_BODY_LENGTH = 300;

export async function judgePrompt(
  session: ReviewSession,
  batch: JudgeBatch,
  allLabels: readonly BlindLabel[],
  maxPromptTokens: number,
): Promise<PromptPart[]> {
  const places = [...batch.claims, ...batch.labels];
  const paths = places.map(({ path }) => path);
  const system = loadPrompt('judge', { untrustedData: untrustedDataNote(), severities: loadPrompt('severities') });
  const guidelines = await session.context.guidelines(paths);
  const opening: PromptPart[] = [
    { role: 'system', text: system },
    userPart([await changeOverview(session, maxPromptTokens), guidelinesSection(guidelines)]),
  ];
  const question = userPart([
    ...labelsSection(allLabels, paths, maxPromptTokens * REFERENCES_SHARE),
    '## The comments',
    ...batch.claims.map((claim, index) => asData(`comment ${index + 1}`, describeClaim(session, claim))),
    ...elsewhereSection(batch, maxPromptTokens * REFERENCES_SHARE),
    request(batch),
  ]);
  const room = Math.min(MAX_CODE_TOKENS, (maxPromptTokens - promptTokens([...opening, question])) * CODE_SHARE);
  return [...opening, userPart(['## The code', ...(await codeAround(session, places, room))], true), question];
}

/** Lists every label on the batch's files, and as many of the others as fit. */
function labelsSection(labels: readonly BlindLabel[], paths: readonly string[], room: number): string[] {
  const describe = (label: BlindLabel): string =>
    asData(`listed issue ${label.number}`, `${describeLocation(label)}\n${shorten(label.summary, MAX_TEXT_LENGTH)}`);
  const far = labels.filter(({ path }) => !paths.includes(path));
  const fitting = thoseThatFit(far, room, (label) => estimateTokens(describe(label)));
  const shown = labels.filter((label) => !far.includes(label) || fitting.includes(label));
  return ['## Listed issues', ...(shown.length > 0 ? shown.map(describe) : ['None is listed.'])];
}

function describeClaim({ change, context }: ReviewSession, claim: BlindClaim): string {
  // Another configuration, or an earlier run, may have been allowed to read what the judge is not.
  const isClosed = change.files.some((file) => file.path === claim.path && !context.maySend(file));
  const lines = isClosed ? '' : `\nLines:\n${shorten(claim.quote, MAX_TEXT_LENGTH)}`;
  return `${describeLocation(claim)}\nTitle: ${shorten(`${claim.title}\n${claim.body}`, MAX_TEXT_LENGTH)}${lines}`;
}

/** Lists the comments that other calls judge, by their titles alone if the start of each body does not fit. */
function elsewhereSection({ claims, elsewhere }: JudgeBatch, room: number): string[] {
  if (elsewhere.length === 0 || claims.length === 0) return [];
  const list = (describe: (claim: BlindClaim) => string): string[] =>
    elsewhere.map((claim, index) =>
      `${claims.length + index + 1}. ${describeLocation(claim)}: ${describe(claim)}`.replace(/\s+/g, ' '),
    );
  const full = list(({ title, body }) => `${title}. ${shorten(body, REFERENCE_BODY_LENGTH)}`);
  const lines = sumBy(full, estimateTokens) <= room ? full : list(({ title }) => title);
  return ['## Comments judged elsewhere, for `sameCauseAs` only', asData('other comments', linesWithin(lines, room))];
}

function request({ claims, labels }: JudgeBatch): string {
  const [first, last] = [labels[0]?.number, labels.at(-1)?.number];
  const comments = claims.length === 1 ? 'comment 1' : `each of comments 1 to ${claims.length}`;
  const issues = first === last ? `listed issue ${first}` : `each of listed issues ${first} to ${last}`;
  return [
    claims.length === 0 ? 'Leave `judgements` empty.' : `Give a judgement on ${comments}.`,
    labels.length === 0 ? 'Leave `listedIssues` empty.' : `In \`listedIssues\`, give an entry for ${issues}.`,
  ].join(' ');
}

function describeLocation({ path, side, startLine, endLine }: Location): string {
  return `${path}, ${side === 'old' ? 'removed ' : ''}lines ${startLine} to ${endLine}`;
}

/** The code for the judge: first the changes that hold the places, then the other changes to those files that fit. */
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
