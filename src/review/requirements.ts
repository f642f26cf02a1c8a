import * as z from 'zod';
import { shownChanges } from '../context/excerpts.ts';
import { sumBy } from '../core/collections.ts';
import type { CitedRule, DroppedFinding } from '../core/finding.ts';
import { loadPrompt } from '../core/package-files.ts';
import {
  citationOf,
  isSameRequirement,
  REQUIREMENT_STATUSES,
  type ReadTicket,
  type Requirement,
  type TicketReport,
  wordsOf,
} from '../core/purpose.ts';
import type { Notice, Report } from '../core/report.ts';
import { asData, estimateTokens } from '../core/text.ts';
import { visibleText } from '../core/visible-text.ts';
import { reasoningField } from '../engines/answer-format.ts';
import { ModelError } from '../engines/engine.ts';
import { languageName } from '../i18n/messages.ts';
import { maskedLine } from '../secrets/masker.ts';
import { anchor, linesByNumber } from './anchor.ts';
import { confidenceReader, type Proposal } from './answers.ts';
import { quotedTicket, spellingsOf } from './candidates.ts';
import { changeOverview, ticketsText, ticketsWithin } from './context-sources.ts';
import type { FinderResult } from './find.ts';
import { citedLine, findQuote } from './find-quote.ts';
import { askWithLookups, type OpenQuestion } from './look-up-loop.ts';
import { promptTokens, untrustedDataNote, userPart } from './prompts.ts';
import type { ReviewHistory } from './raised.ts';
import type { Affordability, Job } from './schedule.ts';
import { type FileSelection, readableFiles } from './select-files.ts';
import type { ReviewSession } from './session.ts';
import type { Shard } from './shards.ts';
import { roomForWholeChange, wholeChange } from './whole-change.ts';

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
  side: z.enum(['new', 'old']).nullish(),
  startLine: z.int().nullish(),
  code: z.string().nullish(),
  comment: commentShape.nullish(),
});

const SHAPE = z.object({ requirements: z.array(itemShape) });

