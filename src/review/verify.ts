import { type Excerpt, partsWith } from '../context/excerpts.ts';
import type { Lesson } from '../context/rules/lessons.ts';
import { overlaps } from '../core/change.ts';
import { groupBy } from '../core/collections.ts';
import { type Finding, isGone } from '../core/finding.ts';
import { asData, estimateTokens, shorten, spellOut } from '../core/text.ts';
import { ModelError, type PromptPart } from '../engines/engine.ts';
import type { Model } from '../engines/models.ts';
import { plural } from '../i18n/format.ts';
import { linesByNumber } from './anchor.ts';
import { type Verdict, verifyReader, verifyShape } from './answers.ts';
import type { Candidate } from './candidates.ts';
import { changeOverview } from './context-sources.ts';
import { askWithLookups } from './look-up-loop.ts';
import { instructions, linesWithin, userPart } from './prompts.ts';
import { describePoint, type RaisedPoint } from './raised.ts';
import type { ReviewSession } from './session.ts';

/** `rounds` counts the model rounds in a row that verifying the candidate took. */
export type Judgement = { readonly rounds: number } & (
  | { readonly verdict: Verdict; readonly duplicateOf: Reference | null }
  | { readonly error: ModelError }
);

/** What `duplicateOf` may name. */
export type Reference =
  | { readonly kind: 'candidate'; readonly candidate: Candidate }
  | { readonly kind: 'raised'; readonly point: RaisedPoint }
  | { readonly kind: 'lesson'; readonly lesson: Lesson };

/** The candidates under verification, with what they are compared to and the judgements so far. */
interface Verification {
  readonly session: ReviewSession;
  readonly all: readonly Candidate[];
  readonly raised: readonly RaisedPoint[];
  readonly lessons: readonly Lesson[];
  readonly judgements: Map<Candidate, Judgement>;
}

interface Batch {
  readonly candidates: Candidate[];
  readonly code: Set<string>;
}

const MAX_CANDIDATES_A_CALL = 8;
const MAX_BATCH_TOKENS = 24_000;
const MAX_EXCERPT_TOKENS = 6000;
/** A batch's share of the window. The rest is for instructions, references and look-ups. */
const BATCH_SHARE = 0.45;
const LINES_AROUND = 15;

/** Has a fresh call try to refute each candidate. `quick` skips this unless there is something to compare them with. */
export async function verify(
  session: ReviewSession,
  candidates: readonly Candidate[],
  earlier: readonly RaisedPoint[],
): Promise<ReadonlyMap<Candidate, Judgement>> {
  const { context, gateway, settings } = session;
  const judgements = new Map<Candidate, Judgement>();
  if (candidates.length === 0) return judgements;
  const lessons = await context.lessons(candidates.map(({ finding }) => finding.path));
  const raised = earlier.filter((point) => !isGone(point.state) && !point.isRejected);
  const mayRepeat = ({ by, location }: RaisedPoint): boolean =>
    by !== 'linter' || candidates.some(({ finding }) => location?.path === finding.path && overlaps(location, finding));
  const needsComparing = session.finders.length > 1 || lessons.length > 0 || raised.some(mayRepeat);
  if (settings.depth === 'quick' && !needsComparing) return judgements;

  session.progress({ kind: 'step', text: `Verifying ${plural(candidates.length, 'finding')}` });
  const verification = { session, all: candidates, raised, lessons, judgements };
  await Promise.all(
    groupBy(candidates, ({ finder }) => finder).map(async (own) => {
      const [{ finder }] = own;
      const verifier = gateway.verifierFor(finder);
      await judge(verification, verifier, own);
      // With the other finder down, a second look by the same model is the review that one model alone would give.
      if (verifier === finder || settings.verifyModel !== null) return;
      await judge(
        verification,
        finder,
        own.filter((candidate) => !hasVerdict(judgements.get(candidate))),
      );
    }),
  );
  return judgements;
}

