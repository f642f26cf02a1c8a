import { depthFor } from '../config/resolve.ts';
import type { OwnedLesson } from '../context/rules/named-documents.ts';
import { overlaps } from '../core/change.ts';
import { type CitedRule, citesCompany, type Finding, isGone } from '../core/finding.ts';
import { loadPrompt } from '../core/package-files.ts';
import { compareSeverity } from '../core/severity.ts';
import { asData, estimateTokens, shorten, spellOut } from '../core/text.ts';
import { ModelError, type PromptPart } from '../engines/engine.ts';
import type { Model } from '../engines/models.ts';
import { languageName } from '../i18n/messages.ts';
import type { Masker } from '../secrets/masker.ts';
import { anchor } from './anchor.ts';
import { type Verdict, verifyReader, verifyShape } from './answers.ts';
import { type Candidate, findingWords } from './candidates.ts';
import { changeOverview } from './context-sources.ts';
import { askWithLookups } from './look-up-loop.ts';
import { instructions, linesWithin, promptTokens, userPart } from './prompts.ts';
import { describePoint, type RaisedPoint } from './raised.ts';
import type { Affordability } from './schedule.ts';
import type { ReviewSession } from './session.ts';
import { shardPaths } from './shards.ts';
import { rewritesNeighbour, usableSuggestion } from './suggestion.ts';
import { type CodeSections, codeTokens, type FinderReading, widened, withCandidateCode } from './verify-code.ts';

/** What the verifier made of a candidate: a verdict, or the reason why there is none. */
export type Judgement =
  | {
      readonly verdict: Verdict;
      readonly duplicateOf: Reference | null;
      /** The candidate's words, lines and suggestion as the verifier left them, masked and tried. */
      readonly corrected: Correction;
    }
  | { readonly error: ModelError };

/** What `duplicateOf` may name. */
export type Reference =
  | { readonly kind: 'candidate'; readonly candidate: Candidate }
  | { readonly kind: 'raised'; readonly point: RaisedPoint }
  | { readonly kind: 'lesson'; readonly lesson: OwnedLesson };

/** One shard's candidates, with what they are checked against. */
export interface VerifyRequest {
  readonly finder: Model;
  readonly candidates: readonly Candidate[];
  readonly reading: FinderReading;
  /** The candidates of the shards before this one. Those of later shards are compared with these in their turn. */
  readonly earlier: readonly Candidate[];
  readonly raised: readonly RaisedPoint[];
  readonly canAfford: Affordability;
  /** This hook is called once it is clear that a model will be asked. */
  onStart(): void;
}

export interface Verified {
  /** A candidate that needed no verifier has no entry. */
  readonly judgements: ReadonlyMap<Candidate, Judgement>;
  /** How many calls in a row it took. */
  readonly rounds: number;
}

interface Verification extends VerifyRequest {
  readonly lessons: readonly OwnedLesson[];
  readonly judgements: Map<Candidate, Judgement>;
}

interface Batch {
  readonly candidates: readonly Candidate[];
  readonly code: CodeSections;
}

const MAX_CANDIDATES_A_CALL = 30;
const MAX_BATCH_TOKENS = 40_000;
/** The share of the window for a batch's candidates with their own code, and for the prompt once that is widened. */
const BATCH_SHARE = 0.45;
const WIDENED_SHARE = 0.75;
const MAX_WIDENED_TOKENS = 64_000;

/** Has a fresh call try to refute each candidate. `quick` skips this unless there is something to compare them with. */
export async function verify(session: ReviewSession, request: VerifyRequest): Promise<Verified> {
  const { context, gateway, settings } = session;
  const { finder, candidates } = request;
  const judgements = new Map<Candidate, Judgement>();
  if (candidates.length === 0) return { judgements, rounds: 0 };

  const lessons = await context.lessons(candidates.map(({ finding }) => finding.path));
  const raised = request.raised.filter((point) => !isGone(point.state) && !point.isRejected);
  const mayRepeat = ({ by, location }: RaisedPoint): boolean =>
    by !== 'linter' || candidates.some(({ finding }) => location?.path === finding.path && overlaps(location, finding));
  const needsComparing = session.finders.length > 1 || lessons.length > 0 || raised.some(mayRepeat);
  if (depthFor(settings, shardPaths(request.reading.shard)) === 'quick' && !needsComparing)
    return { judgements, rounds: 0 };

  request.onStart();
  const verification = { ...request, raised, lessons, judgements };
  const verifier = gateway.verifierFor(finder);
  const rounds = await judgeInBatches(session, verification, verifier, candidates);
  if (verifier === finder || settings.verifyModel !== null) return { judgements, rounds };
  // With the other finder down, a second look by the same model is the review that one model alone would give.
  return {
    judgements,
    rounds: rounds + (await judgeInBatches(session, verification, finder, unjudged(verification, candidates))),
  };
}

