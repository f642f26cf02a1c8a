import type { ChangedFile } from '../core/change.ts';
import { shareRoom, sumBy } from '../core/collections.ts';
import { loadPrompt } from '../core/package-files.ts';
import type { ReadTicket } from '../core/purpose.ts';
import { asData, estimateTokens, shorten } from '../core/text.ts';
import { visibleText } from '../core/visible-text.ts';
import { linesWithin } from './prompts.ts';
import { describePoint, type RaisedPoint } from './raised.ts';
import type { ReviewSession } from './session.ts';
import { type Shard, shardPaths, shardTokens, shardViews } from './shards.ts';

// Sources of context: what a model is told beside the changed code. A new source is one more entry in either list.

/** A source about the whole change. Every task's prompt starts with these, masked, cut to size and wrapped as data. */
interface ChangeSource {
  readonly label: string;
  /** A long line of prose is shortened. In a list, a line is shown whole or not at all. */
  readonly isProse?: true;
  /** Its share of the room for the overview. Those that only a pull request has come on top of the whole. */
  readonly share: number;
  /** The text; empty to leave the source out. */
  text(session: ReviewSession): string | Promise<string>;
}

const CHANGE_SOURCES: readonly ChangeSource[] = [
  {
    label: 'title and description',
    isProse: true,
    share: 0.5,
    text: ({ change }) => `${change.title}\n\n${visibleText(change.description)}`.trim(),
  },
  {
    label: 'all changed files',
    share: 0.5,
    text: ({ change, context }) => change.files.filter(context.maySend).map(listedFile).join('\n'),
  },
  {
    label: 'commit messages',
    isProse: true,
    share: 0.15,
    text: ({ change, purpose }) => commitList(purpose.commitMessages, change.title),
  },
  {
    label: 'checks that failed on this commit: a hint where to look, and no finding in themselves',
    share: 0.08,
    text: ({ purpose }) =>
      purpose.failedChecks.map(({ name, description }) => [name, description].filter(Boolean).join(': ')).join('\n'),
  },
];

/** What a source has to go by when it writes its section for one shard. */
interface ShardRequest {
  readonly shard: Shard;
  /** The paths that the model's other shards hold. */
  readonly elsewhere: readonly string[];
  readonly raised: readonly RaisedPoint[];
  readonly maxPromptTokens: number;
  /** The tokens that instructions and guidelines leave for code, context and look-ups. */
  readonly room: number;
}

/** A source about one shard. Its section follows the shard's code in a finder's prompt. */
interface ShardSource {
  /** The share of the prompt to keep free for it when shards are cut. */
  reservedShare?(raised: readonly RaisedPoint[]): number;
  /** An optional source is left out when a prompt proves too long and its shard is split. */
  readonly isOptional?: true;
  /** Evidence about the code goes to the verifier too. */
  readonly isEvidence?: true;
  /** The section, masked and wrapped as data; empty to leave the source out. */
  section(session: ReviewSession, request: ShardRequest): string | Promise<string>;
}

const RAISED_SHARE = 0.08;

const SHARD_SOURCES: readonly ShardSource[] = [
  { section: relatedCode, isOptional: true, isEvidence: true },
  { section: undoneCommits, isOptional: true, isEvidence: true },
  { section: otherShards, isOptional: true },
  { section: alreadyRaised, reservedShare: (raised) => (raised.length > 0 ? RAISED_SHARE : 0) },
];

const MAX_OVERVIEW_TOKENS = 4000;

const TICKETS_SHARE = 0.5;

/** What every task is told of the whole change. `without` names the parts that its prompt gives in more detail. */
export async function changeOverview(
  session: ReviewSession,
  maxPromptTokens: number,
  without: readonly string[] = [],
): Promise<string> {
  const room = Math.min(MAX_OVERVIEW_TOKENS, maxPromptTokens / 10);
  const sections = await Promise.all(
    CHANGE_SOURCES.filter(({ label }) => !without.includes(label)).map(async (source) => {
      const share = room * source.share;
      const text = session.masker.mask(await source.text(session));
      const lines = text.split('\n').map((line) => (source.isProse ? shorten(line, share) : line));
      return text === '' ? [] : [asData(source.label, linesWithin(lines, share))];
    }),
  );
  const tickets = without.includes('tickets')
    ? ''
    : ticketsText(ticketsWithin(session.purpose.tickets, room * TICKETS_SHARE));
  return ['## The change', ...sections.flat(), ...(tickets ? [loadPrompt('tickets', { tickets })] : [])].join('\n\n');
}

