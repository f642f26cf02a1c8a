import * as z from 'zod';
import { sumBy } from '../core/collections.ts';
import type { DroppedFinding } from '../core/finding.ts';
import { loadPrompt } from '../core/package-files.ts';
import {
  citationOf,
  isSameRequirement,
  REQUIREMENT_STATUSES,
  type ReadTicket,
  type Requirement,
  type TicketReport,
} from '../core/purpose.ts';
import type { Report } from '../core/report.ts';
import { asData, estimateTokens, shorten } from '../core/text.ts';
import { visibleText } from '../core/visible-text.ts';
import { reasoningField } from '../engines/answer-format.ts';
import { ModelError } from '../engines/engine.ts';
import { languageName } from '../i18n/messages.ts';
import { anchor, linesByNumber } from './anchor.ts';
import { confidenceReader, type Proposal } from './answers.ts';
import { quotedTicket, spellingsOf } from './candidates.ts';
import { changeOverview, ticketsText } from './context-sources.ts';
import type { FinderResult } from './find.ts';
import { citedLine, findQuote } from './find-quote.ts';
import { askWithLookups, type OpenQuestion } from './look-up-loop.ts';
import { promptTokens, untrustedDataNote, userPart } from './prompts.ts';
import type { RaisedPoint, ReviewHistory } from './raised.ts';
import type { Affordability, Job } from './schedule.ts';
import { type FileSelection, readableFiles } from './select-files.ts';
import type { ReviewSession } from './session.ts';
import type { Shard } from './shards.ts';
import { wholeChange } from './whole-change.ts';

// Whether something is missing shows only in the whole change, so one call reads all of it against the tickets. What it
// finds unmet is anchored and verified like any finder's proposal.

const commentShape = z.object({
  title: z.string(),
  body: z.string(),
  severity: z.enum(['major', 'minor']),
  confidence: z.int(),
  suggestion: z.string().nullish(),
});

const itemShape = z.object({
  ticket: z.string(),
  quote: z.string(),
  reasoning: reasoningField,
  status: z.enum(REQUIREMENT_STATUSES),
  claimed: z.boolean(),
  claim: z.string().nullish(),
  note: z.string(),
  path: z.string().nullish(),
  startLine: z.int().nullish(),
  code: z.string().nullish(),
  comment: commentShape.nullish(),
});

const SHAPE = z.object({ requirements: z.array(itemShape) });

const itemReader = itemShape.extend({
  reasoning: z.string().catch(''),
  note: z.string().catch(''),
  startLine: itemShape.shape.startLine.catch(null),
  comment: commentShape
    .extend({
      title: z.string().trim().min(1),
      body: z.string().trim().min(1),
      severity: commentShape.shape.severity.catch('major'),
      confidence: confidenceReader,
    })
    .nullish(),
});
export const requirementsReader = z.object({ requirements: z.array(itemReader) });

type Item = z.output<typeof itemReader>;

export interface RequirementsJob extends Job {
  readonly shard: Shard;
  readonly question: OpenQuestion<z.output<typeof requirementsReader>>;
}

const MAX_REQUIREMENTS = 15;
const MIN_WINDOW_TOKENS = 6000;
const ROOM = { code: 40_000, codeShare: 0.45, ticketsShare: 0.2, budgetShare: 0.1 };
const MAX_LENGTH = { quote: 400, note: 160 };

/** Whether this run has to check the requirements: the code or the tickets are not as they were last checked. */
export function areRequirementsDue(session: ReviewSession, history: ReviewHistory, files: FileSelection): boolean {
  const isNew = history.increment === null || history.increment.length > 0 || !history.areTicketsChecked;
  const hasCode = readableFiles(session.change, files).length > 0;
  return session.purpose.tickets.length > 0 && session.finders.length > 0 && hasCode && isNew;
}