function hasVerdict(judgement: Judgement | undefined): boolean {
  return judgement !== undefined && 'verdict' in judgement;
}

async function judge(verification: Verification, model: Model, candidates: readonly Candidate[]): Promise<void> {
  const maxTokens = Math.min(MAX_BATCH_TOKENS, (await model.maxPromptTokens()) * BATCH_SHARE);
  const batches = await makeBatches(verification.session, candidates, maxTokens);
  await Promise.all(
    batches.map(async (batch) => {
      const missed = await askAbout(verification, model, batch);
      if (missed.length === 0) return;
      // Smaller batches mend a prompt that was too long and a model that lost count alike.
      const retries = await makeBatches(verification.session, missed, maxTokens / 2);
      await Promise.all(retries.map((retry) => askAbout(verification, model, retry)));
    }),
  );
}

/** Records a judgement for every candidate, and returns those worth asking about once more. */
async function askAbout(verification: Verification, model: Model, batch: Batch): Promise<Candidate[]> {
  const { session, judgements } = verification;
  const { candidates } = batch;
  const references = referencesFor(verification, candidates);
  const numbered = [...candidates.map(asReference), ...references];
  const before = Math.max(...candidates.map((candidate) => judgements.get(candidate)?.rounds ?? 0));
  try {
    const parts = await verifyPrompt(session, batch, references, await model.maxPromptTokens());
    const { value, rounds } = await askWithLookups(
      session,
      { task: 'verify', phase: 'verify', model, parts, shape: verifyShape },
      verifyReader,
    );
    for (const [index, candidate] of candidates.entries()) {
      const verdict = value.verdicts.valid.find(({ id }) => id === index + 1);
      const duplicateOf = numbered[(verdict?.duplicateOf ?? 0) - 1] ?? null;
      const silence = new ModelError('invalid-answer', `${model.name} gave no verdict on a finding`);
      judgements.set(candidate, {
        rounds: before + rounds,
        ...(verdict ? { verdict, duplicateOf } : { error: silence }),
      });
    }
    return candidates.filter((candidate) => !hasVerdict(judgements.get(candidate)));
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    for (const candidate of candidates) judgements.set(candidate, { rounds: before + 1, error });
    return error.failure === 'context-too-long' ? candidates : [];
  }
}

function asReference(candidate: Candidate): Reference {
  return { kind: 'candidate', candidate };
}

/** What a batch's candidates may repeat, those on the same files first, since a long list is cut from its end. */
function referencesFor({ all, raised, lessons }: Verification, batch: readonly Candidate[]): Reference[] {
  const paths = new Set(batch.map(({ finding }) => finding.path));
  const isNear = (point: RaisedPoint): boolean => point.location !== null && paths.has(point.location.path);
  const others = all.filter((other) => !batch.includes(other));
  return [
    ...others.filter(({ finding }) => paths.has(finding.path)).map(asReference),
    ...raised.filter(isNear).map((point): Reference => ({ kind: 'raised', point })),
    ...lessons
      .filter((lesson) => [...paths].some((path) => lesson.appliesTo(path)))
      .map((lesson): Reference => ({ kind: 'lesson', lesson })),
    ...others.filter(({ finding }) => !paths.has(finding.path)).map(asReference),
    ...raised.filter((point) => !isNear(point)).map((point): Reference => ({ kind: 'raised', point })),
  ];
}

async function makeBatches(
  session: ReviewSession,
  candidates: readonly Candidate[],
  maxTokens: number,
): Promise<Batch[]> {
  const batches: Batch[] = [];
  for (const candidate of candidates) {
    const code = await codeOf(session, candidate, Math.min(MAX_EXCERPT_TOKENS, Math.floor(maxTokens * 0.7)));
    const last = batches.at(-1);
    const joined = last && { candidates: [...last.candidates, candidate], code: new Set([...last.code, ...code]) };
    const fits = joined && joined.candidates.length <= MAX_CANDIDATES_A_CALL && batchTokens(joined) <= maxTokens;
    if (fits) batches[batches.length - 1] = joined;
    else batches.push({ candidates: [candidate], code: new Set(code) });
  }
  return batches;
}