const itemReader = itemShape.extend({
  reasoning: z.string().catch(''),
  note: z.string().catch(''),
  side: itemShape.shape.side.catch(null),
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
  /** The requirements of earlier checks and findings. */
  readonly earlier: readonly CitedRule[];
  /** The keys of the tickets that did not fit whole. */
  readonly cut: readonly string[];
}

const MAX_REQUIREMENTS = 25;
const ROOM = { code: 40_000, codeShare: 0.4, ticketsShare: 0.3, budgetShare: 0.1 };
const MAX_LENGTH = { quote: 400, note: 160 };

export function areRequirementsDue(session: ReviewSession, history: ReviewHistory, files: FileSelection): boolean {
  const hasCode = readableFiles(session.change, files).length > 0;
  return (
    session.purpose.tickets.length > 0 && session.finders.length > 0 && hasCode && history.checksRequirements === true
  );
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
  const maxTokens = await roomForWholeChange(finder);
  if (maxTokens === null) return null;

  const room = Math.min(ROOM.code, maxTokens * ROOM.codeShare, settings.tokenBudget * ROOM.budgetShare);
  const { shard, sections } = await wholeChange(session, readableFiles(change, files), room, true);
  const shown = ticketsWithin(purpose.tickets, maxTokens * ROOM.ticketsShare);
  const earlier = [
    ...history.raised.flatMap(({ rule, isRejected }) => (rule && !isRejected ? rule : [])),
    ...(history.tickets ?? []).flatMap((ticket) => ticket.requirements.map(({ quote }) => citationOf(ticket, quote))),
  ].filter(({ ticketUrl }) => purpose.tickets.some(({ url }) => url === ticketUrl));
  const recalled = [...new Set(earlier.map(({ path, quote }) => `${path}: ${quote}`))];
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
      ticketsText(shown),
      '## The code',
      ...sections,
      earlier.length > 0
        ? loadPrompt('requirements-update', { requirements: asData('list', recalled.join('\n')) })
        : '',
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
  const cut = shown.flatMap((ticket) => (purpose.tickets.includes(ticket) ? [] : ticket.key));
  return { finder, shard, question, earlier, cut, findTokens: [promptTokens(parts)], verifyTokens };
}

/** Asks for the requirements and their states. A failure gives no result, since the review is complete without. */
export async function checkRequirements(
  session: ReviewSession,
  { finder, question, shard, earlier, cut }: RequirementsJob,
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

  const items = answer.value.requirements.map((item) => ({
    ...item,
    quote: item.quote
      .replace(/\s+/g, ' ')
      .trim()
      .slice(0, MAX_LENGTH.quote)
      .replace(/[\ud800-\udbff]$/, ''),
  }));
  const listed: Array<{ ticket: ReadTicket; requirement: Requirement }> = [];
  const proposals: Proposal[] = [];
  // A model that cannot copy a ticket's words loses requirements, and the rest must not pass for all of them.
  let isIncomplete = items.length >= MAX_REQUIREMENTS;
  for (const given of keepingUnmet(items)) {
    const ticket = quotedTicket(purpose.tickets, given.ticket, given.quote);
    isIncomplete ||= !ticket;
    if (!ticket) continue;
    const item = { ...given, quote: earlierWords(given, items, ticket, earlier) ?? given.quote };
    const isListed = listed.some((it) => it.ticket === ticket && wordsOf(it.requirement.quote) === wordsOf(item.quote));
    if (isListed) continue;
    const requirement = await checked(session, ticket, item);
    listed.push({ ticket, requirement });
    if (requirement.status === 'not-met' && requirement.claimed) proposals.push(asProposal(item, ticket, shard));
  }
  const tickets = purpose.tickets.map(({ text: _, ...ticket }) => ({
    ...ticket,
    requirements: listed.filter((each) => each.ticket.url === ticket.url).map(({ requirement }) => requirement),
  }));
  const { answeredBy, lookedUp: lookups, rounds } = answer;
  const unchecked = isIncomplete ? tickets.map(({ key }) => key) : cut;
  const notices = unchecked.map((detail): Notice => ({ kind: 'requirements-unchecked', detail }));
  return [{ finder, answeredBy, paths: [], summary: '', proposals, lookups, rounds, notices, error: null, tickets }];
}

/** As many items as are shown, in their order. Those that are not met are the last to go. */
function keepingUnmet(items: readonly Item[]): Item[] {
  const byWeight = items.toSorted((a, b) => Number(b.status === 'not-met') - Number(a.status === 'not-met'));
  const kept = new Set(byWeight.slice(0, MAX_REQUIREMENTS));
  return items.filter((item) => kept.has(item));
}

/** The words by which a requirement is known already, if the model has now quoted more or less of its sentence. */
function earlierWords(
  item: Item,
  all: readonly Item[],
  ticket: ReadTicket,
  earlier: readonly CitedRule[],
): string | null {
  const known = earlier.filter(({ ticketUrl }) => ticketUrl === ticket.url).map(({ quote }) => quote);
  const own = wordsOf(item.quote);
  if (known.some((quote) => wordsOf(quote) === own)) return null;
  const overlapping = known.filter((quote) => own.includes(wordsOf(quote)) || wordsOf(quote).includes(own));
  const isFree = (quote: string): boolean => !all.some((other) => wordsOf(other.quote) === wordsOf(quote));
  return overlapping.find((quote) => isFree(quote) && quotedTicket([ticket], ticket.key, quote)) ?? null;
}

/** The requirement as far as our code can bear it out: met only with its code, and claimed only in the change's words. */
async function checked(session: ReviewSession, ticket: ReadTicket, item: Item): Promise<Requirement> {
  const { change, purpose, masker } = session;
  const ownWords = masker.mask([change.title, visibleText(change.description), ...purpose.commitMessages].join('\n'));
  const claimed = item.claimed && (ticket.closes || citedLine(ownWords, item.claim ?? '') !== null);
  const path = item.status === 'met' ? await evidencePath(session, item) : null;
  return {
    quote: item.quote,
    status: item.status === 'met' && path === null ? 'not-checkable' : item.status,
    claimed,
    note: item.status === 'met' ? '' : maskedLine(masker, item.note, MAX_LENGTH.note),
    path,
  };
}

async function evidencePath({ change, context }: ReviewSession, { path, side, code }: Item): Promise<string | null> {
  if (!path || !code?.trim()) return null;
  const spellings = spellingsOf(path);
  const file = change.files.find((each) => spellings.includes(each.path));
  if (file) {
    const whole = file.kind === 'text' && context.maySend(file) ? await context.view(file) : null;
    const place = whole && anchor({ quote: code, side, startLine: 1 }, { shown: null, whole });
    // Removed lines show only that something was to go.
    return place?.side === (side ?? 'new') ? file.path : null;
  }
  const lines = new Map((await context.lines(path))?.map((text, index) => [index + 1, text]));
  return findQuote(lines, code, '-').length > 0 ? path : null;
}

/** The confidence of an unmet requirement that came without a comment. The verifier gives the one that counts. */
const UNRATED = 70;

/** What is missing has no lines, so where the model's place is not found, the comment goes on the first changed line. */
function asProposal(item: Item, ticket: ReadTicket, shard: Shard): Proposal {
  const named = shard.find(({ excerpt }) => spellingsOf(item.path ?? '').includes(excerpt.path));
  const claim = { quote: item.code ?? '', side: item.side, startLine: item.startLine ?? 1 };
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
    category: 'other',
    worthFixing: true,
    rule: { path: ticket.key, quote: item.quote },
    alsoAt: [],
  };
}