/** The job that checks the requirements. Null if none is due, or the model's window is too small for it. */
export async function planRequirements(
  session: ReviewSession,
  history: ReviewHistory,
  files: FileSelection,
): Promise<RequirementsJob | null> {
  const { settings, purpose, change } = session;
  const [finder] = session.finders;
  if (!finder || !areRequirementsDue(session, history, files)) return null;
  const maxTokens = await finder.maxPromptTokens().catch((error: unknown) => {
    if (error instanceof ModelError) return 0;
    throw error;
  });
  if (maxTokens < MIN_WINDOW_TOKENS) return null;

  const room = Math.min(ROOM.code, maxTokens * ROOM.codeShare, settings.tokenBudget * ROOM.budgetShare);
  const { shard, sections } = await wholeChange(session, readableFiles(change, files), room, true);
  const earlier = (history.tickets ?? [])
    .filter(({ url }) => purpose.tickets.some((ticket) => ticket.url === url))
    .flatMap(({ key, requirements }) => requirements.map(({ quote }) => `${key}: ${quote}`));
  const system = loadPrompt('requirements', {
    untrustedData: untrustedDataNote(),
    max: String(MAX_REQUIREMENTS),
    language: languageName(settings.language),
  });
  const parts = [
    { role: 'system', text: system } as const,
    userPart([
      await changeOverview(session, maxTokens, ['tickets']),
      '## The tickets',
      ticketsText(purpose.tickets, maxTokens * ROOM.ticketsShare),
      '## The code',
      ...sections,
      earlier.length > 0 ? loadPrompt('requirements-update', { requirements: asData('list', earlier.join('\n')) }) : '',
    ]),
  ];
  const question = {
    task: 'requirements',
    phase: 'find',
    isOptional: true,
    model: finder,
    parts,
    shape: SHAPE,
  } as const;
  const verifyTokens = estimateTokens(system) + sumBy(sections, estimateTokens) / 2;
  return { finder, shard, question, findTokens: [promptTokens(parts)], verifyTokens };
}

/** Asks for the requirements and their states. A failure gives no result, since the review is complete without. */
export async function checkRequirements(
  session: ReviewSession,
  { finder, question, shard }: RequirementsJob,
  canAfford: Affordability,
): Promise<FinderResult[]> {
  const { purpose, progress } = session;
  const asked = { ...question, canAfford: (tokens: readonly number[]) => canAfford(finder, tokens) };
  const answer = await askWithLookups(session, asked, requirementsReader).catch((error: unknown) => {
    if (!(error instanceof ModelError)) throw error;
    progress({ kind: 'warning', text: `The requirements could not be checked. ${error.message}` });
    return null;
  });
  if (!answer) return [];

  const listed: Array<{ ticket: ReadTicket; requirement: Requirement }> = [];
  const proposals: Proposal[] = [];
  let hasInvented = false;
  for (const item of answer.value.requirements) {
    const ticket = quotedTicket(purpose.tickets, item.ticket, item.quote);
    hasInvented ||= !ticket;
    if (!ticket || listed.length === MAX_REQUIREMENTS) continue;
    const requirement = await checked(session, ticket, item);
    if (listed.some((other) => other.ticket === ticket && other.requirement.quote === requirement.quote)) continue;
    listed.push({ ticket, requirement });
    if (requirement.status === 'not-met' && requirement.claimed) proposals.push(asProposal(item, ticket, shard));
  }
  const tickets = purpose.tickets.map(({ text: _, ...ticket }) => ({
    ...ticket,
    requirements: listed.filter((each) => each.ticket.url === ticket.url).map(({ requirement }) => requirement),
  }));
  const { answeredBy, lookedUp: lookups, rounds } = answer;
  // A model that cannot copy the ticket's words loses requirements, and the rest must not pass for all of them.
  const notices = hasInvented ? [{ kind: 'requirements-unchecked', detail: answeredBy } as const] : [];
  return [{ finder, answeredBy, paths: [], summary: '', proposals, lookups, rounds, notices, error: null, tickets }];
}

/** The requirement as far as our code can bear it out: met only with its code, and claimed only in the change's words. */
async function checked(session: ReviewSession, ticket: ReadTicket, item: Item): Promise<Requirement> {
  const { change, purpose, masker } = session;
  const ownWords = masker.mask([change.title, visibleText(change.description), ...purpose.commitMessages].join('\n'));
  const claimed = item.claimed && (ticket.closes || citedLine(ownWords, item.claim ?? '') !== null);
  const path = item.status === 'met' ? await evidencePath(session, item) : null;
  const line = (text: string, length: number): string => shorten(masker.mask(text).replace(/\s+/g, ' ').trim(), length);
  return {
    quote: line(item.quote, MAX_LENGTH.quote),
    status: item.status === 'met' && path === null ? 'not-checkable' : item.status,
    claimed,
    note: item.status === 'met' ? '' : line(item.note, MAX_LENGTH.note),
    path,
  };
}