function unjudged({ judgements }: Verification, candidates: readonly Candidate[]): Candidate[] {
  return candidates.filter((candidate) => !('verdict' in (judgements.get(candidate) ?? {})));
}

/** Records a judgement for every candidate. Returns the most calls that it made in a row. */
async function judgeInBatches(
  session: ReviewSession,
  verification: Verification,
  model: Model,
  candidates: readonly Candidate[],
): Promise<number> {
  const maxTokens = Math.min(MAX_BATCH_TOKENS, (await model.maxPromptTokens()) * BATCH_SHARE);
  const batches = await makeBatches(session, candidates, maxTokens);
  const chains = batches.map(async (batch) => {
    const first = await askAbout(session, verification, model, batch, true);
    if (!first.mayRetry) return first.rounds;
    // Smaller batches mend a prompt that was too long, an answer that was cut off, and a model that lost count alike.
    const missed = unjudged(verification, batch.candidates);
    const retries = await makeBatches(session, missed, maxTokens / 2, Math.ceil(batch.candidates.length / 2));
    const again = await Promise.all(retries.map((retry) => askAbout(session, verification, model, retry, first.fits)));
    return first.rounds + Math.max(0, ...again.map(({ rounds }) => rounds));
  });
  return Math.max(0, ...(await Promise.all(chains)));
}

/** Makes one call with its look-ups. `mayWiden` is false once a widened prompt has proved too long. */
async function askAbout(
  session: ReviewSession,
  verification: Verification,
  model: Model,
  batch: Batch,
  mayWiden: boolean,
): Promise<{ rounds: number; mayRetry: boolean; fits: boolean }> {
  const { judgements } = verification;
  const { candidates } = batch;
  const canAfford = (tokens: readonly number[]): boolean => verification.canAfford(model, tokens);
  const references = referencesFor(verification, candidates);
  const numbered = [...candidates.map(asReference), ...references];
  try {
    const parts = await promptWithinMeans(session, verification, model, batch, references, mayWiden);
    const limits = { canAfford, canShrink: candidates.length > 1 };
    const question = { task: 'verify', phase: 'verify', model, parts, shape: verifyShape, ...limits } as const;
    const { value, rounds } = await askWithLookups(session, question, verifyReader);
    for (const [index, candidate] of candidates.entries()) {
      const verdict = value.verdicts.valid.find(({ id }) => id === index + 1);
      const duplicateOf = numbered[(verdict?.duplicateOf ?? 0) - 1] ?? null;
      const judgement = verdict
        ? {
            verdict: withShownReasoning(session, verdict),
            duplicateOf,
            corrected: await corrected(session, candidate, verdict),
          }
        : { error: new ModelError('invalid-answer', `${model.name} gave no verdict on a finding`) };
      judgements.set(candidate, judgement);
    }
    return { rounds, mayRetry: true, fits: true };
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    for (const candidate of candidates) judgements.set(candidate, { error });
    const isTooLong = error.failure === 'context-too-long';
    return {
      rounds: 1,
      mayRetry: isTooLong || (error.failure === 'cut-off' && candidates.length > 1),
      fits: !isTooLong,
    };
  }
}

const MAX_REASONING_LENGTH = 1000;

/** The report quotes the reasoning as the reason why a finding was dropped. */
function withShownReasoning({ masker }: ReviewSession, verdict: Verdict): Verdict {
  return { ...verdict, reasoning: shorten(masker.mask(verdict.reasoning.trim()), MAX_REASONING_LENGTH) };
}

type Correction = Pick<Finding, 'title' | 'body' | 'startLine' | 'endLine' | 'quote' | 'suggestion'>;

async function corrected({ masker }: ReviewSession, candidate: Candidate, verdict: Verdict): Promise<Correction> {
  const { title, body, startLine, endLine, quote, suggestion } = candidate.finding;
  return {
    ...findingWords({ title: verdict.title || title, body: verdict.body || body }, masker),
    ...{ startLine, endLine, quote, suggestion: verdict.suggestionCorrect ? suggestion : null },
    ...(await ownFix(masker, candidate, verdict)),
  };
}

const MAX_FIX_LINES = 40;

/**
 * The verifier's own suggestion, if it passes the same checks as a finder's. It may replace more lines than the
 * candidate quotes, but not others, since the comment was anchored and compared at those.
 */