/** The tickets, with their texts cut to share the room. One that is whole is the same object. */
export function ticketsWithin(tickets: readonly ReadTicket[], maxTokens: number): ReadTicket[] {
  const fitted = shareRoom(
    tickets,
    maxTokens,
    ({ text }) => estimateTokens(text),
    (ticket, size) => ({
      ...ticket,
      text: shorten(ticket.text, Math.floor((ticket.text.length * size) / estimateTokens(ticket.text))),
    }),
  );
  return tickets.map((ticket) => fitted.get(ticket) ?? ticket);
}

/** The tickets, each in a wrapper of its own, so that none can speak for another. */
export function ticketsText(tickets: readonly ReadTicket[]): string {
  return tickets
    .map(({ key, closes, title, text }) =>
      asData(`ticket ${key}, which the change ${closes ? 'closes' : 'names'}`, `${title}\n\n${text}`.trim()),
    )
    .join('\n\n');
}

const MAX_COMMIT_LENGTH = 400;

/** A line for each commit. One that only repeats the title says nothing. */
function commitList(messages: readonly string[], title: string): string {
  const lines = messages.map((message) => shorten(message.replace(/\s+/g, ' ').trim(), MAX_COMMIT_LENGTH));
  return [...new Set(lines)].flatMap((line) => (line === '' || line === title.trim() ? [] : `- ${line}`)).join('\n');
}

export interface ShardContext {
  readonly sections: readonly string[];
  /** Those of the sections that the verifier gets too. */
  readonly evidence: readonly string[];
}

export async function shardContext(
  session: ReviewSession,
  request: ShardRequest,
  isSplit = false,
): Promise<ShardContext> {
  const sources = SHARD_SOURCES.filter(({ isOptional }) => !(isSplit && isOptional));
  const sections = await Promise.all(sources.map((source) => source.section(session, request)));
  return { sections, evidence: sections.filter((section, index) => section !== '' && sources[index]?.isEvidence) };
}

/** The share of a finder's prompt that the sources about a shard need kept free. */
export function reservedShare(raised: readonly RaisedPoint[]): number {
  return sumBy(SHARD_SOURCES, (source) => source.reservedShare?.(raised) ?? 0);
}

function listedFile(file: ChangedFile): string {
  if (file.status === 'modified') return file.path;
  return `${file.path} (${file.status === 'renamed' ? `was ${file.oldPath}` : file.status})`;
}

/** Related code stays small beside the change, since piling on context lowers quality. The model can ask for more. */
const RELATED = { minTokens: 1200, maxTokens: 3000, shareOfShard: 0.15, shareOfRoom: 0.15 };

async function relatedCode({ context }: ReviewSession, { shard, room }: ShardRequest): Promise<string> {
  const wanted = Math.min(RELATED.maxTokens, Math.max(RELATED.minTokens, shardTokens(shard) * RELATED.shareOfShard));
  const related = await context.related(shardViews(shard), Math.min(wanted, room * RELATED.shareOfRoom));
  return related && `## Related code, for reference only\n\n${related}`;
}

const OTHER_SHARDS = { maxTokens: 600, shareOfRoom: 0.03 };

function otherShards(_: ReviewSession, { shard, elsewhere, room }: ShardRequest): string {
  const own = shardPaths(shard);
  const paths = elsewhere.map((path) => (own.includes(path) ? `${path} (its other parts)` : path));
  const listed = linesWithin(paths, Math.min(OTHER_SHARDS.maxTokens, room * OTHER_SHARDS.shareOfRoom));
  return paths.length === 0 ? '' : loadPrompt('other-shards', { paths: asData('files that others read', listed) });
}

async function undoneCommits({ context }: ReviewSession, { shard }: ShardRequest): Promise<string> {
  const hints = await context.undoneCommits(shard);
  return hints && loadPrompt('history', { hints });
}

function alreadyRaised({ masker }: ReviewSession, { shard, raised, maxPromptTokens }: ShardRequest): string {
  const paths = new Set(shardPaths(shard));
  const points = raised.filter(({ location }) => location !== null && paths.has(location.path));
  if (points.length === 0) return '';
  const lines = points.map((point) => `- ${describePoint(point, masker)}`);
  const listed = linesWithin(lines, maxPromptTokens * RAISED_SHARE);
  return loadPrompt('already-raised', { points: asData('earlier comments', listed) });
}