async function evidencePath({ change, context }: ReviewSession, { path, code }: Item): Promise<string | null> {
  if (!path || !code?.trim()) return null;
  const spellings = spellingsOf(path);
  const file = change.files.find((each) => spellings.includes(each.path));
  if (file) {
    const whole = file.kind === 'text' && context.maySend(file) ? await context.view(file) : null;
    return whole && anchor({ quote: code, startLine: 1 }, { shown: null, whole }) ? file.path : null;
  }
  const lines = new Map((await context.lines(path))?.map((text, index) => [index + 1, text]));
  return findQuote(lines, code, '-').length > 0 ? path : null;
}

/** The confidence of an unmet requirement that came without a comment. The verifier gives the one that counts. */
const UNRATED = 70;

/** What is missing has no lines, so where the model's place is not found, the comment goes on the first changed line. */
function asProposal(item: Item, ticket: ReadTicket, shard: Shard): Proposal {
  const named = shard.find(({ excerpt }) => spellingsOf(item.path ?? '').includes(excerpt.path));
  const claim = { quote: item.code ?? '', startLine: item.startLine ?? 1 };
  const isPlaced = named && claim.quote.trim() !== '' && anchor(claim, { shown: null, whole: named.view });
  const place = isPlaced ? { path: named.excerpt.path, ...claim } : firstChangedLine(named ? [named, ...shard] : shard);
  const words = item.note.trim() || item.quote;
  const comment = item.comment ?? { title: words, body: words, severity: 'major', confidence: UNRATED };
  return {
    ...place,
    ...comment,
    endLine: place.startLine,
    suggestion: isPlaced ? item.comment?.suggestion : null,
    reasoning: '',
    trigger: '',
    category: 'bug',
    worthFixing: true,
    rule: { path: ticket.key, quote: item.quote },
    alsoAt: [],
  };
}

function firstChangedLine(shard: Shard): Pick<Proposal, 'path' | 'side' | 'startLine' | 'quote'> {
  for (const { view } of shard) {
    const edits = (view.code ?? view).file.hunks.flatMap(({ lines }) => lines).filter(({ text }) => /\w/.test(text));
    const line = edits.find(({ kind }) => kind === 'added') ?? edits.find(({ kind }) => kind === 'removed');
    if (!line) continue;
    const side = line.newLine === null ? 'old' : 'new';
    const startLine = line.newLine ?? line.oldLine ?? 1;
    return {
      path: view.file.path,
      side,
      startLine,
      quote: linesByNumber(view.code ?? view, side).get(startLine) ?? '',
    };
  }
  return { path: '', startLine: 1, quote: '' };
}

/** An unmet requirement that the verifier doubts, now or in an earlier run, is for a person to check. */
export function afterVerdicts(
  tickets: readonly TicketReport[],
  dropped: readonly DroppedFinding[],
  raised: readonly RaisedPoint[],
): TicketReport[] {
  const doubted = dropped.filter(({ reason, detail }) =>
    reason === 'already-raised'
      ? raised.some(({ id, isRejected }) => id === detail && isRejected)
      : reason === 'refuted' || reason === 'low-confidence',
  );
  return withStatuses(tickets, (requirement, isAbout) =>
    requirement.status === 'not-met' && doubted.some(isAbout) ? 'not-checkable' : requirement.status,
  );
}

/** Brings the requirements in line with the findings, so that the two parts of a report never disagree. */
export function asFindingsStand({ tickets = [], findings, settled = [] }: Report): TicketReport[] {
  return withStatuses(tickets, ({ status }, isAbout) => {
    if (findings.some(isAbout)) return 'not-met';
    const state = status === 'not-met' ? settled.findLast(isAbout)?.state : undefined;
    if (state === 'withdrawn') return 'not-checkable';
    return state === 'fixed' ? 'met' : status;
  });
}

function withStatuses(
  tickets: readonly TicketReport[],
  statusOf: (
    requirement: Requirement,
    isAbout: (finding: Pick<DroppedFinding, 'rule'>) => boolean,
  ) => Requirement['status'],
): TicketReport[] {
  return tickets.map((ticket) => ({
    ...ticket,
    requirements: ticket.requirements.map((requirement) => {
      const status = statusOf(requirement, ({ rule }) =>
        isSameRequirement(rule, citationOf(ticket, requirement.quote)),
      );
      return status === requirement.status ? requirement : { ...requirement, status, note: '', path: null };
    }),
  }));
}