function batchTokens(batch: Batch): number {
  return estimateTokens([...batch.code, ...batch.candidates.map(describeCandidate)].join('\n'));
}

/** The excerpts that hold the finding; for lines that no excerpt shows, the nearest change and the lines around them. */
async function codeOf(session: ReviewSession, { finding, view }: Candidate, maxTokens: number): Promise<string[]> {
  const excerpts = await session.context.excerpts(view, maxTokens);
  const holds = (excerpt: Excerpt): boolean =>
    (finding.side === 'new' ? excerpt.newRanges : excerpt.oldRanges).some((range) => overlaps(range, finding));
  if (excerpts.some(holds)) return partsWith(excerpts.filter(holds), finding.quote).map((excerpt) => excerpt.text);

  const above = excerpts.findLast(({ newRanges }) => (newRanges[0]?.startLine ?? 0) <= finding.startLine);
  const change = (above ?? excerpts[0])?.text ?? '';
  if (!session.context.canLookUp || finding.side === 'old') return [change];
  const around = [...linesByNumber(view, 'new')]
    .filter(([line]) => line >= finding.startLine - LINES_AROUND && line <= finding.endLine + LINES_AROUND)
    .map(([line, text]) => `${line} ${text}`);
  return [change, asData(`more of ${finding.path}`, around.join('\n'))];
}

const REFERENCES_SHARE = 0.15;
const MAX_REFERENCE_TOKENS = 8000;

/** Shows the candidates and their code, but not the finder's reasoning or score, which would sway the verdict. */
async function verifyPrompt(
  session: ReviewSession,
  { candidates, code }: Batch,
  references: readonly Reference[],
  maxPromptTokens: number,
): Promise<PromptPart[]> {
  const others = references.map(
    (reference, index) => `${candidates.length + index + 1}. ${describeReference(reference, session)}`,
  );
  const listed = linesWithin(others, Math.min(MAX_REFERENCE_TOKENS, maxPromptTokens * REFERENCES_SHARE));
  return [
    instructions('verify'),
    userPart([await changeOverview(session, maxPromptTokens)], true),
    userPart(
      [
        '## The code',
        ...code,
        '## The candidates',
        ...candidates.map((candidate, index) => asData(`candidate ${index + 1}`, describeCandidate(candidate))),
        others.length > 0
          ? `## For \`duplicateOf\` only: give these no verdict\n\n${asData('other comments', listed)}`
          : '',
        `Give a verdict on ${candidates.length === 1 ? 'candidate 1' : `each of candidates 1 to ${candidates.length}`}.`,
      ],
      true,
    ),
  ];
}

function describeCandidate({ finding, trigger }: Candidate): string {
  const lookAlikes = finding.suggestion === null ? '' : spellOutLookAlikes(finding);
  return [
    `${describePlace(finding)} (${finding.severity}, ${finding.category})`,
    `Title: ${finding.title}`,
    `Comment: ${finding.body}`,
    trigger && `Trigger: ${trigger}`,
    finding.rule && `Rule in ${finding.rule.path}: ${finding.rule.quote}`,
    `Lines:\n${finding.quote}`,
    finding.suggestion !== null && `Replacement for those lines:\n${finding.suggestion}`,
    lookAlikes,
  ]
    .filter(Boolean)
    .join('\n');
}

function describePlace({ path, side, startLine, endLine }: Finding): string {
  return `${path}:${startLine}${endLine > startLine ? `-${endLine}` : ''}${side === 'old' ? ', removed lines' : ''}`;
}

function describeReference(reference: Reference, session: ReviewSession): string {
  if (reference.kind === 'raised') return describePoint(reference.point, session.masker);
  if (reference.kind === 'lesson') return `a lesson from comments that the team dismissed: ${reference.lesson.text}`;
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