async function ownFix(
  masker: Masker,
  { finding, editable }: Candidate,
  verdict: Verdict,
): Promise<Omit<Correction, 'title' | 'body'> | null> {
  if (!editable || !verdict.suggestion) return null;
  const written = verdict.quote?.trim() ? verdict.quote : null;
  const wider = written ? anchor({ ...finding, quote: written }, { shown: null, whole: editable }) : null;
  if (written && !(wider?.takesSuggestion && overlaps(wider, finding))) return null;
  const { startLine, endLine, quote } = wider ?? finding;
  if (wider && endLine - startLine >= MAX_FIX_LINES) return null;
  // A notebook's finding quotes its JSON, while a suggestion is tried against the cell's code.
  const asRead = editable.code?.newLines?.slice(startLine - 1, endLine).join('\n') ?? quote;
  const offered = { startLine, endLine, quote: written ?? asRead, suggestion: masker.mask(verdict.suggestion) };
  const suggestion = await usableSuggestion(offered, editable);
  if (suggestion === null || rewritesNeighbour(suggestion, offered, editable)) return null;
  return { startLine, endLine, quote: masker.mask(quote), suggestion };
}

function asReference(candidate: Candidate): Reference {
  return { kind: 'candidate', candidate };
}

/** What a batch's candidates may repeat, those on the same files first, since a long list is cut from its end. */
function referencesFor(verification: Verification, batch: readonly Candidate[]): Reference[] {
  const { candidates, earlier, raised, lessons } = verification;
  const paths = new Set(batch.map(({ finding }) => finding.path));
  const isNear = (point: RaisedPoint): boolean => point.location !== null && paths.has(point.location.path);
  const others = [...candidates, ...earlier.toReversed()].filter((other) => !batch.includes(other));
  return [
    ...others.filter(({ finding }) => paths.has(finding.path)).map(asReference),
    ...raised.filter(isNear).map((point): Reference => ({ kind: 'raised', point })),
    ...lessons
      .filter((lesson) => [...paths].some((path) => lesson.appliesTo(path)))
      .map((lesson): Reference => ({ kind: 'lesson', lesson })),
    ...raised.filter((point) => !isNear(point)).map((point): Reference => ({ kind: 'raised', point })),
    ...others
      .filter(({ finding }) => !paths.has(finding.path))
      .sort((a, b) => compareSeverity(a.finding.severity, b.finding.severity))
      .map(asReference),
  ];
}

async function makeBatches(
  session: ReviewSession,
  candidates: readonly Candidate[],
  maxTokens: number,
  maxCount = MAX_CANDIDATES_A_CALL,
): Promise<Batch[]> {
  const extended = async (batch: Batch, candidate: Candidate): Promise<Batch> => ({
    candidates: [...batch.candidates, candidate],
    code: await withCandidateCode(session, batch.code, candidate, Math.floor(maxTokens * 0.7)),
  });
  const batches: Batch[] = [];
  for (const candidate of candidates) {
    const last = batches.at(-1);
    const joined = last && (await extended(last, candidate));
    const fits = joined && joined.candidates.length <= maxCount && batchTokens(joined) <= maxTokens;
    if (fits) batches[batches.length - 1] = joined;
    else batches.push(await extended({ candidates: [], code: new Map() }, candidate));
  }
  return batches;
}

function batchTokens({ candidates, code }: Batch): number {
  return codeTokens(code) + estimateTokens(candidates.map(describeCandidate).join('\n'));
}

const REFERENCES_SHARE = 0.15;
const MAX_REFERENCE_TOKENS = { usual: 8000, onATightBudget: 2000 };

/** The prompt with all that the finder read, or with only the candidates' own code when the budget allows no more. */
async function promptWithinMeans(
  session: ReviewSession,
  { reading, canAfford }: Verification,
  model: Model,
  batch: Batch,
  references: readonly Reference[],
  mayWiden: boolean,
): Promise<PromptPart[]> {
  const maxTokens = await model.maxPromptTokens();
  const prompt = (code: CodeSections, referenceTokens: number): Promise<PromptPart[]> =>
    verifyPrompt(
      session,
      { ...batch, code },
      references,
      Math.min(referenceTokens, maxTokens * REFERENCES_SHARE),
      maxTokens,
    );
  const plain = await prompt(batch.code, MAX_REFERENCE_TOKENS.usual);
  if (!mayWiden) return plain;
  const room = Math.min(MAX_WIDENED_TOKENS, maxTokens * WIDENED_SHARE) - promptTokens(plain);
  const wide = await prompt(
    await widened(session, batch.code, batch.candidates, reading, room),
    MAX_REFERENCE_TOKENS.usual,
  );
  const lean = await prompt(batch.code, MAX_REFERENCE_TOKENS.onATightBudget);
  const added = promptTokens(wide) - promptTokens(lean);
  return added <= 0 || canAfford(model, [], added) ? wide : lean;
}