function firstChangedLine(shard: Shard): Pick<Proposal, 'path' | 'side' | 'startLine' | 'quote'> {
  for (const { view } of shard) {
    const edits = shownChanges(view).flatMap(({ line }) => (/[\p{L}\p{N}]/u.test(line.text) ? line : []));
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

/** An unmet requirement that the verifier doubts is for a person to check. */
export function afterVerdicts(tickets: readonly TicketReport[], dropped: readonly DroppedFinding[]): TicketReport[] {
  const doubted = dropped.filter(({ reason }) => reason === 'refuted' || reason === 'low-confidence');
  return revised(tickets, (requirement, isAbout) =>
    requirement.status === 'not-met' && doubted.some(isAbout) ? unknown(requirement) : requirement,
  );
}

/** Brings the requirements in line with the findings, so that the two parts of a report never disagree. */
export function asFindingsStand({ tickets = [], findings, settled = [] }: Report): TicketReport[] {
  return revised(tickets, (requirement, isAbout) => {
    const isUnmet = requirement.status === 'not-met';
    if (findings.some(isAbout))
      return { ...requirement, status: 'not-met', claimed: true, note: isUnmet ? requirement.note : '', path: null };
    return isUnmet && settled.findLast(isAbout)?.state === 'withdrawn' ? unknown(requirement) : requirement;
  });
}

/** The requirement with nothing known of it. */
export function unknown(requirement: Requirement): Requirement {
  return { ...requirement, status: 'not-checkable', note: '', path: null };
}

function revised(
  tickets: readonly TicketReport[],
  revise: (requirement: Requirement, isAbout: (finding: Pick<DroppedFinding, 'rule'>) => boolean) => Requirement,
): TicketReport[] {
  return tickets.map((ticket) => ({
    ...ticket,
    requirements: ticket.requirements.map((requirement) =>
      revise(requirement, ({ rule }) => isSameRequirement(rule, citationOf(ticket, requirement.quote))),
    ),
  }));
}