/** Shows the candidates and their code, but not the finder's reasoning or score, which would sway the verdict. */
async function verifyPrompt(
  session: ReviewSession,
  { candidates, code }: Batch,
  references: readonly Reference[],
  referenceTokens: number,
  maxPromptTokens: number,
): Promise<PromptPart[]> {
  const others = references.map(
    (reference, index) => `${candidates.length + index + 1}. ${describeReference(reference, session)}`,
  );
  const listed = asData('other comments', linesWithin(others, referenceTokens));
  const which = candidates.length === 1 ? 'candidate 1' : `each of candidates 1 to ${candidates.length}`;
  return [
    instructions('verify', maxPromptTokens),
    userPart([await changeOverview(session, maxPromptTokens)], true),
    userPart([
      '## The code',
      ...[...code.values()].flat(),
      '## The candidates',
      ...candidates.map((candidate, index) => asData(`candidate ${index + 1}`, describeCandidate(candidate))),
      candidates.some(({ finding }) => finding.rule?.ticketUrl) ? loadPrompt('verify-requirement') : '',
      candidates.some(({ finding }) => citesCompany(finding)) ? loadPrompt('verify-company-rule') : '',
      others.length > 0 ? `## For \`duplicateOf\` only: give these no verdict\n\n${listed}` : '',
      `Give a verdict on ${which}. Write any \`title\` and \`body\` in ${languageName(session.settings.language)}.`,
    ]),
  ];
}

function describeCandidate({ finding, trigger }: Candidate): string {
  const lookAlikes = finding.suggestion === null ? '' : spellOutLookAlikes(finding);
  return [
    `${describePlace(finding)} (${finding.severity}, ${finding.category})`,
    `Title: ${finding.title}`,
    `Comment: ${finding.body}`,
    trigger && `Trigger: ${trigger}`,
    finding.rule && describeRule(finding.rule),
    finding.alsoAt.length > 0 &&
      `Also at: ${finding.alsoAt.map(({ path, startLine }) => `${path}:${startLine}`).join(', ')}`,
    `Lines:\n${finding.quote}`,
    finding.suggestion === null ? 'No replacement is given.' : `Replacement for those lines:\n${finding.suggestion}`,
    lookAlikes,
  ]
    .filter(Boolean)
    .join('\n');
}

function describeRule({ path, quote, ticketUrl, origin }: CitedRule): string {
  if (ticketUrl) return `Required by ticket ${path}: ${quote}`;
  return `${origin?.owner === 'company' ? 'Company rule' : 'Rule'} in ${path}: ${quote}`;
}

function describePlace({ path, side, startLine, endLine }: Finding): string {
  return `${path}:${startLine}${endLine > startLine ? `-${endLine}` : ''}${side === 'old' ? ', removed lines' : ''}`;
}

function describeReference(reference: Reference, session: ReviewSession): string {
  if (reference.kind === 'raised') return describePoint(reference.point, session.masker);
  if (reference.kind === 'lesson') {
    const { owner, text } = reference.lesson;
    return `a lesson from comments that ${owner === 'company' ? "the company's teams" : 'the team'} dismissed: ${text}`;
  }
  const { finding } = reference.candidate;
  return `another candidate at ${describePlace(finding)}: ${finding.title}. ${shorten(finding.body.replace(/\s+/g, ' '), 300)}`;
}

/** Odd spaces, invisible characters, dashes, curly quotes and full-width forms, which models read as plain ASCII. */
const LOOK_ALIKE = /[^\P{Z} ]|[\p{Cf}\u2010-\u201F\u2212\u301C\uFF01-\uFF5E]/gu;

function spellOutLookAlikes({ quote, suggestion, body }: Finding): string {
  const spell = (text: string): string => text.replace(LOOK_ALIKE, spellOut);
  const [before, after] = [spell(quote), spell(suggestion ?? '')];
  if (before !== quote || after !== suggestion) {
    return `With look-alike characters spelt out, the lines are:\n${before}\nand the replacement is:\n${after}`;
  }
  return /U\+[0-9A-F]{4}|\u3000|full.?width|全角/i.test(body)
    ? 'Neither holds a look-alike character: spaces are U+0020.'
    : '';
}
